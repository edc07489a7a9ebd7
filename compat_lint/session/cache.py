"""The facts of the last run. Any fault in reading or writing them only costs time."""

import os
import sys
import zlib
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import msgspec

import compat_lint
from compat_lint.config.catalogue import DATA
from compat_lint.config.settings import Settings
from compat_lint.facts import FileFacts, Language
from compat_lint.session.records import CppRecord, PatchRecord, PythonRecord
from compat_lint.workspace.files import Listing

T = TypeVar("T")


class Snapshot(msgspec.Struct, dict=True):
    """The record of a language is unpacked only if one of its files has changed."""

    listing: Listing
    files: dict[Language, list[FileFacts]] = {}
    patches: PatchRecord = msgspec.field(default_factory=PatchRecord)
    packed: dict[str, bytes] = {}

    @cached_property
    def python(self) -> PythonRecord:
        return self._unpacked("python", PythonRecord)

    @cached_property
    def cpp(self) -> CppRecord:
        return self._unpacked("cpp", CppRecord)

    def _unpacked(self, name: str, kind: type[T]) -> T:
        data = self.packed.get(name)
        return msgspec.msgpack.decode(data, type=kind) if data else kind()

    def pack(self) -> "Snapshot":
        self.packed |= {name: msgspec.msgpack.encode(record) for name, record in vars(self).items()}
        return self


class Cache:
    """It opens with the key, and a checksum of the rest.

    A project has a file for each set of named subjects, so that `list` does not evict `check`.
    """

    def __init__(self, settings: Settings, suffix: str = "", also: object = None) -> None:
        home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
        folder = os.environ.get("COMPAT_LINT_CACHE_DIR") or os.path.join(home, "compat-lint")
        kind = ascii((settings.root, settings.named, settings.is_thorough))
        self.path = Path(folder, f"{zlib.crc32(kind.encode()):08x}{suffix}.msgpack")
        key = (
            settings.root,
            settings.options,
            settings.named,
            settings.environment,
            settings.known_subjects,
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

    def save(self, data: msgspec.Struct) -> None:
        draft = self.path.with_suffix(f".{os.getpid()}.tmp")
        with suppress(OSError, UnicodeEncodeError, OverflowError):
            body = msgspec.msgpack.encode(data.pack() if isinstance(data, Snapshot) else data)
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
    newest = (DATA / "helpers.toml").stat().st_mtime_ns
    folders = [os.path.dirname(compat_lint.__file__)]
    for entry in (entry for folder in folders for entry in os.scandir(folder)):
        if entry.name.endswith(".py"):
            newest = max(newest, entry.stat().st_mtime_ns)
        elif entry.name not in ("__pycache__", "rules") and entry.is_dir():
            folders.append(entry.path)
    return compat_lint.__version__, newest
