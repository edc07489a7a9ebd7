"""Recognize the arms that turn a version away, and the scripts in which they stop a build."""

import ast
import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from compat_lint.index.python.flow import fails, skips
from compat_lint.index.python.modules import Modules
from compat_lint.index.python.scopes import Function, Import, Scope, bound_by, dotted_name
from compat_lint.workspace.reads import FILE_LIST, name_node

BUILD_SCRIPTS = "//build scripts"  # a node among the reads
_WARNS = re.compile(r"(?i)warn|\.(error|critical)$")


def stops(block: Sequence[ast.stmt]) -> bool:
    """Whether a block only ends the program, perhaps after putting a message together."""
    *before, last = block
    return fails(last) and all(isinstance(n, ast.Expr | ast.Assign | ast.Import) for n in before)


def only_warns(block: Sequence[ast.stmt]) -> bool:
    """Whether a block only warns, perhaps after putting a message together."""
    match block:
        case [*before, ast.Expr(ast.Call(function) as call)] if _WARNS.search(
            dotted_name(function)
        ):
            read = {node.id for node in ast.walk(call) if isinstance(node, ast.Name)}
            return all(
                only_warns([node])
                or (isinstance(node, ast.Assign | Import) and read >= {*bound_by(node)})
                for node in before
            )
    return False


def skips_test(block: Sequence[ast.stmt], scope: Scope) -> bool:
    """Whether a block ends a test without having called anything but a skip or a message."""
    is_test = isinstance(scope.node, Function) and scope.node.name.startswith("test")
    *before, last = block
    is_bare = skips(last) or (isinstance(last, ast.Return) and not last.value)
    calls = (ast.unparse(node) for node in before)
    return (
        is_test and is_bare and all(re.match(r"(?i)[\w.]*(print|skip|warn|log)", c) for c in calls)
    )


class BuildScripts:
    """Each setup.py, and the modules outside the package that it imports."""

    def __init__(self, modules: Modules) -> None:
        self.modules = modules

    def __call__(self, path: str) -> bool:
        self.modules.reads.need(BUILD_SCRIPTS)
        return path in self._paths

    @cached_property
    def _paths(self) -> set[str]:
        modules = self.modules
        queue = sorted(
            p for p in modules.paths if f"/{p}".endswith("/setup.py") and not modules.top_package(p)
        )
        modules.reads.link(BUILD_SCRIPTS, FILE_LIST if queue else name_node("setup"), *queue)
        paths = (path for path in sorted(modules.paths) if queue and not path.startswith("test"))
        sizes = Counter(filter(None, map(modules.top_package, paths)))
        package = max(sizes, key=sizes.__getitem__, default="")
        for path in queue:
            module = modules.defining(path, "import")
            for node, _ in module.scope.walk() if module else ():
                for file in modules.loaded_by(node, path) if isinstance(node, Import) else ():
                    is_outside = (
                        modules.top_package(file) != package or "build" in file.partition("/")[0]
                    )
                    if file not in queue and (is_outside or not package):
                        queue.append(file)
        return set(queue)
