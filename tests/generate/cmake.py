"""Random CMake files that print which of their arms run."""

from collections.abc import Iterator
from random import Random

RELATIONS = ("LESS", "LESS_EQUAL", "EQUAL", "GREATER", "GREATER_EQUAL")
CUDA = ("11", "11.8", "12", "12.0.1", "12.4", "12.4.99", "12.5", "12.10", "13.0")
BOUNDS = {
    "CUDAToolkit_VERSION": CUDA,
    "SHORT": CUDA,
    "CUDAToolkit_VERSION_MAJOR": ("11", "12", "13"),
    "CUDAToolkit_VERSION_MINOR": ("2", "4"),
    "NUMBER": ("1108", "1204", "1208"),
    "Torch_VERSION": ("2", "2.1", "2.13", "2.13.1", "2.14"),
}
PRELUDE = """\
find_package(Torch REQUIRED)
find_package(CUDAToolkit {})
if(NOT CUDAToolkit_FOUND)
  return()
endif()
set(SHORT "${{CUDAToolkit_VERSION_MAJOR}}.${{CUDAToolkit_VERSION_MINOR}}")
math(EXPR NUMBER "${{CUDAToolkit_VERSION_MAJOR}} * 100 + ${{CUDAToolkit_VERSION_MINOR}}")
"""


def _operand(random: Random, depth: int) -> str:
    if depth and random.random() < 0.25:
        return f"({_condition(random, depth - 1)})"
    if random.random() < 0.3:
        return random.choice(["A", "B", "FLAG0", "FLAG1", "FLAG2", "DEFINED CUDAToolkit_VERSION"])
    name = random.choice([*BOUNDS, "CUDAToolkit_VERSION", "Torch_VERSION"])
    sides = [random.choice([name, f"${{{name}}}", f'"${{{name}}}"']), random.choice(BOUNDS[name])]
    random.shuffle(sides)
    kind = random.choice([*["VERSION_"] * 8, "", "", "STR"])
    return f" {kind}{random.choice(RELATIONS)} ".join(sides)


def _condition(random: Random, depth: int) -> str:
    count = random.choice([1, 1, 1, 2, 2, 3, 4])
    operands = (random.choice(["", "", "NOT "]) + _operand(random, depth) for _ in range(count))
    joined = "".join(random.choice([" AND ", " OR ", "\n    AND "]) + each for each in operands)
    return joined.split(maxsplit=1)[1]


def _block(random: Random, depth: int, may_return: bool) -> Iterator[str]:
    yield f"message(STATUS {random.randrange(10**6)})"
    if random.random() < 0.3:
        yield f"set(FLAG{random.randrange(3)} {random.choice(['ON', 'OFF'])})"
    for _ in range(random.randint(depth > 1, depth)):
        first = _condition(random, 1)
        label = random.choice(["", first])
        heads = [f"elseif({_condition(random, 1)})" for _ in range(random.choice([0, 0, 1, 2]))]
        for head in [f"if({first})", *heads, *[f"else({label})"] * random.randrange(2)]:
            yield head + random.choice(["", "", " # why"])
            yield from (f"  {line}" for line in _block(random, depth - 1, may_return))
            yield from ["  return()"] * (may_return and random.random() < 0.2)
        yield f"endif({label})"


def program(random: Random) -> str:
    lines = [line for _ in range(3) for line in _block(random, 2, False)]
    lines += ["function(run)", *_block(random, 2, True), "message(STATUS end)", "endfunction()"]
    return PRELUDE.format(random.choice(["", "REQUIRED"])) + "\n".join([*lines, "run()\n"])
