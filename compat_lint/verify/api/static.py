"""What a release has, by reading it. A module is parsed when it is first asked about."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

from compat_lint.errors import UnreadableError
from compat_lint.index.python.bodies import Bodies
from compat_lint.index.python.modules import OUTSIDE
from compat_lint.index.python.parse import parse_as_is
from compat_lint.source import Source
from compat_lint.verify import releases
from compat_lint.verify.api import definitions, names
from compat_lint.verify.api.archive import Archive
from compat_lint.verify.api.definitions import Calls, calls_of
from compat_lint.verify.api.lookup import Api
from compat_lint.verify.api.outline import EARLIER, Bound, Outline, Table, When
from compat_lint.verify.api.recipe import recipes
from compat_lint.verify.api.store import (
    DEFINED,
    FORWARDS,
    METHOD,
    ON_INSTANCE,
    OPEN,
    PRESENT,
    SELF,
    STATIC,
    SURE,
    Entry,
    Member,
)

FOUND = PRESENT | STATIC

_INDEXED = "@"  # before the name of a base that is a class of torch or another subject
_MODULE_FILE = re.compile(r"((?:\w+/)*?\w+?)(?:/__init__)?\.(py|pyi|(?:[\w-]+\.)?(?:so|pyd))")
_ONLY_WORDS = bytes(b if b > 127 or chr(b).isalnum() or b in b"_*" else 32 for b in range(256))
_STAR_IMPORT = re.compile(rb"import[\s\\]*\*")


class StaticRelease:
    """`unreadable` gathers the files that were needed and do not parse."""

    def __init__(self, archive: Archive) -> None:
        self.archive = archive
        self.releases = releases.only(0)
        self.unreadable: list[str] = []
        self.sources: dict[str, str] = {}  # by module; empty if it is compiled or only a folder
        self.listed: dict[str, dict[str, Member]] = defaultdict(dict)  # submodules and headers
        self.outline = cache(self._outline)
        self.calls: dict[str, Calls] = {}  # by module
        self._words = cache(self._words_in)
        self._bindings: dict[tuple[str, str], Bound | None] = {}
        self._members: dict[tuple[str, str], Member | None] = {}
        self._open: dict[str, bool] = {}
        for path in sorted(archive.paths, key=lambda path: path.endswith(".py")):
            self._add_module(path)
            self._add_header(path)
        self._has_headers = any(key.startswith("<") for key in self.listed)

    def _add_module(self, path: str) -> None:
        match = _MODULE_FILE.fullmatch(path)
        if not match or names.root_of(path) != self.archive.recipe.package:
            return
        module = match[1].replace("/", ".")
        if match[2] in ("py", "pyi"):
            self.sources[module] = path
        flags = FOUND if module in self.sources else PRESENT  # a checkout has nothing compiled
        while module:
            self.sources.setdefault(module, "")
            parent, _, name = module.rpartition(".")
            self.listed[parent][f"/{name}"] = Member(flags, module)
            module, flags = parent, FOUND

    def _add_header(self, path: str) -> None:
        recipe = self.archive.recipe
        for root in recipe.header_roots:
            header = path.removeprefix(f"{root}/")
            if header != path and header.partition("/")[0] in recipe.header_folders:
                pattern = recipe.build_dependent_headers
                is_sure = pattern and not re.search(pattern, header)
                folder, file = names.split(f"<{header}>")
                self.listed[folder][file] = Member(FOUND | SURE if is_sure else FOUND)

    def _source(self, module: str) -> Source:
        return Source.decode(self.archive.read(self.sources[module]), "python")

    def tree(self, module: str, source: Source) -> ast.Module:
        return Bodies(source).module()

    def _outline(self, module: str) -> Outline | None:
        if not (path := self.sources.get(module)):
            return None
        try:
            source = self._source(module)
            tree = self.tree(module, source)
            return Outline(module, path, source, tree, self.archive.recipe.always_true)
        except UnreadableError:
            self.unreadable.append(path)
            return None

    def _words_in(self, module: str) -> tuple[bytes, bool]:
        """A module's words between spaces, and whether it has a star import."""
        data = self.archive.read(self.sources[module]) if self.sources.get(module) else b""
        words = set(data.translate(_ONLY_WORDS).split())
        return b" %s " % b" ".join(words), b"*" in words and bool(_STAR_IMPORT.search(data))

    def _spelling(self, word: str) -> Iterator[str]:
        spaced = f" {word} ".encode(errors="replace")
        return (module for module in self.sources if spaced in self._words(module)[0])

    def table(self, key: str) -> Table | None:
        outline = self.outline(key.partition(":")[0])
        return outline.tables.get(key) if outline else None

    def _starred(self, key: str) -> list[tuple[str, Bound]]:
        table = self.table(key)
        return [(star.value.replace("/", "."), star) for star in table.stars] if table else []

    def binding(self, key: str, name: str) -> Bound | None:
        """A name of a module or class, which a star import may have brought."""
        if (key, name) not in self._bindings:
            table = self.table(key)
            found = table.names.get(name) if table else None
            self._bindings[key, name] = found  # which a cycle of star imports gets
            for module, star in self._starred(key):
                if found and found.when <= star.when:
                    continue
                when = self._exported(module, name)
                if when is not None and (not found or found.when > max(when, star.when)):
                    found = Bound(max(when, star.when), f"{star.value}.{name}")
            self._bindings[key, name] = found
        return self._bindings[key, name]

    def _exported(self, module: str, name: str) -> When | None:
        """One package can star-import thousands of modules, so their words come before a parse."""
        words, has_stars = self._words(module)
        may_have = has_stars or f" {name} ".encode(errors="replace") in words
        if not (may_have and (outline := self.outline(module))):
            return None
        if name not in outline.listed and (outline.lists_all or name[0] == "_"):
            return None
        if bound := self.binding(module, name):
            return bound.when
        return When.CONDITIONALLY if name in outline.listed else None

    def bindings(self, key: str) -> dict[str, Bound]:
        """All the names of a module or class."""
        words: set[str] = set()
        queue = [key]
        for each in queue:
            table, outline = self.table(each), self.outline(each)
            words.update(table.names if table else (), outline.listed if outline else ())
            queue += [module for module, _ in self._starred(each) if module not in queue]
        words = {word for word in words if not word.endswith(EARLIER)}
        return {name: bound for name in sorted(words) if (bound := self.binding(key, name))}

    def _has_unknown_stars(self, key: str) -> bool:
        """Whether a star import brings names that cannot be listed."""
        if key not in self._open:
            self._open[key] = False  # which a cycle gets
            for module, _ in self._starred(key):
                if not self.sources.get(module):
                    self._open[key] = True
                elif self._words(module)[1]:
                    outline = self.outline(module)
                    is_closed = outline and (
                        outline.lists_all or not self._has_unknown_stars(module)
                    )
                    self._open[key] |= not is_closed
        return self._open[key]

    def entries(self, key: str, member: str) -> list[Entry]:
        found = self.member(key, member)
        return [Entry(self.releases, *found)] if found else []

    def owners(self, member: str) -> Iterator[str]:
        if member.startswith("/"):
            yield from (key for key, members in self.listed.items() if member in members)
        for module in self._spelling(member):
            outline = self.outline(module)
            for key, table in outline.tables.items() if outline else ():
                if member in table.names or member in table.attributes:
                    yield key

    def member(self, key: str, name: str) -> Member | None:
        if (key, name) not in self._members:
            self._members[key, name] = None  # which a cycle gets, as in `from . import sub`
            self._members[key, name] = self._member(key, name)
        return self._members[key, name]

    def _member(self, key: str, name: str) -> Member | None:
        if key.startswith("("):
            return self._own_calls(name)
        if key.startswith(_INDEXED):
            return _in_other_package(key.removeprefix(_INDEXED), name)
        if name == SELF:
            return self._describe(key)
        if name in self.listed.get(key, ()):
            return self.listed[key][name]
        module = key.partition(":")[0]
        if name[0] == "/" and self.archive.may_be_built(key.replace(".", "/") + name):
            return Member(0)
        if name[0] == "/" or not (outline := self.outline(module)):
            return None
        table, bound = outline.tables.get(key), self.binding(key, name)
        if table and name == "__init__" and not bound and table.fields is not None:
            fields = self._fields(key)
            signature = "" if fields is None else definitions.constructor_of(fields)
            return Member(FOUND | METHOD, "", signature)
        if bound and (bound.when < When.TYPE_CHECKING or outline.is_dynamic):
            return self._bound(key, bound)
        if table and name in table.attributes:
            return Member(FOUND | ON_INSTANCE, result=self._class(module, table.attributes[name]))
        is_possible = bound if ":" in key else name in outline.possible
        return Member(0) if is_possible else None

    def _bound(self, key: str, bound: Bound) -> Member:
        if ":" in bound.value:
            return Member(FOUND | DEFINED, bound.value)
        if bound.value:
            origin = self._follow(key, bound.value) or Member(0)
            return origin._replace(flags=FOUND | origin.flags & METHOD)
        result = self._class(key.partition(":")[0], bound.result)
        flags = FOUND | DEFINED | (METHOD if bound.is_method else 0)
        return Member(flags, "", bound.signature, result)

    def _class(self, module: str, expression: str) -> str:
        """The class that an annotation names, if need be through an import for type checkers."""
        if not expression:
            return ""
        _, first, *rest = expression.split(".")
        bound = self.binding(module, first)
        if bound and bound.when is When.TYPE_CHECKING and bound.is_import:
            expression = ".".join([bound.value, *rest])
        found = self._follow(module, expression)
        return found.target if found and ":" in found.target else ""

    def _fields(self, key: str, depth: int = 0) -> list[definitions.Field] | None:
        """Those of its bases and then its own, unless a base is unknown."""
        table, module = self.table(key), key.partition(":")[0]
        if not table or depth > len(self.sources):
            return None
        if table.fields is None and table.names.get("__init__") == Bound(When.DECLARED):
            return None
        fields = []
        for base in reversed(table.bases):
            if base.rpartition(".")[2] not in ("NamedTuple", "Struct", "Generic", "ABC"):
                inherited = self._fields(self._class(module, base), depth + 1)
                if inherited is None:
                    return None
                fields += inherited
        return [*fields, *(table.fields or ())]

    def _describe(self, key: str) -> Member | None:
        if key == "<":  # a checkout has no headers, which says nothing about any of them
            return None if self._has_headers else Member(PRESENT | OPEN)
        module = key.partition(":")[0]
        if key and module not in self.sources:
            return None
        outline, table = self.outline(module), self.table(key)
        if not (outline and table):
            return Member(PRESENT | OPEN)
        if key == module:
            is_open = outline.forwards or self._has_unknown_stars(key)
            return Member(PRESENT | OPEN if is_open else PRESENT)
        bases = [self._base(module, base) for base in table.bases]
        flags = PRESENT
        if outline.is_stub or "" in bases:  # a stub lists only some members of a compiled class
            flags |= OPEN
        if self.forwards(key):
            flags |= FORWARDS
        return Member(flags, " ".join(filter(None, bases)))

    def forwards(self, key: str) -> bool:
        """Whether a class gives its instances members that its source does not name."""
        table = self.table(key)
        if not table or key in self.archive.recipe.closed:
            return False
        return table.sets_any or not {"__getattr__", "__getattribute__"}.isdisjoint(table.names)

    def _base(self, module: str, expression: str) -> str | None:
        """Its key; empty if it is unknown, and None if it is Python's own."""
        if not expression:
            return ""
        _, first, *rest = expression.split(".")
        if not (bound := self.binding(module, first)):
            return None
        package = names.root_of(bound.value)
        if not bound.is_import or package in self.sources:
            return self._class(module, expression)
        if package in recipes():
            return _INDEXED + ".".join([bound.value, *rest])
        return None if package in OUTSIDE or package == "typing_extensions" else ""

    def _follow(self, key: str, value: str) -> Member | None:
        """What an imported name or an expression leads to."""
        first, *attributes = value.split(".")
        found: Member | None = Member(FOUND, first.replace("/", ".") or key)
        if first and first.replace("/", ".") not in self.sources:
            return None
        for name in attributes:
            if not (found and (owner := found.target)):
                return None
            found = self.member(owner, name)
            if not (found and (found.target or found.signature)):
                found = self.member(owner, f"/{name}") or found
        return found

    def _own_calls(self, word: str) -> Member | None:
        calls = [each[word] for each in map(self.calls_in, self._spelling(word)) if word in each]
        if not calls:
            return None
        keywords = sorted({keyword for _, passed in calls for keyword in passed})
        return Member(PRESENT, "", ",".join([str(max(count for count, _ in calls)), *keywords]))

    def calls_in(self, module: str) -> Calls:
        if module not in self.calls:
            self.calls[module] = {}
            with suppress(SyntaxError, UnreadableError):
                self.calls[module] = calls_of(parse_as_is(self._source(module).text))
        return self.calls[module]


@cache
def _index_of(subject: str) -> Api:
    return Api(subject)


def _in_other_package(base: str, name: str) -> Member | None:
    """A method that a class no longer overrides is still there, as `train` is in a `Module`."""
    if name == SELF:
        return Member(PRESENT)
    is_known = _index_of(names.root_of(base)).answer(f"{base}.{names.CALLED}.{name}").present
    return Member(0) if is_known else None
