"""The formats for other tools, and the tools themselves."""

import json
import os
import subprocess
import sys
from pathlib import Path

from tests.harness import IMPORT, Repo

LEAK = IMPORT + "if CURRENT_VERSION >= (2, 14): pass\n"


def test_github(repo: Repo) -> None:
    repo.add({"a,b:%.py": LEAK + "x = (CURRENT_VERSION\n  < (2, 14))\n"})
    one, several = repo.run("check", "--format", "github").out.splitlines()
    assert one.startswith(
        "::error title=compat-lint (check-outside-compat),file=a%2Cb%3A%25.py,"
        "line=2,col=4,endLine=2,endColumn=30::a,b:%25.py:2:4: check-outside-compat a check"
    )
    assert ",line=3,endLine=4::" in several


def test_gitlab_fingerprints_are_distinct_and_survive_moved_lines(repo: Repo) -> None:
    def fingerprints(text: str) -> list[str]:
        entries = json.loads(repo.add({"a.py": text}).run("check", "--format", "gitlab").out)
        assert {(e["check_name"], e["severity"], e["location"]["path"]) for e in entries} == {
            ("check-outside-compat", "major", "a.py")
        }
        return [entry["fingerprint"] for entry in entries]

    assert len(set(fingerprints(LEAK + LEAK))) == 2
    assert fingerprints(LEAK + LEAK) == fingerprints("#\n" + LEAK + LEAK)


def test_the_real_lintrunner_with_the_documented_snippet(repo: Repo) -> None:
    page = (Path(__file__).parent.parent / "docs" / "ci.md").read_text(encoding="utf-8")
    snippet = page[page.index("[[linter]]") :].partition("```")[0]
    repo.add({".lintrunner.toml": snippet, "demo/a.py": LEAK, "demo/b.py": ""})
    subprocess.run(["git", "init", "-q"], check=True)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "XDG_DATA_HOME": str(repo.root.parent)}

    def lint(name: str) -> tuple[int, list[tuple[str, int]]]:
        result = subprocess.run(
            ["lintrunner", "--output", "json", name],
            capture_output=True,
            env=environment,
            check=False,
        )
        return result.returncode, [
            (m["name"], m["line"]) for m in map(json.loads, result.stdout.splitlines())
        ]

    assert lint("demo/b.py") == (0, [])
    assert lint("demo/a.py") == (1, [("check-outside-compat", 2)])
