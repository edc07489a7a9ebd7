"""Build a file's conditions, each of them once."""

from compat_lint.facts import Span
from compat_lint.verify.usage import ALWAYS, NEVER, UNKNOWN, UNREADABLE, Operator, Term

_OPPOSITES = {ALWAYS: NEVER, NEVER: ALWAYS, UNKNOWN: UNKNOWN}


class Terms:
    def __init__(self) -> None:
        self.all = [Term("constant")] * (UNREADABLE + 1)
        self._numbers: dict[Term, int] = {}

    def _number(self, term: Term) -> int:
        number = self._numbers.setdefault(term, len(self.all))
        if number == len(self.all):
            self.all.append(term)
        return number

    def about(self, op: Operator, name: str) -> int:
        return self._number(Term(op, (), name))

    def check(self, span: Span) -> int:
        return self._number(Term("check", (), "", span))

    def negation(self, term: int) -> int:
        return _OPPOSITES[term] if term in _OPPOSITES else self._number(Term("not", (term,)))

    def surely(self, term: int) -> int:
        return self._number(Term("surely", (term,)))

    def both(self, one: int, other: int) -> int:
        if other in (ALWAYS, one) or one == NEVER:
            return one
        return other if one == ALWAYS or other == NEVER else self._number(Term("and", (one, other)))

    def either(self, one: int, other: int) -> int:
        if other in (NEVER, one) or one == ALWAYS:
            return one
        return other if one == NEVER or other == ALWAYS else self._number(Term("or", (one, other)))

    def choice(self, test: int, chosen: int, otherwise: int) -> int:
        if test == ALWAYS or chosen == otherwise:
            return chosen
        if test == NEVER:
            return otherwise
        if max(test, chosen, otherwise) <= UNKNOWN:
            return UNKNOWN
        return self._number(Term("choice", (test, chosen, otherwise)))


def varying(term: int) -> int:
    """A variable that is plainly true or false is a switch, which other code may set."""
    return UNKNOWN if term in (ALWAYS, NEVER) else term
