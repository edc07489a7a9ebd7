"""The prune plan, which reports and rewrites share: what goes, stays or is left to a person."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import Literal, NamedTuple

import msgspec

from compat_lint import versions
from compat_lint.facts import Annotation, Lines, Span, compares
from compat_lint.model.checks import Chain, Check
from compat_lint.model.coverage import Note
from compat_lint.model.project import Project
from compat_lint.model.reduction import BlockedError, Cut, Reducer
from compat_lint.model.verdicts import Judge, Verdict
from compat_lint.versions import Version

Action = Literal["remove", "simplify", "manual", "keep"]


class Item(NamedTuple):
    action: Action
    subject: str
    path: str
    span: Span
    threshold: Version | None
    reason: str
    dead_lines: tuple[Lines, ...] = ()
    annotation: Annotation | None = None
    stays: str = ""


class Hold(NamedTuple):
    action: Action
    reason: str


def merge_lines(ranges: Iterable[Lines]) -> tuple[Lines, ...]:
    merged: list[Lines] = []
    for first, last in sorted(ranges):
        if merged and first <= merged[-1][1] + 1:
            merged[-1] = merged[-1][0], max(last, merged[-1][1])
        elif first <= last:
            merged.append((first, last))
    return tuple(merged)


def dead_lines(cut: Cut) -> tuple[Lines, ...]:
    """In a ternary, only the lines that hold nothing else."""
    if cut.site.kind != "ternary":
        return merge_lines(span.lines for span in cut.dead())
    arms = cut.site.arms
    busy = {line for index in cut.kept for line in (arms[index].body or arms[index].head).lines}
    busy |= set(arms[0].head.lines)
    return merge_lines(
        (s.line + (s.line in busy), s.end_line - (s.end_line in busy)) for s in cut.dead()
    )


def show_lines(ranges: Iterable[Lines]) -> str:
    texts = [f"{first}-{last}" if first < last else str(first) for first, last in ranges]
    is_one = len(texts) == 1 and "-" not in texts[0]
    return f"{'line' if is_one else 'lines'} {', '.join(texts)}"


class Plan:
    """`blocked` are sites that the rewriter cannot change safely, with the reason."""

    def __init__(
        self,
        project: Project,
        floors: Mapping[str, Version],
        wants: Callable[[str], bool] = lambda _: True,
        blocked: Mapping[Chain, str] | None = None,
    ) -> None:
        self.project = project
        self.floors = floors
        self.wants = wants
        self.judge = Judge(project, floors)
        self.verdicts = self.judge.verdicts
        self.cuts: dict[Chain, Cut] = {}
        self.gone: set[Check] = set()
        self.holds: dict[Check, Hold] = dict(self._kept())
        feeders = self._feeders()
        self.guard_feeders = {check for check, hold in feeders if hold.reason.startswith("a guard")}
        self.holds = dict(feeders) | self.holds
        for chain, reason in (blocked or {}).items():
            self._hold(chain, reason)
        by_file: dict[str, list[Chain]] = defaultdict(list)
        for chain in project.chains:
            if chain.checks and wants(chain.file.path):
                by_file[chain.file.path].append(chain)
        count = -1
        while by_file and count < len(self.holds):
            count = len(self.holds)
            self.cuts, self.gone = {}, set()
            for chains in by_file.values():
                while not self._cut_file(chains):
                    pass
            self.holds = dict(self._feeders()) | self.holds

    def _kept(self) -> Iterator[tuple[Check, Hold]]:
        settings = self.project.settings
        for check in self.project.checks:
            if check.is_guard:
                yield check, Hold("keep", "it guards the floor")
            elif any("stale-branch" in s.rules for s in self.project.suppressions_of(check)):
                yield check, Hold("keep", "stale-branch is ignored here")
            elif "stale-branch" in settings.options.ignore or settings.ignores(
                "stale-branch", check.path
            ):
                yield check, Hold("keep", "the settings ignore stale-branch here")

    def _feeders(self) -> list[tuple[Check, Hold]]:
        """The checks in the definitions of flags and helpers that must keep their meaning."""
        needed: dict[str, dict[Lines, Hold]] = defaultdict(dict)
        for check in self.project.checks:
            for test in check.tests:
                if replaced := self.project.replacement_of(test):
                    hold = Hold("manual", replaced)
                elif check in self.holds and self.holds[check].action == "manual":
                    hold = Hold(
                        "manual", f"a check in {check.path} that is left to you depends on it"
                    )
                elif check in self.holds:
                    user = "a guard" if check.is_guard else "an ignored check"
                    hold = Hold("keep", f"{user} in {check.path} depends on it")
                else:
                    continue
                for link in () if check in self.gone else test.via:
                    needed[link.path].setdefault(link.lines, hold)
        return [
            (check, hold)
            for check in self.project.checks
            for (first, last), hold in needed.get(check.path, {}).items()
            if self.verdicts[check].folds
            and check.chain.site.span.line <= last
            and first <= check.chain.site.span.end_line
        ]

    def _hold(self, chain: Chain, reason: str) -> None:
        for check in chain.checks:
            if self.verdicts[check].folds:
                self.holds.setdefault(check, Hold("manual", reason))

    def reduce(self, chain: Chain, checks: Iterable[Check]) -> Cut:
        values = {id(c): v for check in checks for c, v in self.verdicts[check].values()}
        guards = {check.arm for check in chain.checks if check.admits is not None}
        return Reducer(values, chain.file.language == "cpp").site(chain.site, guards)

    def _cut_file(self, chains: list[Chain]) -> bool:
        """Cut from the outside in. False if a cut was withdrawn, and all must be redone."""
        cuts: dict[Chain, Cut] = {}
        gone: set[Check] = set()
        deleted: list[tuple[Span, Chain]] = []
        held = (self.holds.get(c) for chain in chains for c in chain.checks if not c.is_guard)
        is_ignored = any(hold and hold.action == "keep" for hold in held)
        for chain in chains:
            deleted = [(span, by) for span, by in deleted if span.end > chain.site.span.start]
            cutter = next((by for span, by in deleted if span.holds(chain.site.span)), None)
            free = [c for c in chain.checks if self.verdicts[c].folds and c not in self.holds]
            lost = chain.checks if cutter else []
            if free and not cutter:
                try:
                    if is_ignored and not self.judge.can_run(chain):
                        raise BlockedError("it stands in an outdated branch that stays")
                    cut = cuts[chain] = self.reduce(chain, free)
                except BlockedError as error:
                    self._hold(chain, str(error))
                    continue
                left = set(map(id, cut.leaves()))
                lost = [
                    c
                    for c in chain.checks
                    if not any(id(n) in left for n in c.cond.leaves() if compares(n))
                ]
                deleted += [(span, chain) for span in cut.deleted()]
            for check in lost:
                hold = self.holds.get(check)
                if hold and hold.action == "keep" and (cutter or check.admits is None):
                    self._hold(
                        cutter or chain,
                        f"the check at line {check.span.line} would go with it, and {hold.reason}",
                    )
                    return False
            gone.update(lost)
        self.cuts |= cuts
        self.gone |= gone
        return True

    @cached_property
    def removed_notes(self) -> list[Note]:
        """An annotation goes with its last check."""
        notes = (note for note in self.project.notes if not note.is_orphan)
        return [note for note in notes if self.gone.issuperset(note.checks or note.mismatched)]

    def stale_orphans(self) -> Iterator[Note]:
        for note in self.project.notes:
            floor = self.floors.get(note.subject)
            if note.is_orphan and floor and note.versions and max(note.versions) <= floor:
                yield note

    def dead_lines_of(self, check: Check) -> tuple[Lines, ...]:
        """What this check's result makes dead, whether or not it can be removed."""
        chain = check.chain
        if not self.verdicts[check].folds or check.is_guard:
            return ()
        loose = Chain(chain.file, msgspec.structs.replace(chain.site, fixed=""), chain.region)
        loose.checks = chain.checks
        try:
            return dead_lines(self.reduce(loose, [check]))
        except BlockedError:
            return ()

    def _is_resolved_at_source(self, check: Check) -> bool:
        """Whether it uses only flags that mix in something else, and whose own checks all go."""
        for test in check.tests:
            origin = test.origin
            nearby = self.project.checks_in.get(origin.path, []) if origin else []
            sources = [other for other in nearby if origin and other.span.holds(origin.span)]
            if test.doubt or not sources or not self.gone.issuperset(sources):
                return False
        return True

    def _item(self, check: Check) -> Item | None:
        verdict, hold, cut = self.verdicts[check], self.holds.get(check), self.cuts.get(check.chain)
        floor = versions.show(self.floors.get(check.subject, (0,)))
        stays, dead = "", self.dead_lines_of(check)
        action: Action
        is_passed_by = (
            cut and check.arm > max(cut.kept, default=check.arm) and None in cut.kept.values()
        )
        if check in self.gone and (is_passed_by or not (cut and verdict.folds)):
            action, reason = "remove", "it goes with the dead code around it"
            body = check.chain.site.arms[check.arm].body
            dead = (body.lines,) if is_passed_by and body else dead
        elif hold and (verdict.folds or self.judge.is_outdated(check)):
            action, reason = hold
            dead = dead if action == "manual" else ()
        elif cut and verdict.folds:
            rest = cut.kept.get(check.arm)
            action = "simplify" if rest and rest.value is None else "remove"
            reason, stays = (
                f"{describe(verdict)} since the floor is {floor}",
                _stays(cut, check.arm),
            )
            if rest and not rest.is_changed:
                reason += ", and stays to guard it"
        elif verdict.doubt and not self._is_resolved_at_source(check):
            action, reason = "manual", verdict.doubt
        else:
            return None
        annotation = next(iter(check.annotations), None)
        return Item(
            action,
            check.subject,
            check.path,
            check.span,
            check.threshold,
            reason,
            dead,
            annotation,
            stays,
        )

    @cached_property
    def items(self) -> list[Item]:
        items = [
            item
            for check in self.project.checks
            if self.wants(check.path) and (item := self._item(check))
        ]
        for note in self.stale_orphans():
            reason = "the annotation covers no check; review the code below it, then delete it"
            span = note.annotation.span
            items.append(
                Item(
                    "manual",
                    note.subject,
                    note.path,
                    span,
                    max(note.versions),
                    reason,
                    (),
                    note.annotation,
                )
            )
        for file in self.project.files.values():
            for name, span in file.old_namespaces:
                reason = f"the namespace {name} is under min-abi; remove it and its callers"
                items.append(Item("manual", "", file.path, span, None, reason))
        return sorted(
            (item for item in items if self.wants(item.path)),
            key=lambda item: (item.path, item.span),
        )

    def dead_line_count(self) -> int:
        by_file: dict[str, list[Lines]] = defaultdict(list)
        for chain, cut in self.cuts.items():
            by_file[chain.file.path] += dead_lines(cut)
        return sum(
            last - first + 1 for ranges in by_file.values() for first, last in merge_lines(ranges)
        )


def describe(verdict: Verdict) -> str:
    if verdict.value is None:
        return f"its {'comparison is' if verdict.is_settled else 'lower bound is'} settled"
    return f"always {str(verdict.value).lower()}"


def _stays(cut: Cut, arm: int) -> str:
    rest = cut.kept.get(arm)
    if rest:
        return (
            "the rest of the condition"
            if rest.value is None
            else f"the constant {rest.value}".lower()
        )
    if cut.site.kind == "ternary":
        return "the first value" if 0 in cut.kept else "the second value"
    bodies = [body.lines for index in cut.kept if (body := cut.site.arms[index].body)]
    return show_lines(bodies) if bodies else "nothing"
