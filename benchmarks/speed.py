"""Time compat-lint in turn with ruff. Run `python -m benchmarks.speed [--large]`."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.wheels import unzipped

BIN = Path(sys.executable).parent
RUFF = [BIN / "ruff", "check", "--isolated", "--no-cache", "--select", "UP036"]
CHECK = [BIN / "compat-lint", "check"]
COLD = [*CHECK, "--no-cache"]
VERIFY = [BIN / "compat-lint", "verify"]
VERIFIED = {
    "a plain file": "torch_npu/npu/random.py",
    "a file with a finding": "torch_npu/utils/serialization.py",
}
ONE_FILE = {
    "cache warm": ("torch_npu/npu/random.py", False),
    "just edited": ("torch_npu/npu/random.py", True),
    "just edited, with checks": ("torch_npu/_compat/dynamo.py", True),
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
    name: str, ours: tuple[list, Path], peer: tuple[list, Path], rounds: int, edited: str = ""
) -> None:
    measure(*ours)
    pairs = []
    for _ in range(rounds):
        if edited:
            with (ours[1] / edited).open("a") as file:
                file.write("# edited\n")
        pairs.append((measure(*ours), measure(*peer)))
    ratio = statistics.median(a[0] / b[0] for a, b in pairs)
    mine, theirs = (statistics.median(pair[side][0] for pair in pairs) for side in (0, 1))
    memory = max(a[1] for a, _ in pairs)
    print(f"| {name} | {mine:.2f} s | {theirs:.2f} s | {ratio:.2f} | {memory} MB |", flush=True)


def main() -> None:
    npu = unzipped("torch-npu==2.14.0")
    print("| Run | compat-lint | Peer | Ratio | Peak memory |\n|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["COMPAT_LINT_CACHE_DIR"] = scratch
        row("torch-npu, no cache", (COLD, npu), (RUFF, npu), 15)
        row("torch-npu, cache warm", (CHECK, npu), (RUFF, npu), 15)
        copy = shutil.copytree(npu, Path(scratch, "edited"))
        for name, (path, edited) in ONE_FILE.items():
            time.sleep(2.1)  # until the cache trusts the times of the files
            row(f"One file, {name}", ([*CHECK, path], copy), (RUFF, copy), 15, path * edited)
        row("`verify`, no cache", ([*VERIFY, "--no-cache"], npu), (RUFF, npu), 15)
        for name, path in VERIFIED.items():
            time.sleep(2.1)
            row(f"`verify`, after an edit of {name}", (VERIFY, copy), (RUFF, copy), 15, path)
        if "--large" in sys.argv:
            flashinfer, tenfold = unzipped("flashinfer-python==0.7.8"), Path(scratch, "tenfold")
            row("flashinfer, no cache", (COLD, flashinfer), (RUFF, flashinfer), 5)
            for number in range(10):
                shutil.copytree(npu, tenfold / str(number))
            row("Ten copies of torch-npu, beside our run on one", (COLD, tenfold), (COLD, npu), 5)


if __name__ == "__main__":
    main()
