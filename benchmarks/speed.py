"""Time compat-lint in turn with ruff. Run `python -m benchmarks.speed [--large] [--rounds N]`."""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.shapes import SHAPES
from tests.wheels import unzipped

BIN = Path(sys.executable).parent
RUFF = [BIN / "ruff", "check", "--isolated", "--no-cache", "--select", "UP036"]
CHECK = [BIN / "compat-lint", "check"]
COLD = [*CHECK, "--no-cache"]
VERIFY = [BIN / "compat-lint", "verify"]
PRUNE = [BIN / "compat-lint", "prune", "--min=2.13", "--released-only", "--diff", "--no-cache"]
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


def measure(command: list, tree: Path) -> tuple[float, int]:
    """Wall seconds, and the peak megabytes of the largest process."""
    start = time.perf_counter()
    process = subprocess.Popen(
        command, cwd=tree, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, 1):
        sys.exit(f"{command} failed in {tree}")
    return time.perf_counter() - start, usage.ru_maxrss // 1024


def row(
    name: str,
    ours: tuple[list, Path],
    peer: tuple[list, Path],
    rounds: int,
    change: Change | None = None,
) -> None:
    measure(*ours)
    pairs = []
    for number in range(rounds):
        if change:
            change(ours[1], number)
        pairs.append((measure(*ours), measure(*peer)))
    ratio = statistics.median(a[0] / b[0] for a, b in pairs)
    mine, theirs = (statistics.median(pair[side][0] for pair in pairs) for side in (0, 1))
    memory = max(a[1] for a, _ in pairs)
    print(f"| {name} | {mine:.2f} s | {theirs:.2f} s | {ratio:.2f} | {memory} MB |", flush=True)


def written(files: dict[str, str], tree: Path) -> Path:
    tree.mkdir()
    for path, text in files.items():
        (tree / path).write_text(text)
    return tree


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--large", action="store_true", help="add flashinfer, and ten copies")
    parser.add_argument("--rounds", type=int, default=15, help="slow rows get a third as many")
    options = parser.parse_args()
    rounds, few = options.rounds, max(1, options.rounds // 3)
    npu = unzipped("torch-npu==2.14.0")
    print("| Run | compat-lint | Peer | Ratio | Peak memory |\n|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["COMPAT_LINT_CACHE_DIR"] = scratch
        row("torch-npu, no cache", (COLD, npu), (RUFF, npu), rounds)
        copy = shutil.copytree(npu, Path(scratch, "edited"))
        for name, (paths, change) in CACHED.items():
            time.sleep(2.1)  # until the cache trusts the times of the files
            row(name, ([*CHECK, *paths], copy), (RUFF, copy), rounds, change)
        for name, (make, size) in SHAPES.items():
            large, small = (
                ([*COLD, *FLOORS], written(make(n), Path(scratch, f"{make.__name__}_{n}")))
                for n in (size, size // 10)
            )
            row(f"{name.format(size)}, beside our run on a tenth as many", large, small, few)
        row("`verify`, no cache", ([*VERIFY, "--no-cache"], npu), (RUFF, npu), rounds)
        for name, path in VERIFIED.items():
            time.sleep(2.1)
            edit = partial(add_comment, path)
            row(f"`verify`, after an edit of {name}", (VERIFY, copy), (RUFF, copy), rounds, edit)
        torchao = unzipped("torchao==0.18.0")
        for flags in ([], ["--thorough"]):
            name = f"`{' '.join(['prune', *flags])}` of torchao, beside our `check` with no cache"
            row(name, ([*PRUNE, *flags], torchao), (COLD, torchao), few)
        if options.large:
            flashinfer, tenfold = unzipped("flashinfer-python==0.7.8"), Path(scratch, "tenfold")
            row("flashinfer, no cache", (COLD, flashinfer), (RUFF, flashinfer), few)
            for number in range(10):
                shutil.copytree(npu, tenfold / str(number))
            row("Ten copies of torch-npu, beside our run on one", (COLD, tenfold), (COLD, npu), few)


if __name__ == "__main__":
    main()
