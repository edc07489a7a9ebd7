"""Parse C++ expressions and statements with tree-sitter, and lower them for the evaluator."""

import ast
import re
from functools import cache
from itertools import accumulate

import tree_sitter
import tree_sitter_cpp
from tree_sitter import Node

MAX_DEPTH = 100
MAX_LENGTH = 200_000

_OPERAND = re.compile(
    r"defined\s*\(\s*\w+\s*\)|defined\s+\w+|__has_\w+\s*\([^()]*\)"
    r"|\b\w+\s*\((?:[^()]*,)?\s*(?:[<>]=?|[=!]=)\s*,[^()]*\)"  # a macro that is given an operator
    r"|\b(?!(?:and|or|not|not_eq)\b)\w[\w']*(?:\s*(?:::|\.|->)\s*\w+)*"
)
_CAST = re.compile(
    r"static_cast\s*<\s*(?:std\s*::\s*)?(?:u?int(?:32_t|64_t)?|long|unsigned|size_t)\s*>"
)
_PREFIX = "void f(){"
LOGICAL = {"&&": "and", "and": "and", "||": "or", "or": "or"}
_COMPARISONS = {
    "<": ast.Lt, "<=": ast.LtE, ">": ast.Gt, ">=": ast.GtE, "==": ast.Eq, "!=": ast.NotEq,
    "not_eq": ast.NotEq,
}  # fmt: skip
_ARITHMETIC = {
    "+": ast.Add, "-": ast.Sub, "*": ast.Mult, "<<": ast.LShift, ">>": ast.RShift,
    "|": ast.BitOr, "&": ast.BitAnd, "^": ast.BitXor, "/": ast.FloorDiv, "%": ast.Mod,
}  # fmt: skip


@cache
def _parser() -> tree_sitter.Parser:
    return tree_sitter.Parser(tree_sitter.Language(tree_sitter_cpp.language()))


class Snippet:
    """A parsed piece of code. The parser sees a masked copy, which has the same offsets."""

    def __init__(self, text: str, masked: str) -> None:
        self.text = text
        depths = accumulate(1 if char in "({[" else -1 for char in re.findall(r"[(){}\[\]]", text))
        self.is_too_big = len(text) > MAX_LENGTH or max(depths, default=0) > MAX_DEPTH
        code = f"{_PREFIX}{'' if self.is_too_big else masked}\n;}}"
        self.root = _parser().parse(code.encode("ascii", "replace")).root_node

    @classmethod
    def expression(cls, text: str) -> tuple["Snippet", Node | None]:
        """Operands become numbers and `<` becomes `>`, so nothing reads as a cast or a template."""
        masked = _CAST.sub(lambda match: " " * len(match[0]), text)
        masked = _OPERAND.sub(lambda match: "1" * len(match[0]), masked)
        snippet = cls(text, re.sub(r"(?<!<)<(?!<)", ">", masked))
        body = snippet.root.named_children[0].child_by_field_name("body")
        if snippet.root.has_error or body is None or len(body.named_children) != 1:
            return snippet, None
        return snippet, next(iter(body.named_children[0].named_children), None)

    def range(self, node: Node) -> tuple[int, int]:
        start, end = node.start_byte - len(_PREFIX), node.end_byte - len(_PREFIX)
        return max(start, 0), min(end, len(self.text))

    def of(self, node: Node) -> str:
        return self.text[slice(*self.range(node))]

    def operator(self, node: Node) -> str:
        is_operation = node.type in ("binary_expression", "unary_expression")
        sign = node.child_by_field_name("operator") if is_operation else None
        return self.of(sign) if sign else ""

    def lower(self, node: Node) -> ast.expr:
        """Operands become names, which the evaluator's front end resolves."""
        parts = [
            self.lower(child) for child in node.named_children if child.type != "argument_list"
        ]
        sign = self.operator(node)
        match node.type, parts:
            case "parenthesized_expression", [inner]:
                return inner
            case "conditional_expression", [test, body, orelse]:
                return ast.IfExp(test, body, orelse)
            case "unary_expression", [operand] if sign in ("!", "not"):
                return ast.UnaryOp(ast.Not(), operand)
            case "unary_expression", [operand] if sign == "-":
                return ast.BinOp(ast.Constant(0), ast.Sub(), operand)
            case "unary_expression", [operand] if sign == "+":
                return operand
            case "binary_expression", [left, right] if sign in LOGICAL:
                joined = ast.BoolOp(
                    ast.And() if LOGICAL[sign] == "and" else ast.Or(), [left, right]
                )
                return ast.UnaryOp(ast.Not(), ast.UnaryOp(ast.Not(), joined))
            case "binary_expression", [left, right] if sign in _COMPARISONS:
                return ast.Compare(left, [_COMPARISONS[sign]()], [right])
            case "binary_expression", [left, right] if sign in _ARITHMETIC:
                return ast.BinOp(left, _ARITHMETIC[sign](), right)
            case "call_expression", _:
                return ast.Name("".join(self.of(node).split()), ast.Load())
            case "number_literal", []:
                text = self.of(node)
                number = integer(text)
                return ast.Name(text, ast.Load()) if number is None else ast.Constant(number)
        return ast.Name("", ast.Load())


def integer(text: str) -> int | None:
    if text in ("true", "false"):
        return int(text == "true")
    digits = text.replace("'", "").rstrip("uUlL")
    try:
        return int(digits, 8 if re.fullmatch(r"0\d+", digits) else 0)
    except ValueError:
        return None
