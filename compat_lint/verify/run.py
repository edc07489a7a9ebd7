"""Run the rules of `verify` for each subject that has an index."""

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import TYPE_CHECKING

from compat_lint.model.findings import Finding
from compat_lint.model.project import Project
from compat_lint.verify import probes
from compat_lint.verify.api.lookup import Answer, Api
from compat_lint.verify.api.recipe import recipes
from compat_lint.verify.conditions import Conditions
from compat_lint.verify.missing import MissingApi
from compat_lint.verify.program import Program
from compat_lint.verify.window import Window
from compat_lint.versions import Version

if TYPE_CHECKING:
    from compat_lint.verify.api.static import StaticRelease


def windows(
    project: Project,
    program: Program,
    maximums: Mapping[str, Version],
    extra: "StaticRelease | None",
    answers: dict[str, dict[str, Answer]],
) -> Iterator[Window]:
    """One for each subject that the project uses and does not define. `answers` is a cache."""
    for subject, recipe in recipes().items():
        is_own = f"{recipe.package}/__init__.py" in program.summaries
        if subject in project.settings.subjects and not is_own and recipe.roots & {*program.names}:
            api = Api(subject, extra if extra and extra.archive.subject == subject else None)
            if not api.extra:
                api.answers = answers.setdefault(subject, {})
            yield Window(project, api, maximums.get(subject))


def verify(
    project: Project,
    program: Program,
    windows: Collection[Window],
    wants: Callable[[str], bool],
    selected: Collection[str],
) -> list[Finding]:
    found: list[Finding] = []
    for window in windows:
        found += MissingApi(Conditions(program, window)).findings(wants)
        found += probes.stale_probes(program, window, wants)
        found += probes.mismatched_annotations(program, window)
    return sorted(
        finding
        for finding in set(found)
        if finding.rule in selected
        and wants(finding.path)
        and not project.settings.ignores(finding.rule, finding.path)
        and not any(
            finding.rule in s.rules
            for s in project.suppressions(finding.path, finding.span, finding.head)
        )
    )
