"""An edited Python file must be the old one with its settled conditions folded, and no more.

Both trees are folded by the few rules here, and must then be equal.
"""

import ast
import warnings
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping
from copy import deepcopy
from typing import Any

from compat_lint.errors import UnreadableError
from compat_lint.facts import Span
from compat_lint.index.python.parse import parse
from compat_lint.index.python.scopes import Definition, Module, end_of, imported_as, start_of
from compat_lint.model.changes import Changes
from compat_lint.refusals import Obstacle, RefusedError
from compat_lint.source import Edit, Source

Exit = ast.Return | ast.Raise | ast.Continue | ast.Break


def validate(module: Module, text: str, values: Mapping[Span, bool], changes: Changes) -> list[int]:
    """Raise, or give the old line for each new one. `values` are the settled conditions."""
    old, new = module.source, Source(text, module.source.encoding)
    short = _without_unchanged(module, text, {span.line for span in values} | changes.lines())
    try:
        before, after = (Module("", Source(each), parse(each)) for each in short)
        is_same_encoding = Source.decode(old.encode(text), "python").text == text
    except UnreadableError as error:
        raise RefusedError(Obstacle.INVALID, "the result would not parse") from error
    if not is_same_encoding:
        raise RefusedError(Obstacle.INVALID, "a comment would become an encoding declaration")
    if not _compiles(after.tree) and _compiles(before.tree):
        raise RefusedError(Obstacle.INVALID, "the result would not compile")
    if ast.get_docstring(before.tree) != ast.get_docstring(after.tree):
        raise RefusedError(Obstacle.INVALID, "a string would become the module's docstring")
    expected, found = (
        Fold(before, values, changes).visit(before.tree),
        Fold(after, {}, Changes()).visit(after.tree),
    )
    if ast.dump(expected) != ast.dump(found):
        raise RefusedError(Obstacle.INVALID, "it would change more than the check")
    pairs = zip(ast.walk(found), ast.walk(expected), strict=True)
    anchors = {
        vars(a)["lineno"]: vars(b)["lineno"]
        for a, b in reversed(list(pairs))
        if "lineno" in vars(a) and "lineno" in vars(b)
    }
    return _origins(old, new, anchors)


def _origins(old: Source, new: Source, anchors: Mapping[int, int]) -> list[int]:
    """A line without a node, such as a comment, is looked for between its neighbours' origins."""
    origins, anchored = [0], sorted(anchors)
    for line in range(1, new.line_count + 1):
        if line in anchors:
            origins.append(anchors[line])
            continue
        following = bisect_right(anchored, line)
        end = anchors[anchored[following]] if following < len(anchored) else old.line_count + 1
        text, first = new.line(line).strip(), origins[-1] + 1
        same = (n for n in range(first, end) if old.line(n).strip() == text) if text else iter(())
        origins.append(next(same, first if text else max(origins[-1], min(first, end - 1))))
    return origins[1:]


def _compiles(tree: ast.Module) -> bool:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            compile(tree, "<pruned>", "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return True


def _without_unchanged(old: Module, text: str, touched: set[int]) -> tuple[str, str]:
    """Both texts, with a short statement for each definition or method that both have.

    Where such a text is no whole statement of the new file, the trees then differ, as they should.
    """
    source, befores, afters, done = old.source, list[Edit](), list[Edit](), 0
    for node in _untouched(old.tree.body, touched):
        first, last = start_of(node)[0], end_of(node)[0]
        start, end = source.starts[first - 1], source.starts[last]
        code = source.text[start:end]
        at = text.find(f"\n{code}", max(done - 1, 0)) + 1
        is_whole = code[node.col_offset :].startswith(("@", "def", "async", "class"))
        has_twin = text.find(code, at + 1) >= 0 or source.text.find(code) < start
        if at and is_whole and not has_twin and code.count("\n") == last - first + 1:
            stand_in = f"{code[: node.col_offset]}global _{first}" + "\n" * (last - first + 1)
            befores.append(Edit(start, end, stand_in))
            afters.append(Edit(at, done := at + len(code), stand_in))
    return source.edited(befores), Source(text).edited(afters)


def _untouched(block: list[ast.stmt], touched: set[int]) -> Iterator[Definition]:
    for node in (node for node in block if isinstance(node, Definition)):
        if touched.isdisjoint(range(start_of(node)[0], end_of(node)[0] + 1)):
            yield node
        elif isinstance(node, ast.ClassDef):
            yield from _untouched(node.body, touched)


def _truth(node: ast.AST | None) -> bool | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, bool) else None


