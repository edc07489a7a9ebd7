"""Random programs of nested checks, for the property tests."""

import random

OPERATORS = ("<", "<=", ">", ">=", ">=", "<", "==", "!=")
RELEASES = (
    (1, 13),
    (2, 0),
    (2, 9),
    (2, 11),
    (2, 12),
    (2, 12),
    (2, 13),
    (2, 13),
    (2, 14),
    (2, 15),
    (3, 0),
)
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

    def program(self) -> str:
        lines = [f"_FLAG = {self.condition(1)}", "x = y = 0"]
        self.flags = ["_FLAG", "x"]
        lines += ["def f(x=0):", *self.block(2, "    ", True), *self.block(1, "", False)]
        lines += [
            "log(f.__doc__)",
            "result = f()",
            'log(list(result) if hasattr(result, "send") else result)',
        ]
        return PYTHON_HEAD + "\n".join(lines) + "\n"


class Cpp:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.count = 0

    def comparison(self, *, with_cuda: bool) -> str:
        choose = self.random.choice
        op, (major, minor), cuda = (
            choose(OPERATORS),
            choose(RELEASES),
            choose((11080, 12000, 12040, 12080, 13000)),
        )
        torch = [
            *[f"PKG_VERSION_GE({major}, {minor})"] * 3,
            f"TORCH_VERSION_MAJOR {op} {major}",
            f"TORCH_VERSION_MINOR {op} {minor}",
            f"(TORCH_VERSION_MAJOR) * 100 + TORCH_VERSION_MINOR {op} {major * 100 + minor}",
        ]
        toolkit = [
            f"CUDA_VERSION {op} {cuda}",
            "defined(CUDA_VERSION)",
            f"__CUDACC_VER_MAJOR__ {op} {cuda // 1000}",
        ]
        return choose(torch + toolkit * with_cuda)

    def condition(self, depth: int = 2, *, is_pure: bool = False) -> str:
        roll = self.random.random()
        if depth and roll < 0.4:
            operands = (
                self.condition(depth - 1, is_pure=is_pure)
                for _ in range(self.random.choice((2, 2, 3)))
            )
            text = self.random.choice((" && ", " || ", " && \\\n  ")).join(operands)
            return self.random.choice((text, f"({text})"))
        if depth and roll < 0.5:
            return f"!({self.condition(depth - 1, is_pure=is_pure)})"
        return (
            self.comparison(with_cuda=not is_pure) if is_pure or roll < 0.88 else "defined(USE_X)"
        )

    def block(self, depth: int = 3) -> str:
        lines = []
        for _ in range(self.random.randint(1, 2)):
            self.count += 1
            lines.append(f"int v{self.count};\n")
            if depth and self.random.random() < 0.6:
                heads = [
                    f"#{'el' * bool(i)}if {self.condition()}"
                    for i in range(self.random.choice((1, 1, 2, 3)))
                ]
                lines += [
                    f"{head}\n{self.block(depth - 1)}"
                    for head in heads + ["#else"] * self.random.randint(0, 1)
                ]
                lines.append("#endif\n")
        return "".join(lines)
