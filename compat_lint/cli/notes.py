"""What a run would otherwise pass over in silence."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain

from compat_lint.config.settings import Options, Settings, matcher
from compat_lint.config.subjects import Subject
from compat_lint.facts import Language
from compat_lint.model.project import Project
from compat_lint.report.context import shown
from compat_lint.report.styled import counted
from compat_lint.source import is_fragment, language_of
from compat_lint.workspace.files import Listing, list_files
from compat_lint.workspace.texts import Workspace

MAX_FILES_NAMED = 5
_COMPARES = re.compile(rb"[<>=!]=|[^-<>][<>] *[\d(]|VERSION_(LESS|GREATER|EQUAL)")


def unread_files(project: Project, named: Iterable[str], sources: Iterable[str]) -> Iterator[str]:
    """`sources` are the files that declare floors or settings, which are read in their own way."""
    root, known = project.settings.root, set(sources)
    files = [p for p in sorted(named) if p not in known and project.workspace.exists(p)]
    others = [shown(root, path) for path in files if not language_of(path) or is_fragment(path)]
    if others:
        names = ", ".join(others[:MAX_FILES_NAMED])
        if len(others) > MAX_FILES_NAMED:
            names += ", ..."
        yield f"{names} {'are' if others[1:] else 'is'} not read: only Python, C++ and CMake are"


def idle_settings(project: Project) -> Iterator[str]:
    settings, options = project.settings, project.settings.options
    conds = (cond for file in project.files.values() for s in file.sites for cond in s.conds())
    tests = (test for cond in conds for test in cond.tests())
    symbols = [
        (f"subject.{name}.{language}", symbol)
        for name, table in options.subject.items()
        for language in ("python", "cpp", "cmake")
        for symbol in (table.get(language, ()) if name in settings.subjects else ())
    ]
    symbols += [("helpers", name) for name in options.helpers]
    read = {_bare(link.name) for test in tests for link in test.via} if symbols else set()
    for key, name in symbols:
        if _bare(name) not in read and not _is_spelt(project, _bare(name)):
            yield f"the setting {key} names {name}, which is nowhere in the project"
    own_paths = () if options.compat_paths == Options().compat_paths else options.compat_paths
    globs = {
        "compat-paths": own_paths,
        "per-path-ignores": options.per_path_ignores,
        "stamp.files": settings.stamp.files,
    }
    for key, patterns in globs.items():
        for pattern in (pattern for pattern in patterns if not pattern.startswith("!")):
            if not any(map(matcher([pattern]), project.workspace.listing.files)):
                yield f"the setting {key} has {pattern}, which matches no source file"


def every_subject(settings: Settings) -> list[str]:
    """Those that may have checks: the built-in ones, and each package whose version is read."""
    from compat_lint.index.packages import Packages

    built_in = [name for name, subject in settings.known_subjects.items() if subject.suggested]
    workspace = Workspace(settings.root, list_files(settings, Listing({})))
    return [*built_in, *Packages(workspace).with_a_version_read()]


def _bare(name: str) -> str:
    return re.split(r"[.:]", name.removesuffix("()"))[-1]


def _is_spelt(project: Project, word: str) -> bool:
    """The files with checks are the likeliest, and few."""
    paths = chain(project.files, project.workspace.listing.files)
    return any(word.encode() in (project.workspace.data(path) or b"") for path in paths)


def _own_words(subject: Subject, language: Language) -> set[str]:
    """Not those that any package has, such as `__version__`."""
    from compat_lint.index.words import seeds_of

    dotted = (name.removesuffix("()") for name in subject.python if language == "python")
    return {word for word in (*seeds_of(subject, language), *dotted) if word[0] not in "_-*"}


def subjects_that_are_off(project: Project, wants: Callable[[str], bool]) -> Iterator[str]:
    """By a search of the text, since their checks are not evaluated."""
    from compat_lint.index.words import Words

    settings, workspace = project.settings, project.workspace
    off = [
        s
        for s in settings.known_subjects.values()
        if s.suggested and s.name not in settings.subjects
    ]
    lines: Counter[str] = Counter()
    first: dict[str, str] = {}
    for language in ("python", "cpp", "cmake") if off else ():
        owners = {word: subject.name for subject in off for word in _own_words(subject, language)}
        words = Words(owners)
        for path in filter(wants, workspace.paths(language)) if words else ():
            data = workspace.data(path) or b""
            starts = {(data.rfind(b"\n", 0, at) + 1, owners[w]) for at, _, w in words.find(data)}
            for start, name in sorted(starts):
                line = re.sub(rb"//.*|# .*", b"", data[start : start + 500].partition(b"\n")[0])
                if _COMPARES.search(line):
                    lines[name] += 1
                    number = data.count(b"\n", 0, start) + 1
                    first.setdefault(name, f"{shown(settings.root, path)}:{number}")
    for name, count in lines.most_common():
        yield (
            f"the subject {name} is off, but its version seems to be compared on "
            f"{counted(count, 'line')}, as at {first[name]}; "
            f"add it to `subjects`, or pass --min {name}=VERSION"
        )
