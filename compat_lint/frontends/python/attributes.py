"""Follow imports, and the attributes of modules, classes and instances."""

import ast
from functools import lru_cache

from compat_lint.evaluate import helpers, installed, library
from compat_lint.evaluate.events import Needs
from compat_lint.evaluate.values import (
    UNKNOWN,
    Alts,
    Bound,
    Ref,
    UnreachedError,
    Val,
    strongest,
    union,
)
from compat_lint.facts import Link
from compat_lint.frontends.python.classes import Class, Instance, decorators_of
from compat_lint.frontends.python.memos import MAX_CALL_DEPTH
from compat_lint.frontends.python.names import Names
from compat_lint.frontends.python.statements import Closure, Env, Frame
from compat_lint.index.python.scopes import (
    END,
    Definition,
    Function,
    Scope,
    any_within,
    end_of,
    imported_as,
    targets_of,
)
from compat_lint.refusals import Obstacle


class Interpreter(Names):
    """The whole interpreter: expressions, statements, calls, names and attributes."""

    def imports(self, node: ast.Import | ast.ImportFrom, frame: Frame) -> Env:
        path = frame.scope.module.path
        env: Env = {}
        aliases = node.names
        if frame.only and not frame.tries and len(aliases) > 1:
            aliases = _aliases_by_name(node).get(frame.only, [])
        for alias in aliases:
            is_star = alias.name == "*"
            name = frame.only if is_star else imported_as(alias)
            is_wanted = frame.only in ("", name)
            if not (is_wanted or frame.tries):
                continue
            if isinstance(node, ast.Import):
                package = self.modules.absolute(alias.name if alias.asname else name, path)
            else:
                package = self.modules.imported_from(node, path)
            module = alias.name if isinstance(node, ast.Import) else package.name
            self.note(Needs(module, self.where()))
            if package.file:
                self.risks += 1
            elif frame.tries or not frame.only:  # any other has succeeded, if its name is read
                installed.load(self, module)
            if not is_wanted:
                is_lasting = isinstance(node, ast.Import) or library.is_known(
                    f"{module}.{alias.name}"
                )
                self.risks += not (is_lasting or self.is_symbol(module, alias.name))
                continue
            if isinstance(node, ast.Import):
                env[name] = (Val(package),)
                continue
            wanted = name if is_star else alias.name
            if package.file == path and f"{package.name}.{wanted}" not in self.symbols:
                env[name] = (Val(self.modules.submodule(package, wanted)),)
            else:
                env[name] = self.attribute(Val(package), wanted)
        return env

    def on_attribute(self, node: ast.Attribute, frame: Frame) -> Alts:
        return self.each(
            lambda val: self.attribute(val, node.attr), [self.evaluate(node.value, frame)]
        )

    def attribute(self, val: Val, name: str) -> Alts:
        data = val.data
        if isinstance(data, Ref):
            return self._member(data, name)
        if isinstance(data, Instance):
            if name in data.fields and name not in data.of.scope.bindings:
                return data.fields[name]
            data = Class(data.of.scope, is_instance=True)
        if isinstance(data, Class):
            return self.remembered(
                data.scope, (data.scope, data.is_instance, name), lambda: self._field(data, name)
            )
        if isinstance(data, installed.Distribution):
            if name == "parsed_version":
                return (library.parse("parse", data.version),)
            return (data.version if name == "version" else UNKNOWN,)
        return (library.attribute(self, val, name),)

    def _member(self, package: Ref, name: str) -> Alts:
        """A subject's own symbols, and what the settings teach, outrank the project's code."""
        if symbol := self.symbol(f"{package.name}.{name}"):
            return (symbol,)
        member = self.modules.submodule(package, name)
        if package.name == "builtins.str":
            return (Val(Ref(f"method.{name}")),)
        if (
            f"{member.name}()" in self.symbols
            or member.name in self.helpers
            or name == "TorchVersion"
        ):
            return (Val(member),)
        if not package.file and (shipped := helpers.member(self, member.name)):
            return shipped
        module = self.modules.defining(package.file, name) if package.file else None
        if module and (stated := self._setting(module.scope, name)):
            return stated
        if module and member.file and name not in module.scope.bindings:
            return (Val(member),)
        alts = self.bound_in(module.scope, name, END, False) if module else None
        if alts is None or (member.file and alts == (UNKNOWN,)):
            if not (member.file or member.name in self.stems or library.is_known(member.name)):
                self.unknowable(member.name)
            return (Val(member),)
        if not alts:
            raise UnreachedError
        is_object = all(isinstance(val.data, Class) and val.data.is_instance for val in alts)
        if is_object and helpers.object_meaning(member.name, {}):
            # The project is the package that the flag is shipped for, and wraps it in a class.
            return helpers.member(self, member.name) or alts
        return alts

    def _setting(self, module: Scope, name: str) -> Alts | None:
        """`envs.VLLM_VERSION`, where the module's `__getattr__` reads the environment."""
        if name in module.bindings or not installed.overridden_by(self, name):
            return None
        getters = self.bound_in(module, "__getattr__", END, False)
        return getters and self.each(lambda getter: self.call(getter, [Val(name)], {}), [getters])

    def is_named(self, node: Definition, scope: Scope, dotted: str) -> bool:
        """Whether a dotted name from the settings means a definition."""
        module = scope.module.path.rpartition(".")[0].removesuffix("/__init__")
        whole = f".{module.replace('/', '.')}.{node.name}"
        return not scope.parent and whole.endswith(f".{dotted}")

    def define(self, node: Definition, frame: Frame) -> Alts:
        for name in self.taught:
            if name.endswith(node.name) and self.is_named(node, frame.scope, name):
                return (Val(Ref(name)),)
        return super().define(node, frame)

    def _field(self, owner: Class, name: str) -> Alts:
        """An attribute of a class or its instance: whatever the class or a method assigns."""
        values, stored = self._declared(owner.scope, name)
        members = [member for val in values for member in self._as_member(val, owner)]
        if owner.is_instance or stored:
            self.refuse(Obstacle.ATTRIBUTE, name)
        return union((*members, *stored)) or (UNKNOWN,)

    def _declared(self, scope: Scope, name: str, depth: int = 0) -> tuple[list[Val], list[Val]]:
        """What a class or else its bases bind to a name, and what their methods store under it."""
        assert isinstance(scope.node, ast.ClassDef) and scope.parent
        values = list(self.bound_in(scope, name, END, False) or ())
        stored = self._stored(scope, name)
        for base in scope.node.bases if not values and depth < MAX_CALL_DEPTH else ():
            for parent in self.evaluate(base, Frame(scope.parent)):
                if isinstance(parent.data, Class):
                    inherited, also_stored = self._declared(parent.data.scope, name, depth + 1)
                    values += inherited
                    stored += also_stored
        return values, stored

    def _as_member(self, val: Val, owner: Class) -> Alts:
        if not isinstance(val.data, Closure):
            return (val,)
        decorators = decorators_of(val.data.node)
        if "property" in decorators or "cached_property" in decorators:
            return self.call(val, [Val(owner)], {})
        is_bound = "classmethod" in decorators or owner.is_instance
        return (
            Val(Bound(val, [Val(owner)], {}))
            if is_bound and "staticmethod" not in decorators
            else val,
        )

    def _stored(self, scope: Scope, name: str) -> list[Val]:
        values: list[Val] = []
        mentions = scope.module.positions_of([name])
        methods = (node for node in scope.statements if isinstance(node, Function))
        for method in (scope.child(node) for node in methods if any_within(mentions, node)):
            for node in method.statements:
                for target in targets_of(node):
                    match target:
                        case ast.Attribute(ast.Name(receiver), attr) if attr == name:
                            if [receiver] != method.parameters[:1]:
                                continue
                            value = (
                                node.value if isinstance(node, ast.Assign | ast.AnnAssign) else None
                            )
                            alts = self.evaluate(value, Frame(method)) if value else (UNKNOWN,)
                            if not self.state and strongest(alts).kind:
                                link = Link(name, scope.module.path, (node.lineno, end_of(node)[0]))
                                self.trace = {link: None, **self.trace}
                            values += alts
        return values


@lru_cache(maxsize=1024)
def _aliases_by_name(node: ast.Import | ast.ImportFrom) -> dict[str, list[ast.alias]]:
    found: dict[str, list[ast.alias]] = {}
    for alias in node.names:
        found.setdefault(imported_as(alias), []).append(alias)
    return found
