"""Remove the feature probes that the floor settles, in `prune --thorough`."""

import ast
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from msgspec.structs import replace

from compat_lint.errors import UnreadableError
from compat_lint.facts import Binding, FileFacts, Span
from compat_lint.frontends.python.comments import comments_in
from compat_lint.index.python.references import Access
from compat_lint.index.python.resolver import Global
from compat_lint.index.python.scopes import Module
from compat_lint.index.python.search import PatchSearch
from compat_lint.model.changes import Changes
from compat_lint.model.checks import Chain
from compat_lint.model.coverage import Note
from compat_lint.model.items import Item
from compat_lint.model.lines import dead_lines
from compat_lint.model.project import Project
from compat_lint.prune.fixes.python.cleanup import constants
from compat_lint.prune.fixes.python.cleanup import probes as edits
from compat_lint.prune.fixes.python.cleanup.flags import constant_flags
from compat_lint.prune.fixes.python.cleanup.probes import Rewrite
from compat_lint.prune.fixes.python.cleanup.view import Spot, View
from compat_lint.prune.journal import Journal
from compat_lint.prune.python_edits import Result, edit_python
from compat_lint.prune.validate.scopes import ScopeChanges
from compat_lint.refusals import Refusal, RefusedError
from compat_lint.verify.api import names
from compat_lint.verify.api.lookup import Api
from compat_lint.verify.api.recipe import recipes
from compat_lint.verify.probes import RULE, needed_by, reason, settled
from compat_lint.verify.summaries import read, summarise
from compat_lint.verify.usage import Probe
from compat_lint.verify.window import Window
from compat_lint.versions import Version

_MAY_PROBE = re.compile(rb"""attr\((?!self\b)\s*[\w.]+\s*,\s*["']|try\s*:""")


class Stale(NamedTuple):
    probe: Probe
    value: bool
    window: Window


