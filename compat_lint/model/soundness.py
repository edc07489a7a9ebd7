"""The faults of the settings that show only once the project has been read."""

from compat_lint.errors import UserError, suggestion
from compat_lint.index.packages import Packages
from compat_lint.model.project import Project


def require_sound_settings(project: Project) -> None:
    for file in project.files.values():
        for problem in file.contradictions:
            raise UserError(problem)
    checked = {check.subject for check in project.checks}
    for name, subject in project.settings.known_subjects.items():
        if subject.is_derived and name not in checked and (problem := unknown(project, name)):
            raise UserError(problem)


def unknown(project: Project, name: str) -> str:
    """Why a name is no subject of this project, if it is none."""
    settings, packages = project.settings, Packages(project.workspace)
    subject = settings.subject(name)
    if not subject.is_derived:
        return ""
    if any(map(packages.is_own, subject.modules)):
        return f"{name} is this project's own package, and its version is no subject"
    if settings.environment.has_subject(subject) and name not in settings.options.always_present:
        return ""
    if packages.uses(subject):
        return ""
    built_in = {each.name for each in settings.known_subjects.values() if not each.is_derived}
    hint = suggestion(name, {*built_in, *packages.imported, *settings.environment.required})
    if "did you mean" not in hint:
        hint = f"; give a package that the project uses, or one of {', '.join(sorted(built_in))}"
    return f"unknown subject '{name}'{hint}"
