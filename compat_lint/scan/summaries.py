"""What `verify` searches for in all files. Most are only skimmed, until a rule needs more."""

import re
from collections.abc import Iterable

import msgspec

from compat_lint.errors import UnreadableError
from compat_lint.facts import SiteKind, Span
from compat_lint.frontends.uses.skim import Skim, chains_in
from compat_lint.index.api.names import root_of
from compat_lint.index.api.recipe import every_root
from compat_lint.source import BOM, language_of, one_line
from compat_lint.usage import Usage
from compat_lint.workspace.texts import Workspace

Checks = dict[Span, SiteKind]

_MAY_PROBE = frozenset(("find_spec", "import_module", "__import__"))
_INCLUDE = re.compile(rb"""include[\s(]*[<"]([\w./+-]+)[>"]""")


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
    if (data := workspace.data(path)) is None:
        return in_full(workspace, path, checks)
    if language_of(path) == "cpp":
        included = {name.decode() for name in _INCLUDE.findall(data)}
        names = sorted(f"<{name}>" for name in included if root_of(f"<{name}") in every_root())
        words = _spaced(re.findall(r"\w+", " ".join(included)))
        return Summary(
            path, names, [], words, bool(checks), bool(names) and b"__has_include" in data
        )
    data = data.removeprefix(BOM)
    chains = chains_in(data)
    parts = b" ".join(chains).replace(b".", b" ").decode(errors="replace").split()
    packages = every_root().intersection(parts)
    skim = Skim(data, chains, packages) if packages else None
    if skim and (skim.needs_parse or not _MAY_PROBE.isdisjoint(parts)):
        return in_full(workspace, path, checks)
    return Summary(path, sorted(skim.names) if skim else [], [], _spaced(parts), bool(checks))


def in_full(workspace: Workspace, path: str, checks: Checks) -> Summary:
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
