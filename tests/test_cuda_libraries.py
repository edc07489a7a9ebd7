"""Versions from nvcc, arguments, records and C++ calls, and the libraries around CUDA.

A line that holds a check ends in `# SUBJECT THRESHOLD`, or `// ...` in C++. No other line has one.
"""

import re
import shutil
import subprocess
import textwrap

import pytest

from compat_lint.config import encodings, subjects
from tests.harness import Repo

SETTINGS = 'subjects = ["torch", "cuda", "cudnn", "cublas", "nccl", "rocm", "triton"]\n'
IMPORTS = "import collections, os, re, subprocess, torch; from packaging.version import parse\n"
NVCC = {
    "words": """
        def toolkit(home):
            words = subprocess.check_output([home + "/bin/nvcc", "-V"], text=True).split()
            return parse(words[words.index("release") + 1].split(",")[0])
        a = toolkit("/opt") >= parse("12.4")  # cuda 12.4
    """,
    "bytes and a command in a variable": """
        def toolkit(home):
            command = [os.path.join(home, "bin", "nvcc"), "--version"]
            text = subprocess.check_output(command).decode().strip()
            found = re.search(r"V(\\d+)\\.(\\d+)", text)
            return int(found[1]), int(found[2])
        a = toolkit("/opt") >= (12, 4)  # cuda 12.4
    """,
    "lines of a pipe": """
        def toolkit():
            for line in os.popen("nvcc --version").readlines():
                if "release" in line:
                    major, minor = line.split("release ")[1].split(",")[0].split(".")
                    return int(major) * 1000 + int(minor) * 10
            raise RuntimeError
        a = toolkit() >= 12040  # cuda 12.4
    """,
    "a process": """
        def toolkit():
            out, _ = subprocess.Popen(["nvcc", "-V"], stdout=subprocess.PIPE).communicate()
            return tuple(map(int, re.findall(rb"release (\\d+)\\.(\\d+)", out)[0]))
        a = toolkit() >= (12, 4)  # cuda 12.4
    """,
}
CASES = {
    **{f"nvcc: {name}.py": IMPORTS + textwrap.dedent(text) for name, text in NVCC.items()},
    "other programs.py": """
        import re, subprocess
        def release(command):
            text = subprocess.check_output([command, "--version"], text=True)
            return tuple(map(int, re.search(r"(\\d+)\\.(\\d+)", text).groups()))
        driver = subprocess.getoutput("nvidia-smi --version").split()[-1]
        compiler = subprocess.getoutput("gcc --version").split()[2]  # not nvcc
        a = release("cmake") >= (3, 18), float(driver) >= 12.4, compiler >= "9.0"
    """,
    "arguments.py": """
        import torch
        V = tuple(map(int, torch.__version__.split(".")[:2]))
        def inner(*, release):
            return "new" if release >= (2, 6) else "old"  # torch 2.6
        def outer(name, found):
            if name > (2, 1) or found < (2, 4):  # torch 2.4
                return inner(release=found)
        def at_least(found, wanted):
            return found >= wanted
        [outer(name, V) for name in names]
        a = at_least(V, (2, 7))  # torch 2.7
    """,
    "records.py": """
        import collections, dataclasses, typing, torch
        Pair = collections.namedtuple("Pair", "major minor")
        class Build(typing.NamedTuple):
            home: str
            release: tuple
        @dataclasses.dataclass
        class Env:
            name: str
            release: tuple
        def parts():
            return "torch", tuple(map(int, torch.__version__.split(".")[:2]))
        name, release = parts()
        pair, build, env = Pair(*release), Build(name, release=release), Env(name, release)
        a = release >= (2, 5)  # torch 2.5
        b = pair.major >= 3  # torch 3.0
        c = build.release >= (2, 6)  # torch 2.6
        d = env.release >= (2, 7)  # torch 2.7
        e = build.home == "2.1" or env.name >= "2.1"
    """,
    "libraries.py": """
        import torch, extension
        from torch.utils.cpp_extension import ROCM_VERSION
        from vendor import parse_version
        def cudnn():
            number = extension.get_cudnn_version()
            major, rest = divmod(number, 1000 if number < 90000 else 10000)  # cudnn 9.0
            return major, *divmod(rest, 100)
        a = torch.backends.cudnn.version() >= 8902  # cudnn 8.9.2
        b = cudnn() >= (9, 10, 0)  # cudnn 9.10
        c = torch.cuda.nccl.version() >= (2, 18)  # nccl 2.18
        d = ROCM_VERSION is not None and ROCM_VERSION >= (6, 2)  # rocm 6.2
        e = parse_version(torch.__version__) >= (2, 8)  # torch 2.8
        f = extension.get_cudnn_frontend_version() >= 11200 or torch.version.hip is None
    """,
    "calls.cu": """
        namespace lib::cuda {
        int cudart_version() {
          int version = 0;
          CHECK(cudaRuntimeGetVersion(&version));
          return version;
        }
        size_t cublas_version() { return cublasLtGetVersion(); }
        }
        constexpr int kGroupedVersion = 130300;
        bool a() { return lib::cuda::cudart_version() >= 12040; }  // cuda 12.4
        bool b() { return lib::cuda::cublas_version() < 11600; }  // cublas 11.6
        bool c() {
          const size_t loaded = lib::cuda::cublas_version();
          return loaded >= kGroupedVersion;  // cublas 13.3
        }
        bool d(int loaded) { return loaded >= 120800; }
        int e() {
          int version, driver;
          if (cudaRuntimeGetVersion(&version) != cudaSuccess || version <= 0) return 0;
          cudaDriverGetVersion(&driver);
          if (driver < 12000) return 1;
          if (version < 11080) return 2;  // cuda 11.8
          return header.version > 3;
        }
        void bind() { m.def("cublas_version", &lib::cuda::cublas_version, guard<release>()); }
        #if NCCL_VERSION_CODE >= NCCL_VERSION(2, 7, 3)  // nccl 2.7.3
        #elif NCCL_VERSION_CODE >= 2500  // nccl 2.5
        #endif
        #if NCCL_VERSION_CODE >= 21800  // nccl 2.18
        #endif
    """,
}


