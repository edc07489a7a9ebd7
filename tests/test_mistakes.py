"""The rules that find wrong checks name a version on which the check goes wrong."""

import pytest

from tests.harness import Repo

SELECT = ("--select", "split-comparison,lossy-comparison,boundary-slip,unreachable-branch")
HEAD = """\
import torch, triton
from packaging.version import Version
major, minor = pair = Version(torch.__version__).release[:2]
"""


def found(repo: Repo, name: str, text: str) -> list[tuple[int, str, str]]:
    findings = repo.add({name: text}).json("check", *SELECT)["findings"]
    return [(finding["line"], finding["rule"], finding["message"]) for finding in findings]


@pytest.mark.parametrize(
    ("check", "rule", "words"),
    [
        (
            "major >= 2 and minor >= 4",
            "split-comparison",
            "false on 3.0; write `(major, minor) >= (2, 4)`",
        ),
        (
            "major <= 2 and minor < 4",
            "split-comparison",
            "false on 1.4; write `(major, minor) < (2, 4)`",
        ),
        ('str(torch.__version__) >= "2.9"', "lossy-comparison", "false on 2.10"),
        ('triton.__version__ >= "3.10"', "lossy-comparison", "true on 3.2"),
        ("float(triton.__version__[:3]) >= 3.2", "lossy-comparison", "false on 3.10"),
        ('torch.__version__.startswith("2.1")', "lossy-comparison", "true on 2.10"),
        ('torch.__version__.split(".")[1] >= "4"', "lossy-comparison", ".10"),
        ("int(torch.__version__[2]) >= 4", "lossy-comparison", ".10"),
        ("Version(torch.__version__) >= Version(str(2.10))", "lossy-comparison", "means 2.1;"),
        ('torch.__version__ <= "2.8"', "boundary-slip", "write `< 2.9`"),
        ('torch.__version__ > "2.8"', "boundary-slip", "write `>= 2.9`"),
        ('torch.__version__ == "2.8.0"', "boundary-slip", "false on 2.8.0+cpu"),
        ("pair >= (2, 8, 0)", "boundary-slip", "false on 2.8.0"),
    ],
)
def test_wrong(empty: Repo, check: str, rule: str, words: str) -> None:
    ((line, name, message),) = found(empty, "a.py", f"{HEAD}x = {check}\n")
    assert (line, name) == (4, rule)
    assert words in message


@pytest.mark.parametrize(
    "check",
    [
        "major > 2 or (major == 2 and minor >= 4)",
        "major == 2 and minor == 7",
        "pair > (2, 8)",
        "pair == (2, 8)",
        'torch.__version__ >= "2.9"',
        'torch.__version__.startswith("2.7.")',
        'torch.__version__.split(".")[:2] == ["2", "7"]',
    ],
)
def test_right(empty: Repo, check: str) -> None:
    assert found(empty, "a.py", f"{HEAD}x = {check}\n") == []
    assert len(empty.checks()) == 1


def test_a_faulty_helper_is_reported_once_where_it_is_written(empty: Repo) -> None:
    helpers = (
        "def text(v):\n    return str(torch.__version__) >= v\n"
        "def split(a, b):\n    return major >= a and minor >= b\n"
    )
    uses = 'a = text("2.4")\nb = text("2.9")\nc = split(2, 4)\nif c or split(2, 5): pass\n'
    results = found(empty, "a.py", HEAD + helpers + uses)
    assert [result[:2] for result in results] == [(5, "lossy-comparison"), (7, "split-comparison")]


def test_a_faulty_macro_is_reported_once_where_it_is_written(empty: Repo) -> None:
    text = "#define GE(a, b) (__CUDACC_VER_MAJOR__ >= (a) && __CUDACC_VER_MINOR__ >= (b))\n"
    text += "#if GE(12, 5)\n#elif GE(11, 8)\n#endif\n"
    assert [result[:2] for result in found(empty, "a.cu", text)] == [(1, "split-comparison")]


def test_an_enclosing_check_can_pin_the_major(empty: Repo) -> None:
    text = "#if __CUDACC_VER_MAJOR__ {} 12\n#if __CUDACC_VER_MINOR__ >= 5\n#endif\n#endif\n"
    assert found(empty, "a.cu", text.format("==")) == []
    assert [result[:2] for result in found(empty, "a.cu", text.format(">="))] == [
        (2, "split-comparison")
    ]


LADDERS = {
    "returns": "def f():\n    if pair >= {}:\n        return 1\n    if pair >= {}: return 2\n",
    "ternaries": "x = (\n    1 if pair >= {} else\n\n    2 if pair >= {} else 3\n)\n",
    "else": "if pair >= {}:\n    pass\nelse:\n    if pair >= {}:\n        pass\n",
}


@pytest.mark.parametrize("ladder", LADDERS.values(), ids=list(LADDERS))
def test_a_ladder_without_elif(empty: Repo, ladder: str) -> None:
    assert found(empty, "a.py", HEAD + ladder.format((2, 14), (2, 8))) == []
    ((line, rule, message),) = found(empty, "a.py", HEAD + ladder.format((2, 8), (2, 14)))
    assert (line, rule) == (7, "unreachable-branch")
    assert "even on 2.14" in message


def test_a_guard_is_no_arm_of_the_ladder_after_it(empty: Repo) -> None:
    text = "if pair < (2, 8):\n    raise ImportError\nif pair < (2, 4):\n    pass\n"
    assert found(empty, "a.py", HEAD + text) == []
