"""Get wheels through pip, so that the user's index, proxy and credentials apply.

Only wheels are asked for, so nothing is built. They are read as they are, and never unpacked.
"""

import os
import re
import sys
import time
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from compat_lint import versions
from compat_lint.config.packages import normalised
from compat_lint.errors import UserError

LISTING_SECONDS = 3600  # after which the index is asked again for new releases
LARGE_WHEEL = 30_000_000  # bytes. Of a larger one, only the Python files are kept

THIS_MACHINE = "this"  # in place of the tag of a wheel that pip takes unasked
NO_WHEEL = ""

# In pip's log, which unlike its result has the files for other Pythons and platforms too.
_LINK = re.compile(
    r"(?m)(Found link|Skipping link:(?! yanked)).*?/([^/\s]+)(\.whl|\.tar\.gz|\.zip)\b"
)
_SECRETS = re.compile(r"(?<=://)[^/\s]*@|(?<=\S)\?\S+")


class DownloadError(Exception):
    """What pip said, without credentials."""


class Said(NamedTuple):
    output: str
    error: str  # empty if pip succeeded


class Wheels:
    """The published wheels of one distribution, kept in a folder."""

    def __init__(self, distribution: str, folder: Path) -> None:
        self.distribution = normalised(distribution)
        self.folder = folder / self.distribution
        self._tags: dict[str, str] = {}

    def releases(self) -> dict[str, bool]:
        """The final releases that are not yanked, in order, and whether each has a wheel."""
        settings = sorted(each for each in os.environ.items() if each[0].startswith("PIP_"))
        key = zlib.crc32(ascii((settings, sys.version)).encode())
        path = self.folder / f"releases-{key:08x}.json"
        with suppress(OSError, msgspec.DecodeError):
            if 0 <= time.time() - path.stat().st_mtime < LISTING_SECONDS:
                self._tags = msgspec.json.decode(path.read_bytes(), type=dict[str, str])
        if not self._tags:
            self._tags = self._listed()
            self._save(path, lambda draft: draft.write_bytes(msgspec.json.encode(self._tags)))
        return {version: tag != NO_WHEEL for version, tag in self._tags.items()}

    def _listed(self) -> dict[str, str]:
        """Each release with the tag of its best wheel."""
        said = _pip("index", "versions", "-vv", self.distribution)
        tags: dict[str, list[str]] = defaultdict(list)
        for verdict, stem, suffix in _LINK.findall(said.output):
            if suffix == ".whl" and stem.count("-") >= 4:
                name, version, *_, python, abi, platform = stem.split("-")
                tag = THIS_MACHINE if verdict == "Found link" else f"{python}-{abi}-{platform}"
            else:
                (name, _, version), tag = stem.rpartition("-"), NO_WHEEL
            version = re.split(r"\+|%2B", version)[0]
            if normalised(name) == self.distribution and versions.parse(version):
                tags[version].append(tag)
        if not tags:
            raise DownloadError(said.error or "pip lists no final release")
        in_order = sorted(tags, key=lambda version: (versions.parse(version) or (), version))
        return {version: max(tags[version], key=_preference) for version in in_order}

    def fetch(self, version: str) -> Path:
        path = self.folder / f"{version}.zip"
        if not zipfile.is_zipfile(path):
            self._save(path, lambda draft: self._download(version, draft))
        return path

    def _download(self, version: str, draft: Path) -> None:
        options = ["--no-deps", "--only-binary=:all:", f"--dest={draft.parent}"]
        if self._tags[version] != THIS_MACHINE:
            python, abi, platform = (part.split(".")[-1] for part in self._tags[version].split("-"))
            options += [f"--implementation={python[:2]}", f"--python-version={python[2:]}"]
            options += [f"--abi={abi}", f"--platform={platform}"]
        if error := _pip("download", *options, f"{self.distribution}=={version}").error:
            raise DownloadError(error)
        wheel = next(draft.parent.glob("*.whl"))
        if wheel.stat().st_size > LARGE_WHEEL:
            _copy_sources(wheel, draft)
        else:
            wheel.rename(draft)

    def _save(self, path: Path, write: Callable[[Path], object]) -> None:
        """All or nothing, since another run may be reading the folder."""
        import tempfile

        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
                write(Path(scratch, "draft"))
                Path(scratch, "draft").replace(path)
        except OSError as error:
            raise UserError(f"cannot write {path}: {error.strerror}") from error


def _preference(tag: str) -> tuple[bool, ...]:
    return tag == THIS_MACHINE, tag != NO_WHEEL, "linux" in tag, "x86_64" in tag, "cp3" in tag


def _pip(*args: str) -> Said:
    """`-I` keeps a `pip.py` of the project's from being run."""
    import subprocess

    command = [sys.executable, "-I", "-m", "pip", "--no-input", "--disable-pip-version-check"]
    result = subprocess.run(
        [*command, *args, "--ignore-requires-python"],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        env={**os.environ, "PIP_QUIET": "0"},
        check=False,
    )
    if not result.returncode:
        return Said(result.stdout, "")
    lines = result.stderr.strip().splitlines() or ["pip failed"]
    error = next((line for line in lines if line.startswith("ERROR: ")), lines[-1])
    return Said(result.stdout, _SECRETS.sub("", error.removeprefix("ERROR: "))[:300])


def _copy_sources(wheel: Path, target: Path) -> None:
    """Of any other file only the name counts, so it is kept empty."""
    with (
        zipfile.ZipFile(wheel) as whole,
        zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as copy,
    ):
        for name in whole.namelist():
            is_read = name.endswith((".py", ".pyi", "/METADATA"))
            copy.writestr(name, whole.read(name) if is_read else b"")
