"""What code really does: Python run against stand-in packages, and C++ through the preprocessor."""

import builtins
import re
import subprocess
from functools import cache
from itertools import product
from types import SimpleNamespace
from typing import Any

from packaging.version import Version

from tests.harness import INCLUDE, VERSION_H

TORCH = (
    "2.13.0.dev20260301+cpu", "2.13.0a0+gitabc", "2.13.0", "2.13.0+cu130", "2.13.1", "2.13.2+cpu",
    "2.14.0.dev20260601", "2.14.0", "2.14.1", "2.15.0+cpu", "2.16.3", "2.22.1.post1",
    "3.0.0", "3.4.1",
)  # fmt: skip
CUDA = (None, "12.4", "12.8", "13.0", "13.2")
PADDLE = ("0.0.0", "3.0.0", "3.3.1")

_parsed = cache(Version)


class TorchVersion(str):
    """Like torch's own: every comparison but `!=` goes by PEP 440."""

    __hash__ = str.__hash__


def _by_pep_440(name: str) -> Any:
    def compare(self: str, other: Any) -> bool:
        text = ".".join(map(str, other)) if isinstance(other, tuple) else str(other)
        return getattr(_parsed(str(self)), name)(_parsed(text))

    return compare


for _name in ("__lt__", "__le__", "__gt__", "__ge__", "__eq__"):
    setattr(TorchVersion, _name, _by_pep_440(_name))


def run_python(
    code: Any, torch: str, flag: bool = False, cuda: str | None = None, paddle: str = "3.0.0"
) -> list[str]:
    """Everything that a module logs, and then the kind of exception that ends it."""
    logged: list[str] = []
    fakes = {
        "torch": SimpleNamespace(
            __name__="torch", __version__=TorchVersion(torch), version=SimpleNamespace(cuda=cuda)
        ),
        "paddle": SimpleNamespace(__version__=paddle),
        "probe": SimpleNamespace(flag=flag, log=lambda value: logged.append(repr(value))),
        "demo._compat.version": SimpleNamespace(CURRENT_VERSION=_parsed(torch).release[:2]),
    }

    release = _parsed(torch).release
    fakes["helpers"] = SimpleNamespace(
        MAJOR=release[0], MINOR=release[1], at_least=lambda *v: release[:2] >= v
    )

    def fake_import(name: str, *args: Any) -> Any:
        return fakes.get(name) or __import__(name, *args)

    try:
        exec(
            code,
            {"__builtins__": {**vars(builtins), "__import__": fake_import}, "__name__": "case"},
        )
    except Exception as error:
        logged.append(type(error).__name__)
    return logged


def python_behaviour(text: str) -> list[list[str]]:
    code = compile(text, "case", "exec")
    cudas = CUDA if "cuda" in text else (None,)
    paddles = PADDLE if "paddle" in text else PADDLE[:1]
    return [run_python(code, *state) for state in product(TORCH, (False, True), cudas, paddles)]


def macros_for(torch: tuple[int, int], cuda: str | None, use_x: bool) -> dict[str, int]:
    macros = {"TORCH_VERSION_MAJOR": torch[0], "TORCH_VERSION_MINOR": torch[1]}
    if cuda:
        major, minor = map(int, cuda.split("."))
        macros |= dict.fromkeys(("CUDA_VERSION", "CUDART_VERSION"), major * 1000 + minor * 10)
        macros |= {"__CUDACC_VER_MAJOR__": major, "__CUDACC_VER_MINOR__": minor}
    return macros | ({"USE_X": 1} if use_x else {})


def preprocess(text: str, states: list[dict[str, int]]) -> list[str]:
    """The tokens that stay in each state, from one run of the real preprocessor."""
    body = text.replace(INCLUDE, VERSION_H.replace("#pragma once\n", ""))
    body = re.sub(r"(?m)^\s*#\s*(error|warning)\b.*", r"directive_\1", body)
    own = re.findall(r"(?m)^\s*#\s*define\s+(\w+)", body)
    parts = []
    for macros in states:
        parts += [f"#define {name} {value}\n" for name, value in macros.items()]
        parts += [body, "\n@@@\n", *(f"#undef {name}\n" for name in (*macros, *own))]
    command = ["g++", "-E", "-P", "-w", "-std=gnu++2b", "-x", "c++", "-"]
    result = subprocess.run(
        command, input="".join(parts), capture_output=True, text=True, check=False
    )
    assert result.returncode == 0, result.stderr
    return ["".join(part.split()) for part in result.stdout.split("@@@")[:-1]]


def cpp_behaviour(text: str) -> list[str]:
    torches = ((2, 13), (2, 14), (2, 15), (2, 16), (3, 0), (3, 4))
    return preprocess(text, [macros_for(*state) for state in product(torches, CUDA, (False, True))])
