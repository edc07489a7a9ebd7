"""Follow names to their definitions, and remember their values."""

import ast
import builtins
from collections.abc import Callable, Hashable
from typing import NamedTuple

from compat_lint.config.subjects import Subject
from compat_lint.evaluate.comparisons import release_in
from compat_lint.evaluate.events import EFFECT, FLOOR, LOOKUP, Outcome, Premise, Read, State, Trace
from compat_lint.evaluate.values import (
    UNKNOWN,
    Alts,
    Kind,
    RaisedError,
    Ref,
    UnreachedError,
    Val,
    is_test,
    strongest,
    union,
)
from compat_lint.facts import Link, Place
from compat_lint.frontends.python.calls import Calls, Class, decorators_of
from compat_lint.frontends.python.slices import Slicer
from compat_lint.frontends.python.statements import Frame
from compat_lint.index.python.modules import Modules
from compat_lint.index.python.scopes import (
    Function,
    Module,
    Position,
    Scope,
    defaults_of,
    end_of,
    start_of,
)

FLOOR_NAMES = ("MIN_SUPPORTED_VERSION", "MIN_SUPPORTED")
LONG_LOOKUP = 60  # steps


class Memo(NamedTuple):
    alts: Alts
    trace: Trace
    is_risky: bool
    steps: int


class Notes(NamedTuple):
    """What has been worked out about one module."""

    slicers: dict[Scope, dict[str, Slicer | None]]
    values: dict[tuple[Hashable, State | str | None], Memo]


