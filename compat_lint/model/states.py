"""Every state of a subject as one bit, so that a set of states is an integer."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Iterable
from functools import cache
from itertools import product
from typing import NamedTuple

from compat_lint import versions
from compat_lint.config.subjects import NIGHTLIES, PACKAGE, Subject
from compat_lint.facts import Table
from compat_lint.versions import Version


class Truth(NamedTuple):
    """The states in which a condition can be true, can be false, and raises."""

    true: int
    false: int
    raises: int = 0


class Space:
    """A grid that is as fine as every table of the subject, for each kind of build."""

    def __init__(
        self, subject: Subject, tables: Iterable[Table], floors: Iterable[Version]
    ) -> None:
        self.subject = subject
        points = [{0} for _ in range(subject.parts)]
        groups: set[int] = set()
        for table in tables:
            groups.update(table.groups)
            for axis, theirs in zip(points, table.axes, strict=True):
                axis.update(theirs)
        lagging = filter(None, map(versions.parse, subject.lagging.values()))
        for floor in {*floors, *lagging}:
            for axis, part in zip(points, versions.padded(floor, subject.parts), strict=True):
                axis |= {part, part + 1}
        self.axes = [sorted(axis) for axis in points]
        self.cells: list[Version] = list(product(*self.axes))
        self.variants = list(product(Table.absences(tuple(sorted(groups))), subject.stages))
        self.size = len(self.cells)
        self.everything = (1 << self.size * len(self.variants)) - 1
        self.releases = (1 << self.size) - 1  # the first variant: released, with nothing absent
        self._letters: dict[Table, bytes] = {}
        self._truths: dict[tuple[Table, bool], Truth] = {}
        self._stretched = cache(self._stretch)
        self.edges = cache(self._edges)
        self.repeats = cache(self._repeats)

    def _stretch(self, axes: tuple[tuple[int, ...], ...], cells: str) -> str:
        """Cells on a table's last axes, spread over ours. Most rows recur."""
        if not axes:
            return cells
        theirs, ours = axes[0], self.axes[-len(axes)]
        width = len(cells) // len(theirs)
        counts = Counter(max(bisect_right(theirs, part) - 1, 0) for part in ours)
        return "".join(
            self._stretched(axes[1:], cells[index * width : (index + 1) * width]) * count
            for index, count in counts.items()
        )

    def _where(self, table: Table, letters: str) -> int:
        if table not in self._letters:
            variants = list(product(Table.absences(table.groups), self.subject.stages))
            width = len(table.cells) // len(variants)
            grids = {
                variant: self._stretched(
                    table.axes, table.cells[index * width : (index + 1) * width]
                )
                for index, variant in enumerate(variants)
            }
            ours = (
                grids[absent.intersection(table.groups), stage] for absent, stage in self.variants
            )
            self._letters[table] = "".join(ours).encode()[::-1]
        return int(self._letters[table].translate(_as_bits(letters)), 2)

    def truth(self, table: Table | None, *, is_guess: bool = False) -> Truth:
        """If `is_guess`, take what the version alone suggests as the result."""
        if table is None:
            return Truth(self.everything, self.everything)
        if (table, is_guess) not in self._truths:
            letters = ("Tt?", "Ff?", "E") if is_guess else ("Ttf?", "Ftf?", "E")
            self._truths[table, is_guess] = Truth(*(self._where(table, group) for group in letters))
        return self._truths[table, is_guess]

    def builds(self, cells: int, stages: Iterable[str], optional: Collection[int] = ()) -> int:
        """The states of these kinds of build, at the releases in `cells`.

        Only the `optional` groups of symbols may be absent.
        """
        return sum(
            cells << index * self.size
            for index, (absent, stage) in enumerate(self.variants)
            if stage in stages and absent.issubset(optional)
        )

    def without_package(self) -> int:
        """The states in which the subject's package is not installed."""
        return self.everything & ~self.with_group(PACKAGE)

    def with_group(self, group: int) -> int:
        """The states in which a group of symbols is there."""
        others = {each for absent, _ in self.variants for each in absent} - {group}
        return self.builds(self.releases, self.subject.stages, others)

    def may_be_absent(self, states: int) -> bool:
        return bool(states & ~self.with_subject())

    def with_subject(self) -> int:
        """The states in which nothing is absent."""
        return self.builds(self.releases, self.subject.stages)

    def before_first_major(self) -> int:
        """The releases 0.x."""
        return self.releases & ~self.from_release((self.axes[0][1],))

    def from_release(self, version: Version) -> int:
        first = bisect_right(self.cells, versions.padded(version, self.subject.parts)) - 1
        return self.releases >> first << first

    def release(self, version: Version) -> int:
        """The one state that stands for a release."""
        cell = zip(self.axes, versions.padded(version, len(self.axes)), strict=True)
        cells = self.from_release(tuple(axis[bisect_right(axis, part) - 1] for axis, part in cell))
        return cells & -cells

    def supported(
        self, floor: Version, *, nightlies: bool, missing: bool, unsure: Collection[int] = ()
    ) -> int:
        """With the floor's own nightlies, and the states that have no version, if asked for."""
        cells = self.from_release(floor)
        later = cells if nightlies else self.from_release(versions.successor(floor[:2]))
        stages = set(self.subject.stages) - {*NIGHTLIES, "placeholder"}
        groups = len(self.subject.optional) + len(self.subject.cmake)
        optional = range(PACKAGE, groups) if missing else unsure
        return (
            self.builds(cells, stages, optional)
            | self.builds(later, NIGHTLIES, optional)
            | self.builds(self.releases if missing else 0, ("placeholder",), optional)
        )

    def release_at(self, states: int) -> Version:
        """The release of the first of these states."""
        return versions.normal(self.cells[((states & -states).bit_length() - 1) % self.size])

    def _edges(self, truth: Truth, within: int = -1) -> tuple[Version, ...]:
        """The releases at which the result changes. Those without a result are passed over."""
        edges, rest = [], (truth.true | truth.false) & within & self.releases
        while rest:
            first, differing = rest & -rest, 0
            for bits in truth[:2]:
                differing |= rest & (~bits if bits & first else bits)
            if differing:
                edges.append(self.release_at(differing))
            rest &= -(differing & -differing)
        return tuple(edges)

    def _repeats(self, truth: Truth, within: int = -1) -> Version | None:
        """An edge in a later part that recurs for every value of the part before it.

        That is the mark of a minor that is tested apart from its major: the result still turns
        within the last major, which stands for all that follow, or within major 0.
        """
        everywhere = self.edges(truth)
        for edge in self.edges(truth, within):
            level = max((index for index, part in enumerate(edge) if part), default=0)
            is_late = level and edge[level - 1] == self.axes[level - 1][-1]
            is_early = level == 1 and not edge[0] and sum(e[1:] == edge[1:] for e in everywhere) > 1
            if (is_late or is_early) and self._has_result_before(edge, level, truth, within):
                return edge
        return None

    def _has_result_before(self, edge: Version, level: int, truth: Truth, within: int) -> bool:
        series = self.from_release(edge[:level]) & ~self.from_release(edge)
        return bool(series & within & (truth.true | truth.false))


@cache
def _as_bits(letters: str) -> bytes:
    """For `translate`: these letters become 1, and all others 0."""
    return bytes(b"01"[chr(byte) in letters] for byte in range(256))
