"""A write is all or nothing."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from compat_lint.workspace import writing
from tests.harness import IMPORT, Repo

WRITE = ("prune", "--min", "2.14", "--write", "--no-cache")
CHANGED_FILES = 4  # these two, and the two that declare the floor
FILES = {
    "a.py": IMPORT + "NEW = CURRENT_VERSION >= (2, 14)\n",
    "z.py": "from a import NEW\nprint(1 if NEW else 2)\n",
}
SIGNALLED = """
import os, sys
from compat_lint import cli
replace = os.replace
def signalled(source, target):
    replace(source, target)
    if str(target).endswith("version.h"):
        os.kill(os.getpid(), {number})
os.replace = signalled
sys.exit(cli.run(sys.argv[1:]))
"""


@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError(28, "No space left on device")])
@pytest.mark.parametrize("step", ["replace", "fsync"])
@pytest.mark.parametrize("successes", range(CHANGED_FILES))
def test_a_failure_leaves_the_tree_as_it_was(
    repo: Repo, monkeypatch: pytest.MonkeyPatch, error: BaseException, step: str, successes: int
) -> None:
    before = repo.add({**FILES}).snapshot()
    times = (repo.root / "a.py").stat().st_mtime_ns
    real, done = getattr(os, step), []

    def failing(*args: object) -> None:
        if len(done) == successes:
            raise error
        done.append(real(*args))

    monkeypatch.setattr(os, step, failing)
    assert repo.run(*WRITE).code in (2, 130)
    assert repo.snapshot() == before
    assert (repo.root / "a.py").stat().st_mtime_ns == times


@pytest.mark.parametrize(
    ("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, -signal.SIGTERM)]
)
def test_a_signal_leaves_the_tree_as_it_was(repo: Repo, number: int, code: int) -> None:
    before = repo.add({**FILES}).snapshot()
    script = "import signal; signal.signal(2, signal.default_int_handler)" + SIGNALLED.format(
        number=int(number)
    )
    assert subprocess.run([sys.executable, "-c", script, *WRITE], check=False).returncode == code
    assert repo.snapshot() == before


def test_a_read_only_file_is_refused_before_anything_is_written(repo: Repo) -> None:
    before = repo.add({**FILES}).snapshot()
    Path("z.py").chmod(0o444)
    result = repo.run(*WRITE)
    assert (result.code, result.err) == (2, "error: z.py is read-only; no file was changed\n")
    assert repo.snapshot() == before


def test_a_file_that_changed_meanwhile_stops_the_write(
    repo: Repo, monkeypatch: pytest.MonkeyPatch
) -> None:
    before, write = repo.add({**FILES}).snapshot(), writing.write
    monkeypatch.setattr(
        writing, "write", lambda changes: (repo.add({"z.py": "edited\n"}), write(changes))
    )
    result = repo.run(*WRITE)
    assert (result.code, "z.py changed meanwhile" in result.err) == (2, True)
    assert repo.snapshot() == before | {"z.py": b"edited\n"}
