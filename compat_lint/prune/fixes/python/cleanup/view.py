"""One look at the edited project, beside the one on disk. A step leaves its edits here."""

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Literal, NamedTuple

from compat_lint.config.settings import Settings
from compat_lint.facts import Span
from compat_lint.frontends.python.conditions import Conditions
from compat_lint.frontends.python.marks import MARKS, condition_in, parts_of
from compat_lint.frontends.python.reader import PythonReader
from compat_lint.frontends.python.statements import Frame
from compat_lint.frontends.python.top_level import TopLevel
from compat_lint.frontends.python.tracking import Tracker, subject_read, survey
from compat_lint.index.python.flow import is_handled
from compat_lint.index.python.modules import Modules, Trees
from compat_lint.index.python.parse import parse_as_is
from compat_lint.index.python.resolver import Global, Resolver
from compat_lint.index.python.scopes import Module, Scope, start_of
from compat_lint.index.python.usage import Parents, parents_in
from compat_lint.index.python.users import Users
from compat_lint.model.changes import Changes, Start
from compat_lint.model.items import Removed
from compat_lint.prove.python.imports import Loading
from compat_lint.prove.python.operands import Properties
from compat_lint.refusals import RefusedError
from compat_lint.source import language_of
from compat_lint.workspace.files import every_file
from compat_lint.workspace.texts import Workspace

MAX_TEXT = 2_000_000  # bytes


@dataclass
class History:
    """What a prune is asked to do, and has done so far. Lines are those of the files on disk."""

    settings: Settings
    workspace: Workspace
    wants: Callable[[str], bool]
    is_thorough: bool
    jobs: int = 1
    settled: dict[str, set[int]] = field(default_factory=lambda: defaultdict(set))
    removed: list[Removed] = field(default_factory=list)
    needless: set[Global] = field(default_factory=set)  # these go once only imports name them
    trees: Trees = field(default_factory=dict)
    cleaned: object = None  # the drafts and the needless names when the last cleanup ended

    @cached_property
    def before(self) -> Resolver:
        return Resolver(Modules(Workspace(self.workspace.root, self.workspace.listing), self.trees))

    @cached_property
    def properties(self) -> Properties:
        return Properties(self.workspace)

    def is_spelt_elsewhere(self, pattern: str) -> bool:
        """Whether a file that is no Python, and no record of the past, matches as a whole word."""
        return any(map(re.compile(rf"(?<!\w)({pattern})(?!\w)".encode()).search, self._other_texts))

    @cached_property
    def _other_texts(self) -> list[bytes]:
        paths = (path for path in every_file(self.settings) if language_of(path) != "python")
        current = (
            path for path in paths if not re.search(r"(?i)change|release|history|news", path)
        )
        texts = (self.workspace.data(p) for p in current if self.workspace.size(p) < MAX_TEXT)
        return [text for text in texts if text and b"\0" not in text]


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
        self.reader = PythonReader(history.settings, history.workspace, history.trees)
        self.modules = self.reader.modules
        self.resolver = self.reader.resolver
        self.top_level = TopLevel(self.reader.interpreter, self.reader.prover.present)
        self.changes: dict[str, Changes] = defaultdict(Changes)
        self.removed: list[Removed] = []  # if the edit of its file succeeds
        self.deleted: list[str] = []

    @cached_property
    def users(self) -> Users:
        return Users(self.resolver)

    def loading(self) -> Loading:
        return Loading(self.users, self.top_level.installed, cache(self.top_level.first_effect))

    def edited(self) -> Iterator[tuple[Module, Module]]:
        """The modules in which something was settled: as they are on disk, and as they are now."""
        for path in self.workspace.changed("python"):
            if path in self.history.settled and path not in self.workspace.deleted:
                yield self.history.before.modules.load(path), self.modules.load(path)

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

    def is_inert(self, node: ast.expr, scope: Scope) -> bool:
        """Whether an expression can go unevaluated. Taking a version apart changes nothing."""
        try:
            self.history.properties.require_plain(ast.unparse(node))
        except RefusedError:
            return False
        tracker = Tracker(self.reader.interpreter, scope.module, [])
        if not Conditions(tracker, self.reader.prover, {}).effect_of(node, scope, {}):
            return True
        is_plain = self.top_level.is_inert(node, scope) and not is_handled(node, scope)
        return is_plain and self.reads_a_version(node, scope)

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
