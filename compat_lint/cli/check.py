"""`compat-lint check`."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

from compat_lint.check.fixes.cached import cached_fixes
from compat_lint.check.fixes.offers import offers
from compat_lint.check.run import files_with_dead_code, lint
from compat_lint.cli.reporting import Reporting
from compat_lint.cli.request import Request, note, print_patch, requests, undoable
from compat_lint.config.catalogue import SEVERITIES, VERIFY_RULES
from compat_lint.errors import UserError
from compat_lint.model.findings import Finding, Fix
from compat_lint.model.gate import doubts
from compat_lint.model.project import Project
from compat_lint.report.context import Reported, shown
from compat_lint.report.styled import counted

if TYPE_CHECKING:
    from compat_lint.check.fixing import Fixer

FORMATS_WITH_EDITS = ("json", "sarif", "lintrunner")


def run(fix: bool, unsafe_fixes: bool, diff: bool, **common: Any) -> int:
    reporting = Reporting.take(common)
    if (fix or diff) and reporting.update_baseline:
        raise UserError("give --update-baseline on its own, after the fixes")
    if fix or diff:
        is_changed = _fix(list(requests(**common, is_editing=True)), reporting, unsafe_fixes, diff)
        if diff:
            return int(is_changed and not reporting.exit_zero)
    asked = list(requests(**common, proved=files_with_dead_code))
    reported = [
        each for request in asked for each in _findings(request, reporting, unsafe_fixes, asked)
    ]
    checks = counted(sum(len(request.project.checks) for request in asked), "version check")
    files = counted(sum(len(request.project.paths) for request in asked), "file")
    return reporting.report(reported, asked[0], f"{checks} in {files}.")


def _selected(request: Request, reporting: Reporting) -> set[str]:
    options = request.settings.options
    return reporting.selected(set(options.select or SEVERITIES) - set(options.ignore))


def _findings(
    request: Request, reporting: Reporting, is_unsafe: bool, asked: list[Request]
) -> Iterator[Reported]:
    project, selected = request.project, _selected(request, reporting)
    request.note_what_is_passed_over(with_subjects=False)
    for rule in sorted(reporting.select.intersection(VERIFY_RULES)):
        note(f"note: {rule} is a rule of `compat-lint verify`, which `check` does not run")
    request.widen()
    findings = lint(project, request.wants, selected)
    unfloored = {c.subject for c in project.checks if request.wants(c.path)} - {*project.floor_of}
    if unfloored or not (project.floor_of or asked[1:]):
        names = " or ".join(sorted(unfloored or [project.primary]))
        note(
            f"note: no floor is declared for {names}, so nothing can be stale; "
            "set min-supported or pass --min"
        )
    request.note_unowned_floors()
    findings = reporting.less_baseline(findings, request, selected)
    fixes = {finding: Fix(kind, []) for finding, kind in offers(project, findings)}
    is_due = is_unsafe or any(fix.applicability == "safe" for fix in fixes.values())
    if fixes and is_due and request.form in FORMATS_WITH_EDITS:
        fixes |= _with_edits(request, reporting, findings, is_unsafe)
    return (Reported(finding, project, fixes.get(finding)) for finding in findings)


def _with_edits(
    request: Request, reporting: Reporting, findings: list[Finding], is_unsafe: bool
) -> dict[Finding, Fix]:
    def compute() -> dict[Finding, Fix]:
        with request.session:
            return _fixer(request, reporting, is_unsafe).single_fixes(findings)

    options = request.project.floor_of, request.project.released_only, is_unsafe
    return cached_fixes(request.session, findings, options, compute)


def _fixer(request: Request, reporting: Reporting, is_unsafe: bool) -> "Fixer":
    from compat_lint.check.fixing import Fixer

    def find(project: Project) -> list[Finding]:
        return reporting.unknown(rules(project), project)

    rules = partial(lint, wants=request.wants, selected=_selected(request, reporting))
    return Fixer(request.session, find, is_unsafe)


def _fix(asked: list[Request], reporting: Reporting, is_unsafe: bool, is_diff: bool) -> bool:
    """Whether there was anything to change."""
    from compat_lint.workspace import writing

    count, changes = 0, list[writing.Change]()
    for request in asked:
        request.widen()
        for doubt in doubts(request.project):
            note(f"note: nothing is pruned for {doubt.subject}, since {doubt}")
        with request.session:
            fixed, root = _fixer(request, reporting, is_unsafe).run(), request.settings.root
        count += fixed.finding_count
        for left in fixed.unused_imports:
            note(f"note: {shown(root, left.path)}:{left.line}: {left.message}")
        changes += writing.changes(request.project.workspace)
        changes += [writing.Change(root / p, None, t.encode()) for p, t in fixed.new_files.items()]
    if is_diff:
        print_patch(changes, asked[0].settings.root)
    else:
        with undoable(changes, asked[0].settings.root):
            writing.write(changes)
    if changes:
        done = "Would fix" if is_diff else "Fixed"
        note(f"{done} {counted(count, 'finding')} in {counted(len(changes), 'file')}.")
    elif is_diff:
        note("Nothing to fix.")
    return bool(changes)
