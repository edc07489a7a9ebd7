"""Take items out of the lists in a concrete syntax tree: arguments, elements and the like."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import libcst as cst

Item = TypeVar("Item", bound=cst.CSTNode)

# The field that holds each node's items, and the field of an item that has its position.
_LISTS: dict[type[cst.CSTNode], tuple[str, str]] = {
    cst.Call: ("args", "value"),
    cst.List: ("elements", "value"),
    cst.Tuple: ("elements", "value"),
    cst.With: ("items", "item"),
    cst.Parameters: ("params", "name"),
    cst.CompFor: ("ifs", "test"),
}


def with_ending(kept: Sequence[Item], old: Sequence[Item]) -> list[Item]:
    """The new last item ends as the old one did, unless a comment follows it."""
    if not kept or kept[-1] is old[-1] or "#" in cst.Module([]).code_for_node(kept[-1]):
        return list(kept)
    fields = (name for name in ("comma", "whitespace_after_arg") if hasattr(old[-1], name))
    return [*kept[:-1], kept[-1].with_changes(**{f: getattr(old[-1], f) for f in fields})]


def without_items(
    old: cst.CSTNode, new: cst.CSTNode, is_gone: Callable[[cst.CSTNode], bool]
) -> cst.CSTNode:
    """`is_gone` is asked about the nodes of `old`, which have positions."""
    if type(old) not in _LISTS or type(new) is not type(old):
        return new
    field, key = _LISTS[type(old)]
    items = getattr(new, field)
    pairs = zip(getattr(old, field), items, strict=True)
    kept = [item for before, item in pairs if not is_gone(getattr(before, key))]
    if len(kept) == len(items) or (isinstance(new, cst.With) and not kept):
        return new  # a `with` that has nothing left is unwrapped by its block
    if isinstance(new, cst.Call) and not kept:
        new = new.with_changes(whitespace_before_args=cst.SimpleWhitespace(""))
    return new.with_changes(**{field: with_ending(kept, items)})
