"""The types that one file shows for sure: of literals, of its variables and of its functions."""

import re
from typing import Literal, NamedTuple

from compat_lint.index.cpp.brackets import split_list
from compat_lint.index.cpp.declarations import (
    SPECIFIERS,
    TYPE,
    Block,
    Declaration,
    Structure,
    spelling,
)
from compat_lint.index.cpp.definitions import NAME

INTEGER = re.compile(
    r"(std :: )?(u?int(8|16|32|64|ptr)_t|size_t|ptrdiff_t)"
    r"|((unsigned|signed|long|short|int|char) ?)+"
)
ARITHMETIC = re.compile(rf"{INTEGER.pattern}|bool|float|double")
SCALAR = re.compile(rf"{ARITHMETIC.pattern}|.* \*")

_LITERALS = {
    r"-?(\d{1,9}|0x[\da-fA-F]{1,7})": "int",
    r"\d{1,9}[uU]": "unsigned",
    r"-?\d{1,9}[lL]": "long",
    r"-?\d{1,18}(ll|LL)": "long long",
    r"-?(\d+\.\d*(e-?\d+)?|\d+e-?\d+)": "double",
    r"-?(\d+\.\d*(e-?\d+)?|\d+e-?\d+)[fF]": "float",
    r"true|false": "bool",
    r'(" *"\s*)+': "const char *",
}
_DECLARED = re.compile(rf"\s*({SPECIFIERS})({TYPE})\s*")
_RETURNS = re.compile(r"\breturn\b(?!\s*;)")
_DEDUCES = re.compile(r"\bauto\b[\s&*)]*(?:\w+::)*(\w+)\s*\(|\][\s\w]*(?:\([^{}]*\)[\s\w]*)?$")
_CONTROL = re.compile(r"\s*(else\s*)?((if|for|while|switch)\b[^\[]*)?")
_BEFORE_A_USE = frozenset((
    "return", "else", "do", "case", "throw", "new", "and", "or", "not", "const", "static", "inline",
    "constexpr", "public", "private", "protected", "typedef",
))  # fmt: skip


class Typed(NamedTuple):
    """The type of a variable has its `const`, but no `&`."""

    type: str
    kind: Literal["literal", "variable", "call"]


def unqualified(type: str) -> str:
    """The type of a copy."""
    type = spelling(type).removesuffix(" &").removesuffix(" const")
    return type if type.endswith("*") else type.removeprefix("const ")


def parameter_types(function: Declaration) -> list[str]:
    """A parameter in any other form than `type name` is given whole."""
    parameters = [p for p in split_list(function.parameters or "") if p != "void"]
    matches = ((p, re.fullmatch(rf"({TYPE}(?:\s*\.\.\.)?)\s*(\b\w+)?", p)) for p in parameters)
    return [spelling(match[1] if match else whole) for whole, match in matches]


def may_declare(file: Structure, start: int, end: int) -> bool:
    """Whether a name without a qualifier may be declared where it stands."""
    before, after = file.token_before(start), file.code[file.after(end) :][:2]
    if before in (",", "[", "{"):  # int a, x;  auto [x, y]  enum { x }
        head = file.code[file.block_at(start).opening + 1 : start]
        is_listed = after[:1] in ",;]}" and head.count("(") == head.count(")")
        return is_listed or (before != "{" and after[:1] == "=" and after != "==")
    return before not in _BEFORE_A_USE and bool(re.fullmatch(r"\w+|[*&>.]|>>|&&", before))


