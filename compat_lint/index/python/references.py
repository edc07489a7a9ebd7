"""The places where a module reads, passes on or sets the top-level names of any module."""

import ast
import re
from collections.abc import Collection
from enum import Enum, auto
from functools import cached_property
from itertools import product
from typing import NamedTuple

from compat_lint.evaluate.values import Ref
from compat_lint.index.python.computed import modules_meant
from compat_lint.index.python.modules import OUTSIDE
from compat_lint.index.python.resolver import COMPUTED, Global, Resolver
from compat_lint.index.python.scopes import Import, Module, Scope, dotted_name, imported_as
from compat_lint.index.python.search import computes_imports, stem_of
from compat_lint.index.python.usage import is_only_read, is_only_tested, parents_in

ANY = ""  # an owner or a name that is known only at run time

_SETTERS = re.compile(
    r"(^|\.)(setattr|delattr|__setattr__|setitem|delitem|patch(\.object|\.multiple|\.dict)?)$"
)
_READERS = re.compile(
    r"builtins\.((get|has)attr|dir|isinstance|print|repr|str)|inspect\..*|.*\.reload"
)
_REFLECTIVE = (
    "globals", "vars", "locals", "exec", "eval", "sys.modules", "__dict__", "__globals__",
    "f_globals", "setattr", "delattr", "__setattr__", "patch", "import_module", "__import__",
    "setitem", "importorskip",
)  # fmt: skip
_INSPECTING = ("getattr", "hasattr", "dir", "getmembers")
_NOTHING = ast.Constant(None)
_HOLDER = re.compile(r"(\w+) = [\w.]*import_module\(")  # a variable that the resolver follows
_DOTTED = re.compile(r"[\w.:]+")


class Access(Enum):
    TEST = auto()  # only its truth is taken
    READ = auto()
    ESCAPE = auto()  # its value goes where it could be changed in place
    IMPORT = auto()
    STRING = auto()  # a string spells it
    WRITE = auto()


class Reference(NamedTuple):
    """`owner` is the dotted name of a module, or as much of its end as the code spells."""

    access: Access
    owner: str
    name: str
    node: ast.expr | ast.stmt
    scope: Scope
    has_member: bool = False  # only one of its attributes is read
    key: ast.expr | None = None  # what gives the name in `setattr(owner, key, value)`

    def may_be_in(self, module: str) -> bool:
        is_ours = self.owner.partition(".")[0] not in OUTSIDE
        return module == self.owner or (is_ours and module.endswith(f".{self.owner}"))


