"""The usages of all files, linked: who uses a definition of the project's, and who sets a name.

The summaries narrow each search, so that few files have to be parsed.
"""

import posixpath
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from functools import cache, cached_property
from itertools import accumulate, tee

from compat_lint.index.python.modules import Modules
from compat_lint.source import language_of
from compat_lint.verify.api.lookup import Timeline
from compat_lint.verify.api.names import CALLED, root_of, show
from compat_lint.verify.links import Links, Symbol
from compat_lint.verify.scanner import UsageScanner
from compat_lint.verify.usage import ANY_MEMBER, Body, Reference, Usage

_EMPTY = Usage([], [Body("module")], [], [], [])

User = tuple[str, Reference]  # with its file


class Texts:
    """One text for each file, searched as one."""

    def __init__(self, texts: dict[str, bytes]) -> None:
        self.paths = list(texts)
        self.whole = b"".join(texts.values())
        self.ends = list(accumulate(map(len, texts.values())))
        self.files_with = cache(self._files_with)

    def _files_with(self, text: str) -> frozenset[str]:
        found, start, needle = [], 0, text.encode(errors="replace")
        while (at := self.whole.find(needle, start)) >= 0:
            number = bisect_right(self.ends, at)
            found.append(self.paths[number])
            start = self.ends[number]
        return frozenset(found)


