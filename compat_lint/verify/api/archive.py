"""The files of one release, in a wheel or an installed folder."""

import os
import re
import zipfile
import zlib
from collections.abc import Callable, Collection
from pathlib import Path

from compat_lint import versions
from compat_lint.errors import UserError
from compat_lint.verify.api.recipe import Recipe, recipes

_METADATA_VERSION = re.compile(rb"(?m)^Version: *(\S+)")
_SOURCE_VERSION = re.compile(rb"""(?m)^(?:__version__|full_version)\b[^=\n]*= *["']([^"']+)""")
_RELEASE = re.compile(r"\d{1,6}(\.\d{1,6}){1,2}")


class Archive:
    """`paths` start above the package, as in `torch/nn/__init__.py`."""

    def __init__(self, location: Path) -> None:
        self.location = location
        self._read: Callable[[str], bytes]
        self.paths = self._open_folder() if location.is_dir() else self._open_wheel()
        held = [name for name, r in recipes().items() if f"{r.package}/__init__.py" in self.paths]
        if not held:
            raise self.error(f"it holds no package named {' or '.join(_packages())}")
        self.subject = "torch" if "torch" in held else held[0]
        self.recipe: Recipe = recipes()[self.subject]
        self.version_text = self._version()
        if not (release := _RELEASE.match(self.version_text)):
            raise self.error(f"cannot tell which release of {self.subject} it is")
        self.version = versions.normal(versions.parse(release[0]) or ())
        is_pre = re.match(r"a|b|rc", self.version_text[release.end() :])
        self.stage = "pre" if is_pre else "dev" if ".dev" in self.version_text else "release"

    def error(self, reason: str) -> UserError:
        return UserError(f"cannot read a release from {self.location}: {reason}")

    def _open_wheel(self) -> Collection[str]:
        try:
            wheel = zipfile.ZipFile(self.location)
        except OSError as error:
            raise self.error(error.strerror or str(error)) from error
        except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
            raise self.error("it is neither a folder nor a whole wheel") from error
        self._read = wheel.read
        return set(wheel.namelist())

    def _open_folder(self) -> Collection[str]:
        """The package's own folder, the one that holds it, or a virtual environment."""
        folder = self.location.resolve()
        is_package = folder.name in _packages() and (folder / "__init__.py").is_file()
        sites = sorted(folder.glob("[Ll]ib/**/site-packages")) * (folder / "pyvenv.cfg").is_file()
        base = folder.parent if is_package else sites[0] if sites else folder
        self._read = lambda path: (base / path).read_bytes()
        paths = {f"{path.parent.name}/METADATA" for path in base.glob("*.dist-info/METADATA")}
        for package in [folder.name] if is_package else _packages():
            for inner, _, names in os.walk(base / package):
                prefix = Path(inner).relative_to(base).as_posix()
                paths.update(f"{prefix}/{name}" for name in names)
        return paths

    def read(self, path: str) -> bytes:
        try:
            return self._read(path)
        except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
            raise self.error(f"{path} is damaged or cannot be opened") from error

    def _version(self) -> str:
        package = self.recipe.package
        metadata = re.compile(rf"{self.recipe.distribution}(_gpu)?-[^/]*\.dist-info/METADATA")
        sources = [f"{package}/{name}.py" for name in ("version", "version/__init__", "__init__")]
        for pattern, paths in (
            (_METADATA_VERSION, sorted(filter(metadata.fullmatch, self.paths))),
            (_SOURCE_VERSION, [path for path in sources if path in self.paths]),
        ):
            for path in paths:
                if match := pattern.search(self.read(path)):
                    return match[1].decode(errors="replace")
        return ""


def _packages() -> list[str]:
    return [recipe.package for recipe in recipes().values()]
