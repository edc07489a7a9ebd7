"""The facts of one C++ file."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cache

import msgspec

from compat_lint.config.settings import Settings
from compat_lint.facts import Annotation, FileFacts, FloorPart, compares
from compat_lint.frontends import annotations
from compat_lint.frontends.cpp import stamps
from compat_lint.frontends.cpp.comments import comment_lines
from compat_lint.frontends.cpp.conditions import FLOOR_MACRO, Conditions
from compat_lint.frontends.cpp.shapes import Builder
from compat_lint.frontends.cpp.sites import SiteFinder
from compat_lint.frontends.cpp.statements import block_end, statement_around
from compat_lint.index.cpp.definitions import Macro
from compat_lint.index.cpp.directives import Scan
from compat_lint.index.cpp.includes import Includes
from compat_lint.index.words import Words
from compat_lint.source import Source

_OPENERS = re.compile(r"(?:\s*(?:(?:inline\s+)?namespace\b[\w:\s]*|extern\s*\"\s*\"\s*)\{)*\s*")
_FLOOR = re.compile(r"(\w+)\s+\(?\s*(\d{1,6})\s*\)?")


class CppReader:
    def __init__(
        self, settings: Settings, paths: Sequence[str], macros: dict[str, list[Macro]], words: Words
    ) -> None:
        self.root = settings.root
        self.stamp = settings.stamp
        self.is_stamped = settings.is_stamped
        self.words = words
        self.includes = Includes(settings.root, paths)
        self.builder = Builder(Conditions(settings, macros, words.names))

    def read(self, path: str) -> FileFacts:
        source = Source.read(self.root / path)
        scan = Scan(source)

        @cache
        def included() -> list[tuple[int, str]]:
            return self.includes.listed(scan, path)

        def defines(macro: Macro, offset: int) -> bool:
            """Whether the definition is sure to have been seen at an offset of this file."""
            if macro.path == path:
                return macro.line <= source.line_at(offset)
            headers = [header for at, header in included() if at < offset]
            return macro.path in headers or any(
                macro.path in self.includes.reached_from(header) for header in headers
            )

        sites = SiteFinder(self.builder, scan, self.words.offsets(source.text), defines).sites
        conds = (cond for site in sites for cond in site.conds())
        comments = comment_lines(scan) if annotations.may_be_in(source.text) else []
        return FileFacts(
            path,
            "cpp",
            tuple(sites) if any(map(compares, conds)) else (),
            tuple(_placed(scan, found) for found in annotations.annotations(comments)),
            tuple(annotations.suppressions(comments)),
            tuple(_floors(scan)),
            digest=source.digest,
            stamp=stamps.stamp_in(scan, self.stamp.macro) if self.is_stamped(path) else None,
            old_namespaces=tuple(stamps.old_namespaces(scan, self.stamp.old_namespaces)),
        )


def _floors(scan: Scan) -> Iterator[FloorPart]:
    for directive, _ in scan.directives if "MIN_SUPPORTED" in scan.source.text else ():
        match = _FLOOR.fullmatch(directive.text) if directive.keyword == "define" else None
        if match and FLOOR_MACRO.fullmatch(match[1]):
            span = scan.source.span(*(directive.argument + offset for offset in match.span(2)))
            yield FloorPart(match[1], span, (int(match[2]),))


def _placed(scan: Scan, annotation: Annotation) -> Annotation:
    """It covers the next conditional group or statement, past blank lines and namespace openers."""
    source = scan.source
    skipped = _OPENERS.match(scan.code, source.starts[annotation.span.line - 1])
    start = skipped.end() if skipped else len(scan.code)
    if start >= len(scan.code):
        return annotation
    index = bisect_left(scan.directives, start, key=lambda entry: entry[0].hash)
    directive = scan.directives[index][0] if index < len(scan.directives) else None
    if directive and directive.hash == start:
        group = next((g for g in scan.groups if any(d is directive for d in g.directives)), None)
        end = (group.directives[-1] if group else directive).end
    else:
        end = statement_around(scan.code, start + 2)[1]
        if scan.code[end : end + 1] == "{":
            end = block_end(scan.code, end + 1) + 1
    covers = source.line_at(start), source.line_at(max(start, end - 1))
    return msgspec.structs.replace(annotation, covers=covers)
