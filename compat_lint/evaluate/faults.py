"""Turn what the probes saw into faults, each with a version on which the test goes wrong."""

from collections.abc import Iterator, Sequence
from itertools import pairwise, product

from compat_lint import versions
from compat_lint.evaluate.events import OPERATOR, Lossy, Slip, Trace
from compat_lint.facts import Fault, Table
from compat_lint.versions import Version


def intended(comparisons: Sequence[Lossy]) -> tuple[Version, ...]:
    """The boundaries that lossy comparisons name, which their tables blur."""
    edges = set()
    for _, op, constant, *_ in comparisons:
        if len(constant) > 1 or op == "in":
            if op not in ("<=", ">"):
                edges.add(constant)
            if op not in ("<", ">="):
                edges.add(versions.successor(constant))
    return tuple(sorted(map(versions.normal, edges)))


def found(events: Trace, table: Table | None) -> Iterator[Fault]:
    slips = [event for event in events if type(event) is Slip]
    if slips:
        yield Fault(
            "boundary-slip", slips[0].message, None if OPERATOR in events else slips[0].place
        )
    lossy = [event for event in events if type(event) is Lossy]
    if lossy and table and (wrong := _witness(lossy, table)):
        version, result = wrong
        first = lossy[0]
        op = "==" if first.operator == "in" else first.operator
        fix = f"`{op} {first.constant}`" if len(first.constant) > 1 else "integers"
        message = (
            f"the version is compared as {first.how}, so this is {result} on "
            f"{versions.show(version)}; parse it and compare a tuple of its parts with {fix}"
        )
        yield Fault("lossy-comparison", message, first.place)


def _witness(comparisons: Sequence[Lossy], table: Table) -> tuple[Version, str] | None:
    """The release nearest to the constant at which the result turns though nothing names it."""
    constants = [comparison.constant for comparison in comparisons]
    named = set()
    for constant in constants:
        for release in (constant, versions.successor(constant), (*constant, 1)):
            named.add(versions.normal(release))
            if len(constant) == 1:
                named |= {versions.normal((major, *release)) for major in table.axes[0]}
    cells = [
        (versions.normal(version), letter)
        for version, letter in zip(product(*table.axes), table.cells.lower(), strict=False)
        if letter in "tf"
    ]
    turns = [now for before, now in pairwise(cells) if before[1] != now[1] and now[0] not in named]
    if turns:
        major = constants[0][0]
        version, letter = min(
            turns, key=lambda turn: (len(turn[0]), abs(turn[0][0] - major), turn[0])
        )
    elif len(constants[0]) > 1 and len({letter for _, letter in cells}) == 1:
        version, letter = constants[0], cells[0][1]
    else:
        return None
    return version, "true" if letter == "t" else "false"
