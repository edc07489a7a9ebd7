"""An import may go if that unloads nothing that is needed."""

import ast
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import takewhile
from typing import Literal, NamedTuple

from compat_lint.evaluate import library
from compat_lint.index.python.callers import Callers, callee_name
from compat_lint.index.python.flow import is_handled
from compat_lint.index.python.modules import OUTSIDE
from compat_lint.index.python.scopes import Function, Import, Scope, imported_as
from compat_lint.index.python.users import ImportedName, Use, Users
from compat_lint.prove.python import traces
from compat_lint.prove.python.registration import is_compiled
from compat_lint.refusals import Obstacle, RefusedError

# Importing the package loads these too.
_ALWAYS_LOADED = re.compile(
    r"os\.path|torch\.(autograd|cuda|distributed|jit|library|nn|nn\.functional|optim|version)"
)
_LOADS_LIBRARY = re.compile(r"load_library|LoadLibrary|CDLL|load_op_|cpp_extension")
_SETS_ENVIRONMENT = re.compile(r"environ(\[.*\]\s*\+?=(?!=)|\.(setdefault|update|pop))|putenv")


# Modules, and `path:line` for each line that has an effect, could see one, or is the file's own.
Order = dict[str, Literal["module", "effect", "reader", "own"]]


class Run(NamedTuple):
    """What importing a package loads, and the imports that are the first to name something."""

    modules: set[str]
    first_imports: set[ImportedName]


