"""The evaluator and the rewriter against real Python and real g++.

`python -m tests.long_run 100000` makes the long run.
"""

from itertools import count, islice
from pathlib import Path

import pytest

from compat_lint.config.settings import load
from compat_lint.session.session import Session
from tests import generate, long_run
from tests.generate import projects, statements
from tests.harness import INCLUDE, Repo
from tests.oracle import BROKEN, macros_for, preprocess, run_python

QUICK = {
    "py-project": 150,
    "py-wrappers": 60,
    "py-nested": 40,
    "py-dependencies": 80,
    "cpp-directives": 80,
    "cpp-statements": 120,
    "cpp-cleanup": 60,
}
# This share of the programs without a hazard must be rewritten, or doing nothing would pass.
FAIR_SHARE = 0.5
RELEASES = [
    (major, minor, patch)
    for major in (1, 2, 3, 4)
    for minor in (0, 1, 9, 10, 12, 13, 14, 15, 40)
    for patch in (0, 1, 5)
]
SUFFIXES = {"release": "", "dev": ".dev7", "pre": "rc1", "local": "+cu130", "post": ".post2"}


def quick_seeds(kind: str) -> list[int]:
    """The first of the long run's seeds, so that it can repeat any failure."""
    return list(islice((seed for seed in count() if generate.kind_of(seed) == kind), QUICK[kind]))


def share_that_lost(outcomes: list[long_run.Outcome], text: str) -> float:
    """Of the programs that held a text."""
    had = [each for each in outcomes if text in "".join(each.before.files.values())]
    return sum(text not in "".join(each.after.files.values()) for each in had) / len(had)


def claims(repo: Repo, stage: str) -> dict[str, list[set[bool]]]:
    """For each file's one condition, the results that the evaluator allows on each release."""
    settings = load([repo.root])
    project = Session(settings).open({})
    space, found = project.logic.spaces["torch"], {}
    for chain in project.chains:
        if chain.file.path.startswith("case") and chain.site.kind != "value":
            true, false, _ = project.logic.truth(chain.site.arms[0].cond, "torch")
            states = [space.builds(space.release(release), [stage]) for release in RELEASES]
            found[chain.file.path] = [
                {v for v, bits in ((True, true), (False, false)) if bits & s} for s in states
            ]
    return found


def assert_sound_and_sharp(
    claimed: dict[str, list[set[bool]]], real: dict[str, list[bool]]
) -> None:
    assert claimed.keys() == real.keys()
    for path, results in real.items():
        wrong = [
            r
            for r, result, allowed in zip(RELEASES, results, claimed[path], strict=True)
            if result not in allowed
        ]
        assert not wrong, path
    decided = [len(allowed) == 1 for row in claimed.values() for allowed in row]
    assert sum(decided) > 0.8 * len(decided)


@pytest.mark.parametrize("stage", SUFFIXES)
def test_evaluator_agrees_with_python(repo: Repo, stage: str) -> None:
    conditions = {
        f"case{seed}.py": generate.Python(seed).condition(is_pure=True) for seed in range(60)
    }
    programs = {
        path: f"{generate.PYTHON_HEAD}log(True if {text} else False)\n"
        for path, text in conditions.items()
    }
    texts = [".".join(map(str, release)) + SUFFIXES[stage] for release in RELEASES]
    codes = {path: compile(program, path, "exec") for path, program in programs.items()}
    real = {
        path: [run_python(code, text) == ["True"] for text in texts] for path, code in codes.items()
    }
    assert_sound_and_sharp(
        claims(repo.add({**programs, "helpers.py": generate.HELPERS}), stage), real
    )


def test_evaluator_agrees_with_the_preprocessor(repo: Repo) -> None:
    conditions = {f"case{seed}.h": generate.Cpp(seed).condition(is_pure=True) for seed in range(60)}
    programs = {path: f"{INCLUDE}#if {text}\nyes\n#endif\n" for path, text in conditions.items()}
    states = [macros_for(release[:2], None, False) for release in RELEASES]
    real = {
        path: list(map(bool, preprocess(program, states))) for path, program in programs.items()
    }
    assert_sound_and_sharp(
        claims(repo.add({**programs, "helpers.py": generate.HELPERS}), "release"), real
    )


@pytest.mark.parametrize("kind", QUICK)
def test_generated_programs_are_valid_and_repeatable(kind: str) -> None:
    programs, again = ([generate.KINDS[kind](seed) for seed in quick_seeds(kind)] for _ in range(2))
    assert programs == again
    behaviours = long_run.ORACLES[kind].observe(programs)
    assert behaviours == long_run.ORACLES[kind].observe(programs[::-1])[::-1]
    for program, behaviour in zip(programs, behaviours, strict=True):
        assert not any(text.startswith(BROKEN) for text in behaviour), program
        # Only the nested programs may end in an exception, as when an assertion fails.
        assert kind == "py-nested" or not any("raised" in text for text in behaviour), program


@pytest.mark.parametrize(
    ("kind", "hazards"), [("py-project", projects.HAZARDS), ("cpp-statements", statements.HAZARDS)]
)
def test_the_quick_run_has_every_hazard(kind: str, hazards: tuple[object, ...]) -> None:
    seen = {name for seed in quick_seeds(kind) for name in generate.KINDS[kind](seed).hazards}
    assert len(seen) == len(set(hazards))


@pytest.mark.parametrize("flags", [(), ("--thorough",)], ids=["plain", "thorough"])
@pytest.mark.parametrize("kind", QUICK)
def test_prune_keeps_behaviour(kind: str, flags: tuple[str, ...], tmp_path: Path) -> None:
    outcomes = long_run.run_batch(kind, quick_seeds(kind), flags).outcomes
    failures = [long_run.save(outcome, tmp_path) for outcome in outcomes if outcome.faults]
    assert not failures, "\n".join(failures)
    plain = [outcome.is_rewritten for outcome in outcomes if not outcome.before.hazards]
    assert sum(plain) >= FAIR_SHARE * len(plain)
    if flags and kind in ("py-wrappers", "cpp-cleanup"):
        assert share_that_lost(outcomes, "wrap_") >= 0.1
    if flags and kind == "cpp-cleanup":
        assert share_that_lost(outcomes, "helper") >= 0.1
        assert share_that_lost(outcomes, " ? ") >= 0.1
