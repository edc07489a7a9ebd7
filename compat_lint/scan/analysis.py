"""Search for words, read the files that hold them, and search again until nothing new appears."""

import json
from functools import partial

from compat_lint.config.settings import Settings
from compat_lint.index.cpp.definitions import Definitions
from compat_lint.index.words import Words, seeds
from compat_lint.scan.cache import Snapshot
from compat_lint.scan.gather import Progress
from compat_lint.scan.ledger import packages_of, record, reserved_by, watched_by
from compat_lint.scan.pool import Pool
from compat_lint.scan.worker import Worker
from compat_lint.workspace.files import Listing


def analyse(settings: Settings, listing: Listing, jobs: int, progress: Progress | None) -> Snapshot:
    snapshot = Snapshot(listing)
    sizes = {path: signature[0] for path, signature in listing.files.items()}
    with Pool(settings, sizes, jobs, progress) as pool:
        pool.side_by_side(
            partial(_python, settings, pool, snapshot), partial(_cpp, settings, pool, snapshot)
        )
    return snapshot


def _python(settings: Settings, pool: Pool, snapshot: Snapshot) -> None:
    packages = packages_of(settings)
    fresh = Words(seeds(settings, "python"), packages, markers=True)
    snapshot.python_words |= fresh.names
    while fresh:
        words = Words(snapshot.python_words, packages)
        own = {path: facts.exports for path, facts in list(snapshot.files.items()) if facts.exports}
        paths = pool.local.paths["python"]
        results = pool.map(
            "Python", Worker.read_python, paths, fresh, words, own, set(snapshot.constants)
        )
        record(settings, snapshot, results)
        exports = {name for facts, _ in results for name in facts.exports} - words.names
        watched = watched_by(facts for facts, _ in results) - words.names
        fresh = Words(exports | (watched - snapshot.constants))
        snapshot.python_words |= exports
        snapshot.constants = (snapshot.constants | watched) - exports


def _cpp(settings: Settings, pool: Pool, snapshot: Snapshot) -> None:
    paths = pool.local.paths["cpp"]
    definitions = Definitions(seeds(settings, "cpp"), reserved_by(settings))
    relevant = set(filter(settings.is_stamped, paths))
    outlined: set[str] = set()
    searched: set[str] = set()
    defined: dict[str, frozenset[bytes]] = {}
    fresh = Words({*definitions.versioned, *settings.stamp.old_namespaces}, markers=True)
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
            and definitions.versioned <= searched
        ):
            break
        outlined.update(pending)
        definitions.add(pool.map("C++", Worker.outline_cpp, pending))
        # Macros are followed as far as their homes lead before the whole tree is searched again.
        fresh = Words(() if pending else definitions.versioned - searched)
    macros = definitions.relevant()
    snapshot.versioned = definitions.versioned
    snapshot.providers.update(
        m.path for name in snapshot.wanted for m in definitions.macros.get(name, ())
    )
    snapshot.macros = json.dumps(macros)
    words = Words(snapshot.versioned)
    record(settings, snapshot, pool.map("C++", Worker.read_cpp, sorted(relevant), macros, words))
