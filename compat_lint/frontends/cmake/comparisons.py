"""One comparison of the version with a constant: its result, its threshold and its faults."""

import operator
import re
from collections.abc import Callable, Iterator
from itertools import pairwise, product
from typing import Any

from compat_lint import versions
from compat_lint.evaluate.tables import DISTINCT_PARTS
from compat_lint.facts import Fault
from compat_lint.frontends.cmake.commands import regex
from compat_lint.refusals import Obstacle, Refusal
from compat_lint.versions import Version

OPERATOR = re.compile(r"(VERSION_|STR|)((?:LESS|GREATER)(?:_EQUAL)?|EQUAL)|MATCHES")

_RELATIONS: dict[str, Callable[[Any, Any], bool]] = {
    "LESS": operator.lt,
    "LESS_EQUAL": operator.le,
    "GREATER": operator.gt,
    "GREATER_EQUAL": operator.ge,
    "EQUAL": operator.eq,
}
_FLOAT = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_WIDTHS = list(product((1, 37), (0, 9, 41), (0, 43, 131), (0, 47)))  # parts of each length


def mirrored(op: str) -> str:
    return op.replace("LESS", "GREATER") if "LESS" in op else op.replace("GREATER", "LESS")


def _leading(text: str) -> Version:
    match = re.match(r"\d+(\.\d+)*", text, re.ASCII)
    return tuple(map(int, match[0].split("."))) if match else ()


def compare(left: str, op: str, right: str) -> bool:
    """As `if` does."""
    if op == "MATCHES":
        return bool(regex(right).search(left))
    relation = _RELATIONS[op.removeprefix("VERSION_").removeprefix("STR")]
    if op.startswith("STR"):
        return relation(left, right)
    if op.startswith("VERSION_"):
        return relation(*(versions.normal(_leading(text)) for text in (left, right)))
    numbers = [float(match[0]) for text in (left, right) if (match := _FLOAT.match(text))]
    return len(numbers) == 2 and relation(*numbers)


class Comparison:
    """The version is on the left. `parts` is how many of them the subject's releases have."""

    def __init__(self, text: Callable[[Version], str], op: str, bound: str, parts: int) -> None:
        self.text = text
        self.op = op
        self.relation = op.removeprefix("VERSION_").removeprefix("STR")
        self.bound = bound
        self.parts = parts
        self.named = _leading(bound)[:4]  # the release that the bound stands for
        self.first = 0  # the first part that is compared
        self.loss = self._as_dotted() if not text(DISTINCT_PARTS).isdigit() else self._as_number()
        if op == "MATCHES" or (op.startswith("STR") and op != "STREQUAL"):
            self.loss = "plain text"

    def result(self, version: Version) -> bool:
        return compare(self.text(versions.padded(version, 4)), self.op, self.bound)

    def _as_dotted(self) -> str:
        count = len(_leading(self.text(DISTINCT_PARTS)))
        if any(self.text(probe) != versions.dotted(probe[:count]) for probe in _WIDTHS):
            return "cut or joined text"
        is_major = self.bound.isdigit() and self.op in ("LESS", "GREATER_EQUAL")
        return "a float" if self.op == self.relation and not is_major else ""

    def _as_number(self) -> str:
        """A number is exact if it is a sum of the parts in which none can reach the next."""
        base = int(self.text((1, 1, 1, 1)))
        steps = (tuple(1 + (i == part) for i in range(4)) for part in range(4))
        weights = [int(self.text(step)) - base for step in steps]
        base -= sum(weights)
        used = [index for index, weight in enumerate(weights) if weight > 0]
        self.first = used[0]
        rest, named = max(self.named[0] - base, 0) if self.named else 0, []
        for weight in weights[: used[-1] + 1]:
            part, rest = divmod(rest, weight) if weight > 0 else (0, rest)
            named.append(part)
        self.named = tuple(named)
        is_sum = all(
            self.text(probe) == str(base + sum(map(operator.mul, weights, probe)))
            for probe in _WIDTHS
        )
        is_apart = all(
            weights[a] >= weights[b] * (100 if b < self.parts else 1000) for a, b in pairwise(used)
        )
        is_plain = re.fullmatch(r"\d+(\.\d+)*", self.bound)
        return "" if is_sum and is_apart and is_plain else "joined digits"

    @property
    def refusal(self) -> Refusal | None:
        return Refusal(Obstacle.LOSSY, self.loss) if self.loss else None

    def points(self) -> list[set[int]]:
        """For each of the four parts, the values at which the result can change."""
        if self.op == "MATCHES":
            numbers = {int(number) for number in re.findall(r"\d{1,3}", self.bound)}
            edges = {0, *numbers, *(number + 1 for number in numbers)} - {1}
            minors = set(range(12)) if re.search(r"\d\\?\.[\[(\d]", self.bound) else {0}
            return [edges, minors, {0}, {0}]
        named = [{0, part, part + 1} for part in self.named]
        return (named + [{0} if self.loss else {0, 1}] * 4)[:4]

    @property
    def intended(self) -> tuple[Version, ...]:
        """The boundaries that a lossy comparison names, which its table blurs."""
        if not (self.loss and self.named) or self.op == "MATCHES":
            return ()
        named = self.named[: self.parts]
        edges = [named] * (self.relation not in ("LESS_EQUAL", "GREATER"))
        edges += [versions.successor(named)] * (self.relation not in ("LESS", "GREATER_EQUAL"))
        return tuple(map(versions.normal, edges))

    def faults(self, patch: int) -> Iterator[Fault]:
        """`patch` is a typical third part."""
        if self.first or not self.named or self.op == "MATCHES":
            return
        major, minor = versions.padded(self.named, 2)
        own = (major, minor, patch) if self.named[1:] else (major, 1, patch)
        nearby = product((major, major - 1, major + 1, 9, 10), (minor + 1, 2, 10))
        if self.loss:
            for version in (v for v in nearby if min(v) >= 0 and self._is_wrong(v)):
                message = (
                    f"the version is compared as {self.loss}, so this is "
                    f"{str(self.result(version)).lower()} on {versions.dotted(version)}; "
                    f"compare the dotted version with {self._right_spelling()}"
                )
                yield Fault("lossy-comparison", message)
                return
        elif len(self.named) < 3 and "." in self.text((*own, 0)) and self._is_wrong(own):
            message = (
                f"`{self.op} {self.bound}` is {str(self.result(own)).lower()} on "
                f"{self.text((*own, 0))}; write {self._right_spelling()}"
            )
            yield Fault("boundary-slip", message)

    def _is_wrong(self, version: Version) -> bool:
        meant = _RELATIONS[self.relation](versions.padded(version, len(self.named)), self.named)
        return self.result(version) != meant

    def _right_spelling(self) -> str:
        this, following = map(versions.dotted, (self.named, versions.successor(self.named)))
        return {
            "LESS_EQUAL": f"`VERSION_LESS {following}`",
            "GREATER": f"`VERSION_GREATER_EQUAL {following}`",
            "EQUAL": f"`VERSION_GREATER_EQUAL {this}` and `VERSION_LESS {following}`",
        }.get(self.relation, f"`VERSION_{self.relation} {this}`")
