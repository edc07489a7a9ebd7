"""The headers of the releases in releases.toml, fetched with uv and kept outside the repository."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from compat_lint.config import toml

STORE = Path(
    os.environ.get("COMPAT_LINT_HEADERS", Path(tempfile.gettempdir(), "compat-lint-headers"))
)
RELEASES: dict[str, dict[str, list[str]]] = toml.read(Path(__file__).with_name("releases.toml"))

_ROOTS = (
    "torch/include",
    "torch/include/torch/csrc/api/include",
    "nvidia/*/include",
    "nvidia/*/include/cccl",
)


def roots_of(requirement: str) -> list[Path]:
    """The include paths of one wheel."""
    tree = STORE / requirement
    if not tree.exists():
        _fetch(requirement, tree)
    return [root for pattern in _ROOTS for root in sorted(tree.glob(pattern))]


def include_paths(subject: str, version: str) -> list[Path]:
    return [root for wheel in RELEASES[subject][version] for root in roots_of(wheel)]


def headers_under(roots: list[Path]) -> dict[str, Path]:
    """Each header by every name under which it can be included."""
    return {
        path.relative_to(root).as_posix(): path
        for root in roots
        for path in sorted(root.rglob("*"))
        if path.suffix in (".h", ".hpp", ".cuh")
    }


def _fetch(requirement: str, tree: Path) -> None:
    STORE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=STORE) as scratch:
        whole, kept = Path(scratch, "whole"), Path(scratch, "kept")
        options = ["-q", "--no-deps", "--no-cache", "--only-binary=:all:", f"--target={whole}"]
        command = ["uv", "pip", "install", f"--python={sys.executable}", *options, requirement]
        subprocess.run(command, check=True)
        for folder in (*whole.glob("*/include"), *whole.glob("nvidia/*/include")):
            os.renames(folder, kept / folder.relative_to(whole))
        kept.rename(tree)
