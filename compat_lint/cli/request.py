"""What the commands that read a project have in common."""

import os
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from compat_lint.cli import notes
from compat_lint.config import settings as settings_file
from compat_lint.config.misplaced import misplaced_settings
from compat_lint.config.settings import Settings
from compat_lint.errors import UserError, suggestion
from compat_lint.facts import FileFacts
from compat_lint.model.project import Project
from compat_lint.model.soundness import require_sound_settings
from compat_lint.report import styled
from compat_lint.report.context import shown
from compat_lint.report.styled import Line
from compat_lint.session.progress import Progress
from compat_lint.session.session import Session
from compat_lint.source import printable
from compat_lint.versions import Version

if TYPE_CHECKING:
    from compat_lint.workspace.writing import Change

PATIENCE_SECONDS = 0.7


def note(message: str) -> None:
    """A reader that has left changes neither the run nor its exit code."""
    with suppress(BrokenPipeError):
        print(printable(message), file=sys.stderr)


def existing(text: str) -> Path:
    path = Path(os.path.realpath(text))
    if not os.path.lexists(text):
        folder, name = os.path.split(text.rstrip("/"))
        hint = suggestion(name, os.listdir(folder or ".")) if os.path.isdir(folder or ".") else ""
        raise UserError(f"no such file or folder: {text}{hint if 'did you mean' in hint else ''}")
    return (
        path
        if path.exists()
        else Path(os.path.realpath(os.path.dirname(text) or ".")) / Path(text).name
    )


def read_minimums(texts: Iterable[str]) -> dict[str, Version]:
    return read_versions(texts, "--min")


def read_versions(texts: Iterable[str], flag: str) -> dict[str, Version]:
    found = {}
    for text in texts:
        if bound := re.fullmatch(r"\s*([\w.-]*?)\s*(?:[<>~=!]=|[<>])\s*(.*)", text):
            meant = f"{bound[1]}={bound[2]}".lstrip("=")
            raise UserError(f"{flag} takes no operator; write {flag} {meant}")
        name, _, version = text.rpartition("=")
        found[name.strip()] = settings_file.read_version(version, flag)
    return found


def save(path: Path, text: str, beside: "Sequence[Change]" = ()) -> None:
    """All or nothing, together with the changes `beside` it."""
    from compat_lint.workspace import writing

    data = text.encode(errors="backslashreplace")
    is_stream = path.exists() and not (path.is_file() or path.is_dir())
    if is_stream or path.parent == Path("/dev"):  # as /dev/stdout, which may lead to a file
        writing.write(beside)
        path.write_bytes(data)
    else:
        writing.write([*beside, writing.replacing(path, data)])


@contextmanager
def undoable(changes: "Sequence[Change]", root: Path) -> Iterator[None]:
    """Around a write, which may delete text that git does not have."""
    from compat_lint.workspace.undo import save_patch

    command = save_patch(changes, root)
    yield
    if command:
        note(f"note: git cannot restore all that changed. To undo it, run: {command}")


