"""TOML files as validated structures, with errors that a person can act on."""

import re
import sys
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from compat_lint.errors import UserError, suggestion

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

T = TypeVar("T", bound=msgspec.Struct)


class Section(msgspec.Struct, frozen=True, rename="kebab", forbid_unknown_fields=True):
    """The base of everything that is written in TOML."""


def read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8, which TOML requires") from error
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"{path} is not valid TOML: {error}") from error


def parse(text: str) -> dict[str, Any] | None:
    try:
        return tomllib.loads(re.sub(r"\r\n?", "\n", text))  # as reading a file does
    except tomllib.TOMLDecodeError:
        return None


def key(name: str) -> str:
    return name if re.fullmatch(r"[\w-]+", name, re.ASCII) else f'"{name}"'


def convert(data: object, kind: type[T], where: str) -> T:
    try:
        return msgspec.convert(data, kind)
    except msgspec.ValidationError as error:
        if unknown := re.search(r"unknown field `(.*?)`", str(error), re.DOTALL):
            keys = [field.encode_name for field in msgspec.structs.fields(kind)]
            problem = f"unknown key '{unknown[1]}'{suggestion(unknown[1], keys)}"
        else:
            problem = str(error).replace("`$.", "`").replace(" - at", " at").replace("[...]", "")
            problem += '; a version needs quotes, as in "2.10"' if "got `float`" in problem else ""
        raise UserError(f"{where}: {problem}") from error
