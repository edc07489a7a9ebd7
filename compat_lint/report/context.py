"""What every report needs: paths as the user sees them, and JSON."""

import os
from functools import cache
from pathlib import Path
from typing import NamedTuple

from compat_lint import versions
from compat_lint.config.settings import repository_of
from compat_lint.facts import Span
from compat_lint.model.findings import Finding, Fix
from compat_lint.model.project import Project
from compat_lint.versions import Version

SCHEMA = 1


class Reported(NamedTuple):
    """A finding with its project, since one call may name the files of several."""

    finding: Finding
    project: Project
    fix: Fix | None = None

    @property
    def path(self) -> Path:
        return self.project.settings.root / self.finding.path

    @property
    def shown(self) -> str:
        return shown(self.project.settings.root, self.finding.path)

    @property
    def in_repository(self) -> str:
        return in_repository(self.project.settings.root, self.finding.path)

    def edits(self) -> list[tuple[Span, str]]:
        source = self.project.source(self.finding.path) if self.fix and self.fix.edits else None
        edits = self.fix.edits if self.fix else ()
        return [(source.between(start, end), text) for start, end, text in edits if source]


@cache
def _from(folder: str, root: Path, path: str) -> str:
    return os.path.relpath(root / path, folder).replace(os.sep, "/")


def shown(root: Path, path: str) -> str:
    """A path from the root as a path from the working folder."""
    return _from(os.getcwd(), root, path)


def in_repository(root: Path, path: str) -> str:
    """Code hosts want paths from the top of the repository."""
    return _from(str(repository_of(root) or root), root, path)


def version_or_null(version: Version | None) -> str | None:
    return versions.show(version) if version else None


def to_json(**fields: object) -> str:
    import json

    return json.dumps({"schema": SCHEMA, **fields}, indent=2) + "\n"
