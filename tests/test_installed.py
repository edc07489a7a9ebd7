"""The product as users get it: from a wheel, from git, and through pre-commit."""

import json
import os
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest

from tests.harness import IMPORT, INCLUDE, ROOT, Repo
from tests.wheels import sarif_schema

pytestmark = pytest.mark.integration

LEAKS = {
    "demo/a.py": IMPORT + "if CURRENT_VERSION >= (2, 14): pass\n",
    "demo/a.cu": INCLUDE + "#if PKG_VERSION_GE(2, 14)\n#endif\n",
}


def run(*command: object) -> subprocess.CompletedProcess[str]:
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_every_command_outside_the_checkout(repo: Repo, tmp_path: Path, origin: str) -> None:
    venv, pip = tmp_path / "venv", (sys.executable, "-m", "pip")
    run(sys.executable, "-m", "venv", "--without-pip", venv).check_returncode()
    source: object = f"git+{ROOT.as_uri()}"
    if origin == "wheel":
        run(*pip, "wheel", "--no-deps", "-w", tmp_path, ROOT).check_returncode()
        source = next(tmp_path.glob("*.whl"))
    run(
        *pip, "--python", venv / "bin" / "python", "install", "--no-compile", source
    ).check_returncode()
    repo.add({**LEAKS})
    for args, code, words in (
        (["check"], 1, "Found 2 errors"),
        (["verify"], 0, "No findings"),
        (["list"], 0, "2 of them outside"),
        (["prune", "--min", "2.14"], 0, "2 to remove"),
        (["explain", "stale-branch"], 0, "## Use instead"),
    ):
        result = run(venv / "bin" / "compat-lint", *args)
        assert (result.returncode, words in result.stdout) == (code, True), result.stderr


def test_pre_commit(repo: Repo, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setitem(os.environ, "PRE_COMMIT_HOME", str(tmp_path / "hooks"))
    run("git", "init").check_returncode()

    def hook(*files: str, name: str = "compat-lint") -> subprocess.CompletedProcess[str]:
        run("git", "add", ".").check_returncode()
        return run(sys.executable, "-m", "pre_commit", "try-repo", ROOT, name, "--files", *files)

    clean = hook(*repo.snapshot())
    assert (clean.returncode, "Passed" in clean.stdout) == (0, True), clean.stdout
    repo.add({**LEAKS, "version.txt": "2.13\n2.14\n"})
    for files in (LEAKS, ["version.txt"]):
        result = hook(*files)
        assert (result.returncode, [name in result.stdout for name in LEAKS]) == (1, [True, True])
    repo.add({"demo/old.py": "import torch.utils._crash_handler\n"})
    result = hook("version.txt", name="compat-lint-verify")
    assert (result.returncode, "missing-api" in result.stdout) == (1, True)


def test_sarif_fits_its_schema(repo: Repo) -> None:
    log = json.loads(
        repo.add({**LEAKS, "a b%.py": LEAKS["demo/a.py"]}).run("check", "--format", "sarif").out
    )
    jsonschema.validate(log, sarif_schema())
    location = log["runs"][0]["results"][0]["locations"][0]["physicalLocation"]
    assert location["artifactLocation"]["uri"] == "a%20b%25.py"
    assert location["region"] == {"startLine": 2, "startColumn": 4, "endLine": 2, "endColumn": 30}
