"""Whole projects, with the command to run on each and what must come of it."""

import shlex
import subprocess
import sys

import pytest

from tests.harness import FIXTURES, Repo
from tests.projects import Case, cases_in

CASES = [case for file in sorted((FIXTURES / "commands").iterdir()) for case in cases_in(file)]
ABOUT_A_COMMAND = {"with", "do", "run", "has", "gone", "absent", "same", "says", "silent", "clean"}
# The command, its list, the fields that a case may name, and the keys for with and without.
LOOKS = (
    ("check", "findings", ("rule",), "finds", "no"),
    ("list", "checks", ("subject", "threshold"), "lists", "unlisted"),
    ("verify", "findings", ("severity",), "verify", "verified"),
)


def look(repo: Repo, case: Case) -> None:
    floors = [flag for flag in case.flags if flag.startswith("--min")]
    for command, key, fields, wanted, unwanted in LOOKS:
        if wanted in case.keys or unwanted in case.keys:
            rows = [
                {f"{entry['path']}:{entry['line']}", *(entry[field] for field in fields)}
                for entry in repo.json(command, *floors)[key]
            ]
            texts = [*case.keys[wanted], *case.keys[unwanted]]
            found = [text for text in texts if any(set(text.split()) <= row for row in rows)]
            assert found == case.keys[wanted]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case(empty: Repo, case: Case) -> None:
    keys, files = case.keys, case.files
    runs_a_command = ABOUT_A_COMMAND & keys.keys() or {"main.py", "main.cpp"} & files.keys()
    old = empty.add({path: text.encode() for path, text in files.items()}).snapshot()
    if "git" in keys:
        subprocess.run("git init -q && git add -Af", shell=True, check=True)
    look(empty, case)
    if not runs_a_command:
        return
    commands = list(map(shlex.split, keys["do"])) or [["prune", "--write", *case.flags]]
    before = case.behaviour(empty.root)
    results = [empty.run(*command) for command in commands]
    new, output = empty.snapshot(), "".join(result.out + result.err for result in results)
    assert results[-1].code == int(next(iter(keys["exit"]), 0)), output
    assert new == old or case.behaviour(empty.root) == before
    everything = b"\0".join(new.values()).decode()
    assert [text for text in keys["has"] if text not in everything] == [], everything
    assert [text for text in keys["gone"] if text in everything] == [], everything
    assert [text for text in keys["says"] if text not in output] == [], output
    assert [text for text in keys["silent"] if text in output] == [], output
    assert [path for path in keys["absent"] if path in new] == []
    if "same" in keys:
        assert {**new, "compat-lint.toml": 0} == {**old, "compat-lint.toml": 0}
    if "clean" in keys:
        ruff = "-m ruff check -q --isolated --no-cache --select F401,F821,F841"
        subprocess.run([sys.executable, *ruff.split()], check=True)
    if {"--write", "--fix"} & set(commands[-1]):
        empty.run(*commands[-1])
        assert empty.snapshot() == new
