"""List a project's source files."""

import os
import stat
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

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
MISSING: Signature = (0, 1, 1)


class Listing(NamedTuple):
    """Paths from the root. `watched` are the folders and ignore files that decide the list."""

    files: dict[str, Signature]
    watched: dict[str, Signature]


def _statuses(root: Path, paths: Iterable[str]) -> Iterator[tuple[str, int, Signature]]:
    """Each path with its mode and its signature. A signature without times is not to be trusted."""
    prefix, settled = os.path.join(root, ""), time.time_ns() - SETTLING_NS
    for path in paths:
        try:
            status = os.lstat(prefix + path)
        except OSError:
            yield path, 0, MISSING
            continue
        written, changed = status.st_mtime_ns, status.st_ctime_ns
        is_settled = written < settled > changed
        yield (
            path,
            status.st_mode,
            (status.st_size, written, changed) if is_settled else (status.st_size, 0, 0),
        )


def _signatures(root: Path, paths: Iterable[str]) -> dict[str, Signature]:
    return {path: signature for path, _, signature in _statuses(root, paths)}


def list_files(settings: Settings, earlier: Listing | None = None) -> Listing:
    root = settings.root
    if earlier and all(time for _, _, time in earlier.watched.values()):
        if _signatures(root, earlier.watched) == earlier.watched:
            return Listing(_signatures(root, earlier.files), earlier.watched)
    prefix = len(os.path.join(root, ""))
    try:
        paths = sorted(str(entry)[prefix:].replace(os.sep, "/") for entry in _walk(settings))
    except (OSError, ValueError) as error:
        raise UserError(f"cannot list the files under {root}: {error}") from error
    environments = tuple(p.removesuffix("pyvenv.cfg") for p in paths if p.endswith("/pyvenv.cfg"))
    files, watched = {}, {}
    for path, mode, signature in _statuses(root, paths):
        if stat.S_ISDIR(mode):
            watched[path] = signature
        elif stat.S_ISREG(mode) and language_of(path) and not path.startswith(environments):
            files[path] = signature
    above = ["../" * depth for depth in range(len(root.parts))]
    ignores = [os.path.join(folder, ".gitignore") for folder in (*watched, *above)]
    ignores += [f"{folder}.git/info/exclude" for folder in above]
    return Listing(files, watched | _signatures(root, ignores))


def _walk(settings: Settings) -> Iterator[Path]:
    """An override that starts with `!` excludes, so `!build/` in the settings lifts a default."""
    import rignore

    root, excluded = settings.root, settings.options.exclude
    lifted = {glob.strip("!/") for glob in excluded if glob.startswith("!")}
    globs = [glob for glob in (*SKIPPED, *excluded) if glob.strip("!/") not in lifted]
    in_repository = any((folder / ".git").exists() for folder in (root, *root.parents))
    walker = rignore.walk(
        root,
        ignore_hidden=False,
        read_ignore_files=False,
        read_global_git_ignore=False,
        read_parents_ignores=in_repository,
        require_git=in_repository,
        overrides=[f"!{glob}" for glob in globs],
    )
    return filter(None, walker)
