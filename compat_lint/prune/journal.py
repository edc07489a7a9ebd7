"""What the rounds of a prune did with each check, in the lines of the files on disk."""

from collections.abc import Iterator

from msgspec.structs import replace

from compat_lint.facts import Lines
from compat_lint.model.items import Item, items_of
from compat_lint.model.lines import dead_lines, merge_lines
from compat_lint.model.plan import Plan
from compat_lint.prune import leftovers
from compat_lint.prune.history import History
from compat_lint.refusals import Obstacle, Refusal


class Journal:
    def __init__(self, history: History) -> None:
        self.history = history
        self.notes: list[leftovers.RemovedNote] = []
        self._items: list[Item] = []
        self._is_open: list[bool] = []  # for each item, whether it was only planned
        self._last: set[tuple[object, ...]] = set()

    def record(self, plan: Plan, *, is_done: bool = True) -> None:
        """Before the edits, while the workspace has the texts that the plan is about."""
        drafts = self.history.workspace.drafts

        def on_disk(path: str, *ranges: Lines) -> Iterator[Lines]:
            origin = drafts[path].origin if path in drafts else int
            return ((origin(first), origin(last)) for first, last in ranges)

        for chain, cut in plan.cuts.items() if is_done else ():
            path = chain.file.path
            self.history.dead[path] += on_disk(path, *dead_lines(cut))
            for first, last in on_disk(path, cut.site.span.lines):
                self.history.settled[path].update(range(first, last + 1))
        for note in leftovers.removed_notes(plan) if is_done else ():
            ((line, _),) = on_disk(note.path, (note.line, note.line))
            self.notes.append(note._replace(line=line))
        found = []
        for item in items_of(plan):
            ((line, end_line),) = on_disk(item.path, item.span.lines)
            reason = item.reason
            if isinstance(reason, Refusal) and reason.path in drafts:
                reason = replace(reason, line=drafts[reason.path].origin(reason.line))
            moved = item._replace(
                span=replace(item.span, line=line, end_line=end_line),
                dead_lines=merge_lines(on_disk(item.path, *item.dead_lines)),
                staying_lines=tuple(on_disk(item.path, *item.staying_lines)),
                reason=reason,
            )
            found.append(moved)
        self._merge(found, is_done)

    def _merge(self, items: list[Item], is_done: bool) -> None:
        earlier: dict[object, list[int]] = {}  # one line may have the same check twice
        for place, item in enumerate(self._items):
            earlier.setdefault(item.identity, []).append(place)
        known_lines = {item.identity[:-1] for item in self._items}
        self._last = {item.identity[:-1] for item in items}
        for item in items:
            same = earlier.get(item.identity)
            if (index := same.pop(0) if same else None) is None:
                # Raising a floor constant changes the threshold of the guards that name it.
                if item.is_edit or item.identity[:-1] not in known_lines:
                    self._items.append(item)
                    self._is_open.append(not is_done)
            elif self._is_open[index] or (
                is_done and item.is_edit and self._items[index].action != "remove"
            ):
                self._items[index] = item._replace(code=self._items[index].code)
                self._is_open[index] = not is_done

    def items(self) -> list[Item]:
        """A check that a step of the cleanup took along counts as removed."""
        found = []
        for item, is_open in zip(self._items, self._is_open, strict=True):
            is_unseen = item.identity[:-1] not in self._last
            if is_unseen and (is_open or not item.is_edit) and self._is_gone(item):
                reason = "it goes with the code around it, which is now needless"
                item = item._replace(action="remove", reason=reason, stays="", staying_lines=())
            elif (is_open and item.is_edit) or (is_unseen and _is_mixed(item)):
                continue
            found.append(item)
        return sorted(found, key=lambda item: (item.path, item.span))

    def _is_gone(self, item: Item) -> bool:
        if not (draft := self.history.workspace.drafts.get(item.path)):
            return False
        line = self.history.workspace.moved(item.path, item.span.line)
        is_same = draft.source.line(line).strip() == draft.original.line(item.span.line).strip()
        is_deleted = not draft.origins or draft.origin(line) != item.span.line
        return is_deleted or (self.history.is_thorough and not is_same)


def _is_mixed(item: Item) -> bool:
    """Whether it uses a flag or method that mixes a check with a value from run time."""
    return getattr(item.reason, "obstacle", None) in (Obstacle.UNKNOWN, Obstacle.ATTRIBUTE)
