"""CMake files, with the real `cmake` as the judge of what they do."""

import json
import random
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from compat_lint.facts import Span
from compat_lint.frontends.cmake.comparisons import compare
from compat_lint.prune.validate.cmake import validate
from compat_lint.refusals import RefusedError
from compat_lint.source import Source
from compat_lint.workspace import files
from tests.generate.cmake import program
from tests.harness import FIXTURES, Repo
from tests.projects import Case, cases_in

FLOORS = ("--min", "torch=2.13", "--min", "cuda=12.4")
FIND = "find_package(CUDAToolkit REQUIRED)"
BUILDS = (
    "-DCUDA=12.4.0 -DTORCH=2.13.0 -DA=1",
    "-DCUDA=12.4.131 -DTORCH=2.13.1 -DB=1",
    "-DCUDA=12.10.3 -DTORCH=2.14.0 -DA=1 -DB=1",
    "-DCUDA=13.0.48 -DTORCH=3.0.0",
    "-DTORCH=2.13.0",
)
CASES = list(cases_in(FIXTURES / "cmake/cases.txt"))
needs_cmake = pytest.mark.skipif(not shutil.which("cmake"), reason="cmake is not installed")


def spelt(text: str) -> str:
    return text.replace("$FIND", FIND).replace("$C", "CUDAToolkit_VERSION")


def behaviour(root: Path) -> list[tuple[str, int, int]]:
    """For each build: what it prints, its exit code and its count of warnings."""
    commands = (["cmake", *build.split(), "-P", FIXTURES / "cmake/run.cmake"] for build in BUILDS)
    runs = (subprocess.run(each, cwd=root, capture_output=True, text=True) for each in commands)
    return [(run.stdout, run.returncode, run.stderr.count("CMake Warning")) for run in runs]


@needs_cmake
@pytest.mark.parametrize(("mark", "newline"), [("", "\n"), ("\ufeff", "\r\n")], ids=["lf", "crlf"])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_prune(empty: Repo, case: Case, mark: str, newline: str) -> None:
    texts = {
        path: (mark * (".toml" not in path) + spelt(text).replace("\n", newline)).encode()
        for path, text in case.files.items()
    }
    old = {path: text for path, text in texts.items() if not path.endswith(".after")}
    before = behaviour(empty.add(old).root)
    assert before[0][1] == 0
    flags = (*FLOORS, *case.keys["with"])
    result = empty.run("prune", *flags, "--write", "--format", "json")
    items = json.loads(result.out)["items"]
    left = [f"{i['line']} {i['action']}: {i['reason']}" for i in items]
    left = [entry for entry in left if not re.match(r"\d+ (remove|simplify)", entry)]
    expected = case.keys["left"]
    assert len(left) == len(expected) and all(map(str.startswith, left, expected)), left
    for path in old.keys() - {"compat-lint.toml"}:
        assert empty.read(path) == texts.get(f"{path}.after", old[path]).decode()
    assert behaviour(empty.root) == before
    assert empty.run("prune", *flags, "--diff").out == ""


@needs_cmake
@pytest.mark.parametrize("seed", range(12))
def test_a_generated_program_does_the_same_after_a_prune(empty: Repo, seed: int) -> None:
    text = program(random.Random(seed))
    before = behaviour(empty.add({"CMakeLists.txt": text}).root)
    assert before[0][1] == 0
    result = empty.run("prune", *FLOORS, "--write")
    assert "the edit was dropped" not in result.out
    assert empty.read("CMakeLists.txt") != text
    assert behaviour(empty.root) == before
    assert empty.run("prune", *FLOORS, "--diff").out == ""


@needs_cmake
def test_comparisons_agree_with_cmake(empty: Repo) -> None:
    texts = ["", "12", "12.4", "12.4.0", "12.4.131", "12.10", "9.0", "12.4a", "NAME", "120"]
    relations = ("LESS", "LESS_EQUAL", "EQUAL", "GREATER", "GREATER_EQUAL")
    operators = [kind + relation for kind in ("", "STR", "VERSION_") for relation in relations]
    cases = [(left, op, right) for left in texts for op in operators for right in texts]
    arms = "\nmessage(STATUS True)\nelse()\nmessage(STATUS False)\nendif()\n"
    empty.add({"CMakeLists.txt": "".join(f'if("{a}" {op} "{b}"){arms}' for a, op, b in cases)})
    assert behaviour(empty.root)[0][0].split()[1::2] == [str(compare(*case)) for case in cases]


