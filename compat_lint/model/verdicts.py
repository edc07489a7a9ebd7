"""What a floor says of one check."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from compat_lint import versions
from compat_lint.config.subjects import NIGHTLIES
from compat_lint.facts import Cond, Proof, Table, compares
from compat_lint.model.checks import Chain, Check, chains_in
from compat_lint.model.logic import Logic, Region, joined
from compat_lint.model.project import Project
from compat_lint.model.reduction import Fold
from compat_lint.model.support import Support
from compat_lint.refusals import Obstacle, Refusal
from compat_lint.versions import Version


class Verdict(NamedTuple):
    """`folds` are the parts of the check that have one value on every supported version."""

    folds: Sequence[Fold] = ()
    is_settled: bool = False  # nothing that tests a version is left
    value: bool | None = None
    refusal: Refusal | None = None  # why a check that looks outdated is not settled
    whole: Fold | None = None  # the condition around it, if that is settled with it

    def all_folds(self) -> list[Fold]:
        return [*filter(None, [self.whole]), *self.folds]


class Judge:
    def __init__(self, project: Project, floors: Mapping[str, Version]) -> None:
        self.project = project
        self.logic = project.logic
        self.floors = floors
        self._regions: dict[object, Region] = {}
        self.reach = {check: check.reach for check in project.checks}
        self.regions = {chain: chain.region for chain in project.chains}
        self._turns: dict[Table | None, Version | None] = {}
        self.verdicts = {check: self._verdict(check) for check in project.checks}
        for path, chains in groupby(project.chains, lambda chain: chain.file.path):
            if (
                len(
                    {check.subject for check in project.checks_in[path]}
                    & self.support(path).floors.keys()
                )
                > 1
            ):
                self._narrow(list(chains))

    @staticmethod
    def of(project: Project, floors: Mapping[str, Version]) -> "Judge":
        """The rules ask more than once about the same floors."""
        return _judge(project, tuple(floors.items()))

    def support(self, path: str) -> Support:
        return self.project.support(path, self.floors)

    def floor_of(self, check: Check) -> Version | None:
        return self.support(check.path).floors.get(check.subject)

    def _absence(self, chain: Chain) -> dict[str, Refusal]:
        """The subjects whose absence a site's own code expects, whatever the settings say."""
        tests = (test for cond in chain.site.conds() for test in cond.tests())
        return {
            t.subject: t.proof.absence
            for t in tests
            if isinstance(t.proof, Proof) and t.proof.absence
        }

    def _supported(self, chain: Chain) -> Region:
        """The states, from the floors up, in which a chain's file can be built."""
        suffix, support = chain.file.path.rpartition(".")[2], self.support(chain.file.path)
        present = tuple(name for name in support.always_present if name not in self._absence(chain))
        if (key := (suffix, support.folder, present)) not in self._regions:
            self._regions[key] = {
                name: space.supported(
                    support.floors[name],
                    nightlies=not support.released_only,
                    missing=name not in present,
                    unsure=space.subject.unsure_in(suffix),
                )
                for name, space in self.logic.spaces.items()
                if name in support.floors
            }
        return self._regions[key]

    def _fold(self, cond: Cond, value: bool | None) -> Fold | None:
        """A value counts only if every operand of its condition is a test with a proof."""
        found = [leaf.test and self.project.proof_of(leaf.test) for leaf in cond.leaves()]
        proofs = tuple(proof for proof in found if isinstance(proof, Proof))
        return (
            Fold(cond, value, proofs) if value is not None and len(proofs) == len(found) else None
        )

    def _narrow(self, chains: list[Chain]) -> None:
        """What one subject settles narrows the states that reach the checks of another."""
        checks = [check for chain in chains for check in chain.checks]
        count = 0
        while True:
            logic = Logic(self.logic.spaces, self.logic.proof_of)
            logic.settled = {
                id(cond): (c.subject, value)
                for c in checks
                for fold in self.verdicts[c].all_folds()
                for cond, value in fold.values()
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
                    self.verdicts[check] = verdict._replace(whole=self._fold(cond, true))

    def can_run(self, chain: Chain, within: Region | None = None) -> bool:
        region = self.regions[chain] if within is None else within
        supported = self._supported(chain)
        return all(states & supported.get(name, -1) for name, states in region.items())

    def is_outdated(self, check: Check) -> bool:
        floor = self.floor_of(check)
        return bool(floor and check.edges and check.edges[-1] <= floor)

    def _verdict(self, check: Check) -> Verdict:
        if not (floor := self.floor_of(check)):
            return Verdict()
        folds = list(self._folds(check, check.cond, self.reach[check], floor))
        if not folds:
            return Verdict(refusal=self._refusal(check, floor) if self.is_outdated(check) else None)
        folded = {id(leaf) for fold in folds for leaf in fold.cond.leaves()}
        is_settled = not any(
            compares(leaf) for leaf in check.cond.leaves() if id(leaf) not in folded
        )
        return Verdict(folds, is_settled, folds[0].value if folds[0].cond is check.cond else None)

    def _value(self, check: Check, cond: Cond, reach: int) -> bool | None:
        """The one result of a condition wherever it is reached from the floor up."""
        true, false, raises = self.logic.truth(cond, check.subject)
        supported = self._supported(check.chain)[check.subject]
        for live in (supported & reach, supported) if true and false else ():
            if not raises & live and bool(true & live) != bool(false & live):
                return bool(true & live)
        return None

    def _turns_by_the_floor(self, leaf: Cond, subject: str, floor: Version) -> bool:
        """A test of a later release may be redundant, but that is none of the floor's doing."""
        if not leaf.test or leaf.test.is_presence:
            return False
        if (table := leaf.test.table) not in self._turns:
            space = self.logic.spaces[subject]
            edges = space.edges(space.truth(table, is_guess=True))
            self._turns[table] = edges[0] if edges else None
        return (first := self._turns[table]) is not None and first <= floor

    def _folds(self, check: Check, cond: Cond, reach: int, floor: Version) -> Iterator[Fold]:
        subject = check.subject
        if not any(self._turns_by_the_floor(leaf, subject, floor) for leaf in cond.leaves()):
            return
        if fold := self._fold(cond, self._value(check, cond, reach)):
            yield fold
            return
        units = list(self._units(cond, subject))
        for unit, region in self.logic.in_turn(cond.op, units, {subject: reach}):
            if unit is not cond:
                yield from self._folds(check, unit, region[subject], floor)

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

    def _refusal(self, check: Check, floor: Version) -> Refusal:
        proofs = [self.project.proof_of(test) for test in check.cond.tests()]
        if refusal := next((proof for proof in proofs if isinstance(proof, Refusal)), None):
            return refusal
        subject, space = check.subject, check.space
        true, false, raises = self.logic.truth(check.cond, subject)
        supported = self._supported(check.chain)[subject] & check.reach
        released = supported & space.supported(floor, nightlies=False, missing=False)
        if raises & released:
            return Refusal(Obstacle.RAISES)
        if true & released and false & released:
            unknown = (proof.unknown for proof in proofs if isinstance(proof, Proof))
            return next(filter(None, unknown), Refusal(Obstacle.TURNS))
        odd = supported & (raises | (false if true & released else true))
        if odd & space.builds(space.releases, ("placeholder",)):
            return Refusal(Obstacle.PLACEHOLDER, subject)
        if odd & space.builds(space.releases, NIGHTLIES):
            return Refusal(Obstacle.NIGHTLIES, versions.show(floor))
        absence = self._absence(check.chain).get(subject, Refusal(Obstacle.HOST_COMPILER))
        is_vouched_for = subject in self.support(check.path).always_present
        if odd and (is_vouched_for or absence.obstacle is Obstacle.NOT_LOADED):
            return absence
        return Refusal(Obstacle.ABSENT, subject) if odd else Refusal(Obstacle.UNREACHED)


@lru_cache(maxsize=1)
def _judge(project: Project, floors: tuple[tuple[str, Version], ...]) -> Judge:
    return Judge(project, dict(floors))
