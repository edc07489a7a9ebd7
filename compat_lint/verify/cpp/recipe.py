"""How to read the headers of one subject: a file under rules/cpp/."""

from functools import cache
from pathlib import Path

from compat_lint.config import toml
from compat_lint.config.catalogue import DATA

FOLDER = DATA / "cpp"


class CppRecipe(toml.Section, frozen=True):
    signs: str
    global_names: str
    headers: str
    not_compiled: str
    build_dependent: str
    namespaces: tuple[str, ...] = ()
    first: tuple[str, ...] = ()
    defines: tuple[str, ...] = ()
    private_arms: str = "DOXYGEN"
    beside: dict[str, str] = {}  # noqa: RUF012 - msgspec copies the default
    overloads_in: str = ""
    lists_headers: bool = False
    follows_architecture: bool = False


@cache
def recipes() -> dict[str, CppRecipe]:
    """By subject."""
    paths = sorted(FOLDER.glob("*.toml"))
    return {path.stem: toml.convert(toml.read(path), CppRecipe, str(path)) for path in paths}


def index_path(subject: str) -> Path:
    return FOLDER / f"{subject}.index"
