"""Walk a Python module once, with the condition under which each statement runs."""

import ast
from collections.abc import Collection, Mapping, Sequence
from functools import reduce

from compat_lint.facts import SiteKind, Span
from compat_lint.index.python import flow
from compat_lint.index.python.scopes import (
    Definition,
    Function,
    Import,
    Module,
    blocks_of,
    bound_by,
    defaults_of,
    dotted_name,
    head_of,
    parameters_of,
    target_names,
)
from compat_lint.verify.api import definitions, signatures
from compat_lint.verify.api.names import CALLED, root_of
from compat_lint.verify.usage import (
    ALWAYS,
    NEVER,
    SUPER,
    UNKNOWN,
    UNREADABLE,
    Body,
    Class,
    Override,
    Probe,
    Usage,
    Use,
)
from compat_lint.verify.uses.bindings import Bindings
from compat_lint.verify.uses.expressions import Expressions
from compat_lint.verify.uses.frames import OPAQUE, Frame, Value
from compat_lint.verify.uses.handlers import MISSING_NAME, caught_by, is_plain_probe, turns_away
from compat_lint.verify.uses.records import BUILTINS, Records
from compat_lint.verify.uses.terms import varying

CONSTRUCTORS = ("__init__", "__new__", "__post_init__", "setUp", "setUpClass")

_ADD_NO_MEMBERS = (".object", "abc.ABC", "typing.Generic")


def read_usage(module: Module, checks: Mapping[Span, SiteKind], packages: Collection[str]) -> Usage:
    return Walk(Records(module, checks, packages)).usage()


