"""`verify` against any package: local wheels through pip, and source checkouts."""

import zipfile
from pathlib import Path

import pytest

from compat_lint.verify.api import download
from tests.harness import Repo

PROJECT = """
[project]
name = "p"
dependencies = ["acme-kit{}"]
[tool.compat-lint]
subjects = ["acme-kit"]
"""
USES = """
from acme_kit import Cache, Config, Model, load
load("a", strict=False)
class Mine(Model):
    def run(self, x):
        return self.steps, self.train()
def f(config: Config):
    return Config(size=1, depth=2), config.inner.old
from acme_kit.heir import Inner
Inner().shared
"""


def source(minor: int) -> dict[str, str]:
    """A release that fails if it is run. Most things change in 1.2, and `Cache` goes in 1.3."""
    is_new = minor >= 2
    core = [
        "from dataclasses import dataclass",
        "def load(path, strict=True): ..." if is_new else "def load(path): ...",
        "class Cache: ..." if minor < 3 else "",
        "class Inner:\n    new = 1" if is_new else "class Inner:\n    old = 1",
        "    shared = 1",
        "@dataclass\nclass Config:\n    size: int\n    inner: Inner = None",
        "    depth: int = 0" if is_new else "",
        "import torch\nclass Model(torch.nn.Module):\n    def __init__(self):",
        "        self.run(1, fast=True)" if is_new else "        self.steps = 0",
        "    def run(self, x, fast=False): ..." if is_new else "    def run(self, x): ...",
        "" if is_new else "    def train(self): ...",
    ]
    return {
        "acme_kit/__init__.py": "raise SystemExit('imported')\nfrom .core import *\n",
        "acme_kit/heir.py": "from .core import Inner\nclass Inner(Inner):\n"
        + ("    shared = 2\n" if is_new else "    pass\n"),
        "acme_kit/core.py": "\n".join(core) + "\n",
    }


def publish(folder: Path, minor: int, tag: str = "py3-none-any") -> Path:
    info, path = f"acme_kit-1.{minor}.0.dist-info", folder / f"acme_kit-1.{minor}.0-{tag}.whl"
    files = source(minor) | {
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: acme-kit\nVersion: 1.{minor}.0\n",
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
        "../outside.py": "",
    }
    with zipfile.ZipFile(path, "w") as wheel:
        for name, text in files.items():
            wheel.writestr(name, text)
    return path


@pytest.fixture
def index(tmp_path_factory: pytest.TempPathFactory, monkeypatch: pytest.MonkeyPatch) -> Path:
    """The only place in which pip finds anything."""
    folder = tmp_path_factory.mktemp("index")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(folder))
    monkeypatch.setenv("COMPAT_LINT_CACHE_DIR", str(folder / "cache"))
    return folder


def messages(repo: Repo, *args: str) -> list[str]:
    return [finding["message"] for finding in repo.json("verify", *args)["findings"]]


