"""Who uses a module's top-level name, anywhere in the project."""

import ast
import re
from collections.abc import Callable, Collection, Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

from compat_lint.errors import UnreadableError
from compat_lint.evaluate.values import Ref
from compat_lint.index.python.flow import is_handled
from compat_lint.index.python.modules import OUTSIDE
from compat_lint.index.python.parse import hidden_names
from compat_lint.index.python.references import ANY, Access, Reference, References
from compat_lint.index.python.resolver import Global, Resolver
from compat_lint.index.python.scopes import Import, Scope
from compat_lint.index.python.search import (
    computes_imports,
    imports_any,
    may_compute,
    may_hold,
    stem_of,
)
from compat_lint.index.words import Words

_NAME = re.compile(r"(?<![.\w])[^\W\d]\w*")
_EVALUATES = re.compile(r"(?i)eval|exec|cast|type|timeit|timer|repeat|query|compile|ref")
_CODE_WORDS = re.compile(r"""\b(not|and|or|in|is|if|else)\b|\[['"].*\]""")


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


@lru_cache(maxsize=16384)
def names_read(scope: Scope, *, with_strings: bool = True) -> frozenset[str]:
    """What a scope may read: in code, strings that are code, doctests and type comments."""
    module, names = scope.module, hidden_names(scope.module.tree)
    given: set[ast.expr] = set()  # a dotted name in a call, as in a patch, is one to import
    for node in ast.walk(scope.node):
        match node:
            case ast.Call(ast.Attribute(_, callee) | ast.Name(callee), args):
                given.update(() if _EVALUATES.search(callee) else args)
            case ast.Constant(str(text)) if node in given and re.fullmatch(r"\w+\.[\w.*]+", text):
                pass
            case ast.Name(name, ast.Load() | ast.Del()) | ast.AugAssign(ast.Name(name)):
                names.add(name)
            case ast.Global(declared) | ast.Nonlocal(declared):
                names.update(declared)
            case ast.Constant(str(text)) if with_strings and ">>>" in text:
                names.update(*map(_NAME.findall, re.findall(r"(?:>>>|\.\.\.) .*", text)))
            case ast.Constant(str(text)) if with_strings:
                is_prose = re.search(r"\w \w", _CODE_WORDS.sub("-", text))
                names.update(() if is_prose else _NAME.findall(text))
    return frozenset(
        names.union(*map(_NAME.findall, re.findall(r"#\s*type:.*", module.source.text)))
    )


