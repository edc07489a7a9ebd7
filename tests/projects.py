"""Cases of several files each, as they are written under fixtures/projects.

A case is `=== name`, then `@ key value` lines, then `--- path` and the text of each file. In a
file, the line `$V` sets V to torch's (major, minor), and `$GE` defines the macro GE(a, b).

  min FLOORS     the floors; the default is 2.13, and `-` gives none
  with FLAGS     more flags for `prune --write`
  git            commit every file first, ignored ones too
  run COMMAND    must print the same before and after, on each stand-in torch. The default is
                 `python main.py`. With a main.cpp, it gives flags for g++ instead
  v VERSIONS     those of the stand-in torch; $TRITON is a PYTHONPATH that also has triton
  item TEXT      `PATH:LINE ACTION: REASON`, once for each entry of the report, in order
  has, gone TEXT     some file holds, or no file holds, this text afterwards
  says, silent TEXT  the report holds, or lacks, this text
  absent PATH    the file is gone
  clean          ruff finds no unused import or variable, and no undefined name, afterwards
  same           no file changes

Those under fixtures/commands have no `item`, and may have these keys too:

  do ARGS        run this in place of `prune --write`; repeatable
  exit N         the last command's exit code
  finds RULE PATH:LINE, no RULE [PATH:LINE]               what `check` reports at first, or does not
  lists PATH:LINE SUBJECT THRESHOLD, unlisted PATH:LINE   the same for `list`
  verify SEVERITY PATH:LINE, verified [PATH:LINE]         the same for `verify`
"""

import os
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import NamedTuple

from tests.harness import FIXTURES

STAND_INS = FIXTURES / "stand_ins"
SHORTHAND = {
    "$V\n": 'import torch\nV = tuple(int(p) for p in torch.__version__.split(".")[:2])\n',
    "$GE\n": "#include <torch/version.h>\n#define GE(a, b) (TORCH_VERSION_MAJOR > (a) || "
    "(TORCH_VERSION_MAJOR == (a) && TORCH_VERSION_MINOR >= (b)))\n",
}
TORCHES = "2.13.0a0+git123 2.13.1+cu128 3.0.0"
BUILDS = ("-DTMAJ=2 -DTMIN=13 -DCVER=12040", "-DTMAJ=3 -DTMIN=0 -DCVER=13000")


class Case(NamedTuple):
    name: str
    keys: defaultdict[str, list[str]]
    files: dict[str, str]

    @property
    def flags(self) -> list[str]:
        floors = [floor for floor in (self.keys["min"] or ["2.13"])[0].split() if floor != "-"]
        return [f"--min={floor}" for floor in floors] + " ".join(self.keys["with"]).split()

    def behaviour(self, root: Path) -> list[tuple[str, int, str]]:
        """For each run: its output, its exit code and the kind of exception that ended it."""
        if "main.cpp" in self.files:
            compiler = f"g++ -std=c++17 -w -I{STAND_INS}/include -I. main.cpp -o ../a.out"
            options = product(BUILDS, self.keys["run"] or [""])
            runs = [
                (f"{compiler} {' '.join(each)} 2>/dev/null && ../a.out", "") for each in options
            ]
        else:
            commands = self.keys["run"] or ["python main.py"] * ("main.py" in self.files)
            runs = list(product(commands, (self.keys["v"] or [TORCHES])[0].split()))
        return [_run(command, root, torch) for command, torch in runs]


def _run(command: str, root: Path, torch: str) -> tuple[str, int, str]:
    env = os.environ | {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "PYTHONPATH": f"{STAND_INS}/stub:.",
        "TRITON": f"{STAND_INS}/stub:{STAND_INS}/triton:.",
        "TV": torch,
        "PYTHONDONTWRITEBYTECODE": "1",
        "PYTEST_ADDOPTS": "-p no:cacheprovider",
    }
    done = subprocess.run(
        command, shell=True, cwd=root, env=env, capture_output=True, text=True, check=False
    )
    last = done.stderr.strip().rpartition("\n")[2] if done.returncode else ""
    return done.stdout, done.returncode, last.partition(":")[0]


def cases_in(file: Path) -> Iterator[Case]:
    _, *blocks = re.split(r"(?m)^=== ", file.read_text(encoding="utf-8"))
    for block in blocks:
        head, *pieces = re.split(r"(?m)^--- (.*)\n", block)
        keys = defaultdict(list)
        for key, value in re.findall(r"(?m)^@ (\w+) ?(.*)", head):
            keys[key].append(value if key == "item" else value.replace("\\n", "\n"))
        texts = (
            re.sub(r"\$\w+\n", lambda m: SHORTHAND.get(m[0], m[0]), text) for text in pieces[1::2]
        )
        files = dict(zip(pieces[::2], texts, strict=True))
        is_init = any(command.startswith("init") for command in keys.get("do", ()))
        has_settings = "pyproject.toml" in files or "git" in keys or is_init
        yield Case(
            head.split()[0], keys, files if has_settings else {"compat-lint.toml": "", **files}
        )
