"""Judge from its bytes whether a file that mentions a name can mean that of another module."""

import re

_BY_NAME = re.compile(
    rb"""(?<!dis)patch|mock|[gs]etattr|delattr|setitem|["']\s*\]\s*([-+|&]?=[^=]|,)"""
)
_CHANGE = re.compile(rb"""\s*([-+|&]?=[^=]|[\["']|\.\w+\()|,[^\n(]*=[^=]""")
_IMPORTED = re.compile(rb"import\b\s*(\((?:[^)#]+|#.*)*|(?:[^\n\\]+|\\\s*)*)")


def _imports(data: bytes, choice: bytes) -> bool:
    imported = b" ".join(_IMPORTED.findall(data))
    return bool(re.search(rb"\*|\b(%s)\b" % choice, imported))


def may_take(data: bytes, hits: dict[int, str]) -> bool:
    """Whether Python code can get one of the names at these offsets from another module.

    Patching it there counts too.
    """
    before = {data[max(0, start - 200) : start].rstrip()[-1:] for start in hits}
    if b"." in before or b"patch.multiple" in data:
        return True
    if not before.isdisjoint((b'"', b"'")) and _BY_NAME.search(data.lower()):
        return True
    return _imports(data, "|".join(map(re.escape, set(hits.values()))).encode())


def may_change(data: bytes, hits: dict[int, str]) -> bool:
    """Whether Python code can assign, change or patch one of these constants of another module."""
    ends = (start + len(name.encode()) for start, name in hits.items())
    return any(_CHANGE.match(data, end) for end in ends) and may_take(data, hits)
