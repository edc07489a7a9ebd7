"""Prune generated programs, and compare what they do before and after.

    python -m tests.long_run 100000
    python -m tests.long_run 1 --first 4711     # one program again

A program fails if its behaviour changes in a supported state, or a second prune has more to do.
"""

import argparse
import gc
import os
import re
import sys
import time
import traceback
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import NamedTuple

from tests import generate, oracle
from tests.generate import Program
from tests.harness import Repo

FLOORS = ("--min", "2.13", "--min", "cuda=12.4", "--min", "triton=3.0")
BATCH = 200  # programs that share one project, and one g++ call

CHANGED = "changed behaviour"
UNFINISHED = "second run had more"
CRASHED = "tool failed"
INVALID = "invalid program"
COLUMNS = ("programs", "rewritten", CHANGED, UNFINISHED, CRASHED, INVALID)
PHASES = ("generate", "prune", "second prune", "oracle")


class Oracle(NamedTuple):
    observe: Callable[[Sequence[Program]], list[oracle.Behaviour]]
    states: Sequence[object]


ORACLES = {
    "py-project": Oracle(oracle.imported, oracle.PYTHON_STATES),
    "py-wrappers": Oracle(oracle.imported, oracle.PYTHON_STATES),
    "py-nested": Oracle(oracle.imported, oracle.PYTHON_STATES),
    "py-dependencies": Oracle(oracle.imported, oracle.PYTHON_STATES),
    "cpp-directives": Oracle(oracle.preprocessed, oracle.PREPROCESSED_STATES),
    "cpp-statements": Oracle(oracle.compiled, oracle.COMPILED_STATES),
    "cpp-cleanup": Oracle(oracle.compiled, oracle.COMPILED_STATES),
}


class Outcome(NamedTuple):
    before: Program
    after: Program
    faults: dict[str, str]  # the evidence for each kind of fault

    @property
    def is_rewritten(self) -> bool:
        return self.before != self.after


class Batch(NamedTuple):
    kind: str
    outcomes: list[Outcome]
    seconds: Counter[str]  # of CPU, in each phase


class ToolError(Exception):
    """The command did not end with exit code 0."""


@contextmanager
def _timed(seconds: Counter[str], phase: str) -> Iterator[None]:
    start = sum(os.times()[:4])  # with the time of child processes
    try:
        yield
    finally:
        seconds[phase] += sum(os.times()[:4]) - start


def _prune(repo: Repo, mode: str, flags: Sequence[str]) -> str:
    gc.disable()  # as the installed command does
    try:
        result = repo.run("prune", *FLOORS, *flags, mode, "--no-cache", "--jobs", "1")
    except Exception as error:
        raise ToolError(traceback.format_exc()) from error
    finally:
        gc.enable()
    if result.code == 130:
        raise KeyboardInterrupt
    if result.code:
        raise ToolError(f"prune {mode} exited with {result.code}: {result.err}")
    return result.out


def _patches(diff: str) -> dict[str, str]:
    """The part of a patch that belongs to each program's folder."""
    patches: dict[str, str] = defaultdict(str)
    for part in filter(None, re.split(r"(?m)^(?=diff --git |--- )", diff)):
        if not (folder := re.search(r"\b[ab]/(p_\d+)/", part)):
            raise ToolError(f"the second run printed what belongs to no program:\n{part}")
        patches[folder[1]] += part
    return patches


def _prune_together(
    programs: Sequence[Program], flags: Sequence[str], seconds: Counter[str]
) -> list[Outcome]:
    with TemporaryDirectory(prefix="compat-lint-batch-") as name:
        repo = Repo(Path(name))
        if any("engine" in text for program in programs for text in program.files.values()):
            repo.add({"requirements-extra.txt": "engine>=3.0\n"})
            flags = [*flags, "--min", "engine=3.0"]
        with _timed(seconds, "generate"):
            for program in programs:
                repo.add(dict(program.paths()))
        with _timed(seconds, "prune"):
            _prune(repo, "--write", flags)
        with _timed(seconds, "second prune"):
            patches = _patches(_prune(repo, "--diff", flags))
        outcomes = []
        with _timed(seconds, "oracle"):
            for program in programs:
                files = Repo(repo.root / program.folder).snapshot()
                after = program._replace(files={p: data.decode() for p, data in files.items()})
                patch = patches.get(program.folder)
                outcomes.append(Outcome(program, after, {UNFINISHED: patch} if patch else {}))
        return outcomes


def _pruned(
    programs: Sequence[Program], flags: Sequence[str], seconds: Counter[str]
) -> list[Outcome]:
    """If the tool fails on a batch, the batch is halved until the culprits stand alone."""
    try:
        return _prune_together(programs, flags, seconds)
    except ToolError as error:
        if len(programs) == 1:
            return [Outcome(programs[0], programs[0], {CRASHED: str(error)})]
        half = len(programs) // 2
        outcomes = _pruned(programs[:half], flags, seconds) + _pruned(
            programs[half:], flags, seconds
        )
        if not any(CRASHED in outcome.faults for outcome in outcomes):
            seeds = [program.seed for program in programs]
            outcomes[0].faults[CRASHED] = f"only with all of {seeds} in one project: {error}"
        return outcomes


def _is_supported(state: object, program: Program, flags: Sequence[str]) -> bool:
    """`--thorough` takes a `.cu` file to be compiled by nvcc, which defines its own version."""
    if "--thorough" not in flags or not isinstance(state, oracle.CppState) or state.use_cuda:
        return True
    return not any(
        path.endswith(".cu") and "__CUDACC_VER" in text for path, text in program.files.items()
    )


