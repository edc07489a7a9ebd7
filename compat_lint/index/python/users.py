"""Who uses a module's top-level name, anywhere in the project."""

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from compat_lint.errors import UnreadableError
from compat_lint.evaluate.values import Ref
from compat_lint.index.python.flow import is_handled
from compat_lint.index.python.modules import OUTSIDE
from compat_lint.index.python.references import ANY, Access, Reference, References
from compat_lint.index.python.resolver import Global, Resolver
from compat_lint.index.python.scopes import Import, Scope, imported_as
from compat_lint.index.python.search import (
    computes_imports,
    imports_any,
    may_compute,
    may_hold,
    stem_of,
)
from compat_lint.workspace.identifiers import Kind, is_prose

ImportedName = tuple[ast.stmt, str]  # an import statement, and one of the names that it binds


class Use(NamedTuple):
    """Without a reference, the file is no Python that can be read, and may do anything."""

    path: str
    line: int
    reference: Reference | None = None

    @property
    def is_sure(self) -> bool:
        """Whether code spells both the name and its module."""
        return bool(self.reference and self.reference.name and self.reference.owner)

    @property
    def is_export(self) -> bool:
        """Whether it is an entry of `__all__`."""
        found = self.reference
        return bool(
            found
            and found.owner
            and found.access is Access.IMPORT
            and isinstance(found.node, ast.Constant)
        )

    @property
    def is_star(self) -> bool:
        return bool(self.reference and self.reference.name == "*")

    @property
    def is_plain(self) -> bool:
        """Whether it surely reads, imports or exports the name, and does no more."""
        found = self.reference
        is_text = found and isinstance(found.node, ast.Constant) and not self.is_export
        is_read = (
            found and found.access is not Access.WRITE and not isinstance(found.node, ast.Call)
        )
        return self.is_sure and bool(is_read) and not is_text

    @property
    def is_in_code(self) -> bool:
        """Whether an expression names it, other than in a string or by a computed name."""
        found = self.reference
        return bool(found and found.name and not isinstance(found.node, ast.Constant | Import))


