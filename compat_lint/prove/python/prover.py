"""Hold everything that the interpreter relied on for a test against the allowed kinds."""

import ast
from collections.abc import Iterable
from functools import reduce
from typing import NamedTuple

from msgspec.structs import astuple

from compat_lint.config.settings import Settings
from compat_lint.evaluate import library
from compat_lint.evaluate.events import (
    FRESH,
    Absence,
    Effect,
    Fails,
    Needs,
    Override,
    Raises,
    Read,
    Trace,
    Unknowable,
    Unproved,
    Used,
    Vouched,
)
from compat_lint.facts import Binding, Proof
from compat_lint.index.python.callers import callee_name, caught_around
from compat_lint.index.python.handlers import is_caught, means_missing
from compat_lint.index.python.modules import OUTSIDE
from compat_lint.index.python.resolver import Resolver
from compat_lint.index.python.scopes import Import, Scope, dotted_name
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
    raises: Refusal | None = None  # it may raise although every package is there
    misses: Refusal | None = None  # it may raise for want of a package
    errors: frozenset[str] = frozenset()

    def joined(self, other: "Grounds") -> "Grounds":
        return Grounds(
            self.rests_on | other.rests_on,
            self.is_fresh or other.is_fresh,
            self.refusal or other.refusal,
            self.unknown or other.unknown,
            self.absence or other.absence,
            self.raises or other.raises,
            self.misses or other.misses,
            self.errors | other.errors,
        )


class Prover:
    def __init__(self, resolver: Resolver, settings: Settings) -> None:
        self.resolver = resolver
        self._proved: dict[tuple[Lookup, Sort], Refusal | None] = {}
        self._sound: set[Entered | LocalContainer] = set()
        subjects = settings.subjects.values()
        self.packages = frozenset(name for subject in subjects for name in subject.packages)
        self.settings = settings
        self.installed = settings.installed
        self.commands = {name: subject.name for subject in subjects for name in subject.commands}
        # The subject behind each name under which one is imported or installed.
        self.subject_of = {
            name: subject.name
            for subject in subjects
            for name in (
                *subject.packages,
                *subject.modules,
                *_modules_of(subject.python if subject.packages and not subject.is_derived else ()),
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
        errors: set[str] = set()
        try:
            for event in trace:
                match event:
                    case Lookup(scope, name):
                        for sort in sorts.get((scope, name), ()):
                            if unbound := self._lookup(event, sort, path):
                                key = "misses" if sort == "import" else "raises"
                                found.setdefault(key, unbound)
                                errors.add("NameError")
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
                        found.setdefault("misses", Refusal(Obstacle.HANDLED, program, *where))
                        errors.add("")
                    case Needs(package, where, True):
                        self._require_harmless(package, where)
                    case Vouched(_, subject) if not self._has_states_without(subject):
                        raise RefusedError(Obstacle.OPTIONAL, subject)
                    case Absence(subject, where):
                        found.setdefault("absence", Refusal(Obstacle.HANDLED, subject, *where))
                    case Raises(refusal, error):
                        found.setdefault("misses" if means_missing(error) else "raises", refusal)
                        errors.add(error)
                    case Fails(error):
                        errors.add(error)
                    case Unproved(refusal):
                        found.setdefault("unknown", refusal)
                    case Effect(refusal):
                        raise RefusedError(*astuple(refusal))
        except RefusedError as error:
            return Grounds(refusal=error.refusal)
        found["unknown"] = _unknown(trace) or found.get("unknown")
        if only_stated := _only_stated(trace):
            return Grounds(refusal=only_stated)
        return Grounds(frozenset(rests_on), FRESH in trace, errors=frozenset(errors), **found)

    def proof(
        self, parts: list[Grounds], subject: str, node: ast.expr, scope: Scope
    ) -> Proof | Refusal:
        """The verdict on a test at its place, from the grounds of all that it runs."""
        place = scope.module.path, node.lineno
        whole = reduce(Grounds.joined, parts)
        if whole.refusal:
            return whole.refusal.at(*place)
        if whole.raises and not self.settings.is_thorough:
            return whole.raises.at(*place)
        raises = whole.raises or whole.misses
        if not whole.raises and self.imports(scope, subject):
            is_own = whole.misses and self.subject_of.get(whole.misses.name) == subject
            raises = None if is_own else raises
        pairs = ((error, caught) for caught in caught_around(node, scope) for error in whole.errors)
        is_handled = any(is_caught(*pair) is not False for pair in pairs)
        if raises and is_handled:
            return raises.at(*place)
        is_late = scope.in_function or "lambda" in scope.module.source.line(node.lineno)
        return Proof(
            *place,
            tuple(sorted(whole.rests_on)),
            unknown=whole.unknown and whole.unknown.at(*place),
            absence=whole.absence and whole.absence.at(*place),
            reads_late=whole.is_fresh and is_late,
            raises=raises and raises.at(*place),
            errors=tuple(sorted(whole.errors)),
            caller=None if is_handled else callee_name(scope),
            is_late=is_late,
            callee=dotted_name(node.func).rpartition(".")[2] if isinstance(node, ast.Call) else "",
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
        if (unbound := self._proved[lookup, sort]) and sort == "import":
            top = self.resolver.qualified(ast.Name(name), scope).partition(".")[0]
            if self.settings.environment.has_module(top):
                return None
            if top in self.subject_of:
                return Refusal(Obstacle.HANDLED, top, unbound.path, unbound.line)
            if top not in (*OUTSIDE, "pkg_resources"):
                raise RefusedError(unbound.obstacle, name, unbound.path, unbound.line)
        return unbound

    def _has_states_without(self, name: str) -> bool:
        """Whether a table tells where a subject is missing, or it never is."""
        return name in self.installed or bool(self.settings.subjects[name].packages)

    def _require_harmless(self, module: str, where: tuple[str, int]) -> None:
        """Loading any other module may do something."""
        is_standard = module.partition(".")[0] in OUTSIDE and "." not in module
        if not (is_standard or module in self.subject_of or library.is_known(module)):
            raise RefusedError(Obstacle.EFFECT, f"import {module}", *where)

    def imports(self, scope: Scope, subject: str) -> bool:
        """Whether a module cannot be loaded without a subject's package."""
        names = tuple(f"{name}." for name in self.settings.subjects[subject].modules)
        for node in (node for node in scope.module.tree.body if isinstance(node, Import)):
            if isinstance(node, ast.Import):
                loaded = [alias.name for alias in node.names]
            else:
                loaded = [] if node.level else [node.module or ""]
            if any(f"{module}.".startswith(names) for module in loaded):
                return True
        return False


def _only_stated(trace: Trace) -> Refusal | None:
    """A variable overrides the version only in code that would else read the real one."""
    variable = next((event.variable for event in trace if type(event) is Override), "")
    symbols = (event.symbol for event in trace if type(event) is Read)
    if variable and all(symbol.startswith("$") for symbol in symbols):
        return Refusal(Obstacle.UNKNOWN, variable)
    return None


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
