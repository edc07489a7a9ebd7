"""`missing-api`: a name that a supported release lacks where the code can reach it."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import reduce
from operator import or_

from compat_lint.config.catalogue import Severity
from compat_lint.model.findings import Finding
from compat_lint.verify.api import names
from compat_lint.verify.conditions import Conditions
from compat_lint.verify.reach import Reach
from compat_lint.verify.usage import Use
from compat_lint.versions import show

RULE = "missing-api"


class MissingApi:
    def __init__(self, conditions: Conditions) -> None:
        self.program, self.window, self.api = conditions.program, conditions.window, conditions.api
        self.project = self.window.project
        self.reach = Reach(conditions)

    def findings(self, wants: Callable[[str], bool]) -> Iterator[Finding]:
        used = (name for root in self.api.roots for name in self.program.names.get(root, ()))
        lacking = {name: releases for name in used if (releases := self.api.lacking(name))}
        suspects = [
            path
            for path, summary in self.program.summaries.items()
            if (found := lacking.keys() & summary.names)
            and wants(path)
            and reduce(or_, map(lacking.__getitem__, found)) & self.window.supported(path)
        ]
        self.program.scanner.read(suspects)
        for path in suspects:
            yield from self._in_file(path)

    def _in_file(self, path: str) -> Iterator[Finding]:
        """One finding for each name: at its first use that is an error, or else at its first."""
        by_name: dict[str, list[tuple[Use, str, int]]] = defaultdict(list)
        supported = self.window.supported(path)
        for use in self.program.usage(path).uses:
            lacking = self.api.lacking(use.name) & supported if self.api.covers(use.name) else 0
            if releases := lacking and self._failing(path, use, lacking):
                name = self._culprit(use.name, releases)
                by_name[names.show(name)].append((use, name, releases))
        for found in by_name.values():
            releases = reduce(or_, (each for _, _, each in found))
            ranked = ((not self._is_error(path, *each), each[0].span, each[1]) for each in found)
            is_warning, span, name = min(ranked)
            message = self._message(name, releases)
            level: Severity = "warning" if is_warning else "error"
            yield Finding(path, span, RULE, message, self.api.subject, level=level)

    def _failing(self, path: str, use: Use, releases: int) -> int:
        answer = self.api.answer(use.name)
        if use.is_write:
            releases &= answer.sealed
        releases &= ~(self.window.is_patch_of_floor(path) & ~self.api.lacking(use.name) >> 1)
        is_suppressed = any(
            RULE in s.rules for s in self.project.suppressions(path, use.span, use.head)
        )
        if not releases or is_suppressed or (not answer.sealed and self._is_provided(path, use)):
            return 0
        return self.reach.of(path, use, releases)

    def _is_provided(self, path: str, use: Use) -> bool:
        """Whether the project has the header, or sets the name or an owner that a release lacks.

        Code that reads a name and then sets it wraps the original, which therefore has to exist.
        """
        if names.is_header(use.name):
            ending = f"/{use.name[1:-1]}"
            return any(f"/{own}".endswith(ending) for own in self.project.workspace.listing.files)
        missing = {names.show(name) for name in names.prefixes(use.name) if self.api.lacking(name)}
        if not any(map(self.program.writers, missing)):
            return False
        own = self.program.usage(path).uses
        writes = [w for w in own if w.is_write and names.show(w.name) in missing]
        is_wrapped = writes and all(
            use.body in (0, write.body) and use.head <= write.head for write in writes
        )
        return not is_wrapped

    def _culprit(self, name: str, releases: int) -> str:
        """The shortest part of a name that all of these releases lack."""
        parts = reversed(names.prefixes(name))
        return next(part for part in parts if not releases & ~self.api.lacking(part))

    def _is_error(self, path: str, use: Use, name: str, releases: int) -> bool:
        present = self.api.answer(name).present
        was_removed = releases > present & -present
        return was_removed or bool(releases & self.reach.at_import(path, use))

    def _message(self, name: str, releases: int) -> str:
        api, present = self.api, self.api.answer(name).present
        first_lacking, last_lacking = (
            (releases & -releases).bit_length() - 1,
            releases.bit_length() - 1,
        )
        bounds = []
        if later := present >> last_lacking << last_lacking:
            bounds.append(f">= {show(api.versions[(later & -later).bit_length() - 1][:2])}")
        if earlier := present & (1 << last_lacking) - 1:
            gone = api.answer(name).absent >> earlier.bit_length() << earlier.bit_length()
            if earlier > 1 << first_lacking:  # it came and went between the releases that lack it
                bounds.append(f">= {show(api.versions[(present & -present).bit_length() - 1][:2])}")
            bounds.append(f"< {show(api.versions[(gone & -gone).bit_length() - 1][:2])}")
        check = (" or " if later else " and ").join(bounds)
        lacks = f"{api.subject} {self.window.describe(releases)}"
        return f"`{names.show(name)}` is missing in {lacks}; use it only if {api.subject} {check}"
