"""The facts of a whole project, from the cache as far as it is still good."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from compat_lint.config.settings import Settings
from compat_lint.facts import FileFacts, Patch, Proof
from compat_lint.session.cache import Cache, Snapshot
from compat_lint.session.records import Changed
from compat_lint.workspace.files import Listing, list_files
from compat_lint.workspace.texts import Draft, Workspace

if TYPE_CHECKING:
    from compat_lint.session.pool import Pool

Progress = Callable[[str, int, int], None]  # the phase, and how many of how many are done


class Inventory(NamedTuple):
    """All inventories of a workspace share one snapshot, and the drafts that it was last given."""

    workspace: Workspace
    files: list[FileFacts]
    snapshot: Snapshot
    drafts: dict[str, Draft]
    patches: Sequence[Patch] = ()


class Scanner(ExitStack):
    """Leaving it ends the worker processes."""

    def __init__(
        self,
        settings: Settings,
        jobs: int = 1,
        use_cache: bool = False,
        progress: Progress | None = None,
    ) -> None:
        super().__init__()
        self.settings = settings
        self.jobs = jobs
        self.progress = progress
        self._cache = Cache(settings) if use_cache else None
        self._is_saved = True

    @cached_property
    def _pool(self) -> "Pool":
        from compat_lint.session.pool import Pool

        return self.enter_context(Pool(self.settings, self._workspace, self.jobs, self.progress))

    def gather(self) -> Inventory:
        """The facts, as yet without the patches."""
        snapshot = (self._cache and self._cache.load()) or Snapshot(Listing({}))
        known, listing = snapshot.listing.files, list_files(self.settings, snapshot.listing)
        self._is_saved = snapshot.listing == listing
        snapshot.listing = listing
        changed = [p for p, now in listing.files.items() if known.get(p) != now or not now[2]]
        return self._updated(
            Inventory(Workspace(self.settings.root, listing), [], snapshot, {}),
            Changed(
                [path for path in changed if path in known],
                [path for path in changed if path not in known],
                [path for path in known if path not in listing.files],
            ),
        )

    def regather(self, earlier: Inventory) -> Inventory:
        """The facts and patches after edits in memory."""
        drafts, seen = earlier.workspace.drafts, earlier.drafts
        edited = (path for path in drafts | seen if drafts.get(path) is not seen.get(path))
        paths = sorted(path for path in edited if path in earlier.workspace.listing.files)
        seen.clear()
        seen.update(drafts)
        now = self._updated(earlier, Changed(paths, [], []))
        return self.with_patches(now, now.files)

    def _updated(self, inventory: Inventory, changed: Changed) -> Inventory:
        self._workspace, self._snapshot = inventory.workspace, inventory.snapshot
        if any(changed):
            from compat_lint.session.analysis import analyse

            analyse(self._pool, self._snapshot, changed.by_language())
            self._is_saved = False
        files = (facts for found in self._snapshot.files.values() for facts in found)
        return inventory._replace(files=sorted(files, key=lambda facts: facts.path))

    def with_patches(self, inventory: Inventory, files: Iterable[FileFacts]) -> Inventory:
        """Search the project for whatever can change what the proofs in these files rest on."""
        conds = (
            cond
            for file in files
            if file.language == "python"
            for site in file.sites
            for cond in site.conds()
        )
        proofs = (test.proof for cond in conds for test in cond.tests())
        wanted = {
            binding for proof in proofs if isinstance(proof, Proof) for binding in proof.rests_on
        }
        record = self._snapshot.patches
        if wanted - record.searched or any(found is None for *_, found in record.about(wanted)):
            from compat_lint.session.patches import find_patches

            find_patches(self._pool, record, self._snapshot.python.reads, wanted)
            self._is_saved = False
        patches = [patch for *_, found in record.about(wanted) for patch in found or ()]
        return inventory._replace(patches=patches)

    def save(self) -> None:
        if self._cache and not self._is_saved:
            self._cache.save(self._snapshot)
