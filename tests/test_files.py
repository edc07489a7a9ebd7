"""Which files belong to a project, and what those without findings still count for."""

import subprocess
from pathlib import Path

import pytest

from compat_lint.workspace.texts import Workspace
from tests.harness import IMPORT, Repo

LEAK = "import torch\nnew = torch.__version__ >= '2.14'\n"
FLAG = IMPORT + "_NEW = CURRENT_VERSION >= (2, 4)\nprint(1 if _NEW else 2)\n"


def git(*args: str, folder: str = ".") -> None:
    command = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com", *args]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)


def test_the_list_is_gits(empty: Repo, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    (tmp_path / "git").mkdir()
    (tmp_path / "git" / "ignore").write_text("scratch.py\n")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    names = (
        "data/tracked.py",
        "data/new.py",
        "new.py",
        "deleted.py",
        "scratch.py",
        "module/a.py",
        "nested/a.py",
    )
    empty.add({".gitignore": "data/\n", **dict.fromkeys(names, LEAK)})
    for folder in (".", "module", "nested"):
        git("init", folder=folder)
    git("add", "a.py", folder="module")
    git("commit", "-m", "start", folder="module")
    git("add", "--force", "data/tracked.py", "deleted.py", "module")
    Path("deleted.py").unlink()
    assert [path for path, _, _ in empty.findings()] == ["data/tracked.py", "new.py"]
    git("add", "--force", "data/new.py")
    assert [path for path, _, _ in empty.findings()] == ["data/new.py", "data/tracked.py", "new.py"]


@pytest.mark.parametrize(
    ("path", "text", "stays"),
    [
        ("other.py", "_NEW = 1\n", False),
        ("other.py", "print 'python 2'\n", False),
        ("other.py", "from flags import _NEW\nprint 'python 2'\n", True),
        ("build/use.py", "from flags import _NEW\n", True),
        ("generated/use.py", "import flags\nflags._NEW\n", True),
    ],
)
def test_a_flag_stays_for_any_file_that_may_use_it(
    repo: Repo, path: str, text: str, stays: bool
) -> None:
    repo.add({"flags.py": FLAG, path: text, "compat-lint.toml": 'exclude = ["generated"]'})
    repo.run("prune", "--write")
    assert repo.read("flags.py") == "_NEW = True\n" * stays + "print(1)\n"


def test_nothing_is_deleted_that_a_file_which_cannot_be_opened_might_use(
    repo: Repo, monkeypatch: pytest.MonkeyPatch
) -> None:
    read = Workspace._read

    def forbidden(self: Workspace, path: str) -> bytes:
        if path == "secret.py":
            raise PermissionError(13, "Permission denied")
        return read(self, path)

    monkeypatch.setattr(Workspace, "_read", forbidden)
    repo.add({"flags.py": FLAG, "secret.py": ""}).run("prune", "--write", "--jobs", "1")
    assert repo.read("flags.py") == IMPORT + "_NEW = True\nprint(1)\n"


def test_a_file_that_does_not_parse_may_be_a_patch(repo: Repo) -> None:
    repo.add({"flags.py": FLAG, "old.py": "import flags\nprint 'python 2'\nflags._NEW = False\n"})
    items = repo.json("prune")["items"]
    assert {item["reason"] for item in items} == {
        "a file that cannot be read may change `_NEW` (old.py:2)"
    }
