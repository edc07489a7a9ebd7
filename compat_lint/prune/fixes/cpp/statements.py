"""Rewrite C++ by cutting ranges out of its text."""

import re
from bisect import bisect_right
from collections.abc import Container, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain

from compat_lint.facts import Cond, Span
from compat_lint.index.cpp.declarations import Structure
from compat_lint.index.cpp.definitions import NAME
from compat_lint.index.cpp.directives import Scan
from compat_lint.index.cpp.macros import Macros
from compat_lint.model.reduction import Cut, Rest
from compat_lint.prove.cpp.locals import is_whole_body
from compat_lint.prove.cpp.scopes import declares_nothing
from compat_lint.prove.cpp.spelling import require_unspelt
from compat_lint.prove.cpp.statements import Neighbours
from compat_lint.prove.cpp.ternaries import can_stand_alone, with_parentheses
from compat_lint.prove.cpp.types import may_decide_the_type
from compat_lint.refusals import Obstacle, RefusedError
from compat_lint.source import Edit, Source

Change = tuple[int, int, str]  # the fields of an edit
Range = tuple[int, int]

_PRIMARY = re.compile(r"!?\s*\w+\s*(\([^()]*\))?")
_UNSEEN = re.compile(r"(?m)^[ \t]*(%:|#[ \t]*[a-z]+\\\r?\n[a-z])|\*\\\r?\n/|/\\\r?\n[*/]")
_TRAILING = re.compile(r"[ \t]*(?://[^\r\n]*[^\r\n\\]|/\*[^\r\n]*\*/[ \t]*)(\r?\n)")
_CLOSERS = re.compile(r"[ \t)]*[{;]?[ \t]*(?=\r?\n)")


