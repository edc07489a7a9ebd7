"""Which headers a place in a file has included: surely, or under some condition."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from compat_lint.errors import UnreadableError
from compat_lint.index.cpp.definitions import condition_around, unconditional
from compat_lint.index.cpp.directives import Path, Scan
from compat_lint.index.cpp.sketch import sketch_of
from compat_lint.workspace.reads import Reads, name_node
from compat_lint.workspace.texts import Workspace

INCLUDERS = "//includers"  # among the reads, stands for the question of who includes a file

_HEADER = re.compile(r'[<"][^>"\n]+[>"]')
_STANDARD = re.compile(
    r"<(\w+|(std\w+|assert|ctype|errno|float|inttypes|limits|math|string|time|unistd|sys/\w+)\.h)>"
)

Named = Callable[[], Mapping[str, Iterable[bytes]]]  # gives what every file's sketch includes


class Include(NamedTuple):
    """`header` is a path of the project, or else the name as it is spelt, in angle brackets."""

    header: str
    path: str
    line: int
    offset: int
    conditions: frozenset[str] = frozenset()  # of the conditional arms around it
    is_certain: bool = True  # no other file of the project could be meant


class Included:
    """The headers that some includes lead to, at any depth."""

    def __init__(
        self, includes: "Includes", sure: Iterable[Include], every: Iterable[Include]
    ) -> None:
        self.includes = includes
        self._sure = sure
        self._every = every

    def _follow(self, start: Iterable[Include], *, is_sure: bool) -> dict[str, Include]:
        found: dict[str, Include] = {}
        queue = list(start)
        for include in queue:
            if include.header not in found:
                found[include.header] = include
                inner = self.includes.of(include.header)
                queue += [i for i in inner if not is_sure or (i.is_certain and not i.conditions)]
        return found

    @cached_property
    def surely(self) -> dict[str, Include]:
        return self._follow(self._sure, is_sure=True)

    @cached_property
    def possibly(self) -> dict[str, Include]:
        return self._follow(self._every, is_sure=False)


def conditions_in(path: Path) -> frozenset[str]:
    """What holds inside some conditional arms. Equal conditions have equal text."""
    texts = (condition_around(path[: end + 1]) for end in range(len(path)))
    return frozenset(re.sub(r"\s|(?<=defined)\s*\(\s*(\w+)\s*\)", r"\1", text) for text in texts)


def is_outside(header: str) -> bool:
    return header.startswith("<")


def is_standard(header: str) -> bool:
    return bool(_STANDARD.fullmatch(header))


def _file_name(spelt: str) -> str:
    return spelt[1:-1].rpartition("/")[2]


class Includes:
    """`known` are the headers of the subjects, which a namesake in the project does not hide."""

    def __init__(
        self,
        workspace: Workspace,
        known: Collection[str],
        reads: Reads | None = None,
        named: Named | None = None,
    ) -> None:
        self.reads = reads or Reads()
        self._named = named or self._search
        self.workspace = workspace
        self.known = known
        self.guards: dict[str, str] = {}  # of the files whose includes have been listed
        self._direct: dict[str, list[Include]] = {}
        self._included: dict[tuple[tuple[Include, ...], ...], Included] = {}
        self._users: dict[str, dict[str, dict[str, None]]] = {}  # by file name, then by header
        self._above: dict[str, set[str]] = {}

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for path in self.workspace.paths("cpp", with_skipped=True):
            index.setdefault(path.rpartition("/")[2], []).append(path)
        return index

    def listed(self, scan: Scan, path: str) -> list[Include]:
        found, folder = [], path.rpartition("/")[0]
        for directive, enclosing in unconditional(scan):
            if directive.keyword == "include":
                name = _HEADER.match(scan.source.text, directive.argument)
                headers = self._resolve(name[0], folder) if name else [f"<{directive.text}.h>"]
                if name:
                    self.reads.link(path, name_node(_file_name(name[0])))
                at = path, scan.source.line_at(directive.hash), directive.start
                found += [
                    Include(header, *at, conditions_in(enclosing), len(headers) == 1)
                    for header in headers
                ]
        self.reads.link(path, *(each.header for each in found if not is_outside(each.header)))
        return found

    def _resolve(self, spelt: str, folder: str) -> list[str]:
        name, outside = spelt[1:-1], [f"<{spelt[1:-1]}>"]
        if spelt[0] == "<" and (name in self.known or is_standard(spelt)):
            return outside
        known = self._by_name.get(_file_name(spelt), [])
        if known and (beside := posixpath.normpath(posixpath.join(folder, name))) in known:
            return [beside]
        return [path for path in known if f"/{path}".endswith(f"/{name}")] or outside

    def of(self, path: str) -> list[Include]:
        if path not in self._direct and not is_outside(path):
            self.reads.consult(path)
            try:
                scan = Scan(self.workspace.source(path))
                self._direct[path] = self.listed(scan, path)
                self.guards[path] = scan.include_guard()[1]
            except UnreadableError:
                self._direct[path] = [Include(f"<{path}>", path, 1, 0)]
        return self._direct.get(path, [])

    def whole(self, path: str) -> Included:
        self.reads.need(path)
        return self.before(self.of(path), 1 << 60, frozenset())

    def before(
        self, listed: Iterable[Include], offset: int, conditions: frozenset[str]
    ) -> Included:
        """A conditional include is sure wherever its conditions are known to hold."""
        every = tuple(include for include in listed if include.offset < offset)
        sure = tuple(i for i in every if i.is_certain and i.conditions <= conditions)
        if (sure, every) not in self._included:
            self._included[sure, every] = Included(self, sure, every)
        return self._included[sure, every]

    def _search(self) -> dict[str, frozenset[bytes]]:
        return {path: sketch_of(data).included for path, data in self.workspace.contents("cpp")}

    @cached_property
    def _spellings(self) -> dict[str, list[tuple[str, list[str]]]]:
        """For each file name, its spellings, each with the files that seem to include it so."""
        users: dict[bytes, list[str]] = {}
        for path, names in self._named().items():
            for name in names:
                users.setdefault(name, []).append(path)
        found: dict[str, list[tuple[str, list[str]]]] = {}
        for name, paths in sorted(users.items()):
            spelt = name.decode(errors="surrogateescape")
            found.setdefault(_file_name(spelt), []).append((spelt, paths))
        return found

    def _naming(self, header: str) -> Collection[str]:
        """The files that include a header, if only in a comment."""
        if (name := header.rpartition("/")[2]) not in self._users:
            self.reads.link(INCLUDERS, name_node(name))
            users = self._users[name] = {}
            for spelt, paths in self._spellings.get(name, ()):
                for folder, beside in groupby(paths, lambda path: path.rpartition("/")[0]):
                    included_by = dict.fromkeys(beside)
                    for found in self._resolve(spelt, folder):
                        users.setdefault(found, {}).update(included_by)
        return self._users[name].get(header, ())

    def includers(self, header: str) -> list[Include]:
        """The directives that include a header."""
        self.reads.need(INCLUDERS)
        self.reads.link(INCLUDERS, *(paths := sorted(self._naming(header))))
        return [i for path in paths for i in self.of(path) if i.header == header]

    def can_meet(self, one: str, other: str) -> bool:
        """Whether two files may be part of one translation unit."""
        return not self.above(one).isdisjoint(self.above(other))

    def above(self, path: str) -> set[str]:
        """A file, and those that may include it at any depth, if only in a comment."""
        self.reads.need(INCLUDERS)
        if path not in self._above:
            found = self._above[path] = {path}
            queue = [path]
            for file in queue:
                queue += (fresh := set(self._naming(file)) - found)
                found |= fresh
        return self._above[path]
