"""The one way to edit a project: edits go in, are validated, and out comes what changed."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from importlib import import_module

from compat_lint.errors import UnreadableError
from compat_lint.facts import Span
from compat_lint.index.python.parse import parse
from compat_lint.model.changes import Changes
from compat_lint.model.reduction import Cut
from compat_lint.prune import rewriting
from compat_lint.prune.fixes import comments
from compat_lint.prune.fixes.cmake import CMakeEditor, require_no_effects
from compat_lint.prune.fixes.cpp.statements import CppEditor
from compat_lint.prune.rewriting import NewText, Outcome, PythonJob, Refused
from compat_lint.prune.validate import text as text_model
from compat_lint.refusals import Obstacle, RefusedError
from compat_lint.session.session import Session
from compat_lint.source import Edit, Source, language_of

REWRITING_COST = 10  # of a character of Python, beside that of searching it

Changed = dict[str, Sequence[int]]  # for each file, the earlier line of each of its lines


@dataclass
class FileEdit:
    """What is to happen to one file: cuts and changes, or ranges of text, or its deletion."""

    cuts: list[Cut] = field(default_factory=list)  # of settled sites
    comments: list[Span] = field(default_factory=list)  # that go with them
    changes: Changes = field(default_factory=Changes)  # to Python's statements and expressions
    ranges: list[Edit] = field(default_factory=list)
    same_as: str | None = (
        None  # a text that the result of the ranges must not differ from in meaning
    )
    is_deleted: bool = False


class Transaction:
    """Nothing reaches the workspace before `commit`. A refused edit changes nothing."""

    def __init__(self, session: Session, is_thorough: bool = False) -> None:
        self.session = session
        self.workspace = session.workspace
        self.is_thorough = is_thorough
        self.edits: dict[str, FileEdit] = defaultdict(FileEdit)
        self._tried: dict[str, tuple[FileEdit, Outcome]] = {}

    def replace(self, path: str, ranges: list[Edit], *, is_layout: bool = False) -> None:
        """`is_layout` says that only comments, blank space and needless brackets change."""
        same_as = self.workspace.source(path).text if is_layout else None
        self.edits[path] = FileEdit(ranges=[*self.edits[path].ranges, *ranges], same_as=same_as)

    def refused(self) -> dict[str, Refused]:
        """By path. An edit that is put in the place of a refused one is tried at the next call."""
        due = [
            p for p, edit in self.edits.items() if p not in self._tried or self._tried[p][0] != edit
        ]
        jobs = []
        for path in self.session.each("Editing", due):
            outcome = self._attempt(path, self.edits[path])
            if isinstance(outcome, PythonJob):
                jobs.append(outcome)
            else:
                self._tried[path] = self.edits[path], outcome
        for job, outcome in self._run(jobs):
            self._tried[job.path] = self.edits[job.path], outcome
        outcomes = {path: self._tried[path][1] for path in self.edits}
        return {path: each for path, each in outcomes.items() if isinstance(each, Refused)}

    def drop_refused_cuts(self) -> None:
        """So that the other cuts of their files can go ahead."""
        while blamed := {path: each.cuts for path, each in self.refused().items() if each.cuts}:
            for path, places in blamed.items():
                edit = self.edits[path]
                cuts = [cut for place, cut in enumerate(edit.cuts) if place not in places]
                self.edits[path] = replace(edit, cuts=cuts)

    def commit(self) -> Changed:
        """Make the edits that pass."""
        self.refused()
        changed: Changed = {}
        for path, edit in self.edits.items():
            source, outcome = self.workspace.source(path), self._tried[path][1]
            if edit.is_deleted:
                self.workspace.delete(path)
            elif isinstance(outcome, NewText) and outcome.text != source.text:
                self.workspace.edit(path, source, *outcome)
            else:
                continue
            changed[path] = outcome.origins if isinstance(outcome, NewText) else ()
        self.edits.clear()
        self._tried.clear()
        return changed

    def commit_all(self) -> Changed:
        """The same, for edits that belong together. Raises if one is refused."""
        for refused in self.refused().values():
            reason = refused.reason
            raise RefusedError(reason.obstacle, reason.name, reason.path, reason.line)
        return self.commit()

    def _run(self, jobs: list[PythonJob]) -> Iterator[tuple[PythonJob, Outcome]]:
        if jobs:
            import_module("compat_lint.prune.fixes.python.statements")  # once, before any fork
            jobs.sort(key=lambda job: -len(job.source.text))
            cost = REWRITING_COST * sum(len(job.source.text) for job in jobs[1:])
            outcomes = self.session.pool.compute("Editing", rewriting.rewrite_python, jobs, cost)
            yield from zip(jobs, outcomes, strict=True)

    def _attempt(self, path: str, edit: FileEdit) -> Outcome | PythonJob:
        source, language = self.workspace.source(path), language_of(path)
        if edit.is_deleted:
            return NewText("", ())
        if not (edit.cuts or edit.comments or edit.changes.lines()):
            return _replaced(path, source, edit)
        proofs: list[Callable[[Cut], None]] = []
        if not self.is_thorough:
            proofs.append(
                partial(comments.require_none_inside, path=path, source=source, going=edit.comments)
            )
        if language == "cpp":
            editor = CppEditor(path, source, self.session.code.macros, self.is_thorough)
            refused = _unproved(edit.cuts, [*proofs, editor.prove])
            return refused or rewriting.rewrite_cpp(editor, edit.cuts, edit.comments)
        if language == "cmake":
            refused = _unproved(edit.cuts, [*proofs, require_no_effects])
            return refused or rewriting.rewrite_cmake(
                CMakeEditor(path, source), edit.cuts, edit.comments
            )
        refused = _unproved(edit.cuts, [*proofs, partial(self._require_no_property, source)])
        bare = Source(source.text, source.encoding)  # without its tables of lines, to send
        return refused or PythonJob(
            path,
            bare,
            edit.cuts,
            edit.comments,
            edit.changes,
            self.is_thorough,
            path in self.workspace.drafts,
        )

    def _require_no_property(self, source: Source, cut: Cut) -> None:
        codes = (source.slice(operand.span) for operand in cut.dropped_operands())
        for code in (code for code in codes if "." in code):
            try:
                operand = vars(parse(f"({code}\n)").body[0])["value"]
            except UnreadableError as error:
                raise RefusedError(Obstacle.NOT_REWRITTEN) from error
            if effect := self.session.code.python.properties.effect_of(operand):
                raise RefusedError(effect.obstacle, effect.name, effect.path, effect.line)


def _unproved(cuts: list[Cut], proofs: list[Callable[[Cut], None]]) -> Refused | None:
    refusals = {}
    for place, cut in enumerate(cuts):
        try:
            for prove in proofs:
                prove(cut)
        except RefusedError as error:
            refusals[place] = error.refusal
    return Refused.of(refusals) if refusals else None


def _replaced(path: str, source: Source, edit: FileEdit) -> Outcome:
    text = source.edited(edit.ranges)
    try:
        if text != source.text:
            text_model.validate(path, source, text, edit.same_as)
    except RefusedError as error:
        return Refused(error.refusal, {})
    return NewText(text, source.origins(edit.ranges))
