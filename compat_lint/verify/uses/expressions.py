"""Record the names that a Python expression needs, and give the condition that it stands for."""

import ast
import builtins
import re
from collections.abc import Collection, Iterable, Mapping

from msgspec.structs import replace

from compat_lint.facts import SiteKind, Span
from compat_lint.index.python.modules import OUTSIDE
from compat_lint.index.python.scopes import Located, Module, parameters_of, target_names
from compat_lint.verify.api.names import root_of
from compat_lint.verify.usage import ALWAYS, NEVER, UNKNOWN, UNREADABLE, Body, Probe, Reference, Use
from compat_lint.verify.uses.frames import OPAQUE, Frame
from compat_lint.verify.uses.terms import Terms, varying

Comprehension = ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp

BUILTINS = frozenset(f".{name}" for name in dir(builtins))

_DOTTED = re.compile(r"\w+(\.\w+)+")
_INSPECTORS = ("signature", "getfullargspec", "fields", "dir", "vars")
_IMPORTERS = ("import_module", "__import__")


class Expressions:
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
        self.references: dict[Reference, None] = {}
        self.probes: list[Probe] = []
        self.head = 0  # the first line of the statement that is being read
        self._inspections = 0  # reads of what a release's signatures or fields are
        self._check_lines = {span.line for span in checks}

    def is_subjects(self, name: str) -> bool:
        return root_of(name) in self.packages

    def is_projects(self, name: str) -> bool:
        """Whether it may be. Only the model knows which modules the project has."""
        root = root_of(name)
        return bool(name) and root not in OUTSIDE and root not in self.packages

    def open_body(self, body: Body, frame: Frame) -> Frame:
        self.bodies.append(body)
        outer = frame.outer if frame.is_class else frame
        return Frame(len(self.bodies) - 1, body.name or frame.name, outer, body.kind == "class")

    def name_of(self, node: ast.expr, frame: Frame) -> tuple[str, int]:
        """What a chain of attributes spells, and the condition under which its root was bound."""
        attributes = ""
        while type(node) is ast.Attribute:
            attributes = f".{node.attr}{attributes}"
            node = node.value
        if type(node) is not ast.Name:
            return "", ALWAYS
        if not (value := frame.get(node.id)):  # a star import may have brought it
            return (node.id if node.id in self.packages else f".{node.id}") + attributes, ALWAYS
        return value.name and value.name + attributes, value.when

    def use(self, name: str, node: Located, frame: Frame, when: int, error: str) -> None:
        """`error` is what a missing name raises, or nothing if the name is being set."""
        if error in frame.caught:
            frame.tried.append(name)
        elif when != NEVER and (key := (name, frame.body, when, not error)) not in self.uses:
            self.uses[key] = Use(
                name, self.module.span(node), frame.body, when, not error, self.head
            )

    def refer(self, reference: Reference, frame: Frame) -> None:
        """What runs under a handler is protected by it."""
        if frame.caught:
            reference = Reference(reference.kind, reference.name, reference.body, NEVER)
        self.references[reference] = None

    def read(self, node: ast.expr, frame: Frame, when: int) -> int:
        count, truth = self._inspections, self._read(node, frame, when)
        if node.lineno in self._check_lines and (span := self.module.span(node)) in self.checks:
            return self.terms.check(span)
        if truth == UNKNOWN and self._inspections > count:
            return UNREADABLE
        if frame.owner and frame.owner.options and isinstance(node, ast.Attribute | ast.Call):
            # `self.mesh` and `self.kwargs.get("mesh")` are set only where `mesh` was accepted.
            for word in re.findall(r"(?:(?<=self\.)|(?<=['\"]))_*(\w+)", ast.unparse(node)):
                truth = self.terms.both(truth, frame.owner.options.get(word, ALWAYS))
        return truth

    def read_all(self, nodes: Iterable[ast.AST | None], frame: Frame, when: int) -> None:
        for node in nodes:
            if isinstance(node, ast.expr):
                if type(node) is not ast.Constant:
                    self._read(node, frame, when)
            elif node:
                self.read_all(ast.iter_child_nodes(node), frame, when)

    def _read(self, node: ast.expr, frame: Frame, when: int) -> int:
        terms = self.terms
        match node:
            case ast.Name() | ast.Attribute():
                return self._name(node, frame, when, is_called=False)
            case ast.Call():
                return self._call(node, frame, when)
            case ast.Constant():
                return ALWAYS if node.value else NEVER
            case ast.Tuple() | ast.List():
                self.read_all(node.elts, frame, when)
            case ast.Compare():
                return self._comparison(node, frame, when)
            case ast.BoolOp(op, values):
                is_and = isinstance(op, ast.And)
                going = ALWAYS  # that the operands so far have not decided
                for value in values:
                    truth = self.read(value, frame, terms.both(when, going))
                    going = terms.both(going, truth if is_and else terms.negation(truth))
                return going if is_and else terms.negation(going)
            case ast.UnaryOp(ast.Not(), operand):
                return terms.negation(self.read(operand, frame, when))
            case ast.IfExp(test, body, orelse):
                truth = self.read(test, frame, when)
                chosen = self.read(body, frame, terms.both(when, truth))
                other = self.read(orelse, frame, terms.both(when, terms.negation(truth)))
                return terms.choice(truth, chosen, other)
            case ast.NamedExpr(ast.Name(name), value):
                truth = self.read(value, frame, when)
                frame.values[name] = OPAQUE._replace(truth=truth)
                return truth
            case ast.Lambda(args, body):
                self.read_all([*args.defaults, *args.kw_defaults], frame, when)
                inner = self.open_body(Body("lambda", "", frame.body, when), frame)
                inner.values = dict.fromkeys(parameters_of(args), OPAQUE)
                self.read(body, inner, ALWAYS)
            case _ if isinstance(node, Comprehension):
                self._comprehension(node, frame, when)
            case _:
                self.read_all(ast.iter_child_nodes(node), frame, when)
        return UNKNOWN

    def _name(
        self, node: ast.Name | ast.Attribute, frame: Frame, when: int, is_called: bool
    ) -> int:
        name, bound_when = self.name_of(node, frame)
        value = frame.get(node.id) if isinstance(node, ast.Name) else None
        self._inspections += bool(value and value.truth == UNREADABLE)
        if not name:
            if isinstance(node, ast.Attribute):
                self._read(node.value, frame, when)
                if is_called:
                    self.refer(Reference("read", f"?.{node.attr}", frame.body, when), frame)
        elif self.is_subjects(name):
            if isinstance(node, ast.Attribute):
                self.use(name, node, frame, self.terms.both(when, bound_when), "AttributeError")
        elif name.endswith(".TYPE_CHECKING"):
            return NEVER
        elif self.is_projects(name) and name not in BUILTINS:
            self.refer(Reference("call" if is_called else "read", name, frame.body, when), frame)
            if not value or value.truth == ALWAYS:
                return self.terms.about("flag", name)
        return varying(value.truth) if value and not is_called else UNKNOWN

    def _call(self, node: ast.Call, frame: Frame, when: int) -> int:
        function, args = node.func, node.args
        if isinstance(function, ast.Name | ast.Attribute):
            callee = function.id if isinstance(function, ast.Name) else function.attr
            truth = self._name(function, frame, when, is_called=True)
        else:
            callee, truth = "", UNKNOWN
            self._read(function, frame, when)
        if callee in ("bool", "callable") and len(args) == 1:
            return self.read(args[0], frame, when)
        if callee == "isinstance" and len(args) == 2:
            return self._isinstance(args[0], args[1], frame, when)
        self.read_all([*args, *(keyword.value for keyword in node.keywords)], frame, when)
        if callee in _INSPECTORS and args and self.is_subjects(self.name_of(args[0], frame)[0]):
            self._inspections += 1
        match args:
            case [ast.Constant(str(text)), *_] if _DOTTED.fullmatch(text):
                if callee in _IMPORTERS:
                    self.import_module(text.replace(".", "/"), node, frame, when)
                elif self.is_subjects(text) and "patch" not in callee:  # as in `find_spec`
                    return self._probe(text, node, is_plain=False)
            case [owner, ast.Constant(str(member)), *rest] if member.isidentifier():
                name, bound_when = self.name_of(owner, frame)
                if self.is_subjects(name):
                    when = self.terms.both(when, bound_when)
                    return self._reflection(callee, f"{name}.{member}", node, rest, frame, when)
        return truth

    def _isinstance(self, value: ast.expr, kind: ast.expr, frame: Frame, when: int) -> int:
        """Testing for one of the project's classes runs none of its code."""
        self._read(value, frame, when)
        if not self.is_projects(self.name_of(kind, frame)[0]):
            self._read(kind, frame, when)
        return UNKNOWN

    def _reflection(
        self, callee: str, name: str, node: ast.Call, rest: list[ast.expr], frame: Frame, when: int
    ) -> int:
        """A call such as `hasattr(torch, "name")`. Any other that looks so may be a helper."""
        if callee in ("setattr", "delattr"):
            self.use(name, node, frame, when, "")
        elif callee == "getattr" and not rest:
            self.use(name, node, frame, when, "AttributeError")
        else:
            probe = self._probe(name, node, is_plain=callee in ("hasattr", "getattr"))
            default = getattr(rest[0], "value", True) if rest else None
            return self.terms.either(probe, UNKNOWN) if default else probe
        return UNKNOWN

    def _probe(self, name: str, node: ast.expr, is_plain: bool) -> int:
        self.probes.append(Probe((name,), self.module.span(node), is_plain, False, self.head))
        return self.terms.about("probe", name)

    def read_guard(self, node: ast.expr, frame: Frame, when: int) -> int:
        """A probe that turns a release away is meant to stay, so it is never stale."""
        count, truth = len(self.probes), self.read(node, frame, when)
        self.probes[count:] = [replace(probe, is_plain=False) for probe in self.probes[count:]]
        return truth

    def import_module(self, name: str, node: Located, frame: Frame, when: int) -> None:
        if self.is_subjects(name):
            self.use(name, node, frame, when, "ModuleNotFoundError")
        elif self.is_projects(name):
            self.refer(Reference("import", name, frame.body, when), frame)

    def _comparison(self, node: ast.Compare, frame: Frame, when: int) -> int:
        truth = self.read(node.left, frame, when)
        self.read_all(node.comparators, frame, when)
        match node.left, node.ops, node.comparators:
            case _, [ast.Is() | ast.IsNot() as op], [ast.Constant(None | False)]:
                return truth if isinstance(op, ast.IsNot) else self.terms.negation(truth)
            case ast.Constant(str(member)), [ast.In() | ast.NotIn() as op], [
                ast.Call(ast.Name("dir" | "vars"), [owner]) | ast.Attribute(owner, "__dict__")
            ] if member.isidentifier() and self.is_subjects(name := self.name_of(owner, frame)[0]):
                probe = self._probe(f"{name}.{member}", node, is_plain=False)
                return probe if isinstance(op, ast.In) else self.terms.negation(probe)
        return UNKNOWN

    def _comprehension(self, node: Comprehension, frame: Frame, when: int) -> None:
        inner = Frame(frame.body, frame.name, frame)
        inner.caught, inner.tried = frame.caught, frame.tried
        for loop in node.generators:
            self._read(loop.iter, inner, when)
            inner.values |= dict.fromkeys(target_names(loop.target), OPAQUE)
            for test in loop.ifs:
                when = self.terms.both(when, self.read(test, inner, when))
        parts = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
        self.read_all(parts, inner, when)
