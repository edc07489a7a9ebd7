"""What `verify` searches for in all files. A file that can hold no finding is only skimmed."""

import re
from collections.abc import Iterable
from functools import cache

import msgspec

from compat_lint.errors import UnreadableError
from compat_lint.facts import SiteKind, Span
from compat_lint.index.api.names import root_of
from compat_lint.index.api.recipe import every_root, recipes
from compat_lint.source import language_of, one_line
from compat_lint.usage import Usage
from compat_lint.workspace.texts import Workspace

Checks = dict[Span, SiteKind]

_INCLUDE = re.compile(rb"""include[\s(]*[<"]([\w./+-]+)[>"]""")
_ONLY_WORDS = bytes(b if chr(b).isalnum() or b == ord("_") or b > 127 else 32 for b in range(256))


class Summary(msgspec.Struct, array_like=True, gc=False):
    """`packed` is the usage, once the file has been read."""

    path: str
    names: list[str] = []  # of the subjects, that it may use or probe
    written: list[str] = []
    words: str = ""  # at least the parts of its references, each between spaces
    has_conditions: bool = False  # on a version or a name
    has_probes: bool = False
    unreadable: tuple[int, str] | None = None
    packed: bytes | None = None


def summarise(workspace: Workspace, path: str, checks: Checks) -> Summary:
    data = workspace.data(path)
    if data is not None and language_of(path) == "cpp":
        included = {name.decode() for name in _INCLUDE.findall(data)}
        names = sorted(f"<{name}>" for name in included if root_of(f"<{name}") in every_root())
        words = _spaced(re.findall(r"\w+", " ".join(included)))
        has_probes = bool(names) and b"__has_include" in data
        return Summary(path, names, [], words, bool(checks), has_probes)
    if data is not None and not _may_use_a_subject(data):
        found = set(data.translate(_ONLY_WORDS).split())
        words = _spaced(word.decode(errors="replace") for word in found)
        return Summary(path, [], [], words, bool(checks))
    try:
        usage = read(workspace, path, checks)
    except UnreadableError as error:
        return Summary(path, unreadable=(error.line, one_line(str(error))), packed=b"")
    probed = {name for probe in usage.probes for name in probe.names}
    return Summary(
        path,
        sorted(probed | {use.name for use in usage.uses}),
        sorted({use.name for use in usage.uses if use.is_write}),
        _spaced(re.findall(r"\w+", " ".join({each.name for each in usage.references}))),
        bool(checks or probed),
        bool(probed),
        packed=msgspec.msgpack.encode(usage),
    )


def _spaced(words: Iterable[str]) -> str:
    return f" {' '.join(sorted(set(words)))} "


@cache
def _patterns() -> list[re.Pattern[bytes]]:
    """An import of a package, or one of its names. Each begins with a literal, which is fast."""
    packages = (recipe.package.encode() for recipe in recipes().values())
    return [
        re.compile(rb"%s(?<!\w%s)(?:\.\w|[ \t]+(?:import|as)\b|\s*[,;#\r\n]|$)" % (p, p))
        for p in packages
    ]


def _may_use_a_subject(data: bytes) -> bool:
    return any(pattern.search(data) for pattern in _patterns())


def read(workspace: Workspace, path: str, checks: Checks) -> Usage:
    try:
        if language_of(path) == "python":
            return _read_python(workspace, path, checks)
        from compat_lint.frontends.uses.cpp import Headers
        from compat_lint.index.cpp.directives import Scan

        return Headers(Scan(workspace.source(path)), checks, every_root()).usage()
    except (RecursionError, MemoryError) as error:
        raise UnreadableError("it is too deeply nested or too large") from error


def _read_python(workspace: Workspace, path: str, checks: Checks) -> Usage:
    from compat_lint.frontends.uses.python import read_usage
    from compat_lint.index.python.parse import parse
    from compat_lint.index.python.scopes import Module

    source = workspace.source(path)
    module = Module(path, source, parse(source.text))
    try:
        return read_usage(module, checks, every_root())
    finally:
        module.release()
