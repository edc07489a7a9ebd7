"""`compat-lint check`."""

import os
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from compat_lint.cli.request import Request, note, save
from compat_lint.config.catalogue import SEVERITIES, known_rule
from compat_lint.lint import baseline as baselines
from compat_lint.lint.findings import Finding
from compat_lint.lint.run import files_with_dead_code, lint
from compat_lint.report import findings as human
from compat_lint.report import machine
from compat_lint.report.styled import counted

MAX_GONE_SHOWN = 20


def _rules(texts: Sequence[str]) -> set[str]:
    return {known_rule(name.strip()) for text in texts for name in text.split(",") if name.strip()}


class Reporting(NamedTuple):
    """The options that `check` and `verify` share."""

    select: set[str]
    ignore: set[str]
    strict: bool
    exit_zero: bool
    baseline: str | None
    update_baseline: bool

    @classmethod
    def take(cls, options: dict[str, Any]) -> "Reporting":
        select, ignore, *others = map(options.pop, cls._fields)
        return cls(_rules(select), _rules(ignore), *others)

    def selected(self, configured: set[str]) -> set[str]:
        return (self.select or configured) - self.ignore

    def report(
        self,
        findings: list[Finding],
        request: Request,
        selected: Collection[str],
        summary: str = "",
        is_verifying: bool = False,
    ) -> int:
        """Print what the baseline does not list, and give the exit code."""
        project = request.project

        def is_in_scope(key: baselines.Key) -> bool:
            is_ours = baselines.is_from_verify(key, project) == is_verifying
            return is_ours and request.wants(key.path) and key.rule in selected

        findings = _less_baseline(
            findings, request, is_in_scope, self.baseline, self.update_baseline
        )
        forms: dict[str, Callable[[], Any]] = {"concise": partial(human.concise, findings, project)}
        forms |= {name: partial(form, findings, project) for name, form in machine.FORMATS.items()}
        request.emit(partial(human.text, findings, project, summary), forms)
        fails = any(self.strict or finding.severity == "error" for finding in findings)
        return int(fails and not (self.exit_zero or request.form == "lintrunner"))


def run(**common: Any) -> int:
    reporting = Reporting.take(common)
    request = Request(**common, proved=files_with_dead_code)
    project, options = request.project, request.settings.options
    selected = reporting.selected(set(options.select or SEVERITIES) - set(options.ignore))
    request.note_what_is_passed_over(with_subjects=False)
    if not request.chosen.isdisjoint(request.governing_files):
        request.chosen = {"."}
    findings = lint(project, request.wants, selected)
    unfloored = {
        c.subject for c in project.checks if request.wants(c.path)
    } - project.floor_of.keys()
    if not project.floor_of or unfloored:
        names = " or ".join(sorted(unfloored or [project.primary]))
        note(
            f"note: no floor is declared for {names}, so nothing can be stale; "
            "set min-supported or pass --min"
        )
    request.note_unowned_floors()
    return reporting.report(findings, request, selected)


def _less_baseline(
    findings: list[Finding],
    request: Request,
    is_in_scope: Callable[[baselines.Key], bool],
    given: str | None,
    update: bool,
) -> list[Finding]:
    settings, project = request.settings, request.project
    path = Path(
        given
        or os.path.relpath(settings.root / (settings.options.baseline or baselines.DEFAULT_NAME))
    )
    is_required = bool(given or settings.options.baseline) and not update
    known = baselines.load(path) if is_required or path.exists() else Counter()
    if not (known or update):
        return findings
    new, gone = baselines.subtract(findings, known, project, is_in_scope)
    if update:
        counts = known - gone + Counter(baselines.key_of(finding, project) for finding in new)
        save(path, baselines.dump(counts))
        note(
            f"{path} lists {counted(counts.total(), 'finding')}: "
            f"{len(new):,} added, {gone.total():,} removed."
        )
        return []
    if hidden := len(findings) - len(new):
        note(f"note: {path} hides {counted(hidden, 'known finding')}")
    if gone:
        note(
            f"note: the baseline lists {counted(gone.total(), 'finding')} now gone; "
            "run --update-baseline"
        )
        for key in sorted(gone)[:MAX_GONE_SHOWN]:
            note(f"  {key.path}: {key.rule} {key.code}")
    return new
