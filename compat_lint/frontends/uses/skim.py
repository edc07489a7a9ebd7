"""Find a subject's names in Python by its text alone, which takes a tenth of the time of a parse.

It may find too many, such as those in comments. That only costs the parse after all.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator

MAX_MEANINGS = 8  # of one word

_ONLY_CHAINS = bytes(b if b > 127 or chr(b).isalnum() or b in b"_." else 32 for b in range(256))
_IMPORT = re.compile(rb"import\b[ \t]*(\((?:[^)#]|#.*\n)*\)|(?:\\\r?\n|[^\r\n#;])*)")
_FROM = re.compile(rb"from[\s\\]+([\w.]+)[\s\\]+\Z")
_ALIAS = re.compile(rb"([\w.]+|\*)(?:\s+as\s+(\w+))?")
_ASSIGNMENT = re.compile(rb"\n[ \t]*([^=\n(#]+)=(?!=)[\s(]*([\w.]*)")
_REFLECTION = re.compile(rb"""attr\(\s*([\w.]+)\s*,\s*["']""")
_DELETION = re.compile(rb"del ([\w.]+)")


def chains_in(data: bytes) -> set[bytes]:
    """The words, with those that dots join as one."""
    return set(data.translate(_ONLY_CHAINS).split())


class Skim:
    """`needs_parse` says that the file may probe, set or delete one of the names."""

    def __init__(self, data: bytes, chains: Collection[bytes], packages: Collection[str]) -> None:
        self.packages = packages
        self.aliases: dict[bytes, set[str]] = defaultdict(set)
        self.aliases |= {package.encode(): {package} for package in packages}
        self.names: set[str] = set()
        self.needs_parse = False
        for match in _IMPORT.finditer(data):
            self._import(data, match)
        touched = [*_REFLECTION.findall(data), *_DELETION.findall(data)]
        for target, value in _ASSIGNMENT.findall(b"\n" + data):
            if b"." in target:
                touched += [c for c in chains_in(target.partition(b":")[0]) if b"." in c]
            if value.partition(b".")[0] in self.aliases:
                self.aliases[target.partition(b":")[0].strip()].update([*self._spelt(value)])
        self.needs_parse |= any(chain.partition(b".")[0] in self.aliases for chain in touched)
        self.names.update(name for chain in chains if b"." in chain for name in self._spelt(chain))

    def _spelt(self, chain: bytes) -> Iterator[str]:
        root, dot, rest = chain.rstrip(b".").partition(b".")
        meanings = self.aliases.get(root, ()) if b".." not in rest and rest[:1] != b"." else ()
        if len(meanings) > MAX_MEANINGS:
            self.needs_parse = True
        else:
            yield from (name + (dot + rest).decode(errors="replace") for name in meanings)

    def _import(self, data: bytes, match: re.Match[bytes]) -> None:
        start = match.start()
        source = _FROM.search(data, max(0, start - 200), start)
        origin = source[1].decode().replace(".", "/") if source else ""
        if source and origin.partition("/")[0] not in self.packages:
            return
        for dotted, alias in _ALIAS.findall(re.sub(rb"#.*|\\", b"", match[1])):
            word = dotted.decode().strip(".")
            name = f"{origin}.{word}".removesuffix(".*") if origin else word.replace(".", "/")
            if (
                word
                and ".." not in word
                and name.partition("/")[0].partition(".")[0] in self.packages
            ):
                self.names.add(name)
                if origin or alias:
                    self.aliases[alias or dotted].add(name)
                self.needs_parse |= _is_tried(data, (source or match).start())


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
