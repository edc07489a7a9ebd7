"""Decide what a call does, by what it calls."""

import ast
import re
from abc import abstractmethod
from collections.abc import Sequence
from functools import partial

from compat_lint.evaluate import helpers, installed, library, requirements
from compat_lint.evaluate.events import FRESH, SKIP, UNFOLLOWED, Needs, Used
from compat_lint.evaluate.guesses import guess
from compat_lint.evaluate.outputs import OUTPUT
from compat_lint.evaluate.values import (
    UNKNOWN,
    Alts,
    Bound,
    Kind,
    RaisedError,
    Ref,
    Val,
    pack,
    part_of,
    strongest,
    unpack,
)
from compat_lint.frontends.python.classes import Class, Instance
from compat_lint.frontends.python.commands import RUNNERS, command_in
from compat_lint.frontends.python.functions import Functions, hints_at_a_version, is_constant
from compat_lint.frontends.python.marks import Mark
from compat_lint.frontends.python.statements import Closure, Frame
from compat_lint.index.python.scopes import Definition, dotted_name
from compat_lint.refusals import Obstacle

MAX_HELPER_ARGUMENTS = 4

_PLUMBING = re.compile(
    r"(?i)skip\w*|partial|cast|getattr|zip|enumerate|map|isinstance|any|all|bool|len"
    r"|(start|end)swith|contains|join|format|with_traceback|hasattr|import_module|\w+Error"
)
Comprehension = ast.ListComp | ast.SetComp | ast.GeneratorExp