class Users:
    def __init__(self, resolver: Resolver) -> None:
        self.resolver = resolver
        self.modules = resolver.modules
        self.index = self.modules.workspace.identifiers
        self._reaching: dict[str, list[Use]] = {}

    def files_with(self, text: str) -> Iterator[tuple[str, bytes | None]]:
        """The Python files that spell each identifier of a text."""
        return ((path, self.index.data(path)) for path in self.index.files_with(text, "python"))

    @cached_property
    def computing(self) -> list[str]:
        """The files that import a module by a computed name."""
        importers = {*self.files_with("import_module"), *self.files_with("__import__")}
        return sorted(path for path, data in importers if data and computes_imports(data))

    def references(self, path: str, words: Collection[str]) -> References:
        module = self.modules.load(path)
        found = References(self.resolver, module, words)
        self.modules.require_parsed(module, words)
        return found

    def of(self, names: Collection[Global]) -> dict[Global, list[Use]]:
        """Every use, in the name's own module too."""
        uses: dict[Global, list[Use]] = {name: [] for name in names}
        is_ours = {name: self._is_ours(name) for name in names}
        wanted: dict[str, list[Global]] = defaultdict(list)  # by the file that may use them
        for name in names:
            near = {name.path, *self.computing}
            for word in filter(None, (name.name, stem_of(name.path))):
                near.update(self.index.files_with(word, "python"))
            for path in near:
                data = self.index.data(path)
                if data is None or _may_use(path, data, name, is_ours[name]):
                    wanted[path].append(name)
        for path in sorted(wanted):
            for name, use in self._uses_in(path, wanted[path], is_ours):
                uses[name].append(use)
        for name in names:
            uses[name] += self._in_other_files(name, is_ours[name])
        return uses

    def _in_other_files(self, name: Global, is_ours: bool) -> Iterator[Use]:
        """Where no syntax tree can tell, a file that spells a name and its module uses it."""
        module = self.modules.load(name.path)
        is_defined = not all(
            isinstance(n, Import) for n in module.scope.bindings.get(name.name, ())
        )
        is_offered = is_defined or (is_ours and name.path.endswith("__init__.py"))
        links = self.index.links_to(name.path)  # under which an import is not followed
        kinds: list[Kind] = ["cpp", "cmake", "other"]
        if links:
            kinds.append("python")
        stems = {self.modules.dotted(name.path).rpartition(".")[2]}
        stems.update(stem_of(link) for link in links if link.endswith(".py"))
        for stem in sorted(stems):
            for path in self.index.files_with(f"{stem} {name.name}", *kinds):
                data = self.index.data(path)
                if path == name.path or (is_prose(path) and b">>>" not in (data or b">>>")):
                    continue
                if data is None:
                    yield Use(path, 1)
                elif (is_offered and not is_prose(path)) or _takes(data, stem, name.name):
                    yield Use(path, data.count(b"\n", 0, data.find(name.name.encode())) + 1)

    def everywhere(
        self, names: Collection[Global], is_enough: Callable[[Global, Use], bool] = lambda *_: False
    ) -> dict[Global, list[Use]]:
        """Also the uses of each name in the modules that import it, and so pass it on.

        A name is followed no further once one of its uses `is_enough`.
        """
        uses: dict[Global, list[Use]] = {name: [] for name in names}
        queue = seen = {(name, name) for name in names}
        while queue:
            found, later = self.of(sorted({alias for _, alias in queue})), set()
            for name, alias in sorted(queue):
                uses[name] += found[alias]
                later |= {
                    (name, each) for use in found[alias] for each in _passed_on(use, alias.name)
                }
            done = {name for name in names if any(is_enough(name, use) for use in uses[name])}
            queue, seen = {pair for pair in later - seen if pair[0] not in done}, seen | later
        return uses

    def _is_ours(self, name: Global) -> bool:
        """Whether the project defines it. Nobody takes `os` or `torch` from a module by chance."""
        scope = self.modules.load(name.path).scope
        targets = self.resolver.resolve(ast.Name(name.name), scope)
        return not targets or any(isinstance(target, Global) for target in targets)

    def _uses_in(
        self, path: str, wanted: list[Global], is_ours: dict[Global, bool]
    ) -> Iterator[tuple[Global, Use]]:
        words = {word for name in wanted for word in (name.name, stem_of(name.path)) if word}
        try:
            references = self.references(path, words).found
        except UnreadableError as error:
            yield from ((name, Use(path, error.line)) for name in wanted)
            return
        strings = {found.name for found in references if found.access is Access.STRING}
        texts = {
            found.name for found in references if found.access in (Access.STRING, Access.IMPORT)
        }
        by_name: dict[str, list[int]] = {}
        for index, found in enumerate(references):
            by_name.setdefault(found.name, []).append(index)
        for name in wanted:
            module = self.modules.dotted(name.path)
            nodes = self.modules.load(name.path).scope.bindings.get(name.name, ())
            is_defined = not all(isinstance(node, Import) for node in nodes)
            indexes = {i for key in (name.name, ANY, "*") for i in by_name.get(key, ())}
            for found in (references[index] for index in sorted(indexes)):
                if found.access is Access.WRITE and self._is_idle_alias(found.node, path):
                    continue
                is_all = found.name == ANY or (found.name == "*" and self.modules.exports(*name))
                is_forwarding = getattr(found.scope.node, "name", "") == "__getattr__"
                if found.name == ANY and path != name.path and not (is_ours[name] or is_forwarding):
                    is_all = path in self.index.files_with(name.name, "python")
                is_here = found.may_be_in(module) and (is_all or found.name == name.name)
                is_anywhere = found.owner == ANY and found.name == name.name
                # A string with the name of a definition is about that, not about its importers.
                is_text = found.access in (Access.STRING, Access.IMPORT)
                is_beside = stem_of(name.path) in (texts if is_ours[name] else strings)
                is_meant = is_defined if is_text else is_ours[name]
                if is_here or (is_anywhere and (is_meant or is_beside)):
                    yield name, Use(path, found.node.lineno, found)

    def _is_idle_alias(self, node: ast.AST, path: str) -> bool:
        """Whether it is an import under new names, which nothing else spells."""
        if not isinstance(node, Import) or not all(alias.asname for alias in node.names):
            return False
        for word in (str(alias.asname) for alias in node.names):
            for user, data in self.files_with(word):
                if data is None or user != path or data.count(word.encode()) > 1:
                    return False
        return True

    def _holding(self, pattern: bytes, word: str, owner: str) -> Iterator[Use]:
        """The references to a word in the files that match a pattern."""
        search = re.compile(pattern).search
        for path, data in self.files_with(word):
            try:
                if data is None or search(data):
                    found = self.references(path, [word, owner]).found
                    yield from (Use(path, r.node.lineno, r) for r in found if r.name == word)
            except UnreadableError as error:
                yield Use(path, error.line)

    def setting(self, owner: Ref | None, attribute: str) -> Use | None:
        """Code that sets, deletes or patches a module's attribute. No owner stands for any."""
        module = owner and (self.modules.dotted(owner.file) if owner.file else owner.name)
        ways = rb"""\.NAME\b\s*(\W{0,2}=(?!=)|[,:])|del .*\.NAME\b|NAME["']|patch\.multiple"""
        ways += rb"|[_)]\.update\("
        for use in self._holding(ways.replace(b"NAME", attribute.encode()), attribute, attribute):
            found = use.reference
            if not found:
                return use
            is_there = not module or found.owner == ANY or found.may_be_in(module)
            if found.access is Access.WRITE and found.owner != "self" and is_there:
                return use
        return None

    def setting_any(self, owner: Ref) -> Use | None:
        """Code that can set any attribute of a module: it computes the name, or passes it on."""
        module = self.modules.dotted(owner.file) if owner.file else owner.name
        word = module.rpartition(".")[2]
        for path, data in self.files_with(word):
            if data and _may_pass_on(data, word.encode()):
                try:
                    references = self.references(path, [word]).found
                except UnreadableError as error:
                    return Use(path, error.line)
                for found in references:
                    if found.access is Access.WRITE and not found.name and found.may_be_in(module):
                        return Use(path, found.node.lineno, found)
        return None

    def reaching(self, submodule: str, removed: Collection[ImportedName]) -> Iterator[Use]:
        """Code that gets at a submodule through its package, with no import of it that stays."""
        if submodule not in self._reaching:
            self._reaching[submodule] = list(self._reaches(submodule))
        for use in self._reaching[submodule]:
            imports = _imports_of(use.reference.scope, submodule) if use.reference else ()
            if all(each in removed for each in imports):
                yield use

    def _reaches(self, submodule: str) -> Iterator[Use]:
        parent, _, name = submodule.rpartition(".")
        last = parent.rpartition(".")[2]
        for path, data in self.files_with(f"{last} {name}") if parent else ():
            if self.modules.is_sphinx_setup(path) and submodule.partition(".")[0] in OUTSIDE:
                continue
            if data and not _may_read_member(data, last, name):
                continue
            try:
                references = self.references(path, [name, last]).found
            except UnreadableError as error:
                yield Use(path, error.line)
                continue
            for found in references:
                is_read = found.name == name and found.access is not Access.IMPORT
                is_a_label = getattr(found.node, "value", "") == submodule  # as "html.parser"
                if is_read and not is_a_label and found.may_be_in(parent):
                    yield Use(path, found.node.lineno, found)

    def handling(self, function: str) -> Use | None:
        """A call of any function of this name, under a handler that may wait for an import."""
        handlers = rb"ImportError|ModuleNotFound|except(:| \w*Exception)"
        for use in self._holding(handlers, function, function):
            if not use.reference or is_handled(use.reference.node, use.reference.scope):
                return use
        return None

    def matching(self, word: bytes, pattern: bytes = b"") -> Use | None:
        """The first place where a word stands, with a pattern after it."""
        search = re.compile(re.escape(word) + pattern).search
        for path, data in self.files_with(word.decode()):
            if data and word in data and (match := search(data)):
                return Use(path, data.count(b"\n", 0, match.start()) + 1)
        return None

    def trying(self, path: str, package: str) -> Use | None:
        """A `try` that waits for a module's import of a package to fail, also through others."""
        queue = [path]
        for module in queue:
            if use := self._trying(module):
                return use
            imports = re.compile(
                rb"(?m)^(from|import) .*\b%s\b" % re.escape(stem_of(module)).encode()
            ).search
            for user, data in self.files_with(stem_of(module)):
                if data and user not in queue and package.encode() not in data and imports(data):
                    queue.append(user)
        return None

    def _trying(self, path: str) -> Use | None:
        """An import of a module that opens a `try`."""
        word = re.escape(stem_of(path)).encode()
        pattern = re.compile(rb"try:\s+(?:(?:from|import) .*\s+)*?(?:from|import) .*\b%s\b" % word)
        for user, data in self.files_with(f"try {stem_of(path)}"):
            if data and user != path and (match := pattern.search(data)):
                return Use(user, data.count(b"\n", 0, match.end()) + 1)
        return None


