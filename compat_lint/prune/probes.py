"""Remove the feature probes that the floor settles, in `prune --thorough`."""

import ast
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from compat_lint.errors import UnreadableError
from compat_lint.facts import Binding, Span
from compat_lint.frontends.python.comments import comments_in
from compat_lint.index.python.scopes import Module
from compat_lint.index.python.search import imports_any
from compat_lint.model.changes import Changes
from compat_lint.model.coverage import Note
from compat_lint.model.items import Item
from compat_lint.model.lines import dead_lines
from compat_lint.model.project import Project
from compat_lint.prune.fixes.python.cleanup import probes as edits
from compat_lint.prune.fixes.python.cleanup.probes import Rewrite
from compat_lint.prune.fixes.python.cleanup.view import Spot, View
from compat_lint.prune.fixes.python.simplify.folding import folded
from compat_lint.prune.history import History
from compat_lint.prune.transaction import FileEdit, Transaction
from compat_lint.refusals import Refusal
from compat_lint.session.worker import Worker
from compat_lint.verify.api import names
from compat_lint.verify.api.lookup import Api
from compat_lint.verify.api.recipe import recipes
from compat_lint.verify.probes import RULE, reason, settled
from compat_lint.verify.summaries import read, summarise
from compat_lint.verify.usage import Probe
from compat_lint.verify.window import Window
from compat_lint.versions import Version

_GETS_ATTRIBUTE = re.compile(rb"""attr\(\s*(\w+)[\w.]*\s*,\s*["']""")
_TRIES_IMPORT = re.compile(rb"try\s*:(?:\s|#.*)*(?:from|import|\w+ *=)\s*(\w+)")


class Stale(NamedTuple):
    probe: Probe
    value: bool
    window: Window


class ProbePruner:
    """`items` are the probes that went, and `left` those that the last look had to leave."""

    def __init__(self, history: History, floors: Mapping[str, Version]) -> None:
        self.history = history
        self.workspace = history.workspace
        self.floors = floors
        self.items: list[Item] = []
        self.left: list[Item] = []
        self._apis: dict[str, Api] = {}
        self._probes: dict[tuple[str, bytes], list[Probe]] = {}  # by path and text
        self._bindings: set[Binding] = set()  # that any probe has rested on

    def add_cuts(self, project: Project, transaction: Transaction) -> None:
        """For the files that the transaction does not edit yet."""
        view, self.left = View(self.history), []
        stale = {
            p: found for p in self._candidates(project) if (found := list(self._stale(project, p)))
        }
        obstacles = self._obstacles(view, stale)
        due: dict[str, list[Rewrite]] = {}
        for path in sorted(stale.keys() - transaction.edits.keys()):
            free = [each for each in stale.get(path, ()) if (path, each) not in obstacles]
            with suppress(UnreadableError):
                module = view.modules.load(path)
                due[path] = list(_rewrites(view, module, free))
        self._add(project, transaction, due)
        for path, rewrites in due.items():
            self._record(project, path, rewrites, stale.get(path, ()))
            for each in () if rewrites else stale.get(path, ()):
                unknown = f"{_reason(path, each)}, but no safe edit is known"
                reason = obstacles.get((path, each), unknown)
                self.left.append(self._item(path, each)._replace(action="manual", reason=reason))

    def _add(
        self, project: Project, transaction: Transaction, due: dict[str, list[Rewrite]]
    ) -> None:
        """Those that are refused are taken out of `due`."""
        pending = set(due)
        while pending:
            for path in pending:
                transaction.edits.pop(path, None)
                if due[path]:
                    transaction.edits[path] = self._edit(project, path, due[path])
            refused = transaction.refused()
            pending &= refused.keys()
            for path in pending:
                blamed = refused[path].cuts or range(len(due[path]))
                due[path] = [each for place, each in enumerate(due[path]) if place not in blamed]

    def _candidates(self, project: Project) -> list[str]:
        """The files with a probe of a subject. Each text is read once."""
        index = self.workspace.identifiers
        packages = [recipe.package for name, recipe in recipes().items() if name in self.floors]
        found = {path for package in packages for path in index.files_with(package, "python")}
        paths = [p for p in self.workspace.paths("python") if p in found and self.history.wants(p)]
        keys = {
            path: (path, self.workspace.data(path) or b"") for path in paths if path.endswith(".py")
        }
        fresh = [key for key in keys.values() if key not in self._probes]
        self._probes |= {key: [] for key in fresh}
        due = [path for path, data in fresh if _may_probe(data, packages)]
        pool = self.history.session.pool
        probed = zip(due, pool.map("probes", _names_probed, due), strict=True)
        due = [path for path, found in probed if self._may_be_stale(project, path, found)]
        results = pool.map("probes", _read_probes, due)
        self._probes |= {keys[path]: probes for path, probes in zip(due, results, strict=True)}
        return [path for path, key in keys.items() if self._probes[key]]

    def _stale(self, project: Project, path: str) -> Iterator[Stale]:
        settings = project.settings
        if RULE in settings.options.ignore or settings.ignores(RULE, path):
            return
        for probe in self._probes[path, self.workspace.data(path) or b""]:
            if any(RULE in s.rules for s in project.suppressions(path, probe.span, probe.head)):
                continue
            for window in self._windows(project, probe.names[0]):
                if (value := settled(probe, path, window)) is not None:
                    yield Stale(probe, value, window)

    def _may_be_stale(self, project: Project, path: str, probed: list[str]) -> bool:
        """By the names alone, which spares most files a parse."""
        probes = (
            Probe((name,), Span(0, 0, 0, 0), is_plain=True, is_import=True) for name in probed
        )
        return any(
            settled(probe, path, window) is not None
            for probe in probes
            for window in self._windows(project, probe.names[0])
        )

    def _windows(self, project: Project, name: str) -> Iterator[Window]:
        for subject, recipe in recipes().items():
            is_ours = subject in self.floors and names.root_of(name) == recipe.package
            if is_ours and not self.workspace.exists(f"{recipe.package}/__init__.py"):
                api = self._apis[subject] = self._apis.get(subject) or Api(subject)
                yield Window(project, api, None)

    def _obstacles(
        self, view: View, stale: dict[str, list[Stale]]
    ) -> dict[tuple[str, Stale], Refusal]:
        """What is in the way of each probe. One of a name that its file sets is not stale."""
        rests_on: dict[tuple[str, Stale], list[Binding]] = {}
        for path, found in stale.items():
            with suppress(UnreadableError):
                module = view.modules.load(path)
                rests_on |= {(path, each): _bindings(module, each.probe) for each in found}
        self._bindings.update(*rests_on.values())
        patches = self._patches(self._bindings) if rests_on else {}
        obstacles = {}
        for (path, each), bindings in rests_on.items():
            if any(not b.path and patches[b].path == path for b in patches.keys() & bindings):
                stale[path].remove(each)
            elif refusals := [patches[binding] for binding in bindings if binding in patches]:
                obstacles[path, each] = refusals[0]
        return obstacles

    def _patches(self, bindings: Collection[Binding]) -> dict[Binding, Refusal]:
        found = self.history.session.patches_of(bindings) if bindings else ()
        return {patch.binding: patch.refusal for patch in found}

    def _edit(self, project: Project, path: str, rewrites: Sequence[Rewrite]) -> FileEdit:
        changes = Changes()
        for more in (each.changes for each in rewrites if each.changes):
            changes.unwrapped |= more.unwrapped
            changes.expressions |= more.expressions
        notes = [note.annotation for note in self._outdated(project, path, rewrites)]
        lines = {line for note in notes for line in range(note.span.line, note.last_line + 1)}
        comments = comments_in(self.workspace.source(path)) if lines else []
        going = [each.span for each in comments if each.span.line in lines]
        return FileEdit([each.cut for each in rewrites], going, changes)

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
            self.history.dead[path] += dead
            self.history.settled[path].update(range(first, last + 1))
            is_partial = any(rest and rest.value is None for rest in cut.kept.values())
            for each in (each for each in stale if each.probe.span in spans):
                item = self._item(path, each)._replace(dead_lines=dead)
                self.items.append(item._replace(action="simplify") if is_partial else item)


