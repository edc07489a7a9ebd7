"""Rewrite CMake by cutting ranges out of its text."""

import re
from collections.abc import Iterable, Iterator, Sequence

from compat_lint.facts import Span
from compat_lint.index.cmake.conditions import without_parentheses
from compat_lint.index.cmake.syntax import Command, Script
from compat_lint.model.reduction import Cut, Rest
from compat_lint.refusals import RefusedError
from compat_lint.source import Edit, Source

_COMMENT = re.compile(r"[ \t]*#(?!\[=*\[)[^\r\n]*")


def require_no_effects(cut: Cut) -> None:
    """CMake has no short circuit, so the operands after the deciding one run too."""
    left = set(map(id, cut.leaves()))
    decided = max(cut.kept) if None in cut.kept.values() else len(cut.site.arms)
    for arm in cut.site.arms[: decided + 1]:
        for leaf in arm.cond.leaves() if arm.cond else ():
            if leaf.effect and id(leaf) not in left:
                raise RefusedError(leaf.effect.obstacle, leaf.effect.name)


class CMakeEditor:
    def __init__(self, path: str, source: Source) -> None:
        self.source = source
        self.text = source.text
        self.script = Script(path, source)
        self.commands = {command.start: command for command in self.script.commands}
        self.doomed: list[tuple[int, int]] = []
        arguments = (a for command in self.script.commands for a in command.arguments)
        ranges = (*self.script.comments, *((a.start, a.end) for a in arguments))
        # The lines that begin inside a text, whose indentation is part of it.
        self.verbatim = {
            line
            for start, end in ranges
            for line in range(source.line_at(start) + 1, source.line_at(end - 1) + 1)
        }

    def edits(self, cuts: Iterable[Cut], comments: Sequence[Span]) -> list[Edit]:
        """`comments` are the lines of comments that go too."""
        self.doomed = [self.source.offsets(span) for span in comments]
        edits = [edit for cut in cuts for edit in self._site(cut)]
        edits += [self._lines(start, end) for start, end in self.doomed]
        return edits + list(self._blank_lines(edits))

    def _indent(self, offset: int) -> str:
        line = self.source.line(self.source.line_at(offset))
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _lines(self, start: int, end: int) -> Edit:
        """Remove a range, with its lines if it fills them."""
        source = self.source
        first, after = (
            source.starts[source.line_at(start) - 1],
            source.starts[source.line_at(end - 1)],
        )
        before, rest = self.text[first:start], self.text[end:after]
        if before.strip():
            return Edit(first + len(before.rstrip()), end)
        return Edit(start, after - len(rest.lstrip())) if rest.strip() else Edit(first, after)

    def _blank_lines(self, edits: Sequence[Edit]) -> Iterator[Edit]:
        """Where removed lines stood between two blank ones, one of those goes."""
        source, starts = self.source, set(self.source.starts)
        runs: list[tuple[int, int]] = []
        for start, end, _ in sorted(e for e in edits if not e.text and starts.issuperset(e[:2])):
            first, last = runs.pop() if runs and start <= runs[-1][1] else (start, end)
            runs.append((first, max(last, end)))
        for start, end in runs:
            above, below = source.line_at(start) - 1, source.line_at(end - 1) + 1
            if not (source.line(above).strip() or source.line(below).strip()):
                if end < len(self.text):
                    yield Edit(end, source.starts[below])
                elif above:
                    yield Edit(source.starts[above - 1], start)

    def _end(self, command: Command) -> int:
        """With the comment on its line."""
        comment = _COMMENT.match(self.text, command.end)
        return comment.end() if comment else command.end

    def _start(self, head: Command) -> int:
        """An `elseif` or an `else` begins with the comments that are lined up above it."""
        arms, line, indent = head.opener.arms, head.line, self._indent(head.start)
        above = arms[arms.index(head) - 1].body if head in arms[1:] else []
        while above and self._indent(above[0].start) != indent and line - 1 not in self.verbatim:
            if not self.source.line(line - 1).startswith(f"{indent}#"):
                break
            line -= 1
        return self.source.starts[line - 1] + len(indent) if line < head.line else head.start

    def _site(self, cut: Cut) -> Iterator[Edit]:
        opener = self.commands[self.source.offsets(cut.site.span)[0]]
        heads, is_unwrapped = [*opener.arms, opener.closer], not any(cut.kept.values())
        first = cut.kept.get(0)
        for index, head in enumerate(heads):
            rest = cut.kept.get(index)
            if index not in cut.kept and head is not opener.closer:
                following = self._start(heads[index + 1])
                yield self._lines(self._start(head), len(self.text[:following].rstrip(" \t")))
            elif is_unwrapped:
                yield from self._unwrapped(head, cut)
            elif rest:
                yield from self._head(head, rest, is_first=index == min(cut.kept))
            elif head.name == "elseif":
                yield Edit(head.start + len("else"), head.start + len("elseif"))
                yield self._no_arguments(head)
            elif not first or first.is_changed:  # `else` and `endif` may repeat the condition
                yield self._no_arguments(head)
                if self._is_label(head, cut):
                    yield Edit(head.end, self._end(head))
        if cut.drops_tail:
            below = self.source.starts[self.source.line_at(opener.closer.end - 1)]
            yield self._lines(below, self._end(opener.siblings[-1].closer))

    def _no_arguments(self, command: Command) -> Edit:
        return Edit(self.text.index("(", command.start) + 1, command.end - 1)

    def _is_label(self, command: Command, cut: Cut) -> bool:
        """Whether the comment after `else` or `endif` repeats a part of a settled test."""
        words = (
            word
            for span, _ in cut.values
            for word in re.findall(r"[\w.]{2,}", self.source.slice(span))
        )
        comment = re.findall(r"[\w.]+", self.text[command.end : self._end(command)])
        return command.name in ("else", "endif") and not set(comment).isdisjoint(words)

    def _unwrapped(self, head: Command, cut: Cut) -> Iterator[Edit]:
        """The command goes, and its body takes its indentation."""
        end = self._end(head)
        is_doomed = any(head.end <= start < end for start, _ in self.doomed)
        goes = is_doomed or not cut.kept or self._is_label(head, cut)
        yield self._lines(head.start, end if goes else head.end)
        if head is head.opener.closer:
            return
        source, heads = self.source, [*head.opener.arms, head.opener.closer]
        numbers = range(source.line_at(end - 1) + 1, heads[heads.index(head) + 1].line)
        filled = (source.starts[number - 1] for number in numbers if source.line(number).strip())
        first = head.body[0].start if head.body else next(filled, head.start)
        outer, inner = self._indent(head.start), self._indent(first)
        for number in numbers if inner.startswith(outer) and inner != outer else ():
            at = source.starts[number - 1]
            if self.text.startswith(inner, at) and number not in self.verbatim:
                yield Edit(at + len(outer), at + len(inner))

    def _head(self, head: Command, rest: Rest, is_first: bool) -> Iterator[Edit]:
        if is_first and head.name == "elseif":
            yield Edit(head.start, head.start + len("else"))
        if rest.is_changed:
            start, end = self.source.offsets(rest.cond.span)
            code = self._condition(rest, head, True)
            yield Edit(start, end, code + self._lost_comments(rest, code, end))

    def _lost_comments(self, rest: Rest, code: str, end: int) -> str:
        """Those beside an operand that stays, which went with the `AND` or `OR` after them."""
        ends = (self.source.offsets(leaf.span)[1] for leaf in rest.leaves())
        beside = (_COMMENT.match(self.text, at, end) for at in ends)
        lost = "".join(found[0] for found in beside if found and found[0] not in code)
        if not lost or re.compile(r"[ \t]*(#|[\r\n])").match(self.text, end):
            return lost
        return lost + ("\r\n" if "\r\n" in self.text else "\n")

    def _condition(self, rest: Rest, head: Command, is_whole: bool) -> str:
        """Parentheses go where one operand is left, or where they would hold everything."""
        cond, offsets = rest.cond, self.source.offsets
        if rest.value is not None:
            return f"{rest.value:d}"
        start, end = offsets(cond.span)
        if is_whole or (cond.op != "not" and len(list(rest.leaves())) == len(rest.parts) == 1):
            only = rest.parts[0][1].cond if rest.parts else cond
            bare = without_parentheses(tuple(a for a in head.arguments if start <= a.start < end))
            if is_whole or not only.parts:
                start, end = bare[0].start, bare[-1].end
        if not rest.parts:
            return self.text[start:end]
        ranges = [offsets(part.span) for part in cond.parts]
        is_alone = is_whole and cond.op != "not" and len(rest.parts) == 1
        text = self.text[start : ranges[0][0]]
        for count, (index, part) in enumerate(rest.parts):
            joint = self.text[ranges[index - 1][1] : ranges[index][0]] if count else ""
            code = self._condition(part, head, is_alone)
            text += joint + " " * bool(re.match(r"\w[^(]", (text + joint)[-1:] + code[0])) + code
            text += " " * (code[-1] != ")" and self.text[ranges[index][1]].isalpha())
        return text + self.text[ranges[-1][1] : end]
