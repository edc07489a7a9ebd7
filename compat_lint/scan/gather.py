"""The facts of a whole project, from the cache as far as it is still good."""

from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import ExitStack
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from compat_lint.config.settings import Settings
from compat_lint.facts import FileFacts, Patch, Proof
from compat_lint.scan.cache import Cache, Snapshot
from compat_lint.workspace.files import list_files
from compat_lint.workspace.texts import Workspace

if TYPE_CHECKING:
    from compat_lint.scan.pool import Pool

Progress = Callable[[str, int, int], None]  # the phase, and how many of how many are done


class Inventory(NamedTuple):
    workspace: Workspace
    files: list[FileFacts]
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
        from compat_lint.scan.pool import Pool

        return self.enter_context(Pool(self.settings, self._workspace, self.jobs, self.progress))

    def gather(self) -> Inventory:
        """The facts, as yet without the patches."""
        snapshot = self._cache.load() if self._cache else None
        listing = list_files(self.settings, snapshot.listing if snapshot else None)
        self._workspace = workspace = Workspace(self.settings.root, listing)
        if snapshot and snapshot.listing.files.keys() != listing.files.keys():
            snapshot = None  # a new file can change what an import or an include means
        known = snapshot.listing.files if snapshot else {}
        changed = [
            path for path, now in listing.files.items() if known.get(path) != now or not now[2]
        ]
        self._is_saved = bool(snapshot and snapshot.listing == listing and not changed)
        if snapshot and changed:
            from compat_lint.scan.refresh import refresh

            snapshot = snapshot if refresh(self.settings, workspace, snapshot, changed) else None
        self._snapshot = snapshot or self._analyse(("python", "cpp", "cmake"))
        self._snapshot.listing = listing
        return Inventory(workspace, [file for _, file in sorted(self._snapshot.files.items())])

    def regather(self, earlier: Inventory, languages: Collection[str]) -> Inventory:
        """The facts and patches after edits in memory to files of these languages."""
        self._workspace = earlier.workspace
        self._snapshot = self._analyse(languages)
        files = [
            *self._snapshot.files.values(),
            *(f for f in earlier.files if f.language not in languages),
        ]
        now = earlier._replace(files=sorted(files, key=lambda file: file.path))
        return self.with_patches(now, now.files) if "python" in languages else now

    def _analyse(self, languages: Collection[str]) -> Snapshot:
        from compat_lint.scan.analysis import analyse

        return analyse(self.settings, self._pool, languages)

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
        if fresh := wanted - self._snapshot.bindings:
            from compat_lint.scan.analysis import find_patches

            find_patches(self._pool, self._snapshot, fresh)
            self._is_saved = False
        found = (
            patch for _, patches in sorted(self._snapshot.patches.items()) for patch in patches
        )
        return inventory._replace(patches=[patch for patch in found if patch.binding in wanted])

    def save(self) -> None:
        if self._cache and not self._is_saved:
            self._cache.save(self._snapshot)
