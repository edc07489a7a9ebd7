"""Bring the facts of the last run up to date without a full run."""

import json
from collections.abc import Sequence

import msgspec

from compat_lint.config.settings import Settings
from compat_lint.index.words import Words, seeds
from compat_lint.scan.cache import Snapshot
from compat_lint.scan.ledger import (
    packages_of,
    record,
    record_patches,
    reserved_by,
)
from compat_lint.scan.worker import FileResult, Worker
from compat_lint.source import language_of
from compat_lint.workspace.texts import EVERY_FILE, Workspace


def refresh(
    settings: Settings, workspace: Workspace, snapshot: Snapshot, changed: Sequence[str]
) -> bool:
    """Read just the changed files again, if no other file can be affected by them."""
    python, cpp = ([p for p in changed if language_of(p) == name] for name in ("python", "cpp"))
    is_skipped = not set(changed).isdisjoint(workspace.listing.skipped)
    if is_skipped or not snapshot.providers.isdisjoint([*changed, *[EVERY_FILE] * bool(cpp)]):
        return False
    for path in changed:
        snapshot.files.pop(path, None)
        snapshot.patches.pop(path, None)
    worker = Worker(settings, workspace)
    python_results, cpp_results = (
        _reread_python(worker, snapshot, python),
        _reread_cpp(worker, snapshot, cpp),
    )
    if cpp_results is None or any(facts.exports for facts, _ in python_results):
        return False
    record(settings, snapshot, python_results + cpp_results)
    if any(language_of(path) == "cmake" for path in changed):
        snapshot.files = {p: f for p, f in snapshot.files.items() if f.language != "cmake"}
        record(settings, snapshot, worker.read_cmake())
    if python and (bindings := tuple(sorted(snapshot.bindings))):
        record_patches(snapshot, (), worker.find_patches(python, bindings))
    return True


def _reread_python(worker: Worker, snapshot: Snapshot, paths: list[str]) -> list[FileResult]:
    """A file is read only if a round of a full run would choose it."""
    first = Words(seeds(worker.settings, "python"), packages_of(worker.settings), markers=True)
    words = Words(snapshot.python_words, first.packages)
    results = worker.read_python(paths, first, words, {})
    rest = sorted(set(paths) - {facts.path for facts, _ in results})
    return results + worker.read_python(rest, Words(words.names - first.names), words, {})


def _reread_cpp(worker: Worker, snapshot: Snapshot, cpp: list[str]) -> list[FileResult] | None:
    """None if the files bring in definitions that matter."""
    if not cpp:
        return []
    from compat_lint.index.cpp.definitions import Definitions, MacroTable

    settings = worker.settings
    found = worker.search_cpp(
        cpp, Words({*snapshot.versioned, *settings.stamp.old_namespaces}, markers=True)
    )
    relevant = {result.path for result in found if result.is_relevant}
    outlines = worker.outline_cpp(sorted(relevant))
    definitions = Definitions(seeds(settings, "cpp"), reserved_by(settings), snapshot.versioned)
    definitions.add(outlines)
    defined = {name.decode() for result in found for name in result.defined}
    defined.update(macro.name for outline in outlines for macro in outline.macros)
    if defined & snapshot.wanted or not definitions.wanted() <= snapshot.wanted:
        return None
    if not (relevant := relevant | set(filter(settings.is_stamped, cpp))):
        return []
    macros = msgspec.convert(json.loads(snapshot.macros), MacroTable)
    return worker.read_cpp(sorted(relevant), macros, Words(snapshot.versioned))