def run_batch(kind: str, seeds: Sequence[int], flags: Sequence[str] = ()) -> Batch:
    seconds: Counter[str] = Counter()
    with _timed(seconds, "generate"):
        programs = [generate.KINDS[kind](seed) for seed in seeds]
    outcomes = _pruned(programs, flags, seconds)
    rewritten = [outcome for outcome in outcomes if outcome.is_rewritten]
    observe, states = ORACLES[kind]
    with _timed(seconds, "oracle"):
        before = observe([outcome.before for outcome in rewritten])
        after = observe([outcome.after for outcome in rewritten])
    for outcome, old, new in zip(rewritten, before, after, strict=True):
        changes = [
            f"{state}\n  before: {was}\n  after:  {now}"
            for state, was, now in zip(states, old, new, strict=True)
            if was != now and _is_supported(state, outcome.before, flags)
        ]
        if old[0].startswith(oracle.BROKEN):
            outcome.faults[INVALID] = old[0]
        elif changes:
            outcome.faults[CHANGED] = "\n".join(changes)
    return Batch(kind, outcomes, seconds)


def save(outcome: Outcome, parent: Path) -> str:
    """Write a failing program's files and evidence, and return a line that says where."""
    program = outcome.before
    folder = Repo(parent / str(program.seed))
    Repo(folder.root / "before").add(dict(program.paths()))
    Repo(folder.root / "after").add(dict(outcome.after.paths()))
    folder.add({"faults.txt": "".join(f"{k}:\n{text}\n\n" for k, text in outcome.faults.items())})
    hazards = ", ".join(program.hazards) or "no hazard"
    return f"seed {program.seed} ({hazards}): {', '.join(outcome.faults)}: {folder.root}"


class Tally:
    """The counts and times of a run, by kind and by hazard."""

    def __init__(self) -> None:
        self.total: Counter[str] = Counter()
        self.kinds: dict[str, Counter[str]] = defaultdict(Counter)
        self.hazards: dict[str, Counter[str]] = defaultdict(Counter)

    def add(self, batch: Batch) -> None:
        for counts in (self.total, self.kinds[batch.kind]):
            counts.update(batch.seconds)
        for outcome in batch.outcomes:
            marks = ["programs", *["rewritten"] * outcome.is_rewritten, *outcome.faults]
            marks += ["failed"] * bool(outcome.faults)
            hazards = " + ".join(outcome.before.hazards) or "no hazard"
            label = f"{batch.kind}: {'two hazards' if ' + ' in hazards else hazards}"
            for counts in (self.total, self.kinds[batch.kind], self.hazards[label]):
                counts.update(marks)

    def report(self) -> str:
        kinds = {**dict(sorted(self.kinds.items())), "all": self.total}
        times = {
            kind: {phase: round(1000 * row[phase] / row["programs"], 1) for phase in PHASES}
            for kind, row in kinds.items()
        }
        return "\n\n".join(
            (
                _table("hazard", COLUMNS, dict(sorted(self.hazards.items()))),
                _table("ms of CPU for a program", PHASES, times),
                _table("kind", COLUMNS, kinds),
            )
        )


def _table(title: str, columns: Sequence[str], rows: Mapping[str, Mapping[str, float]]) -> str:
    width = max(map(len, (title, *rows)))
    lines = ["  ".join((title.ljust(width), *columns))]
    for label, row in rows.items():
        cells = (str(row[column]).rjust(len(column)) for column in columns)
        lines.append("  ".join((label.ljust(width), *cells)))
    return "\n".join(lines)


def _batches(seeds: range, kinds: Sequence[str]) -> list[tuple[str, list[int]]]:
    """In the order of their seeds, so that every kind is tried early."""
    batches = []
    for kind in kinds:
        own = [seed for seed in seeds if generate.kind_of(seed) == kind]
        batches += [(kind, own[at : at + BATCH]) for at in range(0, len(own), BATCH)]
    return sorted(batches, key=lambda batch: batch[1][0])


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="python -m tests.long_run",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("programs", type=int, metavar="PROGRAMS", help="how many seeds to try")
    parser.add_argument("--first", type=int, default=0, metavar="SEED", help="the first seed")
    parser.add_argument(
        "--kind", action="append", choices=generate.KINDS, help="skip the seeds of other kinds"
    )
    parser.add_argument("--thorough", action="store_true", help="give this flag to prune")
    parser.add_argument("--jobs", type=int, metavar="N", help="the default is one for each core")
    options = parser.parse_args(arguments)
    if options.first < 0 or (options.jobs is not None and options.jobs < 1):
        parser.error("--first must be at least 0, and --jobs at least 1")
    seeds = range(options.first, options.first + options.programs)
    batches = _batches(seeds, [k for k in generate.KINDS if k in (options.kind or generate.KINDS)])
    if not batches:
        parser.error("these seeds give no program")

    flags = ["--thorough"] * options.thorough
    wanted = sum(len(own) for _, own in batches)
    tally, start, failures = Tally(), time.monotonic(), None
    pool = ProcessPoolExecutor(options.jobs)
    try:
        for future in as_completed(pool.submit(run_batch, *batch, flags) for batch in batches):
            batch = future.result()
            tally.add(batch)
            for outcome in (outcome for outcome in batch.outcomes if outcome.faults):
                failures = failures or Path(mkdtemp(prefix="compat-lint-failures-"))
                print(save(outcome, failures))
            done, elapsed = tally.total["programs"], time.monotonic() - start
            print(
                f"{done}/{wanted} programs, {tally.total['failed']} failed, {elapsed:.0f} s, "
                f"about {elapsed / done * (wanted - done):.0f} s to go",
                flush=True,
            )
    finally:
        pool.shutdown(cancel_futures=True)
    print(f"\n{tally.report()}")
    if failures:
        print(f"\nThe failing programs are in {failures}.")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
