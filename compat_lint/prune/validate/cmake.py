"""An edited CMake file must run the same commands as the old one, whichever conditions hold.

In the old text, each settled condition is given its value. Both texts are then read under many
guesses at the other operands.
"""

from collections.abc import Iterator, Mapping, Sequence
from hashlib import sha256

from compat_lint.errors import UnreadableError
from compat_lint.facts import Span
from compat_lint.index.cmake.syntax import Argument, Command, Script
from compat_lint.refusals import Obstacle, RefusedError
from compat_lint.source import Edit, Source

ALL = (1 << 256) - 1  # one bit for each guess

Step = tuple[str, list[tuple[str, str]], int]  # a command, and the guesses under which it runs


def validate(old: Source, text: str, values: Mapping[Span, bool]) -> None:
    settled = old.edited(Edit(*old.offsets(span), f" {value:d} ") for span, value in values.items())
    expected: list[Step] = []
    found: list[Step] = []
    try:
        _run(Script("", Source(settled)).body, ALL, expected)
        _run(Script("", Source(text)).body, ALL, found)
    except UnreadableError as error:
        raise RefusedError(Obstacle.INVALID, "the file would not parse") from error
    if expected != found:
        raise RefusedError(Obstacle.INVALID, "it would change more than the check")


def _run(body: Sequence[Command], active: int, steps: list[Step]) -> int:
    """The guesses under which the end of the body is reached."""
    for command in body:
        if not active:
            break
        if command.name == "if":
            waiting, active = active, 0
            for arm in command.arms:
                taken = waiting if arm.name == "else" else waiting & _truth(iter(arm.arguments))
                waiting &= ~taken
                active |= _run(arm.body, taken, steps)
            active |= waiting
        elif command.name == "while":
            steps.append(("while", [], taken := active & _truth(iter(command.arguments))))
            _run(command.body, taken, steps)
            steps.append(("endwhile", [], active))
        else:
            steps.append((command.name, [a[:2] for a in command.arguments], active))
            if command.closer is not command:
                _run(command.body, active, steps)
                steps.append((command.closer.name, [], active))
            is_fatal = [command.name, *command.words[:1]] == ["message", "FATAL_ERROR"]
            active *= not (is_fatal or command.name in ("return", "break", "continue"))
    return active


def _truth(arguments: Iterator[Argument]) -> int:
    """Reads up to the closing parenthesis, from left to right."""
    total, joint, flips = 0, "OR", 0
    operand: list[str] = []
    group: int | None = None
    while True:
        argument = next(arguments, None)
        keyword = argument.keyword if argument else ")"
        if keyword in ("AND", "OR", ")"):
            value = _guess(operand) if group is None else group ^ (_guess(operand) * bool(operand))
            value ^= flips
            total = total & value if joint == "AND" else total | value
            if keyword == ")":
                return total
            joint, flips, operand, group = keyword, 0, [], None
        elif keyword == "NOT":
            flips ^= ALL
        elif keyword == "(":
            group = _truth(arguments)
        elif argument:
            operand.append(keyword or repr(argument[:2]))


def _guess(operand: list[str]) -> int:
    text = " ".join(operand)
    digest = sha256(text.encode(errors="replace")).digest()
    return {"0": 0, "1": ALL}.get(text, int.from_bytes(digest, "big"))
