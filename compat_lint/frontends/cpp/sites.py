"""Find the places in a C++ file where conditions on a version stand."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from functools import cached_property

from msgspec.structs import replace
from tree_sitter import Node

from compat_lint.facts import Arm, Cond, Site, SiteKind, Span, compares
from compat_lint.frontends.cpp.conditions import UNINTERPRETED, Context
from compat_lint.frontends.cpp.shapes import Builder
from compat_lint.frontends.cpp.statements import block_end, statement_around
from compat_lint.frontends.cpp.syntax import Snippet
from compat_lint.index.cpp.declarations import LABEL, Structure
from compat_lint.index.cpp.definitions import COMPARES, DEFINE, NAME, is_enclosed
from compat_lint.index.cpp.directives import Directive, Group, Scan, condition_of
from compat_lint.index.cpp.lexing import blanked
from compat_lint.prove.cpp import templates
from compat_lint.prove.cpp.macros import Position
from compat_lint.prove.cpp.ternaries import can_stand_alone
from compat_lint.refusals import Obstacle, Refusal

_STOPS = re.compile(
    r"(\s*(#\s*(error|warning|pragma)\b[^\n]*|static_assert\s*\(\s*(false|0)\b[^;]*;))+\s*"
)
_LABEL = re.compile(f"#|{LABEL.pattern}")  # a directive may hide one
_MACRO = re.compile(r"(^|[;{}])\s*[A-Z][A-Z\d_]+\b")  # which may close a block
_LAUNCH = re.compile(r"<<<([^;]*?)>>>")  # of a CUDA kernel, which the parser is given as a call
_EXITS = ("return_statement", "throw_statement", "break_statement", "continue_statement")
_NVCC_MACRO = "__CUDACC_VER_MAJOR__"
_NVCC_DEVICE_PASS = {"defined__CUDA_ARCH__", "!defined__clang__"}
_OPERATIONS = ("binary_expression", "unary_expression", "number_literal", "call_expression")


class SiteFinder:
    def __init__(
        self,
        builder: Builder,
        scan: Scan,
        hits: list[int],
        position: Callable[[int], Position],
    ) -> None:
        self.builder = builder
        self.conditions = builder.conditions
        self.scan = scan
        self.source = scan.source
        self.position = position
        self.sites: list[Site] = []
        for group in scan.groups:
            if any(_holds(hits, d.argument, d.end) for d in group.directives[:-1]):
                self._group(group)
        in_code = []
        for hit in hits:
            index = bisect_right(scan.directives, hit, key=lambda entry: entry[0].start)
            if not index or scan.directives[index - 1][0].end <= hit:
                in_code.append(hit)
        for directive, _ in scan.directives:
            if directive.keyword == "define" and _holds(hits, directive.argument, directive.end):
                self._define(directive)
        done = 0
        for hit in in_code:
            if hit >= done and self.scan.statements[hit] != " ":
                start, done = statement_around(self.scan.statements, hit)
                text = self.scan.statements[start:done].lstrip()
                self._statement(text, done - len(text))

    @cached_property
    def structure(self) -> Structure:
        return Structure(self.scan)

    def may_depend(self, operand: str, offset: int) -> bool:
        return templates.may_depend(self.structure, operand, offset)

    def _context(self, offset: int, parameters: frozenset[str] = frozenset()) -> Context:
        def span(start: int, end: int) -> Span:
            return self.source.span(offset + start, offset + end)

        return Context(span, self.position(offset), offset, parameters)

    def add(
        self,
        kind: SiteKind,
        span: Span,
        arms: list[Arm],
        tail: Span | None = None,
        refusal: Refusal | None = None,
    ) -> None:
        if any(arm.cond and arm.cond.tests() for arm in arms):
            self.sites.append(Site(kind, span, tuple(arms), tail, refusal=refusal))

    def _group(self, group: Group) -> None:
        source, arms = self.source, []
        for directive, following in zip(group.directives, group.directives[1:], strict=False):
            end = directive.hash + len(source.text[directive.hash : directive.end].rstrip())
            head = source.span(directive.hash, end)
            body = (
                source.span(directive.end, following.start)
                if directive.end < following.start
                else None
            )
            text = source.text[directive.end : min(following.start, directive.end + 5000)]
            may_stop = "error" in text or "static_assert" in text
            stops = may_stop and bool(_STOPS.fullmatch(blanked(text)))
            includes = source.text.find("include", directive.end, following.start) >= 0
            cond = self._condition(directive, head)
            arms.append(Arm(cond, head, body, stops=stops, includes=includes))
        span = source.span(group.directives[0].start, group.directives[-1].end)
        self.add("directive", span, arms)

    def _condition(self, directive: Directive, head: Span) -> Cond | None:
        if directive.keyword == "else":
            return None
        context = self._context(directive.argument)._replace(is_directive=True)
        if directive.keyword.endswith("def"):
            test = self.conditions.test(condition_of(directive), context)
            return Cond("test" if test else "other", head, test=test)
        if not self.conditions.mentions(directive.text):
            return Cond("other", head)
        snippet, node = self.conditions.parse(directive.text)
        if node is None:
            test = self.conditions.opaque(directive.text, UNINTERPRETED)
            return Cond("test" if test else "other", head, test=test)
        cond, others = self.builder.build(snippet, node, context)
        for other in others:
            Walker(self, snippet, context, Refusal(Obstacle.SUBEXPRESSION)).children(other)
        return self._under_nvcc(cond)

    def _under_nvcc(self, cond: Cond) -> Cond:
        """Beside `defined(__NVCC__) &&`, or in a device pass that is not Clang's, nvcc is there."""
        if cond.op != "and" or "__CUDACC_VER" not in self.source.slice(cond.span):
            return cond
        codes = {re.sub(r"[\s\\()]", "", self.source.slice(part.span)) for part in cond.parts}
        if "defined__NVCC__" not in codes and not codes >= _NVCC_DEVICE_PASS:
            return cond
        return self._with_nvcc(cond)

    def _with_nvcc(self, cond: Cond) -> Cond:
        test = cond.test
        if test and test.table and not test.is_presence:
            group = self.conditions.evaluator.subjects[test.subject].group_of(_NVCC_MACRO)
            if group is not None and group in test.table.groups:
                return replace(cond, test=replace(test, table=test.table.without(group)))
        return replace(cond, parts=tuple(map(self._with_nvcc, cond.parts)))

    def _define(self, directive: Directive) -> None:
        head = DEFINE.match(directive.text)
        if not head or not self.conditions.mentions(body := directive.text[head.end() :]):
            return
        offset, parameters = directive.argument + head.end(), frozenset(NAME.findall(head[2] or ""))
        snippet, node = self.conditions.parse(body)
        refusal = None if node and is_enclosed(body) else Refusal(Obstacle.MACRO_BODY)
        walker = Walker(
            self,
            snippet if node else self._snippet(body),
            self._context(offset, parameters),
            refusal,
        )
        walker.search_all(node or walker.snippet.root)

    def _snippet(self, text: str) -> Snippet:
        def masked(name: re.Match[str]) -> str:
            is_value = (
                name[0] in self.conditions.versioned and text[name.end() :].lstrip()[:1] != "="
            )
            is_compared = text[name.end() :].lstrip()[:2] == "=="
            return (
                "1" * len(name[0])
                if name[0] in self.conditions.versioned and (is_value or is_compared)
                else name[0]
            )

        plain = self.conditions.with_callees(text, lambda name, _: "1" * len(name))
        plain = _LAUNCH.sub(r"(  \1  )", plain)
        # In a template's arguments, the parser would take the `>` of `>=` for their end.
        return Snippet(text, re.sub(r"(\d\s*)>=", r"\1==", NAME.sub(masked, plain)))

    def _statement(self, text: str, offset: int) -> None:
        symbols = self.conditions.evaluator.symbols
        if COMPARES.search(text) or any(
            n in self.conditions.macros and n not in symbols for n in NAME.findall(text)
        ):
            snippet = self._snippet(text)
            is_split = (
                self.scan.statements[offset : offset + len(text)]
                != self.scan.code[offset : offset + len(text)]
            )
            refusal = Refusal(Obstacle.SPLIT) if is_split else None
            refusal = (
                Refusal(Obstacle.NOT_INTERPRETED, "the statement")
                if snippet.root.has_error
                else refusal
            )
            Walker(self, snippet, self._context(offset), refusal, offset).search_all(snippet.root)

    def tail(self, end: int) -> Span | None:
        """The rest of the enclosing block, if it can only be entered from above."""
        code = self.scan.code[end : block_end(self.scan.statements, end)]
        if code.rstrip()[-1:] not in (";", "}") or _LABEL.search(code) or _MACRO.search(code):
            return None
        return self.source.span(end + len(code) - len(code.lstrip()), end + len(code.rstrip()))


