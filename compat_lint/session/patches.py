"""Search the project, on demand, for the code that can change some bindings."""

from collections.abc import Collection, Iterator, Sequence

from compat_lint.facts import Binding, Patch
from compat_lint.index.python.search import sets_attribute, stem_of
from compat_lint.refusals import Obstacle, Refusal
from compat_lint.session.pool import Pool
from compat_lint.session.records import Changed, PatchRecord, PatchSet
from compat_lint.session.worker import Worker
from compat_lint.workspace.identifiers import is_prose
from compat_lint.workspace.reads import Reads
from compat_lint.workspace.texts import Workspace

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


def patches_in_other_files(workspace: Workspace, bindings: Collection[Binding]) -> Iterator[Patch]:
    """In a script, a notebook or a submodule, a text that looks like a patch counts as one."""
    index = workspace.identifiers
    for binding in sorted(each for each in bindings if each.path and each.kind != "import"):
        for path in index.files_with(f"{stem_of(binding.path)} {binding.name}", "other"):
            if not is_prose(path) and sets_attribute(index.data(path) or b"", binding.name):
                yield Patch(binding, Refusal(Obstacle.UNREADABLE_USER, binding.name, path, 1))