def test_names_calls_members_and_overrides(
    empty: Repo, index: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    for minor in range(10):
        publish(index, minor)
    empty.add({"pyproject.toml": PROJECT.format(">=1.0,<1.9"), "m.py": USES})
    found = messages(empty, "--download")
    assert found == [
        "`acme_kit.Cache` is missing in acme-kit 1.3.0 to 1.8.0; use it only if acme-kit < 1.3",
        "`acme_kit.load` takes no `strict` in acme-kit 1.0.0 to 1.1.0; "
        "call it so only if acme-kit >= 1.2",
        "this override of `acme_kit.core.Model.run` does not fit: "
        "acme-kit 1.2.0 to 1.8.0 passes `fast`",
        "`acme_kit.core.Model.steps` is missing in acme-kit 1.2.0 to 1.8.0; "
        "use it only if acme-kit < 1.2",
        "`acme_kit.Config` takes no `depth` in acme-kit 1.0.0 to 1.1.0; "
        "call it so only if acme-kit >= 1.2",
        "`acme_kit.core.Inner.old` is missing in acme-kit 1.2.0 to 1.8.0; "
        "use it only if acme-kit < 1.2",
    ]
    read = sorted(path.stem for path in index.glob("cache/wheels/acme-kit/*.zip"))
    assert read == ["1.0.0", "1.1.0", "1.2.0", "1.3.0", "1.4.0", "1.8.0"]
    assert not list(index.parent.rglob("outside.py"))

    monkeypatch.setattr(download, "_pip", None)  # the second run needs only the cache
    assert messages(empty, "--download") == found
    check = "import acme_kit\nfrom packaging.version import Version\n"
    check += "if Version(acme_kit.__version__) < Version('{}'):\n    from acme_kit import Cache\n"
    for version, count in (("1.3", 0), ("1.4", 1)):
        assert len(messages(empty.add({"m.py": check.format(version)}), "--download")) == count
    result = empty.run("verify")
    assert (result.code, "Not verified: acme-kit (no index has it" in result.out) == (0, True)


def test_a_wheel_for_another_python_is_taken_and_a_source_archive_is_not(
    empty: Repo, index: Path
) -> None:
    publish(index, 2, "cp38-cp38-manylinux2014_x86_64")
    publish(index, 3)
    (index / "acme_kit-1.4.0.tar.gz").write_bytes(b"")
    yanked = publish(index / "..", 5)
    (index / "page.html").write_text(f'<a href="{yanked.as_uri()}" data-yanked="bad">x</a>')
    empty.add({"pyproject.toml": PROJECT.format(">=1.2") + "download = true\n", "m.py": USES})
    result = empty.run("verify")
    assert "`acme_kit.Cache` is missing in acme-kit 1.3.0" in result.out
    assert "acme-kit 1.4.0 is not verified: it has no wheel" in result.err
    assert "Verified against acme-kit 1.2.0 to 1.3.0." in result.err


def test_a_failed_download_is_no_pass(empty: Repo, index: Path) -> None:
    empty.add({"pyproject.toml": PROJECT.format(">=1.0"), "m.py": USES, "pip.py": "print('ran')"})
    result = empty.run("verify", "--download")
    assert (result.code, result.err.count("\n")) == (2, 1)
    assert "cannot download acme-kit: No matching distribution" in result.err


def test_what_pip_says_is_printed_without_credentials(
    empty: Repo, index: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    python = index / "python"
    python.write_text(
        "#!/bin/sh\necho 'ERROR: 401 for https://me:secret@host.invalid/x?key=secret' >&2; exit 1"
    )
    python.chmod(0o755)
    empty.add({"pyproject.toml": PROJECT.format(">=1.0"), "m.py": USES})
    monkeypatch.setattr(download.sys, "executable", str(python))
    assert empty.run("verify", "--download").err.endswith(" 401 for https://host.invalid/x\n")


@pytest.mark.parametrize("version", ['version = "1.5.0.dev0"', 'dynamic = ["version"]'])
def test_against_a_checkout(empty: Repo, index: Path, version: str) -> None:
    checkout = Repo(index / "upstream").add(
        {
            "pyproject.toml": f'[project]\nname = "acme-kit"\n{version}\n',
            ".gitignore": "src/acme_kit/generated.py\n",
            **{f"src/{path}": text for path, text in source(5).items()},
        }
    )
    code = "import acme_kit.generated, acme_kit._C\nfrom acme_kit import Cache, load\n"
    empty.add({"pyproject.toml": '[project]\ndependencies = ["acme-kit"]\n', "m.py": code})
    (message,) = messages(empty, "--against", str(checkout.root))
    assert message.startswith("`acme_kit.Cache` is missing in acme-kit ")


def test_against_can_be_repeated(empty: Repo, index: Path) -> None:
    empty.add({"pyproject.toml": PROJECT.format(""), "m.py": USES})
    old, new = (f"--against={publish(index, minor)}" for minor in (1, 4))
    assert len(messages(empty, old, new)) == 6


def test_newer_releases_of_an_indexed_subject(empty: Repo, index: Path) -> None:
    info = "triton-3.99.0.dist-info"
    with zipfile.ZipFile(index / "triton-3.99.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("triton/__init__.py", "def jit(fn): ...\n")
        wheel.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\nName: triton\nVersion: 3.99.0\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any\n")
    empty.add({"m.py": "from triton import jit, cdiv\n"})
    assert messages(empty, "--min=triton=3.1", "--download") == [
        "`triton.cdiv` is missing in triton 3.99.0; use it only if triton < 3.99"
    ]
    assert messages(empty, "--min=triton=3.1") == []
