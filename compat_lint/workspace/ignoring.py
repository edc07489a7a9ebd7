"""A .gitignore file, for a walk outside git."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NamedTuple


class Line(NamedTuple):
    pattern: Any
    is_anchored: bool
    is_for_folders: bool


class IgnoreFile:
    """It judges one entry at a time, as git does: `!*/` lets a folder in, but not its files."""

    def __init__(self, lines: Iterable[str]) -> None:
        from pathspec import GitIgnoreSpec

        self.lines: list[Line] = []
        for line in lines:
            is_for_folders = line.rstrip().endswith("/")
            glob = line.rstrip().removesuffix("/") if is_for_folders else line
            with suppress(ValueError, re.error):  # git passes over a bad pattern too
                for pattern in GitIgnoreSpec.from_lines([glob], backend="simple").patterns:
                    if pattern.include is not None:
                        self.lines.append(Line(pattern, "/" in glob, is_for_folders))

    def ignores(self, entry: str) -> bool | None:
        """None if no line is about it. A folder ends in a slash."""
        path = entry.removesuffix("/")
        for pattern, is_anchored, is_for_folders in reversed(self.lines):
            if is_for_folders and path == entry:
                continue
            found = pattern.match_file(path if is_anchored else path.rpartition("/")[2])
            if found and found.match.lastindex is None:  # with a group, it is of a folder above
                return bool(pattern.include)
        return None
