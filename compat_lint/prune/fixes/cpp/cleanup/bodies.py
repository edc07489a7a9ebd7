"""The variables and statements of functions that the prune made needless."""

import re
from collections import Counter
from collections.abc import Iterator

from compat_lint.index.cpp.brackets import closing, split_list
from compat_lint.index.cpp.declarations import LABEL, Block, Declaration, Structure
from compat_lint.index.cpp.definitions import NAME
from compat_lint.prove.cpp.locals import ASSERTION, may_go, may_hide_code
from compat_lint.prove.cpp.types import SCALAR, type_of, unqualified
from compat_lint.prune.fixes.cpp.cleanup.orphans import less_used
from compat_lint.prune.fixes.cpp.cleanup.view import CppView, cut

Range = tuple[int, int]

_EXIT = re.compile(r"(return|throw|break|continue)\b")
_PLAIN_TEST = re.compile(r"if\s*\(((?:\w|\s|[<>=!]=|&&|\|\||[!<>])+)\)\s*")
# The last word after a type, which `std::optional<int64_t>` and `const T` do not have.
_PARAMETER_NAME = re.compile(r"(?:\w(?<!\bconst)\s|[>*&])\s*(\w+)\s*(\[.*\]\s*)?$")


def unread_variables(view: CppView) -> Iterator[tuple[str, Declaration]]:
    """Those that the rest of their block no longer names."""
    for path, old, new in view.edited():
        names = less_used(old, new)
        variables = (d for d in new.declarations if d.kind == "variable" and d.name in names)
        for variable in (d for d in variables if d.block.kind == "code" and not _is_named(new, d)):
            place = variable.name, view.lines_on_disk(path, variable)[0]
            olds = (d for d in old.declarations if (d.name, old.source.line_at(d.start)) == place)
            if any(_is_named(old, each) for each in olds):
                yield path, variable


def unnamed_in_functions(view: CppView) -> Iterator[tuple[str, Declaration, str]]:
    """The static functions and the parameters that lost their last use, each with its function."""
    for path, old, new in view.edited():
        names, counts = less_used(old, new), Counter(NAME.findall(new.scan.code))
        were_idle = {(d.name, name) for d in old.declarations for name in _idle_parameters(d)}
        for function in (d for d in new.declarations if d.kind == "function"):
            is_own = function.specifiers.split() == ["static"] or "" in function.block.namespace
            if is_own and function.name in names and counts[function.name] == 1:
                yield path, function, function.name
            for name in sorted(_idle_parameters(function) & names):
                if (function.name, name) not in were_idle:
                    yield path, function, name


def _idle_parameters(function: Declaration) -> set[str]:
    heads = (each.partition("=")[0] for each in split_list(function.parameters or ""))
    names = {found[1] for head in heads if (found := _PARAMETER_NAME.search(head))}
    return names - {*NAME.findall(function.body)} if function.kind == "function" else set()


def _is_named(file: Structure, variable: Declaration) -> bool:
    word = re.compile(rf"\b{variable.name}\b")
    return bool(word.search(file.scan.code, variable.end, variable.block.closing))


def remove_unread(view: CppView) -> None:
    ranges: dict[str, list[Range]] = {}
    for path, variable in unread_variables(view):
        if may_go(view, view.file(path), variable):
            ranges.setdefault(path, []).append((variable.start, variable.end))
    if ranges:
        view.apply({path: cut(view.file(path), own) for path, own in ranges.items()})


def remove_idle(view: CppView) -> None:
    """Only what was not idle on disk, and one kind at a time, since they may overlap."""
    for path, old, new in view.edited():
        for find in (_unreachable, _assertions, _true_operands, _empty_branches):
            if not (found := [each for each in find(view, new) if _is_ours(view, path, *each)]):
                continue
            known = {old.source.line_at(start) for start, _ in find(view, old)}
            origins = (view.workspace.origin(path, new.source.line_at(at)) for at, _ in found)
            if ranges := [r for r, line in zip(found, origins, strict=True) if line not in known]:
                view.apply({path: cut(new, ranges)})
                break


