"""The facts of one C++ file."""

import re
from bisect import bisect_left
from collections.abc import Iterator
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
from compat_lint.index.cpp.definitions import NAME, MacroTable
from compat_lint.index.cpp.directives import Scan
from compat_lint.index.cpp.getters import bounds_in, uses_of, variables_in
from compat_lint.index.cpp.includes import Include, Included, Includes, Named, conditions_in
from compat_lint.index.words import Words
from compat_lint.prove.cpp.macros import MacroProver, Position
from compat_lint.workspace.reads import Reads
from compat_lint.workspace.texts import Workspace

_OPENERS = re.compile(r"(?:\s*(?:(?:inline\s+)?namespace\b[\w:\s]*|extern\s*\"\s*\"\s*)\{)*\s*")
_FLOOR = re.compile(r"(\w+)\s+\(?\s*(\d{1,6})\s*\)?")


class CppReader:
    def __init__(
        self,
        settings: Settings,
        workspace: Workspace,
        table: MacroTable,
        words: Words,
        reads: Reads,
        named: Named,
    ) -> None:
        self.workspace = workspace
        self.subjects = settings.subjects
        self.stamp = settings.stamp
        self.is_stamped = settings.is_stamped
        self.words = words
        known = {name for subject in settings.known_subjects.values() for name in subject.headers}
        self.includes = Includes(workspace, known, reads, named)
        prover = MacroProver(settings, table, self.includes)
        self.builder = Builder(Conditions(settings, prover, words.names))

    def read(self, path: str) -> FileFacts:
        source = self.workspace.source(path)
        scan = Scan(source)

        @cache
        def listed() -> list[Include]:
            return self.includes.listed(scan, path)

        def position(offset: int) -> Position:
            def included() -> Included:
                is_needed = any(include.conditions for include in listed())
                conditions = conditions_in(scan.path_at(offset) if is_needed else ())
                return self.includes.before(listed(), offset, conditions)

            return Position(path, source.line_at(offset), cache(included))

        sites = SiteFinder(self.builder, scan, self._hits(scan), position).sites
        conds = (cond for site in sites for cond in site.conds())
        comments = comment_lines(scan) if annotations.may_be_in(source.text) else []
        return FileFacts(
            path,
            "cpp",
            tuple(sites) if any(map(compares, conds)) else (),
            tuple(_placed(scan, found) for found in annotations.annotations(comments)),
            tuple(annotations.suppressions(comments)),
            tuple(self._floors(scan, path)),
            digest=source.digest,
            stamp=stamps.stamp_in(scan, self.stamp.macro) if self.is_stamped(path) else None,
            old_namespaces=tuple(stamps.old_namespaces(scan, self.stamp.old_namespaces)),
        )

    def _hits(self, scan: Scan) -> list[int]:
        """Where a version is named: by a word of the project, or by a variable of this file."""
        conditions, text = self.builder.conditions, scan.source.text
        hits = self.words.offsets(text)
        names = conditions.functions.intersection(
            m[0] for hit in hits if (m := NAME.match(text, hit))
        )
        variables = list(variables_in(scan.code, hits, names)) if names else []
        conditions.enter([*variables, *(bounds_in(scan.code) if names else ())])
        return sorted({*hits, *(use for each in variables for use in uses_of(scan.code, each))})

    def _floors(self, scan: Scan, path: str) -> Iterator[FloorPart]:
        for directive, _ in scan.directives if "MIN_SUPPORTED" in scan.source.text else ():
            match = _FLOOR.fullmatch(directive.text) if directive.keyword == "define" else None
            if match and (name := FLOOR_MACRO.fullmatch(match[1])):
                span = scan.source.span(*(directive.argument + offset for offset in match.span(2)))
                defined = (d.text for d, _ in scan.directives if d.keyword == "define")
                is_in_place = path.endswith("/version.h") and all(
                    t.startswith(name[1]) for t in defined
                )
                yield FloorPart(
                    match[1], span, (int(match[2]),), self._beside(scan, path, name[1]), is_in_place
                )

    def _beside(self, scan: Scan, path: str, prefix: str) -> str:
        """The subject that the prefix ends in, or that the file's macros of that prefix read."""
        if (last := prefix.strip("_").rpartition("_")[2].lower()) in self.subjects:
            return last
        # A prefix that names the package fits any of the file's macros.
        is_ours = prefix.strip("_").lower() in f"{self.workspace.root.name}/{path}".lower().split(
            "/"
        )
        texts = (d.text for d, _ in scan.directives if is_ours or d.text.startswith(prefix))
        names = {name for text in texts for name in NAME.findall(text)}
        found = [s.name for s in self.subjects.values() if not names.isdisjoint(s.cpp_names)]
        return found[0] if len(found) == 1 else ""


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
        group = scan.group_of.get(directive)
        end = (group.directives[-1] if group else directive).end
    else:
        end = statement_around(scan.code, start + 2)[1]
        if scan.code[end : end + 1] == "{":
            end = block_end(scan.code, end + 1) + 1
    covers = source.line_at(start), source.line_at(max(start, end - 1))
    has_probe = "__has_include" in scan.code[start:end]
    return msgspec.structs.replace(annotation, covers=covers, has_probe=has_probe)
