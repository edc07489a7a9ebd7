"""Questions about all of a project's C++ files, those in folders that get no findings too."""

import re
from collections.abc import Collection, Iterator
from functools import cache
from typing import NamedTuple

from compat_lint.errors import UnreadableError
from compat_lint.index.cpp.directives import Scan
from compat_lint.index.cpp.includes import Includes, is_outside, is_standard
from compat_lint.prove.cpp.macros import SOURCES
from compat_lint.verify.cpp.file import File
from compat_lint.verify.cpp.syntax import Token
from compat_lint.workspace.texts import Workspace

_C_HEADERS = {"<cuda_runtime_api.h>", "<cuda.h>", "<driver_types.h>"}


class FileLine(NamedTuple):
    path: str
    line: int


class CppFiles:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._includes = Includes(workspace, ())
        self.file = cache(self._file)
        self.definitions = cache(self._definitions)
        self.declarations = cache(self._declarations)
        self.is_own = cache(self._is_own)

    def _file(self, path: str) -> File | None:
        try:
            return File(Scan(self.workspace.source(path)))
        except UnreadableError:
            return None

    def _files(self, word: str, pattern: str = "") -> Iterator[tuple[str, File]]:
        """Those that spell a word, and in which a pattern is found."""
        search = re.compile(pattern.encode(errors="replace")).search
        for path in self.workspace.identifiers.files_with(word, "cpp"):
            if search(self.workspace.data(path) or b"") and (file := self.file(path)):
                yield path, file

    def _definitions(self, macro: str) -> list[FileLine]:
        return [
            _place(path, file, each.start - 1)
            for path, file in self._files(macro, rf"define[\s\\]+{macro}\b")
            for each in file.macros
            if each.name == macro
        ]

    def _declarations(self, word: str, scopes: frozenset[str]) -> list[FileLine]:
        """Where the project declares a name in one of these namespaces."""
        roots = "|".join(re.escape(scope.partition("::")[0]) for scope in scopes)
        return [
            _place(path, file, token.start)
            for path, file in self._files(word, "" if "" in scopes else rf"namespace\s+({roots})\b")
            for token in file.declarations(word)
            if _is_shared(file, token) and _is_in(file, token, scopes)
        ]

    def _is_own(self, word: str, namespaces: Collection[str]) -> bool:
        """Whether the project gives a word a meaning outside the subject's namespaces."""
        return any(
            _is_shared(file, token) and not _names_subject(file, token, namespaces)
            for _, file in self._files(word)
            for token in file.declarations(word)
        )

    def expansions(self, macro: str) -> Iterator[FileLine]:
        """Where code uses a macro, also through other macros."""
        names = [macro]
        for name in names:
            for path, file in self._files(name):
                for token in file.code.occurrences(name):
                    if not (outer := file.macro_at(token.start)):
                        yield _place(path, file, token.start)
                    elif outer.name not in names:
                        names.append(outer.name)

    def has_header(self, name: str) -> bool:
        return any(f"/{path}".endswith(f"/{name}") for path in self.workspace.listing.files)

    def is_compiled_without_overloads(self, path: str) -> bool:
        """Whether a file is part of a source that has only the C headers of the CUDA runtime."""
        for source in self._includes.above(path):
            if source.endswith(SOURCES) and not source.endswith(".cu"):
                headers = self._includes.whole(source).possibly
                outside = {each for each in headers if is_outside(each) and not is_standard(each)}
                if outside and outside <= _C_HEADERS:
                    return True
        return False


def _place(path: str, file: File, offset: int) -> FileLine:
    return FileLine(path, file.scan.source.line_at(offset))


def _is_shared(file: File, token: Token) -> bool:
    """Whether other files can see a declaration."""
    if any(block.kind == "code" for block in file.structure.block_at(token.start).outwards()):
        return False
    is_pointer_to_function = file.statement_before(token.start).replace(" ", "").endswith("(*")
    return is_pointer_to_function or not file.is_parameter(token.start)


def _is_in(file: File, token: Token, scopes: frozenset[str]) -> bool:
    """A class counts as its namespace, since an enum's values can be found there."""
    namespace = "::".join(file.namespace_at(token.start))
    return any(namespace == scope or namespace.endswith(f"::{scope}") for scope in scopes)


def _names_subject(file: File, token: Token, namespaces: Collection[str]) -> bool:
    """As in `namespace at { namespace native {` and `using at::Tensor;`."""
    if file.code.before(token.start).text == "::":
        return file.code.path_ending_at(token.end)[0].name in namespaces
    return any(name in namespaces for name in file.namespace_at(token.start)[:1]) and (
        file.structure.block_at(token.start).kind == "namespace"
    )
