"""Record the names that a Python expression needs, and give the condition that it stands for."""

import ast
import re
from collections.abc import Iterable

from msgspec.structs import replace

from compat_lint.index.python.scopes import Located, parameters_of, target_names
from compat_lint.verify.api import definitions
from compat_lint.verify.api.names import value_in
from compat_lint.verify.usage import (
    ALWAYS,
    ANY_MEMBER,
    NEVER,
    SUPER,
    UNKNOWN,
    UNREADABLE,
    Body,
    Override,
    Probe,
    Reference,
)
from compat_lint.verify.uses.calls import Calls
from compat_lint.verify.uses.frames import OPAQUE, Frame
from compat_lint.verify.uses.records import BUILTINS, Records
from compat_lint.verify.uses.terms import varying

Comprehension = ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp

_DOTTED = re.compile(r"\w+(\.\w+)+")
_READS_SIGNATURES = ("signature", "getfullargspec")
_INSPECTORS = (*_READS_SIGNATURES, "fields", "dir", "vars")
_DESCRIPTIONS = ("__code__", "__dataclass_fields__", "_fields", "_schema", "_schemas", "overloads")
_IMPORTERS = ("import_module", "__import__")
_REFLECTS = ("hasattr", "getattr", "setattr", "delattr")


class Expressions:
    def __init__(self, records: Records) -> None:
        self.records = records
        self.module = records.module
        self.terms = records.terms
        self.calls = Calls(records, self.read)
        self._inspections = 0  # reads of what a release's signatures or fields are
        self._check_lines = {span.line for span in records.checks}

    def read(self, node: ast.expr, frame: Frame, when: int) -> int:
        count, truth = self._inspections, self._read(node, frame, when)
        is_checked = node.lineno in self._check_lines
        if is_checked and (span := self.module.span(node)) in self.records.checks:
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
                inner = self.records.open_body(Body("lambda", "", frame.body, when), frame)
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
        value = frame.get(node.id) if isinstance(node, ast.Name) else None
        if value is OPAQUE and not frame.dictionaries:  # as most variables are
            return UNKNOWN
        records = self.records
        name, bound_when = records.name_of(node, frame)
        self._read_root(node, frame, when)
        if isinstance(node, ast.Attribute) and records.is_subjects(name):
            records.use(name, node, frame, self.terms.both(when, bound_when), "AttributeError")
            if ".__version__" in name:  # where that is in no check, as in `"dev" in __version__`
                self._inspections += 1
        elif isinstance(node, ast.Attribute):
            records.member(node, frame, when)
            if is_called and not name:
                records.refer(Reference("read", f"?.{node.attr}", frame.body, when), frame)
        if name.endswith(".TYPE_CHECKING"):
            return NEVER
        if records.is_projects(name) and name not in BUILTINS:
            records.refer(Reference("call" if is_called else "read", name, frame.body, when), frame)
            is_flag = not value or value.truth == ALWAYS
            if is_flag and name.rpartition(".")[2] not in _DESCRIPTIONS:
                return self.terms.about("flag", name)
        return varying(value.truth) if value and not is_called else UNKNOWN

    def _read_root(self, node: ast.expr, frame: Frame, when: int) -> None:
        """What a chain of attributes begins with."""
        while type(node) is ast.Attribute:
            if node.attr in _DESCRIPTIONS and self._may_differ(node.value, frame):
                self._inspections += 1
            node = node.value
        if type(node) is ast.Name:
            if (value := frame.get(node.id)) and value.truth == UNREADABLE:
                self._inspections += 1
            frame.dictionaries.pop(node.id, None)  # whoever gets it may change it
            self.records.variable(node, frame, when)
        else:
            self._read(node, frame, when)

    def _may_differ(self, node: ast.expr, frame: Frame) -> bool:
        """Whether a function or class may be a subject's, as a parameter of a helper may."""
        name = self.records.meaning_of(node, frame)[0]
        is_reached_through_value = bool(value_in(name)) or SUPER in name
        return not name or self.records.is_subjects(name) or is_reached_through_value

    def _call(self, node: ast.Call, frame: Frame, when: int) -> int:
        function, args, records = node.func, node.args, self.records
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
        self.calls.record(node, frame, when)
        self.read_all(args, frame, when)
        for keyword in node.keywords:
            if keyword.arg or getattr(keyword.value, "id", "") not in frame.dictionaries:
                self.read_all([keyword.value], frame, when)
        if callee in _INSPECTORS and args:
            is_subjects = records.is_subjects(records.name_of(args[0], frame)[0])
            if is_subjects or (callee in _READS_SIGNATURES and self._may_differ(args[0], frame)):
                self._inspections += 1
        match args:
            case [ast.Constant(str(text)), *_] if _DOTTED.fullmatch(text):
                if callee in _IMPORTERS:
                    self.import_module(text.replace(".", "/"), node, frame, when)
                elif records.is_subjects(text) and "patch" not in callee:  # as in `find_spec`
                    return self._probe(text, node, is_plain=False)
            case [_, ast.Constant(str(member)), *_] if member.isidentifier():
                found = self._reflection(callee, member, node, frame, when)
                return truth if found is None else found
            case [owner, member, _] if callee == "setattr":
                self._computed_write(owner, member, node, frame, when)
        return truth

    def _isinstance(self, value: ast.expr, kind: ast.expr, frame: Frame, when: int) -> int:
        """Testing for one of the project's classes runs none of its code."""
        self._read(value, frame, when)
        if self.records.is_projects(self.records.name_of(kind, frame)[0]):
            self._read_root(kind, frame, when)
        else:
            self._read(kind, frame, when)
        return UNKNOWN

    def _reflection(
        self, callee: str, member: str, node: ast.Call, frame: Frame, when: int
    ) -> int | None:
        """A call such as `hasattr(torch, "name")`. Any other that looks so may be a helper."""
        records, (owner, _, *rest) = self.records, node.args
        name, bound_when = records.name_of(owner, frame)
        if callee not in _REFLECTS:
            records.asked.add(member)
        if not records.is_subjects(name):
            is_probe = callee == "hasattr" or (callee == "getattr" and rest)
            return self._member_probe(member, node, frame) if is_probe else None
        name, when = f"{name}.{member}", self.terms.both(when, bound_when)
        if callee in ("setattr", "delattr"):
            self.write(name, node, rest[0] if rest else None, frame, when)
        elif callee == "getattr" and not rest:
            records.use(name, node, frame, when, "AttributeError")
        else:
            return self._or_default(self._probe(name, node, callee in _REFLECTS), rest)
        return UNKNOWN

    def _or_default(self, probe: int, rest: list[ast.expr]) -> int:
        default = getattr(rest[0], "value", True) if rest else None
        return self.terms.either(probe, UNKNOWN) if default else probe

    def _member_probe(self, member: str, node: ast.Call, frame: Frame) -> int | None:
        records, (owner, _, *rest) = self.records, node.args
        name = records.meaning_of(owner, frame)[0]
        if not records.is_subjects(name):
            records.asked.add(member)
        if not records.may_be_subjects(name):
            return None
        value = frame.get(owner.id) if isinstance(owner, ast.Name) else None
        is_plain = not (value and value.may_be_none) and isinstance(owner, ast.Name | ast.Call)
        span, name = self.module.span(node), f"{name}.{member}"
        records.member_probes.append(Probe((name,), span, is_plain, False, records.head))
        return self._or_default(self.terms.about("probe", name), rest)

    def write(
        self, name: str, node: Located, value: ast.expr | None, frame: Frame, when: int
    ) -> None:
        """The project sets one of a subject's names, perhaps to a function, or deletes it."""
        records = self.records
        records.use(name, node, frame, when, "")
        use = records.at(name, node, frame, when)
        if isinstance(value, ast.Lambda):
            records.overrides.append(Override(use, definitions.written(value.args)))
        elif value and records.is_projects(function := records.name_of(value, frame)[0]):
            records.overrides.append(Override(use, function=function))

    def _computed_write(
        self, owner: ast.expr, member: ast.expr, node: ast.Call, frame: Frame, when: int
    ) -> None:
        """`setattr(torch, f"int{bits}", ...)` sets `torch.int*`."""
        name = self.records.name_of(owner, frame)[0]
        if self.records.is_subjects(name):
            parts = member.values if isinstance(member, ast.JoinedStr) else [member]
            texts = (str(p.value) if isinstance(p, ast.Constant) else ANY_MEMBER for p in parts)
            pattern = re.sub(r"\W+", ANY_MEMBER, "".join(texts))
            self.records.use(f"{name}.{pattern}", node, frame, when, "")

    def _probe(self, name: str, node: ast.expr, is_plain: bool) -> int:
        records = self.records
        records.probes.append(Probe((name,), self.module.span(node), is_plain, False, records.head))
        return self.terms.about("probe", name)

    def read_guard(self, node: ast.expr, frame: Frame, when: int) -> int:
        """A probe that turns a release away is meant to stay, so it is never stale."""
        lists = self.records.probes, self.records.member_probes
        counts, truth = list(map(len, lists)), self.read(node, frame, when)
        for probes, count in zip(lists, counts, strict=True):
            probes[count:] = [replace(probe, is_plain=False) for probe in probes[count:]]
        return truth

    def import_module(self, name: str, node: Located, frame: Frame, when: int) -> None:
        if self.records.is_subjects(name):
            self.records.use(name, node, frame, when, "ModuleNotFoundError")
        elif self.records.is_projects(name):
            self.records.refer(Reference("import", name, frame.body, when), frame)

    def _comparison(self, node: ast.Compare, frame: Frame, when: int) -> int:
        truth = self.read(node.left, frame, when)
        self.read_all(node.comparators, frame, when)
        match node.left, node.ops, node.comparators:
            case _, [ast.Is() | ast.IsNot() as op], [ast.Constant(None | False)]:
                return truth if isinstance(op, ast.IsNot) else self.terms.negation(truth)
            case ast.Constant(str(member)), [ast.In() | ast.NotIn() as op], [listing]:
                name = self._listed_by(listing, frame)
                if member.isidentifier() and self.records.is_subjects(name):
                    probe = self._probe(f"{name}.{member}", node, is_plain=False)
                    return probe if isinstance(op, ast.In) else self.terms.negation(probe)
                self.records.asked.add(member)
        return UNKNOWN

    def _listed_by(self, node: ast.expr, frame: Frame) -> str:
        match node:
            case ast.Call(ast.Name("dir" | "vars"), [owner]) | ast.Attribute(owner, "__dict__"):
                return self.records.name_of(owner, frame)[0]
        return ""

    def _comprehension(self, node: Comprehension, frame: Frame, when: int) -> None:
        inner = Frame(frame.body, frame.name, frame, frame.scope)
        inner.caught, inner.tried, inner.owner = frame.caught, frame.tried, frame.owner
        for loop in node.generators:
            self._read(loop.iter, inner, when)
            inner.values |= dict.fromkeys(target_names(loop.target), OPAQUE)
            for test in loop.ifs:
                when = self.terms.both(when, self.read(test, inner, when))
        parts = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
        self.read_all(parts, inner, when)
        frame.attempts += inner.attempts