def type_of(file: Structure, text: str, offset: int) -> Typed | None:
    """Of an expression at an offset, if it is a literal, a variable or a call."""
    text = text.strip()
    for pattern, type in _LITERALS.items():
        if re.fullmatch(pattern, text):
            return Typed(type, "literal")
    match = re.fullmatch(r"(\w+)\s*(?:\((.*)\))?", text, re.S)
    if not match or file.directive_at(offset):
        return None
    blocks = [block for block in file.block_at(offset).outwards() if block.kind != "namespace"]
    word = re.compile(rf"(?<![\w.])(?<!->)(?<!::){match[1]}\b")
    mentions = word.finditer(file.code, blocks[-1].start if blocks else offset, offset)
    if local := [found.start() for found in mentions if may_declare(file, *found.span())]:
        is_plain = len(local) == 1 and match[2] is None
        return _local(file, local[0], match[1], blocks) if is_plain else None
    if file.may_be_in_class(offset):
        return None
    found = [d for d in file.declarations if d.name == match[1] and d.block.kind != "code"]
    if len(found) != 1 or found[0].template or file.is_conditional(found[0].start):
        return None
    (declared,), namespace = found, file.block_at(offset).namespace
    if declared.end > offset or [*filter(None, declared.block.namespace)] != [
        *filter(None, namespace)
    ]:
        return None
    if declared.kind == "variable" and match[2] is None:
        return _variable(declared.specifiers, declared.type)
    if declared.kind != "function" or match[2] is None or "&" in declared.type:
        return None
    # No overload in a header can be a better match than an exact one.
    arguments = (type_of(file, argument, offset) for argument in split_list(match[2]))
    is_exact = [typed and unqualified(typed.type) for typed in arguments] == parameter_types(
        declared
    )
    return Typed(unqualified(declared.type), "call") if is_exact else None


def _variable(specifiers: str, type: str) -> Typed | None:
    type = spelling(type).removesuffix(" &&").removesuffix(" &")
    if "constexpr" in specifiers:
        type = f"{type} const" if type.endswith("*") else f"const {unqualified(type)}"
    return None if "auto" in type.split() else Typed(type, "variable")


def _local(file: Structure, at: int, name: str, blocks: list[Block]) -> Typed | None:
    """It must be a parameter or a whole statement of one of the blocks around its use."""
    code = file.code
    if any(b.kind != "code" for b in blocks[:1]) or file.is_conditional(at):
        return None
    starts = [start for block in blocks for start, end in block.statements if start <= at < end]
    if any(block.start <= at < block.opening for block in blocks):
        starts = [max(code.rfind(mark, 0, at) for mark in "(,") + 1]
    match = _DECLARED.fullmatch(code, starts[0], at) if starts else None
    is_plain = code[file.after(at + len(name))] in "=;,){"
    return _variable(match[1], match[2]) if match and is_plain else None


def initialised(file: Structure, start: int, end: int) -> str:
    """The type of the variable or result that an expression initialises, if it is no reference."""
    if file.token_before(start) == "return" and file.code[file.after(end) :][:1] == ";":
        return _returned(file, start)
    for declared in file.declarations:
        if declared.kind == "variable" and declared.start < start and end < declared.end:
            equals = declared.end - len(declared.body)
            is_all = not (file.code[equals:start] + file.code[end : declared.end - 1]).strip()
            if is_all and declared.body[0] == "=" and not re.search(r"&|decltype", declared.type):
                return unqualified(declared.type)
    return ""


def _function_around(file: Structure, offset: int) -> Block:
    """Or the lambda: the first block that is no `if`, `else` or loop."""
    blocks = list(file.block_at(offset).outwards())
    others = (b for b in blocks if not _CONTROL.fullmatch(file.code, b.start, max(b.opening, 0)))
    return next(others, blocks[-1])


def _returned(file: Structure, offset: int) -> str:
    end = _function_around(file, offset).closing + 1
    type = next((d.type for d in file.declarations if (d.kind, d.end) == ("function", end)), "auto")
    return "" if re.search(r"&|\bauto\b", type) else unqualified(type)


def may_decide_the_type(file: Structure, dead: list[tuple[int, int]]) -> bool:
    """Whether a function that deduces its type has no other `return`, or calls itself."""
    if not any(_RETURNS.search(file.code, *each) for each in dead):
        return False
    block = _function_around(file, dead[0][0])
    head = file.code[block.start : max(block.opening, 0)]
    if not (deduced := _DEDUCES.search(head)) or re.search(r"\)[\s\w]*->[^()]*$", head):
        return False
    body = block.opening, block.closing
    returns = (found.start() for found in _RETURNS.finditer(file.code, *body))
    live = [at for at in returns if not any(start <= at < end for start, end in dead)]
    return deduced[1] in NAME.findall(file.code, *body) or not live
