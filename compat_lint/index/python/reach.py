"""The code that a test can run while its patch of a subject holds."""

import ast
import re

from compat_lint.evaluate.values import Ref
from compat_lint.facts import Lines, Reach
from compat_lint.index.python.resolver import Global, Resolver
from compat_lint.index.python.scopes import Function, Import, Module, Scope, end_of, start_of
from compat_lint.index.python.usage import parents_in
from compat_lint.workspace.reads import FILE_LIST

MAX_DEFINITIONS = 300

_IMPORTS = re.compile(r"importlib\.(import_module|util)|.*(importorskip|__import__)|sys\.modules")
# These lead to code that no name in the source points to.
_REFLECTS = re.compile(r"runpy|builtins\.(getattr|exec|eval|globals|vars)")
_HARMLESS_FIXTURES = ("self", "cls", "monkeypatch", "tmp_path", "tmpdir", "capsys", "caplog")
_REGISTRY = re.compile(r"[\w.: ]+= .*(\{\}|\[\]|\(\)|defaultdict)")


def reach_of(resolver: Resolver, module: Module, patch: ast.expr | ast.stmt) -> Reach:
    around = [node for node, _ in module.statements_at([start_of(patch)])]
    tests = list(filter(_is_test, around))
    if not (tests and _is_undone(patch)):
        return Reach()
    walk = Walk(resolver)
    calls = walk.calls([(around[0], module.scope)], tests[0])
    if walk.imports:
        return Reach()
    if walk.texts:
        resolver.modules.reads.need(FILE_LIST)
    scripts = tuple(path for path in sorted(resolver.modules.paths) if walk.runs(path))
    return Reach(calls, tuple(sorted(walk.modules)), scripts)


def is_in_a_test(module: Module, patch: ast.expr | ast.stmt) -> bool:
    """In a test or among its decorators. A fixture may run before anything is imported."""
    return any(_is_test(node) for node, _ in module.statements_at([start_of(patch)]))


def reach_in_test(resolver: Resolver, module: Module, patch: ast.expr | ast.stmt) -> Reach:
    """With --thorough, a test leaves alone what ran at import, unless it is seen to reload it."""
    around = list(module.statements_at([start_of(patch)]))
    test, home = next(pair for pair in around if _is_test(pair[0]))
    text = module.source.slice(module.span(test))
    if re.search(r"\breload\(|runpy|exec\(", text):
        return reach_of(resolver, module, patch)
    if not _is_undone(patch):
        return Reach(reloads=())
    uses_self = home.parent and re.search(r"\bself\.(?!assert|subTest)", text)
    siblings = home.node.body if uses_self else ()  # such as `setUp`
    starts = [(test, home), *((node, home) for node in siblings if not _is_test(node))]
    return Reach(Walk(resolver, only_calls=True).calls(starts, test), reloads=())


def _is_test(node: ast.stmt) -> bool:
    return isinstance(node, Function) and node.name.startswith("test")


def _is_undone(patch: ast.expr | ast.stmt) -> bool:
    """Whether it ends with its test, as that of `mock.patch` or `monkeypatch` does."""
    is_call = isinstance(patch, ast.Call | ast.Constant)
    return is_call and not ast.unparse(patch).startswith("setattr")


def _fixtures(test: ast.stmt) -> list[str]:
    """A parameter that a decorator fills, or that only patches, brings in no code."""
    if not isinstance(test, Function):
        return []
    filled = " ".join([*_HARMLESS_FIXTURES, *map(ast.unparse, test.decorator_list)])
    return [arg.arg for arg in test.args.args if arg.arg not in filled and "mock" not in arg.arg]


class Walk:
    """What the definitions seen so far can do besides calling each other."""

    def __init__(self, resolver: Resolver, only_calls: bool = False) -> None:
        self.resolver = resolver
        self.only_calls = only_calls  # so that it can stop once it may call anything
        self.imports = False  # may load any module for the first time
        self.is_open = False  # may call anything
        self.modules: set[str] = set()  # held as a whole, as by `reload`
        self.texts: list[str] = []

    def calls(
        self, starts: list[tuple[ast.stmt, Scope]], test: ast.stmt
    ) -> tuple[tuple[str, Lines], ...] | None:
        """The definitions that some statements of a test lead to. None if that may be any."""
        queue, seen, top = list(starts), set[Global](), starts[0][1].module.scope
        fixtures = _fixtures(test)
        for name in fixtures:  # one from another file may be anything
            self.is_open |= name not in top.bindings
            for node in top.bindings.get(name, ()):
                queue.append((node, top))
                fixtures += [inner for inner in _fixtures(node) if inner not in fixtures]
        for statement, scope in queue:
            if self.is_open and self.only_calls:
                break
            for target in sorted(self.named_in(statement, scope) - seen):
                seen.add(target)
                home = self.resolver.modules.load(target.path).scope
                queue += [(node, home) for node in home.bindings.get(target.name, ())]
            if len(queue) > MAX_DEFINITIONS:
                self.imports = True
                return None
        if self.is_open:
            return None
        return tuple((s.module.path, (start_of(node)[0], end_of(node)[0])) for node, s in queue)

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
        if ref.name.rpartition(".")[2].isupper():  # a setting, as in `envs.VLLM_VERSION`
            return
        is_ours = ref.file or self.resolver.modules.absolute(ref.name.split(".")[0], importer).file
        self.modules.update(filter(None, [ref.file]))
        self.imports |= bool(_IMPORTS.match(ref.name) or (is_ours and not ref.file))
        self.is_open |= bool(is_ours or _REFLECTS.match(ref.name))
