"""Run the rules of `verify` for each subject whose releases are known."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

from compat_lint.model.findings import Finding, at_line
from compat_lint.model.project import Project
from compat_lint.verify import probes
from compat_lint.verify.conditions import Conditions
from compat_lint.verify.faults import Fault, FileFaults
from compat_lint.verify.mismatch import SignatureMismatch
from compat_lint.verify.missing import MissingApi
from compat_lint.verify.program import Program
from compat_lint.verify.reach import Reach
from compat_lint.verify.scanner import Judged
from compat_lint.verify.suspects import Borrowings, Suspects
from compat_lint.verify.window import Window, is_suppressed


def verify(
    program: Program, windows: Sequence[Window], wants: Callable[[str], bool]
) -> Iterator[Finding]:
    judged = _judge(program, windows, wants)
    for window in windows:
        conditions = Conditions(program, window)
        missing = MissingApi(Reach(conditions))
        mismatch = SignatureMismatch(Reach(conditions, is_for_calls=True))
        for path, each in judged.items():
            if faults := [fault for fault in each.faults if fault.subject == window.subject]:
                yield from missing.findings(path, faults)
                yield from mismatch.findings(path, faults)
                yield from probes.stale_member_probes(path, faults, program, window)
        yield from probes.stale_probes(program, window, wants)
        yield from probes.mismatched_annotations(program, window)
    for path in program.needed.union(judged):
        if (summary := program.summaries.get(path)) and summary.unreadable:
            line, reason = summary.unreadable
            finding = at_line(path, line, "unreadable-file", f"it was not verified: {reason}")
            yield finding._replace(level="warning")


def reported(
    project: Project,
    findings: Iterable[Finding],
    wants: Callable[[str], bool],
    selected: Collection[str],
) -> list[Finding]:
    return sorted(
        finding
        for finding in set(findings)
        if finding.rule in selected
        and wants(finding.path)
        and not project.settings.ignores(finding.rule, finding.path)
        and not is_suppressed(project, finding.rule, finding.path, finding.span, finding.head)
    )


def _judge(
    program: Program, windows: Sequence[Window], wants: Callable[[str], bool]
) -> dict[str, Judged]:
    """The files that were worth a parse. Those that the cache lacks are judged now."""
    scanner, summaries = program.scanner, program.summaries
    judged, borrowings = scanner.cached.judged, Borrowings(summaries)
    if scanner.is_sharing_changed:
        for path in list(judged):
            if path not in summaries or judged[path].borrowed != borrowings.of(summaries[path]):
                del judged[path]
    fresh = [path for path in summaries if path not in judged and wants(path)]
    sieves = [_sieve(program, window, borrowings) for window in windows]
    for path in fresh:
        borrowed = borrowings.of(summaries[path])
        judged[path] = Judged(borrowed, any(is_suspect(path, borrowed) for is_suspect in sieves))
        scanner.is_changed = True
    suspects = [path for path in fresh if judged[path].is_suspect]
    scanner.read(suspects)
    for path in scanner.session.each("Verifying", suspects):
        faults: list[Fault] = []
        program.links.read.clear()
        for window in windows:
            file = FileFaults(path, program.usage(path), window, program.links, borrowings)
            faults += file.all() if file.supported else ()
            judged[path].is_linked |= file.is_linked
        judged[path].faults, judged[path].read = faults, sorted(program.links.read)
    return {path: each for path, each in judged.items() if each.is_suspect and wants(path)}


def _sieve(
    program: Program, window: Window, borrowings: Borrowings
) -> Callable[[str, list[str]], bool]:
    api, by_support = window.package, dict[int, Suspects]()

    def is_suspect(path: str, borrowed: list[str]) -> bool:
        summary = program.summaries[path]
        if not any(map(api.covers, (*summary.names, *borrowed))):
            return False
        if not (supported := window.supported(path)):
            return False
        if api.others or not api.index:
            return True
        if supported not in by_support:
            by_support[supported] = Suspects(api, api.index, supported, borrowings)
        data = program.scanner.workspace.data(path) if path.endswith(".py") else b""
        return by_support[supported].has(summary, borrowed, data or b"")

    return is_suspect