class Walker:
    """Searches one parsed statement or macro body."""

    def __init__(
        self,
        finder: SiteFinder,
        snippet: Snippet,
        context: Context,
        refusal: Refusal | None,
        offset: int | None = None,
    ) -> None:
        self.finder = finder
        self.snippet = snippet
        self.context = context
        self.refusal = refusal
        self.offset = offset

    def _span(self, node: Node) -> Span:
        return self.context.span(*self.snippet.range(node))

    def _cond(self, node: Node, *, is_branch: bool = False) -> Cond:
        context = self.context
        if not (is_branch or context.is_directive):
            context = context._replace(may_depend=self.finder.may_depend)
        cond, others = self.finder.builder.build(self.snippet, node, context)
        for other in others:
            self.children(other)
        return cond

    def search_all(self, node: Node) -> None:
        text, opaque = self.snippet.text, self.finder.conditions.opaque
        if not self.snippet.is_too_big:
            self.search(node)
        elif COMPARES.search(text) and (test := opaque(text, Refusal(Obstacle.TOO_LARGE))):
            span = self.context.span(len(text) - len(text.lstrip()), len(text.rstrip()))
            self.finder.add("value", span, [Arm(Cond("test", span, test=test), span)])

    def search(self, node: Node) -> None:
        if not self.finder.conditions.mentions(self.snippet.of(node)):
            return
        if node.type == "if_statement":
            self._chain(node)
        elif node.type == "static_assert_declaration" and node.named_children:
            cond = self._cond(node.named_children[0])
            self.finder.add(
                "assert", cond.span, [Arm(cond, cond.span, stops=True)], refusal=self.refusal
            )
        elif node.type in _OPERATIONS and not self._only_holds_checks(node):
            cond = self._cond(node)
            if compares(cond):
                self.finder.add("value", cond.span, [Arm(cond, cond.span)], refusal=self.refusal)
        else:
            self.children(node)

    def _only_holds_checks(self, node: Node) -> bool:
        is_launch = node.type == "call_expression" and _LAUNCH.search(self.snippet.of(node))
        return bool(is_launch) or _calls_a_template(node) or self._uses_ternary(node)

    def _uses_ternary(self, node: Node) -> bool:
        """As in `f(GE(2, 4) ? a : b)`, where the check is the condition and not the whole."""
        callee, text = node.child_by_field_name("function"), self.snippet.of(node)
        if callee:
            return "?" in text and self.snippet.of(callee) not in self.finder.conditions.macros
        return "?" in text and self.snippet.operator(node) in ("+", "-", "*", "/", "<<")

    def children(self, node: Node) -> None:
        children = node.named_children
        if node.type == "conditional_expression" and len(children) == 3:
            test, *children = children
            cond, (first, second) = self._cond(test), map(self._span, children)
            arms = [Arm(cond, cond.span, first), Arm(None, second, second)]
            site = Site("ternary", self._span(node), tuple(arms))
            self.finder.add(site.kind, site.span, arms, refusal=self._ternary_refusal(site, cond))
        for child in children:
            self.search(child)

    def _ternary_refusal(self, site: Site, cond: Cond) -> Refusal:
        """Which arm stays depends on the floor, so the editor has the last word."""
        if self.refusal or not cond.tests():
            return Refusal(Obstacle.TERNARY)
        may_go = len(cond.leaves()) > 1 or any(
            can_stand_alone(self.finder.structure, site, index) for index in (0, 1)
        )
        return Refusal(Obstacle.THOROUGH, "`?:`") if may_go else Refusal(Obstacle.TERNARY)

    def _chain(self, node: Node) -> None:
        arms, bodies, refusal = [], [], self.refusal
        clause: Node | None = node
        while clause and clause.type == "if_statement":
            head, body = (
                clause.child_by_field_name("condition"),
                clause.child_by_field_name("consequence"),
            )
            if not (head and body and head.named_children):
                return self.children(node)
            if head.named_child_count > 1 or head.named_children[0].type == "declaration":
                refusal = Refusal(Obstacle.NOT_PLAIN)
            span = self._span(clause).to(self._span(head))
            cond = self._cond(head.named_children[-1], is_branch=True)
            arms.append(Arm(cond, span, self._span(body), _exits(body)))
            bodies.append(body)
            alternative = clause.child_by_field_name("alternative")
            clause = (
                alternative.named_children[-1]
                if alternative and alternative.named_children
                else None
            )
        if clause:
            arms.append(Arm(None, self._span(clause), self._span(clause), _exits(clause)))
            bodies.append(clause)
        is_plain = all(
            body.type in ("compound_statement", "expression_statement", *_EXITS) for body in bodies
        )
        start, end = self.snippet.range(node)
        before = (
            self.finder.scan.statements[
                max(0, self.offset + start - 200) : self.offset + start
            ].rstrip()
            if self.offset is not None
            else ""
        )
        if (
            not is_plain
            or before[-1:] not in (";", "{", "}")
            or _LABEL.search(self.snippet.of(node))
        ):
            refusal = refusal or Refusal(Obstacle.NOT_PLAIN)
        has_tail = self.offset is not None and not refusal and any(arm.exits for arm in arms)
        tail = self.finder.tail((self.offset or 0) + end) if has_tail else None
        self.finder.add("if", self._span(node), arms, tail, refusal)
        for body in bodies:
            self.search(body)
        return None


def _calls_a_template(node: Node) -> bool:
    callee = node.child_by_field_name("function")
    while callee and callee.type in ("qualified_identifier", "field_expression"):
        callee = callee.named_children[-1]
    return callee is not None and callee.type in ("template_function", "template_method")


def _exits(body: Node) -> bool:
    last = body.named_children[-1:] if body.type == "compound_statement" else [body]
    return any(node.type in _EXITS for node in last)


def _holds(hits: list[int], start: int, end: int) -> bool:
    index = bisect_left(hits, start)
    return index < len(hits) and hits[index] < end
