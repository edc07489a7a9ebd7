"""What code really does: Python run against stand-in packages, and C++ through g++."""

import builtins
import re
import subprocess
import sys
from collections.abc import Callable, Sequence
from functools import cache, partial
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.metadata import PackageNotFoundError
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType, SimpleNamespace
from typing import Any, NamedTuple
from unittest import mock

from packaging.version import Version

from tests.generate import Program
from tests.harness import INCLUDE, VERSION_H, Repo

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


# Whole programs. Each oracle gives, for each program, one text for each state.

Behaviour = list[str]
BROKEN = "broken: "  # starts the text of a program that does not compile or does not finish


class PythonState(NamedTuple):
    torch: str
    triton: str | None  # `engine` has this version too
    flag: bool
    other: bool


class CppState(NamedTuple):
    torch: tuple[int, int]
    cuda: tuple[int, int]  # what <cuda.h> reports, if it is included
    use_cuda: bool
    use_x: bool


# Both sides of each threshold that the generators use, with the switches varied among them.
PYTHON_STATES = (
    PythonState("2.13.0.dev20260301+cpu", None, False, True),
    PythonState("2.13.0", "3.0.0", True, False),
    PythonState("2.13.0+cu130", None, True, True),
    PythonState("2.13.1", "3.2.0+git4b3bb1f8", False, False),
    PythonState("2.14.0a0+gitabc", "3.5.1", True, True),
    PythonState("2.14.0", None, False, False),
    PythonState("2.15.1+cpu", "3.5.1", False, True),
    PythonState("2.22.0", None, True, False),
    PythonState("3.0.0", "4.0.0", True, True),
    PythonState("3.14.1", None, False, False),
)
COMPILED_STATES = (
    CppState((2, 13), (12, 4), True, False),
    CppState((2, 14), (12, 8), True, True),
    CppState((3, 0), (13, 0), True, False),
)
PREPROCESSED_STATES = (
    *COMPILED_STATES,
    CppState((2, 13), (13, 0), True, True),
    CppState((2, 13), (12, 4), False, True),
    CppState((2, 14), (12, 4), False, False),
    CppState((2, 15), (12, 4), True, True),
    CppState((2, 16), (13, 2), True, False),
    CppState((3, 0), (12, 8), False, True),
    CppState((3, 14), (12, 6), True, False),
)


class _Importer:
    """Serves a program's modules from memory to Python's own import system."""

    def __init__(self, program: Program) -> None:
        self.package = program.folder
        names = {path: f"{self.package}/{path[:-3]}".replace("/", ".") for path in program.files}
        self.packages = {name[:-9] for name in names.values() if name.endswith(".__init__")}
        self.codes = {
            names[path].removesuffix(".__init__"): compile(text, path, "exec")
            for path, text in program.files.items()
        }

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        if name not in self.codes:
            return None
        return ModuleSpec(name, self, is_package=name in self.packages)

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        exec(self.codes[module.__name__], vars(module))


def _module(name: str, **attributes: Any) -> ModuleType:
    module = ModuleType(name)
    module.__spec__ = ModuleSpec(name, None)
    vars(module).update(attributes)
    return module


def _probe(state: PythonState, logged: list[str]) -> ModuleType:
    """The outside world of a generated program."""
    registry: dict[str, Any] = {}

    def log(value: Any) -> None:
        logged.append(repr(value))

    def register(thing: Any) -> Any:
        return registry.setdefault(thing.__name__, thing)

    def require() -> None:
        if not state.flag:
            raise RuntimeError

    def turn_on_options(module: ModuleType) -> None:
        vars(module).update({name: True for name in vars(module) if name.startswith("force")})

    return _module(
        "probe",
        flag=state.flag,
        other=state.other,
        log=log,
        registry=registry,
        register=register,
        require=require,
        turn_on_options=turn_on_options,
        Queue=lambda: SimpleNamespace(get=lambda: log("get"), is_available=lambda: log("asked")),
        Registered=type("Registered", (), {"__init_subclass__": register}),
    )


def _metadata_version(state: PythonState, name: str) -> str:
    if name != "engine" or not state.triton:
        raise PackageNotFoundError(name)
    return state.triton


def _run_main(importer: _Importer, state: PythonState) -> str:
    logged: list[str] = []
    operators = SimpleNamespace(fused=True) if state.flag else SimpleNamespace()
    # None in sys.modules makes the import fail.
    stand_ins: dict[str, Any] = {
        "torch": _module("torch", __version__=TorchVersion(state.torch), ops=operators),
        "triton": state.triton and _module("triton", __version__=state.triton),
        "engine": state.triton and _module("engine", __version__=state.triton),
        "extra_kernels": _module("extra_kernels") if state.flag else None,
        "probe": _probe(state, logged),
    }
    hidden = {name: sys.modules[name] for name in stand_ins if name in sys.modules}
    sys.modules.update(stand_ins)
    sys.meta_path.insert(0, importer)
    try:
        with mock.patch("importlib.metadata.version", partial(_metadata_version, state)):
            import_module(f"{importer.package}.main")
    except Exception as error:
        logged.append(f"raised {type(error).__name__}")
    finally:
        sys.meta_path.remove(importer)
        for name in (*stand_ins, *importer.codes):
            sys.modules.pop(name, None)
        sys.modules.update(hidden)
    return " ".join(logged)


def imported(programs: Sequence[Program]) -> list[Behaviour]:
    """What each package's `main` module logs, and the kind of exception that ends it."""
    behaviours = []
    for program in programs:
        try:
            importer = _Importer(program)
        except SyntaxError as error:
            behaviours.append([f"{BROKEN}{error}"] * len(PYTHON_STATES))
        else:
            behaviours.append([_run_main(importer, state) for state in PYTHON_STATES])
    return behaviours


