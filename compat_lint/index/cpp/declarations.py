"""The blocks of a C++ file, and those of its declarations that have a plain form.

Brackets give the structure, since macros and directives defeat a parser on whole files.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Literal, NamedTuple

from compat_lint.index.cpp.brackets import closing, split_list
from compat_lint.index.cpp.definitions import DEFINE, NAME, TOKEN, unconditional
from compat_lint.index.cpp.directives import LATER_ARMS, OPENERS, Directive, Scan

TYPE = (
    r"(?:const\s+)?(?:decltype\(auto\)|"
    r"(?:(?:(?:unsigned|signed|long|short)\s+)+(?:long|short|int|char|double)|[\w:]+)\b"
    r"(?:\s*<[^;(){}]*>(?:::\w+)*)?)(?:\s*(?:[*&]|\bconst\b))*"
)
SPECIFIERS = r"(?:(?:static|inline|constexpr|__(?:host|device|global|forceinline)__)\s+)*"
MACRO_NAME = re.compile(r"[A-Z_][A-Z_\d]+")
LABEL = re.compile(r"\bcase\b|(^|[;{}])\s*\w+\s*:(?!:)")
MAX_HEAD = 3000

_TEMPLATE = r"(?:template\s*<(?P<template>[^<>()]+)>\s*)?"
_NAMED = rf"(?P<specifiers>{SPECIFIERS})(?P<type>{TYPE})\s*\b(?P<name>\w+)\s*"
_FUNCTION = re.compile(rf"{_TEMPLATE}{_NAMED}\((?P<parameters>.*)\)\s*(?:noexcept\s*)?", re.S)
_VARIABLE = re.compile(rf"(?!return|goto|throw|delete|else|do\b){_NAMED}(?P<body>[={{].*)?", re.S)
_ALIASES = (
    re.compile(rf"{_TEMPLATE}using\s+(?P<name>\w+)\s*=(?P<body>[^{{}}]*)"),
    re.compile(rf"typedef\s+(?P<body>{TYPE})\s*\b(?P<name>\w+)\s*"),
    re.compile(r"using\s+(?P<body>[\w:]*::(?P<name>\w+))\s*"),
)
_NAMESPACE = re.compile(r'(?s)(?:.*\s)?(?:namespace\b([\w:\s]*)|extern\s*" *"\s*)')
_CLASS = re.compile(r"[^(]*\b(class|struct|union|enum)\b(?![^<(]*>)")
_AFTER_PARAMETERS = re.compile(r"[)\]][\s\w]*(->[^()]*)?$")
_CONDITIONALS = (*OPENERS, *LATER_ARMS, "endif")

BlockKind = Literal["namespace", "class", "code", "other"]


@dataclass(eq=False)
class Block:
    """Offsets: its head, its `{` and its `}`. An anonymous namespace has an empty name."""

    kind: BlockKind
    start: int
    opening: int
    closing: int
    parent: "Block | None" = None
    namespace: tuple[str, ...] = ()
    statements: list[tuple[int, int]] = field(default_factory=list)

    def outwards(self) -> Iterator["Block"]:
        block: Block | None = self
        while block:
            yield block
            block = block.parent


class Declaration(NamedTuple):
    """`body` is what stands in a function's braces, or what a name is defined as."""

    kind: Literal["macro", "undef", "function", "prototype", "variable", "alias"]
    start: int
    end: int
    block: Block
    name: str
    body: str = ""
    parameters: str | None = None
    template: str = ""
    specifiers: str = ""
    type: str = ""


def spelling(code: str) -> str:
    """The same for two pieces of code that differ only in their spaces."""
    return " ".join(TOKEN.findall(code))


def _kind(head: str, parent: Block) -> BlockKind:
    if parent.kind == "other":
        return "other"
    if parent.kind == "namespace" and _NAMESPACE.fullmatch(head):
        return "namespace"
    if _CLASS.match(head):
        return "class"
    if parent.kind == "code":
        is_bare = head.strip() in ("", "else", "do", "try") or head.rstrip().endswith(":")
        return "code" if is_bare or _AFTER_PARAMETERS.search(head) else "other"
    has_type = len(NAME.findall(head.partition("(")[0])) > 1  # a macro alone may open a class
    return "code" if has_type and _AFTER_PARAMETERS.search(head) else "other"


