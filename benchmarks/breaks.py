"""Run `verify` before and after public commits that fixed a break:  python -m benchmarks.breaks

A commit counts as flagged if a finding in a file that it changes has the word that it is about.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.repositories import files_at, git, write
from compat_lint.config import toml
from compat_lint.source import language_of

COMMITS = Path(__file__).with_name("breaks.toml")


def findings(entry: dict[str, str], commit: str, changed: list[str]) -> list[str]:
    with tempfile.TemporaryDirectory() as scratch:
        files = files_at(entry["repository"], commit)
        write(files, Path(scratch))
        paths = [
            path for path in changed if path in files and language_of(path) in ("python", "cpp")
        ]
        flags = ["--no-cache", "--format=json", f"--min={entry['floor']}", f"--max={entry['max']}"]
        command = [sys.executable, "-I", "-m", "compat_lint", "verify", *flags, *paths]
        output = subprocess.run(command, cwd=scratch, capture_output=True, check=False).stdout
    found = (each for each in json.loads(output)["findings"] if each["rule"] != "stale-probe")
    return [each["message"] for each in found if entry["word"] in each["message"]]


def main() -> None:
    entries, parents, fixes = toml.read(COMMITS)["commit"], 0, 0
    for entry in entries:
        commit = entry["commit"]
        names = git(entry["repository"], "diff", "--name-only", f"{commit}^", commit)
        changed = names.decode().splitlines()
        before, after = (findings(entry, each, changed) for each in (f"{commit}^", commit))
        parents, fixes = parents + bool(before), fixes + bool(after)
        print(f"{entry['repository']} {commit[:10]}: {len(before)} before, {len(after)} after")
        for message in (*before[:1], *after):
            print(f"  {message}", flush=True)
    print(f"Of {len(entries)} commits, {parents} parents and {fixes} fixes are flagged.")


if __name__ == "__main__":
    main()
