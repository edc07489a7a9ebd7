"""Checks as people write them, and what only looks like one.

A line that holds a check ends in `# SUBJECT THRESHOLD`, or `// ...` in C++. No other line has one.
"""

import re
import textwrap

import pytest

from tests.harness import INCLUDE, Repo

IMPORTS = (
    "import operator, os, re, sys, unittest, torch, paddle, triton, "
    "pytest; from packaging.version import Version, parse\n"
)

PYTHON = {
    "direct": """
        a = torch.__version__ >= "2.7"  # torch 2.7
        b = torch.__version__ < (2, 7, 1)  # torch 2.7.1
        c = torch.__version__ > "2.7"  # torch 2.7.1
        d = getattr(torch, "__version__", "") >= "2.8"  # torch 2.8
        optional = pytest.importorskip("torch")
        e = optional.__version__ >= "2.5"  # torch 2.5
        import pkg_resources
        f = pkg_resources.get_distribution("torch").parsed_version >= parse("2.6")  # torch 2.6
    """,
    "a decorator from outside that is given a range": """
        from vendor import implement_for
        @implement_for("torch", None, "2.3")  # torch 2.3
        def f(): ...
        @implement_for("torch", "2.3", "2.5", compilable=True)  # torch 2.3
        def f(): ...
        @implement_for("gym", "0.26")
        @implement_for("torch", "fast")
        def g(): ...
    """,
    "padding to the longer version": """
        def at_least(text):
            ours = tuple(map(int, torch.__version__.split("+")[0].split(".")[:2]))
            theirs = tuple(map(int, text.split(".")))
            n = max(len(ours), len(theirs))
            return ours + (0,) * (n - len(ours)) >= theirs + (0,) * (n - len(theirs))  # torch None
        a = at_least("2.7.0")  # torch 2.7
    """,
    "import aliases": """
        import torch as th
        from torch import __version__ as running
        from torch.version import cuda
        a = th.__version__ >= "2.7"  # torch 2.7
        b = running >= "2.8"  # torch 2.8
        c = cuda and Version(cuda) >= Version("12.4")  # cuda 12.4
    """,
    "parsed": """
        from distutils.version import LooseVersion
        from pkg_resources import parse_version
        a = Version(torch.__version__) < Version("2.7")  # torch 2.7
        b = parse(torch.__version__).release >= (2, 8)  # torch 2.8
        c = parse_version(triton.__version__) >= parse_version("3.2")  # triton 3.2
        d = LooseVersion(paddle.version.full_version) >= "3.1"  # paddle 3.1
        e = parse(parse(torch.__version__).base_version) >= parse("2.9")  # torch 2.9
    """,
    "own parser": """
        def numbers(text):
            found = []
            for piece in text.split("+")[0].split(".")[:3]:
                found.append(int(re.match(r"\\d+", piece).group()))
            return tuple(found)
        a = numbers(torch.__version__) >= numbers("2.7.1")  # torch 2.7.1
    """,
    "major and minor": """
        hi, lo = map(int, torch.__version__.split(".")[:2])
        if hi > 2 or (hi == 2 and lo >= 4):  # torch 2.4
            pass
        if hi == 2:  # torch 2.0
            if lo >= 9:  # torch 2.9
                pass
        new = int(paddle.version.major) >= 3  # paddle 3.0
    """,
    "metadata": """
        from importlib import metadata
        def installed(name):
            try:
                return metadata.version(name)
            except metadata.PackageNotFoundError:
                return "0"
        a = parse(installed("torch")) >= parse("2.7")  # torch 2.7
        b = parse(installed("numpy")) >= parse("2.0")
    """,
    "getters": """
        import functools
        _cached = None
        @functools.lru_cache
        def running():
            return parse(torch.__version__).release[:2]
        def toolkit():
            global _cached
            if _cached is None:
                major, minor = (torch.version.cuda or "0.0").split(".")
                _cached = int(major) * 1000 + int(minor) * 10
            return _cached
        a = running() >= (2, 7)  # torch 2.7
        b = toolkit() < 12040  # cuda 12.4
    """,
    "helpers": """
        NEEDED = "2.6"
        def at_least(wanted):
            return torch.__version__ >= wanted  # torch None
        def is_version(op, wanted):
            test = {">=": operator.ge, "<": operator.lt}[op]
            return test(parse(torch.__version__), parse(wanted))  # torch None
        def needs(min_version=0):
            return at_least(str(min_version))  # torch None
        def compare(package, op, wanted):
            return op(parse(__import__(package).__version__), parse(wanted))
        def has_mesh():
            return at_least("2.3")  # torch 2.3
        a = at_least("2.7.0")  # torch 2.7
        b = is_version(">=", NEEDED)  # torch 2.6
        c = needs(min_version=2.4)  # torch 2.4
        d = compare("torch", operator.ge, "2.5")  # torch 2.5
        e = has_mesh()  # torch 2.3
        f = compare("numpy", operator.ge, "2.5")
    """,
    "uninterpretable helper": """
        import vendor
        def at_least(wanted):
            return vendor.order(torch.__version__) >= vendor.order(wanted)  # torch None
        a = at_least("2.7")  # torch None
        b = vendor.newer(torch.__version__, "2.7")  # torch None
    """,
    "flags": """
        NEW = torch.__version__ >= "2.7"  # torch 2.7
        OLD = not NEW  # torch 2.7
        if torch.__version__ >= "2.8":  # torch 2.8
            MESH = True
            backend = "new"
        else:
            MESH = False
            backend = "old"
        def f(x):
            if x and MESH:  # torch 2.8
                return backend == "new"
            return OLD  # torch 2.7
        def shadows(NEW):
            return 1 if NEW else 0
    """,
    "attributes of self": """
        class Op:
            def __init__(self):
                self.version = parse(torch.__version__)
                self.new = self.version >= parse("2.7")  # torch 2.7
        class Fused(Op):
            def run(self):
                return 1 if self.new else 0  # torch 2.7
    """,
    "decorators": """
        def needs(oldest):
            return unittest.skipIf(torch.__version__ < oldest, "old")  # torch None
        needs_mesh = pytest.mark.skipif(torch.__version__ < "2.3", reason="old")  # torch 2.3
        @needs(oldest="2.4")  # torch 2.4
        @needs_mesh  # torch 2.3
        def test_it():
            pass
    """,
    "requirement strings": """
        from vendor import Requires, only_with
        NEW = Requires("torch>=2.7")  # torch 2.7
        HAS_FIDELITY = Requires("torch-fidelity")
        @only_with("torch>=2.8")  # torch 2.8
        def test_it():
            assert HAS_FIDELITY and NEW  # torch 2.7
            raise ImportError("torch>=2.9")
        setup(install_requires=["torch>=2.1"])
    """,
    "text and membership": """
        a = "2.7." in torch.__version__  # torch 2.7
        b = torch.__version__.startswith("2.")  # torch 2.0
        d = any(torch.__version__.startswith(v) for v in ("2.7.", "2.8."))  # torch 2.7
        c = parse(torch.__version__).release[:2] in {(2, 7), (2, 8)}  # torch 2.7
    """,
    "a guard of the subject's own": """
        paddle.utils.require_version("2.6.0")  # paddle 2.6
    """,
    "a decorator whose own check is not of the version that it is given": """
        def deprecated(since):
            def decorate(function):
                def run():
                    if torch.__version__ >= "2.1":  # torch 2.1
                        print("deprecated since", since)
                    return function()
                return run
            return decorate
        @deprecated("4.58")
        def old(): pass
    """,
    "look-alikes": """
        '''
        >>> torch.__version__ >= "2.7"
        '''
        # if torch.__version__ >= "2.7":
        a = torch.cuda.get_device_capability() >= (8, 0)
        b = torch.version.hip and torch.version.hip >= "6.0"
        c = torch.version.cuda is None
        d = torch.__version__ == "parrots"
        e = {"torch": torch.__version__}["torch"]
        print(f"torch {torch.__version__}")
        f = checkpoint["version"] >= 2
        g = hasattr(torch, "compile")
        h = paddle.__version__ == "0.0.0"
        i = "dev" in torch.__version__
        j = len(torch.__version__.split(".")) > 2
        k = sys.version_info >= (3, 10)
        n = torch.__version__.split("rocm")[1].split(".")[0] == "6"
        o = int(torch.__version__.partition("+cu")[-1]) >= 121
        try:
            import triton
            HAS_TRITON = True
        except ImportError:
            HAS_TRITON = False
        m = 1 if HAS_TRITON else 0
    """,
    "a wrapper hides its check": """
        def entry(config):
            if torch.__version__ >= "2.7":  # torch 2.7
                return Entry(config, name="")
            return Entry(config)
        if entry({}):
            pass
    """,
}

