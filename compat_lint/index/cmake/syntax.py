"""A CMake file as nested commands, following cmake-language(7)."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from compat_lint.errors import UnreadableError
from compat_lint.source import Source

DEFINITIONS = ("function", "macro")
BLOCKS = ("if", "while", "foreach", "block", *DEFINITIONS)

_TOKEN = re.compile(
    r"""(?P<comment>\#\[(?P<c>=*)\[.*?\](?P=c)\]|\#(?!\[=*\[)[^\r\n]*)
    |\[(?P<b>=*)\[(?P<bracket>.*?)\](?P=b)\]
    |"(?P<quoted>(?:[^"\\]|\\.)*)"
    |(?P<unquoted>[()]|(?!\[=*\[|")(?:\$\(\w*\)|[^ \t\r\n()\#"\\]|\\.|"(?:[^\r\n()\#"\\]|\\.)*")+)
    |[^ \t\r\n]""",
    re.VERBOSE | re.DOTALL,
)


class Argument(NamedTuple):
    """The text is without its quotes. A parenthesis is an unquoted argument."""

    text: str
    kind: str  # unquoted, quoted or bracket
    start: int
    end: int

    @property
    def keyword(self) -> str:
        return self.text if self.kind == "unquoted" else ""


class Command:
    """An `if` has its `elseif` and `else` as `arms`. Each of them has a body of its own."""

    def __init__(self, script: "Script", name: Argument) -> None:
        self.script = script
        self.name = name.text.lower()
        self.start, self.end = name.start, name.end
        self.arguments: list[Argument] = []
        self.body: list[Command] = []
        self.arms = [self]
        self.opener = self.closer = self
        self.parent: Command | None = None
        self.index = 0  # of its opener, in the parent's body

    @property
    def words(self) -> list[str]:
        return [argument.text for argument in self.arguments]

    @property
    def line(self) -> int:
        return self.script.source.line_at(self.start)

    @property
    def siblings(self) -> list["Command"]:
        return self.parent.body if self.parent else self.script.body

    def enclosing(self) -> Iterator["Command"]:
        """From the inside out, up to the function or macro."""
        if self.parent:
            yield self.parent
            if self.parent.name not in DEFINITIONS:
                yield from self.parent.enclosing()

    @property
    def unit(self) -> "Command | Script":
        """The function, macro or file that runs it."""
        return next((head for head in self.enclosing() if head.name in DEFINITIONS), self.script)


class Script:
    def __init__(self, path: str, source: Source) -> None:
        self.path = path
        self.source = source
        self.comments: list[tuple[int, int]] = []
        self.commands = list(self._commands())
        self.body: list[Command] = []
        self._nest()

    def _error(self, reason: str, offset: int) -> UnreadableError:
        return UnreadableError(reason, self.source.line_at(offset))

    def _tokens(self) -> Iterator[Argument]:
        for match in _TOKEN.finditer(self.source.text):
            if not (kind := match.lastgroup):
                raise self._error("a quote or a bracket is never closed", match.start())
            if kind == "comment":
                self.comments.append(match.span())
            else:
                yield Argument(match[kind], kind, *match.span())

    def _commands(self) -> Iterator[Command]:
        tokens = self._tokens()
        for name in tokens:
            if not name.keyword.isidentifier() or next(tokens, name).keyword != "(":
                raise self._error(f"`{name.text[:40]}` is not a command", name.start)
            command, depth = Command(self, name), 1
            for token in tokens:
                depth += (token.keyword == "(") - (token.keyword == ")")
                if not depth:
                    command.end = token.end
                    break
                command.arguments.append(token)
            else:
                raise self._error(f"`{name.text}(` is never closed", name.start)
            yield command

    def _nest(self) -> None:
        head: Command | None = None
        for command in self.commands:
            name = command.name
            is_arm = name in ("elseif", "else")
            if is_arm or (name.startswith("end") and name[3:] in BLOCKS):
                expected = "if" if is_arm else name[3:]
                if not head or head.opener.name != expected or (is_arm and head.name == "else"):
                    raise self._error(f"`{name}` has no `{expected}`", command.start)
                command.opener, command.parent, command.index = head.opener, head.parent, head.index
                if is_arm:
                    head.opener.arms.append(command)
                else:
                    head.opener.closer = command
                head = command if is_arm else head.parent
            else:
                command.parent = head
                command.index = len(command.siblings)
                command.siblings.append(command)
                head = command if name in BLOCKS else head
        if head:
            opener = head.opener
            raise self._error(f"`{opener.name}` has no `end{opener.name}`", opener.start)