# The version headers have no guards, and each program starts without their macros.
STAND_IN_HEADERS = {
    "include/torch/version.h": """
        #define TORCH_VERSION_MAJOR STATE_TORCH_MAJOR
        #define TORCH_VERSION_MINOR STATE_TORCH_MINOR
        #define TORCH_VERSION_PATCH 0
        """,
    "include/cuda.h": "#define CUDA_VERSION STATE_CUDA\n",
    "include/probe.h": """
        #pragma once
        extern "C" int printf(const char*, ...);
        inline void note(int value) { printf("%d ", value); }
        inline int tick() { return printf("tick "); }
        struct Stream {
          bool operator>>(int& target) { return target = 42; }
          bool good() { return printf("good "); }
        };
        struct Scope {
          int id;
          explicit Scope(int id) : id(id) { printf("enter "); }
          ~Scope() { printf("leave %d ", id); }
        };
        namespace std {
        template <typename T, typename U> T&& forward(U& value) { return static_cast<T&&>(value); }
        }
        #define trace_scope(id) Scope traced_(id)
        """,
}
_FORGET = "".join(
    f"#undef {name}\n"
    for name in (
        "TORCH_VERSION_MAJOR",
        "TORCH_VERSION_MINOR",
        "TORCH_VERSION_PATCH",
        "CUDA_VERSION",
    )
)
_END = "END_OF_PROGRAM"


class _BrokenError(Exception):
    """g++ refused a batch, or what it built did not finish."""


def _output(command: list[str], folder: Path, source: str = "") -> str:
    try:
        result = subprocess.run(
            command, input=source, cwd=folder, capture_output=True, text=True, timeout=120
        )
    except subprocess.TimeoutExpired as error:
        raise _BrokenError("timed out") from error
    if result.returncode:
        raise _BrokenError(result.stderr or f"exit code {result.returncode}")
    return result.stdout


def _gxx(state: CppState, folder: Path, source: str, *options: str) -> str:
    macros = {
        "STATE_TORCH_MAJOR": state.torch[0],
        "STATE_TORCH_MINOR": state.torch[1],
        "STATE_CUDA": state.cuda[0] * 1000 + state.cuda[1] * 10,
        **({"USE_CUDA": 1, "__CUDACC_VER_MAJOR__": state.cuda[0]} if state.use_cuda else {}),
        **({"USE_X": 1} if state.use_x else {}),
    }
    command = ["g++", "-std=c++17", "-w", "-Wfatal-errors", "-nostdinc", "-Iinclude", *options]
    command += [f"-D{name}={value}" for name, value in macros.items()]
    return _output([*command, "-x", "c++", "-"], folder, source)


def _tokens(programs: Sequence[Program], state: CppState, folder: Path) -> list[str]:
    source = "".join(f'{_FORGET}#include "{p.folder}/main.cu"\n{_END}\n' for p in programs)
    parts = _gxx(state, folder, source, "-E", "-P").split(_END)[:-1]
    return [" ".join(part.split()) for part in parts]


def _printed(programs: Sequence[Program], state: CppState, folder: Path) -> list[str]:
    source = "#include <probe.h>\n" + "".join(
        f'{_FORGET}namespace {p.folder} {{\n#include "{p.folder}/main.cpp"\n}}\n' for p in programs
    )
    source += f"""
        void (*const programs[])(int) = {{{", ".join(f"{p.folder}::run" for p in programs)}}};
        int main() {{
          for (auto run : programs) {{
            for (int d = 0; d < 3; ++d) {{ run(d); printf("| "); }}
            printf("{_END}");
          }}
        }}
        """
    # Nothing here needs exceptions or the C++ library, and the build is faster without them.
    lean = ("-O0", "-pipe", "-fno-exceptions", "-fno-asynchronous-unwind-tables")
    only_libc = ("-nodefaultlibs", "-Wl,--no-as-needed", "-lc")
    _gxx(state, folder, source, *lean, *only_libc, "-o", "batch")
    return _output([str(folder / "batch")], folder).split(_END)[:-1]


def _in_each_state(
    observe: Callable[[Sequence[Program], CppState, Path], list[str]],
    programs: Sequence[Program],
    states: Sequence[CppState],
) -> list[Behaviour]:
    """One g++ call for each state. A batch that fails is halved until the culprits stand alone."""

    def halving(batch: Sequence[Program], folder: Path) -> list[Behaviour]:
        try:
            columns = [observe(batch, state, folder) for state in states]
        except _BrokenError as error:
            if len(batch) == 1:
                return [[f"{BROKEN}{error}"] * len(states)]
            half = len(batch) // 2
            return halving(batch[:half], folder) + halving(batch[half:], folder)
        return [list(row) for _, *row in zip(batch, *columns, strict=True)]

    with TemporaryDirectory(prefix="compat-lint-oracle-") as name:
        tree = Repo(Path(name)).add(dict(STAND_IN_HEADERS))
        for program in programs:
            tree.add(dict(program.paths()))
        return halving(programs, tree.root) if programs else []


def preprocessed(programs: Sequence[Program]) -> list[Behaviour]:
    """The tokens of each program's `main.cu`."""
    return _in_each_state(_tokens, programs, PREPROCESSED_STATES)


def compiled(programs: Sequence[Program]) -> list[Behaviour]:
    """What `run` in each program's `main.cpp` prints for a few arguments."""
    return _in_each_state(_printed, programs, COMPILED_STATES)
