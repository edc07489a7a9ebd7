"""The builder of the index, on two releases of a small package that it really imports."""

import sys
from pathlib import Path

import pytest

from compat_lint.verify.api import lookup
from compat_lint.verify.api.archive import Archive, Location
from compat_lint.verify.api.recipe import FOLDER, recipes
from compat_lint.verify.api.signatures import Arguments
from compat_lint.verify.api.store import Release
from tests.harness import Repo
from tools import build_index

OLD = {
    "triton/__init__.py": """
        __version__ = "1.0"
        import sys
        from .core import *
        if sys.platform == "none":
            only_elsewhere = 1
        if sys.platform != "none":
            only_here = 1
        for name in ["computed"]:
            globals()[name] = 1
        def __getattr__(name):
            if name == "lazy":
                return 1
            raise AttributeError(name)
        """,
    "triton/core.py": "class Base:\n    def old(self): ...\nclass Tensor(Base): ...\n",
    "triton/wrapped.py": """
        import functools
        def lenient(function):
            @functools.wraps(function)
            def wrapper(*args, **kwargs):
                kwargs.pop("out", None)
                return function(*args, **kwargs)
            return wrapper
        @lenient
        def wide(x): ...
        @functools.lru_cache
        def narrow(x, old=None): ...
        """,
    "triton/halfway.py": "from . import partner\nimport no_such_package\ndef late(): ...\n",
    "triton/partner.py": "from . import halfway\n",
    "triton/anything.py": "def __getattr__(name):\n    return 1\n",
    "triton/needs_more.py": "import no_such_package\ndef old(): ...\n",
}
NEW = {path: text.replace("old", "new").replace("1.0", "1.1") for path, text in OLD.items()} | {
    "triton/extra.py": ""
}
# In the old release and the new. A capital says that every build agrees.
ANSWERS = {
    "triton.Tensor.old": "PA",
    "triton/core.Tensor.new": "AP",
    "triton.computed": "PP",
    "triton.__path__": "??",
    "triton.lazy": "pp",
    "triton.only_here": "pp",
    "triton.only_elsewhere": "??",
    "triton/extra": "AP",
    "triton.extra": "Ap",
    "triton/anything.name": "??",
    "triton/needs_more.old": "pa",
    "triton/halfway.late": "pp",
}


def built(files: dict[str, str], folder: Path) -> Release:
    Repo(folder).add({**files})
    python = folder / "python"
    python.write_text(f'#!/bin/sh\nshift\nPYTHONPATH="{folder}" exec "{sys.executable}" "$@"\n')
    python.chmod(0o755)
    seen = build_index.inspect(recipes()["triton"], python, folder)
    static = build_index.WholeRelease(Archive(Location(folder), recipes()["triton"]))
    return build_index.Combination(static, seen).release()


def test_a_release_is_added(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    path = tmp_path / "index"
    build_index.save(path, {"1.1.0": built(NEW, tmp_path / "new")})
    build_index.save(path, {"1.0.0": built(OLD, tmp_path / "old")})
    monkeypatch.setattr(lookup, "index_path", lambda _: path)
    api = lookup.Api("triton")

    def letter(answer: lookup.Answer, bit: int) -> str:
        found = "p" if answer.present & bit else "a" if answer.absent & bit else "?"
        return found.upper() if answer.sure & bit else found

    assert {n: letter(api.answer(n), 1) + letter(api.answer(n), 2) for n in ANSWERS} == ANSWERS
    call = Arguments(1, ("old",))
    assert api.objections("triton/wrapped.narrow", call) == {"": 1, "takes no `old`": 2}
    assert api.objections("triton/wrapped.wide", Arguments(1, ("out",))) == {"": 3}


def test_the_shipped_indexes_are_small_and_skip_no_minor_of_torch() -> None:
    assert sum(path.stat().st_size for path in FOLDER.iterdir()) < 4_000_000
    versions = lookup.Api("torch").versions
    assert versions == [(1, 13, 1), *((2, minor) for minor in range(len(versions) - 1))]
