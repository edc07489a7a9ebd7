"""The command as a process: its workers, its streams and what it leaves behind."""

import os
import signal
import subprocess
import sys

import pytest

from tests.harness import IMPORT, Repo

STALE = IMPORT + "x = 1 if CURRENT_VERSION >= (2, 12) else 2\n"
COMMAND = [sys.executable, "-m", "compat_lint"]
KILLED_AT_WORK = """
import os, signal, sys
from compat_lint import cli
from compat_lint.session import pool
pool.WORTH_PROCESSES = 0
pool._result_of = lambda future: os.kill(os.getpid(), signal.SIGKILL)
cli.run(["check", "--no-cache", "--jobs", "2"])
"""


def test_workers_end_with_the_main_process(repo: Repo) -> None:
    repo.add({"a.py": STALE, "b.py": STALE})
    script = [sys.executable, "-c", KILLED_AT_WORK]
    done = subprocess.run(script, capture_output=True, timeout=120, check=False)  # till pipes close
    assert done.returncode == -signal.SIGKILL


def test_a_closed_pipe_changes_no_exit_code(repo: Repo) -> None:
    repo.add({"a.py": STALE})
    reader, writer = os.pipe()
    os.close(reader)
    assert subprocess.call([*COMMAND, "prune", "--write"], stdout=writer, stderr=writer) == 0


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="it needs a device that is full")
def test_a_full_disk_is_named(repo: Repo) -> None:
    with open("/dev/full", "w") as full:
        done = subprocess.run([*COMMAND, "init"], stdout=full, stderr=subprocess.PIPE, check=False)
    assert (done.returncode, done.stderr) == (2, b"error: No space left on device\n")


@pytest.mark.parametrize("command", ["prune", "check --format github", "check"])
def test_an_escape_in_a_name_stays_text(repo: Repo, command: str) -> None:
    result = repo.add({"a\x1b[2J.py": "import torch\ntorch.__version__ >= (\n"}).run(
        *command.split()
    )
    assert "[2J.py" in result.out + result.err
    assert "\x1b" not in result.out + result.err
