"""Put what a wrapper in `_compat` has become in place of its uses, and remove it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise

from compat_lint.errors import UnreadableError
from compat_lint.index.cpp.definitions import DEFINE, names_in
from compat_lint.index.cpp.mentions import Mention
from compat_lint.prove.cpp.lookup import is_use
from compat_lint.prove.cpp.orphans import is_private
from compat_lint.prove.cpp.wrappers import Wrapper
from compat_lint.prune.fixes.cpp.cleanup.inlining import edits_at
from compat_lint.prune.fixes.cpp.cleanup.orphans import declared, is_removable
from compat_lint.prune.fixes.cpp.cleanup.view import CppView, cut
from compat_lint.refusals import RefusedError
from compat_lint.source import Edit


def made(view: CppView) -> Iterator[Wrapper]:
    """The wrappers and aliases that the prune made."""
    for path in filter(view.settings.in_compat, view.workspace.changed("cpp")):
        for each in view.file(path).declarations:
            is_new = each.block.kind == "namespace" and view.is_settled(path, each)
            if is_new and (wrapper := Wrapper.of(path, each)):
                yield wrapper


def uses_of(view: CppView, wrapper: Wrapper) -> list[Mention]:
    """The mentions of its name, less those that surely mean a member or a namesake."""
    declaration, target = wrapper.declaration, wrapper.callee.partition("<")[0]
    found = [m for m in view.of(declaration.name) if not m.is_in(wrapper.path, declaration)]
    if declaration.kind == "macro":
        return found
    found = [
        each
        for each in found
        if each.may_mean(declaration)
        and (
            not each.qualifier
            or each.qualifier + declaration.name != target
            or is_use(each, declaration)
        )
    ]
    earlier, home = view.below([wrapper.path]) - {wrapper.path}, declaration.block.namespace
    later = [
        each
        for each in found
        if each.path not in earlier
        or each.file.directive_at(each.start)
        or each.file.block_at(each.start).namespace[: len(home)] == home
    ]
    return later if all(each.qualifier for each in later) else found


def inline(view: CppView) -> None:
    """An edit moves the other wrappers, so each is looked up anew."""
    for path, name in [(each.path, each.declaration.name) for each in made(view)]:
        own = declared(view.file(path), name)
        if len(own) == 1 and (wrapper := Wrapper.of(path, own[0])):
            with suppress(UnreadableError, RefusedError):
                if edits := _plan(view, wrapper):
                    view.apply(edits, [view.removal(path, own[0])])


def _plan(view: CppView, wrapper: Wrapper) -> dict[str, list[Edit]]:
    """The edits of all its uses, or none."""
    path, declaration = wrapper.path, wrapper.declaration
    file, uses = view.file(path), uses_of(view, wrapper)
    is_noexcept = "noexcept" in file.code[declaration.start : declaration.end]
    if not uses or is_noexcept or file.is_conditional(declaration.start):
        return {}
    is_plain = is_private(view, path, declaration) and is_removable(view, path, declaration)
    if not is_plain or view.is_hidden(declaration.name):
        return {}
    edits: dict[str, list[Edit]] = defaultdict(list)
    for use in uses:
        own = _is_reached(view, wrapper, use) and edits_at(view, wrapper, use)
        if not own or not all(_fits_the_macros_around(view, wrapper, use, e.text) for e in own):
            return {}
        edits[use.path] += own
    edits[path] += cut(file, [(declaration.start, declaration.end)])
    pairs = (pair for own in edits.values() for pair in pairwise(sorted(own)))
    return {} if any(first.end > second.start for first, second in pairs) else edits


def _is_reached(view: CppView, wrapper: Wrapper, use: Mention) -> bool:
    """Whether a mention is code that is sure to come after the wrapper."""
    directive = use.file.directive_at(use.start)
    if use.is_in_string or not view.may_edit(use.path):
        return False
    if directive and (
        (directive.keyword, wrapper.declaration.kind) != ("define", "macro")
        or use.start == directive.argument
        or "#" in directive.text
        or _captures(directive.text, wrapper)
    ):
        return False
    return view.follows(use, wrapper.path, wrapper.declaration)


def _captures(definition: str, wrapper: Wrapper) -> bool:
    """Whether a parameter of the macro around a use is named like a word of the wrapper."""
    head, macro = DEFINE.match(definition), wrapper.declaration
    words = {macro.name, *names_in(macro.body).difference(names_in(macro.parameters or ""))}
    return not head or not words.isdisjoint(names_in(head[2] or ""))


def _fits_the_macros_around(view: CppView, wrapper: Wrapper, use: Mention, new: str) -> bool:
    """A macro may spell out its argument, and splits it at a comma between `<` and `>`.

    It may also declare a type for its argument, as AT_DISPATCH_ALL_TYPES does `scalar_t`.
    """
    code, callees = use.file.scan.code, list[str]()
    for mark in re.compile(r"(\w*)\s*\(|\)").finditer(code, 0, use.start):
        callees[len(callees) - (mark[0] == ")") :] = [mark[1]] * (mark[0] != ")")
    splits = "," in re.sub(r"\(.*\)", "", new, flags=re.S)
    macros = [name.isupper() or name in view.pasting.names for name in callees]
    if any(macros) and wrapper.declaration.kind == "alias" and not use.qualifier:
        return False
    return not (any(map(view.pasting.sees_spelling, callees)) or (splits and any(macros[-1:])))
