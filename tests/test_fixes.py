"""`check --fix`, and the edits that the machine formats carry."""

import json
import subprocess

import pytest

from compat_lint.source import Source
from tests.harness import Repo
from tests.oracle import run_python

HEAD = 'import torch\nV = tuple(int(p) for p in torch.__version__.split(".")[:2])\n'
PARTS = 'import torch\nmajor, minor = map(int, torch.__version__.split(".")[:2])\n'
FILE = "lib/_compat/a.py"
FORMS = [lambda text: text, lambda text: "\ufeff" + text.replace("\n", "\r\n")]
BEFORE = f"""{HEAD}\
# COMPAT(>= 2.4): 改名
# CAN REMOVE when MIN_SUPPORTED >= (2, 4)
A = "new" if V >= (2, 4) else "old"


def f():
    # COMPAT(>= 2.14): renamed,
    #   and moved
    return "newer" if V >= (2, 14) else "new"


# compat-lint: ignore[stale-branch] no longer needed
C = 1  # compat-lint: ignore[stale-branch] why  # noqa: E501
D = 1  # note  # compat-lint: ignore[stale-branch]
E = V >= (2, 15)  # compat-lint: ignore[stale-branch, missing-annotation] why
"""
AFTER = f"""{HEAD}\
A = "new"


def f():
    # COMPAT(>= 2.14): renamed,
    #   and moved
    # CAN REMOVE when MIN_SUPPORTED >= (2, 14)
    return "newer" if V >= (2, 14) else "new"


C = 1  # noqa: E501
D = 1  # note
E = V >= (2, 15)  # compat-lint: ignore[missing-annotation] why
"""


@pytest.fixture
def faulty(empty: Repo) -> Repo:
    return empty.add({"compat-lint.toml": 'min-supported = "2.13"\n', FILE: BEFORE})


@pytest.mark.parametrize("form", FORMS)
def test_safe_fixes(faulty: Repo, form) -> None:
    faulty.add({FILE: form(BEFORE)})
    assert faulty.run("check").out.endswith("--fix can take on 6 of them.\n")
    result = faulty.run("check", "--fix")
    assert (result.code, result.err.splitlines()[-1]) == (0, "Fixed 6 findings in 1 file.")
    assert faulty.read(FILE) == form(AFTER)


def test_diff_changes_nothing_and_applies(faulty: Repo) -> None:
    result = faulty.run("check", "--diff")
    assert (result.code, faulty.read(FILE)) == (1, BEFORE)
    subprocess.run(["git", "apply"], input=result.data, check=True)
    assert (faulty.read(FILE), faulty.run("check", "--diff").code) == (AFTER, 0)


def test_only_what_is_reported_is_fixed(faulty: Repo) -> None:
    faulty.run("check", "--fix", "--select", "missing-can-remove")
    assert '"old"' in faulty.read(FILE)
    faulty.run("check", "--update-baseline")
    before = faulty.snapshot()
    assert (faulty.run("check", "--fix").code, faulty.snapshot()) == (0, before)


def applied(text: str, edits: list[tuple[int, int, int, int, str]]) -> str:
    starts = Source(text).starts
    for line, column, end_line, end_column, new in sorted(set(edits), reverse=True):
        start, end = starts[line - 1] + column - 1, starts[end_line - 1] + end_column - 1
        text = text[:start] + new + text[end:]
    return text


def test_the_formats_carry_the_same_edits(faulty: Repo) -> None:
    fixes = [finding["fix"] for finding in faulty.json("check")["findings"]]
    assert {fix["applicability"] for fix in fixes} == {"safe"}
    assert applied(BEFORE, [(*e.values(),) for fix in fixes for e in fix["edits"]]) == AFTER
    results = json.loads(faulty.run("check", "--format", "sarif").out)["runs"][0]["results"]
    changes = (change for result in results for change in result["fixes"][0]["artifactChanges"])
    parts = (part for change in changes for part in change["replacements"])
    edits = [(*part["deletedRegion"].values(), part["insertedContent"]["text"]) for part in parts]
    assert applied(BEFORE, edits) == AFTER
    entries = map(json.loads, faulty.run("check", "--format", "lintrunner").out.splitlines())
    texts = [(entry["original"], entry["replacement"]) for entry in entries if "original" in entry]
    assert (texts, faulty.read(FILE)) == ([(BEFORE, AFTER)], BEFORE)


