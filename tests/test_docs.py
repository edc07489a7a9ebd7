"""The examples in the manual run, and the README shows real output."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from tests.harness import FIXTURES, ROOT, Repo
from tests.projects import SHORTHAND

PAGES = sorted(page for folder in ("", "docs", "rules") for page in (ROOT / folder).glob("*.md"))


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


def run_commands(repo: Repo, page: str) -> int:
    """Each exits with 0, unless its comment says otherwise. Gives their number."""
    lines = "".join(blocks(page, "sh")).splitlines()
    commands = [line for line in lines if line.startswith("compat-lint")]
    for line in commands:
        result = repo.run(*shlex.split(line, comments=True)[1:])
        assert result.code == ("exits with 1" in line), (line, result.err)
    return len(commands)


@pytest.mark.parametrize("page", ["docs/commands.md", "docs/prune.md"])
def test_commands(empty: Repo, page: str) -> None:
    empty.add(
        {
            "compat-lint.toml": 'min-supported = "2.13"\nignore = ["check-outside-compat"]\n',
            "lib/__init__.py": 'import torch\nprint(1 if torch.__version__ >= "2.12" else 0)\n',
        }
    )
    assert run_commands(empty, page) >= 2


def test_the_guide_ends_with_no_check_left(empty: Repo) -> None:
    shutil.copytree(ROOT / "examples" / "legacy", empty.root, dirs_exist_ok=True)
    assert run_commands(empty, "docs/guide.md") >= 10
    checks = empty.json("list")["checks"]
    assert [(c["path"], c["threshold"]) for c in checks if not c["in_compat"]] == [
        ("CMakeLists.txt", "12.0")  # the guard
    ]
    assert "torch>=2.4" in empty.read("pyproject.toml")
    assert "Raise the floor to torch 2.4" in empty.read("pr.md")


def test_the_case_in_contributing_is_one_of_ours() -> None:
    (case,) = blocks("CONTRIBUTING.md", "text")
    assert case in (FIXTURES / "projects" / "python.txt").read_text(encoding="utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page: Path) -> None:
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`(?!\])", "", page.read_text(encoding="utf-8"))
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


PLAIN_PART, _, THOROUGH_PART = (
    (ROOT / "docs" / "prune.md").read_text(encoding="utf-8").partition("## `--thorough`")
)
EXAMPLES = [
    (diff, flags)
    for text, flags in ((PLAIN_PART, ()), (THOROUGH_PART, ("--thorough",)))
    for diff in re.findall(r"(?s)```diff\n(.*?)```", text)
]


@pytest.mark.parametrize(("diff", "flags"), EXAMPLES, ids=map(str, range(len(EXAMPLES))))
def test_prune_makes_each_change_that_its_page_shows(empty: Repo, diff: str, flags: tuple) -> None:
    before, after = (
        "".join(line[1:] for line in diff.splitlines(keepends=True) if line[0] in marks)
        for marks in (" -", " +")
    )
    name, head = (
        ("a.cpp", SHORTHAND["$GE\n"] + "int next = GE(9, 9);\n")
        if "#if" in diff
        else ("a.py", SHORTHAND["$V\n"] + "print(V)\n")
    )
    empty.add({name: f"{head}\n\n{before}"}).run("prune", "--min=2.13", "--write", *flags)
    assert empty.read(name) == f"{head}\n\n{after}"
