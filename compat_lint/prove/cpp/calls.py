"""A call may skip a wrapper if the same arguments reach the same callee, converted alike."""

import re
from collections.abc import Sequence

from compat_lint.index.cpp.brackets import closing, split_list
from compat_lint.index.cpp.declarations import MACRO_NAME, Declaration, spelling
from compat_lint.index.cpp.definitions import names_in
from compat_lint.index.cpp.includes import is_outside, is_standard
from compat_lint.index.cpp.mentions import Mention, Mentions
from compat_lint.prove.cpp.lookup import ROOTS
from compat_lint.prove.cpp.types import (
    SCALAR,
    initialised,
    parameter_types,
    type_of,
    unqualified,
)
from compat_lint.prove.cpp.wrappers import Wrapper, substituted

_FORWARD = re.compile(r"std::forward<(\w+)>\((\w+)\)(\.\.\.)?")
_PLAIN = re.compile(r"-?[\w:.]+")  # a name or a literal, which can be evaluated at any time
_FACTORY = re.compile(r"(std|c10)::make_(intrusive|shared|unique|optional|pair|tuple)\b")


def _targets(mentions: Mentions, wrapper: Wrapper) -> list[Declaration] | None:
    """The functions that the project declares under the callee's name; None if that is unclear."""
    *qualifier, name = wrapper.callee.partition("<")[0].lstrip(":").split("::")
    found = []
    for path in mentions.holding(name, mentions.below([wrapper.path])):
        file = mentions.file(path)
        for each in file.declarations:
            if each.name == name and each != wrapper.declaration and each.block.kind != "code":
                namespace = each.block.namespace
                is_named = [*namespace[len(namespace) - len(qualifier) :]] == qualifier
                if wrapper.receiver or not is_named or file.is_conditional(each.start):
                    return None
                found.append(each)
    return found


