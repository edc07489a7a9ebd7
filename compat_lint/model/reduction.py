"""Reduce a site, given the parts that are settled. One routine serves all chains."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import astuple

from compat_lint.facts import Cond, Proof, Site, Span, Test
from compat_lint.refusals import Obstacle, Refusal, RefusedError


class Fold(NamedTuple):
    """A condition's one value on every supported version, with a proof for each test in it."""

    cond: Cond
    value: bool
    proofs: tuple[Proof, ...]

    def values(self) -> Iterator[tuple[Cond, bool]]:
        """A run of operands is no node of the site's tree, so its operands get values too."""
        cond, value, _ = self
        yield cond, value
        if cond.op in ("and", "or"):
            is_neutral = value == (cond.op == "and")
            yield from ((part, value) for part in (cond.parts if is_neutral else cond.parts[:1]))


class Rest(NamedTuple):
    """What is left of a condition: a value, some of its operands by index, or else all of it."""

    cond: Cond
    value: bool | None = None
    parts: tuple[tuple[int, "Rest"], ...] = ()

    @property
    def is_changed(self) -> bool:
        return self.value is not None or bool(self.parts)

    def leaves(self) -> Iterator[Cond]:
        if not self.is_changed:
            yield from self.cond.leaves()
        for _, part in self.parts:
            yield from part.leaves()

    @property
    def is_boolean(self) -> bool:
        if self.value is not None or self.cond.op == "not":
            return True
        return all(leaf.is_boolean for leaf in self.leaves())


class Cut(NamedTuple):
    """The arms that stay, by index. An arm without a `Rest` is taken whenever it is reached.

    `values` are what it starts from: each settled condition's span, with its value.
    """

    site: Site
    values: tuple[tuple[Span, bool], ...]
    kept: dict[int, Rest | None]
    drops_tail: bool = False

    def dead(self) -> Iterator[Span]:
        """The code that can no longer run."""
        decided = max(self.kept) if None in self.kept.values() else len(self.site.arms)
        for index, arm in enumerate(self.site.arms):
            if index not in self.kept and (arm.body or (index > decided and arm.cond)):
                first = arm.head if index > decided and arm.cond else arm.body
                yield (first or arm.head).to(arm.body or arm.head)
        if self.drops_tail and self.site.tail:
            yield self.site.tail

    def deleted(self) -> Iterator[Span]:
        """The dead code, and the operands that go."""
        yield from self.dead()
        left = set(map(id, self.leaves()))
        leaves = (leaf for cond in self.site.conds() for leaf in cond.leaves())
        yield from (leaf.span for leaf in leaves if id(leaf) not in left)
        if not self.kept and self.site.kind != "if":
            yield self.site.span

    def dropped_operands(self) -> Iterator[Cond]:
        """Those that are no tests, and that ran before the test which now decides."""
        left = set(map(id, self.leaves()))
        for cond in self.site.conds():
            last = max((span for span, _ in self.values if cond.span.holds(span)), default=None)
            yield from (
                n
                for n in cond.leaves()
                if not n.test and id(n) not in left and last and n.span < last
            )

    def leaves(self) -> Iterator[Cond]:
        return (leaf for rest in self.kept.values() if rest for leaf in rest.leaves())


def _dependence(cond: Cond) -> Refusal | None:
    found = (leaf.test.proof if leaf.test else leaf.effect for leaf in cond.leaves())
    refusals = (each for each in found if isinstance(each, Refusal))
    return next((each for each in refusals if each.obstacle is Obstacle.DEPENDENT), None)


