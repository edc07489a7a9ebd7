"""Probe a test on a grid of versions that grows until it holds every constant in reach."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from itertools import product
from math import prod

from compat_lint import versions
from compat_lint.config import encodings
from compat_lint.config.subjects import PACKAGE, Subject
from compat_lint.evaluate import faults
from compat_lint.evaluate.comparisons import ONE_DIGIT, THREE_DIGITS
from compat_lint.evaluate.events import (
    BUILD_WORD,
    FLOOR,
    Asks,
    Effect,
    Fails,
    Lossy,
    Named,
    Number,
    Outcome,
    Raises,
    Read,
    State,
    Trace,
    Unproved,
)
from compat_lint.evaluate.library import decide
from compat_lint.evaluate.machine import SUFFIXES, Machine
from compat_lint.evaluate.values import (
    Alts,
    BudgetError,
    Kind,
    RaisedError,
    Unknown,
    UnreachedError,
)
from compat_lint.facts import Link, Proof, Table, Test
from compat_lint.refusals import Obstacle, Refusal
from compat_lint.versions import Version

MAX_PROBES = 6000
MAX_TOTAL_STEPS = 1_000_000
# A value for each part that no other part, and no packing of them, can be mistaken for.
DISTINCT_PARTS = (37, 41, 43, 47)
# Code may read only the first digit of a minor that has never had two, as CUDA's.
SHORT_MINOR = (37, 7, 43, 47)


Axes = tuple[tuple[int, ...], ...]


class Prober:
    """Runs one test in many states."""

    def __init__(self, machine: Machine, subject: Subject, run: Callable[[], Alts]) -> None:
        self.machine = machine
        self.subject = subject
        self.run = run
        self.letters: dict[State, str] = {}
        self.events: Trace = {}
        self.is_boolean = True
        self.guide: Prober | None = None  # its results are the guesses where this one has none
        self.steps = 0

    def letter(self, state: State) -> str:
        if state not in self.letters:
            self.machine.start(state._replace(is_cautious=True) if self.guide else state)
            try:
                self.letters[state] = self._letter_of(self.run())
            except RaisedError as error:
                self.letters[state] = "-" if isinstance(error, UnreachedError) else "E"
                self.machine.forget(Effect | Raises)  # the letter says that it raises
                if self.letters[state] == "E":
                    self.machine.note(Fails(error.error))
            if self.guide and self.letters[state] not in "TFE-":
                guess = self.guide.letters.get(state._replace(stage="release", spelling=0), "?")
                self.letters[state] = guess.lower() if guess in "TFtf" else "?"
            self.events |= self.machine.trace
            self.steps += self.machine.steps
            if self.steps > MAX_TOTAL_STEPS:
                raise BudgetError
            if BUILD_WORD in self.machine.trace and not state.spelling:
                spellings = range(len(SUFFIXES.get(state.stage, ("",))))
                letters = [self.letter(state._replace(spelling=index)) for index in spellings]
                if len(set(letters)) > 1:
                    self.letters[state] = "E" if "E" in letters else letters[0].lower()
        return self.letters[state]

    def _letter_of(self, alts: Alts) -> str:
        self.is_boolean &= all(
            type(val.data) is bool or (val.data is Unknown.ANY and val.kind >= Kind.TEST)
            for val in alts
        )
        truths = [decide(self.machine, val) for val in alts]
        if len(set(truths)) == 1 and truths[0] is not None:
            return "T" if truths[0] else "F"
        derived = [t for t, val in zip(truths, alts, strict=True) if val.kind >= Kind.TEST]
        likely = [t for t in derived if t is not None]
        return "?" if not likely else "t" if likely[0] else "f"

    def numbers(self) -> Iterator[tuple[int, tuple[int, ...] | None]]:
        """Each constant that met a number, with the encoding of that number if it has one."""
        seen = [event for event in self.events if type(event) is Number]
        clear = {(event.constant, event.place) for event in seen if len(event.encodings) == 1}
        for constant, place, fits in seen:
            if not fits:
                yield constant, None
            elif len(fits) == 1 or (constant, place) not in clear:
                yield from ((constant, encoding) for encoding in fits)

    def axes(self) -> Axes:
        points = [{0} for _ in range(self.subject.parts)]
        if self.guide:
            points = [set(axis) for axis in self.guide.axes()]
        named = [event.version for event in self.events if type(event) is Named]
        for constant, encoding in self.numbers():
            if encoding and sum(encoding) == 1:
                points[encoding.index(1)] |= {constant, constant + 1}
            elif encoding:
                named.append(encodings.decode(constant, encoding))
        for version in named:
            for axis, part in zip(points, version, strict=False):
                axis |= {part, part + 1}
        shortest = min(map(len, named), default=len(points))
        for axis in points[shortest:3]:  # the nightlies of 2.0 sort before "2", and no others
            axis.add(1)
        for event in self.events:
            if type(event) is Lossy:
                major, minor, *_ = versions.padded(event.constant, 2)
                points[0] |= {1, 9, 10, 10 + major, 10 * major} if major < 100 else {9, 10}
                points[1] |= {1, 2, 9, 10, 10 * minor, 10 * major % 100}
        if self.subject.placeholder:
            points[0] = points[0] - {0} | {1}
        return tuple(tuple(sorted(part for part in axis if part >= 0)) for axis in points)

    def table(self) -> Table:
        """The table. If it may be wrong between the probes, a refusal joins the events."""
        axes: Axes = ()
        cells = ""
        if self.subject.largest_minor < 10:
            self.letter(State(self.subject.name, SHORT_MINOR[: self.subject.parts]))
        while axes != (grown := self.axes()):
            axes = grown
            if prod(len(axis) + 1 for axis in axes) > MAX_PROBES:
                raise BudgetError
            known = (start for size in range(len(axes) + 1) for start in product(*axes[:size]))
            distinct = ((*start, *DISTINCT_PARTS[len(start) : len(axes)]) for start in known)
            probes = {v: self.letter(State(self.subject.name, v)) for v in distinct}
            if axes == self.axes():
                cells = "".join(self._cells(axes))
        if refusal := self._between(axes, probes):
            self.events = {refusal: None, **self.events}
        return Table(self.subject.name, axes, self.groups(), cells)

    def groups(self) -> tuple[int, ...]:
        symbols = (event.symbol for event in self.events if type(event) is Read)
        groups = {group for group in map(self.subject.group_of, symbols) if group is not None}
        if Asks(self.subject.name) in self.events:
            groups.add(PACKAGE)
        return tuple(sorted(groups))

    def _cells(self, axes: Axes) -> Iterator[str]:
        events = list(self.events)
        by_stage = any(type(event) is Read and event.is_text for event in events)
        by_stage &= not any(type(event) is Lossy for event in events)
        unsure = {
            (versions.padded(event.version, len(axes)), stage)
            for event in events
            if type(event) is Named
            for stage in event.unsure
        }
        for absent, stage in product(Table.absences(self.groups()), self.subject.stages):
            probed = stage if by_stage or stage == "placeholder" else "release"
            if probed == "git" and BUILD_WORD not in self.events:
                probed = "local"  # only code that looks for the word can tell them apart
            row = self._row(axes, probed, absent)
            for version, letter in zip(product(*axes), row, strict=True):
                is_unsure = (version, stage) in unsure and letter in "TF"
                yield letter.lower() if is_unsure else letter

    def _row(self, axes: Axes, stage: str, absent: frozenset[int]) -> list[str]:
        """A major that no constant names is probed only at its ends, if they agree."""
        name, row = self.subject.name, []
        if PACKAGE in absent:
            missing = State(name, DISTINCT_PARTS[: len(axes)], "release", absent)
            return [self.letter(missing)] * prod(map(len, axes))
        for major in axes[0]:
            series = list(product([major], *axes[1:]))
            released = [self.letter(State(name, version, "release", absent)) for version in series]
            is_named = major + 1 in axes[0]
            ends = {self.letter(State(name, series[end], stage, absent)) for end in (0, -1)}
            if not is_named and len(ends.union(released)) == 1:
                row += released
            else:
                row += [self.letter(State(name, version, stage, absent)) for version in series]
        return row

    def _between(self, axes: Axes, probes: dict[Version, str]) -> Refusal | None:
        for constant, encoding in list(self.numbers()):
            if encoding == ONE_DIGIT[: len(axes)]:
                self.events[Lossy("one digit a part", ">=", divmod(constant, 10), None)] = None
            if encoding == THREE_DIGITS[: len(axes)] and len(axes) > 2 and 99 < constant < 1000:
                meant = tuple(map(int, str(constant)))
                self.events[Lossy("one digit a part", ">=", meant, None)] = None
        for event in self.events:
            if type(event) is Lossy:
                where = (event.place.path, event.place.span.line) if event.place else ()
                return Refusal(Obstacle.LOSSY, event.how, *where)
        if any(encoding is None for _, encoding in self.numbers()) or any(
            letter != probes[_cell_of(version, axes)] for version, letter in probes.items()
        ):
            return Refusal(Obstacle.BETWEEN_PROBES)
        return None


def _cell_of(version: Version, axes: Axes) -> Version:
    return tuple(
        axis[bisect_right(axis, part) - 1] for part, axis in zip(version, axes, strict=True)
    )


def _tests_only_presence(table: Table) -> bool:
    """As `major == 0` does: every release gives one result, and only a missing subject another."""
    first = len(table.axes[1]) > 1  # as in `version <= 0`, 0.0 may stand for none
    releases = set(table.cells[first : prod(map(len, table.axes))])
    is_zero = all(axis[-1] <= 1 for axis in table.axes)
    return is_zero and releases in ({"T"}, {"F"}) and len(set(table.cells)) > 1


def _links(events: Iterable[object]) -> tuple[Link, ...]:
    return tuple(event for event in events if type(event) is Link)


def _without_lossy(guide: Prober, guessed: Table) -> tuple[Table, Trace] | None:
    """Probe again with no result for each comparison of text. Some cells may still be sure:

    bound in torch.__version__ or torch.__version__ >= bound
    """
    prober = Prober(guide.machine, guide.subject, guide.run)
    prober.guide = guide
    try:
        table = prober.table()
    except (BudgetError, RecursionError):
        return None
    is_refused = Refusal in map(type, prober.events)
    if is_refused or {*table.cells}.isdisjoint("TF") or table.axes != guessed.axes:
        return None
    reason = next(event for event in guide.events if type(event) is Refusal)
    return table, {Unproved(reason): None, **prober.events}


def tabulate(
    machine: Machine,
    subject: str,
    run: Callable[[], Alts],
    prove: Callable[[Trace], Proof | Refusal],
    *,
    is_presence: bool = False,
) -> Test:
    """The facts of a test. The machine's trace must be that of a run without a state.

    `prove` is given all that the probes noticed.
    """
    overview = machine.trace
    outcomes = [event for event in overview if type(event) is Outcome]
    prober = Prober(machine, machine.subjects[subject], run)
    try:
        table = prober.table()
    except (BudgetError, RecursionError):
        table = None
    symbols = {event.symbol: None for event in overview if type(event) is Read}
    lossy = [event for event in prober.events if type(event) is Lossy]
    numbers = (event for event in prober.events if type(event) is Number)
    packed = {(n.constant, n.encodings[0], n.place): None for n in numbers if len(n.encodings) == 1}
    found = [
        *faults.found(prober.events, table),
        *faults.of_numbers(machine.subjects[subject], symbols, packed),
    ]
    evidence = prober.events
    if table and lossy and machine.environment.is_thorough:
        table, evidence = _without_lossy(prober, table) or (table, evidence)
    return Test(
        subject,
        prove(evidence) if table else Refusal(Obstacle.TOO_LONG),
        table,
        is_presence=is_presence or bool(table and _tests_only_presence(table)),
        is_boolean=prober.is_boolean,
        is_lossy=bool(lossy),
        is_general=any(outcome.is_general for outcome in outcomes),
        names_floor=FLOOR in overview,
        intended=faults.intended(
            lossy, {c for c, fit in prober.numbers() if not (fit and fit[0] == 1)}
        ),
        via=(*_links(overview), *(Link(symbol, "", (0, 0)) for symbol in symbols)),
        origin=next((outcome.place for outcome in reversed(outcomes)), None),
        faults=tuple(found),
    )
