"""Before a write deletes text that git cannot restore, save the whole change as a patch."""

import os
import shlex
import time
import zlib
from collections.abc import Sequence
from pathlib import Path

from compat_lint.config.settings import repository_of
from compat_lint.errors import UserError
from compat_lint.workspace import git, writing
from compat_lint.workspace.writing import Change

KEPT = 5  # patches for each project


def state_folder(root: Path) -> Path:
    """A project's own. It is apart from the cache, which may be deleted at any time."""
    home = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
    return Path(home, "compat-lint", f"{zlib.crc32(os.fsencode(root)):08x}").absolute()


def save_patch(changes: Sequence[Change], root: Path) -> str | None:
    """The command that undoes the changes, if git alone could not."""
    if not (losing := [change for change in changes if change.old]):
        return None
    base = repository_of(root) or Path(os.path.commonpath([root, *(c.path for c in changes)]))
    restorable = {base / path for path in git.restorable(base)}
    if all(change.path in restorable for change in losing):
        return None
    folder = state_folder(root)
    file = folder / f"{time.strftime('%Y%m%d-%H%M%S')}-{time.time_ns() % 10**9:09}.patch"
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        file.write_bytes(writing.patch(changes, base))
        for old in sorted(folder.glob("*.patch"), key=os.path.getmtime)[:-KEPT]:
            old.unlink(missing_ok=True)
    except OSError as error:
        raise UserError(
            f"cannot save a patch to undo the change in {folder}: {error.strerror}; no file was "
            "changed, so commit your work or set XDG_STATE_HOME"
        ) from error
    place = [] if base == Path.cwd() else ["-C", str(base)]
    return shlex.join(["git", *place, "apply", "-R", str(file)])
