"""Walk a Python module once, with the condition under which each statement runs."""

import ast
import re
from collections.abc import Collection, Mapping, Sequence
from functools import reduce

from compat_lint.facts import SiteKind, Span
from compat_lint.frontends.python import guards
from compat_lint.index.python.scopes import (
    Definition,
    Function,
    Import,
    Module,
    blocks_of,
    bound_by,
    dotted_name,
    head_of,
    imported_as,
    parameters_of,
    target_names,
)
from compat_lint.verify.api.names import root_of
from compat_lint.verify.usage import (
    ALWAYS,
    NEVER,
    UNKNOWN,
    UNREADABLE,
    Body,
    Probe,
    Reference,
    Usage,
)
from compat_lint.verify.uses.expressions import BUILTINS, Expressions
from compat_lint.verify.uses.frames import OPAQUE, Frame, Value
from compat_lint.verify.uses.skim import origin_of
from compat_lint.verify.uses.terms import varying

CONSTRUCTORS = ("__init__", "__new__", "__post_init__", "setUp", "setUpClass")

_EVERYTHING = frozenset(("ModuleNotFoundError", "ImportError", "AttributeError"))
_CATCHES = {
    "BaseException": _EVERYTHING,
    "Exception": _EVERYTHING,
    "ImportError": frozenset(("ModuleNotFoundError", "ImportError")),
    "ModuleNotFoundError": frozenset(("ModuleNotFoundError",)),
    "AttributeError": frozenset(("AttributeError",)),
}
_EXITS = re.compile(r"(sys\.|os\._)?exit|pytest\.(skip|xfail|fail)|self\.(skipTest|fail)")
_EXPECTS = re.compile(r"(?i)suppress|raises")


def read_usage(module: Module, checks: Mapping[Span, SiteKind], packages: Collection[str]) -> Usage:
    return Walk(Expressions(module, checks, packages)).usage()


def caught_by(kinds: Sequence[ast.expr | None]) -> frozenset[str]:
    """The errors of a missing name that handlers of these types catch."""
    listed = (each for kind in kinds for each in getattr(kind, "elts", [kind]))
    words = (dotted_name(each).rpartition(".")[2] if each else "Exception" for each in listed)
    return frozenset(error for word in words for error in _CATCHES.get(word, ()))


