"""Which floors an edit may rest on. `prune` and `check --fix` both ask here."""

from collections.abc import Iterator
from typing import NamedTuple

from compat_lint import versions
from compat_lint.config.releases import is_far_above, is_plausible
from compat_lint.model.floors import checks_by_subject, named_subject, subjects_fitting
from compat_lint.model.project import Project
from compat_lint.versions import Version, show


class Doubt(NamedTuple):
    """Why a subject's floor may not be the one that is meant, and what would settle that."""

    subject: str
    problem: str
    remedy: str
    is_ambiguous: bool = False  # there is no one floor, so not even a report can use it

    def __str__(self) -> str:
        return f"{self.problem}; {self.remedy}"


def doubts(project: Project) -> Iterator[Doubt]:
    """At most one for each subject."""
    for subject, floor in project.floor_of.items():
        for find in (_disagreement, _above_the_matrix, _far_above, _guessed_subject):
            if doubt := find(project, subject, floor):
                yield doubt
                break


def sure_floors(project: Project) -> dict[str, Version]:
    doubted = {doubt.subject for doubt in doubts(project)}
    return {name: floor for name, floor in project.floor_of.items() if name not in doubted}


def _disagreement(project: Project, subject: str, floor: Version) -> Doubt | None:
    if subject in project.minimums or not project.floors.disagree(subject):
        return None
    problem = f"the floors of {subject} disagree: {project.floors.describe(subject)}"
    return Doubt(subject, problem, "make them equal, or pass --min", is_ambiguous=True)


def _above_the_matrix(project: Project, subject: str, floor: Version) -> Doubt | None:
    ceiling = project.window(subject).ceiling
    if not ceiling or floor[:2] <= ceiling:
        return None
    problem = f"{show(floor)} is above the newest version in the matrix, {show(ceiling)}"
    return Doubt(subject, problem, "add it to the matrix first")


def _far_above(project: Project, subject: str, floor: Version) -> Doubt | None:
    named = [declared.version for declared in project.floors.of(subject)]
    named += [
        check.threshold for check in project.checks if check.subject == subject and check.threshold
    ]
    named += filter(None, [project.window(subject).ceiling])
    own = project.settings.subjects[subject]
    if is_far_above(own, floor, named):
        problem = f"{show(floor)} is far above every known release of {subject}"
    elif floor[1] > own.largest_minor and floor not in map(versions.normal, named):
        problem = f"{show(floor)} is no release of {subject}"
    else:
        return None
    return Doubt(subject, problem, "if you mean it, set min-supported to it")


def _guessed_subject(project: Project, subject: str, floor: Version) -> Doubt | None:
    """As for `--min 2.2` in a project that checks both torch and Triton."""
    settings, files = project.settings, project.own_files
    if subject != project.primary or project.bare_floor != floor or named_subject(settings, files):
        return None
    if versions.normal(settings.min_supported.get(subject, ())) == floor:
        return None
    counts = checks_by_subject(files)
    others = [
        name
        for name in subjects_fitting(settings, files, floor)
        if name not in (subject, *project.minimums) and (counts[name] or project.floors.of(name))
    ]
    if others:
        problem = f"{show(floor)} may be a release of {' or of '.join([subject, *others])}"
    elif not is_plausible(settings.subjects[subject], floor):
        problem = f"{show(floor)} is no release of {subject}"
    else:
        return None
    return Doubt(subject, problem, f"name its subject, as in --min {subject}={show(floor)}")