class CppEditor:
    def __init__(self, path: str, source: Source, macros: Macros, is_thorough: bool) -> None:
        self.is_thorough = is_thorough
        self.path = path
        self.source = source
        self.macros = macros
        self.doomed: list[tuple[int, int]] = []
        self.text = source.text
        self.scan = Scan(source)
        is_header = path.endswith(".h")
        marks = r"\b(namespace|constexpr|class|template|bool)\b|::"
        self.has_bool = not path.endswith(".c") and (
            not is_header or bool(re.search(marks, self.scan.code))
        )

    def prove(self, cut: Cut) -> None:
        """Raise unless the code around a cut is known well enough to make it."""
        if hidden := self._hidden_directive:
            raise RefusedError(
                Obstacle.HIDDEN_DIRECTIVE, "", self.path, self.source.line_at(hidden.end())
            )
        neighbours, kept = Neighbours(self.scan, self.macros.bodies_of), set(map(id, cut.leaves()))
        operands = (leaf for cond in cut.site.conds() if cond.parts for leaf in cond.leaves())
        for leaf in (leaf for leaf in operands if not leaf.test):
            start, end = self.source.offsets(leaf.span)
            neighbours.require_enclosed(self.scan.code[start:end])
            if cut.site.kind != "directive" and id(leaf) not in kept:
                neighbours.require_plain_names(start, end)
        if cut.site.kind != "directive":
            require_unspelt(self.macros, self.scan, self.source.offsets(cut.site.span)[0])
        if cut.site.kind == "ternary":
            self._prove_ternary(cut, neighbours)
        if cut.site.kind == "if":
            neighbours.prove(*self.source.offsets(cut.site.span))
            for arm in cut.site.arms:
                neighbours.require_one_statement(self.source.offsets(arm.body or arm.head)[0])
            for each in (dead := list(map(self.source.offsets, cut.dead()))):
                neighbours.require_balanced(*each)
            if may_decide_the_type(self._structure, dead) or (
                cut.drops_tail
                and "return"
                not in self.source.slice(cut.site.arms[max(cut.kept)].body or cut.site.span)
                and "return" in self.source.slice(cut.site.tail or cut.site.span)
            ):
                raise RefusedError(Obstacle.ONLY_RETURN)

    def _prove_ternary(self, cut: Cut, neighbours: Neighbours) -> None:
        head, first, second = (
            self.source.offsets(span)
            for span in (cut.site.arms[0].head, *(arm.body or arm.head for arm in cut.site.arms))
        )
        neighbours.require_enclosed(self.scan.code[slice(*head)])
        if len(cut.kept) == 1 and (
            not can_stand_alone(self._structure, cut.site, min(cut.kept))
            or any(map(self.macros.bodies_of, NAME.findall(self.scan.code, first[0], second[1])))
        ):
            raise RefusedError(Obstacle.TERNARY)

    @cached_property
    def _structure(self) -> Structure:
        return Structure(self.scan)

    @cached_property
    def _hidden_directive(self) -> re.Match[str] | None:
        return _UNSEEN.search(self.text)

    def edits(self, cuts: Iterable[Cut], comments: Sequence[Span]) -> list[Edit]:
        """`comments` are the lines of comments that go too."""
        self.doomed = [self.source.offsets(span) for span in comments]
        return [Edit(*change) for change in (*chain(*map(self.site, cuts)), *self.comments())]

    def site(self, cut: Cut) -> Iterator[Change]:
        for rest in filter(None, cut.kept.values()):
            yield from self._condition(rest)
        if cut.site.kind == "directive":
            yield from self._directives(cut)
        elif cut.site.kind == "if":
            yield from self._statement(cut)
        elif cut.site.kind == "ternary" and len(cut.kept) == 1:
            yield from self._ternary(cut)

    def _ternary(self, cut: Cut) -> Iterator[Change]:
        start, end = with_parentheses(self._structure, *self.source.offsets(cut.site.span))
        arms = [self.source.offsets(arm.body or arm.head) for arm in cut.site.arms]
        ranges, index = [self._range(cut.site.conds()[0]), *arms], min(cut.kept) + 1
        leading, trailing = self._comments_of(ranges, index)
        yield self._apart(start, ranges[index][0], self._before(leading, ranges[index][0]))
        yield from self._cut_after(ranges[index][1], end, trailing)

    def _range(self, cond: Cond) -> tuple[int, int]:
        return self.source.offsets(cond.outer or cond.span)

    def _apart(self, start: int, end: int, new: str) -> Change:
        """A replacement that does not run into the word before it."""
        return start, end, f" {new}" if re.match(r"\w", self.text[start - 1]) else new

    def _literal(self, value: bool, offset: int) -> str:
        """A comparison is a `bool`, which matters wherever its type can be seen."""
        directives = self.scan.directives
        index = bisect_right(directives, offset, key=lambda entry: entry[0].start)
        directive = directives[index - 1][0] if index else None
        if not directive or directive.end <= offset:
            return (
                str(value).lower()
                if self.has_bool
                else f"({value:d} == 1)"
                if self.path.endswith(".h")
                else f"{value:d}"
            )
        name = re.split(r"\W", directive.text)[0]
        if directive.keyword != "define" or not self.macros.is_used_in_code(name):
            return f"{value:d}"
        return (
            str(value).lower()
            if self.has_bool and not self.path.endswith(".h")
            else f"({value:d} == 1)"
        )

    def _condition(self, rest: Rest) -> Iterator[Change]:
        cond = rest.cond
        start, end = self._range(cond)
        if rest.value is not None:
            yield self._apart(start, end, self._literal(rest.value, start))
        if not rest.parts:
            return
        kept = dict(rest.parts)
        ranges, last = [self._range(part) for part in cond.parts], max(kept)
        for i in (i for i in range(last) if i not in kept):
            yield from self._cut_operand(ranges, i, kept)
        yield from self._cut_after(
            ranges[last][1], ranges[-1][1], self._comments_of(ranges, last)[1]
        )
        only = kept[last]
        if len(kept) == 1 < len(ranges) and cond.outer != cond.span and not only.is_changed:
            has_comments = self.is_thorough and re.search(r"/[/*]", self.text[start:end])
            if not has_comments and (
                only.cond.outer != only.cond.span
                or _PRIMARY.fullmatch(self.source.slice(only.cond.span))
            ):
                yield self._apart(start, ranges[0][0], "")
                yield ranges[-1][1], end, ""
        elif 0 not in kept and re.match(r"\w", self.text[ranges[0][0] - 1]):
            yield ranges[0][0] - 1, ranges[0][0], self.text[ranges[0][0] - 1] + " "
        for part in kept.values():
            yield from self._condition(part)

    def _comments_of(self, ranges: list[Range], index: int) -> tuple[list[Range], list[Range]]:
        """An operand's comments, before and after it. One that ends its line comes after."""
        start, end = ranges[index]
        before, after = ranges[max(index - 1, 0)][1], ranges[min(index + 1, len(ranges) - 1)][0]

        def trails(comment: Range, low: int, high: int) -> bool:
            is_early = not self.scan.code[low : comment[0]].strip()
            ends_line = "\n" in self.text[comment[1] : high]
            return "\n" not in self.text[low : comment[0]] and (is_early or ends_line)

        comments = [
            (a, b)
            for a, b in (self.scan.comments if self.is_thorough else ())
            if not any(a <= doomed < b for doomed, _ in self.doomed)
        ]
        return (
            [c for c in comments if before <= c[0] < start and not trails(c, before, start)],
            [c for c in comments if end <= c[0] < after and trails(c, end, after)],
        )

    def _line_break(self, offset: int) -> str:
        """With the indentation of the line at an offset."""
        line = self.source.lines[self.source.line_at(offset) - 1]
        return ("\r\n" if line.endswith("\r\n") else "\n") + line[: len(line) - len(line.lstrip())]

    def _before(self, comments: list[Range], operand: int) -> str:
        texts = (self.text[start:end] for start, end in comments)
        return "".join(c + (self._line_break(operand) if c[1] == "/" else " ") for c in texts)

    def _cut_operand(
        self, ranges: list[Range], index: int, kept: Container[int]
    ) -> Iterator[Change]:
        """Remove an operand with its comments and the operator after it."""
        start, following = ranges[index][0], ranges[index + 1][0]
        staying = self._comments_of(ranges, index + 1)[0] if index + 1 in kept else []
        yield start, following, self._before(staying, following)
        for first, last in self._comments_of(ranges, index)[0] if index - 1 in kept else ():
            code = self.text[last:start]
            yield first, last + len(code) - len(code.lstrip()), ""

    def _cut_after(self, start: int, end: int, staying: list[Range]) -> Iterator[Change]:
        """Remove a range but for some comments. A `//` moves past the brackets on its line."""
        comments = "".join(f" {self.text[first:last]}" for first, last in staying)
        if not staying or self.text[staying[-1][0] + 1] == "*":
            yield start, end, comments
        elif closers := _CLOSERS.match(self.text, end):
            yield start, closers.end(), f"{closers[0].rstrip()} {comments}"
        else:
            yield start, end, f" {comments}{self._line_break(end)}"

    def _directives(self, cut: Cut) -> Iterator[Change]:
        arms, starts = cut.site.arms, self.source.starts
        first, end = self.source.offsets(cut.site.span)
        bodies = [starts[arm.head.end_line] for arm in arms]
        ends = [
            self.source.offsets(arm.body)[1] if arm.body else at
            for arm, at in zip(arms, bodies, strict=True)
        ]
        heads = [first, *ends]
        if not any(cut.kept.values()):
            index = next(iter(cut.kept), None)
            if index is None:
                yield self._whole_lines(first, end)
            else:
                yield from ((first, bodies[index], ""), (ends[index], end, ""))
            return
        for index, arm in enumerate(arms):
            start, stop = self.source.offsets(arm.head)
            keyword = re.compile(r"#\s*").match(self.scan.code, start)
            assert keyword
            if index not in cut.kept:
                yield heads[index], ends[index], ""
            elif arm.cond and not cut.kept[index]:
                code = self.scan.code[start:stop].rstrip()
                yield keyword.end(), start + len(code), "else"
            elif not arm.cond:
                yield from self._outdated_label(cut, start, stop)
            elif index and index == min(cut.kept):
                yield keyword.end(), keyword.end() + len("el"), ""
        yield from self._outdated_label(cut, heads[-1], end)

    def _outdated_label(self, cut: Cut, start: int, end: int) -> Iterator[Change]:
        """The comment after `#else` or `#endif`, if it repeats a test that is gone."""
        left = set(map(id, cut.leaves()))
        leaves = (leaf for cond in cut.site.conds() for leaf in cond.leaves())
        gone = (
            "".join(self.source.slice(leaf.span).split())
            for leaf in leaves
            if leaf.test and id(leaf) not in left
        )
        label = re.compile(r"[ \t]*(//[^\r\n\\]*|/\*[^\r\n]*\*/[ \t]*)(?=[\r\n]|\Z)").search(
            self.text, start, end
        )
        if label and any(test in "".join(label[0].split()) for test in gone):
            yield *label.span(), ""

    def _whole_lines(self, start: int, end: int) -> Change:
        """Remove a range; with its lines if it fills them, and one of two blank lines that meet."""
        source = self.source
        first, last = source.line_at(start), source.line_at(end - 1)
        before, after = (
            self.text[source.starts[first - 1] : start],
            self.text[end : source.starts[last]],
        )
        if before.strip() or after.strip():
            return start, end, ""
        is_between_blanks = not (source.line(first - 1).strip() or source.line(last + 1).strip())
        last += is_between_blanks and last < source.line_count
        return source.starts[first - 1], source.starts[last], ""

    def _statement(self, cut: Cut) -> Iterator[Change]:
        arms, offsets = cut.site.arms, self.source.offsets
        start, end = offsets(cut.site.span)
        heads = [offsets(arm.head)[0] for arm in arms]
        bodies = [offsets(arm.body or arm.head) for arm in arms]
        if cut.drops_tail and cut.site.tail:
            end = offsets(cut.site.tail)[1]
        if not cut.kept:
            yield self._whole_lines(start, end)
            return
        last = max(cut.kept)
        yield self._after_arm(bodies[last][1], end)
        gaps = [(before[1], head) for before, head in zip(bodies, heads[1:], strict=False)]
        inside = offsets(arms[last].head)[1], bodies[last][0]
        if not any(cut.kept.values()):
            notes = self._notes(start, *gaps[last - 1 : last], inside)
            is_all = self.is_thorough and is_whole_body(self._structure, start, end)
            yield from self._unwrapped(start, *bodies[last], notes, is_all)
            return
        for i in (i for i in range(last) if i not in cut.kept):
            yield heads[i], heads[i + 1], self._notes(start, gaps[i]) if i + 1 in cut.kept else ""
        if not cut.kept[last]:
            yield heads[last], bodies[last][0], self._notes(start, inside)

    def _notes(self, statement: int, *gaps: tuple[int, int]) -> str:
        """The comments in the gaps before an arm that stays, as lines to stand before it."""
        return "".join(
            self.text[start:end] + self._line_break(statement)
            for start, end in self.scan.comments
            if any(low <= start < high for low, high in gaps)
            and not any(start <= doomed < end for doomed, _ in self.doomed)
        )

    def _after_arm(self, start: int, end: int) -> Change:
        """Remove what follows the last arm that stays, except a comment on that arm's line."""
        if not (comment := _TRAILING.match(self.text, start, end)):
            return start, end, ""
        is_line_done = re.compile(r"[ \t]*([\r\n]|//|\Z)").match(self.text, end)
        return comment.start(1) if is_line_done else comment.end(), end, ""

    def _unwrapped(
        self, start: int, opening: int, closing: int, notes: str, is_all: bool
    ) -> Iterator[Change]:
        """A block keeps its braces unless it is all of a function, or plainly declares nothing."""
        inner = self.text[opening + 1 : closing - 1]
        code = self.scan.code[opening + 1 : closing - 1]
        is_plain = self.text[opening] == "{" and not re.search(r'R"|\\\s*\n', inner)
        ends_in_code = (
            len(code.rstrip()) == len(inner.rstrip())
            or not self.text[closing:].split("\n", 1)[0].strip()
        )
        is_all = is_all and not any(map(self.macros.bodies_of, NAME.findall(code)))
        needs_no_scope = is_all or declares_nothing(self.macros, self.scan, code)
        if not (is_plain and ends_in_code and needs_no_scope):
            yield start, opening, notes
            return
        first = closing - 1 - len(inner.lstrip())
        last = max(first, opening + 1 + len(inner.rstrip()))
        yield from ((start, first, notes), (last, closing, ""))
        outer, deep = (self.source.span(at, at + 1) for at in (start, first))
        for number in range(deep.line + 1, self.source.line_at(last - 1) + 1):
            at = self.source.starts[number - 1]
            if outer.line < deep.line and not self.text[at : at + deep.column - 1].strip(" \t"):
                yield at + outer.column - 1, at + deep.column - 1, ""

    def comments(self) -> Iterator[Change]:
        """Remove the doomed lines. A block comment goes whole once nothing else is in it."""
        ranges: list[tuple[int, int]] = []
        for start, end in self.scan.comments if self.doomed else ():
            own = [(a, b) for a, b in self.doomed if start <= a < end]
            rest = Source(self.text[start:end]).edited([Edit(a - start, b - start) for a, b in own])
            if own and not rest.strip("/*!< \t\r\n"):
                own = [(start, end)]
            for a, b in own:
                a += 2 * (a == start and b < end)
                ranges.append(
                    (a, b - 2 * (b == end and a > start and self.text[b - 2 : b] == "*/"))
                )
        joined: list[tuple[int, int]] = []
        for start, end in ranges:
            is_next_line = joined and re.fullmatch(
                r"[ \t]*\r?\n[ \t]*", self.text[joined[-1][1] : start]
            )
            joined.append((joined.pop()[0] if is_next_line else start, end))
        for start, end in joined:
            yield self._whole_lines(len(self.text[:start].rstrip(" \t")), end)
