"""What a release has, by reading it. A module is parsed when it is first asked about."""

import re
from collections import defaultdict
from collections.abc import Iterator

from compat_lint.errors import UnreadableError
from compat_lint.index.python.bodies import Bodies
from compat_lint.source import Source
from compat_lint.verify.api import names
from compat_lint.verify.api.archive import Archive
from compat_lint.verify.api.outline import Bound, Outline, Table, When
from compat_lint.verify.api.store import OPEN, PRESENT, SELF, STATIC, SURE, Member

FOUND = PRESENT | STATIC

_MODULE_FILE = re.compile(r"((?:\w+/)*?\w+?)(?:/__init__)?\.(py|pyi|(?:[\w-]+\.)?(?:so|pyd))")


class StaticRelease:
    """`unreadable` gathers the files that were needed and do not parse."""

    def __init__(self, archive: Archive) -> None:
        self.archive = archive
        self.unreadable: list[str] = []
        self.sources: dict[str, str] = {}  # by module; empty if it is compiled or only a folder
        self.listed: dict[str, dict[str, Member]] = defaultdict(dict)  # submodules and headers
        self._outlines: dict[str, Outline | None] = {}
        self._bindings: dict[str, dict[str, Bound]] = {}
        self._open: set[str] = set()
        self._resolving: set[tuple[str, str]] = set()
        for path in sorted(archive.paths, key=lambda path: path.endswith(".py")):
            self._add_module(path)
            self._add_header(path)

    def _add_module(self, path: str) -> None:
        match = _MODULE_FILE.fullmatch(path)
        if not match or names.root_of(path) != self.archive.recipe.package:
            return
        module = match[1].replace("/", ".")
        if match[2] in ("py", "pyi"):
            self.sources[module] = path
        while module:
            self.sources.setdefault(module, "")
            parent, _, name = module.rpartition(".")
            self.listed[parent][f"/{name}"] = Member(FOUND, module)
            module = parent

    def _add_header(self, path: str) -> None:
        recipe = self.archive.recipe
        for root in recipe.header_roots:
            header = path.removeprefix(f"{root}/")
            if header != path and header.partition("/")[0] in recipe.header_folders:
                pattern = recipe.build_dependent_headers
                is_sure = pattern and not re.search(pattern, header)
                folder, file = names.split(f"<{header}>")
                self.listed[folder][file] = Member(FOUND | SURE * bool(is_sure))

    @property
    def has_headers(self) -> bool:
        return any(key.startswith("<") for key in self.listed)

    def outline(self, module: str) -> Outline | None:
        if module not in self._outlines:
            self._outlines[module] = None
            if path := self.sources.get(module):
                try:
                    source = Source.decode(self.archive.read(path), "python")
                    tree = Bodies(source).module()
                    self._outlines[module] = Outline(
                        module, path, source.text, tree, self.archive.recipe.always_true
                    )
                except UnreadableError:
                    self.unreadable.append(path)
        return self._outlines[module]

    def _table(self, key: str) -> Table | None:
        outline = self.outline(key.partition(":")[0])
        return outline.tables.get(key) if outline else None

    def bindings(self, key: str) -> dict[str, Bound]:
        """The names of a module or class, with those that its star imports bring."""
        if key not in self._bindings:
            table = self._table(key) or Table()
            found = self._bindings[key] = dict(table.names)  # set first, in case of a cycle
            for star in table.stars:
                for name, when in self._exported(star.value.replace("/", "."), key):
                    if name not in found or found[name].when > max(when, star.when):
                        found[name] = Bound(max(when, star.when), f"{star.value}.{name}")
        return self._bindings[key]

    def _exported(self, module: str, importer: str) -> Iterator[tuple[str, When]]:
        outline, bindings = self.outline(module), self.bindings(module)
        if not outline or (module in self._open and not outline.lists_all):
            self._open.add(importer)
        if outline:
            public = () if outline.lists_all else (name for name in bindings if name[0] != "_")
            for name in {*public, *outline.listed}:
                yield name, bindings[name].when if name in bindings else When.CONDITIONALLY

    def member(self, key: str, name: str) -> Member | None:
        if name == SELF:
            return self._describe(key)
        if name in self.listed.get(key, ()):
            return self.listed[key][name]
        if name[0] == "/" or not (outline := self.outline(key.partition(":")[0])):
            return None
        bound = self.bindings(key).get(name)
        if bound and (bound.when < When.TYPE_CHECKING or outline.is_dynamic):
            return Member(FOUND, self._target(key, name, bound.value))
        return Member(0) if ":" not in key and name in outline.possible else None

    def _describe(self, key: str) -> Member | None:
        module = key.partition(":")[0]
        if key and module not in self.sources:
            return None
        outline, table = self.outline(module), self._table(key)
        if not (outline and table):
            return Member(PRESENT | OPEN)
        if key == module:
            self.bindings(key)
            return Member(PRESENT | OPEN * (outline.forwards or key in self._open))
        ours = [base for base in table.bases if not self._is_foreign(module, base)]
        bases = [self._resolve(module, base) for base in ours]
        return Member(PRESENT | OPEN * (not all(bases)), " ".join(filter(None, bases)))

    def _is_foreign(self, module: str, expression: str) -> bool:
        """Whether it is a built-in, or is imported from another package."""
        if not expression:
            return False
        bound = self.bindings(module).get(expression.split(".")[1])
        is_import = bound and bound.value[:1] not in ("", ".") and ":" not in bound.value
        return not bound or bool(is_import and names.root_of(bound.value) not in self.sources)

    def _target(self, key: str, name: str, value: str) -> str:
        if (key, name) in self._resolving:  # as in `from . import sub`
            return ""
        self._resolving.add((key, name))
        try:
            return self._resolve(key, value)
        finally:
            self._resolving.remove((key, name))

    def _resolve(self, key: str, value: str) -> str:
        """The namespace that a binding's value is, or nothing."""
        if not value or ":" in value:
            return value
        first, *attributes = value.split(".")
        target = first.replace("/", ".") or key
        if first and target not in self.sources:
            return ""
        for name in attributes:
            member = self.member(target, name)
            if not (member and member.target):
                member = self.member(target, f"/{name}")
            if not (member and (target := member.target)):
                return ""
        return target
