"""Follow names to their definitions."""

import ast
import builtins
from collections.abc import Callable, Hashable, Iterator
from functools import partial
from typing import NamedTuple

from compat_lint.config.settings import Settings
from compat_lint.evaluate.comparisons import release_in
from compat_lint.evaluate.events import (
    FLOOR,
    FRESH,
    Asks,
    Outcome,
    Read,
    Tested,
    Used,
    Vouched,
)
from compat_lint.evaluate.values import (
    UNKNOWN,
    Alts,
    Bound,
    Kind,
    RaisedError,
    Ref,
    Unknown,
    UnreachedError,
    Val,
    is_test,
    strongest,
    union,
)
from compat_lint.facts import Link
from compat_lint.frontends.python.arguments import Passed
from compat_lint.frontends.python.calls import Calls
from compat_lint.frontends.python.classes import Class, Instance, decorators_of
from compat_lint.frontends.python.slices import Slicer
from compat_lint.frontends.python.statements import Closure, Frame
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
from compat_lint.prove.python.evidence import (
    Argument,
    Assumed,
    Constant,
    Evidence,
    Lookup,
    Sort,
    is_mutable,
    items_of,
)
from compat_lint.refusals import Obstacle, Refusal

FLOOR_NAMES = ("MIN_SUPPORTED_VERSION", "MIN_SUPPORTED")


class Notes(NamedTuple):
    """What has been worked out about one module."""

    slicers: dict[tuple[Scope, str], Slicer | None]
    homes: dict[Hashable, list[Lookup]]
    lookups: dict[Lookup, Callable[[], Alts] | None]
    definitions: dict[Hashable, Callable[[], Alts]]


