"""Source files as text, with positions, and back to the same bytes."""

import io
import re
import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from compat_lint.errors import UnreadableError
from compat_lint.facts import Language, Span

# Files that C++ includes. They get no findings, since other tools use these suffixes too.
FRAGMENTS = ("inc", "def", "ipp", "tpp", "tcc")
LANGUAGES: dict[str, Language] = {
    **dict.fromkeys(("py", "pyi"), "python"),
    **dict.fromkeys(("h", "hpp", "hh", "hxx", "inl", "c", "cc", "cpp", "cxx"), "cpp"),
    **dict.fromkeys(("cu", "cuh", "hip"), "cpp"),
    **dict.fromkeys(FRAGMENTS, "cpp"),
    "cmake": "cmake",
}
UTF_16_MARKS = (b"\xff\xfe", b"\xfe\xff")
BOM = b"\xef\xbb\xbf"


def language_of(path: str) -> Language | None:
    _, dot, suffix = path.rpartition(".")
    if suffix == "txt":
        return "cmake" if f"/{path}".endswith("/CMakeLists.txt") else None
    return LANGUAGES.get(suffix) if dot else None


def is_fragment(path: str) -> bool:
    return path.rpartition(".")[2] in FRAGMENTS


def split_lines(text: str) -> list[str]:
    """Lines with their ends. Unlike in `str.splitlines`, a form feed ends nothing."""
    return io.StringIO(text, newline="").readlines()


class Edit(NamedTuple):
    """Replace the characters from `start` up to `end`."""

    start: int
    end: int
    text: str = ""


class Source:
    def __init__(self, text: str, encoding: str = "utf-8") -> None:
        self.text = text
        self.encoding = encoding

    @classmethod
    def decode(cls, data: bytes, language: Language | None) -> "Source":
        """Python declares its encoding. Elsewhere, bytes that are not UTF-8 are carried along."""
        if b"\0" in data:
            raise UnreadableError("it holds NUL bytes, so it is binary or UTF-16")
        if language != "python":
            encoding = "utf-8-sig" if data.startswith(BOM) else "utf-8"
            return cls(data.decode(encoding, "surrogateescape"), encoding)
        import tokenize

        try:
            encoding, _ = tokenize.detect_encoding(io.BytesIO(data).readline)
            return cls(data.decode(encoding), encoding)
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            reason = f"it is not valid {error.encoding}; declare its encoding or save it as UTF-8"
            raise UnreadableError(reason, line) from error
        except (SyntaxError, LookupError, UnicodeError) as error:
            raise UnreadableError(str(error)) from error

    @property
    def digest(self) -> int:
        return zlib.crc32(self.text.encode(errors="surrogatepass"))

    def encode(self, text: str) -> bytes:
        return text.encode(self.encoding, "surrogateescape")

    @cached_property
    def data(self) -> bytes:
        return self.encode(self.text)

    @cached_property
    def lines(self) -> list[str]:
        return split_lines(self.text)

    @cached_property
    def starts(self) -> list[int]:
        """The offset of each line, and then of the end of the text."""
        data = self.text.encode("ascii", "replace")  # a byte for each character
        data = re.sub(rb"\r(?!\n)", b"\n", data) if b"\r" in data else data
        return list(accumulate(map(len, io.BytesIO(data)), initial=0))

    @cached_property
    def line_count(self) -> int:
        return len(self.starts) - 1

    def line(self, number: int) -> str:
        """One line without its end, or nothing if the file has no such line."""
        if not 0 < number <= self.line_count:
            return ""
        return self.text[self.starts[number - 1] : self.starts[number]].rstrip("\r\n")

    def line_at(self, offset: int) -> int:
        return bisect_right(self.starts, offset, 0, self.line_count) or 1

    def span(self, start: int, end: int) -> Span:
        starts, first = self.starts, self.line_at(start)
        last = first if first < len(starts) and end <= starts[first] else self.line_at(end - 1)
        return Span(first, start - starts[first - 1] + 1, last, end - starts[last - 1] + 1)

    def between(self, start: int, end: int) -> Span:
        """As editors count: a range that ends with a line's end stops at the next line's start."""
        count = self.line_count + self.text.endswith("\n")
        first, last = (bisect_right(self.starts, offset, 0, count) or 1 for offset in (start, end))
        return Span(
            first, start - self.starts[first - 1] + 1, last, end - self.starts[last - 1] + 1
        )

    def offsets(self, span: Span) -> tuple[int, int]:
        return (
            self.starts[span.line - 1] + span.column - 1,
            self.starts[span.end_line - 1] + span.end_column - 1,
        )

    def slice(self, span: Span) -> str:
        start, end = self.offsets(span)
        return self.text[start:end]

    def _in_order(self, edits: Iterable[Edit]) -> Iterable[tuple[int, str]]:
        """The pieces of the edited text, each with its offset in this one."""
        done = 0
        for start, end, new in sorted(edits, key=lambda edit: (edit[0], -edit[1])):
            if start >= done:
                yield from ((done, self.text[done:start]), (start, new))
            done = max(done, end)
        yield done, self.text[done:]

    def edited(self, edits: Iterable[Edit]) -> str:
        """The text with ranges replaced. An edit inside another one is dropped."""
        return "".join(piece for _, piece in self._in_order(edits))

    def edit_to(self, text: str) -> Edit:
        """The one edit that turns this text into another."""
        start = _shared(self.text, text)
        same = _shared(self.text[start:][::-1], text[start:][::-1])
        return Edit(start, len(self.text) - same, text[start : len(text) - same])

    def origins(self, edits: Iterable[Edit]) -> list[int]:
        """For each line of the edited text, the line of this one in which it ends."""
        origins: list[int] = []
        is_open = False
        for offset, piece in self._in_order(edits):
            if lines := split_lines(piece):
                first = self.line_at(offset)
                origins[len(origins) - is_open :] = range(first, first + len(lines))
                is_open = not piece.endswith(("\n", "\r"))
        return origins


def _shared(one: str, other: str) -> int:
    """The length of the beginning that two texts share."""
    return bisect_left(
        range(min(len(one), len(other))), True, key=lambda i: one[: i + 1] != other[: i + 1]
    )


def printable(text: str) -> str:
    """Undecodable bytes and control characters become U+FFFD, so that text can go anywhere."""
    if text.isprintable():
        return text
    return re.sub(r"[\ud800-\udfff\x00-\x08\x0b-\x1f\x7f-\x9f]", "\ufffd", text)


def one_line(text: str) -> str:
    return printable(" ".join(re.sub(r"\\\r?\n", " ", text).split()))
