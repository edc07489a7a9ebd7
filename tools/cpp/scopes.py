"""The scopes of one release and their members, from clang's syntax tree."""

import re
from collections import defaultdict
from functools import cache
from pathlib import Path

from clang.cindex import Cursor, Type, TypeKind
from clang.cindex import CursorKind as Kind

from compat_lint.index.cpp.definitions import DEFINE
from compat_lint.verify.api.store import OPEN, PRESENT, SELF, Member, Release
from compat_lint.verify.cpp.layout import (
    ANY_COUNT,
    CLASS,
    CONSTRUCTOR,
    GLOBAL,
    MACRO,
    MOST_ARGUMENTS,
    POINTER,
    SMART_POINTERS,
    TYPE,
    last_name,
    needs_struct,
    qualified,
    taking,
    virtual,
    without_overloads,
)
from tools.cpp.compiler import LIBRARY, Compiled
from tools.cpp.unseen import add_possible_members

_RENAMES = re.compile(r"(?:__CUDA\w+\()?(\w+)\)?")  # perhaps with a suffix for per-thread streams
_CLASSES = {
    Kind.CLASS_DECL,
    Kind.STRUCT_DECL,
    Kind.UNION_DECL,
    Kind.ENUM_DECL,
    Kind.CLASS_TEMPLATE,
    Kind.CLASS_TEMPLATE_PARTIAL_SPECIALIZATION,
}
_FUNCTIONS = {Kind.FUNCTION_DECL, Kind.FUNCTION_TEMPLATE, Kind.CXX_METHOD, Kind.CONSTRUCTOR}
_ALIASES = {Kind.TYPEDEF_DECL, Kind.TYPE_ALIAS_DECL}
_NO_MEMBERS = {
    Kind.TEMPLATE_TYPE_PARAMETER,
    Kind.TEMPLATE_NON_TYPE_PARAMETER,
    Kind.TEMPLATE_TEMPLATE_PARAMETER,
}


