"""A new floor goes to the settings, and to the bounds in packaging files."""

import pytest

from tests.harness import Repo

WRITE = ("prune", "--min", "torch=2.13", "--write")
LINE = 'min-supported = { torch = "2.13" }'
FORMS = [lambda text: text, lambda text: "\ufeff" + text.replace("\n", "\r\n")]


def prune_twice(repo: Repo, *args: str) -> list[tuple[str, int, str]]:
    """What is left about floors. The second run must change nothing."""
    left = repo.json(*(args or WRITE))["leftovers"]
    once = repo.snapshot()
    assert (repo.run(*(args or WRITE)).code, repo.snapshot()) == (0, once)
    return [(e["path"], e["line"], e["message"]) for e in left if e["kind"] == "floor"]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("compat-lint.toml", "# 设置\n\n[helpers]\n", f"# 设置\n\n{LINE}\n[helpers]\n"),
        ("compat-lint.toml", 'subjects = ["torch"]  # a\n', f'subjects = ["torch"]  # a\n{LINE}\n'),
        (
            "compat-lint.toml",
            'subjects = [\n  "torch",\n]\n',
            f'{LINE}\nsubjects = [\n  "torch",\n]\n',
        ),
        (
            "compat-lint.toml",
            'min-supported = { cuda = "12.4" }  # a\n',
            'min-supported = { cuda = "12.4", torch = "2.13" }  # a\n',
        ),
        ("compat-lint.toml", "min-supported = {}\n", f"{LINE}\n"),
        (
            "compat-lint.toml",
            'min-supported.cuda = "12.4"\n',
            'min-supported.cuda = "12.4"\nmin-supported.torch = "2.13"\n',
        ),
        (
            "pyproject.toml",
            '[tool.compat-lint.min-supported]\ncuda = "12.4"\n',
            '[tool.compat-lint.min-supported]\ntorch = "2.13"\ncuda = "12.4"\n',
        ),
        (
            "pyproject.toml",
            "[tool.other]\nsubjects = []\n[tool.compat-lint]\n\n[tool.z]\n",
            f"[tool.other]\nsubjects = []\n[tool.compat-lint]\n{LINE}\n\n[tool.z]\n",
        ),
        (
            "pyproject.toml",
            "[tool.compat-lint.helpers]\n",
            f"[tool.compat-lint]\n{LINE}\n\n[tool.compat-lint.helpers]\n",
        ),
    ],
)
def test_an_undeclared_floor_goes_into_the_settings(
    empty: Repo, name: str, old: str, new: str, form
) -> None:
    assert prune_twice(empty.add({name: form(old)})) == []
    assert empty.read(name) == form(new)


def test_the_line_that_init_left_open_is_filled_in(empty: Repo) -> None:
    empty.run("init")
    assert "Records torch 2.13 as min-supported in compat-lint.toml." in empty.run(*WRITE).out
    assert empty.read("compat-lint.toml") == (
        f'subjects = ["torch"]\n{LINE}  # the oldest release that you support\n'
    )


def test_the_report_says_how_where_the_floor_cannot_be_recorded(empty: Repo) -> None:
    ((_, _, message),) = prune_twice(empty)
    assert "`compat-lint init --min torch=2.13`" in message
    assert empty.snapshot() == {}
    empty.add({"../shared.toml": ""})
    ((path, _, message),) = prune_twice(empty, *WRITE, "--config", "../shared.toml")
    assert (path, LINE in message, empty.read(path)) == ("../shared.toml", True, "")
    inline = "[tool]\ncompat-lint = { released-only = true }\n"
    ((path, _, message),) = prune_twice(empty.add({"pyproject.toml": inline}))
    assert (LINE in message, empty.read(path)) == (True, inline)


def test_nothing_is_recorded_for_a_part_or_beside_a_declared_floor(repo: Repo) -> None:
    repo.add({"compat-lint.toml": "", "requirements.txt": "torch>=2.1\n"})
    repo.run("prune", "demo", "--min", "2.14", "--write")
    assert repo.read("requirements.txt") == "torch>=2.1\n"
    repo.run("prune", "--min", "2.14", "--write")
    assert (repo.read("compat-lint.toml"), repo.read("requirements.txt")) == ("", "torch>=2.14\n")


@pytest.mark.parametrize("settings", [{"compat-lint.toml": ""}, {}])
def test_a_bare_floor_for_cuda_never_reaches_torch(empty: Repo, settings: dict) -> None:
    cuda = "#include <cuda.h>\n#if defined(CUDA_VERSION) && CUDA_VERSION >= 12000\n#endif\n"
    empty.add({"a.cu": cuda, "requirements.txt": "torch>=2.1\n", **settings})
    prune_twice(empty, "prune", "--min", "12.4", "--write")
    assert empty.add({"a.cu": ""}).run("prune", "--min", "12.4", "--write").code == 0
    assert empty.read("requirements.txt") == "torch>=2.1\n"
    assert [empty.read(name) for name in settings] == ['min-supported = { cuda = "12.4" }\n'] * len(
        settings
    )


