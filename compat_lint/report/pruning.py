"""The report of `prune`."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby

from compat_lint.fixes.leftovers import Leftover
from compat_lint.model.plan import Item, Plan, show_lines
from compat_lint.report.context import shown, to_json, version_or_null
from compat_lint.report.styled import Line, counted
from compat_lint.source import one_line, printable
from compat_lint.versions import show

COLOURS = {"remove": "green", "simplify": "cyan", "manual": "yellow", "keep": "dim"}


def _path(plan: Plan, path: str) -> str:
    return shown(plan.project.settings.root, path)


def _floors(plan: Plan) -> str:
    return ", ".join(f"{subject} {show(floor)}" for subject, floor in plan.floors.items())


def _totals(plan: Plan) -> str:
    counts = Counter(item.action for item in plan.items)
    return (
        f"{counts['remove']} to remove, {counts['simplify']} "
        f"to simplify, {counts['manual']} manual, "
        f"{counts['keep']} to keep; {counted(plan.dead_line_count(), 'dead line')}."
    )


def _details(item: Item) -> Iterator[tuple[str, str]]:
    if item.annotation and item.annotation.reason:
        yield "why", item.annotation.reason
    if item.annotation and item.annotation.advice:
        yield "advice", item.annotation.advice
    if item.stays:
        yield "stays", item.stays
    if item.dead_lines:
        yield "dead", show_lines(item.dead_lines)


def _sites(plan: Plan, leftover: Leftover) -> list[str]:
    return [f"{_path(plan, path)}:{line}" for path, line in leftover.sites]


def as_json(plan: Plan, leftovers: Sequence[Leftover]) -> str:
    items = [
        {
            "subject": item.subject or None,
            "path": _path(plan, item.path),
            "line": item.span.line,
            "end_line": item.span.end_line,
            "threshold": version_or_null(item.threshold),
            "action": item.action,
            "dead_lines": item.dead_lines,
            "reason": item.reason,
            "why": (item.annotation and item.annotation.reason) or None,
            "advice": (item.annotation and item.annotation.advice) or None,
        }
        for item in plan.items
    ]
    left = [
        {
            "kind": leftover.kind,
            "path": _path(plan, leftover.path),
            "line": leftover.line,
            "message": leftover.message,
            "advice": leftover.advice or None,
            "call_sites": _sites(plan, leftover),
        }
        for leftover in leftovers
    ]
    floors = {subject: show(floor) for subject, floor in plan.floors.items()}
    return to_json(
        floors=floors, items=items, leftovers=left, dead_line_count=plan.dead_line_count()
    )


def what_needs_a_person(plan: Plan, leftovers: Sequence[Leftover]) -> Iterator[Line]:
    """The part of the report that a patch does not show."""
    return text(plan, leftovers, ("manual",))


def text(
    plan: Plan, leftovers: Sequence[Leftover], actions: Collection[str] = COLOURS
) -> Iterator[Line]:
    listed = (item for item in plan.items if item.action in actions)
    for path, items in groupby(listed, lambda item: item.path):
        yield [(_path(plan, path), "bold")]
        for item in items:
            code = one_line(plan.project.text_at(path, item.span))[:100]
            yield [
                (f"{item.span.line:>6}  ", "blue"),
                (f"{item.action:<10}", COLOURS[item.action]),
                code,
            ]
            yield [" " * 18, item.reason]
            for label, detail in _details(item):
                yield [(f"{'':18}{label}: ", "dim"), detail]
        yield []
    if leftovers:
        yield [("Left for a person", "bold")]
        for leftover in leftovers:
            yield [
                "  ",
                (f"{_path(plan, leftover.path)}:{leftover.line}", "blue"),
                "  ",
                leftover.message,
            ]
            if leftover.advice:
                yield [("      advice: ", "dim"), leftover.advice]
            if leftover.sites:
                yield [("      used at: ", "dim"), ", ".join(_sites(plan, leftover))]
        yield []
    yield [(f"At {_floors(plan)}: ", "bold"), _totals(plan) if plan.items else "nothing to prune."]


def _escaped(text: str) -> str:
    """Text that stays text in a table on a code host: no markup, link, mention or reference."""
    escaped = re.sub(r"([\\`*_\[\]|~$!])", r"\\\1", printable(" ".join(text.split())))
    return escaped.translate({ord(char): f"&#{ord(char)};" for char in "&<>"}).replace(
        "@", "@&#8203;"
    )


def as_markdown(plan: Plan, leftovers: Sequence[Leftover]) -> str:
    lines = [
        f"## Raise the floor to {_floors(plan)}",
        "",
        _totals(plan) if plan.items else "Nothing to prune.",
    ]
    if plan.items:
        lines += ["", "| Place | Since | Action | Reason | Details |", "|---|---|---|---|---|"]
    for item in plan.items:
        details = "<br>".join(
            f"**{label}:** {_escaped(detail)}" for label, detail in _details(item)
        )
        place = _escaped(f"{_path(plan, item.path)}:{item.span.line}")
        since = f"{item.subject} {show(item.threshold)}" if item.threshold else ""
        lines.append(f"| {place} | {since} | {item.action} | {_escaped(item.reason)} | {details} |")
    if leftovers:
        lines += ["", "### Left for a person", ""]
    for leftover in leftovers:
        lines.append(
            f"- [ ] {_escaped(f'{_path(plan, leftover.path)}:{leftover.line}: {leftover.message}')}"
        )
        if leftover.advice:
            lines.append(f"  - Advice: {_escaped(leftover.advice)}")
        if leftover.sites:
            lines.append(f"  - Used at {_escaped(', '.join(_sites(plan, leftover)))}")
    return "\n".join(lines) + "\n"
