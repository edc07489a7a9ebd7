"""`check --fix`: edit in memory, analyse again, and keep what the new analysis confirms."""

import difflib
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from compat_lint.check.fixes import moves
from compat_lint.check.fixes.comparisons import Respelling, respellings
from compat_lint.check.fixes.offers import WRONG_COMPARISONS, check_of, comment_edits, offers
from compat_lint.check.run import lint
from compat_lint.facts import Span
from compat_lint.frontends.python.comments import comments_in
from compat_lint.index.python.scopes import Module
from compat_lint.model.changes import Changes
from compat_lint.model.checks import Check
from compat_lint.model.findings import Finding, Fix
from compat_lint.model.project import Project
from compat_lint.prune import guards
from compat_lint.prune.editing import Editing
from compat_lint.prune.fixes.python.cleanup.view import History, View
from compat_lint.prune.python_edits import edit_python
from compat_lint.prune.rounds import Pruner
from compat_lint.refusals import RefusedError
from compat_lint.session.gather import Scanner
from compat_lint.source import Edit
from compat_lint.workspace.texts import Draft

MAX_ROUNDS = 10


class Fixed(NamedTuple):
    """The edits themselves are in the workspace."""

    finding_count: int
    new_files: dict[str, str]


def _annotations(module: Module, checks: Sequence[Check]) -> list[Span]:
    notes = [note for check in checks for note in check.annotations]
    lines = {line for note in notes for line in range(note.span.line, note.last_line + 1)}
    return [comment.span for comment in comments_in(module.source) if comment.span.line in lines]


class Fixer:
    """`find` gives the findings that are to be fixed, of the project in any state."""

    def __init__(
        self, project: Project, find: Callable[[Project], list[Finding]], jobs: int, is_unsafe: bool
    ) -> None:
        self.first = self.project = project
        self.workspace = project.workspace
        self.find = find
        self.jobs = jobs
        self.is_unsafe = is_unsafe

    def run(self) -> Fixed:
        """A comparison is mended first, since it may then turn out to be stale."""
        before = self.find(self.project)
        if self.is_unsafe:
            self._mend_comparisons(before)
            self._raise_guards(self.find(self.project))
        self._prune(self.find(self.project))
        for _ in range(MAX_ROUNDS):
            edits = {f: comment_edits(self.project, f)[:1] for f in self.find(self.project)}
            if not any(edits.values()):
                break
            self._apply(edits)
        after = self.find(self.project)
        moved, files = self._move_switches(after) if self.is_unsafe else (0, {})
        return Fixed(max(len(before) - len(after), 0) + moved, files)

    def _due(self, findings: Sequence[Finding], *rules: str) -> list[Finding]:
        return [f for f, _ in offers(self.project, findings) if f.rule in rules]

    def _analyse(self) -> Project:
        with Scanner(self.first.settings, self.jobs) as scanner:
            return self.first.after(scanner.regather(self.project.inventory))

    def _apply(self, edits: Mapping[Finding, Sequence[Edit]]) -> None:
        by_file: dict[str, set[Edit]] = defaultdict(set)
        for finding, own in edits.items():
            by_file[finding.path].update(own)
        for path, all_of_them in by_file.items():
            source = self.project.analysed(path)
            text, origins = source.edited(all_of_them), source.origins(all_of_them)
            self.workspace.edit(path, source, text, origins)
        self.project = self._analyse()

    def _prune(self, findings: Sequence[Finding]) -> None:
        if paths := {finding.path for finding in self._due(findings, "stale-branch")}:
            pruner = Pruner(
                self.project, self.project.floor_of, paths.__contains__, self.jobs, False
            )
            pruner.settle(raises_floor=False)
            self.project = pruner.project

    def _raise_guards(self, findings: Sequence[Finding]) -> None:
        project = self.project
        if checks := [check_of(project, f) for f in self._due(findings, "outdated-guard")]:
            history = History(project.settings, self.workspace, lambda _: True, False)
            self.project, _ = guards.raise_guards(
                project, project.floor_of, history, self._analyse, checks.__contains__
            )

    def _mend_comparisons(self, findings: Sequence[Finding]) -> dict[Finding, Edit]:
        """Each finding's spellings are tried in turn, those of all findings at once."""
        project, drafts = self.project, dict(self.workspace.drafts)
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
            self._restore(project, drafts)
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

    def _restore(self, project: Project, drafts: Mapping[str, Draft]) -> None:
        self.project = project
        self.workspace.drafts.clear()
        self.workspace.drafts.update(drafts)

    def _move_switches(self, findings: Sequence[Finding]) -> tuple[int, dict[str, str]]:
        """The last step, since the new modules are not analysed."""
        project, count, files = self.project, 0, {}
        view = View(History(project.settings, self.workspace, lambda _: True, False))
        due = self._due(findings, "check-outside-compat")
        for path in sorted({finding.path for finding in due}):
            checks = [c for f in due if f.path == path and (c := check_of(project, f))]
            changes, module = Changes(), view.modules.load(path)
            with suppress(RefusedError):
                found = [moves.move_switch(view, project, c, changes) for c in checks]
                if found[0].path not in files:
                    result = edit_python(module, changes, False, going=_annotations(module, checks))
                    self.workspace.edit(path, module.source, *result)
                    files[found[0].path] = moves.module_text(found, path)
                    count += len(found)
        return count, files

    def single_fixes(self, findings: Sequence[Finding]) -> dict[Finding, Fix]:
        """The edits of each finding on its own, in the texts on disk, which stay as they are."""
        project = self.project
        fixes = {f: Fix("safe", edits) for f in findings if (edits := comment_edits(project, f))}
        if stale := self._due(findings, "stale-branch"):
            Editing(project, False).run(project.floor_of, {f.path for f in stale}.__contains__)
            fixes |= {finding: Fix("safe", edits) for finding, edits in self._hunks(stale).items()}
            self._restore(project, {})
        if self.is_unsafe:
            mended = self._mend_comparisons(findings)
            fixes |= {finding: Fix("unsafe", [edit]) for finding, edit in mended.items()}
            self._restore(project, {})
            self._raise_guards(findings)
            hunks = self._hunks([f for f in findings if f.rule == "outdated-guard"])
            fixes |= {finding: Fix("unsafe", edits) for finding, edits in hunks.items()}
            self._restore(project, {})
        return fixes

    def _hunks(self, findings: Sequence[Finding]) -> dict[Finding, list[Edit]]:
        """Each run of changed lines goes to the findings whose statements are nearest to it."""
        found: dict[Finding, list[Edit]] = defaultdict(list)
        for path in self.workspace.changed():
            checks = {f: c for f in findings if f.path == path and (c := check_of(self.first, f))}
            spans = {finding: check.chain.site.span for finding, check in checks.items()}
            for first, last, edit in self._changed_lines(path) if spans else ():
                gaps = {f: max(s.line - last, first - s.end_line, 0) for f, s in spans.items()}
                for finding in (f for f, gap in gaps.items() if gap == min(gaps.values())):
                    found[finding].append(edit)
        return found

    def _changed_lines(self, path: str) -> Iterator[tuple[int, int, Edit]]:
        old, new, _ = self.workspace.drafts[path]
        matcher = difflib.SequenceMatcher(None, old.lines, new.lines, autojunk=False)
        for tag, first, end, new_first, new_end in matcher.get_opcodes():
            if tag != "equal":
                text = "".join(new.lines[new_first:new_end])
                yield first + 1, end, Edit(old.starts[first], old.starts[end], text)
