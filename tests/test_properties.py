"""The evaluator and the rewriter against real Python and the real preprocessor.

PROGRAMS=10000 makes the long run.
"""

import os

import pytest

from compat_lint.config.settings import load
from compat_lint.model.project import Project
from compat_lint.scan.gather import gather
from tests import generate
from tests.harness import INCLUDE, Repo
from tests.oracle import cpp_behaviour, macros_for, preprocess, python_behaviour, run_python

PROGRAMS = int(os.environ.get("PROGRAMS", "200")) // 2  # of each language
BATCH = min(PROGRAMS, 500)
BATCHES = range(PROGRAMS // BATCH)
FLOORS = ("--min", "2.13", "--min", "cuda=12.4")
RELEASES = [
    (major, minor, patch)
    for major in (1, 2, 3, 4)
    for minor in (0, 1, 9, 10, 12, 13, 14, 15, 40)
    for patch in (0, 1, 5)
]
SUFFIXES = {"release": "", "dev": ".dev7", "pre": "rc1", "local": "+cu130", "post": ".post2"}


def claims(repo: Repo, stage: str) -> dict[str, list[set[bool]]]:
    """For each file's one condition, the results that the evaluator allows on each release."""
    settings = load([repo.root])
    project = Project(settings, *gather(settings), {})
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


@pytest.mark.parametrize("batch", BATCHES)
@pytest.mark.parametrize("language", ["python", "cpp"])
def test_prune_keeps_behaviour(repo: Repo, language: str, batch: int) -> None:
    seeds = range(batch * BATCH, (batch + 1) * BATCH)
    if language == "python":
        programs, behaviour = (
            {f"case{s}.py": generate.Python(s).program() for s in seeds},
            python_behaviour,
        )
    else:
        programs, behaviour = (
            {f"case{s}.cu": INCLUDE + generate.Cpp(s).block() for s in seeds},
            cpp_behaviour,
        )
    assert (
        repo.add({**programs, "helpers.py": generate.HELPERS})
        .run("prune", *FLOORS, "--write", "--no-cache")
        .code
        == 0
    )
    changed = {path: text for path, text in programs.items() if repo.read(path) != text}
    assert len(changed) >= BATCH // 5
    for path, text in changed.items():
        assert behaviour(repo.read(path)) == behaviour(text), path
    assert repo.run("prune", *FLOORS, "--diff", "--no-cache").out == ""