class Users:
    def __init__(self, resolver: Resolver) -> None:
        self.resolver = resolver
        self.modules = resolver.modules
        self.contents = list(self.modules.workspace.contents("python"))

    @cached_property
    def _computing(self) -> set[str]:
        return {path for path, data in self.contents if data and computes_imports(data)}

    def references(self, path: str, words: Collection[str]) -> References:
        module = self.modules.load(path)
        found = References(self.resolver, module, words)
        self.modules.require_parsed(module, words)
        return found

    def of(self, names: Collection[Global]) -> dict[Global, list[Use]]:
        """Every use, in the name's own module too."""
        uses: dict[Global, list[Use]] = {name: [] for name in names}
        is_ours = {name: self._is_ours(name) for name in names}
        by_key: dict[str, list[int]] = {}  # the names for each word, and for each path
        for index, name in enumerate(listed := list(names)):
            for key in (name.name, stem_of(name.path), name.path):
                by_key.setdefault(key, []).append(index)
        words = Words({word for name in names for word in (name.name, stem_of(name.path)) if word})
        for path, data in self.contents:
            keys = {path, *(word for _, _, word in words.find(data or b""))}
            keys.update(by_key if path in self._computing else ())
            near = (listed[i] for i in sorted({i for key in keys for i in by_key.get(key, ())}))
            wanted = [n for n in near if _may_use(path, data or b"", n, is_ours[n])]
            wanted = list(names) if data is None else wanted
            for name, use in self._uses_in(path, wanted, is_ours) if wanted else ():
                uses[name].append(use)
        for path in filter(self.modules.workspace.exists, ("pyproject.toml", "setup.cfg")):
            data = self.modules.workspace.data(path) or b""
            for name in (n for n in names if f"{stem_of(n.path)}:{n.name}".encode() in data):
                uses[name].append(Use(path, 1))  # an entry point
        return uses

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
        words = [str(alias.asname).encode() for alias in node.names]
        texts = ((data, user == path) for user, data in self.contents)
        return all(d is not None and d.count(w) <= is_own for d, is_own in texts for w in words)

    def _holding(self, pattern: bytes, word: str, owner: str) -> Iterator[Use]:
        """The references to a word in the files that match a pattern."""
        search = re.compile(pattern).search
        for path, data in self.contents:
            try:
                if data is None or (word.encode() in data and search(data)):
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
        for path, data in self.contents:
            if data and word.encode() in data and _may_pass_on(data, word.encode()):
                try:
                    references = self.references(path, [word]).found
                except UnreadableError as error:
                    return Use(path, error.line)
                for found in references:
                    if found.access is Access.WRITE and not found.name and found.may_be_in(module):
                        return Use(path, found.node.lineno, found)
        return None

    def reaching(self, submodule: str) -> Use | None:
        """Code that gets at a submodule through its package, without importing it."""
        parent, _, name = submodule.rpartition(".")
        last, word = (re.escape(text.rpartition(".")[2]).encode() for text in (parent, name))
        # `parent.name` outside an import, the name in quotes, or `.name` if the parent is renamed.
        ways = rb"""\.NAME\b(?![\w.]* import)|(, |(\.__dict__|\))\S*)["']NAME| as (?s:.*)\.NAME\b"""
        ways = ways.replace(b"NAME", word)
        for use in self._holding(rb"%s(%s)" % (last, ways), name, last.decode()) if parent else ():
            if self.modules.is_sphinx_setup(use.path) and submodule.partition(".")[0] in OUTSIDE:
                continue
            if not (found := use.reference):
                return use
            nodes = (*found.scope.node.body, *found.scope.module.tree.body)
            aliases = (a for node in nodes if isinstance(node, ast.Import) for a in node.names)
            is_loaded = any(f".{submodule}".endswith(f".{a.name}") for a in aliases if not a.asname)
            if found.access is not Access.IMPORT and found.may_be_in(parent) and not is_loaded:
                return use
        return None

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
        for path, data in self.contents:
            if data and word in data and (match := search(data)):
                return Use(path, data.count(b"\n", 0, match.start()) + 1)
        return None

    def trying(self, path: str) -> Use | None:
        """An import of a module that opens a `try`, and so waits for it to fail."""
        word = re.escape(stem_of(path)).encode()
        pattern = re.compile(rb"try:\s+(?:(?:from|import) .*\s+)*?(?:from|import) .*\b%s\b" % word)
        for user, data in self.contents:
            if data and b"try:" in data and user != path and (match := pattern.search(data)):
                return Use(user, data.count(b"\n", 0, match.end()) + 1)
        return None


def _may_pass_on(data: bytes, word: bytes) -> bool:
    """Whether a module's name, or an alias of it, stands as a value or with its namespace."""
    names = {word, *re.findall(rb"%s\s+as\s+(\w+)" % word, data)}
    ends = rb"%s(\s*[,)\]}]|\.__dict__|[ \t]*[\r\n#])"
    found = (match.start() for name in names for match in re.finditer(ends % name, data))
    heads = (data[data.rfind(b"\n", 0, start) + 1 : start].lstrip() for start in found)
    return not all(head.startswith((b"import ", b"from ", b"#")) for head in heads)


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
    is_source = re.search(rb"%s\s+import\b" % re.escape(stem), data)
    return bool(is_source and imports_any(data, [name.name])) or may_hold(data, path, name.path)
