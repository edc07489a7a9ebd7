"""Parse all the headers of a release with libclang, and say which text it did not understand."""

import ctypes
import re
import subprocess
import sysconfig
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cache
from pathlib import Path

from clang import cindex

from compat_lint.verify.cpp.recipe import CppRecipe
from tools.cpp.unseen import WORD, code_of

_KEEP_GOING = 0x200  # past a header that cannot be found
_WHOLE_FILE = 0, 1 << 40


class _Ranges(ctypes.Structure):
    _fields_ = (("count", ctypes.c_uint), ("ranges", ctypes.POINTER(cindex.SourceRange)))


# The parts of libclang that its Python bindings leave out.
LIBRARY = cindex.conf.lib
for _function in (
    ("clang_getAllSkippedRanges", [cindex.TranslationUnit], ctypes.POINTER(_Ranges)),
    ("clang_Cursor_isInlineNamespace", [cindex.Cursor], ctypes.c_uint),
    ("clang_Cursor_isAnonymousRecordDecl", [cindex.Cursor], ctypes.c_uint),
    ("clang_Cursor_isVariadic", [cindex.Cursor], ctypes.c_uint),
    ("clang_isInvalidDeclaration", [cindex.Cursor], ctypes.c_uint),
    (
        "clang_getCursorPrettyPrinted",
        [cindex.Cursor, ctypes.c_void_p],
        cindex._CXString,
        cindex._CXString.from_result,
    ),
):
    cindex.register_function(LIBRARY, _function, False)


class Compiled:
    """One translation unit that includes every header. `own` maps their names to their files."""

    def __init__(self, recipe: CppRecipe, own: dict[str, Path], paths: list[Path]) -> None:
        self.recipe = recipe
        self.code_of = cache(code_of)
        self.files = {str(path) for path in own.values()}
        names = [name for name in own if not re.fullmatch(recipe.not_compiled, name)]
        text = "".join(f"#include <{name}>\n" for name in (*recipe.first, *names))
        builtin = subprocess.check_output(["g++", "-print-file-name=include"], text=True).strip()
        folders = (*paths, sysconfig.get_path("include"))
        options = [
            *("-std=c++20", "-w", "-ferror-limit=0", "-fno-spell-checking", f"-isystem{builtin}"),
            "-fdelayed-template-parsing",
            *(f"-I{folder}" for folder in folders),
            *(f"-D{name}" for name in recipe.defines),
        ]
        kind = cindex.TranslationUnit
        flags = kind.PARSE_DETAILED_PROCESSING_RECORD | kind.PARSE_SKIP_FUNCTION_BODIES
        flags |= kind.PARSE_INCOMPLETE  # no template is instantiated for its body
        self.unit = kind.from_source("all.cpp", options, [("all.cpp", text)], flags | _KEEP_GOING)
        self.rejected = self._rejected()
        self.unseen: dict[str, list[tuple[int, int]]] = defaultdict(list)  # offsets, by file
        for file, start, end in self._skipped():
            self.unseen[file].append((start, end))
        included = {each.include.name for each in self.unit.get_includes()}
        for file in self.rejected | (self.files - included):
            self.unseen[file] = [_WHOLE_FILE]

    def _rejected(self) -> set[str]:
        errors = (each for each in self.unit.diagnostics if each.severity >= each.Error)
        return self.files & {each.location.file.name for each in errors if each.location.file}

    def _skipped(self) -> Iterator[tuple[str, int, int]]:
        """The conditional arms that another build may take."""
        skipped = LIBRARY.clang_getAllSkippedRanges(self.unit).contents
        for arm in skipped.ranges[: skipped.count]:
            file, start, end = arm.start.file.name, arm.start.offset, arm.end.offset
            if file in self.files:
                directive = self.code_of(file)[start:end].partition("\n")[0]
                if not re.search(self.recipe.private_arms, directive):
                    yield file, start, end

    def unseen_words(self, file: str, within: tuple[int, int] = _WHOLE_FILE) -> Collection[str]:
        return {
            word
            for start, end in self.unseen.get(file, ())
            for word in WORD.findall(self.code_of(file), max(start, within[0]), min(end, within[1]))
        }
