"""Find imports and a subject's names in Python by its text, in a tenth of the time of a parse.

It may find too many, such as those in comments. That only costs the parse after all.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from compat_lint.verify.api.names import root_of

MAX_MEANINGS = 64  # of one variable

_ONLY_CHAINS = bytes(b if b > 127 or chr(b).isalnum() or b in b"_." else 32 for b in range(256))
_IMPORT = re.compile(rb"import\b[ \t]*(\((?:[^)#]|#.*\n)*\)|(?:\\\r?\n|[^\r\n#;])*)")
_FROM = re.compile(rb"from[\s\\]+(\.*)([\w.]*)[\s\\]+\Z")
_ALIAS = re.compile(rb"(\w+(?:\.\w+)*|\*)(?:\s+as\s+(\w+))?")
_IMPORT_CALL = re.compile(rb"""import(?:_module|__)\(\s*["'](\w+(?:\.\w+)+)""")
_ASSIGNMENT = re.compile(rb"\n[ \t]*([^=\n(#]+)=(?!=)[\s(]*([\w.]*)")
_REFLECTION = re.compile(rb"""attr\((?<=(\w{3})attr\()\s*([\w.]+)\s*,\s*["'](\w+)""")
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
    """Of the names, the file may probe those in `probed`, and set or delete those in `written`."""

    def __init__(
        self,
        data: bytes,
        chains: Collection[bytes],
        imports: Collection[Imported],
        packages: Collection[str],
    ) -> None:
        self.aliases: dict[bytes, set[str]] = defaultdict(set)
        self.aliases |= {package.encode(): {package} for package in packages}
        ours = [each for each in imports if root_of(each.name) in packages]
        for name, variable, _ in (each for each in ours if each.variable):
            self.aliases[variable].add(name)
        self.names = {each.name.removesuffix(".*") for each in ours}
        tried = {start for start in {each.start for each in ours} if _is_tried(data, start)}
        self.probed = {each.name.removesuffix(".*") for each in ours if each.start in tried}
        targets = _DELETION.findall(data)
        for target, value in _ASSIGNMENT.findall(b"\n" + data):
            if b"." in target:
                targets += [chain for chain in chains_in(target) if b"." in chain]
            if value.partition(b".")[0] in self.aliases:
                meanings = self.aliases[target.partition(b":")[0].strip()]
                meanings.update([*self._spelt(value)] if len(meanings) < MAX_MEANINGS else ())
        for verb, owner, member in _REFLECTION.findall(data):
            found = [*self._spelt(chain := b"%s.%s" % (owner, member))]
            self.names.update(found)
            self.probed.update(found if verb in (b"has", b"get") else ())
            targets += [chain] * (verb in (b"set", b"del"))
        self.written = {name for chain in targets for name in self._spelt(chain)}
        self.names.update(name for chain in chains if b"." in chain for name in self._spelt(chain))

    def _spelt(self, chain: bytes) -> Iterator[str]:
        root, dot, rest = chain.rstrip(b".").partition(b".")
        for name in self.aliases.get(root, ()) if b".." not in chain else ():
            yield name + (dot + rest).decode(errors="replace")


def _is_tried(data: bytes, start: int) -> bool:
    """Whether the block that a statement stands in may be that of a `try`."""
    line = data.rfind(b"\n", 0, start) + 1
    if line == start:
        return False
    lines = data[max(0, line - 5000) : start].splitlines()
    depth = len(lines[-1])
    outer = (each for each in reversed(lines) if each.strip()[:1] not in (b"", b"#"))
    head = next((each for each in outer if len(each) - len(each.lstrip()) < depth), b"try")
    return head.lstrip().startswith(b"try")
