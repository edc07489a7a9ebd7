"""The names that a module of a release binds, and those of its classes."""

import ast
import re
from collections.abc import Collection, Sequence
from enum import IntEnum
from typing import NamedTuple

from compat_lint.index.python.scopes import (
    Function,
    blocks_of,
    bound_by,
    dotted_name,
    end_of,
    imported_as,
)
from compat_lint.source import Source
from compat_lint.verify.api import definitions
from compat_lint.verify.api.definitions import Field

EARLIER = "'"  # after a name, for what it meant before a class took it

_GLOBAL = re.compile(r"\n[ \t]+global +([\w, ]+)")
_QUOTED = re.compile(r"""["']([A-Za-z_]\w*)["']""")
_SETS_NAMES = re.compile(r"globals\(\)|sys\.modules\[")
# `self.x = Kind(`, `self.x: Kind =` and `self.x, self.y =`. The text spares a parse of each body.
_SETS_ATTRIBUTE = re.compile(
    r"self\.(\w+)(?=(?:: *([^=\n]+?)|(?:, *[\w.]+)*\)?) *=(?!=) *(?:([\w.]+)\(|(\w+) *\r?\n)?)"
)
_SETS_BY_NAME = re.compile(
    r"""(?:register_\w+\(|setattr(?:__)?\((?:\s*self,)?|__dict__\[)\s*["'](\w+)["']"""
)
_SETS_ANY = re.compile(r"setattr(?:__)?\(\s*self,\s*[^\s\"']|self\.__dict__\.update\((?!state)")


class When(IntEnum):
    """When a binding happens, from the most certain to the least."""

    ALWAYS = 0
    CONDITIONALLY = 1
    DECLARED = 2  # only in a stub or an annotation
    TYPE_CHECKING = 3


class Bound(NamedTuple):
    """`value` is a class's key, an imported name, or an expression such as `.nn.Module`."""

    when: When
    value: str = ""
    signature: str = ""
    is_method: bool = False
    result: str = ""  # an expression for the class of what it returns, or of what it holds

    @property
    def is_import(self) -> bool:
        return self.value[:1] not in ("", ".") and ":" not in self.value


class Table:
    """One module or class. `bases` are expressions, as in `Bound`."""

    def __init__(self) -> None:
        self.names: dict[str, Bound] = {}
        self.stars: list[Bound] = []
        self.bases: list[str] = []
        self.attributes: dict[str, str] = {}  # that methods set on `self`, each with its class
        self.sets_any = False  # a method sets attributes whose names it computes
        self.fields: list[Field] | None = None  # if they are the parameters of its constructor

    def bind(self, name: str, new: Bound) -> None:
        old = self.names.get(name)
        if old is None or new.when is When.ALWAYS or old.when >= When.DECLARED > new.when:
            self.names[name] = new
        elif new.when < When.DECLARED and new[1:] != old[1:]:
            self.names[name] = Bound(old.when)


