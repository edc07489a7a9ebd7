"""What one C++ file itself says of the names in it: its declarations, bases and `using`s."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache, cached_property
from typing import NamedTuple

from compat_lint.facts import Span
from compat_lint.index.cpp.brackets import split_list
from compat_lint.index.cpp.declarations import Block, Structure
from compat_lint.index.cpp.definitions import DEFINE
from compat_lint.index.cpp.directives import Scan
from compat_lint.verify.cpp.syntax import CodeText, Token, Type

_USING = re.compile(r"using\s+namespace\s[\w:\s]+(?=;)")
_BASES = re.compile(r"(?<!:):(?!:)([^:].*)", re.DOTALL)
_CLASS_HEAD = re.compile(r"\b(?:class|struct)\b")


class Definition(NamedTuple):
    """A `#define`, with the offsets of its body."""

    name: str
    start: int
    end: int


class File:
    """`code` has the bodies of macros too, each between semicolons."""

    def __init__(self, scan: Scan) -> None:
        self.scan = scan
        self.structure = Structure(scan)
        self.macros = list(self._macros())
        pieces, done = [], 0
        for _, start, end in self.macros:
            pieces += [scan.statements[done : start - 1], ";", scan.code[start:end], ";"]
            done = end + 1
        self.code = CodeText("".join([*pieces, scan.statements[done:]]))
        self.declarations = cache(self._declarations)

    def _macros(self) -> Iterator[Definition]:
        for directive, _ in self.scan.directives:
            if directive.keyword == "define" and (head := DEFINE.match(directive.text)):
                start = directive.argument
                yield Definition(head[1], start + head.end(), start + len(directive.text))

    def macro_at(self, offset: int) -> Definition | None:
        index = bisect_right(self.macros, offset, key=lambda macro: macro.start)
        return self.macros[index - 1] if index and offset < self.macros[index - 1].end else None

    def _declarations(self, word: str) -> list[Token]:
        found = self.code.occurrences(word)
        return [each for each in found if self.code.is_declared(each) or self._is_value(each)]

    def _is_value(self, word: Token) -> bool:
        """Of an enum."""
        if self.code.before(word.start).text not in ("{", ","):
            return False
        block = self.structure.block_at(word.start)
        return "enum" in self.code.text[block.start : max(block.opening, 0)].split()

    def namespace_at(self, offset: int) -> list[str]:
        return [name for name in self.structure.block_at(offset).namespace if name]

    def statement_before(self, offset: int) -> str:
        text = self.code.text
        start = text.rfind(";", 0, offset) + 1
        return text[max(start, *(text.rfind(mark, start, offset) + 1 for mark in "{}")) : offset]

    def first_line_of_statement(self, span: Span) -> int:
        offset = self.scan.source.offsets(span)[0]
        return self.scan.source.line_at(offset - len(self.statement_before(offset).lstrip()))

    def is_parameter(self, offset: int) -> bool:
        """Or a variable of a `for` or an `if`."""
        before = self.statement_before(offset)
        return before.count("(") > before.count(")")

    def is_function(self, declared: Token) -> bool:
        """In code, `T name(x)` is a variable."""
        has_parentheses = self.code.after(declared.end).text == "("
        return has_parentheses and self.structure.block_at(declared.start).kind != "code"

    def opens_namespace(self, declared: Token) -> bool:
        is_namespace = self.code.before(declared.start).text == "namespace"
        return is_namespace and self.code.after(declared.end).text != "="

    def declaration_of(self, word: str, offset: int) -> Token | None:
        """The nearest one that is in scope at an offset."""
        earlier = [each for each in self.declarations(word) if each.start < offset]
        return next((each for each in reversed(earlier) if self.sees(offset, each.start)), None)

    def sees(self, offset: int, declared: int) -> bool:
        """Whether what is declared at one offset is in scope at a later one."""
        if self.macro_at(offset) or self.macro_at(declared):
            return self.macro_at(offset) == self.macro_at(declared)
        home, around = self.structure.block_at(declared), self._blocks_around(offset)
        if self.is_parameter(declared):
            is_in_head = any(block.start <= declared < block.opening for block in around)
            return is_in_head or not re.search(r"[;{}]", self.code.text[declared:offset])
        if home.kind == "namespace":  # which may have been closed and opened again
            outer = self.namespace_at(declared)
            return self.namespace_at(offset)[: len(outer)] == outer
        return home in around

    def is_compiled_with(self, offset: int, other: int) -> bool:
        """Whether every build that has the code at one offset has that at another too."""
        arms = {(id(group), arm) for group, arm in self.scan.path_at(offset)}
        return all((id(group), arm) in arms for group, arm in self.scan.path_at(other))

    def _blocks_around(self, offset: int) -> list[Block]:
        return list(self.structure.block_at(offset).outwards())

    @cached_property
    def _directives(self) -> list[tuple[int, int]]:
        return [match.span() for match in _USING.finditer(self.code.text)]

    @cached_property
    def imported(self) -> set[str]:
        """The names of the using-declarations."""
        return set(re.findall(r"using\s[\w:\s]*::(\w+)\s*;", self.code.text))

    @cached_property
    def uses_std(self) -> bool:
        return any(self.code.before(end).text == "std" for _, end in self._directives)

    def usings_at(self, offset: int) -> list[tuple[int, int]]:
        """The start and the end of each `using namespace` directive that is in force."""
        earlier = (each for each in self._directives if each[1] < offset)
        return [each for each in earlier if self.sees(offset, each[0])]

    def classes_around(self, offset: int) -> list[Block]:
        return [block for block in self._blocks_around(offset) if block.kind == "class"]

    def bases_of(self, block: Block) -> list[Type]:
        """None are known if the head of the class differs between builds."""
        head = _CLASS_HEAD.search(self.code.text, block.start, block.opening)
        if not head or self.scan.between(head.start(), block.opening):
            return []
        listed = _BASES.search(self.code.text, head.end(), block.opening)
        return [type_in(text) for text in split_list(listed[1])] if listed else []


def type_in(text: str) -> Type:
    return CodeText(text).type_ending_at(len(text))
