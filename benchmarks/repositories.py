"""Public repositories, cloned outside this one. Their code is read, and never run."""

import os
import subprocess
import tempfile
from pathlib import Path

from compat_lint.source import language_of

STORE = Path(
    os.environ.get("COMPAT_LINT_REPOSITORIES", Path(tempfile.gettempdir(), "compat-lint-repos"))
)
_PACKAGING = (".toml", ".cfg", ".txt")


def git(repository: str, *args: str, given: bytes | None = None) -> bytes:
    """A command in the clone of a repository on GitHub, which is made on first use."""
    clone = STORE / f"{repository.replace('/', '+')}.git"
    if not clone.exists():
        url = f"https://github.com/{repository}.git"
        subprocess.run(["git", "clone", "--quiet", "--bare", url, clone], check=True)
    return subprocess.check_output(["git", "--git-dir", clone, *args], input=given)


def files_at(repository: str, commit: str) -> dict[str, bytes]:
    """The source and packaging files of one commit."""
    entries = git(repository, "ls-tree", "-r", "-z", commit).decode().split("\0")[:-1]
    objects = {
        path: head.split()[2]
        for head, path in (entry.split("\t", 1) for entry in entries)
        if head.startswith("100") and (language_of(path) or path.endswith(_PACKAGING))
    }
    data = git(repository, "cat-file", "--batch", given="\n".join(objects.values()).encode())
    files, start = {}, 0
    for path in objects:
        end = data.index(b"\n", start)
        head, start = data[start:end].split(), end + 1
        if head[-1] != b"missing":
            files[path] = data[start : start + int(head[-1])]
            start += int(head[-1]) + 1
    return files


def write(files: dict[str, bytes], root: Path) -> None:
    for path, data in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(data)


def checked_out(repository: str, commit: str) -> Path:
    """Every file of one commit, in a checkout that is made on first use."""
    tree = STORE / f"{repository.replace('/', '+')}-{commit[:12]}"
    if not tree.exists():
        clone = git(repository, "rev-parse", "--absolute-git-dir").decode().strip()
        subprocess.run(["git", "clone", "--quiet", "--shared", "-n", clone, tree], check=True)
        subprocess.run(["git", "-C", tree, "checkout", "--quiet", commit], check=True)
    return tree
