"""Add or raise a subject's floor in the settings, and leave every other byte as it is."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from compat_lint.config import toml
from compat_lint.source import Edit

KEY = "min-supported"


def added_floor(text: str, subject: str, floor: str) -> list[Edit]:
    if (wanted := toml.parse(text)) is None:
        return []
    table = _settings_in(wanted)
    if isinstance(old := table.get(KEY, {}), str):
        return []  # only a person knows which subject a bare floor is for
    table[KEY] = old | {subject: floor}
    return _first_giving(wanted, text, _candidates(text, f'{toml.key(subject)} = "{floor}"'))


def raised_floor(text: str, subject: str, floor: str) -> list[Edit]:
    if (wanted := toml.parse(text)) is None:
        return []
    table = _settings_in(wanted)
    holder, key = (table, KEY) if isinstance(table[KEY], str) else (table[KEY], subject)
    if key not in holder:
        return []
    spellings = re.finditer(re.escape(holder[key]), text)
    holder[key] = floor
    return _first_giving(wanted, text, (Edit(*match.span(), floor) for match in spellings))


def _settings_in(document: dict[str, Any]) -> dict[str, Any]:
    table: dict[str, Any] = document.get("tool", {}).get("compat-lint", document)
    return table


def _first_giving(wanted: dict[str, Any], text: str, candidates: Iterable[Edit]) -> list[Edit]:
    """The first edit after which the file means just that, if there is one."""
    for edit in candidates:
        if toml.parse(text[: edit.start] + edit.text + text[edit.end :]) == wanted:
            return [edit]
    return []


def _candidates(text: str, pair: str) -> Iterator[Edit]:
    """Each pattern's group `at` is replaced. TOML has many ways to write one table."""
    newline = "\r\n" if "\r\n" in text else "\n"
    line, end = f"{KEY} = {{ {pair} }}", r"[^\r\n]*(?P<at>)"
    assigned = rf"""{KEY}["']?[ \t]*=[ \t]*"""
    for pattern, new in (
        (rf"{assigned}(?P<at>\{{\s*\}})", f"{{ {pair} }}"),
        (rf"{assigned}\{{[^}}]*?(?P<at>)\s*\}}", f", {pair}"),
        (rf"^[ \t]*\[.*{KEY}{end}", f"{newline}{pair}"),
        (rf"^(?P<indent>[ \t]*){KEY}\.{end}", rf"{newline}\g<indent>{KEY}.{pair}"),
        (rf'(?P<at>#[ \t]*{assigned}(\{{.*"X\.Y" *\}}|"X\.Y"))', line),  # as `init` writes it
        (rf"^(?P<indent>[ \t]*)subjects\b{end}", rf"{newline}\g<indent>{line}"),
        (rf"^[ \t]*\[tool\.compat-lint\]{end}", f"{newline}{line}"),
        (r"\A((#.*\n)+\r?\n)?(?P<at>)", f"{line}{newline}"),
        (r"^(?P<at>)\[tool\.compat-lint\.", f"[tool.compat-lint]{newline}{line}{newline * 2}"),
    ):
        for match in re.finditer(pattern, text, re.MULTILINE):
            yield Edit(*match.span("at"), match.expand(new))
