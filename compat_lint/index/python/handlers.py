"""Which handlers catch an exception. Both are known by the last name of their class."""

import ast
import builtins

from compat_lint.index.python.scopes import dotted_name

# The exceptions of the libraries that read versions, each with its base.
_BASES = {
    "InvalidVersion": "ValueError",
    "InvalidSpecifier": "ValueError",
    "InvalidRequirement": "ValueError",
    "PackageNotFoundError": "ModuleNotFoundError",
    "DistributionNotFound": "Exception",
}
_MISSING = frozenset(("ImportError", "DistributionNotFound"))


def ancestors(error: str) -> list[str]:
    """An exception's own name and those of its bases. Nothing, if it is not known."""
    if error in _BASES:
        return [error, *ancestors(_BASES[error])]
    found = getattr(builtins, error, None)
    if isinstance(found, type) and issubclass(found, BaseException):
        return [base.__name__ for base in found.__mro__]
    return []


def is_plain_exception(node: ast.AST) -> bool:
    """Whether a class only gives a known exception a new name."""
    if not isinstance(node, ast.ClassDef) or node.keywords or node.decorator_list:
        return False
    has_code = any(not isinstance(inner, ast.Expr | ast.Pass) for inner in node.body)
    return bool(node.bases) and not has_code and all(ancestors(dotted_name(n)) for n in node.bases)


def means_missing(error: str) -> bool:
    """Whether an exception says that a package is not installed."""
    return not _MISSING.isdisjoint(ancestors(error))


def is_caught(error: str, caught: ast.expr | None) -> bool | None:
    """Whether `except CAUGHT` takes an exception. None if that is not known."""
    if caught is None:
        return True
    listed = caught.elts if isinstance(caught, ast.Tuple) else [caught]
    names = {dotted_name(node).rpartition(".")[2] for node in listed}
    if not names.isdisjoint(("Exception", "BaseException", *ancestors(error))):
        return True
    return False if ancestors(error) and all(map(ancestors, names)) else None