class ProbePruner:
    """`items` are the probes that went, and `left` those that the last look had to leave."""

    def __init__(self, journal: Journal, floors: Mapping[str, Version]) -> None:
        self.journal = journal
        self.history = journal.history
        self.workspace = journal.history.workspace
        self.floors = floors
        self.items: list[Item] = []
        self.left: list[Item] = []
        self._apis: dict[str, Api] = {}
        self._probes: dict[tuple[str, bytes], list[Probe]] = {}  # by path and text
        self._written: dict[str, set[str]] = {}  # by path
        self._lines: set[tuple[str, int]] = set()  # on disk, of the sites that were cut

    def run(self, project: Project) -> bool:
        """Whether it changed a file."""
        view, self.left = View(self.history), []
        stale = {p: found for p in self._candidates() if (found := list(self._stale(project, p)))}
        flags = self._flag_values(view)
        for path, span, value in constants.tested_variables(view):
            flags.setdefault(path, {})[span] = value
        is_changed = False
        for path in sorted({*stale, *flags}):
            try:
                module = view.modules.load(path)
                is_changed |= self._file(
                    view, project, module, stale.get(path, ()), flags.get(path, {})
                )
            except UnreadableError:
                continue
        return is_changed

    def _candidates(self) -> Iterator[str]:
        packages = [r.package.encode() for name, r in recipes().items() if name in self.floors]
        for path in filter(self.history.wants, self.workspace.paths("python") if packages else ()):
            data = self.workspace.data(path) or b""
            if (
                path.endswith(".py")
                and any(p in data for p in packages)
                and _MAY_PROBE.search(data)
            ):
                yield path

    def _stale(self, project: Project, path: str) -> Iterator[Stale]:
        if (key := (path, self.workspace.data(path) or b"")) not in self._probes:
            self._probes[key] = []
            if summarise(self.workspace, path, {}).probed:
                with suppress(UnreadableError):
                    self._probes[key] = read(self.workspace, path, {}).probes
        settings = project.settings
        if RULE in settings.options.ignore or settings.ignores(RULE, path):
            return
        for probe in self._probes[key]:
            if any(RULE in s.rules for s in project.suppressions(path, probe.span, probe.head)):
                continue
            for subject, recipe in recipes().items():
                is_ours = subject in self.floors and names.root_of(probe.names[0]) == recipe.package
                if is_ours and not self.workspace.exists(f"{recipe.package}/__init__.py"):
                    api = self._apis[subject] = self._apis.get(subject) or Api(subject)
                    window = Window(project, api, None)
                    value = settled(probe, path, window)
                    if value is not None and not any(map(self._is_written, needed_by(probe))):
                        yield Stale(probe, value, window)

    def _is_written(self, name: str) -> bool:
        """Whether any file may set or delete a name."""
        word = name.rpartition(".")[2].encode()
        for path, data in self._contents if "." in name else ():
            if path not in self._written and (data is None or _may_write(data, word)):
                self._written[path] = {
                    *map(names.show, summarise(self.workspace, path, {}).written)
                }
        return any(name in found for found in self._written.values())

    @cached_property
    def _contents(self) -> list[tuple[str, bytes | None]]:
        return list(self.workspace.contents("python"))

    def _patches(self, view: View, bindings: Sequence[Binding]) -> dict[Binding, Refusal]:
        search, found = PatchSearch(bindings), dict[Binding, Refusal]()
        for path, data in view.users.contents if bindings else ():
            if suspects := search.bindings_in(path, data or b""):
                found |= {p.binding: p.refusal for p in view.reader.patches(path, suspects)}
        return found

    def _flag_values(self, view: View) -> dict[str, dict[Span, bool]]:
        """The tests of each flag that a probe left constant, and that nothing patches."""
        values: dict[Global, bool] = {}
        for flag in constant_flags(view) if self._lines else ():
            module = view.modules.load(flag.path)
            match module.scope.bindings[flag.name]:
                case [
                    ast.Assign(value=ast.Constant(value))
                    | ast.AnnAssign(value=ast.Constant(value)) as node
                ]:
                    is_ours = (
                        flag.path,
                        self.workspace.origin(flag.path, node.lineno),
                    ) in self._lines
                    if (
                        is_ours
                        and node in module.tree.body
                        and flag.name not in module.outer_writes
                    ):
                        values[flag] = bool(value)
        found: dict[str, dict[Span, bool]] = {}
        patched = self._patches(view, [Binding(*flag, "value") for flag in values])
        for flag, uses in view.users.everywhere(values).items() if values else ():
            references = [use.reference for use in uses]
            is_fixed = all(r and r.access not in (Access.WRITE, Access.STRING) for r in references)
            for each in references if is_fixed and Binding(*flag, "value") not in patched else ():
                if each and isinstance(each.node, ast.Name | ast.Attribute):
                    module = each.scope.module
                    is_sure = view.resolver.resolve(each.node, each.scope) == [flag]
                    if is_sure and view.may_edit(module.path) and not each.has_member:
                        found.setdefault(module.path, {})[module.span(each.node)] = values[flag]
        return found

    def _file(
        self,
        view: View,
        project: Project,
        module: Module,
        stale: Sequence[Stale],
        flags: Mapping[Span, bool],
    ) -> bool:
        rests_on = {each: _bindings(module, each.probe) for each in stale}
        patched = self._patches(view, sorted({b for found in rests_on.values() for b in found}))
        obstacles = {e: next(filter(None, map(patched.get, rests_on[e])), None) for e in stale}
        rewrites = list(_rewrites(view, module, [e for e in stale if not obstacles[e]], flags))
        # All at once, or else the first that can be made alone. The next look finds the others.
        for chosen in [rewrites, *([each] for each in rewrites if rewrites[1:])] * bool(rewrites):
            try:
                result = self._edit(project, module, chosen)
            except RefusedError:
                continue
            if result.text != module.source.text:
                self._record(project, module.path, chosen, stale)
                self.workspace.edit(module.path, module.source, *result)
                return True
        for each in stale:
            why = obstacles[each] or f"{_reason(module.path, each)}, but no safe edit is known"
            self.left.append(self._item(module.path, each)._replace(action="manual", reason=why))
        return False

    def _edit(self, project: Project, module: Module, rewrites: Sequence[Rewrite]) -> Result:
        file, changes = FileFacts(module.path, "python"), Changes()
        cuts = {Chain(file, each.cut.site, {}): each.cut for each in rewrites}
        for refusal in ScopeChanges(module, cuts).refused.values():
            raise RefusedError(refusal.obstacle)
        for _, cut, more in rewrites:
            for operand in cut.dropped_operands():
                self.history.properties.require_plain(module.source.slice(operand.span))
            if more:
                changes.statements |= more.statements
                changes.inserted |= more.inserted
                changes.expressions |= more.expressions
        notes = [note.annotation for note in self._outdated(project, module.path, rewrites)]
        lines = {line for note in notes for line in range(note.span.line, note.last_line + 1)}
        going = [each.span for each in comments_in(module.source) if each.span.line in lines]
        return edit_python(module, changes, True, [r.cut for r in rewrites if not r.changes], going)

    def _outdated(self, project: Project, path: str, rewrites: Sequence[Rewrite]) -> Iterator[Note]:
        """The annotations whose last probe goes."""
        probes = self._probes.get((path, self.workspace.data(path) or b""), ())
        gone = {span for rewrite in rewrites for span in rewrite.spans}
        for note in (note for note in project.notes if note.path == path and note.is_on_probe):
            first, last = note.annotation.covers
            covered = {probe.span for probe in probes if first <= probe.span.line <= last}
            if covered and covered <= gone:
                yield note

    def _on_disk(self, path: str, lines: tuple[int, int]) -> tuple[int, int]:
        return self.workspace.origin(path, lines[0]), self.workspace.origin(path, lines[1])

    def _item(self, path: str, stale: Stale) -> Item:
        first, last = self._on_disk(path, stale.probe.span.lines)
        span = replace(stale.probe.span, line=first, end_line=last)
        code = self.workspace.source(path).slice(stale.probe.span)
        return Item(
            "remove", stale.window.subject, path, span, None, _reason(path, stale), code=code
        )

    def _record(
        self, project: Project, path: str, rewrites: Sequence[Rewrite], stale: Sequence[Stale]
    ) -> None:
        for note in self._outdated(project, path, rewrites):
            first, last = self._on_disk(path, note.annotation.span.lines)
            span = replace(note.annotation.span, line=first, end_line=last)
            why = "the annotation goes with its probe"
            self.items.append(Item("remove", note.subject, path, span, None, why, note.annotation))
        for spans, cut, _ in rewrites:
            dead = tuple(self._on_disk(path, lines) for lines in dead_lines(cut))
            first, last = self._on_disk(path, cut.site.span.lines)
            self.journal.dead[path] += dead
            self.history.settled[path].update(range(first, last + 1))
            self._lines.update((path, line) for line in range(first, last + 1))
            is_partial = any(rest and rest.value is None for rest in cut.kept.values())
            for each in (each for each in stale if each.probe.span in spans):
                item = self._item(path, each)._replace(dead_lines=dead)
                self.items.append(item._replace(action="simplify") if is_partial else item)