def _is_ours(view: CppView, path: str, start: int, end: int) -> bool:
    """Whether a check was settled in a range, or around the code just before it."""
    file = view.file(path)
    lines = file.source.span(len(file.code[:start].rstrip()) - 1, end).lines
    first, last = (view.workspace.origin(path, line) for line in lines)
    return not view.history.settled.get(path, set()).isdisjoint(range(first, last + 1))


def _statements(file: Structure) -> Iterator[tuple[Block, int, int]]:
    for block in (block for block in file.blocks if block.kind == "code"):
        yield from ((block, start, end) for start, end in block.statements)


def _is_alone(file: Structure, start: int, end: int) -> bool:
    """Whether every build has a statement whole, and directly after the end of another."""
    before = len(file.code[:start].rstrip())
    return file.token_before(start) in (";", "{", "}") and not file.scan.between(before, end)


def _assertions(view: CppView, file: Structure) -> Iterator[Range]:
    """`TORCH_CHECK(true, "needs CUDA 11.8");`"""
    for _, start, end in _statements(file):
        call = re.compile(r"(\w+)\s*(\()\s*true\s*[,)]").match(file.code, start)
        if call and ASSERTION.fullmatch(call[1]) and not view.is_macro(call[1]):
            is_all = file.after(closing(file.code, call.start(2)) + 1) == end - 1
            if is_all and _is_alone(file, start, end):
                yield start, end


def _true_operands(view: CppView, file: Structure) -> Iterator[Range]:
    """The `true &&` in `TORCH_CHECK(true && x, ...)`, which takes only the truth of `x`."""
    for _, start, _ in _statements(file):
        call = re.compile(r"(\w+)\s*(\()\s*(true\s*&&)?").match(file.code, start)
        if not (call and ASSERTION.fullmatch(call[1])) or view.is_macro(call[1]):
            continue
        first = split_list(file.code[call.end(2) : closing(file.code, call.start(2))])[:1]
        if call[3]:
            yield call.span(3)
        elif last := re.search(r"[ \t]*&&[ \t]*true$", "".join(first)):
            yield call.end() + last.start(), call.end() + last.end()


def _unreachable(view: CppView, file: Structure) -> Iterator[Range]:
    """What follows a `return` in its block. The only `return` may give a function its type."""
    done = 0
    for block, start, end in sorted(_statements(file), key=lambda each: each[1]):
        leaves = _EXIT.match(file.code, start) if start >= done else None
        if not (leaves and _is_alone(file, start, block.closing)):
            continue
        tail = file.code[end : block.closing].rstrip()
        is_needed = LABEL.search(tail) or (leaves[1] != "return" and "return" in tail)
        if tail[-1:] in (";", "}") and not (is_needed or may_hide_code(view, tail)):
            done = end + len(tail)
            yield file.after(end), done


def _empty_branches(view: CppView, file: Structure) -> Iterator[Range]:
    """`{}`, `else {}`, and `if (n > 0) {}` where each name is a number or a pointer."""
    code = file.code
    for block in file.blocks:
        is_empty = not file.source.text[block.opening + 1 : block.closing].strip()
        if block.kind != "code" or not is_empty:
            continue
        start, end = file.after(block.start), block.closing + 1
        following = "".join(re.findall(r"^\s*(\w+)", code[end : file.after(end) + 100]))
        may_go_on = following == "else" or may_hide_code(view, following)
        if may_go_on or file.scan.between(block.start, file.after(end)):
            continue
        if code[start : block.opening].strip() == "else":
            is_joined = "\n" not in code[block.start : start]
            yield block.start if is_joined else start, end
        elif start == block.opening:
            if block.parent and block.parent.kind == "code" and _is_alone(file, start, end):
                yield start, end
        elif test := _PLAIN_TEST.fullmatch(code, start, block.opening):
            names = NAME.findall(test[1])
            if all(_is_scalar(view, file, name, start) for name in names) and _is_alone(
                file, start, end
            ):
                yield start, end


def _is_scalar(view: CppView, file: Structure, name: str, offset: int) -> bool:
    typed = type_of(file, name, offset)
    return bool(typed and SCALAR.fullmatch(unqualified(typed.type))) and not view.is_macro(name)
