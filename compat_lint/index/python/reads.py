"""Whether a scope reads a name. Only the statements that spell it are looked at."""

import ast
import re
from collections.abc import Iterator
from enum import IntEnum
from functools import lru_cache

from compat_lint.index.python.parse import hidden_names
from compat_lint.index.python.scopes import Import, Scope, dotted_name, end_of, start_of, walk
from compat_lint.index.python.usage import parents_in

_NAME = re.compile(r"(?<![.\w])[^\W\d]\w*")
_EVALUATES = re.compile(
    r"(?i)eval|exec|cast|^type|timeit|timer|repeat|query|compil|define|ref$|skipif|xfail"
)
_GENERIC = re.compile(r"(^|\.)([A-Z][a-z]\w*|list|dict|tuple|set|type)$")
_CODE_WORDS = re.compile(r"""\b(not|and|or|in|is|if|else)\b|\[['"].*\]""")
_TYPE_COMMENT = re.compile(r"#\s*type:(?!\s*ignore)(.*)")
_DOCTEST = re.compile(r"(?:>>>|\.\.\.) (?!from |import ).*")


class Reading(IntEnum):
    """From the least sure to the surest."""

    NONE = 0
    IN_A_STRING = 1  # that looks like code, wherever it goes
    IN_TEXT_THAT_RUNS = 2  # a quoted annotation, a doctest, a type comment, `__all__` or `eval`
    IN_CODE = 3


def is_read(scope: Scope, name: str) -> bool:
    return reading_of(scope, name) >= Reading.IN_TEXT_THAT_RUNS


@lru_cache(maxsize=16384)
def reading_of(scope: Scope, name: str) -> Reading:
    """The surest way in which the scope, or one inside it, reads a name."""
    module, best = scope.module, Reading.NONE
    positions, start = module.positions_of([name]), (0, 0)
    if not isinstance(scope.node, ast.Module):
        start, end = start_of(scope.node), end_of(scope.node)
        positions = [at for at in positions if start <= at < end]
    for statement, inner in module.statements_at(positions):
        if start_of(statement) >= start and not isinstance(statement, Import):
            reading = _readings(statement).get(name, Reading.NONE)
            if reading is not Reading.IN_CODE or not _is_shadowed(name, inner, scope):
                best = max(best, reading)
        if best is Reading.IN_CODE:
            return best
    comments = " ".join(_TYPE_COMMENT.findall(module.source.text))
    if name in hidden_names(module.tree) or name in _NAME.findall(comments):
        return Reading.IN_TEXT_THAT_RUNS
    return best


def _is_shadowed(name: str, inner: Scope, outer: Scope) -> bool:
    """Whether a function between two scopes has a variable of its own with the name."""
    while inner.parent and inner.node is not outer.node and name not in inner.declared:
        if inner.is_function and inner.owns(name):
            return True
        inner = inner.parent
    return False


@lru_cache(maxsize=16384)
def _readings(statement: ast.stmt) -> dict[str, Reading]:
    """Those of a statement's head."""
    parents, found = parents_in(statement), list[tuple[Reading, str]]()
    nodes = (statement, *parents)
    run = {part for node in nodes for each in _run_parts(node) for part in walk(each)}
    for node in nodes:
        match node:
            case ast.Name(name, ast.Load() | ast.Del()) | ast.AugAssign(ast.Name(name)):
                found.append((Reading.IN_CODE, name))
            case ast.Global(names) | ast.Nonlocal(names):
                found += [(Reading.IN_CODE, name) for name in names]
            case ast.Constant(str(text)) if ">>>" in text:
                code = " ".join(_DOCTEST.findall(text))
                found += [(Reading.IN_TEXT_THAT_RUNS, name) for name in _NAME.findall(code)]
            case ast.Constant(str(text)) if not re.search(r"\w \w", _CODE_WORDS.sub("-", text)):
                # A dotted name in a call, as in a patch, is one to import.
                is_dotted = re.fullmatch(r"\w+\.[\w.*]+", text)
                if node in run or not (is_dotted and isinstance(parents[node], ast.Call)):
                    kind = Reading.IN_TEXT_THAT_RUNS if node in run else Reading.IN_A_STRING
                    found += [(kind, name) for name in _NAME.findall(text)]
    return {name: kind for kind, name in sorted(found)}


def _run_parts(node: ast.AST) -> Iterator[ast.AST]:
    """The parts of a node in which a string stands for code."""
    match node:
        case (
            ast.Assign([ast.Name("__all__")], value)
            | ast.AugAssign(ast.Name("__all__"), _, value)
            | ast.AnnAssign(ast.Name("__all__"), _, ast.expr() as value)
        ):
            yield value
        case ast.Call(ast.Attribute(ast.Name("__all__")), arguments):
            yield from arguments
        case ast.Call(ast.Attribute(_, callee) | ast.Name(callee), arguments, keywords):
            if _EVALUATES.search(callee):
                yield from (*arguments, *keywords)
        case ast.Subscript(owner, inner) if _GENERIC.search(dotted_name(owner)):
            yield inner
        case (
            ast.arg(_, ast.expr() as annotation)
            | ast.AnnAssign(_, annotation)
            | ast.FunctionDef(returns=ast.expr() as annotation)
            | ast.AsyncFunctionDef(returns=ast.expr() as annotation)
        ):
            yield annotation
