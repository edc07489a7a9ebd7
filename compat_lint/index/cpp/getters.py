"""The C++ functions and variables that hold a version from run time, found by their shapes.

int cudart_version() { int v; cudaRuntimeGetVersion(&v); return v; }
const auto loaded = cudnnGetVersion();
"""

import re
from bisect import bisect_left
from collections.abc import Collection, Iterator
from typing import NamedTuple

from compat_lint.index.cpp.brackets import block_end

_INTEGER = r"(?:auto|long|unsigned|size_t|u?int(?:\d+_t)?)"
# A getter's name is searched for in every file, so it has to say more than `version`.
_PARAMETERS = r"\s*\([^(){};]*\)\s*(?:const\s*|noexcept\s*)*\{"
_GETTER = re.compile(
    rf"\b{_INTEGER}\s+(?:\w+::)*(\w{{2,}}[vV]er(?:sion)?\w*|\w*[vV]ersion\w{{3,}}){_PARAMETERS}"
)
# A pattern that begins with a literal is searched for many times as fast.
_GETTER_ENDS = [re.compile(rf"{word}\w*{_PARAMETERS}") for word in ("ver", "Ver")]
_SOURCE = re.compile(r"\b(\w*[vV]ersion\w*)\s*\(|\b(\w*_VER(?:SION)?\w*)\b")
_RETURN = re.compile(r"\breturn\b([^;{}]*);")
_DECLARED = re.compile(rf"\b{_INTEGER}\s+(?:const\s+)?(\w+)\s*(?:=|\{{)([^;{{}}#]*)\}}?;")
_CAST = re.compile(r"static_cast\s*<[^<>]*>|\(\s*(?:int|size_t|long)\s*\)")
_QUALIFIER = re.compile(r"(?:\b\w+\s*)?::\s*")

_ARITHMETIC = re.compile(r"[\w\s()*/%+:-]+")
MAX_GETTER = 1500  # characters


class Getter(NamedTuple):
    name: str
    body: str
    offset: int


class Variable(NamedTuple):
    """`value` is what it holds between two offsets."""

    name: str
    value: str
    start: int
    end: int


def getter_heads(text: str) -> Iterator[re.Match[str]]:
    for end in sorted({match.end() for each in _GETTER_ENDS for match in each.finditer(text)}):
        if head := _GETTER.search(text, text.rfind("{", 0, end - 1) + 1, end):
            yield head


def getters_in(code: str) -> Iterator[Getter]:
    """One that returns a variable is taken to give the only version that it reads."""
    for head in getter_heads(code):
        body = code[head.end() : block_end(code, head.end(), head.end() + MAX_GETTER)]
        results = [_plain(result) for result in _RETURN.findall(body)]
        if results and re.fullmatch(r"[a-z_]\w*", results[-1]):
            local = set(re.findall(r"\b(\w+)\s*=\s*\[", body))  # lambdas
            found = {f"{c}()" if c else m for c, m in _SOURCE.findall(body) if c not in local}
            results = [*found] if len(found) == 1 else []
        if results and _ARITHMETIC.fullmatch(results[-1]) and _SOURCE.search(results[-1]):
            yield Getter(head[1], f"({results[-1]})", head.start())


def _plain(text: str) -> str:
    return " ".join(_QUALIFIER.sub("", _CAST.sub("", text)).split())


def variables_in(code: str, hits: list[int], functions: Collection[str]) -> Iterator[Variable]:
    """Those that are set from a call at one of the hits, or that one writes through `&`."""
    calls = re.compile(rf"({'|'.join(map(re.escape, sorted(functions)))})\s*\(([^()]*)\)")
    for hit in hits:
        if not (call := calls.match(code, hit)):
            continue
        start = max(code.rfind(mark, 0, hit) for mark in ";{}") + 1
        if target := re.search(r"&\s*(\w+)\s*$", call[2]):
            declarations = re.finditer(rf"\b{_INTEGER}\b[^;()]*\b{target[1]}\b", code[:hit][-5000:])
            declared = max((hit - min(hit, 5000) + m.end() for m in declarations), default=hit)
            yield Variable(target[1], f"{call[1]}()", call.end(), block_end(code, declared))
        elif (found := _DECLARED.search(code, start, code.find(";", hit) + 1)) and (
            found.start(2) <= hit and _ARITHMETIC.fullmatch(found[2]) and "(" in found[2]
        ):
            value = _plain(found[2])
            if re.fullmatch(rf"[\d\s()*/%+-]*{call[1]} ?\([^()]*\)[\d\s()*/%+-]*", value):
                yield Variable(found[1], value, found.end(), block_end(code, found.end()))


def bounds_in(code: str) -> Iterator[Variable]:
    """Constants such as `constexpr int kGroupedVersion = 130300;`."""
    pattern = rf"const(?<!\wconst)(?:expr)?\s+{_INTEGER}\s+(\w*(?i:ver)\w*)\s*=\s*(\d{{3,9}})\s*;"
    for match in re.finditer(pattern, code):
        yield Variable(match[1], match[2], match.end(), block_end(code, match.end()))


def uses_of(code: str, variable: Variable) -> Iterator[int]:
    word = re.compile(rf"(?<![\w.>]){variable.name}\b")
    return (match.start() for match in word.finditer(code, variable.start, variable.end))


def with_values(text: str, variables: list[Variable], offset: int) -> str:
    """A piece of code at an offset, with what each variable holds there in its place."""
    known = variables[: bisect_left(variables, offset + 1, key=lambda variable: variable.start)]
    values = {variable.name: variable.value for variable in known if offset < variable.end}
    return re.sub(
        r"(?<![\w.>])\w+", lambda m: f"({values[m[0]]})" if m[0] in values else m[0], text
    )