class Walk:
    """A method that walks statements gives the condition under which the code after them runs."""

    def __init__(self, code: Expressions) -> None:
        self.code = code
        self.terms = code.terms
        self.module = code.module
        self.functions: list[tuple[Function, Frame]] = []  # walked when the globals are known
        self.classes: list[Frame] = []
        self.stars: list[str] = []
        self.flags: dict[str, int] = {}
        self.completions: dict[str, int] = {}
        self.required: set[str] = set()  # the packages that the top level imports in any case
        self.evaluates_annotations = True

    def usage(self) -> Usage:
        code, top = self.code, Frame(0, "", None)
        self.completions[""] = self.block(self.module.tree.body, top, ALWAYS)
        for node, frame in self.functions:
            self._function_body(node, frame)
        for frame in (top, *self.classes):
            for name, value in frame.values.items():
                if value.truth > UNKNOWN:
                    self.flags.setdefault(frame.qualified(name), value.truth)
        return Usage(
            self.terms.all,
            code.bodies,
            list(code.uses.values()),
            list(code.references),
            list(dict.fromkeys(code.probes)),
            {name: value.name for name, value in top.values.items() if value.name},
            self.stars,
            self.flags,
            self.completions,
        )

    def block(self, nodes: Sequence[ast.stmt], frame: Frame, when: int) -> int:
        goes_on = ALWAYS
        for node in nodes:
            count = len(frame.tried)
            step = self._statement(node, frame, when)
            if len(frame.tried) > count and not hasattr(node, "body"):
                step = self.terms.both(step, self._survival(frame.tried[count:]))
            if step != ALWAYS:
                when, goes_on = self.terms.both(when, step), self.terms.both(goes_on, step)
        return goes_on

    def _survival(self, names: Sequence[str]) -> int:
        return reduce(self.terms.both, (self.terms.about("survives", n) for n in names), ALWAYS)

    def _statement(self, node: ast.stmt, frame: Frame, when: int) -> int:
        code, terms = self.code, self.terms
        code.head = node.lineno
        match node:
            case ast.Assign():
                return self._assignment(node.targets, node.value, frame, when)
            case ast.Expr():
                code.read(node.value, frame, when)
                return self._call(node.value, frame) if type(node.value) is ast.Call else ALWAYS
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
                return self._import(node, frame, when)
            case ast.Raise() | ast.Continue() | ast.Break():
                code.read_all(head_of(node), frame, when)
                return NEVER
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
            case ast.AnnAssign(target, annotation, value):
                if frame.is_class or not frame.outer:
                    self._annotations([annotation], frame, when)
                return self._assignment([target], value, frame, when) if value else ALWAYS
            case ast.Delete(targets):
                for each in targets:
                    self._store(each, OPAQUE, frame, when)
            case _:
                code.read_all(head_of(node), frame, when)
                frame.values |= dict.fromkeys(bound_by(node), OPAQUE)
                for block in blocks_of(node):
                    self.block(block, frame, terms.both(when, UNKNOWN))
        return ALWAYS

    def _if(self, node: ast.If, frame: Frame, when: int) -> int:
        is_guard = not frame.outer and any(map(_turns_away, (node.body, node.orelse)))
        read = self.code.read_guard if is_guard else self.code.read
        terms, truth = self.terms, read(node.test, frame, when)
        chosen = other = NEVER  # a side such as `if TYPE_CHECKING:` is not walked at all
        if dotted_name(getattr(node.test, "left", node.test)) == "__name__":
            script = self.code.open_body(Body("lambda", "", frame.body, when), frame)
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
            if frame.values.get(name) == OPAQUE:
                owner.options[name] = self.terms.surely(goes_on)

    def _call(self, call: ast.Call, frame: Frame) -> int:
        """A call whose result is dropped may be a guard."""
        spelt, name = dotted_name(call.func), self.code.name_of(call.func, frame)[0]
        if _EXITS.fullmatch(spelt):
            return NEVER
        if spelt.endswith("importorskip") and call.args:
            wanted = str(getattr(call.args[0], "value", ""))
            return self._survival([wanted]) if self.code.is_subjects(wanted) else ALWAYS
        if self.code.checks and (span := self.module.span(call)) in self.code.checks:
            return self.terms.check(span)
        is_projects = self.code.is_projects(name) and name not in BUILTINS
        return self.terms.about("completes", name) if is_projects else ALWAYS

    def _assignment(
        self, targets: Sequence[ast.expr], node: ast.expr, frame: Frame, when: int
    ) -> int:
        code = self.code
        value = Value(code.read(node, frame, when))
        name, bound_when = code.name_of(node, frame)
        if code.is_subjects(name):
            bound_when = self.terms.both(self.terms.both(when, bound_when), self._survival([name]))
            value = Value(value.truth if isinstance(node, ast.Name) else ALWAYS, name, bound_when)
        for target in targets:
            self._store(target, value, frame, when)
        if isinstance(targets[0], ast.Name) and targets[0].id == "pytestmark":
            return self._admitted(getattr(node, "elts", [node]), frame, when)
        is_skip = isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "importorskip"
        return self._call(node, frame) if isinstance(node, ast.Call) and is_skip else ALWAYS

    def _store(self, target: ast.expr, value: Value, frame: Frame, when: int) -> None:
        code = self.code
        match target:
            case ast.Name(name):
                self._bind(name, value, frame, when)
            case ast.Attribute(ast.Name("self" | "cls"), member) if frame.owner:
                self._bind(member, Value(value.truth), frame.owner, when)
            case ast.Attribute(owner):
                code.read(owner, frame, when)
                name, bound_when = code.name_of(target, frame)
                if code.is_subjects(name):
                    code.use(name, target, frame, self.terms.both(when, bound_when), "")
            case ast.Subscript(owner, ast.Constant(str(name))) if code.is_subjects(name):
                if dotted_name(owner).endswith("modules"):
                    code.use(name.replace(".", "/"), target, frame, when, "")
            case ast.Tuple(items) | ast.List(items):
                for item in items:
                    self._store(item, OPAQUE, frame, when)
            case ast.Starred(inner):
                self._store(inner, OPAQUE, frame, when)
            case _:
                code.read(target, frame, when)

    def _bind(self, name: str, new: Value, frame: Frame, when: int) -> None:
        old = frame.get(name) if new.name else frame.values.get(name)
        if old and old != new:
            truth = self.terms.choice(when, new.truth, old.truth)
            if new.name == old.name:
                new = Value(truth, new.name, self.terms.either(old.when, new.when))
            elif old.name and not new.name and (frame.in_handler or new.truth == NEVER):
                new = old._replace(truth=truth)  # a stand-in for what could not be imported
            elif name in frame.values:
                new = new._replace(truth=truth)
        frame.values[name] = new

    def _import(self, node: Import, frame: Frame, when: int) -> int:
        code, goes_on = self.code, ALWAYS
        origin = ""
        if isinstance(node, ast.ImportFrom):
            origin = origin_of(node.module or "", node.level, self.module.path)
        for alias in node.names:
            if origin:
                name = bound = origin if alias.name == "*" else f"{origin}.{alias.name}"
            else:
                name = alias.name.replace(".", "/")
                bound = name if alias.asname else root_of(name)
            bound_when = when
            if code.is_subjects(name):
                self._import_from_subject(name, origin, alias, frame, when)
                bound_when = self.terms.both(when, self._survival([bound]))
                if not (frame.outer or frame.caught or frame.in_handler or node.col_offset):
                    self.required.add(root_of(name))
            elif code.is_projects(name):
                code.refer(Reference("import", name, frame.body, when), frame)
                if not frame.caught:
                    goes_on = self.terms.both(
                        goes_on, self.terms.about("completes", origin or name)
                    )
            elif name == "__future__.annotations":
                self.evaluates_annotations = False
            if alias.name == "*":
                self.stars.append(origin)
            else:
                self._bind(imported_as(alias), Value(ALWAYS, bound, bound_when), frame, when)
        return goes_on

    def _import_from_subject(
        self, name: str, origin: str, alias: ast.alias, frame: Frame, when: int
    ) -> None:
        if not origin or name == origin:
            self.code.import_module(name, alias, frame, when)
            return
        if "ModuleNotFoundError" in frame.caught and "ImportError" not in frame.caught:
            frame.tried.append(origin)
            when = self.terms.both(when, self._survival([origin]))
        self.code.use(name, alias, frame, when, "ImportError")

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
        """A handler of a missing name is known to run only where a name is missing."""
        terms, caught = self.terms, caught_by([handler.type for handler in node.handlers])
        goes_on, tried = self._protected(node.body, caught, frame, when)
        goes_on = terms.both(goes_on, self.block(node.orelse, frame, terms.both(when, goes_on)))
        was_in_handler, frame.in_handler = frame.in_handler, True
        for handler in node.handlers:
            is_fallback = tried and caught_by([handler.type])
            fails = terms.negation(self._survival(tried)) if is_fallback else UNKNOWN
            self.code.read_all([handler.type], frame, terms.both(when, fails))
            recovers = self.block(handler.body, frame, terms.both(when, fails))
            goes_on = terms.choice(fails, recovers, goes_on)
        frame.in_handler = was_in_handler
        if tried and caught and any(isinstance(each, Import) for each in node.body):
            self._import_probe(node, tried)
        return terms.both(goes_on, self.block(node.finalbody, frame, when))

    def _import_probe(self, node: ast.Try, tried: list[str]) -> None:
        """It is plain if nothing else can fail, and it does not stand for the whole package."""
        package = root_of(tried[0])

        def imports_package(each: ast.stmt) -> bool:
            match each:
                case ast.Import(aliases):
                    return all(root_of(alias.name) == package for alias in aliases)
                case ast.ImportFrom(module, _, 0):
                    return root_of(module or "") == package
            return False

        is_plain = all(imports_package(each) or _sets_a_constant(each) for each in node.body)
        is_plain &= not _turns_away(node.handlers[0].body)
        is_plain &= "ImportError" in caught_by([node.handlers[0].type])
        is_plain &= package in self.required or any(map(imports_package, node.handlers[0].body))
        self.code.probes.append(
            Probe(tuple(tried), self.module.span(node, node.body[-1]), is_plain, True)
        )

    def _with(self, node: ast.With | ast.AsyncWith, frame: Frame, when: int) -> int:
        caught: frozenset[str] = frozenset()
        is_expecting = False
        for item in node.items:
            self.code.read(manager := item.context_expr, frame, when)
            frame.values |= dict.fromkeys(target_names(item.optional_vars), OPAQUE)
            if isinstance(manager, ast.Call) and _EXPECTS.search(dotted_name(manager.func)):
                caught, is_expecting = caught | caught_by(manager.args), True
        if not is_expecting:
            return self.block(node.body, frame, when)
        self._protected(node.body, caught, frame, when)
        return ALWAYS

    def _annotations(self, nodes: Sequence[ast.expr | None], frame: Frame, when: int) -> None:
        """They need the subject's names, but run none of the project's code."""
        if self.evaluates_annotations:
            references, self.code.references = self.code.references, {}
            self.code.read_all(nodes, frame, when)
            self.code.references = references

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
            for span, kind in self.code.checks.items():
                if span.line >= mark.lineno and self.module.span(mark).holds(span):
                    is_known = kind == "requirement"
                    passes = terms.negation(terms.check(span)) if is_known else UNREADABLE
                    admitted = terms.both(admitted, passes)
        return admitted

    def _define(self, node: Definition, frame: Frame, when: int) -> int:
        """Bind the name. Gives the condition under which the definition's code can run."""
        self.code.read_all(node.decorator_list, frame, when)
        admitted = self._admitted(node.decorator_list, frame, when)
        self._bind(node.name, Value(ALWAYS, f".{frame.qualified(node.name)}"), frame, when)
        return self.terms.both(when, admitted)

    def _function(self, node: Function, frame: Frame, when: int) -> None:
        args, terms = node.args, self.terms
        self.code.read_all([*args.defaults, *args.kw_defaults], frame, when)
        listed = (*args.posonlyargs, *args.args, *args.kwonlyargs, args.vararg, args.kwarg)
        self._annotations([node.returns, *(arg.annotation for arg in listed if arg)], frame, when)
        when, parameters = self._define(node, frame, when), parameters_of(args)
        is_method = frame.is_class and parameters[:1] in (["self"], ["cls"])
        if is_method and parameters[0] == "self":
            name = f".{frame.name}" + ".__bases__" * (node.name in CONSTRUCTORS)
            when = terms.both(when, terms.about("completes", name))
        name = frame.qualified(node.name)
        body = Body("method" if frame.is_class else "function", name, frame.body, when)
        inner = self.code.open_body(body, frame)
        inner.values = dict.fromkeys(parameters, OPAQUE)
        if is_method:
            inner.owner = frame
            inner.values[parameters[0]] = Value(UNKNOWN, f".{frame.name}")
        self.functions.append((node, inner))

    def _function_body(self, node: Function, frame: Frame) -> None:
        """A method that only raises is abstract, so a call of it runs another one."""
        terms, when = self.terms, self.code.bodies[frame.body].when
        ends = self.block(node.body, frame, ALWAYS)
        completes = terms.either(frame.returns, ends)
        if completes == NEVER and frame.owner:
            completes = ALWAYS
        for table, new in ((self.flags, varying(frame.result)), (self.completions, completes)):
            table[frame.name] = terms.choice(when, new, table.get(frame.name, new))

    def _class(self, node: ast.ClassDef, frame: Frame, when: int) -> None:
        """An instance exists only if its constructors, and those of its bases, let it."""
        code, terms, name = self.code, self.terms, frame.qualified(node.name)
        bases = filter(code.is_projects, [code.name_of(base, frame)[0] for base in node.bases])
        inherited = reduce(terms.both, (terms.about("completes", base) for base in bases), ALWAYS)
        code.read_all([*node.bases, *node.keywords], frame, when)
        inner = code.open_body(
            Body("class", name, frame.body, self._define(node, frame, when)), frame
        )
        inner.caught, inner.tried = frame.caught, frame.tried
        self.block(node.body, inner, when)
        self.classes.append(inner)
        own = (terms.about("completes", f".{name}.{c}") for c in CONSTRUCTORS if c in inner.values)
        self.completions[f"{name}.__bases__"] = inherited
        self.completions[name] = reduce(terms.both, own, inherited)


def _turns_away(block: Sequence[ast.stmt]) -> bool:
    return bool(block) and (guards.stops(block) or guards.only_warns(block))


def _sets_a_constant(node: ast.stmt) -> bool:
    match node:
        case ast.Assign([ast.Name()], ast.Constant()) | ast.AnnAssign(
            ast.Name(), _, ast.Constant()
        ):
            return True
    return isinstance(node, ast.Pass)
