"""A wrapper may be inlined if the same things are then evaluated, once each and in their order."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from compat_lint.index.python.scopes import Import, Scope, defaults_of, parameters_of

# What a wrapper's expression may be made of. All of it is evaluated, from left to right.
_NODES = (
    ast.Call, ast.Name, ast.Attribute, ast.Constant, ast.keyword, ast.Starred, ast.Tuple, ast.List,
    ast.Load,
)  # fmt: skip
# These look at the frame that calls them.
_FRAME_WORDS = frozenset((
    "locals", "globals", "vars", "dir", "eval", "exec", "super", "stacklevel", "_getframe", "warn",
    "currentframe", "stack", "__name__", "__file__", "namedtuple",
))  # fmt: skip


class Wrapper(NamedTuple):
    """A function that is at most one expression, after the imports that it needs."""

    scope: Scope
    function: ast.FunctionDef
    result: ast.expr | None  # None if it does nothing
    returns: bool

    @classmethod
    def of(cls, scope: Scope) -> "Wrapper | None":
        function = scope.node
        if not isinstance(function, ast.FunctionDef) or function.decorator_list:
            return None
        body = function.body[ast.get_docstring(function) is not None :]
        imports = [node for node in body if isinstance(node, Import)]
        rest = [node for node in body[len(imports) :] if not isinstance(node, ast.Pass)]
        match rest:
            case [] | [ast.Return(None | ast.Constant(None))] if not imports:
                return cls(scope, function, None, returns=False)
            case [ast.Return(ast.expr() as value)] | [ast.Expr(ast.Call() as value)]:
                pass
            case [ast.Assign([ast.Name(name)], value), ast.Return(ast.Name(result))] if (
                name == result
            ):
                pass
            case _:
                return None
        words = {getattr(n, f, "") for n in ast.walk(value) for f in ("id", "attr", "arg")}
        is_simple = all(isinstance(n, _NODES) for n in ast.walk(value)) and not words & _FRAME_WORDS
        uses_imports = all(
            (a.asname or a.name.split(".")[0]) in words for n in imports for a in n.names
        )
        is_mangled = any(word and word[:2] == "__" != word[-2:] for word in words)  # in a class
        is_fit = is_simple and uses_imports and function.name not in words and not is_mangled
        return cls(scope, function, value, isinstance(rest[-1], ast.Return)) if is_fit else None

    @property
    def is_identity(self) -> bool:
        names = parameters_of(self.function.args)
        return isinstance(self.result, ast.Name) and [self.result.id] == names

    def free_names(self) -> set[str]:
        names = {n.id for n in ast.walk(self.result or ast.Pass()) if isinstance(n, ast.Name)}
        return names - {*self.scope.parameters}


Arguments = dict[str, list[ast.expr | ast.keyword]]  # for `*args` and `**kwargs`, any number


def bind(wrapper: Wrapper, call: ast.Call) -> Arguments | None:
    """The arguments by parameter, unless that takes a run to know, or the call would fail."""
    signature = wrapper.function.args
    positional = [arg.arg for arg in signature.posonlyargs + signature.args]
    named = {arg.arg for arg in signature.args + signature.kwonlyargs}
    first, extra = call.args[: len(positional)], call.args[len(positional) :]
    others = [keyword for keyword in call.keywords if keyword.arg not in named]
    is_spread = any(isinstance(n, ast.Starred) for n in first) or (
        named and any(not k.arg for k in others)
    )
    if is_spread or (extra and not signature.vararg) or (others and not signature.kwarg):
        return None
    found: Arguments = {name: [value] for name, value in zip(positional, first, strict=False)}
    for keyword in (keyword for keyword in call.keywords if keyword not in others):
        if found.setdefault(keyword.arg or "", [keyword.value]) != [keyword.value]:
            return None
    for name, default in defaults_of(signature).items():
        if isinstance(default, ast.Constant):
            found.setdefault(name, [default])
    found |= {signature.vararg.arg: [*extra]} if signature.vararg else {}
    found |= {signature.kwarg.arg: [*others]} if signature.kwarg else {}
    is_whole = found.keys() == {*wrapper.scope.parameters}
    return found if is_whole and _keeps_order(wrapper, call, found) else None


def _evaluated(node: ast.AST) -> Iterator[ast.Name | ast.Call]:
    """The names and calls of an expression, in the order in which they finish."""
    for child in ast.iter_child_nodes(node):
        yield from _evaluated(child)
    if isinstance(node, ast.Name | ast.Call):
        yield node


def _keeps_order(wrapper: Wrapper, call: ast.Call, found: Arguments) -> bool:
    given = [
        n
        for n in (*call.args, *(k.value for k in call.keywords))
        if not isinstance(n, ast.Constant)
    ]
    steps: list[ast.expr | None] = []  # an argument, or None for a call
    for node in _evaluated(wrapper.result) if wrapper.result else ():
        if isinstance(node, ast.Call):
            steps.append(None)
        else:
            values = (
                getattr(n, "value", n) if isinstance(n, ast.keyword) else n
                for n in found.get(node.id, ())
            )
            steps += [value for value in values if value in given]
    is_spread = any(isinstance(n, ast.Starred) for n in call.args) or any(
        not k.arg for k in call.keywords
    )
    calls_first = None in steps and any(steps[steps.index(None) :])
    if all(isinstance(node, ast.Name) for node in given) and not (calls_first or is_spread):
        return True
    return steps[: len(given)] == given and not any(steps[len(given) :])
