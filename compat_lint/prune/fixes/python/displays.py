"""Merge the list or dictionary that is left of a conditional into the one around it."""

import keyword
from collections.abc import Callable, Sequence

import libcst as cst

from compat_lint.prune.fixes.python.items import with_ending

_CODE = cst.Module([])
_NO_SPACE = cst.SimpleWhitespace("")


def merged(
    old: cst.CSTNode, new: cst.CSTNode, was_conditional: Callable[[cst.CSTNode], bool]
) -> cst.CSTNode:
    """`[a, *[b]]` becomes `[a, b]`, and `f(**{"k": v})` becomes `f(k=v)`.

    `was_conditional` is asked about the nodes of `old`, which have positions.
    """
    if type(old) is not type(new) or not isinstance(new, cst.Call | cst.List | cst.Dict):
        return new
    field = "args" if isinstance(new, cst.Call) else "elements"
    olds, items = getattr(old, field), getattr(new, field)
    if len(olds) != len(items):
        return new
    result, is_changed = [], False
    for index, (before, item) in enumerate(zip(olds, items, strict=True)):
        parts = _parts(item, items) if was_conditional(before.value) else None
        if parts is None or "#" in _CODE.code_for_node(item):  # a comment would lose its place
            result.append(item)
            continue
        comma = _separator(new, items[:index])
        result += with_ending([part.with_changes(comma=comma) for part in parts], [item])
        is_changed = True
    if not is_changed:
        return new
    if not result and "#" not in _CODE.code_for_node(new):
        new = _closed_up(new)
    return new.with_changes(**{field: with_ending(result, items)})


def _parts(item: cst.CSTNode, items: Sequence[cst.CSTNode]) -> Sequence[cst.CSTNode] | None:
    """What can stand in place of a starred display, with the same order of evaluation."""
    match item:
        case cst.StarredElement(cst.List(elements) | cst.Tuple(elements)):
            return elements
        case cst.StarredDictElement(cst.Dict(entries)):
            pairs = (each for each in (*items, *entries) if isinstance(each, cst.DictElement))
            keys = [_CODE.code_for_node(pair.key).strip("\"'") for pair in pairs]
            return entries if len(set(keys)) == len(keys) else None
        case cst.Arg(cst.List(elements) | cst.Tuple(elements), star="*"):
            earlier = items[: items.index(item)]
            is_late = any(isinstance(a, cst.Arg) and (a.keyword or a.star == "**") for a in earlier)
            is_flat = all(isinstance(element, cst.Element) for element in elements)
            return [cst.Arg(e.value) for e in elements] if is_flat and not is_late else None
        case cst.Arg(cst.Dict(entries), star="**"):
            return _keywords(entries, items)
    return None


def _keywords(
    entries: Sequence[cst.BaseDictElement], items: Sequence[cst.CSTNode]
) -> list[cst.Arg] | None:
    """A name that is given twice would no longer compile."""
    taken = {item.keyword.value for item in items if isinstance(item, cst.Arg) and item.keyword}
    arguments = []
    for entry in entries:
        key = entry.key if isinstance(entry, cst.DictElement) else None
        name = key.evaluated_value if isinstance(key, cst.SimpleString) else None
        if not (isinstance(name, str) and name.isascii() and name.isidentifier()):
            return None
        if name in taken or keyword.iskeyword(name):
            return None
        taken.add(name)
        equal = cst.AssignEqual(_NO_SPACE, _NO_SPACE)
        arguments.append(cst.Arg(entry.value, cst.Name(name), equal))
    return arguments


def _separator(node: cst.Call | cst.List | cst.Dict, earlier: Sequence[cst.CSTNode]) -> cst.Comma:
    """Items that start a line get a line each."""
    if earlier:
        gap = getattr(getattr(earlier[-1], "comma", None), "whitespace_after", None)
    elif isinstance(node, cst.Call):
        gap = node.whitespace_before_args
    else:
        gap = (node.lbracket if isinstance(node, cst.List) else node.lbrace).whitespace_after
    if not isinstance(gap, cst.ParenthesizedWhitespace):
        return cst.Comma(whitespace_after=cst.SimpleWhitespace(" "))
    plain = gap.with_changes(first_line=cst.TrailingWhitespace(), empty_lines=())
    return cst.Comma(whitespace_after=plain)


def _closed_up(node: cst.Call | cst.List | cst.Dict) -> cst.Call | cst.List | cst.Dict:
    if isinstance(node, cst.Call):
        return node.with_changes(whitespace_before_args=_NO_SPACE)
    return type(node)([], lpar=node.lpar, rpar=node.rpar)