def _may_write(data: bytes, word: bytes) -> bool:
    """Whether a word stands before an assignment's `=`, in quotes, or after `del`."""
    ways = rb"""%s\b(["']|(?![.(])[^\n(#]*=(?!=))"""
    return word in data and bool(
        re.search(ways % word, data) or (b"del " in data and re.search(rb"del .*%s" % word, data))
    )


def _reason(path: str, stale: Stale) -> str:
    return reason(stale.probe, stale.value, path, stale.window)


def _bindings(module: Module, probe: Probe) -> list[Binding]:
    """The subject's names that a probe rests on, and the module's own name for their owner."""
    found = {Binding("", name) for name in needed_by(probe)}
    match None if probe.is_import else Spot.at(module, probe.span):
        case Spot(ast.Call(_, [owner, *_])):
            found.add(Binding(module.path, edits.root_name(owner)))
    return sorted(found)


def _rewrites(
    view: View, module: Module, stale: Sequence[Stale], flags: Mapping[Span, bool]
) -> Iterator[Rewrite]:
    values = dict(flags)
    for probe, value, window in stale:
        if probe.is_import:
            # One that fails must do so at its first name, and load no module on the way.
            first = window.api.answer(names.show(probe.names[0]))
            releases = window.since(window.floor_of(module.path) or ())
            if value or not releases & ~(first.sure & first.absent):
                yield from filter(None, [edits.unwrapped(module, probe.span, value)])
        elif (spot := Spot.at(module, probe.span)) and edits.is_probe_of(
            view, spot, names.show(probe.names[0])
        ):
            if len(getattr(spot.node, "args", ())) == 2:
                values[probe.span] = value
            else:
                yield from filter(None, [edits.without_default(view, spot, value)])
    for rewrite in edits.folded(view, module, values) if values else ():
        is_bare_flag = rewrite.cut.site.kind == "value" and rewrite.cut.site.span in flags
        if not is_bare_flag:
            yield rewrite
