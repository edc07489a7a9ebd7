"""List a project's source files."""

import os
import re
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from compat_lint.config.settings import Settings, matcher, repository_of
from compat_lint.source import language_of

SKIPPED = frozenset((
    "third_party", "build", ".git", ".hg", ".svn", ".tox", ".nox", ".venv", "venv", ".eggs",
    "site-packages", "node_modules", "__pycache__",
))  # fmt: skip
# File systems round their clocks, so a file this young could change again under the same times.
SETTLING_NS = 2_000_000_000

Signature = tuple[int, int, int]  # size, and the times of the last write and the last change
MISSING: Signature = (0, 1, 1)
Ignores = tuple[int, Callable[[str], Any]]  # the length of a folder's path, and its ignore file


class Listing(NamedTuple):
    """Paths from the root. `watched` are the folders and ignore files that decide the list."""

    files: dict[str, Signature]
    watched: dict[str, Signature]


def _signatures(root: Path, paths: Iterable[str]) -> dict[str, Signature]:
    """A signature without times is not to be trusted."""
    prefix, settled = os.path.join(root, ""), time.time_ns() - SETTLING_NS
    found = {}
    for path in paths:
        try:
            status = os.stat(prefix + path)
        except OSError:
            found[path] = MISSING
            continue
        times = status.st_mtime_ns, status.st_ctime_ns
        found[path] = (status.st_size, *times) if max(times) < settled else (status.st_size, 0, 0)
    return found


def list_files(settings: Settings, earlier: Listing | None = None) -> Listing:
    root = settings.root
    is_trusted = earlier and all(time for _, _, time in earlier.watched.values())
    if earlier and is_trusted and _signatures(root, earlier.watched) == earlier.watched:
        return Listing(_signatures(root, earlier.files), earlier.watched)
    walk = Walk(settings)
    return Listing(_signatures(root, sorted(walk.files)), _signatures(root, walk.watched))


class Walk:
    """Links are not followed. In the settings, `!build` lifts a default."""

    def __init__(self, settings: Settings) -> None:
        self.root = settings.root
        self.files: list[str] = []
        self.watched: list[str] = []
        excluded = settings.options.exclude
        self.skipped = SKIPPED - {glob.strip("!/") for glob in excluded if glob.startswith("!")}
        self.is_excluded = matcher(excluded) if excluded else None
        top = repository_of(self.root) or self.root
        ignores = self._ignores(top, ".git/info/exclude")
        for folder in reversed(self.root.parents):
            ignores += self._ignores(folder, ".gitignore") if folder.is_relative_to(top) else []
        self._visit("", ignores)

    def _ignores(self, folder: Path, name: str) -> list[Ignores]:
        self.watched.append(os.path.relpath(folder / name, self.root))
        try:
            lines = (folder / name).read_text("utf-8-sig", "surrogateescape").splitlines()
        except OSError:
            return []
        from pathspec import GitIgnoreSpec

        patterns: list[Any] = []
        for line in lines:
            with suppress(ValueError, re.error):  # git passes over a bad pattern too
                patterns += GitIgnoreSpec.from_lines([line]).patterns
        return [(len(os.path.join(folder, "")), GitIgnoreSpec(patterns).check_file)]

    def _visit(self, folder: str, ignores: list[Ignores]) -> None:
        self.watched.append(folder)
        try:
            entries = {entry.name: entry for entry in os.scandir(self.root / folder)}
        except OSError:
            return
        if folder and "pyvenv.cfg" in entries:
            return
        if ".gitignore" in entries:
            ignores = ignores + self._ignores(self.root / folder, ".gitignore")
        for name, entry in entries.items():
            if entry.is_dir(follow_symlinks=False):
                if name not in self.skipped and self._is_kept(
                    f"{folder}{name}/", f"{entry.path}/", ignores
                ):
                    self._visit(f"{folder}{name}/", ignores)
            elif (
                language_of(name)
                and entry.is_file(follow_symlinks=False)
                and self._is_kept(folder + name, entry.path, ignores)
            ):
                self.files.append(folder + name)

    def _is_kept(self, path: str, absolute: str, ignores: list[Ignores]) -> bool:
        """The nearest ignore file with an opinion decides."""
        for start, check in reversed(ignores):
            if (is_ignored := check(absolute[start:]).include) is not None:
                if is_ignored:
                    return False
                break
        return not (self.is_excluded and self.is_excluded(path))
