"""Which findings have a fix to try, and whether it is safe."""

import re
from collections.abc import Iterator, Sequence

from compat_lint.check.fixes import comments
from compat_lint.check.window import stale_branch
from compat_lint.model.checks import Check
from compat_lint.model.findings import Applicability, Finding
from compat_lint.model.gate import sure_floors
from compat_lint.model.plan import Plan
from compat_lint.model.project import Project
from compat_lint.source import Edit

IN_COMMENTS = {
    "missing-can-remove": comments.add_can_remove,
    "unused-suppression": comments.remove_suppression,
}
WRONG_COMPARISONS = ("split-comparison", "lossy-comparison", "boundary-slip")
_ONLY_IMPORTS = re.compile(r"(\s*((from|import)\b([^\n(;]|\([^)]*\))*|#.*))+\s*")


def check_of(project: Project, finding: Finding) -> Check | None:
    return project.check_at.get((finding.path, finding.span))


def comment_edits(project: Project, finding: Finding) -> list[Edit]:
    return list(IN_COMMENTS[finding.rule](project, finding)) if finding.rule in IN_COMMENTS else []


def accepted_checks(project: Project, findings: Sequence[Finding]) -> set[tuple[str, int]]:
    """The settled checks that are not among the findings, since a baseline lists them.

    Each goes by its path and its line on disk.
    """
    reported = {(f.path, f.span) for f in findings if f.rule == "stale-branch"}
    paths = {path for path, _ in reported}
    return {
        (finding.path, project.workspace.origin(finding.path, finding.span.line))
        for finding in stale_branch(project)
        if finding.path in paths and (finding.path, finding.span) not in reported
    }


def offers(
    project: Project, findings: Sequence[Finding]
) -> Iterator[tuple[Finding, Applicability]]:
    """An edit may still fail its proof or its validation."""
    floors, plan = sure_floors(project) if findings else {}, None
    if any(finding.rule == "stale-branch" for finding in findings):
        plan = Plan(project, floors, accepted=accepted_checks(project, findings))
    for finding in findings:
        rule, check = finding.rule, check_of(project, finding)
        if rule in ("stale-branch", "outdated-guard") and not (
            finding.subject in floors or project.nested_around(finding.path)
        ):
            continue
        is_cut = plan and check and rule == "stale-branch" and check not in plan.left
        if is_cut or comment_edits(project, finding):
            yield finding, "safe"
        elif check and (
            rule == "outdated-guard"
            or (rule in WRONG_COMPARISONS and _can_be_respelt(project, check, rule))
            or (rule == "check-outside-compat" and _switches_imports(project, check, plan))
        ):
            yield finding, "unsafe"


def _can_be_respelt(project: Project, check: Check, rule: str) -> bool:
    from compat_lint.check.fixes.comparisons import respellings

    return any(respellings(project, check, rule))


def _switches_imports(project: Project, check: Check, plan: Plan | None) -> bool:
    site = check.chain.site
    is_plain = site.kind == "if" and site.span.column == 1 and len(site.arms) == 2
    is_live = check.threshold and not (plan and plan.verdicts[check].folds)
    if not (
        is_plain and is_live and check.chain.file.language == "python" and not site.arms[1].cond
    ):
        return False
    bodies = (project.text_at(check.path, arm.body) for arm in site.arms if arm.body)
    return all(map(_ONLY_IMPORTS.fullmatch, bodies))
