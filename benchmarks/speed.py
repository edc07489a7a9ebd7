"""Time compat-lint in turn with a peer: ruff, a smaller run of its own, or an earlier revision."""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from operator import truediv
from pathlib import Path
from typing import NamedTuple

from benchmarks.ecosystem import libraries
from benchmarks.revisions import installed
from benchmarks.shapes import SHAPES
from tests.wheels import unzipped

BIN = Path(sys.executable).parent
RUFF = [BIN / "ruff", "check", "--isolated", "--no-cache", "--select", "UP036"]
CHECK = [BIN / "compat-lint", "check"]
COLD = [*CHECK, "--no-cache"]
VERIFY = [BIN / "compat-lint", "verify"]
PRUNE = [BIN / "compat-lint", "prune", "--min=2.13", "--released-only", "--diff", "--no-cache"]
THOROUGH = [*PRUNE, "--thorough"]
VERIFIED = {
    "a plain file": "torch_npu/npu/random.py",
    "a file with a finding": "torch_npu/utils/serialization.py",
}
FLOORS = ["--min", "2.13", "--min", "cuda=12.0"]
PLAIN_FILE, FILE_WITH_CHECKS = "torch_npu/npu/random.py", "torch_npu/_compat/dynamo.py"

Change = Callable[[Path, int], object]  # is given the tree and the number of the round


def add_comment(path: str, tree: Path, number: int) -> None:
    """At the top, so that every line moves."""
    (tree / path).write_bytes(b"# edit %d\n" % number + (tree / path).read_bytes())


def add_file(tree: Path, number: int) -> None:
    (tree / f"torch_npu/new_{number}.py").write_text("def run():\n    return 1\n")


# The arguments of each run with a cache, and what changes before each of its rounds.
CACHED: dict[str, tuple[list[str], Change | None]] = {
    "torch-npu, cache warm": ([], None),
    "After a comment is added to `_compat/version.py`": (
        [],
        partial(add_comment, "torch_npu/_compat/version.py"),
    ),
    "After a new file": ([], add_file),
    "One file, cache warm": ([PLAIN_FILE], None),
    "One file, just edited": ([PLAIN_FILE], partial(add_comment, PLAIN_FILE)),
    "One file, just edited, with checks": (
        [FILE_WITH_CHECKS],
        partial(add_comment, FILE_WITH_CHECKS),
    ),
}


class Run(NamedTuple):
    command: list
    tree: Path


class Row(NamedTuple):
    name: str
    ours: Run
    peer: Run
    change: Change | None = None
    is_slow: bool = False


def measure(run: Run, caches: Path) -> tuple[float, int]:
    """Wall seconds, and the peak megabytes of the largest process."""
    cache = caches / Path(run.command[0]).parent.parent.name  # one for each revision
    environment = os.environ | {"COMPAT_LINT_CACHE_DIR": str(cache)}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    start = time.perf_counter()
    process = subprocess.Popen(run.command, cwd=run.tree, env=environment, **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, 1):
        sys.exit(f"{run.command} failed in {run.tree}")
    return time.perf_counter() - start, usage.ru_maxrss // 1024


def print_row(row: Row, rounds: int, caches: Path, revision: str | None) -> None:
    sides = [row.ours, row.peer]
    if revision:
        sides.append(Run([installed(revision), *row.ours.command[1:]], row.ours.tree))
    if "--no-cache" not in row.ours.command:
        time.sleep(2.1)  # until the cache trusts the times of the files
        for side in sides:
            measure(side, caches)
    turns = []
    for number in range(rounds):
        if row.change:
            row.change(row.ours.tree, number)
        turns.append([measure(side, caches) for side in sides])
    ours, *others = ([turn[side][0] for turn in turns] for side in range(len(sides)))
    times = [f"{statistics.median(each):.2f} s" for each in (ours, others[0])]
    ratios = [f"{statistics.median(map(truediv, ours, each)):.2f}" for each in others]
    memory = max(turn[0][1] for turn in turns)
    print(
        f"| {' | '.join([row.name, *times, ratios[0], f'{memory} MB', *ratios[1:]])} |", flush=True
    )


