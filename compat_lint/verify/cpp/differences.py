"""The uses in one file that fit one release and not another, whether or not it can reach them."""

import re
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Literal

from compat_lint.facts import Fact, Span
from compat_lint.index.cpp.brackets import closing, split_list
from compat_lint.index.cpp.declarations import MACRO_NAME, Block
from compat_lint.verify.cpp import layout
from compat_lint.verify.cpp.changes import ChangedWords
from compat_lint.verify.cpp.file import File
from compat_lint.verify.cpp.layout import ANY_COUNT, GLOBAL, MOST_ARGUMENTS, TYPE, taking
from compat_lint.verify.cpp.lookup import Declarations, Matches
from compat_lint.verify.cpp.resolve import MAKERS, NameLookup, PathResolver
from compat_lint.verify.cpp.syntax import PathStep, Token
from compat_lint.verify.releases import Releases

_OVERRIDE = re.compile(r"([^;{}=]*?)\b(?:override|final)\b")
_INCLUDE = re.compile(r'[<"]([\w./+-]+)[>"]')
_LIKE_A_VARIABLE = re.compile(r"[a-z][a-z\d_]*(?<!_)(?<!_t)")
_INTEGERS = re.compile(r"int|unsigned|long|short|size_t|u?int\d+_t|DeviceIndex")


class Difference(Fact, frozen=True):
    """`problem` completes a sentence that begins with the name. A missing name has none."""

    kind: Literal["missing", "call", "override"]
    name: str
    span: Span
    fitting: Releases
    unfit: Releases
    problem: str = ""
    needed: tuple[tuple[str, frozenset[str]], ...] = ()  # as in `NameLookup`
    unqualified: frozenset[str] = frozenset()
    macro: str = ""  # whose body it is in
    unfit_without_overloads: Releases = 0


