"""One command's analysis of a project: its files, facts, syntax trees, cache and workers."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from compat_lint.config.settings import Settings
from compat_lint.facts import Binding, FileFacts, Patch, Proof
from compat_lint.model.inventory import Inventory
from compat_lint.model.project import Project
from compat_lint.session.cache import Cache, Snapshot
from compat_lint.session.progress import Progress
from compat_lint.session.records import Changed
from compat_lint.versions import Version
from compat_lint.workspace.files import Listing, list_files
from compat_lint.workspace.texts import Draft, Workspace

if TYPE_CHECKING:
    from compat_lint.session.code import Code
    from compat_lint.session.pool import Pool

T = TypeVar("T")


class Checkpoint(NamedTuple):
    drafts: Mapping[str, Draft]
    project: Project


class Session:
    """Inside `with session:`, there may be worker processes and a display of progress.

    `is_editing` keeps texts and trees in memory, and looks for patches beyond Python files too.
    """

    def __init__(
        self,
        settings: Settings,
        jobs: int = 1,
        use_cache: bool = False,
        display: Callable[[], AbstractContextManager[Progress | None]] = nullcontext,
        is_editing: bool = False,
    ) -> None:
        self.settings = settings
        self.jobs = jobs
        self.use_cache = use_cache
        self.is_editing = is_editing
        self.progress: Progress | None = None
        self._display = display
        self._resources = ExitStack()
        self._pool: Pool | None = None
        self._cache = Cache(settings) if use_cache else None
        self._snapshot = (self._cache and self._cache.load()) or Snapshot(Listing({}))
        listing = list_files(settings, self._snapshot.listing)
        self.workspace = Workspace(settings.root, listing, [settings.baseline])
        self.workspace.keeps_texts = is_editing
        self._is_saved = self._snapshot.listing == listing
        self._bindings: set[Binding] = set()  # that any proof has rested on
        self._scanned = self._modelled = 0  # how many edits the snapshot and the project have seen

    def __enter__(self) -> "Session":
        self.progress = self._resources.enter_context(self._display())
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()
        self.progress = self._pool = None

    @property
    def pool(self) -> "Pool":
        if not self._pool:
            from compat_lint.session.pool import Pool

            trees = self.code.trees if self.is_editing else None
            pool = Pool(self.settings, self.workspace, self.jobs, self.progress, trees)
            self._pool = self._resources.enter_context(pool)
        return self._pool

    @cached_property
    def code(self) -> "Code":
        from compat_lint.session.code import Code

        return Code(self.settings, self.workspace)

    def each(self, doing: str, items: Sequence[T]) -> Iterator[T]:
        """The items, while the display counts them."""
        for done, item in enumerate(items):
            if self.progress:
                self.progress(doing, done, len(items))
            yield item

    def open(
        self,
        minimums: Mapping[str, Version],
        released_only: bool = False,
        proved: Callable[[Project], Iterable[FileFacts]] = lambda project: project.files.values(),
    ) -> Project:
        """The project on disk. `proved` picks the files whose proofs need a search for patches."""
        known, listing = self._snapshot.listing.files, self.workspace.listing
        self._snapshot.listing = listing
        stale = [
            path for path, now in listing.files.items() if known.get(path) != now or not now[2]
        ]
        inventory = self._scan(
            Changed(
                [path for path in stale if path in known],
                [path for path in stale if path not in known],
                [path for path in known if path not in listing.files],
            )
        )
        self._project = Project(self.settings, inventory, minimums, released_only)
        if patches := self._patches_under(proved(self._project)):
            self._project = self._project.after(inventory._replace(patches=patches))
        if self._cache and not self._is_saved:
            self._cache.save(self._snapshot)
        return self._project

    @property
    def project(self) -> Project:
        """With the edits so far. Only the files that they can affect are read again."""
        log = self.workspace.edit_log
        if self._modelled < len(log):
            inventory = self._scan_edits()
            patches = self._patches_under(inventory.files)
            self._project = self._project.after(inventory._replace(patches=patches))
            self._modelled = len(log)
        return self._project

    def checkpoint(self) -> Checkpoint:
        return Checkpoint(dict(self.workspace.drafts), self.project)

    def roll_back(self, checkpoint: Checkpoint) -> None:
        self.workspace.restore(checkpoint.drafts)
        self._project, self._modelled = checkpoint.project, len(self.workspace.edit_log)

    def patches_of(self, bindings: Collection[Binding]) -> list[Patch]:
        """Whatever can change these bindings, anywhere in the project."""
        self._scan_edits()
        wanted, record = set(bindings), self._snapshot.patches
        if wanted - record.searched or any(found is None for *_, found in record.about(wanted)):
            from compat_lint.session.patches import find_patches

            find_patches(self.pool, record, self._snapshot.python.reads, wanted)
            self._is_saved = False
        patches = [patch for *_, found in record.about(wanted) for patch in found or ()]
        if self.is_editing:
            from compat_lint.session.patches import patches_in_other_files

            patches += patches_in_other_files(self.workspace, wanted)
        return patches

    def _patches_under(self, files: Iterable[FileFacts]) -> list[Patch]:
        sites = (site for file in files if file.language == "python" for site in file.sites)
        proofs = (test.proof for site in sites for cond in site.conds() for test in cond.tests())
        wanted = {each for proof in proofs if isinstance(proof, Proof) for each in proof.rests_on}
        self._bindings |= wanted  # the answer to the same question is known for most files
        return [patch for patch in self.patches_of(self._bindings) if patch.binding in wanted]

    def _scan_edits(self) -> Inventory:
        log = self.workspace.edit_log
        edited, self._scanned = set(log[self._scanned :]), len(log)
        return self._scan(Changed(sorted(edited & self.workspace.listing.files.keys()), [], []))

    def _scan(self, changed: Changed) -> Inventory:
        if any(changed):
            from compat_lint.session.analysis import analyse

            analyse(self.pool, self._snapshot, changed.by_language())
            self._is_saved = False
        files = (facts for found in self._snapshot.files.values() for facts in found)
        return Inventory(self.workspace, sorted(files, key=lambda facts: facts.path))
