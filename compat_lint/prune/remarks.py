"""The comments that a thorough prune leaves on what it could not remove."""

import re
from collections.abc import Iterator, Sequence

from compat_lint.index.python.scopes import imported_as
from compat_lint.prune.fixes.python.cleanup import imports
from compat_lint.prune.history import History
from compat_lint.prune.leftovers import Leftover
from compat_lint.prune.transaction import Changed
from compat_lint.refusals import Obstacle
from compat_lint.source import Edit, language_of

_REASONS = {
    Obstacle.LOADS: "loading {} has effects",
    Obstacle.NOTICED: "other code needs {} loaded",
    Obstacle.OFFERED: "the package offers it",
    Obstacle.TAKEN: "imported from here",
    Obstacle.REACHED: "loads {} for other code",
}


def write(history: History, kept: imports.Kept, left: Sequence[Leftover]) -> Changed:
    transaction = history.transaction()
    for path, edit in {*_kept_imports(kept), *_advice(history, left)}:
        transaction.replace(path, [edit], is_layout=True)
    return transaction.commit()


def _kept_imports(kept: imports.Kept) -> Iterator[tuple[str, Edit]]:
    """An import that stays for what it loads says so to other linters."""
    marked: set[tuple[str, int]] = set()
    for unused, refusal in (pair for pair in kept if pair[1].obstacle in _REASONS):
        source, reason = unused.scope.module.source, _REASONS[refusal.obstacle].format(refusal.name)
        for number in (a.lineno for a in unused.statement.names if imported_as(a) == unused.name):
            line, start = source.line(number), source.starts[number - 1]
            if (unused.path, number) in marked or line.endswith("\\") or ";" in line:
                continue
            marked.add((unused.path, number))
            new, count = re.subn(r"noqa: ?\w+", r"\g<0>, F401", line, count=1)
            new += f"  # {reason}" if count else f"  # noqa: F401  # {reason}"
            yield unused.path, Edit(start, start + len(line), new)


def _advice(history: History, left: Sequence[Leftover]) -> Iterator[tuple[str, Edit]]:
    """A wrapper in `_compat` that could not be inlined is listed again by the next run."""
    for wrapper in (each for each in left if each.kind == "wrapper" and each.note):
        source, note = history.workspace.source(wrapper.path), wrapper.note
        first = wrapper.line
        while re.match(r"\s*(@|template\b)", source.line(first - 1)):
            first -= 1
        line, at = source.lines[first - 1], source.starts[first - 1]
        indent, end = line[: len(line) - len(line.lstrip())], line[len(line.rstrip("\r\n")) :]
        floor = note and (note.can_remove or max(note.versions, default=None))
        if note and floor and history.settings.in_compat(wrapper.path):
            mark = "#" if language_of(wrapper.path) == "python" else "//"
            advice = note.advice.rstrip("\\") or "put what this does in place of its calls"
            text = f"{indent}{mark} CAN REMOVE when MIN_SUPPORTED >= {floor}: {advice}"
            yield wrapper.path, Edit(at, at, text + (end or "\n"))
