"""What the front ends learn of a file: plain frozen data that does not depend on the floor."""

from itertools import combinations
from math import prod
from typing import Literal

from msgspec import Struct

from compat_lint.refusals import Refusal
from compat_lint.versions import Version

Language = Literal["python", "cpp", "cmake"]
Lines = tuple[int, int]


class Fact(Struct, frozen=True, array_like=True, gc=False):
    """The base of everything that is cached."""


class Span(Fact, frozen=True, order=True):
    """Lines and characters count from 1, and the end column is exclusive."""

    line: int
    column: int
    end_line: int
    end_column: int

    @property
    def start(self) -> tuple[int, int]:
        return self.line, self.column

    @property
    def end(self) -> tuple[int, int]:
        return self.end_line, self.end_column

    @property
    def lines(self) -> Lines:
        return self.line, self.end_line

    def holds(self, other: "Span") -> bool:
        return self.start <= other.start and other.end <= self.end

    def to(self, other: "Span") -> "Span":
        return Span(self.line, self.column, other.end_line, other.end_column)


class Place(Fact, frozen=True):
    path: str
    span: Span


class Link(Fact, frozen=True):
    """A definition on the way from a check to the version."""

    name: str
    path: str
    lines: Lines
    is_flag: bool = False
    is_global: bool = False


class Binding(Fact, frozen=True, order=True):
    """A name that a proof rests on. Without a path, it is a dotted name outside the project.

    A `value` is the project's own. A `container` or a `class` can also be changed in place, and an
    `object` may be used only for its truth. No other file may call a `callee`. An `import` is a
    module or something from outside.
    """

    path: str
    name: str
    kind: Literal["value", "container", "class", "object", "callee", "import"] = "import"


class Proof(Fact, frozen=True, tag=True):
    """The test at a place does nothing but give the result in its table.

    That holds as long as no file patches one of its bindings.
    """

    path: str
    line: int
    rests_on: tuple[Binding, ...] = ()
    unknown: Refusal | None = None  # what the result depends on where the table is not sure
    absence: Refusal | None = None  # code that expects the subject to be missing
    reads_late: bool = False  # reads the version when it is called, and not at import
    # Where the table gives a result, the test may still raise, as for a missing package.
    raises: Refusal | None = None
    errors: tuple[str, ...] = ()  # what it raises in any state; an empty name stands for any
    # The function that such an error leaves, as `callee_name` spells it. None if it is caught.
    caller: str | None = None
    is_late: bool = False  # runs when it is called, and not at import
    callee: str = ""  # the function that gives its result, if it is one call
    is_defined: bool = False  # the file is sure to include a header with the subject's macros


class Reach(Fact, frozen=True):
    """What a test runs while its patch holds. None stands for everything."""

    calls: tuple[tuple[str, Lines], ...] | None = None
    reloads: tuple[str, ...] | None = None  # modules whose names then get new values
    scripts: tuple[str, ...] = ()  # files that run in a namespace of their own

    def covers(self, proof: Proof, *, is_own: bool) -> bool:
        """`is_own` says that the patched name is one of the project's."""
        paths = {proof.path, *(binding.path for binding in proof.rests_on)}
        if self.reloads is None or proof.path in self.scripts or not paths.isdisjoint(self.reloads):
            return True
        ranges = (lines for path, lines in self.calls or () if path == proof.path)
        is_called = self.calls is None or any(a <= proof.line <= b for a, b in ranges)
        return is_called and (proof.is_late if is_own else proof.reads_late)


class Patch(Fact, frozen=True):
    """Code that can change a binding."""

    binding: Binding
    refusal: Refusal
    reach: Reach = Reach()
    answer: bool | None = None  # what a test makes a helper return for any argument

    def voids(self, test: "Test", proof: Proof) -> bool:
        """Whether the patch can change a test's result. Not if it answers as new releases do."""
        is_called = self.answer is not None and proof.callee == self.binding.name
        if is_called and test.table and test.table.newest == ("T" if self.answer else "F"):
            return False
        return self.reach.covers(proof, is_own=bool(self.binding.path))


class Fault(Fact, frozen=True):
    """A comparison that goes wrong on some version. Without a place, it is the check itself."""

    rule: str
    message: str
    place: Place | None = None
    release: Version = ()  # if it matters only while this one is supported


class Crash(Fact, frozen=True):
    """Reading a symbol raises on this build; without one, where the subject is absent."""

    span: Span
    subject: str
    symbol: str
    build: str


class Table(Fact, frozen=True, cache_hash=True):
    """A test's result in every state of its subject.

    Each axis lists the values of one version part at which a cell begins. `cells` has a letter
    for each combination of absent symbol groups, build and cell, in that order: T and F are
    certain, t and f are what the version alone suggests, ? is unknown, E raises, and - is never
    reached.
    """

    subject: str
    axes: tuple[tuple[int, ...], ...]
    groups: tuple[int, ...]
    cells: str

    @property
    def newest(self) -> str:
        """The letter of the releases after every one that the test names."""
        return self.cells[prod(map(len, self.axes)) - 1]

    def without(self, group: int) -> "Table":
        """The same, less the states in which a group is absent."""
        absences = self.absences(self.groups)
        width = len(self.cells) // len(absences)
        cells = "".join(
            self.cells[index * width : (index + 1) * width]
            for index, absent in enumerate(absences)
            if group not in absent
        )
        return Table(self.subject, self.axes, tuple(g for g in self.groups if g != group), cells)

    @staticmethod
    def absences(groups: tuple[int, ...]) -> list[frozenset[int]]:
        """Every subset of the groups, in the order of `cells`."""
        sizes = range(len(groups) + 1)
        return [frozenset(subset) for size in sizes for subset in combinations(groups, size)]


