"""Subscripts, arithmetic and identity, with bounds on the size of what they make."""

import operator
import re

from compat_lint.evaluate import text
from compat_lint.evaluate.machine import Machine
from compat_lint.evaluate.outputs import is_output
from compat_lint.evaluate.values import (
    UNKNOWN,
    Bound,
    Items,
    Kind,
    Ref,
    Serial,
    Symbol,
    Unknown,
    Val,
    bounded,
    pack,
    part_of,
    strongest,
    unpack,
)
from compat_lint.refusals import Obstacle

MAX_ITEMS = 1000


def identical(left: Val, right: Val) -> Val:
    """`is`, which is decided only against None, True and False."""
    if not (right.data is None or type(right.data) is bool):
        left, right = right, left
    is_decided = type(left.data) not in (Unknown, Ref, Bound, Symbol) and type(right.data) in (
        type(None),
        bool,
    )
    is_decided |= left.data is Unknown.TRUTHY and right.data is None
    result = left.data is right.data if is_decided else Unknown.ANY
    is_presence = left.kind == Kind.VERSION or (right.data is None and type(left.data) is bool)
    if left.kind and (is_presence or (right.data is None and not left.known)):
        return Val(result, left.subject, Kind.PRESENCE)
    return left.holding(result)


def subscript(machine: Machine, val: Val, index: Val) -> Val:
    if type(val.data) is Items and index.known and not index.kind:
        picked = text.run(operator.getitem, [Val(val.data.vals), index], {})
        return pack(val.data.container, picked) if isinstance(index.data, slice) else Val(*picked)
    is_tag = type(val.data) is text.Tagged and type(index.data) is int and index.data != 0
    if index.kind == Kind.VERSION or is_tag:
        return UNKNOWN
    if not (val.known and index.known):
        return part_of(val)
    if val.kind and isinstance(val.data, str) and not is_output(val):
        val = val._replace(lossy="a slice of its text")
    return val.holding(text.run(operator.getitem, [val, index], {}))


def arithmetic(machine: Machine, name: str, left: Val, right: Val) -> Val:
    """A binary operator, by its name in the `operator` module."""
    mark = strongest((left, right))
    if name == "mod" and isinstance(left.data, str):
        fields = unpack(right) if type(right.data) in (tuple, Items) else None
        template = Val(re.sub(r"%[sd]", "{}", left.data))
        return text.method(machine, "format", [template, *(fields or [right])], {})
    if name == "add" and (isinstance(left.data, str) or isinstance(right.data, str)):
        return text.concatenate([left, right])
    ours, theirs = unpack(left), unpack(right)
    if name == "add" and ours is not None and theirs is not None:
        container = left.data.container if type(left.data) is Items else type(left.data)
        fits = len(ours) + len(theirs) <= MAX_ITEMS
        return pack(list if container is list else tuple, [*ours, *theirs]) if fits else UNKNOWN
    if mark.kind == Kind.VERSION and name in ("mod", "and_", "xor"):
        machine.refuse(Obstacle.REARRANGED, "put through `%` or a mask")
    if Serial in (type(left.data), type(right.data)):
        return UNKNOWN
    if not (left.known and right.known):
        is_mixed = any(not (val.known or val.kind) for val in (left, right))
        is_padding = mark.kind == Kind.VERSION and name == "add"
        return UNKNOWN if is_mixed and not is_padding else mark.holding(Unknown.ANY)
    if _is_huge(name, left.data, right.data, len(ours or theirs or ())):
        return part_of(mark)
    return mark.holding(bounded(text.run(getattr(operator, name), [left, right], {})))


def _is_huge(name: str, left: object, right: object, length: int) -> bool:
    sizes = [abs(number) for number in (left, right) if isinstance(number, int | float)]
    if name in ("pow", "lshift"):
        return len(sizes) == 2 and (sizes[0] > 2**64 or sizes[1] > 64)
    if name == "mul" and len(sizes) == 1:
        return sizes[0] * max(length, 1) > MAX_ITEMS
    return max(sizes, default=0) > 2**128
