"""What can go from the body of a C++ function without a change in what it does."""

import re

from compat_lint.index.cpp.declarations import Declaration, Structure
from compat_lint.index.cpp.definitions import NAME
from compat_lint.index.cpp.mentions import Mentions
from compat_lint.prove.cpp.types import ARITHMETIC, SCALAR, may_declare, type_of, unqualified

# Each is one statement that declares nothing, and evaluates its message only if its test fails.
ASSERTION = re.compile(
    r"assert|(STD_)?TORCH_CHECK(_(INDEX|VALUE|TYPE|NOT_IMPLEMENTED))?|TORCH_INTERNAL_ASSERT"
    r"|AT_ASSERTM?|PD_CHECK"
)

_NUMBER = re.compile(r"\b(0x[\da-fA-F]+|\d[\d.]*(e-?\d+)?)[uUlLfF]*\b")
_OPERATORS = re.compile(r"=(?:[-+*/%&|^~!<>?:().\s]|[=!<>]=)*")
_CHANGES = re.compile(r"\+\+|--|<<=|>>=|\w\s*\(")


def may_hide_code(mentions: Mentions, code: str) -> bool:
    """Whether it may use a macro, which could name a variable, hold a label or close a block."""
    return any(
        mentions.is_macro(name)
        or name == "_Pragma"
        or (name.isupper() and not ASSERTION.fullmatch(name))
        for name in NAME.findall(code)
    )


def is_whole_body(file: Structure, start: int, end: int) -> bool:
    """Whether a statement is all of a function, and declares no name that a parameter has."""
    block, code = file.block_at(start), file.scan.code
    if block.kind != "code" or not block.parent or block.parent.kind not in ("namespace", "class"):
        return False
    taken = set(NAME.findall(code[block.start : block.opening].partition("(")[2]))
    repeated = (name for name in NAME.finditer(code, start, end) if name[0] in taken)
    is_all = not (code[block.opening + 1 : start] + code[end : block.closing]).strip()
    return is_all and not any(may_declare(file, *name.span()) for name in repeated)


def may_go(mentions: Mentions, file: Structure, variable: Declaration) -> bool:
    """For a local variable that the rest of its block does not name."""
    end = variable.block.closing
    directives = file.scan.between(variable.end, end)
    return (
        _is_plain(file, variable)
        and not any(each.keyword in ("include", "define") for each in directives)
        and not may_hide_code(mentions, file.code[variable.start : end])
    )


def _is_plain(file: Structure, variable: Declaration) -> bool:
    """Whether a variable is a number or a pointer, computed from numbers by built-in operators."""
    if not SCALAR.fullmatch(unqualified(variable.type)) or not file.is_whole(
        variable.start, variable.end
    ):
        return False
    value = _NUMBER.sub(" ", variable.body)
    types = (type_of(file, name, variable.start) for name in NAME.findall(value))
    return (
        bool(_OPERATORS.fullmatch(NAME.sub(" ", value) or "="))
        and not _CHANGES.search(variable.body)
        and all(typed and ARITHMETIC.fullmatch(unqualified(typed.type)) for typed in types)
    )
