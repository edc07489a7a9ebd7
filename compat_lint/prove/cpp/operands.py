"""A C++ operand may be dropped if its node kinds and its operators are on these lists."""

from tree_sitter import Node

KINDS = frozenset((
    "identifier", "number_literal", "char_literal", "string_literal", "string_content", "true",
    "false", "null", "this", "qualified_identifier", "namespace_identifier", "field_expression",
    "field_identifier", "parenthesized_expression", "unary_expression", "binary_expression",
    "conditional_expression",
))  # fmt: skip
# These are resolved while compiling, whatever they hold.
UNEVALUATED = frozenset(("sizeof_expression", "template_function", "template_type"))
# The shifts are missing, since streams overload them.
OPERATORS = frozenset((
    "!", "not", "~", "+", "-", "*", "/", "%", "&", "|", "^", "&&", "||", "and", "or", "<", "<=",
    ">", ">=", "==", "!=", "not_eq", ".", "->",
))  # fmt: skip


def is_inert(node: Node) -> bool:
    if node.type in UNEVALUATED:
        return True
    sign = node.child_by_field_name("operator")
    is_listed = node.type in KINDS and (sign is None or sign.type in OPERATORS)
    return is_listed and all(map(is_inert, node.named_children))
