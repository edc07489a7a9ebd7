"""Record the new floor, and say where that could not be done."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from compat_lint.config import toml
from compat_lint.index.bounds import bounds_in, packaging_files, python_bounds_in, quoted_in
from compat_lint.model.floors import Declared
from compat_lint.model.project import Project
from compat_lint.prune import mentions
from compat_lint.prune.fixes.floor import (
    dropped_classifiers,
    pinned_by,
    raised_requirement,
    raised_value,
)
from compat_lint.prune.fixes.setting import added_floor
from compat_lint.prune.leftovers import Leftover
from compat_lint.prune.transaction import Transaction
from compat_lint.session.session import Session
from compat_lint.source import Edit
from compat_lint.versions import Version, show
from compat_lint.workspace.files import every_file
from compat_lint.workspace.writing import is_writable


def finish(
    session: Session, project: Project, raised: Sequence[Declared]
) -> tuple[list[str], list[Leftover]]:
    """What was raised, in words, and what was not. `project` is the one on disk."""
    if not project.minimums:
        return [], []
    workspace = project.workspace
    paths = [
        path
        for path in every_file(project.settings)
        if not (project.nested_around(path) or path in workspace.deleted)
    ]
    outcomes: list[str | Leftover] = [
        f"Raises {d.label} to {d.subject} {show(raised_value(project, d) or ())}." for d in raised
    ]
    for subject, floor in project.minimums.items():
        if not project.floors.of(subject):
            outcomes.append(_record(session, project, subject, floor))
    outcomes += _unraised(project, raised)
    for subject, floor in project.minimums.items():
        outcomes += _raise_bounds(
            session, project, sorted({*paths, "pyproject.toml"}), subject, floor
        )
    if python := project.minimums.get("python"):
        outcomes += _drop_classifiers(session, paths, python)
    left = [outcome for outcome in outcomes if isinstance(outcome, Leftover)]
    done = [outcome for outcome in outcomes if isinstance(outcome, str)]
    return done, left + mentions.find(project, paths, {(entry.path, entry.line) for entry in left})


def _unraised(project: Project, raised: Sequence[Declared]) -> Iterator[Leftover]:
    done = {declared.identity for declared in raised}
    for declared in project.floors.declared:
        is_due = declared.kind != "dependency" and declared.identity not in done
        if is_due and (floor := raised_value(project, declared)):
            line = project.workspace.moved(declared.path, declared.line)
            message = f"{declared.label} could not be raised to {show(floor)}; edit it"
            if check := pinned_by(project, declared):
                place = f"{check.path}:{project.workspace.moved(check.path, check.span.line)}"
                message += f" and the check at {place}, whose result would change on {show(floor)}"
            yield Leftover("floor", declared.path, line, message)


def _record(session: Session, project: Project, subject: str, floor: Version) -> str | Leftover:
    """Settings from outside the root may serve other projects too, so they get no floor."""
    settings, workspace = project.settings, project.workspace
    setting = f'`min-supported = {{ {toml.key(subject)} = "{show(floor)}" }}`'
    if not settings.file:
        path = "pyproject.toml" if workspace.exists("pyproject.toml") else "compat-lint.toml"
        how = f"run `compat-lint init --min {subject}={show(floor)}`, which writes {setting}"
    else:
        path, how = settings.relative(settings.file), f"add {setting} to the settings"
        if not path.startswith("../") and is_writable(settings.file):
            text = workspace.source(path).text
            if _apply(session, path, added_floor(text, subject, show(floor))):
                return f"Records {subject} {show(floor)} as min-supported in {path}."
    return Leftover("floor", path, 1, f"nothing declares the floor of {subject}; {how}")


def _raise_bounds(
    session: Session, project: Project, paths: Sequence[str], subject: str, floor: Version
) -> Iterator[str | Leftover]:
    is_ours = project.settings.subjects[subject].is_named_by
    bounds = [bound for bound in bounds_in(project.workspace, paths) if is_ours(bound.text)]
    if subject == "python":
        bounds = list(python_bounds_in(project.workspace, paths))
    quoted = list(quoted_in(project.workspace, paths)) if bounds else []
    for path, in_file in groupby(bounds, lambda bound: bound.path):
        edits, raised = [], []
        for bound in in_file:
            if not (new := raised_requirement(bound.text, floor)):
                message = f"the dependency {bound.text} excludes {show(floor)}, so it stays"
                yield Leftover("floor", path, bound.line, f"{message}; edit it")
            elif new == bound.text:
                continue
            elif use := next((q for q in quoted if q.text in bound.text), None):
                message = (
                    f"the dependency {bound.text} stays, since {use.path}:{use.line} spells it"
                )
                yield Leftover("floor", path, bound.line, f"{message}; make both {new}")
            elif not is_writable(project.workspace.root / path):
                message = f"the dependency {bound.text} stays, since the file is read-only"
                yield Leftover("floor", path, bound.line, f"{message}; make it {new}")
            else:
                edits.append(Edit(bound.start, bound.start + len(bound.text), new))
                name = "Python " if subject == "python" else ""
                raised.append(f"Raises {name}{bound.text} to {new} in {path}.")
        if _apply(session, path, edits):
            yield from raised


def _drop_classifiers(session: Session, paths: Sequence[str], floor: Version) -> Iterator[str]:
    workspace = session.workspace
    for path, source in packaging_files(workspace, paths):
        edits = list(dropped_classifiers(source, floor))
        if is_writable(workspace.root / path) and _apply(session, path, edits):
            yield f"Removes the classifiers of the Pythons under {show(floor)} from {path}."


def _apply(session: Session, path: str, edits: list[Edit]) -> bool:
    transaction = Transaction(session)
    transaction.replace(path, edits)
    return bool(transaction.commit())
