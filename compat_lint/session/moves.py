"""After an edit of comments and blank lines, move the line numbers in other files' facts."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from msgspec import Struct
from msgspec.structs import astuple, replace

from compat_lint.errors import UnreadableError
from compat_lint.facts import Link, Place, Reach, Span, Table
from compat_lint.refusals import Refusal
from compat_lint.session.records import PatchRecord, PythonRecord
from compat_lint.workspace.reads import is_among
from compat_lint.workspace.texts import Workspace

Moves = Mapping[str, Mapping[int, int]]  # for each file, the new number of each line of code


def follow_moved_lines(
    workspace: Workspace, record: PythonRecord, patches: PatchRecord, edited: Iterable[str]
) -> tuple[set[str], set[str]]:
    """The files that mean to others what they did, and those whose facts could not be moved."""
    same, moves, consulted = set(), {}, record.reads.consulted
    for path in edited:
        with suppress(UnreadableError):
            old, new = consulted.get(path), workspace.source(path).text
            if old is not None and (lines := {} if old == new else _lines(old, new)) is not None:
                same.add(path)
                consulted[path] = new
                if any(before != after for before, after in lines.items()):
                    moves[path] = lines
    users, lost = record.reads.reaching(moves), set()
    for results in record.results(patches):
        for path in (path for path in results if is_among(path, users)):
            try:
                results[path] = _moved(results[path], moves)
            except KeyError:
                lost.add(path)
    return same, lost


def _lines(old: str, new: str) -> dict[int, int] | None:
    from compat_lint.frontends.python.layout import moved_lines

    return moved_lines(old, new)


def _line(path: str, line: int, moves: Moves) -> int:
    """Raise a KeyError if its new number is not known."""
    if path not in moves or not line:
        return line
    if line == 1 and moves[path][1] != 1:  # which may also stand for the file as a whole
        raise KeyError(line)
    return moves[path][line]


def _moved(value: Any, moves: Moves) -> Any:
    match value:
        case Link(_, path, lines):
            return replace(value, lines=tuple(_line(path, line, moves) for line in lines))
        case Refusal(_, _, path, line):
            return replace(value, line=_line(path, line, moves))
        case Place(path, span):
            first, last = (_line(path, line, moves) for line in span.lines)
            return Place(path, replace(span, line=first, end_line=last))
        case Reach(calls) if calls:
            calls = tuple((p, (_line(p, a, moves), _line(p, b, moves))) for p, (a, b) in calls)
            return replace(value, calls=calls)
        case Span() | Table():
            return value
        case Struct():
            return type(value)(*_moved(astuple(value), moves))
        case tuple() | list():
            return type(value)(_moved(item, moves) for item in value)
    return value
