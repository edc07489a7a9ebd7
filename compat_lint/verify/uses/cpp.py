"""The headers that a C++ file includes, each with the `#if` conditions around it."""

import re
from collections.abc import Collection

from compat_lint.facts import Span
from compat_lint.index.cpp.definitions import DEFINE, NAME
from compat_lint.index.cpp.directives import LATER_ARMS, OPENERS, Directive, Scan, condition_of
from compat_lint.verify.api.names import root_of
from compat_lint.verify.usage import (
    ALWAYS,
    NEVER,
    UNREADABLE,
    Body,
    Probe,
    Reference,
    Usage,
    Use,
)
from compat_lint.verify.uses.terms import Terms

_HEADER = r"""\s*[<"]([\w./+-]+)[>"]"""
_INCLUDE = re.compile(_HEADER)
_HAS_INCLUDE = re.compile(rf"__has_include\s*\({_HEADER}\s*\)")
_ONE_PROBE = re.compile(r"(?:defined\W+__has_include\W+&&)?\s*(!?)\s*__has_include\s*\([^()]*\)")
_ONE_MACRO = re.compile(r"(!?)\s*(?:defined\b)?[\s(]*(\w+)[\s)]*")


class Headers:
    """`checks` are the spans of the directives that test a version, and `roots` begin with `<`."""

    def __init__(self, scan: Scan, checks: Collection[Span], roots: Collection[str]) -> None:
        self.scan = scan
        self.checks = {span.line: span for span in checks}
        self.roots = roots
        self.terms = Terms()
        self.macros = {"0": NEVER, "1": ALWAYS}  # and those that a condition here defines
        self.flags: dict[str, int] = {}  # every macro that the file defines
        self.arms: list[tuple[int, int]] = []
        self._about_release = [number == UNREADABLE for number in range(UNREADABLE + 1)]
        self.uses: list[Use] = []
        self.references: list[Reference] = []
        self.probes: list[Probe] = []

    def usage(self) -> Usage:
        terms, guard = self.terms, self.scan.include_guard()[0]
        when = passes = ALWAYS  # the arms around this point, and that no #error came before
        untaken: list[tuple[int, int]] = []  # for each open group: around it, and no arm so far
        for directive, _ in self.scan.directives:
            keyword = directive.keyword
            if keyword in OPENERS:
                untaken.append((when, when))
            if keyword in OPENERS or keyword in LATER_ARMS:
                is_guard = guard and directive is guard.directives[0]
                truth = ALWAYS if is_guard else self._condition(directive)
                around, rest = untaken[-1]
                when = terms.both(rest, truth)
                untaken[-1] = around, terms.both(rest, terms.negation(truth))
            elif keyword == "endif":
                when = untaken.pop()[0]
            elif keyword == "error" and self._is_about_release(when):
                passes = terms.both(passes, terms.negation(when))
            elif keyword == "define":
                self._define(directive, when)
            elif keyword == "include":
                self._include(directive, terms.both(when, passes))
            if keyword not in ("define", "include", "pragma"):
                line = self.scan.source.line_at(directive.hash) + 1
                self.arms.append((line, terms.both(when, passes)))
        parts = terms.all, [Body("module")], self.uses, self.references, self.probes
        return Usage(*parts, flags=self.flags, arms=self.arms)

    def _is_about_release(self, number: int) -> bool:
        """Whether a condition has a check or a probe in it."""
        known = self._about_release
        for term in self.terms.all[len(known) :]:  # parts come before their term
            is_leaf = not term.parts and term.op != "macros"
            known.append(is_leaf or any(known[part] for part in term.parts))
        return known[number]

    def _condition(self, directive: Directive) -> int:
        source, text = self.scan.source, condition_of(directive)
        calls = list(_HAS_INCLUDE.finditer(source.text, directive.argument, directive.end))
        probes = [
            Probe((name,), source.span(*call.span()), self._has_included(name))
            for call in calls
            if root_of(name := f"<{call[1]}>") in self.roots
        ]
        self.probes += probes
        if probes and (alone := _ONE_PROBE.fullmatch(text)):
            return self._signed(alone[1], self.terms.about("probe", probes[0].names[0]))
        if probes:
            return UNREADABLE
        if span := self.checks.get(source.line_at(directive.hash)):
            return self.terms.check(span)
        if (alone := _ONE_MACRO.fullmatch(text)) and alone[2] in self.macros:
            return self._signed(alone[1], self.macros[alone[2]])
        words = NAME.findall(text)
        is_foreign = self.macros.keys().isdisjoint(words)
        return self.terms.about("macros", text) if is_foreign else UNREADABLE

    def _has_included(self, name: str) -> bool:
        """Unless the file needs the subject anyway, a probe may be asking whether it is there."""
        return any(use.when == ALWAYS and use.name != name for use in self.uses)

    def _signed(self, sign: str, term: int) -> int:
        return self.terms.negation(term) if sign else term

    def _define(self, directive: Directive, when: int) -> None:
        if not (head := DEFINE.match(directive.text)):
            return
        name, body = head[1], directive.text[head.end() :]
        is_literal = head[2] is None and re.fullmatch(r"\d?", body)
        if is_literal or head[2] is not None or not NAME.search(body):
            truth = NEVER if body == "0" else ALWAYS
        else:
            truth = self.terms.about("macros", body)
        self.flags[name] = self.terms.choice(when, truth, self.flags.get(name, NEVER))
        if is_literal and self._is_about_release(when):
            self.macros[name] = self.terms.choice(when, truth, self.macros.get(name, NEVER))

    def _include(self, directive: Directive, when: int) -> None:
        source = self.scan.source
        if not (match := _INCLUDE.match(source.text, directive.argument, directive.end)):
            return
        if root_of(name := f"<{match[1]}>") in self.roots:
            self.uses.append(Use(name, source.span(directive.hash, match.end()), 0, when))
        else:
            self.references.append(Reference("import", match[1], 0, when))
