"""The usage of every file, for `verify`. Each file is cached on its own."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

import msgspec

from compat_lint.facts import Cond, FileFacts, SiteKind, Span
from compat_lint.model.inventory import Inventory
from compat_lint.session.cache import Cache
from compat_lint.session.session import Session
from compat_lint.source import language_of
from compat_lint.verify.api.lookup import Api, Memo
from compat_lint.verify.api.recipe import FOLDER
from compat_lint.verify.faults import Fault
from compat_lint.verify.links import Resolved
from compat_lint.verify.summaries import Checks, Summary, in_full, summarise
from compat_lint.verify.usage import Usage
from compat_lint.workspace.files import Signature
from compat_lint.workspace.texts import Workspace

if TYPE_CHECKING:
    from compat_lint.session.worker import Worker

FEW_FILES = 20  # these are read without starting processes

Reader = Callable[[Workspace, str, Checks, Collection[str]], Summary]


class Judged(msgspec.Struct, array_like=True, gc=False):
    """A file's faults. `borrowed` has the names that it might reach through other files."""

    borrowed: list[str] = []
    is_suspect: bool = False
    is_linked: bool = False
    faults: list[Fault] = []
    read: list[str] = []  # the files whose classes or signatures it rests on


class Cached(msgspec.Struct):
    summaries: dict[str, Summary] = {}
    stamps: dict[str, tuple[Signature, list[tuple[Span, SiteKind]]]] = {}
    resolved: Resolved = msgspec.field(default_factory=Resolved)
    python_files: list[str] = []
    # The rest holds only for these releases.
    releases: str = ""
    memos: dict[str, Memo] = {}
    judged: dict[str, Judged] = {}

    def size(self) -> int:
        """It grows with each new result."""
        looked_up = (len(m.answers) + len(m.described) for m in self.memos.values())
        return sum(looked_up) + len(self.resolved.members) + len(self.resolved.consulted)


class UsageScanner:
    """`roots` are how the subjects' names begin."""

    def __init__(self, session: Session, inventory: Inventory, roots: Collection[str]) -> None:
        self.session = session
        self.roots = frozenset(roots)
        self.workspace = inventory.workspace
        self.checks = {file.path: checks_in(file) for file in inventory.files if file.sites}
        indexes = [(path.name, path.stat().st_mtime_ns) for path in sorted(FOLDER.iterdir())]
        key = indexes, sorted(roots)
        self._cache = Cache(session.settings, ".verify", key) if session.use_cache else None
        self.cached = (self._cache and self._cache.read(Cached)) or Cached()
        self.is_changed = False
        self.is_sharing_changed = False  # a file may now reach other names through its imports
        self._size = self.cached.size()

    def gather(self) -> None:
        workspace, cached, checks = self.workspace, self.cached, self.checks
        stamps = {
            path: (workspace.listing.files[path], list(checks.get(path, {}).items()))
            for path in workspace.checked
            if language_of(path) in ("python", "cpp") and not path.endswith(".pyi")
        }
        stale = [p for p, now in stamps.items() if cached.stamps.get(p) != now or not now[0][2]]
        self.is_sharing_changed = stamps.keys() != cached.stamps.keys()
        self.is_changed = bool(stale) or self.is_sharing_changed
        for summary in self._map(summarise, stale):
            old = cached.summaries.get(summary.path)
            self.is_sharing_changed |= not old or old.shared != summary.shared
            cached.summaries[summary.path] = summary
            cached.judged.pop(summary.path, None)
        cached.summaries = {path: cached.summaries[path] for path in stamps}
        cached.stamps = stamps
        self._forget_links(set(stale))

    def _forget_links(self, stale: set[str]) -> None:
        cached, paths = self.cached, self.workspace.paths("python")
        holds = paths == cached.python_files and cached.resolved.holds_in(self.workspace)
        if not holds:
            cached.resolved, cached.python_files, self.is_changed = Resolved(), paths, True
        for path, each in list(cached.judged.items()):
            if each.is_linked and not (holds and stale.isdisjoint(each.read)):
                del cached.judged[path]

    def use_releases(self, key: str, apis: Iterable[Api]) -> None:
        """An empty key stands for releases that can change under the same name."""
        if key != self.cached.releases or not key:
            self.cached.releases, self.cached.memos, self.cached.judged = key, {}, {}
        for api in apis:
            api.memo = self.cached.memos.setdefault(api.subject, api.memo)

    def _map(self, read: Reader, paths: Sequence[str]) -> list[Summary]:
        if len(paths) <= FEW_FILES:
            return _read_files(self.workspace, paths, read, self.checks, self.roots)
        return self.session.pool.map("uses", _read_batch, paths, read, self.checks, self.roots)

    def read(self, paths: Iterable[str]) -> None:
        """Parse those that were only skimmed. What was found by skimming stays as it is."""
        summaries = self.cached.summaries
        for full in self._map(in_full, [path for path in paths if summaries[path].packed is None]):
            self.is_changed = True
            summaries[full.path].packed = full.packed
            summaries[full.path].unreadable = full.unreadable

    def usage(self, path: str) -> Usage | None:
        if path not in self.cached.summaries:
            return None
        self.read([path])
        packed = self.cached.summaries[path].packed
        return msgspec.msgpack.decode(packed, type=Usage) if packed else None

    def save(self) -> None:
        if self._cache and (self.is_changed or self._size != self.cached.size()):
            self._cache.save(self.cached)


def conditions_in(file: FileFacts) -> dict[Span, tuple[Cond, SiteKind]]:
    """In C++ the conditions of directives, and in Python the smallest that test a version."""
    found: dict[Span, tuple[Cond, SiteKind]] = {}
    for site in file.sites:
        if site.kind == "directive":
            found |= {arm.head: (arm.cond, site.kind) for arm in site.arms if arm.cond}
        elif file.language == "python":
            conds = site.conds()
            for cond in conds:
                conds += cond.parts
                # `a <= v < b` has a node for the whole, but none for either half.
                if cond.test or (
                    cond.parts[1:] and cond.parts[0].span.end > cond.parts[1].span.start
                ):
                    found[cond.span] = cond, site.kind
    return found


def checks_in(file: FileFacts) -> Checks:
    return {span: kind for span, (_, kind) in conditions_in(file).items()}


def _read_files(
    workspace: Workspace,
    paths: Sequence[str],
    read: Reader,
    checks: Mapping[str, Checks],
    roots: Collection[str],
) -> list[Summary]:
    return [read(workspace, path, checks.get(path, {}), roots) for path in paths]


def _read_batch(
    worker: "Worker",
    paths: Sequence[str],
    read: Reader,
    checks: Mapping[str, Checks],
    roots: Collection[str],
) -> list[Summary]:
    return _read_files(worker.workspace, paths, read, checks, roots)
