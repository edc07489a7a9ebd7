"""Find imports and a subject's names in Python by its text, in a tenth of the time of a parse.

It may find too many, such as those in comments. That only costs the parse after all.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from compat_lint.index.python.modules import OUTSIDE
from compat_lint.verify.api.names import root_of

MAX_MEANINGS = 64  # of one variable

_ONLY_CHAINS = bytes(b if b > 127 or chr(b).isalnum() or b in b"_." else 32 for b in range(256))
_IMPORT = re.compile(rb"import\b[ \t]*(\((?:[^)#]|#.*\n)*\)|(?:\\\r?\n|[^\r\n#;])*)")
_FROM = re.compile(rb"from[\s\\]+(\.*)([\w.]*)[\s\\]+\Z")
_ALIAS = re.compile(rb"(\w+(?:\.\w+)*|\*)(?:\s+as\s+(\w+))?")
_IMPORT_CALL = re.compile(rb"""import(?:_module|__)\(\s*["'](\w+(?:\.\w+)+)""")
_ASSIGNMENT = re.compile(rb"\n[ \t]*([^=\n(#]+)=(?!=)[\s(]*([\w.]*)")
_REFLECTION = re.compile(rb"""attr\((?<=(\w{3})attr\()\s*([\w.]+)\s*,\s*["'](\w+)""")
_COMPUTED_WRITE = re.compile(rb"""setattr\(\s*([\w.]+)\s*,\s*[^\s"']""")
_QUOTED = re.compile(rb"""["'](\w+)["']""")
_MODULE_VARIABLE = re.compile(rb"""import(?:_module|orskip)\(\s*["']([\w.]+)["']""")
_CLASS = re.compile(rb"class +(\w+)\s*\(([^():]*)")
_METHOD = re.compile(rb"def (?<=[ \t]def )(\w+)")
_PROBED_WORD = re.compile(rb"""attr\((?<=(?:has|get)attr\()[^,\n]*,\s*["'](\w+)""")
_TRIED_ALIAS = re.compile(rb"try:(?:\s|#.*)*\w+ *= *([\w.]+)")
_DELETION = re.compile(rb"del ([\w.]+)")


class Imported(NamedTuple):
    name: str
    variable: bytes  # the one that stands for the name, if any
    start: int  # of the statement


def chains_in(data: bytes) -> set[bytes]:
    """The words, with those that dots join as one."""
    return set(data.translate(_ONLY_CHAINS).split())


def origin_of(module: str, level: int, importer: str) -> str:
    """The module of a `from` import, spelt as in `usage.py`."""
    parts = list(filter(None, module.split(".")))
    return "/" + "/".join([*importer.split("/")[:-level], *parts]) if level else "/".join(parts)


def imports_in(data: bytes, path: str) -> Iterator[Imported]:
    for match in _IMPORT.finditer(data):
        start = match.start()
        source = _FROM.search(data, max(0, start - 200), start)
        origin = origin_of(source[2].decode(), len(source[1]), path) if source else ""
        for dotted, alias in _ALIAS.findall(re.sub(rb"#.*|\\", b"", match[1])):
            if source:
                yield Imported(f"{origin}.{dotted.decode()}", alias or dotted, source.start())
            else:
                yield Imported(dotted.decode().replace(".", "/"), alias, start)
    for match in _IMPORT_CALL.finditer(data):
        yield Imported(match[1].decode().replace(".", "/"), b"", match.start())


class Skim:
    """Of the names, the file may probe those in `probed`, and set or delete those in `written`.

    What it takes from other modules is spelt with a leading dot and without the module, as in
    `.nn.Linear` after `from .backend import nn`.
    """

    def __init__(
        self,
        data: bytes,
        chains: Collection[bytes],
        imports: Collection[Imported],
        packages: Collection[str],
    ) -> None:
        self.data = data
        self.aliases: dict[bytes, set[str]] = defaultdict(set)
        self.aliases |= {package.encode(): {package} for package in packages}
        ours = [each for each in imports if root_of(each.name) in packages]
        for name, variable, _ in (each for each in ours if each.variable):
            self.aliases[variable].add(name)
        self.names = {each.name.removesuffix(".*") for each in ours}
        heads = {start: _head_of_block(data, start) for start in {each.start for each in ours}}
        tried = (each for each in ours if heads[each.start].lstrip().startswith(b"try"))
        self.probed = {each.name.removesuffix(".*") for each in tried}
        self.conditions = list(filter(_is_condition, heads.values()))  # around those imports
        self.shared = {word.decode(): set(names) for word, names in self.aliases.items()}
        targets = self._assignments(packages)
        self.defined = {*_METHOD.findall(data), *(each.rpartition(b".")[2] for each in targets)}
        self.probed_words = set(_PROBED_WORD.findall(data))
        if packages:
            targets += self._reflections()
            self.probed.update(name for c in _TRIED_ALIAS.findall(data) for name in self._spelt(c))
            self.names.update(name for c in chains if b"." in c for name in self._spelt(c))
        self.written = {name for chain in targets for name in self._spelt(chain)}
        self.borrowed: set[str] = set()
        self._borrowings(chains, [each for each in imports if root_of(each.name) not in packages])

    def _assignments(self, packages: Collection[str]) -> list[bytes]:
        """Add the variables that stand for a name. Gives the attributes that are set or deleted."""
        for call in _MODULE_VARIABLE.finditer(self.data):
            before = self.data[self.data.rfind(b"\n", 0, call.start()) + 1 : call.start()]
            if root_of(module := call[1].decode()) in packages:
                self.aliases[before.partition(b"=")[0].strip()].add(module.replace(".", "/"))
        targets: list[bytes] = _DELETION.findall(self.data)
        for target, value in _ASSIGNMENT.findall(b"\n" + self.data):
            if b"." in target:
                targets += [chain for chain in chains_in(target) if b"." in chain]
            if value.partition(b".")[0] in self.aliases:
                meanings = self.aliases[target.partition(b":")[0].strip()]
                if len(meanings) < MAX_MEANINGS:
                    meanings.update(list(self._spelt(value)))
        return targets

    def _reflections(self) -> list[bytes]:
        """Add the names in `getattr` and its like. Gives those that are set or deleted."""
        targets = []
        for verb, owner, member in _REFLECTION.findall(self.data):
            chain = b"%s.%s" % (owner, member)
            self.names.update(self._spelt(chain))
            if verb in (b"has", b"get"):
                self.probed.update(self._spelt(chain))
            elif verb in (b"set", b"del"):
                targets.append(chain)
        for owner in set(_COMPUTED_WRITE.findall(self.data)):
            if any(self._spelt(owner)):
                words = [b"*", *set(_QUOTED.findall(self.data))]
                targets += [b"%s.%s" % (owner, word) for word in words]
        return targets

    def _borrowings(self, chains: Collection[bytes], imports: list[Imported]) -> None:
        """Gather what it takes from other modules, and add its classes and renames to `shared`."""
        taken: dict[bytes, str] = {}
        for name, variable, _ in imports:
            if root_of(name) not in OUTSIDE:
                word = re.split("[./]", name)[-1] if variable else root_of(name)
                taken[variable or word.encode(errors="replace")] = word
                if variable and variable.decode() != word:
                    self.shared.setdefault(variable.decode(), set()).add(f".{word}")
        for chain in chains:
            root, dot, rest = chain.partition(b".")
            if root in taken:
                self.borrowed.add(f".{taken[root]}{(dot + rest).decode(errors='replace')}")
        for word, bases in _CLASS.findall(self.data):
            meanings = self.shared.setdefault(word.decode(), set())
            for base in chains_in(bases):
                own = "." + base.rpartition(b".")[2].decode(errors="replace")
                meanings.update(list(self._spelt(base)) or [own])

    def _spelt(self, chain: bytes) -> Iterator[str]:
        root, dot, rest = chain.rstrip(b".").partition(b".")
        for name in self.aliases.get(root, ()) if b".." not in chain else ():
            yield name + (dot + rest).decode(errors="replace")


def _head_of_block(data: bytes, start: int) -> bytes:
    """The line that opens the block of a statement. One that is too far above counts as a `try`."""
    line = data.rfind(b"\n", 0, start) + 1
    if line == start:
        return b""
    lines = data[max(0, line - 5000) : start].splitlines()
    depth = len(lines[-1])
    if own := lines[-1].strip():  # as in `try: import torch`
        return own
    outer = (each for each in reversed(lines) if each.strip()[:1] not in (b"", b"#"))
    return next((each for each in outer if len(each) - len(each.lstrip()) < depth), b"try")


def _is_condition(head: bytes) -> bool:
    is_branch = head.lstrip().startswith((b"if", b"el", b")"))
    return is_branch and b"TYPE_CHECKING" not in head and b"__name__" not in head
