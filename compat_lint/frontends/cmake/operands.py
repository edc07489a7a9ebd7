"""The operands that depend on a subject: comparisons, tests of presence, and flags."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

from compat_lint import versions
from compat_lint.config.subjects import Subject, cmake_package
from compat_lint.facts import Link, Proof, Table, Test
from compat_lint.frontends.cmake.comparisons import OPERATOR, Comparison, compare, mirrored
from compat_lint.frontends.cmake.values import FAILURES, Value, Values, link
from compat_lint.index.cmake.conditions import Node, parse
from compat_lint.index.cmake.syntax import Argument, Command
from compat_lint.refusals import Obstacle, Refusal
from compat_lint.versions import Version

# A typical value for a part that the subject's releases lack, as in CUDA 12.4.131.
BUILD_NUMBER = 131

_BOOLEANS = {
    **dict.fromkeys(("1", "ON", "YES", "TRUE", "Y"), "T"),
    **dict.fromkeys(("0", "OFF", "NO", "FALSE", "N"), "F"),
}


class Operand(NamedTuple):
    """`letter` gives a cell of the table, for a release and the groups that are absent."""

    subject: Subject
    letter: Callable[[Version, frozenset[int]], str]
    points: Sequence[set[int]] = ({0},) * 4
    groups: frozenset[int] = frozenset()
    via: tuple[Link, ...] = ()
    refusal: Refusal | None = None
    absence: Refusal | None = None
    unknown: Refusal | None = None
    comparison: Comparison | None = None
    is_presence: bool = False

    def table(self) -> Table:
        subject, groups = self.subject, tuple(sorted(self.groups))
        axes = tuple(tuple(sorted(axis)) for axis in self.points[: subject.parts])
        placeholder, letter = versions.parse(subject.placeholder) or (), cache(self.letter)
        states = product(Table.absences(groups), subject.stages, product(*axes))
        cells = (
            letter(placeholder if stage == "placeholder" else version, absent)
            for absent, stage, version in states
        )
        return Table(subject.name, axes, groups, "".join(cells))

    def test(self, at: Command) -> Test:
        comparison = self.comparison
        patch = 1 if self.subject.parts > 2 else BUILD_NUMBER
        return Test(
            self.subject.name,
            self.refusal or Proof(at.script.path, at.line, (), self.unknown, self.absence),
            self.table(),
            is_presence=self.is_presence,
            is_lossy=bool(comparison and comparison.loss),
            intended=comparison.intended if comparison else (),
            via=self.via,
            faults=tuple(comparison.faults(patch)) if comparison else (),
        )


def _name(argument: Argument) -> str:
    """The variable in `X`, `${X}` and `"${X}"`."""
    match = re.fullmatch(r"\$\{(\w+)\}", argument.text)
    return match[1] if match and argument.kind != "bracket" else argument.keyword


def _letter(comparison: Comparison, points: Sequence[set[int]], release: Version) -> str:
    """If a part that the release lacks decides, the release counts as the threshold."""
    endings = product(*points[len(release) :])
    results = {comparison.result((*release, *ending)) for ending in endings}
    if len(results) > 1:
        return "f" if "LESS" in comparison.op else "t"
    return "T" if True in results else "F"


def _too_early(operand: Operand) -> Refusal | None:
    """What is computed before the package is found stays wrong afterwards."""
    absence = operand.absence
    return absence if absence and absence.obstacle is Obstacle.NOT_LOADED else None


class Operands:
    def __init__(self, values: Values) -> None:
        self.values = values
        self.prover = values.prover
        self.flow = values.flow
        self.condition = cache(lambda head: parse(tuple(head.arguments)))
        self._packages = {cmake_package(name): name for name in reversed(values.symbols)}
        # By subject and group, the commands after which what was absent can be there.
        self.loading = {
            (subject.name, subject.cmake_group(package)): self.flow.holders(
                self.prover.may_load(subject, package)
            )
            for package, name in self._packages.items()
            for subject in [values.symbols[name]]
        }
        self._known: dict[tuple[Command, int], Operand | None] = {}

    def of(self, leaf: Node, at: Command) -> Operand | None:
        if (key := (at, leaf.arguments[0].start)) not in self._known:
            self._known[key] = None  # for a flag that is set under a test of itself
            self._known[key] = self._operand(leaf.bare, at)
        return self._known[key]

    def _operand(self, arguments: Sequence[Argument], at: Command) -> Operand | None:
        match arguments:
            case [only]:
                is_bare = only.keyword == _name(only)
                return (is_bare and self._presence(only.text, at)) or self._flag(_name(only), at)
            case [keyword, name] if keyword.keyword == "DEFINED":
                return self._presence(name.text, at) if name.text in self.values.symbols else None
            case [left, op, right] if OPERATOR.fullmatch(op.keyword):
                one = self.values.operand(left, at)
                read = self.values.expanded if op.text == "MATCHES" else self.values.operand
                other = read(right, at)
                if one and one.reads:
                    return self.compared(one, op.text, other, left)
                if other and other.reads and op.text != "MATCHES":
                    return self.compared(other, mirrored(op.text), one, right)
        return None

    def _presence(self, name: str, at: Command) -> Operand | None:
        """`Torch_FOUND`, or a variable with the whole version."""
        package = cmake_package(name)
        symbol = self._packages.get(package)
        is_found = name == f"{package}_FOUND" and self.prover.loaders[package]
        if not symbol or not (name == symbol or is_found):
            return None
        present = "t" if is_found else "T"  # a release can be too old to count as found
        subject = self.values.symbols[symbol]
        group = subject.cmake_group(package)
        return Operand(
            subject,
            lambda _, absent: "F" if group in absent else present,
            groups=frozenset([group]),
            refusal=self.prover.symbol(name),
            absence=Refusal(Obstacle.HANDLED, symbol, at.script.path, at.line),
            is_presence=True,
        )

    def compared(
        self, version: Value, op: str, bound: Value | None, argument: Argument
    ) -> Operand | None:
        subject, *others = (self.values.symbols[name] for name, _ in version.reads)
        via = (*version.via, *(bound.via if bound else ()))
        via += tuple(Link(name, "", (0, 0)) for name, _ in version.reads)
        if any(other is not subject for other in others) or (bound and bound.reads):
            return None
        unread = Operand(subject, lambda *_: "?", via=via)
        text = bound.text(()) if bound else ""
        if not bound or (op != "MATCHES" and text.isidentifier()):  # CMake may look the word up
            is_ordered = op.startswith("VERSION_") or "LESS" in op or "GREATER" in op
            unknown = Refusal(Obstacle.NOT_INTERPRETED, "the bound")
            return unread._replace(refusal=unknown) if is_ordered else None
        if not re.search(r"\d", text.replace("0-9", "")):
            return None
        try:
            comparison = Comparison(version.text, op, text, subject.parts)
            operand = self._with_presence(unread, comparison, version, argument)
            operand.table()
        except FAILURES:
            return None
        refusal = version.refusal or bound.refusal or comparison.refusal
        return operand._replace(refusal=refusal or (_too_early(operand) if version.via else None))

    def _with_presence(
        self, operand: Operand, comparison: Comparison, version: Value, argument: Argument
    ) -> Operand:
        """An empty `${X}` without quotes is no argument at all, so it has no result."""
        subject, points = operand.subject, comparison.points()
        found = [(name, self.prover.presence(subject, name, at)) for name, at in version.reads]
        groups = frozenset(subject.cmake_group(cmake_package(n)) for n, p in found if not p.is_sure)
        without = "?"
        if _name(argument) in subject.cmake and "$" not in argument.keyword:
            without = "T" if compare(argument.keyword, comparison.op, comparison.bound) else "F"

        def letter(release: Version, absent: frozenset[int]) -> str:
            return without if absent & groups else _letter(comparison, points, release)

        return operand._replace(
            letter=letter,
            points=points,
            groups=groups,
            absence=next((presence.absence for _, presence in found if presence.absence), None),
            comparison=comparison,
        )

    def _flag(self, name: str, at: Command) -> Operand | None:
        """A variable that is only ever set to ON or OFF, under checks."""
        own = self.flow.writes_seen(name, at)
        letters = {w: _BOOLEANS.get("".join(w.words[1:2]).upper()) for w in own if w.name == "set"}
        is_plain = all(letters.get(w) and w.words[2:] in ([], ["PARENT_SCOPE"]) for w in own)
        writes = [write for write in self.flow.reaching(own, at) if write] if is_plain else []
        parts = [part for write in writes for part in self._deciding(write)]
        if not (subject := next((part.subject for part in parts if not part.is_presence), None)):
            return None
        parts = [part for part in parts if part.subject is subject]

        def letter(release: Version, absent: frozenset[int]) -> str:
            def decide(node: Node, arm: Command) -> bool | None:
                if node.op == "leaf":
                    part = self.of(node, arm) if node.arguments else None
                    cell = part.letter(release, absent) if part in parts and part else "?"
                    return {"T": True, "F": False}.get(cell)
                results = {decide(part, arm) for part in node.parts}
                if node.op == "not":
                    return None if None in results else False in results
                stop = node.op == "or"
                return stop if stop in results else None if None in results else not stop

            found = self.flow.reaching(own, at, lambda arm: decide(self.condition(arm), arm))
            cells = {letters[write] or "?" if write else "f" for write in found}
            return cells.pop() if len(cells) == 1 else "t" if "T" in cells else "f"

        refusals = (part.refusal or _too_early(part) for part in parts)
        flag = Operand(
            subject,
            letter,
            [set[int]().union(*axis) for axis in zip(*(p.points for p in parts), strict=True)],
            frozenset(group for part in parts for group in part.groups),
            (*(link(name, write, True) for write in writes), *(s for p in parts for s in p.via)),
            self.prover.variable(name) or next(filter(None, refusals), None),
            next((part.absence for part in parts if part.absence), None),
            Refusal(Obstacle.CONDITIONAL, name),
        )
        releases = product(*flag.points[: subject.parts])
        return flag if len({letter(v, frozenset()).lower() for v in releases}) > 1 else None

    def _deciding(self, write: Command) -> Iterator[Operand]:
        """The operands of the conditions on the way to a command."""
        for head in write.enclosing():
            for arm in head.opener.arms if head.opener.name == "if" else ():
                nodes = self.condition(arm).walk() if arm.arguments and arm.name != "else" else ()
                yield from filter(None, (self.of(n, arm) for n in nodes if n.op == "leaf"))
