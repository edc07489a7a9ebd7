"""A C++ statement may be rewritten if its neighbours are whole statements in every build."""

import re
from collections.abc import Callable, Iterator

from compat_lint.index.cpp.declarations import LABEL
from compat_lint.index.cpp.definitions import is_enclosed
from compat_lint.index.cpp.directives import LATER_ARMS, OPENERS, Directive, Scan
from compat_lint.refusals import Obstacle, RefusedError

_WORD = re.compile(r"\s*(\w+|\S?)")
_MACRO = re.compile(r"[A-Z_][A-Z_\d]+")
_CLOSES = re.compile(r"\s*(else|while|catch)\b|[^{]*\}")


class Neighbours:
    """`bodies_of` gives the project's definitions of a macro."""

    def __init__(self, scan: Scan, bodies_of: Callable[[str], list[str]]) -> None:
        self.scan = scan
        self.code = scan.statements
        self.bodies_of = bodies_of

    def _refuse(self, obstacle: Obstacle, offset: int) -> RefusedError:
        source = self.scan.source
        line = source.line_at(offset)
        return RefusedError(obstacle, source.line(line).strip()[:60], "", line)

    def _last(self, offset: int) -> int:
        """The offset of the last character of code before another."""
        while offset and self.code[offset - 1].isspace():
            offset -= 1
        return offset - 1

    def _seams(self, start: int, end: int) -> Iterator[Directive]:
        """Every directive of the conditional groups that open, turn or close in a range."""
        inside = {
            d
            for d in self.scan.between(start, end)
            if d.keyword in (*OPENERS, *LATER_ARMS, "endif")
        }
        for group in self.scan.groups if inside else ():
            yield from () if inside.isdisjoint(group.directives) else group.directives

    def prove(self, start: int, end: int) -> None:
        before, after = self._last(start), _word_at(self.code, end).start(1)
        for directive in self.scan.between(before, start):
            if directive.keyword == "pragma":
                raise self._refuse(Obstacle.PRAGMA, directive.hash)
        for directive in (*self.scan.between(before, start), *self.scan.between(end, after)):
            if directive.keyword == "include":
                raise self._refuse(Obstacle.NEIGHBOUR, directive.hash)
        seams = [*self._seams(before, start), *self._seams(end, after)]
        for last in (before, *(self._last(seam.start) for seam in seams)):
            if last >= 0 and self.code[last] not in ";{}":
                raise self._refuse(Obstacle.NEIGHBOUR, last)
        for offset in (end, *(seam.end for seam in seams)):
            self._require_a_start(offset)

    def _require_a_start(self, offset: int) -> None:
        """What follows must begin a statement, and not go on with one as `else` does."""
        word = _word_at(self.code, offset)
        # A macro call is a whole statement if a semicolon follows its arguments.
        depth = 0
        for mark in re.compile(r"[()]|[;{}]|\Z").finditer(self.code, word.end()):
            depth += (mark[0] == "(") - (mark[0] == ")")
            if depth <= 0 and mark[0] != ")":
                break
        lacks_semicolon = _MACRO.fullmatch(word[1]) and mark[0] != ";"
        if (
            word[1] == "else"
            or lacks_semicolon
            or any(map(_CLOSES.match, self._expansions(word[1])))
        ):
            raise self._refuse(Obstacle.NEIGHBOUR, word.start(1))

    def _expansions(self, name: str) -> Iterator[str]:
        """The bodies that a name can begin with."""
        queue = [name]
        for word in queue:
            for body in self.bodies_of(word):
                yield body
                queue += {_word_at(body, 0)[1]} - {*queue}

    def require_balanced(self, start: int, end: int) -> None:
        """Code that goes must not hold a macro that opens or closes a block, or makes a label."""
        if self.code.count("(", start, end) != self.code.count(")", start, end):
            raise self._refuse(Obstacle.NEIGHBOUR, end - 1)
        for name in dict.fromkeys(re.findall(r"[A-Za-z_]\w*", self.code[start:end])):
            for body in self._expansions(name):
                if body.count("{") != body.count("}") or (
                    LABEL.search(body) and "switch" not in body
                ):
                    raise RefusedError(
                        Obstacle.NEIGHBOUR, name, "", self.scan.source.line_at(start)
                    )

    def require_one_statement(self, start: int) -> None:
        """An arm without braces must not be a macro, unless that is a `do { } while (0)`."""
        word = _word_at(self.code, start)[1]
        bodies = self.bodies_of(word)
        if not all(re.match(r"do\b", body) for body in bodies) or (
            _MACRO.fullmatch(word) and not bodies
        ):
            raise self._refuse(Obstacle.NEIGHBOUR, start)

    def require_enclosed(self, text: str) -> None:
        """A macro among the operands must stay one operand when those around it go."""
        for name in re.findall(r"[A-Za-z_]\w*", re.sub(r"defined\s*\(?\s*\w+", "", text)):
            if not all(map(is_enclosed, self._expansions(name))):
                raise RefusedError(Obstacle.UNPARENTHESIZED, name)

    def require_plain_names(self, start: int, end: int) -> None:
        """A name in an operand that goes may be a macro that does something."""
        queue = re.findall(r"[A-Za-z_]\w*", self.code[start:end])
        for name in queue:
            for body in self.bodies_of(name):
                if re.search(r"\w\s*\(|\+\+|--|<<|>>|(?<![=!<>])=(?!=)|\[|\bnew\b", body):
                    raise RefusedError(Obstacle.EFFECT, name, "", self.scan.source.line_at(start))
                queue += sorted({*re.findall(r"[A-Za-z_]\w*", body)} - {*queue})


def _word_at(code: str, offset: int) -> re.Match[str]:
    word = _WORD.match(code, offset)
    assert word
    return word