CPP = {
    "templates and constants": """
        using X = std::conditional_t<CUDA_VERSION >= 11080, A, B>;  // cuda 11.8
        constexpr uint32_t kRuntime = CUDART_VERSION;
        static const int kToolkit{CUDA_VERSION};
        void f() {
          launch<CUDA_VERSION>(1);
          launch<CUDA_VERSION >= 12000>(1);  // cuda 12.0
          if (kRuntime >= 12040) g();  // cuda 12.4
          if (kToolkit < 12060) g();  // cuda 12.6
        }
    """,
    "continued and joined to ROCm": """
        #if defined(USE_ROCM) || TORCH_VERSION_MAJOR > 2 || /* // torch 2.4 */ \\
            (TORCH_VERSION_MAJOR == 2 && TORCH_VERSION_MINOR >= 4)
        #endif
    """,
    "encoded integers": """
        #if CUDART_VERSION < 12040  // cuda 12.4
        #elif __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1208  // cuda 12.8
        #elif TORCH_ABI_VERSION >= TORCH_VERSION_2_9_0  // torch 2.9
        #endif
    """,
    "flag macros": """
        #define HAS_X (CUDA_VERSION >= 12040)  // cuda 12.4
        #if CUDA_VERSION >= 12080  // cuda 12.8
        #define HAS_Y 1
        #endif
        #if defined(CUDA_VERSION) && CUDA_VERSION >= 13000  // cuda 13.0
        #define HAS_Z 1
        #else
        #define HAS_Z 0
        #endif
        #if HAS_X  // cuda 12.4
        #elif HAS_Z  // cuda 13.0
        #elif defined(HAS_Y)  // cuda 12.8
        #elif HAS_Y  // cuda 12.8
        #endif
    """,
    "an operator as a macro's argument, and a pasted name": """
        #define TOOL_NVCC __CUDACC_VER_MAJOR__
        #define TOOL(name, op, major) (TOOL_##name != -1 && TOOL_##name op major)
        #if TOOL(NVCC, <, 13)  // cuda 13.0
        #elif TOOL(GCC, >=, 9)
        #endif
        long packed() { return (long{__CUDACC_VER_MAJOR__} << 32) | __CUDACC_VER_MINOR__; }
    """,
    "statements": """
        static_assert(PKG_VERSION_GE(2, 13), "old");  // torch 2.13
        constexpr bool kNew = PKG_VERSION_GE(2, 14);  // torch 2.14
        template <class T> int f(int n) {
          if constexpr (PKG_VERSION_GE(2, 15)) { return 1; }  // torch 2.15
          if (n < 3 && CUDA_VERSION > 12030) return 2;  // cuda 12.4
          return kNew ? 3 : 4;  // torch 2.14
        }
    """,
    "look-alikes": """
        #if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
        #elif __has_include(<torch/version.h>)
        #elif defined(CUDA_VERSION)
        #elif TORCH_FEATURE_VERSION >= TORCH_VERSION_2_9_0
        #endif
        /* #if CUDA_VERSION >= 12000 */
        const char* text = "CUDA_VERSION >= 12000";
        int built_with() { return CUDART_VERSION; }
    """,
}


