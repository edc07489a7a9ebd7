"""What a floor says of one check."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

from compat_lint import versions
from compat_lint.config.subjects import NIGHTLIES, Subject
from compat_lint.facts import Cond, Proof, Respelt, Table, compares
from compat_lint.model.builds import builds_of
from compat_lint.model.checks import Chain, Check, chains_in
from compat_lint.model.logic import Logic, Region, joined
from compat_lint.model.presence import presence_tests
from compat_lint.model.project import Project
from compat_lint.model.reduction import Fold
from compat_lint.model.support import Support
from compat_lint.refusals import Obstacle, Refusal
from compat_lint.versions import Version
from compat_lint.workspace.texts import Workspace

if TYPE_CHECKING:
    from compat_lint.index.python.callers import Callers


class Verdict(NamedTuple):
    """`folds` are the parts of the check that have one value on every supported version."""

    folds: Sequence[Fold] = ()
    is_settled: bool = False  # nothing that tests a version is left
    value: bool | None = None
    refusal: Refusal | None = None  # why a check that looks outdated is not settled
    whole: Fold | None = None  # the condition around it, if that is settled with it
    presence: Sequence[Respelt] = ()  # the parts that only test for the subject now

    def all_folds(self) -> list[Fold]:
        return [*filter(None, [self.whole]), *self.folds]


class Judge:
    def __init__(self, project: Project, floors: Mapping[str, Version]) -> None:
        self.project = project
        self.logic = project.logic
        self.floors = floors
        self.builds = builds_of(project.settings, project.workspace)
        self._lagging = {name for name, each in project.settings.subjects.items() if each.lagging}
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
        return self._floors(check.chain).get(check.subject)

    def _floors(self, chain: Chain) -> Mapping[str, Version]:
        """A floor of ROCm says of HIP only that it is past the release at which they parted."""
        floors = self.support(chain.file.path).floors
        for name in self._lagging & floors.keys():
            lagging = self.project.settings.subjects[name].lagging
            caps = (versions.parse(lagging[s]) or () for s in _symbols(chain) if s in lagging)
            floors = {**floors, name: min([floors[name], *caps])}
        return floors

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
        present += tuple(self._included(chain))
        floors = self._floors(chain)
        if (key := (suffix, support.folder, present, *floors.values())) not in self._regions:
            self._regions[key] = {
                name: space.supported(
                    floors[name],
                    nightlies=not support.released_only,
                    missing=name not in present,
                    unsure=space.subject.unsure_in(suffix),
                )
                for name, space in self.logic.spaces.items()
                if name in floors
            }
        region = self._regions[key]
        for name in region.keys() - present:
            space = self.logic.spaces[name]
            if self._renamed(chain, space.subject):
                region = region | {name: region[name] | space.before_first_major()}
        return region

    def _included(self, chain: Chain) -> Iterator[str]:
        """With --thorough, the subjects whose header a site's file cannot be built without."""
        if not self.project.settings.is_thorough:
            return
        tests = [test for cond in chain.site.conds() for test in cond.tests()]
        for name in sorted({test.subject for test in tests}):
            proofs = (test.proof for test in tests if test.subject == name)
            is_defined = all(isinstance(proof, Proof) and proof.is_defined for proof in proofs)
            if is_defined and not self.builds.rival_of(name):
                yield name

    def _renamed(self, chain: Chain, subject: Subject) -> str:
        """The macro that a site tests in place of the subject's, in a build that defines it."""
        if not subject.renamed or chain.file.language != "cpp":
            return ""
        names = (subject.renamed[symbol] for symbol in _symbols(chain) & subject.renamed.keys())
        return next((name for name in names if self.builds.defines([name])), "")

    def _fold(self, cond: Cond, value: bool | None) -> Fold | None:
        """A value counts only if every operand of its condition is a test with a proof."""
        found = [leaf.test and self.project.proof_of(leaf.test) for leaf in cond.leaves()]
        proofs = tuple(proof for proof in found if isinstance(proof, Proof))
        if value is None or len(proofs) < len(found):
            return None
        if any(proof.raises and self._handler(proof) for proof in proofs):
            return None
        return Fold(cond, value, proofs)

    def _handler(self, proof: Proof) -> Refusal | None:
        """What could catch an exception that a test raises."""
        if proof.caller is None:
            return Refusal(Obstacle.RAISES)
        return _callers(self.project.workspace).handler(proof.path, proof.caller, proof.errors)

    def _raising(self, check: Check, cond: Cond, within: int) -> tuple[int, Refusal | None]:
        """The states in which it matters that a condition raises, and the handler that may wait.

        A missing package matters only to a handler. With --thorough, so does any unusual build.
        """
        raises, space = self.logic.truth(cond, check.subject).raises & within, check.space
        is_thorough = self.project.settings.is_thorough
        unusual = ~space.releases if is_thorough else space.without_package()
        if not raises & unusual:
            return raises, None
        for test in cond.tests():
            proof = self.project.proof_of(test)
            is_raising = isinstance(proof, Proof) and test.table and "E" in test.table.cells
            if is_raising and isinstance(proof, Proof) and (handler := self._handler(proof)):
                is_missing = proof.caller is None and not raises & ~space.without_package()
                return raises, Refusal(Obstacle.HANDLED, check.subject) if is_missing else handler
        return raises & ~unusual, None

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
                and not any(test is None or test.may_raise for test in tests)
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
        if not folds and not self.is_outdated(check):
            return Verdict()
        if not folds:
            presence: list[Respelt] = []
            if self.project.settings.is_thorough:
                supported = self._supported(check.chain)[check.subject]
                presence += presence_tests(self.project, check, check.cond, supported)
            return Verdict(refusal=self._refusal(check, floor), presence=presence)
        folded = {id(leaf) for fold in folds for leaf in fold.cond.leaves()}
        is_settled = not any(
            compares(leaf) for leaf in check.cond.leaves() if id(leaf) not in folded
        )
        return Verdict(folds, is_settled, folds[0].value if folds[0].cond is check.cond else None)

    def _value(self, check: Check, cond: Cond, reach: int) -> bool | None:
        """The one result of a condition wherever it is reached from the floor up."""
        true, false, _ = self.logic.truth(cond, check.subject)
        if not (true and false):
            return None
        supported = self._supported(check.chain)[check.subject]
        # In `V >= 12030 || (x && V >= 11080)`, only a build without the subject reaches the last
        # test. To drop it for that would leave the condition half pruned.
        is_reached = supported & reach & check.space.with_subject()
        is_operand = reach != self.regions[check.chain].get(check.subject, check.space.everything)
        is_halfway = is_operand and not is_reached and not check.arm
        for live in (supported,) if is_halfway else (supported & reach, supported):
            if bool(true & live) != bool(false & live) and not self._raising(check, cond, live)[0]:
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
        true, false, _ = self.logic.truth(check.cond, subject)
        supported = self._supported(check.chain)[subject] & check.reach
        raises, handler = self._raising(check, check.cond, supported)
        released = supported & space.supported(floor, nightlies=False, missing=False)
        if raises & released:
            return Refusal(Obstacle.RAISES)
        if true & released and false & released:
            unknown = (proof.unknown for proof in proofs if isinstance(proof, Proof))
            return next(filter(None, unknown), Refusal(Obstacle.TURNS))
        odd = supported & (raises | (false if true & released else true))
        raising = (proof for proof in proofs if isinstance(proof, Proof) and proof.raises)
        if handler := handler or next(filter(None, map(self._handler, raising)), None):
            return handler
        if odd & space.releases:
            return Refusal(Obstacle.RENAMED, self._renamed(check.chain, space.subject))
        if raises & space.with_subject() & ~space.builds(space.releases, NIGHTLIES):
            return Refusal(Obstacle.RAISES)
        if odd & space.builds(space.releases, ("placeholder",)):
            return Refusal(Obstacle.PLACEHOLDER, subject)
        if odd & space.with_subject():
            return self._odd_build(check, odd, floor)
        absence = self._absence(check.chain).get(subject, Refusal(Obstacle.HOST_COMPILER))
        is_vouched_for = subject in self.support(check.path).always_present
        if odd and (is_vouched_for or absence.obstacle is Obstacle.NOT_LOADED):
            return absence
        return Refusal(Obstacle.ABSENT, subject) if odd else Refusal(Obstacle.UNREACHED)

    def _odd_build(self, check: Check, odd: int, floor: Version) -> Refusal:
        """--released-only is advised only if it settles the check."""
        if odd & check.space.supported(floor, nightlies=False, missing=False):
            return Refusal(Obstacle.TURNS)
        return Refusal(Obstacle.NIGHTLIES, versions.show(floor))

    def advised(self, refusal: Refusal) -> Refusal:
        """For a report. `always-present` would delete the code for another platform."""
        is_absence = refusal.obstacle in (Obstacle.ABSENT, Obstacle.OPTIONAL)
        rival = self.builds.rival_of(refusal.name) if is_absence else ""
        return Refusal(Obstacle.OTHER_PLATFORM, rival) if rival else refusal


def _symbols(chain: Chain) -> set[str]:
    """The subjects' own symbols that a site reads."""
    tests = (test for cond in chain.site.conds() for test in cond.tests())
    return {link.name for test in tests for link in test.via if not link.path}


@lru_cache(maxsize=1)
def _callers(workspace: Workspace) -> "Callers":
    from compat_lint.index.python.callers import Callers

    return Callers(workspace)


@lru_cache(maxsize=1)
def _judge(project: Project, floors: tuple[tuple[str, Version], ...]) -> Judge:
    return Judge(project, dict(floors))
