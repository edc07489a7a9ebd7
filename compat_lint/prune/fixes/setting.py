"""Add a subject's floor to the settings, and leave every other byte as it is."""

import re
from collections.abc import Iterator
from typing import Any

from compat_lint.config import toml
from compat_lint.source import Edit

KEY = "min-supported"


def added_floor(text: str, subject: str, floor: str) -> Edit | None:
    """The first edit after which the file means what it did, and has the floor too."""
    if (wanted := toml.parse(text)) is None:
        return None
    table: dict[str, Any] = wanted.get("tool", {}).get("compat-lint", wanted)
    if isinstance(old := table.get(KEY, {}), str):
        return None  # only a person knows which subject a bare floor is for
    table[KEY] = old | {subject: floor}
    for edit in _candidates(text, f'{toml.key(subject)} = "{floor}"'):
        if toml.parse(text[: edit.start] + edit.text + text[edit.end :]) == wanted:
            return edit
    return None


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
