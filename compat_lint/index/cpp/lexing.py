"""Tell C++ code from its comments, strings and line splices."""

import re
from collections.abc import Iterator

from compat_lint.index.sieve import Sieve

# After a byte that is not UTF-8, a backslash is the second half of a GBK or Shift-JIS character.
_HIDDEN = re.compile(
    r"""(
      /(?: /[^\r\n\\]* (?:\\(?:(?<![\udc80-\udcff].)(?:[ \t]*\r?\n|[^\r\n]))? [^\r\n\\]*)*
         | \*.*?(?:\*/|\Z))
    | "(?:(?<=\bR")|(?<=\b[uUL]R")|(?<=\bu8R")) (?P<mark>[^\s()\\"]{0,16})\(.*?(?:\)(?P=mark)"|\Z)
    | "[^"\\\r\n]* (?:\\(?:(?<=[\udc80-\udcff].)|(?<![\udc80-\udcff].)(?:\r\n|.)) [^"\\\r\n]*)*"
    | '(?:[^'\\\r\n\w] | \\.\w{0,8} | (?<![\da-fA-F]')\w)'  # not a digit separator
    | '(?<=[g-z]')(?:t|s|re|ll|ve)\b [^'\r\n\\]* (?=[\r\n])  # prose, as in #error
    | \\[ \t]*\r?\n
    )""",
    re.VERBOSE | re.DOTALL,
)
_LOGICAL_LINE = re.compile(
    rf"""(?:[^/"'\\\r\n]+ | {_HIDDEN.pattern} | [^\r\n])* (?:\r\n?|\n|\Z)""", _HIDDEN.flags
)
_NOTABLE = Sieve([b"#", b"/*", b'R"'])


def blanked(text: str) -> str:
    """The text with comments, string contents and line splices turned into spaces."""
    pieces = _HIDDEN.split(text)
    del pieces[2::3]  # the marks of raw strings
    pieces[1::2] = [
        '"'.ljust(len(piece) - 1) + '"' if piece[0] in "\"'" else " " * len(piece)
        for piece in pieces[1::2]
    ]
    return "".join(pieces)


def comments_in(text: str) -> list[tuple[int, int]]:
    return [match.span() for match in _HIDDEN.finditer(text) if match[0][0] == "/"]


def notable_lines(text: str) -> Iterator[re.Match[str]]:
    """The logical lines that may be directives, without lexing most of the others.

    Only a block comment, a raw string or a splice carries a state past the end of a line.
    """
    done = 0
    for at, _ in _NOTABLE.find(text.encode("ascii", "replace")):
        if at >= done:
            start = text.rfind("\n", done, at) + 1
            if start and not text[done:start].rstrip().endswith("\\"):
                done = start
            while done <= at and (line := _LOGICAL_LINE.match(text, done)):
                yield line
                done = line.end()
