"""`compat-lint prune`."""

import gc
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from compat_lint.cli.request import Request, note, print_patch, save, undoable
from compat_lint.errors import UserError
from compat_lint.model.gate import doubts
from compat_lint.model.project import Project
from compat_lint.prune.history import History
from compat_lint.prune.rounds import Pruner
from compat_lint.report import pruning, styled
from compat_lint.report.styled import counted
from compat_lint.versions import Version
from compat_lint.workspace import writing


def run(thorough: bool, diff: bool, write: bool, **common: Any) -> int:
    if diff and write:
        raise UserError("give either --diff or --write, not both")
    if diff and common["form"] != "text" and not common["output"]:
        raise UserError("--diff prints a patch; save the report in another format with --output")
    request = Request(**common, is_editing=True, thorough=thorough)
    request.note_unreadable()
    request.note_what_is_passed_over(with_subjects=True)
    request.note_unowned_floors()
    gc.set_threshold(500_000)  # most of what a prune makes is syntax trees that it keeps
    gc.enable()
    floors = _floors(request.project, is_changing=diff or write)
    root, workspace = request.settings.root, request.project.workspace
    with request.session as session:
        pruner = Pruner(History(session, request.wants, thorough), floors)
        pruned = pruner.run(raises_floor=request.is_whole)
    changes = list(writing.changes(workspace))
    if not write:
        pruned = pruned._replace(leftovers=[left.at(workspace.origin) for left in pruned.leftovers])
    text = partial(pruning.text, root, pruned)
    forms: dict[str, Callable[[], Any]] = {
        "json": partial(pruning.as_json, root, pruned),
        "markdown": partial(pruning.as_markdown, root, pruned),
    }
    report = forms.get(request.form, lambda: styled.plain(text()))
    with undoable(changes if write else (), root):
        if request.output:
            save(Path(request.output), report(), changes if write else ())
        elif write:
            writing.write(changes)
    if diff:
        print_patch(changes, root)
        note(styled.plain(pruning.what_needs_a_person(root, pruned)).rstrip())
    elif request.output:
        styled.show(text())
    else:
        request.emit(text, forms)
    if write:
        note(f"Changed {counted(len(changes), 'file')}.")
        if request.project.minimums and not request.is_whole:
            note("note: the declared floor stays, since only part of the project was pruned")
    elif changes and not diff:
        note("No file was changed. --diff shows the change, and --write makes it.")
    return 0


def _floors(project: Project, *, is_changing: bool) -> dict[str, Version]:
    floors = dict(project.floor_of)
    for nested in project.nested:
        note(f"note: {nested.folder} has settings of its own, so its own floors apply there")
    for doubt in doubts(project):
        if doubt.is_ambiguous and project.minimums:
            note(f"note: {doubt.problem}; its checks are left alone")
            del floors[doubt.subject]
        elif doubt.is_ambiguous or is_changing:
            raise UserError(str(doubt))
        else:
            note(f"note: {doubt.problem}")
    if not (floors or project.nested):
        raise UserError("no floor is declared; pass --min, as in `compat-lint prune --min 2.13`")
    return floors
