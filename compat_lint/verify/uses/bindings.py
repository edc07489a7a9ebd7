"""Assignments and imports: what each variable stands for afterwards."""

import ast
from collections.abc import Iterable, Sequence
from functools import reduce

from compat_lint.index.python.scopes import Import, dotted_name, imported_as
from compat_lint.verify.api.names import root_of, value_in
from compat_lint.verify.usage import ALWAYS, NEVER, Reference
from compat_lint.verify.uses.expressions import Expressions
from compat_lint.verify.uses.frames import OPAQUE, Frame, Value
from compat_lint.verify.uses.handlers import MISSING_NAME
from compat_lint.verify.uses.skim import origin_of


class Bindings:
    def __init__(self, code: Expressions) -> None:
        self.code = code
        self.records = code.records
        self.terms = code.terms
        self.required: set[str] = set()  # the packages that the top level imports in any case
        self.evaluates_annotations = True

    def survival(self, names: Iterable[str]) -> int:
        """The condition that none of these is missing."""
        return reduce(self.terms.both, (self.terms.about("survives", n) for n in names), ALWAYS)

    def assign(
        self,
        targets: Sequence[ast.expr],
        node: ast.expr,
        frame: Frame,
        when: int,
        declared: Value = OPAQUE,
    ) -> None:
        records, terms = self.records, self.terms
        keywords = self.code.calls.keywords_in(node, frame, when)
        truth = self.code.read(node, frame, when)
        name, bound_when = records.name_of(node, frame)
        meaning, meaning_when = records.meaning_of(node, frame)
        if records.is_subjects(name):
            bound_when = terms.both(terms.both(when, bound_when), self.survival([name]))
            value = Value(truth if isinstance(node, ast.Name) else ALWAYS, name, bound_when)
        elif declared.instance or not value_in(meaning):
            value = declared if truth == declared.truth else declared._replace(truth=truth)
        else:
            source = frame.get(node.id) if isinstance(node, ast.Name) else None
            may_be_none = source.may_be_none if source else not isinstance(node, ast.Call)
            value = Value(truth, "", terms.both(when, meaning_when), meaning, may_be_none)
        for target in targets:
            if isinstance(target, ast.Name) and not targets[1:]:
                self.code.calls.bind(target.id, keywords, frame, when)
            self.store(target, value, frame, when, node)

    def store(
        self, target: ast.expr, value: Value, frame: Frame, when: int, node: ast.expr | None = None
    ) -> None:
        """`node` is the expression that is stored."""
        code, records = self.code, self.records
        match target:
            case ast.Name(name):
                self.bind(name, value, frame, when)
            case ast.Attribute(ast.Name("self" | "cls"), member) if frame.owner:
                self._set_on_self(member, value, frame.owner, when)
            case ast.Attribute(owner):
                code.read(owner, frame, when)
                name, bound_when = records.name_of(target, frame)
                if records.is_subjects(name):
                    code.write(name, target, node, frame, self.terms.both(when, bound_when))
                else:
                    records.asked.add(target.attr)
            case ast.Subscript(owner, ast.Constant(str(name))) if records.is_subjects(name):
                if dotted_name(owner).endswith("modules"):
                    records.use(name.replace(".", "/"), target, frame, when, "")
            case ast.Tuple(items) | ast.List(items):
                for item in items:
                    frame.dictionaries.pop(getattr(item, "id", ""), None)
                    self.store(item, OPAQUE, frame, when)
            case ast.Starred(inner):
                self.store(inner, OPAQUE, frame, when)
            case _:
                code.read(target, frame, when)

    def _set_on_self(self, member: str, value: Value, owner: Frame, when: int) -> None:
        """An attribute has a class as long as all that is stored in it has the same one."""
        old = owner.values.get(member)
        is_first = not old or (old.truth == NEVER and not old.instance)
        instance = value.instance if is_first or (old and old.instance == value.instance) else ""
        if value.when != ALWAYS and value.when != when:  # the class itself depends on a condition
            instance = ""
        self.bind(member, Value(value.truth, instance=instance), owner, when)

    def bind(self, name: str, new: Value, frame: Frame, when: int) -> None:
        old = frame.get(name) if new.name else frame.values.get(name)
        if old and old != new:
            truth = self.terms.choice(when, new.truth, old.truth)
            if new.name and new.name == old.name:
                new = old._replace(truth=truth, when=self.terms.either(old.when, new.when))
            elif old.name and not new.name and (frame.in_handler or new.truth == NEVER):
                new = old._replace(truth=truth)  # a stand-in for what could not be imported
            elif name in frame.values:
                may_be_none = new.may_be_none or (when != ALWAYS and old.instance != new.instance)
                new = new._replace(truth=truth, may_be_none=may_be_none, has_rival=when != ALWAYS)
        frame.values[name] = new

    def import_(self, node: Import, frame: Frame, when: int) -> int:
        """Gives the condition under which the project's modules let themselves be imported."""
        records, terms, goes_on = self.records, self.terms, ALWAYS
        origin = ""
        if isinstance(node, ast.ImportFrom):
            origin = origin_of(node.module or "", node.level, records.module.path)
        for alias in node.names:
            if origin:
                name = bound = origin if alias.name == "*" else f"{origin}.{alias.name}"
            else:
                name = alias.name.replace(".", "/")
                bound = name if alias.asname else root_of(name)
            bound_when = imported_when = when
            if records.is_subjects(name):
                self._import_from_subject(name, origin, alias, frame, when)
                bound_when = terms.both(when, self.survival([bound]))
                if frame.caught:  # otherwise the import itself is the fault
                    imported_when = bound_when
                    frame.optional.add(imported_as(alias))
                if not (frame.outer or frame.caught or frame.in_handler or node.col_offset):
                    self.required.add(root_of(name))
            elif records.is_projects(name):
                records.refer(Reference("import", name, frame.body, when), frame)
                if frame.caught.isdisjoint(MISSING_NAME):
                    goes_on = terms.both(goes_on, terms.about("completes", origin or name))
            elif name == "__future__.annotations":
                self.evaluates_annotations = False
            if alias.name != "*":
                variable = imported_as(alias)
                self.bind(variable, Value(ALWAYS, bound, bound_when), frame, when)
                is_plain = node in frame.scope.node.body
                before = frame.imported.get(variable, NEVER)
                frame.imported[variable] = (
                    ALWAYS if is_plain else terms.either(before, imported_when)
                )
        return goes_on

    def _import_from_subject(
        self, name: str, origin: str, alias: ast.alias, frame: Frame, when: int
    ) -> None:
        if not origin or name == origin:
            self.code.import_module(name, alias, frame, when)
            return
        if "ModuleNotFoundError" in frame.caught and "ImportError" not in frame.caught:
            frame.tried.append(origin)
            when = self.terms.both(when, self.survival([origin]))
        self.records.use(name, alias, frame, when, "ImportError")
