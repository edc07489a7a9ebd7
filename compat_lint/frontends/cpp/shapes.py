"""The `&&`, `||` and `!` of a C++ expression, which are the same wherever its text stands."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

import msgspec
from tree_sitter import Node

from compat_lint.facts import Cond
from compat_lint.frontends.cpp.conditions import Conditions, Context
from compat_lint.frontends.cpp.syntax import LOGICAL, Snippet, integer
from compat_lint.index.cpp.definitions import NAME, Macro, is_enclosed
from compat_lint.prove.cpp.operands import is_inert
from compat_lint.refusals import Obstacle, Refusal

BRANCH_HINTS = ("C10_LIKELY", "C10_UNLIKELY")
_ALONE = re.compile(r"[\s(]*\w+(\s*\([^()]*\))?[\s)]*")


class Shape(NamedTuple):
    """`inner` and `outer` are its offsets in the snippet, without and with its parentheses."""

    op: Literal["and", "or", "not", "other"]
    node: Node
    inner: tuple[int, int]
    outer: tuple[int, int]
    parts: "tuple[Shape, ...]" = ()
    text: str = ""  # of an operand that may be a test
    is_boolean: bool = True
    code: str = ""


def shape_of(snippet: Snippet, node: Node) -> Shape:
    outer = snippet.range(node)
    while node.type == "parenthesized_expression" and node.named_child_count == 1:
        node = node.named_children[0]
    sign, whole = snippet.operator(node), Shape("other", node, snippet.range(node), outer)
    if sign in ("!", "not"):
        return whole._replace(op="not", parts=(shape_of(snippet, node.named_children[0]),))
    if hinted := _hinted(snippet, node):  # like an `&&` of one operand
        return whole._replace(op="and", parts=(shape_of(snippet, hinted),))
    if sign in LOGICAL:
        operands = []
        while LOGICAL.get(snippet.operator(node)) == LOGICAL[sign]:
            node, right = node.named_children[0], node.named_children[-1]
            operands.append(right)
        parts = tuple(shape_of(snippet, operand) for operand in (node, *reversed(operands)))
        return whole._replace(op="and" if LOGICAL[sign] == "and" else "or", parts=parts)
    text = snippet.of(node)
    is_comparison = sign in ("<", "<=", ">", ">=", "==", "!=")
    return whole._replace(
        text="" if node.type == "conditional_expression" else " ".join(text.split()),
        code=" ".join(text.split()),
        is_boolean=is_comparison or (not sign and text.startswith("defined")),
    )


def _hinted(snippet: Snippet, node: Node) -> Node | None:
    """The condition in `C10_LIKELY(condition)`."""
    if node.type != "call_expression" or snippet.of(node.children[0]) not in BRANCH_HINTS:
        return None
    arguments = node.children[1].named_children
    return arguments[0] if len(arguments) == 1 else None


def _loose_macros(text: str, macros: dict[str, list[Macro]]) -> Iterator[str]:
    """The macros in a condition whose bodies can regroup the operators around them."""
    queue, seen = NAME.findall(re.sub(r"defined\s*\(?\s*\w+", "", text)), set()
    for name in queue:
        for macro in () if name in seen else macros.get(name, ()):
            if not is_enclosed(macro.body or "") and integer(macro.body or "") is None:
                yield macro.name
            queue += NAME.findall(macro.body or "")[:1] if (macro.body or "(")[0] != "(" else []
        seen.add(name)


class Builder:
    """Gives a parsed expression its place and its tests."""

    def __init__(self, conditions: Conditions) -> None:
        self.conditions = conditions
        self._shapes: dict[tuple[Snippet, int], tuple[Shape, Refusal | None]] = {}

    def build(self, snippet: Snippet, node: Node, context: Context) -> tuple[Cond, list[Node]]:
        """The condition, and the operands that may hold conditions of their own."""
        key = snippet, node.id
        if key not in self._shapes:
            self._shapes[key] = self._examine(snippet, node)
        others: list[Node] = []
        return self._place(*self._shapes[key], context, others), others

    def _examine(self, snippet: Snippet, node: Node) -> tuple[Shape, Refusal | None]:
        text = snippet.of(node)
        loose = next(_loose_macros(text, self.conditions.macros), "")
        is_safe = not loose or _ALONE.fullmatch(text)
        return shape_of(snippet, node), None if is_safe else Refusal(
            Obstacle.UNPARENTHESIZED, loose
        )

    def _place(
        self, shape: Shape, refusal: Refusal | None, context: Context, others: list[Node]
    ) -> Cond:
        span = context.span(*shape.inner)
        outer = span if shape.outer == shape.inner else context.span(*shape.outer)
        if shape.parts:
            parts = tuple([self._place(part, refusal, context, others) for part in shape.parts])
            return Cond(shape.op, span, parts, outer=outer)
        if test := self.conditions.test(shape.text, context, shape.inner[0]):
            test = msgspec.structs.replace(test, proof=refusal) if refusal else test
            return Cond("test", span, test=test, is_boolean=test.is_boolean, outer=outer)
        if not shape.text or self.conditions.mentions(shape.text):
            others.append(shape.node)
        # A macro's parameter stands for any expression, and in `#if` nothing has an effect.
        can_go = context.is_directive or (
            is_inert(shape.node) and context.parameters.isdisjoint(NAME.findall(shape.code))
        )
        effect = None if can_go else Refusal(Obstacle.EFFECT, shape.code[:60], "", span.line)
        effect = context.dependence(shape.code, shape.inner[0]) or effect
        return Cond("other", span, (), None, effect, shape.is_boolean, outer)
