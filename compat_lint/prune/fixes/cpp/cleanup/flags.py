"""Settle `#if HAS_FAST` once the check around `#define HAS_FAST 1` is gone."""

import re
from collections.abc import Iterator
from contextlib import suppress

from compat_lint.errors import UnreadableError
from compat_lint.index.cpp.declarations import Declaration, Structure
from compat_lint.index.cpp.directives import Directive, Group, condition_of
from compat_lint.prune.fixes.cpp.cleanup.orphans import declared
from compat_lint.prune.fixes.cpp.cleanup.view import CppView, cut
from compat_lint.refusals import RefusedError
from compat_lint.source import Edit

_VALUES = {"": None, "0": False, "1": True}
_ANNOTATION = re.compile(r"(?m)^[ \t]*// *(COMPAT\(|CAN REMOVE).*\n([ \t]*//.*\n)*\Z")
_DEFINED = re.compile(r"!?\s*defined\s*(\(\s*\w+\s*\)|\s\w+)")  # another name may hold operators


def settle(view: CppView) -> None:
    """One directive in each file, since an edit moves the others."""
    for path, old, new in view.edited():
        for flag in (each for each in new.declarations if each.kind == "macro"):
            is_constant = flag.parameters is None and flag.body in _VALUES
            was_conditional = any(old.is_conditional(d.start) for d in declared(old, flag.name))
            if is_constant and was_conditional and not new.is_conditional(flag.start):
                with suppress(UnreadableError, RefusedError):
                    if found := list(_edits(view, path, flag)):
                        edits = {user: ranges for user, ranges, _ in found}
                        return view.apply(edits, same_as={user: text for user, _, text in found})
    return None


def _edits(view: CppView, path: str, flag: Declaration) -> Iterator[tuple[str, list[Edit], str]]:
    """For each use its file, its edits, and the text with just the flag replaced."""
    uses = [each for each in view.of(flag.name) if not each.is_in(path, flag)]
    is_redefined = any(
        use.is_in(use.path, d) for use in uses for d in declared(use.file, flag.name)
    )
    if is_redefined or any(use.is_in_string for use in uses) or view.is_spelt_elsewhere(flag.name):
        return
    for use in uses:
        file, directive = use.file, use.file.directive_at(use.start)
        group = next((g for g in file.scan.groups if directive in g.directives[:-1]), None)
        if not (directive and group and view.may_edit(use.path) and view.follows(use, path, flag)):
            continue
        signs = {*re.findall(r"&&|\|\||\?|\b(?:and|or)\b", directive.text)} or {"&&"}
        sign = signs.pop()
        operands = [each.strip() for each in condition_of(directive).split(sign)]
        values = [_value(operand, flag) for operand in operands]
        others = [each for each, value in zip(operands, values, strict=True) if value is None]
        is_flat = not signs and sign in ("&&", "||") and all(map(_DEFINED.fullmatch, others))
        if not is_flat or others == operands or _is_a_guard(file, group):
            continue
        if others and (sign == "||") not in values:
            end = directive.argument + len(directive.text)
            edits = [Edit(directive.argument, end, f" {sign} ".join(others))]
        else:
            edits = _decided(
                file, group, directive, any(values) if sign == "||" else False not in values
            )
            edits += _annotation(file, group)
        folded = (o if v is None else f"{v:d}" for o, v in zip(operands, values, strict=True))
        head = f"#{'el' * directive.keyword.startswith('el')}if {sign.join(folded)}\n"
        yield use.path, edits, file.source.edited([Edit(directive.start, directive.end, head)])


def _value(operand: str, flag: Declaration) -> bool | None:
    test = re.fullmatch(rf"(!?)\s*(defined\b\s*(\()?\s*)?{flag.name}(?(3)\s*\))", operand)
    value = test and (True if test[2] else _VALUES[flag.body])
    return None if not test or value is None else value != bool(test[1])


def _is_a_guard(file: Structure, group: Group) -> bool:
    code = file.scan.code[group.directives[0].start : group.directives[-1].end]
    return bool(re.search(r"#\s*error\b", code))


def _annotation(file: Structure, group: Group) -> list[Edit]:
    """The one above a group that has a single condition."""
    start = group.directives[0].start
    found = _ANNOTATION.search(file.source.text, max(0, start - 2000), start)
    is_single = not any(each.keyword.startswith("elif") for each in group.directives)
    return [Edit(*found.span())] if found and is_single else []


def _decided(file: Structure, group: Group, arm: Directive, holds: bool) -> list[Edit]:
    first, *_, last = group.directives
    following = group.directives[group.directives.index(arm) + 1]
    if arm != first and holds:
        end = arm.argument + len(arm.text)
        return [Edit(arm.hash, end, "#else"), Edit(following.start, last.start)]
    if arm != first:
        return [Edit(arm.start, following.start)]
    if holds:
        return [Edit(arm.start, arm.end), Edit(following.start, last.end)]
    if following is last:
        return cut(file, [(arm.hash, last.argument)])
    if following.keyword == "else":
        return [Edit(arm.start, following.end), Edit(last.start, last.end)]
    keyword = file.scan.code.index("el", following.hash)
    return [Edit(arm.start, following.start), Edit(keyword, keyword + len("el"))]