class Reducer:
    """Raises `RefusedError` if the site cannot be reduced without changing what it does."""

    def __init__(
        self,
        folds: Sequence[Fold],
        proof_of: Callable[[Test], Proof | Refusal],
        is_cpp: bool,
        is_thorough: bool,
    ) -> None:
        self.settled = [pair for fold in folds for pair in fold.values()]
        self.values = {id(cond): value for cond, value in self.settled}
        self.proof_of = proof_of
        self.is_cpp = is_cpp
        self.is_thorough = is_thorough

    def _cut(self, site: Site, kept: dict[int, Rest | None], drops_tail: bool = False) -> Cut:
        return Cut(
            site, tuple((cond.span, value) for cond, value in self.settled), kept, drops_tail
        )

    def _effect(self, leaf: Cond) -> Refusal | None:
        """Why an operand has to be evaluated although its result no longer matters."""
        if not leaf.test:
            return leaf.effect
        if isinstance(proof := self.proof_of(leaf.test), Refusal):
            return proof
        return Refusal(Obstacle.RAISES) if leaf.test.may_raise else None

    def condition(self, cond: Cond, is_test: bool) -> Rest:
        """Outside a test, the value of `and` and `or` matters and not only its truth."""
        if id(cond) in self.values:
            if not is_test and not Rest(cond).is_boolean:
                raise RefusedError(Obstacle.NOT_BOOLEAN)
            return Rest(cond, self.values[id(cond)])
        if cond.op == "not":
            inner = self.condition(cond.parts[0], is_test=True)
            if inner.value is not None:
                return Rest(cond, not inner.value)
            return Rest(cond, parts=((0, inner),) if inner.is_changed else ())
        return self._operands(cond, is_test) if cond.parts else Rest(cond)

    def _operands(self, cond: Cond, is_test: bool) -> Rest:
        neutral = cond.op == "and"
        kept: list[tuple[int, Rest]] = []
        dropped: list[tuple[int, Rest]] = []
        for index, part in enumerate(cond.parts):
            is_passed = self.values.get(id(part)) is neutral and part is not cond.parts[-1]
            rest = self.condition(part, is_test or self.is_cpp or is_passed)
            (dropped if rest.value is neutral else kept).append((index, rest))
            if rest.value is (not neutral):
                earlier = [before for _, before in kept[:-1]]
                leaves = (leaf for before in earlier for leaf in before.leaves())
                effect = next(filter(None, map(self._effect, leaves)), None)
                for later in range(index + 1, len(cond.parts)):  # never run, but part of a template
                    if dependence := _dependence(cond.parts[later]):
                        kept.append((later, Rest(cond.parts[later])))
                        effect = effect or dependence
                if not effect and (is_test or self.is_cpp or all(r.is_boolean for r in earlier)):
                    return Rest(cond, rest.value)
                if effect and (is_test or not self.is_cpp):
                    raise RefusedError(*astuple(effect))
                break
        if not kept:
            return Rest(cond, neutral)
        if dropped and not is_test and not kept[-1][1].is_boolean:
            gives_the_value = len(kept) == 1 if self.is_cpp else dropped[-1][0] > kept[-1][0]
            if gives_the_value:
                kept = sorted([*kept, dropped[-1]], key=lambda pair: pair[0])
        is_same = len(kept) == len(cond.parts) and not any(rest.is_changed for _, rest in kept)
        return Rest(cond, parts=() if is_same else tuple(kept))

    def site(self, site: Site, guards: set[int]) -> Cut:
        """`guards` are the arms whose condition is a guard."""
        refusal = site.refusal
        is_waived = refusal and refusal.obstacle in (Obstacle.THOROUGH, Obstacle.MARK)
        if refusal and not (self.is_thorough and is_waived):
            raise RefusedError(*astuple(refusal))
        if site.kind in ("if", "directive", "ternary"):
            return self._chain(site, guards)
        assert site.arms[0].cond
        rest = self.condition(site.arms[0].cond, is_test=site.kind != "value")
        if rest.value is None or site.kind in ("test", "value"):
            return self._cut(site, {0: rest})
        if site.kind == "range":  # one that can go is gone before the cuts
            raise RefusedError(Obstacle.BODIES)
        if site.kind == "assert" and (self.is_cpp or not rest.value):
            raise RefusedError(Obstacle.ASSERTION, "holds" if rest.value else "fails")
        if site.kind != "assert" and rest.value != (site.kind == "skip-unless"):
            raise RefusedError(Obstacle.SKIPPED)
        if site.kind == "requirement" and not self.is_thorough:
            raise RefusedError(Obstacle.THOROUGH, "the project's own marks")
        if site.kind == "requirement" or (refusal and refusal.obstacle is Obstacle.MARK):
            raise RefusedError(Obstacle.MARK)  # one that can go is gone before the cuts
        return self._cut(site, {})

    def _must_guard(self, site: Site, index: int, guards: set[int]) -> bool:
        """Whether a guard follows an arm. An installer turns an old Python away by itself."""
        subjects = {test.subject for cond in site.conds() for test in cond.tests()}
        is_needless = self.is_thorough and subjects == {"python"}
        return any(later > index for later in guards) and not is_needless

    def _chain(self, site: Site, guards: set[int]) -> Cut:
        kept: dict[int, Rest | None] = {}
        for index, arm in enumerate(site.arms):
            rest = self.condition(arm.cond, is_test=True) if arm.cond else None
            if rest and rest.value is None:
                kept[index] = rest
            elif rest and rest.value and self._must_guard(site, index, guards):
                # The arms that stop the build stay, so this condition now guards the floor.
                staying = (
                    i for i, a in enumerate(site.arms) if i == index or (i > index and a.stops)
                )
                kept |= {i: Rest(cond) if (cond := site.arms[i].cond) else None for i in staying}
                before = [(c.span, v) for c, v in self.settled if c.span.start < arm.head.start]
                passed = [
                    (a.cond.span, False)
                    for i, a in enumerate(site.arms)
                    if a.cond and i > index and i not in kept
                ]
                return Cut(site, (*before, *passed), kept)
            elif not rest or rest.value:
                kept[index] = None
                break
        always_exited = not site.arms[-1].cond and all(arm.exits for arm in site.arms)
        exits = None in kept.values() and all(site.arms[index].exits for index in kept)
        if None in kept.values() and len(kept) == 1 and site.arms[min(kept)].skips:
            raise RefusedError(Obstacle.SKIPPED)
        return self._cut(site, kept, exits and not always_exited and bool(site.tail))
