"""Which headers a file is sure to have included."""

import posixpath
import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from compat_lint.errors import UnreadableError
from compat_lint.index.cpp.definitions import unconditional
from compat_lint.index.cpp.directives import Scan
from compat_lint.source import Source

_HEADER = re.compile(r'[<"]([^>"\n]+)[>"]')


class Includes:
    """`consulted` gathers every file whose content a result may depend on."""

    def __init__(self, root: Path, paths: Sequence[str]) -> None:
        self.root = root
        self.paths = paths
        self.consulted: set[str] = set()
        self._direct: dict[str, list[str]] = {}
        self._reached: dict[str, set[str]] = {}

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for path in self.paths:
            index.setdefault(posixpath.basename(path), []).append(path)
        return index

    def listed(self, scan: Scan, path: str) -> list[tuple[int, str]]:
        """The project's headers that a file includes unconditionally, each with its offset."""
        found = []
        for directive, enclosing in unconditional(scan):
            if directive.keyword == "include" and not enclosing:
                name = _HEADER.match(scan.source.text, directive.argument)
                if name and (header := self._resolve(name[1], path)):
                    found.append((directive.start, header))
        return found

    def _resolve(self, name: str, includer: str) -> str | None:
        known = self._by_name.get(posixpath.basename(name), [])
        beside = posixpath.normpath(posixpath.join(posixpath.dirname(includer), name))
        matches = [path for path in known if f"/{path}".endswith(f"/{name}")]
        return beside if beside in known else matches[0] if len(matches) == 1 else None

    def reached_from(self, header: str) -> set[str]:
        if header not in self._reached:
            seen, queue = {header}, [header]
            while queue:
                fresh = set(self._includes_of(queue.pop())) - seen
                seen |= fresh
                queue += fresh
            self._reached[header] = seen
        return self._reached[header]

    def _includes_of(self, path: str) -> list[str]:
        if path not in self._direct:
            self.consulted.add(path)
            try:
                listed = self.listed(Scan(Source.read(self.root / path)), path)
            except UnreadableError:
                listed = []
            self._direct[path] = [header for _, header in listed]
        return self._direct[path]
