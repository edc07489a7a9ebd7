"""The settings that fit an existing project: its subjects, their floors, and what to exempt."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase

from compat_lint import versions
from compat_lint.index.bounds import bounds_in
from compat_lint.model.builds import builds_of
from compat_lint.model.floors import LOWER_BOUND, is_near
from compat_lint.model.project import Project
from compat_lint.refusals import Obstacle
from compat_lint.versions import Version
from compat_lint.workspace.files import every_file

_NOT_THE_LIBRARY = re.compile(
    r"(?:.*?/)??(?:tests?|testing|benchmarks?|examples?|docs?|build_tools|op_builder)/"
)
_BY_NAME = ("setup.py", "conftest.py", "test_*.py", "*_test.py")


def imports_of(project: Project, package: str) -> int:
    """How many files import a package."""
    pattern = re.compile(rb"(?m)^\s*(import|from) %s\b" % re.escape(package).encode())
    paths = project.workspace.identifiers.files_with(package, "python")
    return sum(bool(pattern.search(project.workspace.data(path) or b"")) for path in paths)


def primary_of(project: Project, given: Mapping[str, Version]) -> str:
    """The framework, rather than a toolkit with more checks. `given` are the floors of `--min`."""
    settings, floor = project.settings, given.get("")
    is_settled = settings.file or any(file.current_subject for file in project.files.values())
    if is_settled or (given and not floor):
        return project.primary if is_settled else next(iter(given))
    counts = Counter(check.subject for check in project.checks)

    def weight(name: str) -> tuple[bool, int, int]:
        subject = settings.subjects[name]
        majors = [c.threshold[0] for c in project.checks if c.subject == name and c.threshold]
        fits = not floor or any(is_near(major, floor) for major in majors or [2])
        is_framework = subject.assume_installed and subject.suggested
        uses = sum(imports_of(project, name) for name in subject.packages if is_framework)
        return fits and bool(uses or counts[name]), uses, counts[name]

    return max([project.primary, *settings.subjects], key=weight)


def required_floor(project: Project, subject: str) -> Version | None:
    """The lowest bound in the root's packaging files. Those of an example may lag behind."""
    files = every_file(project.settings)
    paths = (path for path in files if "/" not in path or path.startswith("requirements/"))
    texts = (bound.text for bound in bounds_in(project.workspace, paths))
    lower = map(LOWER_BOUND.search, filter(project.settings.subjects[subject].is_named_by, texts))
    return min((versions.normal(versions.parse(b[2]) or ()) for b in lower if b), default=None)


def unsettled_without(project: Project, subjects: Sequence[str]) -> Counter[str]:
    """For each subject, the checks that no floor settles while a build may lack it."""
    counts = Counter[str]()
    for check in (check for check in project.checks if check.subject in subjects and check.edges):
        space = check.space
        floor = check.edges[-1]
        present, anywhere = (
            space.supported(floor, nightlies=False, missing=missing) & check.reach
            for missing in (False, True)
        )
        true, false, raises = check.likely
        is_open = bool(raises & anywhere or (true & anywhere and false & anywhere))
        is_settled = not (raises & present or (true & present and false & present))
        is_optional = any(getattr(t.proof, "obstacle", 0) is Obstacle.OPTIONAL for t in check.tests)
        counts[check.subject] += is_optional or (is_open and is_settled)
    return +counts


def with_rivals(project: Project, subjects: Sequence[str]) -> set[str]:
    """A library that builds for either of two subjects, as CUDA and ROCm, may lack each."""
    return set(filter(builds_of(project.settings, project.workspace).rival_of, subjects))


def outside_the_library(project: Project) -> Counter[str]:
    """Globs for the tests and build scripts, each with its checks outside `_compat`."""
    checks = (c for c in project.checks if not (c.chain.file.in_compat or c.is_guard))
    paths = (check.path for check in checks if check.chain.file.language in ("python", "cpp"))
    return Counter(glob for path in paths for glob in _glob_for(path))


def _glob_for(path: str) -> Iterator[str]:
    if folder := _NOT_THE_LIBRARY.match(path):
        yield f"{folder[0]}**"
    else:
        yield from [glob for glob in _BY_NAME if fnmatchcase(path.rpartition("/")[2], glob)][:1]
