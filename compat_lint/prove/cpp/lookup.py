"""A wrapper's code may move to its use if each name means the same in both places."""

import re

from compat_lint.index.cpp.declarations import Declaration
from compat_lint.index.cpp.mentions import Mention, Mentions
from compat_lint.prove.cpp.types import may_declare
from compat_lint.prove.cpp.wrappers import Wrapper

# The namespaces whose members the project does not show.
ROOTS = frozenset(("std", "at", "c10", "torch", "caffe2", "paddle", "phi", "cub", "thrust"))
_NAME = re.compile(r"(?<![\w.:])(?<!->)(?:::)?[A-Za-z_]\w*(?:::\w+)*")
_BUILT_IN = re.compile(
    r"true|false|nullptr|const|void|bool|char|short|int|long|unsigned|float|double"
    r"|u?int\d+_t|size_t"
)


def is_use(mention: Mention, wrapper: Declaration) -> bool:
    """Whether a mention finds the wrapper, given that nothing else has its name."""
    home, here = wrapper.block.namespace, mention.file.block_at(mention.start).namespace
    spelt = tuple(re.findall(r"\w+", mention.qualifier))
    used = [(*re.findall(r"\w+", name), *spelt) for name in _used_namespaces(mention)]
    starts = (here[:end] for end in range(len(here) + 1))
    return any((*start, *rest) == home for start in starts for rest in (spelt, *used))


def _used_namespaces(mention: Mention) -> list[str]:
    return re.findall(r"\busing\s+namespace\s+([\w:]+)", mention.file.code[: mention.start])


def _opens_any(mentions: Mentions, path: str) -> bool:
    """Whether a file, or one that it includes, has a `using namespace`."""
    holders = mentions.holding("using", mentions.below([path]))
    return any(re.search(r"\busing\s+namespace\b", mentions.file(each).code) for each in holders)


def means_the_same(mentions: Mentions, found: Wrapper, use: Mention) -> bool:
    path, wrapper = found.path, found.declaration
    code = " ".join([found.access + found.callee, *(found.arguments or ())])
    own = {*found.parameters, *found.type_parameters, "std::forward"}
    home, here = wrapper.block.namespace, use.file.block_at(use.start).namespace
    is_opened = _opens_any(mentions, path) or any("compat" not in n for n in _used_namespaces(use))
    is_foreign = is_opened or not ROOTS.isdisjoint({*home} ^ {*here})
    for name in (name for name in {*_NAME.findall(code)} - own if not _BUILT_IN.fullmatch(name)):
        first, *rest = name.split("::")
        if first and is_foreign and first not in ROOTS:
            return False
        if not all(
            _is_seen_alike(mentions, path, wrapper, use, each, name) for each in [first, *rest]
        ):
            return False
    return True


def _is_seen_alike(
    mentions: Mentions, path: str, wrapper: Declaration, use: Mention, word: str, name: str
) -> bool:
    """Whether both places see the same declarations of one word of a qualified name."""
    if not word:
        return True
    is_first, is_last = name.split("::")[0] == word, name.split("::")[-1] == word
    places = wrapper.block.namespace, use.file.block_at(use.start).namespace
    earlier = mentions.below([path])
    for each in mentions.of(word, mentions.below([use.path])):
        file, directive = each.file, each.file.directive_at(each.start)
        if directive and re.match(rf"{word}\b", directive.text):  # a macro
            return False
        if directive or each.is_member or each.is_in(path, wrapper):
            continue
        block, start = file.block_at(each.start), each.start - len(each.qualifier)
        before, is_qualifier = file.token_before(start), file.code.startswith("::", each.end)
        if before == "namespace":
            namespace = (*block.namespace, *re.findall(r"\w+", each.qualifier))
        elif (before == "using" and not is_qualifier) or (
            not (is_qualifier or each.qualifier) and may_declare(file, each.start, each.end)
        ):
            namespace = block.namespace
        else:
            continue
        namespace = tuple(filter(None, namespace))
        is_later = each.path not in earlier or (each.path == path and each.start > wrapper.start)
        if block.kind == "namespace" and is_last and is_later:  # an overload
            return False
        sees = {place[: len(namespace)] == namespace for place in places}
        if is_first and (len(sees) > 1 or (True not in sees and _opens_any(mentions, use.path))):
            return False
        is_inherited = block.kind == "class" and use.file.may_be_in_class(use.start)
        is_local = each.path == use.path and (is_later or block.kind != "namespace")
        if is_first and (is_inherited or (is_local and before != "namespace")):
            return False
    return True
