"""Which findings have a fix to try, and whether it is safe."""

import re
from collections.abc import Iterator, Sequence

from compat_lint.check.fixes import comments
from compat_lint.model.checks import Check
from compat_lint.model.findings import Applicability, Finding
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


def offers(
    project: Project, findings: Sequence[Finding]
) -> Iterator[tuple[Finding, Applicability]]:
    """An edit may still fail its proof or its validation."""
    is_stale = any(finding.rule == "stale-branch" for finding in findings)
    plan = Plan(project, project.floor_of) if is_stale else None
    for finding in findings:
        rule, check = finding.rule, check_of(project, finding)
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
