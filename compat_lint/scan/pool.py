"""Spread batches of files over processes, or run them in this one when there is little to do."""

import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from importlib import import_module
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

from compat_lint.config.settings import Settings
from compat_lint.errors import UserError
from compat_lint.limits import allow_deep_recursion
from compat_lint.scan.gather import Progress
from compat_lint.scan.worker import Worker
from compat_lint.workspace.texts import Workspace

if TYPE_CHECKING:
    from concurrent.futures import Executor

P = ParamSpec("P")
T = TypeVar("T")

WORTH_PROCESSES = 2_000_000  # bytes of source
BATCHES_PER_JOB = 12
SMALLEST_BATCH = 300_000  # bytes

_worker: Worker | None = None


def _start(settings: Settings, workspace: Workspace) -> None:
    global _worker
    allow_deep_recursion()  # a process that is spawned inherits no limit
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _worker = Worker(settings, workspace)


def _work(method: Callable[..., list[T]], *args: Any) -> list[T]:
    return method(_worker, *args)


class Pool(ExitStack):
    def __init__(
        self, settings: Settings, workspace: Workspace, jobs: int, progress: Progress | None = None
    ) -> None:
        super().__init__()
        self.sizes = sizes = {
            path: signature[0] for path, signature in workspace.listing.files.items()
        }
        self.jobs = jobs
        self.progress = progress
        self.local = Worker(settings, workspace)
        self.executor: Executor | None = None
        if jobs > 1 and sum(sizes.values()) > WORTH_PROCESSES:
            from concurrent.futures import ProcessPoolExecutor

            import_module("compat_lint.frontends.python.reader")  # once, before the fork
            self.executor = ProcessPoolExecutor(
                jobs, initializer=_start, initargs=(settings, workspace)
            )
            self.callback(self.executor.shutdown, cancel_futures=True)

    def side_by_side(
        self, first: Callable[[], None], second: Callable[[], None] = lambda: None
    ) -> None:
        """Two drivers share the processes, so one fills the gaps between the other's rounds."""
        if not self.executor:
            first()
            second()
            return
        from concurrent.futures import ThreadPoolExecutor

        self.executor.submit(int)  # which forks the processes before there is a second thread
        threads = ThreadPoolExecutor(1)
        self.callback(threads.shutdown, wait=False)
        other = threads.submit(second)
        first()
        other.result()

    def _batches(self, paths: Sequence[str]) -> Iterator[list[str]]:
        """Neighbours stay together, since they import the same modules."""
        total = sum(map(self.sizes.__getitem__, paths))
        limit = max(total // (self.jobs * BATCHES_PER_JOB), min(total // self.jobs, SMALLEST_BATCH))
        batch: list[str] = []
        size = 0
        for path in paths:
            batch.append(path)
            size += self.sizes[path]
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
        **_: P.kwargs,
    ) -> list[T]:
        """The results in the order of the paths, however many processes there are."""
        batches = list(self._batches(paths))
        call: Callable[..., list[T]] = method
        if self.executor:
            # The largest files go first, so that none of them is left to run alone at the end.
            order = sorted(
                range(len(batches)), key=lambda i: -max(map(self.sizes.__getitem__, batches[i]))
            )
            futures = {i: self.executor.submit(_work, call, batches[i], *args) for i in order}
            answers = (_result(futures[i]) for i in range(len(batches)))
        else:
            answers = (call(self.local, batch, *args) for batch in batches)
        results: list[T] = []
        for count, answer in enumerate(answers, 1):
            results += answer
            if self.progress:
                self.progress(phase, count, len(batches))
        return results


def _result(future: Any) -> Any:
    from concurrent.futures import BrokenExecutor

    try:
        return future.result()
    except BrokenExecutor as error:
        raise UserError("a worker was killed, perhaps for memory; try --jobs 1") from error
