"""List a project's source files."""

import os
import stat
import time
from pathlib import Path

import rignore

from compat_lint.config.settings import Settings
from compat_lint.errors import UserError
from compat_lint.source import language_of

SKIPPED = (
    "third_party/", "build/", ".git/", ".hg/", ".svn/", ".tox/", ".nox/", ".venv/", "venv/",
    ".eggs/", "site-packages/", "node_modules/", "__pycache__/",
)  # fmt: skip
# File systems round their clocks, so a file this young could change again under the same times.
SETTLING_NS = 2_000_000_000

Signature = tuple[int, int, int]  # size, and the times of the last write and the last change


def list_files(settings: Settings) -> dict[str, Signature]:
    """Paths from the root, in order. A signature with no times equals no other."""
    prefix, settled = len(os.path.join(settings.root, "")), time.time_ns() - SETTLING_NS
    files, environments = {}, []
    try:
        for entry in _walk(settings.root, settings.options.exclude):
            path = str(entry)
            if path.endswith("pyvenv.cfg") and len(path) > prefix + len("pyvenv.cfg"):
                environments.append(path[prefix:].removesuffix("pyvenv.cfg").replace(os.sep, "/"))
            elif language_of(path) and stat.S_ISREG((status := os.lstat(path)).st_mode):
                is_settled = max(status.st_mtime_ns, status.st_ctime_ns) < settled
                times = (status.st_mtime_ns, status.st_ctime_ns) if is_settled else (0, 0)
                files[path[prefix:].replace(os.sep, "/")] = (status.st_size, *times)
    except (OSError, ValueError) as error:
        raise UserError(f"cannot list the files under {settings.root}: {error}") from error
    skipped = tuple(environments)
    return {path: files[path] for path in sorted(files) if not path.startswith(skipped)}


def _walk(root: Path, excluded: tuple[str, ...]) -> rignore.Walker:
    """An override that starts with `!` excludes, so `!build/` in the settings lifts a default."""
    lifted = {glob.strip("!/") for glob in excluded if glob.startswith("!")}
    globs = [glob for glob in (*SKIPPED, *excluded) if glob.strip("!/") not in lifted]
    return rignore.walk(
        root,
        ignore_hidden=False,
        read_ignore_files=False,
        read_global_git_ignore=False,
        read_parents_ignores=any((folder / ".git").exists() for folder in root.parents),
        require_git=any((folder / ".git").exists() for folder in (root, *root.parents)),
        overrides=[f"!{glob}" for glob in globs],
    )
