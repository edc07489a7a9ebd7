"""The names that a namespace may have in another build, or in code that the compiler rejected."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from compat_lint.index.cpp.definitions import NAME
from compat_lint.index.cpp.lexing import blanked
from compat_lint.verify.api.store import SELF, Member, Release
from compat_lint.verify.cpp.layout import CLASS, GLOBAL, UNSEEN, last_name
from compat_lint.verify.cpp.recipe import CppRecipe

# A word after `.`, `->` or `::` declares nothing, but for the last of `using a::b;`.
WORD = re.compile(r"(?<![\w.])(?<!->)(?:(?<!::)[A-Za-z_]\w*|[A-Za-z_]\w*(?=\s*;))")

_OPENS = re.compile(r"\bnamespace\s([\w:\s]+)\{|NAMESPACE_BEGIN\(([\w,\s]+)\)")
_INCLUDE = re.compile(r"#\s*include.*")


def code_of(file: str | Path) -> str:
    """With one character for each byte, as clang counts offsets."""
    return blanked(Path(file).read_bytes().decode("latin-1"))


def add_possible_members(
    release: Release, unseen: set[str], headers: Iterable[Path], recipe: CppRecipe
) -> None:
    """A namespace may have an unseen word that is spelt in a header which opens that namespace."""
    possible: dict[str, set[str]] = defaultdict(set)  # by the namespace's last name
    for header in headers:
        code = _INCLUDE.sub("", code_of(header))
        opened = {name for match in _OPENS.findall(code) for name in NAME.findall(" ".join(match))}
        words = unseen.intersection(WORD.findall(code))
        for name in opened:
            possible[name] |= words | opened
    possible[GLOBAL] = {word for word in unseen if re.fullmatch(recipe.global_names, word)}
    homes: dict[str, set[str]] = defaultdict(set)
    for key, members in release.items():
        if SELF in members and not members[SELF].flags & CLASS:
            for word in possible[last_name(key)].difference(members):
                homes[word].add(last_name(key))
    release[UNSEEN] = {word: Member(0, ",".join(sorted(names))) for word, names in homes.items()}
