"""The namespaces and conditional groups in which the prune left nothing."""

import re
from collections.abc import Iterator

from compat_lint.index.cpp.declarations import Structure
from compat_lint.index.cpp.directives import Group
from compat_lint.prune.fixes.cpp.cleanup.view import CppView, cut


def _empty(file: Structure) -> Iterator[tuple[int, int, str]]:
    """Each with the name of its namespace."""
    code = file.scan.code
    for block in file.blocks[1:]:
        start = file.after(block.start)
        if re.fullmatch(r"namespace\b[\w:\s]*{\s*", code[start : block.closing]):
            yield start, block.closing + 1, block.namespace[-1]
    for group in file.scan.groups:
        if _is_empty(code, group):
            last = group.directives[-1]
            yield group.directives[0].hash, last.argument + len(last.text), ""


def _is_empty(code: str, group: Group) -> bool:
    pairs = zip(group.directives, group.directives[1:], strict=False)
    return not any(code[first.end : second.start].strip() for first, second in pairs)


def is_named(view: CppView, namespace: str) -> bool:
    """`using namespace a;` and `namespace b = a;` need the namespace, even an empty one."""
    named = re.compile(rf"(using\s+namespace|=)[\w:\s]*\b{namespace}\s*;")
    return any(named.search(view.file(path).scan.code) for path in view.holding(namespace))


def remove_empty(view: CppView) -> None:
    for path, old, new in view.edited():
        were_empty = {old.source.line_at(start) for start, _, _ in _empty(old)}
        if ranges := [
            (start, end)
            for start, end, name in _empty(new)
            if view.workspace.origin(path, new.source.line_at(start)) not in were_empty
            and not (name and is_named(view, name))
        ]:
            view.apply({path: cut(new, ranges)})
