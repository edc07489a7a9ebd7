"""`check --fix`: edit in memory, analyse again, and keep what the new analysis confirms."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from compat_lint.check.fixes import moves
from compat_lint.check.fixes.comparisons import Respelling, respellings
from compat_lint.check.fixes.hunks import edits_by_finding
from compat_lint.check.fixes.offers import (
    WRONG_COMPARISONS,
    accepted_checks,
    check_of,
    comment_edits,
    offers,
)
from compat_lint.check.run import lint
from compat_lint.facts import Span
from compat_lint.frontends.python.comments import comments_in
from compat_lint.index.python.scopes import Module
from compat_lint.model.changes import Changes
from compat_lint.model.checks import Check
from compat_lint.model.findings import Finding, Fix
from compat_lint.model.gate import sure_floors
from compat_lint.model.project import Project
from compat_lint.prune import guards
from compat_lint.prune.editing import add_cuts
from compat_lint.prune.fixes.python.cleanup import imports
from compat_lint.prune.fixes.python.cleanup.view import View
from compat_lint.prune.history import History
from compat_lint.prune.leftovers import Leftover, kept_imports
from compat_lint.prune.rounds import Pruner
from compat_lint.prune.transaction import FileEdit, Transaction
from compat_lint.refusals import RefusedError
from compat_lint.session.session import Session
from compat_lint.source import Edit

MAX_ROUNDS = 10


class Fixed(NamedTuple):
    """The edits themselves are in the workspace."""

    finding_count: int
    new_files: dict[str, str]
    unused_imports: list[Leftover]


def _annotations(module: Module, checks: Sequence[Check]) -> list[Span]:
    notes = [note for check in checks for note in check.annotations]
    lines = {line for note in notes for line in range(note.span.line, note.last_line + 1)}
    return [comment.span for comment in comments_in(module.source) if comment.span.line in lines]


class Fixer:
    """`find` gives the findings that are to be fixed, of the project in any state."""

    def __init__(
        self, session: Session, find: Callable[[Project], list[Finding]], is_unsafe: bool
    ) -> None:
        self.session = session
        self.workspace = session.workspace
        self.find = find
        self.is_unsafe = is_unsafe
        self.floors = sure_floors(self.project)

    @property
    def project(self) -> Project:
        return self.session.project

    def run(self) -> Fixed:
        """A comparison is mended first, since it may then turn out to be stale."""
        before, left = self.find(self.project), list[Leftover]()
        if self.is_unsafe:
            self._mend_comparisons(before)
            self._raise_guards(self.find(self.project))
        if self._due(findings := self.find(self.project), "stale-branch"):
            pruner = self._pruner(findings)
            pruner.settle()
            left += kept_imports(imports.remove_unused(View(pruner.history)))
        for _ in range(MAX_ROUNDS):
            edits = {f: comment_edits(self.project, f)[:1] for f in self.find(self.project)}
            if not self._apply(edits, is_layout=True):
                break
        after = self.find(self.project)
        moved, files = self._move_switches(after) if self.is_unsafe else (0, {})
        return Fixed(max(len(before) - len(after), 0) + moved, files, left)

    def _due(self, findings: Sequence[Finding], *rules: str) -> list[Finding]:
        return [f for f, _ in offers(self.project, findings) if f.rule in rules]

    def _apply(self, edits: Mapping[Finding, Sequence[Edit]], *, is_layout: bool = False) -> bool:
        transaction = Transaction(self.session)
        for path, edit in {(f.path, edit) for f, own in edits.items() for edit in own}:
            self.project.analysed(path)
            transaction.replace(path, [edit], is_layout=is_layout)
        return bool(transaction.commit())

    def _pruner(self, findings: Sequence[Finding]) -> Pruner:
        paths = {finding.path for finding in self._due(findings, "stale-branch")}
        history = History(self.session, paths.__contains__)
        return Pruner(history, self.floors, accepted_checks(self.project, findings))

    def _raise_guards(self, findings: Sequence[Finding]) -> None:
        if checks := [check_of(self.project, f) for f in self._due(findings, "outdated-guard")]:
            guards.raise_guards(History(self.session), self.floors, checks.__contains__)

    def _mend_comparisons(self, findings: Sequence[Finding]) -> dict[Finding, Edit]:
        """Each finding's spellings are tried in turn, those of all findings at once."""
        project, start = self.project, self.session.checkpoint()
        tries = {
            finding: list(respellings(project, check, finding.rule))
            for finding in self._due(findings, *WRONG_COMPARISONS)
            if (check := check_of(project, finding))
        }
        while tries := {finding: left for finding, left in tries.items() if left}:
            lines = {f: self.workspace.origin(f.path, f.span.line) for f in tries}
            self._apply({finding: [left[0].edit] for finding, left in tries.items()})
            wrong = lint(self.project, lambda _: True, (*WRONG_COMPARISONS, "fragile-parse"))
            failed = [f for f in tries if not self._is_mended(f, lines[f], tries[f][0], wrong)]
            if not failed:
                break
            for finding in failed:
                del tries[finding][0]
            self.session.roll_back(start)
        return {finding: left[0].edit for finding, left in tries.items()}

    def _is_mended(self, old: Finding, line: int, new: Respelling, wrong: list[Finding]) -> bool:
        """`line` is the finding's on disk."""
        place = old.path, self.workspace.moved(old.path, line)
        checks = (c for c in self.project.checks_in.get(old.path, ()) if c.span.line == place[1])
        faults = (f for f in wrong if (f.path, f.span.line) == place and f.rule == old.rule)
        is_first = not any(fault.span.column <= old.span.column for fault in faults)
        return is_first and any(
            check.threshold == new.threshold and not any(test.faults for test in check.tests)
            for check in checks
        )

    def _move_switches(self, findings: Sequence[Finding]) -> tuple[int, dict[str, str]]:
        """The last step, since the new modules are not analysed."""
        project, count, files = self.project, 0, {}
        view = View(History(self.session))
        due = self._due(findings, "check-outside-compat")
        for path in sorted({finding.path for finding in due}):
            checks = [c for f in due if f.path == path and (c := check_of(project, f))]
            changes, module = Changes(), view.modules.load(path)
            with suppress(RefusedError):
                found = [moves.move_switch(view, project, c, changes) for c in checks]
                if found[0].path not in files:
                    transaction = Transaction(self.session)
                    transaction.edits[path] = FileEdit([], _annotations(module, checks), changes)
                    transaction.commit_all()
                    files[found[0].path] = moves.module_text(found, path)
                    count += len(found)
        return count, files

    def single_fixes(self, findings: Sequence[Finding]) -> dict[Finding, Fix]:
        """The edits of each finding on its own, in the texts on disk, which stay as they are."""
        start = self.session.checkpoint()
        project = start.project
        fixes = {f: Fix("safe", edits) for f in findings if (edits := comment_edits(project, f))}
        if stale := self._due(findings, "stale-branch"):
            transaction = Transaction(self.session)
            plan = add_cuts(transaction, self._pruner(findings).plan)
            transaction.commit()
            by_finding = edits_by_finding(project, stale, plan.cuts)
            fixes |= {finding: Fix("safe", edits) for finding, edits in by_finding.items()}
            self.session.roll_back(start)
        if self.is_unsafe:
            mended = self._mend_comparisons(findings)
            fixes |= {finding: Fix("unsafe", [edit]) for finding, edit in mended.items()}
            self.session.roll_back(start)
            outdated = self._due(findings, "outdated-guard")
            self._raise_guards(findings)
            by_finding = edits_by_finding(project, outdated, {})
            fixes |= {finding: Fix("unsafe", edits) for finding, edits in by_finding.items()}
            self.session.roll_back(start)
        return fixes