class Loading:
    """A module goes by its file, or by its dotted name if the project has no source for it.

    `installed` are the top-level modules of the subjects that are present. `first_effect` gives
    the line at which a file first does more than define a name, or zero. With `by_evidence`, a
    module is needed only where something shows that it is.
    """

    def __init__(
        self,
        users: Users,
        installed: set[str],
        first_effect: Callable[[str], int],
        by_evidence: bool = False,
    ) -> None:
        self.by_evidence = by_evidence
        self.users = users
        self.modules = users.modules
        self.installed = installed
        self.first_effect = first_effect
        self.removed: set[ImportedName] = set()
        self._callers = Callers(self.modules.workspace)
        self._in_cycles: set[str] = set()
        self._runs: dict[str, Run] = {}
        self._known: dict[ast.alias, list[str]] = {}

    def prove(
        self,
        scope: Scope,
        node: Import,
        name: str,
        may_be_module: bool,
        instead: Iterable[str] = (),
        is_awaited: bool = True,
    ) -> None:
        """Raise, or count the name as removed from now on. `instead` is loaded in its place.

        Unless it `is_awaited`, the handler around it goes too.
        """
        path, gone = scope.module.path, self.removed | {(node, name)}
        own = [n for n in scope.node.body if isinstance(n, Import) and n.lineno < node.lineno]
        outer = [n for n in scope.module.tree.body if isinstance(n, Import) and scope.parent]
        staying = {
            *self._keys([*outer, *own, node], path, gone),
            *self._with_parents(path),
            *instead,
        }
        named = list(self._keys([node], path, self.removed))
        rest = self._keys(scope.module.tree.body, path, gone) if self.by_evidence else ()
        is_last = named and named[0] in self.installed and not set(named).issubset(rest)
        if is_last and (use := self.users.trying(path, named[0])):
            raise RefusedError(Obstacle.HANDLED, name, use.path, use.line)
        if is_awaited:
            self._require_unawaited(node, scope, name, named, set(staying))
        if not may_be_module and isinstance(node, ast.ImportFrom):
            member = next(alias.name for alias in node.names if imported_as(alias) == name)
            staying.add(f"{self.modules.imported_from(node, path).name}.{member}")
        if self._is_loaded_anyway(scope, (node, name), named, staying):
            self.removed = gone
            return
        later = list(
            self._keys((n for n in scope.statements if n.lineno > node.lineno), path, gone)
        )
        try:
            lost = self._closure(named, set(staying), [path])
            loaded = self._keys(scope.module.tree.body, path, gone)
            self._require_unneeded(lost, path, loaded, later, gone)
        except RefusedError:
            # Something else may load it first. That takes the whole package to find out.
            more = [n for n in (*own, node) if n not in scope.module.tree.body]
            before, after = (self._order(path, more, names) for names in (self.removed, gone))
            kept = {key: kind for key, kind in before.items() if key in after}
            if self._timing(kept) != self._timing(after):
                raise
            lost = (key for key in before if key not in after and key not in staying)
            self._require_unneeded(lost, path, after, later, gone)
        self.removed = gone
        for package, run in list(self._runs.items()):
            if (node, name) in run.first_imports:
                del self._runs[package]

    def _is_loaded_anyway(
        self, scope: Scope, imported: ImportedName, named: list[str], staying: set[str]
    ) -> bool:
        """Whether importing its top package, which stays, has loaded all that it names before."""
        package, path = named[0] if named else "", scope.module.path
        if package not in staying or package not in self.modules.paths:
            return False
        if package not in self._runs:
            self._runs[package] = self._run(package)
        run = self._runs[package]
        is_outermost = path not in run.modules or package == self._with_parents(path)[0]
        if not is_outermost or not run.modules.issuperset(named):
            return False
        if path in run.modules and imported[0] not in scope.module.tree.body:
            return False  # it may run while the package is still loading
        return imported not in run.first_imports

    def _run(self, package: str) -> Run:
        run = Run({package}, set())

        def load(path: str) -> None:
            module = self.modules.defining(path, "import")
            for node in module.tree.body if module else ():
                for alias in node.names if isinstance(node, Import) else ():
                    assert isinstance(node, Import)
                    imported = node, imported_as(alias)
                    for key in () if imported in self.removed else self._keys_of(node, alias, path):
                        if key not in run.modules:
                            run.modules.add(key)
                            run.first_imports.add(imported)
                            load(key)

        load(package)
        return run

    def _require_unawaited(
        self, node: Import, scope: Scope, name: str, named: list[str], staying: set[str]
    ) -> None:
        """Under a handler, an import also asks whether a subject has a module or a name."""
        path, use = scope.module.path, None
        package = named[0] if named else ""
        is_sure = package in (*OUTSIDE, *self.installed, *staying) or package in self.modules.paths
        if scope.in_function and not is_sure:  # a caller may be asking whether it is installed
            errors = ("ModuleNotFoundError",)
            if handler := self._callers.handler(path, callee_name(scope), errors):
                raise RefusedError(Obstacle.HANDLED, name, handler.path, handler.line)
        if is_handled(node, scope):
            use = Use(path, node.lineno)
        elif isinstance(scope.node, Function):
            use = self.users.handling(scope.node.name)
        if not use:
            return
        for key in self._closure(named, staying, [path]):
            if self._is_a_subjects(key) and not _ALWAYS_LOADED.fullmatch(key):
                raise RefusedError(Obstacle.HANDLED, name, use.path, use.line)

    def _is_a_subjects(self, key: str) -> bool:
        """Whether it is something below a subject's package."""
        top, _, rest = key.partition(".")
        return bool(rest) and top in self.installed and key not in self.modules.paths

    def loaded_by(self, node: Import, path: str) -> list[str]:
        return list(self._keys([node], path, set()))

    def has_effects(self, node: Import, path: str) -> bool:
        """Whether a statement may run code of the project that does more than define names."""
        try:
            keys = self._closure(self.loaded_by(node, path), {*self._with_parents(path)}, [path])
            return any(key in self.modules.paths and self.first_effect(key) for key in keys)
        except RefusedError:
            return True

    def _timing(self, order: Order) -> tuple[list[str], dict[str, int]]:
        """The steps that must keep their order, and how many effects come before each line."""
        fixed, seen, effects = [], {}, 0
        for key, step in order.items():
            is_effect = step == "effect" or (step == "module" and self._has_effects(key))
            if is_effect or step == "own" or key in self._in_cycles or key in self.installed:
                fixed.append(key)
            if step != "module":
                seen[key] = effects
            effects += is_effect
        return fixed, seen

    def _require_unneeded(
        self,
        lost: Iterable[str],
        path: str,
        loaded: Iterable[str],
        later: list[str],
        removed: set[ImportedName],
    ) -> None:
        """`loaded` is what the file at `path` goes on loading without the `removed` names.

        `later` is what the imports after this one name.
        """
        own = self._with_parents(path)
        others = [key for key in loaded if key not in own]
        for key in filter(self._may_be_module, lost):
            is_file = key in self.modules.paths
            if self._has_effects(key):
                place = (key, self.first_effect(key)) if is_file else ()
                raise RefusedError(Obstacle.LOADS, key, *place)
            if is_file and self._is_set_up_by(key, path):
                raise RefusedError(Obstacle.LOADS, key)
            if key in self.installed and self._may_need_libraries(others, later, key):
                raise RefusedError(Obstacle.LOADS, key)  # an extension needs its libraries first
            may_be_absent = not is_file and "." not in key and key not in OUTSIDE
            if may_be_absent and (use := self.users.trying(path, key)):
                raise RefusedError(Obstacle.HANDLED, key, use.path, use.line)
            if _ALWAYS_LOADED.fullmatch(key) or (key.count(".") > 1 and library.is_known(key)):
                continue
            if use := self._noticing(key):
                raise RefusedError(Obstacle.NOTICED, key, use.path, use.line)
            dotted = self.modules.dotted(key) if is_file else key
            if traces.may_be_unloaded(dotted) and (use := self._reaching(key, dotted, removed)):
                raise RefusedError(Obstacle.REACHED, key, use.path, use.line)
            if not is_file and (found := traces.of_submodules(self.users, key, others, removed)):
                raise RefusedError(Obstacle.REACHED, found[0], found[1].path, found[1].line)

    def _may_need_libraries(self, keys: list[str], later: list[str], subject: str) -> bool:
        """Whether one of the modules may load an extension, and not the subject before it."""
        if not self.by_evidence:
            return any(map(self._has_effects, keys))
        for key in later:
            for each in takewhile(subject.__ne__, self._may_load([key], self.removed)):
                if each in self.modules.paths:
                    is_extension = bool(_LOADS_LIBRARY.search(self.modules.source(each).text))
                else:
                    is_extension = self._has_effects(each)
                if is_extension:
                    return True
        return False

    def _reaching(self, key: str, dotted: str, removed: set[ImportedName]) -> Use | None:
        """Code that gets at a submodule, and may have no import that loads it."""
        if self.by_evidence and key.startswith("torch.") and not traces.is_extra_of_torch(key):
            return None
        for use in self.users.reaching(dotted, removed):
            is_loaded = self.by_evidence and key in self._may_load([use.path], removed)
            if not is_loaded:
                return use
        return None

    def _may_load(self, keys: Iterable[str], removed: set[ImportedName]) -> Iterator[str]:
        """The modules, and all that they import as they load, nearest first."""
        queue = list(dict.fromkeys(keys))
        seen = set(queue)
        for key in queue:
            yield key
            module = self.modules.defining(key, "import") if key in self.modules.paths else None
            for named in self._keys(module.scope.statements if module else (), key, removed):
                if named not in seen:
                    seen.add(named)
                    queue.append(named)

    def _noticing(self, key: str) -> Use | None:
        """Code that can tell that a module without effects has not been loaded, or not yet."""
        if key in self.modules.paths:
            return traces.of_definitions(self.users, self.modules.load(key))
        return traces.of_operators(self.users, key) if self._is_a_subjects(key) else None

    def _is_set_up_by(self, module: str, path: str) -> bool:
        """Whether a file changes the environment, which a module that loads later would see."""
        ours, theirs = (self.modules.source(each).text for each in (path, module))
        return bool(_SETS_ENVIRONMENT.search(ours) and re.search("environ|getenv", theirs))

    def _may_be_module(self, key: str) -> bool:
        """`typing.Optional` and `torch.__version__` are none, nor is a line of `_order`."""
        return key in self.modules.paths or not re.search(r"\.([A-Z][a-z]|[A-Z_]{3}|__)\w*$|:", key)

    def _has_effects(self, key: str) -> bool:
        if key in self.modules.paths:
            return bool(self.first_effect(key))
        package = key.partition(".")[0]
        is_unknown = package not in OUTSIDE and package not in self.installed
        if not (is_unknown and self._may_be_module(key)):
            return False
        return not self.by_evidence or is_compiled(self.users, key)

    def _closure(self, keys: Iterable[str], seen: set[str], running: list[str]) -> Iterator[str]:
        """All that some modules may load. In a cycle, the order decides whether that works."""
        for key in keys:
            if running[1:] and key in running and not key.endswith("__init__.py"):
                raise RefusedError(Obstacle.LOADS, key)
            if key not in seen:
                seen.add(key)
                yield key
                nodes = self.modules.load(key).scope.statements if key in self.modules.paths else ()
                yield from self._closure(
                    self._keys(nodes, key, self.removed), seen, [*running, key]
                )

    def _order(self, path: str, more: list[Import], skipped: set[ImportedName]) -> Order:
        """What importing a file is sure to run, in order, and then what `more` does."""
        order: Order = {}
        seen: set[str] = set()
        running: list[str] = []

        def load(keys: Iterable[str]) -> None:
            for key in keys:
                if key in seen:
                    if key not in order:
                        self._in_cycles.update(running)
                    continue
                seen.add(key)
                running.append(key)
                module = self.modules.defining(key, "import")
                for node in module.tree.body if module else ():
                    load(named := list(self._keys([node], key, skipped)))
                    line = f"{key}:{node.lineno}"
                    if isinstance(node, ast.ImportFrom):
                        if named and named[0] not in OUTSIDE:
                            order[line] = "reader"
                    elif _reads_state(node):
                        is_effect = 0 < self.first_effect(key) <= (node.end_lineno or 0)
                        order[line] = "effect" if is_effect else "own" if key == path else "reader"
                order[running.pop()] = "module"

        load([*self._with_parents(path), *self._keys(more, path, skipped)])
        return order

    def _keys(
        self, nodes: Iterable[ast.stmt], path: str, skipped: set[ImportedName]
    ) -> Iterator[str]:
        """The modules that statements name, each after its packages, less the skipped names."""
        for node in (node for node in nodes if isinstance(node, Import)):
            for alias in node.names:
                if (node, imported_as(alias)) not in skipped:
                    yield from self._keys_of(node, alias, path)

    def _keys_of(self, node: Import, alias: ast.alias, path: str) -> list[str]:
        if alias not in self._known:
            keys = self._known[alias] = []
            for ref in self.modules.named(node, alias, path):
                parts = ref.name.split(".")
                packages = (".".join(parts[:end]) for end in range(1, len(parts) + 1))
                keys += self._with_parents(ref.file) if ref.file else packages
        return self._known[alias]

    def _with_parents(self, path: str) -> list[str]:
        parts = path.split("/")
        parents = ("/".join([*parts[:end], "__init__.py"]) for end in range(len(parts)))
        return [file for file in (*parents, path) if file in self.modules.paths]


def _reads_state(node: ast.stmt) -> bool:
    """Whether a statement evaluates anything but literals when its module is loaded."""
    if isinstance(node, Function):
        values = [*node.decorator_list, *node.args.defaults, *filter(None, node.args.kw_defaults)]
        return not all(isinstance(value, ast.Constant) for value in values)
    is_text = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return not (is_text or isinstance(node, ast.Import))
