"""Reduce Python conditions in a concrete syntax tree."""

import libcst as cst

from compat_lint.model.reduction import Rest

_CODE = cst.Module([])
_ATOMS = (cst.Name, cst.Attribute, cst.Call, cst.Subscript, cst.SimpleString)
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
    (index, part), *others = rest.parts
    result = reduced(operands[index], part)
    for index, part in others:
        result = cst.BooleanOperation(
            result, _spaced(operators[index - 1]), reduced(operands[index], part)
        )
    return in_place_of(result, old)


def _spaced(operator: cst.BaseBooleanOp) -> cst.BaseBooleanOp:
    """`(a)and(b)` needs spaces once the parentheses are gone."""
    sides = ("whitespace_before", "whitespace_after")
    return operator.with_changes(
        **{s: cst.SimpleWhitespace(" ") for s in sides if getattr(operator, s).empty}
    )