@pytest.mark.parametrize(
    ("condition", "threshold", "rule", "words"),
    [
        ("$C VERSION_LESS 12.4", "12.4", "", ""),
        ("$C LESS 12", "12.0", "", ""),
        ("CUDA_VERSION VERSION_GREATER 12.4", "12.5", "", ""),
        ("CUDA_VERSION STREQUAL 12.4", "12.4", "", ""),
        ('$C MATCHES "^12\\\\."', "12.0", "", ""),
        ("$C VERSION_LESS ${UNKNOWN}", None, "", ""),
        ("$C VERSION_GREATER 12.4", "12.4", "boundary-slip", "`VERSION_GREATER_EQUAL 12.5`"),
        ("$C VERSION_EQUAL 12.4", "12.4", "boundary-slip", "is false on 12.4.131"),
        ("12.4 VERSION_GREATER_EQUAL $C", "12.4", "boundary-slip", "`VERSION_LESS 12.5`"),
        ('$C STRLESS "9.0"', "9.0", "lossy-comparison", "true on 10.1"),
        ("$C GREATER_EQUAL 11.8", "11.8", "lossy-comparison", "false on 11.10"),
        ('"${$C_MAJOR}${$C_MINOR}" LESS 120', "12.0", "lossy-comparison", "false on 11.10"),
        (
            "$C_MAJOR GREATER_EQUAL 11 AND $C_MINOR GREATER_EQUAL 8",
            "11.8",
            "split-comparison",
            "false on 12.0; write `VERSION_GREATER_EQUAL 11.8`",
        ),
    ],
)
def test_a_comparison(
    empty: Repo, condition: str, threshold: str | None, rule: str, words: str
) -> None:
    empty.add({"_compat/a.cmake": spelt(f"$FIND\nif({condition})\nendif()\n")})
    assert empty.checks() == [(2, "cuda", threshold)]
    findings = empty.json("check", "--min", "cuda=8.0")["findings"]
    assert [(f["rule"], words in f["message"]) for f in findings] == [(rule, True)] * bool(rule)


def test_what_only_looks_like_a_check(empty: Repo) -> None:
    text = """
        $FIND
        #[[
        if($C VERSION_LESS 11)
        ]]
        message(STATUS "if($C VERSION_LESS 11)")
        option(USE_FP8 "" ON)
        if($C VERSION_LESS 11.8)
          set(USE_FP8 OFF)
          list(APPEND ARCHS 80)
        endif()
        if(USE_FP8 OR ARCHS OR CMAKE_VERSION VERSION_LESS 3.20 OR NOT $C)
        elseif($C STREQUAL "" OR $C MATCHES "([0-9]+)" OR "$C" STREQUAL 11)
        elseif($C VERSION_EQUAL CUDA_VERSION)
        endif()
        """
    assert empty.add({"CMakeLists.txt": spelt(text)}).checks() == [(7, "cuda", "11.8")]


def test_the_groups_of_a_match_are_followed(empty: Repo) -> None:
    text = """
        if($C MATCHES "^([0-9]+)[.]([0-9]+)")
          set(SHORT ${CMAKE_MATCH_1}.${CMAKE_MATCH_2})
        endif()
        if(CMAKE_SYSTEM_VERSION MATCHES "^([0-9]+)")
          if(SHORT VERSION_LESS 12.2 OR CMAKE_MATCH_1 LESS 5)
          endif()
        endif()
        """
    assert empty.add({"CMakeLists.txt": spelt(text)}).checks() == [(5, "cuda", "12.2")]


