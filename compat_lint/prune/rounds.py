"""Prune in rounds, in memory, until a round finds nothing to do."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from compat_lint.errors import UserError
from compat_lint.model.floors import Declared
from compat_lint.model.items import Item, Removed
from compat_lint.model.lines import count_lines
from compat_lint.model.plan import Plan
from compat_lint.model.project import Project
from compat_lint.prune import cleanup, cpp_cleanup, floors, guards, leftovers, remarks, unfollowed
from compat_lint.prune.editing import Editing
from compat_lint.prune.fixes import floor
from compat_lint.prune.fixes.cpp.cleanup.view import CppView
from compat_lint.prune.fixes.python.cleanup.flags import constant_flags
from compat_lint.prune.fixes.python.cleanup.joining import join_short_lines
from compat_lint.prune.fixes.python.cleanup.view import History, View
from compat_lint.prune.journal import Journal
from compat_lint.prune.leftovers import Leftover
from compat_lint.prune.probes import ProbePruner
from compat_lint.prune.validate.cpp import require_balanced, require_same
from compat_lint.session.gather import Scanner
from compat_lint.source import language_of
from compat_lint.versions import Version
from compat_lint.workspace.texts import Draft

MAX_ROUNDS = 20


class Pruned(NamedTuple):
    """The leftovers have the lines of the new texts, and the rest those of the files on disk."""

    floors: Mapping[str, Version]
    items: list[Item]
    dead_line_count: int
    raised: list[str]
    leftovers: list[Leftover]
    removed: list[Removed]
    flag_count: int  # of those that are now constants
    is_thorough: bool


class Pruner:
    def __init__(
        self,
        project: Project,
        floors: Mapping[str, Version],
        wants: Callable[[str], bool],
        jobs: int,
        is_thorough: bool,
    ) -> None:
        self.first = self.project = project
        self.workspace = project.workspace
        self.floors = floors
        self.jobs = jobs
        self.history = History(project.settings, project.workspace, wants, is_thorough, jobs)
        self.journal = Journal(self.history)
        self.cpp = CppView(self.history, require_balanced, require_same)
        self.probes = ProbePruner(self.journal, floors)
        self.raised: list[Declared] = []

    def settle(self, *, raises_floor: bool) -> None:
        for _ in range(MAX_ROUNDS):
            if self.history.is_thorough:
                self._settle_probes()
                self._settle_tests()
            if not self._round(raises_floor):
                return
        raise UserError(f"the prune did not settle in {MAX_ROUNDS} rounds; no file was changed")

    def run(self, *, raises_floor: bool) -> Pruned:
        history, is_thorough = self.history, self.history.is_thorough
        raised = self._raise_guards()  # first, since one may come to need a flag that would else go
        self.settle(raises_floor=raises_floor)
        for _ in range(MAX_ROUNDS):  # the arm above a raised guard may have become one
            if not (more := self._raise_guards()):
                break
            raised += [line for line in more if line not in raised]
            self.settle(raises_floor=raises_floor)
        if is_thorough:  # last, since the steps before it know their edits by line
            self._join_lines()
        view = View(history)
        flag_count = len(list(constant_flags(view)))
        left = leftovers.find(self.project, self.floors, view, self.journal.notes)
        left += cpp_cleanup.wrappers_left(self.cpp, self.journal.notes)
        left += cpp_cleanup.variables_left(self.cpp)
        left += unfollowed.find(self.project, history.wants)
        items = [*self.journal.items(), *self.probes.items, *self.probes.left]
        items.sort(key=lambda item: (item.path, item.span))
        if is_thorough:
            left = remarks.write(view, left)
        declared, unraised = floors.finish(self.first, self.raised) if raises_floor else ([], [])
        return Pruned(
            self.floors,
            items,
            count_lines(self.journal.dead),
            declared + raised,
            left + unraised,
            sorted(history.removed, key=lambda each: (each.path, each.line)),
            flag_count,
            is_thorough,
        )

    def _raise_guards(self) -> list[str]:
        if not self.history.is_thorough:
            return []
        self.project, raised = guards.raise_guards(
            self.project, self.floors, self.history, self._analyse
        )
        return raised

    def _join_lines(self) -> None:
        before = dict(self.workspace.drafts)
        join_short_lines(self.workspace)
        if self._edited_since(before):
            self.project = self._analyse()

    def _settle_probes(self) -> None:
        while self.probes.run(self.project):
            self.project = self._analyse()

    def _settle_tests(self) -> None:
        """Before the cuts, since a test's patch of a flag stands in their way."""
        while True:
            before = dict(self.workspace.drafts)
            plan = Plan(self.project, self.floors, self.history.wants, is_thorough=True)
            self.journal.record(plan, before, is_done=False)
            if not cleanup.settle_tests(self.history, plan):
                return
            self.project = self._analyse()

    def _round(self, raises_floor: bool) -> bool:
        """Whether it changed a source file."""
        history, before = self.history, dict(self.workspace.drafts)
        plan = Editing(self.project, history.is_thorough, self.jobs).run(self.floors, history.wants)
        self.journal.record(plan, before)
        if raises_floor:
            self._raise_floors(before)
        cleanup.clean_up(history)
        cpp_cleanup.clean_up(self.cpp)
        if is_edited := any(map(language_of, self._edited_since(before))):
            self.project = self._analyse()
        return is_edited

    def _analyse(self) -> Project:
        with Scanner(self.first.settings, self.jobs) as scanner:
            return self.first.after(scanner.regather(self.project.inventory))

    def _edited_since(self, before: Mapping[str, object]) -> list[str]:
        return [
            path for path, draft in self.workspace.drafts.items() if before.get(path) is not draft
        ]

    def _raise_floors(self, before: Mapping[str, Draft]) -> None:
        """A file that this round has edited waits for the next, which knows its new positions."""
        waiting = set(self._edited_since(before))
        done = {declared.identity for declared in self.raised}
        for declared in self.project.floors.declared:
            if declared.path in waiting or declared.identity in done:
                continue
            if edits := floor.edits(self.project, declared):
                source = self.workspace.source(declared.path)
                if (text := source.edited(edits)) != source.text:
                    self.workspace.edit(declared.path, source, text, source.origins(edits))
                    self.raised.append(declared)
