"""`compat-lint verify`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from compat_lint.cli.reporting import Reporting
from compat_lint.cli.request import Request, existing, note, progress_bar, read_versions, requests
from compat_lint.config.catalogue import VERIFY_RULES
from compat_lint.errors import UserError, suggestion
from compat_lint.model.findings import Finding
from compat_lint.model.project import Project
from compat_lint.report.context import Reported, shown
from compat_lint.report.styled import counted
from compat_lint.verify.api.recipe import recipes
from compat_lint.verify.program import Program
from compat_lint.verify.run import verify, windows
from compat_lint.verify.scanner import UsageScanner
from compat_lint.verify.window import Window
from compat_lint.versions import Version

if TYPE_CHECKING:
    from compat_lint.verify.api.static import StaticRelease

RULES = (*VERIFY_RULES, "threshold-mismatch")


def run(maximums: Sequence[str], against: str | None, **common: Any) -> int:
    reporting = Reporting.take(common)
    ceilings = read_versions(maximums, "--max")
    extra = _release_at(against) if against else None
    asked = list(requests(**common, proved=lambda _: ()))
    reported, used = list[Reported](), list[Window]()
    for request in asked:
        findings, own = _verify(request, reporting, ceilings, extra, not common["no_cache"])
        reported += [Reported(finding, request.project) for finding in findings]
        used += own
    if extra and extra.unreadable:
        unread = counted(len(extra.unreadable), "file")
        note(f"note: {unread} of {against} cannot be parsed, such as {extra.unreadable[0]}")
    return reporting.report(reported, asked[0], _summary(used))


def _verify(
    request: Request,
    reporting: Reporting,
    ceilings: dict[str, Version],
    extra: "StaticRelease | None",
    use_cache: bool,
) -> tuple[list[Finding], list[Window]]:
    project, options = request.project, request.settings.options
    # A `select` setting that was written for `check` does not turn `verify` off.
    configured = options.select if set(options.select) & set(VERIFY_RULES) else RULES
    selected = reporting.selected(set(configured) - set(options.ignore)) & set(RULES)
    request.widen()
    with progress_bar() as progress:
        scanner = UsageScanner(
            request.settings, project.inventory, request.jobs, use_cache, progress
        )
        scanner.gather()
        program, maximums = Program(scanner), _by_subject(ceilings, project)
        used = list(windows(project, program, maximums, extra, scanner.answers))
        findings = verify(project, program, used, request.wants, selected)
    scanner.save()
    for message in (message for window in used for message in window.notes()):
        note(f"note: {message}")
    for path, summary in program.summaries.items():
        if summary.unreadable and request.wants(path):
            line, reason = summary.unreadable
            note(f"warning: {shown(request.settings.root, path)}:{line} was not read: {reason}")
    return reporting.less_baseline(findings, request, selected, is_verifying=True), used


def _release_at(text: str) -> "StaticRelease":
    from compat_lint.verify.api.archive import Archive
    from compat_lint.verify.api.static import StaticRelease

    existing(text)
    return StaticRelease(Archive(Path(text)))


def _by_subject(ceilings: dict[str, Version], project: Project) -> dict[str, Version]:
    default = project.primary if project.primary in recipes() else "torch"
    for name in filter(None, ceilings):
        if name not in recipes():
            raise UserError(
                f"--max: no index has the subject '{name}'{suggestion(name, recipes())}"
            )
    return {name or default: version for name, version in ceilings.items()}


def _summary(used: Sequence[Window]) -> str:
    verified = (f"{w.subject} {w.describe(w.supported(''))}" for w in used if w.supported(""))
    return f"Verified against {' and '.join(verified) or 'no release'}."
