"""The prune plan, which reports and fixes share: what is cut, and what is left alone."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import cached_property

import msgspec

from compat_lint.facts import Lines, Site, Span, compares
from compat_lint.model.checks import Chain, Check
from compat_lint.model.coverage import Note
from compat_lint.model.lines import count_lines, dead_lines
from compat_lint.model.project import Project
from compat_lint.model.reduction import Cut, Reducer
from compat_lint.model.verdicts import Judge
from compat_lint.refusals import Obstacle, Refusal, RefusedError
from compat_lint.versions import Version

# A check that is left alone for one of these reasons is meant to stay.
MEANT = (Obstacle.GUARD, Obstacle.GUARD_NEEDS, Obstacle.IGNORED, Obstacle.IGNORED_NEEDS)
# A handler needs something to catch, and a template the operand that depends on its parameter.
_NEED_THE_DEFINITION = (Obstacle.HANDLED, Obstacle.DEPENDENT)
_HANDLERS = (Obstacle.HANDLED, Obstacle.CAUGHT, Obstacle.MANY_CALLERS)
_PASSED_ON = {
    Obstacle.GUARD: Obstacle.GUARD_NEEDS,
    Obstacle.GUARD_NEEDS: Obstacle.GUARD_NEEDS,
    Obstacle.IGNORED: Obstacle.IGNORED_NEEDS,
    Obstacle.IGNORED_NEEDS: Obstacle.IGNORED_NEEDS,
}


class Plan:
    """`refused` are sites that cannot be edited. `left` has why each check is not cut.

    `accepted` are the checks that a baseline lists, each by its path and its line on disk.
    """

    def __init__(
        self,
        project: Project,
        floors: Mapping[str, Version],
        wants: Callable[[str], bool] = lambda _: True,
        refused: Mapping[Chain, Refusal] | None = None,
        is_thorough: bool = False,
        accepted: Collection[tuple[str, int]] = (),
    ) -> None:
        self.accepted = accepted
        self.project = project
        self.floors = floors
        self.wants = wants
        self.is_thorough = is_thorough
        self.judge = Judge.of(project, floors)
        self.verdicts = self.judge.verdicts
        self.cuts: dict[Chain, Cut] = {}
        self.gone: set[Check] = set()
        self.left: dict[Check, Refusal] = dict(self._kept())
        self.left = self._needed() | self.left
        for chain, refusal in (refused or {}).items():
            self._leave(chain, refusal)
        by_file: dict[str, list[Chain]] = defaultdict(list)
        for chain in project.chains:
            if chain.checks and wants(chain.file.path):
                by_file[chain.file.path].append(chain)
        count = -1
        while by_file and count < len(self.left):
            count = len(self.left)
            self.cuts, self.gone = {}, set()
            for chains in by_file.values():
                while not self._cut_file(chains):
                    pass
            self.left = self._needed() | self.left

    def _kept(self) -> Iterator[tuple[Check, Refusal]]:
        settings, rule = self.project.settings, "stale-branch"
        for check in self.project.checks:
            is_suppressed = any(rule in s.rules for s in self.project.suppressions_of(check))
            line = self.project.workspace.origin(check.path, check.span.line)
            is_suppressed |= (check.path, line) in self.accepted
            if check.is_guard:
                yield check, Refusal(Obstacle.GUARD)
            elif (
                is_suppressed
                or rule in settings.options.ignore
                or settings.ignores(rule, check.path)
            ):
                yield check, Refusal(Obstacle.IGNORED)

    def is_meant_to_stay(self, check: Check) -> bool:
        return check in self.left and self.left[check].obstacle in MEANT

    def _needed(self) -> dict[Check, Refusal]:
        """The checks in the definitions of flags and helpers that must keep their meaning."""
        needed: dict[str, dict[Lines, Refusal]] = defaultdict(dict)
        for check in self.project.checks:
            for test in () if check in self.gone else check.tests:
                proof = self.project.proof_of(test)
                if isinstance(proof, Refusal) and (
                    proof is not test.proof or proof.obstacle in _NEED_THE_DEFINITION
                ):
                    refusal = proof  # a patch needs something to replace
                elif (handled := self.verdicts[check].refusal) and handled.obstacle in _HANDLERS:
                    refusal = handled
                elif check in self.left:
                    obstacle = _PASSED_ON.get(self.left[check].obstacle, Obstacle.NEEDED)
                    refusal = Refusal(obstacle, "", check.path, check.span.line)
                else:
                    continue
                for link in test.via:
                    needed[link.path].setdefault(link.lines, refusal)
        return {
            check: refusal
            for check in self.project.checks
            for (first, last), refusal in needed.get(check.path, {}).items()
            if self.verdicts[check].folds
            and check.chain.site.span.line <= last
            and first <= check.chain.site.span.end_line
        }

    def _leave(self, chain: Chain, refusal: Refusal) -> None:
        for check in chain.checks:
            if self.verdicts[check].folds:
                self.left.setdefault(check, refusal)

    def _reduce(self, chain: Chain, site: Site, checks: Iterable[Check]) -> Cut:
        folds = [fold for check in checks for fold in self.verdicts[check].all_folds()]
        guards = {check.arm for check in chain.checks if check.admits is not None}
        is_cpp = chain.file.language == "cpp"
        return Reducer(folds, self.project.proof_of, is_cpp, self.is_thorough).site(site, guards)

    def outcome(self, chain: Chain) -> bool | None:
        """The one truth of a site's first condition, whether or not the site can be cut."""
        cond, checks = chain.site.arms[0].cond, [c for c in chain.checks if not c.arm]
        folds = [fold for check in checks for fold in self.verdicts[check].all_folds()]
        if not (cond and folds) or any(map(self.is_meant_to_stay, checks)):
            return None
        try:
            return Reducer(folds, self.project.proof_of, False, True).condition(cond, True).value
        except RefusedError:
            return None

    def _cut_file(self, chains: list[Chain]) -> bool:
        """Cut from the outside in. False if a cut was withdrawn, and all must be redone."""
        cuts: dict[Chain, Cut] = {}
        gone: set[Check] = set()
        deleted: list[tuple[Span, Chain]] = []
        is_ignored = any(
            self.is_meant_to_stay(c) and not c.is_guard for chain in chains for c in chain.checks
        )
        for chain in chains:
            deleted = [(span, by) for span, by in deleted if span.end > chain.site.span.start]
            cutter = next((by for span, by in deleted if span.holds(chain.site.span)), None)
            free = [c for c in chain.checks if self.verdicts[c].folds and c not in self.left]
            lost = chain.checks if cutter else []
            if free and not cutter:
                try:
                    if is_ignored and not self.judge.can_run(chain):
                        raise RefusedError(Obstacle.IN_KEPT)
                    cut = cuts[chain] = self._reduce(chain, chain.site, free)
                except RefusedError as error:
                    self._leave(chain, error.refusal)
                    continue
                left = set(map(id, cut.leaves()))
                lost = [
                    c
                    for c in chain.checks
                    if not any(id(n) in left for n in c.cond.leaves() if compares(n))
                ]
                deleted += [(span, chain) for span in cut.deleted()]
            for check in lost:
                if self.is_meant_to_stay(check) and (cutter or check.admits is None):
                    refusal = Refusal(Obstacle.HOLDS_KEPT, "", check.path, check.span.line)
                    self._leave(cutter or chain, refusal)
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
            floor = self.judge.support(note.path).floors.get(note.subject)
            if note.is_orphan and floor and note.versions and max(note.versions) <= floor:
                yield note

    def dead_lines_of(self, check: Check) -> tuple[Lines, ...]:
        """What this check's result makes dead, whether or not it can be removed."""
        chain = check.chain
        if not self.verdicts[check].folds or check.is_guard:
            return ()
        try:
            return dead_lines(
                self._reduce(chain, msgspec.structs.replace(chain.site, refusal=None), [check])
            )
        except RefusedError:
            return ()

    def dead_line_count(self) -> int:
        by_file: dict[str, list[Lines]] = defaultdict(list)
        for chain, cut in self.cuts.items():
            by_file[chain.file.path] += dead_lines(cut)
        return count_lines(by_file)
