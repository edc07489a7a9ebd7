"""The macros, functions, constants and aliases whose last user the prune removed."""

from collections import Counter
from contextlib import suppress
from posixpath import basename

from compat_lint.errors import UnreadableError
from compat_lint.frontends.cpp.conditions import FLOOR_MACRO
from compat_lint.index.cpp.declarations import Declaration, Structure
from compat_lint.index.cpp.definitions import NAME, names_in
from compat_lint.index.cpp.includes import is_outside
from compat_lint.index.cpp.mentions import Mention, is_header, mentions_in
from compat_lint.prove.cpp.orphans import is_private, may_configure, only_declares
from compat_lint.prune.fixes.cpp.cleanup.view import CppView, cut


def less_used(old: Structure, new: Structure) -> set[str]:
    return {*Counter(NAME.findall(old.scan.code)) - Counter(NAME.findall(new.scan.code))}


def declared(file: Structure, name: str) -> list[Declaration]:
    return [d for d in file.declarations if d.name == name and d.block.kind == "namespace"]


def is_removable(view: CppView, path: str, declaration: Declaration) -> bool:
    """Whether it has no effect on a build that does not name it."""
    if declaration.kind != "macro":
        return only_declares(declaration)
    is_settled = view.is_settled(path, declaration)
    was_a_check = is_settled and any(  # as in `#define HAS_FAST GE(2, 4)`
        old.body != declaration.body and not view.before(path).is_conditional(old.start)
        for old in declared(view.before(path), declaration.name)
    )
    return was_a_check or not may_configure(view, path, declaration, is_settled)


def remove_orphaned(view: CppView) -> None:
    losers: dict[str, list[str]] = {}
    for path, old, new in view.edited():
        for name in less_used(old, new):
            losers.setdefault(name, []).append(path)
    for path in filter(view.may_edit, sorted(_homes(view))):
        with suppress(UnreadableError):
            for name in sorted(losers.keys() & {d.name for d in view.file(path).declarations}):
                own = declared(view.file(path), name)
                with suppress(UnreadableError):
                    if own and _is_orphan(view, path, own, losers[name]):
                        edits = cut(view.file(path), ((each.start, each.end) for each in own))
                        view.apply({path: edits}, [view.removal(path, own[0])])


def _homes(view: CppView) -> set[str]:
    """The files that may declare what an edited one used."""
    found: set[str] = set()
    for path, old, _ in view.edited():
        found.update(include.header for include in view.includes.listed(old.scan, path))
        found |= view.includes.above(path) if is_header(path) else {path}
    return view.below(path for path in found if not is_outside(path))


def _is_use(mention: Mention, path: str, own: list[Declaration]) -> bool:
    return mention.may_mean(own[0]) and not any(mention.is_in(path, each) for each in own)


def _is_orphan(view: CppView, path: str, own: list[Declaration], losers: list[str]) -> bool:
    name = own[0].name
    if not is_private(view, path, own[0]) or _is_the_convention(view, path, own[0]):
        return False
    if any(_is_use(each, path, own) for each in view.of(name, [path])):  # the quick answer
        return False
    reach = None if is_header(path) or view.includes.includers(path) else view.below([path])
    if any(_is_use(each, path, own) for each in view.of(name, reach)):
        return False
    earlier = (
        use
        for loser in losers
        if loser in (reach or view.beside(path)) or basename(path) in view.before(loser).source.text
        for use in mentions_in(loser, view.before(loser), name)
        if not any(use.is_in(loser, old) for old in declared(use.file, name))
    )
    return (
        any(use.may_mean(own[0]) for use in earlier)
        and all(is_private(view, path, d) or own[0].kind == "prototype" for d in own)
        and len([d for d in own if d.kind == "function"]) <= 1  # an overload may have been unused
        and len({d.kind for d in own} - {"prototype", "undef"}) == 1
        and all(is_removable(view, path, each) for each in own)
        and not view.is_hidden(name)
    )


def _is_the_convention(view: CppView, path: str, declaration: Declaration) -> bool:
    """The floor, and the macro that compares versions, which the next check will need."""
    symbols = {name for subject in view.settings.subjects.values() for name in subject.cpp}
    is_named = is_header(path) and "version" in f"{path} {declaration.name}".lower()
    compares = declaration.parameters is not None or symbols & names_in(declaration.body)
    is_the_version = is_named and compares and declaration.kind == "macro"
    is_guard = declaration.name == view.file(path).scan.include_guard()[1]
    return bool(is_the_version or is_guard or FLOOR_MACRO.fullmatch(declaration.name))
