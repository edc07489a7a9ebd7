"""Feature probes: those that the floor settles, and the annotations that cover them."""

from collections.abc import Callable, Iterable, Iterator

from compat_lint.facts import Span
from compat_lint.model.findings import Finding, at_note
from compat_lint.verify import releases
from compat_lint.verify.api import names
from compat_lint.verify.api.lookup import Answer, Timeline
from compat_lint.verify.faults import Fault
from compat_lint.verify.program import Program
from compat_lint.verify.usage import Probe
from compat_lint.verify.window import Window
from compat_lint.versions import Version, show

RULE = "stale-probe"


def answer_of(probe: Probe, api: Timeline) -> Answer:
    """Whether all of a probe's names exist. `from a import b` also finds a submodule."""
    present, absent, sure, sure_absent = api.everything, 0, api.everything, 0
    for name in probe.names:
        answer = api.answer(name)
        if probe.is_import and not probe.reads_attributes and "." in name:
            module = api.answer(name.replace(".", "/"))
            answer = answer._replace(sure=answer.sure | module.sure & module.present)
        present, absent = present & answer.present, absent | answer.absent
        sure, sure_absent = sure & answer.sure, sure_absent | answer.sure & answer.absent
    return Answer(present, absent, sure & present | sure_absent)


def settled(probe: Probe, path: str, window: Window) -> bool | None:
    """The one result of a probe in every build, from the floor to the newest known release."""
    api, floor = window.api, window.floor_of(path)
    if not (probe.is_plain and api.covers(probe.names[0]) and floor):
        return None
    if probe.names[0].endswith("__"):  # `__version__` is probed to tell a mock from the package
        return None
    return window.settles(answer_of(probe, api), floor) if api.indexed else None


def reason(probe: Probe, value: bool, path: str, window: Window) -> str:
    listed = ", ".join(f"`{names.show(name)}`" for name in probe.names)
    listed = f"all of {listed}" if probe.names[1:] and not value else listed
    since = f"{window.subject} since the floor, {show(window.floor_of(path) or ())},"
    return f"{'every' if value else 'no'} release of {since} has {listed}"


def needed_by(probe: Probe) -> set[str]:
    """Setting or deleting one of these can change what a probe finds."""
    return {names.show(part) for name in probe.names for part in names.prefixes(name)}


def stale_probes(
    program: Program, window: Window, wants: Callable[[str], bool]
) -> Iterator[Finding]:
    def may_be_stale(name: str, path: str) -> bool:
        alone = Probe((name,), Span(0, 0, 0, 0), is_plain=True, is_import=True)
        return settled(alone, path, window) is not None

    paths = [
        path
        for path, summary in program.summaries.items()
        if any(may_be_stale(name, path) for name in summary.probed) and wants(path)
    ]
    program.scanner.read(paths)
    for path in paths:
        for probe in program.usage(path).probes:
            value = settled(probe, path, window)
            if value is not None and not any(map(program.writers, needed_by(probe))):
                message = f"{reason(probe, value, path, window)}; remove the probe"
                yield Finding(path, probe.span, RULE, message, window.subject, probe.head)


def stale_member_probes(
    path: str, faults: Iterable[Fault], program: Program, window: Window
) -> Iterator[Finding]:
    """`prune` leaves these, since nothing enforces the class that a value is declared with."""
    for use in (fault.use for fault in faults if fault.kind == "probe"):
        if not program.written_as(names.last_word(use.name)):
            shown = Probe((window.package.show(use.name),), use.span, is_plain=True)
            message = f"{reason(shown, True, path, window)}; remove the probe"
            advice = "Remove the probe and the side that never runs."
            yield Finding(path, use.span, RULE, message, window.subject, use.head, advice=advice)


def mismatched_annotations(program: Program, window: Window) -> Iterator[Finding]:
    """An annotation is right if one of the probes under it changes at its release."""
    api = window.api
    for note in window.project.notes if api.indexed else ():
        if not (note.is_on_probe and note.subject == window.subject and note.versions):
            continue
        first, last = note.annotation.covers
        probes = [p for p in program.usage(note.path).probes if first <= p.span.line <= last]
        answers = [answer_of(probe, api) for probe in probes if api.covers(probe.names[0])]
        said = {version[:2] for version in note.versions}
        is_judged = all(api.versions[0] < version <= window.newest for version in note.versions)
        is_known = all(a.present and not api.indexed & ~(a.present | a.absent) for a in answers)
        edges = sorted({edge for answer in answers for edge in _edges(answer, api)})
        said |= {(version[0], version[1] + 1) for version in note.versions if version[2:]}
        if answers and is_judged and is_known and said.isdisjoint(edges):
            name = names.show(probes[0].names[0])
            truth = (
                f"the probe of `{name}` changes at {show(edges[0])}; write that"
                if edges
                else f"`{name}` is in every release since {api.labels[0]}"
            )
            message = f"the annotation says {note.subject} {show(note.versions[0])}, but {truth}"
            yield at_note(note, "threshold-mismatch", message)


def _edges(answer: Answer, api: Timeline) -> Iterator[Version]:
    changes = releases.changes(answer.present, api.published)
    return (api.versions[position][:2] for position in releases.positions(changes))
