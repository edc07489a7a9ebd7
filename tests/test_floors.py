"""Whose floor a declaration is, and how `prune` raises it."""

import pytest

from tests.harness import IMPORT, Repo

WRITE = ("prune", "--min", "2.14", "--write")
DEAD = IMPORT + "if CURRENT_VERSION < (2, 14):\n    print(1)\nprint()\n"
READS = "import torch\nV = tuple(map(int, torch.__version__.split('.')[:2]))\n"


def test_the_floor_is_raised_everywhere_and_never_lowered(repo: Repo) -> None:
    project = (
        "[project]\r\ndependencies = [\r\n  'torch>=2.13.0,<3',  # ours\r\n]\r\n"
        '[tool.compat-lint]\r\nmin-supported = { torch = "2.13" }\r\n'
    )
    repo.add({"pyproject.toml": project, "version.txt": "2.15.0\n2.13.1  # old\n", "a.py": DEAD})
    before = repo.snapshot()
    repo.run("prune", "--min", "2.12", "--write")
    assert repo.snapshot() == before
    repo.run("prune", "a.py", *WRITE[1:])
    assert repo.snapshot() == before | {"a.py": b"print()\n"}
    repo.run(*WRITE)
    assert repo.read("pyproject.toml") == project.replace("2.13", "2.14")
    assert repo.read("version.txt") == "2.15.0\n2.14.0\n"
    assert "= (2, 14)" in repo.read("demo/_compat/version.py")
    assert "MINOR 14" in repo.read("demo/csrc/_compat/version.h")


@pytest.mark.parametrize(
    ("old", "floor", "new"),
    [
        ("torch>2.11, <3", "2.13", "torch>=2.13, <3"),
        (
            "torch[opt]>=2.11.0a0; os_name == 'posix'",
            "2.13",
            "torch[opt]>=2.13.0a0; os_name == 'posix'",
        ),
        ("torch~=2.11", "2.13", "torch~=2.13"),
        ("torch~=2.11", "2.13.1", "torch>=2.13.1,<3"),
        ("torch==2.*", "2.13", "torch>=2.13,==2.*"),
        ("torch~=2.11.0", "2.13", None),
        ("torch~=2.11", "3.0", None),
        ("torch==2.11.0", "2.13", None),
        ("torch>=2.11,!=2.13.0", "2.13", None),
        ("torch>=2.11,<=2.12", "2.13", None),
    ],
)
def test_a_bound_keeps_its_upper_end_and_admits_the_floor(
    empty: Repo, old: str, floor: str, new: str | None
) -> None:
    project = '[project]\ndependencies = ["{}"]\n'
    report = empty.add({"pyproject.toml": project.format(old)}).json(
        "prune", "--min", floor, "--write"
    )
    assert empty.read("pyproject.toml") == project.format(new or old)
    assert [old in left["message"] for left in report["leftovers"]] == [True] * (new is None)


@pytest.mark.parametrize(
    ("path", "text", "is_raised"),
    [
        ("_compat/limits.py", "MIN_SUPPORTED = (2, 6)\n", False),
        ("_compat/version.py", "MIN_SUPPORTED = (2, 6)\n", True),
        (
            "_compat/version.py",
            "MIN_SUPPORTED = (2, 6)\ndef ok(v): return v >= MIN_SUPPORTED\n",
            False,
        ),
        ("_compat/limits.py", READS + "MIN_SUPPORTED = (2, 6)\n", True),
        (
            "_compat/nccl.h",
            "#define NCCL_MIN_SUPPORTED_MAJOR 2\n#define NCCL_MIN_SUPPORTED_MINOR 6\n",
            False,
        ),
        (
            "_compat/any.h",
            "#define TORCH_MIN_SUPPORTED_MAJOR 2\n#define TORCH_MIN_SUPPORTED_MINOR 6\n",
            True,
        ),
    ],
)
def test_a_constant_is_a_floor_only_by_evidence(
    empty: Repo, path: str, text: str, is_raised: bool
) -> None:
    result = empty.add({path: text}).run(*WRITE)
    assert empty.read(path) == (text.replace("6", "14") if is_raised else text)
    assert ("is no subject's floor" in result.err) == (not is_raised)


def test_a_floor_belongs_to_the_version_that_it_is_compared_with(empty: Repo) -> None:
    guard = READS + "from _compat.limits import MIN_SUPPORTED\nassert V >= MIN_SUPPORTED\n"
    empty.add({"_compat/limits.py": "MIN_SUPPORTED = (2, 6)\n", "a.py": guard}).run(*WRITE)
    assert empty.read("_compat/limits.py") == "MIN_SUPPORTED = (2, 14)\n"


def test_a_nested_project_has_its_own_floor(empty: Repo) -> None:
    code = READS + "a = 1 if V >= (2, 4) else 0\nb = 1 if V >= (2, 10) else 0\n"
    empty.add(
        {
            "compat-lint.toml": "",
            "a.py": code,
            "old/a.py": code,
            "old/compat-lint.toml": 'min-supported = "2.4"',
        }
    )
    assert empty.findings("--min", "2.13", "--select", "stale-branch") == [
        ("a.py", 3, "stale-branch"),
        ("a.py", 4, "stale-branch"),
        ("old/a.py", 3, "stale-branch"),
    ]
    empty.run(*WRITE)
    assert empty.read("old/a.py") == READS + "a = 1\nb = 1 if V >= (2, 10) else 0\n"
    assert empty.read("old/compat-lint.toml") == 'min-supported = "2.4"'


@pytest.mark.parametrize(("flags", "count"), [((), 1), (("--released-only",), 0)])
def test_a_guard_that_now_rejects_nightlies_is_reported(
    empty: Repo, flags: tuple[str, ...], count: int
) -> None:
    text = "import torch\nCURRENT_VERSION = torch.__version__\n"
    text += "MIN_SUPPORTED = (2, 6)\nassert CURRENT_VERSION >= MIN_SUPPORTED\n"
    left = empty.add({"_compat/version.py": text}).json(*WRITE, *flags)["leftovers"]
    assert [(entry["line"], "nightlies of 2.14" in entry["message"]) for entry in left] == [
        (4, True)
    ] * count


def test_an_unnamed_floor_is_not_for_a_subject_whose_checks_are_far_from_it(empty: Repo) -> None:
    """After the CUDA checks are pruned, torch has the most, and 12.4 would empty it too."""
    cuda = "#if defined(CUDA_VERSION) && CUDA_VERSION >= 12000\n#endif\n"
    empty.add({"a.cu": cuda * 2, "a.py": READS + "a = 1 if V >= (2, 14) else 0\n"})
    assert empty.run("prune", "--min", "12.4", "--write").code == 0
    once = empty.snapshot()
    result = empty.run("prune", "--min", "12.4", "--write")
    assert (result.code, empty.snapshot()) == (0, once)
