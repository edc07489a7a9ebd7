"""Generated projects of a chosen size, on which a careless algorithm takes quadratic time."""

from collections.abc import Callable


def passed_flag(size: int) -> dict[str, str]:
    """Each file takes a flag from the one before, branches on it and passes it on."""
    first = {"m0.py": 'import torch\nF = torch.__version__ >= "2.4"\n'}
    return first | {
        f"m{n}.py": f"from m{n - 1} import F\nif F:\n    pass\n" for n in range(1, size)
    }


def renamed_flag(size: int) -> dict[str, str]:
    """The same, under a new name in each file."""
    first = {"m0.py": 'import torch\nF0 = torch.__version__ >= "2.4"\n'}
    text = "from m{0} import F{0}\nF{1} = F{0}\nif F{1}:\n    pass\n"
    return first | {f"m{n}.py": text.format(n - 1, n) for n in range(1, size)}


def many_checks(size: int) -> dict[str, str]:
    """One C++ file, whose checks are directives and statements in turn."""
    shapes = (
        "#if CUDA_VERSION >= {1}\nint a{0};\n#else\nint b{0};\n#endif\n",
        "void f{0}() {{\n  if (CUDA_VERSION >= {1}) {{\n    g();\n  }}\n}}\n",
    )
    checks = (shapes[n % 2].format(n, 11000 + n % 9 * 10) for n in range(size))
    return {"a.cu": "#include <cuda.h>\n" + "".join(checks)}


# Each with its full size.
SHAPES: dict[str, tuple[Callable[[int], dict[str, str]], int]] = {
    "A flag that passes through {} files": (passed_flag, 150),
    "A flag that is renamed in each of {} files": (renamed_flag, 150),
    "A C++ file with {:,} checks": (many_checks, 4000),
}
