"""Ask git about the checkout that holds a project."""

import io
import os
from pathlib import Path

from compat_lint.config.settings import repository_of

_HOOK_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")  # for the top of the repository


def run(folder: Path, *args: str, given: bytes = b"") -> bytes:
    """Empty where git has no answer."""
    if not repository_of(folder):
        return b""
    import subprocess

    environment = {name: value for name, value in os.environ.items() if name not in _HOOK_VARIABLES}
    try:
        return subprocess.check_output(
            ["git", "-c", "core.fsmonitor=", *args],  # a monitor is the project's own code
            cwd=folder,
            input=given,
            env={**environment, "GIT_NO_LAZY_FETCH": "1"},
            stderr=subprocess.DEVNULL,
        )
    except (OSError, subprocess.CalledProcessError):
        return b""


def ls_files(folder: Path, *options: str) -> list[str]:
    return os.fsdecode(run(folder, "ls-files", "-z", *options)).split("\0")[:-1]


def files(folder: Path) -> list[str]:
    """Tracked files, and new ones that nothing ignores."""
    return ls_files(folder, "--cached", "--others", "--exclude-standard")


def restorable(folder: Path) -> set[str]:
    """The files whose text on disk is also in git's index."""
    watched = {entry[2:] for entry in ls_files(folder, "-v") if entry[0] == "H"}
    return watched.difference(ls_files(folder, "--modified"))


def outside_sparse_checkout(folder: Path) -> dict[str, bytes | None]:
    """Each file's text, or None if a partial clone lacks it."""
    entries = (entry.split("\t", 1) for entry in ls_files(folder, "-t", "--stage"))
    objects = {path: head.split()[2] for head, path in entries if head.startswith("S 100")}
    texts: dict[str, bytes | None] = dict.fromkeys(objects)
    names = "".join(f"{name}\n" for name in objects.values()).encode()
    output = io.BytesIO(run(folder, "cat-file", "--batch", given=names) if names else b"")
    for path in objects:
        _, *kind_and_size = output.readline().split() or [b""]
        if len(kind_and_size) == 2:
            texts[path] = output.read(int(kind_and_size[1]) + 1)
    return texts