class Call:
    """One call of a wrapper that is a function. `end` is the offset after its `)`."""

    def __init__(
        self, mentions: Mentions, wrapper: Wrapper, use: Mention, given: Sequence[str], end: int
    ) -> None:
        self.mentions = mentions
        self.wrapper = wrapper
        self.function = wrapper.declaration
        self.use = use
        self.given = given
        self.span = use.start - len(use.qualifier), end
        self.parameters = wrapper.parameters
        self.type_parameters = wrapper.type_parameters
        self.types = parameter_types(self.function)
        targets = _targets(mentions, wrapper) if wrapper.callee else []
        signatures = {(d.template, d.type, *parameter_types(d)) for d in targets or ()}
        self.is_outside = targets == []
        self.target = targets[0] if targets and len(signatures) == 1 else None

    @property
    def is_statement(self) -> bool:
        """Alone, or as the whole body of an `if` or `else`."""
        file, (start, end) = self.use.file, self.span
        block = file.block_at(start)
        first = next((a for a, b in block.statements if b == file.after(end) + 1), None)
        if first is None or block.kind != "code":
            return False
        head = re.sub(r"^else\b", "", file.code[first:start]).strip()
        return not head or (
            bool(re.match(r"if\s*\(", head)) and closing(head, head.index("(")) == len(head) - 1
        )

    def finds_no_other(self) -> bool:
        """A global wrapper may overload a function from outside, as one `atomicAdd` does others."""
        name, home = self.function.name, self.function.block.namespace
        if (home and home[-1] not in ROOTS | {""}) or "compat" in name.lower():
            return True
        if [*map(self._known_type, self.given)] == [*map(unqualified, self.types)]:
            return True
        headers = self.mentions.includes.whole(self.use.path).possibly
        is_closed = self.use.path.endswith((".cpp", ".cc")) and not any(
            is_outside(each) and not is_standard(each) and not each.endswith("/version.h>")
            for each in headers
        )
        return is_closed and not home and not name.isalpha()  # unlike `abs` or `round`

    def keeps_the_result(self) -> bool:
        """The wrapper converts the result to its own type, and `auto` copies it."""
        type, target = spelling(self.function.type), self.target
        copy, returns = (
            initialised(self.use.file, *self.span),
            "return" in names_in(self.function.body),
        )
        if not self.wrapper.callee and self.wrapper.arguments:
            typed = type_of(self.use.file, self.given[0], self.use.start) if self.given else None
            is_same = typed and self.types == [type] == [unqualified(typed.type)]
            is_value = typed and (copy or typed.kind != "variable")
            return bool(is_same and is_value and SCALAR.fullmatch(type))
        if self.is_statement:  # `Guard(x);` would declare x
            return bool(
                target
                or not returns
                or len(self.wrapper.arguments or ()) != 1
                or self.wrapper.receiver
            )
        if not (returns and self.wrapper.callee):
            return False
        if target and re.search(r"=[^,]*[({]", target.parameters or ""):
            return False  # a default argument's temporary would live longer
        if type == "auto":
            is_copy = target and not re.search(r"&|decltype", target.type)
            return bool(copy or is_copy or _FACTORY.match(self.wrapper.callee))
        if target and not target.template and spelling(target.type) == type:
            return self._is_portable(type, target)
        return type == "decltype ( auto )" or (
            copy == type and bool("::" in type or SCALAR.fullmatch(type))
        )

    def _is_portable(self, type: str, target: Declaration) -> bool:
        """Whether a type's name means the same beside the wrapper and beside its target."""
        is_built_in = SCALAR.fullmatch(unqualified(type).rstrip("* ").removeprefix("const "))
        return bool(
            is_built_in
            or "::" in type
            or target.block.namespace in ((), self.function.block.namespace)
        )

    def arguments(self) -> list[str] | None:
        """The receiver, if any, and then the arguments of the direct call; None without a proof."""
        passed = [*filter(None, [self.wrapper.receiver]), *(self.wrapper.arguments or ())]
        given, is_pack = list(self.given), "." in "".join(self.types[-1:])
        fixed = len(self.parameters) - 1
        if is_pack:
            given[fixed:] = [", ".join(given[fixed:])]
        if len(given) != len(self.parameters) or "=" in (self.function.parameters or ""):
            return None
        found, order, is_alone = [], [], not self.wrapper.receiver
        for position, text in enumerate(passed):
            forward = _FORWARD.fullmatch(text)
            name = forward[2] if forward else text
            if name not in self.parameters:
                if not _PLAIN.fullmatch(text) or not names_in(text).isdisjoint(self.parameters):
                    return None
                is_alone = is_alone and bool(re.fullmatch(r"-?\d.*|true|false|nullptr", text))
                found.append(text)
                continue
            index = self.parameters.index(name)
            if not self._converts_alike(index, given[index], position, forward):
                return None
            order.append(index)
            found += self.given[index:] if is_pack and index == fixed else [given[index]]
        dropped = [index for index in range(len(given)) if index not in order]
        is_in_order = is_alone and order == list(range(len(given)))
        is_sure = is_in_order or all(map(_PLAIN.fullmatch, self.given))
        converts_nothing = all(
            self._known_type(given[i]) == unqualified(self.types[i]) for i in dropped
        )
        copies_nothing = all(map(self._is_trivial, dropped))
        return found if is_sure and converts_nothing and copies_nothing else None

    def _known_type(self, text: str) -> str:
        typed = type_of(self.use.file, text, self.use.start)
        return unqualified(typed.type) if typed else ""

    def _is_trivial(self, index: int) -> bool:
        """Whether a parameter is bound without a constructor."""
        type = self.types[index]
        return type.endswith(" &") or bool(SCALAR.fullmatch(unqualified(type)))

    def _converts_alike(
        self, index: int, text: str, position: int, forward: re.Match[str] | None
    ) -> bool:
        type, target = self.types[index], self.target
        if forward:  # a literal 0 could become a null pointer, once it is no longer a variable
            is_perfect = forward[1] in self.type_parameters and type.startswith(f"{forward[1]} &&")
            return is_perfect and {"0", "NULL"}.isdisjoint(split_list(text))
        if not self._is_trivial(index) or text.startswith("{"):
            return False
        if not self.wrapper.callee or (
            position == 0 and self.wrapper.access == "->" and type[-1] == "*"
        ):
            return self._known_type(text) == unqualified(type)
        if target:
            is_same = parameter_types(target)[position : position + 1] == [type]
            is_alike = spelling(target.template) == spelling(self.function.template)
            return is_same and is_alike and self._is_portable(type, target)
        # An unknown callee must get just what the parameter was: it may be overloaded on `const`,
        # or change a copy through a reference.
        typed = type_of(self.use.file, text, self.use.start)
        if not (self.is_outside and typed and typed.kind == "variable"):
            return False
        return typed.type == (type[:-2] if type.endswith(" &") else f"const {unqualified(type)}")

    def callee(self, explicit: Sequence[str]) -> str | None:
        """With the call's template arguments in place of the wrapper's template parameters."""
        callee, named = self.wrapper.callee, self.type_parameters[: len(explicit)]
        name, bracket, rest = callee.partition("<")
        free = names_in(
            " ".join(
                [rest, *(a for a in self.wrapper.arguments or () if not _FORWARD.fullmatch(a))]
            )
        )
        deduced = names_in(" ".join(self.types))
        is_bound = len(named) == len(explicit) and free & {*self.type_parameters} == {*named}
        if (
            not is_bound
            or deduced & {*named}
            or names_in(name) & {*self.type_parameters, *self.parameters}
        ):
            return None
        if MACRO_NAME.fullmatch(name) or (bracket and self.wrapper.receiver):
            return None
        return name + bracket + substituted(rest, named, explicit)
