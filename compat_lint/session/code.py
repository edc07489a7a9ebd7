"""The project's code as it is now, parsed on demand, for the proofs and the steps of a prune."""

from functools import cache, cached_property, partial

from compat_lint.config.settings import Settings
from compat_lint.frontends.python.reader import PythonReader
from compat_lint.frontends.python.top_level import TopLevel
from compat_lint.index.cpp.macros import Macros
from compat_lint.index.python.modules import Modules, Trees
from compat_lint.index.python.resolver import Resolver
from compat_lint.index.python.scopes import Module
from compat_lint.index.python.users import Users
from compat_lint.prove.python.imports import Loading
from compat_lint.prove.python.operands import Properties
from compat_lint.prove.python.registration import first_registration
from compat_lint.source import language_of
from compat_lint.workspace.texts import Workspace


class PythonCode:
    """The meaning of names, which an edit of any Python file can change."""

    def __init__(self, code: "Code") -> None:
        self.reader = PythonReader(code.settings, code.workspace, code.trees)
        self.modules = self.reader.modules
        self.resolver = self.reader.resolver
        self.users = Users(self.resolver)
        self.properties = Properties(self.modules)
        self.top_level = TopLevel(self.reader.interpreter, self.reader.prover.present)
        self._without_effects = code.without_effects
        self._first_registration = cache(partial(first_registration, self.resolver))
        self._first_effects: dict[str, int] = {}

    def loading(self) -> Loading:
        return Loading(self.users, self.top_level.installed, self._first_effect)

    def loading_by_evidence(self) -> Loading:
        """A module is taken to have no effects unless something shows that it has."""
        installed = self.top_level.installed
        return Loading(self.users, installed, self._first_registration, by_evidence=True)

    def _first_effect(self, path: str) -> int:
        if path not in self._first_effects:
            module = self.modules.defining(path, "")
            line = 0 if module in self._without_effects else self.top_level.first_effect(path)
            if module and not line:  # which no edit of another file changes
                self._without_effects.add(module)
            self._first_effects[path] = line
        return self._first_effects[path]


class Code:
    """A text is parsed once, however often the files around it change."""

    def __init__(self, settings: Settings, workspace: Workspace) -> None:
        self.settings = settings
        self.workspace = workspace
        self.trees = Trees()
        self.without_effects: set[Module] = set()
        self.macros = Macros(workspace)
        self._python: PythonCode | None = None
        self._seen = 0  # edits

    @property
    def python(self) -> PythonCode:
        edited, self._seen = self.workspace.edit_log[self._seen :], len(self.workspace.edit_log)
        if not self._python or "python" in map(language_of, edited):
            self._python = PythonCode(self)
        return self._python

    @cached_property
    def on_disk(self) -> Resolver:
        """The Python code before any edit."""
        return Resolver(Modules(self.workspace.without_edits(), self.trees))
