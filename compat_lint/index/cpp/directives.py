"""Scan C++ for comments and preprocessor directives.

A syntax tree loses conditionals that split a statement, so their nesting comes from this scan.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

from compat_lint.errors import UnreadableError
from compat_lint.index.cpp.lexing import blanked, comments_in, notable_lines
from compat_lint.source import Source

MAX_NESTING = 200
OPENERS = ("if", "ifdef", "ifndef")
LATER_ARMS = ("elif", "elifdef", "elifndef", "else")

_GUARD = re.compile(r"(?i)(^|_)(h|hh|hpp|hxx|cuh|inl|included?|guard|header)(_|$)")
_DIRECTIVE = re.compile(r"\s*(#)[ \t\f\v]*(\w*)[ \t\f\v]*([^\r\n]*)")


class Directive(NamedTuple):
    """Offsets: the start of its line, its `#`, its argument, and the start of the next line."""

    keyword: str
    text: str
    start: int
    hash: int
    argument: int
    end: int


class Group(NamedTuple):
    """From an `#if` to its `#endif`, which is the last of the directives."""

    directives: list[Directive]


Path = tuple[tuple[Group, int], ...]  # the enclosing groups, each with the index of the arm


class Scan:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.groups: list[Group] = []
        self.directives: list[tuple[Directive, Path]] = []
        self._nest()

    @cached_property
    def code(self) -> str:
        """The whole text, blanked. Most files are done with before they need it."""
        return blanked(self.source.text)

    @cached_property
    def statements(self) -> str:
        """The code with its directives blanked too."""
        pieces, done = [], 0
        for directive, _ in self.directives:
            pieces += [self.code[done : directive.start], " " * (directive.end - directive.start)]
            done = directive.end
        return "".join([*pieces, self.code[done:]])

    @cached_property
    def comments(self) -> list[tuple[int, int]]:
        return comments_in(self.source.text)

    @cached_property
    def group_of(self) -> dict[Directive, Group]:
        """For each conditional directive."""
        return {directive: group for group in self.groups for directive in group.directives}

    def _scan(self) -> Iterator[Directive]:
        for line in notable_lines(self.source.text):
            if found := _directive_in(line[0]):
                (keyword, text, at, argument), (start, end) = found, line.span()
                yield Directive(keyword, text, start, start + at, start + argument, end)

    def _nest(self) -> None:
        path: Path = ()
        for directive in self._scan():
            keyword = directive.keyword
            if keyword in LATER_ARMS or keyword == "endif":
                if not path:
                    raise self._error(f"#{keyword} has no #if", directive)
                group = path[-1][0]
                if keyword != "endif" and group.directives[-1].keyword == "else":
                    raise self._error(f"#{keyword} follows #else", directive)
                path = path[:-1]
            elif keyword in OPENERS:
                if len(path) >= MAX_NESTING:
                    raise self._error(f"#if is nested more than {MAX_NESTING} deep", directive)
                self.groups.append(group := Group([]))
            else:
                self.directives.append((directive, path))
                continue
            self.directives.append((directive, path))
            if keyword != "endif":
                path = (*path, (group, len(group.directives)))
            group.directives.append(directive)
        if path:
            raise self._error("#if has no #endif", path[-1][0].directives[0])

    def _error(self, reason: str, directive: Directive) -> UnreadableError:
        return UnreadableError(reason, self.source.line_at(directive.hash))

    def path_at(self, offset: int) -> Path:
        """The conditional arms around an offset."""
        index = bisect_left(self.directives, offset + 1, key=lambda entry: entry[0].end)
        if index == len(self.directives):
            return ()
        directive, path = self.directives[index]
        if directive.start <= offset or directive.keyword not in (*LATER_ARMS, "endif"):
            return path
        group = self.group_of[directive]
        return (*path, (group, group.directives.index(directive) - 1))

    def between(self, start: int, end: int) -> list[Directive]:
        """The directives that start in a range."""
        return [each for each, _ in self.directives if start <= each.start < end]

    def include_guard(self) -> tuple[Group | None, str]:
        """The group that wraps the whole file, and its macro."""
        significant = [d for d, _ in self.directives if d.keyword not in ("pragma", "include")]
        if len(significant) < 3 or len(self.groups) < 1 or len(self.groups[0].directives) != 2:
            return None, ""
        (opener, closer), define = self.groups[0].directives, significant[1]
        name = re.fullmatch(r"!\s*defined\s*\(?\s*(\w+)\s*\)?", condition_of(opener))
        words = define.text.split() if define.keyword == "define" else []
        # With a value, it is more likely a default that the build may override.
        is_guard = name and words[:1] == [name[1]] and (not words[1:] or _GUARD.search(name[1]))
        is_whole = significant[0] is opener and significant[-1] is closer
        return (self.groups[0], name[1]) if name and is_guard and is_whole else (None, "")


@lru_cache(maxsize=4096)
def _directive_in(line: str) -> tuple[str, str, int, int] | None:
    """The keyword and the argument, and the offsets of the `#` and the argument."""
    match = _DIRECTIVE.match(blanked(line)) if "#" in line else None
    return (match[2], match[3].rstrip(), match.start(1), match.start(3)) if match else None


def condition_of(directive: Directive) -> str:
    """The condition of any arm, as `#if` would spell it."""
    if directive.keyword.endswith("def"):
        return f"{'!' if directive.keyword.endswith('ndef') else ''}defined({directive.text})"
    return "1" if directive.keyword == "else" else directive.text
