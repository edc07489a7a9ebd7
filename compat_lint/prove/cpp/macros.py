"""A macro may be relied on if the definition that reaches the test is known."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple

from compat_lint.config.settings import Settings
from compat_lint.config.subjects import Subject
from compat_lint.errors import UnreadableError
from compat_lint.index.cpp.definitions import Macro, MacroTable, is_literal
from compat_lint.index.cpp.directives import Scan
from compat_lint.index.cpp.includes import Included, Includes, is_outside, is_standard
from compat_lint.index.cpp.sketch import EVERY_MACRO
from compat_lint.prove.cpp.version_headers import VersionHeaders
from compat_lint.refusals import Obstacle, Refusal, RefusedError

SOURCES = (".c", ".cc", ".cpp", ".cxx", ".cu", ".hip")
NVCC_HEADER = "<cuda_runtime.h>"  # which nvcc includes by itself


class Position(NamedTuple):
    """Where a test stands. Its includes are followed only if they are needed."""

    path: str
    line: int
    included: Callable[[], Included]

    def follows(self, macro: Macro) -> bool:
        """Whether a definition is sure to have been seen here."""
        if macro.path == self.path:
            return macro.line <= self.line
        return macro.path in self.included().surely


def require_one_meaning(definitions: Sequence[Macro]) -> None:
    """All of the project's definitions of a name agree, and none depends on a condition."""
    first = definitions[0]
    for macro in definitions:
        place = macro.name, macro.path, macro.line
        if macro.body is None:
            raise RefusedError(Obstacle.UNDEFINED, *place)
        if macro.is_function:
            raise RefusedError(Obstacle.FUNCTION, *place)
        if macro.is_constant:
            raise RefusedError(Obstacle.VARIABLE, *place)
        if macro.condition and is_literal(macro):
            raise RefusedError(Obstacle.CONDITIONAL_MACRO, *place)
        if (macro.parameters, macro.body.replace(" ", "")) != (
            first.parameters,
            (first.body or "").replace(" ", ""),
        ):
            raise RefusedError(Obstacle.DEFINITIONS_DIFFER, *place)
    for macro in (macro for macro in definitions if macro.condition):
        raise RefusedError(Obstacle.CONDITIONAL_MACRO, macro.name, macro.path, macro.line)


