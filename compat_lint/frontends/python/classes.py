"""A class of the project, or an instance of it, as a value."""

import ast
import re

from compat_lint.evaluate.values import Opaque
from compat_lint.index.python.scopes import Scope, dotted_name


class Class(Opaque):
    def __init__(self, scope: Scope, is_instance: bool = False) -> None:
        self.scope = scope
        self.is_instance = is_instance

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


def decorators_of(node: ast.AST) -> list[str]:
    """The last name of each decorator."""
    callees = (getattr(d, "func", d) for d in getattr(node, "decorator_list", ()))
    return [dotted_name(callee).rpartition(".")[2] for callee in callees]
