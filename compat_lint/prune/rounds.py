"""Prune in rounds, in memory, until a round finds nothing to do."""

from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

from compat_lint.errors import UserError
from compat_lint.model.checks import Chain
from compat_lint.model.floors import Declared
from compat_lint.model.items import Item, Removed
from compat_lint.model.lines import count_lines
from compat_lint.model.plan import Plan
from compat_lint.model.project import Project
from compat_lint.prune import (
    cleanup,
    cpp_cleanup,
    floors,
    guards,
    leftovers,
    presence,
    remarks,
    stale_comments,
    unfollowed,
)
from compat_lint.prune.editing import add_cuts
from compat_lint.prune.fixes import floor
from compat_lint.prune.fixes.cpp.cleanup.view import CppView
from compat_lint.prune.fixes.python.cleanup import imports
from compat_lint.prune.fixes.python.cleanup.exports import constant_flags
from compat_lint.prune.fixes.python.cleanup.spacing import mend_spacing
from compat_lint.prune.fixes.python.cleanup.view import View
from compat_lint.prune.history import History
from compat_lint.prune.journal import Journal
from compat_lint.prune.leftovers import Leftover
from compat_lint.prune.probes import ProbePruner
from compat_lint.prune.transaction import Transaction
from compat_lint.refusals import Refusal
from compat_lint.versions import Version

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
    """`accepted` are checks to leave alone, each by its path and its line on disk."""

    def __init__(
        self,
        history: History,
        floors: Mapping[str, Version],
        accepted: Collection[tuple[str, int]] = (),
    ) -> None:
        self.history = history
        self.session = history.session
        self.first = self.session.project
        self.floors = floors
        self.accepted = accepted
        self.journal = Journal(history)
        self.cpp = CppView(history)
        self.probes = ProbePruner(history, floors)
        self.raised: list[Declared] = []
        self.raised_guards: list[str] = []
        self.raises_floor = False
        self.steps = THOROUGH if history.is_thorough else PLAIN

    def run(self, *, raises_floor: bool) -> Pruned:
        history = self.history
        self.raises_floor = raises_floor
        self.settle()
        if self.steps.polishes:
            stale_comments.remove(View(history))
        project, view = self.session.project, View(history)
        flag_count = len(list(constant_flags(view)))
        kept = imports.remove_unused(view)
        left = leftovers.find(project, self.floors, view, self.journal.notes, kept)
        left += cpp_cleanup.wrappers_left(self.cpp, self.journal.notes)
        left += cpp_cleanup.variables_left(self.cpp)
        left += unfollowed.find(project, history.wants)
        items = [*self.probes.items, *self.probes.left]
        listed = {(item.path, item.span.line) for item in items if item.annotation}
        items += [
            item for item in self.journal.items() if (item.path, item.span.line) not in listed
        ]
        items.sort(key=lambda item: (item.path, item.span))
        if self.steps.polishes:  # last, since the other steps know their edits by line
            remarked = remarks.write(history, kept, left)
            spaced = mend_spacing(history)
            left = [each.after(remarked).after(spaced) for each in left]
        declared: list[str] = []
        if raises_floor:
            declared, unraised = floors.finish(self.session, self.first, self.raised)
            left += unraised
        return Pruned(
            self.floors,
            items,
            count_lines(history.dead),
            declared + self.raised_guards,
            left,
            sorted(history.removed, key=lambda each: (each.path, each.line)),
            flag_count,
            history.is_thorough,
        )

    def settle(self) -> None:
        workspace = self.history.workspace
        for _ in range(MAX_ROUNDS):
            before = dict(workspace.drafts)
            for prepare in self.steps.before_the_cuts:
                prepare(self)
            self._cut()
            cleanup.clean_up(self.history)
            cpp_cleanup.clean_up(self.cpp)
            if workspace.drafts == before:
                return
        raise UserError(f"the prune did not settle in {MAX_ROUNDS} rounds; no file was changed")

    def plan(self, refused: Mapping[Chain, Refusal] | None = None) -> Plan:
        project, wants = self.session.project, self.history.wants
        return Plan(project, self.floors, wants, refused, self.history.is_thorough, self.accepted)

    def raise_guards(self) -> None:
        """Before the cuts, since a guard may come to need a flag that would else go."""
        raised = guards.raise_guards(self.history, self.floors)
        self.raised_guards += [line for line in raised if line not in self.raised_guards]

    def settle_tests(self) -> None:
        """Before the cuts, since a test's patch of a flag stands in their way."""
        while True:
            plan = self.plan()
            self.journal.record(plan, is_done=False)
            if not cleanup.settle_tests(self.history, plan):
                return

    def _cut(self) -> None:
        """A file that gets one kind of edit in a round gets the others in the next."""
        project, transaction = self.session.project, self.history.transaction()
        plan = add_cuts(transaction, self.plan)
        self.journal.record(plan)
        if self.steps.settles_probes:
            self.probes.add_cuts(project, transaction)
        for path, edits in presence.edits(plan).items():
            if path not in transaction.edits:
                transaction.replace(path, edits)
        places = self._add_floors(project, transaction) if self.raises_floor else []
        changed = transaction.commit()
        self.raised += [declared for declared in places if declared.path in changed]

    def _add_floors(self, project: Project, transaction: Transaction) -> list[Declared]:
        waiting, places = set(transaction.edits), []
        done = {declared.identity for declared in self.raised}
        for declared in project.floors.declared:
            if declared.path not in waiting and declared.identity not in done:
                source, edits = project.source(declared.path), floor.edits(project, declared)
                if source.edited(edits) != source.text:
                    transaction.replace(declared.path, edits)
                    places.append(declared)
        return places


class Steps(NamedTuple):
    """What a prune does besides the cuts and the cleanup, which has lists of its own."""

    before_the_cuts: tuple[Callable[[Pruner], None], ...] = ()
    settles_probes: bool = False
    polishes: bool = False  # the comments and the spacing


PLAIN = Steps()
THOROUGH = Steps((Pruner.raise_guards, Pruner.settle_tests), True, True)
