"""Deliver the new texts: as a patch, or by replacing the files."""

import difflib
import io
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from compat_lint.errors import UserError
from compat_lint.fixes.workspace import Workspace


class Change(NamedTuple):
    path: Path
    old: bytes
    new: bytes


def changes(workspace: Workspace, order: list[str]) -> Iterator[Change]:
    for path in order:
        source = workspace.before(path)
        real = Path(os.path.realpath(workspace.root / path))
        yield Change(real, source.encode(source.text), source.encode(workspace.texts[path]))


def _quoted(prefix: str, path: str) -> bytes:
    """A name as git writes it in a patch."""
    name = os.fsencode(prefix + path.replace(os.sep, "/"))
    if any(byte < 32 or byte in b'"\\' for byte in name):
        return b'"' + b"".join(b"\\%03o" % byte for byte in name) + b'"'
    return name + b"\t" * (b" " in name)


def patch(change: Change, base: Path) -> bytes:
    path = os.path.relpath(change.path, base)
    old, new = (io.BytesIO(data).readlines() for data in (change.old, change.new))
    lines = difflib.diff_bytes(
        difflib.unified_diff, old, new, _quoted("a/", path), _quoted("b/", path)
    )
    return b"".join(
        line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"
        for line in lines
    )


def _require_unchanged(change: Change) -> None:
    if change.path.read_bytes() != change.old:
        raise UserError(
            f"{os.path.relpath(change.path)} changed meanwhile and was left alone; run again"
        )


def write(pending: list[Change]) -> None:
    """Stop at the first failure, so that the order of the changes holds."""
    change = None
    try:
        for change in pending:
            _require_unchanged(change)
        for change in pending:
            _replace(change)
    except OSError as error:
        name = os.path.relpath(change.path) if change else "a file"
        raise UserError(
            f"cannot write {name}: {error.strerror}; fix that and run again to finish"
        ) from error


def _replace(change: Change) -> None:
    handle, draft = tempfile.mkstemp(dir=change.path.parent, prefix=".compat-lint-", suffix=".tmp")
    try:
        with open(handle, "wb") as file:
            file.write(change.new)
            file.flush()
            os.fsync(handle)
        status = change.path.stat()
        with suppress(PermissionError, AttributeError):
            os.chown(draft, status.st_uid, status.st_gid)
        shutil.copymode(change.path, draft)
        _require_unchanged(change)
        os.replace(draft, change.path)
    finally:
        Path(draft).unlink(missing_ok=True)