class MacroProver:
    def __init__(self, settings: Settings, table: MacroTable, includes: Includes) -> None:
        self.table = table
        self.includes = includes
        self.always_present = settings.options.always_present
        self.headers = VersionHeaders(settings)
        self._fallback = cache(self._own_definition)
        self._lines: dict[tuple[str, str], int] = {}

    def prove(
        self, used: Sequence[Macro], subject: Subject, symbols: Sequence[str], at: Position
    ) -> Refusal | None:
        """Raise, or return the sign that a symbol which may be absent is in fact absent here."""
        # An undefined function-like macro does not compile, so its header is there, and whole.
        called = {macro.path for macro in used if macro.parameters is not None}
        # That says nothing of a macro which the test reaches only through an undefined one.
        inner = {name for macro in used for name in macro.names}
        spelt = {m.path for m in used if m.parameters is not None and m.name not in inner}
        for macro in used:
            is_evident = macro.name in inner or macro.parameters is not None
            self._require_reached(macro, called if is_evident else spelt, at)
        absence = None
        for path in self.table.others.get(EVERY_MACRO, ()):
            if path in at.included().possibly:
                raise RefusedError(Obstacle.UNREADABLE_USER, symbols[0], path, 1)
        for symbol in symbols:
            if place := self._fallback(symbol, at.path):
                raise RefusedError(Obstacle.FALLBACK, symbol, *place)
            is_optional = subject.group_of(symbol) is not None
            if not is_optional or subject.name in self.always_present:
                absence = absence or self._absence(symbol, at, called, set())
                if absence and not is_optional:
                    raise RefusedError(absence.obstacle, symbol, absence.path, absence.line)
        return absence

    def is_defined(self, symbol: str, at: Position) -> bool:
        """Whether nvcc, or a header that a file is sure to include, defines a subject's macro."""
        is_nvcc = at.path.endswith(".cu")
        if symbol.startswith("__CUDACC_"):
            return is_nvcc
        headers = [*at.included().surely, *([NVCC_HEADER] if is_nvcc else [])]
        return any(self.headers.surely_gives(header, symbol) for header in headers)

    def _own_definition(self, symbol: str, user: str) -> tuple[str, int] | None:
        """Where the project defines a subject's macro, for a file that may see it."""
        return next(
            (at for at in self._others(symbol) if self.includes.can_meet(at[0], user)), None
        )

    def lacking_header(self, symbol: str, at: Position) -> str:
        """A header that would define a symbol, if it is surely undefined at a place."""
        givers = self.headers.givers(symbol)
        if not (givers and at.path.endswith(SOURCES)) or symbol in self.table.others:
            return ""
        is_nvcc = at.path.endswith(".cu")

        def may_have(header: str) -> bool:
            """Under nvcc, another subject's header takes in much of the toolkit."""
            is_foreign = header in self.headers.listed and header not in self.headers.own[symbol]
            is_open = self._is_unknown(header) or (is_nvcc and is_foreign)
            return is_open or header in givers or self.headers.may_give(header, symbol)

        direct = (include.header for include in self.includes.of(at.path) if include.line < at.line)
        is_implicit = is_nvcc and NVCC_HEADER in givers
        if is_implicit or any(map(may_have, direct)):
            return ""
        headers = at.included().possibly
        is_sure = any(map(is_outside, headers)) and not any(map(may_have, headers))
        return givers[0] if is_sure and not self.includes.includers(at.path) else ""

    def _require_reached(self, macro: Macro, called: set[str], at: Position) -> None:
        definitions = self.table.macros[macro.name]
        is_sure = any(map(at.follows, definitions))
        for path, line in self._others(macro.name):
            if not is_sure or self.includes.can_meet(path, at.path):
                raise RefusedError(Obstacle.DEFINITIONS_DIFFER, macro.name, path, line)
        homes = {definition.path for definition in definitions}
        if homes.isdisjoint({at.path, *called}):
            self._require_own_guards(homes, at)
        # In a cycle of includes, the header that is entered second sees nothing of the first.
        if is_sure and (homes & {at.path, *called} or at.path not in at.included().possibly):
            return
        possibly = at.included().possibly
        is_foreign = at.path.endswith(SOURCES) or any(map(self._is_unknown, possibly))
        if (
            homes.isdisjoint(called)
            or at.path in homes
            or (is_foreign and homes.isdisjoint(possibly))
        ):
            raise RefusedError(Obstacle.NOT_INCLUDED, macro.name)

    def _require_own_guards(self, homes: set[str], at: Position) -> None:
        """A header is skipped if another one has defined its include guard."""
        headers = at.included().possibly
        ours = {self.includes.guards.get(path) for path in homes & headers.keys()} - {None, ""}
        for path in (path for path in headers if path not in homes):
            if (guard := self.includes.guards.get(path, "")) in ours:
                raise RefusedError(
                    Obstacle.DEFINITIONS_DIFFER, guard, path, self._line_of(guard, path)
                )

    def _others(self, name: str) -> Iterator[tuple[str, int]]:
        """The definitions that the evaluator did not follow."""
        for path in self.table.others.get(name, ()):
            self.includes.reads.need(path)
            if (name, path) not in self._lines:
                self._lines[name, path] = self._line_of(name, path)
            if line := self._lines[name, path]:
                yield path, line

    def _line_of(self, name: str, path: str) -> int:
        """Zero if only a comment holds the definition."""
        self.includes.reads.consult(path)
        try:
            scan = Scan(self.includes.workspace.source(path))
        except UnreadableError as error:
            return error.line
        found = (d for d, _ in scan.directives if d.keyword in ("define", "undef"))
        offsets = (d.hash for d in found if d.text.replace("(", " ").split()[:1] == [name])
        return next(map(scan.source.line_at, offsets), 0)

    def _is_unknown(self, header: str) -> bool:
        return is_outside(header) and header not in self.headers.listed and not is_standard(header)

    def _absence(
        self, symbol: str, at: Position, called: set[str], seen: set[str]
    ) -> Refusal | None:
        """Why the symbol may be undefined at a place.

        A header can have it from each of its includers. With no outside header in sight at all,
        it is taken to come from the build.
        """
        if not self.headers.needs_header(symbol):
            return None
        included = at.included()
        homes = [self.includes.whole(path) for path in sorted(called)]
        surely = [header for each in (included, *homes) for header in each.surely]
        if at.path.endswith(".cu"):
            surely.append(NVCC_HEADER)
        if any(self.headers.surely_gives(header, symbol) for header in surely):
            return None
        for header, include in included.possibly.items():
            if self.headers.surely_gives(header, symbol):
                return Refusal(Obstacle.CONDITIONAL_INCLUDE, symbol, include.path, include.line)
        is_source = at.path.endswith(SOURCES)
        in_sight = self.includes.whole(at.path) if is_source else included
        has_outside = any(map(is_outside, in_sight.possibly))
        includers = [] if has_outside and is_source else self.includes.includers(at.path)
        if has_outside and not includers:
            return Refusal(Obstacle.NOT_INCLUDED, symbol, at.path, at.line)
        seen.add(at.path)
        for include in (include for include in includers if include.path not in seen):
            listed = self.includes.of(include.path)
            before = partial(self.includes.before, listed, include.offset + 1, include.conditions)
            if found := self._absence(
                symbol, Position(include.path, include.line, before), set(), seen
            ):
                return found
        return None
