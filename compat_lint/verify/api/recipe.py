"""How to read the releases of one subject: a file under rules/api/."""

from functools import cache
from pathlib import Path

from compat_lint.config import toml
from compat_lint.config.catalogue import DATA

FOLDER = DATA / "api"


class Recipe(toml.Section, frozen=True):
    distribution: str
    package: str
    header_roots: tuple[str, ...] = ()
    header_folders: tuple[str, ...] = ()
    also_installed: tuple[str, ...] = ()
    not_installed: tuple[str, ...] = ()
    not_imported: str = "__main__"
    build_dependent: tuple[str, ...] = ()
    build_dependent_headers: str = ""
    portable: tuple[str, ...] = ()
    always_true: tuple[str, ...] = ()
    operators: tuple[str, ...] = ()
    closed: tuple[str, ...] = ()

    @property
    def roots(self) -> set[str]:
        """How the subject's names begin."""
        return {self.package, *(f"<{folder}" for folder in self.header_folders)}


@cache
def recipes() -> dict[str, Recipe]:
    """By subject."""
    paths = sorted(FOLDER.glob("*.toml"))
    return {path.stem: toml.convert(toml.read(path), Recipe, str(path)) for path in paths}


@cache
def every_root() -> frozenset[str]:
    return frozenset(root for recipe in recipes().values() for root in recipe.roots)


def index_path(subject: str) -> Path:
    return FOLDER / f"{subject}.index"
