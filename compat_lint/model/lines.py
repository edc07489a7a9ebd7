"""Ranges of lines, and those that a cut makes dead."""

from collections.abc import Iterable, Mapping

from compat_lint.facts import Lines
from compat_lint.model.reduction import Cut


def merge_lines(ranges: Iterable[Lines]) -> tuple[Lines, ...]:
    merged: list[Lines] = []
    for first, last in sorted(ranges):
        if merged and first <= merged[-1][1] + 1:
            merged[-1] = merged[-1][0], max(last, merged[-1][1])
        elif first <= last:
            merged.append((first, last))
    return tuple(merged)


def dead_lines(cut: Cut) -> tuple[Lines, ...]:
    """In a ternary, only the lines that hold nothing else."""
    if cut.site.kind != "ternary":
        return merge_lines(span.lines for span in cut.dead())
    arms = cut.site.arms
    busy = {line for index in cut.kept for line in (arms[index].body or arms[index].head).lines}
    busy |= set(arms[0].head.lines)
    return merge_lines(
        (s.line + (s.line in busy), s.end_line - (s.end_line in busy)) for s in cut.dead()
    )


def show_lines(ranges: Iterable[Lines]) -> str:
    texts = [f"{first}-{last}" if first < last else str(first) for first, last in ranges]
    is_one = len(texts) == 1 and "-" not in texts[0]
    return f"{'line' if is_one else 'lines'} {', '.join(texts)}"


def count_lines(by_file: Mapping[str, Iterable[Lines]]) -> int:
    return sum(
        last - first + 1 for ranges in by_file.values() for first, last in merge_lines(ranges)
    )
