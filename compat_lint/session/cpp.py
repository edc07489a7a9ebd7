"""Follow the macros that carry a version to their definitions, and read the files that use them."""

import json
import posixpath
from collections.abc import Iterable, Mapping, Sequence

import msgspec

from compat_lint.facts import FileFacts
from compat_lint.index.cpp.definitions import Definitions, MacroTable, Outline
from compat_lint.index.cpp.includes import INCLUDERS
from compat_lint.index.cpp.sketch import EVERY_MACRO, Sketch
from compat_lint.index.words import Words, seeds
from compat_lint.session.pool import Pool
from compat_lint.session.records import Changed, CppRecord
from compat_lint.session.search import Search
from compat_lint.session.worker import Worker
from compat_lint.workspace.reads import is_among, name_node

NO_SKETCH = Sketch()


def scan_cpp(pool: Pool, record: CppRecord, changed: Changed) -> list[FileFacts]:
    """The steps are always those of a first scan. Only the work inside them is reused."""
    settings, search = pool.settings, Search(pool, "cpp", record.index)
    before = {path: record.sketches.pop(path, NO_SKETCH) for path in changed.paths()}
    for path in before:
        record.outlines.pop(path, None)
    first = Words({*seeds(settings, "cpp"), *settings.stamp.old_namespaces}, markers=True)
    record.index.seeded.update(_sketch(pool, record, search.update(changed.paths()), first))
    definitions, relevant = _follow_macros(pool, record, search)
    every = pool.workspace.paths("cpp", with_skipped=True)
    skipped = sorted(set(every) - set(search.paths))
    if relevant:
        _sketch(pool, record, [path for path in skipped if path not in record.sketches], None)

    others = _definers(record, search.paths, {*definitions.symbols, EVERY_MACRO})
    for name, paths in _definers(record, skipped, {*definitions.wanted(), EVERY_MACRO}).items():
        others.setdefault(name, []).extend(paths)
    table, words = MacroTable(definitions.relevant(), others), Words(definitions.versioned)
    _forget(record, changed, before, json.dumps([table, sorted(words.names)], sort_keys=True))
    record.files = {path: facts for path, facts in record.files.items() if path in relevant}
    if due := sorted(relevant - record.files.keys()):
        # Packed, since each batch is sent a copy and few need it.
        included = msgspec.msgpack.encode([record.sketches[path].included for path in every])
        read = pool.read("cpp", record.reads, Worker.read_cpp, due, table, words, included)
        record.files |= {facts.path: facts for facts in read}
    return list(record.files.values())


def _sketch(pool: Pool, record: CppRecord, paths: Sequence[str], words: Words | None) -> list[str]:
    """Record the files' sketches, and return the files that hold one of the words."""
    results = pool.map("cpp", Worker.sketch, paths, words)
    record.sketches |= {path: sketch for path, sketch, _ in results}
    return [path for path, _, is_held in results if is_held]


def _follow_macros(pool: Pool, record: CppRecord, search: Search) -> tuple[Definitions, set[str]]:
    """The definitions that matter, and the files to read."""
    settings, index = pool.settings, record.index
    known = settings.known_subjects.values()
    reserved = [name for subject in known for name in (*subject.cpp_names, *subject.ordinals)]
    definitions = Definitions(seeds(settings, "cpp"), reserved)
    relevant = index.seeded.union(filter(settings.is_stamped, search.paths))
    outlined, searched = set[str](), set(definitions.versioned)
    while True:
        wanted = {name.encode() for name in definitions.wanted()}
        homes = {p for p in search.paths if not wanted.isdisjoint(record.sketches[p].defined)}
        # Macros are followed as far as their homes lead before the whole tree is searched again.
        if pending := sorted((relevant | homes) - outlined):
            outlined.update(pending)
            definitions.add(_outlines(pool, record, pending))
        elif fresh := definitions.versioned - searched:
            search.extend(fresh)
            searched |= fresh
            for word in searched - definitions.symbols:  # a getter matters only where it is called
                is_getter = all(macro.is_function for macro in definitions.macros[word])
                relevant.update((index.takers if is_getter else index.holders)[word])
        else:
            index.keep(searched)
            return definitions, relevant


def _outlines(pool: Pool, record: CppRecord, paths: Sequence[str]) -> list[Outline]:
    due = [path for path in paths if path not in record.outlines]
    record.outlines |= zip(due, pool.map("cpp", Worker.outline, due), strict=True)
    return [msgspec.convert(json.loads(record.outlines[path]), Outline) for path in paths]


def _definers(record: CppRecord, paths: Iterable[str], names: set[str]) -> dict[str, list[str]]:
    encoded, found = {name.encode() for name in names}, dict[str, list[str]]()
    for path in paths:
        for name in record.sketches.get(path, NO_SKETCH).defined & encoded:
            found.setdefault(name.decode(), []).append(path)
    return found


def _forget(record: CppRecord, changed: Changed, before: Mapping[str, Sketch], macros: str) -> None:
    """Drop the results that the changes can affect."""
    if macros != record.macros or not record.files:
        record.macros, record.files = macros, {}
        record.reads.take()
        return
    others = [name_node(posixpath.basename(path)) for path in (*changed.added, *changed.deleted)]
    if any(old.included != record.sketches.get(p, NO_SKETCH).included for p, old in before.items()):
        others.append(INCLUDERS)
    record.reads.forget(stale := record.reads.affected_by(before, others))
    record.files = {p: facts for p, facts in record.files.items() if not is_among(p, stale)}