@pytest.mark.parametrize(("present", "action"), [('"cuda"', "remove"), ("", "manual")])
def test_torch_looks_for_cuda(empty: Repo, present: str, action: str) -> None:
    text = "find_package(Torch REQUIRED)\nif($C VERSION_LESS 12)\nendif()\n$FIND\n"
    empty.add({"CMakeLists.txt": spelt(text), "compat-lint.toml": f"always-present = [{present}]"})
    assert empty.actions(*FLOORS) == [(2, action)]


def test_findings_are_warnings_and_a_minimum_is_no_floor(repo: Repo) -> None:
    text = "find_package(CUDAToolkit 12.1 REQUIRED)\nif($C VERSION_LESS 12)\nendif()\n"
    repo.add({"CMakeLists.txt": spelt(text + "if($C VERSION_LESS 11)\nendif()\n" * 3)})
    assert repo.findings() == []
    arguments = ("check", "CMakeLists.txt", "--min", "cuda=12.4")
    found = {(f["rule"], f["severity"]) for f in repo.json(*arguments)["findings"]}
    assert found == {("outdated-guard", "warning"), ("stale-branch", "warning")}
    assert (repo.run(*arguments).code, repo.run(*arguments, "--strict").code) == (0, 1)
    assert {check["language"] for check in repo.json("list", "CMakeLists.txt")["checks"]} == {
        "cmake"
    }


def test_cmake_does_not_change_the_primary_subject(empty: Repo) -> None:
    python = 'import torch\n# COMPAT(>= 2.9): why\nNEW = torch.__version__ >= "2.9"\n'
    cmake = spelt("if($C VERSION_LESS 12)\nendif()\n" * 3)
    empty.add({"_compat/a.py": python, "CMakeLists.txt": cmake})
    assert empty.run("check").code == 0


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("if($C VERSION_LESS 12)\n", "`if` has no `endif`"),
        ("if($C)\nelse()\nelse()\nendif()\n", "`else` has no `if`"),
        ('set(A "$C)\n', "never closed"),
        ("set(A ($C)\n", "`set(` is never closed"),
        ("@INIT@\nset(A $C)\n", "`@INIT@` is not a command"),
    ],
)
def test_a_broken_file_is_reported_if_it_may_hold_a_check(
    empty: Repo, text: str, reason: str
) -> None:
    empty.add({"a.cmake": spelt(text), "template.cmake": "@INIT@\n"})
    (finding,) = empty.json("check")["findings"]
    assert (finding["path"], finding["rule"]) == ("a.cmake", "unreadable-file")
    assert reason in finding["message"]


def test_the_settings_add_variables_and_exclude_files(empty: Repo) -> None:
    settings = (
        'exclude = ["old/**"]\n[subject.cann]\ncmake = { CANN_NUMBER = "major*100 + minor" }\n'
    )
    check = "if(CANN_NUMBER LESS 801)\nendif()\n"
    empty.add({"compat-lint.toml": settings, "a.cmake": check, "old/a.cmake": check})
    assert empty.checks() == [(1, "cann", "8.1")]
    empty.add({"compat-lint.toml": settings.replace("major*100 + minor", "tuple")})
    assert "cannot read CANN_NUMBER = 'tuple'" in empty.run("list").err


def test_the_cache_sees_a_change_in_another_file(
    empty: Repo, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr(files, "SETTLING_NS", -(10**9))
    check = "include(a.cmake)\nif(FOUND VERSION_LESS 12)\nendif()\n"
    empty.add({"CMakeLists.txt": check, "a.cmake": spelt("set(FOUND ${$C})\n")})
    assert empty.checks() == empty.checks() == [(2, "cuda", "12.0")]
    assert empty.add({"a.cmake": "set(FOUND 1)\n"}).checks() == []


@pytest.mark.parametrize(
    "wrong", ["a()\n", "if(B)\nb()\nendif()\n", "if(NOT B)\na()\nendif()\n", "if(B)\na()\n"]
)
def test_the_validator_rejects_a_wrong_edit(wrong: str) -> None:
    old, values = Source("if(NEW AND B)\na()\nendif()\n"), {Span(1, 4, 1, 7): True}
    validate(old, "if(B)\na()\nendif()\n", values)
    with pytest.raises(RefusedError):
        validate(old, wrong, values)
