"""The edited C++ of a project, beside that on disk, and the ways to edit it further."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from compat_lint.index.cpp.declarations import Declaration, Structure
from compat_lint.index.cpp.mentions import Mentions
from compat_lint.model.items import Removed
from compat_lint.prune.history import History
from compat_lint.prune.transaction import FileEdit
from compat_lint.source import Edit, Source

_NOTICE = re.compile(r"(?i)copyright|licen[cs]e|compat-lint|clang-format|NOLINT(BEGIN|END)")


class CppView(Mentions):
    def __init__(self, history: History) -> None:
        super().__init__(history.settings, history.session.code.macros)
        self.history = history

    def edited(self) -> Iterator[tuple[str, Structure, Structure]]:
        """Each changed file: as it is on disk, and as it is now."""
        for path in self.workspace.changed("cpp"):
            if path not in self.workspace.deleted:
                yield path, self.before(path), self.file(path)

    def may_edit(self, path: str) -> bool:
        return path in self.workspace.paths("cpp") and self.history.wants(path)

    def lines_on_disk(self, path: str, declaration: Declaration) -> range:
        source, origin = self.file(path).source, self.workspace.origin
        first, last = source.span(declaration.start, declaration.end).lines
        return range(origin(path, first), origin(path, last) + 1)

    def is_settled(self, path: str, declaration: Declaration) -> bool:
        """Whether it held a check that was settled, or stood under one."""
        settled = self.history.settled.get(path, set())
        return not settled.isdisjoint(self.lines_on_disk(path, declaration))

    def removal(self, path: str, declaration: Declaration) -> Removed:
        return Removed("name", declaration.name, path, self.lines_on_disk(path, declaration)[0])

    def apply(
        self,
        edits: Mapping[str, Sequence[Edit]],
        removed: Iterable[Removed] = (),
        same_as: Mapping[str, str] = {},
    ) -> None:
        """In all of the files, or else in none. `same_as` has texts with the intended tokens."""
        transaction = self.history.transaction()
        for path, ranges in edits.items():
            transaction.edits[path] = FileEdit(ranges=list(ranges), same_as=same_as.get(path))
        transaction.commit_all()
        self.history.removed += removed
        self.refresh()

    def delete(self, path: str) -> None:
        transaction = self.history.transaction()
        transaction.edits[path].is_deleted = True
        transaction.commit()
        self.history.removed.append(Removed("file", path, path, 1))
        self.refresh()


def cut(file: Structure, ranges: Iterable[tuple[int, int]]) -> list[Edit]:
    """Remove ranges with their lines and the comments about them."""
    source, code, edits = file.source, file.scan.code, []
    lines: set[int] = set()
    for start, end in ranges:
        first, last = source.span(start, end).lines
        low, high = source.starts[first - 1], source.starts[last]
        is_split = any(a < edge < b for a, b in file.scan.comments for edge in (low, high))
        if is_split or code[low:start].strip() or code[end:high].strip():
            edits.append(Edit(start, end + (source.text[end : end + 1] == " ")))
        else:
            lines.update(range(first, last + 1))
    for first, last in _runs(lines):
        lines.update(_heading(file, first, last))
    return edits + [Edit(source.starts[a - 1], source.starts[b]) for a, b in _runs(lines)]


def _runs(lines: set[int]) -> list[tuple[int, int]]:
    firsts = sorted(line for line in lines if line - 1 not in lines)
    return list(zip(firsts, sorted(n for n in lines if n + 1 not in lines), strict=True))


def _is_comment(source: Source, code: str, line: int) -> bool:
    is_blank = not source.line(line).strip()
    return not is_blank and not code[source.starts[line - 1] : source.starts[line]].strip()


def _heading(file: Structure, first: int, last: int) -> range:
    """The comment lines above some that go, unless they are about the next line too."""
    source, code, top = file.source, file.scan.code, first
    while top > 1 and _is_comment(source, code, top - 1):
        top -= 1
    start, end = source.starts[top - 1], source.starts[first - 1]
    text, below = source.text[start:end], source.line(last + 1).strip()
    gone = source.text[end : source.starts[last]]
    is_named = any(re.search(rf"\b{word}\b", gone) for word in re.findall(r"\w+_\w+", text))
    is_own = is_named or "{" in gone or re.match(r"$|}|/[/*]|#\s*e(ndif|l)", below)
    is_split = any(a < start < b for a, b in file.scan.comments)
    is_title = top == 1 and gone.lstrip("# ").startswith("include")
    return (
        range(top, first)
        if is_own and not (is_split or is_title or _NOTICE.search(text))
        else range(0)
    )