class Calls(Functions):
    helpers: dict[str, str]

    @abstractmethod
    def attribute(self, val: Val, name: str) -> Alts: ...

    @abstractmethod
    def symbol(self, name: str) -> Val | None: ...

    @abstractmethod
    def is_symbol(self, module: str, name: str) -> bool: ...

    def define(self, node: Definition, frame: Frame) -> Alts:
        if isinstance(node, ast.ClassDef):
            return (Val(Class(frame.scope.child(node), frame=frame if frame.is_call else None)),)
        return (Val(Closure(node, frame)) if isinstance(node, ast.FunctionDef) else UNKNOWN,)

    def on_lambda(self, node: ast.Lambda, frame: Frame) -> Alts:
        return (Val(Closure(node, frame)),)

    def on_namedexpr(self, node: ast.NamedExpr, frame: Frame) -> Alts:
        alts = self.evaluate(node.value, frame)
        self.bind(node.target.id, alts, frame)
        if frame.is_check or frame.is_inline:
            self.passed_over(node)
        return alts

    def on_anything(self, node: ast.expr, frame: Frame) -> Alts:
        self.risks += 1
        return (UNKNOWN,)

    def on_yield(self, node: ast.expr, frame: Frame) -> Alts:
        frame.returns.append(UNKNOWN)
        return self.passed_over(node)

    on_yieldfrom = on_await = on_yield

    def on_listcomp(self, node: Comprehension, frame: Frame) -> Alts:
        if len(node.generators) > 1:
            return self.passed_over(node)
        loop, inner = node.generators[0], frame.inline({})

        def element(item: Val) -> tuple[Alts, bool]:
            """The values that one item gives, and whether it is sure to give one or none."""
            self.assign(loop.target, (item,), inner)
            ways = [self.truths(self.evaluate(test, inner)) for test in loop.ifs]
            if {False} in ways:
                return (), True
            return self.evaluate(node.elt, inner), all(way == {True} for way in ways)

        def collect(source: Val) -> Alts:
            items = unpack(source)
            self.iterates(source)
            results = [
                element(item) for item in ([library.any_item(source)] if items is None else items)
            ]
            if items is None or not all(is_sure for _, is_sure in results):
                return (part_of(strongest(val for alts, _ in results for val in alts)),)
            container = set if isinstance(node, ast.SetComp) else list
            return self.each(
                lambda *vals: (pack(container, vals),), [alts for alts, _ in results if alts]
            )

        return self.each(collect, [self.evaluate(loop.iter, frame)])

    on_setcomp = on_generatorexp = on_listcomp

    def on_call(self, node: ast.Call, frame: Frame) -> Alts:
        """A call such as `parse("2.7")` gives the same value on every probe."""
        is_literal = len(node.args) == 1 and isinstance(node.args[0], ast.Constant)
        if self.state and frame.is_check and is_literal and not (frame.env or frame.is_inline):
            run = partial(self._call_node, node, frame)
            return self.remembered(frame.scope, node, run, is_call=True)
        return self._call_node(node, frame)

    def _call_node(self, node: ast.Call, frame: Frame) -> Alts:
        if output := self._output(node, frame):
            return (output,)
        operands, is_complete = self.spread(node.args, frame)
        names = [keyword.arg for keyword in node.keywords if keyword.arg]
        spread: dict[str, Val] = {}
        for keyword in (keyword for keyword in node.keywords if not keyword.arg):
            match self.evaluate(keyword.value, frame) if frame.is_call else ():
                case [Val(dict(table))] if all(type(key) is str for key in table):
                    spread |= {key: Val(value) for key, value in table.items()}
                case _:
                    self.passed_over(node)
                    is_complete = False
        count = len(operands)
        operands += [
            self.evaluate(keyword.value, frame) for keyword in node.keywords if keyword.arg
        ]
        spelt = dotted_name(node.func)
        if not self._is_worth_following(spelt, [val for alts in operands for val in alts], frame):
            self.note(UNFOLLOWED)
            return guess(self, spelt, [], {})

        def apply(function: Val, *vals: Val) -> Alts:
            args, keywords = vals[:count], dict(zip(names, vals[count:], strict=True)) | spread
            self.comparing(node, frame)
            if not is_complete and not isinstance(function.data, Closure | library.Record):
                return guess(self, spelt, [*args, UNKNOWN], keywords)
            return self.call(function, args, keywords, spelt, is_complete=is_complete)

        return self.each(apply, [self.evaluate(node.func, frame), *operands])

    def _output(self, node: ast.Call, frame: Frame) -> Val | None:
        """What a call gives that asks a compiler for its version."""
        if not (command := command_in(node, frame.scope, self.subjects.values())):
            return None
        subject, program = command.subject, command.program
        runners = {getattr(val.data, "name", "") for val in self.evaluate(node.func, frame)}
        if command.is_cut or not (command.is_spelt and runners <= RUNNERS):
            self.refuse(Obstacle.COMMAND, program)
        self.risks += 1
        for event in (FRESH, Needs(program, self.where()), *map(Used, sorted(runners & RUNNERS))):
            self.note(event)
        form = "{major}.{minor}" if command.is_cut else subject.commands[program]
        return self.read(subject, f"{program} --version", form)._replace(lossy=OUTPUT)

    def _is_worth_following(self, spelt: str, args: Sequence[Val], frame: Frame) -> bool:
        """A call on run-time data is not, unless something in it points to a version."""
        name = spelt.rpartition(".")[2]
        if (
            (self.follows_all and frame.is_check)
            or name in self.words
            or all(map(is_constant, args))
        ):
            return True
        for val in args:
            is_telling = val.kind == Kind.VERSION or type(val.data) is Mark
            if is_telling or requirements.mentions_a_subject(self, val.data):
                return True
        scopes = (frame.scope, frame.scope.module.scope)
        nodes = [node for scope in scopes for node in scope.bindings.get(spelt, ())]
        is_own = any(isinstance(node, ast.FunctionDef | ast.Assign) for node in nodes)
        return (is_own and len(args) <= MAX_HELPER_ARGUMENTS) or bool(_PLUMBING.fullmatch(name))

    def call(
        self,
        function: Val,
        args: Sequence[Val],
        keywords: dict[str, Val],
        spelt: str = "",
        *,
        is_complete: bool = True,
    ) -> Alts:
        callee = function.data
        given = [*args, *keywords.values()]
        if isinstance(callee, Bound):
            return self.call(
                callee.function, [*callee.args, *args], callee.keywords | keywords, spelt
            )
        if isinstance(callee, Closure):
            results = self.call_closure(callee, args, keywords, is_complete)
            if strongest(results).kind or all(v.known or type(v.data) is Mark for v in results):
                return results
            if any(item.kind == Kind.VERSION for val in results for item in unpack(val) or ()):
                return results
            followed = dict(self.trace)
            guessed = (
                guess(self, spelt, args, keywords) if any(map(hints_at_a_version, given)) else ()
            )
            if strongest(guessed).kind:
                return guessed
            self.trace = followed  # the run has shown what the function does
            return results
        if isinstance(callee, Mark):
            test = args[0].data if len(given) == len(args) == 1 else None
            return (Val(callee.on(test)) if isinstance(test, Mark) else UNKNOWN,)
        if isinstance(callee, library.Record):
            spread = [] if is_complete else [*args[-1:]] * len(callee.fields)
            return (callee.make([*args, *spread], keywords),)
        if isinstance(callee, Class) and not callee.is_instance:
            if callee.fields and any(val.kind for val in given):
                self.refuse(Obstacle.ATTRIBUTE, callee.fields[0])
                return (library.Record(callee.fields).make(args, keywords),)
            if new := callee.mark_maker:
                maker = Val(Closure(new, Frame(callee.scope)))
                return self.call(maker, [function, *args], keywords, is_complete=is_complete)
            if callee.is_callable and is_complete:
                instance = Val(Instance(callee))
                self.call(_method(callee, "__init__"), [instance, *args], keywords)
                return (instance,)
            if callee.is_plain_exception:
                return (Val(library.Failure()),)
            guessed = guess(self, spelt, args, keywords)
            return guessed if strongest(guessed).kind else (Val(Class(callee.scope, True)),)
        if isinstance(callee, Instance):
            method = _method(callee.of, "__call__")
            return self.call(method, [function, *args], keywords, is_complete=is_complete)
        if callee is None:
            raise RaisedError("TypeError")
        if isinstance(callee, Ref):
            if symbol := self.symbol(f"{callee.name}()"):
                return (symbol,)
            getter = f"*.{callee.name.rpartition('.')[2]}()"
            if not (given or callee.file) and (symbol := self.symbol(getter)):
                self.refuse(Obstacle.GETTER, callee.name)
                return (symbol,)
            meaning = self.helpers.get(callee.name, "")
            if meaning or isinstance(callee, helpers.Outside):
                return helpers.call(self, callee.name, meaning, args, keywords)
            if mark := self._mark(callee.name, args, keywords):
                return (Val(mark),)
            known = self._reflective(callee.name, args) or library.call(
                self, callee.name, args, keywords
            )
            if known:
                if not callee.name.startswith(("builtins.", "method.", "re.", "operator.")):
                    self.trace |= {Used(callee.name): None, FRESH: None}
                return known
            args = args[1:] if callee.name.startswith("method.") else args
            return guess(self, callee.name, args, keywords, is_resolved=not callee.file)
        return guess(self, spelt, args, keywords)

    def _mark(self, name: str, args: Sequence[Val], keywords: dict[str, Val]) -> Mark | None:
        if name not in (*library.SKIPS, "pytest.mark.skip", "unittest.skip"):
            return None
        given = [*args, *(val for key, val in keywords.items() if key == "condition")]
        skips = library.decide(self, given[0]) if given and name in library.SKIPS else True
        if name == "pytest.mark.skipif" and (given[1:] or any(type(v.data) is str for v in given)):
            skips = None
        elif name == "unittest.skipUnless" and skips is not None:
            skips = not skips
        if skips is not False:
            self.note(SKIP)
        self.trace |= {Used(name): None}
        return Mark(skips)

    def _reflective(self, name: str, args: Sequence[Val]) -> Alts | None:
        """The library functions that need the interpreter itself."""
        data = [arg.data for arg in args]
        match name, data:
            case "builtins.getattr", [_, str(attribute), *default]:
                try:
                    return self.attribute(args[0], attribute)
                except RaisedError:
                    if not default:
                        raise
                    return (args[2],)
            case "builtins.hasattr", [Ref(name=module), "__version__"]:
                if installed.subject_importing(self, module) and self.is_symbol(module, data[1]):
                    return (Val(True),)
            case "importlib.import_module" | "builtins.__import__", [str(module)]:
                self.note(Needs(module, self.where()))
                installed.load(self, module)
                return (Val(Ref(module)),)
            case "pytest.importorskip", [str(module), *_]:
                self.effect(f"{name}()")
                return (Val(Ref(module)),)
            case "builtins.map", [_, _]:
                items = unpack(args[1])
                self.iterates(args[1])
                if items is None:
                    return (part_of(strongest(self.call(args[0], [part_of(args[1])], {}))),)
                mapped = [self.call(args[0], [item], {}) for item in items]
                return self.each(lambda *vals: (pack(list, vals),), mapped)
            case "builtins.filter" | "itertools.takewhile", [_, _]:
                return (self._filtered(args[0], args[1], name == "builtins.filter"),)
        return None

    def _filtered(self, predicate: Val, source: Val, goes_on: bool) -> Val:
        if (items := unpack(source)) is None:
            self.iterates(source)
            return part_of(source)
        kept = []
        for item in items:
            ways = self.truths(
                (item,) if predicate.data is None else self.call(predicate, [item], {})
            )
            if len(ways) > 1:
                return part_of(source)
            if True in ways:
                kept.append(item)
            elif not goes_on:
                break
        return pack(list, kept)

    def decorate(self, alts: Alts, levels: int = 2) -> None:
        """Apply a decorator and call what it makes, for the sake of the trace."""
        for val in alts if levels else ():
            if isinstance(val.data, Closure):
                try:
                    self.decorate(self.call(val, [], {}, is_complete=False), levels - 1)
                except RaisedError:
                    continue


def _method(of: Class, name: str) -> Val:
    node = of.method(name)
    assert node
    return Val(Closure(node, of.frame or Frame(of.scope)))
