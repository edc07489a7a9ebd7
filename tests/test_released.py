"""What users stored with the first release still works.

Commit 7905830 wrote the settings and the baseline in fixtures/released, with `init` and
`check --update-baseline`. Never regenerate them.
"""

import json
import shutil

import pytest

from tests.harness import FIXTURES, Repo

BASELINE = "compat-lint-baseline.json"


@pytest.fixture
def released(empty: Repo) -> Repo:
    shutil.copytree(FIXTURES / "released", empty.root, dirs_exist_ok=True)
    return empty


def test_the_baseline_hides_all_that_it_did(released: Repo) -> None:
    result = released.run("check", "--strict")
    assert result.code == 0
    assert "hides 21 known findings" in result.err


def test_a_new_finding_still_fails(released: Repo) -> None:
    released.add({"lib/new.py": 'import torch\nprint(torch.__version__ >= "2.14")\n'})
    assert released.findings() == [("lib/new.py", 2, "check-outside-compat")]


def test_an_update_changes_no_entry(released: Repo) -> None:
    before = json.loads(released.read(BASELINE))
    released.run("check", "--update-baseline")
    assert json.loads(released.read(BASELINE)) == before


def test_the_settings_give_the_floor_and_are_raised(released: Repo) -> None:
    assert released.json("prune")["floors"] == {"torch": "2.12"}
    released.run("prune", "--min", "2.13", "--write")
    assert 'min-supported = { torch = "2.13" }' in released.read("pyproject.toml")
