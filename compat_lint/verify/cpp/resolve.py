"""What a path such as `x.options().device` or `at::cuda::f` means at a place in a file."""

from functools import cache
from typing import NamedTuple

from compat_lint.index.cpp.brackets import split_list
from compat_lint.index.cpp.declarations import Block
from compat_lint.verify.cpp.file import File, type_in
from compat_lint.verify.cpp.layout import ANY_COUNT, POINTER, SMART_POINTERS, TYPE
from compat_lint.verify.cpp.lookup import Declarations, Matches, Scopes
from compat_lint.verify.cpp.syntax import PathStep, Token, Type

MAKERS = ("make_shared", "make_unique", "make_intrusive")
_CASTS = ("static_cast", "dynamic_cast", "reinterpret_cast", "const_cast")


class Entity(NamedTuple):
    """A type or a namespace, or a value of a class. The keys of `scopes` may end with POINTER."""

    scopes: Scopes = frozenset()
    is_type: bool = False
    unqualified: frozenset[str] = frozenset()  # it holds unless the project declares one of these

    def pointer(self) -> "Entity":
        scopes = frozenset((key + POINTER, within) for key, within in self.scopes)
        return self._replace(scopes=scopes)

    def instance(self) -> "Entity":
        return self._replace(is_type=False) if self.is_type else Entity()

    def searched_by(self, operator: str) -> Scopes:
        if self.is_type != (operator == "::"):
            return frozenset()
        return frozenset(
            (key.removesuffix(POINTER), within)
            for key, within in self.scopes
            if key.endswith(POINTER) == (operator == "->")
        )


class NameLookup(NamedTuple):
    found: Matches = Matches()
    unqualified: frozenset[str] = frozenset()
    # The last name and each owner that a release lacks, with the scopes that were searched for it.
    needed: tuple[tuple[str, frozenset[str]], ...] = ()


class PathResolver:
    """A name that the file declares is followed only if it is an alias, or has a plain type."""

    def __init__(self, file: File, index: Declarations) -> None:
        self.file = file
        self.code = file.code
        self.index = index
        self._declared = cache(self._meaning_of_declared)
        self.bases = cache(self._bases)
        self._used = cache(self._used_namespace)

    def lookup(self, steps: list[PathStep], offset: int) -> NameLookup:
        """Of the last step."""
        *owner_steps, last = steps
        if not owner_steps:
            return self._first(last, offset)
        owner, outer = self._evaluate(owner_steps, offset)
        if last.operator != "::":
            outer = NameLookup()  # a value's class is reported where it is named
        found = self.index.inside(outer.found, owner.searched_by(last.operator), last.name)
        needed = outer.needed if outer.found.absent else ()
        return NameLookup(found, owner.unqualified, (*needed, (last.name, found.searched)))

    def _is_rooted(self, step: PathStep) -> bool:
        return bool(step.operator) or step.name in self.index.recipe.namespaces

    def _first(self, step: PathStep, offset: int) -> NameLookup:
        if not (is_rooted := self._is_rooted(step)) and (declared := self._local(step, offset)):
            is_using = self.code.before(declared.start).text == "::"
            if is_using and self.file.is_compiled_with(offset, declared.start):
                return self.lookup(self.code.path_ending_at(declared.end), declared.start)
            return NameLookup()
        found = self.index.find(self.index.top if is_rooted else self.visible(offset), step.name)
        unqualified = frozenset(() if is_rooted else [step.name])
        return NameLookup(found, unqualified, ((step.name, found.searched),))

    def _local(self, step: PathStep, offset: int) -> Token | None:
        """To open one of the subject's namespaces declares nothing new."""
        declared = self.file.declaration_of(step.name, offset)
        if declared and self.file.opens_namespace(declared):
            outer = self.file.namespace_at(declared.start)
            return None if outer[:1] and outer[0] in self.index.recipe.namespaces else declared
        return declared

    def visible(self, offset: int) -> Scopes:
        """Where an unqualified name is looked for. A macro may be expanded anywhere."""
        scopes = set(self.index.top)
        if not self.file.macro_at(offset):
            namespace = self.file.namespace_at(offset)
            if namespace[:1] and namespace[0] in self.index.recipe.namespaces:
                for depth in range(len(namespace)):
                    scopes |= self.index.path(namespace[: depth + 1]).targets()
            for start, end in self.file.usings_at(offset):
                scopes |= self._used(start, end)
            for block in self.file.classes_around(offset):
                scopes |= self.bases(block).scopes
        return frozenset(scopes)

    def _used_namespace(self, start: int, end: int) -> Scopes:
        return self.of_type(self.code.type_ending_at(end), start).searched_by("::")

    def _bases(self, block: Block) -> Entity:
        found = [self.of_type(base, block.opening) for base in self.file.bases_of(block)]
        scopes = frozenset(scope for each in found for scope in each.searched_by("::"))
        return Entity(scopes, True, frozenset(word for each in found for word in each.unqualified))

    def of_type(self, named: Type, offset: int) -> Entity:
        meaning = self._evaluate(named.steps, offset)[0] if named.steps else Entity()
        if not meaning.is_type:
            return Entity()
        return meaning.pointer() if named.is_pointer else meaning

    def template_argument(self, step: PathStep, offset: int) -> Entity:
        return self.of_type(type_in(split_list(step.template)[0]), offset)

    def _evaluate(self, steps: list[PathStep], offset: int) -> tuple[Entity, NameLookup]:
        last = steps[-1]
        if last.template.strip() and last.name in (*SMART_POINTERS, *MAKERS, *_CASTS):
            inner = self.template_argument(last, offset)
            inner = inner if last.name in _CASTS else inner.pointer()
            return inner.instance() if last.is_called else inner, NameLookup()
        if not steps[1:] and not self._is_rooted(last) and (declared := self._local(last, offset)):
            is_sure = self.file.is_compiled_with(offset, declared.start)
            meaning = self._declared(declared) if is_sure else Entity()
            return meaning.instance() if last.is_called else meaning, NameLookup()
        lookup = self.lookup(steps, offset)
        entries = [entry for _, entry in lookup.found.entries]
        is_type = not last.is_called and any(entry.flags & TYPE for entry in entries)
        is_callable = all(entry.flags & (TYPE | ANY_COUNT) for entry in entries)
        if is_type or is_callable == last.is_called:
            return Entity(lookup.found.targets(), is_type, lookup.unqualified), lookup
        return Entity(), lookup

    def _meaning_of_declared(self, word: Token) -> Entity:
        code, offset = self.code, word.start
        previous, following = code.before(word.start).text, code.after(word.end)
        if previous == "::":
            return self._evaluate(code.path_ending_at(word.end), offset)[0]
        end = max(code.text.find(";", word.end), 0)
        if previous in ("using", "namespace"):
            return (
                self.of_type(code.type_ending_at(end), offset)
                if following.text == "="
                else Entity()
            )
        named = code.type_ending_at(word.start)
        if following.text == "[" or self.file.is_function(word) or not named.steps:
            return Entity()
        if named.steps[0].name == "auto":
            steps = code.path_ending_at(end)
            if (
                following.text == "="
                and steps
                and steps[0].start == code.after(following.end).start
            ):
                value = self._evaluate(steps, offset)[0]
                return Entity() if value.is_type else value
            return Entity()
        meaning = self.of_type(named, offset)
        return (
            meaning
            if "typedef" in self.file.statement_before(offset).split()
            else meaning.instance()
        )
