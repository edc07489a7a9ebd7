"""What takes the place of a Python statement that has lost arms, clauses or parts."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import libcst as cst

from compat_lint.model.reduction import Cut
from compat_lint.prune.fixes.python.expressions import bare
from compat_lint.prune.fixes.python.layout import DOOMED, Blanks, dedented

_PRAGMA = re.compile(r"#\s*(noqa|type:|pragma|pylint|pyright|compat-lint|\ufdd0)")
GONE = cst.Pass()  # stands, by its identity, for a statement that was removed


class Replacement(NamedTuple):
    statements: Sequence[cst.BaseStatement]
    before: Blanks = ()
    after: Blanks = ()


def without_gone(statement: cst.SimpleStatementLine | cst.BaseCompoundStatement) -> Replacement:
    before = statement.leading_lines
    statement = _without_empty_clauses(statement)
    if not isinstance(statement, cst.SimpleStatementLine) or not any(
        s is GONE for s in statement.body
    ):
        return Replacement([statement.with_changes(leading_lines=())], before)
    kept = [small for small in statement.body if small is not GONE]
    if kept:
        kept[-1] = kept[-1].with_changes(semicolon=cst.MaybeSentinel.DEFAULT)
    return Replacement(
        [statement.with_changes(body=kept, leading_lines=())] if kept else [], before
    )


def _without_empty_clauses(node: cst.CSTNodeT) -> cst.CSTNodeT:
    if isinstance(inner := getattr(node, "orelse", None), cst.If):
        return node.with_changes(orelse=_without_empty_clauses(inner))
    emptied = (field for field in ("orelse", "finalbody") if is_emptied(getattr(node, field, None)))
    return node.with_changes(**dict.fromkeys(emptied))


def is_emptied(clause: cst.Else | cst.Finally | None) -> bool:
    """Whether all of its statements were removed, and it has no comment."""
    match clause and clause.body:
        case cst.IndentedBlock(body=[cst.SimpleStatementLine(body=[only])]) if clause:
            code = cst.Module([]).code_for_node(clause).replace(DOOMED, "")
            return only is GONE and "#" not in code
    return False


def cut_chain(node: cst.If, cut: Cut, indent: str) -> Replacement:
    clauses: list[cst.If | cst.Else] = [node]
    while isinstance(last := clauses[-1], cst.If) and last.orelse:
        clauses.append(last.orelse)
    before = [*node.leading_lines]
    if not cut.kept:
        return Replacement([], before)
    first = min(cut.kept)
    before += [line for line in clauses[first].leading_lines if first and line.comment]
    if cut.kept[first] is None:
        return unwrapped_suite(clauses[first].body, before, indent)
    chain: cst.If | cst.Else | None = None
    for index, rest in reversed(cut.kept.items()):
        clause = clauses[index]
        if rest and isinstance(clause, cst.If):
            if rest.is_changed:
                clause = clause.with_changes(
                    test=bare(clause.test), whitespace_before_test=cst.SimpleWhitespace(" ")
                )
            chain = clause.with_changes(orelse=chain)
        else:
            chain = (
                clause
                if isinstance(clause, cst.Else)
                else cst.Else(clause.body, clause.leading_lines)
            )
    assert isinstance(chain, cst.If)
    return Replacement([_without_empty_clauses(chain).with_changes(leading_lines=())], before)


def unwrapped_suite(suite: cst.BaseSuite, before: list[cst.EmptyLine], indent: str) -> Replacement:
    if isinstance(suite, cst.SimpleStatementSuite):
        line = cst.SimpleStatementLine(suite.body, trailing_whitespace=suite.trailing_whitespace)
        return Replacement([] if _is_pass(line) else [line], before)
    assert isinstance(suite, cst.IndentedBlock)
    if (comment := suite.header.comment) and not _PRAGMA.match(comment.value):
        before.append(cst.EmptyLine(comment=comment, newline=suite.header.newline))
    only = suite.body[0]
    if len(suite.body) == 1 and isinstance(only, cst.SimpleStatementLine) and _is_pass(only):
        return Replacement([], [*before, *only.leading_lines, *suite.footer])
    body = [dedented(statement, suite.indent or indent) for statement in suite.body]
    return Replacement(body, before, suite.footer)


def _is_pass(line: cst.SimpleStatementLine) -> bool:
    return (
        all(isinstance(small, cst.Pass) for small in line.body)
        and not line.trailing_whitespace.comment
    )