class Names(Calls):
    def __init__(
        self, modules: Modules, subjects: dict[str, Subject], helpers: dict[str, str]
    ) -> None:
        super().__init__(subjects)
        self.modules = modules
        self.helpers = helpers
        self.words = frozenset()
        self.symbols = {
            name: (subject, form)
            for subject in subjects.values()
            for name, form in subject.python.items()
        }
        self.roots = {name.partition(".")[0] for name in self.symbols}
        self._where: tuple[ast.expr, Frame] | None = None
        self._notes: dict[Module, Notes] = {}
        self._pending: set[Hashable] = set()

    def start(self, state: State | None) -> None:
        super().start(state)
        self._where = None

    def expect(self, words: frozenset[str]) -> None:
        if words != self.words:
            self.words = words
            for notes in self._notes.values():
                notes.values.clear()

    def comparing(self, node: ast.expr, frame: Frame) -> None:
        self._where = node, frame

    def place(self) -> Place | None:
        if self._where is None or self._where[1].is_check:
            return None
        module = self._where[1].scope.module
        return Place(module.path, module.span(self._where[0]))

    def symbol(self, name: str) -> Val | None:
        if name not in self.symbols:
            return None
        subject, form = self.symbols[name]
        return self.read(subject, name, form)

    def on_name(self, node: ast.Name, frame: Frame) -> Alts:
        return self.lookup(node.id, node, frame)

    def lookup(self, name: str, at: ast.expr | ast.stmt, frame: Frame) -> Alts:
        is_late = False
        while name not in frame.env:
            is_late |= frame.is_late
            if frame.is_call and frame.scope.owns(name):
                raise UnreachedError
            if not (frame.outer and (frame.is_inline or frame.outer.is_call)):
                return self.variable(frame.scope, name, start_of(at), is_late)
            frame = frame.outer
        return frame.env[name]

    def variable(self, scope: Scope, name: str, at: Position, is_late: bool = False) -> Alts:
        """A name's value at a position; if `is_late`, at any time from there on."""
        home: Scope | None = scope
        is_global = scope.declared.get(name) is ast.Global
        while home:
            is_visible = home is scope or home.is_function or not home.parent
            if is_visible and not (is_global and home.parent):
                alts = self.bound_in(home, name, at, is_late)
                if alts:
                    is_flag = not home.parent and strongest(alts).kind >= Kind.TEST
                    later = _assignments(home, name)[1:] if is_flag else ()
                    if any(start_of(node) > at for node in later):
                        self.doubt(f"{name} is reassigned further down")
                    return alts
                has_no_fallback = home.is_function or not (home.parent or hasattr(builtins, name))
                if alts is not None and has_no_fallback:
                    raise UnreachedError
            if not isinstance(home.node, ast.Module):
                at, is_late = start_of(home.node), is_late or home.is_function
            home = home.parent
        if hasattr(builtins, name):
            return (Val(Ref(f"builtins.{name}")),)
        return (Val(Ref(name)) if name in self.roots else UNKNOWN,)

    def bindings(self, scope: Scope, name: str) -> list[ast.stmt]:
        stars = [] if scope.parent else self.modules.stars_binding(scope.module, name, set())
        return [*scope.bindings.get(name, ()), *stars]

    def _slices(
        self, scope: Scope, name: str, at: Position, is_late: bool
    ) -> list[list[ast.stmt]] | None:
        known = self._notes_on(scope)
        if name not in known.slicers.setdefault(scope, {}):
            bindings = self.bindings(scope, name) if scope.owns(name) or not scope.parent else []
            is_written = not scope.parent and name in scope.module.outer_writes
            is_bound = bindings or name in scope.parameters or is_written
            known.slicers[scope][name] = Slicer(name, bindings) if is_bound else None
        slicer = known.slicers[scope][name]
        return slicer.slices(scope.node.body, at, is_late) if slicer else None

    def _notes_on(self, scope: Scope) -> Notes:
        if scope.module not in self._notes:
            self._notes[scope.module] = Notes({}, {})
        return self._notes[scope.module]

    def forget(self, module: Module) -> None:
        self._notes.pop(module, None)

    def bound_in(self, scope: Scope, name: str, at: Position, is_late: bool) -> Alts | None:
        """None if the scope does not bind the name, and nothing if it has no value here."""
        if (slices := self._slices(scope, name, at, is_late)) is None:
            return None
        if name in FLOOR_NAMES:
            self.note(FLOOR)
        key = scope, name, *map(tuple, slices)
        return self.remembered(scope, key, lambda: self._run_slices(scope, name, slices))

    def remembered(
        self, scope: Scope, key: Hashable, compute: Callable[[], Alts], *, is_call: bool = False
    ) -> Alts:
        """Evaluate once for each state, or once for all if no version is read.

        What a definition did is over by the time its name is read; what a call does is not.
        """
        memo = self._notes_on(scope).values
        entry = memo.get((key, "any")) or memo.get((key, self.state))
        if not (entry := entry or self._from_overview(memo.get((key, None)))):
            if key in self._pending:
                self.cutoffs += 1
                self.trace |= {EFFECT: None} if is_call else {}
                return (UNKNOWN,)
            outer, self.trace, cutoffs, risks = self.trace, {}, self.cutoffs, self.risks
            depth, self.depth = self.depth, self.depth if is_call else 0
            steps = self.steps
            self._pending.add(key)
            try:
                entry = Memo(
                    compute(), self.trace, is_call and self.risks > risks, self.steps - steps
                )
            finally:
                self._pending.remove(key)
                self.trace, self.risks, self.depth = outer, risks, depth
            if not is_call:
                entry.trace.pop(EFFECT, None)
                entry.trace.pop(LOOKUP, None)
            if cutoffs == self.cutoffs or not self._pending:
                varies = any(type(event) is Read for event in entry.trace)
                memo[key, self.state if varies else "any"] = entry
        self.trace |= entry.trace
        self.risks += entry.is_risky
        return entry.alts

    def _from_overview(self, entry: Memo | None) -> Memo | None:
        """A long lookup that hands the version on untouched need not run again in each state."""
        if (
            not entry
            or entry.steps < LONG_LOOKUP
            or not any(val.kind or not val.known for val in entry.alts)
        ):
            return None
        if any(type(event) is Outcome for event in entry.trace):
            return None
        alts = tuple(filter(None, map(self.specialised, entry.alts)))
        return entry._replace(alts=alts) if len(alts) == len(entry.alts) else None

    def _run_slices(self, scope: Scope, name: str, slices: list[list[ast.stmt]]) -> Alts:
        values = [val for steps in slices for val in self._run_slice(scope, name, steps)]
        for writer, node in scope.module.outer_writes.get(name, ()):
            if writer.declared[name] is ast.Nonlocal:
                values += [UNKNOWN] if scope.parent else []
            elif not scope.parent:
                values += self._run_slice(writer, name, [node])
        if not values and any(slices) and not any(type(event) is Read for event in self.trace):
            values.append(UNKNOWN)  # that it always fails is likelier our misreading than the truth
        alts = union(values) if scope.is_function else self.as_one_test(union(values))
        kind = strongest(alts).kind
        is_plain = any(val.known and not val.kind for val in alts)
        if not scope.is_function and (kind >= Kind.TEST or is_plain):
            self._rely_on(scope, name, is_premise=not kind)
        is_bound = not (kind or scope.is_function) and any(map(_may_be_a_bound, alts))
        if is_bound or (not self.state and kind >= Kind.VERSION):
            nodes = _assignments(scope, name)
            own = [node for node in nodes if not isinstance(node, ast.Import | ast.ImportFrom)]
            lines = (own[0].lineno, end_of(own[-1])[0]) if own else (0, 0)
            link = Link(
                name,
                scope.module.path if own else "",
                lines,
                kind >= Kind.TEST,
                not scope.is_function,
            )
            self.trace = {link: None, **self.trace}
        return alts

    def _rely_on(self, scope: Scope, name: str, is_premise: bool) -> None:
        """Note how a shared name that is assigned here could come to have another value."""
        own = [node for node in _assignments(scope, name) if not isinstance(node, ast.ImportFrom)]
        if not own:
            return
        if is_premise:
            self.note(Premise(name))
        stars = scope.bindings.get("*", ()) if name[0] != "_" else ()
        later = [n for n in stars if isinstance(n, ast.ImportFrom) and n.lineno > own[0].lineno]
        if any(not self.modules.imported_from(n, scope.module.path).file for n in later):
            self.doubt(f"a later star import can replace {name}")
        if scope.may_change(name):
            self.doubt(f"{name} may be changed in {scope.module.path}")

    def _run_slice(self, scope: Scope, name: str, steps: list[ast.stmt]) -> Alts:
        frame = Frame(
            scope, {name: self._parameter(scope, name)} if name in scope.parameters else {}
        )
        frame.only = name
        alts = (self.run(steps, frame, frame.env) or {}).get(name, ())
        deciders = [val for test in frame.deciders if is_test(test) for val in test]
        return self.chosen_by(deciders, alts) if alts else ()

    def after(self, node: ast.stmt, scope: Scope, name: str) -> Alts:
        """The value that one statement gives a name."""
        steps = Slicer(name, scope.bindings[name]).up_to([node])
        return self._run_slice(scope, name, steps) or (UNKNOWN,)

    def _parameter(self, scope: Scope, name: str) -> Alts:
        assert isinstance(scope.node, Function) and scope.parent
        is_method = isinstance(scope.parent.node, ast.ClassDef)
        if (
            is_method
            and name == scope.parameters[0]
            and "staticmethod" not in decorators_of(scope.node)
        ):
            return (Val(Class(scope.parent, is_instance=True)),)
        default = defaults_of(scope.node.args).get(name)
        try:
            alts = self.evaluate(default, Frame(scope.parent)) if default else ()
        except RaisedError:
            alts = ()
        return (UNKNOWN, *(val for val in alts if val.kind == Kind.VERSION))


def _assignments(scope: Scope, name: str) -> list[ast.stmt]:
    """The bindings of a name, less a plain `del` of it."""
    return [
        node
        for node in scope.bindings.get(name, ())
        if not (isinstance(node, ast.Delete) and all(isinstance(t, ast.Name) for t in node.targets))
    ]


def _may_be_a_bound(val: Val) -> bool:
    """Whether a constant can hold the release that a check compares with."""
    return isinstance(val.data, list | set | dict) or bool(release_in(val.data))