@pytest.mark.parametrize("name", CASES)
def test_listed(empty: Repo, name: str) -> None:
    text, path = textwrap.dedent(CASES[name]).lstrip(), f"case.{name.rpartition('.')[2]}"
    checks = empty.add({"compat-lint.toml": SETTINGS, path: text}).json("list")["checks"]
    marks = (re.search(r"(?:#|//) (\w+) (\d[\d.]*)$", line) for line in text.split("\n"))
    expected = [(number, *mark.groups()) for number, mark in enumerate(marks, 1) if mark]
    assert [(c["line"], c["subject"], c["threshold"]) for c in checks] == expected


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
def test_the_output_of_nvcc_has_the_shape_of_the_real_one() -> None:
    real = subprocess.check_output(["nvcc", "--version"], text=True)
    ours = subjects.load({}, "")["cuda"].commands["nvcc"].format(major=1, minor=2)
    shapes = (re.sub(r"Built on \S+|\d+", "N", text) for text in (real, ours))
    assert next(shapes) == next(shapes)


@pytest.mark.parametrize(
    ("subject", "symbol", "version", "number"),
    [
        ("cudnn", "CUDNN_VERSION", (8, 9, 7), 8907),
        ("cudnn", "CUDNN_VERSION", (9, 10, 1), 91001),
        ("cublas", "CUBLAS_VERSION", (11, 6, 5), 11605),
        ("cublas", "CUBLAS_VERSION", (11, 9, 2), 110902),
        ("nccl", "NCCL_VERSION_CODE", (2, 7, 8), 2708),
        ("nccl", "NCCL_VERSION_CODE", (2, 17, 1), 21701),
    ],
)
def test_encodings_of_real_headers(subject: str, symbol: str, version: tuple, number: int) -> None:
    assert encodings.encode(subjects.load({}, "")[subject].cpp[symbol], version) == number


def actions(repo: Repo, files: dict[str, str], *floors: str) -> list[str]:
    items = repo.add(files).json("prune", *(f"--min={floor}" for floor in floors))["items"]
    return [item["reason"] if item["action"] == "manual" else item["action"] for item in items]


SCRIPT = IMPORTS + textwrap.dedent(NVCC["words"]).rpartition("a = ")[0]
FLAGS = 'def flags(found):\n    return [90] if found >= parse("11.8") else []\n'


def test_an_argument_is_pruned_only_if_every_call_is_known(empty: Repo) -> None:
    script = f'{SCRIPT}{FLAGS}flags(toolkit("/opt"))\n'
    assert actions(empty, {"setup.py": script}, "cuda=12.4") == ["remove"]
    argument = "a caller can give another version as `found` (setup.py:6)"
    for more in ('flags(parse("11.0"))\n', "HOOKS = [flags]\n"):
        assert actions(empty, {"setup.py": script + more}, "cuda=12.4") == [argument]
    files = {"setup.py": script, "other.py": "from setup import flags\n"}
    (reason,) = actions(empty, files, "cuda=12.4")
    assert reason == "another file can give `flags` another version (other.py:1)"
    (reason,) = actions(empty, {"setup.py": "", "other.py": script}, "cuda=12.4")
    assert reason == argument.replace("setup", "other")


