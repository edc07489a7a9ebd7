"""The history of one name, for `compat-lint api`."""

from collections.abc import Iterator

from compat_lint.verify import releases
from compat_lint.verify.api import names, signatures
from compat_lint.verify.api.homes import homes_of
from compat_lint.verify.api.lookup import Api, Timeline
from compat_lint.verify.releases import Releases

MAX_HOMES = 20


def history(api: Api, name: str) -> list[str]:
    """Lines of text, or none if no release has the name."""
    spellings = [name]
    if not names.is_header(name) and "." in name:
        owner, member = names.split(name)
        spellings.append(f"{owner}.{names.CALLED}.{member}")  # an attribute of instances
    name = max(spellings, key=lambda each: api.answer(each).present.bit_count())
    answer = api.answer(name)
    if not answer.present:
        return []
    lines = [f"  in {api.subject} {api.describe(answer.present)}"]
    if answer.absent:
        lines.append(f"  not in {api.describe(answer.absent)}")
    if unknown := api.everything & ~(answer.present | answer.absent):
        lines.append(f"  unknown in {api.describe(unknown)}")
    if not names.is_header(name) and (variants := api.signatures(name)):
        lines += ["", "Signature", *_signatures(api, variants)]
    return lines


def _signatures(api: Api, variants: dict[str, Releases]) -> Iterator[str]:
    """Each stretch of releases, with what it changed."""
    stretches = [(run, text) for text, where in variants.items() for run in releases.runs(where)]
    before = ""
    for (first, last), text in sorted(stretches):
        label = api.describe(releases.first(last + 1) & ~releases.first(first))
        change = ", ".join(_changes(before, text)) if before else ""
        yield f"  {label}: {change}" if change else f"  {label}"
        yield from (f"    {each}" for each in signatures.show(text))
        before = text


def _changes(before: str, after: str) -> Iterator[str]:
    old, new = (signatures.overloads(text) for text in (before, after))
    taken = [
        {name: None for each in listed for name in (*each.positional, *sorted(each.by_keyword))}
        for listed in (old, new)
    ]
    needed = [set.intersection(*({*each.required} for each in listed)) for listed in (old, new)]
    for name in taken[1]:
        if name in needed[1] - needed[0]:
            yield f"requires `{name}`"
        elif name not in taken[0]:
            yield f"adds `{name}`"
        elif name in needed[0] - needed[1]:
            yield f"makes `{name}` optional"
    yield from (f"drops `{name}`" for name in taken[0] if name not in taken[1])


def other_homes(api: Api, name: str) -> list[str]:
    """Where else its last word is defined."""
    if names.is_header(name) or not api.index:
        return []
    homes = homes_of(api.index, names.last_word(name))
    homes.pop(name, None)
    return listed_homes(api, homes)


def listed_homes(api: Timeline, homes: dict[str, Releases]) -> list[str]:
    width = max(map(len, homes), default=0)
    ranked = sorted(homes, key=lambda home: (-releases.newest(homes[home]), len(home), home))
    lines = [f"  {home:{width}}  {api.describe(homes[home])}" for home in ranked[:MAX_HOMES]]
    return [*lines, f"  and {len(ranked) - MAX_HOMES} more"] if ranked[MAX_HOMES:] else lines
