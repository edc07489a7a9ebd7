"""`compat-lint init`."""

import json
import os
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import click

from compat_lint import versions
from compat_lint.cli.request import Request
from compat_lint.cli.scaffold import scaffold_files
from compat_lint.config import toml
from compat_lint.errors import UserError
from compat_lint.model.bounds import bounds_in
from compat_lint.model.floors import LOWER_BOUND
from compat_lint.model.project import Project
from compat_lint.report.styled import counted
from compat_lint.versions import Version, show
from compat_lint.workspace import writing
from compat_lint.workspace.files import every_file


def run(path: str, scaffold: bool | None, minimums: Sequence[str]) -> int:
    project = Request([path], minimums, proved=lambda _: ()).project
    counts = Counter(check.subject for check in project.checks)
    subjects = list(
        dict.fromkeys(
            [project.primary, *(name for name, _ in counts.most_common()), *project.minimums]
        )
    )
    floors = {
        name: floor
        for name in subjects
        if (floor := project.floor_of.get(name) or _required(project, name))
    }
    for name in subjects:
        found = f"floor {show(floors[name])}" if name in floors else "no floor found"
        click.echo(f"{name}: {counted(counts[name], 'check')}, {found}")
    if project.settings.file:
        click.echo(
            f"{os.path.relpath(project.settings.file)} already "
            "has settings, which stay as they are."
            + " To keep a floor from --min, set min-supported there."
            * bool(minimums)
        )
    else:
        click.echo(
            f"Wrote the settings to {os.path.relpath(_write_settings(project, subjects, floors))}."
        )
    files = scaffold_files(project, floors.get(project.primary))
    names = " and ".join(os.path.relpath(file) for file in files if file.name != "__init__.py")
    if files and scaffold is None:
        if sys.stdin.isatty() and sys.stdout.isatty():
            scaffold = click.confirm(f"Write {names}?", default=True)
        else:
            click.echo(f"`compat-lint init --scaffold` writes {names}.")
    for file, text in files.items() if scaffold else ():
        _create(file, text)
        click.echo(f"Wrote {os.path.relpath(file)}.")
    click.echo(
        "Next: `compat-lint check`, or `compat-lint check "
        "--update-baseline` to accept today's findings."
    )
    return 0


def _required(project: Project, subject: str) -> Version | None:
    """The lowest bound in the root's packaging files. Those of an example may lag behind."""
    paths = (
        path
        for path in every_file(project.settings)
        if "/" not in path or path.startswith("requirements/")
    )
    texts = (bound.text for bound in bounds_in(project.workspace, paths))
    lower = map(LOWER_BOUND.search, filter(project.settings.subjects[subject].is_named_by, texts))
    return min((versions.normal(versions.parse(b[2]) or ()) for b in lower if b), default=None)


def _write_settings(project: Project, subjects: list[str], floors: dict[str, Version]) -> Path:
    """The table is appended, so that no byte of an existing pyproject.toml changes."""
    lines = [f"subjects = {json.dumps(subjects)}"]
    if floors:
        pairs = ", ".join(f'{name} = "{show(floor)}"' for name, floor in floors.items())
        lines.append(f"min-supported = {{ {pairs} }}")
    else:
        lines.append(
            f'# min-supported = {{ {subjects[0]} = "X.Y" }}  # the oldest release that you support'
        )
    lines += [f'matrix = "{d.path}"' for d in project.floors.declared if d.kind == "matrix"]
    pyproject = project.settings.root / "pyproject.toml"
    if pyproject.is_file():
        old = pyproject.read_bytes()
        newline = b"\r\n" if b"\r\n" in old else b"\n"
        gap = [b""] * (1 if old.endswith(b"\n") else 2) if old else []
        new = old + newline.join([*gap, b"[tool.compat-lint]", *map(str.encode, lines), b""])
        if toml.parse(new.decode("utf-8-sig")):
            writing.write([writing.Change(pyproject.resolve(), old, new)])
            return pyproject
    file = project.settings.root / "compat-lint.toml"
    _create(file, "\n".join(lines) + "\n")
    return file


def _create(file: Path, text: str) -> None:
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("x", encoding="utf-8") as stream:
            stream.write(text)
    except OSError as error:
        raise UserError(f"cannot create {os.path.relpath(file)}: {error.strerror}") from error
