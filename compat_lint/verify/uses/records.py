"""What a walk through a Python module has found, and what its expressions are called."""

import ast
import builtins
from collections.abc import Collection, Mapping

from compat_lint.facts import SiteKind, Span
from compat_lint.index.python.modules import OUTSIDE
from compat_lint.index.python.resolver import IMPORTERS
from compat_lint.index.python.scopes import Located, Module, Scope
from compat_lint.verify.api import definitions
from compat_lint.verify.api.names import CALLED, DECLARED, root_of
from compat_lint.verify.api.signatures import Arguments
from compat_lint.verify.usage import (
    ALWAYS,
    NEVER,
    SUPER,
    UNKNOWN,
    Body,
    Call,
    Guarded,
    Override,
    Probe,
    Reference,
    Use,
)
from compat_lint.verify.uses.frames import OPAQUE, Frame, Value
from compat_lint.verify.uses.handlers import MISSING_NAME
from compat_lint.verify.uses.terms import Terms

BUILTINS = frozenset(f".{name}" for name in dir(builtins))
MAX_PARTS = 16  # of a name, which `x = x.view().sum()` makes longer each time


class Records:
    """`checks` are the spans of the file's version checks, and `packages` those of the subjects."""

    def __init__(
        self, module: Module, checks: Mapping[Span, SiteKind], packages: Collection[str]
    ) -> None:
        self.module = module
        self.checks = checks
        self.packages = packages
        self.terms = Terms()
        self.bodies = [Body("module")]
        self.uses: dict[tuple[str, int, int, bool], Use] = {}
        self.members: dict[tuple[str, int, int], Use] = {}
        self.calls: dict[tuple[str, int, int, Arguments], Call] = {}
        self.overrides: list[Override] = []
        self.guarded: dict[tuple[str, int, int], Guarded] = {}
        self.references: dict[Reference, None] = {}
        self.probes: list[Probe] = []
        self.member_probes: list[Probe] = []
        self.asked: set[str] = set()
        self.head = 0  # the first line of the statement that is being read

    def is_subjects(self, name: str) -> bool:
        return root_of(name) in self.packages

    def is_projects(self, name: str) -> bool:
        """Whether it may be. Only the model knows which modules the project has."""
        root = root_of(name)
        return bool(name) and root not in OUTSIDE and root not in self.packages

    def may_be_subjects(self, name: str) -> bool:
        """Also through a re-export or a base class."""
        if name.startswith("."):
            return "." + name.split(".")[1] not in BUILTINS
        return bool(name) and root_of(name) not in OUTSIDE

    def open_body(self, body: Body, frame: Frame, scope: Scope | None = None) -> Frame:
        self.bodies.append(body)
        outer = frame.outer if frame.is_class else frame
        name, is_class = body.name or frame.name, body.kind == "class"
        return Frame(len(self.bodies) - 1, name, outer, scope or frame.scope, is_class)

    def name_of(self, node: ast.expr, frame: Frame) -> tuple[str, int]:
        """What a chain of attributes spells, and the condition under which its root was bound."""
        attributes = ""
        while type(node) is ast.Attribute:
            attributes = f".{node.attr}{attributes}"
            node = node.value
        if type(node) is ast.Call and (module := self._imported_by(node, frame)):
            return module + attributes, ALWAYS
        if type(node) is not ast.Name:
            return "", ALWAYS
        if not (value := frame.get(node.id)):  # a star import may have brought it
            return (node.id if node.id in self.packages else f".{node.id}") + attributes, ALWAYS
        return value.name and value.name + attributes, value.when

    def _imported_by(self, call: ast.Call, frame: Frame) -> str:
        """The subject's module in `importlib.import_module("torch.nn")` and its like."""
        match call.args:
            case [ast.Constant(str(module)), *_] if self.is_subjects(module):
                if self.name_of(call.func, frame)[0] in IMPORTERS:
                    return module.replace(".", "/")
        return ""

    def meaning_of(self, node: ast.expr, frame: Frame) -> tuple[str, int]:
        """The same through calls, `self` and declared values, as in `torch.ones.().sum`."""
        match node:
            case ast.Name(variable) if (value := frame.get(variable)) and value.instance:
                return value.instance, value.when
            case ast.Attribute(ast.Name("self"), member) if frame.owner and (
                (value := frame.owner.values.get(member)) and value.instance
            ):
                return value.instance, ALWAYS
            case ast.Attribute(owner, member):
                name, when = self.meaning_of(owner, frame)
                return name and f"{name}.{member}", when
            case ast.Call(ast.Name("super"), [] | [ast.Name(), ast.Name("self")] as given):
                is_own = not given or self.name_of(given[0], frame)[0] == self._class_of(frame)
                is_on_instance = frame.scope.parameters[:1] == ["self"]
                if frame.owner and is_own and is_on_instance:
                    return f"{self._class_of(frame)}.{SUPER}", ALWAYS
                return "", ALWAYS
            case ast.Call(function) if not self._imported_by(node, frame):
                name, when = self.meaning_of(function, frame)
                is_followed = self.may_be_subjects(name) and name.count(".") < MAX_PARTS
                return f"{name}.{CALLED}" if is_followed else "", when
        return self.name_of(node, frame)

    def _class_of(self, frame: Frame) -> str:
        return f".{frame.owner.name}" if frame.owner else ""

    def declared(self, annotation: ast.expr | None, frame: Frame) -> Value:
        """The value of a variable that has this annotation."""
        if found := definitions.declared_class(annotation):
            name, when = self.name_of(found.node, frame)
            if self.may_be_subjects(name):
                return Value(UNKNOWN, "", when, f"{name}.{DECLARED}", found.may_be_none)
        return OPAQUE

    def at(self, name: str, node: Located, frame: Frame, when: int, is_write: bool = False) -> Use:
        return Use(name, self.module.span(node), frame.body, when, is_write, self.head)

    def use(self, name: str, node: Located, frame: Frame, when: int, error: str) -> None:
        """`error` is what a missing name raises, or nothing if the name is being set."""
        if error in frame.caught:
            frame.tried.append(name)
        elif when != NEVER and (key := (name, frame.body, when, not error)) not in self.uses:
            self.uses[key] = self.at(name, node, frame, when, is_write=not error)

    def member(self, node: ast.Attribute, frame: Frame, when: int) -> None:
        """An attribute of a value, or of what the project passes on."""
        name, bound_when = self.meaning_of(node, frame)
        if self.may_be_subjects(name) and not self._is_handled(name, "AttributeError", frame):
            when = self.terms.both(when, bound_when)
            if when != NEVER and (key := (name, frame.body, when)) not in self.members:
                self.members[key] = self.at(name, node, frame, when)

    def call(
        self, name: str, arguments: Arguments, node: ast.Call, frame: Frame, when: int
    ) -> None:
        if self._is_handled(name, "TypeError", frame) or when == NEVER:
            return
        if (key := (name, frame.body, when, arguments)) not in self.calls:
            self.calls[key] = Call(self.at(name, node.func, frame, when), arguments)

    def _is_handled(self, name: str, error: str, frame: Frame) -> bool:
        """`except Exception` around the project's own code is seldom meant for a release."""
        if error in frame.caught and (self.is_subjects(name) or "NameError" not in frame.caught):
            frame.attempts += 1
        return error in frame.caught

    def refer(self, reference: Reference, frame: Frame) -> None:
        """What runs under a handler is protected by it."""
        if frame.caught:
            kind, name, body = reference.kind, reference.name, reference.body
            when = reference.when if frame.caught.isdisjoint(MISSING_NAME) else NEVER
            reference = Reference(kind, name, body, when, "TypeError" in frame.caught)
        self.references[reference] = None

    def variable(self, node: ast.Name, frame: Frame, when: int) -> None:
        """A read of a variable, which a guarded import may have left unbound."""
        home = frame.home_of(node.id)
        bound = home.imported.get(node.id, ALWAYS) if home else ALWAYS
        if not home or bound <= UNKNOWN or "NameError" in frame.caught:
            return
        if (key := (node.id, frame.body, when)) in self.guarded:
            return
        bindings = home.scope.bindings
        is_set_elsewhere = "*" in bindings or node.id in self.module.outer_writes
        is_set_elsewhere |= f".{node.id}" in BUILTINS or node.id in home.scope.parameters
        if not is_set_elsewhere and all(
            isinstance(each, ast.Import | ast.ImportFrom) for each in bindings.get(node.id, ())
        ):
            use = self.at(home.values[node.id].name, node, frame, when)
            self.guarded[key] = Guarded(use, node.id, bound, node.id in home.optional)
