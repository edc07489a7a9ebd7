"""The macros that a file defines, and which of the project's macros carry a version."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from compat_lint.index.cpp.directives import (
    LATER_ARMS,
    OPENERS,
    Directive,
    Path,
    Scan,
    condition_of,
)
from compat_lint.index.cpp.getters import getter_heads, getters_in

NAME = re.compile(r"\b[A-Za-z_]\w*")
TOKEN = re.compile(r"\d[\w'.]*|\w+|##|<<|>>|[<>=!]=|&&|\|\||::|->|\S")
DEFINE = re.compile(r"(\w+)(?:\(([^()]*)\))?\s*")
COMPARES = re.compile(r"(?<![-<>])[<>](?![<>])|[=!]=")
_LITERAL = re.compile(r"\(?\s*(0|1|true|false|)\s*\)?")
_CONSTANT = re.compile(
    r"const(?:expr)?\s+(?:std::)?(?:bool|auto|long|unsigned|size_t|u?int(?:\d+_t)?)\s+(\w+)"
    r"\s*[={]([^;{}#]*)\}?(;?)"
)
_POP = re.compile(r'pop_macro\s*\(\s*"(\w+)')
_OPERATOR_WORDS = frozenset(("defined", "and", "or", "not", "true", "false"))


@lru_cache(maxsize=4096)
def names_in(text: str) -> frozenset[str]:
    return frozenset(NAME.findall(text))


class Macro(NamedTuple):
    """A `#define`, an `#undef` (with no body), a constant declared from a version, or a getter."""

    name: str
    parameters: tuple[str, ...] | None
    body: str | None
    path: str
    line: int
    condition: str = ""  # of the innermost enclosing arm, earlier arms included
    is_constant: bool = False
    is_function: bool = False

    @property
    def names(self) -> set[str]:
        return set(NAME.findall(self.body or "")) - set(self.parameters or ())


class MacroTable(NamedTuple):
    """The definitions that conditions on a version depend on.

    `others` has the files with a definition that is not followed: of a subject's own macro, or in a
    folder that is skipped.
    """

    macros: dict[str, list[Macro]]
    others: dict[str, list[str]]


class Outline(NamedTuple):
    macros: list[Macro]
    conditions: set[frozenset[str]]  # the names in each condition


def condition_around(path: Path) -> str:
    """What holds in the innermost arm of a path."""
    group, index = path[-1]
    earlier = [f"!({condition_of(directive)})" for directive in group.directives[:index]]
    return " && ".join([*earlier, f"({condition_of(group.directives[index])})"])


def unconditional(scan: Scan) -> Iterator[tuple[Directive, Path]]:
    """Each directive, with its enclosing groups less the include guard."""
    guard, name = scan.include_guard()
    for directive, path in scan.directives:
        is_guarded = path and path[0][0] is guard and directive.text.split()[:1] != [name]
        yield directive, path[1:] if is_guarded else path


def macros_in(scan: Scan, file: str) -> Iterator[Macro]:
    """Each `#define`, `#undef` and `#pragma pop_macro`."""
    for directive, path in unconditional(scan):
        if directive.keyword in ("define", "undef") and (head := DEFINE.match(directive.text)):
            parameters = None if head[2] is None else tuple(re.findall(r"\w+|\.\.\.", head[2]))
            body = " ".join(directive.text[head.end() :].split())
            yield Macro(
                head[1],
                parameters,
                body if directive.keyword == "define" else None,
                file,
                scan.source.line_at(directive.hash),
                condition_around(path) if path else "",
            )
        elif directive.keyword == "pragma" and (
            popped := _POP.match(scan.source.text, directive.argument)
        ):
            yield Macro(popped[1], None, None, file, scan.source.line_at(directive.hash))


def outline(scan: Scan, file: str) -> Outline:
    macros = [*macros_in(scan, file), *_constants(scan, file)]
    for name, body, offset in getters_in(scan.code) if any(getter_heads(scan.source.text)) else ():
        macros.append(
            Macro(name, ("...",), body, file, scan.source.line_at(offset), is_function=True)
        )
    tests = {d.text for d, _ in scan.directives if d.keyword in OPENERS or d.keyword in LATER_ARMS}
    return Outline(macros, set(map(names_in, tests)))


def _constants(scan: Scan, file: str) -> Iterator[Macro]:
    """A look at the raw text spares most files a full lexing."""
    values = (match[2] for match in _CONSTANT.finditer(scan.source.text))
    if any(_may_carry(value) or "//" in value or "/*" in value for value in values):
        for match in _CONSTANT.finditer(scan.code):
            if match[3] and _may_carry(match[2]):
                body, line = " ".join(match[2].split()), scan.source.line_at(match.start())
                yield Macro(match[1], None, f"({body})", file, line, is_constant=True)


def _may_carry(value: str) -> bool:
    is_call = re.search(r"[a-z]\w*\(", value)  # which makes it a variable of its function
    return (
        bool(re.search(r"[A-Z]{3}", value) and re.search(r"(?i)ver|has|new", value)) and not is_call
    )


def is_literal(macro: Macro) -> bool:
    return macro.parameters in (None, ()) and bool(_LITERAL.fullmatch(macro.body or ""))


@lru_cache(maxsize=4096)
def is_enclosed(text: str) -> bool:
    """Whether an expression stays one operand wherever it is pasted."""
    outside, depth = [], 0
    for word in TOKEN.findall(text):
        depth -= word == ")"
        if not depth and word not in "()":
            outside.append(word)
        depth += word == "("
    return all(re.match(r"[\w!~]", word) and word not in ("!=", "and", "or") for word in outside)


class Definitions:
    """Every definition seen so far. `versioned` grows to a fixed point as files are added.

    A name that ends in `_` is taken for a stem that `##` completes.
    """

    def __init__(
        self, symbols: Iterable[str], reserved: Iterable[str], known: Iterable[str] = ()
    ) -> None:
        """`known` are versioned macros whose definitions will not be added."""
        self.symbols = frozenset(symbols)
        self.reserved = self.symbols.union(reserved)  # a subject's own, whatever the project says
        self.known = self.symbols.union(known)
        self.versioned = set(self.known)
        self.macros: dict[str, list[Macro]] = {}
        self.conditions: set[frozenset[str]] = set()
        self._users: dict[str, list[Macro]] = {}

    def add(self, outlines: Iterable[Outline]) -> None:
        for macros, conditions in outlines:
            self.conditions |= conditions
            for macro in macros:
                if macro.name not in self.reserved:
                    self.macros.setdefault(macro.name, []).append(macro)
                    is_flag = macro.condition and is_literal(macro)
                    for name in NAME.findall(macro.condition) if is_flag else macro.names:
                        self._users.setdefault(name, []).append(macro)
        self.versioned = set(self.known)
        queue = list(self.known)
        while queue:
            name = queue.pop()
            stems = (
                name[: index + 1] for index, char in enumerate(name) if char == "_" and index > 3
            )
            for macro in (m for key in (name, *stems) for m in self._users.get(key, ())):
                if macro.name not in self.versioned and self._carries(macro):
                    self.versioned.add(macro.name)
                    queue.append(macro.name)

    def _carries(self, macro: Macro) -> bool:
        if not is_literal(macro):
            is_code = macro.is_constant or macro.is_function
            is_expression = not re.search(r'[;{}"]', macro.body or "")
            return is_expression and not (is_code and macro.names - self.versioned)
        names = set(NAME.findall(macro.condition)) - _OPERATOR_WORDS
        tests = COMPARES.search(macro.condition) or names - self.symbols
        is_about_the_version = bool(tests) and names <= self.versioned
        return is_about_the_version and all(map(is_literal, self.macros[macro.name]))

    def wanted(self) -> set[str]:
        """The names whose definitions decide what a condition on a version means."""
        found = set(self.versioned)
        found.update(*(names for names in self.conditions if not names.isdisjoint(self.versioned)))
        queue = list(found)
        while queue:
            for macro in self.macros.get(queue.pop(), ()):
                stems = tuple(
                    name
                    for name in macro.names
                    if name.endswith("_") and name[-2:] != "__" and len(name) > 4
                )
                pasted = (
                    {name for name in self.macros if name.startswith(stems)} if stems else set()
                )
                fresh = (
                    set()
                    if macro.is_constant or macro.is_function
                    else (macro.names | pasted) - found
                )
                found |= fresh
                queue += fresh
        return found - _OPERATOR_WORDS

    def relevant(self) -> dict[str, list[Macro]]:
        return {
            name: sorted(kept, key=lambda macro: (macro.path, macro.line))
            for name in self.wanted()
            if (
                kept := [
                    m
                    for m in self.macros.get(name, ())
                    if name in self.versioned or not (m.is_constant or m.is_function)
                ]
            )
        }
