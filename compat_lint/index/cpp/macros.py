"""The index of a project's macros, for the proofs that an edit asks for."""

import re
from collections.abc import Iterator, Sequence

from compat_lint.errors import UnreadableError
from compat_lint.index.cpp.definitions import Macro, macros_in
from compat_lint.index.cpp.directives import Scan
from compat_lint.index.cpp.sketch import EVERY_MACRO, sketch_of
from compat_lint.workspace.texts import Workspace

_OUTSIDE_CODE = re.compile(rb"\s*(//|#\s*(if|elif|else|endif|(define|undef)\s+$))")


class Macros:
    """Folders that get no findings count too."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._defined: dict[bytes | None, frozenset[bytes]] = {}  # by a file's text
        self._scanned: dict[bytes | None, list[Macro]] = {}

    def _files_with(self, name: str) -> Iterator[tuple[str, bytes | None]]:
        paths = self.workspace.identifiers.files_with(name, "cpp")
        return ((path, self.workspace.data(path)) for path in paths)

    def _homes(self, name: str) -> Iterator[tuple[str, bytes | None]]:
        wanted = {name.encode(errors="replace"), EVERY_MACRO.encode()}
        for path, data in self._files_with(name):
            if data not in self._defined:
                self._defined[data] = sketch_of(data).defined
            if not wanted.isdisjoint(self._defined[data]):
                yield path, data

    def may_define(self, name: str) -> bool:
        return any(self._homes(name))

    def definitions_of(self, name: str) -> Iterator[tuple[Sequence[str] | None, str]]:
        """The parameters and the body. In a file that cannot be read, a macro may be anything."""
        for path, data in self._homes(name):
            try:
                if data not in self._scanned:
                    self._scanned[data] = list(macros_in(Scan(self.workspace.source(path)), path))
            except UnreadableError:
                yield None, "else unknown()"
            else:
                own = (macro for macro in self._scanned[data] if macro.name == name)
                yield from ((macro.parameters, macro.body or "") for macro in own)

    def bodies_of(self, name: str) -> list[str]:
        return [body for _, body in self.definitions_of(name)]

    def is_used_in_code(self, name: str) -> bool:
        """Whether a macro stands anywhere but in conditional directives and its own definition."""
        word = re.compile(rb"\b%s\b" % name.encode())
        for _, data in self._files_with(name):
            for match in word.finditer(data or b""):
                line_start = match.string.rfind(b"\n", 0, match.start()) + 1
                if not _OUTSIDE_CODE.match(match.string[line_start : match.start()]):
                    return True
        return False
