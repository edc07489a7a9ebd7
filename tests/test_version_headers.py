"""Only a header that is sure to define a version macro supports a proof."""

import sysconfig
from pathlib import Path

import pytest

from compat_lint.config import subjects, toml
from compat_lint.prove.cpp.version_headers import SURE_HEADERS
from tests.harness import Repo
from tools.cpp.version_headers import defined_by

FLOORS = {"torch": "2.13", "cuda": "11.8", "rocm": "6.0", "python": "3.10", "cann": "8.0"}
TESTS = {
    "torch": "TORCH_VERSION_MAJOR >= 2",
    "cuda": "CUDART_VERSION >= 11000",
    "rocm": "ROCM_VERSION >= 50700",
    "python": "PY_VERSION_HEX >= 0x03080000",
    "cann": "CANN_MAJOR >= 7",
}


def is_pruned(repo: Repo, subject: str, header: str, path: str, settings: str = "") -> bool:
    text = f"#include <{header}>\n#if {TESTS[subject]}\nint newer;\n#else\nint older;\n#endif\n"
    repo.add({path: text, "compat-lint.toml": f'always-present = ["{subject}"]\n{settings}'})
    floor = "--min", f"{subject}={FLOORS[subject]}"
    is_stale = bool(repo.findings(*floor, "--select", "stale-branch"))
    assert repo.run("prune", *floor, "--write").code == 0
    assert is_stale == ("older" not in repo.read(path))
    return is_stale


@pytest.mark.parametrize(
    ("subject", "header", "path", "expected"),
    [
        ("torch", "torch/extension.h", "a.cpp", True),
        ("torch", "torch/headeronly/version.h", "a.cpp", True),
        ("torch", "torch/library.h", "a.cpp", False),
        ("torch", "torch/script.h", "a.cpp", False),
        ("torch", "torch/types.h", "a.cu", False),
        ("cuda", "cuda_runtime.h", "a.cpp", True),
        ("cuda", "ATen/cuda/CUDAContext.h", "a.cpp", True),
        ("cuda", "ATen/ATen.h", "a.cpp", False),
        ("cuda", "cuda_fp16.h", "a.cpp", False),
        ("cuda", "cuda_fp16.h", "a.cu", True),
        ("rocm", "torch/extension.h", "a.cpp", False),
        ("python", "pybind11/pybind11.h", "a.cpp", True),
        ("python", "vector", "a.cpp", False),
    ],
)
def test_built_in_subjects(
    empty: Repo, subject: str, header: str, path: str, expected: bool
) -> None:
    assert is_pruned(empty, subject, header, path) == expected


@pytest.mark.parametrize(
    ("header", "expected"), [("acl/version.h", True), ("acl/other.h", False), ("vector", False)]
)
def test_a_subject_of_the_project(empty: Repo, header: str, expected: bool) -> None:
    settings = """
        [subject.cann]
        cpp = { CANN_MAJOR = "major" }
        headers = { "acl/version.h" = ["CANN_*"], "acl/*" = ["CANN_*"] }
    """
    assert is_pruned(empty, "cann", header, "a.cpp", settings) == expected


def test_the_settings_can_vouch_for_a_header_of_a_built_in_subject(empty: Repo) -> None:
    settings = '[subject.cuda.headers]\n"cuda_fp16.h" = ["CUDART_VERSION"]\n'
    assert is_pruned(empty, "cuda", "cuda_fp16.h", "a.cpp", settings)


def test_the_header_that_init_includes_is_sure() -> None:
    sure = toml.read(SURE_HEADERS)
    for subject in subjects.load({}, "").values():
        assert not subject.header or subject.cpp.keys() & sure[subject.header]


def test_the_tool_follows_includes_and_conditions(tmp_path: Path) -> None:
    (tmp_path / "yes.h").write_text("#include <absent.h>\n#include <patchlevel.h>\n")
    (tmp_path / "no.h").write_text("#ifdef WITH_PYTHON\n#include <patchlevel.h>\n#endif\n")
    paths = [tmp_path, Path(sysconfig.get_path("include"))]
    assert "PY_VERSION_HEX" in defined_by("yes.h", paths)
    assert defined_by("no.h", paths) == set()
