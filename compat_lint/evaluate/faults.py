"""Turn what the probes saw into faults, each with a version on which the test goes wrong."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import pairwise, product, zip_longest

from compat_lint import versions
from compat_lint.config import encodings
from compat_lint.config.subjects import Subject
from compat_lint.evaluate.comparisons import ONE_DIGIT
from compat_lint.evaluate.events import OPERATOR, Lossy, Slip, Trace, Wrong
from compat_lint.facts import Fault, Place, Table
from compat_lint.versions import Version

Numbers = Iterable[tuple[int, tuple[int, ...], Place | None]]


def intended(comparisons: Sequence[Lossy], minors: Collection[int]) -> tuple[Version, ...]:
    """The boundaries that lossy comparisons name, which their tables blur."""
    edges = set()
    for _, op, constant, _ in comparisons:
        if len(constant) > 1 or constant[0] not in minors:
            if op not in ("<=", ">"):
                edges.add(constant)
            if op not in ("<", ">="):
                edges.add(versions.successor(constant))
    return tuple(sorted(map(versions.normal, edges)))


def found(events: Trace, table: Table | None) -> Iterator[Fault]:
    for slip in sorted((event for event in events if type(event) is Slip), key=lambda e: e[:2])[:1]:
        yield Fault("boundary-slip", slip.message, None if OPERATOR in events else slip.place)
    lossy = [event for event in events if type(event) is Lossy]
    wrong = [event for event in events if type(event) is Wrong]
    if not wrong and lossy and table and lossy[0].how != "plain text":
        wrong = list(_turns(lossy, table))
    if wrong:
        (how, op, constant, place), version, result = min(wrong, key=_distance)
        op = "==" if op == "in" else op
        fix = (
            f"compare a tuple of its parts with `{op} {constant}`"
            if constant[1:]
            else "compare integers"
        )
        message = (
            f"the version is compared as {how}, so this is {str(result).lower()} on "
            f"{versions.show(version)}; parse it and {fix}"
        )
        yield Fault("lossy-comparison", message, place)


def _distance(wrong: Wrong) -> tuple[object, ...]:
    """The most distinct version is a plain X.Y close to the constant."""
    version, constant = versions.normal(wrong.version), wrong.comparison.constant
    return (
        len(version),
        abs(version[0] - constant[0]),
        version[1] < 2 <= len(constant) and version[0] == constant[0],
        version,
    )


def _turns(comparisons: Sequence[Lossy], table: Table) -> Iterator[Wrong]:
    """Where digits are cut or joined, the result is wrong from where it turns back."""
    if any(
        len(comparison.constant) > 1
        for comparison in comparisons
        if comparison.how in ("a float", "a substring")
    ):
        return
    named = {
        versions.normal((*major, *release))
        for comparison in comparisons
        for release in (comparison.constant, versions.successor(comparison.constant))
        for major in [(), *((major,) for major in table.axes[0] if len(release) == 1)]
    }
    cells = [
        (versions.normal(version), letter)
        for version, letter in zip(product(*table.axes), table.cells.lower(), strict=False)
        if letter in "tf"
    ]
    for (_, before), (version, letter) in pairwise(cells):
        if letter != before and version not in named and 10 in version:
            yield Wrong(comparisons[0], version, letter == "t")


def of_numbers(subject: Subject, symbols: Iterable[str], numbers: Numbers) -> Iterator[Fault]:
    """`numbers` are the constants that met a packed version, each with that packing."""
    forms = {subject.cpp_names.get(name, name): name for name in symbols}
    for constant, factors, place in numbers:
        if factors == ONE_DIGIT[: len(factors)] and constant > 19 and subject.largest_minor > 9:
            yield _overlap(divmod(constant, 10), place)
        for symbol, name in forms.items():
            form = (subject.cpp | subject.python).get(symbol, "")
            is_own = factors in [era.weights[: len(factors)] for era in encodings.eras(form)]
            if is_own and all(factors[:2]) and not _is_plausible(subject, form, constant):
                yield Fault("bad-encoding", _misencoded(subject, name, form, constant), place)


def _overlap(meant: Version, place: Place | None) -> Fault:
    twin = meant[0] - 1, meant[1] + 10
    message = (
        f"`major * 10 + minor` is the same on {versions.show(twin)} as on {versions.show(meant)}; "
        f"compare a tuple of the parts with {meant}"
    )
    return Fault("lossy-comparison", message, place, twin)


def _fits(subject: Subject, release: Version) -> bool:
    lowest, highest = subject.majors
    return lowest <= release[0] <= highest and release[1] <= subject.largest_minor


def _is_plausible(subject: Subject, form: str, number: int) -> bool:
    """A small number asks whether it is set, and a row of nines stands for a later release."""
    eras = encodings.eras(form)
    for era, later in zip_longest(eras, eras[1:]):
        release = encodings.decode(number, era.weights)
        is_in_time = not later or release[:1] < later.since
        if _fits(subject, release) and era.since[0] <= release[0] and is_in_time:
            return True
    return number < 100 or set(str(number)) == {"9"}


def _misencoded(subject: Subject, symbol: str, form: str, number: int) -> str:
    """The hint is a release that the number is in another usual encoding."""
    read = encodings.decode(number, encodings.era_of(form, number).weights)
    message = f"{symbol} is never {number}, which would be {subject.name} {versions.show(read)}"
    others = ((1000, 100, 1), (10_000, 100, 1), (1000, 10), (100, 10), (100, 1))
    for meant in (encodings.decode(number, factors) for factors in others):
        if _fits(subject, meant) and _is_plausible(subject, form, encodings.encode(form, meant)):
            return f"{message}; {versions.show(meant)} is {encodings.encode(form, meant)}"
    return message
