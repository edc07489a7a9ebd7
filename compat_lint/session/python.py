"""Read the Python files that hold a word, in rounds, until no file exports a new one."""

import posixpath
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, repeat

from compat_lint.facts import FileFacts
from compat_lint.index.words import Words, packages_of, seeds
from compat_lint.session.patches import search_changed
from compat_lint.session.pool import Pool
from compat_lint.session.records import Changed, PatchRecord, PythonRecord, Round
from compat_lint.session.search import Search
from compat_lint.session.worker import Worker
from compat_lint.workspace.reads import FILE_LIST, is_among, name_node, result_node


def scan_python(
    pool: Pool, record: PythonRecord, patches: PatchRecord, changed: Changed
) -> list[FileFacts]:
    """The rounds are always those of a first scan. Only the work inside them is reused."""
    _forget(pool, record, patches, changed)
    search_changed(pool, patches, changed)
    search, index = Search(pool, "python", record.index), record.index
    fresh = seeds(pool.settings, "python")
    first = Words(fresh, packages_of(pool.settings), markers=True)
    index.seeded.update(pool.map("python", Worker.select, search.update(changed.paths()), first))

    earlier_rounds = chain(record.rounds, repeat(Round(set(), {})))
    record.rounds, files, paths = [], dict[str, FileFacts](), index.seeded
    words, differing = frozenset[str](), set[str]()  # from the words of the earlier scan's round
    while fresh:
        earlier = next(earlier_rounds)
        words |= fresh
        differing ^= fresh ^ earlier.words
        kept = _still_valid(record, earlier, differing, paths)
        due = sorted(paths - kept.keys())
        read = pool.read("python", record.reads, Worker.read_python, due, words)
        record.rounds.append(Round(fresh, found := kept | {facts.path: facts for facts in read}))
        files |= found
        fresh = {name for facts in found.values() for name in facts.exports} - words
        search.extend(fresh)
        paths = {
            path
            for word in fresh
            for path in index.takers[word]
            if path not in files or word not in files[path].exports
        }
    index.keep(words)
    return list(files.values())


def _still_valid(
    record: PythonRecord, earlier: Round, differing: set[str], paths: set[str]
) -> dict[str, FileFacts]:
    """A word matters to a result if it stands in a file that was read for it."""
    kept = {path: facts for path, facts in earlier.files.items() if path in paths}
    if not (kept and differing):
        return kept
    if not all(map(str.isascii, differing)):  # a search of bytes can miss it in another encoding
        return {}
    holders = {path for word in differing for path in record.index.holders.get(word, ())}
    stale = record.reads.affected_by(holders)
    return {path: facts for path, facts in kept.items() if not is_among(path, stale)}


def _forget(pool: Pool, record: PythonRecord, patches: PatchRecord, changed: Changed) -> None:
    """Drop the results that the changes can affect."""
    if not record.rounds:
        return
    reads, paths = record.reads, changed.paths()
    stale = {result_node(path) for path in paths}
    if any(reads.consulted.get(path) is not None for path in changed.edited):
        from compat_lint.session.moves import follow_moved_lines

        same, lost = follow_moved_lines(pool.workspace, record, patches, changed.edited)
        paths -= same
        stale |= set(map(result_node, lost))
    names = _names_affected(pool.workspace.paths("python"), changed)
    if names is None:
        record.rounds.clear()
        patches.found.clear()
        reads.take()
        return
    reads.forget(stale := reads.affected_by(paths, stale | names))
    for results in record.results(patches):
        for path in [path for path in results if is_among(path, stale)]:
            del results[path]


def _names_affected(paths: Collection[str], changed: Changed) -> set[str] | None:
    """The names that may now mean another module. None if a folder's being a package changed."""
    if not (moved := [*changed.added, *changed.deleted]):
        return set()
    stayed = {"", *_folders(set(paths).difference(changed.added))}
    stems = [path.rpartition(".")[0] for path in moved]
    if any(name == "__init__" and folder in stayed for folder, name in map(posixpath.split, stems)):
        return None
    names = map(posixpath.basename, [*stems, *(set(_folders(moved)) - stayed)])
    return {FILE_LIST, *map(name_node, names)}


def _folders(paths: Iterable[str]) -> Iterator[str]:
    """Every folder above the files."""
    while paths := {path.rpartition("/")[0] for path in paths} - {""}:
        yield from paths
