"""Find calls in Python by its text, to tell whether a file is worth a parse."""

import re
from collections.abc import Iterator

from compat_lint.verify.api.signatures import Arguments

_TOKEN = re.compile(
    rb"""\#.*|"{3}[\s\S]*?"{3}|'{3}[\s\S]*?'{3}|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
    rb"|lambda\b[^:]*:|[][(){},]"
)
_ARGUMENT = re.compile(rb"(?:\s|#.*)*(\*{0,2})(?:(\w+)\s*=(?!=)|([^\s)]))?")


def _occurrences(data: bytes, word: str) -> Iterator[re.Match[bytes]]:
    spelt = re.escape(word.encode(errors="replace"))
    before = b"" if word.startswith(".") else rb"(?<!\w%s)" % spelt
    return re.finditer(spelt + rb"\b" + before + rb"[ \t]*(\(?)", data)


def aliases_of(data: bytes, word: str) -> Iterator[str]:
    """What a file renames a word to or derives from it, whose `.__init__` it may then call."""
    for match in _occurrences(data, word):
        if renamed := re.compile(rb"as +(\w+)").match(data, match.end()):
            yield renamed[1].decode()
        elif not match[1]:
            before = data[max(0, match.start() - 200) : match.start()]
            if b"class " in before and (heir := re.search(rb"class (\w+)\([^():]*$", before)):
                yield from (heir[1].decode(), ".__init__")
            elif alias := re.match(rb"\s*(\w+) *= *[\w.]*$", before.rpartition(b"\n")[2]):
                yield alias[1].decode()


def calls_of(data: bytes, word: str) -> Iterator[Arguments]:
    """The arguments of each call, and of each `partial` of it."""
    for match in _occurrences(data, word):
        if match[1]:
            yield _arguments(data, match.end())
        elif b"partial(" in data[max(0, match.start() - 100) : match.start()]:
            given = _arguments(data, match.start())
            yield Arguments(max(0, given.positional - 1), given.keywords, (), True, True)


def _arguments(data: bytes, start: int) -> Arguments:
    starts, depth = [start], 1
    for token in _TOKEN.finditer(data, start):
        if token[0] in (b"(", b"[", b"{"):
            depth += 1
        elif token[0] in (b")", b"]", b"}"):
            depth -= 1
        elif token[0] == b"," and depth == 1:
            starts.append(token.end())
        if not depth:
            break
    heads = [head for each in starts if (head := _ARGUMENT.match(data, each))]
    stars = [head[1] for head in heads]
    return Arguments(
        sum(bool(head[3] and not head[1]) for head in heads),
        tuple(head[2].decode() for head in heads if head[2]),
        has_more=b"*" in stars,
        has_more_keywords=b"**" in stars,
    )
