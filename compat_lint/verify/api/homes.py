"""Where else a last name lives, which is the likely home of a name that has moved."""

import re
from collections import defaultdict

from compat_lint.verify import releases
from compat_lint.verify.api import names
from compat_lint.verify.api.finder import Finder
from compat_lint.verify.api.lookup import Api
from compat_lint.verify.api.store import DEFINED, PRESENT
from compat_lint.verify.releases import Releases

_SEVERAL_WORDS = re.compile(r"[a-z\d][A-Z]|[^_]_[^_]")


def homes_of(finder: Finder, word: str) -> dict[str, Releases]:
    """The modules of that name, and the definitions under their shortest import."""
    found: dict[str, Releases] = defaultdict(int)
    contents = finder.contents
    for member, flag in ((word, DEFINED), (f"/{word}", PRESENT)):
        for key in contents.owners(member):
            if ":" in key:
                continue
            where = releases.union(
                e.releases for e in contents.entries(key, member) if e.flags & flag
            )
            for package in reversed(names.prefixes(key)) if flag == DEFINED else [key]:
                same = where if package == key else _same(finder, package, key, word) & where
                if same:
                    found[f"{package}.{word}"] |= same
                    where &= ~same
    return found


def _same(finder: Finder, package: str, module: str, word: str) -> Releases:
    """Where a package passes on what one of its modules defines."""
    return releases.union(
        outer.releases & inner.releases
        for outer in finder.contents.entries(package, word)
        for inner in finder.contents.entries(module, word)
        if outer.flags & PRESENT and not outer.flags & DEFINED and outer[2:] == inner[2:]
    )


def likely_home(api: Api, name: str, position: int) -> str:
    """What a release that lacks a module's member, or a module, has in its place."""
    key = f"home in {position} {name}"
    if key not in api.memo.described:
        api.memo.described[key] = _likely_home(api, name, position)
    return api.memo.described[key]


def _likely_home(api: Api, name: str, position: int) -> str:
    """A wrong hint is worse than none, so a common word needs more evidence than its spelling."""
    owner, word = names.split(name)[0], names.last_word(name)
    present = api.answer(name).present
    twin = f"{owner}.{word[1:] if word.startswith('_') else '_' + word}"
    answer = api.answer(twin)
    if answer.present & releases.only(position) and not answer.present & present:
        return names.show(twin)
    finder, release = api.finder_of(position)
    homes = [home for home, where in homes_of(finder, word).items() if where & release]
    if len(homes) == 1 and _SEVERAL_WORDS.search(word):
        return homes[0]
    likely = [home for home in homes if _is_heir(api, name, home)]
    return likely[0] if len(likely) == 1 else ""


def _is_heir(api: Api, name: str, home: str) -> bool:
    """It came or went just as the name went or came, or it was the same thing beside it."""
    own, theirs = api.answer(name).present, api.answer(home).present
    if not own & theirs:
        return bool(releases.just_before(own) & theirs or releases.just_before(theirs) & own)
    finder, release = api.finder_of(releases.positions(own & theirs)[-1])
    found = (
        [entry[2:] for entry in finder.find(each).entries if entry.releases & release]
        for each in (name, home)
    )
    one, other = found
    return one == other and any(map(any, one))
