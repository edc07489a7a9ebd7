"""Remember the values of definitions and calls, for each state or for all."""

import ast
from collections import defaultdict
from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import NamedTuple

from compat_lint.config.settings import Settings
from compat_lint.config.subjects import PACKAGE
from compat_lint.evaluate.events import (
    UNFOLLOWED,
    Asks,
    Effect,
    Needs,
    Outcome,
    Raises,
    Read,
    State,
    Trace,
)
from compat_lint.evaluate.values import UNKNOWN, Alts, BudgetError, RaisedError
from compat_lint.facts import Place
from compat_lint.frontends.python.branches import Branches
from compat_lint.frontends.python.statements import Frame
from compat_lint.index.python.scopes import Module, Scope

MAX_CALL_DEPTH = 16
MAX_NESTED_LOOKUPS = 350
LONG_LOOKUP = 60  # steps


class Memo(NamedTuple):
    """A result with all that computing it noted and cost, so that reusing it changes nothing."""

    alts: Alts
    trace: Trace
    is_risky: bool
    steps: int
    nesting: int  # of lookups
    calls: int  # their nesting, which counts towards the caller's


class Memos(Branches):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings.subjects, settings.environment)
        self.words = frozenset[str]()  # the names that are known to carry a version
        self.depth = self.deepest_call = 0  # of calls
        self._deepest = 0  # of lookups
        self._cycles = 0
        self._where: tuple[ast.expr, Frame] | None = None
        self._memos: dict[Module, dict[tuple[Hashable, State | str | None], Memo]]
        self._memos = defaultdict(dict)
        self._unfollowed: set[Module] = set()  # those with a value that a new word may change
        self._pending: set[Hashable] = set()

    def start(self, state: State | None) -> None:
        super().start(state)
        self._where, self.at = None, ("", 0)

    def expect(self, words: frozenset[str]) -> None:
        if words is not self.words and words != self.words:
            if not words >= self.words:
                self._memos.clear()
            self.words = words
            for module in self._unfollowed:
                memos = self._memos.get(module, {})
                for key in [key for key, memo in memos.items() if UNFOLLOWED in memo.trace]:
                    del memos[key]
            self._unfollowed.clear()

    def release(self, module: Module) -> None:
        self._memos.pop(module, None)

    def comparing(self, node: ast.expr, frame: Frame) -> None:
        self._where = node, frame

    def place(self) -> Place | None:
        if self._where is None or self._where[1].is_check:
            return None
        module = self._where[1].scope.module
        return Place(module.path, module.span(self._where[0]))

    def remembered(
        self, scope: Scope, key: Hashable, compute: Callable[[], Alts], *, is_call: bool = False
    ) -> Alts:
        """Evaluate once for each state, or once for all if no version is read."""
        if key in self._pending:
            self._cycles += 1
            if is_call:
                self.effect("a recursive call")
            return (UNKNOWN,)
        memos, state, steps = self._memos[scope.module], self.state, self.steps
        memo = memos.get((key, "any")) or memos.get((key, state))
        memo = memo or memos.get((key, _presence(state)))
        if memo and self.depth + memo.calls > MAX_CALL_DEPTH:
            memo = None
        if not memo and state and not is_call:
            self.state, self.steps = None, 0
            with suppress(RaisedError, BudgetError):
                memo = memos.get((key, None)) or self._compute(scope, key, compute, is_call)
            self.state, self.steps = state, steps
            memo = memos.get((key, "any")) or self._from_overview(memo)
            if memo and (key, None) in memos:
                memos[key, state] = memo
        memo = memo or self._compute(scope, key, compute, is_call)
        self.steps = steps
        self.step(memo.steps)
        self._descend(memo.nesting)
        self.deepest_call = max(self.deepest_call, self.depth + memo.calls)
        self.trace |= memo.trace
        self.risks += memo.is_risky
        return memo.alts

    def _descend(self, nesting: int) -> None:
        if (depth := len(self._pending) + nesting) > self._deepest:
            self._deepest = depth
        if depth > MAX_NESTED_LOOKUPS:
            raise BudgetError

    def _compute(
        self, scope: Scope, key: Hashable, compute: Callable[[], Alts], is_call: bool
    ) -> Memo:
        memos = self._memos[scope.module]
        saved = self.trace, self.risks, self.depth, self.at, self._where
        steps, cycles, deepest = self.steps, self._cycles, (self._deepest, self.deepest_call)
        self.trace, self.at, self._deepest = {}, ("", 0), 0
        self.depth = self.deepest_call = self.depth if is_call else 0
        self._pending.add(key)
        try:
            self._descend(0)
            alts = compute()
            if not is_call:
                self.forget(Effect | Needs | Raises)  # it has run before its name is read
            nesting = self._deepest - len(self._pending) + 1
            is_risky = is_call and self.risks > saved[1]
            calls = self.deepest_call - self.depth if is_call else 0
            memo = Memo(alts, self.trace, is_risky, self.steps - steps, nesting, calls)
        except RaisedError:
            saved[0].update(self.trace)  # that it raises rests on this
            raise
        finally:
            self._pending.remove(key)
            self.trace, self.risks, self.depth, self.at, self._where = saved
            self._deepest, self.deepest_call = deepest
        if UNFOLLOWED in memo.trace:
            self._unfollowed.add(scope.module)
        # The result of a cycle, or of calls that were cut short, depends on where it began.
        if cycles == self._cycles and self.depth + memo.calls <= MAX_CALL_DEPTH:
            memos[key, self._valid_in(memo)] = memo
        return memo

    def _valid_in(self, memo: Memo) -> State | str | None:
        if Read in map(type, memo.trace):
            return self.state
        return _presence(self.state) if _asks(memo) else "any"

    def _from_overview(self, entry: Memo | None) -> Memo | None:
        """A long lookup that hands the version on untouched need not run again in each state."""
        if (
            not entry
            or entry.steps < LONG_LOOKUP
            or not any(val.kind or not val.known for val in entry.alts)
        ):
            return None
        if Outcome in map(type, entry.trace) or _asks(entry):
            return None
        alts = tuple(filter(None, map(self.specialised, entry.alts)))
        return entry._replace(alts=alts) if len(alts) == len(entry.alts) else None


def _asks(memo: Memo) -> bool:
    """Whether a result depends on a subject's being installed."""
    return any(type(event) is Asks and event.subject for event in memo.trace)


def _presence(state: State | None) -> str | None:
    """The same for all states in which the same packages are installed."""
    if state is None:
        return None
    return f"without {state.subject}" if PACKAGE in state.absent else f"with {state.subject}"
