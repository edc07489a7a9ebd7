"""The facts of one Python file."""

import ast
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from compat_lint.config.settings import Settings
from compat_lint.evaluate.comparisons import release_in
from compat_lint.facts import Annotation, Binding, FileFacts, FloorPart, Patch, compares
from compat_lint.frontends import annotations
from compat_lint.frontends.python.attributes import Interpreter
from compat_lint.frontends.python.comments import annotations_in, comments_in
from compat_lint.frontends.python.conditions import Conditions, SharedTests
from compat_lint.frontends.python.crashes import crashes_in
from compat_lint.frontends.python.guards import BuildScripts
from compat_lint.frontends.python.keys import Keys
from compat_lint.frontends.python.meanings import contradictions
from compat_lint.frontends.python.names import FLOOR_NAMES
from compat_lint.frontends.python.sites import SiteFinder
from compat_lint.frontends.python.tracking import Tracker
from compat_lint.index.python.bodies import are_all_in_prose
from compat_lint.index.python.modules import Modules, Trees
from compat_lint.index.python.patches import patches_in
from compat_lint.index.python.resolver import Resolver
from compat_lint.index.python.scopes import END, Module
from compat_lint.index.python.search import stem_of
from compat_lint.index.words import Words
from compat_lint.prove.python.prover import Prover
from compat_lint.workspace.reads import Reads
from compat_lint.workspace.texts import Workspace

# Syntax trees take up to a hundred bytes a character, so they are dropped past this many.
MAX_KEPT_CHARACTERS = 3_000_000


class PythonReader:
    def __init__(
        self,
        settings: Settings,
        workspace: Workspace,
        trees: Trees | None = None,
        reads: Reads | None = None,
    ) -> None:
        self.reads = reads
        self.trees = trees
        self.settings = settings
        self.workspace = workspace
        self.tests: SharedTests = {}
        self._forget()

    def _forget(self) -> None:
        self.modules = Modules(self.workspace, self.trees, self.reads)
        self.resolver = Resolver(self.modules)
        self.prover = Prover(self.resolver, self.settings)
        self.build_scripts = BuildScripts(self.modules)
        self.interpreter = Interpreter(self.modules, self.settings)

    def _make_room(self) -> None:
        """Shared trees are in use elsewhere, and stay."""
        if self.trees is None and self.modules.weight() > MAX_KEPT_CHARACTERS:
            self.modules.release()
            self._forget()

    def patches(self, path: str, bindings: Sequence[Binding]) -> list[Patch]:
        self._make_room()
        self.interpreter.expect(frozenset())  # whichever files this process has read
        keys = Keys(self.interpreter, self.prover)
        return list(
            patches_in(self.resolver, path, bindings, keys.excludes, self.settings.is_thorough)
        )

    def read(self, path: str, words: Words) -> FileFacts:
        """`words` are the names that carry a version."""
        self._make_room()
        self.interpreter.expect(words.names)
        text = self.modules.source(path).text
        offsets, has_marks = words.offsets(text), annotations.may_be_in(text)
        if not (has_marks or "MIN_SUPPORTED" in text) and are_all_in_prose(text, offsets):
            return FileFacts(path, "python")
        module = self.modules.load(path)
        try:
            facts = self._facts(module, offsets, has_marks)
        finally:
            if self.interpreter.passed:  # other files must not see what the order of reading shows
                self.interpreter.passed.clear()
                self.interpreter.release(module)
        if not facts.exports and path not in self.modules.consulted:
            self.modules.drop(path)
            self.interpreter.release(module)
        return facts

    def _with_subject(self, annotation: Annotation) -> Annotation:
        """`COMPAT(flash_attn >= 2.5)` is about the subject flash-attn."""
        name = annotation.subject and self.settings.subject(annotation.subject).name
        return replace(
            annotation, subject=name if name in self.settings.subjects else annotation.subject
        )

    def _facts(self, module: Module, offsets: list[int], has_marks: bool) -> FileFacts:
        """`has_marks` says that its comments may hold annotations or suppressions."""
        path = module.path
        tracker = Tracker(self.interpreter, module, offsets)
        conditions = Conditions(tracker, self.prover, self.tests)
        sites = SiteFinder(conditions, self.build_scripts).sites
        comments = comments_in(module.source) if has_marks else []
        conds = [cond for site in sites for cond in site.conds()]
        for node, error in self.modules.bodies[path].broken:
            if tracker.is_hit(node):
                raise error
        current = [value for _, value in _constants(conditions, ("CURRENT_VERSION",))]
        return FileFacts(
            path,
            "python",
            tuple(sites) if any(map(compares, conds)) else (),
            tuple(map(self._with_subject, annotations_in(module, comments))),
            tuple(annotations.suppressions(comments)),
            tuple(_floors(conditions)),
            digest=module.source.digest,
            crashes=tuple(crashes_in(tracker)),
            contradictions=tuple(contradictions(self.interpreter, module)),
            exports=tuple(sorted(tracker.exports)),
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
            module = conditions.module
            is_alone = all(name in FLOOR_NAMES for name in module.scope.bindings)
            is_in_place = is_alone and stem_of(module.path) in ("version", "_compat")
            comparisons = (n for n in ast.walk(module.tree) if isinstance(n, ast.Compare))
            is_compared = any(
                getattr(n, "id", "") == name for c in comparisons for n in ast.walk(c)
            )
            beside = "" if is_compared else _beside(conditions)  # then only the comparison tells
            yield FloorPart(name, module.span(value), version, beside, is_in_place)


def _beside(conditions: Conditions) -> str:
    """The subject whose version a module keeps at its top level, if there is just one."""
    scope = conditions.module.scope
    names = (name for name, nodes in scope.bindings.items() if conditions.is_hit(nodes[0]))
    at_end = {"lineno": END[0], "col_offset": 0}
    found = {
        conditions.subject_of(ast.Name(name, ast.Load(), **at_end), scope) for name in names
    } - {""}
    return found.pop() if len(found) == 1 else ""
