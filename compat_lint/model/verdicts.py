"""What a floor says of one check."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from compat_lint import versions
from compat_lint.config.subjects import NIGHTLIES
from compat_lint.facts import Cond, Table, compares
from compat_lint.model.checks import Chain, Check, chains_in
from compat_lint.model.logic import Logic, Region, joined
from compat_lint.model.project import Project
from compat_lint.versions import Version


class Verdict(NamedTuple):
    """`folds` are the parts of the check that have one value on every supported version."""

    folds: Sequence[tuple[Cond, bool]] = ()
    is_settled: bool = False  # nothing that tests a version is left
    value: bool | None = None
    doubt: str = ""  # why a check that looks outdated is not settled
    whole: tuple[Cond, bool] | None = None  # the condition around it, if that is settled with it

    def values(self) -> Iterator[tuple[Cond, bool]]:
        """A run of operands is no node of the site's tree, so its operands get values too."""
        yield from filter(None, [self.whole])
        for cond, value in self.folds:
            yield cond, value
            if cond.op in ("and", "or"):
                is_neutral = value == (cond.op == "and")
                yield from (
                    (part, value) for part in (cond.parts if is_neutral else cond.parts[:1])
                )


class Judge:
    def __init__(self, project: Project, floors: Mapping[str, Version]) -> None:
        self.project = project
        self.logic = project.logic
        self.floors = floors
        self._by_suffix: dict[str, Region] = {}
        self.reach = {check: check.reach for check in project.checks}
        self.regions = {chain: chain.region for chain in project.chains}
        self._turns: dict[Table | None, bool] = {}
        self.verdicts = {check: self._verdict(check) for check in project.checks}
        for path, chains in groupby(project.chains, lambda chain: chain.file.path):
            if len({check.subject for check in project.checks_in[path]} & floors.keys()) > 1:
                self._narrow(list(chains))

    def _supported(self, chain: Chain) -> Region:
        """The states, from the floors up, in which a chain's file can be built."""
        suffix, project = chain.file.path.rpartition(".")[2], self.project
        if suffix not in self._by_suffix:
            self._by_suffix[suffix] = {
                name: self.logic.spaces[name].supported(
                    floor,
                    nightlies=not project.released_only,
                    missing=name not in project.settings.options.always_present,
                    unsure=project.settings.subjects[name].unsure_in(suffix),
                )
                for name, floor in self.floors.items()
            }
        return self._by_suffix[suffix]

    def _narrow(self, chains: list[Chain]) -> None:
        """What one subject settles narrows the states that reach the checks of another."""
        checks = [check for chain in chains for check in chain.checks]
        count = 0
        while True:
            logic = Logic(self.logic.spaces, self.logic.is_replaced)
            logic.settled = {
                id(cond): (c.subject, value)
                for c in checks
                for cond, value in self.verdicts[c].values()
            }
            if len(logic.settled) <= count:
                return
            count = len(logic.settled)
            for chain, narrowed in zip(chains, chains_in(chains[0].file, logic), strict=True):
                self.regions[chain] = narrowed.region
                for check, twin in zip(chain.checks, narrowed.checks, strict=True):
                    self.reach[check] = twin.reach
                    self.verdicts[check] = self._verdict(check)
                self._settle_mixed(narrowed, chain, logic)

    def _settle_mixed(self, narrowed: Chain, chain: Chain, logic: Logic) -> None:
        """Once one subject's tests are settled, those of another can settle the whole condition."""
        for check in chain.checks:
            cond, verdict = chain.site.arms[check.arm].cond, self.verdicts[check]
            assert cond
            tests = [leaf.test for leaf in cond.leaves()]
            if (
                verdict.folds
                and cond is not check.cond
                and all(t and t.table and "E" not in t.table.cells for t in tests)
            ):
                sides = logic.split(cond, narrowed.reaches[check.arm])
                true, false = (self.can_run(chain, side) for side in sides)
                if true != false:
                    self.verdicts[check] = verdict._replace(whole=(cond, true))

    def can_run(self, chain: Chain, within: Region | None = None) -> bool:
        region = self.regions[chain] if within is None else within
        supported = self._supported(chain)
        return all(states & supported.get(name, -1) for name, states in region.items())

    def is_outdated(self, check: Check) -> bool:
        floor = self.floors.get(check.subject)
        return bool(floor and check.edges and check.edges[-1] <= floor)

    def _verdict(self, check: Check) -> Verdict:
        if check.subject not in self.floors:
            return Verdict()
        folds = list(self._folds(check, check.cond, self.reach[check]))
        if not folds:
            return Verdict(doubt=self._doubt(check) if self.is_outdated(check) else "")
        folded = {id(leaf) for cond, _ in folds for leaf in cond.leaves()}
        is_settled = not any(
            compares(leaf) for leaf in check.cond.leaves() if id(leaf) not in folded
        )
        return Verdict(folds, is_settled, folds[0][1] if folds[0][0] is check.cond else None)

    def _value(self, check: Check, cond: Cond, reach: int) -> bool | None:
        """The one result of a condition wherever it is reached from the floor up."""
        true, false, raises = self.logic.truth(cond, check.subject)
        supported = self._supported(check.chain)[check.subject]
        for live in (supported & reach, supported) if true and false else ():
            if not raises & live and bool(true & live) != bool(false & live):
                return bool(true & live)
        return None

    def _turns_by_the_floor(self, leaf: Cond, subject: str) -> bool:
        """A test of a later release may be redundant, but that is none of the floor's doing."""
        if not leaf.test or leaf.test.is_presence:
            return False
        if (table := leaf.test.table) not in self._turns:
            space = self.logic.spaces[subject]
            edges = space.edges(space.truth(table, is_guess=True))
            self._turns[table] = bool(edges) and edges[0] <= self.floors[subject]
        return self._turns[table]

    def _folds(self, check: Check, cond: Cond, reach: int) -> Iterator[tuple[Cond, bool]]:
        subject = check.subject
        if not any(self._turns_by_the_floor(leaf, subject) for leaf in cond.leaves()):
            return
        if (value := self._value(check, cond, reach)) is not None:
            yield cond, value
            return
        units = list(self._units(cond, subject))
        for unit, region in self.logic.in_turn(cond.op, units, {subject: reach}):
            if unit is not cond:
                yield from self._folds(check, unit, region[subject])

    def _units(self, cond: Cond, subject: str) -> Iterator[Cond]:
        """The operands, except that tests of a major and of its minor stand or fall together."""
        space = self.logic.spaces[subject]
        for is_comparison, run in groupby(
            cond.parts, lambda part: all(map(compares, part.leaves()))
        ):
            parts = list(run)
            leaves = (leaf for part in parts for leaf in part.leaves())
            is_spelt_out = is_comparison and any(
                space.repeats(self.logic.truth(leaf, subject, is_guess=True)) for leaf in leaves
            )
            if not is_spelt_out:
                yield from parts
            else:
                yield joined(cond, parts)

    def _doubt(self, check: Check) -> str:
        for test in check.tests:
            if reason := test.doubt or self.project.replacement_of(test):
                return reason
        subject, space = check.subject, check.space
        floor = self.floors[subject]
        true, false, raises = self.logic.truth(check.cond, subject)
        supported = self._supported(check.chain)[subject] & check.reach
        released = supported & space.supported(floor, nightlies=False, missing=False)
        if raises & released:
            return "it raises an exception on some builds, so removing it would change them"
        if true & released and false & released:
            return "its result also depends on something other than the version"
        odd = supported & (raises | (false if true & released else true))
        if odd & space.builds(space.releases, ("placeholder",)):
            return (
                f"it differs on develop builds, which report {space.subject.placeholder}; "
                f'if you do not support them, add "{subject}" to always-present'
            )
        if odd & space.builds(space.releases, NIGHTLIES):
            return (
                f"it differs only on the nightlies of {versions.show(floor)}; "
                "if you do not support them, use --released-only"
            )
        if odd and subject in self.project.settings.options.always_present:
            return "it differs under a compiler that does not define its macros, as in host code"
        if odd:
            return (
                f"it differs where {subject} is absent; if it never is, "
                f'add "{subject}" to always-present'
            )
        return "no supported version reaches it"
