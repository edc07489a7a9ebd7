"""Carry out one plan in the workspace. A site that cannot be edited goes back as manual."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial

from compat_lint.errors import UnreadableError
from compat_lint.facts import Span
from compat_lint.index.cpp.search import MacroSearch
from compat_lint.index.python.parse import parse
from compat_lint.index.python.scopes import Module
from compat_lint.model.changes import Changes
from compat_lint.model.checks import Chain
from compat_lint.model.plan import Plan
from compat_lint.model.project import Project
from compat_lint.model.reduction import Cut
from compat_lint.prove.python.operands import Properties
from compat_lint.prune.fixes import comments
from compat_lint.prune.fixes.cmake import CMakeEditor, require_no_effects
from compat_lint.prune.fixes.cpp.statements import CppEditor
from compat_lint.prune.python_edits import Job, Result, edit_all, edit_python
from compat_lint.prune.validate import cmake as cmake_model
from compat_lint.prune.validate import cpp as cpp_model
from compat_lint.prune.validate.scopes import ScopeChanges
from compat_lint.refusals import Obstacle, Refusal, RefusedError
from compat_lint.source import Source, language_of
from compat_lint.versions import Version

Cuts = dict[Chain, Cut]
Refusals = dict[Chain, Refusal]


def edit_cpp(editor: CppEditor, cuts: Sequence[Cut], going: Sequence[Span] = ()) -> Result:
    edits = editor.edits(cuts, going)
    text = editor.source.edited(edits)
    cpp_model.validate_cuts(editor.source, text, cuts)
    return Result(text, editor.source.origins(edits))


def edit_cmake(editor: CMakeEditor, cuts: Sequence[Cut], going: Sequence[Span] = ()) -> Result:
    edits = editor.edits(cuts, going)
    text = editor.source.edited(edits)
    cmake_model.validate(editor.source, text, dict(pair for cut in cuts for pair in cut.values))
    return Result(text, editor.source.origins(edits))


class Editing:
    def __init__(self, project: Project, is_thorough: bool, jobs: int = 1) -> None:
        self.project = project
        self.jobs = jobs
        self.is_thorough = is_thorough
        self.results: dict[str, Result] = {}

    @cached_property
    def _macros(self) -> MacroSearch:
        return MacroSearch(self.project.workspace)

    @cached_property
    def _properties(self) -> Properties:
        return Properties(self.project.workspace)

    def _require_plain_attributes(self, cut: Cut, source: Source) -> None:
        for operand in cut.dropped_operands():
            self._properties.require_plain(source.slice(operand.span))

    def run(self, floors: Mapping[str, Version], wants: Callable[[str], bool]) -> Plan:
        """The plan that was carried out."""
        refused: Refusals = {}
        done: dict[str, Cuts] = {}
        while True:
            plan = Plan(self.project, floors, wants, refused, self.is_thorough)
            count = len(refused)
            by_file: dict[str, Cuts] = defaultdict(dict)
            for chain, cut in plan.cuts.items():
                by_file[chain.file.path][chain] = cut
            due = {path: cuts for path, cuts in by_file.items() if done.get(path) != cuts}
            done |= due
            going = {path: self._going(plan, path, cuts) for path, cuts in due.items()}
            ready = edit_all(list(self._python_jobs(due, going)), self.jobs)
            for path, cuts in due.items():
                refused |= self._file(path, cuts, going[path], ready.get(path))
            if len(refused) == count:
                break
        for path in by_file:
            self.project.workspace.edit(path, self.project.analysed(path), *self.results[path])
        return plan

    def _going(self, plan: Plan, path: str, cuts: Cuts) -> list[Span]:
        """The comments that go with a file's cuts."""
        source = self.project.analysed(path)
        going = list(comments.outdated(plan, path, source))
        if self.is_thorough and language_of(path) == "python":
            return sorted({*going, *comments.about_dropped_operands(cuts.values(), source)})
        return going

    def _python_jobs(self, due: dict[str, Cuts], going: dict[str, list[Span]]) -> Iterator[Job]:
        for path in (path for path in due if language_of(path) == "python"):
            source, cuts = self.project.analysed(path), list(due[path].values())
            yield Job(path, source, Changes(), self.is_thorough, cuts, going[path])

    def _file(self, path: str, cuts: Cuts, going: list[Span], ready: Result | None) -> Refusals:
        """Keep the file's new text, or give the sites that stand in its way.

        `ready` is that text, if it has been made ahead of the proofs.
        """
        source = self.project.analysed(path)
        proofs: list[Callable[[Cut], None]] = []
        if not self.is_thorough or language_of(path) == "cmake":
            proofs = [partial(comments.require_none_inside, path=path, source=source, going=going)]
        refused: Refusals = {}
        edit: Callable[..., Result]
        if language_of(path) == "cpp":
            editor = CppEditor(path, source, self._macros, self.is_thorough)
            edit, proofs = partial(edit_cpp, editor), [*proofs, partial(editor.prove)]
        elif language_of(path) == "cmake":
            edit = partial(edit_cmake, CMakeEditor(path, source))
            proofs.append(require_no_effects)
        else:
            try:
                module = Module(path, source, parse(source.text))
            except UnreadableError as error:
                return dict.fromkeys(cuts, Refusal(Obstacle.NOT_PARSED, "", path, error.line))
            proofs.append(partial(self._require_plain_attributes, source=source))
            edit = partial(edit_python, module, Changes(), self.is_thorough)
            refused = ScopeChanges(module, cuts).refused
        for chain, cut in cuts.items():
            try:
                for prove in proofs:
                    prove(cut)
            except RefusedError as error:
                refused[chain] = error.refusal
        if refused:
            return refused
        try:
            self.results[path] = ready or edit(list(cuts.values()), going)
        except RefusedError as error:
            return dict(_to_blame(list(cuts.items()), edit)) or dict.fromkeys(cuts, error.refusal)
        return {}


def _to_blame(
    cuts: list[tuple[Chain, Cut]], edit: Callable[[list[Cut]], Result]
) -> Iterator[tuple[Chain, Refusal]]:
    """The cuts whose edit fails, found by halving."""
    try:
        edit([cut for _, cut in cuts])
    except RefusedError as error:
        halves = (cuts[: len(cuts) // 2], cuts[len(cuts) // 2 :]) if cuts[1:] else ()
        blamed = [pair for half in halves for pair in _to_blame(half, edit)]
        yield from blamed or [(cuts[-1][0], error.refusal)]
