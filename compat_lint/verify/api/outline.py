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
    imported_as,
)

_GLOBAL = re.compile(r"\n[ \t]+global +([\w, ]+)")
_QUOTED = re.compile(r"""["']([A-Za-z_]\w*)["']""")
_SETS_NAMES = re.compile(r"globals\(\)|sys\.modules\[")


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


class Table:
    """One module or class. `bases` are expressions, as in `Bound`."""

    def __init__(self) -> None:
        self.names: dict[str, Bound] = {}
        self.stars: list[Bound] = []
        self.bases: list[str] = []

    def bind(self, name: str, new: Bound) -> None:
        old = self.names.get(name)
        if old is None or new.when is When.ALWAYS or old.when >= When.DECLARED > new.when:
            self.names[name] = new
        elif new.when < When.DECLARED and new.value != old.value:
            self.names[name] = Bound(old.when)


class Outline:
    """`possible` are the names that a function may add to the module, or serve for it."""

    def __init__(
        self, name: str, path: str, text: str, tree: ast.Module, always_true: Collection[str]
    ) -> None:
        self.always_true = always_true
        self.package = name if "/__init__." in path else name.rpartition(".")[0]
        self.tables = {name: Table()}
        self.listed: set[str] = set()  # in `__all__`
        self.lists_all = False  # `__all__` is one plain list
        self.forwards = False  # its `__getattr__` asks another object
        self._block(tree.body, name, When.DECLARED if path.endswith(".pyi") else When.ALWAYS)
        self.is_dynamic = "__getattr__" in self.tables[name].names or bool(_SETS_NAMES.search(text))
        self.possible = set(re.findall(r"\w+", " ".join(_GLOBAL.findall(text))))
        self.possible.update(_QUOTED.findall(text) if self.is_dynamic else ())
        self.lists_all &= len(re.findall(r"\n\s*__all__\b", f"\n{text}")) == 1

    def _block(self, nodes: Sequence[ast.stmt], key: str, when: When) -> None:
        for node in nodes:
            self._statement(node, key, when)
            if isinstance(node, Function | ast.ClassDef):
                continue
            is_typing = isinstance(node, ast.If) and "TYPE_CHECKING" in dotted_name(node.test)
            for number, block in enumerate(blocks_of(node)):
                inner = When.CONDITIONALLY
                if is_typing:
                    inner = When.ALWAYS if number else When.TYPE_CHECKING
                elif isinstance(node, ast.If) and not number:
                    inner = When.ALWAYS if ast.unparse(node.test) in self.always_true else inner
                self._block(block, key, max(when, inner))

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
            case ast.ClassDef(name, bases, keywords):
                bases = [*bases, *(each.value for each in keywords if each.arg == "metaclass")]
                inner = f"{key}{'.' if ':' in key else ':'}{name}"
                table.bind(name, Bound(when, inner))
                generics = (
                    base.value if isinstance(base, ast.Subscript) else base for base in bases
                )
                self.tables.setdefault(inner, Table()).bases += map(_expression, generics)
                self._block(node.body, inner, when if when is When.DECLARED else When.ALWAYS)
            case ast.Delete() if when is When.ALWAYS:
                for name in bound_by(node):
                    table.names.pop(name, None)
            case ast.AnnAssign(ast.Name(name), _, None):
                table.bind(name, Bound(max(when, When.DECLARED)))
            case _:
                is_alias = isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name)
                value = _expression(node.value) if isinstance(node, ast.Assign) and is_alias else ""
                for name in bound_by(node):
                    table.bind(name, Bound(when, value))
                    if ":" not in key:
                        self._special(name, node)

    def _special(self, name: str, node: ast.stmt) -> None:
        if name == "__getattr__":
            self.forwards |= "getattr(" in ast.unparse(node)
        elif name == "__all__":
            texts = (getattr(inner, "value", None) for inner in ast.walk(node))
            self.listed.update(text for text in texts if isinstance(text, str))
            items = getattr(getattr(node, "value", None), "elts", [node])
            self.lists_all = all(isinstance(item, ast.Constant) for item in items)


def _expression(node: ast.expr) -> str:
    name = dotted_name(node)
    return f".{name}" if name and name[0] != "." else ""
