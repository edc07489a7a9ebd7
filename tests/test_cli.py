"""Flags, settings, floors and exit codes."""

import subprocess
import sys

import pytest

from compat_lint import __version__
from tests.harness import IMPORT, Repo

LEAK = IMPORT + "if CURRENT_VERSION >= (2, 14):\n    pass\n"
OLD = 'import torch\nif torch.__version__ >= "2.12":\n    pass\n'


@pytest.mark.parametrize(
    ("args", "files", "words"),
    [
        (["check", "--selct", "x"], {}, "--select"),
        (["check", "--select", "stale-brunch"], {}, "did you mean 'stale-branch'?"),
        (["check", "--format", "jsno"], {}, "did you mean 'json'?"),
        (["check", "--min", "two"], {}, "'two' is not a version"),
        (["check", "--min", "cudo=12.4"], {}, "did you mean 'cuda'?"),
        (["check", "demos"], {}, "did you mean 'demo'?"),
        (["check", "--baseline", "none.json"], {}, "--update-baseline"),
        (["check", "@none"], {}, "cannot read the arguments"),
        (["explain", "stale"], {}, "unknown rule"),
        (["check"], {"compat-lint.toml": "exclud = []"}, "did you mean 'exclude'?"),
        (["check"], {"compat-lint.toml": "min-supported = 2.10"}, "min-supported"),
        (["check"], {"compat-lint.toml": "subjects = ["}, "not valid TOML"),
        (["check"], {"version.txt": "2.13.0\nnightly\n"}, "version.txt:2"),
        (["check"], {"compat-lint-baseline.json": '{"baseline": 2}'}, "upgrade"),
        (["prune", "--diff", "--write"], {}, "either"),
        (
            ["prune", "--min", "2.15", "--write"],
            {"version.txt": "2.13\n2.14\n"},
            "above the newest",
        ),
    ],
)
def test_bad_input_is_one_line(
    repo: Repo, args: list[str], files: dict[str, str], words: str
) -> None:
    result = repo.add({**files}).run(*args)
    assert (result.code, result.out, result.err.count("\n")) == (2, "", 1)
    assert words in result.err


def test_exit_codes(repo: Repo) -> None:
    repo.add({"a.py": "# compat-lint: ignore[stale-branch]\n"})
    assert [repo.run("check", *flags).code for flags in ([], ["--strict"])] == [0, 1]
    repo.add({"a.py": LEAK})
    flags = ([], ["--exit-zero"], ["--format", "lintrunner"], ["--ignore", "check-outside-compat"])
    assert [repo.run("check", *args).code for args in flags] == [1, 0, 0, 0]
    assert [repo.run(command).code for command in ("list", "prune")] == [0, 0]


@pytest.mark.parametrize(
    ("files", "is_stale"),
    [
        ({}, False),
        ({"version.txt": "2.13.0\n"}, False),
        ({"version.txt": "2.13.0\n", "compat-lint.toml": 'matrix = "version.txt"'}, True),
        ({"compat-lint.toml": 'min-supported = { torch = "2.13" }'}, True),
        ({"pyproject.toml": '[project]\ndependencies = ["Torch >= 2.13, < 3"]'}, True),
        ({"pyproject.toml": '[project]\ndependencies = ["torchvision>=2.13"]'}, False),
        ({"_compat.py": "MIN_SUPPORTED = (2, 13)\n"}, True),
        (
            {
                "_compat/version.h": "#define X_MIN_SUPPORTED_MAJOR 2\n"
                "#define X_MIN_SUPPORTED_MINOR 13\n"
            },
            True,
        ),
    ],
)
def test_floor_sources(empty: Repo, files: dict[str, str], is_stale: bool) -> None:
    result = empty.add({"a.py": OLD, **files}).run("check", "--format", "concise")
    assert ("stale-branch" in result.out, "no floor" in result.err) == (is_stale, not is_stale)


def test_nightlies_and_absence_are_supported_unless_ruled_out(empty: Repo) -> None:
    empty.add({"a.py": OLD, "b.cu": "#if CUDA_VERSION >= 12000\n#endif\n"})
    floors = ("--min", "torch=2.12", "--min", "cuda=12.4")
    assert empty.actions(*floors) == [(2, "manual"), (1, "manual")]
    assert empty.findings(*floors, "--select", "stale-branch") == []
    empty.add({"compat-lint.toml": 'always-present = ["cuda"]'})
    assert empty.actions(*floors, "--released-only") == [(2, "remove"), (1, "remove")]


