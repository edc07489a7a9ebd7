"""Turn a C++ expression into a condition, with a table for each test in it."""

import ast
import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import msgspec
from tree_sitter import Node

from compat_lint.config.settings import Settings
from compat_lint.evaluate.events import Trace, Unknowable
from compat_lint.evaluate.expressions import Expressions
from compat_lint.evaluate.tables import tabulate
from compat_lint.evaluate.values import (
    UNKNOWN,
    Alts,
    BudgetError,
    Kind,
    RaisedError,
    Unknown,
    Val,
    strongest,
)
from compat_lint.facts import Fault, Link, Place, Proof, Span, Test
from compat_lint.frontends.cpp.expansion import Expansion
from compat_lint.frontends.cpp.syntax import Snippet
from compat_lint.index.cpp.definitions import COMPARES, NAME, Macro, is_literal, names_in
from compat_lint.index.cpp.getters import Variable, with_values
from compat_lint.prove.cpp.macros import MacroProver, Position, require_one_meaning
from compat_lint.prove.cpp.operands import is_inert
from compat_lint.refusals import Obstacle, Refusal, RefusedError

FLOOR_MACRO = re.compile(r"(\w*)MIN_SUPPORTED_(MAJOR|MINOR|PATCH)")
UNINTERPRETED = Refusal(Obstacle.NOT_INTERPRETED, "the condition")
_CALL = re.compile(r"(\w+)\([^&]*\)")  # with `&`, it gives a status and writes the version
_QUALIFIED = re.compile(r"(?<![\w:])(?:\w*\s*::\s*)+(\w+)")
_ADDRESS = re.compile(r"(?<!&)&\s*(\w+)(?=\s*[,)])")
_SOLE_ARGUMENT = re.compile(r"<\s*\w+\s*>(?=\s*[(:{])")  # of a template


class Evaluator(Expressions[None]):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings.subjects, settings.environment)
        self.known = list(settings.known_subjects.values())
        self.symbols = {name: s for s in self.subjects.values() for name in s.cpp_names}
        self.functions = {name for name, s in self.symbols.items() if s.cpp_names[name][-1] == ")"}
        self._constant = cache(self._named_release)

    def _named_release(self, name: str) -> float | None:
        return next((value for s in self.known if (value := s.constant(name)) is not None), None)

    def on_name(self, node: ast.Name, frame: None) -> Alts:
        name = node.id
        call = _CALL.fullmatch(name)
        bare = call[1] if call else name
        if (subject := self.symbols.get(bare)) and bool(call) == (bare in self.functions):
            form = subject.cpp[subject.cpp_names[bare]]
            return (self.read(subject, bare, form, absent=0),)
        tested = NAME.findall(name)
        if len(tested) == 2 and tested[0] == "defined" and (subject := self.symbols.get(tested[1])):
            is_absent = self.is_absent(subject, tested[1])
            if subject.group_of(tested[1]) is None:
                is_absent = None  # whoever asks expects that its header may be missing
            return (
                Val(
                    Unknown.ANY if is_absent is None else not is_absent, subject.name, Kind.PRESENCE
                ),
            )
        if (value := self._constant(name)) is None:
            self.unknowable(name or "a call")
        return (UNKNOWN if value is None else Val(value),)

    def on_binop(self, node: ast.BinOp, frame: None) -> Alts:
        """C truncates toward zero and wraps unsigned numbers, so only naturals are trusted."""
        alts = super().on_binop(node, frame)
        if any(type(val.data) is int and not 0 <= val.data < 2**63 for val in alts):
            self.refuse(Obstacle.REARRANGED, "taken below zero or past 63 bits")
        return alts


class Evaluated(NamedTuple):
    test: Test | None
    used: Sequence[Macro] = ()
    has_effects: bool = False  # its expansion may do more than give a value


