"""A class of the project, or an instance of it, as a value."""

import ast
import re
from typing import Any

from compat_lint.evaluate.values import Alts, Opaque
from compat_lint.index.python.handlers import is_plain_exception
from compat_lint.index.python.scopes import Scope, dotted_name


class Class(Opaque):
    """`frame` is the running call that defines it, if one does."""

    def __init__(self, scope: Scope, is_instance: bool = False, frame: Any = None) -> None:
        self.scope = scope
        self.is_instance = is_instance
        self.frame = frame

    def method(self, name: str) -> ast.FunctionDef | None:
        """Its own, if that is the one that runs: the class has no base and no decorator."""
        node = self.scope.node
        assert isinstance(node, ast.ClassDef)
        if node.keywords or node.decorator_list or {*map(dotted_name, node.bases)} - {"object"}:
            return None
        match self.scope.bindings.get(name):
            case [ast.FunctionDef(decorator_list=[]) as method]:
                return method
        return None

    @property
    def is_callable(self) -> bool:
        """Whether its instances are made and called by methods that can be followed."""
        is_hooked = not self.scope.bindings.keys().isdisjoint(("__new__", "__setattr__"))
        return bool(self.method("__init__") and self.method("__call__")) and not is_hooked

    @property
    def is_plain_exception(self) -> bool:
        return is_plain_exception(self.scope.node)

    @property
    def fields(self) -> tuple[str, ...]:
        """Those of a NamedTuple or a dataclass."""
        node = self.scope.node
        heads = map(
            ast.unparse, (*getattr(node, "bases", ()), *getattr(node, "decorator_list", ()))
        )
        targets = (n.target for n in node.body if isinstance(n, ast.AnnAssign))
        is_record = re.search("NamedTuple|dataclass", " ".join(heads))
        return tuple(map(dotted_name, targets)) if is_record else ()

    @property
    def mark_maker(self) -> ast.FunctionDef | None:
        """Its `__new__`, if a call gives a test mark in place of an instance."""
        match self.scope.bindings.get("__new__"):
            case [ast.FunctionDef() as new] if "skipif" in ast.unparse(new.body[-1]):
                return new
        return None

    def __repr__(self) -> str:
        return f"Class({id(self.scope)}, {self.is_instance})"


class Instance(Opaque):
    """An object that the interpreter has seen made, with all that was stored in it."""

    def __init__(self, of: Class) -> None:
        self.of = of
        self.fields: dict[str, Alts] = {}


def decorators_of(node: ast.AST) -> list[str]:
    """The last name of each decorator."""
    callees = (getattr(d, "func", d) for d in getattr(node, "decorator_list", ()))
    return [dotted_name(callee).rpartition(".")[2] for callee in callees]
