"""What `verify` searches for in all files. A file is only skimmed, until a rule needs more."""

import re
from collections.abc import Collection, Iterable

import msgspec

from compat_lint.errors import UnreadableError
from compat_lint.facts import SiteKind, Span
from compat_lint.source import BOM, language_of, one_line
from compat_lint.verify.api.names import root_of
from compat_lint.verify.api.recipe import every_root
from compat_lint.verify.usage import Usage
from compat_lint.verify.uses.skim import Skim, chains_in, imports_in
from compat_lint.workspace.texts import Workspace

Checks = dict[Span, SiteKind]

_INCLUDE = re.compile(rb"""include[\s(]*[<"]([\w./+-]+)[>"]""")


class Summary(msgspec.Struct, array_like=True, gc=False):
    """`packed` is the usage, once the file has been read."""

    path: str
    names: list[str] = []  # of the subjects, that it may use or probe
    written: list[str] = []  # that it may set or delete
    probed: list[str] = []
    attributes: bytes = b""  # each with its dot, and between spaces
    imports: bytes = b""  # likewise the names that it imports, or the files that it includes
    has_conditions: bool = False  # on a version or a name
    has_guarded_import: bool = False  # of a subject's name
    defined: bytes = b""  # its methods and the attributes that it sets, between spaces
    probed_words: bytes = b""  # in `hasattr` and `getattr`, on any object
    borrowed: bytes = b""  # what it takes from other modules, spelt as in `Skim`
    shared: bytes = b""  # what they can take from it, each as `word=meaning`
    unreadable: tuple[int, str] | None = None
    packed: bytes | None = None


def summarise(
    workspace: Workspace, path: str, checks: Checks, roots: Collection[str] = ()
) -> Summary:
    """`roots` are how the subjects' names begin. The default is those that have an index."""
    roots = roots or every_root()
    if (data := workspace.data(path)) is None:
        return in_full(workspace, path, checks, roots)
    summary = Summary(path, has_conditions=bool(checks))
    if language_of(path) == "cpp":
        included = set(_INCLUDE.findall(data))
        names = (f"<{name.decode()}>" for name in included)
        summary.names = sorted(name for name in names if root_of(name) in roots)
        summary.imports = _spaced(included)
        summary.probed = summary.names if b"__has_include" in data else []
        return summary
    data = data.removeprefix(BOM)
    chains, imports = chains_in(data), list(imports_in(data, path))
    dotted = b" ".join(chain for chain in chains if b"." in chain)
    summary.attributes = _spaced(re.findall(rb"\.[^\d .][^ .]*", dotted))
    own = (each.name for each in imports if root_of(each.name) not in roots)
    summary.imports = _spaced(name.encode(errors="replace") for name in own)
    packages = [root for root in roots if root.encode() in data]
    skim = Skim(data, chains, imports, packages)
    summary.names, summary.written = sorted(skim.names), sorted(skim.written)
    summary.probed, summary.probed_words = sorted(skim.probed), _spaced(skim.probed_words)
    summary.defined = _spaced(skim.defined)
    # In a function, an import under a condition is nearly always only a lazy one.
    summary.has_guarded_import = any(checks or not head[:1].isspace() for head in skim.conditions)
    shared = (f"{word}={each}" for word, meanings in skim.shared.items() for each in meanings)
    summary.shared = _spaced(each.encode(errors="replace") for each in shared)
    summary.borrowed = _spaced(each.encode(errors="replace") for each in skim.borrowed)
    if packages:
        summary.has_conditions |= bool(skim.probed) or b"find_spec" in data or b"signature(" in data
    return summary


def in_full(workspace: Workspace, path: str, checks: Checks, roots: Collection[str]) -> Summary:
    """With only the usage, or the reason why there is none."""
    try:
        return Summary(path, packed=msgspec.msgpack.encode(read(workspace, path, checks, roots)))
    except UnreadableError as error:
        return Summary(path, unreadable=(error.line, one_line(str(error))), packed=b"")
    except UnicodeEncodeError:
        return Summary(path, unreadable=(1, "its path or a name is not UTF-8"), packed=b"")


def _spaced(words: Iterable[bytes]) -> bytes:
    return b" %s " % b" ".join(sorted(set(words)))


def read(workspace: Workspace, path: str, checks: Checks, roots: Collection[str] = ()) -> Usage:
    roots = roots or every_root()
    try:
        if language_of(path) == "python":
            return _read_python(workspace, path, checks, roots)
        from compat_lint.index.cpp.directives import Scan
        from compat_lint.verify.uses.cpp import Headers

        return Headers(Scan(workspace.source(path)), checks, roots).usage()
    except (RecursionError, MemoryError) as error:
        raise UnreadableError("it is too deeply nested or too large") from error


def _read_python(workspace: Workspace, path: str, checks: Checks, roots: Collection[str]) -> Usage:
    from compat_lint.index.python.parse import parse
    from compat_lint.index.python.scopes import Module
    from compat_lint.verify.uses.python import read_usage

    source = workspace.source(path)
    module = Module(path, source, parse(source.text))
    try:
        return read_usage(module, checks, roots)
    finally:
        module.release()
