"""The ways in which a version is packed into one number, such as `major*1000 + minor*10`.

An encoding may change at a release: `major*1000 + minor*100; from 9: major*10000 + minor*100`.
"""

import re
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from compat_lint import versions
from compat_lint.versions import PART_NAMES, Version

ORDINAL = "major*1000000 + minor*1000 + patch"

_TERM = re.compile(r"(major|minor|patch|build)(?:(\*|<<)(\d{1,10}))?|(\d{1,10})")

Weights = tuple[int, ...]  # the factor of each of the four parts, then the constant term


class Era(NamedTuple):
    since: Version
    weights: Weights


def _sum(text: str) -> Weights | None:
    factors = [0] * 5
    for term in re.split(r"[+|]", (ORDINAL if text == "ordinal" else text).replace(" ", "")):
        if not (match := _TERM.fullmatch(term)):
            return None
        part, operator, number, constant = match.groups()
        if constant:
            factors[4] += int(constant)
        else:
            factor = 1 << min(int(number), 64) if operator == "<<" else int(number or 1)
            factors[PART_NAMES.index(part)] = factor
    return tuple(factors)


@cache
def eras(form: str) -> tuple[Era, ...]:
    """Oldest first. Nothing, if the form is no sum."""
    pieces = ["0", *re.split(r";\s*from\s+([\d.]+)\s*:", form)]
    pairs = list(zip(map(versions.parse, pieces[::2]), map(_sum, pieces[1::2]), strict=True))
    found = tuple(Era(since, factors) for since, factors in pairs if since and factors)
    return found if len(found) == len(pairs) else ()


def weights(form: str) -> Weights | None:
    """Those of the newest releases."""
    return eras(form)[-1].weights if eras(form) else None


def encode(form: str, version: Version) -> int:
    """An encoding changes before a part outgrows it, so a past one stops at its largest number."""
    parts = [*versions.padded(version, 4), 1]
    era = [era for era in eras(form) if era.since <= tuple(parts)][-1]
    is_full = False
    for index, (above, own) in enumerate(pairwise(era.weights[:4]), 1):
        if own and era != eras(form)[-1]:
            is_full |= parts[index] >= above // own
            parts[index] = above // own - 1 if is_full else parts[index]
    return sum(a * b for a, b in zip(era.weights, parts, strict=True))


def era_of(form: str, number: int) -> Era:
    first, *later = eras(form)
    return [first, *(era for era in later if encode(form, era.since) <= number)][-1]


def decode(number: int, factors: Weights) -> Version:
    parts = []
    for factor in filter(None, factors[:4]):
        part, number = divmod(number, factor)
        parts.append(part)
    return tuple(parts)