class Differences:
    def __init__(self, file: File, index: Declarations, changes: ChangedWords) -> None:
        self.file = file
        self.code = file.code
        self.index = index
        self.changes = changes
        self.resolver = PathResolver(file, index)

    def of_headers(self) -> Iterator[Difference]:
        source = self.file.scan.source
        for directive, _ in self.file.scan.directives:
            match = _INCLUDE.match(source.text, directive.argument)
            if directive.keyword == "include" and match:
                found, span = self.index.header(match[1]), source.span(directive.hash, match.end())
                if found.present:
                    yield Difference("missing", f"<{match[1]}>", span, found.present, found.absent)

    def of_words(self, names: Collection[str], members: Collection[str]) -> Iterator[Difference]:
        """A word in a qualified name stands for the whole of it."""
        last_words: set[Token] = set()
        for word in {*names, *members}:
            for token in self.code.occurrences(word):
                operator = self.code.before(token.start).text
                if operator in (".", "->"):
                    is_suspect = word in members
                else:
                    is_suspect = word in names or operator == "::" or self._is_in_class(token)
                if is_suspect:
                    last_words.add(self.code.last_word_of(token))
        for token in sorted(last_words, key=lambda token: token.start):
            if steps := self.code.path_ending_at(token.end):
                yield from self._of_word(token, steps)

    def _of_word(self, token: Token, steps: list[PathStep]) -> Iterator[Difference]:
        if steps[1:] or steps[0].operator:
            if not self._is_no_use(token, steps[0]):
                yield from self._of_use(token, steps, is_bare=False)
            return
        found = self.index.find(self.resolver.visible(token.start), token.text)
        if not found.present and token.text not in self.file.imported:
            return
        if self.code.is_declared(token):
            yield from self._of_override(token)
        elif (
            not found.present
        ):  # a using-declaration brings it in, and is reported if it is missing
            yield from self._of_call(token, steps, self.resolver.lookup(steps, token.start))
        elif not (self._is_no_use(token, steps[0]) or self._is_ambiguous(token, found)):
            yield from self._of_use(token, steps, is_bare=True)

    def _is_in_class(self, token: Token) -> bool:
        """In one that has a base of the subject's."""
        return any(block.opening < token.start < block.closing for block in self._derived_classes)

    @cached_property
    def _derived_classes(self) -> list[Block]:
        classes = (block for block in self.file.structure.blocks if block.kind == "class")
        return [block for block in classes if self.resolver.bases(block).scopes]

    def _is_no_use(self, token: Token, first: PathStep) -> bool:
        """A name that a macro pastes or makes a string of, or a namespace that is being opened."""
        previous, following = self.code.before(first.start), self.code.after(token.end)
        if previous.text == "namespace":
            return self.code.before(previous.start).text != "using"
        return "#" in (previous.text, following.text)

    def _is_ambiguous(self, token: Token, found: Matches) -> bool:
        """A word by itself may be a variable that `is_declared` missed, or only a macro's text."""
        previous, following = self.code.before(token.start).text, self.code.after(token.end).text
        if following in ("(", "<"):
            return False
        if _LIKE_A_VARIABLE.fullmatch(token.text):
            return not following.isidentifier()
        # As in `CALL_DRIVER(cuMemCreate, ...)`, which loads the function by its name.
        is_value = not (found.counted or found.taking(TYPE))
        return not is_value and previous in ("(", ",") and following in (",", ")")

    def _of_use(self, token: Token, steps: list[PathStep], is_bare: bool) -> Iterator[Difference]:
        lookup = self.resolver.lookup(steps, token.start)
        found = lookup.found
        if not found.present or self._depends_on_build(found, token.text):
            return
        absent = found.absent
        if absent and is_bare and not self.index.is_class(found.entries[0][0]):
            # Its arguments, or a `using` in a header, may lead to a namesake elsewhere.
            absent &= self.changes.releases_without(token.text)
            absent = 0 if self.file.uses_std and found.entries[0][0] != GLOBAL else absent
        if absent:
            yield self._difference("missing", token, steps, lookup, found.present, absent)
        if not is_bare or found.entries[0][0] == GLOBAL or self.index.constructors(found).present:
            yield from self._of_call(token, steps, lookup)

    def _depends_on_build(self, found: Matches, word: str) -> bool:
        names = (layout.qualified(key, word) for key, _ in found.entries)
        return any(re.search(self.index.recipe.build_dependent, name) for name in names)

    def _of_call(
        self, token: Token, steps: list[PathStep], lookup: NameLookup
    ) -> Iterator[Difference]:
        constructors = self.index.constructors(lookup.found)
        found = constructors if constructors.present else lookup.found
        if not found.counted:
            return
        opening = self._opening_of_call(token, steps[0], bool(constructors.present))
        if opening is None or (arguments := self._arguments(opening)) is None:
            return
        count = len(arguments)
        is_open = any(map(self._may_be_several, arguments))
        counts = taking(count, MOST_ARGUMENTS if is_open else count)
        fitting = found.counted & found.taking(counts)
        unfit, in_c = found.counted & ~fitting, 0
        problem = f"does not take {count} argument{'' if count == 1 else 's'}"
        if self.index.recipe.overloads_in and found.entries[0][0] == GLOBAL:
            plain = self.index.find(self.index.top, layout.without_overloads(token.text))
            in_c = plain.counted & ~plain.taking(counts) if plain.taking(counts) else 0
            for position, argument in enumerate(arguments):
                strict = self.index.find(self.index.top, layout.needs_struct(token.text, position))
                refusing = strict.taking(taking(count, count))
                if refusing and not unfit and self._is_number(argument, token.start):
                    problem = f"takes a struct, not a number, as argument {position + 1}"
                    fitting, unfit, in_c = fitting & ~refusing, refusing, 0
        if fitting and (unfit or in_c):
            yield self._difference("call", token, steps, lookup, fitting, unfit, problem, in_c)

    def _opening_of_call(self, token: Token, first: PathStep, is_class: bool) -> int | None:
        """Also in `Class variable(...)` and `make_shared<Class>(...)`."""
        code, following = self.code, self.code.after_template(token)
        if is_class and following.text.isidentifier():
            variable, following = following, code.after(following.end)
            if self.file.is_function(variable):
                return None
        elif is_class and following.text == ">":
            bracket = code.before(first.start)
            if bracket.text != "<" or code.before(bracket.start).text not in MAKERS:
                return None
            following = code.after(following.end)
        if following.text != "(":
            return None
        is_function_type = code.after(closing(code.text, following.start) + 1).text in (">", "(")
        return None if is_class and is_function_type else following.start

    def _arguments(self, opening: int) -> list[str] | None:
        """None if they cannot be counted."""
        end = closing(self.code.text, opening)
        text = self.code.text[opening + 1 : end]
        if "..." in text or "__VA_" in text or self.file.scan.between(opening, end):
            return None
        brackets = re.sub(r"->|<<|\s[<>]=?\s|\s>>\s", "", text)
        return split_list(text) if brackets.count("<") == brackets.count(">") else None

    def _may_be_several(self, argument: str) -> bool:
        word = argument.partition("(")[0].strip()
        is_known = word == "NULL" or re.fullmatch(self.index.recipe.global_names, word)
        return bool(MACRO_NAME.fullmatch(word)) and not is_known

    def _is_number(self, argument: str, offset: int) -> bool:
        if not argument.isidentifier():
            return argument.isdigit()
        declared = self.file.declaration_of(argument, offset)
        if not (declared and self.file.is_compiled_with(offset, declared.start)):
            return argument == "cudaCpuDeviceId"
        steps = self.code.type_ending_at(declared.start).steps
        return bool(steps and _INTEGERS.fullmatch(steps[-1].name))

    def _of_override(self, token: Token) -> Iterator[Difference]:
        block, opening = self.file.structure.block_at(token.start), self.code.after(token.end)
        if block.kind != "class" or opening.text != "(":
            return
        tail = _OVERRIDE.match(self.code.text, end := closing(self.code.text, opening.start))
        parameters = self._arguments(opening.start)
        if not tail or parameters is None or self.file.scan.between(end, tail.end()):
            return
        bases, is_const = self.resolver.bases(block), bool(re.match(r"\)\s*const\b", tail[1]))
        named = self.index.find(bases.scopes, token.text)
        same, other = (
            self.index.find(bases.scopes, layout.virtual(token.text, is_const=each))
            for each in (is_const, not is_const)
        )
        count = 0 if parameters == ["void"] else len(parameters)
        is_open = any(map(self._may_be_several, parameters))
        if not (fitting := same.taking(ANY_COUNT if is_open else taking(count, count))):
            return
        lookup = NameLookup(named, bases.unqualified)
        steps = [PathStep("", token.text, token.start)]
        if named.absent:
            yield self._difference("missing", token, steps, lookup, fitting, named.absent)
        unfit = named.counted & (same.present | same.absent) & ~fitting
        counted = f"is not virtual with {count} parameter{'' if count == 1 else 's'}"
        for problem, where in (
            ("is not const" if is_const else "is const", other.taking(taking(count, count))),
            (counted, unfit),
        ):
            if where & unfit:
                yield self._difference(
                    "override", token, steps, lookup, fitting, where & unfit, problem
                )
                unfit &= ~where

    def _difference(
        self,
        kind: Literal["missing", "call", "override"],
        token: Token,
        steps: list[PathStep],
        lookup: NameLookup,
        fitting: Releases,
        unfit: Releases,
        problem: str = "",
        in_c: Releases = 0,
    ) -> Difference:
        """It goes by the name that the code spells, if that is a whole one."""
        is_qualified = all(step.operator == "::" for step in steps[1:])
        if is_qualified and steps[1:] and self.index.covers(steps[0].name):
            name = "::".join(step.name for step in steps)
        else:
            owner = max(lookup.found.entries, key=lambda each: each[1].releases)[0]
            name = layout.qualified(owner, token.text)
        start = steps[0].start if is_qualified else token.start
        span, macro = self.file.scan.source.span(start, token.end), self.file.macro_at(token.start)
        return Difference(
            kind,
            name,
            span,
            fitting,
            unfit,
            problem,
            lookup.needed,
            lookup.unqualified,
            macro.name if macro else "",
            in_c,
        )
