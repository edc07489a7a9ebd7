"""Which errors of a missing name, or of a call that does not bind, a handler catches."""

import ast
from collections.abc import Sequence

from compat_lint.frontends.python import guards
from compat_lint.index.python.scopes import dotted_name
from compat_lint.verify.api.names import root_of

MISSING_NAME = frozenset(("ModuleNotFoundError", "ImportError", "AttributeError"))

_EVERYTHING = MISSING_NAME | {"TypeError", "NameError"}
_CATCHES = {
    **{error: frozenset((error,)) for error in _EVERYTHING},
    "BaseException": _EVERYTHING,
    "Exception": _EVERYTHING,
    "ImportError": frozenset(("ModuleNotFoundError", "ImportError")),
}


def caught_by(kinds: Sequence[ast.expr | None]) -> frozenset[str]:
    listed = (each for kind in kinds for each in getattr(kind, "elts", [kind]))
    words = (dotted_name(each).rpartition(".")[2] if each else "Exception" for each in listed)
    return frozenset(error for word in words for error in _CATCHES.get(word, ()))


def turns_away(block: Sequence[ast.stmt]) -> bool:
    return bool(block) and (guards.stops(block) or guards.only_warns(block))


def is_plain_probe(node: ast.Try, package: str, is_required: bool) -> bool:
    """Whether nothing else can fail in a `try`, and it does not stand for the whole package."""

    def imports_package(each: ast.stmt) -> bool:
        match each:
            case ast.Import(aliases):
                return all(root_of(alias.name) == package for alias in aliases)
            case ast.ImportFrom(module, _, 0):
                return root_of(module or "") == package
        return False

    handler = node.handlers[0]
    return (
        all(imports_package(each) or _sets_a_constant(each) for each in node.body)
        and not turns_away(handler.body)
        and "ImportError" in caught_by([handler.type])
        and (is_required or any(map(imports_package, handler.body)))
    )


def _sets_a_constant(node: ast.stmt) -> bool:
    match node:
        case ast.Assign([ast.Name()], ast.Constant()) | ast.AnnAssign(
            ast.Name(), _, ast.Constant()
        ):
            return True
    return isinstance(node, ast.Pass)
