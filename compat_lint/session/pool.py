"""Spread batches of files over processes, or run them in this one when there is little to do."""

import os
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from importlib import import_module
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

from compat_lint.config.settings import Settings
from compat_lint.errors import UserError
from compat_lint.limits import allow_deep_recursion
from compat_lint.session.progress import Progress
from compat_lint.session.worker import Worker
from compat_lint.workspace.reads import Reads
from compat_lint.workspace.texts import Workspace

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from compat_lint.index.python.modules import Trees

P = ParamSpec("P")
J = TypeVar("J")
T = TypeVar("T")

WORTH_PROCESSES = 2_000_000  # bytes of source to search
PARSING_COST = 5  # of a byte, beside that of searching it
BATCHES_PER_JOB = 12
SMALLEST_BATCH = 300_000  # bytes
WATCHED_BATCH = 8  # files to parse between two steps of the display of progress
MAX_PROCESSES = 61  # Windows allows no more
SEARCHES = ("select", "search", "suspect", "sketch", "outline", "read_cpp")  # the others parse
PHASES = {"python": "Python", "cpp": "C++"}

_worker: Worker | None = None


def _start(settings: Settings, workspace: Workspace, trees: "Trees | None") -> None:
    global _worker
    import threading

    allow_deep_recursion()  # a process that is spawned inherits no limit
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_the_parent, daemon=True).start()
    _worker = Worker(settings, workspace, trees)


def _end_with_the_parent() -> None:
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os._exit(1)


def _work(
    local: Worker | None, method: Callable[..., list[T]], *args: Any
) -> tuple[list[T], Reads]:
    worker = local or _worker
    assert worker
    return method(worker, *args), worker.reads.take()


class Pool(ExitStack):
    """Leaving it ends the processes. `trees` are syntax trees to share with them."""

    def __init__(
        self,
        settings: Settings,
        workspace: Workspace,
        jobs: int,
        progress: Progress | None = None,
        trees: "Trees | None" = None,
    ) -> None:
        super().__init__()
        self.settings = settings
        self.workspace = workspace
        self.jobs = min(jobs, MAX_PROCESSES)
        self.progress = progress
        self.trees = trees
        self.executor: Executor | None = None
        self._local = Worker(settings, workspace, trees)
        self._seen = len(workspace.edit_log)
        self.callback(self._stop)

    @property
    def local(self) -> Worker:
        self._follow_edits()
        return self._local

    def _follow_edits(self) -> None:
        """What the workers know of the files is void after an edit."""
        if self._seen < len(self.workspace.edit_log):
            self._seen = len(self.workspace.edit_log)
            self._local = Worker(self.settings, self.workspace, self.trees)
            self._stop()

    def _stop(self) -> None:
        if self.executor:
            self.executor.shutdown(cancel_futures=True)
        self.executor = None

    def _size(self, path: str) -> int:
        return self.workspace.listing.files[path][0]

    def _processes_for(self, paths: Sequence[str], cost: int = 1) -> "Executor | None":
        self._follow_edits()
        return self._started_if(
            len(paths) > 1 and cost * sum(map(self._size, paths)) > WORTH_PROCESSES
        )

    def _started_if(self, is_worth_it: bool) -> "Executor | None":
        if is_worth_it and not self.executor and self.jobs > 1:
            from concurrent.futures import ProcessPoolExecutor

            import_module("compat_lint.frontends.python.reader")  # once, before the fork
            given = self.settings, self.workspace, self.trees
            self.executor = ProcessPoolExecutor(self.jobs, initializer=_start, initargs=given)
        return self.executor

    def compute(self, doing: str, work: Callable[[J], T], jobs: Sequence[J], cost: int) -> list[T]:
        """For work that needs no more than its job. `cost` is in bytes to search."""
        is_worth_it = len(jobs) > 1 and cost > WORTH_PROCESSES
        if is_worth_it and (executor := self._started_if(True)):
            answers: Iterator[T] = map(_result_of, [executor.submit(work, job) for job in jobs])
        else:
            answers = map(work, jobs)
        return list(self._counted(doing, answers, len(jobs)))

    def _counted(self, doing: str, answers: Iterator[T], total: int) -> Iterator[T]:
        for count, answer in enumerate(answers, 1):
            if self.progress:
                self.progress(doing, count, total)
            yield answer

    def side_by_side(self, drivers: Sequence[Callable[[], None]], paths: Sequence[str]) -> None:
        """The drivers share the processes, so each fills the gaps between another's rounds."""
        if len(drivers) < 2 or not (executor := self._processes_for(paths)):
            for driver in drivers:
                driver()
            return
        from concurrent.futures import ThreadPoolExecutor

        executor.submit(int)  # which forks the processes before there is a second thread
        threads = ThreadPoolExecutor(len(drivers) - 1)
        self.callback(threads.shutdown, wait=False)
        others = [threads.submit(driver) for driver in drivers[1:]]
        drivers[0]()
        for other in others:
            other.result()

    def _batches(self, paths: Sequence[str], most: int) -> Iterator[list[str]]:
        """Neighbours stay together, since they import the same modules."""
        total = sum(map(self._size, paths))
        limit = max(total // (self.jobs * BATCHES_PER_JOB), min(total // self.jobs, SMALLEST_BATCH))
        batch: list[str] = []
        size = 0
        for path in paths:
            batch.append(path)
            size += self._size(path)
            if size >= limit or len(batch) == most:
                yield batch
                batch, size = [], 0
        if batch:
            yield batch

    def map(
        self,
        phase: str,
        method: Callable[Concatenate[Worker, Sequence[str], P], list[T]],
        paths: Sequence[str],
        *args: P.args,
        **keywords: P.kwargs,
    ) -> list[T]:
        """The results in the order of the paths, however many processes there are."""
        return self.read(phase, Reads(), method, paths, *args, **keywords)

    def read(
        self,
        phase: str,
        reads: Reads,
        method: Callable[Concatenate[Worker, Sequence[str], P], list[T]],
        paths: Sequence[str],
        *args: P.args,
        **_: P.kwargs,
    ) -> list[T]:
        """The same as `map`, and what the work has read is added to `reads`."""
        cost = 1 if method.__name__ in SEARCHES else PARSING_COST
        most = WATCHED_BATCH if self.progress and cost > 1 else len(paths)
        batches = list(self._batches(paths, most))
        if executor := self._processes_for(paths, cost):
            # The largest files go first, so that none of them is left to run alone at the end.
            order = sorted(range(len(batches)), key=lambda i: -max(map(self._size, batches[i])))
            futures = {i: executor.submit(_work, None, method, batches[i], *args) for i in order}
            answers = (_result_of(futures[i]) for i in range(len(batches)))
        else:
            answers = (_work(self.local, method, batch, *args) for batch in batches)
        results: list[T] = []
        doing = f"Reading {PHASES.get(phase, phase)}"
        for answer, read in self._counted(doing, answers, len(batches)):
            results += answer
            reads.add(read)
        return results


def _result_of(future: Any) -> Any:
    from concurrent.futures import BrokenExecutor

    try:
        return future.result()
    except BrokenExecutor as error:
        raise UserError("a worker was killed, perhaps for memory; try --jobs 1") from error
