"""What a write does in a checkout: uncommitted work, links, submodules and sparse folders."""

import json
import os
import re
import subprocess
from pathlib import Path
from random import Random

import pytest

from compat_lint.workspace import undo
from compat_lint.workspace.files import FOREIGN, Walk
from tests.harness import Repo

V = 'import torch\nV = tuple(int(p) for p in torch.__version__.split(".")[:2])\n'
STALE = V + "if V >= (2, 12):\n    x = 1\nelse:\n    x = 2\n"
SETTINGS = {"compat-lint.toml": 'min-supported = { torch = "2.13" }\n'}
LIBRARY = {
    **SETTINGS,
    "lib/__init__.py": "",
    "lib/flags.py": V + "NEW = V >= (2, 12)\n",
    "lib/ops.py": "from lib.flags import NEW\nx = 1 if NEW else 2\n",
}
USE = "from lib.flags import NEW\nprint(NEW)\n"
GIT = "git -c user.name=t -c user.email=t@example.com -c protocol.file.allow=always"
COMMIT = f"git init -q && git add -A && {GIT} commit -qm start"
THOROUGH = ("prune", "--thorough", "--write")


def sh(command: str, folder: str | Path = ".") -> str:
    return subprocess.check_output(command, shell=True, cwd=folder, text=True)


@pytest.mark.parametrize("command", [THOROUGH, ("check", "--fix")])
@pytest.mark.parametrize("state", ["no git", "untracked", "modified"])
def test_work_that_git_lacks_can_be_restored(empty: Repo, command: tuple, state: str) -> None:
    empty.add({**SETTINGS, **({"a b.py": STALE} if state == "modified" else {})})
    if state != "no git":
        sh(COMMIT)
    work = (STALE + "    new_work()").replace("\n", "\r\n")
    before = empty.add({"a b.py": work.encode(), "c.py": V + "A = V >= (2, 4)\n"}).snapshot()
    result = empty.run(*command)
    assert "new_work" not in empty.read("a b.py")
    sh(re.findall(r"run: (git .*)", result.err)[0] + " 2>/dev/null")
    assert empty.snapshot() == before


def test_committed_work_needs_no_patch(empty: Repo) -> None:
    empty.add({**SETTINGS, "m.py": STALE, "other.py": ""})
    sh(COMMIT)
    assert "git apply" not in empty.add({"other.py": "unsaved = 1\n"}).run(*THOROUGH).err


def test_only_the_latest_patches_are_kept(empty: Repo) -> None:
    for _ in range(undo.KEPT + 2):
        empty.add({**SETTINGS, "m.py": STALE}).run("prune", "--write")
    assert len(list(undo.state_folder(empty.root).glob("*.patch"))) == undo.KEPT


def test_a_refused_write_keeps_the_report(empty: Repo) -> None:
    empty.add({**SETTINGS, "m.py": STALE, "pr.md": "my text\n"})
    (empty.root / "m.py").chmod(0o444)
    assert empty.run("prune", "--write", "--output", "pr.md").code == 2
    assert empty.read("pr.md") == "my text\n"


def test_a_failed_update_keeps_the_baseline(empty: Repo, monkeypatch: pytest.MonkeyPatch) -> None:
    def full(_: int) -> None:
        raise OSError(28, "No space left on device")

    empty.add({**SETTINGS, "m.py": STALE}).run("check", "--update-baseline")
    before = empty.add({"n.py": STALE}).snapshot()
    monkeypatch.setattr(os, "fsync", full)
    assert empty.run("check", "--update-baseline").code == 2
    assert empty.snapshot() == before


def test_a_fix_spares_what_the_baseline_accepts(empty: Repo) -> None:
    accepted = V + 'if V < (2, 4):\n    print("accepted")\n'
    empty.add({**SETTINGS, "m.py": accepted}).run("check", "--update-baseline")
    empty.add({"m.py": accepted + 'if V < (2, 5):\n    print("new")\n'}).run("check", "--fix")
    assert empty.read("m.py") == accepted


def test_a_flag_that_nothing_else_names_goes(empty: Repo) -> None:
    """The control for the tests below."""
    empty.add({**LIBRARY})
    sh(COMMIT)
    empty.run(*THOROUGH)
    assert not (empty.root / "lib/flags.py").exists()


def test_a_file_outside_a_sparse_checkout_counts(empty: Repo) -> None:
    empty.add({**LIBRARY, "tools/u.py": USE})
    sh(COMMIT + " && git sparse-checkout set lib")
    empty.run(*THOROUGH)
    assert "NEW = True" in empty.read("lib/flags.py")


@pytest.mark.parametrize(
    ("link", "target"), [("other/flags.py", "../lib/flags.py"), ("other", "lib")]
)
def test_a_use_through_a_link_counts(empty: Repo, link: str, target: str) -> None:
    empty.add({**LIBRARY, "u.py": USE.replace("lib.", "other.")})
    (empty.root / link).parent.mkdir(exist_ok=True)
    (empty.root / link).symlink_to(target)
    empty.run(*THOROUGH)
    assert "NEW = True" in empty.read("lib/flags.py")


def test_a_submodule_counts(empty: Repo) -> None:
    sh(COMMIT, Repo(empty.root.parent / "sub").add({"u.py": USE}).root)
    empty.add({**LIBRARY})
    sh(f"{COMMIT} && {GIT} submodule add -q ../sub plug")
    empty.run(*THOROUGH)
    assert "NEW = True" in empty.read("lib/flags.py")


def test_a_large_notebook_counts(empty: Repo) -> None:
    cell = {"outputs": ["A" * 5_000_000], "source": ["import lib.flags"]}
    empty.add({**LIBRARY, "a.ipynb": json.dumps({"cells": [cell]})}).run(*THOROUGH)
    assert (empty.root / "lib/flags.py").exists()


def test_a_walk_ignores_what_git_does(empty: Repo) -> None:
    names = ("a", "b", "c.py")
    files = [f"{x}/{y}/{z}" for x in names[:2] for y in names[:2] for z in names]
    empty.add(dict.fromkeys([*files, "c.py", "a/c.py"], ""))
    sh("git init -q")
    globs = [
        "*",
        "*/",
        "*.py",
        "a",
        "a/",
        "/a",
        "a/b",
        "a/*",
        "a/**",
        "**/b",
        "/*",
        "b/**/c.py",
        "/*/",
    ]
    random = Random(0)
    for _ in range(60):
        lines = [random.choice(["", "!"]) + random.choice(globs) for _ in range(4)]
        empty.add({".gitignore": "\n".join(lines) + "\n"})
        expected = sh("git -c core.excludesFile= ls-files --others --exclude-standard").split()
        assert sorted(Walk(empty.root, FOREIGN, bool).files) == sorted(expected), lines
