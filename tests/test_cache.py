"""The cache and the number of processes never change a result."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from compat_lint.evaluate import machine
from compat_lint.frontends.python import names
from compat_lint.scan import analysis, pool
from compat_lint.workspace import files
from compat_lint.workspace.texts import Workspace
from tests.harness import Repo

FILES = {
    "flags.py": "import torch\nfrom limits import NEEDED\nNEW = torch.__version__ >= NEEDED\n",
    "limits.py": 'NEEDED = "2.14"\n',
    "use.py": "from flags import *\nif NEW or LATER: pass\n",
    "plain.py": "",
    "has.h": "#define HAS (TORCH_VERSION_MAJOR >= NEEDED)\n",
    "limits.h": "#define NEEDED 2\n",
    "all.h": '#include "has.h"\n#include "limits.h"\n',
    "use.cu": '#include "all.h"\n#if HAS\n#endif\n',
    "plain.h": "",
    "feature.cu": "#ifdef FEATURE\n#endif\n",
}
EDITS = [
    {"limits.py": 'NEEDED = "2.12"\n'},
    {"flags.py": FILES["flags.py"] + "LATER = not NEW\n"},
    {"plain.py": "import flags\nif flags.NEW: pass\n"},
    {"plain.py": "import flags\nflags.NEW = False\n"},
    {"use.py": ""},
    {"new/a.py": "from flags import NEW\nif NEW: pass\n"},
    {"limits.h": "#define NEEDED 3\n"},
    {"all.h": ""},
    {"plain.h": "#undef HAS\n"},
    {"plain.h": '#include "all.h"\n#if HAS\n#endif\n'},
    {"plain.h": '#include "all.h"\n#if HAS\n#define FEATURE 1\n#endif\n'},
    {".gitignore": "use.py\n"},
    {"compat-lint.toml": 'subjects = ["cuda"]\n'},
]


@pytest.fixture
def cached(empty: Repo, monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> Repo:
    monkeypatch.setenv("COMPAT_LINT_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(files, "SETTLING_NS", -(10**9))
    empty.add({**FILES})
    for path in (empty.root, *empty.root.iterdir()):
        os.utime(path, (1, 1))
    return empty


def result(repo: Repo, *flags: str) -> str:
    return (
        repo.run("list", "--explain", *flags).out + repo.run("check", "--min", "2.13", *flags).out
    )


@pytest.mark.parametrize("edit", EDITS, ids=str)
def test_no_edit_gives_an_old_answer(cached: Repo, edit: dict[str, str]) -> None:
    before = result(cached)
    assert result(cached.add({**edit})) == result(cached, "--no-cache") != before


def test_the_cache_reads_no_file_that_a_full_run_passes_over(cached: Repo) -> None:
    before = result(cached)
    assert result(cached.add({"plain.py": "NEW = 1\nprint 'its own'\n"})) == before


def test_an_edit_that_defines_nothing_reads_only_that_file(
    cached: Repo, monkeypatch: pytest.MonkeyPatch
) -> None:
    result(cached)
    monkeypatch.delattr(analysis, "analyse")
    assert "plain.py" in result(cached.add({**EDITS[2]}))


def test_a_broken_cache_is_harmless(cached: Repo, tmp_path: Path) -> None:
    before = result(cached)
    (file,) = (tmp_path / "cache").iterdir()
    for data in (b"", file.read_bytes()[:-9], file.read_bytes().replace(b"use.py", b"abc.py")):
        file.write_bytes(data)
        assert result(cached) == before
    file.unlink()
    file.mkdir()  # which nobody can write to
    assert result(cached) == before


def test_concurrent_runs_agree(cached: Repo) -> None:
    runs = [
        subprocess.Popen([sys.executable, "-m", "compat_lint", "list"], stdout=subprocess.PIPE)
        for _ in range(4)
    ]
    assert {run.communicate()[0] for run in runs} == {cached.run("list").data}


def test_any_number_of_jobs(cached: Repo, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(pool, "WORTH_PROCESSES", 0)
    assert result(cached, "--no-cache", "--jobs", "3") == result(
        cached, "--no-cache", "--jobs", "1"
    )


def chain(length: int) -> dict[str, str]:
    """A flag that is passed on through many files, with a use in each."""
    first = {"m0.py": 'import torch\nF = torch.__version__ >= "2.4"\n'}
    return first | {f"m{n}.py": f"from m{n - 1} import F\nif F: pass\n" for n in range(1, length)}


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_any_way_to_start_a_process(empty: Repo, method: str) -> None:
    script = (
        f"import multiprocessing, sys; multiprocessing.set_start_method({method!r}); "
        "from compat_lint import cli; from compat_lint.scan import pool; "
        "pool.WORTH_PROCESSES = 0; cli.run(sys.argv[1:])"
    )
    alone = empty.add({**chain(120)}).run("check", "--min", "2.13", "--no-cache", "--jobs", "1")
    command = [sys.executable, "-c", script, "check", "--min", "2.13", "--no-cache", "--jobs", "2"]
    assert subprocess.check_output(command) == alone.data
    assert alone.out.count("error[stale-branch]") == 120


@pytest.mark.parametrize("limit", ["MAX_STEPS", "MAX_NESTED_LOOKUPS"])
def test_a_limit_is_met_at_the_same_place_whatever_was_read_before(
    empty: Repo, monkeypatch: pytest.MonkeyPatch, limit: str
) -> None:
    monkeypatch.setattr(machine if limit == "MAX_STEPS" else names, limit, 20)
    forwards = empty.add({**chain(30)}).findings("--no-cache")
    monkeypatch.setattr(Workspace, "checked", property(lambda self: [*self.listing.files][::-1]))
    assert empty.findings("--no-cache") == forwards
    assert 0 < len(forwards) < 30
