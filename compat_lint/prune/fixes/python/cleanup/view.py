"""One look at the edited project, beside the one on disk. A step leaves its edits here."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Literal, NamedTuple

from compat_lint.facts import Span
from compat_lint.frontends.python.conditions import Conditions
from compat_lint.frontends.python.marks import MARKS, condition_in, parts_of
from compat_lint.frontends.python.statements import Frame
from compat_lint.frontends.python.tracking import Tracker, subject_read, survey
from compat_lint.index.python.flow import is_handled
from compat_lint.index.python.parse import parse_as_is
from compat_lint.index.python.scopes import Module, Scope, start_of
from compat_lint.index.python.usage import Parents, parents_in
from compat_lint.model.changes import Changes, Start
from compat_lint.model.items import Removed
from compat_lint.model.lines import dead_lines
from compat_lint.model.reduction import Cut
from compat_lint.prove.python.imports import Loading
from compat_lint.prove.python.queries import is_query
from compat_lint.prune.history import History
from compat_lint.prune.transaction import Changed, FileEdit


class Spot(NamedTuple):
    """An expression, with the statements around it from the outside in."""

    node: ast.expr
    around: list[ast.stmt]
    scope: Scope
    parents: Parents

    @classmethod
    def of(cls, module: Module, node: ast.expr) -> "Spot":
        found = list(module.statements_at([start_of(node)]))
        statement, scope = found[-1]
        return cls(node, [outer for outer, _ in found], scope, parents_in(statement))

    @classmethod
    def at(cls, module: Module, span: Span) -> "Spot | None":
        position = module.position(module.source.offsets(span)[0])
        for statement, _ in module.statements_at([position]):
            for node in parents_in(statement):
                if isinstance(node, ast.expr) and module.span(node) == span:
                    return cls.of(module, node)
        return None

    @property
    def module(self) -> Module:
        return self.scope.module

    @property
    def statement(self) -> ast.stmt:
        return self.around[-1]

    @property
    def is_decorator(self) -> bool:
        return self.node in getattr(self.statement, "decorator_list", ())


class View:
    def __init__(self, history: History) -> None:
        self.history = history
        self.workspace = history.workspace
        self.python = history.session.code.python
        self.before = history.session.code.on_disk
        self.reader = self.python.reader
        self.modules = self.python.modules
        self.resolver = self.python.resolver
        self.users = self.python.users
        self.top_level = self.python.top_level
        self.changes: dict[str, Changes] = defaultdict(Changes)
        self.cuts: dict[str, list[Cut]] = defaultdict(list)
        self.removed: list[Removed] = []  # if the edit of its file succeeds
        self.deleted: list[str] = []

    def loading(self) -> Loading:
        return self.python.loading()

    def edits_in(self, path: str) -> bool:
        return bool(self.cuts.get(path) or (path in self.changes and self.changes[path].lines()))

    def commit(self) -> Changed:
        """Make the edits that pass, and give their files. The others are harmless, and stay."""
        history, transaction = self.history, self.history.transaction()
        for path in filter(self.edits_in, {*self.changes, *self.cuts}):
            transaction.edits[path] = FileEdit(self.cuts[path], changes=self.changes[path])
        for path in self.deleted:
            transaction.edits[path] = FileEdit(is_deleted=True)
        transaction.drop_refused_cuts()
        lines, dead = {}, {}
        for path, edit in transaction.edits.items():
            origin = partial(self.workspace.origin, path)
            sites = (range(cut.site.span.line, cut.site.span.end_line + 1) for cut in edit.cuts)
            lines[path] = set(map(origin, edit.changes.lines().union(*sites)))
            dead[path] = [(origin(a), origin(b)) for cut in edit.cuts for a, b in dead_lines(cut)]
        changed = transaction.commit()
        for path in changed:
            history.settled[path] |= lines[path]
            history.dead[path] += dead[path]
        history.removed += [each for each in dict.fromkeys(self.removed) if each.path in changed]
        return changed

    def is_spelt_outside_python(self, word: str, pattern: str = "") -> bool:
        """Whether a file that is not read as Python has a word, and matches a pattern too."""
        index = self.workspace.identifiers
        search = re.compile(pattern.encode()).search
        texts = map(index.data, index.files_with(word, "cpp", "cmake", "other"))
        return any(data is None or search(data) for data in texts)

    def edited(self) -> Iterator[tuple[Module, Module]]:
        """The modules in which something was settled: as they are on disk, and as they are now."""
        for path in self.history.session.each("Cleaning up", self.workspace.changed("python")):
            if path in self.history.settled and path not in self.workspace.deleted:
                yield self.before.modules.load(path), self.modules.load(path)

    def may_edit(self, path: str) -> bool:
        return path in self.modules.paths and self.history.wants(path)

    def is_settled(self, module: Module, node: ast.stmt | ast.expr) -> bool:
        """Whether a node begins in a site that was cut, or on a line that a step changed.

        The value of an assignment may have begun on the next line.
        """
        line = self.workspace.origin(module.path, node.lineno)
        settled, draft = (
            self.history.settled.get(module.path, ()),
            self.workspace.drafts.get(module.path),
        )
        is_open = draft and re.search(r"= *[(\\]\s*$", draft.original.line(line))
        return line in settled or bool(is_open and line + 1 in settled)

    def is_new(self, module: Module, node: ast.stmt | ast.expr) -> bool:
        """Whether an edit has changed the line on which a node begins, and not only its margin."""
        draft = self.workspace.drafts[module.path]
        old = draft.original.line(draft.origin(node.lineno))
        return old.strip() != module.source.line(node.lineno).strip()

    def is_inert(self, node: ast.expr, scope: Scope) -> bool:
        """Whether an expression can go unevaluated. Taking a version apart changes nothing."""
        if self.python.properties.effect_of(node):
            return False
        tracker = Tracker(self.reader.interpreter, scope.module, [])
        if not Conditions(tracker, self.reader.prover, {}).effect_of(node, scope, {}):
            return True
        if is_handled(node, scope):
            return False
        if self.history.is_thorough and is_query(self.users, node, scope):
            return True
        return self.top_level.is_inert(node, scope) and self.reads_a_version(node, scope)

    def reads_a_version(self, node: ast.expr, scope: Scope) -> bool:
        interpreter = self.reader.interpreter
        survey(interpreter, lambda: interpreter.evaluate(node, Frame(scope)))
        return bool(subject_read(interpreter))

    def is_inert_mark(self, call: ast.Call, scope: Scope) -> bool:
        """Whether a call makes a mark with one condition, and a reason that can go unevaluated."""
        if self.resolver.qualified(call.func, scope) not in MARKS or not condition_in(call):
            return False
        given = [*call.args, *(keyword.value for keyword in call.keywords)]
        others = parts_of([node for node in given if node is not condition_in(call)])
        return all(self.is_inert(node, scope) for node in others)

    def remove(self, module: Module, node: ast.stmt) -> None:
        self.changes[module.path].statements.add(start_in(module, node))

    def unwrap(self, module: Module, node: ast.Try | ast.With) -> None:
        self.changes[module.path].unwrapped[start_in(module, node)] = "body"

    def remove_item(self, module: Module, node: ast.expr) -> None:
        self.changes[module.path].items.add(module.span(node))

    def replace(self, module: Module, node: ast.expr, code: str) -> None:
        self.changes[module.path].expressions[module.span(node)] = code

    def report(
        self, kind: Literal["name", "file", "test"], name: str, path: str, line: int
    ) -> None:
        self.removed.append(Removed(kind, name, path, self.workspace.origin(path, line)))


def start_in(module: Module, node: ast.stmt) -> Start:
    return node.lineno, module.column(node.lineno, node.col_offset)


def code_of(module: Module, node: ast.expr) -> str:
    return module.source.slice(module.span(node))


def enclosed(code: str) -> str:
    """In parentheses, if it has a line break outside of any, or ends in a comment."""
    try:
        parse_as_is(f"_ = {code}\n({code})")
    except SyntaxError:
        return f"({code}\n)" if "#" in code.rpartition("\n")[2] else f"({code})"
    return code
