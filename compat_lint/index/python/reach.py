"""The code that a test can run while its patch of a subject holds."""

import ast
import re

from compat_lint.evaluate.values import Ref
from compat_lint.facts import Reach
from compat_lint.index.python.resolver import Global, Resolver
from compat_lint.index.python.scopes import Function, Import, Module, Scope, end_of, start_of
from compat_lint.index.python.usage import parents_in
from compat_lint.workspace.reads import FILE_LIST

MAX_DEFINITIONS = 300

_IMPORTS = re.compile(r"importlib\.(import_module|util)|.*(importorskip|__import__)|sys\.modules")
# These lead to code that no name in the source points to.
_REFLECTS = re.compile(r"runpy|builtins\.(getattr|exec|eval|globals|vars)")
_REGISTRY = re.compile(r"[\w.: ]+= .*(\{\}|\[\]|\(\)|defaultdict)")


def reach_of(resolver: Resolver, module: Module, patch: ast.expr | ast.stmt) -> Reach:
    around = [node for node, _ in module.statements_at([start_of(patch)])]
    tests = [node for node in around if isinstance(node, Function) and node.name.startswith("test")]
    is_undone = isinstance(patch, ast.Call | ast.Constant) and ast.unparse(patch)[:7] != "setattr"
    if not (tests and is_undone):
        return Reach()
    walk = Walk(resolver)
    queue, seen = [(around[0], module.scope)], set[Global]()
    for statement, scope in queue:
        for target in sorted(walk.named_in(statement, scope) - seen):
            seen.add(target)
            home = resolver.modules.load(target.path).scope
            queue += [(node, home) for node in home.bindings.get(target.name, ())]
        if walk.imports or len(queue) > MAX_DEFINITIONS:
            return Reach()
    # A parameter that a decorator fills, or that only patches, brings in no code.
    filled = " ".join(["self cls monkeypatch", *map(ast.unparse, tests[0].decorator_list)])
    has_fixtures = any(a.arg not in filled and "mock" not in a.arg for a in tests[0].args.args)
    calls = tuple((s.module.path, (start_of(node)[0], end_of(node)[0])) for node, s in queue)
    if walk.texts:
        resolver.modules.reads.need(FILE_LIST)
    scripts = tuple(path for path in sorted(resolver.modules.paths) if walk.runs(path))
    return Reach(
        None if walk.is_open or has_fixtures else calls, tuple(sorted(walk.modules)), scripts
    )


def is_in_a_test(module: Module, patch: ast.expr | ast.stmt) -> bool:
    """In a test or among its decorators. A fixture may run before anything is imported."""
    around = (node for node, _ in module.statements_at([start_of(patch)]))
    return any(isinstance(node, Function) and node.name.startswith("test") for node in around)


def reach_in_test(module: Module, patch: ast.expr | ast.stmt, found: Reach) -> Reach:
    """With --thorough, a test leaves alone what ran at import, unless it is seen to reload it."""
    if found.reloads is not None:
        return found
    outermost, _ = next(module.statements_at([start_of(patch)]))
    reloads = re.search(r"\breload\(|runpy", module.source.slice(module.span(outermost)))
    return Reach() if reloads else Reach(reloads=())


class Walk:
    """What the definitions seen so far can do besides calling each other."""

    def __init__(self, resolver: Resolver) -> None:
        self.resolver = resolver
        self.imports = False  # may load any module for the first time
        self.is_open = False  # may call anything
        self.modules: set[str] = set()  # held as a whole, as by `reload`
        self.texts: list[str] = []

    def runs(self, path: str) -> bool:
        name = path.rpartition("/")[2].removesuffix(".py")
        return any(re.search(rf"\b{re.escape(name)}\b", text) for text in self.texts)

    def named_in(self, definition: ast.stmt, scope: Scope) -> set[Global]:
        found: set[Global] = set()
        modules, path, text = self.resolver.modules, scope.module.path, ast.unparse(definition)
        self.is_open |= bool(_REGISTRY.match(text))  # which other code fills
        self.texts += [text] * bool(re.search(r"runpy|run_path|run_module|exec\(", text))
        for statement, inner in scope.walk([definition]):
            self.imports |= isinstance(statement, Import) and bool(
                modules.loaded_by(statement, path)
            )
            parents = parents_in(statement)
            for node in (n for n in parents if isinstance(n, ast.Name | ast.Attribute)):
                for target in self.resolver.resolve(node, inner):
                    if isinstance(target, Global):
                        found.add(target)
                    elif not (target.file and isinstance(parents[node], ast.Attribute)):
                        self._note(target, path)
        return found

    def _note(self, ref: Ref, importer: str) -> None:
        """A whole module of the project, one of its lazy attributes, or something outside."""
        if ref.name.endswith((".__file__", ".__name__")):  # set by the interpreter
            return
        is_ours = ref.file or self.resolver.modules.absolute(ref.name.split(".")[0], importer).file
        self.modules.update(filter(None, [ref.file]))
        self.imports |= bool(_IMPORTS.match(ref.name) or (is_ours and not ref.file))
        self.is_open |= bool(is_ours or _REFLECTS.match(ref.name))
