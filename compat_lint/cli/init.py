"""`compat-lint init`."""

import json
import os
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from compat_lint import versions
from compat_lint.cli import notes
from compat_lint.cli.request import Request, read_minimums
from compat_lint.cli.scaffold import scaffold_files
from compat_lint.config import toml
from compat_lint.config.settings import Settings
from compat_lint.errors import UserError
from compat_lint.model import adoption
from compat_lint.model.project import Project
from compat_lint.report.styled import counted
from compat_lint.versions import Version, show
from compat_lint.workspace import writing


def run(path: str, scaffold: bool | None, accept: bool | None, minimums: Sequence[str]) -> int:
    project = Request([path], minimums, proved=lambda _: (), subjects=_proposable).project
    given = read_minimums(minimums)
    primary = adoption.primary_of(project, given)
    project = Project(project.settings, project.inventory, given, primary=primary)
    counts = Counter(check.subject for check in project.checks)
    subjects = list(dict.fromkeys([primary, *dict(counts.most_common()), *project.minimums]))
    floors = {
        name: floor
        for name in subjects
        if (floor := project.floor_of.get(name) or adoption.required_floor(project, name))
    }
    for name in subjects:
        found = f"floor {show(floors[name])}" if name in floors else "no floor found"
        click.echo(f"{name}: {counted(counts[name], 'check')}, {found}")
        for problem in _disagreement(project, name):
            click.echo(f"  {problem}")
    if project.settings.file:
        name = os.path.relpath(project.settings.file)
        advice = " To keep a floor from --min, set min-supported there." if minimums else ""
        click.echo(f"{name} already has settings, which stay as they are.{advice}")
    else:
        lines = [*_settings(project, subjects, floors), *_proposed(project, subjects, accept)]
        click.echo(f"Wrote the settings to {os.path.relpath(_write_settings(project, lines))}.")
    files = scaffold_files(project, floors.get(project.primary))
    names = " and ".join(os.path.relpath(file) for file in files if file.name != "__init__.py")
    if files and scaffold is None:
        if _can_ask():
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


def _proposable(settings: Settings) -> list[str]:
    """New settings turn on every subject that has checks."""
    return [] if settings.file else notes.every_subject(settings)


def _can_ask() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def _disagreement(project: Project, subject: str) -> Iterator[str]:
    claims = [(declared.label, declared.version) for declared in project.floors.of(subject)]
    is_declared = any(declared.kind == "dependency" for declared in project.floors.of(subject))
    if not is_declared and (required := adoption.required_floor(project, subject)):
        claims.append(("the requirements", required))
    if subject in project.minimums:
        claims.append(("--min", project.minimums[subject]))
    if len({versions.normal(version)[:2] for _, version in claims}) > 1:
        yield "its floors disagree: " + ", ".join(f"{show(v)} in {where}" for where, v in claims)


def _settings(project: Project, subjects: list[str], floors: dict[str, Version]) -> Iterator[str]:
    """A floor that is declared already gets no copy, which could only come to differ."""
    yield f"subjects = {json.dumps(subjects)}"
    pairs = [
        f'{name} = "{show(floor)}"'
        for name, floor in floors.items()
        if floor != project.floors.window(name).floor
    ]
    if pairs:
        yield f"min-supported = {{ {', '.join(pairs)} }}"
    elif not floors:
        example = f'min-supported = {{ {subjects[0]} = "X.Y" }}'
        yield f"# {example}  # the oldest release that you support"
    yield from (f'matrix = "{d.path}"' for d in project.floors.declared if d.kind == "matrix")


def _proposed(project: Project, subjects: list[str], accept: bool | None) -> Iterator[str]:
    """What only a maintainer can know. Unless it is accepted, it is written as a comment."""
    proposals = {}
    absent = adoption.unsettled_without(project, subjects)
    rivals = adoption.with_rivals(project, subjects)
    for name in sorted(rivals & {*absent}):
        click.echo(
            f"A build for another platform lacks {name}, so {counted(absent.pop(name), 'check')} "
            "of it can never go whole. `prune --thorough` leaves a test of its presence."
        )
    if absent:
        reason = f"If no build lacks {' or '.join(absent)}, floors can settle "
        reason += counted(absent.total(), "more check")
        proposals[reason] = f"always-present = {json.dumps(list(absent))}"
    if globs := adoption.outside_the_library(project):
        pairs = (f'{json.dumps(glob)} = ["check-outside-compat"]' for glob in sorted(globs))
        reason = f"Tests and build scripts can keep their {counted(globs.total(), 'check')}"
        proposals[reason] = f"per-path-ignores = {{ {', '.join(pairs)} }}"
    for reason, line in proposals.items():
        click.echo(f"{reason}:\n  {line}")
        is_taken = click.confirm("Set this?") if accept is None and _can_ask() else accept
        yield line if is_taken else f"# {line}"
    if proposals and accept is None and not _can_ask():
        click.echo("Proposals are written as comments, unless `init` is given --accept.")


def _write_settings(project: Project, lines: list[str]) -> Path:
    """The table is appended, so that no byte of an existing pyproject.toml changes."""
    pyproject = project.settings.root / "pyproject.toml"
    if pyproject.is_file():
        old = pyproject.read_bytes()
        newline = b"\r\n" if b"\r\n" in old else b"\n"
        new = old
        if old:
            new += newline if old.endswith(b"\n") else newline * 2  # a blank line between
        new += newline.join([b"[tool.compat-lint]", *map(str.encode, lines), b""])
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