class Names(Calls):
    def __init__(self, modules: Modules, settings: Settings) -> None:
        super().__init__(settings)
        self.modules = modules
        self.helpers = settings.helpers
        self.symbols = {
            name: (subject, form)
            for subject in self.subjects.values()
            for name, form in subject.python.items()
        }
        # The functions whose meaning is given, so that their code is not read.
        self.taught = [*self.helpers, *(s[:-2] for s in self.symbols if s.endswith("()"))]
        self.roots = {name.partition(".")[0] for name in self.symbols}
        self.stems = {name.rpartition(".")[0] for name in self.symbols} | {"importlib.metadata"}
        self.passed: dict[tuple[Scope, str], Passed] = {}  # in the module that is being read
        self._notes: dict[Module, Notes] = {}

    def symbol(self, name: str) -> Val | None:
        if name not in self.symbols:
            return None
        subject, form = self.symbols[name]
        self.note(FRESH)
        return self.read(subject, name, form)

    def is_symbol(self, module: str, name: str) -> bool:
        return f"{module}.{name}" in self.symbols

    def on_name(self, node: ast.Name, frame: Frame) -> Alts:
        alts = self.lookup(node.id, node, frame)
        if id(UNKNOWN) in map(id, alts):
            self.unknowable(node.id)
        return alts

    def lookup(self, name: str, at: ast.expr | ast.stmt, frame: Frame) -> Alts:
        is_late = False
        while name not in frame.env:
            is_late |= frame.is_late
            if frame.is_call and frame.scope.owns(name):
                raise UnreachedError("NameError")
            if not (frame.outer and (frame.is_inline or frame.outer.is_call)):
                return self.variable(frame.scope, name, start_of(at), is_late)
            frame = frame.outer
        return frame.env[name]

    def variable(self, scope: Scope, name: str, at: Position, is_late: bool = False) -> Alts:
        """A name's value at a position; if `is_late`, at any time from there on."""
        known = self._notes_on(scope).homes
        if (key := (scope, name, at, is_late)) not in known:
            known[key] = [lookup for lookup in _lookups(*key) if self._defining(lookup)]
        for lookup in known[key]:
            if alts := self._look_up(lookup):
                return alts
            home = lookup.scope
            if home.is_function or not (home.parent or hasattr(builtins, name)):
                raise UnreachedError
        if hasattr(builtins, name):
            return (Val(Ref(f"builtins.{name}")),)
        if name not in self.roots:
            return (UNKNOWN,)
        self.refuse(Obstacle.STAR_IMPORT, name)
        return (Val(Ref(name)),)

    def _definition(self, lookup: Lookup) -> Callable[[], Alts] | None:
        """What computes a name's value. Lookups that the same statements decide share one."""
        scope, name, at, is_late = lookup
        known = self._notes_on(scope)
        if (scope, name) not in known.slicers:
            bindings = (
                self.modules.bindings(scope, name) if scope.owns(name) or not scope.parent else []
            )
            is_written = not scope.parent and name in scope.module.outer_writes
            is_bound = bindings or name in scope.parameters or is_written
            known.slicers[scope, name] = Slicer(scope, name, bindings) if is_bound else None
        if not (slicer := known.slicers[scope, name]):
            return None
        slices = slicer.slices(scope.node.body, at, is_late)
        compute = partial(self._run_slices, scope, name, slices)
        return known.definitions.setdefault((scope, name, *map(tuple, slices)), compute)

    def _notes_on(self, scope: Scope) -> Notes:
        if scope.module not in self._notes:
            self._notes[scope.module] = Notes({}, {}, {}, {})
        return self._notes[scope.module]

    def release(self, module: Module) -> None:
        super().release(module)
        self._notes.pop(module, None)

    def bound_in(self, scope: Scope, name: str, at: Position, is_late: bool) -> Alts | None:
        """None if the scope does not bind the name, and nothing if it has no value here."""
        return self._look_up(Lookup(scope, name, at, is_late))

    def _defining(self, lookup: Lookup) -> Callable[[], Alts] | None:
        known = self._notes_on(lookup.scope).lookups
        if lookup not in known:
            known[lookup] = self._definition(lookup)
        return known[lookup]

    def _look_up(self, lookup: Lookup) -> Alts | None:
        if not (definition := self._defining(lookup)):
            return None
        if lookup.name in FLOOR_NAMES:
            self.note(FLOOR)
        self.trace[lookup] = None
        return self.remembered(lookup.scope, definition, definition)

    def _run_slices(self, scope: Scope, name: str, slices: list[list[ast.stmt]]) -> Alts:
        values = [val for steps in slices for val in self._run_slice(scope, name, steps)]
        for writer, node in scope.module.outer_writes.get(name, ()):
            if writer.declared[name] is ast.Nonlocal:
                values += [UNKNOWN] if scope.parent else []
            elif not scope.parent:
                values += self._run_slice(writer, name, [node])
        if not values and any(slices) and self._is_the_same_everywhere():
            values.append(UNKNOWN)  # that it always fails is likelier our misreading than the truth
        alts = union(values) if scope.is_function else self.as_one_test(union(values))
        if not (self.state or scope.is_function):
            alts = self._as_a_flag(alts)
        kind = strongest(alts).kind
        self._record(scope, name, alts)
        if not scope.in_function:
            self.trace.pop(FRESH, None)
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

    def _as_a_flag(self, alts: Alts) -> Alts:
        """A boolean that may be either after a comparison, as in `has, mark = need("2.2")`."""
        if [type(val.data) for val in alts] != [bool, bool] or strongest(alts).kind:
            return alts
        compared = any(type(event) is Outcome and not event.is_general for event in self.trace)
        subject = next((event.subject for event in self.trace if type(event) is Read), "")
        return (Val(Unknown.ANY, subject, Kind.TEST),) if compared and subject else alts

    def _is_the_same_everywhere(self) -> bool:
        """Whether the definition that has just run read no version and asked for no package."""
        return {Read, Asks}.isdisjoint(map(type, self.trace))

    def _record(self, scope: Scope, name: str, alts: Alts) -> None:
        """Leave the evidence for a proof. A name that may be anything needs none."""
        if any(val.data is Unknown.ANY and not val.kind for val in alts):
            self.forget(Evidence | Refusal | Tested | Vouched | Used)
            return
        for val in alts:
            self.note(Assumed(scope, name, _sort_of(val.data)))
        is_data = not all(isinstance(val.data, Ref | Closure | Class | Bound) for val in alts)
        is_own = any(not isinstance(node, ast.ImportFrom) for node in scope.bindings.get(name, ()))
        is_shared = is_data and is_own and not scope.is_function
        if is_shared and self._is_the_same_everywhere():
            self.note(Constant(scope, name, alts))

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
        steps = Slicer(scope, name, scope.bindings[name]).up_to([node])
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
        if (passed := self.passed.get((scope, name))) and (
            given := self._given(passed, scope, name)
        ):
            return given
        default = defaults_of(scope.node.args).get(name)
        try:
            alts = self.evaluate(default, Frame(scope.parent)) if default else ()
        except RaisedError:
            alts = ()
        return (UNKNOWN, *(val for val in alts if val.kind == Kind.VERSION))

    def _given(self, passed: Passed, scope: Scope, name: str) -> Alts:
        """The versions that the calls give. A proof needs that no call gives anything else."""
        self.note(Argument(scope))
        alts: list[Val] = []
        for value, caller in passed.values:
            try:
                alts += self.evaluate(value, Frame(caller))
            except RaisedError:
                alts.append(UNKNOWN)
        subject = strongest(val for val in alts if val.kind == Kind.VERSION).subject
        ours = [val for val in alts if val.kind == Kind.VERSION and val.subject == subject]
        if not passed.is_complete or len(ours) < len(alts):
            self.note(
                Refusal(
                    Obstacle.ARGUMENT, name, scope.module.path, getattr(scope.node, "lineno", 1)
                )
            )
        return union(ours)


def _lookups(scope: Scope, name: str, at: Position, is_late: bool) -> Iterator[Lookup]:
    """The scopes in which a name is looked for, from the inside out."""
    home: Scope | None = scope
    is_global = scope.declared.get(name) is ast.Global
    while home:
        is_visible = home is scope or home.is_function or not home.parent
        if is_visible and not (is_global and home.parent):
            yield Lookup(home, name, at, is_late)
        if not isinstance(home.node, ast.Module):
            at, is_late = start_of(home.node), is_late or home.is_function
        home = home.parent


def _sort_of(data: object) -> Sort:
    if isinstance(data, Ref):
        return "import"
    if isinstance(data, Class):
        is_only_called = data.mark_maker or data.is_callable or data.is_plain_exception
        return "value" if data.is_instance or is_only_called else "class"
    if isinstance(data, Instance):
        return "nested"
    if is_mutable(data):
        return "nested" if any(map(is_mutable, items_of(data))) else "container"
    return "value"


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