def test_a_host_compiler_lacks_the_macros_of_nvcc_even_where_cuda_is_present(empty: Repo) -> None:
    text = "#if __CUDACC_VER_MAJOR__ >= 12\n#endif\n#if CUDA_VERSION >= 12000\n#endif\n"
    empty.add({"compat-lint.toml": 'always-present = ["cuda"]', "a.cu": text, "a.h": text})
    assert empty.actions("a.cu", "--min", "12.4") == [(1, "remove"), (3, "remove")]
    assert empty.actions("a.h", "--min", "12.4") == [(1, "manual"), (3, "remove")]


def test_paths_choose_what_is_reported(repo: Repo) -> None:
    skipped = (
        "third_party/a.py",
        "build/a.py",
        "env/a.py",
        "ignored/a.py",
        "gen/a.py",
        "test/a.py",
    )
    repo.add(dict.fromkeys(("demo/a.py", "demo/b.py", *skipped), LEAK))
    settings = 'exclude = ["gen/**"]\nper-path-ignores = { "test/**" = ["check-outside-compat"] }\n'
    repo.add(
        {
            "env/pyvenv.cfg": "",
            ".gitignore": "ignored/\n",
            "compat-lint.toml": settings,
            "version.txt": "2.13\n2.14\n",
        }
    )
    everything = [
        ("demo/a.py", 2, "check-outside-compat"),
        ("demo/b.py", 2, "check-outside-compat"),
    ]
    assert (
        repo.findings()
        == repo.findings("version.txt")
        == repo.findings("compat-lint.toml")
        == everything
    )
    assert repo.findings("demo/a.py", *skipped) == everything[:1]
    assert repo.run("check", "b.py", "--format", "concise", folder="demo").out.startswith(
        "b.py:2:4: check-"
    )


def test_output_gets_the_format_and_the_terminal_gets_text(repo: Repo) -> None:
    result = repo.add({"a.py": LEAK}).run(
        "check", "--format", "json", "--output", "out/report.json"
    )
    assert "2 | if CURRENT_VERSION >= (2, 14):\n  |    ^^^^^^^^^^^^^^^^^^^^^^^^^^\n" in result.out
    assert repo.read("out/report.json") == repo.run("check", "--format", "json").out


def test_list_charts_what_each_floor_frees(repo: Repo) -> None:
    repo.add({"a.py": LEAK + "else:\n    pass\nnew = CURRENT_VERSION >= (2, 15)\n"})
    assert [(f["floor"], f["checks"], f["lines"]) for f in repo.json("list")["floors"]] == [
        ("2.14", 1, 1),
        ("2.15", 2, 1),
    ]
    assert "█" * 30 + "  2 checks, 1 line" in repo.run("list").out


def shell(repo: Repo, command: str) -> subprocess.CompletedProcess[str]:
    script = command.replace("compat-lint", f"{sys.executable} -m compat_lint")
    return subprocess.run(
        script, shell=True, cwd=repo.root, capture_output=True, text=True, check=False
    )


def test_as_a_process(repo: Repo) -> None:
    repo.add({f"中文{number}.py": LEAK for number in range(400)})
    assert shell(repo, "compat-lint --version").stdout == f"compat-lint {__version__}\n"
    assert shell(repo, "compat-lint check | head -1").stderr == ""
    narrow = shell(repo, "PYTHONIOENCODING=ascii compat-lint list")
    assert (
        narrow.returncode,
        narrow.stderr,
        "\\u4e2d" in narrow.stdout,
        "###" in narrow.stdout,
    ) == (0, "", True, True)
    words = "COMP_WORDS='x explain stale-b' COMP_CWORD=2 _COMPAT_LINT_COMPLETE=bash_complete"
    assert shell(repo, f"{words} compat-lint").stdout == "plain,stale-branch\n"
    words = words.replace("explain ", "check --select a,").replace("CWORD=2", "CWORD=3")
    assert shell(repo, f"{words} compat-lint").stdout == "plain,a,stale-branch\n"


def test_closed_streams(repo: Repo) -> None:
    repo.add({"a.py": LEAK})
    assert shell(repo, "compat-lint check >&-; echo $?").stdout == "1\n"
    assert "a.py:2" in shell(repo, "compat-lint check 2>&-").stdout


@pytest.mark.parametrize(("variable", "has_colour"), [("", True), ("NO_COLOR=1", False)])
def test_colour_on_a_terminal(repo: Repo, variable: str, has_colour: bool) -> None:
    repo.add({"[red]a.py": LEAK})
    spawn = 'import pty, sys; pty.spawn(["sh", "-c", " ".join(sys.argv[1:]) + " 2>/dev/null"])'
    out = shell(
        repo, f"TERM=xterm {variable} {sys.executable} -c '{spawn}' compat-lint check </dev/null"
    ).stdout
    assert ("\x1b[" in out, "[red]a.py" in out) == (has_colour, True)
