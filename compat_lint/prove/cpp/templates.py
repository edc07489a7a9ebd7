"""A condition that depends on a template's parameter must go on doing so.

As a literal it would be judged where the template is defined, and not where it is used.
"""

import re

from compat_lint.index.cpp.declarations import Structure
from compat_lint.index.cpp.definitions import NAME
from compat_lint.prove.cpp.types import type_of

_TEMPLATE = re.compile(r"\btemplate\s*<|[(,]\s*(const\s+)?auto\b[^:=]*?[,)]")
_MAY_BE_CONSTANT = re.compile(r"\b(const|static|using|typedef|requires|case)|[<\[]")


def may_depend(file: Structure, operand: str, offset: int) -> bool:
    """A macro's body is judged at its uses. What reads a variable is no constant anywhere."""
    if file.directive_at(offset) or not {*NAME.findall(operand)} - {"true", "false"}:
        return False
    code, block = file.code, file.block_at(offset)
    statement = code[max(code.rfind(mark, 0, offset) for mark in ";{}") + 1 : offset]
    if block.kind == "code" and not _MAY_BE_CONSTANT.search(statement):
        return False
    heads = [statement, *(code[each.start : max(each.opening, 0)] for each in block.outwards())]
    if len(file.blocks) == 1:  # its braces may not match
        heads.append(code[:offset])
    if not any(map(_TEMPLATE.search, heads)):
        return False
    typed = type_of(file, operand.lstrip("! "), offset)
    return not (typed and typed.kind == "variable" and "const" not in typed.type.split())
