"""What a prune is asked to do, and has done so far."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from compat_lint.config.settings import Settings
from compat_lint.facts import Lines
from compat_lint.index.python.resolver import Global
from compat_lint.index.python.scopes import Module
from compat_lint.model.items import Removed
from compat_lint.prune.transaction import Transaction
from compat_lint.session.session import Session
from compat_lint.workspace.texts import Workspace


@dataclass
class History:
    """Lines are those of the files on disk."""

    session: Session
    wants: Callable[[str], bool] = lambda _: True
    is_thorough: bool = False
    settled: dict[str, set[int]] = field(default_factory=lambda: defaultdict(set))
    dead: dict[str, list[Lines]] = field(default_factory=lambda: defaultdict(list))
    removed: list[Removed] = field(default_factory=list)
    needless: set[Global] = field(default_factory=set)  # these go once only imports name them
    less_used: dict[Module, set[Global]] = field(default_factory=dict)  # by each edited module
    simplified: Counter[Module] = field(default_factory=Counter)  # how many rules each has seen
    cleaned: tuple[int, int] = (0, 0)  # how many edits and needless names the last cleanup left

    @property
    def settings(self) -> Settings:
        return self.session.settings

    @property
    def workspace(self) -> Workspace:
        return self.session.workspace

    def transaction(self) -> Transaction:
        return Transaction(self.session, self.is_thorough)