class References:
    """`found` covers the statements that hold one of the words, or that use reflection."""

    def __init__(self, resolver: Resolver, module: Module, words: Collection[str]) -> None:
        self.resolver = resolver
        self.modules = resolver.modules
        self.path = module.path
        self.own = self.modules.dotted(module.path)
        self.found: list[Reference] = []
        self._patches_by_text = self._patches_a_variable = self._imports_by_text = False
        text = module.source.text
        self._executes = "exec(" in text
        self._edits_search_path = self.modules.edits_search_path(module.path)
        present = (word for word in words if word in text)
        aliases = (re.findall(rf"{re.escape(word)}\s+as\s+(\w+)", text) for word in present)
        self.words = set(words).union(*aliases)
        self._holders = set(_HOLDER.findall(text)) if "import_module" in text else set()
        self.words |= self._holders
        self.patchers = re.findall(r"patch\s+as\s+(\w+)", text)
        self._computes = computes_imports(module.source.data)
        inspecting = _INSPECTING if self._computes else ()
        positions = module.positions_of([*self.words, *self.patchers, *_REFLECTIVE, *inspecting])
        is_lazy = "__getattr__" in text  # then its exports may come from any module
        for statement, scope in module.statements_at(positions):
            self.scope, self.parents = scope, parents_in(statement)
            if isinstance(statement, Import):
                self._import(statement)
            exports = set() if is_lazy else _listed_exports(statement)
            for node in self.parents:
                if isinstance(node, ast.Constant) and isinstance(node.value, str):
                    if node in exports:
                        self._add(Access.IMPORT, self.own, node.value, node)
                    else:
                        self._string(node, node.value)
                elif isinstance(node, ast.Name | ast.Attribute | ast.Subscript | ast.Call):
                    self._reflection(node)
                    self._name(node)

    @property
    def patches_blindly(self) -> bool:
        """Whether it sets something whose dotted name is known only at run time."""
        return self._patches_a_variable or self.sets_blindly

    @cached_property
    def sets_blindly(self) -> bool:
        """Whether it sets something in a module that it names only at run time."""
        sets_anything = any(found[:3] == (Access.WRITE, ANY, ANY) for found in self.found)
        return self._patches_by_text or (self._imports_by_text and sets_anything)

    def _add(self, access: Access, owner: str, name: str, node: ast.expr | ast.stmt) -> None:
        owner, name = (ANY if COMPUTED in text else text for text in (owner, name))
        parent = self.parents.get(node)
        has_member = isinstance(parent, ast.Attribute) and isinstance(parent.ctx, ast.Load)
        self.found.append(Reference(access, owner, name, node, self.scope, has_member))

    def _setter_of(self, node: ast.AST) -> str:
        """The spelling of a call's function, if that is `setattr`, `patch` or one of their kin."""
        first, dot, rest = dotted_name(getattr(node, "func", _NOTHING)).partition(".")
        spelt = ("patch" if first in self.patchers else first) + dot + rest
        return spelt if _SETTERS.search(spelt) else ""

    def _dotted(self, ref: Ref) -> str:
        """After an edit of `sys.path`, an import may mean any module whose name ends so."""
        if not ref.file or (ref.name and self._edits_search_path):
            return ref.name
        return self.modules.dotted(ref.file)

    def _owners(self, node: ast.expr) -> list[str]:
        targets = self.resolver.resolve(node, self.scope)
        return [self._dotted(t) if isinstance(t, Ref) else ANY for t in targets] or [ANY]

    def _meant(self, node: ast.expr) -> list[str]:
        return modules_meant(self.resolver, node, self.scope) if self._computes else []

    def _import(self, node: Import) -> None:
        for alias in (a for a in node.names if a.name.rpartition(".")[2] in (*self.words, "*")):
            if isinstance(node, ast.ImportFrom):
                package = self.modules.imported_from(node, self.path)
                self._add(Access.IMPORT, self._dotted(package), alias.name, node)
                if alias.asname and not self.scope.parent:  # others can take it by its new name
                    self._add(Access.ESCAPE, self._dotted(package), alias.name, node)
            if self.path.endswith("__init__.py") and not self.scope.parent:
                # A module that a package offers under another name can be set through that one.
                for ref in self.resolver.resolve(ast.Name(name := imported_as(alias)), self.scope):
                    dotted = self._dotted(ref) if isinstance(ref, Ref) and ref.file else ""
                    if "." in dotted and not dotted.endswith(f".{name}"):
                        self._add(Access.WRITE, dotted, ANY, node)

    def _string(self, node: ast.Constant, text: str) -> None:
        """`"pkg.ops.Table.size"` spells `pkg.ops.Table` too. A patch's target has its own entry."""
        if text.endswith(".py") and self._executes:  # which makes the file's names its own
            self._add(Access.READ, stem_of(text), ANY, node)
        if not _DOTTED.fullmatch(text):
            for word in self.words.intersection(
                re.findall(r"\w+", text) if "import " in text else ()
            ):
                self._add(Access.IMPORT, ANY, word, node)  # code for another process
            return
        parts, setter = text.replace(":", ".").split("."), self._setter_of(self.parents[node])
        is_target = setter and not setter.endswith(("dict", "item"))
        for end in range(2, len(parts)):
            self._spelt(Access.ESCAPE, ".".join(parts[:end]), node)
        is_a_word = len(parts) == 2 and not parts[1]  # as in f"module.{name}"
        if not (is_target or is_a_word):
            self._spelt(Access.STRING, ".".join(parts), node)

    def _reflection(self, node: ast.expr) -> None:
        match node:
            case (
                ast.Attribute(owner, "__dict__")
                | ast.Call(ast.Name("vars"), [owner])
                | ast.Attribute(owner, "__class__", ast.Store())
            ):
                self._namespace([*self._owners(owner), *self._meant(owner)], node)
            case ast.Attribute(_, "__globals__" | "f_globals"):
                self._patches_by_text = True
                self._namespace([ANY], node)
            case ast.Call(ast.Name("globals" | "vars" | "locals" as function), []):
                self._namespace([self.own] * (function == "globals" or not self.scope.parent), node)
            case ast.Call(ast.Name("exec" | "eval" as function), [_, *_]):
                self._add(Access.WRITE if function == "exec" else Access.READ, self.own, ANY, node)
            case ast.Call(_, args, keywords) if setter := self._setter_of(node):
                self._setter(
                    node, setter, [*args, *(keyword.value for keyword in keywords), _NOTHING]
                )
            case ast.Call(ast.Name(reader) | ast.Attribute(_, reader), [owner, *rest]) if (
                reader in _INSPECTING
            ):
                is_named = rest and reader.endswith("attr")
                name = self.resolver.text(rest[0], self.scope) if is_named else ANY
                for dotted in self._meant(owner):
                    self._add(Access.READ, dotted, name, node)
            case ast.Subscript(table, key, ast.Store()) if self._owners(table) == ["sys.modules"]:
                name = self.resolver.text(key, self.scope)
                self._add(Access.WRITE, name, ANY, node)
                self._spelt(Access.WRITE, name, node)

    def _name(self, node: ast.expr) -> None:
        """A use of one of the words, and what happens to the definition or module behind it."""
        is_stored = isinstance(getattr(node, "ctx", None), ast.Store | ast.Del)
        is_read = not is_stored or isinstance(self.parents[node], ast.AugAssign)
        match node:
            case ast.Attribute(_, name) | ast.Name(name) if name not in self.words:
                return
            case ast.Attribute(owner, name):
                for dotted in ["self"] if _is_instance(owner) else self._owners(owner):
                    self._add(Access.WRITE if is_stored else self._access(node), dotted, name, node)
            case ast.Name(name, context):
                if (is_read or isinstance(context, ast.Del)) and not self.scope.home_of(
                    name
                ).parent:
                    self._add(self._access(node), self.own, name, node)
            case ast.Call(spelt) | ast.Subscript(spelt):
                if not re.search(r"import|sys\.modules|getattr", callee := dotted_name(spelt)):
                    return
                self._imports_by_text |= callee != "getattr" and self._owners(node) == [ANY]
        for target in self.resolver.resolve(node, self.scope) if is_read else ():
            if isinstance(target, Global):
                self._add(self._access(node), self.modules.dotted(target.path), target.name, node)
            else:
                self._module(self._dotted(target), node)

    def _access(self, node: ast.expr) -> Access:
        match self.parents[node]:
            case ast.Attribute(_, "__code__" | "__defaults__" | "__kwdefaults__", ast.Store()):
                return Access.WRITE
        if is_only_tested(node, self.parents):
            return Access.TEST
        is_read = is_only_read(node, self.parents, lambda f: self.resolver.qualified(f, self.scope))
        return Access.READ if is_read else Access.ESCAPE

    def _module(self, dotted: str, node: ast.expr) -> None:
        """A module that is passed on can have any of its names set."""
        match self.parents[node]:
            case ast.Attribute() | ast.Compare() | ast.Expr():
                pass
            case ast.Assign([ast.Name(name)], ast.Call(ast.Attribute(_, "import_module"))) if (
                name in self._holders and self.scope.is_function and name not in self.scope.declared
            ):
                pass
            case ast.Call(function) if function is node or dotted_name(function) == "vars":
                pass
            case ast.Call(function, [first, *rest]) as call if first is node:
                callee = self.resolver.qualified(function, self.scope)
                name = self.resolver.text(rest[0], self.scope) if rest else ANY
                if _READERS.fullmatch(callee):
                    self._add(Access.READ, dotted, name if callee.endswith("attr") else ANY, node)
                elif not self._setter_of(call):
                    self._add(Access.WRITE, dotted, ANY, node)
                    self._add(Access.WRITE, dotted, name, node)  # swap(torch, "__version__", new)
            case _ if not is_only_tested(node, self.parents):
                self._add(Access.WRITE, dotted, ANY, node)

    def _namespace(self, owners: list[str], node: ast.expr) -> None:
        """A module's dictionary, as from `globals()`."""
        names = [ANY]
        match self.parents[node]:
            case ast.Subscript(table, key, context) if table is node:
                access = Access.READ if isinstance(context, ast.Load) else Access.WRITE
                names = [self.resolver.text(key, self.scope)]
            case parent:
                access = Access.WRITE if self._access(node) is Access.ESCAPE else Access.READ
                is_method = isinstance(parent, ast.Attribute)  # `update(NEW=1)`, `get("NEW")`
                for inner in ast.walk(self.parents[parent]) if is_method else ():
                    match inner:
                        case ast.keyword(str(word)) | ast.Constant(str(word)):
                            names.append(word)
        for owner, name in product(owners, names):
            self._add(access, owner, name, node)

    def _setter(self, call: ast.Call, setter: str, args: list[ast.expr]) -> None:
        """`setattr(owner, name, value)`, `patch("owner.name")` and their kin."""
        text, owners = self.resolver.text(args[0], self.scope), self._owners(args[0])
        if setter.endswith((".multiple", ".dict", "item")):
            if text != COMPUTED:
                owners = [text, *map(self._dotted, self.resolver.dotted(text, self.path))]
            self._patches_by_text |= owners in (["sys.modules"], [ANY] * ("multiple" in setter))
            for owner, name in product(owners, (ANY, *(k.arg for k in call.keywords if k.arg))):
                self._add(Access.WRITE, owner, name, call)
        elif (
            text != COMPUTED
            or setter.endswith("patch")
            or (".setattr" in setter and len(call.args) == 2)
        ):
            self._patches_a_variable |= text == COMPUTED
            self._patches_by_text |= text[:1] == text[1:][-1:] == COMPUTED
            self._spelt(Access.WRITE, text, call)
        elif dotted_name(args[0]) != "self":
            for owner in (*owners, *self._meant(args[0])):
                key = args[:2][-1]
                self._add(Access.WRITE, owner, self.resolver.text(key, self.scope), call)
                self.found[-1] = self.found[-1]._replace(key=key)

    def _spelt(self, access: Access, text: str, node: ast.expr) -> None:
        """A dotted name in a string, whose owner may be reached through other modules' imports."""
        owner, _, name = text.rpartition(".")
        self._add(access, owner, name, node)
        if owner and name in self.words and COMPUTED not in owner:
            for ref in self.resolver.dotted(owner, self.path):
                self._add(access, self._dotted(ref), name, node)


def _listed_exports(statement: ast.stmt) -> set[ast.expr]:
    """The items of `__all__ = [...]`, which are names of the module's own."""
    match statement:
        case ast.Assign([ast.Name("__all__")], ast.List(items) | ast.Tuple(items)):
            return set(items)
    return set()


def _is_instance(node: ast.expr) -> bool:
    return dotted_name(node) == "self" or dotted_name(getattr(node, "func", node)) == "super"
