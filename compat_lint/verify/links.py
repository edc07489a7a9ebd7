"""What a name of the project's own leads to: a definition in some file, or a subject's name."""

import re
import zlib
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

import msgspec

from compat_lint.evaluate.values import Ref
from compat_lint.index.python.modules import Modules
from compat_lint.index.python.resolver import Global, Resolver
from compat_lint.verify.api.names import CALLED, DECLARED
from compat_lint.verify.usage import SUPER, Usage
from compat_lint.workspace.files import Signature
from compat_lint.workspace.texts import Workspace

_BODY_OR_COMMENT = re.compile(rb"(?m)^((?:def|class) \w+).*\n(?:[ \t)#].*\n|\r?\n)*|^#.*\n|^\r?\n")
_ANSWERS_ANYTHING = {"__getattr__", "__getattribute__"}


class Symbol(NamedTuple):
    """A qualified name in a file. The module itself has none, and a name outside has no file."""

    path: str
    name: str = ""


class Link(NamedTuple):
    """A subject's name, and the part of it that another statement has already asked for."""

    name: str
    origin: str


class Resolved(msgspec.Struct):
    """What the resolver said. It holds until the top level of a file that it consulted changes."""

    members: dict[tuple[str, str], list[Symbol]] = {}
    consulted: dict[str, tuple[Signature, int]] = {}  # each with a checksum of its top level

    def consult(self, workspace: Workspace, path: str) -> None:
        top_level = _BODY_OR_COMMENT.sub(rb"\1", (workspace.data(path) or b"") + b"\n")
        self.consulted[path] = workspace.listing.files[path], zlib.crc32(top_level)

    def holds_in(self, workspace: Workspace) -> bool:
        for path, (signature, checksum) in list(self.consulted.items()):
            if workspace.listing.files[path] != signature or not signature[2]:
                self.consult(workspace, path)
                if self.consulted[path][1] != checksum:
                    return False
        return True


class Links:
    """`read` gathers the files whose classes or signatures were looked at."""

    def __init__(self, modules: Modules, resolved: Resolved, usage: Callable[[str], Usage]) -> None:
        self.modules = modules
        self.resolver = Resolver(modules)
        self.resolved = resolved
        self.usage = usage
        self.read: set[str] = set()
        self.symbols = cache(self._symbols)

    def module(self, name: str, importer: str) -> str | None:
        """The file of a name without attributes."""
        if name.startswith("/"):
            return self.submodule("__init__.py", name[1:])
        return self.modules.absolute(name.replace("/", "."), importer).file

    def submodule(self, package: str, name: str) -> str | None:
        return self.modules.submodule(Ref("", package), name).file

    def _member(self, path: str, word: str) -> list[Symbol]:
        if (path, word) not in self.resolved.members:
            self.resolved.members[path, word] = [
                Symbol(*target) if isinstance(target, Global) else _symbol_of(target)
                for target in self.resolver.member(Ref("?", path), word)
            ]
            for each in self.modules.consulted - self.resolved.consulted.keys():
                self.resolved.consult(self.modules.workspace, each)
        return self.resolved.members[path, word]

    def _follow(self, name: str, path: str) -> Iterator[tuple[Symbol, str]]:
        """Each thing that the start of a name can be, with the rest of the name."""
        first, dot, rest = name.partition(".")
        word = rest.partition(".")[0]
        if not first and (word in self.usage(path).completions or word in self.usage(path).flags):
            yield Symbol(path, word), rest.removeprefix(word)
        elif first != "?" and (file := self.module(first, path) if first else path):
            yield from self._inside(Symbol(file), dot + rest)

    def _inside(self, symbol: Symbol, rest: str) -> Iterator[tuple[Symbol, str]]:
        if symbol.name or not rest:
            yield symbol, rest
            return
        word = rest.split(".")[1]
        for member in self._member(symbol.path, word):
            yield from self._inside(member, rest[1 + len(word) :])

    def _symbols(self, name: str, path: str) -> list[Symbol]:
        """The project's definitions that a name can be, in the order of their bindings."""
        found = self._follow(name, path)
        return [Symbol(each.path, each.name + rest) for each, rest in found if each.path]

    def symbol(self, name: str, path: str) -> Symbol | None:
        return next(reversed(self.symbols(name, path)), None)

    def _only(self, name: str, path: str) -> tuple[Symbol, str] | None:
        found = set(self._follow(name, path))
        return found.pop() if len(found) == 1 else None

    def _usage_of(self, symbol: Symbol) -> Usage:
        self.read.add(symbol.path)
        return self.usage(symbol.path)

    def signature(self, name: str, path: str) -> str:
        """That of one of the project's functions."""
        match self._only(name, path):
            case (symbol, rest) if symbol.path:
                return self._usage_of(symbol).signatures.get(symbol.name + rest, "")
        return ""

    def outside(self, name: str, path: str, *, is_called: bool = False) -> list[Link]:
        """What a name is through a re-export, or else in each base that may supply it."""
        if not (found := self._only(name, path)):
            return []
        symbol, rest = found
        if not symbol.path:
            return [Link(symbol.name + rest, symbol.name)]
        classes, parts = self._usage_of(symbol).classes, (symbol.name + rest).split(".")
        size = max((n for n in range(len(parts) + 1) if ".".join(parts[:n]) in classes), default=0)
        owner, parts = Symbol(symbol.path, ".".join(parts[:size])), parts[size:]
        if is_called and not parts:
            parts = [CALLED, "__init__"]
        is_instance = bool(parts) and parts[0] in (CALLED, DECLARED, SUPER)
        members = parts[1:] if is_instance else parts
        if not (size and members):
            return []
        links = []
        for base in self.bases(owner, members[0], skips_own=parts[0] == SUPER):
            if not base:
                break
            origin = f"{base}.{CALLED}" if is_instance else base
            links.append(Link(".".join([origin, *members]), origin))
        return links

    def bases(
        self,
        owner: Symbol,
        member: str = "",
        skips_own: bool = False,
        seen: tuple[Symbol, ...] = (),
    ) -> Iterator[str]:
        """The outside classes that a class inherits from, in the order of look-up.

        An empty name stands for a class that is unknown, or that has the member itself.
        """
        found = self._usage_of(owner).classes.get(owner.name)
        is_own = found and member and not {member, *_ANSWERS_ANYTHING}.isdisjoint(found.members)
        if not found or owner in seen or (is_own and not skips_own):
            yield ""
            return
        for base in found.bases:
            target = self._only(base, owner.path) if base else None
            if not target:
                module = base.partition(".")[0]
                is_outside = base[:1] not in "./" and not self.module(module, owner.path)
                yield base if is_outside else ""
            elif target[0].path:
                inner = Symbol(target[0].path, target[0].name + target[1])
                yield from self.bases(inner, member, seen=(*seen, owner))
            else:
                yield target[0].name + target[1]


def _symbol_of(target: Ref) -> Symbol:
    return Symbol(target.file) if target.file else Symbol("", target.name)
