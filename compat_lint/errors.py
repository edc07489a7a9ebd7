"""The two ways in which a run can go wrong."""

from collections.abc import Iterable


class UserError(Exception):
    """The tool cannot do its job: one line on stderr, and exit code 2."""


class UnreadableError(Exception):
    """One file cannot be read or parsed. The run goes on."""

    def __init__(self, reason: str, line: int = 1) -> None:
        super().__init__(reason)
        self.line = line


def suggestion(word: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown word: a near miss, or else the choices."""
    import difflib

    choices = sorted(known)
    if close := difflib.get_close_matches(word, choices, n=1):
        return f"; did you mean '{close[0]}'?"
    return f"; choose from {', '.join(choices)}" if choices else ""