PAIR = 'tuple(map(int, torch.__version__.split(".")[:2]))'
TORCH = "TORCH_VERSION_MAJOR", "TORCH_VERSION_MINOR"
COMPARISONS = [
    ("a.py", "major >= 2 and minor >= 4", "(major, minor) >= (2, 4)"),
    ("a.py", "major < 2 or minor < 4", "(major, minor) < (2, 4)"),
    ("a.py", "major * 10 + minor >= 30", "(major, minor) >= (3, 0)"),
    ("a.py", 'str(torch.__version__) >= "2.4"', f"{PAIR} >= (2, 4)"),
    ("a.py", 'str(torch.__version__) >= "2.4.1"', 'torch.__version__ >= "2.4.1"'),
    ("a.py", "float(torch.__version__[:3]) > 2.4", f"{PAIR} >= (2, 5)"),
    ("a.py", 'torch.__version__ <= "2.14"', 'torch.__version__ < "2.15"'),
    ("a.py", 'torch.__version__ == "2.14.0"', f"{PAIR} == (2, 14)"),
    ("a.py", "(major, minor) >= (2, 14, 0)", "(major, minor) >= (2, 14)"),
    ("a.py", '"2.4" in torch.__version__', '"2.4" in torch.__version__'),
    ("a.cpp", "{} >= 2 && {} >= 4".format(*TORCH),
     "{0} > 2 || ({0} == 2 && {1} >= 4)".format(*TORCH)),
    ("a.cmake", "CUDAToolkit_VERSION VERSION_GREATER 12.4",
     "CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.5"),
    ("a.cmake", 'CUDAToolkit_VERSION STRLESS "9.0"', 'CUDAToolkit_VERSION VERSION_LESS "9.0"'),
]  # fmt: skip
AROUND = {
    "a.py": PARTS + "print({})\n",
    "a.cpp": "#include <torch/version.h>\n#if {}\n#endif\n",
    "a.cmake": "find_package(CUDAToolkit REQUIRED)\nif({})\nendif()\n",
}


@pytest.mark.parametrize(("path", "old", "new"), COMPARISONS)
def test_a_wrong_comparison_is_mended_only_on_request(
    empty: Repo, path: str, old: str, new: str
) -> None:
    command = "check", "--min=2.0", "--ignore=check-outside-compat", "--fix"
    empty.add({path: AROUND[path].format(old)}).run(*command)
    assert empty.read(path) == AROUND[path].format(old)
    result = empty.run(*command, "--unsafe-fixes", "--strict")
    assert (empty.read(path), result.code) == (AROUND[path].format(new), int(old == new))


def test_a_guard_is_raised_unless_it_is_suppressed(empty: Repo) -> None:
    kept = "assert V >= (2, 3)  # compat-lint: ignore[outdated-guard] a fork\n"
    empty.add({"a.py": f'{HEAD}assert V >= (2, 4), "needs 2.4"\n{kept}'})
    assert "--fix --unsafe-fixes can take on 1" in empty.run("check", "--min=2.13").out
    empty.run("check", "--min=2.13", "--fix", "--unsafe-fixes")
    assert empty.read("a.py") == f'{HEAD}assert V >= (2, 13), "needs 2.13"\n{kept}'


SWITCH = """\
from ._compat.version import CURRENT_VERSION

if CURRENT_VERSION < (2, 14):
    from .old import cut
else:
    from math import floor as cut

print(cut(1.5))
"""


def test_a_switch_between_imports_moves_into_compat(repo: Repo) -> None:
    repo.add({"demo/ops.py": SWITCH, "demo/old.py": "cut = round\n"})
    patch = repo.run("check", "--diff", "--unsafe-fixes").out
    assert "--- /dev/null\n+++ b/demo/_compat/ops_imports.py\n" in patch
    assert repo.run("check", "--fix", "--unsafe-fixes", "--strict").code == 0
    assert (
        repo.read("demo/ops.py") == "from demo._compat.ops_imports import cut\n\nprint(cut(1.5))\n"
    )
    assert repo.read("demo/_compat/ops_imports.py").endswith(
        "from demo._compat.version import CURRENT_VERSION\n\n"
        "# COMPAT(>= 2.14): math.floor in place of demo.old.cut\n"
        "# CAN REMOVE when MIN_SUPPORTED >= (2, 14)\n"
        "if CURRENT_VERSION < (2, 14):\n    from demo.old import cut\n"
        'else:\n    from math import floor as cut\n\n__all__ = ["cut"]\n'
    )


def test_the_mended_comparison_is_right_where_the_old_one_was_wrong(empty: Repo) -> None:
    code = f"{PARTS}from probe import log\nlog(major >= 2 and minor >= 4)\n"
    empty.add({"a.py": code}).run("check", "--fix", "--unsafe-fixes")
    results = [run_python(text, "3.0.0") for text in (code, empty.read("a.py"))]
    assert results == [["False"], ["True"]]