# Each `@` is a bound that rises from 2.6 to 2.13.
BOUNDS = {
    "requirements.txt": "# 依赖 torch>=2.6\ntorch >=@, <3  # ours\ntorchvision>=2.6\n-r more.txt\n",
    "requirements-dev.in": "Torch[opt]>=@ ; python_version < '3.12'\n",
    "requirements/gpu/base.txt": "torch>=@.*, <=2.14\n",
    "setup.cfg": (
        "[metadata]\nkeywords = torch>=2.6\n[options]\nsetup_requires = torch>=@\n"
        "install_requires =\n    numpy\n# a\n\n    torch>=@\nother =\n    torch>=2.6\n"
        "[options.extras_require]\ngpu =\n    torch~=@\n"
    ),
    "pyproject.toml": (
        '[project]\n# "torch>=2.6"\nkeywords = ["torch>=2.6"]\n'
        '[project.optional-dependencies]\n"gpu" = ["torch>=@; os_name == \\"posix\\""]\n'
        "[dependency-groups]\ndev = [{ include-group = 'a' }, 'torch>=@']\n"
        '[tool.other]\nx = ["torch>=2.6"]\n'
    ),
    "setup.py": (
        'raise SystemExit("never run")\nBASE = ["中文", "torch>=@"]\nOLD = ["torch>=2.6"]\n'
        'def gpu():\n    found = []\n    if has("torch>=2.6"):\n'
        "        found.append(\"torch>=@; os_name == 'posix'\")\n    return found\n"
        'setup(install_requires=BASE + ["a", "torch>=2.6" + END], extras_require={"gpu": gpu()},\n'
        '      tests_require="""\n    a\n    torch>=@\n""")\n'
    ),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", BOUNDS)
def test_bounds_are_raised_and_init_reads_them(empty: Repo, name: str, form) -> None:
    empty.add({name: form(BOUNDS[name].replace("@", "2.6"))})
    assert "no floor is declared" in empty.run("prune").err
    before = empty.snapshot()
    assert "floor 2.6" in empty.run("init").out
    (empty.root / "compat-lint.toml").unlink(missing_ok=True)
    out = empty.add(before).run(*WRITE).out
    assert empty.read(name) == form(BOUNDS[name].replace("@", "2.13"))
    assert out.count(f" in {name}.") == BOUNDS[name].count("@")
    prune_twice(empty)


def test_what_is_not_ours_to_raise_stays(empty: Repo) -> None:
    empty.add(
        {
            "compat-lint.toml": f'{LINE}\nexclude = ["vendor/**"]\n',
            "requirements.txt": "a\ntorch==2.6.0+cpu\ntorch>=2.14\ntorch\ntorch>=2.6,<2.9\n",
            "requirements-lock.txt": "torch==2.6.0 \\\n    --hash=sha256:00\n",
            "requirements-wide.txt": "torch>=2.6\n".encode("utf-16"),
            "setup.py": "setup(install_requires=['torch>=2.6']\n",
            "sub/pyproject.toml": "[project\n",
            "old/compat-lint.toml": "",
            **dict.fromkeys(
                (f"{folder}/requirements.txt" for folder in ("old", "vendor", "tests/fixtures")),
                "torch>=2.6\n",
            ),
        }
    )
    (empty.root / "requirements-link.txt").symlink_to("old/requirements.txt")
    before = empty.snapshot()
    assert prune_twice(empty) == [
        ("requirements.txt", line, f"the dependency {text} excludes 2.13, so it stays; edit it")
        for line, text in ((2, "torch==2.6.0+cpu"), (5, "torch>=2.6,<2.9"))
    ]
    assert empty.snapshot() == before


def test_a_setup_script_is_pruned_and_raised_at_once(empty: Repo) -> None:
    check = "import torch\nif torch.__version__ < '2.4':\n    print(1)\n"
    empty.add({"setup.py": check + "print(torch, install_requires=['torch>=2.1'])\n"}).run(*WRITE)
    assert (
        empty.read("setup.py") == "import torch\nprint(torch, install_requires=['torch>=2.13'])\n"
    )


def test_read_only_settings_and_requirements_do_not_stop_the_prune(empty: Repo) -> None:
    code = "import torch\nif torch.__version__ < (2, 4):\n    print(1)\nprint(2)\n"
    files = {"compat-lint.toml": "", "requirements.txt": "torch>=2.1\n"}
    empty.add({**files, "a.py": code})
    for name in files:
        (empty.root / name).chmod(0o444)
    assert [(path, message.rpartition("; ")[2]) for path, _, message in prune_twice(empty)] == [
        ("compat-lint.toml", f"add `{LINE}` to the settings"),
        ("requirements.txt", "make it torch>=2.13"),
    ]
    assert "print(1)" not in (empty.root / "a.py").read_text()


@pytest.mark.parametrize(
    "use", ['needs.remove("torch>=2.3")', 'needs = [n for n in needs if n != "torch>=2.3"]']
)
def test_a_bound_that_setup_py_looks_for_stays(empty: Repo, use: str) -> None:
    setup = f'needs = ["torch>=2.3"]\n{use}\nsetup(install_requires=needs)\n'
    empty.add({"compat-lint.toml": "", "setup.py": setup, "requirements.txt": "torch>=2.4\n"})
    assert "torch>=2.3 stays, since setup.py:2 spells it" in empty.run(*WRITE).out
    assert (empty.read("setup.py"), empty.read("requirements.txt")) == (setup, "torch>=2.13\n")