def written(files: dict[str, str], tree: Path) -> Path:
    tree.mkdir()
    for path, text in files.items():
        (tree / path).write_text(text)
    return tree


def beside_ruff(name: str, command: list, tree: Path, change: Change | None = None) -> Row:
    return Row(name, Run(command, tree), Run(RUFF, tree), change)


def usual_rows(scratch: Path) -> Iterator[Row]:
    npu = unzipped("torch-npu==2.14.0")
    copy = shutil.copytree(npu, scratch / "edited")
    yield beside_ruff("torch-npu, no cache", COLD, npu)
    for name, (paths, change) in CACHED.items():
        yield beside_ruff(name, [*CHECK, *paths], copy, change)
    yield beside_ruff("`verify`, no cache", [*VERIFY, "--no-cache"], npu)
    for name, path in VERIFIED.items():
        edit = partial(add_comment, path)
        yield beside_ruff(f"`verify`, after an edit of {name}", VERIFY, copy, edit)
    for name, (make, size) in SHAPES.items():
        large, small = (
            Run([*COLD, *FLOORS], written(make(n), scratch / f"{make.__name__}_{n}"))
            for n in (size, size // 10)
        )
        yield Row(f"{name.format(size)}, beside a tenth as many", large, small, is_slow=True)
    torchao = unzipped("torchao==0.18.0")
    for flags in ([], ["--thorough"]):
        name = f"`{' '.join(['prune', *flags])}` of torchao's wheel, beside `check`"
        yield Row(name, Run([*PRUNE, *flags], torchao), Run(COLD, torchao), is_slow=True)


def large_rows(scratch: Path) -> Iterator[Row]:
    npu, flashinfer = unzipped("torch-npu==2.14.0"), unzipped("flashinfer-python==0.7.8")
    yield beside_ruff("flashinfer, no cache", COLD, flashinfer)._replace(is_slow=True)
    for number in range(10):
        shutil.copytree(npu, scratch / "tenfold" / str(number))
    tenfold = Run(COLD, scratch / "tenfold")
    yield Row("Ten copies of torch-npu, beside one", tenfold, Run(COLD, npu), is_slow=True)


def repository_rows() -> Iterator[Row]:
    torchao, check = libraries()["pytorch/ao"](), [*CHECK, "--min=2.13"]
    yield beside_ruff("pytorch/ao, no cache", [*check, "--no-cache"], torchao)
    yield beside_ruff("pytorch/ao, cache warm", check, torchao)
    json = Run([*check, "--format=json"], torchao)
    yield Row("pytorch/ao, cache warm, JSON beside text", json, Run(check, torchao))
    for name in ("pytorch/ao", "kornia/kornia", "Ascend/pytorch"):
        row = beside_ruff(f"`prune --thorough` of {name}", THOROUGH, libraries()[name]())
        yield row._replace(is_slow=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--large", action="store_true", help="add flashinfer, and ten copies")
    parser.add_argument("--rounds", type=int, default=15, help="slow rows get a third as many")
    parser.add_argument("--beside", metavar="REVISION", help="add the ratio to its time")
    parser.add_argument("--only", default="", help="the rows whose names hold this")
    options = parser.parse_args()
    heads = ["compat-lint", "Peer", "Ratio", "Peak memory", *filter(None, [options.beside])]
    print(f"| Run | {' | '.join(heads)} |\n|---|{'--:|' * len(heads)}")
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        large = large_rows(scratch) if options.large else ()
        for row in chain(usual_rows(scratch), repository_rows(), large):
            if options.only in row.name:
                rounds = max(1, options.rounds // 3) if row.is_slow else options.rounds
                print_row(row, rounds, scratch, options.beside)


if __name__ == "__main__":
    main()
