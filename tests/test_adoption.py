"""`init` and baselines."""

import json

from tests.harness import Repo
from tests.oracle import macros_for, preprocess, run_python

LEAK = 'if torch.__version__ >= "2.14":\n    pass\n'
PYPROJECT = b"[project]  # ours\r\nname = 'lib'\r\ndependencies = [ 'torch>=2.6' ]"


def test_init_appends_settings_and_offers_a_layer_that_works(empty: Repo) -> None:
    empty.add(
        {
            "pyproject.toml": PYPROJECT,
            "lib/__init__.py": f"import torch\n{LEAK}{LEAK}",
            "lib/csrc/a.cu": "#if CUDA_VERSION > 12000\n#endif\n",
        }
    )
    assert "--scaffold" in empty.run("init").out
    table = (
        '\r\n\r\n[tool.compat-lint]\r\nsubjects = ["torch", "cuda"]\r\n'
        '# always-present = ["cuda"]\r\n'
    )
    assert empty.read("pyproject.toml") == PYPROJECT.decode() + table
    assert empty.run("init", "--scaffold").code == 0
    assert empty.read("pyproject.toml") == PYPROJECT.decode() + table
    assert {rule for _, _, rule in empty.findings()} == {"check-outside-compat"}
    module = empty.read("lib/_compat/version.py") + "from probe import log\nlog(CURRENT_VERSION)\n"
    assert run_python(module, "2.10.0a0+git1") == ["(2, 10)"]
    header = (
        empty.read("lib/csrc/_compat/version.h").replace("#include", "//")
        + "#if LIB_VERSION_GE(2, 10)\nnew\n#endif\n"
    )
    assert preprocess(header, [macros_for(v, None, False) for v in ((2, 9), (3, 0))]) == ["", "new"]


def test_baseline_survives_moved_lines_and_fails_only_what_is_new(empty: Repo) -> None:
    empty.add({"a.py": f"import torch\n{LEAK}", "b.py": f"import torch\n{LEAK}"})
    assert empty.run("check", "--update-baseline").code == 0
    assert empty.add({"a.py": "import torch\n\n\n" + LEAK.replace('"', "'")}).findings() == []
    assert empty.add({"a.py": f"import torch\n{LEAK}{LEAK}"}).findings() == [
        ("a.py", 4, "check-outside-compat")
    ]
    assert "b.py: check-outside-compat" in empty.add({"b.py": ""}).run("check").err
    empty.run("check", "a.py", "--update-baseline")
    entries = json.loads(empty.read("compat-lint-baseline.json"))["entries"]
    assert [(entry["path"], entry["count"]) for entry in entries] == [("a.py", 2), ("b.py", 1)]


def test_a_baseline_of_format_1_opens(empty: Repo) -> None:
    entry = {
        "path": "a.py",
        "rule": "check-outside-compat",
        "code": 'torch.__version__>="2.14"',
        "count": 1,
    }
    empty.add(
        {
            "a.py": f"import torch\n{LEAK}",
            "known.json": "\ufeff" + json.dumps({"baseline": 1, "entries": [entry]}),
        }
    )
    assert [empty.run("check", *flags).code for flags in ([], ["--baseline", "known.json"])] == [
        1,
        0,
    ]


LIBRARY = {
    "requirements.txt": "torch>=2.4\n",
    "setup.py": "import torch\nNEW = torch.__version__ >= '2.6'\n",
    "lib/__init__.py": "import torch\n",
    "tests/test_a.py": f"import lib\nimport torch\n{LEAK}",
    "sample/__init__.py": "",
    "sample/setup.py": "",
    "csrc/a.cu": "#include <cuda.h>\n" + "#if CUDA_VERSION >= 12040\n#endif\n" * 3,
    "tests/a.cu": "#include <cudnn.h>\nbool f() { return cudnnGetVersion() >= 90100; }\n",
}


def test_init_takes_the_framework_and_proposes_the_rest(empty: Repo) -> None:
    empty.add(LIBRARY).run("init", "--accept", "--scaffold")
    assert empty.read("compat-lint.toml").splitlines() == [
        'subjects = ["torch", "cuda", "cudnn"]',
        'min-supported = { torch = "2.4" }',
        'always-present = ["cuda"]',
        'per-path-ignores = { "setup.py" = ["check-outside-compat"], '
        '"tests/**" = ["check-outside-compat"] }',
    ]
    assert "import torch" in empty.read("lib/_compat/version.py")
    assert "torch/version.h" in empty.read("csrc/_compat/version.h")
    assert {path for path, _, _ in empty.findings()} == {"csrc/a.cu"}


def test_init_takes_the_subject_of_min_and_reads_it_from_the_framework_in_use(empty: Repo) -> None:
    empty.add({"lib/__init__.py": "import paddle\n"}).run("init", "--min=cuda=12.4", "--scaffold")
    assert empty.read("compat-lint.toml").startswith('subjects = ["cuda"]')
    assert "import paddle" in empty.read("lib/_compat/version.py")


def test_init_does_not_call_cuda_always_present_beside_rocm(empty: Repo) -> None:
    empty.add({**LIBRARY, "csrc/b.hip": "#if ROCM_VERSION >= 60300\n#endif\n"})
    said = empty.run("init", "--accept").out
    assert "A build for another platform lacks cuda" in said
    assert "always-present" not in empty.read("compat-lint.toml")


def test_init_reports_floors_that_disagree(empty: Repo) -> None:
    empty.add({"pyproject.toml": PYPROJECT})
    out = empty.run("init", "--min", "2.8").out
    assert "its floors disagree: 2.6 in the dependency in pyproject.toml, 2.8 in --min" in out
