"""Hold everything that the interpreter relied on for a test against the allowed kinds."""

import ast
from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import astuple

from compat_lint.config.settings import Settings
from compat_lint.evaluate import library
from compat_lint.evaluate.events import (
    FRESH,
    Absence,
    Effect,
    Needs,
    Read,
    Trace,
    Unknowable,
    Used,
    Vouched,
)
from compat_lint.facts import Binding, Proof
from compat_lint.index.python.flow import is_handled
from compat_lint.index.python.modules import OUTSIDE
from compat_lint.index.python.resolver import Resolver
from compat_lint.index.python.scopes import Scope
from compat_lint.prove.python import functions
from compat_lint.prove.python.bindings import Bindings
from compat_lint.prove.python.constants import Bounds
from compat_lint.prove.python.evidence import (
    Argument,
    Assumed,
    Constant,
    Entered,
    LocalContainer,
    Lookup,
    Sort,
)
from compat_lint.refusals import Obstacle, Refusal, RefusedError


class Grounds(NamedTuple):
    """What a trace rests on, wherever its test stands."""

    rests_on: frozenset[Binding] = frozenset()
    is_fresh: bool = False
    refusal: Refusal | None = None
    unknown: Refusal | None = None
    absence: Refusal | None = None
    # Signs that the code may run without its package. Each stands under a handler. In a module
    # that does not import the subject, so does the second, and in a function there the third.
    if_handled: Refusal | None = None
    if_not_imported: Refusal | None = None
    if_lazy: Refusal | None = None


