"""Find a subject's releases in free text. A number counts only where it follows the name."""

import re
from collections.abc import Iterator

from compat_lint import versions
from compat_lint.config.subjects import Subject
from compat_lint.versions import Version

_WORDS = (
    "versions?|ver|tag|ref|branch|releases?|toolkit|min|minimum|max|is|of|from|since|before|until|below|under"
    "|prior to|up to|at least|(?:older|newer|lower|higher|less|greater|earlier|later) than"
    "|as (?:old|low|early) as|that|we|supports?|supported|requires?|required"
    "|版本号?|为|低于|高于|小于|大于|等于"
)
# What may stand between the name and the number, as in `pytorch-version: ["2.1"`, or
# the rest of a Markdown link.
_LINK = rf"""(?:\]\([^\s)]*\))?(?:[-_ \t:：=<>~!^@≥≤"'`*\\(\[]|(?:{_WORDS})(?![a-z])){{0,20}}"""
_NUMBER = r"v?(\d{1,4}(?:\.(?:0|[1-9]\d{0,2})(?!\d)){0,3})"
_RELEASE = re.compile(
    rf"{_NUMBER}(?!\.?\d)(\.[x*](?![a-z]))?"
    r"(?! ?(?:[x×%]|[mun]?s|sec\w*|[kmg]i?b|times|倍)(?![a-z]))"  # noqa: RUF001
)
# From one release to the next in `"2.1.0+cpu", "2.2"` and in `2.1, 2.2 or 2.3`.
_NEXT = re.compile(
    r"""(?:\+\w*)?["'`]*(?:[ \t]*(?:[,/、~]|，|or|and|to|和|或)|[ \t]+-|-(?=\d+\.)|(?= v?\d+\.))+"""
    r"""[ \t<>=!"'`]*"""
)
_OPENS_LIST = re.compile(r"[ \t]*(?:#.*)?\r?\n")
_LINE = re.compile(r"(?m)^([ \t]*)([^#\s][^\r\n]*)")
_ITEM = re.compile(r"""[ \t]*(?:- +|default: *|\[ *)?["']?""")
_ITEMS_ONLY = re.compile(r"""[\w.+*"', \t\]\)]*(?:#.*)?""")
_OTHER_PACKAGE = re.compile(r"[a-z0-9][-_][a-z-]+ ?(?:[<>=!~]=|[<>]) ?$")
_VARIABLE = re.compile(r"(?<!min)(?<!max)_[a-z]+[ =<>!*-]*[ =<>][ =<>!*-]*$|[a-z][(\[]$")


class DroppedReleases:
    """The releases under a floor, each as in `torch 2.1`. Texts are in lower case."""

    def __init__(self, subject: Subject, floor: Version) -> None:
        self.subject = subject
        self.floor = floor
        names = {name.lower() for name in (subject.name, *subject.packages, *subject.aliases)}
        self.names = names
        links = dict.fromkeys(subject.tags, r"(?=\d)") | dict.fromkeys(sorted(names), _LINK)
        # A pattern that begins with a literal is searched many times as fast as a choice of them.
        self._patterns = [
            re.compile(rf"{word}(?<![a-z]{word})({link})(?=v?\d|(?<=[:\[(])[ \t]*[#\r\n])")
            for word, link in ((re.escape(name), link) for name, link in links.items())
        ]

    def in_name(self, name: str) -> list[str]:
        """A file's name may have `2_1` for 2.1."""
        text = re.sub(r"(?<=\d)_(?=\d)", ".", name.lower())
        return list(dict.fromkeys(release for _, release in self.in_text(text)))

    def in_pin_file(self, name: str, text: str) -> Iterator[tuple[int, str]]:
        """A file such as `vllm-release.txt`, which holds a release and nothing else."""
        match = re.fullmatch(r"\s*(v?\d[\w.+]*)\s*", text) if len(text) < 100 else None
        if match and not self.names.isdisjoint(re.split(r"[\W_]+", name.lower())):
            yield from self._listed(text, match.start(1), ":")

    def in_text(self, text: str) -> Iterator[tuple[int, str]]:
        """Each release with its offset."""
        for pattern in self._patterns:
            for name in pattern.finditer(text):
                if opening := _OPENS_LIST.match(text, name.end()):
                    for start in _items(text, name.start(), opening.end()):
                        yield from self._listed(text, start, ":")
                elif not self._is_something_else(text, name):
                    yield from self._listed(text, name.end(), name[1])

    def _is_something_else(self, text: str, name: re.Match[str]) -> bool:
        """As in `open-clip-torch>=2.0`, `out_torch * 1.5` and `to_torch(1.5)`."""
        if re.search("ver|tag|ref|branch", name[1]):
            return False
        start, end = name.span()
        is_package = self.subject.packages and _OTHER_PACKAGE.match(text, max(0, start - 2), end)
        return bool(is_package or _VARIABLE.search(text, max(0, start - 1), end))

    def _listed(self, text: str, start: int, link: str) -> Iterator[tuple[int, str]]:
        is_first = True
        while match := _RELEASE.match(text, start):
            version = versions.parse(match[1]) or ()
            if len(version) > 1 or match[2]:
                readings = [version]
            elif is_first and not link:
                readings = self._without_dots(match[1]) if len(match[1]) > 1 else []
            else:  # `CUDA 11` is a release, and `cuda:11` and `torch 1` are not
                is_major = version[0] > 9 and is_first and not link.strip(" <>=")
                readings = [version] if is_major else []
            if readings and all(map(self._is_dropped, readings)):
                yield start, f"{self.subject.name} {versions.dotted(readings[0])}"
            if not (comma := _NEXT.match(text, match.end())):
                return
            start, is_first = comma.end(), False

    def _without_dots(self, digits: str) -> list[Version]:
        """What `118` or `211` can mean near the floor: 11.8, and 2.11 or 2.1.1."""
        splits = [
            [part for part in (digits[:major], digits[major:minor], digits[minor:]) if part]
            for major in (1, 2)
            for minor in (major + 2, major + 1)
        ]
        readings = [
            tuple(map(int, parts))
            for parts in splits
            if len(parts) <= self.subject.parts and all(str(int(p)) == p for p in parts)
        ]
        major, minor = versions.normal(self.floor)[:2]
        return [
            reading
            for reading in readings
            if major // 2 <= reading[0] <= major + 2 and reading[1:2] <= (max(minor + 7, 13),)
        ]

    def _is_dropped(self, version: Version) -> bool:
        """2.1 is not dropped while 2.1.1 is supported. CUDA 1.5 and torch 1.52 never were."""
        major, minor = versions.normal(self.floor)[:2]
        is_plausible = (major + 1) // 2 <= version[0] and version[1:2] <= (minor + 30,)
        return is_plausible and version < versions.padded(self.floor, len(version))


def _items(text: str, key: int, start: int) -> Iterator[int]:
    """Where the values begin on the lines under a key, as in a YAML list."""
    head = text[text.rfind("\n", 0, key) + 1 : key]
    depth = len(head) - len(head.lstrip(" \t-"))
    level = 0
    for line in _LINE.finditer(text, start):
        if (indent := len(line[1]) + line[2].startswith("- ")) <= depth:
            return
        level = level or indent
        item = _ITEM.match(text, line.start())
        if item and indent == level and _ITEMS_ONLY.fullmatch(text, item.end(), line.end()):
            yield item.end()
