"""Lines made of styled pieces. Users' text is only ever a piece, so it is never read as markup."""

import os
import sys
from collections.abc import Iterable, Sequence

from compat_lint.errors import UserError
from compat_lint.source import printable

Piece = str | tuple[str, str]  # text, or text and a style of rich
Line = Sequence[Piece]


def plain(lines: Iterable[Line]) -> str:
    texts = ("".join([each if type(each) is str else each[0] for each in line]) for line in lines)
    return "".join([printable(text.rstrip()) + "\n" for text in texts])


def write(result: str | bytes) -> None:
    """A reader that has left, as `head` does, changes neither the run nor its exit code."""
    try:
        if isinstance(result, str):
            sys.stdout.write(result)
        else:
            sys.stdout.buffer.write(result)
        sys.stdout.flush()
    except BrokenPipeError:
        pass
    except OSError as error:
        raise UserError(f"cannot write the result: {error.strerror}") from error


def show(lines: Iterable[Line]) -> None:
    """Print to stdout, in colour only on a terminal."""
    if not sys.stdout.isatty() or os.environ.get("NO_COLOR"):
        write(plain(lines))
        return
    from rich.console import Console
    from rich.text import Text

    text = Text()
    for line in lines:
        for piece in line:
            words, style = (piece, "") if isinstance(piece, str) else piece
            text.append(printable(words), style)
        text.append("\n")
    Console(soft_wrap=True).print(text, end="")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
