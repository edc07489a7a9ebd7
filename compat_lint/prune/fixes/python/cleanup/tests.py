"""Delete a test that can no longer run."""

import ast
import re

from compat_lint.index.python.resolver import Global
from compat_lint.index.python.scopes import Definition, Function, Module, Scope, end_of, start_of
from compat_lint.prune.fixes.python.cleanup.view import View

# Words by which a reason or a comment says that a test is meant to run again.
_FOR_NOW = re.compile(
    r"(?i)todo|fixme|xxx|fail|broke|break|bug|issue|#\d|https?:|flak|for now|\btemp|crash|\bhang"
    r"|regress|segf|\boom\b|disabl|\bfix|\byet\b|until|investigat|timeout|times out|error|n't work"
    r"|not work|wrong|incorrect|mismatch|slow|待|暂|临时|失败|问题|修复"
)
_SEVERAL_BASES = re.compile(rb"class \w+\(([^:,]*,[^:]*):")


def is_for_now(module: Module, *nodes: ast.expr | ast.stmt) -> bool:
    """Judged by the strings in the nodes, and the comments beside and above them."""
    texts = []
    for node in nodes:
        first, source = start_of(node)[0], module.source
        while source.line(first - 1).lstrip().startswith(("#", "@")):
            first -= 1
        lines = map(source.line, range(first, end_of(node)[0] + 1))
        texts += [line.partition("#")[2] for line in lines]
        texts += [str(n.value) for n in ast.walk(node) if isinstance(n, ast.Constant)]
    return any(map(_FOR_NOW.search, texts))


def is_test(node: ast.stmt) -> bool:
    if isinstance(node, ast.ClassDef):
        return any(isinstance(inner, Definition) and is_test(inner) for inner in node.body)
    return isinstance(node, Function) and node.name.startswith("test")


def may_hold_tests(scope: Scope) -> bool:
    """Also those that are assigned, imported, inherited, or defined under a condition."""
    return any(
        name == "*" or name.lower().startswith("test") or isinstance(node, ast.ClassDef)
        for name, nodes in scope.bindings.items()
        for node in nodes
    ) or bool(getattr(scope.node, "keywords", ()))


def can_delete(view: View, node: ast.stmt, scope: Scope) -> bool:
    """`scope` is the one that the test stands in. Nothing may call it, or be hidden by it."""
    if not isinstance(node, Definition) or not is_test(node) or scope.in_function:
        return False
    if len(scope.bindings[node.name]) > 1:
        return False
    if not scope.parent:
        (uses,) = view.users.of([Global(scope.module.path, node.name)]).values()
        inside = range(node.lineno, end_of(node)[0] + 1)
        named = (use for use in uses if not use.reference or use.reference.name)
        return all(use.path == scope.module.path and use.line in inside for use in named)
    call = f".{node.name}(".encode()
    is_called = any(call in (data or b"") for _, data in view.users.files_with(node.name))
    return not (is_called or _inherits(view, scope, node.name) or _is_mixed_in(view, scope, node))


def _is_mixed_in(view: View, scope: Scope, test: Definition) -> bool:
    """Whether a class is a base beside another, whose test of that name it may hide."""
    owner = str(getattr(scope.node, "name", ""))
    bases = (
        m for _, data in view.users.files_with(owner) for m in _SEVERAL_BASES.findall(data or b"")
    )
    if not any(re.search(rb"\b%s\b" % owner.encode(), listed) for listed in bases):
        return False
    word = re.compile(rb"%s\b" % test.name.encode())
    return sum(len(word.findall(data or b"")) for _, data in view.users.files_with(test.name)) > 1


def _inherits(view: View, scope: Scope, name: str, depth: int = 10) -> bool:
    """Whether a class has a base in the project that defines a name, or one that is unknown."""
    for base in getattr(scope.node, "bases", ()):
        assert scope.parent
        targets = view.resolver.resolve(base, scope.parent)
        for target in (t for t in targets if isinstance(t, Global)):
            home = view.modules.load(target.path).scope
            for node in home.bindings[target.name]:
                inner = home.child(node) if isinstance(node, ast.ClassDef) and depth else None
                if not inner or name in inner.bindings or _inherits(view, inner, name, depth - 1):
                    return True
        if not targets:
            return True
    return False


def delete(view: View, node: ast.stmt, scope: Scope) -> None:
    assert isinstance(node, Definition)
    view.remove(scope.module, node)
    name = f"{getattr(scope.node, 'name', '')}.{node.name}".lstrip(".")
    view.report("test", name, scope.module.path, node.lineno)


def delete_emptied_classes(view: View) -> None:
    """A class whose last test went, unless it inherits some."""
    for old, new in view.edited():
        had_tests = {n.name for n in old.tree.body if isinstance(n, ast.ClassDef) and is_test(n)}
        for node in new.tree.body:
            if not isinstance(node, ast.ClassDef) or node.name not in had_tests:
                continue
            if may_hold_tests(new.scope.child(node)):
                continue
            bases = {view.resolver.qualified(base, new.scope) for base in node.bases}
            is_plain = not node.decorator_list and all(b.endswith(".TestCase") for b in bases)
            name = Global(new.path, node.name)
            if is_plain and not view.users.of([name])[name]:
                delete(view, node, new.scope)
