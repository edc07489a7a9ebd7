"""The comments of a Python module, and what each annotation in them covers."""

import ast

import msgspec

from compat_lint.facts import Annotation
from compat_lint.frontends import annotations
from compat_lint.frontends.annotations import Comment
from compat_lint.index.python.parse import STRING_OR_COMMENT
from compat_lint.index.python.scopes import Function, Import, Module, blocks_of, end_of, start_of
from compat_lint.source import Source


def comments_in(source: Source) -> list[Comment]:
    found = []
    for match in STRING_OR_COMMENT.finditer(source.text):
        if match[0][0] == "#":
            span = source.span(*match.span())
            stands_alone = not source.line(span.line)[: span.column - 1].strip()
            found.append(Comment(span, match[0].lstrip("#"), stands_alone))
    return found


def annotations_in(module: Module, comments: list[Comment]) -> tuple[Annotation, ...]:
    return tuple(_placed(module, found) for found in annotations.annotations(comments))


def _placed(module: Module, annotation: Annotation) -> Annotation:
    """It covers the statement on the next line of code, or the rest of the current one."""
    source, line = module.source, annotation.span.line
    while line <= source.line_count and source.line(line).lstrip()[:1] in ("", "#"):
        line += 1
    covers, function_end, has_probe = (0, 0), 0, False
    nodes: list[ast.stmt] = module.tree.body
    while node := next((n for n in nodes if start_of(n)[0] <= line <= end_of(n)[0]), None):
        covers = line, end_of(node)[0]
        has_probe = any(_is_probe(inner, line) for inner in ast.walk(node))
        if start_of(node)[0] == line:
            break
        if isinstance(node, Function):
            function_end = end_of(node)[0]
        nodes = [inner for block in blocks_of(node) for inner in block]
    return msgspec.structs.replace(
        annotation, covers=covers, function_end=function_end, has_probe=has_probe
    )


def _is_probe(node: ast.AST, first_line: int) -> bool:
    """`hasattr`, `getattr` with a default, or a `try` around an import, from a line on."""
    match node:
        case ast.Call(ast.Name("hasattr")) | ast.Call(ast.Name("getattr"), [_, _, _]):
            return node.lineno >= first_line
        case ast.Try(body, [_, *_]):
            return any(isinstance(each, Import) and each.lineno >= first_line for each in body)
    return False
