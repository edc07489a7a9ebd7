"""The places that still name a dropped release: CI matrices, Dockerfiles, docs, comments, names."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from compat_lint.index.releases import DroppedReleases
from compat_lint.model.project import Project
from compat_lint.prune.leftovers import Leftover
from compat_lint.source import Source, one_line
from compat_lint.workspace.identifiers import is_history, is_prose

MAX_PER_FILE = 5
MAX_BYTES = 1_000_000
MAX_LINE = 1000  # a longer one is data

_PAST = r"change[-_ ]?logs?|changes|history|news|release[-_ ]?notes?|releases|what'?s[-_ ]?new"
_HEADING = re.compile(r"(?m)^(#{1,6}) (.*)")
_PAST_TITLE = re.compile(rf"(?i)\W*(latest |recent )?({_PAST}|updates|更新日志|最新进展)\W*")


def find(
    project: Project, paths: Sequence[str], reported: Collection[tuple[str, int]]
) -> list[Leftover]:
    """`reported` are the lines of the pruned texts that the report has already."""
    subjects = project.settings.subjects
    searches = [DroppedReleases(subjects[name], floor) for name, floor in project.minimums.items()]
    paths = [path for path in paths if not is_history(path)]
    found = list(_in_names(paths, searches))
    prose: list[Leftover] = []
    for path in paths:
        lines = [
            mention
            for mention in _in_text(project, path, searches)
            if (path, mention.line) not in reported
        ]
        if is_prose(path) and not path.endswith(".txt"):  # which may hold pins
            prose += lines
            continue
        if rest := lines[MAX_PER_FILE + 1 :]:
            message = f"this line and {len(rest)} more below it name dropped releases too"
            lines[MAX_PER_FILE:] = [lines[MAX_PER_FILE]._replace(message=message)]
        found += lines
    if prose[1:]:
        files = len({mention.path for mention in prose})
        where = f"in {files} files" if files > 1 else "of this file"
        message = f"{len(prose)} lines of prose {where} name dropped releases, and this is one"
        prose = [prose[0]._replace(message=message)]
    return sorted([*found, *prose], key=lambda mention: (mention.path, mention.line))


def _in_names(paths: Sequence[str], searches: Sequence[DroppedReleases]) -> Iterator[Leftover]:
    """A folder is reported once, at its first file."""
    seen: set[str] = set()
    for path in paths:
        for part in re.finditer(r"[^/]+/?", path):
            if (prefix := path[: part.end()]) not in seen:
                seen.add(prefix)
                if names := [name for search in searches for name in search.in_name(part[0])]:
                    message = f"the name {one_line(part[0])} has {', '.join(names)}"
                    yield Leftover("mention", path, 1, message)


def _in_text(
    project: Project, path: str, searches: Sequence[DroppedReleases]
) -> Iterator[Leftover]:
    workspace = project.workspace
    is_baseline = path == project.settings.baseline
    data = None if is_baseline or workspace.size(path) > MAX_BYTES else workspace.data(path)
    if not data or b"\0" in data:
        return
    lowered = Source(data.lower().decode("utf-8-sig", "replace"))
    names: dict[int, dict[str, None]] = defaultdict(dict)
    for search in searches:
        pinned = search.in_pin_file(path.rpartition("/")[2], lowered.text)
        for offset, name in (*search.in_text(lowered.text), *pinned):
            names[lowered.line_at(offset)][name] = None
    if not names:
        return
    source = Source(data.decode("utf-8-sig", "replace"))
    checks = [check.span.lines for check in project.checks_in.get(path, ())]
    past = list(_past_sections(source)) if path.endswith(".md") else []
    for number in sorted(names):
        line, origin = source.line(number), workspace.origin(path, number)
        is_check = any(first <= origin <= last for first, last in checks)
        if not (is_check or len(line) > MAX_LINE or any(number in lines for lines in past)):
            message = f"still names {', '.join(names[number])}: {one_line(line)[:100]}"
            yield Leftover("mention", path, number, message)


def _past_sections(source: Source) -> Iterator[range]:
    """The lines under a Markdown heading such as "News", which is a changelog too."""
    headings = list(_HEADING.finditer(source.text))
    for index, heading in enumerate(headings):
        if _PAST_TITLE.fullmatch(heading[2]):
            ends = (h.start() for h in headings[index + 1 :] if len(h[1]) <= len(heading[1]))
            end = next(map(source.line_at, ends), source.line_count + 1)
            yield range(source.line_at(heading.start()), end)
