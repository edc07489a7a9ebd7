"""The facts of a whole project, from the cache as far as it is still good."""

from collections.abc import Callable
from typing import NamedTuple

from compat_lint.config.settings import Settings
from compat_lint.facts import FileFacts
from compat_lint.scan.cache import Cache
from compat_lint.workspace.files import list_files

Progress = Callable[[str, int, int], None]  # the phase, and how many of how many are done


class Inventory(NamedTuple):
    paths: list[str]
    files: list[FileFacts]


def gather(
    settings: Settings, jobs: int = 1, use_cache: bool = False, progress: Progress | None = None
) -> Inventory:
    cache = Cache(settings) if use_cache else None
    snapshot = cache.load() if cache else None
    listing = list_files(settings, snapshot.listing if snapshot else None)
    if snapshot and snapshot.listing.files.keys() != listing.files.keys():
        snapshot = None  # a new file can change what an import or an include means
    known = snapshot.listing.files if snapshot else {}
    changed = [path for path, now in listing.files.items() if known.get(path) != now or not now[2]]
    is_new = not snapshot or snapshot.listing != listing
    if snapshot and changed:
        from compat_lint.scan.refresh import refresh

        snapshot = snapshot if refresh(settings, snapshot, changed) else None
    if not snapshot:
        from compat_lint.scan.analysis import analyse

        snapshot = analyse(settings, listing, jobs, progress)
    if cache and (is_new or changed):
        snapshot.listing = listing
        cache.save(snapshot)
    return Inventory(list(listing.files), [snapshot.files[path] for path in sorted(snapshot.files)])
