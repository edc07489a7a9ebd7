"""The modules in which the prune left nothing."""

import ast
import re

from compat_lint.index.python.search import imports_any, may_compute, stem_of
from compat_lint.prune.fixes.python.cleanup.view import View


def delete_empty(view: View) -> None:
    for old, new in view.edited():
        path = new.path
        is_emptied = all(map(_is_idle, new.tree.body)) and not all(map(_is_idle, old.tree.body))
        is_module = not path.endswith(("__init__.py", "__main__.py", "conftest.py", "setup.py"))
        if is_emptied and is_module and not _is_named(view, path):
            view.report("file", path, path, 1)
            view.deleted.append(path)


def _is_idle(node: ast.stmt) -> bool:
    match node:
        case ast.Assign([ast.Name("__all__")], ast.List([]) | ast.Tuple([])):
            return True
        case ast.ImportFrom("__future__") | ast.Pass() | ast.Expr(ast.Constant()):
            return True
    return False


def _is_named(view: View, path: str) -> bool:
    """In an import, a dotted name, a string or a path, or by code that computes its name."""
    stem, folder = stem_of(path), path.rpartition("/")[0].rpartition("/")[2]
    word, parent = re.escape(stem), re.escape(folder) or r"(?!)"
    in_full = rf"\b{parent}[./]{word}\b|\b{word}\.pyi?\b|\b{word}:\w|-m {word}\b"
    in_code = re.compile(rf"""{in_full}|\b{word}\s+import\b|["']\.*{word}["'.]""".encode())
    users = view.users
    for user in users.computing:
        if may_compute(users.index.data(user) or b"", user, path):
            return True
    for user, data in (*users.files_with("iter_modules"), *users.files_with("walk_packages")):
        if data is None or _may_list(data, user, path):
            return True
    for user, data in users.files_with(stem):
        if data is None:
            return True
        if user != path and (imports_any(data, [stem], or_a_star=False) or in_code.search(data)):
            return True
    in_a_script = rf"{in_full}|\b{word}\s+import\b|\bimport\b[\w ,(]*\b{word}\b"
    return bool(users.index.links_to(path)) or view.is_spelt_outside_python(stem, in_a_script)


def _may_list(data: bytes, user: str, path: str) -> bool:
    """Whether a file lists the modules of another's package."""
    folder = path.rpartition("/")[0]
    is_listing = b"iter_modules(" in data or b"walk_packages(" in data
    return is_listing and (user.startswith(folder) or folder.rpartition("/")[2].encode() in data)
