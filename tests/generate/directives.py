"""One C++ file of nested `#if` ladders, to be preprocessed."""

import random

from tests.generate.program import OPERATORS, RELEASES, Program, numbered

TORCH_HEADER = "#include <torch/version.h>\n"
CUDA_HEADER = "#include <cuda.h>\n"
# The comment keeps two programs' headers apart: `#pragma once` goes by a file's contents.
VERSION_HEADER = """\
// The version checks of p$.
#pragma once
#include <torch/version.h>
#define PKG_VERSION_GE$(MAJOR, MINOR) \\
  (TORCH_VERSION_MAJOR > (MAJOR) || \\
   (TORCH_VERSION_MAJOR == (MAJOR) && TORCH_VERSION_MINOR >= (MINOR)))
"""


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


def program(seed: int) -> Program:
    generator, body = Cpp(seed), ""
    choose = generator.random.choice
    while "#if" not in body:
        body = generator.block(choose((1, 1, 2, 2, 3)))
    body = body.replace("PKG_VERSION_GE", "PKG_VERSION_GE$")
    head = TORCH_HEADER + '#include "version$.h"\n'
    hazards: tuple[str, ...] = ()
    if "CUDA" in body:
        optional = f"#ifdef USE_CUDA\n{CUDA_HEADER}#endif\n"
        head += choose((CUDA_HEADER, CUDA_HEADER, optional))
    if seed % 29 == 0:  # a file that is also built without torch
        head, hazards = f"#ifdef USE_X\n{TORCH_HEADER}#endif\n", ("optional-header",)
        body = "#if TORCH_VERSION_MAJOR >= 2\nint with_torch;\n#else\nint standalone;\n#endif\n"
    return numbered(seed, {"version$.h": VERSION_HEADER, "main.cu": head + body}, hazards)
