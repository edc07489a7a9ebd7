"""The command line: from the arguments to an exit code."""

import gc
import io
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TextIO

import click

from compat_lint.cli.commands import cli
from compat_lint.errors import UserError
from compat_lint.limits import allow_deep_recursion, on_a_roomy_stack
from compat_lint.source import printable


def _expanded(args: Sequence[str]) -> Iterator[str]:
    for arg in args:
        if not arg.startswith("@") or os.path.lexists(arg):
            is_file = arg.startswith("-") and "." in arg and os.path.isfile(arg)
            yield f"./{arg}" if is_file else arg  # as pre-commit passes a name such as `-a.py`
            continue
        try:
            with open(arg[1:], encoding="utf-8-sig", errors="surrogateescape") as file:
                yield from filter(None, re.split(r"[\n\0]", file.read()))
        except OSError as error:
            raise UserError(f"cannot read the arguments in {arg[1:]}: {error.strerror}") from error


def run(args: Sequence[str]) -> int:
    """The exit code of one command line."""
    allow_deep_recursion()
    try:
        code = cli.main(list(_expanded(args)), "compat-lint", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message(), err=True)
        return 2
    except (UserError, click.ClickException) as error:
        message = error.format_message() if isinstance(error, click.ClickException) else str(error)
        return _fail(message)
    except OSError as error:  # such as a full disk
        return _fail(": ".join(map(str, filter(None, [error.filename, error.strerror or error]))))
    except click.Abort:
        return 130
    return int(code or 0)


def _fail(message: str) -> int:
    with suppress(OSError):
        click.echo(f"error: {printable(' '.join(message.splitlines()))}", err=True)
    return 2


def _nowhere() -> TextIO:
    """A stand-in for a stream that the caller closed."""
    return open(os.devnull, "w", encoding="utf-8")


def main() -> None:
    gc.disable()  # a run is short, and collections slow the parsing of large files
    sys.stdout, sys.stderr = sys.stdout or _nowhere(), sys.stderr or _nowhere()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    code = on_a_roomy_stack(lambda: run(sys.argv[1:]))
    with suppress(OSError):
        sys.stdout.flush()
        sys.stderr.flush()
    os._exit(code)  # freeing every object first would cost a tenth of a short run
