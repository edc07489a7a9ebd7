"""Statements that read a release's version, but raise on another kind of build."""

import ast
import re
from collections.abc import Callable, Iterator
from functools import partial

from compat_lint.config.subjects import Subject
from compat_lint.evaluate.events import Read, State
from compat_lint.evaluate.machine import SUFFIXES
from compat_lint.evaluate.values import Alts, BudgetError, RaisedError, UnreachedError
from compat_lint.facts import Crash
from compat_lint.frontends.python.statements import Frame
from compat_lint.frontends.python.tracking import Tracker, survey
from compat_lint.index.python.flow import is_handled
from compat_lint.index.python.scopes import Scope, dotted_name, start_of, statements_in
from compat_lint.refusals import Refusal
from compat_lint.versions import dotted

SAMPLE = (2, 7, 1, 0)
_PARSES = re.compile(r"\b(int|float)\b|split\(|[pP]arse|Version\(|_tuple")
_LAZY = re.compile(r"\b(zip|next|islice|takewhile)\(")
_KNOWS_SUFFIXES = re.compile(r"""["'][.+]?(\+|dev|git|a0?|rc|post|cu|cpu)["']""")


def crashes_in(tracker: Tracker) -> Iterator[Crash]:
    module = tracker.module
    for node, scope in tracker.statements():
        value = _past_gpu_test(getattr(node, "value", None) or getattr(node, "test", None))
        if not isinstance(value, ast.expr) or not tracker.is_hit(value):
            continue
        code = module.source.slice(module.span(value))
        if _PARSES.search(code) and not (_LAZY.search(code) or is_handled(node, scope)):
            yield from _Statement(tracker, node, value, scope).crashes()


def _past_gpu_test(value: object) -> object:
    """`torch.cuda.is_available()` holds on ROCm too, where `torch.version.cuda` is None."""
    match value:
        case ast.BoolOp(ast.And(), [ast.Call(function, []), second, *_]):
            return second if dotted_name(function) == "torch.cuda.is_available" else value
    return value


class _Statement:
    def __init__(self, tracker: Tracker, node: ast.stmt, value: ast.expr, scope: Scope) -> None:
        self.tracker = tracker
        self.interpreter = tracker.interpreter
        self.node = node
        self.value = value
        self.scope = scope

    def _run(self) -> Alts:
        frame = Frame(self.scope)
        alts = self.interpreter.evaluate(self.value, frame)
        for target in self.node.targets if isinstance(self.node, ast.Assign) else ():
            self.interpreter.assign(target, alts, frame)
        return alts

    def _raises(self, state: State, run: Callable[[], object]) -> bool:
        self.interpreter.start(state)
        try:
            run()
        except RaisedError as error:
            is_sure = not any(type(event) is Refusal for event in self.interpreter.trace)
            return is_sure and not isinstance(error, UnreachedError)
        except (BudgetError, RecursionError):
            pass
        return False

    def _raises_here(self, state: State) -> bool:
        """A getter that raises by itself has its own finding."""
        calls = (node for node in ast.walk(self.value) if isinstance(node, ast.Call))
        getters = [c for c in calls if isinstance(c.func, ast.Name | ast.Attribute) and not c.args]
        evaluate, frame = self.interpreter.evaluate, Frame(self.scope)
        return self._raises(state, self._run) and not any(
            self._raises(state, partial(evaluate, call, frame))
            for call in getters
            if self.tracker.is_hit(call)
        )

    def crashes(self) -> Iterator[Crash]:
        survey(self.interpreter, self._run)
        for read in [event for event in self.interpreter.trace if type(event) is Read][:1]:
            subject = self.interpreter.subjects[read.subject]
            release = State(subject.name, SAMPLE[: subject.parts])
            states = (
                [] if self._raises(release, self._run) else self._builds(subject, read, release)
            )
            for state in [state for state in states if self._raises_here(state)][:1]:
                build = dotted(state.version) + SUFFIXES.get(state.stage, ("",))[0]
                span = self.scope.module.span(self.value)
                yield Crash(span, subject.name, read.symbol, "" if state.absent else build)

    def _builds(self, subject: Subject, read: Read, release: State) -> list[State]:
        """Those that surely get here. Any condition on the way may be about a missing subject."""
        module, at = self.scope.module, start_of(self.node)
        earlier = (n for n in self.scope.statements if isinstance(n, ast.If) and start_of(n) < at)
        tests = " ".join(module.source.slice(module.span(node.test)) for node in earlier)
        stages = () if _KNOWS_SUFFIXES.search(tests) else ("local", "pre", "dev", "post")
        states = [release._replace(stage=stage) for stage in stages if stage in subject.builds]
        body, group = module.tree.body, subject.group_of(read.symbol)
        if group is not None and self.node in body:
            above, source = body[: body.index(self.node)], module.source
            stops = any(isinstance(node, ast.Raise | ast.Assert) for node in statements_in(above))
            skips = re.search(r"(?i)skip|exit\(", source.text[: source.starts[self.node.lineno]])
            if not (stops or skips):
                states.append(release._replace(absent=frozenset([group])))
        return states
