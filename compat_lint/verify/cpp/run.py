"""Verify a project's C++ files. Nothing is read again until one of them changes."""

import re
from collections.abc import Callable, Iterator, Mapping

from compat_lint.model.findings import Finding
from compat_lint.model.project import Project
from compat_lint.session.cache import Cache
from compat_lint.source import language_of
from compat_lint.verify.cpp.build import chosen_by_version
from compat_lint.verify.cpp.lookup import declarations_of
from compat_lint.verify.cpp.recipe import FOLDER, recipes
from compat_lint.verify.cpp.records import SubjectRecord, SubjectRecords
from compat_lint.verify.program import Program
from compat_lint.verify.window import Window
from compat_lint.versions import Version


class CppVerifier:
    def __init__(self, project: Project, program: Program, maximums: Mapping[str, Version]) -> None:
        self.project = project
        self.program = program
        self.paths = [path for path in program.summaries if language_of(path) == "cpp"]
        self.windows = [
            Window(project, declarations_of(subject), maximums.get(subject))
            for subject in self._subjects()
        ]

    def _subjects(self) -> Iterator[str]:
        """Those that the project's C++ shows signs of, and that it does not define."""
        summaries = self.program.summaries
        names = b"".join(summaries[path].imports for path in self.paths).decode()
        spelt = " ".join([names, *self.paths, ""])
        for subject, recipe in recipes().items():
            is_on = subject in self.project.settings.subjects
            if (
                is_on
                and f"{subject}/__init__.py" not in summaries
                and re.search(recipe.signs, spelt)
            ):
                yield subject

    def findings(self, wants: Callable[[str], bool]) -> list[Finding]:
        if not (self.windows and any(map(wants, self.paths))):
            return []
        project, use_cache = self.project, self.program.scanner.session.use_cache
        indexes = [(path.name, path.stat().st_mtime_ns) for path in sorted(FOLDER.iterdir())]
        cache = Cache(project.settings, ".verify-cpp", indexes) if use_cache else None
        cached = (cache and cache.read(SubjectRecords)) or SubjectRecords()
        every = project.workspace.paths("cpp", with_skipped=True)
        signatures = {path: project.workspace.listing.files[path] for path in every}
        is_settled = all(signature[2] for signature in signatures.values())
        chosen = chosen_by_version(project)
        found, is_changed = list[Finding](), False
        for window in self.windows:
            supported = {path: window.supported(path) for path in self.paths}
            floors = {window.floor, *map(window.floor_of, self.paths)}
            stamp = ascii((signatures, supported, chosen, sorted(filter(None, floors))))
            record = cached.records.setdefault(window.subject, SubjectRecord())
            if record.stamp != stamp or not is_settled:
                from compat_lint.verify.cpp.refresh import refresh

                refresh(self.program, window, supported, chosen, record)
                record.stamp, is_changed = stamp, True
            found += record.findings
        if cache and is_changed:
            cache.save(cached)
        return found
