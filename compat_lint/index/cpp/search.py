"""Search the whole project for the few macros that an edit asks about."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from compat_lint.errors import UnreadableError
from compat_lint.index.cpp.definitions import outline
from compat_lint.index.cpp.directives import Scan
from compat_lint.index.cpp.sketch import sketch_of
from compat_lint.workspace.texts import Workspace


class MacroSearch:
    """Folders that get no findings are searched too."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace

    @cached_property
    def _homes(self) -> dict[bytes, list[str]]:
        homes: dict[bytes, list[str]] = {}
        for path, data in self.workspace.contents("cpp"):
            for name in sketch_of(data).defined:
                homes.setdefault(name, []).append(path)
        return homes

    def definitions_of(self, name: str) -> Iterator[tuple[Sequence[str] | None, str]]:
        """The parameters and the body. In a file that cannot be read, a macro may be anything."""
        for path in self._homes.get(name.encode(errors="replace"), ()):
            try:
                macros = outline(Scan(self.workspace.source(path)), path).macros
                yield from ((m.parameters, m.body or "") for m in macros if m.name == name)
            except UnreadableError:
                yield None, "else unknown()"

    def bodies_of(self, name: str) -> list[str]:
        return [body for _, body in self.definitions_of(name)]

    def is_used_in_code(self, name: str) -> bool:
        """Whether a macro stands anywhere but in conditional directives and its own definition."""
        word = re.compile(rb"\b%s\b" % name.encode())
        allowed = re.compile(rb"\s*(//|#\s*(if|elif|else|endif|(define|undef)\s+$))")
        return any(
            not allowed.match(data[data.rfind(b"\n", 0, match.start()) + 1 : match.start()])
            for _, data in self.workspace.contents("cpp")
            if data and name.encode() in data
            for match in word.finditer(data)
        )
