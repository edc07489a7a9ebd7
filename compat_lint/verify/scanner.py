"""The usage of every file, for `verify`. Each file is cached on its own."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

import msgspec

from compat_lint.config.settings import Settings
from compat_lint.facts import Cond, FileFacts, SiteKind, Span
from compat_lint.model.inventory import Inventory
from compat_lint.session.cache import Cache
from compat_lint.session.progress import Progress
from compat_lint.source import language_of
from compat_lint.verify.api.lookup import Answer
from compat_lint.verify.api.recipe import FOLDER
from compat_lint.verify.summaries import Checks, Summary, in_full, summarise
from compat_lint.verify.usage import Usage
from compat_lint.workspace.files import Signature
from compat_lint.workspace.texts import Workspace

if TYPE_CHECKING:
    from compat_lint.session.worker import Worker

FEW_FILES = 20  # these are read without starting processes

Reader = Callable[[Workspace, str, Checks], Summary]


class Cached(msgspec.Struct):
    summaries: dict[str, Summary] = {}
    stamps: dict[str, tuple[Signature, list[tuple[Span, SiteKind]]]] = {}
    answers: dict[str, dict[str, Answer]] = {}  # by subject: what the index said


class UsageScanner:
    def __init__(
        self,
        settings: Settings,
        inventory: Inventory,
        jobs: int,
        use_cache: bool,
        progress: Progress | None,
    ) -> None:
        self.jobs = jobs
        self.progress = progress
        self.settings = settings
        self.workspace = inventory.workspace
        self.checks = {file.path: checks_in(file) for file in inventory.files if file.sites}
        indexes = [(path.name, path.stat().st_mtime_ns) for path in sorted(FOLDER.iterdir())]
        self._cache = Cache(settings, ".verify", indexes) if use_cache else None
        self.cached = (self._cache and self._cache.read(Cached)) or Cached()
        self.answers = self.cached.answers
        self._answer_count = self._count_answers()
        self._is_changed = False

    def _count_answers(self) -> int:
        return sum(map(len, self.cached.answers.values()))

    def gather(self) -> None:
        workspace, cached, checks = self.workspace, self.cached, self.checks
        stamps = {
            path: (workspace.listing.files[path], list(checks.get(path, {}).items()))
            for path in workspace.checked
            if language_of(path) in ("python", "cpp") and not path.endswith(".pyi")
        }
        stale = [p for p, now in stamps.items() if cached.stamps.get(p) != now or not now[0][2]]
        self._is_changed = bool(stale) or len(stamps) != len(cached.stamps)
        fresh = self._map(summarise, stale)
        cached.summaries.update((summary.path, summary) for summary in fresh)
        cached.summaries = {path: cached.summaries[path] for path in stamps}
        cached.stamps = stamps

    def _map(self, read: Reader, paths: Sequence[str]) -> list[Summary]:
        if len(paths) <= FEW_FILES:
            return [read(self.workspace, path, self.checks.get(path, {})) for path in paths]
        from compat_lint.session.pool import Pool

        with Pool(self.settings, self.workspace, self.jobs, self.progress) as pool:
            return pool.map("uses", _read_batch, paths, read, self.checks)

    def read(self, paths: Iterable[str]) -> None:
        """Parse those that were only skimmed. What was found by skimming stays as it is."""
        summaries = self.cached.summaries
        for full in self._map(in_full, [path for path in paths if summaries[path].packed is None]):
            self._is_changed = True
            summaries[full.path].packed = full.packed
            summaries[full.path].unreadable = full.unreadable

    def usage(self, path: str) -> Usage | None:
        if path not in self.cached.summaries:
            return None
        self.read([path])
        packed = self.cached.summaries[path].packed
        return msgspec.msgpack.decode(packed, type=Usage) if packed else None

    def save(self) -> None:
        if self._cache and (self._is_changed or self._answer_count != self._count_answers()):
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


def _read_batch(
    worker: "Worker", paths: Sequence[str], read: Reader, checks: Mapping[str, Checks]
) -> list[Summary]:
    return [read(worker.workspace, path, checks.get(path, {})) for path in paths]
