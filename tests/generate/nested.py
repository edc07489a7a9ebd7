"""One Python module of nested conditions: ladders, ternaries, early returns and yields."""

import random
import re

from tests.generate.program import OPERATORS, RELEASES, Program, numbered

HELPERS = """\
import torch
from demo._compat.version import CURRENT_VERSION
MAJOR, MINOR = map(int, torch.__version__.split(".")[:2])
def at_least(*wanted):
    return CURRENT_VERSION >= wanted
"""
PYTHON_HEAD = """\
import torch
from packaging.version import Version
from demo._compat.version import CURRENT_VERSION
from helpers import MAJOR, MINOR, at_least
from probe import flag, log
"""
VERSION_MODULE = """\
import torch
from packaging.version import Version
CURRENT_VERSION = Version(torch.__version__).release[:2]
MAJOR, MINOR = map(int, torch.__version__.split(".")[:2])
def at_least(*wanted):
    return CURRENT_VERSION >= wanted
"""
SHARED_NAMES = re.compile(r"\b(CURRENT_VERSION|MAJOR|MINOR|at_least|_FLAG)\b")
SLOT = "<slot>"
# The tool's time goes by the number of comparisons, so few programs have many.
COMPARISONS = (1,) * 12 + (2,) * 14 + (3,) * 4 + (5, 12)


class Python:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.count = 0
        self.flags: list[str] = []

    def comparison(self) -> str:
        choose = self.random.choice
        op, (major, minor) = choose(OPERATORS), choose(RELEASES)
        text = choose((f"{major}.{minor}", f"{major}.{minor}.0", f"{major}.{minor}.1"))
        return choose(
            (
                f"CURRENT_VERSION {op} ({major}, {minor})",
                f"CURRENT_VERSION {op} ({major}, {minor})",
                f"({major}, {minor}) {op} CURRENT_VERSION",
                f"CURRENT_VERSION {op} ({major}, {minor}, 0)",
                f"{choose(RELEASES)} <= CURRENT_VERSION < ({major}, {minor})",
                f"CURRENT_VERSION in [({major}, {minor}), {choose(RELEASES)}]",
                f"at_least({major}, {minor})",
                f'torch.__version__ {op} "{text}"',
                f'Version(torch.__version__) {op} Version("{text}")',
                f'str(torch.__version__) {op} "{text}"',
                f"MAJOR {op} {major}",
                f"MINOR {op} {minor}",
                f"MAJOR * 100 + MINOR {op} {major * 100 + minor}",
            )
        )

    def condition(self, depth: int = 2, *, is_pure: bool = False) -> str:
        roll = self.random.random()
        if depth and roll < 0.35:
            operands = (
                self.condition(depth - 1, is_pure=is_pure)
                for _ in range(self.random.choice((2, 2, 3)))
            )
            return "(" + self.random.choice((" and ", " or ")).join(operands) + ")"
        if depth and roll < 0.45:
            return f"not {self.condition(depth - 1, is_pure=is_pure)}"
        if is_pure or roll < 0.8:
            return self.comparison()
        return self.random.choice(("flag", "flag", 'log("probe")', 'len("ab")', *self.flags))

    def _simple(self, in_function: bool) -> str:
        self.count += 1
        number, name = self.count, self.random.choice(("x", "y"))
        choices = [
            *[f"log({number})"] * 4,
            f"log({number} if {self.condition(1)} else -{number})",
            f"log({self.condition()})",
            f"x = {self.random.choice((number, self.comparison()))}",
            f"y = {number}",
            f"log({name})",
            f'"text {number}"',
            "pass",
        ]
        inside = [
            f"return {number}",
            f"return {number}",
            f"yield {number}",
            f"assert {self.condition(1)}",
        ]
        return self.random.choice(choices + inside * in_function)

    def block(self, depth: int, indent: str, in_function: bool) -> list[str]:
        lines = []
        for _ in range(self.random.randint(1, 2)):
            if not depth or self.random.random() < 0.5:
                lines.append(indent + self._simple(in_function))
                continue
            heads = [
                f"{'el' * bool(i)}if {self.condition()}:"
                for i in range(self.random.choice((1, 1, 2, 3)))
            ]
            for head in heads + ["else:"] * self.random.randint(0, 1):
                lines += [f"{indent}# note"] * (self.random.random() < 0.1)
                lines += [indent + head, *self.block(depth - 1, indent + "    ", in_function)]
        return lines


class _Outline(Python):
    """Leaves a slot wherever a comparison could stand."""

    def comparison(self) -> str:
        return SLOT

    def body(self) -> str:
        lines = ["x = y = 0"]
        self.flags = []
        if self.random.random() < 0.3:
            lines.append(f"_FLAG = {self.condition(1)}")
            self.flags.append("_FLAG")
        self.flags.append("x")
        if self.random.random() < 0.25:
            return "\n".join(lines + self.block(2, "", False))
        lines += [
            "def f(x=0):",
            *self.block(self.random.choice((1, 1, 2)), "    ", True),
            "log(f.__doc__)",
            "result = f()",
            'log(list(result) if hasattr(result, "send") else result)',
        ]
        return "\n".join(lines)


def program(seed: int) -> Program:
    outline, comparisons = _Outline(seed), Python(seed)
    body, wanted = "", outline.random.choice(COMPARISONS)
    while not wanted <= body.count(SLOT) <= 2 * wanted + 2:
        body = outline.body()
    slots = body.count(SLOT)
    fillers = [comparisons.comparison() for _ in range(wanted)]
    fillers += outline.random.choices(("flag", "other"), k=slots - wanted)
    outline.random.shuffle(fillers)
    body = re.sub(SLOT, lambda _: fillers.pop(), body)

    head = ["import torch", "from probe import flag, log, other"]
    if "Version(" in body:
        head.append("from packaging.version import Version")
    files = {"__init__.py": ""}
    if names := sorted(set(SHARED_NAMES.findall(body)) - {"_FLAG"}):
        head.append(f"from p$.version$ import {', '.join(names)}")
        files["version$.py"] = VERSION_MODULE
    files["main.py"] = "\n".join([*head, body, ""])
    return numbered(seed, {path: SHARED_NAMES.sub(r"\1$", text) for path, text in files.items()})