def _may_read_member(data: bytes, owner: str, name: str) -> bool:
    """`owner.name` outside an import, under any alias of the owner, or the name in quotes."""
    spelt = re.escape(owner).encode()
    owners = b"|".join({spelt, *re.findall(rb"%s\s+as\s+(\w+)" % spelt, data)})
    member = rb"""\.NAME\b|(, |(\.__dict__|\))\S*)["']NAME""".replace(
        b"NAME", re.escape(name).encode()
    )
    starts = (match.start() for match in re.finditer(rb"(%s)(%s)" % (owners, member), data))
    return _any_in_code(data, starts)


def _any_in_code(data: bytes, offsets: Iterable[int]) -> bool:
    """Whether one of them is on a line that is neither an import nor a comment."""
    heads = (data[data.rfind(b"\n", 0, offset) + 1 : offset].lstrip() for offset in offsets)
    return not all(head.startswith((b"import ", b"from ", b"#")) for head in heads)


def _imports_of(scope: Scope, submodule: str) -> Iterator[ImportedName]:
    """The imports of a scope or of its module that are sure to load a submodule."""
    for node in (*scope.node.body, *scope.module.tree.body):
        prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
        is_relative = isinstance(node, ast.ImportFrom) and node.level
        if not isinstance(node, Import) or is_relative:
            continue
        for alias in node.names:
            parts = f"{prefix}{alias.name}".split(".")
            loaded = (".".join(parts[:end]) for end in range(2, len(parts) + 1))
            if any(f".{submodule}".endswith(f".{name}") for name in loaded):
                yield node, imported_as(alias)


