"""List a project's source files: git's list in a repository, and else a walk."""

import os
import posixpath
import stat
import time
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from compat_lint.config.settings import SETTINGS_FILES, Settings
from compat_lint.source import is_fragment, language_of
from compat_lint.workspace import git
from compat_lint.workspace.ignoring import IgnoreFile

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
Ignores = tuple[int, IgnoreFile]  # the length of a folder's path, and its ignore file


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
    if not (paths := git.files(root)):
        is_trusted = earlier and earlier.watched and all(s[2] for s in earlier.watched.values())
        if earlier and is_trusted and _signatures(root, earlier.watched) == earlier.watched:
            return earlier._replace(files=_signatures(root, earlier.files))
        walk = Walk(root, FOREIGN - _lifted(settings), _is_source_or_settings)
        paths, watched = walk.files, walk.watched
    paths, is_skipped = (
        _without_foreign(paths, FOREIGN - _lifted(settings)),
        _skipped_folders(settings),
    )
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
    paths = git.files(root) or Walk(root, FOREIGN - _lifted(settings), bool).files
    return [
        path
        for path in _without_foreign(paths, FOREIGN - _lifted(settings))
        if not (is_skipped(path.rpartition("/")[0]) or settings.is_excluded(path))
        and _is_regular(os.path.join(root, path))
    ]


def every_entry(root: Path) -> list[str]:
    """Files and links of any kind that are not ignored, in skipped folders and submodules too."""
    if not (paths := git.files(root)):
        walk = Walk(root, FOREIGN, bool)
        return [*walk.files, *walk.links]
    entries = []
    for path in _without_foreign(paths, FOREIGN):
        is_tracked = not path.endswith("/")  # git ends a checkout that it does not track so
        if (
            is_tracked
            and os.path.lexists(os.path.join(root, path, ".git"))
            and not (root / path).is_symlink()
        ):
            entries += [f"{path}/{inner}" for inner in every_entry(root / path)]
        else:
            entries.append(path)
    return entries


def _is_regular(path: str) -> bool:
    try:
        return stat.S_ISREG(os.lstat(path).st_mode)
    except OSError:
        return False


def _is_source_or_settings(name: str) -> bool:
    return bool(language_of(name)) or name in SETTINGS_FILES


def _lifted(settings: Settings) -> set[str]:
    return {glob.strip("!/") for glob in settings.options.exclude if glob.startswith("!")}


def _without_foreign(paths: Sequence[str], names: frozenset[str]) -> list[str]:
    """In order, and without the folders of tools."""
    environments = {posixpath.dirname(path) for path in paths if path.endswith("/pyvenv.cfg")}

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


class Walk:
    """The files under a root, less what its .gitignore files name. Links are not followed."""

    def __init__(self, root: Path, foreign: frozenset[str], wants: Callable[[str], bool]) -> None:
        self.root = root
        self.wants = wants
        self.foreign = foreign
        self.files: list[str] = []
        self.links: list[str] = []
        self.watched: list[str] = []
        self._visit("", [])

    def _ignores(self, folder: str) -> list[Ignores]:
        self.watched.append(path := f"{folder}.gitignore")
        try:
            lines = (self.root / path).read_text("utf-8-sig", "surrogateescape").splitlines()
        except OSError:
            return []
        return [(len(folder), IgnoreFile(lines))]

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
            elif self.wants(name) and not _is_ignored(folder + name, ignores):
                if entry.is_symlink():
                    self.links.append(folder + name)
                elif entry.is_file():
                    self.files.append(folder + name)


def _is_ignored(path: str, ignores: list[Ignores]) -> bool:
    """The nearest ignore file with an opinion decides."""
    for start, file in reversed(ignores):
        if (is_ignored := file.ignores(path[start:])) is not None:
            return is_ignored
    return False
