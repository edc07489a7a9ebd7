"""Monorepos, renames, hooks, and what a finding says when it need not say more."""

import json
import os
import subprocess
import sys

import pytest

from tests.harness import Repo

CHECK = 'import torch\nx = 1 if torch.__version__ >= "2.4" else 0\n'


def messages(repo: Repo, *args: str) -> list[tuple[str, str]]:
    return [(f["rule"], f["message"]) for f in repo.json("check", *args)["findings"]]


def test_each_path_is_judged_under_its_own_settings(empty: Repo) -> None:
    select = 'select = ["stale-branch"]\nmin-supported = "{}"\n'.format
    empty.add({"compat-lint.toml": 'select = ["check-outside-compat"]\n', "a.py": CHECK})
    for name, floor in (("new", "2.13"), ("old", "2.1")):
        empty.add({f"{name}/compat-lint.toml": select(floor), f"{name}/a.py": CHECK})
    expected = [("new/a.py", 2, "stale-branch"), ("a.py", 2, "check-outside-compat")]
    assert empty.findings("old/a.py", "new/a.py", "a.py") == expected
    assert empty.findings("old/a.py", "new/a.py", "compat-lint.toml") == expected


def test_a_file_whose_name_starts_with_a_dash(empty: Repo) -> None:
    assert empty.add({"-a.py": CHECK}).findings("-a.py") == [("-a.py", 2, "check-outside-compat")]


@pytest.mark.skipif(not os.path.isdir("/proc/self"), reason="needs /proc")
def test_batches_of_pre_commit_print_a_finding_once(empty: Repo, tmp_path) -> None:
    empty.add({"compat-lint.toml": "", "a.py": CHECK})
    command = sys.executable, "-m", "compat_lint", "check", "--format=concise"
    env = os.environ | {"PRE_COMMIT": "1", "TMPDIR": str(tmp_path)}
    runs = [
        subprocess.run([*command, name], env=env, capture_output=True, text=True, check=False)
        for name in ("compat-lint.toml", "a.py")
    ]
    assert [(run.returncode, run.stdout.count("a.py:2")) for run in runs] == [(1, 1), (1, 0)]


def test_a_dead_line_gets_no_advice_on_how_to_rewrite_it(empty: Repo) -> None:
    empty.add({"a.py": CHECK.replace(">=", ">")})
    assert [rule for rule, _ in messages(empty, "--min=2.0")] == [
        "boundary-slip",
        "check-outside-compat",
    ]
    outside, stale = messages(empty, "--min=2.13")
    assert (outside[1].partition("; ")[2], stale[0]) == (
        "it is outdated, so it can go",
        "stale-branch",
    )


def test_a_use_of_a_predicate_is_told_to_become_a_wrapper(repo: Repo) -> None:
    flag = "import torch\nNEW = torch.__version__ >= '2.14'\n"
    repo.add(
        {"demo/_compat/flags.py": flag, "demo/a.py": "from ._compat.flags import NEW\nprint(NEW)\n"}
    )
    assert [message.partition("; ")[2] for _, message in messages(repo)] == [
        "add `COMPAT(>= 2.14): why` and `CAN REMOVE when MIN_SUPPORTED >= (2, 14)`",
        "it tests `NEW`, so put both cases behind a wrapper beside that",
    ]


def test_the_chart_has_the_floor_after_a_release_whose_nightlies_differ(empty: Repo) -> None:
    floors = empty.add({"a.py": CHECK}).json("list", "--min=2.2")["floors"]
    assert [(step["floor"], step["checks"]) for step in floors] == [("2.5", 1)]


def test_the_baseline_follows_a_renamed_file_but_not_a_copy(empty: Repo) -> None:
    empty.add({"a.py": CHECK}).run("check", "--update-baseline")
    assert empty.add({"b.py": CHECK}).findings() == [("b.py", 2, "check-outside-compat")]
    (empty.root / "a.py").unlink()
    assert (empty.findings(), empty.findings("b.py")) == ([], [])
    empty.run("check", "b.py", "--update-baseline")
    entries = json.loads(empty.read("compat-lint-baseline.json"))["entries"]
    assert [entry["path"] for entry in entries] == ["b.py"]


def test_a_github_annotation_has_its_place_and_is_utf_8(empty: Repo) -> None:
    empty.add({"算子.py": CHECK})
    command = sys.executable, "-m", "compat_lint", "check", "--format=github"
    env = os.environ | {"PYTHONIOENCODING": "ascii"}
    output = subprocess.run(command, env=env, capture_output=True, check=False).stdout.decode()
    assert "::算子.py:2:10: check-outside-compat a check of" in output


def test_sarif_doubles_braces(empty: Repo) -> None:
    empty.add({"a.py": "x = 1  # compat-lint: ignore[{0}]\n"})
    (result,) = json.loads(empty.run("check", "--format=sarif").out)["runs"][0]["results"]
    assert "'{{0}}'" in result["message"]["text"]


def test_a_patch_from_a_subfolder_says_where_to_apply_it(empty: Repo) -> None:
    empty.add({"compat-lint.toml": "", "a.py": CHECK, "docs/index.md": ""})
    result = empty.run("prune", "..", "--min=2.13", "--diff", folder="docs")
    assert f"the patch has paths from {empty.root}, so apply it there" in result.err
    assert "apply it there" not in empty.run("prune", "--min=2.13", "--diff").err
