"""Deliver the new texts: as a patch, or by replacing all of the files or none."""

import difflib
import io
import os
import shutil
import signal
import stat
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from compat_lint.errors import UserError
from compat_lint.workspace.texts import Workspace


class Change(NamedTuple):
    path: Path
    old: bytes | None  # None for a new file
    new: bytes | None  # None deletes the file


def changes(workspace: Workspace) -> Iterator[Change]:
    for path in workspace.changed():
        old, new, _ = workspace.drafts[path]
        real = Path(os.path.realpath(workspace.root / path))
        data = None if path in workspace.deleted else old.encode(new.text)
        yield Change(real, old.encode(old.text), data)


def replacing(path: Path, data: bytes) -> Change:
    """For a file of our own, such as a report, which may not exist yet."""
    change = Change(Path(os.path.realpath(path)), None, data)
    with _naming(change):
        change.path.parent.mkdir(parents=True, exist_ok=True)
        return change._replace(old=change.path.read_bytes()) if change.path.exists() else change


def _quoted(prefix: str, path: str) -> bytes:
    """A name as git writes it in a patch."""
    name = os.fsencode(prefix + path.replace(os.sep, "/"))
    if any(byte < 32 or byte in b'"\\' for byte in name):
        return b'"' + b"".join(b"\\%03o" % byte for byte in name) + b'"'
    return name + b"\t" * (b" " in name)


def patch(changes: Sequence[Change], base: Path) -> bytes:
    return b"".join(_diff(change, base) for change in sorted(changes, key=lambda c: c.path))


def _diff(change: Change, base: Path) -> bytes:
    path = os.path.relpath(change.path, base)
    old, new = (io.BytesIO(data).readlines() for data in (change.old or b"", change.new or b""))
    target = b"/dev/null" if change.new is None else _quoted("b/", path)
    origin = b"/dev/null" if change.old is None else _quoted("a/", path)
    lines = difflib.diff_bytes(difflib.unified_diff, old, new, origin, target)
    return b"".join(
        line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"
        for line in lines
    )


def write(pending: Sequence[Change]) -> None:
    """After a failure or a signal, the files are as they were and no temporary one is left."""
    with _deferred_signals() as signals, ExitStack() as temporary, ExitStack() as undo:
        existing = [change for change in pending if change.old is not None]
        for change in existing:
            _require_writable(change)
        staged = [
            (c, _stage(c, c.new or b"", temporary), _stage(c, c.old or b"", temporary))
            for c in existing
        ]
        for change in (change for change in pending if change.old is None):
            with _naming(change), change.path.open("xb") as file:
                undo.callback(change.path.unlink)
                file.write(change.new or b"")
        for change, draft, backup in staged:
            _require_writable(change)
            with _naming(change):
                shutil.copystat(change.path, backup)
                undo.callback(_restore, change, backup)
                if change.new is None:
                    change.path.unlink()
                else:
                    os.replace(draft, change.path)
            if signals:
                return
        undo.pop_all()


@contextmanager
def _deferred_signals() -> Iterator[list[int]]:
    """Gather the signals that would end the process, and deliver the first one afterwards."""
    received: list[int] = []
    names = (name for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name))
    handlers = {
        number: signal.getsignal(number) for number in map(signal.Signals.__getitem__, names)
    }
    for number, handler in handlers.items():
        if handler != signal.SIG_IGN:
            signal.signal(number, lambda number, _: received.append(number))
    try:
        yield received
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if received:
            signal.raise_signal(received[0])


@contextmanager
def _naming(change: Change, outcome: str = "no file was changed") -> Iterator[None]:
    try:
        yield
    except OSError as error:
        name = os.path.relpath(change.path)
        raise UserError(f"cannot write {name}: {error.strerror}; {outcome}") from error


def is_writable(path: Path) -> bool:
    """The mode counts too, since root may write anything."""
    return bool(path.stat().st_mode & stat.S_IWUSR) and os.access(path, os.W_OK)


def _require_writable(change: Change) -> None:
    name = os.path.relpath(change.path)
    with _naming(change):
        if not is_writable(change.path):
            raise UserError(f"{name} is read-only; no file was changed")
        if change.path.read_bytes() != change.old:
            raise UserError(f"{name} changed meanwhile; no file was changed, so run again")


def _stage(change: Change, data: bytes, temporary: ExitStack) -> str:
    """A file beside the target, with its owner and mode, that one rename puts in its place."""
    with _naming(change):
        handle, name = tempfile.mkstemp(".tmp", ".compat-lint-", change.path.parent)
        temporary.callback(Path(name).unlink, missing_ok=True)
        with open(handle, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(handle)
        status = change.path.stat()
        with suppress(PermissionError, AttributeError):
            os.chown(name, status.st_uid, status.st_gid)
        shutil.copymode(change.path, name)
    return name


def _restore(change: Change, backup: str) -> None:
    with _naming(change, "it keeps its new text, so restore it from version control"):
        if (change.path.read_bytes() if change.path.exists() else None) == change.new:
            shutil.move(backup, change.path)