class Prover:
    def __init__(self, resolver: Resolver, settings: Settings) -> None:
        self.resolver = resolver
        self._proved: dict[tuple[Lookup, Sort], Refusal | None] = {}
        self._sound: set[Entered | LocalContainer] = set()
        subjects = settings.subjects.values()
        self.packages = frozenset(name for subject in subjects for name in subject.packages)
        self.installed = settings.installed
        self.commands = {name: subject.name for subject in subjects for name in subject.commands}
        # The subject behind each name under which one is imported or installed.
        self.subject_of = {
            name: subject.name
            for subject in subjects
            for name in (
                *subject.packages,
                *_modules_of(subject.python if subject.packages else ()),
            )
        }
        self.present = {name for name, owner in self.subject_of.items() if owner in self.installed}

    def grounds(self, trace: Trace, path: str) -> Grounds:
        """`path` is the file of the test."""
        if refusal := next((event for event in trace if type(event) is Refusal), None):
            return Grounds(refusal=refusal)
        sorts: dict[tuple[Scope, str], list[Sort]] = {}
        for assumed in (event for event in trace if type(event) is Assumed):
            sorts.setdefault((assumed.scope, assumed.name), []).append(assumed.sort)
        found: dict[str, Refusal | None] = {}
        rests_on: set[Binding] = set()
        try:
            for event in trace:
                match event:
                    case Lookup(scope, name):
                        for sort in sorts.get((scope, name), ()):
                            if skipped := self._lookup(event, sort, path):
                                found.setdefault("if_handled", skipped)
                            rests_on.update(_binding(scope, name, sort))
                    case Constant():
                        Bounds(trace, self.packages).prove(event)
                    case Entered() | LocalContainer() if event not in self._sound:
                        self._function(event)
                    case Argument(scope):
                        name = getattr(scope.node, "name", "")
                        rests_on.add(Binding(scope.module.path, name, "callee"))
                    case Read(_, name) if "." in name:
                        names = (name.removesuffix("()"), *_modules_of([name]))
                        rests_on.update(Binding("", each) for each in names)
                    case Used(name):
                        rests_on.add(Binding("", name))
                    case Needs(program, where) if program in self.commands:
                        if self.commands[program] not in self.installed:
                            raise RefusedError(Obstacle.OPTIONAL, self.commands[program], *where)
                        found.setdefault("if_handled", Refusal(Obstacle.HANDLED, program, *where))
                    case Needs(package, where):
                        self._require_installed(package, where)
                        if package.partition(".")[0] not in OUTSIDE:
                            found.setdefault("if_lazy", Refusal(Obstacle.HANDLED, package, *where))
                    case Vouched(_, subject) if subject not in self.installed:
                        raise RefusedError(Obstacle.OPTIONAL, subject)
                    case Absence(subject, where):
                        found.setdefault("absence", Refusal(Obstacle.HANDLED, subject, *where))
                    case Effect(Refusal(Obstacle.UNUSABLE) as refusal):
                        found.setdefault("if_not_imported", refusal)
                    case Effect(refusal):
                        raise RefusedError(*astuple(refusal))
        except RefusedError as error:
            return Grounds(refusal=error.refusal)
        return Grounds(frozenset(rests_on), FRESH in trace, None, _unknown(trace), **found)

    def proof(
        self, parts: list[Grounds], subject: str, node: ast.expr, scope: Scope
    ) -> Proof | Refusal:
        """The verdict on a test at its place, from the grounds of all that it runs."""
        place = scope.module.path, node.lineno
        whole = Grounds(
            frozenset().union(*(part.rests_on for part in parts)),
            any(part.is_fresh for part in parts),
            *(next(filter(None, column), None) for column in list(zip(*parts, strict=True))[2:]),
        )
        refusal, signs = whole.refusal, whole.if_handled or whole.if_not_imported or whole.if_lazy
        if signs and not refusal and is_handled(node, scope):
            refusal = signs
        elif signs and not refusal and not self._imports(scope, subject):
            refusal = whole.if_not_imported or (whole.if_lazy if scope.in_function else None)
        if refusal:
            return refusal.at(*place)
        unknown, absence = (found and found.at(*place) for found in (whole.unknown, whole.absence))
        is_late = scope.in_function or "lambda" in scope.module.source.line(node.lineno)
        return Proof(
            *place, tuple(sorted(whole.rests_on)), unknown, absence, whole.is_fresh and is_late
        )

    def _function(self, event: Entered | LocalContainer) -> None:
        match event:
            case Entered(scope):
                functions.prove(self.resolver, scope)
            case LocalContainer(scope, ""):
                functions.require_uncached(self.resolver, scope)
            case LocalContainer(scope, name):
                functions.require_unshared(self.resolver, scope, name, is_run=True)
        self._sound.add(event)

    def _lookup(self, lookup: Lookup, sort: Sort, path: str) -> Refusal | None:
        scope, name = lookup[:2]
        home = scope.module.path
        if home.endswith(".pyi") and home != path:
            line = next((node.lineno for node in scope.bindings.get(name, ())), 1)
            raise RefusedError(Obstacle.STUB, name, home, line)
        if (lookup, sort) not in self._proved:
            self._proved[lookup, sort] = Bindings(self.resolver, lookup, sort).prove()
        if skipped := self._proved[lookup, sort]:
            top = self.resolver.qualified(ast.Name(name), scope).partition(".")[0]
            if top not in OUTSIDE and top not in self.present:
                raise RefusedError(skipped.obstacle, name, skipped.path, skipped.line)
        return skipped

    def _require_installed(self, package: str, where: tuple[str, int]) -> None:
        """Loading any other module may fail, or do something."""
        subject = self.subject_of.get(package) or self.subject_of.get(
            package.lower().replace("_", "-")
        )
        if subject and subject not in self.installed:
            raise RefusedError(Obstacle.OPTIONAL, subject, *where)
        is_standard = package.partition(".")[0] in OUTSIDE
        is_plain = is_standard and ("." not in package or library.is_known(package))
        if not (subject or is_plain):
            raise RefusedError(Obstacle.EFFECT, f"import {package}", *where)

    def _imports(self, scope: Scope, subject: str) -> bool:
        """Whether a module cannot do without a subject that counts as installed."""
        names = (name for name, owner in self.subject_of.items() if owner == subject)
        nodes = (node for name in names for node in scope.module.scope.bindings.get(name, ()))
        return subject in self.installed and any(
            isinstance(node, ast.Import) and node.col_offset == 0 for node in nodes
        )


def _modules_of(symbols: Iterable[str]) -> set[str]:
    """`torch.version.cuda` gives `torch` and `torch.version`."""
    return {name.rsplit(".", cut)[0] for name in symbols for cut in range(1, name.count(".") + 1)}


def _binding(scope: Scope, name: str, sort: Sort) -> list[Binding]:
    if scope.is_function:
        return []
    if sort in ("container", "class"):
        return [Binding(scope.module.path, name, "container" if sort == "container" else "class")]
    return [Binding(scope.module.path, name, "import" if sort == "import" else "value")]


def _unknown(trace: Trace) -> Refusal | None:
    """The first unknown thing, by its fullest name: `os.environ.get()` and not `os.environ`."""
    events = [event for event in trace if type(event) is Unknowable]
    names = [event.name for event in events if event.where == events[0].where]
    return Refusal(Obstacle.UNKNOWN, max(names, key=len), *events[0].where) if events else None
