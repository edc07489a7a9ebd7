"""The includes that the prune made needless, and the headers in which it left nothing."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress

from compat_lint.errors import UnreadableError
from compat_lint.index.cpp.declarations import Declaration, Structure
from compat_lint.index.cpp.directives import LATER_ARMS, OPENERS
from compat_lint.index.cpp.includes import Include, is_outside
from compat_lint.index.cpp.mentions import is_header
from compat_lint.prove.cpp.orphans import is_private
from compat_lint.prune.fixes.cpp.cleanup.orphans import is_removable, less_used
from compat_lint.prune.fixes.cpp.cleanup.shells import is_named
from compat_lint.prune.fixes.cpp.cleanup.view import CppView, cut
from compat_lint.source import Edit, Source

_HARMLESS = (*OPENERS, *LATER_ARMS, "endif", "include", "define")
_SPELT = re.compile(r'[<"]([^>"\n]+)[>"]')


def _offered(file: Structure) -> list[Declaration]:
    guard = file.scan.include_guard()[1]
    return [d for d in file.declarations if d.block.kind == "namespace" and d.name != guard]


def _has_nothing_else(file: Structure) -> bool:
    """Than plain declarations and includes: no guard of the floor, class or registration."""
    rest = Source(file.code).edited(Edit(d.start, d.end) for d in _offered(file))
    return not re.sub(r"\bnamespace\b[\w:\s]*{|[}\s]", "", rest) and all(
        d.keyword in _HARMLESS or (d.keyword, d.text) == ("pragma", "once")
        for d, _ in file.scan.directives
    )


def _is_empty(file: Structure) -> bool:
    return _has_nothing_else(file) and not (_offered(file) or file.code.strip())


def _is_needed(view: CppView, header: str, path: str) -> bool:
    """Whether what a header itself declares can matter to a file that includes it."""
    file = view.file(header)
    opened = {name for block in file.blocks for name in block.namespace if name}
    if not _has_nothing_else(file) or any(is_named(view, name) for name in opened):
        return True
    supplied = {
        i.path for i in view.includes.includers(header) if i.is_certain and not i.conditions
    }
    users = view.beside(path) - {header} - (supplied - {path})
    guard = file.scan.include_guard()[1]
    return bool(guard and view.of(guard, view.beside(path) - {header})) or not all(
        is_private(view, header, each)
        and is_removable(view, header, each)
        and not (view.of(each.name, users) or view.is_hidden(each.name))
        for each in _offered(file)
    )


def _stand_ins(
    view: CppView, include: Include, spelt: str, user: str
) -> list[tuple[str, str]] | None:
    """The headers that a file got through one, each as that file must spell it; None if unsure."""
    found, text = [], view.file(include.header).source.text
    for inner in view.includes.of(include.header):
        name = _SPELT.search(text, inner.offset)
        if inner.conditions or not inner.is_certain or not name or inner.header == user:
            return None
        beside = posixpath.normpath(posixpath.join(posixpath.dirname(include.header), name[1]))
        respelt = name[0]
        if view.workspace.exists(beside):
            joined = posixpath.join(posixpath.dirname(spelt[1:-1]), name[1])
            respelt = spelt[0] + posixpath.normpath(joined) + spelt[-1]
        elif name[0][0] == '"' and view.workspace.exists(
            posixpath.join(posixpath.dirname(user), name[1])
        ):
            return None
        found.append((inner.header, respelt))
    return found


def _replacement(view: CppView, include: Include, spelt: str) -> list[str] | None:
    """The includes that must stand in for one; None if it has to stay."""
    path, listed = include.path, view.includes.of(include.path)
    if _is_needed(view, include.header, path):
        return None
    seen = {*view.includes.before(listed, include.offset, include.conditions).surely}
    queue, kept = _stand_ins(view, include, spelt, path), []
    if queue is None:
        return None
    seen.add(include.header)
    while queue:
        header, name = queue.pop(0)
        if header in seen:
            continue
        seen.add(header)
        if is_outside(header):
            kept += [name] * (not _is_idle_version_header(view, header, path))
        elif (
            _is_needed(view, header, path)
            or (inner := _stand_ins(view, include._replace(header=header), name, path)) is None
        ):
            kept.append(name)
            seen.update(view.includes.whole(header).surely)
        else:
            queue[:0] = inner
    return kept


def _is_idle_version_header(view: CppView, header: str, path: str) -> bool:
    """`<torch/version.h>` gives only macros with VERSION in their names."""
    if not (header[1:-1] in view.headers and header.endswith("/version.h>")):
        return False
    supplied = {
        p for p in view.beside(path) if any(i.header == header for i in view.includes.of(p))
    }
    users = view.holding("VERSION", view.beside(path) - (supplied - {path}))
    return not any("VERSION" in view.file(user).scan.code for user in users)


def _less_needed(view: CppView) -> Iterator[Include]:
    """The includes of emptied headers, and of those whose names a file has stopped using."""
    for path, old, new in view.edited():
        if is_header(path) and _is_empty(new):
            yield from view.includes.includers(path)
        fewer = less_used(old, new)
        for include in view.includes.of(path):
            headers = () if is_outside(include.header) else view.below([include.header])
            with suppress(UnreadableError):
                if any(d.name in fewer for each in headers for d in _offered(view.before(each))):
                    yield include


def remove_includes(view: CppView) -> None:
    """One in each file, since the next may have come to be needed."""
    done: set[str] = set()
    for include in list(_less_needed(view)):
        path = include.path
        if done.isdisjoint((path, include.header)) and include.is_certain and view.may_edit(path):
            with suppress(UnreadableError):
                if edits := _without(view, include):
                    view.apply({path: edits})
                    done.add(path)


def _without(view: CppView, include: Include) -> list[Edit]:
    file = view.file(include.path)
    directive, source = file.directive_at(include.offset), file.source
    spelt = directive and _SPELT.match(source.text, directive.argument)
    if not (directive and spelt) or "keep" in source.line(include.line).lower().split():
        return []
    names = _replacement(view, include, spelt[0])
    if names == []:
        return cut(file, [(directive.hash, spelt.end())])
    if names is None or not view.settings.in_compat(include.header):
        return []
    line = source.lines[include.line - 1]
    head, end = source.text[directive.start : spelt.start()], line[len(line.rstrip("\r\n")) :]
    return [Edit(directive.start, directive.end, "".join(head + n + (end or "\n") for n in names))]


def delete_empty(view: CppView) -> None:
    for path, _, new in view.edited():
        name = posixpath.basename(path)
        if not (is_header(path) and _is_empty(new)) or view.is_spelt_elsewhere(name):
            continue
        had_users = any(name in old.source.text for user, old, _ in view.edited() if user != path)
        if not _is_included(view, path) and (had_users or not view.includes.of(path)):
            view.delete(path)


def _is_included(view: CppView, path: str) -> bool:
    """By a directive, or through a macro or `__has_include`."""
    name = posixpath.basename(path)
    spelt = re.compile(rf'(?m)^(?![ \t]*(#\s*include|//|\*)).*[/"<]{re.escape(name)}[">]')
    texts = (view.workspace.source(user).text for user in view.holding(name))
    return bool(view.includes.includers(path)) or any(map(spelt.search, texts))
