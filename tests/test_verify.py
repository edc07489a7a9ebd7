"""`verify`, against the shipped index."""

import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from compat_lint.workspace import files
from tests.harness import FIXTURES, Repo
from tests.projects import Case, cases_in

MARK = re.compile(r"  (?:#|//) <- (error|warning)$", re.MULTILINE)
CASES = [*cases_in(FIXTURES / "verify.txt"), *cases_in(FIXTURES / "verify-signatures.txt")]
FWD = "from torch.amp import custom_fwd\n"
NAMED = "#include <ATen/NamedTensorUtils.h>\n"
NIGHTLY = {
    "torch/__init__.py": "raise SystemExit('imported')\nfrom . import amp\nfrom .impl import *\n"
    "from .version import __version__\n",
    "torch/version.py": "__version__ = '2.99.0.dev1'\n",
    "torch/impl.py": "__all__ = ['brand_new']\ndef brand_new(): ...\ndef compile(): ...\n",
    "torch/amp/__init__.py": "from .modes import custom_bwd, autocast\n",
    "torch/amp/modes.py": "def custom_bwd(): ...\nclass B:\n  def __enter__(s): ...\n"
    "class autocast(B): ...\n",
    "torch/distributed.py": "class M(type):\n  WORLD = 1\nclass group(metaclass=M): ...\n",
    "torch/nn/__init__.py": "def broken(:\n",
    "torch/include/ATen/ATen.h": "",
}


def found(repo: Repo, *args: str) -> list[tuple[str, int, str]]:
    return [(f["path"], f["line"], f["severity"]) for f in repo.json("verify", *args)["findings"]]


def windows_style(text: str) -> str:
    comment = "//" if text.startswith(("#i", "//")) else "#"
    text = text.replace("    ", "\t") + f"{comment} 中文注释\n"
    return "\ufeff" + text.replace("\n", "\r\n")


@pytest.mark.parametrize("style", [str, windows_style])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case(empty: Repo, case: Case, style: type[str]) -> None:
    marked = [
        (path, number, mark[1])
        for path, text in sorted(case.files.items())
        for number, line in enumerate(text.splitlines(), 1)
        if (mark := MARK.search(line))
    ]
    empty.add({path: style(MARK.sub("", text)).encode() for path, text in case.files.items()})
    findings = empty.json("verify", *case.flags)["findings"]
    assert [(f["path"], f["line"], f["severity"]) for f in findings] == marked
    messages = "\n".join(finding["message"] for finding in findings)
    assert [text for text in case.keys["says"] if text not in messages] == []


@pytest.mark.parametrize(
    ("requirement", "flags", "count"),
    [
        (">=2.6", [], 1),
        (">=2.6,<2.13", [], 0),
        (">=2.6,<2.13.1", [], 1),
        (">=2.6,<=2.12.1", [], 0),
        (">=2.6,<3", [], 1),
        ("==2.12.*", [], 0),
        ("~=2.12.0", [], 0),
        ("~=2.12", [], 1),
        (">=2.6", ["--max", "2.12"], 0),
        (">=2.6,<2.13", ["--max", "torch=2.13"], 1),
    ],
)
def test_ceiling(empty: Repo, requirement: str, flags: list[str], count: int) -> None:
    project = f'[project]\ndependencies = ["torch{requirement}"]\n'
    assert len(found(empty.add({"pyproject.toml": project, "k.cpp": NAMED}), *flags)) == count


def test_ceiling_from_the_matrix(empty: Repo) -> None:
    empty.add({"compat-lint.toml": 'matrix = "v.txt"', "v.txt": "2.6\n2.12\n", "k.cpp": NAMED})
    assert empty.run("verify").out == "No findings. Verified against torch 2.6 to 2.12.\n"


def test_it_says_what_it_could_not_verify(empty: Repo) -> None:
    empty.add({"m.py": FWD, "broken.py": f"{FWD}def f(:\n"})
    result = empty.run("verify", "--min=1.12", "--max=2.99", "--format=concise")
    assert re.search(r"lacks torch from 1.12 to before 1.13\n.*torch 2.\d+ to 2.99", result.err)
    assert "broken.py:2:1: unreadable-file it was not verified" in result.out
    assert empty.run("verify", "--min=2.0", "broken.py").code == 0
    assert empty.run("verify", "--min=2.0", "broken.py", "--strict").code == 1
    assert "notes.txt is not read" in empty.add({"notes.txt": ""}).run("verify", "notes.txt").err
    result = empty.run("verify", "m.py")
    assert (result.code, "only its newest release" in result.err) == (0, True)


