"""Three-valued logic over sets of states, one subject at a time."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

from compat_lint.facts import Cond, Proof, Test
from compat_lint.model.states import Space, Truth
from compat_lint.refusals import Refusal

# The states of each subject in which some code can run. A subject left out is unconstrained.
Region = dict[str, int]


def sole_subject(cond: Cond) -> str:
    """The subject of a condition that tests nothing else."""
    if not cond.parts:
        return cond.test.subject if cond.test else ""
    first, *rest = map(sole_subject, cond.parts)
    return first if all(subject == first for subject in rest) else ""


def joined(whole: Cond, parts: Sequence[Cond]) -> Cond:
    """Adjacent operands of `whole` as a condition of their own."""
    if len(parts) == 1:
        return parts[0]
    if len(parts) == len(whole.parts):
        return whole
    return Cond(whole.op, parts[0].span.to(parts[-1].span), tuple(parts))


def runs(cond: Cond) -> Iterator[Cond]:
    """The operands, with neighbours that test the same subject alone joined."""
    for subject, run in groupby(cond.parts, sole_subject):
        parts = list(run)
        yield from [joined(cond, parts)] if subject else parts


def both(one: Region, other: Region) -> Region:
    return one | {subject: states & one.get(subject, -1) for subject, states in other.items()}


def either(regions: Sequence[Region]) -> Region:
    live = [region for region in regions if all(region.values())] or regions[:1]
    result = dict(live[0]) if live else {}
    for region in live[1:]:
        result = {subject: result[subject] | region[subject] for subject in result.keys() & region}
    return result


class Logic:
    def __init__(
        self, spaces: dict[str, Space], proof_of: Callable[[Test], Proof | Refusal]
    ) -> None:
        self.spaces = spaces
        self.settled: dict[int, tuple[str, bool]] = {}  # by `id`, with the subject that settles it
        self.proof_of = proof_of
        self._known: dict[tuple[int, str, bool], tuple[Cond, Truth]] = {}

    def is_proved(self, test: Test | None) -> bool:
        return test is not None and isinstance(self.proof_of(test), Proof)

    def truth(self, cond: Cond, subject: str, *, is_guess: bool = False) -> Truth:
        """A test without a proof can go either way, unless a guess will do."""
        key = id(cond), subject, is_guess
        if key not in self._known:
            self._known[key] = (
                cond,
                self._truth(cond, subject, is_guess),
            )  # keeps the id taken
        return self._known[key][1]

    def _truth(self, cond: Cond, subject: str, is_guess: bool) -> Truth:
        space = self.spaces[subject]
        by, value = self.settled.get(id(cond), (subject, False))
        if by != subject:
            return Truth(space.everything, 0) if value else Truth(0, space.everything)
        if not cond.parts:
            test = cond.test
            is_usable = test and test.subject == subject and (is_guess or self.is_proved(test))
            return space.truth(test.table if test and is_usable else None, is_guess=is_guess)
        if cond.op == "not":
            true, false, raises = self.truth(cond.parts[0], subject, is_guess=is_guess)
            return Truth(false, true, raises)
        going, stopped, raises = space.everything, 0, 0
        for part in cond.parts:
            truth = self.truth(part, subject, is_guess=is_guess)
            on, off = truth[:2] if cond.op == "and" else (truth.false, truth.true)
            stopped |= going & off
            raises |= going & truth.raises
            going &= on
        return Truth(going, stopped, raises) if cond.op == "and" else Truth(stopped, going, raises)

    def split(self, cond: Cond, region: Region) -> tuple[Region, Region]:
        """Where a condition can be true, and where it can be false."""
        truths = {test.subject: None for test in cond.tests()}
        found = {subject: self.truth(cond, subject) for subject in truths}
        return (
            both(region, {subject: truth.true for subject, truth in found.items()}),
            both(region, {subject: truth.false for subject, truth in found.items()}),
        )

    def in_turn(
        self, op: str, parts: Sequence[Cond], region: Region
    ) -> Iterator[tuple[Cond, Region]]:
        """Each operand, with the states that the earlier ones let reach it."""
        for part in parts:
            yield part, region
            if op != "not" and part is not parts[-1]:
                region = self.split(part, region)[op == "or"]
