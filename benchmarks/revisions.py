"""Install a revision of this repository, to run it beside another."""

import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).parent.parent
STORE = Path(tempfile.gettempdir(), "compat-lint-revisions")
WORKING_TREE = Path(sys.executable).parent / "compat-lint"


def installed(revision: str | None) -> Path:
    """Its command. None stands for the one in this environment."""
    if not revision:
        return WORKING_TREE
    commit = subprocess.check_output(["git", "rev-parse", revision], cwd=ROOT, text=True).strip()
    command = STORE / commit / "bin" / "compat-lint"
    if not command.exists():
        venv.create(STORE / commit, with_pip=True)
        source = f"git+{ROOT.as_uri()}@{commit}"
        subprocess.run([command.with_name("pip"), "install", "--quiet", source], check=True)
    return command
