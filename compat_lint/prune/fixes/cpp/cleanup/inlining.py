"""The edits that take a C++ wrapper out of one of its uses. There are none without a proof."""

import re

from compat_lint.index.cpp.brackets import closing, split_list
from compat_lint.index.cpp.declarations import spelling
from compat_lint.index.cpp.definitions import NAME
from compat_lint.index.cpp.mentions import Mention
from compat_lint.prove.cpp.calls import Call
from compat_lint.prove.cpp.lookup import is_use, means_the_same
from compat_lint.prove.cpp.statements import Neighbours
from compat_lint.prove.cpp.types import may_declare
from compat_lint.prove.cpp.wrappers import Wrapper, substituted
from compat_lint.prune.fixes.cpp.cleanup.view import CppView, cut
from compat_lint.source import Edit

_NEEDS_THE_NAME = ("using", "~", "struct", "class", "friend", "template")
_FUSED = re.compile(r"[-+*/%&|^<>=!:.]\0+[-+*/&|<>=:.]|\w\0+\w")  # `-SAME(-n)` is not `--n`


def edits_at(view: CppView, wrapper: Wrapper, use: Mention) -> list[Edit]:
    edits, text = _replaced(view, wrapper, use), use.file.source.text
    seams = (text[e.start - 1 : e.start] + _marked(e.text) + text[e.end : e.end + 1] for e in edits)
    return [] if any(map(_FUSED.search, seams)) else edits


def _replaced(view: CppView, wrapper: Wrapper, use: Mention) -> list[Edit]:
    declaration, file = wrapper.declaration, use.file
    if declaration.kind == "macro":
        return _expanded(view, wrapper, use)
    start, is_bare = use.start - len(use.qualifier), not use.qualifier
    # Without a qualifier, a call also finds the namesakes beside the types of its arguments.
    is_namesake = wrapper.callee.partition("<")[0].split("::")[-1] == declaration.name
    if (
        file.token_before(start) in _NEEDS_THE_NAME
        or (is_bare and (is_namesake or may_declare(file, use.start, use.end)))
        or not is_use(use, declaration)
        or not means_the_same(view, wrapper, use)
    ):
        return []
    explicit, end = _listed(use, use.end, "<")
    if declaration.kind == "function":
        return _called(view, wrapper, use, explicit or [], end)
    if not declaration.template:
        return [Edit(start, use.end, wrapper.callee)]
    is_plain = explicit and all(re.fullmatch(r"[\w:<>, ]+", each) for each in explicit)
    name, _, rest = wrapper.callee.partition("<")
    if spelling(rest) == spelling(",".join(wrapper.type_parameters) + ">"):
        is_whole = "=" not in declaration.template and "." not in declaration.template
        return [Edit(start, use.end, name)] if is_whole and explicit else []
    if not (explicit and is_plain and rest and len(explicit) == len(wrapper.type_parameters)):
        return []
    return [Edit(start, end, f"{name}<{substituted(rest, wrapper.type_parameters, explicit)}")]


def _listed(use: Mention, offset: int, bracket: str) -> tuple[list[str] | None, int]:
    """The items in the brackets at an offset, as they are spelt, and the offset after them."""
    code, text = use.file.scan.code, use.file.source.text
    opening = len(code) - len(code[offset:].lstrip())
    if code[opening : opening + 1] != bracket or "#" in code[opening : closing(code, opening)]:
        return None, offset
    items, at, end = [], opening + 1, closing(code, opening)
    for item in split_list(code[at:end]):
        at = code.index(item, at) + len(item)
        items.append(text[at - len(item) : at])
    return items, end + 1


def _has_comments(use: Mention, end: int) -> bool:
    return any(use.start <= start < end for start, _ in use.file.scan.comments)