def test_a_patch_release_may_have_the_next_minors_names(empty: Repo) -> None:
    empty.add({"m.py": FWD})
    assert [len(found(empty, f"--min={floor}")) for floor in ("2.3", "2.3.1", "2.2.1")] == [1, 0, 1]


def test_both_commands_share_a_baseline(empty: Repo) -> None:
    wrong = '# COMPAT(>= 2.2): new\nA = hasattr(torch, "get_default_device")\n'
    check = '# COMPAT(>= 2.5): new\nB = torch.__version__ >= "2.6"\n'
    empty.add({"_compat.py": f"import torch\n{FWD}{wrong}{check}"})
    for command in ("verify", "check", "verify", "check"):
        empty.run(command, "--min=2.0", "--update-baseline")
    for command in ("verify", "check"):
        result = empty.run(command, "--min=2.0", "--strict")
        assert (result.code, "hides" in result.err, "gone" in result.err) == (0, True, False)


def test_check_accepts_what_is_meant_for_verify_and_loads_no_index(repo: Repo) -> None:
    probe = "# COMPAT(>= 2.14): new\n# CAN REMOVE when MIN_SUPPORTED >= (2, 14)\n"
    ignored = "import torch.old  # compat-lint: ignore[missing-api] why\n"
    repo.add({"m.py": f'{ignored}{probe}A = hasattr(torch, "new")\n{probe}B = 1\n'})
    assert repo.findings() == [("m.py", 5, "orphan-annotation")]
    script = "import sys; from compat_lint import cli; cli.run(['check']); print(*sys.modules)"
    assert "index.api" not in subprocess.check_output([sys.executable, "-c", script], text=True)


