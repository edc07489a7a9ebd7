"""The usage of every file, for `verify`. Each file is cached on its own."""

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import msgspec

from compat_lint.config.settings import Settings
from compat_lint.errors import UnreadableError
from compat_lint.facts import Cond, FileFacts, SiteKind, Span
from compat_lint.index.api.lookup import Answer
from compat_lint.index.api.recipe import FOLDER, every_root
from compat_lint.scan.cache import Cache
from compat_lint.scan.gather import Inventory, Progress
from compat_lint.source import language_of, one_line
from compat_lint.usage import Usage
from compat_lint.workspace.files import Signature
from compat_lint.workspace.texts import Workspace

if TYPE_CHECKING:
    from compat_lint.scan.worker import Worker

FEW_FILES = 20  # these are read without starting processes

Checks = dict[Span, SiteKind]


class Summary(msgspec.Struct, array_like=True, gc=False):
    """What is searched in all files, beside a usage that few runs need to unpack."""

    path: str
    names: list[str] = []  # of the subjects, that it uses or probes
    written: list[str] = []
    words: str = ""  # the parts of its references, each between spaces
    has_conditions: bool = False  # on a version or a name
    has_probes: bool = False
    unreadable: tuple[int, str] | None = None
    packed: bytes = b""

    def usage(self) -> Usage | None:
        return msgspec.msgpack.decode(self.packed, type=Usage) if self.packed else None


class Cached(msgspec.Struct):
    summaries: dict[str, Summary] = {}
    stamps: dict[str, tuple[Signature, list[tuple[Span, SiteKind]]]] = {}
    answers: dict[str, dict[str, Answer]] = {}  # by subject: what the index said


class UsageScanner:
    def __init__(self, settings: Settings, use_cache: bool) -> None:
        self.settings = settings
        indexes = [(path.name, path.stat().st_mtime_ns) for path in sorted(FOLDER.iterdir())]
        self._cache = Cache(settings, ".verify", indexes) if use_cache else None
        self.cached = (self._cache and self._cache.read(Cached)) or Cached()
        self.answers = self.cached.answers
        self._answer_count = self._count_answers()
        self._is_changed = False

    def _count_answers(self) -> int:
        return sum(map(len, self.cached.answers.values()))

    def gather(
        self, inventory: Inventory, jobs: int, progress: Progress | None
    ) -> dict[str, Summary]:
        workspace, cached = inventory.workspace, self.cached
        checks = {file.path: checks_in(file) for file in inventory.files if file.sites}
        stamps = {
            path: (workspace.listing.files[path], list(checks.get(path, {}).items()))
            for path in workspace.checked
            if language_of(path) in ("python", "cpp") and not path.endswith(".pyi")
        }
        stale = [p for p, now in stamps.items() if cached.stamps.get(p) != now or not now[0][2]]
        self._is_changed = bool(stale) or len(stamps) != len(cached.stamps)
        if len(stale) > FEW_FILES:
            from compat_lint.scan.pool import Pool

            with Pool(self.settings, workspace, jobs, progress) as pool:
                fresh = pool.map("uses", _summarise_batch, stale, checks)
        else:
            fresh = [summarise(workspace, path, checks.get(path, {})) for path in stale]
        cached.summaries.update((summary.path, summary) for summary in fresh)
        cached.summaries = {path: cached.summaries[path] for path in stamps}
        cached.stamps = stamps
        return cached.summaries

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


def _summarise_batch(
    worker: "Worker", paths: Sequence[str], checks: Mapping[str, Checks]
) -> list[Summary]:
    return [summarise(worker.workspace, path, checks.get(path, {})) for path in paths]


def summarise(workspace: Workspace, path: str, checks: Checks) -> Summary:
    try:
        usage = _read(workspace, path, checks)
    except UnreadableError as error:
        return Summary(path, unreadable=(error.line, one_line(str(error))))
    except (RecursionError, MemoryError):
        return Summary(path, unreadable=(1, "it is too deeply nested or too large"))
    names = {use.name for use in usage.uses} | {n for probe in usage.probes for n in probe.names}
    words = set(re.findall(r"\w+", " ".join({reference.name for reference in usage.references})))
    return Summary(
        path,
        sorted(names),
        sorted({use.name for use in usage.uses if use.is_write}),
        f" {' '.join(sorted(words))} ",
        bool(checks or usage.probes),
        bool(usage.probes),
        packed=msgspec.msgpack.encode(usage),
    )


def _read(workspace: Workspace, path: str, checks: Checks) -> Usage:
    source = workspace.source(path)
    if language_of(path) == "python":
        from compat_lint.frontends.uses.python import read_usage
        from compat_lint.index.python.parse import parse
        from compat_lint.index.python.scopes import Module

        module = Module(path, source, parse(source.text))
        try:
            return read_usage(module, checks, every_root())
        finally:
            module.release()
    from compat_lint.frontends.uses.cpp import Headers
    from compat_lint.index.cpp.directives import Scan

    return Headers(Scan(source), checks, every_root()).usage()