def _called(
    view: CppView, wrapper: Wrapper, use: Mention, explicit: list[str], opening: int
) -> list[Edit]:
    given, end = _listed(use, opening, "(")
    if given is None:  # its address is taken
        return []
    call, start = Call(view, wrapper, use, given, end), use.start - len(use.qualifier)
    callee, arguments = call.callee(explicit), call.arguments()
    if (
        callee is None
        or arguments is None
        or not (call.keeps_the_result() and call.finds_no_other())
    ):
        return []
    if not callee:
        return [Edit(start, end, *arguments)] if arguments else _dropped(use, start, end)
    if arguments == given and not wrapper.receiver:
        return [Edit(start, opening, callee)]
    receiver = arguments.pop(0) + wrapper.access if wrapper.receiver else ""
    new = f"{receiver}{callee}({', '.join(arguments)})"
    return [] if _has_comments(use, end) else [Edit(start, end, new)]


def _dropped(use: Mention, start: int, end: int) -> list[Edit]:
    """Remove a statement that does nothing."""
    file = use.file
    semicolon = file.after(end)
    is_in_code = file.block_at(start).kind == "code" and not file.directive_at(start)
    if not is_in_code or file.code[semicolon : semicolon + 1] != ";":
        return []
    if (start, semicolon + 1) not in file.block_at(start).statements:
        return []
    Neighbours(file.scan, lambda _: []).prove(start, semicolon + 1)
    return cut(file, [(start, semicolon + 1)])


def _marked(code: str) -> str:
    return f"\0{code}\0"


def _expanded(view: CppView, wrapper: Wrapper, use: Mention) -> list[Edit]:
    """Do what the preprocessor would."""
    macro = wrapper.declaration
    if re.search(rf"\b({macro.name}|__LINE__|__FILE__)\b", macro.body):
        return []
    if wrapper.arguments is None:
        return [Edit(use.start, use.end, wrapper.callee)]
    given, end = _listed(use, use.end, "(")
    if given is None:
        return []
    if not (wrapper.callee or wrapper.arguments):
        return _dropped(use, use.start, end)
    # A wrapper expands its arguments before an inner macro can paste, quote or count them.
    inner_calls = re.findall(r"(?<![:.>])\b(\w+)\s*\(", macro.body)
    given_words = NAME.findall(use.file.scan.code[use.end : end])
    if all(any(map(view.pasting.may_be_macro, words)) for words in (inner_calls, given_words)):
        return []
    parameters = [p.replace("...", "__VA_ARGS__") for p in split_list(macro.parameters or "")]
    # `f((x))` keeps its inner parentheses if `f` may be a macro, or `x` may have an operator.
    is_simple = all(re.fullmatch(r"[a-z\d]\w*", each) for each in given)
    is_call = "::" in wrapper.callee or wrapper.receiver
    passed = wrapper.arguments
    if is_call or (is_simple and not re.match(r"decltype|__|$", wrapper.callee)):
        passed = [a[1:-1] if a[0] == "(" and a[1:-1] in parameters else a for a in passed]
    is_fixed = not re.search(rf"\b({'|'.join(parameters) or '(?!)'})\b", wrapper.callee)
    if passed == parameters and is_fixed and wrapper.callee and not wrapper.receiver:
        return [Edit(use.start, use.end, wrapper.callee)]
    if len(given) != len(parameters) or "." in (macro.parameters or "") or _has_comments(use, end):
        return []
    code = f"{wrapper.receiver}{wrapper.access}{wrapper.callee}({', '.join(passed)})"
    marked = substituted(code if wrapper.callee else passed[0], parameters, [*map(_marked, given)])
    new = marked.replace("\0", "")
    if _FUSED.search(marked):
        return []
    is_one_line = not (use.file.directive_at(use.start) and "\n" in new)
    return [Edit(use.start, end, _unbracketed(use, new))] if is_one_line else []


def _unbracketed(use: Mention, code: str) -> str:
    """`(x)` becomes `x`, unless it follows a word such as `if`, or `decltype` may see it."""
    before = use.file.token_before(use.start)
    is_needed = (before.isidentifier() and before != "return") or "decltype" in use.file.code
    return code if is_needed else re.sub(r"^\(([a-z\d]\w*)\)", r"\1", code)
