"""Search the project, on demand, for the code that can change some bindings."""

from collections.abc import Collection, Sequence

from compat_lint.facts import Binding
from compat_lint.session.pool import Pool
from compat_lint.session.records import Changed, PatchRecord, PatchSet
from compat_lint.session.worker import Worker
from compat_lint.workspace.reads import Reads

MAX_PATCH_SETS = 4  # for one file; `check`, `list` and each floor ask about different bindings


def search_changed(pool: Pool, record: PatchRecord, changed: Changed) -> None:
    for path in changed.paths():
        record.suspects.pop(path, None)
    _search(pool, record, [*changed.edited, *changed.added], record.searched)


def find_patches(pool: Pool, record: PatchRecord, reads: Reads, wanted: set[Binding]) -> None:
    paths = pool.workspace.paths("python", with_skipped=True)
    _search(pool, record, paths, wanted - record.searched)
    record.searched |= wanted
    due = {path: bindings for path, bindings, found in record.about(wanted) if found is None}
    results = pool.read("python", reads, Worker.find_patches, list(due), due)
    for (path, bindings), patches in zip(due.items(), results, strict=True):
        sets = [*record.found.get(path, ()), PatchSet(bindings, patches)]
        record.found[path] = sets[-MAX_PATCH_SETS:]


def _search(
    pool: Pool, record: PatchRecord, paths: Sequence[str], bindings: Collection[Binding]
) -> None:
    if bindings:
        for path, found in pool.map("python", Worker.suspect, paths, tuple(sorted(bindings))):
            record.suspects.setdefault(path, set()).update(found)
