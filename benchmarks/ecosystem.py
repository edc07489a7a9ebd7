"""Run two revisions over public libraries, and print what differs and the times.

    python -m benchmarks.ecosystem OLD [NEW] [--only TEXT] [--command NAME] [--lines N]

Without NEW, the other side is the compat-lint of this environment. No library is changed or run.
"""

import argparse
import difflib
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.repositories import checked_out
from benchmarks.revisions import installed
from compat_lint.config import toml
from tests.wheels import unzipped

FLOORS = ["--min", "torch=2.13", "--min", "cuda=12.4", "--no-cache"]
COMMANDS = {
    "check": ["check", "--format", "concise", *FLOORS],
    "list": ["list", *FLOORS],
    "verify": ["verify", "--format", "concise", "--min", "torch=2.6", "--no-cache"],
    "prune": ["prune", "--diff", *FLOORS],
    "thorough": ["prune", "--thorough", "--diff", *FLOORS],
}


class Run(NamedTuple):
    lines: list[str]
    seconds: float


def libraries() -> dict[str, Callable[[], Path]]:
    listed = toml.read(Path(__file__).with_name("libraries.toml"))
    wheels = {name: partial(unzipped, name) for name in listed["wheels"]}
    commits = listed["repositories"].items()
    return wheels | {name: partial(checked_out, name, commit) for name, commit in commits}


def run(program: Path, command: str, tree: Path) -> Run:
    start = time.perf_counter()
    done = subprocess.run([program, *COMMANDS[command]], cwd=tree, capture_output=True, check=False)
    seconds = time.perf_counter() - start
    output = (done.stdout + done.stderr).decode(errors="replace").splitlines()
    lines = [line for line in output if not line.startswith("@@")]  # one edit moves all below it
    return Run([*lines, f"exit code {done.returncode}"], seconds)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("old")
    parser.add_argument("new", nargs="?")
    parser.add_argument("--only", action="append", help="the libraries whose names hold this")
    parser.add_argument("--command", action="append", choices=COMMANDS)
    parser.add_argument("--lines", type=int, default=60, help="of each difference to print")
    options = parser.parse_args()
    programs = installed(options.old), installed(options.new)
    rows, differs = [], False
    for name, fetch in libraries().items():
        if not any(text in name for text in options.only or [""]):
            continue
        for command in options.command or COMMANDS:
            old, new = (run(program, command, fetch()) for program in programs)
            diff = list(difflib.unified_diff(old.lines, new.lines, n=2, lineterm=""))[2:]
            if diff:
                print(f"\n## {name}: {command}\n", *diff[: options.lines], sep="\n", flush=True)
            count = sum(line[0] in "+-" for line in diff)
            rows.append(
                f"| {name} | {command} | {count} | {old.seconds:.1f} s | {new.seconds:.1f} s |"
            )
            differs |= bool(diff)
    print("\n| Library | Command | Lines that differ | Old | New |\n|---|---|--:|--:|--:|")
    print(*rows, sep="\n")
    return int(differs)


if __name__ == "__main__":
    sys.exit(main())
