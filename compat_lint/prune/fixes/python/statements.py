"""Rewrite Python with libcst, which keeps every byte that is not touched."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import libcst as cst
from libcst.metadata import MetadataWrapper, PositionProvider

from compat_lint.facts import Span
from compat_lint.index.python.scopes import Module
from compat_lint.model.changes import Changes
from compat_lint.model.reduction import Cut
from compat_lint.prune.fixes.python.displays import merged
from compat_lint.prune.fixes.python.expressions import first_arm, in_place_of, reduced
from compat_lint.prune.fixes.python.items import with_ending, without_items
from compat_lint.prune.fixes.python.layout import (
    DOOMED,
    Blanks,
    heads_a_group,
    is_about,
    is_about_a_version,
    meet,
    on_one_line,
    trimmed,
    with_own_margins,
    without_own_comment,
)
from compat_lint.prune.fixes.python.pieces import hollowed, pieces, refilled
from compat_lint.prune.fixes.python.replacements import (
    GONE,
    Replacement,
    cut_chain,
    is_emptied,
    unwrapped_suite,
    without_gone,
)
from compat_lint.refusals import Obstacle, RefusedError
from compat_lint.source import Edit, Source, split_lines

MAX_PIECE = 1_000_000  # characters, of which libcst takes some hundred bytes each


def edits(
    module: Module,
    cuts: Iterable[Cut],
    comments: Iterable[Span],
    changes: Changes,
    is_thorough: bool,
) -> list[Edit]:
    """If `is_thorough`, a statement that goes takes the comment above it along."""
    by_span = {cut.site.span: cut for cut in cuts}
    marks = [Edit(*module.source.offsets(span), DOOMED) for span in comments]
    lines = Source(module.source.edited(marks)).lines
    touched = [(line, line) for line in changes.lines()]
    touched += [
        (s.line, ((cut.drops_tail and cut.site.tail) or s).end_line) for s, cut in by_span.items()
    ]
    hollow = hollowed(module, lines, touched)
    due = {line for first, last in touched for line in range(first, last + 1)}
    for first, last in reversed(pieces(module, touched)):
        text = "".join(hollow[first - 1 : last])
        if len(text) > MAX_PIECE:
            raise RefusedError(Obstacle.TOO_LARGE, "", module.path, first)
        try:
            tree = cst.parse_module(text)
            if tree.code != text:
                raise RefusedError(Obstacle.NOT_REWRITTEN)
            if first > 1 and tree.body:  # these lines are no file's header
                opening = tree.body[0].with_changes(leading_lines=tree.header)
                tree = tree.with_changes(header=(), body=[opening, *tree.body[1:]])
            text += "".join(lines[last : last + 1])
            rewriter = Rewriter(tree, text, first - 1, by_span, changes, is_thorough, due)
            new = Positioned(tree, unsafe_skip_copy=True).visit(rewriter)
        except (cst.ParserSyntaxError, cst.CSTValidationError, RecursionError) as error:
            raise RefusedError(Obstacle.NOT_REWRITTEN) from error
        code = new.code if new.body or new.header or new.footer else ""
        lines[first - 1 : last] = [refilled(code, lines)]
    text = re.sub(rf"(?m)^[ \t\f]*{DOOMED}(\r\n?|\n|\Z)", "", "".join(lines))
    return [module.source.edit_to(trimmed(re.sub(rf"[ \t]*{DOOMED}", "", text), module.source))]


class Positioned(MetadataWrapper):
    """libcst copies the whole tree for a batch of visitors, even if the batch is empty."""

    def visit_batched(
        self, visitors: Iterable[cst.BatchableCSTVisitor], *args: Any, **keywords: Any
    ) -> cst.CSTNode:
        batch = list(visitors)
        return super().visit_batched(batch, *args, **keywords) if batch else self.module


class Rewriter(cst.CSTTransformer):
    METADATA_DEPENDENCIES = (PositionProvider,)

    def __init__(
        self,
        tree: cst.Module,
        text: str,
        offset: int,
        cuts: Mapping[Span, Cut],
        changes: Changes,
        is_thorough: bool,
        due: set[int],
    ) -> None:
        super().__init__()
        self.due = due  # the lines that may change
        self.tree = tree
        self.lines = split_lines(text)
        self.is_thorough = is_thorough
        self.offset = offset
        self.cuts = cuts
        self.chains = {span.start: cut for span, cut in cuts.items() if cut.site.kind == "if"}
        self.conds = {
            rest.cond.span: rest
            for cut in cuts.values()
            for rest in cut.kept.values()
            if rest and rest.is_changed
        }
        self.changes = changes

    def _span(self, node: cst.CSTNode) -> Span:
        at = self.get_metadata(PositionProvider, node)
        first, last = at.start.line + self.offset, at.end.line + self.offset
        return Span(first, at.start.column + 1, last, at.end.column + 1)

    def on_visit(self, node: cst.CSTNode) -> bool:
        if not isinstance(node, cst.SimpleStatementLine | cst.IndentedBlock):
            return True
        # The position of a definition, and so of a block, leaves out the decorators.
        first = self._span([*getattr(node.body[0], "decorators", ()), node][0]).line
        return not self.due.isdisjoint(range(first, self._span(node).end_line + 1))

    def on_leave(self, original_node: cst.CSTNodeT, updated_node: cst.CSTNodeT) -> cst.CSTNodeT:
        return self._leave(original_node, updated_node)  # type: ignore[return-value]

    def _leave(self, old: cst.CSTNode, new: cst.CSTNode) -> cst.CSTNode:
        new = without_items(old, new, self._is_gone) if self.changes.items else new
        new = merged(old, new, self._was_conditional) if self.is_thorough else new
        if isinstance(new, cst.BaseExpression):
            return self._enclosed(old, self._expression(self._span(old), new))
        if isinstance(old, cst.If) and isinstance(old.orelse, cst.If):
            is_gone = self._span(old.orelse).start in self.changes.statements
            return new.with_changes(orelse=None) if is_gone else new
        if isinstance(new, cst.BaseSmallStatement):
            return self._small_statement(self._span(old), new)
        if isinstance(old, cst.IndentedBlock | cst.Module) and isinstance(
            new, cst.IndentedBlock | cst.Module
        ):
            return self._block(old, new)
        if isinstance(old, cst.FunctionDef | cst.ClassDef) and isinstance(
            new, cst.FunctionDef | cst.ClassDef
        ):
            return self._definition(old, new)
        return new

    def _is_gone(self, item: cst.CSTNode) -> bool:
        return self._span(item) in self.changes.items

    def _was_conditional(self, node: cst.CSTNode) -> bool:
        return isinstance(node, cst.IfExp) and self._span(node) in self.cuts

    def _enclosed(self, old: cst.CSTNode, new: cst.BaseExpression) -> cst.BaseExpression:
        """In `if(a and b):`, the parentheses also keep the expression from a keyword."""
        if not isinstance(old, cst.BaseExpression) or not old.lpar or new.lpar:
            return new
        at = (
            self.get_metadata(PositionProvider, old.lpar[0]).start,
            self.get_metadata(PositionProvider, old.rpar[-1]).end,
        )
        before = self.lines[at[0].line - 1][: at[0].column][-1:]
        after = self.lines[at[1].line - 1][at[1].column :][:1]
        return (
            new.with_changes(lpar=old.lpar, rpar=old.rpar)
            if re.search(r"\w", before + after)
            else new
        )

    def _expression(self, span: Span, node: cst.BaseExpression) -> cst.BaseExpression:
        if code := self.changes.expressions.get(span):
            new = cst.parse_expression(code, self.tree.config_for_parsing)
            return in_place_of(with_own_margins(new), node)
        cut = self.cuts.get(span)
        if (
            cut
            and cut.site.kind == "ternary"
            and isinstance(node, cst.IfExp)
            and not cut.kept.get(0)
        ):
            return first_arm(node) if 0 in cut.kept else in_place_of(node.orelse, node)
        return reduced(node, self.conds[span]) if span in self.conds else node

    def _small_statement(self, span: Span, node: cst.BaseSmallStatement) -> cst.BaseSmallStatement:
        cut = self.cuts.get(span)
        if isinstance(node, cst.Assert) and cut and not cut.kept:
            return GONE
        if span.start in self.changes.statements:
            return GONE
        if code := self.changes.replaced.get(span.start):
            return self._line(code).body[0]
        if not (unused := self.changes.imports.get(span.start)):
            return node
        assert isinstance(node, cst.Import | cst.ImportFrom) and isinstance(node.names, Sequence)
        kept = [
            a
            for a in node.names
            if (a.evaluated_alias or a.evaluated_name.split(".")[0]) not in unused
        ]
        if not kept:
            return GONE
        node = node.with_changes(names=with_ending(kept, node.names))
        return on_one_line(node, span.column) if self.is_thorough else node

    def _line(self, code: str) -> cst.SimpleStatementLine:
        line = cst.parse_statement(code, self.tree.config_for_parsing)
        return cst.ensure_type(line, cst.SimpleStatementLine)

    def _definition(
        self, old: cst.FunctionDef | cst.ClassDef, new: cst.FunctionDef | cst.ClassDef
    ) -> cst.CSTNode:
        decorators: list[cst.Decorator] = []
        carried: Blanks = ()
        for before, decorator in zip(old.decorators, new.decorators, strict=True):
            cut = self.cuts.get(self._span(before.decorator))
            is_gone = (cut and not cut.kept) or self._is_gone(before.decorator)
            lines = decorator.leading_lines
            carried = (
                *carried,
                *(without_own_comment(lines) if is_gone and self.is_thorough else lines),
            )
            if not is_gone:
                decorators.append(decorator.with_changes(leading_lines=carried))
                carried = ()
        is_first_gone = old.decorators and new.decorators[0].decorator not in (
            d.decorator for d in decorators
        )
        if is_first_gone and self.is_thorough and is_about(new.leading_lines, old.decorators[0]):
            new = new.with_changes(leading_lines=without_own_comment(new.leading_lines))
        new = new.with_changes(
            decorators=decorators, lines_after_decorators=(*carried, *new.lines_after_decorators)
        )
        if old.get_docstring() is None and new.get_docstring() is not None:
            filler = (
                cst.SimpleStatementLine([cst.Pass()])
                if isinstance(new.body, cst.IndentedBlock)
                else cst.Pass()
            )
            return new.with_changes(body=new.body.with_changes(body=[filler, *new.body.body]))
        return new

    def _block(
        self, old: cst.IndentedBlock | cst.Module, new: cst.IndentedBlock | cst.Module
    ) -> cst.CSTNode:
        is_module = isinstance(new, cst.Module)
        body: list[cst.BaseStatement] = []
        carried: Blanks = new.header if isinstance(new, cst.Module) else ()
        footer, is_gap, is_heading = new.footer, False, False
        for before, statement in zip(old.body, new.body, strict=True):
            assert isinstance(statement, cst.SimpleStatementLine | cst.BaseCompoundStatement)
            cut = self.chains.get(self._span(before).start) if type(before) is cst.If else None
            result = self._statement(before, statement, cut)
            if self.is_thorough and not result.statements:
                was_heading = is_heading
                is_heading = heads_a_group(
                    before, (*carried, *result.before), self._line_after(before)
                )
                if not is_heading:
                    carried = without_own_comment(carried) if was_heading else carried
                    result = result._replace(before=without_own_comment(result.before))
            elif (
                self.is_thorough
                and self._is_dissolved(before, cut)
                and is_about_a_version(result.before)
            ):
                result = result._replace(before=without_own_comment(result.before))
            is_first = not (body or is_module)
            carried = (
                meet(carried, result.before, is_first=is_first)
                if is_gap
                else (*carried, *result.before)
            )
            is_gap = not result.statements
            is_heading &= is_gap
            for kept in result.statements:
                own = getattr(kept, "leading_lines", ())
                lines = (
                    meet(carried, own, is_first=is_first)
                    if own and kept is result.statements[0]
                    else (*carried, *own)
                )
                body.append(kept.with_changes(leading_lines=lines))
                carried = ()
            carried = (*carried, *result.after)
            if cut and cut.drops_tail:
                footer = footer if is_module else ()
                break
        footer = meet(carried, footer, is_first=False) if is_gap else (*carried, *footer)
        if isinstance(new, cst.Module):
            return new.with_changes(header=(), body=body, footer=footer)
        while footer and is_gap and not footer[-1].comment:
            footer = footer[:-1]
        if not body:
            body, footer = [cst.SimpleStatementLine([GONE], leading_lines=footer)], ()
        return new.with_changes(body=body, footer=footer)

    def _line_after(self, node: cst.BaseStatement) -> str:
        """Without the node's margin. Empty if it has less of one."""
        span = self._span(node)
        line = "".join(self.lines[span.end_line - self.offset :][:1])
        return "" if line[: span.column - 1].strip() else line[span.column - 1 :]

    def _is_dissolved(self, node: cst.BaseStatement, cut: Cut | None) -> bool:
        """Whether a block takes the place of an `if` or a `try`, and no test is left."""
        if cut:
            return bool(cut.kept) and not any(cut.kept.values())
        return self._span(node).start in self.changes.unwrapped

    def _statement(
        self,
        old: cst.BaseStatement,
        new: cst.SimpleStatementLine | cst.BaseCompoundStatement,
        cut: Cut | None,
    ) -> Replacement:
        start, indent = self._span(old).start, self.tree.default_indent
        if cut and isinstance(new, cst.If):
            result = cut_chain(new, cut, indent)
        elif isinstance(new, cst.BaseCompoundStatement) and start in self.changes.statements:
            result = Replacement([], new.leading_lines)
        elif isinstance(new, cst.Try | cst.With) and start in self.changes.unwrapped:
            result = _side_of(new, self.changes.unwrapped[start], indent)
        elif isinstance(old, cst.With) and all(self._is_gone(each.item) for each in old.items):
            result = unwrapped_suite(
                cst.ensure_type(new, cst.With).body, [*new.leading_lines], indent
            )
        elif isinstance(new, cst.Try) and not new.handlers and is_emptied(new.finalbody):
            result = unwrapped_suite(new.body, [*new.leading_lines], indent)
        else:
            result = without_gone(new)
        inserted = map(self._line, self.changes.inserted.get(start, ()))
        appended = map(self._line, self.changes.appended.get(start, ()))
        return result._replace(statements=[*inserted, *result.statements, *appended])


def _side_of(node: cst.Try | cst.With, side: str, indent: str) -> Replacement:
    if isinstance(node, cst.Try) and side == "handler":
        return unwrapped_suite(node.handlers[0].body, [*node.leading_lines], indent)
    result = unwrapped_suite(node.body, [*node.leading_lines], indent)
    if isinstance(node, cst.Try) and node.orelse:
        rest = unwrapped_suite(node.orelse.body, [], indent)
        return Replacement([*result.statements, *rest.statements], result.before, rest.after)
    return result
