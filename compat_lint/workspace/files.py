"""List a project's source files: git's list in a repository, and else a walk."""

import os
import posixpath
import re
import stat
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from compat_lint.config.settings import SETTINGS_FILES, Settings, repository_of
from compat_lint.source import is_fragment, language_of

# Folders whose files get no findings, but whose uses of the project's names count.
SKIPPED = frozenset(("third_party", "build"))
# Folders of tools, which are no part of the project.
FOREIGN = frozenset((
    ".git", ".hg", ".svn", ".tox", ".nox", ".venv", "venv", ".eggs", "site-packages",
    "node_modules", "__pycache__",
))  # fmt: skip
# File systems round their clocks, so a file this young could change again under the same times.
SETTLING_NS = 2_000_000_000

Signature = tuple[int, int, int]  # size, and the times of the last write and the last change
MISSING: Signature = (0, 1, 1)
Ignores = tuple[int, Callable[[str], Any]]  # the length of a folder's path, and its ignore file


class Listing(NamedTuple):
    """Paths from the root."""

    files: dict[str, Signature]
    skipped: Sequence[str] = ()  # those of `files` that get no findings
    settings_files: Sequence[str] = ()  # below the root; each may begin a project of its own
    watched: dict[str, Signature] = {}  # noqa: RUF012 - the folders and ignore files of a walk


def _signatures(root: Path, paths: Iterable[str]) -> dict[str, Signature]:
    """A signature without times is not to be trusted. A link counts as missing."""
    prefix, settled = os.path.join(root, ""), time.time_ns() - SETTLING_NS
    found = {}
    for path in paths:
        try:
            status = os.lstat(prefix + path)
        except OSError:
            found[path] = MISSING
            continue
        modified, changed = status.st_mtime_ns, status.st_ctime_ns
        if stat.S_ISLNK(status.st_mode):
            found[path] = MISSING
        elif modified < settled and changed < settled:
            found[path] = status.st_size, modified, changed
        else:
            found[path] = status.st_size, 0, 0
    return found


def list_files(settings: Settings, earlier: Listing | None = None) -> Listing:
    root = settings.root
    watched: list[str] = []
    if not (paths := _from_git(root)):
        is_trusted = earlier and earlier.watched and all(s[2] for s in earlier.watched.values())
        if earlier and is_trusted and _signatures(root, earlier.watched) == earlier.watched:
            return earlier._replace(files=_signatures(root, earlier.files))
        walk = Walk(root, FOREIGN - _lifted(settings), _is_source_or_settings)
        paths, watched = walk.files, walk.watched
    paths, is_skipped = _own(settings, paths), _skipped_folders(settings)
    is_excluded = settings.is_excluded
    signatures = _signatures(root, filter(language_of, paths))
    files = {path: signature for path, signature in signatures.items() if signature != MISSING}
    nested = tuple(f"/{name}" for name in SETTINGS_FILES)
    return Listing(
        files,
        [p for p in files if is_skipped(p.rpartition("/")[0]) or is_excluded(p) or is_fragment(p)],
        [p for p in paths if p.endswith(nested) and not is_skipped(p.rpartition("/")[0])],
        _signatures(root, watched),
    )


def every_file(settings: Settings) -> list[str]:
    """The regular files of any kind that are not ignored, skipped or excluded."""
    root, is_skipped = settings.root, _skipped_folders(settings)
    paths = _from_git(root) or Walk(root, FOREIGN - _lifted(settings), bool).files
    return [
        path
        for path in _own(settings, paths)
        if not (is_skipped(path.rpartition("/")[0]) or settings.is_excluded(path))
        and _is_regular(os.path.join(root, path))
    ]


def _is_regular(path: str) -> bool:
    try:
        return stat.S_ISREG(os.lstat(path).st_mode)
    except OSError:
        return False


def _is_source_or_settings(name: str) -> bool:
    return bool(language_of(name)) or name in SETTINGS_FILES


def _lifted(settings: Settings) -> set[str]:
    return {glob.strip("!/") for glob in settings.options.exclude if glob.startswith("!")}


def _own(settings: Settings, paths: Sequence[str]) -> list[str]:
    """In order, and without the folders of tools."""
    environments = {posixpath.dirname(path) for path in paths if path.endswith("/pyvenv.cfg")}
    names = FOREIGN - _lifted(settings)

    @cache
    def is_foreign(folder: str) -> bool:
        above, _, name = folder.rpartition("/")
        return bool(folder) and (folder in environments or name in names or is_foreign(above))

    return sorted(path for path in set(paths) if not is_foreign(path.rpartition("/")[0]))


def _skipped_folders(settings: Settings) -> Callable[[str], bool]:
    names = SKIPPED - _lifted(settings)

    @cache
    def is_skipped(folder: str) -> bool:
        above, _, name = folder.rpartition("/")
        is_named = name in names or settings.is_excluded(f"{folder}/")
        return bool(folder) and (is_named or is_skipped(above))

    return is_skipped


def _from_git(root: Path) -> list[str]:
    """Tracked files, and new ones that nothing ignores. Empty where git has no answer."""
    if not repository_of(root):
        return []
    import subprocess

    # A hook's variables are for the top of the repository, and a monitor is the project's code.
    hook = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
    command = "git -c core.fsmonitor= ls-files -z --cached --others --exclude-standard"
    try:
        output = subprocess.check_output(
            command.split(),
            cwd=root,
            env={name: value for name, value in os.environ.items() if name not in hook},
            stderr=subprocess.DEVNULL,
        )
    except (OSError, subprocess.CalledProcessError):
        return []
    return os.fsdecode(output).split("\0")[:-1]


class Walk:
    """The files under a root, less what its .gitignore files name. Links are not followed."""

    def __init__(self, root: Path, foreign: frozenset[str], wants: Callable[[str], bool]) -> None:
        self.root = root
        self.wants = wants
        self.foreign = foreign
        self.files: list[str] = []
        self.watched: list[str] = []
        self._visit("", [])

    def _ignores(self, folder: str) -> list[Ignores]:
        self.watched.append(path := f"{folder}.gitignore")
        try:
            lines = (self.root / path).read_text("utf-8-sig", "surrogateescape").splitlines()
        except OSError:
            return []
        from pathspec import GitIgnoreSpec

        patterns: list[Any] = []
        for line in lines:
            with suppress(ValueError, re.error):  # git passes over a bad pattern too
                patterns += GitIgnoreSpec.from_lines([line]).patterns
        return [(len(folder), GitIgnoreSpec(patterns).check_file)]

    def _visit(self, folder: str, ignores: list[Ignores]) -> None:
        self.watched.append(folder)
        try:
            entries = {entry.name: entry for entry in os.scandir(os.path.join(self.root, folder))}
        except OSError:
            return
        if folder and ("pyvenv.cfg" in entries or ".git" in entries):
            return
        if ".gitignore" in entries:
            ignores = ignores + self._ignores(folder)
        for name, entry in entries.items():
            if entry.is_dir(follow_symlinks=False):
                if name not in self.foreign and not _is_ignored(f"{folder}{name}/", ignores):
                    self._visit(f"{folder}{name}/", ignores)
            elif (
                self.wants(name)
                and entry.is_file(follow_symlinks=False)
                and not _is_ignored(folder + name, ignores)
            ):
                self.files.append(folder + name)


def _is_ignored(path: str, ignores: list[Ignores]) -> bool:
    """The nearest ignore file with an opinion decides."""
    for start, check in reversed(ignores):
        if (is_ignored := check(path[start:]).include) is not None:
            return bool(is_ignored)
    return False