def marked(text: str) -> list[tuple[int, str, str | None]]:
    marks = (
        re.search(r"(?:#|//) ([a-z-]+) ([\d.]+|None)( \*/ \\)?$", line)
        for line in text.splitlines()
    )
    return [(n, m[1], None if m[2] == "None" else m[2]) for n, m in enumerate(marks, 1) if m]


@pytest.mark.parametrize("name", PYTHON)
def test_python(empty: Repo, name: str) -> None:
    text = IMPORTS + textwrap.dedent(PYTHON[name])
    assert empty.add({"case.py": text}).checks() == marked(text)


@pytest.mark.parametrize("name", CPP)
def test_cpp(repo: Repo, name: str) -> None:
    text = INCLUDE + textwrap.dedent(CPP[name])
    assert repo.add({"case.cu": text}).checks("case.cu") == marked(text)


@pytest.mark.parametrize(
    "use",
    [
        "import pkg.env\nif pkg.env.NEW_AMP: pass",
        "from pkg import NEW_AMP as AMP\nif AMP: pass",
        "from pkg.everything import *\nif NEW_AMP: pass",
        "from pkg import (  # noqa: F401 (re-exported)\n    NEW_AMP,\n)\nif NEW_AMP: pass",
        "from ..env import NEW_AMP\nif NEW_AMP: pass",
        "from .. import env\nif env.NEW_AMP: pass",
        "from inner.flags import RENAMED\nif RENAMED: pass",
    ],
)
def test_flag_in_another_module(empty: Repo, use: str) -> None:
    empty.add(
        {
            "src/pkg/__init__.py": "from .env import NEW_AMP\n",
            "src/pkg/env.py": 'import torch\nNEW_AMP = torch.__version__ >= "2.4"\n',
            "src/pkg/everything.py": "from pkg.env import *\n",
            "src/pkg/inner/__init__.py": "",
            "src/pkg/inner/flags.py": "from pkg import NEW_AMP as RENAMED\n",
            "src/pkg/ops/use.py": use,
            "src/pkg/ops/unrelated.py": "from vendor import NEW_AMP\nif NEW_AMP: pass\n",
        }
    )
    assert empty.checks("src/pkg/ops") == [(use.count("\n") + 1, "torch", "2.4")]