@contextmanager
def progress_bar() -> Iterator[Progress | None]:
    """A bar on a terminal, which appears once a run has become long."""
    if not sys.stderr.isatty():
        yield None
        return
    start = time.monotonic()
    bars: list[tuple[Any, Any]] = []
    with ExitStack() as stack:

        def advance(phase: str, done: int, total: int) -> None:
            if not bars and time.monotonic() - start > PATIENCE_SECONDS:
                from rich.console import Console
                from rich.progress import Progress as Bar

                bar = stack.enter_context(Bar(console=Console(stderr=True), transient=True))
                bars.append((bar, bar.add_task(phase)))
            for bar, task in bars:
                bar.update(task, description=phase, completed=done, total=total)

        yield advance


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Request:
    def __init__(
        self,
        paths: Sequence[str] = (),
        minimums: Sequence[str] = (),
        released_only: bool = False,
        form: str = "text",
        output: str | None = None,
        config: str | None = None,
        no_cache: bool = False,
        jobs: int | None = None,
        proved: Callable[[Project], Iterable[FileFacts]] = lambda project: project.files.values(),
        subjects: Callable[[Settings], Iterable[str]] = lambda settings: (),
        is_editing: bool = False,
        thorough: bool = False,
    ) -> None:
        """`proved` picks the files whose proofs are needed, which costs a search for patches.

        `subjects` picks more to turn on.
        """
        self.form = form
        self.elsewhere: tuple[str, ...] = ()  # folders that another request of this call judges
        self.output = output
        self.jobs = jobs or _cores()
        floors = read_minimums(minimums)
        absolute = [existing(path) for path in paths or ["."]]
        settings = settings_file.load(absolute, existing(config) if config else None)
        floors = {name and settings.subject(name).name: floor for name, floor in floors.items()}
        named = [*filter(None, floors), *subjects(settings)]
        self.settings = settings.with_subjects(named, thorough)
        self.chosen = {self.settings.relative(path) for path in absolute}
        self.session = Session(self.settings, self.jobs, not no_cache, progress_bar, is_editing)
        with self.session:
            self.project = self.session.open(floors, released_only, proved)
        require_sound_settings(self.project)

    def widen(self) -> None:
        """A change of the settings or of a floor can alter verdicts anywhere."""
        if not self.chosen.isdisjoint(self.governing_files):
            self.chosen = {"."}

    @property
    def is_whole(self) -> bool:
        return "." in self.chosen

    def wants(self, path: str) -> bool:
        if path.startswith(self.elsewhere):
            return False
        while path and path not in self.chosen:
            path = path.rpartition("/")[0]
        return bool(path) or self.is_whole

    @property
    def governing_files(self) -> set[str]:
        """The files whose change can alter verdicts anywhere."""
        settings = self.settings
        names = (settings.stamp.version_from, settings.baseline)
        paths = [settings.root / name for name in (*names, "pyproject.toml") if name]
        paths += [settings.file] if settings.file else []
        return {*map(settings.relative, paths), *(d.path for d in self.project.floors.declared)}

    def note_what_is_passed_over(self, *, with_subjects: bool) -> None:
        """Looking for the subjects that are off takes a read of every file."""
        project = self.project
        for message in (
            *notes.unread_files(project, self.chosen, self.governing_files),
            *misplaced_settings(self.settings),
            *notes.idle_settings(project),
            *(notes.subjects_that_are_off(project, self.wants) if with_subjects else ()),
        ):
            note(f"note: {message}")

    def note_unreadable(self) -> None:
        for file in self.project.files.values():
            if file.unreadable and self.wants(file.path):
                line, reason = file.unreadable
                note(
                    f"warning: {shown(self.settings.root, file.path)}:{line} was not read: {reason}"
                )

    def note_unowned_floors(self) -> None:
        for declared in self.project.floors.unowned:
            if self.wants(declared.path):
                note(
                    f"note: {declared.label} is no subject's floor: "
                    "it is neither compared with a version nor defined beside one"
                )

    def emit(
        self, lines: Callable[[], Iterable[Line]], others: dict[str, Callable[[], Any]]
    ) -> None:
        """Print the result in the chosen form, or save it so and print it as text."""
        result = others[self.form]() if self.form in others else None
        if self.output:
            chosen = lines() if result is None else result
            save(Path(self.output), chosen if isinstance(chosen, str) else styled.plain(chosen))
        if self.output or result is None:
            styled.show(lines())
        elif isinstance(result, str):
            styled.write(result.encode(errors="backslashreplace"))
        else:
            styled.show(result)


def requests(paths: Sequence[str] = (), **options: Any) -> Iterator[Request]:
    """One for each project that the paths lie in, so that each is judged under its own settings."""
    groups: dict[Path | None, list[str]] = {}
    roots = settings_file.roots_of(list(map(existing, paths)))
    for path, root in zip(paths, roots, strict=True):
        groups.setdefault(None if options.get("config") else root, []).append(path)
    for own in list(groups.values()) or [[]]:
        request = Request(own, **options)
        inner = (request.settings.relative(root) for root in groups if root)
        request.elsewhere = tuple(f"{name}/" for name in inner if name != "." and name[:2] != "..")
        yield request


def print_patch(changes: "Sequence[Change]", root: Path) -> None:
    from compat_lint.workspace.writing import patch

    here = Path.cwd()
    is_within = all(change.path.is_relative_to(here) for change in changes)
    top = settings_file.repository_of(root) or Path(
        os.path.commonpath([root, *(c.path for c in changes)])
    )
    base = here if is_within else top
    styled.write(patch(changes, base))
    if changes and (base != here or settings_file.repository_of(root) not in (None, here)):
        note(f"note: the patch has paths from {base}, so apply it there")
