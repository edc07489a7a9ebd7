"""Search for words, read the files that hold them, and search again until nothing new appears."""

import json
from collections.abc import Collection
from functools import partial

from compat_lint.config.settings import Settings
from compat_lint.facts import Binding
from compat_lint.index.cpp.definitions import EVERY_MACRO, Definitions, MacroTable
from compat_lint.index.words import Words, seeds
from compat_lint.scan.cache import Snapshot
from compat_lint.scan.ledger import (
    packages_of,
    record,
    record_patches,
    reserved_by,
)
from compat_lint.scan.pool import Pool
from compat_lint.scan.worker import Worker


def analyse(
    settings: Settings, pool: Pool, languages: Collection[str] = ("python", "cpp", "cmake")
) -> Snapshot:
    snapshot = Snapshot(pool.local.workspace.listing)
    steps = {"python": _python, "cpp": _cpp}
    if due := [
        partial(steps[name], settings, pool, snapshot) for name in steps if name in languages
    ]:
        pool.side_by_side(*due)
    if "cmake" in languages:
        record(settings, snapshot, pool.local.read_cmake())
    return snapshot


def find_patches(pool: Pool, snapshot: Snapshot, bindings: Collection[Binding]) -> None:
    paths = pool.local.workspace.paths("python", with_skipped=True)
    results = pool.map("Python", Worker.find_patches, paths, tuple(sorted(bindings)))
    record_patches(snapshot, bindings, results)


def _python(settings: Settings, pool: Pool, snapshot: Snapshot) -> None:
    packages, workspace = packages_of(settings), pool.local.workspace
    paths = workspace.paths("python")
    fresh = Words(seeds(settings, "python"), packages, markers=True)
    snapshot.python_words |= fresh.names
    while fresh:
        words = Words(snapshot.python_words, packages)
        own = {path: facts.exports for path, facts in list(snapshot.files.items()) if facts.exports}
        results = pool.map("Python", Worker.read_python, paths, fresh, words, own)
        record(settings, snapshot, results)
        fresh = Words({name for facts, _ in results for name in facts.exports} - words.names)
        snapshot.python_words |= fresh.names


def _cpp(settings: Settings, pool: Pool, snapshot: Snapshot) -> None:
    paths = pool.local.workspace.paths("cpp")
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
    skipped = sorted(set(pool.local.workspace.paths("cpp", with_skipped=True)) - set(paths))
    unfollowed = (
        pool.map("C++", Worker.search_cpp, skipped, Words((), markers=True)) if relevant else []
    )
    others: dict[str, list[str]] = {}
    for names, files in (
        (definitions.symbols, defined.items()),
        (snapshot.wanted, ((r.path, r.defined) for r in unfollowed)),
    ):
        encoded = {name.encode() for name in (*names, EVERY_MACRO)}
        for path, name in sorted((path, name) for path, own in files for name in own & encoded):
            others.setdefault(name.decode(), []).append(path)
            snapshot.providers.add(path)
    macros = MacroTable(definitions.relevant(), others)
    snapshot.versioned = definitions.versioned
    snapshot.providers.update(
        m.path for name in snapshot.wanted for m in definitions.macros.get(name, ())
    )
    snapshot.macros = json.dumps(macros)
    words = Words(snapshot.versioned)
    record(settings, snapshot, pool.map("C++", Worker.read_cpp, sorted(relevant), macros, words))
