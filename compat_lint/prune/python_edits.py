"""Edit and validate Python files, in several processes if there is enough to do."""

from collections.abc import Sequence
from typing import NamedTuple

from compat_lint.errors import UnreadableError
from compat_lint.facts import Span
from compat_lint.index.python.parse import parse
from compat_lint.index.python.scopes import Module
from compat_lint.model.changes import Changes
from compat_lint.model.reduction import Cut
from compat_lint.prune.validate import python as python_model
from compat_lint.refusals import RefusedError
from compat_lint.session.pool import prepare_process, result_of
from compat_lint.source import Source

WORTH_PROCESSES = 200_000  # characters


class Result(NamedTuple):
    """A validated text, with the old line for each of its lines."""

    text: str
    origins: Sequence[int]


class Job(NamedTuple):
    """`going` are the comments that go."""

    path: str
    source: Source
    changes: Changes
    is_thorough: bool
    cuts: Sequence[Cut] = ()
    going: Sequence[Span] = ()


def edit_python(
    module: Module,
    changes: Changes,
    is_thorough: bool,
    cuts: Sequence[Cut] = (),
    going: Sequence[Span] = (),
) -> Result:
    from compat_lint.prune.fixes.python import statements as python

    text = module.source.edited(python.edits(module, cuts, going, changes, is_thorough))
    values = {span: value for cut in cuts for span, value in cut.values}
    return Result(text, python_model.validate(module.source, text, values, changes))


def _attempt(job: Job) -> Result | None:
    try:
        module = Module(job.path, job.source, parse(job.source.text))
        return edit_python(module, job.changes, job.is_thorough, job.cuts, job.going)
    except (RefusedError, UnreadableError):
        return None


def edit_all(jobs: Sequence[Job], process_count: int) -> dict[str, Result]:
    """The results of the jobs that succeed."""
    jobs = sorted(jobs, key=lambda job: -len(job.source.text))
    if process_count > 1 and sum(len(job.source.text) for job in jobs[1:]) > WORTH_PROCESSES:
        from concurrent.futures import ProcessPoolExecutor

        executor = ProcessPoolExecutor(min(process_count, len(jobs)), initializer=prepare_process)
        try:
            results = list(map(result_of, [executor.submit(_attempt, job) for job in jobs]))
        finally:
            executor.shutdown(cancel_futures=True)
    else:
        results = list(map(_attempt, jobs))
    return {job.path: result for job, result in zip(jobs, results, strict=True) if result}
