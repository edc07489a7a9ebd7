"""The arguments of calls, with the keywords that travel in a local dictionary."""

import ast
from collections.abc import Callable, Iterable

from compat_lint.verify.api.signatures import Arguments
from compat_lint.verify.usage import ALWAYS
from compat_lint.verify.uses.frames import Frame, Keywords
from compat_lint.verify.uses.records import Records

_ANY = Keywords(has_more=True)
_ADDS_KEYS = ("update", "setdefault")


class Calls:
    """`truth_of` gives the condition that an expression stands for."""

    def __init__(self, records: Records, truth_of: Callable[[ast.expr, Frame, int], int]) -> None:
        self.records = records
        self.terms = records.terms
        self.truth_of = truth_of

    def record(self, node: ast.Call, frame: Frame, when: int) -> None:
        """A keyword that is there only under a condition is a call of its own, under that one."""
        function, args = node.func, node.args
        name, bound_when = self.records.meaning_of(function, frame)
        is_partial = name == "functools.partial" and bool(args)
        if is_partial:
            function, *args = args
            name, bound_when = self.records.meaning_of(function, frame)
        if not self.records.may_be_subjects(name):
            return
        keywords = self._of_keywords(node.keywords, frame, when)
        sure = tuple(key for key, condition in keywords.keys if condition in (ALWAYS, when))
        others = [(key, condition) for key, condition in keywords.keys if key not in sure]
        count = sum(type(each) is not ast.Starred for each in args)
        arguments = Arguments(
            count,
            sure,
            tuple(key for key, _ in others),
            has_more=is_partial or count < len(args),
            has_more_keywords=is_partial or keywords.has_more,
        )
        when = self.terms.both(when, bound_when)
        self.records.call(name, arguments, node, frame, when)
        for key, condition in others:
            with_key = arguments._replace(keywords=(*sure, key))
            self.records.call(name, with_key, node, frame, self.terms.both(when, condition))

    def keywords_in(self, node: ast.expr, frame: Frame, when: int) -> Keywords:
        match node:
            case ast.Name(variable):
                return frame.dictionaries.get(variable, _ANY)
            case ast.Dict(keys, values):
                return _joined(
                    self._of_key(key, when) if key else self.keywords_in(value, frame, when)
                    for key, value in zip(keys, values, strict=True)
                )
            case ast.Call(ast.Name("dict"), args, keywords):
                return self._of_arguments(args, keywords, frame, when)
            case ast.BinOp(left, ast.BitOr(), right):
                return _joined(self.keywords_in(each, frame, when) for each in (left, right))
            case ast.IfExp(test, chosen, other):
                sides = [self.keywords_in(each, frame, when) for each in (chosen, other)]
                if sides[0].keys or sides[1].keys:
                    truth = self.truth_of(test, frame, when)
                    conditions = truth, self.terms.negation(truth)
                    sides = list(map(self._only_if, sides, conditions))
                return _joined(sides)
        return _ANY

    def _of_key(self, key: ast.expr, when: int) -> Keywords:
        match key:
            case ast.Constant(str(text)):
                return Keywords(((text, when),))
        return _ANY

    def _of_keywords(self, keywords: list[ast.keyword], frame: Frame, when: int) -> Keywords:
        return _joined(
            Keywords(((each.arg, when),)) if each.arg else self.keywords_in(each.value, frame, when)
            for each in keywords
        )

    def _of_arguments(
        self, args: list[ast.expr], keywords: list[ast.keyword], frame: Frame, when: int
    ) -> Keywords:
        """Those of `dict(...)` and of `update(...)`."""
        given = [self.keywords_in(each, frame, when) for each in args]
        return _joined([*given, self._of_keywords(keywords, frame, when)])

    def _only_if(self, keywords: Keywords, condition: int) -> Keywords:
        keys = tuple((key, self.terms.both(when, condition)) for key, when in keywords.keys)
        return keywords._replace(keys=keys)

    def bind(self, variable: str, new: Keywords, frame: Frame, when: int) -> None:
        """An assignment in one arm leaves the other arms what the variable had."""
        old = frame.dictionaries.pop(variable, _ANY if variable in frame.values else Keywords())
        if when != ALWAYS:
            older = tuple(each for each in old.keys if each[1] != when)
            new = _joined([self._only_if(old._replace(keys=older), self.terms.negation(when)), new])
        if new != _ANY:
            frame.dictionaries[variable] = new

    def changed_by(self, node: ast.stmt, frame: Frame, when: int) -> tuple[str, Keywords] | None:
        """The dictionary to which a statement only adds keys, as it is afterwards."""
        match node:
            case ast.Assign([ast.Subscript(ast.Name(variable), key)]):
                added = self._of_key(key, when)
            case ast.AugAssign(ast.Name(variable), ast.BitOr(), value):
                added = self.keywords_in(value, frame, when)
            case ast.Expr(ast.Call(ast.Attribute(ast.Name(variable), method), args, keywords)) if (
                method in _ADDS_KEYS and variable in frame.dictionaries
            ):
                if method == "setdefault" and args:
                    added = self._of_key(args[0], when)
                else:
                    added = self._of_arguments(args, keywords, frame, when)
            case _:
                return None
        old = frame.dictionaries.get(variable)
        return None if old is None else (variable, _joined([old, added]))


def _joined(parts: Iterable[Keywords]) -> Keywords:
    parts = list(parts)
    keys = dict.fromkeys(each for part in parts for each in part.keys)
    return Keywords(tuple(keys), any(part.has_more for part in parts))
