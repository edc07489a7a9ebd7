"""Make one file's new text and validate it, or name the cuts that stand in the way."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from compat_lint.errors import UnreadableError
from compat_lint.facts import Span
from compat_lint.index.python.bodies import Bodies
from compat_lint.index.python.parse import parse
from compat_lint.index.python.scopes import Module
from compat_lint.model.changes import Changes
from compat_lint.model.reduction import Cut
from compat_lint.prune.fixes.cmake import CMakeEditor
from compat_lint.prune.fixes.cpp.statements import CppEditor
from compat_lint.prune.validate import cmake as cmake_model
from compat_lint.prune.validate import cpp as cpp_model
from compat_lint.prune.validate import python as python_model
from compat_lint.prune.validate.scopes import ScopeChanges
from compat_lint.refusals import Obstacle, Refusal, RefusedError
from compat_lint.source import Source


class NewText(NamedTuple):
    """A validated text, with the old line for each of its lines."""

    text: str
    origins: Sequence[int]


class Refused(NamedTuple):
    """`cuts` are those to blame, by their place in the list. Without any, all of the edit is."""

    reason: Refusal
    cuts: dict[int, Refusal]

    @classmethod
    def of(cls, cuts: dict[int, Refusal]) -> "Refused":
        return cls(next(iter(cuts.values())), cuts)


Outcome = NewText | Refused


class PythonJob(NamedTuple):
    path: str
    source: Source
    cuts: Sequence[Cut]
    comments: Sequence[Span]
    changes: Changes
    is_thorough: bool
    is_known_to_parse: bool


def rewrite_python(job: PythonJob) -> Outcome:
    """It needs no other file, so it can run in any process."""
    from compat_lint.prune.fixes.python import statements

    try:
        tree = Bodies(job.source).module() if job.is_known_to_parse else parse(job.source.text)
    except UnreadableError as error:
        return Refused(Refusal(Obstacle.NOT_PARSED, "", job.path, error.line), {})
    module = Module(job.path, job.source, tree)
    if job.cuts and (refused := ScopeChanges(module, job.cuts).refused):
        return Refused.of(refused)

    def rewrite(cuts: Sequence[Cut], comments: Sequence[Span]) -> NewText:
        edits = statements.edits(module, cuts, comments, job.changes, job.is_thorough)
        text = job.source.edited(edits)
        values = {span: value for cut in cuts for span, value in cut.values}
        return NewText(text, python_model.validate(module, text, values, job.changes))

    return _attempt(rewrite, job.cuts, job.comments)


def rewrite_cpp(editor: CppEditor, cuts: Sequence[Cut], comments: Sequence[Span]) -> Outcome:
    return _attempt(partial(_cut_cpp, editor), cuts, comments)


def rewrite_cmake(editor: CMakeEditor, cuts: Sequence[Cut], comments: Sequence[Span]) -> Outcome:
    return _attempt(partial(_cut_cmake, editor), cuts, comments)


def _cut_cpp(editor: CppEditor, cuts: Sequence[Cut], comments: Sequence[Span]) -> NewText:
    edits = editor.edits(cuts, comments)
    text = editor.source.edited(edits)
    cpp_model.validate_cuts(editor.source, text, cuts)
    return NewText(text, editor.source.origins(edits))


def _cut_cmake(editor: CMakeEditor, cuts: Sequence[Cut], comments: Sequence[Span]) -> NewText:
    edits = editor.edits(cuts, comments)
    text = editor.source.edited(edits)
    cmake_model.validate(editor.source, text, dict(pair for cut in cuts for pair in cut.values))
    return NewText(text, editor.source.origins(edits))


Rewrite = Callable[[Sequence[Cut], Sequence[Span]], NewText]


def _attempt(rewrite: Rewrite, cuts: Sequence[Cut], comments: Sequence[Span]) -> Outcome:
    try:
        return rewrite(cuts, comments)
    except RefusedError as error:
        return Refused(error.refusal, _to_blame(rewrite, cuts, range(len(cuts))))


def _to_blame(rewrite: Rewrite, cuts: Sequence[Cut], places: range) -> dict[int, Refusal]:
    """The cuts whose edit fails, found by halving."""
    if not places:
        return {}
    try:
        rewrite([cuts[place] for place in places], ())
    except RefusedError as error:
        middle, blamed = len(places) // 2, dict[int, Refusal]()
        for half in (places[:middle], places[middle:]) if middle else ():
            blamed |= _to_blame(rewrite, cuts, half)
        return blamed or {places[-1]: error.refusal}
    return {}
