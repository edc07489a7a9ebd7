"""The releases on which a condition is known to hold, and those on which it is known to fail."""

from functools import cache
from typing import NamedTuple

from compat_lint.facts import Cond, SiteKind, Span
from compat_lint.verify import releases
from compat_lint.verify.api.names import value_in
from compat_lint.verify.program import Program
from compat_lint.verify.releases import Releases
from compat_lint.verify.scanner import conditions_in
from compat_lint.verify.usage import UNREADABLE, Term
from compat_lint.verify.window import Window


class Sides(NamedTuple):
    """A condition that does not depend on the release has each release on both sides.

    One that depends on it in an unknown way has it on neither, so that it raises no alarm.
    """

    true: Releases
    false: Releases

    def negation(self) -> "Sides":
        return Sides(self.false, self.true)

    def both(self, other: "Sides") -> "Sides":
        return Sides(self.true & other.true, self.false | other.false)

    def either(self, other: "Sides") -> "Sides":
        return Sides(self.true | other.true, self.false & other.false)


class Conditions:
    def __init__(self, program: Program, window: Window) -> None:
        self.program = program
        self.window = window
        self.api = window.api
        everything = self.api.everything
        self.always, self.unknown = Sides(everything, 0), Sides(everything, everything)
        self._constants = self.always, self.always.negation(), self.unknown, Sides(0, 0)
        self._known: dict[tuple[str, int], Sides] = {}
        self._checks = cache(self._checks_in)
        space = window.project.logic.spaces[window.subject]
        self._states = [space.release(version) for version in window.versions]
        for position in releases.positions(self.api.given):
            if (stage := self.api.stages[position]) in space.subject.stages:
                self._states[position] = space.builds(self._states[position], [stage])

    def of(self, path: str, number: int) -> Sides:
        if number <= UNREADABLE:
            return self._constants[number]
        # Parts come before their term. A long function would be too deep for recursion.
        terms, needed, queue = self.program.usage(path).terms, set(), [number]
        for each in queue:
            if each > UNREADABLE and each not in needed and (path, each) not in self._known:
                needed.add(each)
                queue += terms[each].parts
        for each in sorted(needed):
            if (key := (path, each)) not in self._known:
                self._known[key] = self.unknown  # which a recursive call gets
                self._known[key] = self._evaluate(path, terms[each])
        return self._known[path, number]

    def completion(self, path: str, name: str = "") -> Sides:
        number = self.program.usage(path).completions.get(name)
        sides = self.always if number is None else self.of(path, number)
        if name:
            return sides
        # Doubt about one line of a module must not hide all that depends on the module.
        in_doubt = self.api.everything & ~(sides.true | sides.false)
        return Sides(sides.true | in_doubt, sides.false)

    def _evaluate(self, path: str, term: Term) -> Sides:
        match term.op, [self.of(path, part) for part in term.parts]:
            case "and", [one, other]:
                return one.both(other)
            case "or", [one, other]:
                return one.either(other)
            case "not", [one]:
                return one.negation()
            case "surely", [one]:
                sure = one.true & ~one.false
                return Sides(sure, self.api.everything & ~sure) if sure else self.always
            case "choice", [test, chosen, other]:
                pairs = zip(chosen, other, strict=True)
                return Sides(*(test.true & a | test.false & b | a & b for a, b in pairs))
            case "check", _ if term.span:
                return self._check(self._checks(path)[term.span][0])
            case "flag", _:
                return self._flag(term.name, path)
            case "completes", _:
                return self._completes(term.name, path)
            case "macros", _:
                return self.unknown
            case "probe", _ if not self.api.covers(term.name):
                return self._linked_probe(term.name, path)
        return self._existence(term)

    def _flag(self, name: str, path: str) -> Sides:
        """Of several bindings, a stand-in for what could not be imported says nothing."""
        for symbol in reversed(self.program.links.symbols(name, path)):
            if number := self.program.usage(symbol.path).flags.get(symbol.name):
                return self.of(symbol.path, number)
        return self.unknown

    def _linked_probe(self, name: str, path: str) -> Sides:
        """As in `hasattr(self, "name")`, where a base is the subject's."""
        links = self.program.links.outside(name, path)
        return self._existence(Term("probe", (), links[0].name)) if links else self.unknown

    def _completes(self, name: str, path: str) -> Sides:
        """A guard is looked for in the same file, and in those that have checks or probes."""
        symbol = self.program.links.symbol(name, path)
        summary = symbol and self.program.summaries.get(symbol.path)
        if symbol and summary and (summary.has_conditions or symbol.path == path):
            return self.completion(*symbol)
        return self.always

    def _existence(self, term: Term) -> Sides:
        api = self.api
        if not api.covers(term.name):
            return self.unknown if term.op == "probe" else self.always
        if term.op == "probe":
            answer = api.answer(term.name)
            # A name that no release has is another package's, such as `torch.npu`. A member
            # that none lacks is probed to learn what a value is.
            if not answer.present or (value_in(term.name) and not answer.absent):
                return self.unknown
            return Sides(answer.present, answer.absent)
        lacking = api.lacking(term.name)
        return Sides(api.everything & ~lacking, lacking)

    def _checks_in(self, path: str) -> dict[Span, tuple[Cond, SiteKind]]:
        return conditions_in(self.window.project.files[path])

    def _check(self, cond: Cond) -> Sides:
        if cond.parts:
            result, *others = map(self._check, cond.parts)
            for other in others:
                result = result.both(other) if cond.op == "and" else result.either(other)
            return result.negation() if cond.op == "not" else result
        if not cond.test or cond.test.subject != self.window.subject:
            return self.unknown
        truth = self.window.project.logic.truth(cond, self.window.subject, is_guess=True)
        true, false = (releases.where(s & side for s in self._states) for side in truth[:2])
        return self.unknown if cond.test.is_presence else Sides(true & ~false, false & ~true)
