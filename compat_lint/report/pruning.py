"""The report of `prune`."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import groupby
from pathlib import Path

from compat_lint.model.items import Item
from compat_lint.model.lines import show_lines
from compat_lint.prune.leftovers import Leftover
from compat_lint.prune.rounds import Pruned
from compat_lint.refusals import Obstacle
from compat_lint.report.context import shown, to_json, version_or_null
from compat_lint.report.styled import Line, counted
from compat_lint.source import one_line, printable
from compat_lint.versions import show

COLOURS = {"remove": "green", "simplify": "cyan", "manual": "yellow", "keep": "dim"}
_FOR_THOROUGH = (
    Obstacle.THOROUGH, Obstacle.MARK, Obstacle.SKIPPED, Obstacle.COMMENTS, Obstacle.DECORATOR,
    Obstacle.PATCHED,
)  # fmt: skip


def _floors(pruned: Pruned) -> str:
    return ", ".join(f"{subject} {show(floor)}" for subject, floor in pruned.floors.items())


def _totals(pruned: Pruned) -> str:
    counts = Counter(item.action for item in pruned.items)
    return (
        f"{counts['remove']} to remove, {counts['simplify']} "
        f"to simplify, {counts['manual']} manual, "
        f"{counts['keep']} to keep; {counted(pruned.dead_line_count, 'dead line')}."
    )


def _details(item: Item) -> Iterator[tuple[str, str]]:
    if item.annotation and item.annotation.reason:
        yield "why", item.annotation.reason
    if item.annotation and item.annotation.advice:
        yield "advice", item.annotation.advice
    if item.stays or item.staying_lines:
        yield "stays", item.stays or show_lines(item.staying_lines)
    if item.dead_lines:
        yield "dead", show_lines(item.dead_lines)


def _sites(root: Path, leftover: Leftover) -> list[str]:
    return [f"{shown(root, path)}:{line}" for path, line in leftover.sites]


def _removed(root: Path, pruned: Pruned) -> Iterator[tuple[str, str]]:
    for kind, name, path, line in pruned.removed:
        place = shown(root, path)
        yield (place, "the file") if kind == "file" else (f"{place}:{line}", f"the {kind} {name}")


def _closing(pruned: Pruned) -> Iterator[str]:
    """What was raised, and what to do next."""
    yield from pruned.raised
    if any(item.is_edit for item in pruned.items):
        yield "Run the project's formatter on the result."
    if pruned.is_thorough:
        return
    kinds = Counter(leftover.kind for leftover in pruned.leftovers)
    obstacles = (getattr(item.reason, "obstacle", None) for item in pruned.items)
    counts = {
        "settled flag": pruned.flag_count,
        "manual check": sum(obstacle in _FOR_THOROUGH for obstacle in obstacles),
        "orphan": kinds["unused"],
        "wrapper": kinds["wrapper"],
        "guard": kinds["guard"],
    }
    if found := [counted(count, noun) for noun, count in counts.items() if count]:
        yield f"--thorough would also take on {', '.join(found)}, and what those leave unused."


def as_json(root: Path, pruned: Pruned) -> str:
    items = [
        {
            "subject": item.subject or None,
            "path": shown(root, item.path),
            "line": item.span.line,
            "end_line": item.span.end_line,
            "threshold": version_or_null(item.threshold),
            "action": item.action,
            "dead_lines": item.dead_lines,
            "reason": str(item.reason),
            "why": (item.annotation and item.annotation.reason) or None,
            "advice": (item.annotation and item.annotation.advice) or None,
        }
        for item in pruned.items
    ]
    left = [
        {
            "kind": leftover.kind,
            "path": shown(root, leftover.path),
            "line": leftover.line,
            "message": leftover.message,
            "advice": leftover.advice or None,
            "call_sites": _sites(root, leftover),
        }
        for leftover in pruned.leftovers
    ]
    floors = {subject: show(floor) for subject, floor in pruned.floors.items()}
    removed = [
        {"kind": kind, "name": name, "path": shown(root, path), "line": line}
        for kind, name, path, line in pruned.removed
    ]
    return to_json(
        floors=floors,
        items=items,
        leftovers=left,
        dead_line_count=pruned.dead_line_count,
        removed=removed,
        raised=pruned.raised,
    )


def what_needs_a_person(root: Path, pruned: Pruned) -> Iterator[Line]:
    """The part of the report that a patch does not show."""
    return text(root, pruned, ("manual",))


def text(root: Path, pruned: Pruned, actions: Collection[str] = COLOURS) -> Iterator[Line]:
    listed = (item for item in pruned.items if item.action in actions)
    for path, items in groupby(listed, lambda item: item.path):
        yield [(shown(root, path), "bold")]
        for item in items:
            code = one_line(item.code)[:100]
            yield [
                (f"{item.span.line:>6}  ", "blue"),
                (f"{item.action:<10}", COLOURS[item.action]),
                code,
            ]
            yield [" " * 18, str(item.reason)]
            for label, detail in _details(item):
                yield [(f"{'':18}{label}: ", "dim"), detail]
        yield []
    if pruned.removed:
        yield [("Public names, files and tests that go", "bold")]
        for place, what in _removed(root, pruned):
            yield ["  ", (place, "blue"), "  ", what]
        yield []
    if pruned.leftovers:
        yield [("Left for a person", "bold")]
        for leftover in pruned.leftovers:
            yield [
                "  ",
                (f"{shown(root, leftover.path)}:{leftover.line}", "blue"),
                "  ",
                leftover.message,
            ]
            if leftover.advice:
                yield [("      advice: ", "dim"), leftover.advice]
            if leftover.sites:
                yield [("      used at: ", "dim"), ", ".join(_sites(root, leftover))]
        yield []
    yield [
        (f"At {_floors(pruned)}: ", "bold"),
        _totals(pruned) if pruned.items else "nothing to prune.",
    ]
    yield from ([sentence] for sentence in _closing(pruned))


def _escaped(text: str) -> str:
    """Text that stays text in a table on a code host: no markup, link, mention or reference."""
    escaped = re.sub(r"([\\`*_\[\]|~$!])", r"\\\1", printable(" ".join(text.split())))
    escaped = re.sub(r"(?i)(@|#(?=\d)|\bGH-(?=\d)|:(?=//)|\bwww(?=\.))", "\\1\u200b", escaped)
    return escaped.translate({ord(char): f"&#{ord(char)};" for char in "&<>\u200b"})


def as_markdown(root: Path, pruned: Pruned) -> str:
    lines = [
        f"## Raise the floor to {_floors(pruned)}",
        "",
        _totals(pruned) if pruned.items else "Nothing to prune.",
    ]
    if pruned.items:
        lines += ["", "| Place | Since | Action | Reason | Details |", "|---|---|---|---|---|"]
    for item in pruned.items:
        details = "<br>".join(
            f"**{label}:** {_escaped(detail)}" for label, detail in _details(item)
        )
        place = _escaped(f"{shown(root, item.path)}:{item.span.line}")
        since = f"{item.subject} {show(item.threshold)}" if item.threshold else ""
        lines.append(
            f"| {place} | {since} | {item.action} | {_escaped(str(item.reason))} | {details} |"
        )
    if pruned.removed:
        lines += ["", "### Public names, files and tests that go", ""]
        lines += [f"- {_escaped(f'{place}: {what}')}" for place, what in _removed(root, pruned)]
    if pruned.leftovers:
        lines += ["", "### Left for a person", ""]
    for leftover in pruned.leftovers:
        lines.append(
            f"- [ ] {_escaped(f'{shown(root, leftover.path)}:{leftover.line}: {leftover.message}')}"
        )
        if leftover.advice:
            lines.append(f"  - Advice: {_escaped(leftover.advice)}")
        if leftover.sites:
            lines.append(f"  - Used at {_escaped(', '.join(_sites(root, leftover)))}")
    lines += [line for sentence in _closing(pruned) for line in ("", _escaped(sentence))]
    return "\n".join(lines) + "\n"
