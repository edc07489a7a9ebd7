"""The usages of all files, linked: what a name of the project's own refers to, and who uses it."""

import posixpath
import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache
from itertools import accumulate
from typing import NamedTuple

from compat_lint.evaluate.values import Ref
from compat_lint.index.python.modules import Modules
from compat_lint.scan.usage import UsageScanner
from compat_lint.source import language_of
from compat_lint.usage import Body, Reference, Usage

MAX_REEXPORTS = 20

_EMPTY = Usage([], [Body("module")], [], [], [])


class Symbol(NamedTuple):
    """A qualified name in a file. The module itself has none."""

    path: str
    name: str = ""


class Program:
    def __init__(self, scanner: UsageScanner) -> None:
        self.scanner = scanner
        self.summaries = summaries = scanner.cached.summaries
        self.modules = Modules(scanner.workspace)
        self._paths = list(summaries)
        self._words = "".join(summary.words for summary in summaries.values())
        self._ends = list(accumulate(len(summary.words) for summary in summaries.values()))
        self.usage = cache(self._usage)
        self.resolve = cache(self._resolve)

    def _usage(self, path: str) -> Usage:
        return self.scanner.usage(path) or _EMPTY

    def module(self, name: str, importer: str) -> str | None:
        """The file of a name without attributes."""
        if name.startswith("/"):
            return self.modules.submodule(Ref("", "__init__.py"), name[1:]).file
        return self.modules.absolute(name.replace("/", "."), importer).file

    def _submodule(self, package: str, name: str) -> str | None:
        return self.modules.submodule(Ref("", package), name).file

    def _resolve(self, name: str, path: str, depth: int = 0) -> Symbol | None:
        """Follow a name through the modules that pass it on."""
        first, *parts = name.split(".")
        file = None if first == "?" else self.module(first, path) if first else path
        if not file or not parts or depth > MAX_REEXPORTS:
            return Symbol(file) if file and not parts else None
        usage, member, rest = self.usage(file), parts[0], "".join(f".{p}" for p in parts[1:])
        alias = usage.aliases.get(member, "")
        if alias == f".{member}" or member in usage.flags:
            return Symbol(file, member + rest)
        if alias and (found := self.resolve(alias + rest, file, depth + 1)):
            return found
        if inner := self._submodule(file, member):
            return self.resolve(rest, inner, depth + 1) if rest else Symbol(inner)
        starred = (self.resolve(f"{star}.{member}{rest}", file, depth + 1) for star in usage.stars)
        return None if alias else next(filter(None, starred), None)

    def package_of(self, path: str) -> str | None:
        """The `__init__.py` that runs before a module."""
        folder = posixpath.dirname(path.removesuffix("/__init__.py"))
        package = posixpath.join(folder, "__init__.py")
        is_inside = package != path and package in self.summaries
        return package if is_inside and language_of(path) == "python" else None

    def _mentions(self, word: str, first: str) -> Iterator[tuple[str, Reference]]:
        """The references that have a word as a part, those of one file first."""
        found = re.finditer(f" {re.escape(word)} ", self._words)
        paths = [self._paths[bisect_right(self._ends, match.start())] for match in found]
        for path in sorted(paths, key=lambda path: path != first):
            yield from ((path, r) for r in self.usage(path).references if word in r.name)

    def users(self, path: str, body: Body) -> Iterator[tuple[str, Reference]]:
        """The references that can make a body run. A method is known by its name alone."""
        word = body.name.rpartition(".")[2]
        if body.kind == "module":
            yield from (
                self._importers(path) if language_of(path) == "python" else self._includers(path)
            )
        elif body.kind == "method" and not word.endswith("__"):
            yield from (
                each for each in self._mentions(word, path) if each[1].name.endswith(f".{word}")
            )
        elif body.kind in ("function", "class"):
            for user, reference in self._mentions(word, path):
                symbol = reference.kind != "import" and self.resolve(reference.name, user)
                if symbol and symbol.path == path and f"{symbol.name}.".startswith(f"{body.name}."):
                    yield user, reference

    def _importers(self, path: str) -> Iterator[tuple[str, Reference]]:
        """A top-level package is there for anyone to import. Another is loaded with any part."""
        stem = path.removesuffix(".py").removesuffix("/__init__")
        if path.endswith("__init__.py") and not self.package_of(path):
            return
        for user, reference in self._mentions(posixpath.basename(stem), path):
            if reference.kind == "import" and not user.startswith(f"{stem}/"):
                origin, _, member = reference.name.partition(".")
                file = self.module(origin, user)
                file = (file and member and self._submodule(file, member)) or file
                if file and (file == path or file.startswith(f"{stem}/")):
                    yield user, reference

    def _includers(self, path: str) -> Iterator[tuple[str, Reference]]:
        word = max(re.findall(r"\w+", posixpath.basename(path)), key=len)
        for user, reference in self._mentions(word, path):
            beside = posixpath.normpath(posixpath.join(posixpath.dirname(user), reference.name))
            if path == beside or f"/{path}".endswith(f"/{reference.name}"):
                yield user, reference
