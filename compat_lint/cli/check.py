"""`compat-lint check`."""

import os
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from functools import partial
from pathlib import Path
from typing import Any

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


def run(
    select: Sequence[str],
    ignore: Sequence[str],
    strict: bool,
    exit_zero: bool,
    baseline: str | None,
    update_baseline: bool,
    **common: Any,
) -> int:
    chosen, skipped = _rules(select), _rules(ignore)
    request = Request(**common, proved=files_with_dead_code)
    project, options = request.project, request.settings.options
    selected = (chosen or set(options.select or SEVERITIES) - set(options.ignore)) - skipped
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
    findings = _less_baseline(findings, request, selected, baseline, update_baseline)
    forms: dict[str, Callable[[], Any]] = {"concise": partial(human.concise, findings, project)}
    forms |= {name: partial(form, findings, project) for name, form in machine.FORMATS.items()}
    request.emit(partial(human.text, findings, project), forms)
    fails = any(strict or finding.severity == "error" for finding in findings)
    return int(fails and not (exit_zero or request.form == "lintrunner"))


def _less_baseline(
    findings: list[Finding],
    request: Request,
    selected: Collection[str],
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
    new, gone = baselines.subtract(
        findings, known, project, lambda key: request.wants(key.path) and key.rule in selected
    )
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