def test_a_command_that_only_looks_like_nvcc_is_not_pruned(empty: Repo) -> None:
    script = SCRIPT.replace('home + "/bin/nvcc"', 'os.environ["X"] or NVCC')
    script += 'found = toolkit("")\na = 1 if found >= parse("11.8") else 0\n'
    (reason,) = actions(empty, {"setup.py": script}, "cuda=12.4")
    assert reason.startswith("that this command gives the output of `nvcc --version` is a guess")


def test_in_cpp_only_a_known_function_is_pruned(empty: Repo) -> None:
    code = """
        size_t loaded_version() { return cudnnGetVersion(); }
        void f() {
          if (cudnnGetVersion() < 8900) { old(); }
          if (loaded_version() < 8900) { old(); }
          if (vendor::dnn_release() < 8900) { old(); }
          auto loaded = cudnnGetVersion();
          if (loaded < 8900) { old(); }
        }
    """
    settings = '[subject.cudnn.cpp]\n"vendor::dnn_release()" = "major*1000 + minor*100"\n'
    found = actions(empty, {"compat-lint.toml": settings, "a.cu": code}, "cudnn=9.1")
    assert [text.split(" is ")[0] for text in found] == [
        "remove",
        "that loaded_version() gives the version",
        "remove",
        "loaded",
    ]


def notes(repo: Repo, *args: str) -> list[str]:
    return [line for line in repo.run(*args).err.splitlines() if "no floor" not in line]


def test_a_subject_that_is_off_gets_a_note_and_no_finding(empty: Repo) -> None:
    empty.add({"a.cu": "// CUDNN_VERSION >= 1\n#if CUDNN_VERSION >= 8500\n#endif\n"})
    empty.add({"compat-lint.toml": 'subjects = ["cuda"]', "a.py": "numpy.__version__ >= '2'\n"})
    note, _ = notes(empty, "prune", "--min", "cuda=12.4")
    assert "cudnn is off" in note
    assert "1 line, as at a.cu:2" in note
    assert empty.findings() == []
    assert notes(empty, "list", "--min", "cudnn=8.9") == []


def test_what_is_not_read_or_matches_nothing_gets_a_note(empty: Repo) -> None:
    settings = """
        per-path-ignores = { "tset/**" = ["stale-branch"], "*.py" = ["stale-branch"] }
        helpers = { "vendor.at_least" = "torch >=", "vendor.at_laest" = "torch >=" }
        subject.cuda.cpp = { "toolkit()" = "major*100 + minor" }
    """
    empty.add({"compat-lint.toml": settings, "a.py": "from vendor import at_least\n", "a.bzl": ""})
    assert notes(empty, "check", "a.py", "a.bzl", "compat-lint.toml") == [
        "note: a.bzl is not read: only Python, C++ and CMake are",
        "note: the setting subject.cuda.cpp names toolkit(), which is nowhere in the project",
        "note: the setting helpers names vendor.at_laest, which is nowhere in the project",
        "note: the setting per-path-ignores has tset/**, which matches no source file",
    ]


