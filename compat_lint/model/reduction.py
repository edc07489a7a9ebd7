"""Reduce a site, given the parts that are settled. One routine serves all chains."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from compat_lint.facts import Cond, Site, Span


class BlockedError(Exception):
    """The site cannot be reduced without changing what it does."""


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
    """The arms that stay, by index. An arm without a `Rest` is taken whenever it is reached."""

    site: Site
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

    def leaves(self) -> Iterator[Cond]:
        return (leaf for rest in self.kept.values() if rest for leaf in rest.leaves())


class Reducer:
    """`values` are keyed by the `id` of a condition."""

    def __init__(self, values: Mapping[int, bool], is_cpp: bool) -> None:
        self.values = values
        self.is_cpp = is_cpp

    def condition(self, cond: Cond, is_test: bool) -> Rest:
        """Outside a test, the value of `and` and `or` matters and not only its truth."""
        if id(cond) in self.values:
            if not is_test and not Rest(cond).is_boolean:
                raise BlockedError("its value is not a plain boolean")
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
            rest = self.condition(part, is_test or self.is_cpp)
            (dropped if rest.value is neutral else kept).append((index, rest))
            if rest.value is (not neutral):
                earlier = [before for _, before in kept[:-1]]
                is_pure = all(_is_pure(leaf) for before in earlier for leaf in before.leaves())
                if is_pure and (is_test or self.is_cpp or all(r.is_boolean for r in earlier)):
                    return Rest(cond, rest.value)
                if is_test:
                    raise BlockedError("an operand before it may have side effects")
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
        if site.fixed:
            raise BlockedError(site.fixed)
        if site.kind in ("if", "directive", "ternary"):
            return self._chain(site, guards)
        assert site.arms[0].cond
        rest = self.condition(site.arms[0].cond, is_test=site.kind != "value")
        if rest.value is None or site.kind in ("test", "value"):
            return Cut(site, {0: rest})
        if site.kind == "assert" and (self.is_cpp or not rest.value):
            raise BlockedError(f"the assertion now always {'holds' if rest.value else 'fails'}")
        if site.kind != "assert" and rest.value == (site.kind == "skip-if"):
            raise BlockedError("the test is now always skipped; delete it")
        return Cut(site, {})

    def _chain(self, site: Site, guards: set[int]) -> Cut:
        kept: dict[int, Rest | None] = {}
        for index, arm in enumerate(site.arms):
            rest = self.condition(arm.cond, is_test=True) if arm.cond else None
            if rest and rest.value is None:
                kept[index] = rest
            elif rest and rest.value and any(later > index for later in guards):
                # The arms that stop the build stay, so this condition now guards the floor.
                staying = (
                    i for i, a in enumerate(site.arms) if i == index or (i > index and a.stops)
                )
                kept |= {i: Rest(cond) if (cond := site.arms[i].cond) else None for i in staying}
                return Cut(site, kept)
            elif not rest or rest.value:
                kept[index] = None
                break
        always_exited = not site.arms[-1].cond and all(arm.exits for arm in site.arms)
        exits = None in kept.values() and all(site.arms[index].exits for index in kept)
        return Cut(site, kept, drops_tail=exits and not always_exited and bool(site.tail))


def _is_pure(leaf: Cond) -> bool:
    table = leaf.test and leaf.test.table
    return leaf.is_pure and not (leaf.test and (leaf.test.doubt or (table and "E" in table.cells)))