class Structure:
    """A file whose braces differ between builds is one block of the kind `other`."""

    def __init__(self, scan: Scan) -> None:
        self.scan = scan
        self.source = scan.source
        self.code = scan.statements
        self.blocks = [Block("namespace", 0, -1, len(self.code))]
        if not (self._arms_balance() and self._nest()):
            self.blocks = [Block("other", 0, -1, len(self.code))]

    def _arms_balance(self) -> bool:
        pairs = (pair for group in self.scan.groups for pair in pairwise(group.directives))
        arms = (self.code[first.end : second.start] for first, second in pairs)
        return all(
            arm.count("{") == arm.count("}") or spelling(arm) in ('extern " " {', "}")
            for arm in arms
        )

    def _nest(self) -> bool:
        code, block, start, depths = self.code, self.blocks[0], 0, [0]
        for mark in re.finditer(r"[(){};]", code):
            at = mark.start()
            if mark[0] in "()":
                depths[-1] += 1 if mark[0] == "(" else -1
            elif mark[0] == "{":
                head = "" if block.kind == "other" else " ".join(code[start:at].split())
                kind = _kind(head, block) if len(head) < MAX_HEAD else "other"
                named = _NAMESPACE.fullmatch(head) if kind == "namespace" else None
                names = NAME.findall(named[1]) or [""] if named and named[1] is not None else []
                block = Block(kind, start, at, at, block, (*block.namespace, *names))
                self.blocks.append(block)
                depths.append(0)
                start = at + 1
            elif mark[0] == "}":
                if not block.parent or depths.pop():
                    return False
                goes_on = depths[-1] or (block.kind == "other" and code[at + 1 : at + 2] in ";,")
                block.closing, start = at, block.start if goes_on else at + 1
                block = block.parent
            elif not depths[-1]:
                block.statements.append((self.after(start), at + 1))
                start = at + 1
        return not block.parent

    def after(self, offset: int) -> int:
        """The offset of the first code from an offset on."""
        found = re.compile(r"\S").search(self.code, offset)
        return found.start() if found else len(self.code)

    def token_before(self, offset: int) -> str:
        while offset and self.code[offset - 1].isspace():
            offset -= 1
        return "".join(TOKEN.findall(self.code, max(0, offset - 80), offset)[-1:])

    def block_at(self, offset: int) -> Block:
        last = self.blocks[bisect_left(self.blocks, offset, key=lambda b: b.opening) - 1]
        return next(block for block in last.outwards() if offset <= block.closing)

    def directive_at(self, offset: int) -> Directive | None:
        directives = self.scan.directives
        index = bisect_right(directives, offset, key=lambda entry: entry[0].start)
        return directives[index - 1][0] if index and offset < directives[index - 1][0].end else None

    def is_conditional(self, offset: int) -> bool:
        guard = self.scan.include_guard()[0]
        return any(group is not guard for group, _ in self.scan.path_at(offset))

    def is_whole(self, start: int, end: int) -> bool:
        """Whether each build has all of a range or none, and no other directive bears on it."""
        before = len(self.code[:start].rstrip())
        for directive, _ in self.scan.directives:
            is_inside = start <= directive.start < end and directive.keyword not in _CONDITIONALS
            is_pragma = directive.keyword == "pragma" and directive.text != "once"
            if is_inside != is_pragma and before <= directive.start < end:
                return False
        first, last = ([(id(g), i) for g, i in self.scan.path_at(at)] for at in (start, end - 1))
        return first == last

    def may_be_in_class(self, offset: int) -> bool:
        for block in self.block_at(offset).outwards():
            head = self.code[block.start : max(block.opening, 0)].partition("(")[0]
            is_method = block.kind == "code" and re.search(r"::\s*(~?\w+|operator\W*)\s*$", head)
            if is_method or block.kind in ("class", "other"):
                return True
        return False

    @cached_property
    def declarations(self) -> list[Declaration]:
        """Macros, what namespaces declare, and local variables."""
        found = list(self._macros())
        for block in self.blocks:
            if block.kind == "code" and block.parent and block.parent.kind == "namespace":
                start = self.after(block.start)
                if parts := _function(self.code[start : block.opening]):
                    parts["body"] = self.code[block.opening + 1 : block.closing]
                    found.append(
                        Declaration("function", start, block.closing + 1, block.parent, **parts)
                    )
            for start, end in block.statements if block.kind in ("namespace", "code") else ():
                found += self._declared(start, end, block) if end - start < MAX_HEAD else ()
        return found

    def _declared(self, start: int, end: int, block: Block) -> Iterator[Declaration]:
        text = self.code[start : end - 1]
        if alias := next(filter(None, (pattern.fullmatch(text) for pattern in _ALIASES)), None):
            yield Declaration("alias", start, end, block, **alias.groupdict(""))
        elif (variable := _VARIABLE.fullmatch(text)) and len(split_list(text)) == 1:
            yield Declaration("variable", start, end, block, **variable.groupdict(""))
        elif block.kind == "namespace" and (parts := _function(text)):
            yield Declaration("prototype", start, end, block, **parts)

    def _macros(self) -> Iterator[Declaration]:
        for directive, _ in unconditional(self.scan):
            if directive.keyword in ("define", "undef") and (head := DEFINE.match(directive.text)):
                end = directive.argument + len(directive.text)
                place = directive.hash, end, self.blocks[0], head[1]
                if directive.keyword == "undef":
                    yield Declaration("undef", *place)
                else:
                    yield Declaration("macro", *place, directive.text[head.end() :], head[2])


def _function(head: str) -> dict[str, str] | None:
    match = _FUNCTION.fullmatch(head)
    if match and closing(head, match.start("parameters") - 1) == match.end("parameters"):
        return match.groupdict("")
    return None
