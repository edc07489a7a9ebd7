"""The facts of the last run. Any fault in reading or writing them only costs time."""

import os
import sys
import zlib
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

import compat_lint
from compat_lint.config.helpers import shipped
from compat_lint.config.settings import Settings
from compat_lint.facts import Binding, FileFacts, Patch
from compat_lint.workspace.files import Listing

T = TypeVar("T")


class Snapshot(msgspec.Struct):
    listing: Listing
    files: dict[str, FileFacts] = {}
    providers: set[str] = set()
    python_words: set[str] = set()
    bindings: set[Binding] = set()  # those whose patches have been searched for
    patches: dict[str, list[Patch]] = {}  # by the file that makes them
    versioned: set[str] = set()
    wanted: set[str] = set()
    macros: str = "[{}, {}]"  # JSON, decoded only if a C++ file has changed


class Cache:
    """One file for each project. It opens with the key, and a checksum of the rest."""

    def __init__(self, settings: Settings, suffix: str = "", also: object = None) -> None:
        home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
        folder = os.environ.get("COMPAT_LINT_CACHE_DIR") or os.path.join(home, "compat-lint")
        self.path = Path(folder, f"{zlib.crc32(os.fsencode(settings.root)):08x}{suffix}.msgpack")
        key = (
            settings.root,
            settings.options,
            settings.named,
            sorted(settings.installed),
            settings.known_subjects,
            shipped(),
            sys.version,
            _own_code(),
            also,
        )
        self.key = ascii(key).encode()

    def load(self) -> Snapshot | None:
        return self.read(Snapshot)

    def read(self, kind: type[T]) -> T | None:
        with suppress(OSError, msgspec.DecodeError, UnicodeDecodeError):
            data = self.path.read_bytes()
            body = data[len(self.key) + 4 :]
            if data.startswith(self.key + _checksum(body)):
                return msgspec.msgpack.decode(body, type=kind)
        return None

    def save(self, snapshot: msgspec.Struct) -> None:
        draft = self.path.with_suffix(f".{os.getpid()}.tmp")
        with suppress(OSError, UnicodeEncodeError, OverflowError):
            body = msgspec.msgpack.encode(snapshot)
            self.path.parent.mkdir(parents=True, exist_ok=True)
            try:
                draft.write_bytes(self.key + _checksum(body) + body)
                draft.replace(self.path)
            finally:
                draft.unlink(missing_ok=True)


def _checksum(body: bytes) -> bytes:
    return zlib.crc32(body).to_bytes(4, "big")


def _own_code() -> tuple[str, int]:
    """Two installs from git can differ under one version number."""
    newest = 0
    for folder, _, names in os.walk(os.path.dirname(compat_lint.__file__)):
        paths = (os.path.join(folder, name) for name in names if name.endswith(".py"))
        newest = max(newest, *(os.stat(path).st_mtime_ns for path in paths), 0)
    return compat_lint.__version__, newest