def _may_probe(data: bytes, packages: Sequence[str]) -> bool:
    """Whether a `try` begins by naming a package, or an imported name is asked about."""
    if any(name.decode() in packages for name in _TRIES_IMPORT.findall(data)):
        return True
    owners = {name.decode() for name in _GETS_ATTRIBUTE.findall(data)} - {"self"}
    return bool(owners) and imports_any(data, sorted(owners), or_a_star=False)


def _names_probed(worker: Worker, paths: Sequence[str]) -> list[list[str]]:
    return [summarise(worker.workspace, path, {}).probed for path in paths]


def _read_probes(worker: Worker, paths: Sequence[str]) -> list[list[Probe]]:
    found: list[list[Probe]] = []
    for path in paths:
        try:
            found.append(read(worker.workspace, path, {}).probes)
        except UnreadableError:
            found.append([])
    return found


def _reason(path: str, stale: Stale) -> str:
    return reason(stale.probe, stale.value, path, stale.window)


def _bindings(module: Module, probe: Probe) -> list[Binding]:
    """The subject's names that a probe rests on, and the module's own name for their owner."""
    probed = {names.show(name) for name in probe.names}
    found = {Binding("", name) for name in probed}
    if probe.is_import:  # which fails if its module is taken out of `sys.modules`
        found |= {Binding("", name.rpartition(".")[0] or name) for name in probed}
    match None if probe.is_import else Spot.at(module, probe.span):
        case Spot(ast.Call(_, [owner, *_])):
            found.add(Binding(module.path, edits.root_name(owner)))
    return sorted(found)


def _rewrites(view: View, module: Module, stale: Sequence[Stale]) -> Iterator[Rewrite]:
    values = {}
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
    for cut in folded(view, module, values):
        yield Rewrite(tuple(span for span, _ in cut.values), cut)
