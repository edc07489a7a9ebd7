"""The files of one release, in a wheel, an installed folder or a source checkout."""

import os
import re
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterable
from functools import cached_property
from pathlib import Path

from compat_lint import versions
from compat_lint.config import packages, toml
from compat_lint.config.settings import matcher
from compat_lint.errors import UserError
from compat_lint.index.python.modules import SOURCE_FOLDERS
from compat_lint.verify.api.recipe import Recipe
from compat_lint.verify.api.series import UNNUMBERED, Edition

_METADATA = re.compile(r"([^/-]+)-[^/]*\.dist-info/METADATA")
_METADATA_VERSION = re.compile(rb"(?m)^Version: *(\S+)")
_SOURCE_VERSION = re.compile(rb"""(?m)^(?:__version__|full_version)\b[^=\n]*= *["'](\d[^"']*)""")
_RELEASE = re.compile(r"\d{1,6}(\.\d{1,6}){1,3}")
_BESIDE_A_PACKAGE = ("test", "tests", "benchmarks", "docs", "examples", "scripts", "tools")
_BUILD_FILES = ("pyproject.toml", "setup.py", "setup.cfg")


class Location:
    """What --against names. It may hold several packages, as an environment does."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.wheel: zipfile.ZipFile | None = None
        folder = path.resolve()
        self.is_package = (folder / "__init__.py").is_file()
        self.top = folder.parent if self.is_package else folder
        self.is_checkout = any((self.top / name).is_file() for name in _BUILD_FILES)
        self.bases = [self.top]  # the folders that packages lie in
        if not path.is_dir():
            self.wheel = self._open_wheel()
        elif (folder / "pyvenv.cfg").is_file():
            self.bases = sorted(folder.glob("[Ll]ib/**/site-packages"))[:1]
        elif not self.is_package:
            self.bases += [folder / name for name in SOURCE_FOLDERS]

    def error(self, reason: str) -> UserError:
        return UserError(f"cannot read a release from {self.path}: {reason}")

    def _open_wheel(self) -> zipfile.ZipFile:
        try:
            return zipfile.ZipFile(self.path)
        except OSError as error:
            raise self.error(error.strerror or str(error)) from error
        except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
            raise self.error("it is neither a folder nor a whole wheel") from error

    @cached_property
    def packages(self) -> list[str]:
        """The top-level packages that it holds."""
        if self.wheel:
            found = (re.fullmatch(r"(\w+)/__init__\.py", name) for name in self.wheel.namelist())
            return sorted(match[1] for match in found if match)
        if self.is_package:
            return [self.path.resolve().name]
        return sorted({each.parent.name for b in self.bases for each in b.glob("*/__init__.py")})

    @cached_property
    def project(self) -> dict[str, object]:
        """The table `[project]` of a checkout."""
        file = self.top / "pyproject.toml"
        table = toml.read(file).get("project") if not self.wheel and file.is_file() else None
        return table if isinstance(table, dict) else {}

    def own_package(self) -> str:
        """The package that a wheel, a checkout or a package's folder is of."""
        if self.is_package:
            return self.packages[0]
        if self.wheel:
            found = (_METADATA.fullmatch(name) for name in self.wheel.namelist())
            name = next((match[1] for match in found if match), "")
        else:
            name = str(self.project.get("name", self.top.name)) if self.is_checkout else ""
        if name and packages.module_of(packages.normalised(name)) in self.packages:
            return name
        candidates = [each for each in self.packages if each not in _BESIDE_A_PACKAGE]
        return candidates[0] if name and len(candidates) == 1 else ""


class Archive:
    """One package of a location. `paths` start above it, as in `torch/nn/__init__.py`."""

    def __init__(self, location: Location, recipe: Recipe) -> None:
        self.location = location
        self.recipe = recipe
        self._read: Callable[[str], bytes]
        if location.wheel:
            self._read = location.wheel.read
            self.paths: Collection[str] = set(location.wheel.namelist())
        else:
            self.paths = self._open_folder()

    def _open_folder(self) -> Collection[str]:
        package, bases = self.recipe.package, self.location.bases
        base = next((b for b in bases if (b / package / "__init__.py").is_file()), bases[0])
        self._read = lambda path: (base / path).read_bytes()
        paths = {f"{path.parent.name}/METADATA" for path in base.glob("*.dist-info/METADATA")}
        for inner, _, names in os.walk(base / package):
            prefix = Path(inner).relative_to(base).as_posix()
            paths.update(f"{prefix}/{name}" for name in names)
        self._prefix = base.relative_to(self.location.top).as_posix()
        return paths

    def read(self, path: str) -> bytes:
        try:
            return self._read(path)
        except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
            raise self.location.error(f"{path} is damaged or cannot be opened") from error

    def may_be_built(self, stem: str) -> bool:
        """Whether a checkout may lack a module only because its build makes it."""
        if self.location.wheel or not self.location.is_checkout:
            return False
        if stem.rpartition("/")[2] in ("version", "_version"):
            return True
        path = os.path.normpath(f"{self._prefix}/{stem}")
        return self._is_ignored(f"{path}.py") or self._is_ignored(f"{path}/__init__.py")

    @cached_property
    def _is_ignored(self) -> Callable[[str], bool]:
        file = self.location.top / ".gitignore"
        return matcher(file.read_text("utf-8", "replace").splitlines() if file.is_file() else [])

    @cached_property
    def edition(self) -> Edition:
        text = next(filter(None, self._version_texts()), "")
        if not (release := _RELEASE.match(text)):
            if self.location.is_checkout and not self.location.wheel:
                return Edition(UNNUMBERED, f"at {self.location.path}")
            raise self.location.error(f"cannot tell which release of {self.recipe.package} it is")
        is_pre = re.match(r"a|b|rc", text[release.end() :])
        stage = "pre" if is_pre else "dev" if ".dev" in text else "release"
        return Edition(versions.normal(versions.parse(release[0]) or ()), text, stage)

    def _version_texts(self) -> Iterable[str]:
        package, location = self.recipe.package, self.location
        own = {re.sub(r"[-.]", "_", self.recipe.distribution).lower(), package}
        for path in sorted(self.paths):
            if (match := _METADATA.fullmatch(path)) and (
                location.wheel or match[1].lower().removesuffix("_gpu") in own
            ):
                yield _found(_METADATA_VERSION, self.read(path))
        yield str(location.project.get("version", ""))
        for name in ("version", "version/__init__", "_version", "__init__"):
            if f"{package}/{name}.py" in self.paths:
                yield _found(_SOURCE_VERSION, self.read(f"{package}/{name}.py"))
        if not location.wheel and (file := location.top / "version.txt").is_file():
            yield file.read_text("utf-8", "replace").strip()


def _found(pattern: re.Pattern[bytes], data: bytes) -> str:
    match = pattern.search(data)
    return match[1].decode(errors="replace") if match else ""
