"""Parse Python with its own parser where that can, and with libcst's help where not."""

import ast
import re
import sys
import warnings
from collections import Counter
from contextlib import suppress
from pathlib import Path

from compat_lint.errors import UnreadableError
from compat_lint.source import Source

MAX_CHARACTERS = 20_000_000
LIBCST_SECONDS = 30
_EXCEPT_STAR = re.compile(r"except[\s\\]*\*")

STRING_OR_COMMENT = re.compile(
    r"""(\#[^\r\n]*
    | \"\"\"[^"\\]*(?:(?:\\.|"(?!""))[^"\\]*)*\"\"\"
    | '''[^'\\]*(?:(?:\\.|'(?!''))[^'\\]*)*'''
    | "[^"\\\n]*(?:\\(?:\r\n|.)[^"\\\n]*)*"
    | '[^'\\\n]*(?:\\(?:\r\n|.)[^'\\\n]*)*'
    )""",
    re.VERBOSE | re.DOTALL,
)


def parse(text: str) -> ast.Module:
    try:
        return parse_as_is(text)
    except SyntaxError as error:
        older = "" if "too many" in error.msg else _in_older_syntax(text)
        if Source(older).line_count == Source(text).line_count:
            with suppress(SyntaxError):
                tree = parse_as_is(older)
                vars(tree)["hidden"] = set(_words(text) - _words(older))
                return tree
        raise UnreadableError(error.msg, error.lineno or 1) from error


def hidden_names(tree: ast.Module) -> set[str]:
    """The words in newer syntax, which the tree lacks."""
    return set(vars(tree).get("hidden", ()))


def _words(text: str) -> Counter[str]:
    return Counter(re.findall(r"\w+", text))


def parse_as_is(text: str) -> ast.Module:
    if len(text) > MAX_CHARACTERS:
        raise UnreadableError(f"it has more than {MAX_CHARACTERS:,} characters")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(text)
    except (RecursionError, MemoryError) as error:
        raise UnreadableError("it is too deeply nested or too large to parse") from error
    except ValueError as error:
        raise UnreadableError(str(error)) from error
    for node in ast.walk(tree) if _EXCEPT_STAR.search(text) else ():
        if type(node).__name__ == "TryStar":  # `except*` is a handler like any other
            node.__class__ = ast.Try
    return tree


def _in_older_syntax(text: str) -> str:
    """libcst's native parser can overflow its stack, so it runs in a process of its own."""
    import subprocess

    try:
        result = subprocess.run(
            [sys.executable, "-m", "compat_lint.index.python.newer"],
            input=text.encode(),
            capture_output=True,
            timeout=LIBCST_SECONDS,
            cwd=Path(__file__).parents[3],  # never the project, whose modules must not be imported
            check=False,
        )
    except subprocess.TimeoutExpired:
        return ""
    return result.stdout.decode() if result.returncode == 0 else ""
