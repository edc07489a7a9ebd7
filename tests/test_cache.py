"""The cache and the number of processes never change a result."""

import os
import re
import subprocess
import sys
from pathlib import Path
from random import Random

import pytest

from benchmarks.shapes import passed_flag, renamed_flag
from compat_lint.config import settings
from compat_lint.evaluate import machine
from compat_lint.facts import FileFacts
from compat_lint.frontends.python import memos
from compat_lint.index.python import parse
from compat_lint.model.inventory import Inventory
from compat_lint.session import pool, search, worker
from compat_lint.session.session import Session
from compat_lint.source import Source
from compat_lint.workspace import files
from compat_lint.workspace.texts import Workspace
from tests.generate import edits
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
COMMANDS = (
    "check --min 2.13 --min cuda=12.0 --format json",
    "list --explain --format json",
    "prune --min 2.13 --min cuda=12.0 --format json",
)


@pytest.fixture
def cached(empty: Repo, monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> Repo:
    monkeypatch.setenv("COMPAT_LINT_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(parse, "_in_older_syntax", lambda text: "")  # a second for each typo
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


def replace_files(repo: Repo, old: dict[str, str], new: dict[str, str]) -> None:
    for path in old.keys() - new.keys():
        (repo.root / path).unlink()
    for path in (path for path in new if new[path] != old.get(path)):
        (repo.root / path).parent.mkdir(parents=True, exist_ok=True)
        (repo.root / path).write_text(new[path])


def facts(repo: Repo, use_cache: bool) -> Inventory:
    with Session(settings.load([repo.root], None), use_cache=use_cache) as session:
        return session.open({}).inventory


SEEDS = range(int(os.environ.get("COMPAT_LINT_EDIT_SEEDS", "8")))
KINDS = ("python", "cpp", "py-project", "python", "cmake", "cpp", "python", "cpp-directives")


@pytest.mark.parametrize("seed", SEEDS)
def test_random_changes_give_the_results_of_a_run_without_the_cache(
    cached: Repo, seed: int
) -> None:
    random, kind = Random(seed), KINDS[seed % len(KINDS)]
    replace_files(cached, FILES, old := edits.project(kind, seed))
    for step in range(1, 13):
        warm, cold = facts(cached, True), facts(cached, False)
        assert (warm.files, warm.patches) == (cold.files, cold.patches)
        for command in COMMANDS if step % 6 == 0 else ():
            assert cached.run(*command.split()) == cached.run(*command.split(), "--no-cache")
        new = edits.changed(old, kind, random)
        replace_files(cached, old, new)
        old = new


@pytest.mark.parametrize(
    ("path", "text", "edit"),
    [
        (
            "use.py",
            "from flags import NEW\nfrom plain import OLD\nif NEW: pass\nif OLD: pass\n",
            {"plain.py": 'import torch\nOLD = torch.__version__ < "2.4"\n'},
        ),
        (
            "inner.h",
            "#if TORCH_VERSION_MAJOR >= 2\n#endif\n",
            {"plain.h": '#include <vector>\n#include "inner.h"\n'},
        ),
    ],
    ids=["a new word", "a new includer"],
)
def test_a_file_that_was_not_read_for_another_can_come_to_matter(
    cached: Repo, path: str, text: str, edit: dict[str, str]
) -> None:
    def own(use_cache: bool) -> list[FileFacts]:
        return [file for file in facts(cached, use_cache).files if file.path == path]

    cached.add({path: text})
    before = own(True)
    cached.add({**edit})
    assert own(True) == own(False) != before


@pytest.mark.parametrize("seed", SEEDS)
def test_random_edits_in_a_session_give_the_facts_of_edits_on_disk(cached: Repo, seed: int) -> None:
    random, kind = Random(seed), KINDS[seed % len(KINDS)]
    replace_files(cached, FILES, old := edits.project(kind, seed))
    session = Session(settings.load([cached.root], None), is_editing=True)
    session.open({})
    for _ in range(12):
        if (new := edits.changed(old, kind, random)).keys() != old.keys():
            continue
        checkpoint = session.checkpoint()
        for path in (path for path in new if new[path] != old[path]):
            session.workspace.edit(path, Source(old[path]), new[path])
        live = session.project.inventory
        if random.random() < 0.25:
            session.roll_back(checkpoint)
            continue
        replace_files(cached, old, old := new)
        cold = facts(cached, False)
        assert (live.files, set(live.patches)) == (cold.files, set(cold.patches))
        spelt = [p for p in sorted(new) if re.search(r"\bimport\b", new[p]) and p.endswith(".py")]
        assert session.workspace.identifiers.files_with("import", "python") == spelt


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (EDITS[0], {"flags.py", "use.py"}),
        (EDITS[2], {"plain.py"}),
        ({"flags.py": "# a comment\n\n" + FILES["flags.py"]}, {"flags.py"}),
        ({"new.py": "", "new.h": ""}, set()),
        ({"flags.pyi": ""}, {"use.py"}),
        ({"all.h": "// a comment\n" + FILES["all.h"]}, {"use.cu"}),
        ({"plain.h": "int a;\n"}, set()),
    ],
)
def test_a_change_reads_only_what_depends_on_it(
    cached: Repo, monkeypatch: pytest.MonkeyPatch, edit: dict[str, str], expected: set[str]
) -> None:
    result(cached)
    read, guarded = set(), worker._guarded
    monkeypatch.setattr(worker, "_guarded", lambda *args: read.add(args[0]) or guarded(*args))
    result(cached.add({**edit}))
    assert read == expected


def test_a_broken_cache_is_harmless(cached: Repo, tmp_path: Path) -> None:
    before = result(cached)
    file = max((tmp_path / "cache").iterdir(), key=lambda each: each.stat().st_mtime_ns)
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


def test_the_table_of_names_finds_the_files_that_a_search_does(empty: Repo) -> None:
    size = search.MAX_FULL_SEARCHES + 4
    assert len({path for path, _, _ in empty.add({**renamed_flag(size)}).findings()}) == size


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_any_way_to_start_a_process(empty: Repo, method: str) -> None:
    script = (
        f"import multiprocessing, sys; multiprocessing.set_start_method({method!r}); "
        "from compat_lint import cli; from compat_lint.session import pool; "
        "pool.WORTH_PROCESSES = 0; cli.run(sys.argv[1:])"
    )
    alone = empty.add({**passed_flag(120)}).run(
        "check", "--min", "2.13", "--no-cache", "--jobs", "1"
    )
    command = [sys.executable, "-c", script, "check", "--min", "2.13", "--no-cache", "--jobs", "2"]
    assert subprocess.check_output(command) == alone.data
    assert alone.out.count("error[stale-branch]") == 120


@pytest.mark.parametrize("limit", ["MAX_STEPS", "MAX_NESTED_LOOKUPS"])
def test_a_limit_is_met_at_the_same_place_whatever_was_read_before(
    empty: Repo, monkeypatch: pytest.MonkeyPatch, limit: str
) -> None:
    monkeypatch.setattr(machine if limit == "MAX_STEPS" else memos, limit, 20)
    forwards = empty.add({**passed_flag(30)}).findings("--no-cache")
    monkeypatch.setattr(Workspace, "checked", property(lambda self: [*self.listing.files][::-1]))
    assert empty.findings("--no-cache") == forwards
    assert 0 < len(forwards) < 30
