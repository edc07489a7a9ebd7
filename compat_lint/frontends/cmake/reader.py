"""The facts of a project's CMake files. Variables cross files, so they are read together."""

import re

import msgspec

from compat_lint.config.settings import Settings
from compat_lint.errors import UnreadableError
from compat_lint.facts import Annotation, FileFacts, compares
from compat_lint.frontends import annotations
from compat_lint.frontends.cmake.comments import comment_lines
from compat_lint.frontends.cmake.operands import Operands
from compat_lint.frontends.cmake.sites import SiteFinder
from compat_lint.frontends.cmake.values import Values
from compat_lint.index.cmake.flow import Flow
from compat_lint.index.cmake.syntax import Script
from compat_lint.prove.cmake.variables import VariableProver
from compat_lint.workspace.texts import Workspace

_GENERATED = re.compile(r"(^|/)CMakeFiles/")  # what CMake writes into a build tree


class CMakeReader:
    def __init__(self, settings: Settings, workspace: Workspace) -> None:
        self.scripts: dict[str, Script] = {}
        self.errors: dict[str, UnreadableError] = {}
        paths = workspace.paths("cmake", with_skipped=True)
        for path in (path for path in paths if not _GENERATED.search(path)):
            try:
                self.scripts[path] = Script(path, workspace.source(path))
            except UnreadableError as error:
                self.errors[path] = error
        unreadable = {path: workspace.data(path) for path in self.errors}
        prover = VariableProver(Flow(list(self.scripts.values())), unreadable)
        symbols = {name: each for each in settings.subjects.values() for name in each.cmake}
        self.operands = Operands(Values(symbols, prover))

    def read(self, path: str) -> FileFacts:
        if path in self.errors:
            raise self.errors[path]
        if not (script := self.scripts.get(path)):
            return FileFacts(path, "cmake")
        sites = tuple(SiteFinder(script, self.operands).sites())
        comments = comment_lines(script) if annotations.may_be_in(script.source.text) else []
        return FileFacts(
            path,
            "cmake",
            sites if any(compares(cond) for site in sites for cond in site.conds()) else (),
            tuple(_placed(script, found) for found in annotations.annotations(comments)),
            tuple(annotations.suppressions(comments)),
            digest=script.source.digest,
        )


def _placed(script: Script, annotation: Annotation) -> Annotation:
    """It covers the command on its line or the next one, up to the end of that one's block."""
    start = script.source.starts[annotation.span.line - 1]
    if not (command := next((each for each in script.commands if each.end > start), None)):
        return annotation
    covers = script.source.span(command.start, command.opener.closer.end).lines
    return msgspec.structs.replace(annotation, covers=covers)