class Respelt(Fact, frozen=True):
    """Other code for a part of a file."""

    span: Span
    code: str


class Test(Fact, frozen=True):
    """An indivisible expression that depends on a subject."""

    subject: str
    proof: Proof | Refusal
    table: Table | None = None
    is_presence: bool = False
    is_boolean: bool = True
    is_lossy: bool = False
    is_general: bool = False  # compares the version with a parameter
    names_floor: bool = False
    intended: tuple[Version, ...] = ()  # the thresholds that a lossy comparison means
    via: tuple[Link, ...] = ()
    origin: Place | None = None  # where a flag or helper does its comparing
    faults: tuple[Fault, ...] = ()
    without_bound: Respelt | None = None  # a mark's argument that asks for the package alone

    @property
    def may_raise(self) -> bool:
        is_partial = isinstance(self.proof, Proof) and self.proof.raises is not None
        return is_partial or not self.table or "E" in self.table.cells


class Cond(Fact, frozen=True):
    """A condition: tests and other operands joined by `and`, `or` and `not`."""

    op: Literal["and", "or", "not", "test", "other"]
    span: Span
    parts: "tuple[Cond, ...]" = ()
    test: Test | None = None
    effect: Refusal | None = None  # why an operand cannot be dropped
    is_boolean: bool = True
    outer: Span | None = None  # with its parentheses, in C++

    def leaves(self) -> list["Cond"]:
        found = [] if self.parts else [self]
        for part in self.parts:
            found += part.leaves() if part.parts else (part,)
        return found

    def tests(self) -> list[Test]:
        return [leaf.test for leaf in self.leaves() if leaf.test]


def compares(cond: Cond) -> bool:
    """Whether a condition tests a version, and not only a subject's presence."""
    return not cond.test.is_presence if cond.test else any(map(compares, cond.parts))


class Arm(Fact, frozen=True):
    cond: Cond | None  # None in an `else`
    head: Span
    body: Span | None = None
    exits: bool = False  # never reaches the statement after the chain
    stops: bool = False  # only stops the import or the build, or warns
    skips: bool = False  # ends a test before it has tested anything
    includes: bool = False  # has an #include, which can bring in a subject that was absent


SiteKind = Literal[
    "if",  # a chain of statements
    "directive",  # a chain of #if, #elif and #else
    "ternary",
    "assert",
    "skip-if",
    "skip-unless",
    "requirement",  # a version given to the project's own mark; true where the mark skips
    "range",  # a decorator that gives a body to some releases; true on the others
    "test",  # any other place where only truth matters
    "value",
]


class Site(Fact, frozen=True):
    """A place where conditions stand, with the code that they choose between."""

    kind: SiteKind
    span: Span
    arms: tuple[Arm, ...]
    tail: Span | None = None  # the rest of the block, where an arm exits
    in_function: bool = False
    refusal: Refusal | None = None  # why this site cannot be rewritten

    def conds(self) -> list[Cond]:
        return [arm.cond for arm in self.arms if arm.cond]


class Annotation(Fact, frozen=True):
    """A COMPAT comment with its CAN REMOVE, or either one alone."""

    span: Span
    last_line: int
    has_compat: bool
    subject: str = ""
    versions: tuple[Version, ...] = ()
    reason: str = ""
    problem: str = ""
    has_can_remove: bool = False
    can_remove: Version | None = None
    advice: str = ""
    covers: Lines = (0, 0)
    function_end: int = 0
    has_probe: bool = False  # what it covers holds a feature probe


class Suppression(Fact, frozen=True):
    span: Span
    rules: tuple[str, ...]
    stands_alone: bool


class FloorPart(Fact, frozen=True):
    """A floor constant, or one of the floor macros. The span is that of its value."""

    name: str
    span: Span
    version: Version
    beside: str = ""  # the subject that its name or its file ties it to
    is_in_place: bool = False  # alone in the file that the convention has for the primary's floor


class Stamp(Fact, frozen=True):
    """A file's stamp of the library's own version. Without a span, it is missing."""

    span: Span | None
    version: Version | None = None


class FileFacts(Fact, frozen=True):
    path: str
    language: Language
    sites: tuple[Site, ...] = ()
    annotations: tuple[Annotation, ...] = ()
    suppressions: tuple[Suppression, ...] = ()
    floors: tuple[FloorPart, ...] = ()
    exports: tuple[str, ...] = ()  # names that carry a version to other files
    current_subject: str = ""  # what CURRENT_VERSION reads, if it is defined here
    stamp: Stamp | None = None
    old_namespaces: tuple[tuple[str, Span], ...] = ()
    unreadable: tuple[int, str] | None = None
    in_compat: bool = False
    digest: int = 0  # of the text that the spans refer to
    crashes: tuple[Crash, ...] = ()
    contradictions: tuple[str, ...] = ()  # of its helpers with what the settings say of them
