"""Run every rule, then apply the suppressions and the selection."""

from collections.abc import Callable, Collection, Iterator

from compat_lint.check import convention, mistakes, stamps, window
from compat_lint.config.catalogue import SEVERITIES, VERIFY_RULES, advice
from compat_lint.errors import suggestion
from compat_lint.facts import FileFacts, Span
from compat_lint.model.findings import Finding
from compat_lint.model.guards import outdated_guard
from compat_lint.model.plan import Plan
from compat_lint.model.project import Project
from compat_lint.model.verdicts import Judge

RULES: tuple[Callable[[Project], Iterator[Finding]], ...] = (
    convention.check_outside_compat,
    convention.missing_annotation,
    convention.missing_can_remove,
    convention.malformed_annotation,
    convention.threshold_mismatch,
    convention.orphan_annotation,
    convention.unreadable_file,
    window.stale_branch,
    window.beyond_ceiling,
    outdated_guard,
    mistakes.unreachable_branch,
    mistakes.split_comparison,
    mistakes.faulty_comparison,
    mistakes.fragile_parse,
    stamps.stamp_rules,
    stamps.stale_namespace,
)

_CONVENTION = ("check-outside-compat", "missing-annotation")
_ADVISING = (*_CONVENTION, "split-comparison", "lossy-comparison", "boundary-slip", "bad-encoding")

Use = tuple[str, Span, str]  # a suppression's path and span, and one of its rules


def files_with_dead_code(project: Project) -> list[FileFacts]:
    """The files in which a rule would call code dead, if nothing were patched."""
    paths = {finding.path for finding in mistakes.unreachable_branch(project)}
    paths.update(
        check.path
        for check, verdict in Judge.of(project, project.floor_of).verdicts.items()
        if verdict.folds
    )
    return [project.files[path] for path in paths]


def lint(
    project: Project, wants: Callable[[str], bool], selected: Collection[str]
) -> list[Finding]:
    raw = [finding for rule in RULES for finding in rule(project)]
    raw += window.floor_mismatch(project, wants)
    used: set[Use] = set()
    findings = set()
    for finding in raw:
        near = project.suppressions(finding.path, finding.span, finding.head)
        hiding = {(finding.path, s.span, finding.rule) for s in near if finding.rule in s.rules}
        used |= hiding
        if not hiding:
            findings.add(finding)
    findings.update(_unused_suppressions(project, used))
    ignores = project.settings.ignores
    chosen = [
        f for f in findings if f.rule in selected and wants(f.path) and not ignores(f.rule, f.path)
    ]
    return sorted(_without_advice_on_dead_code(project, chosen))


def _without_advice_on_dead_code(project: Project, findings: list[Finding]) -> Iterator[Finding]:
    """What `prune` deletes needs no rewriting. It still breaks the convention until then."""
    paths = {finding.path for finding in findings if finding.rule == "stale-branch"}
    plan = Plan(project, project.floor_of) if paths else None
    dead = {(f.path, f.span) for f in findings if f.rule == "stale-branch"}
    dead |= {(c.path, c.span) for c in (plan.gone if plan else ()) if c.path in paths}
    for finding in findings:
        if (finding.path, finding.span) not in dead or finding.rule not in _ADVISING:
            yield finding
        elif finding.rule in _CONVENTION:
            message = f"{finding.message.partition(';')[0]}; it is outdated, so it can go"
            yield finding._replace(message=message, advice=advice("stale-branch"))


def _unused_suppressions(project: Project, used: set[Use]) -> Iterator[Finding]:
    for file in project.files.values():
        needs_floor = any(c.subject not in project.floor_of for c in project.checks_in[file.path])
        has_probes = any(annotation.has_probe for annotation in file.annotations)
        for suppression in file.suppressions:
            if "unused-suppression" in suppression.rules:
                continue
            messages = (
                [] if suppression.rules else ["`ignore` names no rule; write `ignore[rule] reason`"]
            )
            for rule in suppression.rules:
                cannot_tell = needs_floor and rule in ("stale-branch", "outdated-guard")
                cannot_tell |= rule in VERIFY_RULES or (has_probes and rule == "threshold-mismatch")
                if rule not in SEVERITIES:
                    messages.append(f"unknown rule '{rule}'{suggestion(rule, SEVERITIES)}")
                elif (file.path, suppression.span, rule) not in used and not cannot_tell:
                    messages.append(f"`ignore[{rule}]` hides nothing; delete it")
            for message in messages:
                yield Finding(file.path, suppression.span, "unused-suppression", message)
