"""Recognize a call that runs a subject's compiler to ask for its version, as `nvcc -V` does."""

import ast
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from compat_lint.config.subjects import Subject
from compat_lint.index.python.scopes import Scope

ASKS = re.compile(r"""["' ](-V|--version)\b""")
RUNNERS = frozenset((
    "subprocess.check_output", "subprocess.run", "subprocess.Popen", "subprocess.getoutput",
    "os.popen",
))  # fmt: skip
_MAY_RUN = re.compile(r"(?i)run|output|popen|exec|shell|command|cmd|call")
_REWRITES = re.compile(r"\|\s*(awk|sed|cut)\b")
MAX_NAMES = 8


class Command(NamedTuple):
    subject: Subject
    program: str
    is_spelt: bool  # a string in the command names the program
    is_cut: bool  # a shell takes the version out of the output


@lru_cache(maxsize=4096)
def _may_run(callee: str) -> bool:
    return bool(_MAY_RUN.search(callee))


def command_in(call: ast.Call, scope: Scope, subjects: Iterable[Subject]) -> Command | None:
    if not _may_run(getattr(call.func, "attr", "") or getattr(call.func, "id", "")):
        return None
    given = [*call.args[:1], *(k.value for k in call.keywords if k.arg in ("args", "cmd"))]
    strings, names = _words(given, scope)
    if not ASKS.search(f" {strings}"):
        return None
    for subject in subjects:
        for program in subject.commands:
            is_spelt = bool(re.search(rf"(?<![\w.-]){program}(\.exe)?(?![\w./-])", strings))
            if is_spelt or program in f"{names} {getattr(scope.node, 'name', '')}".lower():
                return Command(subject, program, is_spelt, bool(_REWRITES.search(strings)))
    return None


def _words(nodes: list[ast.expr], scope: Scope) -> tuple[str, str]:
    """The strings and the names in some expressions, and in what their variables are given."""
    strings, names = [], list[str]()
    for node in (inner for outer in nodes for inner in ast.walk(outer)):
        match node:
            case ast.Constant(str(text)):
                strings.append(text)
            case ast.Attribute(_, name):
                names.append(name)
            case ast.Name(name) if name not in names and len(names) < MAX_NAMES:
                names.append(name)
                bindings = scope.home_of(name).bindings.get(name, ())
                nodes += [n.value for n in bindings if isinstance(n, ast.Assign | ast.AugAssign)]
    return " ".join(strings), " ".join(names)
