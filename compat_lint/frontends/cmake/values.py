"""The text of an argument as a function of the version."""

import re
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import NamedTuple

from compat_lint import versions
from compat_lint.config import encodings
from compat_lint.config.subjects import Subject
from compat_lint.facts import Link
from compat_lint.frontends.cmake import commands
from compat_lint.index.cmake.syntax import Argument, Command
from compat_lint.index.cmake.writes import operation
from compat_lint.prove.cmake.variables import VariableProver, asks_for_clang, refusal_at
from compat_lint.refusals import Obstacle, Refusal
from compat_lint.versions import PART_NAMES, Version

FAILURES = (ValueError, IndexError, SyntaxError, ArithmeticError, re.error)
MAX_LENGTH = 1000

_PIECES = re.compile(r"(\\.|\$\w*\{[^{}]*\})", re.DOTALL)
_ESCAPES = {"\\n": "\n", "\\t": "\t", "\\r": "\r", "\\\n": "", "\\;": "\\;"}


class Value(NamedTuple):
    """`text` takes four parts. `reads` are the subject's variables, each with its reader."""

    text: Callable[[Version], str]
    reads: tuple[tuple[str, Command], ...] = ()
    via: tuple[Link, ...] = ()
    refusal: Refusal | None = None

    def unless(self, refusal: Refusal | None) -> "Value":
        return self._replace(refusal=refusal or self.refusal)


def constant(text: str) -> Value:
    return Value(lambda _: text)


def link(name: str, write: Command, is_flag: bool = False) -> Link:
    script = write.script
    return Link(name, script.path, script.source.span(write.start, write.end).lines, is_flag)


def _combined(parts: Sequence[Value | None], join: Callable[[list[str]], str]) -> Value | None:
    known = [part for part in parts if part]

    @cache
    def text(version: Version) -> str:
        if len(joined := join([part.text(version) for part in known])) > MAX_LENGTH:
            raise ValueError
        return joined

    if len(known) < len(parts):
        return None
    try:
        text((12, 4, 1, 0))
    except FAILURES:
        return None
    return Value(
        text,
        tuple(dict.fromkeys(read for part in known for read in part.reads)),
        tuple(dict.fromkeys(step for part in known for step in part.via)),
        next((part.refusal for part in known if part.refusal), None),
    )


def _spelt(subject: Subject, name: str, version: Version) -> str:
    form = subject.cmake[name]
    if form == "text":
        return versions.dotted(version[: subject.parts])
    if encodings.weights(form):
        return str(encodings.encode(form, version))
    return form.format_map(dict(zip(PART_NAMES, version, strict=True)))


def _is_for_clang(name: str, at: Command) -> bool:
    """Under `ID STREQUAL Clang AND ...`, or `NOT ID STREQUAL Clang OR ...`."""
    heads = (head for head in (at, *at.enclosing()) if asks_for_clang(name, head))
    return any(("NOT" in head.words) == ("OR" in head.words) for head in heads)


class Values:
    """None stands for a value that is not known."""

    def __init__(self, symbols: dict[str, Subject], prover: VariableProver) -> None:
        self.symbols = symbols
        self.prover = prover
        self.flow = prover.flow
        self._known: dict[tuple[str, Command], Value | None] = {}

    def operand(self, argument: Argument, at: Command) -> Value | None:
        """In a comparison, a bare word is the name of a variable."""
        if argument.keyword.isidentifier():
            return self.variable(argument.text, at)
        return self.expanded(argument, at)

    def expanded(self, argument: Argument, at: Command) -> Value | None:
        if argument.kind == "bracket":
            return constant(argument.text)
        parts: list[Value | None] = []
        for piece in _PIECES.split(argument.text):
            if piece.startswith("\\"):
                parts.append(constant(_ESCAPES.get(piece, piece[1:])))
            elif reference := re.fullmatch(r"\$\{([^{}$]*)\}", piece):
                parts.append(self.variable(reference[1], at))
            else:
                parts.append(None if re.search(r"\$\w*\{", piece) else constant(piece))
        return _combined(parts, "".join)

    def symbol(self, name: str, at: Command) -> Value:
        return Value(partial(_spelt, self.symbols[name], name), ((name, at),))

    def variable(self, name: str, at: Command) -> Value | None:
        if re.fullmatch(r"CMAKE_MATCH_\d", name):
            return self._group(name, at)
        if (name, at) not in self._known:
            self._known[name, at] = None  # for a definition that leads back to itself
            value = self._argument(name, at) or self._assigned(name, at)
            if (subject := self.symbols.get(name)) and not (value and value.reads):
                value = None if _is_for_clang(name, at) else self.symbol(name, at)
            if subject and value:
                value = value.unless(self.prover.symbol(name))
            self._known[name, at] = value
        return self._known[name, at]

    def _argument(self, name: str, at: Command) -> Value | None:
        """A parameter is taken for the version if some caller passes that."""
        unit = at.unit
        if isinstance(unit, Command) and name in unit.words[1:]:
            index = unit.words.index(name, 1) - 1
            for call in self.flow.callers[unit]:
                for argument in call.arguments[index : index + 1]:
                    if (value := self.expanded(argument, call)) and value.reads:
                        return value.unless(refusal_at(Obstacle.UNKNOWN, name, unit))
        return None

    def _assigned(self, name: str, at: Command) -> Value | None:
        own = self.flow.writes_seen(name, at)
        found = self.flow.reaching(own, at)
        writes = [write for write in found if write] or (own if len(own) == 1 else [])
        values = [value for write in writes if (value := self._written(name, write))]
        if not values:
            return None
        value = max(values, key=lambda value: bool(value.reads))
        if len(found) > 1 or None in found:
            value = value.unless(refusal_at(Obstacle.CONDITIONAL, name, writes[0]))
        return value.unless(self.prover.variable(name))

    def _group(self, name: str, at: Command) -> Value | None:
        """CMAKE_MATCH_1, if only `set` and `math` stand between the match and its use."""
        earlier = (c for c in reversed(at.siblings[: at.index]) if c.name not in ("set", "math"))
        match = next(earlier, at.parent)
        if not match or at.name == "elseif":
            return None
        if match is not at.parent:
            return self._written(name, match) if operation(match) == "REGEX MATCH" else None
        if len(match.words) != 3 or match.words[1] != "MATCHES":
            return None
        text, _, pattern = match.arguments
        parts = [self.expanded(pattern, match), self.operand(text, match)]
        value = _combined(parts, lambda texts: commands.group(texts[0], texts[1], int(name[-1])))
        return value and value.unless(refusal_at(Obstacle.CONDITIONAL, name, match))

    def _written(self, name: str, write: Command) -> Value | None:
        if write.name not in ("set", "math", "string", "list"):
            return None
        parts = [self.expanded(argument, write) for argument in write.arguments]
        if write.name == "list" and len(parts) > 1:
            parts[1] = self.variable(write.words[1], write)

        def run(texts: list[str]) -> str:
            words: list[str] = []
            for index, (argument, text) in enumerate(zip(write.arguments, texts, strict=True)):
                is_whole = argument.kind != "unquoted" or (write.name, index) == ("list", 1)
                words += [text] if is_whole else filter(None, text.split(";"))
            return commands.result(write, words, name)

        if not (value := _combined(parts, run)):
            return None
        value = value._replace(via=(link(name, write), *value.via))
        if commands.is_regular(write):
            return value
        return value.unless(refusal_at(Obstacle.REARRANGED, "computed with", write))
