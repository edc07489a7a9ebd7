"""Turn a C++ expression into a condition, with a table for each test in it."""

import ast
import re
from collections.abc import Callable, Hashable, Iterator

import msgspec
from tree_sitter import Node

from compat_lint.config.settings import Settings
from compat_lint.evaluate.expressions import Expressions
from compat_lint.evaluate.tables import doubted, tabulate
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
from compat_lint.facts import Link, Place, Span, Test
from compat_lint.frontends.cpp.expansion import Expansion
from compat_lint.frontends.cpp.syntax import Snippet
from compat_lint.index.cpp.definitions import COMPARES, NAME, Macro, is_literal, names_in

FLOOR_MACRO = re.compile(r"(\w*)MIN_SUPPORTED_(MAJOR|MINOR|PATCH)")
_SOLE_ARGUMENT = re.compile(r"<\s*\w+\s*>(?=\s*[(:{])")  # of a template


class Evaluator(Expressions[None]):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings.subjects)
        self.known = list(settings.known_subjects.values())
        self.symbols = {name: s for s in self.subjects.values() for name in s.cpp}

    def on_name(self, node: ast.Name, frame: None) -> Alts:
        name = node.id
        if subject := self.symbols.get(name):
            return (self.read(subject, name, subject.cpp[name], absent=0),)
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
        values = (value for s in self.known if (value := s.constant(name)) is not None)
        return (Val(next(values, Unknown.ANY)),)

    def on_binop(self, node: ast.BinOp, frame: None) -> Alts:
        """C truncates toward zero and wraps unsigned numbers, so only naturals are trusted."""
        alts = super().on_binop(node, frame)
        if any(type(val.data) is int and not 0 <= val.data < 2**63 for val in alts):
            self.doubt("its arithmetic goes below zero or overflows")
        return alts


class Conditions:
    """The tests of the whole project, each evaluated once."""

    def __init__(
        self, settings: Settings, macros: dict[str, list[Macro]], versioned: frozenset[str]
    ) -> None:
        self.evaluator = Evaluator(settings)
        self.macros = macros
        self.versioned = versioned
        self._parsed: dict[str, tuple[Snippet, Node | None]] = {}
        self._tests: dict[Hashable, tuple[Test | None, list[Macro]]] = {}

    def mentions(self, text: str) -> bool:
        return not self.versioned.isdisjoint(names_in(text))

    def parse(self, text: str) -> tuple[Snippet, Node | None]:
        if text not in self._parsed:
            self._parsed[text] = Snippet.expression(text)
        return self._parsed[text]

    def test(self, text: str, context: "Context") -> Test | None:
        if not self.mentions(_SOLE_ARGUMENT.sub("", text) if "<" in text else text):
            return None
        hidden = frozenset(
            n for n in names_in(text) if n in self.macros and not context.sees(self.macros[n])
        )
        key = text, hidden, context.parameters
        if key not in self._tests:
            self._tests[key] = self._evaluate(text, hidden | context.parameters)
        test, used = self._tests[key]
        if test and not test.doubt:
            for macro in used:
                if macro.parameters is None and not context.reaches(self.macros[macro.name], used):
                    return doubted(test, f"no include of this file is sure to define {macro.name}")
        return test

    def _evaluate(self, text: str, hidden: frozenset[str]) -> tuple[Test | None, list[Macro]]:
        def named(name: str) -> list[Macro]:
            return [] if name in hidden else self.macros.get(name, [])

        try:
            expansion = Expansion(text, named, self.versioned)
            snippet, node = self.parse(expansion.text)
            tree = snippet.lower(node) if node else None
        except (BudgetError, RecursionError):
            bodies = (macro.body or "" for macro in self._reached(text))
            is_test = any(map(COMPARES.search, (text, *bodies)))
            return self.opaque(text, "its macros expand too far") if is_test else None, []
        used = list(expansion.used)
        test = self._tabulate(tree) if tree else None
        if not test or test.is_presence:
            is_call = bool(used) and used[0].parameters is not None and re.search(r"\(\s*\d", text)
            if (
                (tree is None or is_call)
                and self.mentions(expansion.text)
                and COMPARES.search(expansion.text)
            ):
                test = test if test else self.opaque(text, "it cannot be interpreted")
        if not test:
            return None, used
        if any(map(is_literal, used)) and test.table and len(set(test.table.cells.lower())) == 1:
            return None, used  # `defined` of a flag that every arm defines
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
        return (doubted(test, expansion.doubt) if expansion.doubt else test), used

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
            tabulate(evaluator, mark.subject, run, is_presence=mark.kind < Kind.TEST)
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

    def opaque(self, text: str, doubt: str) -> Test | None:
        """A test that is known only by the subject that its macros lead to."""
        texts = (text, *(f"{macro.body} {macro.condition}" for macro in self._reached(text)))
        subjects = (
            self.evaluator.symbols.get(name) for text in texts for name in NAME.findall(text)
        )
        return next((Test(subject.name, doubt=doubt) for subject in subjects if subject), None)


class Context:
    """Where an expression stands: its offset in a file, and the macro parameters in scope."""

    def __init__(
        self,
        span: Callable[[int, int], Span],
        defines: Callable[[Macro], bool],
        parameters: frozenset[str] = frozenset(),
    ) -> None:
        self.span = span
        self.defines = defines
        self.parameters = parameters

    def sees(self, macros: list[Macro]) -> bool:
        """A constant is a plain variable, so its name means nothing in unrelated files."""
        return any(not macro.is_constant or self.defines(macro) for macro in macros)

    def reaches(self, macros: list[Macro], used: list[Macro]) -> bool:
        """Using a function-like macro proves that its header is included, and all that is in it."""
        headers = {macro.path for macro in used if macro.parameters is not None}
        return any(macro.path in headers or self.defines(macro) for macro in macros)
