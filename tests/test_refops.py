"""The reference library is clean, and each fault planted in it gives just its own finding."""

import json
import shutil

import pytest

from compat_lint.config.catalogue import SEVERITIES, VERIFY_RULES
from tests.harness import FIXTURES, Repo

FAKE, OP = "refops/_compat/fake.py", "core/src/ops/planted.cpp"
IMPORT = "from refops._compat.version import CURRENT_VERSION\n"


def gate(version: str, test: str) -> str:
    removal = version.rpartition(" ")[2].replace(".", ", ")
    return (
        f"# COMPAT({version}): why\n# CAN REMOVE when MIN_SUPPORTED >= ({removal})\n"
        f"if {test}:\n    pass\n"
    )


def cuda_gate(header: str, version: str, number: int) -> str:
    return (
        f"#include <{header}>\n// COMPAT(cuda >= {version}): why\n"
        f"// CAN REMOVE when MIN_SUPPORTED >= ({version.replace('.', ', ')})\n"
        f"#if CUDA_VERSION >= {number}\n#endif\n"
    )


NEW = gate(">= 2.14", "CURRENT_VERSION >= (2, 14)")
STAMP = "REFOPS_VERSION(2, 0, 0, 0);\n"
PLANTED = {
    "check-outside-compat": ("refops/planted.py", IMPORT + NEW),
    "missing-annotation": (FAKE, "x = CURRENT_VERSION >= (2, 13)\n"),
    "missing-can-remove": (FAKE, NEW.replace("CAN REMOVE", "")),
    "malformed-annotation": (FAKE, NEW.replace(">= 2.14", ">= soon")),
    "threshold-mismatch": (
        FAKE,
        NEW.replace("VERSION >=", "VERSION <=").replace("<= (2, 14)", "<= (2, 12)"),
    ),
    "orphan-annotation": (FAKE, gate(">= 2.14", "callable(list)")),
    "stale-branch": (FAKE, gate(">= 2.10", "CURRENT_VERSION >= (2, 10)")),
    "beyond-ceiling": (FAKE, gate(">= 2.15", "CURRENT_VERSION >= (2, 15)")),
    "floor-mismatch": ("version.txt", "2.10.0\n"),
    "outdated-guard": (FAKE, "assert CURRENT_VERSION >= (2, 9)\n"),
    "unreachable-branch": (FAKE, NEW + "elif CURRENT_VERSION == (2, 14):\n    pass\n"),
    "split-comparison": (
        FAKE,
        gate(">= 2.14", "CURRENT_VERSION[0] >= 2 and CURRENT_VERSION[1] >= 14"),
    ),
    "lossy-comparison": (
        FAKE,
        "import torch\n" + gate(">= 2.14", "str(torch.__version__) >= '2.14'"),
    ),
    "boundary-slip": (FAKE, gate(">= 2.14", "CURRENT_VERSION >= (2, 13, 0)")),
    "fragile-parse": (FAKE, "import torch\nA, B, C = torch.__version__.split('.')\n"),
    "bad-encoding": ("core/_compat/planted.cu", cuda_gate("cuda.h", "12.80", 12800)),
    "missing-header": ("core/_compat/planted.cu", cuda_gate("cuda_runtime.h", "12.8", 12080)),
    "missing-stamp": (OP, "int a;\n" + STAMP),
    "stamp-mismatch": (OP, STAMP.replace("2, 0", "2, 99")),
    "stale-namespace": (OP, STAMP + "int a = refops_v0::b;\n"),
    "unused-suppression": (FAKE, "# compat-lint: ignore[stale-branch] why\n"),
    "unreadable-file": ("core/src/planted.cu", "#if CUDART_VERSION > 13000\n"),
}


@pytest.fixture
def refops(empty: Repo) -> Repo:
    shutil.copytree(
        FIXTURES / "refops", empty.root, dirs_exist_ok=True, ignore=shutil.ignore_patterns("build")
    )
    return empty


def test_it_is_clean(refops: Repo) -> None:
    assert refops.findings() == []


def test_a_thorough_prune_to_the_newest_release_leaves_only_the_guards(refops: Repo) -> None:
    report = json.loads(
        refops.run("prune", "--min=2.14", "--thorough", "--write", "--format=json").out
    )
    assert {each["kind"] for each in report["leftovers"]} <= {"mention"}
    assert [each["name"] for each in report["removed"]] == [FAKE, "make_node"]
    assert b"c10::make_intrusive<Backward>(" in refops.snapshot()["refops/csrc/torch_autograd.cpp"]
    checks = json.loads(refops.run("list", "--format=json").out)["checks"]
    assert [
        c for c in checks if c["subject"] == "torch" and c["threshold"] and not c["guard"]
    ] == []
    assert refops.findings() == []


@pytest.mark.parametrize("rule", [rule for rule in SEVERITIES if rule not in VERIFY_RULES])
def test_planted_fault(refops: Repo, rule: str) -> None:
    path, text = PLANTED[rule]
    (refops.root / path).parent.mkdir(exist_ok=True)
    with (refops.root / path).open("a", encoding="utf-8") as file:
        file.write(text)
    assert [name for _, _, name in refops.findings()] == [rule]


def test_it_is_verified(refops: Repo) -> None:
    assert refops.findings(command="verify") == []


@pytest.mark.parametrize(
    ("path", "right", "wrong"),
    [
        ("fake.py", "(2, 14):", "(2, 13):"),
        ("fake.py", "(2, 14):", "(2, 15):"),
        ("compiler.py", "(2, 13):", "(2, 12):"),
        ("compiler.py", "(2, 14):", "(2, 12):"),
    ],
)
def test_a_threshold_on_the_wrong_side_is_caught(
    refops: Repo, path: str, right: str, wrong: str
) -> None:
    path = f"refops/_compat/{path}"
    refops.add({path: refops.read(path).replace(f"VERSION >= {right}", f"VERSION >= {wrong}")})
    found = refops.findings(command="verify")
    assert [(name, rule) for name, _, rule in found] == [(path, "missing-api")]