def _exits(block: list[ast.stmt]) -> bool:
    match block:
        case [*_, ast.If(_, body, orelse)]:
            return _exits(body) and _exits(orelse)
    return bool(block) and isinstance(block[-1], Exit)


class Fold(ast.NodeTransformer):
    def __init__(self, module: Module, values: Mapping[Span, bool], changes: Changes) -> None:
        self.module = module
        self.values = values
        self.changes = changes
        self.lines = {span.line for span in values} | changes.lines()

    def visit(self, node: ast.AST) -> Any:
        item = getattr(node, "context_expr", node.value if type(node) is ast.keyword else node)
        if getattr(item, "lineno", 0) not in self.lines:
            return self._children(node)
        assert isinstance(
            item, ast.stmt | ast.expr | ast.arg | ast.alias | ast.excepthandler | ast.pattern
        )
        start = item.lineno, self.module.column(item.lineno, item.col_offset)
        if isinstance(node, ast.stmt):
            return [
                *_parsed(self.changes.inserted.get(start, ()), node),
                *self._statement(node, start),
                *_parsed(self.changes.appended.get(start, ()), node),
            ]
        if isinstance(node, ast.arg) and any(span.start == start for span in self.changes.items):
            return None
        if not isinstance(item, ast.expr):
            return self._children(node)
        if (span := self.module.span(item)) in self.changes.items:
            return None
        if item is node and span in self.values:
            return ast.copy_location(ast.Constant(self.values[span]), node)
        if item is node and (code := self.changes.expressions.get(span)):
            new: ast.expr = vars(_parsed([f"({code})"], node)[0])["value"]
            if isinstance(item, ast.Name) and isinstance(new, ast.Name):
                new.ctx = item.ctx  # a variable may be renamed where it is assigned
            return new
        return self._children(node)

    def _statement(self, node: ast.stmt, start: tuple[int, int]) -> list[ast.AST]:
        if start in self.changes.statements:
            return []
        if side := self.changes.unwrapped.get(start):
            assert isinstance(node, ast.Try | ast.With)
            body = [*node.body, *getattr(node, "orelse", ())]
            block = body if side == "body" else vars(node)["handlers"][0].body
            return [*vars(self._children(ast.Module(block, [])))["body"]]
        if code := self.changes.replaced.get(start):
            return [*_parsed([code], node)]
        if isinstance(node, ast.Import | ast.ImportFrom):
            unused = self.changes.imports.get(start, ())
            node.names = [alias for alias in node.names if imported_as(alias) not in unused]
            return [node] if node.names else []
        folded = self._children(node)
        return [*folded] if isinstance(folded, list) else [folded] if folded else []

    def _children(self, node: ast.AST) -> ast.AST | list[ast.stmt] | None:
        if isinstance(node, Definition) and (docstring := ast.get_docstring(node)) is not None:
            node.name += repr(docstring.rstrip())  # its margin may move
            del node.body[0]
        if isinstance(node, ast.Compare) and len(node.ops) == 2:
            folded: ast.AST = self.visit(_halves(node))
            return folded
        return self._folded(self.generic_visit(node))

    def _folded(self, node: ast.AST) -> ast.AST | list[ast.stmt] | None:
        for field in ("body", "orelse", "finalbody"):
            if isinstance(block := getattr(node, field, None), list):
                ends = (i + 1 for i in range(len(block)) if _exits(block[i : i + 1]))
                del block[next(ends, len(block)) :]
        match node:
            case ast.Pass() | ast.Assert(ast.Constant(True)):
                return None
            case ast.If(test, body, orelse) | ast.IfExp(test, body, orelse) if (
                _truth(test) is not None
            ):
                return body if _truth(test) else orelse
            case ast.UnaryOp(ast.Not(), operand) if _truth(operand) is not None:
                return ast.copy_location(ast.Constant(not _truth(operand)), node)
            case ast.With([], body) | ast.Try(body, [], [], []):
                return body
            case ast.List() | ast.Dict() | ast.Call():
                _flatten(node)
            case ast.BoolOp():
                return _operands(node)
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                node.decorator_list = [d for d in node.decorator_list if not _never_skips(d)]
        return node


