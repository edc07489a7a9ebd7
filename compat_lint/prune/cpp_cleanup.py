"""Run the steps of the C++ cleanup, and list what outlasts it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from compat_lint.errors import UnreadableError
from compat_lint.prune.fixes.cpp.cleanup import (
    blanks,
    bodies,
    flags,
    headers,
    orphans,
    shells,
    wrappers,
)
from compat_lint.prune.fixes.cpp.cleanup.view import CppView
from compat_lint.prune.leftovers import Leftover, RemovedNote
from compat_lint.refusals import RefusedError

PLAIN = (bodies.remove_unread, blanks.squeeze)
THOROUGH = (
    flags.settle,
    wrappers.inline,
    bodies.remove_idle,
    orphans.remove_orphaned,
    shells.remove_empty,
    headers.remove_includes,
    headers.delete_empty,
    *PLAIN,
)


def clean_up(view: CppView) -> None:
    """What cannot be done safely is harmless, and stays."""
    view.refresh()
    log, before = view.workspace.edit_log, -1
    while before < len(log):
        before = len(log)
        for step in THOROUGH if view.history.is_thorough else PLAIN:
            with suppress(UnreadableError, RefusedError):
                step(view)
            if before < len(log):  # a later step must not remove what an earlier one still reads
                break


def variables_left(view: CppView) -> Iterator[Leftover]:
    """A build that makes warnings errors may now fail on one."""
    with suppress(UnreadableError):
        for path, variable in bodies.unread_variables(view):
            line = view.file(path).source.line_at(variable.start)
            message = f"{variable.name} is no longer read, unless by a macro; it may have effects"
            yield Leftover("unused", path, line, message)
        for path, function, name in bodies.unnamed_in_functions(view):
            line = view.file(path).source.line_at(function.start)
            what = name if name == function.name else f"the parameter {name} of {function.name}"
            yield Leftover("unused", path, line, f"{what} is no longer used")


def wrappers_left(view: CppView, notes: Sequence[RemovedNote]) -> Iterator[Leftover]:
    for wrapper in wrappers.made(view):
        path, declaration = wrapper.path, wrapper.declaration
        lines, settled = view.lines_on_disk(path, declaration), view.history.settled[path]
        first = lines.start
        while first in settled and first - 1 in settled:  # up to a check around the wrapper
            first -= 1
        ours = [n.annotation for n in notes if n.path == path and first <= n.line < lines.stop]
        note, sites = ours[-1] if ours else None, set[tuple[str, int]]()
        with suppress(UnreadableError):
            uses = wrappers.uses_of(view, wrapper)
            sites = {(use.path, use.file.source.line_at(use.start)) for use in uses}
        yield Leftover(
            "wrapper",
            path,
            view.file(path).source.line_at(declaration.start),
            f"{declaration.name} {wrapper.fate}",
            note.advice if note else "",
            tuple(sorted(sites)),
            note,
        )
