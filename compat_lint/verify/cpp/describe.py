"""The history of one C++ name, for `compat-lint api`."""

import re
from collections import defaultdict
from collections.abc import Iterator

from compat_lint.verify import releases
from compat_lint.verify.cpp.layout import MOST_ARGUMENTS, qualified, taking
from compat_lint.verify.cpp.lookup import Declarations, Matches, declarations_of
from compat_lint.verify.cpp.recipe import recipes
from compat_lint.verify.describe import listed_homes
from compat_lint.verify.releases import Releases


def history(name: str) -> list[str]:
    """Lines of text, or none if no release has the name."""
    for index in map(declarations_of, recipes()):
        if (found := _found(index, name)).present:
            return [*_presence(index, found), *_counts(index, found)]
    return []


def other_homes(name: str) -> list[str]:
    """Where else its last word is declared."""
    lines: list[str] = []
    word = _words(name)[-1]
    for index in map(declarations_of, recipes()) if word.isidentifier() else ():
        own = {qualified(key, word) for key, _ in _found(index, name).entries}
        homes = {home: within for home, within in index.homes(word).items() if home not in own}
        lines += listed_homes(index, homes)
    return lines


def _words(name: str) -> list[str]:
    """A dot may stand for `::`, as in `cudaDeviceProp.clockRate`."""
    return re.split(r"::|\.", name.removeprefix("::"))


def _found(index: Declarations, name: str) -> Matches:
    if name.startswith("<"):
        return index.header(name[1:-1])
    return index.path(_words(name)) if all(map(str.isidentifier, _words(name))) else Matches()


def _presence(index: Declarations, found: Matches) -> Iterator[str]:
    yield f"  in {index.subject} {index.describe(found.present)}"
    if found.absent:
        yield f"  not in {index.describe(found.absent)}"
    if unknown := index.everything & ~(found.present | found.absent):
        yield f"  unknown in {index.describe(unknown)}"


def _counts(index: Declarations, found: Matches) -> list[str]:
    constructors = index.constructors(found)
    found = constructors if constructors.present else found
    where: dict[str, Releases] = defaultdict(int)
    for release in map(releases.only, releases.positions(found.counted)):
        counts = [n for n in range(MOST_ARGUMENTS + 1) if found.taking(taking(n, n)) & release]
        is_variadic = counts[-1] == MOST_ARGUMENTS
        where[f"{counts[0]} or more" if is_variadic else ", ".join(map(str, counts))] |= release
    lines = [f"  {index.describe(within)}: {counts}" for counts, within in where.items()]
    return ["", "Number of arguments", *lines] if lines else []
