"""The examples in the manual run, and the README shows real output."""

import re
import shlex

import pytest

from tests.harness import ROOT, Repo


def blocks(page: str, language: str) -> list[str]:
    return re.findall(rf"(?s)```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"))


@pytest.mark.parametrize("session", blocks("README.md", "console"))
def test_readme_output(session: str) -> None:
    command, _, output = session.partition("\n")
    assert Repo(ROOT).run(*shlex.split(command)[2:]).out == output


@pytest.mark.parametrize("settings", blocks("docs/settings.md", "toml"))
def test_settings(repo: Repo, settings: str) -> None:
    repo.add(
        {
            "compat-lint.toml": settings,
            "version.txt": "2.13\n",
            "CMakeLists.txt": "project(a VERSION 2.1)",
        }
    )
    assert repo.findings() == []


@pytest.mark.parametrize("page", ["docs/commands.md", "docs/prune.md"])
def test_commands(empty: Repo, page: str) -> None:
    empty.add({"lib/__init__.py": 'import torch\nNEW = torch.__version__ >= "2.12"\n'})
    lines = [
        line
        for block in blocks(page, "sh")
        for line in block.splitlines()
        if line.startswith("compat-lint")
    ]
    assert [empty.run(*shlex.split(line, comments=True)[1:]).code for line in lines] == [0, 0, 0]
