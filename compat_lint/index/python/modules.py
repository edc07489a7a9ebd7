"""Find the project's modules by the names under which they are imported."""

import ast
import posixpath
import re
import sys
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import cached_property

from compat_lint.errors import UnreadableError
from compat_lint.evaluate.values import Ref
from compat_lint.index.python.bodies import Bodies
from compat_lint.index.python.parse import hidden_names
from compat_lint.index.python.scopes import Import, Module, Scope, any_within
from compat_lint.source import Source
from compat_lint.workspace.reads import Reads, name_node
from compat_lint.workspace.texts import Workspace

# Top-level names that never mean a module deep inside the project's own package.
OUTSIDE = frozenset((*sys.stdlib_module_names, "packaging", "pytest", "distutils"))
# A subpackage such as `ops/triton` is named after the backend that it is for, and is not that one.
BACKENDS = ("torch", "paddle", "triton", "cudnn")
SOURCE_FOLDERS = ("src", "python", "lib")
MAX_RECORDED_TEXT = 50_000  # characters
_PLAIN_ALL = re.compile(r"""\n__all__ = \[((?:\s*["']\w+["']\s*,)*(?:\s*["']\w+["'])?)\s*\]\r?\n""")
_SEARCH_PATH = re.compile(r"sys\.path\b|addsitedir|syspath_prepend")
_STAR = re.compile(r"import[\s\\]*\*")


class Trees:
    """What several looks at one list of files share, whichever of their texts change."""

    def __init__(self) -> None:
        self.parsed: dict[tuple[str, str], tuple[Module, Bodies]] = {}  # by path and text
        self.by_name: dict[str, list[str]] = {}
        self.found: dict[tuple[str, str], str | None] = {}  # by import and importing folder

    def __reduce__(self) -> tuple[object, ...]:
        return Trees, ()  # a process that is spawned parses for itself