def test_macro_from_another_header_folds_only_where_it_is_included(empty: Repo) -> None:
    use = "#if HAS_X\nint a;\n#endif\n"
    empty.add(
        {
            "inc/has.h": (
                "#ifndef HAS_H\n#define HAS_H\n#define HAS_X (TORCH_VERSION_MAJOR >= OLDEST)\n"
                '#include "limits.h"\n#endif\n'
            ),
            "inc/limits.h": "#define OLDEST 2\n",
            "inc/all.h": '#include "has.h"\n',
            "with.cu": "#include <inc/all.h>\n" + use,
            "without.cu": "// no include\n" + use,
        }
    )
    assert empty.actions("with.cu", "--min", "2.13") == [(2, "remove")]
    assert empty.actions("without.cu", "--min", "2.13") == [(2, "manual")]


def test_settings_teach_subjects_helpers_values_and_ordinals(empty: Repo) -> None:
    empty.add(
        {
            "compat-lint.toml": """
            subjects = ["torch", "cuda", "cann", "python", "torch-abi"]
            helpers = { "vendor.at_least" = "torch >=", "vendor.is_version" = "torch" }

            [subject.cann]
            parts = 4
            python = { "cann.version()" = "text" }
            cpp = { CANN_VERSION = "major*1000000 + minor*10000 + patch*100 + build" }

            [subject.cuda.python]
            "build.nvcc_version()" = "parsed"

            [subject.torch]
            cpp = { THIS_REL = "ordinal" }
            ordinals = { REL_2_7 = "2.7", REL_LAST = "last" }
        """,
            "build.py": (
                "import subprocess\ndef nvcc_version():\n    return subprocess.run('nvcc')\n"
            ),
            "a.py": """
            import sys, cann, vendor
            from packaging.version import Version
            from build import nvcc_version
            a = vendor.at_least(2, 7)
            b = vendor.is_version("<", "2.14")
            c = Version(cann.version()) >= Version("8.1.0.3")
            d = nvcc_version() >= Version("12.8")
            e = sys.version_info >= (3, 12)
        """,
            "b.h": """
            #define IN_RANGE(a, b) (THIS_REL >= (a) && THIS_REL <= (b))
            #if IN_RANGE(REL_2_7, REL_LAST)
            #endif
            #if CANN_VERSION >= 8010003 && TORCH_FEATURE_VERSION >= TORCH_VERSION_2_9_0
            #endif
        """,
        }
    )
    assert empty.checks("a.py") == [
        (4, "torch", "2.7"),
        (5, "torch", "2.14"),
        (6, "cann", "8.1.0.3"),
        (7, "cuda", "12.8"),
        (8, "python", "3.12"),
    ]
    assert empty.checks("b.h")[1:] == [
        (2, "torch", "2.7"),
        (4, "cann", "8.1.0.3"),
        (4, "torch-abi", "2.9"),
    ]
    assert empty.actions("a.py", "--min", "2.13") == [(4, "remove")]
    assert empty.actions("b.h", "--min", "2.13") == [(2, "remove")]


