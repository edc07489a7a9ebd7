"""The helpers that are given a version, and whose result could not be proved."""

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

from compat_lint.errors import UnreadableError
from compat_lint.facts import Proof, Span
from compat_lint.frontends.python.reader import PythonReader
from compat_lint.frontends.python.statements import Frame
from compat_lint.frontends.python.tracking import has_compared, subject_read, survey
from compat_lint.index.python.resolver import Global
from compat_lint.index.python.scopes import Scope, targets_of
from compat_lint.index.python.usage import parents_in
from compat_lint.model.project import Project
from compat_lint.prune.leftovers import Leftover
from compat_lint.refusals import Obstacle

_ARGUMENT = re.compile(rb"""["']\d{1,2}\.\d[\w.]*["']\s*[,)]""")
_RELEASE = re.compile(r"\d{1,2}\.\d[\w.]*")
_ASKS = re.compile(
    r"(?i)least|newer|older|after|before|greater|less|(^|_)(is|ge|gte?|le|lte?)(_|$)"
)
_OPERATORS = {  # the first that a helper's name fits
    "<=": "(older|less|below).*equal|at_most|(^|_)(le|lte|leq)(_|$)",
    "<": "older|before|less|below|(^|_)lt(_|$)",
    ">": "greater(?!.*equal)|(^|_)gt(_|$)",
    ">=": "",
}
# These are about the place of a call, or its result on some builds, so no setting would help.
_NOT_THE_HELPER = (Obstacle.PATCHED, Obstacle.COMPUTED, Obstacle.OPTIONAL, Obstacle.UNEXPLAINED)


class Helper(NamedTuple):
    name: str
    meaning: str  # as the setting would spell it


def find(project: Project, wants: Callable[[str], bool]) -> Iterator[Leftover]:
    reader, calls = PythonReader(project.settings, project.workspace), defaultdict(list)
    for path in filter(wants, project.workspace.paths("python")):
        if _ARGUMENT.search(project.workspace.data(path) or b""):
            with suppress(UnreadableError, RecursionError):
                for helper, line in _in_file(project, reader, path):
                    calls[helper].append((path, line))
    for (name, meaning), places in sorted(calls.items()):
        message = (
            f"the helper {name} is given a version in {len(places)} "
            f"{'places' if places[1:] else 'place'}, but cannot be followed"
        )
        advice = f'if that is what it means, add `"{name}" = "{meaning}"` to the `helpers` setting'
        yield Leftover("helper", *places[0], message, advice)


def _in_file(project: Project, reader: PythonReader, path: str) -> Iterator[tuple[Helper, int]]:
    source = reader.modules.source(path)
    offsets = [match.start() for match in re.finditer(_ARGUMENT.pattern.decode(), source.text)]
    words = "|".join(["version", "least", "newer", "older", *project.settings.subjects])
    near = (" ".join(map(source.line, (line - 1, line))) for line in map(source.line_at, offsets))
    if not any(re.search(rf"(?i)({words})\w*\(", text) for text in near):
        return
    module = reader.modules.load(path)
    for statement, scope in module.statements_at(list(map(module.position, offsets))):
        context = " ".join(ast.unparse(target) for target in targets_of(statement) if target)
        for call in (node for node in parents_in(statement) if isinstance(node, ast.Call)):
            texts = [arg.value for arg in call.args if isinstance(arg, ast.Constant)]
            is_given = any(type(text) is str and _RELEASE.fullmatch(text) for text in texts)
            if is_given and not _is_accounted_for(project, path, module.span(call)):
                yield from (
                    (each, call.lineno) for each in _helper(project, reader, call, scope, context)
                )


def _is_accounted_for(project: Project, path: str, span: Span) -> bool:
    for check in project.checks_in.get(path, ()):
        for leaf in (leaf for leaf in check.cond.leaves() if leaf.test):
            assert leaf.test
            proof = leaf.test.proof
            is_sure = isinstance(proof, Proof) and not proof.unknown
            is_beside = getattr(proof, "obstacle", None) in _NOT_THE_HELPER
            is_mark = check.chain.site.kind in ("requirement", "test")
            if leaf.span.holds(span) and (is_sure or is_beside or is_mark or leaf.span != span):
                return True
    return False


def _helper(
    project: Project, reader: PythonReader, call: ast.Call, scope: Scope, context: str
) -> Iterator[Helper]:
    """`context` is the name that the result is given, which may tell the subject."""
    interpreter, modules = reader.interpreter, reader.modules
    for target in reader.resolver.resolve(call.func, scope)[:1]:
        last = target.name.rpartition(".")[2]
        if isinstance(target, Global):
            survey(interpreter, lambda: interpreter.evaluate(call, Frame(scope)))
            subject = subject_read(interpreter) if has_compared(interpreter) else ""
            above = (modules.top_package(target.path) or target.path).rpartition("/")[0]
            stem = target.path.removeprefix(f"{above}/").rpartition(".")[0]
            name = f"{stem.removesuffix('/__init__').replace('/', '.')}.{last}"
        else:
            texts = (last, context, *map(ast.unparse, call.args))
            spelt = re.split(r"[\W_]+", " ".join(texts).lower())
            named = (name for name in project.settings.subjects if name in spelt)
            is_question = _ASKS.search(last) or "version" in last.lower()
            subject, name = next(named, "") if is_question and not target.file else "", target.name
        if subject and name not in project.settings.helpers:
            has_operator = any(
                re.search(r"operator\.|['\"][<>=!]", ast.unparse(a)) for a in call.args
            )
            operator = next(op for op, words in _OPERATORS.items() if re.search(words, last))
            yield Helper(name, subject if has_operator else f"{subject} {operator}")