class ScopeReader:
    def __init__(self, compiled: Compiled) -> None:
        self.compiled = compiled
        self.recipe = compiled.recipe
        self.scopes: Release = defaultdict(dict)
        self._unseen: set[str] = set()  # with the names of friends
        self._keys: dict[bytes, str] = {}
        self._unseen_in = cache(compiled.unseen_words)
        # The counts of each overload of a C function, and the positions at which it takes a struct.
        self._overloads: dict[str, list[tuple[int, set[int]]]] = defaultdict(list)
        self._renamed: dict[str, str] = {}  # as by `#define cuCtxCreate cuCtxCreate_v4`

    def release(self) -> Release:
        self._open(GLOBAL)
        self._visit_children(self.compiled.unit.cursor)
        for name in self._overloads:
            self._note_structs(name)
        names = self.scopes[GLOBAL]
        for name, other in self._renamed.items():
            if other in names:
                names[name] = names[other]
        for file in self.compiled.unseen:
            self._unseen.update(self.compiled.unseen_words(file))
        headers = map(Path, self.compiled.files)
        add_possible_members(self.scopes, self._unseen, headers, self.recipe)
        return self.scopes

    def _is_own(self, key: str) -> bool:
        first = key.partition("::")[0]
        return first in self.recipe.namespaces or bool(
            re.fullmatch(self.recipe.global_names, first)
        )

    def _key(self, scope: Cursor) -> str:
        """The members of an unnamed namespace, struct or union are found in the scope around it."""
        if scope is None or scope.kind == Kind.TRANSLATION_UNIT:
            return GLOBAL
        if (identity := bytes(scope)) not in self._keys:
            around, name = self._key(scope.semantic_parent), scope.spelling
            is_through = not name or LIBRARY.clang_Cursor_isAnonymousRecordDecl(scope)
            name = name if name.isidentifier() else "(unnamed)"
            self._keys[identity] = around if is_through else qualified(around, name)
        return self._keys[identity]

    def _target(self, kind: Type) -> str:
        kind = kind.get_canonical()
        if kind.kind in (TypeKind.LVALUEREFERENCE, TypeKind.RVALUEREFERENCE):
            kind = kind.get_pointee()
        declared = kind.get_declaration()
        if kind.kind == TypeKind.POINTER:
            inner = self._target(kind.get_pointee())
        elif declared.kind not in _CLASSES:
            return ""
        elif declared.spelling in SMART_POINTERS and kind.get_num_template_arguments() > 0:
            inner = self._target(kind.get_template_argument_type(0))
        else:
            return key if self._is_own(key := self._key(declared)) else ""
        return inner + POINTER if inner and not inner.endswith(POINTER) else ""

    def _add(self, key: str, name: str, flags: int, target: str = "") -> None:
        """Overloads become one member, which has a target only if they agree on it."""
        if not self._is_own(key or name.partition(" ")[0]):
            return
        old = self.scopes[key].get(name, Member(0, target))
        agreed = target if old.target == target else ""
        self.scopes[key][name] = Member(old.flags | flags | PRESENT, agreed)

    def _open(self, key: str, flags: int = 0, further: str = "") -> None:
        """Note that a scope's members are known, and one more scope in which to look for them."""
        old = self.scopes[key].get(SELF, Member(PRESENT))
        listed = " ".join(sorted({*old.target.split(), *further.split()}))
        self.scopes[key][SELF] = Member(old.flags | flags, listed)

    def _visit_children(self, parent: Cursor) -> None:
        key = self._key(parent)
        for cursor in parent.get_children():
            kind = cursor.kind
            if kind == Kind.MACRO_DEFINITION:
                self._macro(cursor)
            elif kind == Kind.LINKAGE_SPEC:
                self._visit_children(cursor)
            elif kind == Kind.CXX_BASE_SPECIFIER:
                self._base(key, cursor)
            elif kind == Kind.FRIEND_DECL:
                self._unseen.update(each.spelling for each in cursor.get_children())
            elif kind == Kind.USING_DIRECTIVE and key:
                self._open(key, further=self._namespace_in(cursor))
            elif kind.is_declaration() and kind not in _NO_MEMBERS:
                self._visit(cursor)

    def _visit(self, cursor: Cursor) -> None:
        key, name, kind = self._key(cursor.semantic_parent), cursor.spelling, cursor.kind
        if not key and kind != Kind.ENUM_DECL and not self._is_own(name):
            return
        if kind == Kind.USING_DECLARATION:
            self._using(key, cursor)
        elif name.isidentifier() or kind == Kind.CONSTRUCTOR:
            self._declare(key, name, cursor)
        elif kind == Kind.FUNCTION_TEMPLATE and re.match(r"(?!operator)\w+<", name):
            self._declare(key, name.partition("<")[0], cursor)  # a constructor, as `Ref<T>`
        if kind == Kind.NAMESPACE:
            self._open(self._key(cursor))
            if LIBRARY.clang_Cursor_isInlineNamespace(cursor):
                self._open(key, further=self._key(cursor))
            self._visit_children(cursor)
        elif kind in _CLASSES and cursor.is_definition():
            self._class(cursor)

    def _declare(self, key: str, name: str, cursor: Cursor) -> None:
        kind = cursor.kind
        if kind in _FUNCTIONS:
            self._function(key, name, cursor)
        elif kind in _CLASSES or kind == Kind.NAMESPACE:
            self._add(key, name, TYPE, self._key(cursor))
        elif kind in _ALIASES:
            self._add(key, name, TYPE, self._target(cursor.underlying_typedef_type))
        elif kind == Kind.NAMESPACE_ALIAS:
            self._add(key, name, TYPE, self._namespace_in(cursor))
        elif kind in (Kind.VAR_DECL, Kind.FIELD_DECL):
            self._add(key, name, 0, self._target(cursor.type))
        else:
            self._add(key, name, TYPE if kind == Kind.TYPE_ALIAS_TEMPLATE_DECL else 0)

    def _namespace_in(self, cursor: Cursor) -> str:
        """What a `using namespace` or a namespace alias names."""
        named = [each.referenced for each in cursor.get_children()]
        if named and named[-1].kind == Kind.NAMESPACE_ALIAS:
            return self._namespace_in(named[-1])
        return self._key(named[-1]) if named else ""

    def _using(self, key: str, cursor: Cursor) -> None:
        name, overloads = cursor.spelling, cursor.referenced
        count = LIBRARY.clang_getNumOverloadedDecls(overloads) if overloads else 0
        if cursor.semantic_parent.kind in _CLASSES:
            self._add(key, CONSTRUCTOR, ANY_COUNT)  # it may inherit them
        if name.isidentifier() and not count:
            self._add(key, name, ANY_COUNT)
        elif name.isidentifier():
            for number in range(count):
                self._declare(key, name, LIBRARY.clang_getOverloadedDecl(overloads, number))

    def _function(self, key: str, name: str, cursor: Cursor) -> None:
        parameters = _parameters(cursor)
        flags, file = _counts(cursor, parameters), cursor.location.file.name
        if LIBRARY.clang_isInvalidDeclaration(cursor) or name in self._unseen_in(file):
            flags = ANY_COUNT
        is_constructor = cursor.kind == Kind.CONSTRUCTOR or (
            name == last_name(key) and cursor.semantic_parent.kind in _CLASSES
        )
        if is_constructor:
            self._add(key, CONSTRUCTOR, flags | taking(1, 1))  # it may be copied
            return
        self._add(key, name, flags, self._target(cursor.result_type))
        if cursor.kind == Kind.CXX_METHOD and cursor.is_virtual_method():
            member = virtual(name, is_const=cursor.is_const_method())
            self._add(key, member, taking(len(parameters), len(parameters)))
        if not key and self.recipe.overloads_in:
            self._overloads[name].append(
                (flags, {n for n, p in enumerate(parameters) if _is_plain_struct(p.type)})
            )
            if not file.endswith(f"/{self.recipe.overloads_in}"):
                self._add(key, without_overloads(name), flags)

    def _note_structs(self, name: str) -> None:
        overloads = self._overloads[name]
        for position in set[int]().union(*(structs for _, structs in overloads)):
            refusing = accepting = 0
            for flags, structs in overloads:
                if position in structs:
                    refusing |= flags
                else:
                    accepting |= flags
            self._add(GLOBAL, needs_struct(name, position), refusing & ~accepting)

    def _class(self, cursor: Cursor) -> None:
        key, extent = self._key(cursor), cursor.extent
        if cursor.kind == Kind.ENUM_DECL and not cursor.is_scoped_enum():
            for value in cursor.get_children():
                if value.kind == Kind.ENUM_CONSTANT_DECL:
                    self._add(self._key(cursor.semantic_parent), value.spelling, 0)
        if not self._is_own(key):
            return
        self._open(key, CLASS | (OPEN if LIBRARY.clang_isInvalidDeclaration(cursor) else 0))
        self._visit_children(cursor)
        members, offsets = self.scopes[key], (extent.start.offset, extent.end.offset)
        for word in self.compiled.unseen_words(extent.start.file.name, offsets):
            name = CONSTRUCTOR if word == cursor.spelling else word
            old = members.get(name, Member(0))
            members[name] = old._replace(flags=old.flags | ANY_COUNT if old.flags else 0)

    def _base(self, key: str, cursor: Cursor) -> None:
        if base := self._target(cursor.type).removesuffix(POINTER):
            self._open(key, further=base)
        elif "enable_shared_from_this" in cursor.type.spelling:
            self.scopes[key] |= dict.fromkeys(
                ("shared_from_this", "weak_from_this"), Member(PRESENT)
            )
        else:
            self._open(key, OPEN)

    def _macro(self, cursor: Cursor) -> None:
        if not (self._is_own(name := cursor.spelling) and (file := cursor.location.file)):
            return
        text = self.compiled.code_of(file.name)[
            cursor.extent.start.offset : cursor.extent.end.offset
        ]
        head = DEFINE.match(text)
        assert head
        self._add(GLOBAL, name, MACRO | ANY_COUNT)
        if head[2] is None and (other := _RENAMES.fullmatch(text, head.end())):
            self._renamed[name] = other[1]


def _parameters(function: Cursor) -> list[Cursor]:
    return [each for each in function.get_children() if each.kind == Kind.PARM_DECL]


def _is_plain_struct(kind: Type) -> bool:
    """Without a constructor, nothing converts to it."""
    kind = kind.get_canonical()
    members = kind.get_declaration().get_children()
    return kind.kind == TypeKind.RECORD and all(each.kind not in _FUNCTIONS for each in members)


def _counts(function: Cursor, parameters: list[Cursor]) -> int:
    least = len(parameters)
    most = MOST_ARGUMENTS if LIBRARY.clang_Cursor_isVariadic(function) else least
    for parameter in reversed(parameters):
        text = LIBRARY.clang_getCursorPrettyPrinted(parameter, None)
        if "..." in text:
            most = MOST_ARGUMENTS
        if " = " not in text and "..." not in text:
            break
        least -= 1
    return taking(least, most)
