"""The headers that a C++ file includes, each with the `#if` conditions around it."""

import re
from collections.abc import Collection

from compat_lint.facts import Span
from compat_lint.index.cpp.directives import LATER_ARMS, OPENERS, Directive, Scan, condition_of
from compat_lint.verify.api.names import root_of
from compat_lint.verify.usage import (
    ALWAYS,
    NEVER,
    UNKNOWN,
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
            elif keyword == "error" and when > UNKNOWN:
                passes = terms.both(passes, terms.negation(when))
            elif keyword == "define" and when > UNKNOWN:
                self._define(directive, when)
            elif keyword == "include":
                self._include(directive, terms.both(when, passes))
        return Usage(terms.all, [Body("module")], self.uses, self.references, self.probes)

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
        words = re.findall(r"[A-Za-z_]\w*", text)
        return UNKNOWN if self.macros.keys().isdisjoint(words) else UNREADABLE

    def _has_included(self, name: str) -> bool:
        """Unless the file needs the subject anyway, a probe may be asking whether it is there."""
        return any(use.when == ALWAYS and use.name != name for use in self.uses)

    def _signed(self, sign: str, term: int) -> int:
        return self.terms.negation(term) if sign else term

    def _define(self, directive: Directive, when: int) -> None:
        if match := re.fullmatch(r"(\w+)\s*(\d?)", directive.text):
            truth = NEVER if match[2] == "0" else ALWAYS
            self.macros[match[1]] = self.terms.choice(when, truth, self.macros.get(match[1], NEVER))

    def _include(self, directive: Directive, when: int) -> None:
        source = self.scan.source
        if not (match := _INCLUDE.match(source.text, directive.argument, directive.end)):
            return
        if root_of(name := f"<{match[1]}>") in self.roots:
            self.uses.append(Use(name, source.span(directive.hash, match.end()), 0, when))
        else:
            self.references.append(Reference("import", match[1], 0, when))
