"""Search for words, read the files that hold them, and search again until nothing new appears."""

import json
from collections.abc import Iterable, Sequence
from functools import partial

import msgspec

from compat_lint.config.settings import Settings
from compat_lint.facts import FileFacts
from compat_lint.frontends.cpp.definitions import Definitions, Macro
from compat_lint.frontends.words import Words, seeds
from compat_lint.scan.cache import Snapshot
from compat_lint.scan.files import Listing
from compat_lint.scan.gather import Progress
from compat_lint.scan.pool import Pool
from compat_lint.scan.worker import Read, Worker
from compat_lint.source import language_of


def analyse(settings: Settings, listing: Listing, jobs: int, progress: Progress | None) -> Snapshot:
    snapshot = Snapshot(listing)
    sizes = {path: signature[0] for path, signature in listing.files.items()}
    with Pool(settings, sizes, jobs, progress) as pool:
        pool.side_by_side(
            partial(_python, settings, pool, snapshot), partial(_cpp, settings, pool, snapshot)
        )
    return snapshot


def _packages(settings: Settings) -> list[str]:
    return [name for subject in settings.subjects.values() for name in subject.packages]


def _reserved(settings: Settings) -> list[str]:
    known = settings.known_subjects.values()
    return [name for subject in known for name in (*subject.cpp, *subject.ordinals)]


def _record(settings: Settings, snapshot: Snapshot, results: Iterable[Read]) -> None:
    for facts, consulted in results:
        snapshot.providers |= consulted
        snapshot.files.pop(facts.path, None)
        if facts.exports:
            snapshot.providers.add(facts.path)
        if facts != FileFacts(facts.path, facts.language, digest=facts.digest):
            in_compat = settings.in_compat(facts.path)
            snapshot.files[facts.path] = msgspec.structs.replace(facts, in_compat=in_compat)


def _python(settings: Settings, pool: Pool, snapshot: Snapshot) -> None:
    packages = _packages(settings)
    fresh = Words(seeds(settings, "python"), packages, markers=True)
    snapshot.python_words |= fresh.names
    while fresh:
        words = Words(snapshot.python_words, packages)
        own = {path: facts.exports for path, facts in list(snapshot.files.items()) if facts.exports}
        paths = pool.local.paths["python"]
        results = pool.map(
            "Python", Worker.read_python, paths, fresh, words, own, set(snapshot.constants)
        )
        _record(settings, snapshot, results)
        exports = {name for facts, _ in results for name in facts.exports} - words.names
        watched = _watched(facts for facts, _ in results) - words.names
        fresh = Words(exports | (watched - snapshot.constants))
        snapshot.python_words |= exports
        snapshot.constants = (snapshot.constants | watched) - exports


def _cpp(settings: Settings, pool: Pool, snapshot: Snapshot) -> None:
    paths = pool.local.paths["cpp"]
    definitions = Definitions(seeds(settings, "cpp"), _reserved(settings))
    relevant = set(filter(settings.is_stamped, paths))
    outlined: set[str] = set()
    searched: set[str] = set()
    defined: dict[str, frozenset[bytes]] = {}
    fresh = Words({*definitions.carriers, *settings.stamp.old_namespaces}, markers=True)
    while True:
        searched |= fresh.names
        found = (
            pool.map(
                "C++",
                Worker.search_cpp,
                [p for p in paths if p not in relevant or fresh.markers],
                fresh,
            )
            if fresh
            else []
        )
        relevant.update(result.path for result in found if result.is_relevant)
        defined |= {result.path: result.defined for result in found if result.defined}
        snapshot.wanted |= definitions.wanted()
        wanted = {name.encode() for name in snapshot.wanted}
        homes = {path for path, names in defined.items() if not wanted.isdisjoint(names)}
        if (
            not (pending := sorted((relevant | homes) - outlined))
            and definitions.carriers <= searched
        ):
            break
        outlined.update(pending)
        definitions.add(pool.map("C++", Worker.outline_cpp, pending))
        # Macros are followed as far as their homes lead before the whole tree is searched again.
        fresh = Words(() if pending else definitions.carriers - searched)
    macros = definitions.relevant()
    snapshot.carriers = definitions.carriers
    snapshot.providers.update(
        m.path for name in snapshot.wanted for m in definitions.macros.get(name, ())
    )
    snapshot.macros = json.dumps(macros)
    words = Words(snapshot.carriers)
    _record(settings, snapshot, pool.map("C++", Worker.read_cpp, sorted(relevant), macros, words))


def refresh(settings: Settings, snapshot: Snapshot, changed: Sequence[str]) -> bool:
    """Read just the changed files again, if no other file can be affected by them."""
    if not snapshot.providers.isdisjoint(changed):
        return False
    before = _watched(snapshot.files.values())
    for path in changed:
        snapshot.files.pop(path, None)
    worker = Worker(settings, list(snapshot.listing.files))
    python = _reread_python(worker, snapshot, [p for p in changed if language_of(p) == "python"])
    cpp = _reread_cpp(worker, snapshot, [p for p in changed if language_of(p) == "cpp"])
    if cpp is None or any(facts.exports for facts, _ in python):
        return False
    _record(settings, snapshot, python + cpp)
    return (before ^ _watched(snapshot.files.values())) <= snapshot.python_words


def _watched(files: Iterable[FileFacts]) -> set[str]:
    return {name for facts in files for name in facts.watched}


def _reread_python(worker: Worker, snapshot: Snapshot, paths: list[str]) -> list[Read]:
    """A file is read only if a round of a full run would choose it."""
    first = Words(seeds(worker.settings, "python"), _packages(worker.settings), markers=True)
    words = Words(snapshot.python_words, first.packages)
    later = Words((words.names - first.names) | snapshot.constants)
    results = worker.read_python(paths, first, words, {}, snapshot.constants)
    rest = sorted(set(paths) - {facts.path for facts, _ in results})
    return results + worker.read_python(rest, later, words, {}, snapshot.constants)


def _reread_cpp(worker: Worker, snapshot: Snapshot, cpp: list[str]) -> list[Read] | None:
    """None if the files bring in definitions that matter."""
    settings = worker.settings
    found = worker.search_cpp(
        cpp, Words({*snapshot.carriers, *settings.stamp.old_namespaces}, markers=True)
    )
    relevant = {result.path for result in found if result.is_relevant}
    outlines = worker.outline_cpp(sorted(relevant))
    definitions = Definitions(seeds(settings, "cpp"), _reserved(settings), snapshot.carriers)
    definitions.add(outlines)
    defined = {name.decode() for result in found for name in result.defined}
    defined.update(macro.name for outline in outlines for macro in outline.macros)
    if defined & snapshot.wanted or not definitions.wanted() <= snapshot.wanted:
        return None
    if not (relevant := relevant | set(filter(settings.is_stamped, cpp))):
        return []
    macros = msgspec.convert(json.loads(snapshot.macros), dict[str, list[Macro]])
    return worker.read_cpp(sorted(relevant), macros, Words(snapshot.carriers))
