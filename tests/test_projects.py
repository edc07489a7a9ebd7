"""Whole projects, run before and after a prune."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.harness import FIXTURES, Repo
from tests.projects import Case, cases_in

CASES = [case for file in sorted((FIXTURES / "projects").iterdir()) for case in cases_in(file)]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_project(empty: Repo, case: Case) -> None:
    keys = case.keys
    old = empty.add({path: text.encode() for path, text in case.files.items()}).snapshot()
    if "git" in keys:
        subprocess.run("git init -q && git add -Af", shell=True, check=True)
    before = case.behaviour(empty.root)
    floors = [flag for flag in case.flags if flag != "--thorough"]
    stale = empty.findings(*floors, "--select", "stale-branch")
    result = empty.run("prune", *case.flags, "--write", "--format", "json", "--output", "../report")
    assert result.code == 0, result.err
    new, items = empty.snapshot(), json.loads(Path("../report").read_text())["items"]
    assert new == old or case.behaviour(empty.root) == before
    assert [f"{i['path']}:{i['line']} {i['action']}: {i['reason']}" for i in items] == keys["item"]
    assert {finding[:2] for finding in stale} <= {(item["path"], item["line"]) for item in items}
    everything = b"\0".join(new.values()).decode()
    assert [text for text in keys["has"] if text not in everything] == []
    assert [text for text in keys["gone"] if text in everything] == []
    assert [text for text in keys["says"] if text not in result.out + result.err] == []
    assert [text for text in keys["silent"] if text in result.out + result.err] == []
    assert [path for path in keys["absent"] if path in new or path not in old] == []
    if "clean" in keys:
        ruff = "-m ruff check -q --isolated --no-cache --select F401,F821,F841"
        subprocess.run([sys.executable, *ruff.split()], check=True)
    assert {**new, "compat-lint.toml": 0} == {**old, "compat-lint.toml": 0} or "same" not in keys
    assert empty.run("prune", *case.flags, "--diff").out == ""