def test_the_cache_follows_edits_in_other_files(
    empty: Repo, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr(files, "SETTLING_NS", -(10**9))
    flag = 'import torch\nNEW = torch.__version__ >= "{}"\n'
    empty.add({"flags.py": flag.format("2.4"), "m.py": f"from flags import NEW\nif NEW:\n  {FWD}"})
    assert found(empty, "--min=2.0") == found(empty, "--min=2.0") == []
    for text, count in ((flag.format("2.3.0"), 1), (flag.format("2.4"), 0), ("NEW = f()", 1)):
        assert len(found(empty.add({"flags.py": text}), "--min=2.0")) == count
    Path("m.py").unlink()
    assert found(empty, "--min=2.0") == []


def test_the_cache_follows_a_base_class_and_a_re_export(
    empty: Repo, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr(files, "SETTLING_NS", -(10**9))
    user = "from middle import Base\nclass Net(Base):\n  def f(self):\n    self.set_submodule()\n"
    empty.add({"m.py": user, "middle.py": "from base import *\n"})
    module = "import torch\nclass Base(torch.nn.Module):\n  pass\n"
    for text, count in (
        ("class Base:\n  pass\n", 0),
        (module, 1),
        (module + "  set_submodule = None\n", 0),
        (module, 1),
        ("from torch.nn import Module as Base\n", 1),
        ("from torch.nn import Module\nBase = 1\n", 0),
        ("", 0),
    ):
        empty.add({"base.py": text})
        assert [len(found(empty, "--min=2.1")) for _ in range(2)] == [count, count], text


def wheel_of(contents: dict[str, str]) -> str:
    with zipfile.ZipFile("../torch.whl", "w") as wheel:
        for name, text in contents.items():
            wheel.writestr(name, text)
    return "../torch.whl"


@pytest.mark.parametrize("form", ["../torch.whl", "../site", "../site/torch"])
def test_against(empty: Repo, form: str) -> None:
    wheel_of(NIGHTLY)
    Repo(empty.root.parent / "site").add({**NIGHTLY})
    lines = [
        "import torch",
        FWD.strip(),
        "torch.compile",
        "torch.brand_new",
        "torch.amp.autocast.__exit__",
        "torch.amp.custom_bwd, torch.amp.autocast.__enter__, torch.nn.Linear,"
        "torch.distributed.group.WORLD",
        'if torch.__version__ < "2.98": import torch.cuda',
        'if torch.__version__ < "2.99": import torch.fx  # which is true on its nightlies',
    ]
    empty.add({"m.py": "\n".join(lines), "k.h": "#include <ATen/ATen.h>\n#include <torch/all.h>\n"})
    flags = ["--min=2.6", "--max=2.8", "--against", form]
    assert [place[:2] for place in found(empty, *flags)] == [
        ("k.h", 2),
        *(("m.py", line) for line in (2, 3, 4, 5, 8)),
    ]
    result = empty.run("verify", *flags)
    assert "missing in torch 2.99.0.dev1; use it only if torch < 2.99" in result.out
    assert "cannot be parsed, such as torch/nn/__init__.py" in result.err


def test_bad_input_gets_one_line(empty: Repo) -> None:
    def error(*args: str) -> str:
        result = empty.run("verify", *args)
        assert (result.code, result.err.count("\n")) == (2, 1)
        return result.err

    empty.add({"m.py": FWD})
    assert "no such file" in error("--against", "nothing")
    assert "no package named" in error("--against", ".")
    assert "no package named" in error("--against", wheel_of({"other/__init__.py": ""}))
    assert "which release" in error("--against", wheel_of({"torch/__init__.py": ""}))
    whole = Path(wheel := wheel_of(NIGHTLY)).read_bytes()
    Path(wheel).write_bytes(whole[: len(whole) // 2])
    assert "whole wheel" in error("--against", wheel)
    Path(wheel).write_bytes(whole.replace(b"from .modes", b"from .MODES"))
    assert "torch/amp/__init__.py is damaged" in error("--against", wheel)
    assert "is not a version" in error("--max", "new")
    assert "under the floor" in error("--min=2.6", "--max=2.5")
    assert "did you mean 'torch'" in error("--max", "troch=2.5")


def test_odd_files_do_not_stop_it(empty: Repo) -> None:
    odd = 'import pytest, sys\npytest.importorskip("torch.")\nsys.modules["torch.\\ud800"] = 1\n'
    long = "".join(f"f{number}()\n" for number in range(5000))
    empty.add(
        {
            "binary.py": FWD.encode() + b"\0",
            "long.py": long + FWD,
            "odd.py": FWD + odd,
            "odder.py": f'import pytest\npytest.importorskip("torch.")\n{FWD}',
            "open.h": f"#if A\n{NAMED}#include <ATen/>\n#include <torch.h>\n",
        }
    )
    result = empty.run("verify", "--min=2.0", "--format=concise")
    assert re.findall(r"(\S+?):\S+ missing-api", result.out) == ["long.py", "odder.py"]
    assert re.findall(r"(\S+?):\S+ unreadable-file", result.out) == [
        "binary.py",
        "odd.py",
        "open.h",
    ]


def test_a_stub_may_list_only_some_members(empty: Repo) -> None:
    stub = {
        "torch/__init__.py": "from . import _C\n",
        "torch/version.py": "__version__ = '2.13.1'\n",
        "torch/_C/__init__.pyi": "class DispatchKey:\n    CPU = ...\n",
    }
    empty.add({"m.py": "import torch\nKEY = torch._C.DispatchKey.AutocastPrivateUse1\n"})
    assert found(empty, "--min=2.13", "--max=2.13", "--against", wheel_of(stub)) == []


def test_reading_and_running_a_release_differ_without_an_alarm(empty: Repo) -> None:
    wheel = {
        "torch/__init__.py": "",
        "torch/version.py": "__version__ = '2.16.1'\n",
        "torch/nn/__init__.py": "class Module: ...\n",
        "torch/fx/__init__.py": "class Graph:\n  def placeholder(s, name, default_value=0): ...\n",
        "torch/fx/passes/utils/matcher_utils.py": "class InternalMatch:\n  nodes_map = {}\n",
    }
    code = """
        from torch.fx import Graph
        from torch.fx.passes.utils.matcher_utils import InternalMatch
        from torch.nn import Module
        def f(match: InternalMatch):
            return Module().__class__, Graph().placeholder("x"), match.nodes_map
        """
    assert found(empty.add({"m.py": code}), "--min=2.15", "--against", wheel_of(wheel)) == []


def test_api(empty: Repo) -> None:
    moved = empty.run("api", "torch.amp.custom_fwd").out
    assert re.search(r"in torch 2.4 to .*\n  not in 1.13 to 2.3\n", moved)
    assert re.search(r"torch.cuda.amp.custom_fwd +1.13 to", moved)
    assert "torch.amp.custom_fwd" in empty.run("api", "custom_fwd").out
    changed = empty.run("api", "torch.utils._config_module._ConfigEntry").out
    assert re.search(r"2.12 to [\d.]+: requires `name`\n +\(config, name\)", changed)
    assert "in torch 1.13 to" in empty.run("api", "torch.nn.Module.training").out
    assert "not in 2.13 to" in empty.run("api", "ATen/NamedTensorUtils.h").out
    codes = [empty.run("api", name).code for name in ("torch.nothing", "numpy.sum", "a b", "")]
    assert codes == [1, 2, 2, 2]
