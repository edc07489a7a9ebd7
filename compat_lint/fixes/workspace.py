"""The project as it would be after the prune, held in memory."""

import re
from collections.abc import Collection, Iterator
from functools import cached_property

from compat_lint.errors import UnreadableError, UserError
from compat_lint.index.python.modules import Modules
from compat_lint.index.python.parse import parse
from compat_lint.index.python.scopes import Module
from compat_lint.index.words import Words, macros_defined
from compat_lint.model.project import Project
from compat_lint.source import Source, language_of


class Workspace:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.root = project.settings.root
        self.texts: dict[str, str] = {}
        self._modules: dict[tuple[str, str], Module] = {}

    @cached_property
    def resolver(self) -> Modules:
        return Modules(self.root, [p for p in self.project.paths if language_of(p) == "python"])

    @cached_property
    def macros(self) -> frozenset[bytes]:
        return frozenset().union(*(macros_defined(data) for _, data in self._contents("cpp")))

    def before(self, path: str) -> Source:
        """The text that was analysed."""
        try:
            source = self.project.source(path)
        except UnreadableError as error:
            raise UserError(f"cannot read {path}: {error}") from error
        facts = self.project.files.get(path)
        if facts and facts.digest != source.digest and not facts.unreadable:
            raise UserError(
                f"{path} changed while it was being read; nothing was written, so run again"
            )
        return source

    def text(self, path: str) -> str:
        return self.texts[path] if path in self.texts else self.before(path).text

    def parsed(self, path: str, text: str | None = None) -> Module:
        key = path, self.text(path) if text is None else text
        if key not in self._modules:
            self._modules[key] = Module(path, Source(key[1]), parse(key[1]))
        return self._modules[key]

    def changed(self, language: str | None = None) -> list[str]:
        paths = (path for path, text in self.texts.items() if text != self.before(path).text)
        return sorted(path for path in paths if language in (None, language_of(path)))

    def mentions(
        self, names: Collection[str], language: str
    ) -> dict[str, list[tuple[str, int, str]]]:
        """Every line of one language that holds each name, as its path, number and text."""
        found: dict[str, list[tuple[str, int, str]]] = {name: [] for name in names}
        words = Words(names)
        for path, data in self._contents(language) if names else ():
            line, done = 1, 0
            for start, _, name in words.find(data):
                line, done = line + data.count(b"\n", done, start), start
                text = re.compile(rb"[^\n]*").match(data, data.rfind(b"\n", 0, start) + 1)
                found[name].append((path, line, text[0].decode(errors="replace") if text else ""))
        return found

    def _contents(self, language: str) -> Iterator[tuple[str, bytes]]:
        for path in self.project.paths:
            if language_of(path) != language:
                continue
            if path in self.texts:
                yield path, self.texts[path].encode(errors="replace")
                continue
            try:
                yield path, (self.root / path).read_bytes()
            except OSError:
                continue
