"""Spread batches of files over processes, or run them in this one when there is little to do."""

import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from importlib import import_module
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

from compat_lint.config.settings import Settings
from compat_lint.errors import UserError
from compat_lint.limits import allow_deep_recursion
from compat_lint.session.gather import Progress
from compat_lint.session.worker import Worker
from compat_lint.workspace.reads import Reads
from compat_lint.workspace.texts import Workspace

if TYPE_CHECKING:
    from concurrent.futures import Executor

P = ParamSpec("P")
T = TypeVar("T")

WORTH_PROCESSES = 2_000_000  # bytes of source to search
PARSING_COST = 5  # of a byte, beside that of searching it
BATCHES_PER_JOB = 12
SMALLEST_BATCH = 300_000  # bytes
PHASES = {"python": "Python", "cpp": "C++"}

_worker: Worker | None = None


def prepare_process() -> None:
    allow_deep_recursion()  # a process that is spawned inherits no limit
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _start(settings: Settings, workspace: Workspace) -> None:
    global _worker
    prepare_process()
    _worker = Worker(settings, workspace)


def _work(
    local: Worker | None, method: Callable[..., list[T]], *args: Any
) -> tuple[list[T], Reads]:
    worker = local or _worker
    assert worker
    return method(worker, *args), worker.reads.take()


class Pool(ExitStack):
    def __init__(
        self, settings: Settings, workspace: Workspace, jobs: int, progress: Progress | None = None
    ) -> None:
        super().__init__()
        self.settings = settings
        self.workspace = workspace
        self.jobs = jobs
        self.progress = progress
        self.local = Worker(settings, workspace)
        self.executor: Executor | None = None

    def _size(self, path: str) -> int:
        return self.workspace.listing.files[path][0]

    def _processes_for(self, paths: Sequence[str], cost: int = 1) -> "Executor | None":
        """They start when there is first enough to do."""
        is_due = not self.executor and self.jobs > 1 and len(paths) > 1
        if is_due and cost * sum(map(self._size, paths)) > WORTH_PROCESSES:
            from concurrent.futures import ProcessPoolExecutor

            import_module("compat_lint.frontends.python.reader")  # once, before the fork
            self.executor = ProcessPoolExecutor(
                self.jobs, initializer=_start, initargs=(self.settings, self.workspace)
            )
            self.callback(self.executor.shutdown, cancel_futures=True)
        return self.executor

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

    def _batches(self, paths: Sequence[str]) -> Iterator[list[str]]:
        """Neighbours stay together, since they import the same modules."""
        total = sum(map(self._size, paths))
        limit = max(total // (self.jobs * BATCHES_PER_JOB), min(total // self.jobs, SMALLEST_BATCH))
        batch: list[str] = []
        size = 0
        for path in paths:
            batch.append(path)
            size += self._size(path)
            if size >= limit:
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
        batches = list(self._batches(paths))
        cost = PARSING_COST if method.__name__ == Worker.read_python.__name__ else 1
        if executor := self._processes_for(paths, cost):
            # The largest files go first, so that none of them is left to run alone at the end.
            order = sorted(range(len(batches)), key=lambda i: -max(map(self._size, batches[i])))
            futures = {i: executor.submit(_work, None, method, batches[i], *args) for i in order}
            answers = (result_of(futures[i]) for i in range(len(batches)))
        else:
            answers = (_work(self.local, method, batch, *args) for batch in batches)
        results: list[T] = []
        for count, (answer, read) in enumerate(answers, 1):
            results += answer
            reads.add(read)
            if self.progress:
                self.progress(PHASES.get(phase, phase), count, len(batches))
        return results


def result_of(future: Any) -> Any:
    from concurrent.futures import BrokenExecutor

    try:
        return future.result()
    except BrokenExecutor as error:
        raise UserError("a worker was killed, perhaps for memory; try --jobs 1") from error
