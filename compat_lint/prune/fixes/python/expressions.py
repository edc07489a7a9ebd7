"""Reduce Python conditions in a concrete syntax tree."""

import libcst as cst

from compat_lint.model.reduction import Rest
from compat_lint.prune.fixes.python.layout import DOOMED

_CODE = cst.Module([])
_SIDES = ("whitespace_before", "whitespace_after")
_DISPLAYS = (cst.List, cst.Dict, cst.Set)
_ATOMS = (cst.Name, cst.Attribute, cst.Call, cst.Subscript, cst.SimpleString, *_DISPLAYS)
_NEEDS_PARENTHESES = (cst.NamedExpr, cst.Tuple, cst.GeneratorExp, cst.Yield, cst.Lambda, cst.IfExp)


def _is_one_line(node: cst.CSTNode) -> bool:
    return "\n" not in _CODE.code_for_node(node)


def _has_comment(node: cst.BaseExpression) -> bool:
    return any("#" in _CODE.code_for_node(mark) for mark in (*node.lpar, *node.rpar))


def bare(node: cst.BaseExpression) -> cst.BaseExpression:
    """Without parentheses, where it stands alone as a condition and does not need them."""
    inner = (
        node.with_changes(lpar=(), rpar=()) if not isinstance(node, _NEEDS_PARENTHESES) else node
    )
    return inner if _is_one_line(inner) and not _has_comment(node) else node


def in_place_of(new: cst.BaseExpression, old: cst.BaseExpression) -> cst.BaseExpression:
    """A part of an expression takes over its parentheses, unless it plainly needs none."""
    is_atom = isinstance(new, _ATOMS) and _is_one_line(new)
    if not old.lpar or ((new.lpar or is_atom) and not _has_comment(old)):
        return new
    return new.with_changes(lpar=(*old.lpar, *new.lpar), rpar=(*new.rpar, *old.rpar))


def first_arm(node: cst.IfExp) -> cst.BaseExpression:
    """In place of the whole, with the comment that ends its line."""
    gap = node.whitespace_before_if
    if not (isinstance(gap, cst.ParenthesizedWhitespace) and _stays(gap.first_line) and node.rpar):
        return in_place_of(node.body, node)
    closing = _as_a_break(node.rpar[0].whitespace_before, gap).with_changes(
        first_line=gap.first_line
    )
    rpar = [node.rpar[0].with_changes(whitespace_before=closing), *node.rpar[1:]]
    return in_place_of(node.body, node.with_changes(rpar=rpar))


def reduced(node: cst.BaseExpression, rest: Rest) -> cst.BaseExpression:
    if rest.value is not None:
        return in_place_of(cst.Name(str(rest.value)), node)
    if not rest.parts:
        return node
    if isinstance(node, cst.UnaryOperation):
        operand = reduced(node.expression, rest.parts[0][1])
        return (
            node.with_changes(expression=operand)
            if operand.lpar
            else cst.UnaryOperation(cst.Not(), operand, node.lpar, node.rpar)
        )
    if isinstance(node, cst.Comparison):
        first, second = node.comparisons
        halves = [cst.Comparison(node.left, [first]), cst.Comparison(first.comparator, [second])]
        return _joined(halves, [cst.And()], rest, node)
    operands, operators = [], []
    left = node
    for _ in rest.cond.parts[1:]:
        assert isinstance(left, cst.BooleanOperation)
        operands.append(left.right)
        operators.append(left.operator)
        left = left.left
    return _joined([left, *reversed(operands)], operators[::-1], rest, node)


def _joined(
    operands: list[cst.BaseExpression] | list[cst.Comparison],
    operators: list[cst.BaseBooleanOp],
    rest: Rest,
    old: cst.BaseExpression,
) -> cst.BaseExpression:
    """A comment that ends a line is about the operand before it, and any other about the next."""
    (first, part), *others = rest.parts
    result, last = reduced(operands[first], part), first
    for index, part in others:
        operator = operators[index - 1]
        if last < index - 1 and _comment_before(operators[last]):
            operator = _with_own_lines(operators[last], _own_lines(operator))
        result = cst.BooleanOperation(result, _spaced(operator), reduced(operands[index], part))
        last = index
    above = _own_lines(operators[first - 1]) if first else []
    after = _comment_before(operators[last]) if operators[last:] else None
    if not (above or after):
        return in_place_of(result, old)
    left, right = [*old.lpar] or [cst.LeftParen()], [*old.rpar] or [cst.RightParen()]
    if above:
        gap = _as_a_break(left[-1].whitespace_after, _breaks(operators[first - 1])[-1])
        gap = gap.with_changes(empty_lines=[*gap.empty_lines, *above])
        left[-1] = left[-1].with_changes(whitespace_after=gap)
    if after:
        gap = _as_a_break(right[0].whitespace_before, _breaks(operators[last])[0])
        right[0] = right[0].with_changes(whitespace_before=gap.with_changes(first_line=after))
    return result.with_changes(lpar=(*left, *result.lpar), rpar=(*result.rpar, *right))


def _breaks(operator: cst.BaseBooleanOp) -> list[cst.ParenthesizedWhitespace]:
    sides = (getattr(operator, side) for side in _SIDES)
    return [side for side in sides if isinstance(side, cst.ParenthesizedWhitespace)]


def _as_a_break(
    gap: cst.CSTNode, model: cst.ParenthesizedWhitespace
) -> cst.ParenthesizedWhitespace:
    if isinstance(gap, cst.ParenthesizedWhitespace):
        return gap
    return model.with_changes(first_line=cst.TrailingWhitespace(), empty_lines=())


def _stays(line: cst.EmptyLine | cst.TrailingWhitespace) -> bool:
    return bool(line.comment and line.comment.value != DOOMED)


def _comment_before(operator: cst.BaseBooleanOp) -> cst.TrailingWhitespace | None:
    return next((gap.first_line for gap in _breaks(operator) if _stays(gap.first_line)), None)


def _own_lines(operator: cst.BaseBooleanOp) -> list[cst.EmptyLine]:
    return [line for gap in _breaks(operator) for line in gap.empty_lines if _stays(line)]


def _with_own_lines(operator: cst.BaseBooleanOp, lines: list[cst.EmptyLine]) -> cst.BaseBooleanOp:
    gap = _breaks(operator)[0]
    return operator.with_deep_changes(gap, empty_lines=[*gap.empty_lines, *lines])


def _spaced(operator: cst.BaseBooleanOp) -> cst.BaseBooleanOp:
    """`(a)and(b)` needs spaces once the parentheses are gone."""
    return operator.with_changes(
        **{s: cst.SimpleWhitespace(" ") for s in _SIDES if getattr(operator, s).empty}
    )
