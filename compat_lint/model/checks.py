"""Checks: the largest conditions on a version alone, each with the states that reach it."""

from collections.abc import Iterator
from functools import cached_property

from compat_lint.facts import Annotation, Cond, FileFacts, Site, Span, Test, compares
from compat_lint.model.logic import Logic, Region, both, either, runs, sole_subject
from compat_lint.model.states import Truth
from compat_lint.versions import Version


class Chain:
    """A site in its file. `reaches` has the states that get as far as each arm's condition."""

    def __init__(self, file: FileFacts, site: Site, region: Region) -> None:
        self.file = file
        self.site = site
        self.region = region
        self.reaches: list[Region] = []
        self.checks: list[Check] = []
        self.above: Chain | None = None  # the chain that this one continues, as an `elif` would

    def is_continued_by(self, site: Site) -> bool:
        """Whether a site is the whole of the `else`, or the next statement after an early exit."""
        last, tail = self.site.arms[-1], self.site.tail
        is_next = tail and tail.start == site.span.start
        is_guard = any(arm.stops for arm in self.site.arms)
        return not is_guard and bool(is_next or (not last.cond and last.body == site.span))


class Check:
    def __init__(self, chain: Chain, arm: int, cond: Cond, region: Region, logic: Logic) -> None:
        self.chain = chain
        self.arm = arm
        self.cond = cond
        self.region = region
        self.logic = logic
        self.subject = sole_subject(cond)
        self.space = logic.spaces[self.subject]
        self.reach = region.get(self.subject, self.space.everything)
        self.path = chain.file.path
        self.tests: list[Test] = [test for test in cond.tests() if not test.is_presence]
        self.annotations: list[Annotation] = []  # those that describe it, rightly or not

    @property
    def span(self) -> Span:
        site = self.chain.site
        return site.arms[self.arm].head if site.kind == "directive" else self.cond.span

    @cached_property
    def likely(self) -> Truth:
        return self.logic.truth(self.cond, self.subject, is_guess=True)

    @cached_property
    def edges(self) -> tuple[Version, ...]:
        """The releases at which the result changes."""
        if intended := {edge for test in self.tests for edge in test.intended}:
            return tuple(sorted(intended))
        edges = self.space.edges(self.likely)
        if edges and edges[0][0] == 0 and self.space.repeats(self.likely):  # a minor on its own
            edges = self.space.edges(self.likely, self.reach)
            if edges and edges[0][0] == 0:
                # `major >= 2 or minor >= 12` turns at 12 in each major under 2, and means 1.12.
                last = [edge for edge in edges if edge[1:] == edges[0][1:]][-1]
                above = [major for major in self.space.axes[0] if major > last[0]]
                return ((above[0] - 1, *last[1:]),) if above and last == edges[-1] else ()
        return edges

    @property
    def threshold(self) -> Version | None:
        return self.edges[0] if self.edges else None

    @cached_property
    def admits(self) -> int | None:
        """For a guard, the states that it lets pass."""
        site = self.chain.site
        arm = site.arms[self.arm]
        is_else_stopping = any(
            a.stops and not a.cond for a in site.arms[self.arm + 1 : self.arm + 2]
        )
        if not (arm.cond and (arm.stops or is_else_stopping)):
            return None
        passes_if = site.kind == "assert" or not arm.stops
        return (
            self.likely.true if passes_if != _is_negated(arm.cond, self.cond) else self.likely.false
        )

    @cached_property
    def is_guard(self) -> bool:
        return self.admits is not None or any(test.names_floor for test in self.tests)

    @property
    def is_outside_compat(self) -> bool:
        file = self.chain.file
        return not (file.in_compat or self.is_guard or file.language == "cmake")

    @property
    def is_annotated(self) -> bool:
        return any(annotation.has_compat for annotation in self.annotations)


def _is_negated(whole: Cond, part: Cond) -> bool:
    """Whether an odd number of `not` stand between a condition and a part of it."""
    inner = next((cond for cond in whole.parts if cond.span.holds(part.span)), None)
    return (
        whole is not part and inner is not None and (whole.op == "not") != _is_negated(inner, part)
    )


def version_conditions(cond: Cond) -> Iterator[Cond]:
    if sole_subject(cond):
        yield from filter(compares, [cond])
    else:
        for run in runs(cond):
            yield from version_conditions(run)


def chains_in(file: FileFacts, logic: Logic) -> Iterator[Chain]:
    """Each site is judged within the arms and the tails of the sites around it."""
    around: list[tuple[Span, Region, Chain]] = []
    for site in sorted(
        file.sites, key=lambda s: (s.span.start, -s.span.end_line, -s.span.end_column)
    ):
        around = [entry for entry in around if entry[0].end > site.span.start]
        chain = Chain(file, site, {})
        for span, states, outer in around:
            if span.holds(site.span):
                chain.region = both(chain.region, states)
                chain.above = outer if outer.is_continued_by(site) else chain.above
        region = chain.region
        onward = []
        for index, arm in enumerate(site.arms):
            chain.reaches.append(region)
            taken = region
            if arm.cond:
                chain.checks += _checks(chain, index, arm.cond, region, logic)
                taken, region = logic.split(arm.cond, region)
            if arm.includes:
                taken = {
                    s: bits for s, bits in taken.items() if not logic.spaces[s].may_be_absent(bits)
                }
            if arm.body:
                around.append((arm.body, taken, chain))
            if not arm.exits:
                onward.append(taken)
        if site.tail:
            onward += [region] if site.arms[-1].cond else []
            around.append((site.tail, either(onward), chain))
        yield chain


def _checks(chain: Chain, arm: int, cond: Cond, region: Region, logic: Logic) -> Iterator[Check]:
    if sole_subject(cond):
        if compares(cond):
            yield Check(chain, arm, cond, region, logic)
        return
    for run, reach in logic.in_turn(cond.op, list(runs(cond)), region):
        yield from _checks(chain, arm, run, reach, logic)
