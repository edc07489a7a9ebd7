"""What a name or a dotted expression can stand for, by its imports alone."""

import ast
import builtins
import posixpath
from collections.abc import Iterator
from typing import NamedTuple

from compat_lint.evaluate.values import Ref
from compat_lint.index.python.modules import Modules
from compat_lint.index.python.scopes import Import, Scope, imported_as

MAX_REEXPORTS = 50
IMPORTERS = ("importlib.import_module", "builtins.__import__", "pytest.importorskip")
COMPUTED = "\0"  # in a text, stands for a part that is known only at run time


class Global(NamedTuple):
    """A top-level name that a module of the project defines."""

    path: str
    name: str


# A module of the project or anything outside it, or else one of the project's definitions.
Target = Ref | Global


class Resolver:
    """Every binding of a name counts, whichever of them runs."""

    def __init__(self, modules: Modules) -> None:
        self.modules = modules

    def qualified(self, node: ast.expr, scope: Scope) -> str:
        """The one dotted name outside the project that an expression has, if there is one."""
        targets = self.resolve(node, scope)
        names = {t.name if isinstance(t, Ref) and not t.file else "" for t in targets}
        return names.pop() if len(names) == 1 else ""

    def resolve(self, node: ast.expr, scope: Scope) -> list[Target]:
        match node:
            case ast.Name(name):
                return list(self._name(scope.home_of(name), name, 0))
            case ast.Attribute(owner, name) | ast.Call(
                ast.Name("getattr"), [owner, ast.Constant(str(name)), *_]
            ):
                owners = (ref for ref in self.resolve(owner, scope) if isinstance(ref, Ref))
                return [target for ref in owners for target in self.member(ref, name)]
            case ast.Subscript(table, key) | ast.Call(ast.Attribute(table, "get"), [key, *_]) if (
                self.qualified(table, scope) == "sys.modules"
            ):
                return self._named_by(key, scope)
            case ast.Call(function, [key, *_]) if self.qualified(function, scope) in IMPORTERS:
                return self._named_by(key, scope)
        return []

    def member(self, package: Ref, name: str) -> list[Target]:
        """What `package.name` can be, through any re-exports."""
        return list(self._member(package, name, 0))

    def dotted(self, name: str, importer: str) -> list[Ref]:
        """The modules that a dotted name in a string can lead to."""
        top, *parts = name.split(".")
        refs = [self.modules.absolute(top, importer)]
        for part in parts:
            refs = [t for ref in refs for t in self.member(ref, part) if isinstance(t, Ref)]
        return refs

    def _named_by(self, key: ast.expr, scope: Scope) -> list[Target]:
        name, path = self.text(key, scope), scope.module.path
        if name == self.modules.dotted(path):
            return [Ref(name, path)]
        return [] if COMPUTED in name else [self.modules.absolute(name.lstrip("."), path)]

    def text(self, node: ast.expr, scope: Scope) -> str:
        """As much of a string as its literals tell."""
        match node:
            case ast.Constant(str(text)):
                return text
            case ast.JoinedStr(parts):
                return "".join(self.text(part, scope) for part in parts)
            case ast.FormattedValue(value):
                return self.text(value, scope)
            case ast.BinOp(left, ast.Add(), right):
                return self.text(left, scope) + self.text(right, scope)
            case ast.BinOp(ast.Constant(str(text)), ast.Mod()):
                return text.replace("%s", COMPUTED)
            case ast.Call(ast.Attribute(ast.Constant(str(text)), "format")):
                return text.replace("{", COMPUTED).replace("}", "")
            case ast.Name("__name__"):
                return self.modules.dotted(scope.module.path)
            case ast.Name("__package__"):
                folder = posixpath.dirname(scope.module.path)
                return self.modules.dotted(posixpath.join(folder, "__init__.py"))
            case ast.Name(name) if name not in (home := scope.home_of(name)).parameters:
                match home.bindings.get(name):
                    case [ast.Assign([ast.Name()], ast.Constant(str(text)))]:
                        return text
        return COMPUTED

    def _name(self, home: Scope, name: str, depth: int) -> Iterator[Target]:
        bindings = self.modules.bindings(home, name)
        for node in bindings if depth < MAX_REEXPORTS else ():
            if isinstance(node, Import):
                yield from self._imported(node, name, home.module.path, depth + 1)
                continue
            match node:  # as in `torch = pytest.importorskip("torch")`
                case ast.Assign(
                    [ast.Name()],
                    ast.Call(ast.Attribute(_, "importorskip" | "import_module")) as call,
                ) if name not in ast.unparse(call.func):
                    yield from self.resolve(call, home)
            if not home.parent:
                yield Global(home.module.path, name)
        if not (bindings or home.parent) and hasattr(builtins, name):
            yield Ref(f"builtins.{name}")

    def _imported(self, node: Import, name: str, path: str, depth: int) -> Iterator[Target]:
        for alias in (alias for alias in node.names if imported_as(alias) in (name, "*")):
            if isinstance(node, ast.Import):
                yield self.modules.absolute(alias.name if alias.asname else name, path)
                continue
            package = self.modules.imported_from(node, path)
            wanted = name if alias.name == "*" else alias.name
            if package.file == path:
                yield self.modules.submodule(package, wanted)
            else:
                yield from self._member(package, wanted, depth)

    def _member(self, package: Ref, name: str, depth: int) -> Iterator[Target]:
        submodule = self.modules.submodule(package, name)
        module = self.modules.defining(package.file, name) if package.file else None
        is_bound = module and self.modules.bindings(module.scope, name)
        if module and is_bound:
            yield from self._name(module.scope, name, depth)
        if submodule.file or not is_bound:
            yield submodule
