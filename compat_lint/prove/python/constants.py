"""A shared value that does not come from the version may be relied on only as a bound."""

import ast
import re

from packaging.version import Version as Parsed

from compat_lint.evaluate import installed, library, requirements
from compat_lint.evaluate.comparisons import release_in
from compat_lint.evaluate.events import Named, Number, Tested, Trace
from compat_lint.evaluate.loose import Loose
from compat_lint.evaluate.values import Callee, Ref, Unknown, Val
from compat_lint.prove.python.evidence import Constant, items_of
from compat_lint.refusals import Obstacle, RefusedError

_PACKAGE = re.compile(r"[A-Za-z][\w.-]*(\[[\w,-]+\])?")


class Bounds:
    """What one test compared the version with, and which plain values steered it."""

    def __init__(self, trace: Trace, packages: frozenset[str]) -> None:
        self.packages = packages
        self.releases = {event.version for event in trace if type(event) is Named}
        self.numbers = {event.constant for event in trace if type(event) is Number}
        self.numbers.update(*self.releases)
        self.tested = {event.text for event in trace if type(event) is Tested}

    def prove(self, constant: Constant) -> None:
        values = [val.data for val in constant.alts]
        if not all(self._is_notation(data) or self._is_bound(data) for data in values):
            nodes = constant.scope.bindings.get(constant.name, ())
            line = next((node.lineno for node in nodes if not isinstance(node, ast.ImportFrom)), 1)
            raise RefusedError(Obstacle.SWITCH, constant.name, constant.scope.module.path, line)

    def _is_notation(self, data: object) -> bool:
        """The means of writing a check, or a table of them.

        That is an operator, a pattern, a package, a function, or a message that decides nothing.
        """
        if isinstance(data, str):
            is_message = (" " in data or "{" in data) and repr(data) not in self.tested
            is_operator = bool(requirements.operator_in(Val(data)))
            return is_message or is_operator or "\\d" in data or data in self.packages
        if items := list(items_of(data)):
            return all(map(self._is_notation, items)) or self._lists_packages(items)
        return isinstance(data, library.Pattern | Ref | Callee | installed.Distributions)

    def _lists_packages(self, items: list[object]) -> bool:
        """Names of packages, of which at least one is a subject's."""
        names = [item for item in items if isinstance(item, str) and _PACKAGE.fullmatch(item)]
        return len(names) == len(items) and not self.packages.isdisjoint(names)

    def _is_bound(self, data: object) -> bool:
        if repr(data) in self.tested or isinstance(data, bool):
            return False
        if isinstance(data, int):
            return data in self.numbers
        if isinstance(data, requirements.Specifier):
            return True
        if isinstance(data, str) and (number := re.search(r"\d+\.\d[\w.]*", data)):
            data = number[0]  # as in "torch>=2.4"
        is_release = isinstance(data, str | Parsed | Loose | tuple | list)
        if is_release and (release := release_in(data)):
            is_named = any(release[:2] == named[:2] for named in self.releases)
            return is_named or release[0] in self.numbers
        items = [item for item in items_of(data) if not isinstance(item, Unknown)]
        is_table = not any(type(item) is bool or repr(item) in self.tested for item in items)
        return is_table and any(map(self._is_bound, items))
