"""Read C++ outwards from one word: the path that leads to it, and whether it is being declared.

Few words of a file differ between releases, so no more than their surroundings is ever parsed.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from compat_lint.index.cpp.brackets import closing

MAX_STEPS = 30

_NEXT = re.compile(r"\s*(\w+|::|->|\S|)")
_PREVIOUS = re.compile(r"\s*(\w+|::|>-|\S|)")  # in the reversed text
_BRACKETS = {")": re.compile(r"[()]"), ">": re.compile(r"<|>(?!-)|[;{}]|&&|\|\|")}  # likewise
_QUALIFIERS = ("const", "volatile", "__restrict__", "__restrict", "__grid_constant__")
_INTRODUCERS = ("class", "struct", "union", "enum", "namespace", "using", "typename")
# A name after one of these is used. After any other word, that word is its type.
_NO_TYPES = frozenset((
    "return", "else", "case", "new", "throw", "delete", "goto", "do", "sizeof", "co_return",
    "co_await", "co_yield", "and", "or", "not", "operator", "template", "typedef", "static",
    "inline", "extern", "constexpr", "friend", "virtual", "explicit", "public", "protected",
    "private", "mutable", "thread_local",
))  # fmt: skip


class Token(NamedTuple):
    text: str
    start: int
    end: int


class PathStep(NamedTuple):
    """A name of a path, as `.options()` in `x.options().device`.

    The operator of the first step is empty, or `::` for the global scope.
    """

    operator: str
    name: str
    start: int
    template: str = ""  # its arguments
    is_called: bool = False


class Type(NamedTuple):
    steps: list[PathStep]
    is_pointer: bool


class CodeText:
    """A text without comments, strings and directives. Offsets count its characters."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._reversed = text[::-1]

    def after(self, offset: int) -> Token:
        match = _NEXT.match(self.text, offset)
        assert match
        return Token(match[1], *match.span(1))

    def before(self, offset: int) -> Token:
        size = len(self.text)
        match = _PREVIOUS.match(self._reversed, size - offset)
        assert match
        return Token(match[1][::-1], size - match.end(1), size - match.start(1))

    def occurrences(self, word: str) -> Iterator[Token]:
        text, start = self.text, self.text.find(word)
        while start >= 0:
            end = start + len(word)
            if not (_is_in_word(text[start - 1 : start]) or _is_in_word(text[end : end + 1])):
                yield Token(word, start, end)
            start = text.find(word, end)

    def opening(self, bracket: Token) -> int | None:
        """The offset of the bracket that a `)` or a `>` closes."""
        size, depth = len(self.text), 0
        for mark in _BRACKETS[bracket.text].finditer(self._reversed, size - bracket.end):
            if mark[0] not in ("(", ")", "<", ">"):
                return None  # a comparison, then
            depth += 1 if mark[0] == bracket.text else -1
            if not depth:
                return size - mark.end()
        return None

    def path_ending_at(self, end: int) -> list[PathStep]:
        """The steps of `a::b<T>(x).c`, or none if something else ends there."""
        steps: list[PathStep] = []
        while len(steps) < MAX_STEPS and (step := self._step_ending_at(end)):
            steps.insert(0, step)
            operator = self.before(step.start)
            # `const ::at::Tensor` and `f(::g)` begin at the global scope.
            is_attached = re.match(r"[\w>]", self.text[operator.start - 1 : operator.start])
            if not step.operator or (step.operator == "::" and not is_attached):
                return steps
            end = operator.start
            if step.operator == "->" and self.before(end).text == "this":
                return [step._replace(operator=""), *steps[1:]]
        return []

    def _step_ending_at(self, end: int) -> PathStep | None:
        token, template = self.before(end), ""
        if is_called := token.text == ")":
            if (start := self.opening(token)) is None:
                return None
            token = self.before(start)
        if token.text == ">":
            if (start := self.opening(token)) is None:
                return None
            template, token = self.text[start + 1 : token.start], self.before(start)
        if not token.text.isidentifier():
            return None
        operator = self.before(token.start).text
        operator = operator if operator in ("::", ".", "->") else ""
        return PathStep(operator, token.text, token.start, template, is_called)

    def type_ending_at(self, end: int) -> Type:
        """As `const at::Tensor&`. A pointer to a pointer has no steps."""
        token, stars = self.before(end), 0
        while token.text in ("*", "&", *_QUALIFIERS):
            stars += token.text == "*"
            token = self.before(token.start)
        is_named = stars < 2 and token.text != ")"
        return Type(self.path_ending_at(token.end) if is_named else [], stars == 1)

    def after_template(self, word: Token) -> Token:
        """What follows a name and its template arguments."""
        token = self.after(word.end)
        if token.text == "<" and token.start == word.end:
            end = closing(self.text, token.start)
            if end < len(self.text) and self.opening(Token(">", end, end + 1)) == token.start:
                return self.after(end + 1)
        return token

    def last_word_of(self, word: Token) -> Token:
        """Of the qualified name that a word is part of."""
        while (operator := self.after_template(word)).text == "::":
            following = self.after(operator.end)
            if self.text[operator.start - 1].isspace() or not following.text.isidentifier():
                break
            word = following
        return word

    def is_declared(self, word: Token) -> bool:
        """Whether a name is declared here. In doubt it is, since that keeps `verify` quiet."""
        previous, following = self.before(word.start), self.after(word.end)
        while previous.text in _QUALIFIERS:
            previous = self.before(previous.start)
        if previous.text == "::":
            steps = self.path_ending_at(word.end)
            start = steps[0].start if steps else 0
            start = self.before(start).start if steps and steps[0].operator else start
            return following.text == ";" and self.before(start).text == "using"
        if previous.text in _INTRODUCERS:
            # `struct cudaDeviceProp card;` declares only `card`.
            is_type = following.text in ("*", "&") or following.text.isidentifier()
            is_directive = self.before(previous.start).text == "using"
            return following.text == "final" or not (is_type or is_directive)
        if previous.text == "}":
            return following.text in (";", ",")  # `typedef struct { ... } name;`
        if following.text not in ("(", ")", "=", ";", ",", "[", "{", ":", "final"):
            return False
        if previous.text in ("*", "&", ">"):
            return self._is_declarator(previous, following)
        return previous.text.isidentifier() and previous.text not in _NO_TYPES

    def _is_declarator(self, mark: Token, following: Token) -> bool:
        """Tell `T* name`, `T &name` and `T<U> name` from `a * name`, `&name` and `a > name`."""
        if self.before(mark.start).text == "(" and following.text == ")":
            return mark.text == "*" and self.after(following.end).text == "("  # `T (*name)(U)`
        steps = self.type_ending_at(mark.end).steps
        if not steps:
            return self.text[mark.start - 1 : mark.end] == "**"
        if steps[-1].name in _NO_TYPES or any(step.operator in (".", "->") for step in steps):
            return False
        start = self.text.rfind(mark.text * 2, mark.start - 1, mark.end)  # of `&&`
        left = self.text[(mark.start if start < 0 else start) - 1]
        if mark.text == ">" or left.isspace() != self.text[mark.end].isspace():
            return True
        outer = self.before(steps[0].start).text
        is_first = outer in ("", ";", "{", "}") or (outer.isidentifier() and outer != "return")
        return is_first or following.text == "=" or len(steps) > 1


def _is_in_word(character: str) -> bool:
    return character.isalnum() or character == "_"
