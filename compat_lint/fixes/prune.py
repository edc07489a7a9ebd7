"""Turn a plan into new texts. A site that is unsafe to rewrite goes back as manual."""

import ast
import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from compat_lint.errors import UnreadableError
from compat_lint.facts import Span
from compat_lint.fixes import cleanup, cpp, floor, leftovers
from compat_lint.fixes.workspace import Workspace
from compat_lint.frontends.annotations import Comment
from compat_lint.frontends.cpp.comments import comment_lines
from compat_lint.frontends.python.comments import comments_in
from compat_lint.index.cpp.directives import Scan
from compat_lint.model.checks import Chain
from compat_lint.model.floors import Declared
from compat_lint.model.plan import Plan
from compat_lint.model.project import Project
from compat_lint.model.reduction import BlockedError, Cut
from compat_lint.source import Source, language_of
from compat_lint.validate.scopes import Hazards
from compat_lint.versions import Version


class Pruned(NamedTuple):
    plan: Plan
    workspace: Workspace
    order: list[str]  # the changed files, in an order that is safe to interrupt
    raised: list[Declared]
    leftovers: list[leftovers.Leftover]


def prune(
    project: Project,
    floors: Mapping[str, Version],
    wants: Callable[[str], bool],
    *,
    raises_floor: bool,
) -> Pruned:
    workspace = Workspace(project)
    blocked: dict[Chain, str] = {}
    done: dict[str, object] = {}
    while True:
        plan, count = Plan(project, floors, wants, blocked), len(blocked)
        by_file: dict[str, dict[Chain, Cut]] = defaultdict(dict)
        for chain, cut in plan.cuts.items():
            by_file[chain.file.path][chain] = cut
        for path, cuts in by_file.items():
            if done.get(path) != cuts:
                done[path] = cuts
                blocked |= _rewrite_file(workspace, plan, path, cuts)
        if len(blocked) == count:
            break
    workspace.texts = {path: text for path, text in workspace.texts.items() if path in by_file}
    all_cuts = {path: list(cuts.values()) for path, cuts in by_file.items()}
    while _remove(workspace, cleanup.unused_imports(workspace)):
        pass
    _remove(workspace, cleanup.unused_flags(workspace, all_cuts))
    raised = list(floor.raise_floors(workspace)) if raises_floor else []
    order = _order(workspace, {declared.path for declared in raised})
    left = leftovers.find(workspace, plan, all_cuts)
    left += leftovers.unraised(project, raised) if raises_floor else []
    return Pruned(plan, workspace, order, raised, left)


def _rewrite_file(
    workspace: Workspace, plan: Plan, path: str, cuts: dict[Chain, Cut]
) -> dict[Chain, str]:
    """Put the new text in the workspace, or give the sites that stand in its way."""
    source = workspace.before(path)
    comments = list(_comments(workspace, plan, path))
    if blocked := _commented(workspace, path, cuts, set(comments)):
        return blocked
    try:
        if language_of(path) == "cpp":
            workspace.texts[path] = cpp.rewrite(workspace, path, cuts.values(), comments)
            return {}
        module = workspace.parsed(path, source.text)
        if blocked := Hazards(module, cuts).blocked:
            return blocked
        from compat_lint.fixes import python

        text = python.rewrite(module, cuts.values(), comments)
        _verify(workspace, path, text)
    except BlockedError as error:
        return dict.fromkeys(cuts, str(error))
    except UnreadableError as error:
        return dict.fromkeys(cuts, f"line {error.line} does not parse: {error}")
    workspace.texts[path] = text
    return {}


def _all_comments(workspace: Workspace, path: str) -> list[Comment]:
    source = workspace.before(path)
    return comments_in(source) if language_of(path) == "python" else comment_lines(Scan(source))


def _commented(
    workspace: Workspace, path: str, cuts: dict[Chain, Cut], doomed: set[Span]
) -> dict[Chain, str]:
    """No rule says which operand a comment inside a condition is about."""
    source, partial = workspace.before(path), []
    for chain, cut in cuts.items():
        spans = [rest.cond.span for rest in cut.kept.values() if rest and rest.parts]
        spans += [cut.site.span] if cut.site.kind == "ternary" else []
        partial += [(span, chain) for span in spans if re.search(r"#|/[/*]", source.slice(span))]
    comments = (
        [c.span for c in _all_comments(workspace, path) if c.span not in doomed] if partial else []
    )
    reason = "there are comments between its operands"
    return {chain: reason for span, chain in partial if any(map(span.holds, comments))}


def _comments(workspace: Workspace, plan: Plan, path: str) -> Iterator[Span]:
    """The annotations and suppressions that go with their checks."""
    starts: set[tuple[int, int]] = set()
    lines: set[int] = set()
    for note in plan.removed_notes:
        if note.path == path:
            starts.add(note.annotation.span.start)
            lines.update(range(note.annotation.span.line + 1, note.annotation.last_line + 1))
    checks = plan.project.checks_in[path]
    needed = {
        s for check in checks if check not in plan.gone for s in plan.project.suppressions_of(check)
    }
    gone = {
        s for check in checks if check in plan.gone for s in plan.project.suppressions_of(check)
    }
    starts.update(suppression.span.start for suppression in gone - needed)
    if starts:
        for span, text, _ in _all_comments(workspace, path):
            is_shared = "compat-lint" in text and not text.lstrip().startswith("compat-lint")
            if (span.start in starts and not is_shared) or (
                span.line in lines and "compat-lint" not in text
            ):
                yield span


def _compiles(text: str) -> str:
    """The reason why the running Python rejects a text, if it does."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            compile(text, "<pruned>", "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        return str(error) or type(error).__name__
    return ""


def _verify(workspace: Workspace, path: str, text: str) -> None:
    before = workspace.before(path)
    try:
        old, new = workspace.parsed(path, before.text), workspace.parsed(path, text)
    except UnreadableError as error:
        raise BlockedError(f"the result would not parse: {error}") from error
    if (problem := _compiles(text)) and not _compiles(before.text):
        raise BlockedError(f"the result would not compile: {problem}")
    try:
        is_same_encoding = Source.decode(before.encode(text), "python").text == text
    except UnreadableError:
        is_same_encoding = False
    if not is_same_encoding:
        raise BlockedError("a comment would move up and become an encoding declaration")
    if ast.get_docstring(old.tree) != ast.get_docstring(new.tree):
        raise BlockedError("a string would become the module's docstring")


def _remove(workspace: Workspace, removals: cleanup.Removals) -> bool:
    """Whether anything was removed. What cannot be removed safely is harmless, and stays."""
    is_changed = False
    for path, statements in removals.items():
        from compat_lint.fixes import python

        try:
            text = python.rewrite(workspace.parsed(path), removals=statements)
            _verify(workspace, path, text)
        except BlockedError:
            continue
        is_changed |= text != workspace.texts[path]
        workspace.texts[path] = text
    return is_changed


def _order(workspace: Workspace, floor_files: set[str]) -> list[str]:
    """Uses go first: a flag that is already a constant hides its uses from a second run."""
    changed = workspace.changed()
    users: dict[str, set[str]] = {path: set() for path in changed}
    for check in workspace.project.checks:
        for link in (link for test in check.tests for link in test.via):
            if link.path in users and check.path in users and link.path != check.path:
                users[link.path].add(check.path)
    try:
        order = list(
            TopologicalSorter(
                {path: sorted(before) for path, before in users.items()}
            ).static_order()
        )
    except CycleError:
        order = sorted(changed, key=lambda path: len(users[path]))
    return sorted(
        order, key=lambda path: path in floor_files and not workspace.project.checks_in.get(path)
    )
