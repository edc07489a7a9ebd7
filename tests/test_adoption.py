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
        'min-supported = { torch = "2.6" }\r\n'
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