def _parsed(codes: Iterable[str], at: ast.AST) -> list[ast.stmt]:
    """New code, folded like the rest, and placed where the old stood."""
    module = Module("", Source(""), parse("\n".join(codes)))
    tree: ast.Module = Fold(module, {}, Changes()).visit(module.tree)
    for node in ast.walk(tree):
        ast.copy_location(node, at)
    return tree.body


def _halves(node: ast.Compare) -> ast.BoolOp:
    """`a < b < c` as `a < b and b < c`."""
    halves: list[ast.expr] = []
    for left, op, right in zip(
        [node.left, *node.comparators], node.ops, node.comparators, strict=False
    ):
        half = ast.copy_location(ast.Compare(deepcopy(left), [op], [right]), left)
        half.end_lineno, half.end_col_offset = end_of(right)
        halves.append(half)
    return ast.copy_location(ast.BoolOp(ast.And(), halves), node)


def _operands(node: ast.BoolOp) -> ast.expr:
    neutral = isinstance(node.op, ast.And)
    values: list[ast.expr] = []
    for value in node.values:
        if _truth(value) is (not neutral):
            return value
        if isinstance(value, ast.BoolOp) and type(value.op) is type(node.op):
            values += value.values
        elif _truth(value) is None:
            values.append(value)
    if len(values) < 2:
        return values[0] if values else ast.copy_location(ast.Constant(neutral), node)
    node.values = values
    return node


def _flatten(node: ast.List | ast.Dict | ast.Call) -> None:
    """A display that is unpacked on the spot stands for its items."""
    if isinstance(node, ast.Dict):
        pairs = [
            pair for each in zip(node.keys, node.values, strict=True) for pair in _pairs(*each)
        ]
        node.keys, node.values = [key for key, _ in pairs], [value for _, value in pairs]
        return
    items = node.args if isinstance(node, ast.Call) else node.elts
    for index, item in reversed(list(enumerate(items))):
        if isinstance(item, ast.Starred) and isinstance(item.value, ast.List | ast.Tuple):
            items[index : index + 1] = item.value.elts
    if isinstance(node, ast.Call):
        node.keywords = [each for keyword in node.keywords for each in _keywords(keyword)]


def _pairs(key: ast.expr | None, value: ast.expr) -> Iterable[tuple[ast.expr | None, ast.expr]]:
    if key is None and isinstance(value, ast.Dict):
        return zip(value.keys, value.values, strict=True)
    return [(key, value)]


def _keywords(keyword: ast.keyword) -> list[ast.keyword]:
    if keyword.arg or not isinstance(entries := keyword.value, ast.Dict):
        return [keyword]
    names = [key.value for key in entries.keys if isinstance(key, ast.Constant)]
    if len(names) < len(entries.keys):
        return [keyword]
    return [ast.keyword(str(n), v) for n, v in zip(names, entries.values, strict=True)]


def _never_skips(decorator: ast.expr) -> bool:
    if not isinstance(decorator, ast.Call) or "skip" not in (
        name := ast.unparse(decorator.func).lower()
    ):
        return False
    conditions = [*decorator.args, *(k.value for k in decorator.keywords if k.arg == "condition")]
    return bool(conditions) and _truth(conditions[0]) is ("unless" in name)