class Conditions:
    """The tests of the whole project, each evaluated once."""

    def __init__(self, settings: Settings, prover: MacroProver, versioned: frozenset[str]) -> None:
        self.evaluator = Evaluator(settings)
        self.prover = prover
        self.macros = prover.table.macros
        self.versioned = self._shared = versioned
        self.functions = self.evaluator.functions | {
            name for name in versioned if any(m.is_function for m in self.macros.get(name, ()))
        }
        self._variables: list[Variable] = []
        self._parsed: dict[str, tuple[Snippet, Node | None]] = {}
        self._tests: dict[Hashable, Evaluated] = {}

    def enter(self, variables: list[Variable]) -> None:
        """Begin a file, with those of its variables that hold a version or a bound."""
        self._variables = sorted(variables, key=lambda variable: variable.start)
        names = {variable.name for variable in variables if not variable.value.isdecimal()}
        self.versioned = self._shared | names if names else self._shared

    def with_callees(self, text: str, spell: Callable[[str, str], str]) -> str:
        """`spell` is given a getter's name with its namespaces, and without them."""

        def respelt(name: re.Match[str]) -> str:
            return spell(name[0], name[1]) if name[1] in self.functions else name[0]

        return _QUALIFIED.sub(respelt, text) if "::" in text else text

    def mentions(self, text: str) -> bool:
        return not self.versioned.isdisjoint(names_in(text))

    def parse(self, text: str) -> tuple[Snippet, Node | None]:
        if text not in self._parsed:
            self._parsed[text] = Snippet.expression(text)
        return self._parsed[text]

    def test(self, text: str, context: "Context", offset: int = 0) -> Test | None:
        """`offset` is that of the text in its context."""
        if not self.mentions(_SOLE_ARGUMENT.sub("", text) if "<" in text else text):
            return None
        plain = self.with_callees(text, lambda _, bare: bare)
        if "&" in plain:
            plain = _ADDRESS.sub(lambda m: "" if m[1] in self.functions else m[0], plain)
        if not self._variables or context.is_directive:
            return self._test(plain, context, offset)
        filled = with_values(plain, self._variables, context.offset + offset)
        if (test := self._test(filled, context, offset)) and (
            gone := names_in(plain) - names_in(filled)
        ):
            return msgspec.structs.replace(test, proof=Refusal(Obstacle.VARIABLE, min(gone)))
        return test

    def _test(self, text: str, context: "Context", offset: int) -> Test | None:
        hidden = frozenset(
            n for n in names_in(text) if n in self.macros and not context.sees(self.macros[n])
        )
        key = text, hidden, context.parameters
        if key not in self._tests:
            self._tests[key] = self._evaluate(text, hidden | context.parameters)
        test, used, has_effects = self._tests[key]
        symbols = [link.name for link in test.via if not link.path] if test else []
        if test and symbols and context.is_directive and not test.is_presence:
            test = self._with_missing_header(test, symbols[0], context.at)
        if not (test and isinstance(test.proof, Proof)):
            return test
        if (unknown := test.proof.unknown) and not context.is_directive:  # from a macro's body
            effect = Refusal(Obstacle.EFFECT, text[:60]) if has_effects else None
            if refusal := context.dependence(unknown.name, offset) or effect:
                return msgspec.structs.replace(test, proof=refusal)
        try:
            absence = self.prover.prove(
                used, self.evaluator.subjects[test.subject], symbols, context.at
            )
        except RefusedError as error:
            return msgspec.structs.replace(test, proof=error.refusal)
        is_defined = self.evaluator.environment.is_thorough and all(
            self.prover.is_defined(symbol, context.at) for symbol in symbols
        )
        if not (absence or is_defined):
            return test
        proof = msgspec.structs.replace(test.proof, absence=absence, is_defined=is_defined)
        return msgspec.structs.replace(test, proof=proof)

    def _with_missing_header(self, test: Test, symbol: str, at: Position) -> Test:
        if not (header := self.prover.lacking_header(symbol, at)):
            return test
        message = f"nothing that this file includes defines {symbol}, so it is 0; include {header}"
        return msgspec.structs.replace(
            test, faults=(*test.faults, Fault("missing-header", message))
        )

    def _evaluate(self, text: str, hidden: frozenset[str]) -> Evaluated:
        def named(name: str) -> list[Macro]:
            return [] if name in hidden else self.macros.get(name, [])

        try:
            expansion = Expansion(text, named, self.versioned)
            snippet, node = self.parse(expansion.text)
            tree = snippet.lower(node) if node else None
        except (BudgetError, RecursionError):
            bodies = (macro.body or "" for macro in self._reached(text))
            is_test = any(map(COMPARES.search, (text, *bodies)))
            return Evaluated(self.opaque(text, Refusal(Obstacle.TOO_LONG)) if is_test else None)
        used = list(expansion.used)
        test = self._tabulate(tree) if tree else None
        if not test or test.is_presence:
            is_call = bool(used) and re.match(rf"\s*{used[0].name}\s*\((.*\()?\s*\d", text, re.S)
            if (
                (tree is None or is_call)
                and self.mentions(expansion.text)
                and COMPARES.search(expansion.text)
            ):
                test = test if test else self.opaque(text, UNINTERPRETED)
        if not test:
            return Evaluated(None)
        if any(map(is_literal, used)) and test.table and len(set(test.table.cells.lower())) == 1:
            return Evaluated(None)  # `defined` of a flag that every arm defines
        origins = [
            m
            for m in used
            if m.name in self.versioned and (COMPARES.search(m.body or "") or m.condition)
        ]
        test = msgspec.structs.replace(
            test,
            via=(*(Link(m.name, m.path, (m.line, m.line)) for m in used), *test.via),
            origin=Place(origins[-1].path, Span(origins[-1].line, 1, origins[-1].line, 1))
            if origins
            else None,
            names_floor=any(
                map(FLOOR_MACRO.fullmatch, (*NAME.findall(text), *(m.name for m in used)))
            ),
        )
        try:
            for macro in used:
                require_one_meaning(self.macros[macro.name])
        except RefusedError as error:
            test = msgspec.structs.replace(test, proof=error.refusal)
        return Evaluated(test, used, not (node and is_inert(node)))

    def _tabulate(self, tree: ast.expr) -> Test | None:
        evaluator = self.evaluator

        def run() -> Alts:
            return evaluator.evaluate(tree, None)

        evaluator.start(None)
        try:
            mark = strongest(run())
        except (RaisedError, BudgetError, RecursionError):
            mark = UNKNOWN
        return (
            tabulate(evaluator, mark.subject, run, _proof, is_presence=mark.kind < Kind.TEST)
            if mark.kind
            else None
        )

    def _reached(self, text: str) -> Iterator[Macro]:
        """The definitions of the versioned macros that a text leads to."""
        queue, seen = NAME.findall(text), set()
        for name in queue:
            for macro in (
                self.macros.get(name, ()) if name in self.versioned and name not in seen else ()
            ):
                queue += NAME.findall(f"{macro.body} {macro.condition}")
                yield macro
            seen.add(name)

    def opaque(self, text: str, refusal: Refusal) -> Test | None:
        """A test that is known only by the subject that its macros lead to."""
        texts = (text, *(f"{macro.body} {macro.condition}" for macro in self._reached(text)))
        subjects = (
            self.evaluator.symbols.get(name) for text in texts for name in NAME.findall(text)
        )
        return next((Test(subject.name, refusal) for subject in subjects if subject), None)


def _proof(trace: Trace) -> Proof | Refusal:
    """Integer arithmetic has no effects, so only the macros remain to be proved."""
    names = (event.name for event in trace if type(event) is Unknowable)
    unknown = next((Refusal(Obstacle.UNKNOWN, name) for name in names), None)
    return next((e for e in trace if type(e) is Refusal), Proof("", 0, unknown=unknown))


class Context(NamedTuple):
    """Where an expression stands, and the macro parameters in scope."""

    span: Callable[[int, int], Span]
    at: Position
    offset: int
    parameters: frozenset[str] = frozenset()
    is_directive: bool = False
    may_depend: Callable[[str, int], bool] = lambda *_: False  # on a template's parameter

    def dependence(self, operand: str, offset: int) -> Refusal | None:
        depends = self.may_depend(operand, self.offset + offset)
        return Refusal(Obstacle.DEPENDENT, operand[:60]) if depends else None

    def sees(self, macros: list[Macro]) -> bool:
        """A constant is a plain variable, so its name means nothing in unrelated files."""
        return any(not macro.is_constant or self.at.follows(macro) for macro in macros)