class Walk:
    """A method that walks statements gives the condition under which the code after them runs."""

    def __init__(self, records: Records) -> None:
        self.records = records
        self.terms = records.terms
        self.module = records.module
        self.code = Expressions(records)
        self.bindings = Bindings(self.code)
        self.functions: list[tuple[Function, Frame]] = []  # walked when the globals are known
        self.classes: list[tuple[Frame, tuple[str, ...]]] = []  # with their bases
        self.flags: dict[str, int] = {}
        self.completions: dict[str, int] = {}
        self.signatures: dict[str, str] = {}

    def usage(self) -> Usage:
        records, top = self.records, Frame(0, "", None, self.module.scope)
        self.completions[""] = self.block(self.module.tree.body, top, ALWAYS)
        for node, frame in self.functions:
            self._function_body(node, frame)
        for frame in (top, *(frame for frame, _ in self.classes)):
            for name, value in frame.values.items():
                if value.truth > UNKNOWN:
                    self.flags.setdefault(frame.qualified(name), value.truth)
        classes: dict[str, Class] = {}
        for frame, bases in self.classes:
            members = tuple(sorted({*frame.values, *frame.scope.bindings}))
            classes[frame.name] = Class(("",) if frame.name in classes else bases, members)
        return Usage(
            self.terms.all,
            records.bodies,
            list(records.uses.values()),
            list(records.references),
            list(dict.fromkeys(records.probes)),
            self.flags,
            self.completions,
            list(records.members.values()),
            list(records.calls.values()),
            records.overrides,
            list(records.guarded.values()),
            list(dict.fromkeys(records.member_probes)),
            sorted(word for word in records.asked if word.isidentifier()),
            classes,
            self.signatures,
        )

    def block(self, nodes: Sequence[ast.stmt], frame: Frame, when: int) -> int:
        goes_on = ALWAYS
        for node in nodes:
            count = len(frame.tried)
            changed = self.code.calls.changed_by(node, frame, when) if frame.dictionaries else None
            step = self._statement(node, frame, when)
            if changed:
                frame.dictionaries.update([changed])
            if len(frame.tried) > count and not hasattr(node, "body"):
                step = self.terms.both(step, self.bindings.survival(frame.tried[count:]))
            if step != ALWAYS:
                when, goes_on = self.terms.both(when, step), self.terms.both(goes_on, step)
        return goes_on

    def _statement(self, node: ast.stmt, frame: Frame, when: int) -> int:
        code, terms = self.code, self.terms
        self.records.head = node.lineno
        match node:
            case ast.Assign(targets, value):
                self.bindings.assign(targets, value, frame, when)
                return self._skips_by_assignment(targets[0], value, frame, when)
            case ast.Expr(value):
                code.read(value, frame, when)
                if flow.ends_block(node):
                    return NEVER
                return self._call(value, frame) if type(value) is ast.Call else ALWAYS
            case ast.If():
                return self._if(node, frame, when)
            case ast.Return():
                truth = code.read(node.value, frame, when) if node.value else NEVER
                frame.result = terms.choice(when, truth, frame.result)
                frame.returns = terms.either(frame.returns, when)
                return NEVER
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                self._function(node, frame, when)
            case ast.Import() | ast.ImportFrom():
                return self.bindings.import_(node, frame, when)
            case ast.Assert(test, message):
                truth = code.read_guard(test, frame, when)
                code.read_all([message], frame, terms.both(when, terms.negation(truth)))
                return truth
            case ast.ClassDef():
                self._class(node, frame, when)
            case ast.Try():
                return self._try(node, frame, when)
            case ast.With() | ast.AsyncWith():
                return self._with(node, frame, when)
            case ast.AnnAssign(target, annotation, given):
                if frame.is_class or not frame.outer:
                    self._annotations([annotation], frame, when)
                if given:
                    declared = self.records.declared(annotation, frame)
                    self.bindings.assign([target], given, frame, when, declared)
                    return self._skips_by_assignment(target, given, frame, when)
            case ast.Delete(targets):
                for each in targets:
                    self.bindings.store(each, OPAQUE, frame, when)
            case _:
                code.read_all(head_of(node), frame, when)
                frame.values |= dict.fromkeys(bound_by(node), OPAQUE)
                for block in blocks_of(node):
                    self.block(block, frame, terms.both(when, UNKNOWN))
                return NEVER if flow.ends_block(node) else ALWAYS
        return ALWAYS

    def _if(self, node: ast.If, frame: Frame, when: int) -> int:
        is_guard = not frame.outer and any(map(turns_away, (node.body, node.orelse)))
        read = self.code.read_guard if is_guard else self.code.read
        terms, truth = self.terms, read(node.test, frame, when)
        chosen = other = NEVER  # a side such as `if TYPE_CHECKING:` is not walked at all
        if dotted_name(getattr(node.test, "left", node.test)) == "__name__":
            script = self.records.open_body(Body("lambda", "", frame.body, when), frame)
            chosen = self.block(node.body, script, ALWAYS)  # which is no part of the import
        elif truth != NEVER:
            chosen = self.block(node.body, frame, terms.both(when, truth))
        if truth != ALWAYS:
            other = self.block(node.orelse, frame, terms.both(when, terms.negation(truth)))
        goes_on = terms.choice(truth, chosen, other)
        if frame.owner and frame.name.endswith(CONSTRUCTORS) and goes_on > UNREADABLE:
            self._options(node.test, goes_on, frame, frame.owner)
        return goes_on

    def _options(self, test: ast.expr, goes_on: int, frame: Frame, owner: Frame) -> None:
        """As in `if mesh is not None and not NEW: raise`, which refuses only that option."""
        for name in (inner.id for inner in ast.walk(test) if isinstance(inner, ast.Name)):
            value = frame.values.get(name)
            if value and value.truth == UNKNOWN and not value.name:
                owner.options[name] = self.terms.surely(goes_on)

    def _call(self, call: ast.Call, frame: Frame) -> int:
        """A call whose result is dropped may be a guard."""
        records = self.records
        if dotted_name(call.func).endswith("importorskip") and call.args:
            wanted = str(getattr(call.args[0], "value", ""))
            return self.bindings.survival([wanted]) if records.is_subjects(wanted) else ALWAYS
        if records.checks and (span := self.module.span(call)) in records.checks:
            return self.terms.check(span)
        name = records.name_of(call.func, frame)[0]
        is_projects = records.is_projects(name) and name not in BUILTINS
        return self.terms.about("completes", name) if is_projects else ALWAYS

    def _skips_by_assignment(
        self, target: ast.expr, node: ast.expr, frame: Frame, when: int
    ) -> int:
        """`pytestmark = ...` and `x = pytest.importorskip(...)` can skip the rest of a file."""
        if isinstance(target, ast.Name) and target.id == "pytestmark":
            return self._admitted(getattr(node, "elts", [node]), frame, when)
        if isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "importorskip":
            return self._call(node, frame)
        return ALWAYS

    def _protected(
        self, nodes: Sequence[ast.stmt], caught: frozenset[str], frame: Frame, when: int
    ) -> tuple[int, list[str]]:
        """Also gives the names whose absence would be caught."""
        outer = frame.caught, frame.tried
        frame.caught, frame.tried = frame.caught | caught, []
        goes_on, tried = self.block(nodes, frame, when), frame.tried
        frame.caught, frame.tried = outer
        return goes_on, [name for name in tried if name != root_of(name)]

    def _try(self, node: ast.Try, frame: Frame, when: int) -> int:
        """A handler of a missing name is known to run only where a name is missing.

        Where a call fails to bind or a member is missing, the handler's condition does not say.
        """
        terms, caught = self.terms, caught_by([handler.type for handler in node.handlers])
        attempts = frame.attempts
        goes_on, tried = self._protected(node.body, caught, frame, when)
        has_attempts = frame.attempts > attempts
        goes_on = terms.both(goes_on, self.block(node.orelse, frame, terms.both(when, goes_on)))
        was_in_handler, frame.in_handler = frame.in_handler, True
        for handler in node.handlers:
            own = caught_by([handler.type])
            is_fallback = tried and own & MISSING_NAME
            fails = terms.negation(self.bindings.survival(tried)) if is_fallback else UNKNOWN
            runs = fails
            if has_attempts and own & {"TypeError", "AttributeError"}:
                runs = terms.either(fails, UNREADABLE) if is_fallback else UNREADABLE
            self.code.read_all([handler.type], frame, terms.both(when, runs))
            recovers = self.block(handler.body, frame, terms.both(when, runs))
            goes_on = terms.choice(runs if goes_on == NEVER else fails, recovers, goes_on)
        frame.in_handler = was_in_handler
        if tried and caught & MISSING_NAME:
            self._probe(node, tried, frame)
        return terms.both(goes_on, self.block(node.finalbody, frame, when))

    def _probe(self, node: ast.Try, tried: list[str], frame: Frame) -> None:
        """A `try` around imports, or around aliases such as `Base = torch.optim.Base`."""
        package, span = root_of(tried[0]), self.module.span(node, node.body[-1])
        is_required, handler = package in self.bindings.required, node.handlers[0]
        if any(isinstance(each, Import) for each in node.body):
            is_plain = is_plain_probe(node, package, is_required)
            self.records.probes.append(Probe(tuple(tried), span, is_plain, True))
        elif is_required and all(self._is_alias(each, package, frame) for each in node.body):
            is_plain = "AttributeError" in caught_by([handler.type]) and not turns_away(
                handler.body
            )
            self.records.probes.append(Probe(tuple(tried), span, is_plain, True, 0, True))

    def _is_alias(self, node: ast.stmt, package: str, frame: Frame) -> bool:
        """Its first word may be bound only by imports at the top level."""
        match node:
            case ast.Assign([ast.Name()], ast.Attribute() as value):
                root, top = dotted_name(value).partition(".")[0], self.module.scope
                bindings = top.bindings.get(root, [])
                return (
                    root_of(self.records.name_of(value, frame)[0]) == package
                    and frame.scope.home_of(root) is top
                    and root not in self.module.outer_writes
                    and all(isinstance(each, Import) and each in top.node.body for each in bindings)
                )
        return False

    def _with(self, node: ast.With | ast.AsyncWith, frame: Frame, when: int) -> int:
        for item in node.items:
            self.code.read(item.context_expr, frame, when)
            frame.values |= dict.fromkeys(target_names(item.optional_vars), OPAQUE)
        if not flow.catches(node):
            return self.block(node.body, frame, when)
        kinds = [kind for item in node.items for kind in getattr(item.context_expr, "args", ())]
        self._protected(node.body, caught_by(kinds), frame, when)
        return ALWAYS

    def _annotations(self, nodes: Sequence[ast.expr | None], frame: Frame, when: int) -> None:
        """They need the subject's names, but run none of the project's code."""
        if self.bindings.evaluates_annotations:
            references, self.records.references = self.records.references, {}
            self.code.read_all(nodes, frame, when)
            self.records.references = references

    def _admitted(self, marks: Sequence[ast.expr], frame: Frame, when: int) -> int:
        """The condition under which a test with these marks or decorators is not skipped."""
        terms, admitted = self.terms, ALWAYS
        for mark in marks:
            callee = dotted_name(getattr(mark, "func", mark)).lower()
            tests = [*getattr(mark, "args", ()), *(k.value for k in getattr(mark, "keywords", ()))]
            if tests and callee.endswith(("skipif", "skipunless", "xfail")):
                truth = self.code.read(tests[0], frame, when)
                passes = truth if callee.endswith("unless") else terms.negation(truth)
                admitted = terms.both(admitted, passes)
                continue
            for span, kind in self.records.checks.items():
                if span.line >= mark.lineno and self.module.span(mark).holds(span):
                    is_known = kind == "requirement"
                    passes = terms.negation(terms.check(span)) if is_known else UNREADABLE
                    admitted = terms.both(admitted, passes)
        return admitted

    def _define(self, node: Definition, frame: Frame, when: int) -> int:
        """Bind the name. Gives the condition under which the definition's code can run."""
        self.code.read_all(node.decorator_list, frame, when)
        admitted = self._admitted(node.decorator_list, frame, when)
        self.bindings.bind(node.name, Value(ALWAYS, f".{frame.qualified(node.name)}"), frame, when)
        return self.terms.both(when, admitted)

    def _function(self, node: Function, frame: Frame, when: int) -> None:
        args, terms = node.args, self.terms
        self.code.read_all([*args.defaults, *args.kw_defaults], frame, when)
        named = (*args.posonlyargs, *args.args, *args.kwonlyargs)
        listed = filter(None, (*named, args.vararg, args.kwarg))
        self._annotations([node.returns, *(arg.annotation for arg in listed)], frame, when)
        when, parameters = self._define(node, frame, when), parameters_of(args)
        is_method = frame.is_class and parameters[:1] in (["self"], ["cls"])
        if is_method and parameters[0] == "self":
            needed = f".{frame.name}.__bases__" if node.name in CONSTRUCTORS else f".{frame.name}"
            when = terms.both(when, terms.about("completes", needed))
        name = frame.qualified(node.name)
        body = Body("method" if frame.is_class else "function", name, frame.body, when)
        inner = self.records.open_body(body, frame, frame.scope.child(node))
        inner.values = dict.fromkeys(parameters, OPAQUE)
        defaults = defaults_of(args)
        for arg in (each for each in named if each.annotation):
            value = self.records.declared(arg.annotation, frame)
            has_default = value.instance and arg.arg in defaults
            inner.values[arg.arg] = value._replace(may_be_none=True) if has_default else value
        if is_method:
            inner.owner = frame
            instance = f".{frame.name}.{CALLED}" if parameters[0] == "self" else ""
            inner.values[parameters[0]] = Value(UNKNOWN, f".{frame.name}", ALWAYS, instance)
        self._signature(node, frame, inner)
        self.functions.append((node, inner))

    def _signature(self, node: Function, frame: Frame, inner: Frame) -> None:
        """A constructor overrides nothing, since its callers know which class they make."""
        signature = definitions.signature_of(node)
        is_only_one = self.signatures.get(inner.name, signature) == signature
        self.signatures[inner.name] = signature if is_only_one else ""
        if frame.is_class and signature and node.name not in CONSTRUCTORS:
            if {"staticmethod", "classmethod"}.isdisjoint(definitions.decorators_of(node)):
                signature = signatures.bound(signature)
            column = self.module.column(node.lineno, node.col_offset)
            keyword = "def" if isinstance(node, ast.FunctionDef) else "async def"
            span = Span(node.lineno, column, node.lineno, column + len(f"{keyword} {node.name}"))
            name = f".{frame.name}.{SUPER}.{node.name}"
            use = Use(name, span, inner.body, ALWAYS, head=node.lineno)
            self.records.overrides.append(Override(use, signature))

    def _function_body(self, node: Function, frame: Frame) -> None:
        """A method that only raises is abstract, so a call of it runs another one."""
        terms, when = self.terms, self.records.bodies[frame.body].when
        ends = self.block(node.body, frame, ALWAYS)
        completes = terms.either(frame.returns, ends)
        if completes == NEVER and frame.owner:
            completes = ALWAYS
        for table, new in ((self.flags, varying(frame.result)), (self.completions, completes)):
            table[frame.name] = terms.choice(when, new, table.get(frame.name, new))

    def _class(self, node: ast.ClassDef, frame: Frame, when: int) -> None:
        """An instance exists only if its constructors, and those of its bases, let it."""
        records, terms, name = self.records, self.terms, frame.qualified(node.name)
        ours = filter(records.is_projects, [records.name_of(base, frame)[0] for base in node.bases])
        inherited = reduce(terms.both, (terms.about("completes", base) for base in ours), ALWAYS)
        bases = [self._base(base, frame) for base in node.bases]
        self.code.read_all([*node.bases, *node.keywords], frame, when)
        body = Body("class", name, frame.body, self._define(node, frame, when))
        inner = records.open_body(body, frame, frame.scope.child(node))
        inner.caught, inner.tried = frame.caught, frame.tried
        self.block(node.body, inner, when)
        if definitions.may_get_constructor(node):
            inner.values.setdefault("__init__", OPAQUE)
        self.classes.append((inner, tuple(b for b in bases if b not in _ADD_NO_MEMBERS)))
        defined = (each for each in CONSTRUCTORS if each in inner.scope.bindings)
        own = (terms.about("completes", f".{name}.{each}") for each in defined)
        self.completions[f"{name}.__bases__"] = inherited
        self.completions[name] = reduce(terms.both, own, inherited)

    def _base(self, node: ast.expr, frame: Frame) -> str:
        node = node.value if isinstance(node, ast.Subscript) else node
        value = frame.get(dotted_name(node).partition(".")[0])
        return "" if value and value.has_rival else self.records.name_of(node, frame)[0]
