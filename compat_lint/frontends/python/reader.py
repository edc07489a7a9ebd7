"""The facts of one Python file."""

import ast
import re
from collections.abc import Hashable, Iterator, Sequence, Set

from compat_lint.config.settings import Settings
from compat_lint.evaluate.comparisons import release_in
from compat_lint.evaluate.values import Ref
from compat_lint.facts import FileFacts, FloorPart, Test, compares
from compat_lint.frontends import annotations
from compat_lint.frontends.python.attributes import Interpreter
from compat_lint.frontends.python.calls import Class
from compat_lint.frontends.python.comments import annotations_in, comments_in
from compat_lint.frontends.python.conditions import Conditions
from compat_lint.frontends.python.names import FLOOR_NAMES
from compat_lint.frontends.python.sites import SiteFinder
from compat_lint.frontends.python.tracking import Tracker
from compat_lint.index.python.modules import Modules
from compat_lint.index.python.scopes import MUTATORS, Module, dotted_name, head_of
from compat_lint.index.words import Words

# Syntax trees take up to a hundred bytes a character, so they are dropped past this many.
MAX_KEPT_CHARACTERS = 3_000_000

_PATCHER = re.compile(r"(?i)(?<!dis)patch|mock|setattr|delattr|setitem")


class PythonReader:
    def __init__(self, settings: Settings, paths: Sequence[str]) -> None:
        self.settings = settings
        self.paths = paths
        self.tests: dict[Hashable, Test] = {}
        self._forget()

    def _forget(self) -> None:
        self.modules = Modules(self.settings.root, self.paths)
        self.interpreter = Interpreter(
            self.modules, self.settings.subjects, self.settings.options.helpers
        )

    def read(self, path: str, words: Words, constants: Set[str]) -> FileFacts:
        """`words` carry a version. `constants` matter only where this file changes them."""
        if self.modules.weight() > MAX_KEPT_CHARACTERS:
            self.modules.release()
            self._forget()
        if words.names != self.interpreter.words:
            self.tests.clear()
        self.interpreter.expect(words.names)
        module = self.modules.load(path)
        facts = self._facts(module, words, constants)
        if not facts.exports and path not in self.modules.consulted:
            self.modules.drop(path)
            self.interpreter.forget(module)
        return facts

    def _facts(self, module: Module, words: Words, constants: Set[str]) -> FileFacts:
        path = module.path
        text = module.source.text
        tracker = Tracker(self.interpreter, module, words.offsets(text))
        conditions = Conditions(tracker, self.tests)
        sites = SiteFinder(conditions).sites
        comments = comments_in(module.source) if annotations.may_be_in(text) else []
        conds = [cond for site in sites for cond in site.conds()]
        tests = [test for cond in conds for test in cond.tests()]
        watched = {link.name for test in tests for link in test.via if link.is_global}
        watched.update(name for test in tests for name in test.premises)
        guarded = watched.union(name for name in constants if name in text)
        for name in sorted(guarded):
            tracker.watch(name)
        replaced = set(_replaced(tracker, conditions, words.names | tracker.exports | guarded))
        for node, error in self.modules.bodies[path].broken:
            if tracker.is_hit(node):
                raise error
        current = [value for _, value in _constants(conditions, ("CURRENT_VERSION",))]
        return FileFacts(
            path,
            "python",
            tuple(sites) if any(map(compares, conds)) else (),
            annotations_in(module, comments),
            tuple(annotations.suppressions(comments)),
            tuple(_floors(conditions)),
            digest=module.source.digest,
            exports=tuple(sorted(tracker.exports)),
            watched=tuple(sorted(watched - tracker.exports)),
            patched=tuple(sorted(name for name, by_string in replaced if by_string)),
            reassigned=tuple(sorted(name for name, by_string in replaced if not by_string)),
            current_subject=conditions.subject_of(current[0], module.scope) if current else "",
        )


def _constants(conditions: Conditions, names: Sequence[str]) -> Iterator[tuple[str, ast.expr]]:
    for name in names:
        if name in conditions.module.source.text:
            for node in conditions.module.scope.bindings.get(name, ()):
                if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
                    yield name, node.value


def _floors(conditions: Conditions) -> Iterator[FloorPart]:
    for name, value in _constants(conditions, FLOOR_NAMES):
        is_literal = any(isinstance(node, ast.Constant) for node in ast.walk(value))
        if is_literal and (
            version := release_in(conditions.constant(value, conditions.module.scope))
        ):
            yield FloorPart(name, conditions.module.span(value), version)


def _last_name(node: ast.expr) -> str:
    return dotted_name(node).rpartition(".")[2]


def _replaced(
    tracker: Tracker, conditions: Conditions, names: frozenset[str]
) -> Iterator[tuple[str, bool]]:
    """Tracker that this file gives another value, and whether it names them in a string."""
    modules = tracker.interpreter.modules
    for statement, scope in tracker.statements():
        for node in (inner for part in head_of(statement) for inner in ast.walk(part)):
            match node:
                case ast.Attribute(owner, name, ast.Store() | ast.Del()) if name in names:
                    target = conditions.constant(owner, scope)
                    is_class = isinstance(target, Class) and not target.is_instance
                    if is_class or (isinstance(target, Ref) and modules.may_be_ours(target)):
                        yield name, False
                case ast.Subscript(_, ast.Constant(str(name)), ast.Store()) if name in names:
                    yield name, True
                case ast.Subscript(owner, _, ast.Store() | ast.Del()) if _last_name(owner) in names:
                    yield _last_name(owner), False
                case ast.Call(ast.Attribute(owner, method)) if (
                    method in MUTATORS and _last_name(owner) in names
                ):
                    yield _last_name(owner), False
                case ast.Call(function, args, keywords) if _PATCHER.search(dotted_name(function)):
                    texts = [keyword.arg for keyword in keywords]
                    texts += [getattr(n, "value", None) for arg in args for n in ast.walk(arg)]
                    found = (text.rpartition(".")[2] for text in texts if isinstance(text, str))
                    yield from ((name, True) for name in found if name in names)