def test_list_explains_a_check(repo: Repo) -> None:
    repo.add(
        {
            "a.py": (
                "from demo._compat.version import CURRENT_VERSION as V\n"
                "NEW = (2, 14) <= V < (3, 0)\nif NEW: pass\n"
            )
        }
    )
    (check,) = repo.json("list", "a.py:3")["checks"]
    assert check["true_on"] == "torch >= 2.14, < 3.0"
    assert [link["name"] for link in check["via"]] == [
        "NEW",
        "CURRENT_VERSION",
        "_parse",
        "torch.__version__",
    ]


def test_a_subpackage_named_like_the_subject(empty: Repo) -> None:
    text = 'from torch import __version__ as v\nold = v < "2.4"\n'
    empty.add({"pkg/__init__.py": "", "pkg/torch/__init__.py": text})
    assert empty.checks() == [(2, "torch", "2.4")]


@pytest.mark.parametrize(
    ("arguments", "threshold", "actions"),
    [
        ('"2.4"', ["2.4"], ["remove"]),
        ("2, 4", ["2.4"], ["remove"]),
        ('torch.__version__, "2.4"', ["2.4"], ["remove"]),
        ('"torch", "<2.4"', ["2.4"], ["remove"]),
        ('"2.4", strict=True', ["2.4"], ["manual"]),
        ('running(), "2.4"', ["2.4"], ["manual"]),
        ('"2.4", "2.20"', [None], []),
        ('numpy.__version__, "2.4"', [], []),
        ('"numpy", "2.4"', [], []),
    ],
)
def test_a_taught_helper_is_pruned_only_if_every_argument_is_explained(
    empty: Repo, arguments: str, threshold: list[str | None], actions: list[str]
) -> None:
    empty.add(
        {
            "compat-lint.toml": 'helpers = { "vendor.needs" = "torch >=" }',
            "a.py": f"import numpy, torch, vendor\nif vendor.needs({arguments}): f()\n",
        }
    )
    assert [check[2] for check in empty.checks()] == threshold
    assert [action for _, action in empty.actions("--min", "2.13")] == actions
