"""How annotations are read, and what they cover."""

import pytest

from tests.harness import FIXTURES, IMPORT, INCLUDE, Repo

CHECK = "if CURRENT_VERSION >= (2, 14):\n    pass\n"


def note(version: str, mark: str = "#", indent: str = "") -> str:
    pair = version.replace(".", ", ")
    return (
        f"{indent}{mark} COMPAT(>= {version}): why\n"
        f"{indent}{mark} CAN REMOVE when MIN_SUPPORTED >= ({pair})\n"
    )


def rules(repo: Repo, text: str, name: str = "a.py") -> list[tuple[int, str]]:
    """The findings, with lines counted from the start of the text."""
    head = IMPORT if name.endswith(".py") else INCLUDE
    return [
        (line - 1, rule)
        for _, line, rule in repo.add({f"demo/_compat/{name}": head + text}).findings()
    ]


@pytest.mark.parametrize(
    "comment",
    [
        "COMPAT(< 2.14): why\nCAN REMOVE else branch when MIN_SUPPORTED_VERSION >= 2.14.",
        "COMPAT(>=2.14.0):why\nCAN REMOVE when MIN_SUPPORTED>=(2,14): advice",
        "COMPAT(>= 2.14):\n  why, on the next line\nand prose\n\n"
        "CAN REMOVE the version branches below when\nMIN_SUPPORTED >= (2, 14)",
        "COMPAT（≥ 2.14）：上游改名\nCAN REMOVE when MIN_SUPPORTED ≥ （2，14）。",
        "COMPAT ( torch >= 2.14 ) : why\nCAN  REMOVE when MIN_SUPPORTED >=\n  (2, 14)",
        "COMPAT(> 2.13): why. CAN REMOVE when MIN_SUPPORTED >= (2, 14)",
    ],
)
@pytest.mark.parametrize("language", ["python", "cpp", "block"])
def test_forms(repo: Repo, comment: str, language: str) -> None:
    lines = comment.split("\n")
    if language == "python":
        assert rules(repo, "".join(f"# {line}\n" for line in lines) + CHECK) == []
    else:
        text = (
            "".join(f"// {line}\n" for line in lines)
            if language == "cpp"
            else "/*\n * " + "\n * ".join(lines) + "\n */\n"
        )
        assert rules(repo, text + "#if PKG_VERSION_GE(2, 14)\n#endif\n", "a.h") == []


@pytest.mark.parametrize(
    "text",
    [
        "# COMPAT(>= X.Y): <text>\n# CAN REMOVE when MIN_SUPPORTED >= (X, Y)\n",
        "# see the\n# COMPAT(< 2.14) block there.\n",
        'text = """\n# COMPAT(>= 2.14): why\n"""\n',
    ],
)
def test_not_annotations(repo: Repo, text: str) -> None:
    assert rules(repo, text) == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            note("2.14")
            + "def f():\n    a = CURRENT_VERSION >= (2, 14)\n    b = CURRENT_VERSION >= (2, 15)\n",
            [(5, "missing-annotation")],
        ),
        (
            "def f():\n"
            + note("2.14", indent="    ")
            + "    a = CURRENT_VERSION >= (2, 14)\n    b = CURRENT_VERSION < (2, 14)\n",
            [],
        ),
        (note("2.14") + CHECK + CHECK, [(5, "missing-annotation")]),
        (note("2.14") + "import os\n" + CHECK, []),
        (
            note("2.15") + "import os\n" + CHECK,
            [(1, "orphan-annotation"), (4, "missing-annotation")],
        ),
        (note("2.14") + "import os\n" + note("2.14") + CHECK, [(1, "orphan-annotation")]),
        (
            note("2.14")
            + CHECK
            + note("2.15", indent="    ")
            + "    a = CURRENT_VERSION >= (2, 15)\n",
            [],
        ),
        (
            note("2.15") + "if CURRENT_VERSION >= (2, 15):\n    pass\nel" + CHECK,
            [(5, "missing-annotation")],
        ),
        (
            note("2.15")
            + "if CURRENT_VERSION >= (2, 15):\n    pass\n"
            + note("2.14")
            + "el"
            + CHECK,
            [],
        ),
        (note("2.16") + "a = (2, 14) <= CURRENT_VERSION < (2, 16)\n", []),
        (note("2.15") + CHECK, [(1, "threshold-mismatch")]),
        (note("2.14").replace("(2, 14)", "(2, 15)") + CHECK, [(1, "threshold-mismatch")]),
        ("# COMPAT(>= 2.14):\n" + CHECK, [(1, "malformed-annotation")]),
        (note("2.14").replace("(>=", "(tourch >=") + CHECK, [(1, "malformed-annotation")]),
        (note("2.12") + "import os\n", [(1, "orphan-annotation"), (1, "stale-branch")]),
        ("def at_least(v):\n    return CURRENT_VERSION >= v\n", []),
        (
            "# compat-lint: ignore[missing-annotation, stale-branch] why\n" + CHECK,
            [(1, "unused-suppression")],
        ),
    ],
)
def test_coverage(repo: Repo, text: str, expected: list[tuple[int, str]]) -> None:
    assert rules(repo, text) == expected


def test_the_oddities_of_a_git_tree(empty: Repo) -> None:
    tree = Repo(FIXTURES / "npu_tree")
    assert tree.findings() == [
        ("npu/_compat/probe.py", 3, "stale-branch"),
        ("npu/_compat/version.py", 10, "floor-mismatch"),
        ("npu/csrc/_compat/dtype.h", 20, "missing-annotation"),
        ("npu/csrc/core/hooks.h", 2, "orphan-annotation"),
    ]
    refusal = tree.run("prune")
    assert refusal.code == 2
    assert all(
        source in refusal.err for source in ("version.txt says 2.13", "says 2.12", "says 2.11")
    )
    assert empty.add({**tree.snapshot()}).run("prune", "--min", "2.14", "--write").code == 0
    assert empty.read("npu/_compat/windows.py") == '\ufeffNAME = "new"\r\n'
    assert "VERSION_GE" not in empty.read("npu/csrc/_compat/dtype.h")
    assert "CAN REMOVE" not in empty.read("npu/csrc/_compat/dtype.h")
    assert empty.read("version.txt") == "# built every night\n2.15.0\n2.14.0\n"
    assert "floor-mismatch" not in [rule for _, _, rule in empty.findings()]