PARTS = 'major, minor = map(int, {}.split(".")[:2])\n'
MISTAKES = [
    ("a.py", 'a, b, c = torch.__version__.split(".")', "such as 2.7.1.dev20260101"),
    ("a.py", 'a = int(torch.__version__.split("+")[0].split(".")[2])', "such as 2.7.1a0+git"),
    ("a.py", "a = float(torch.version.cuda)", "without cuda; test torch.version.cuda first"),
    ("a.py", 'def f():\n  return list(map(int, torch.__version__.split(".")))\na = f()', "+cpu"),
    ("a.py", "def f():\n  return float(torch.version.cuda)", ""),
    ("a.py", "a = torch.cuda.is_available() and float(torch.version.cuda)", "without cuda"),
    ("a.py", "assert torch.version.cuda\na = float(torch.version.cuda)", ""),
    ("a.py", 'try:\n  a, b, c = torch.__version__.split(".")\nexcept ValueError:\n  pass', ""),
    ("a.py", PARTS.format("torch.__version__") + "a = major * 10 + minor >= 30", "same on 2.10"),
    ("a.py", PARTS.format("torch.__version__") + "a = major * 10 + minor >= 24", ""),
    ("a.py", PARTS.format('(torch.version.cuda or "0.0")') + "a = major * 10 + minor > 129", ""),
    ("a.py", "a = torch.backends.cudnn.version() >= 9100", "cudnn 9.1; 9.1 is 90100"),
    ("a.cu", "#if CUDNN_VERSION >= 8903", ""),
    ("a.py", 'a = parse(torch.version.hip or "0") > parse("5.5.0")', ""),
    ("a.cu", "#if CUDNN_VERSION >= 80500", "8.5 is 8500"),
    ("a.cu", "#if CUDART_VERSION >= 12100", "cuda 12.10; 12.1 is 12010"),
    ("a.cu", "#if CUDART_VERSION >= 1170", "11.7 is 11070"),
    ("a.cu", "#if CUBLAS_VERSION >= 11600 && CUBLAS_VERSION < 111100", ""),
    ("a.cu", "#if CUDART_VERSION > 0 && CUDART_VERSION < 99999", ""),
    ("a.cpp", "#include <vector>\n#if CUDART_VERSION >= 13000", "include <cuda_runtime.h>"),
    ("a.cu", "#include <vector>\n#if CUDART_VERSION >= 13000", ""),
    ("a.cu", "#include <cuda_runtime.h>\n#if CUDA_VERSION >= 13000", "include <cuda.h>"),
    ("a.cu", "#include <ATen/ATen.h>\n#if CUDA_VERSION >= 13000", ""),
    ("a.cpp", "#include <cudnn.h>\n#if CUDART_VERSION >= 13000", ""),
    ("a.cpp", "#include <torch/torch.h>\n#if CUBLAS_VERSION >= 130000", "include <cublas_v2.h>"),
    ("a.cu", "#include <torch/torch.h>\n#if CUDA_VERSION >= 13000", ""),
    ("a.h", "#include <cuda_runtime.h>\n#if CUDA_VERSION >= 13000", ""),
    ("a.py", PARTS.format('(torch.version.cuda or "0.0")') + "(major, minor) >= (12, 6, 0)",
     "so write (12, 6)"),
]  # fmt: skip


@pytest.mark.parametrize(("path", "code", "words"), MISTAKES)
def test_mistake(empty: Repo, path: str, code: str, words: str) -> None:
    text = f"{IMPORTS}{code}\n" if path == "a.py" else f"{code}\n#endif\n"
    empty.add({"compat-lint.toml": SETTINGS + 'min-supported = "2.0"\n', path: text})
    findings = empty.json("check", "--ignore", "check-outside-compat")["findings"]
    assert [words in finding["message"] for finding in findings] == [True] * bool(words)


def test_a_macro_from_the_build_lacks_no_header(empty: Repo) -> None:
    empty.add({"a.cu": "#include <vector>\n#if CUDA_VERSION >= 13000\n#endif\n"})
    assert empty.findings("--select", "missing-header") == [("a.cu", 2, "missing-header")]
    empty.add({"Makefile": "FLAGS = -DCUDA_VERSION=$(V)\n"})
    assert empty.findings("--select", "missing-header") == []


def test_a_guard_that_names_only_a_major_gets_the_new_release(empty: Repo) -> None:
    guard = (
        'if toolkit("/opt") < parse("11.0"):\n    raise RuntimeError("needs CUDA 11 or later")\n'
    )
    empty.add({"setup.py": SCRIPT + guard}).run("prune", "--min=cuda=12.4", "--thorough", "--write")
    assert empty.read("setup.py") == SCRIPT + guard.replace("11.0", "11").replace("11", "12.4")


def test_a_call_of_nvcc_goes_only_if_nvcc_is_sure_to_be_there(empty: Repo) -> None:
    files = {"setup.py": IMPORTS + textwrap.dedent(NVCC["a process"]) + "print(a)\n"}
    (reason, _) = actions(empty, files, "cuda=12.4")
    assert reason.startswith("cuda may not be installed")
    files = {"setup.py": SCRIPT + 'print(1 if toolkit("") >= parse("12.1") else 0)\n'}
    files["compat-lint.toml"] = 'always-present = ["cuda"]'
    assert actions(empty, files, "cuda=12.4") == ["remove"]


def test_a_minor_that_is_read_as_one_digit_gives_the_right_threshold(empty: Repo) -> None:
    script = """
        import subprocess
        words = subprocess.check_output(["nvcc", "-V"], text=True).split()
        parts = words[words.index("release") + 1].split(".")
        print(int(parts[0]) * 100 + int(parts[1][0]) < 1205)
        """
    assert empty.add({"setup.py": script}).checks() == [(4, "cuda", "12.5")]
    assert empty.actions("--min", "cuda=12.6") == [(4, "manual")]  # it is true again on 12.10
