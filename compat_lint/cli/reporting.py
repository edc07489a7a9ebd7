"""What `check` and `verify` share: the rules, the baseline, the formats and the exit code."""

import os
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from compat_lint.check import baseline as baselines
from compat_lint.cli.batches import not_yet_printed
from compat_lint.cli.request import Request, note, save
from compat_lint.config.catalogue import known_rule
from compat_lint.model.findings import Finding
from compat_lint.model.project import Project
from compat_lint.report import findings as human
from compat_lint.report.context import Reported
from compat_lint.report.styled import counted

MAX_GONE_SHOWN = 20


def _rules(texts: Sequence[str]) -> set[str]:
    return {known_rule(name.strip()) for text in texts for name in text.split(",") if name.strip()}


class Reporting(NamedTuple):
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

    def _known(self, project: Project) -> tuple[Path, Counter[baselines.Key]]:
        settings = project.settings
        default = settings.root / settings.baseline
        path = Path(self.baseline or os.path.relpath(default))
        is_required = (self.baseline or settings.options.baseline) and not self.update_baseline
        return path, baselines.load(path) if is_required or path.exists() else Counter()

    def unknown(self, findings: list[Finding], project: Project) -> list[Finding]:
        """Those that the baseline does not list."""
        known = baselines.with_renames(self._known(project)[1], findings, project)
        return (
            baselines.subtract(findings, known, project, lambda _: False)[0] if known else findings
        )

    def less_baseline(
        self,
        findings: list[Finding],
        request: Request,
        selected: Collection[str],
        is_verifying: bool = False,
    ) -> list[Finding]:
        """The same, with notes on the baseline, which this also updates if that was asked for."""
        project = request.project

        def is_in_scope(key: baselines.Key) -> bool:
            is_ours = baselines.is_from_verify(key, project) == is_verifying
            return is_ours and request.wants(key.path) and key.rule in selected

        path, known = self._known(project)
        if not (known or self.update_baseline):
            return findings
        known = baselines.with_renames(known, findings, project)
        new, gone = baselines.subtract(findings, known, project, is_in_scope)
        if self.update_baseline:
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

    def report(self, reported: Sequence[Reported], request: Request, summary: str) -> int:
        """Print the findings, and give the exit code. `summary` says what was looked at."""
        fails = any(self.strict or each.finding.severity == "error" for each in reported)
        fresh = not_yet_printed(reported, repr((request.form, *map(sorted, self[:2]), *self[2:])))
        if fresh or not reported or request.output or request.form not in ("text", "concise"):
            shown = (
                fresh if request.form in ("text", "concise") and not request.output else reported
            )
            forms: dict[str, Callable[[], Any]] = {"concise": partial(human.concise, shown)}
            if request.form not in ("text", "concise"):
                from compat_lint.report.machine import FORMATS

                forms[request.form] = partial(FORMATS[request.form], shown)
            request.emit(partial(human.text, shown, summary), forms)
        return int(fails and not (self.exit_zero or request.form == "lintrunner"))
