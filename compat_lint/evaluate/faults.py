"""Turn what the probes saw into faults, each with a version on which the test goes wrong."""

from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise, product

from compat_lint import versions
from compat_lint.evaluate.events import OPERATOR, Lossy, Slip, Trace, Wrong
from compat_lint.facts import Fault, Table
from compat_lint.versions import Version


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
