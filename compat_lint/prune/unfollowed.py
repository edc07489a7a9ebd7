"""The helpers that are given a version, and whose result could not be proved."""

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

from compat_lint.errors import UnreadableError
from compat_lint.evaluate import library
from compat_lint.evaluate.values import Val
from compat_lint.facts import Proof, Span
from compat_lint.frontends.python.meanings import meaning_of
from compat_lint.frontends.python.reader import PythonReader
from compat_lint.frontends.python.statements import Closure, Frame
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
# These are about the place of a call, or its result on some builds, so no setting would help.
_NOT_THE_HELPER = (Obstacle.PATCHED, Obstacle.COMPUTED, Obstacle.OPTIONAL, Obstacle.UNEXPLAINED)


class Helper(NamedTuple):
    name: str
    meaning: str  # as the setting would spell it, if its source bears one out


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
        advice = "read its source, and then say what it means in the `helpers` setting"
        if meaning:
            advice = f'on plain releases it acts as `"{name}" = "{meaning}"` under `helpers` says'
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
        last, meaning = target.name.rpartition(".")[2], ""
        if isinstance(target, Global):
            survey(interpreter, lambda: interpreter.evaluate(call, Frame(scope)))
            is_helper = bool(subject_read(interpreter)) and has_compared(interpreter)
            above = (modules.top_package(target.path) or target.path).rpartition("/")[0]
            stem = target.path.removeprefix(f"{above}/").rpartition(".")[0]
            name = f"{stem.removesuffix('/__init__').replace('/', '.')}.{last}"
            match survey(interpreter, lambda: interpreter.evaluate(call.func, Frame(scope))):
                case [Val(Closure() as function)] if is_helper and len(call.args) == 1:
                    meaning = "" if call.keywords else meaning_of(interpreter, function)
        else:
            texts = (last, context, *map(ast.unparse, call.args))
            spelt = re.split(r"[\W_]+", " ".join(texts).lower())
            is_question = _ASKS.search(last) or "version" in last.lower()
            is_unknown = not (target.file or library.is_known(target.name))
            is_about_ours = not project.settings.subjects.keys().isdisjoint(spelt)
            is_helper, name = bool(is_question and is_unknown and is_about_ours), target.name
        if is_helper and name not in project.settings.helpers:
            yield Helper(name, meaning)