class Program:
    """`needed` gathers the files whose usage was asked for."""

    def __init__(self, scanner: UsageScanner) -> None:
        self.scanner = scanner
        self.summaries = summaries = scanner.cached.summaries
        self.needed: set[str] = set()
        self.usage = cache(self._usage)
        self.modules = Modules(scanner.workspace)
        self.links = Links(self.modules, scanner.cached.resolved, self.usage)
        self._attributes = Texts({path: summary.attributes for path, summary in summaries.items()})
        self._imports = Texts({path: summary.imports for path, summary in summaries.items()})
        self._may_write: dict[str, list[str]] = defaultdict(list)
        for path, summary in summaries.items():
            for name in summary.written:
                self._may_write[show(name)].append(path)
        self.names: dict[str, list[str]] = defaultdict(list)  # of the subjects, by their root
        for name in set[str]().union(*(summary.names for summary in summaries.values())):
            self.names[root_of(name)].append(name)
        self._users: dict[tuple[str, str, str], Iterator[User]] = {}
        self._writes = cache(self._writes_in)
        self._importers_of = cache(self._importers_by_module)

    def _usage(self, path: str) -> Usage:
        self.needed.add(path)
        return self.scanner.usage(path) or _EMPTY

    def package_of(self, path: str) -> str | None:
        """The `__init__.py` that runs before a module."""
        folder = posixpath.dirname(path.removesuffix("/__init__.py"))
        package = posixpath.join(folder, "__init__.py")
        is_inside = package != path and package in self.summaries
        return package if is_inside and language_of(path) == "python" else None

    def writers(self, name: str) -> list[str]:
        """The files that set or delete a subject's name, which is given with dots only.

        A file that computes the whole of a member's name has to spell it in quotes somewhere.
        """
        anything = f"{name.rpartition('.')[0]}.{ANY_MEMBER}"
        spelling = self._may_write.get(name, [])
        return [
            path
            for path in dict.fromkeys([*spelling, *self._may_write.get(anything, ())])
            if name in self._writes(path)
            or any(
                fnmatchcase(name, pattern) and (pattern != anything or path in spelling)
                for pattern in self._writes(path)
                if ANY_MEMBER in pattern
            )
        ]

    def _writes_in(self, path: str) -> set[str]:
        return {show(use.name) for use in self.usage(path).uses if use.is_write}

    @cached_property
    def _written_by_word(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for name in self._may_write:
            found[name.rpartition(".")[2]].append(name)
        return found

    def written_as(self, word: str) -> list[str]:
        """The subjects' names that the project sets, and that end in a word."""
        return [name for name in self._written_by_word.get(word, ()) if self.writers(name)]

    def is_read(self, word: str) -> bool:
        """Whether the project reads or imports anything under this last name."""
        ending = f".{word}"
        paths = self._attributes.files_with(f"{ending} ").union(
            path for path, each in self.summaries.items() if ending in " ".join(each.names)
        )
        for usage in map(self.usage, self._by_size(paths)):
            reads = (use for use in usage.uses if not use.is_write)
            if any(each.name.endswith(ending) for each in (*reads, *usage.members)):
                return True
            if any(each.name.endswith(ending) for each in usage.references):
                return True
        return False

    @cached_property
    def _defined(self) -> Texts:
        return Texts({path: summary.defined for path, summary in self.summaries.items()})

    def overrides(self, api: Timeline, member: str) -> bool:
        """Whether a class of the project's defines a member that its base has in some release."""
        for path in self._by_size(self._defined.files_with(f" {member} ")):
            for name, found in self.usage(path).classes.items():
                bases = self.links.bases(Symbol(path, name)) if member in found.members else ()
                for base in filter(None, bases):
                    if api.covers(base) and api.answer(f"{base}.{CALLED}.{member}").present:
                        return True
        return False

    def users(self, path: str, body: Body) -> Iterator[User]:
        """The references that can make a body run. Each is looked for only when it is asked for."""
        key = path, body.kind, body.name
        self._users[key], found = tee(self._users.get(key) or self._search(path, body))
        return found

    def _search(self, path: str, body: Body) -> Iterator[User]:
        """A method is known by its name alone."""
        word = body.name.rpartition(".")[2]
        if body.kind == "module":
            yield from self._importers(path)
        elif body.kind == "method" and not word.endswith("__"):
            found = self._references(word, path, self._attributes.files_with(f".{word} "))
            yield from (each for each in found if each[1].name.endswith(f".{word}"))
        elif body.kind in ("function", "class"):
            paths = self._may_use(path, body.name.partition(".")[0])
            for user, reference in self._references(word, path, paths):
                if reference.kind != "import" and any(
                    symbol.path == path and f"{symbol.name}.".startswith(f"{body.name}.")
                    for symbol in self.links.symbols(reference.name, user)
                ):
                    yield user, reference

    def _references(self, word: str, first: str, paths: Iterable[str]) -> Iterator[User]:
        """Those with a word in them. The files that cost least to read come first."""
        for path in self._by_size(paths, first):
            yield from ((path, each) for each in self.usage(path).references if word in each.name)

    def _by_size(self, paths: Iterable[str], first: str = "") -> list[str]:
        sizes = self.scanner.workspace.listing.files
        return sorted(paths, key=lambda path: (path != first, sizes[path][0], path))

    def _imported_by(self, path: str, text: str) -> Iterator[str]:
        return (
            name for name in self.summaries[path].imports.decode().split() if text in f" {name}"
        )

    def _importers_by_module(self, member: str) -> dict[str, list[tuple[str, str]]]:
        """Each `from a.b import member` as its module and its file, under the word `b`."""
        found = defaultdict(list)
        for path in sorted(self._imports.files_with(f".{member} ")):
            for name in self._imported_by(path, f".{member}"):
                origin, _, taken = name.partition(".")
                if taken == member:
                    word = origin.rpartition("/")[2] or self.modules.root.name
                    found[word].append((origin, path))
        return found

    def _may_use(self, home: str, word: str) -> set[str]:
        """The files that import a top-level name, or that spell it after a module that has it."""
        having, stems = [home], set()
        for module in having:
            stem = posixpath.basename(_stem(f"{self.modules.root.name}/{module}"))
            stems.add(stem.encode(errors="replace"))
            for member in (word, "*"):
                for origin, path in self._importers_of(member).get(stem, ()):
                    if path not in having and self.links.module(origin, path) == module:
                        having.append(path)
        spelling = map(self.summaries.__getitem__, self._attributes.files_with(f".{word} "))
        data, needle = self.scanner.workspace.data, word.encode(errors="replace")
        return {
            *(path for path in having if needle in (data(path) or b"")),
            *(s.path for s in spelling if any(x in s.imports or x in s.attributes for x in stems)),
        }

    def _importers(self, path: str) -> Iterator[User]:
        """A top-level package is there for anyone to import. Another is loaded with any part."""
        if path.endswith("__init__.py") and not self.package_of(path):
            return
        stem = _stem(path)
        folder, _, word = stem.rpartition("/")
        parent = posixpath.basename(folder) if self.package_of(path) else ""
        spellings = (f"{parent}/{word}", f"{parent}.{word}", f" {word}") if parent else (word,)
        for user in self._by_size(set[str]().union(*map(self._imports.files_with, spellings))):
            names = (name for text in spellings for name in self._imported_by(user, text))
            if not user.startswith(f"{stem}/") and any(self._loads(n, user, path) for n in names):
                for _, reference in self._references(word, user, [user]):
                    if reference.kind == "import" and self._loads(reference.name, user, path):
                        yield user, reference

    def _loads(self, name: str, user: str, path: str) -> bool:
        """Whether an import or an #include runs a file."""
        if language_of(user) != language_of(path):
            return False
        if language_of(path) == "cpp":
            beside = posixpath.normpath(posixpath.join(posixpath.dirname(user), name))
            return path == beside or f"/{path}".endswith(f"/{name}")
        origin, _, member = name.partition(".")
        file = self.links.module(origin, user)
        if file and member:
            file = self.links.submodule(file, member) or file
        return bool(file and (file == path or file.startswith(f"{_stem(path)}/")))


def _stem(path: str) -> str:
    return path.removesuffix(".py").removesuffix("/__init__")
