"""Prune in rounds, in memory, until a round finds nothing to do."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

import msgspec

from compat_lint.driver import cpp_cleanup, floors, leftovers
from compat_lint.driver.editing import Editing, edit_python
from compat_lint.driver.leftovers import Leftover
from compat_lint.errors import UserError
from compat_lint.facts import Lines
from compat_lint.fixes import floor
from compat_lint.fixes.unused import Orphans
from compat_lint.index.python.parse import parse
from compat_lint.index.python.scopes import Module
from compat_lint.model.floors import Declared
from compat_lint.model.items import Item, Removed, items_of
from compat_lint.model.lines import count_lines, dead_lines, merge_lines
from compat_lint.model.plan import Plan
from compat_lint.model.project import Project
from compat_lint.refusals import RefusedError
from compat_lint.scan.gather import Scanner
from compat_lint.source import language_of
from compat_lint.versions import Version
from compat_lint.workspace.texts import Draft

MAX_ROUNDS = 20


class Pruned(NamedTuple):
    """The items have the lines of the files on disk, and the leftovers those of the new texts."""

    floors: Mapping[str, Version]
    items: list[Item]
    dead_line_count: int
    raised: list[str]
    leftovers: list[Leftover]
    removed: list[Removed]


class Pruner:
    def __init__(
        self,
        project: Project,
        floors: Mapping[str, Version],
        wants: Callable[[str], bool],
        jobs: int,
        is_thorough: bool,
    ) -> None:
        self.is_thorough = is_thorough
        self.removed: list[Removed] = []
        self.project = project
        self.workspace = project.workspace
        self.floors = floors
        self.wants = wants
        self.jobs = jobs
        self.items: list[Item] = []
        self.raised: list[Declared] = []
        self.dead: dict[str, list[Lines]] = defaultdict(list)
        self.settled: dict[str, set[int]] = defaultdict(set)  # the original lines of each cut
        self.originals: dict[str, Module] = {}
        self.notes: list[leftovers.RemovedNote] = []

    def run(self, *, raises_floor: bool) -> Pruned:
        first, orphans = self.project, None
        for _ in range(MAX_ROUNDS):
            before = dict(self.workspace.drafts)
            self._record(
                Editing(self.project, self.is_thorough).run(self.floors, self.wants), before
            )
            if raises_floor:
                self._raise_floors(before)
            if not orphans or self._edited_since(before):
                orphans = self._remove_orphans()
            if self.is_thorough:
                self.removed += cpp_cleanup.clean_up(
                    first.settings, self.workspace, self.settled, self.wants
                )
            if not (languages := set(filter(None, map(language_of, self._edited_since(before))))):
                break
            with Scanner(first.settings, self.jobs) as scanner:
                self.project = first.after(scanner.regather(self.project.inventory, languages))
        else:
            raise UserError(f"the prune did not settle in {MAX_ROUNDS} rounds; no file was changed")
        assert orphans
        left = leftovers.find(
            self.project, self.floors, self.wants, orphans, self.settled, self.notes
        )
        raised, unraised = floors.finish(first, self.raised) if raises_floor else ([], [])
        items = sorted(self.items, key=lambda item: (item.path, item.span))
        return Pruned(
            self.floors, items, count_lines(self.dead), raised, left + unraised, self.removed
        )

    def _edited_since(self, before: Mapping[str, object]) -> list[str]:
        return [
            path for path, draft in self.workspace.drafts.items() if before.get(path) is not draft
        ]

    def _record(self, plan: Plan, before: Mapping[str, Draft]) -> None:
        """Keep what a round did, in the lines of the files on disk."""

        def on_disk(path: str, *ranges: Lines) -> Iterator[Lines]:
            origin = before[path].origin if path in before else int
            return ((origin(first), origin(last)) for first, last in ranges)

        for chain, cut in plan.cuts.items():
            path = chain.file.path
            self.dead[path] += on_disk(path, *dead_lines(cut))
            for first, last in on_disk(path, cut.site.span.lines):
                self.settled[path].update(range(first, last + 1))
        for note in leftovers.removed_notes(plan):
            ((line, _),) = on_disk(note.path, (note.line, note.line))
            self.notes.append(note._replace(line=line))
        earlier = {item.identity: index for index, item in enumerate(self.items)}
        known_lines = {identity[:-1] for identity in earlier}
        for item in items_of(plan):
            ((line, end_line),) = on_disk(item.path, item.span.lines)
            item = item._replace(
                span=msgspec.structs.replace(item.span, line=line, end_line=end_line),
                dead_lines=merge_lines(on_disk(item.path, *item.dead_lines)),
                staying_lines=tuple(on_disk(item.path, *item.staying_lines)),
            )
            if (index := earlier.get(item.identity)) is None:
                # Raising a floor constant changes the threshold of the guards that name it.
                if item.is_edit or item.identity[:-1] not in known_lines:
                    self.items.append(item)
            elif item.is_edit and self.items[index].action != "remove":
                self.items[index] = item._replace(code=self.items[index].code)

    def _raise_floors(self, before: Mapping[str, Draft]) -> None:
        """A file that this round has edited waits for the next, which knows its new positions."""
        waiting = set(self._edited_since(before))
        done = {declared.identity for declared in self.raised}
        due = [
            d
            for d in self.project.floors.declared
            if d.path not in waiting and d.identity not in done
        ]
        self.raised += floor.raise_floors(self.project, due)

    def _remove_orphans(self) -> Orphans:
        """What cannot be removed safely is harmless, and stays."""
        for path in self.workspace.changed("python"):
            if path not in self.originals and path in self.settled:
                source = self.workspace.drafts[path].original
                self.originals[path] = Module(path, source, parse(source.text))
        while True:
            before = dict(self.workspace.drafts)
            orphans = Orphans(self.project.settings, self.workspace, self.originals)
            for path, removals in orphans.find(self.settled).items():
                module = orphans.modules.load(path)
                with suppress(RefusedError):
                    self.workspace.edit(
                        path, module.source, *edit_python(module, removals=removals)
                    )
            if not self._edited_since(before):
                return orphans
