"""An import that inlining brought in joins one from the same module above it."""

import ast

from compat_lint.index.python.scopes import Import, Module, imported_as
from compat_lint.prune.fixes.python.cleanup.view import View, start_in
from compat_lint.prune.fixes.python.layout import LINE_LENGTH


def merge_imports(view: View) -> None:
    for old, new in view.edited():
        known = {line.strip() for line in old.source.lines}
        for index, node in enumerate(new.tree.body):
            if not _is_plain(new, node) or new.source.line(node.lineno) in known:
                continue
            assert isinstance(node, ast.ImportFrom)
            if (host := _host(view, new, node, index)) and (code := _merged(host, node)):
                view.changes[new.path].replaced[start_in(new, host)] = code
                view.remove(new, node)
                break  # the next one is merged into the new text


def _is_plain(module: Module, node: ast.stmt) -> bool:
    """Alone on its line, with no comment, star or relative path."""
    line = module.source.line(node.lineno)
    is_absolute = isinstance(node, ast.ImportFrom) and not node.level
    return is_absolute and line == ast.unparse(node) and "*" not in line


def _host(view: View, module: Module, node: ast.ImportFrom, index: int) -> ast.ImportFrom | None:
    """The names move up only past imports that run none of the project's code."""
    if any(module.scope.bindings[imported_as(alias)] != [node] for alias in node.names):
        return None
    for above in reversed(module.tree.body[:index]):
        is_same = isinstance(above, ast.ImportFrom) and above.module == node.module
        if is_same and _is_plain(module, above):
            assert isinstance(above, ast.ImportFrom)
            return above
        if not isinstance(above, Import) or view.modules.loaded_by(above, module.path):
            return None
        if above in module.scope.bindings.get("*", ()):
            return None
    return None


def _merged(host: ast.ImportFrom, node: ast.ImportFrom) -> str | None:
    code = ", ".join([ast.unparse(host), *map(ast.unparse, node.names)])
    return code if len(code) <= LINE_LENGTH else None