def _takes(data: bytes, module: str, name: str) -> bool:
    """`module.name`, `module:name` as in an entry point, or `from module import name`."""
    stem, word = re.escape(module).encode(), re.escape(name).encode()
    if re.search(rb"%s[.:]%s\b" % (stem, word), data):
        return True
    return bool(re.search(rb"%s\s+import\b" % stem, data)) and imports_any(data, [name])


def _may_pass_on(data: bytes, word: bytes) -> bool:
    """Whether a module's name, or an alias of it, stands as a value or with its namespace."""
    names = {word, *re.findall(rb"%s\s+as\s+(\w+)" % word, data)}
    ends = rb"%s(\s*[,)\]}]|\.__dict__|[ \t]*[\r\n#])"
    return _any_in_code(data, (m.start() for name in names for m in re.finditer(ends % name, data)))


def _passed_on(use: Use, name: str) -> Iterator[Global]:
    """The top-level names that an import of a name binds."""
    found = use.reference
    if found and isinstance(found.node, ast.ImportFrom) and not found.scope.parent:
        for alias in (alias for alias in found.node.names if alias.name in (name, "*")):
            yield Global(use.path, alias.asname or name)


def _may_use(path: str, data: bytes, name: Global, is_ours: bool) -> bool:
    stem, word = stem_of(name.path).encode(), name.name.encode()
    if path == name.path or (word in data and (is_ours or b"%s.%s" % (stem, word) in data)):
        return True
    if may_compute(data, path, name.path):
        return True
    if stem not in data:
        return False
    if b"exec(" in data and b"%s.py" % stem in data:
        return True
    return _takes(data, stem_of(name.path), name.name) or may_hold(data, path, name.path)
