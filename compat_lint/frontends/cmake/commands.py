"""What `set`, `math`, `string` and `list` compute."""

import ast
import operator
import re
from collections.abc import Sequence
from functools import reduce

from compat_lint.index.cmake.syntax import Command
from compat_lint.index.cmake.writes import operation

_ARITHMETIC = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.floordiv,
    ast.Mod: operator.mod,
    ast.LShift: lambda number, bits: number << min(bits, 64),
    ast.BitOr: operator.or_,
}


def _integer(node: ast.expr) -> int:
    match node:
        case ast.Constant(int(number)):
            return number
        case ast.BinOp(left, op, right) if type(op) in _ARITHMETIC:
            return int(reduce(_ARITHMETIC[type(op)], map(_integer, (left, right))))
    raise ValueError


def regex(pattern: str) -> re.Pattern[str]:
    """CMake has no classes such as `\\d`, and no counts in braces."""
    if re.search(r"\\\w|[{]|\(\?|\[\[|[*+?]\)[*+]", pattern):
        raise ValueError
    return re.compile(pattern)


def group(pattern: str, text: str, number: int) -> str:
    return (found[number] or "") if (found := regex(pattern).search(text)) else ""


def result(command: Command, words: Sequence[str], variable: str) -> str:
    """What a command puts in a variable. For `list`, the words have the list for its name."""
    match [command.name, *words]:
        case (
            ["set", _, *values, "CACHE", _, _]
            | ["set", _, *values, "CACHE", _, _, "FORCE"]
            | ["set", _, *values, "PARENT_SCOPE"]
            | ["set", _, *values]
        ):
            return ";".join(values)
        case ["math", "EXPR", _, text] if re.fullmatch(r"[\d\s()+*/%<|-]+", text):
            return str(_integer(ast.parse(text.strip(), mode="eval").body))
        case ["list", "GET", items, index, _]:
            return items.split(";")[int(index)]
        case ["string", "CONCAT", _, *texts]:
            return "".join(texts)
        case ["string", "STRIP", text, _]:
            return text.strip()
        case ["string", "SUBSTRING", text, start, length, output] if output == variable:
            return text[int(start) :][: None if length == "-1" else int(length)]
        case ["string", "REPLACE", old, new, _, *texts]:
            return "".join(texts).replace(old, new)
        case ["string", "REGEX", "REPLACE", pattern, new, _, *texts]:
            return regex(pattern).sub(new.replace("\\0", r"\g<0>"), "".join(texts))
        case ["string", "REGEX", "MATCH", pattern, output, *texts]:
            return group(pattern, "".join(texts), 0 if output == variable else int(variable[-1]))
        case ["string", "REGEX", "MATCHALL", pattern, output, *texts] if output == variable:
            return ";".join(found[0] for found in regex(pattern).finditer("".join(texts)))
    raise ValueError


def is_regular(command: Command) -> bool:
    """Whether it treats every release alike, so that a few probes show what it does."""
    words = command.words
    if command.name == "math":
        return not re.search(r"[-/%|]", words[-1])
    if command.name == "string" and operation(command).startswith("RE"):
        pattern = "".join(words[2:3] if words[0] == "REGEX" else words[1:2]).replace("0-9", "")
        # CMake matches `^` again after each replacement.
        is_anchored = words[1:2] == ["REPLACE"] and re.fullmatch(r"\^.*(?<!\.\*)(?<!\$)", pattern)
        return not (is_anchored or re.search(r"\d|\$\{", pattern))
    return True
