"""What every report needs: paths as the user sees them, and JSON."""

import json
import os
from functools import cache
from pathlib import Path

from compat_lint import versions
from compat_lint.config.settings import repository_of
from compat_lint.versions import Version

SCHEMA = 1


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
    return json.dumps({"schema": SCHEMA, **fields}, indent=2) + "\n"