class Outline:
    """`possible` are the names that a function may add to the module, or serve for it."""

    def __init__(
        self, name: str, path: str, source: Source, tree: ast.Module, always_true: Collection[str]
    ) -> None:
        self.always_true = always_true
        self.package = name if "/__init__." in path else name.rpartition(".")[0]
        self.is_stub = path.endswith(".pyi")
        self.tables = {name: Table()}
        self.listed: set[str] = set()  # in `__all__`
        self.lists_all = False  # `__all__` is one plain list
        self.forwards = False  # its `__getattr__` asks another object
        self._block(tree.body, name, When.DECLARED if self.is_stub else When.ALWAYS, source)
        text = source.text
        self.is_dynamic = "__getattr__" in self.tables[name].names or bool(_SETS_NAMES.search(text))
        self.possible = set(re.findall(r"\w+", " ".join(_GLOBAL.findall(text))))
        self.possible.update(_QUOTED.findall(text) if self.is_dynamic else ())
        self.lists_all &= len(re.findall(r"\n\s*__all__\b", f"\n{text}")) == 1

    def _block(self, nodes: Sequence[ast.stmt], key: str, when: When, source: Source) -> None:
        for node in nodes:
            if isinstance(node, ast.ClassDef):
                self._class(node, key, when, source)
                continue
            self._statement(node, key, when)
            if isinstance(node, Function):
                continue
            is_typing = isinstance(node, ast.If) and "TYPE_CHECKING" in dotted_name(node.test)
            for number, block in enumerate(blocks_of(node)):
                inner = When.CONDITIONALLY
                if is_typing:
                    inner = When.ALWAYS if number else When.TYPE_CHECKING
                elif isinstance(node, ast.If) and not number:
                    inner = When.ALWAYS if ast.unparse(node.test) in self.always_true else inner
                self._block(block, key, max(when, inner), source)

    def _statement(self, node: ast.stmt, key: str, when: When) -> None:
        table = self.tables[key]
        match node:
            case ast.Import(aliases):
                for alias in aliases:
                    module = alias.name if alias.asname else imported_as(alias)
                    table.bind(imported_as(alias), Bound(when, module.replace(".", "/")))
            case ast.ImportFrom(module, aliases, level):
                above = [self.package.rsplit(".", level - 1)[0]] if level else []
                origin = ".".join([*above, *filter(None, [module])]).replace(".", "/")
                for alias in aliases:
                    if alias.name == "*":
                        table.stars.append(Bound(when, origin))
                    else:
                        table.bind(imported_as(alias), Bound(when, f"{origin}.{alias.name}"))
            case ast.Delete() if when is When.ALWAYS:
                for name in bound_by(node):
                    table.names.pop(name, None)
            case ast.AnnAssign(ast.Name(name), annotation, None):
                table.bind(name, Bound(max(when, When.DECLARED), result=_class_in(annotation)))
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name):
                if not definitions.is_accessor(node):
                    table.bind(name, self._function(node, when, is_in_class=":" in key))
                if name == "__getattr__" and ":" not in key:
                    self.forwards |= "getattr(" in ast.unparse(node)
            case _:
                for name in bound_by(node):
                    table.bind(name, _assigned(node, when))
                    if name == "__all__" and ":" not in key:
                        self._list(node)

    def _function(self, node: Function, when: When, is_in_class: bool) -> Bound:
        """A stub's signature is left out, since stubs lag behind what they describe."""
        result = _class_in(node.returns) if isinstance(node, ast.FunctionDef) else ""
        decorators = definitions.decorators_of(node)
        if {"property", "cached_property"}.intersection(decorators):
            return Bound(when, result=result)
        signature = "" if self.is_stub else definitions.signature_of(node)
        is_method = not {"staticmethod", "classmethod"}.intersection(decorators)
        is_method &= not (is_in_class and node.name == "__new__")
        if not signature or "contextmanager" in decorators:
            result = ""
        return Bound(when, "", signature, is_method, result)

    def _class(self, node: ast.ClassDef, key: str, when: When, source: Source) -> None:
        inner = f"{key}{'.' if ':' in key else ':'}{node.name}"
        outer = self.tables[key]
        if earlier := outer.names.get(node.name):  # as in `class Layer(Layer)`
            outer.names[node.name + EARLIER] = earlier
        outer.bind(node.name, Bound(when, inner))
        table = self.tables.setdefault(inner, Table())
        metaclasses = [each.value for each in node.keywords if each.arg == "metaclass"]
        for base in (*node.bases, *metaclasses):
            spelt = _expression(base.value if isinstance(base, ast.Subscript) else base)
            table.bases.append(spelt + EARLIER if earlier and spelt == f".{node.name}" else spelt)
        self._block(node.body, inner, when if when is When.DECLARED else When.ALWAYS, source)
        if not self.is_stub:
            table.fields = definitions.fields_of(node)
        if table.fields is None and definitions.may_get_constructor(node):
            table.names.setdefault("__init__", Bound(When.DECLARED))
        end = end_of(node)[0]
        text = source.text[source.starts[node.lineno - 1] : source.starts[end - 1]]
        self._attributes(table, text + source.line(end) + "\n", node)

    def _attributes(self, table: Table, text: str, node: ast.ClassDef) -> None:
        """An attribute has a class if it is declared so, or if every assignment agrees on one."""
        parameters = definitions.constructor_annotations(node)
        declared: dict[str, str] = {}
        for name, annotation, callee, variable in _SETS_ATTRIBUTE.findall(text):
            kind = f".{callee}" if callee else _class_in(parameters.get(variable))
            if annotation:
                declared[name] = _class_in(ast.Constant(annotation))
            if variable == "None" and not annotation:
                table.attributes.setdefault(name, "None")
            elif table.attributes.get(name, "None") in ("None", kind):
                table.attributes[name] = kind
            else:
                table.attributes[name] = ""
        undecided = {name: "" for name, kind in table.attributes.items() if kind == "None"}
        table.attributes |= undecided | dict.fromkeys(_SETS_BY_NAME.findall(text), "") | declared
        table.sets_any |= bool(_SETS_ANY.search(text))

    def _list(self, node: ast.stmt) -> None:
        texts = (getattr(inner, "value", None) for inner in ast.walk(node))
        self.listed.update(text for text in texts if isinstance(text, str))
        items = getattr(getattr(node, "value", None), "elts", [node])
        self.lists_all = all(isinstance(item, ast.Constant) for item in items)


def _assigned(node: ast.stmt, when: When) -> Bound:
    match node:
        case ast.Assign([ast.Name(), *_], value):
            return Bound(when, _expression(value))
        case ast.AnnAssign(ast.Name(), annotation):
            return Bound(when, result=_class_in(annotation))
    return Bound(when)


def _class_in(annotation: ast.expr | None) -> str:
    declared = definitions.declared_class(annotation)
    return _expression(declared.node) if declared else ""


def _expression(node: ast.expr) -> str:
    name = dotted_name(node)
    return f".{name}" if name and name[0] != "." else ""