class Modules:
    """`trees` lets several looks at a project share the modules whose text is the same."""

    def __init__(
        self, workspace: Workspace, trees: Trees | None = None, reads: Reads | None = None
    ) -> None:
        self.reads = reads or Reads()
        self.trees = trees
        self.workspace = workspace
        self.root = workspace.root
        self.paths = frozenset(workspace.paths("python"))
        self.consulted: set[str] = set()
        self.bodies: dict[str, Bodies] = {}
        self._loaded: dict[str, Module | None] = {}
        self._sources: dict[str, Source] = {}
        self._stars: dict[tuple[Module, str], list[ast.stmt]] = {}
        self._exported: dict[str, str | None] = {}
        self._found = trees.found if trees else {}

    def source(self, path: str) -> Source:
        if path not in self._sources:
            self._sources[path] = self.workspace.source(path)
        return self._sources[path]

    def load(self, path: str) -> Module:
        if not (module := self._loaded.get(path)):
            source, trees = self.source(path), self.trees.parsed if self.trees else {}
            if (path, source.text) not in trees:
                bodies = Bodies(source)
                trees[path, source.text] = Module(path, source, bodies.module()), bodies
            module, self.bodies[path] = trees[path, source.text]
            self._loaded[path] = module
        return module

    def require_parsed(self, module: Module, words: Collection[str]) -> None:
        """Raise if one of the words stands in code that the tree lacks."""
        if not hidden_names(module.tree).isdisjoint(words):
            raise UnreadableError("its syntax is newer than this Python")
        for node, error in self.bodies[module.path].broken:
            if any_within(module.positions_of(words), node):
                raise error

    def drop(self, path: str) -> None:
        self._stars = {key: found for key, found in self._stars.items() if key[0].path != path}
        self._sources.pop(path, None)
        self.bodies.pop(path, None)
        if (module := self._loaded.pop(path, None)) and not self.trees:
            module.release()

    def release(self) -> None:
        for module in filter(None, self._loaded.values()):
            module.release()

    def weight(self) -> int:
        return sum(bodies.weight for bodies in self.bodies.values())

    def _consult(self, path: str) -> None:
        if path not in self.consulted:
            self.consulted.add(path)
            try:
                text = self.source(path).text
                self.reads.consult(path, text if len(text) <= MAX_RECORDED_TEXT else None)
            except UnreadableError:
                self.reads.consult(path)

    def _resolved(self, importer: str, names: Iterable[str], file: str | None) -> str | None:
        """Record what a file's import was taken for, and the names that decided it."""
        self.reads.link(importer, *map(name_node, names), *filter(None, [file]))
        return file

    def _file_for(self, importer: str, stem: str) -> str | None:
        return self._resolved(importer, [stem.rpartition("/")[2]], self._file_of(stem))

    def defining(self, path: str, name: str) -> Module | None:
        """The module, if it can be read and may bind the name."""
        if path not in self.paths or self._loaded.get(path, True) is None:
            return None
        self._consult(path)
        try:
            text = self.source(path).text
            return self.load(path) if name in text or _STAR.search(text) else None
        except UnreadableError:
            self._loaded[path] = None
            return None

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        """Each module and folder, without a suffix, under its last name."""
        index = self.trees.by_name if self.trees else {}
        if index:
            return index
        stems = {path.rpartition(".")[0] for path in self.paths}
        folders = stems
        while folders := {folder.rpartition("/")[0] for folder in folders} - {""}:
            stems |= folders
        for stem in sorted(stems):
            index.setdefault(stem.rpartition("/")[2], []).append(stem)
        return index

    def _file_of(self, stem: str) -> str | None:
        """A folder without `__init__.py` is named as if it had one."""
        package = posixpath.join(stem, "__init__.py")
        for path in (package, f"{stem}.py", f"{package}i", f"{stem}.pyi"):
            if path in self.paths:
                return path
        return (
            package if not stem or stem in self._by_name.get(posixpath.basename(stem), ()) else None
        )

    def dotted(self, path: str) -> str:
        """A module's name with every folder above it, of which its import name is the end."""
        stem = path.rpartition(".")[0]
        return f"{self.root.name}/{stem}".removesuffix("/__init__").replace("/", ".")

    def is_sure(self, name: str, importer: str) -> bool:
        """Whether an absolute import can only mean the project's module that it was taken for."""
        parts, file = name.split("."), self.absolute(name, importer).file
        if not file or (parts[0] == self.root.name and "__init__.py" in self.paths):
            return True
        top = file.rpartition(".")[0].removesuffix("/__init__").rsplit("/", len(parts) - 1)[0]
        base = posixpath.dirname(top)
        if f"{top}.py" in self.paths and f"{top}/__init__.py" in self.paths:
            return False
        if posixpath.join(base, "__init__.py") in self.paths:
            # A vendored package that is put on the path, and names its own submodules in full.
            return importer.startswith(f"{top}/") and len(parts) > 2
        tops = [stem for stem in self._by_name[parts[0]] if self._file_of(stem) in self.paths]
        if tops[1:] and self.edits_search_path(importer) and not importer.startswith(f"{top}/"):
            return False
        rivals = [
            t for t in tops if t != top and f"{posixpath.dirname(t)}/__init__.py" not in self.paths
        ]
        if importer.startswith(f"{top}/") or base == posixpath.dirname(importer):
            return True
        is_on_path = importer.startswith(base) or posixpath.basename(base) in SOURCE_FOLDERS
        is_package = f"{top}/__init__.py" in self.paths
        return is_on_path and (not rivals or (is_package and not base))

    def edits_search_path(self, path: str) -> bool:
        """Whether a file may decide for itself where its imports are found."""
        return bool(_SEARCH_PATH.search(self.source(path).text))

    def exports(self, path: str, name: str) -> bool:
        """Whether a star import may take a name from a module."""
        return _is_public(self.load(path), name)

    def has_plain_exports(self, path: str) -> bool:
        """Whether the names that a star import takes from a module can be read off its text."""
        module = self.defining(path, "__all__")
        match module.scope.bindings.get("__all__") if module else None:
            case [ast.Assign(value=ast.List(items) | ast.Tuple(items))]:
                return all(isinstance(item, ast.Constant) for item in items)
            case others:
                return others is None

    def submodule(self, package: Ref, name: str) -> Ref:
        path = package.file or ""
        folder, _, file = path.rpartition("/")
        is_package = file.startswith("__init__.")
        found = self._file_for(path, posixpath.join(folder, name)) if is_package else None
        return Ref(f"{package.name}.{name}".lstrip("."), found)

    def absolute(self, name: str, importer: str) -> Ref:
        key = name, posixpath.dirname(importer)
        if key not in self._found:
            self._found[key] = self._nearest(name.split("."), key[1])
        return Ref(name, self._resolved(importer, name.split("."), self._found[key]))

    def _nearest(self, parts: list[str], near: str) -> str | None:
        """A top-level package wins; then one that is imported without the folders above it."""
        if parts[0] in OUTSIDE:
            return None
        if parts[0] == self.root.name and "__init__.py" in self.paths:
            return self._file_of("/".join(parts[1:]))
        ranked = []
        for top in self._by_name.get(parts[0], ()):
            base = posixpath.dirname(top)
            is_nested = posixpath.join(base, "__init__.py") in self.paths
            if is_nested and parts[0] in BACKENDS:
                continue
            is_package = f"{top}/__init__.py" in self.paths
            file = self._file_of("/".join([top, *parts[1:]]))
            # An installed package outranks a plain folder of its name, and a package of stubs.
            is_real = file in self.paths or (not is_nested and (is_package or base in ("", near)))
            is_real &= is_package or f"{top}/__init__.pyi" not in self.paths
            if file and is_real and (is_package or not is_nested or base == near):
                shared = len(posixpath.commonpath([top, near]))
                ranked.append(((file not in self.paths, is_nested, -shared, base.count("/")), file))
        ranked.sort()
        is_clear = len(ranked) == 1 or (ranked and ranked[0][0] != ranked[1][0])
        return ranked[0][1] if is_clear else None

    def imported_from(self, node: ast.ImportFrom, importer: str) -> Ref:
        if not node.level:
            return self.absolute(node.module or "", importer)
        folder = importer.split("/")[: -node.level]
        stem = "/".join([*folder, *filter(None, (node.module or "").split("."))])
        return Ref(stem.replace("/", "."), self._file_for(importer, stem))

    def is_sphinx_setup(self, path: str) -> bool:
        """Such a file runs only to build the docs."""
        return f"/{path}".endswith("/conf.py") and not self.top_package(path)

    def top_package(self, path: str) -> str:
        """The outermost of the packages around a file, if it is in one."""
        top, folder = "", posixpath.dirname(path)
        while folder and f"{folder}/__init__.py" in self.paths:
            top, folder = folder, posixpath.dirname(folder)
        return top

    def named(self, node: Import, alias: ast.alias, importer: str) -> list[Ref]:
        """The modules that importing one name loads. A name that none binds may be compiled."""
        if isinstance(node, ast.Import):
            return [self.absolute(alias.name, importer)]
        package = self.imported_from(node, importer)
        member = self.submodule(package, alias.name)
        home = self.defining(package.file, alias.name) if package.file else None
        is_bound = alias.name == "*" or (home and self.bindings(home.scope, alias.name))
        return [package] if is_bound and not member.file else [package, member]

    def loaded_by(self, node: Import, importer: str) -> list[str]:
        """The project's files that a statement names."""
        refs = (ref for alias in node.names for ref in self.named(node, alias, importer))
        return [ref.file for ref in refs if ref.file in self.paths]

    def _may_export(self, path: str, name: str) -> bool:
        """A plain `__all__` is read without a parse: one package can star-import hundreds."""
        if path not in self._exported and path in self.paths:
            self._consult(path)
            self._exported[path] = None
            with suppress(UnreadableError):
                text = self.source(path).text
                if text.count("__all__") == 1 and (match := _PLAIN_ALL.search(text)):
                    self._exported[path] = match[1]
        listed = self._exported.get(path)
        return listed is None or name in listed

    def bindings(self, scope: Scope, name: str) -> list[ast.stmt]:
        """The statements that bind a name in a scope, star imports included."""
        stars = [] if scope.parent else self.stars_binding(scope.module, name, set())
        return [*scope.bindings.get(name, ()), *stars]

    def stars_binding(self, module: Module, name: str, seen: set[str]) -> list[ast.stmt]:
        """The star imports that bring in a name, unless its own definition follows them."""
        if "*" not in module.scope.bindings:
            return []
        if (module, name) in self._stars:
            return self._stars[module, name]
        own = module.scope.bindings[name] if module.scope.owns(name) else []
        hidden_until = own[0].lineno if own and own[0].col_offset == 0 else 0
        is_outermost, found = not seen, list[ast.stmt]()
        seen.add(module.path)
        for node in module.scope.bindings["*"]:
            assert isinstance(node, ast.ImportFrom)
            path = (
                self.imported_from(node, module.path).file if node.lineno > hidden_until else None
            )
            is_possible = path and path not in seen and self._may_export(path, name)
            other = self.defining(path, name) if path and is_possible else None
            if (
                other
                and _is_public(other, name)
                and (name in other.scope.bindings or self.stars_binding(other, name, seen))
            ):
                found.append(node)
        if is_outermost:
            self._stars[module, name] = found
        return found


def _is_public(module: Module, name: str) -> bool:
    match module.scope.bindings.get("__all__"):
        case None:
            return not name.startswith("_")
        case [ast.Assign(value=ast.List(items) | ast.Tuple(items))]:
            return any(not isinstance(item, ast.Constant) or item.value == name for item in items)
    return True
