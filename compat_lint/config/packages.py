"""The names of distributions, and the distributions that a project requires."""

import re
from functools import cache, lru_cache
from pathlib import Path

from compat_lint.config import toml
from compat_lint.config.catalogue import DATA

_NAME = re.compile(r"\s*([A-Za-z\d][\w.-]*)", re.ASCII)
_STRINGS = r"""((?:\s*(?:#.*\n|"[^"\n]*"\s*,|'[^'\n]*'\s*,))*\s*(?:"[^"\n]*"|'[^'\n]*')?)\s*"""
_CFG_LIST = re.compile(r"(?m)^install[-_]requires[ \t]*[=:](.*(?:\n(?:[ \t#].*|$))*)")


@lru_cache(maxsize=1024)
def normalised(distribution: str) -> str:
    return re.sub(r"[-_.]+", "-", distribution).lower()


def name_in(requirement: str) -> str:
    """`flash-attn` for `flash_attn >= 2.5`."""
    match = _NAME.match(requirement)
    return normalised(match[1]) if match else ""


@cache
def _import_names() -> dict[str, str]:
    return toml.read(DATA / "packages.toml")


def module_of(distribution: str) -> str:
    return _import_names().get(distribution, distribution.replace("-", "_"))


def distributions_of(name: str) -> list[str]:
    """Those that are imported as a module is, given either name. The usual one comes first."""
    module = module_of(normalised(name))
    listed = [each for each, theirs in _import_names().items() if theirs in (module, name)]
    return listed or [normalised(name)]


def pyproject_dependencies(root: Path) -> list[str] | None:
    """The requirements under `[project]`, if it lists any."""
    file = root / "pyproject.toml"
    project = toml.read(file).get("project") if file.is_file() else None
    listed = project.get("dependencies") if isinstance(project, dict) else None
    return [text for text in listed if isinstance(text, str)] if isinstance(listed, list) else None


def required(root: Path) -> tuple[str, list[str]]:
    """The file with the requirements that hold wherever the project runs, and those."""
    path, listed = _requirements(root)
    return path, [text.strip() for text in listed if name_in(text) and ";" not in text]


def _requirements(root: Path) -> tuple[str, list[str]]:
    """requirements.txt counts only where the packaging has no list of its own."""
    if (listed := pyproject_dependencies(root)) is not None:
        return "pyproject.toml", listed
    match = _CFG_LIST.search(_text(root / "setup.cfg"))
    if match and match[1].strip() != "file: requirements.txt":
        return "setup.cfg", _lines(match[1])
    script = _text(root / "setup.py")
    if match := re.search(rf"install_requires\s*=\s*\[{_STRINGS}\]\s*[,)]", script):
        return "setup.py", [m[2] for m in re.finditer(r"""#.*|(["'])(.*?)\1""", match[1]) if m[2]]
    is_built_by_code = "install_requires" in script and "requirements.txt" not in script
    return "requirements.txt", [] if is_built_by_code else _lines(_text(root / "requirements.txt"))


def _lines(text: str) -> list[str]:
    return [line.partition("#")[0] for line in text.splitlines()]


def _text(file: Path) -> str:
    """Nothing, if it cannot be read: then fewer packages count as installed."""
    try:
        return file.read_text(encoding="utf-8-sig", errors="replace")
    except OSError:
        return ""
