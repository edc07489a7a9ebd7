"""Choose the files worth parsing for references, from their bytes. It errs towards too many."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import lru_cache

from compat_lint.facts import Binding
from compat_lint.index.sieve import Sieve

_IMPORTED = re.compile(rb"import\b\s*(\((?:[^)#]+|#.*)*|(?:[^\n\\]+|\\\s*)*)")
_REFLECTS = re.compile(rb"globals|(vars|locals)\(\)|exec\(|\.modules\b|import_module\(__name__")
_SETTER = rb"(attr|patch|patch\.\w+|setitem|(__|\))\.update)\(|(__|\)|modules)\["
_IN_SETTER = re.compile(rb"(%s)([^()]|\([^()]*\))*$" % _SETTER)
_SETS_ANY = re.compile(rb"setattr|__dict__|vars\(|patch")
_COMPUTES = re.compile(rb"import_module|__import__|sys\.modules|getattr|patch")
# The word before the computed part of a dotted name. A relative name has none.
_BEFORE_COMPUTED = re.compile(rb"""(\w*)\}?\.\w*(?:\{|%[sd]|["']\s*\+)""")
_IMPORTERS = Sieve([b"import_module", b"__import__"])
# What follows an attribute that is assigned, alone or in a tuple, or that is deleted.
_ASSIGNED = rb"\s*(?:[-+|&*]?=[^=]|:[^\n=]*=[^=]|[,)\]][^\n(]*=[^=])"
# The ways to spell a name that is set or deleted: as an attribute, in a string, or as a keyword.
_SPELLINGS = (".{} ", ".{}\n", ".{}\r", ".{}=", ".{},", '.{}"', ".{}'", '"{}"', "'{}'", "{}=")


def imports_any(data: bytes, names: Iterable[str], *, or_a_star: bool = True) -> bool:
    """Whether an import statement lists one of the names."""
    choice = rb"\b(%s)\b" % "|".join(map(re.escape, names)).encode() + rb"|\*" * or_a_star
    return bool(re.search(choice, b" ".join(_IMPORTED.findall(data))))


def names_taken(data: bytes, hits: Collection[tuple[int, str]]) -> set[str]:
    """The names at these offsets that Python code can get from another module."""
    marks = (b".", b'"', b"'") if b"getattr" in data else b"."
    taken = {name for at, name in hits if data[max(0, at - 200) : at].rstrip().endswith(marks)}
    if rest := {name for _, name in hits} - taken:
        imported = b" ".join(_IMPORTED.findall(data))
        words = set(re.findall(rb"[\w\x80-\xff]+", imported))
        taken |= {name for name in rest if b"*" in imported or name.encode() in words}
    return taken


@lru_cache(maxsize=4096)
def stem_of(path: str) -> str:
    """The last part of a module's dotted name."""
    return path.rpartition(".")[0].removesuffix("/__init__").rpartition("/")[2]


@lru_cache(maxsize=64)
def _bare(data: bytes, stem: str) -> list[int]:
    """Where a module's name stands, other than before one of its own names or `import`."""
    word = re.escape(stem).encode()
    pattern = rb"%s\b(?<!\w%s)(?!\.(?!__dict__|__class__)\w|[ \t]+import\b|\()" % (word, word)
    return [match.start() for match in re.finditer(pattern, data)]


@lru_cache(maxsize=1024)
def computes_imports(data: bytes) -> frozenset[bytes]:
    """The packages below which a file may import a module by a computed name."""
    if not _IMPORTERS.find(data):
        return frozenset()
    lines = (line for line in data.split(b"\n") if b"{" in line or b"%" in line or b"+" in line)
    return frozenset(_BEFORE_COMPUTED.findall(b"\n".join(lines)))


def may_compute(data: bytes, path: str, module: str) -> bool:
    """Whether the file at `path` may import a module without spelling its name."""
    if not (packages := computes_imports(data)):
        return False
    folders = {folder.encode(errors="replace") for folder in module.split("/")[:-1]}
    is_below = module.startswith(path.rpartition("/")[0])
    is_relative = not packages.isdisjoint((b"", b"__name__", b"__package__"))
    return not packages.isdisjoint(folders) or (
        is_relative and (is_below or any(b'%s"' % f in data or b"%s'" % f in data for f in folders))
    )


@lru_cache(maxsize=64)
def may_hold(data: bytes, path: str, module: str) -> bool:
    """Whether the file at `path` can get hold of a module itself, and not only of names in it."""
    if not (starts := _bare(data, stem := stem_of(module))):
        return False
    folder = module.rpartition(".")[0].removesuffix("/__init__").rpartition("/")[0]
    parent, word = folder.rpartition("/")[2].encode(), re.escape(stem).encode()
    owners = (parent + b".", b".") if parent + b" as " in data else parent + b"."
    if any(data.endswith(owners, 0, start) for start in starts):
        return True
    if not (parent in data or path.startswith(folder)):
        return False
    is_computed = re.search(rb"""["']\.?%s["'.]""" % word, data) and _COMPUTES.search(data)
    return bool(is_computed) or imports_any(data, [stem], or_a_star=parent + b" import *" in data)


@lru_cache(maxsize=16)
def _mentions(data: bytes, name: str) -> tuple[bool, list[bytes]]:
    """Whether a name is plainly set, and what stands before each string that ends in it."""
    word = re.escape(name).encode()
    ends = (match.start() for match in re.finditer(rb"""%s["']""" % word, data))
    texts = [data[max(0, end - 200) : end] for end in ends]
    is_assigned = re.search(rb"\.%s\b%s" % (word, _ASSIGNED), data)
    is_assigned = is_assigned or re.search(rb"%s\.__(code|(kw)?defaults)__" % word, data)
    is_deleted = b"del " in data and re.search(rb"del .*\.%s\b" % word, data)
    takes_keywords = b"patch." in data or b"__.update(" in data or b").update(" in data
    is_keyword = takes_keywords and re.search(rb"[(,]\s*%s=" % word, data)
    is_argument = (text.endswith((b".", b'"', b"'")) and _IN_SETTER.search(text) for text in texts)
    return bool(is_assigned or is_deleted or is_keyword or any(is_argument)), texts


def sets_attribute(data: bytes, name: str) -> bool:
    """Whether a text assigns, deletes or patches an attribute of that name."""
    return _mentions(data, name)[0]


def _may_set(data: bytes, owner: str, name: str) -> bool:
    """Whether the name is assigned as an attribute, or spelt in a string as a patch would."""
    is_set, texts = _mentions(data, name)
    spelt = (owner or "?").encode()
    owners = spelt + b".", spelt + b', "', spelt + b", '", b"}.", b'".', b"'.", b"%s."
    return is_set or any(text.endswith(owners) for text in texts)


class PatchSearch:
    """Finds the bindings that a file may be able to change."""

    def __init__(self, bindings: Collection[Binding]) -> None:
        self.by_path: dict[str, list[Binding]] = defaultdict(list)
        by_pattern: dict[str, list[Binding]] = defaultdict(list)
        for binding in bindings:
            name = binding.name.rpartition(".")[2]
            if binding.kind == "import":
                patterns = [spelling.format(name) for spelling in _SPELLINGS]
            else:
                self.by_path[binding.path].append(binding)
                patterns = [name, stem_of(binding.path)]
            for pattern in patterns:
                by_pattern[pattern].append(binding)
        by_pattern.pop("", None)
        self.candidates = list(by_pattern.values())
        self.sieve = Sieve(pattern.encode() for pattern in by_pattern)

    def bindings_in(self, path: str, data: bytes) -> list[Binding]:
        numbers = {number for _, number in self.sieve.find(data)}
        found = {binding for number in numbers for binding in self.candidates[number]}
        suspects = {binding for binding in found if _may_change(path, data, binding)}
        if path in self.by_path and _REFLECTS.search(data):
            suspects.update(self.by_path[path])
        if computes_imports(data) and _SETS_ANY.search(data):
            homes = (home for home in self.by_path if may_compute(data, path, home))
            suspects.update(*map(self.by_path.__getitem__, homes))
        return sorted(suspects)


def _may_change(path: str, data: bytes, binding: Binding) -> bool:
    owner, _, name = binding.name.rpartition(".")
    stem = stem_of(binding.path) or owner.rpartition(".")[2]
    if binding.kind == "import":
        if not (_may_set(data, stem, name) and stem.encode() in data):
            return False
        is_dotted = b"%s.%s" % (stem.encode(), name.encode()) in data
        return is_dotted or binding.path in ("", path) or may_hold(data, path, binding.path)
    word = name.encode()
    is_quoted = (b'"%s"' % word in data or b"'%s'" % word in data) and _COMPUTES.search(data)
    is_named = word in data and (binding.kind != "value" or is_quoted or _may_set(data, stem, name))
    return bool(is_named) or may_hold(data, path, binding.path)
