"""Projects on disk, and the command line run on them."""

import contextlib
import io
import json
import os
import textwrap
from pathlib import Path
from typing import Any, NamedTuple

from compat_lint import cli

ROOT = Path(__file__).parent.parent
FIXTURES = ROOT / "tests" / "fixtures"
IMPORT = "from demo._compat.version import CURRENT_VERSION\n"
INCLUDE = '#include "demo/csrc/_compat/version.h"\n'

VERSION_PY = """\
import torch


def _parse(text):
    parts = text.split("+")[0].split(".")
    return (int(parts[0]), int(parts[1]))


CURRENT_VERSION: tuple = _parse(torch.__version__)
MIN_SUPPORTED_VERSION: tuple = (2, 13)
"""
VERSION_H = """\
#pragma once
#define PKG_VERSION_GE(MAJOR, MINOR) \\
  (TORCH_VERSION_MAJOR > (MAJOR) || \\
   (TORCH_VERSION_MAJOR == (MAJOR) && TORCH_VERSION_MINOR >= (MINOR)))
#define PKG_MIN_SUPPORTED_MAJOR 2
#define PKG_MIN_SUPPORTED_MINOR 13
"""


class Result(NamedTuple):
    code: int
    data: bytes
    err: str

    @property
    def out(self) -> str:
        return self.data.decode()


class Repo:
    def __init__(self, root: Path) -> None:
        self.root = root

    def with_layer(self) -> "Repo":
        return self.add(
            {
                "demo/__init__.py": "",
                "demo/_compat/__init__.py": "",
                "demo/_compat/version.py": VERSION_PY,
                "demo/csrc/_compat/version.h": VERSION_H,
            }
        )

    def add(self, files: dict[str, str | bytes]) -> "Repo":
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            is_indented = isinstance(content, str) and content.startswith("\n")
            text = textwrap.dedent(content[1:]) if is_indented else content
            path.write_bytes(text.encode() if isinstance(text, str) else text)
        return self

    def read(self, name: str) -> str:
        return (self.root / name).read_bytes().decode()

    def snapshot(self) -> dict[str, bytes]:
        files = (p for p in self.root.rglob("*") if p.is_file() and ".git" not in p.parts)
        return {path.relative_to(self.root).as_posix(): path.read_bytes() for path in files}

    def run(self, *args: str, folder: str = ".") -> Result:
        out, err = io.TextIOWrapper(io.BytesIO(), "utf-8", newline=""), io.StringIO()
        before = Path.cwd()
        os.chdir(self.root / folder)
        try:
            with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
                code = cli.run(args)
        finally:
            os.chdir(before)
        out.flush()
        return Result(code, out.buffer.getvalue(), err.getvalue())

    def json(self, *args: str) -> dict[str, Any]:
        result = self.run(*args, "--format", "json")
        assert result.code in (0, 1), result.err
        return json.loads(result.out)

    def findings(self, *args: str, command: str = "check") -> list[tuple[str, int, str]]:
        return [(f["path"], f["line"], f["rule"]) for f in self.json(command, *args)["findings"]]

    def checks(self, *args: str) -> list[tuple[int, str, str | None]]:
        """Those of the subjects that are on."""
        listed = self.json("list", *args)["checks"]
        return [(c["line"], c["subject"], c["threshold"]) for c in listed if c["on"]]

    def actions(self, *args: str) -> list[tuple[int, str]]:
        return [(item["line"], item["action"]) for item in self.json("prune", *args)["items"]]
