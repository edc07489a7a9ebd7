"""Modules and their scopes: which statements bind which names."""

import ast
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from compat_lint.facts import Span
from compat_lint.source import Source

Position = tuple[int, int]  # a line, and a column in UTF-8 bytes as `ast` counts it
Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef
Import = ast.Import | ast.ImportFrom
Located = ast.stmt | ast.expr | ast.excepthandler | ast.arg | ast.alias
_SIMPLE = frozenset(
    (ast.Assign, ast.AnnAssign, ast.AugAssign, ast.Expr, ast.Return, ast.ImportFrom)
)
END: Position = (1 << 60, 0)

MUTATORS = frozenset((
    "append", "extend", "add", "update", "insert", "pop", "remove", "discard", "clear", "sort",
    "reverse", "setdefault",
))  # fmt: skip


def start_of(node: Located) -> Position:
    """Where a node begins, its decorators included."""
    if decorators := getattr(node, "decorator_list", None):
        return decorators[0].lineno, node.col_offset
    return node.lineno, node.col_offset


def end_of(node: Located) -> Position:
    return node.end_lineno or 0, node.end_col_offset or 0


def blocks_of(node: ast.stmt) -> Iterator[list[ast.stmt]]:
    """The blocks of a compound statement, in order."""
    if not (body := getattr(node, "body", None)) and type(node) is not ast.Match:
        return
    if body:
        yield body
    for clause in getattr(node, "handlers", None) or getattr(node, "cases", ()):
        yield clause.body
    for field in ("orelse", "finalbody"):
        if block := getattr(node, field, None):
            yield block


def statements_in(block: Sequence[ast.stmt]) -> Iterator[ast.stmt]:
    """Every statement of one scope, in order."""
    stack = list(reversed(block))
    while stack:
        node = stack.pop()
        yield node
        if type(node) not in _SIMPLE and not isinstance(node, Definition):
            for inner in reversed(list(blocks_of(node))):
                stack += reversed(inner)


def children_of(node: ast.AST) -> list[ast.AST]:
    """As `ast.iter_child_nodes`, but quicker."""
    found: list[ast.AST] = []
    for field in node._fields:
        value = getattr(node, field, None)
        if type(value) is list:
            found += [item for item in value if isinstance(item, ast.AST)]
        elif isinstance(value, ast.AST):
            found.append(value)
    return found


def walk(node: ast.AST) -> list[ast.AST]:
    """As `ast.walk`, but quicker."""
    found = [node]
    for each in found:
        found += children_of(each)
    return found


def head_of(node: ast.stmt) -> Iterator[ast.AST]:
    """The parts of a statement that are not in its blocks."""
    if isinstance(node, Function):  # whose body may not have been parsed yet
        types = getattr(node, "type_params", ())
        yield from filter(None, (node.args, *node.decorator_list, node.returns, *types))
        return
    for child in children_of(node):
        if isinstance(child, ast.ExceptHandler | ast.match_case):
            yield from (n for n in ast.iter_child_nodes(child) if not isinstance(n, ast.stmt))
        elif not isinstance(child, ast.stmt):
            yield child


def imported_as(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def target_names(target: ast.AST | None) -> Iterator[str]:
    """The names that an assignment changes: `x[0] = 1` changes `x`."""
    if isinstance(target, ast.Name):
        yield target.id
    elif isinstance(target, ast.Starred | ast.Subscript):
        yield from target_names(target.value)
    elif isinstance(target, ast.Tuple | ast.List):
        for element in target.elts:
            yield from target_names(element)


def targets_of(node: ast.stmt) -> Sequence[ast.expr | None]:
    if isinstance(node, ast.Assign | ast.Delete):
        return node.targets
    if isinstance(node, ast.AugAssign | ast.For | ast.AsyncFor | ast.AnnAssign):
        return [node.target]
    if isinstance(node, ast.With | ast.AsyncWith):
        return [item.optional_vars for item in node.items]
    return ()


def assigned_value(node: ast.stmt) -> ast.expr | None:
    match node:
        case ast.Assign([ast.Name()], value) | ast.AnnAssign(ast.Name(), _, ast.expr() as value):
            return value
    return None


def mutated_by(node: ast.stmt) -> str | None:
    """The name in a statement such as `parts.append(x)`."""
    match node:
        case ast.Expr(ast.Call(ast.Attribute(ast.Name(name), method))):
            return name if method in MUTATORS else None
    return None


def walruses_in(node: ast.stmt) -> list[ast.NamedExpr]:
    return [n for part in head_of(node) for n in ast.walk(part) if isinstance(n, ast.NamedExpr)]


def bound_by(node: ast.stmt) -> Iterator[str]:
    """The names that a statement's head binds or changes, `:=` aside."""
    if type(node) is ast.Assign:
        for each in node.targets:
            yield from target_names(each)
    elif isinstance(node, Definition):
        yield node.name
    elif isinstance(node, Import):
        yield from map(imported_as, node.names)
    elif isinstance(node, ast.Match):
        for pattern in (n for case in node.cases for n in ast.walk(case.pattern)):
            if name := getattr(pattern, "name", None) or getattr(pattern, "rest", None):
                yield name
    elif name := mutated_by(node):
        yield name
    else:
        yield from (handler.name for handler in getattr(node, "handlers", ()) if handler.name)
        for target in targets_of(node):
            yield from target_names(target)


def parameters_of(args: ast.arguments) -> list[str]:
    everything = (*args.posonlyargs, *args.args, args.vararg, *args.kwonlyargs, args.kwarg)
    return [arg.arg for arg in everything if arg]


def defaults_of(args: ast.arguments) -> dict[str, ast.expr]:
    positional = zip(reversed(args.posonlyargs + args.args), reversed(args.defaults), strict=False)
    named = zip(args.kwonlyargs, args.kw_defaults, strict=True)
    return {arg.arg: default for arg, default in (*positional, *named) if default}


def dotted_name(node: ast.expr) -> str:
    """`a.b.c` as text, or as much of its end as is plain names."""
    if isinstance(node, ast.Attribute):
        return f"{dotted_name(node.value)}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


class Module:
    def __init__(self, path: str, source: Source, tree: ast.Module) -> None:
        self.path = path
        self.source = source
        self.tree = tree
        self.scope = Scope(self, self.tree, None)
        self._walruses = [source.line_at(match.start()) for match in re.finditer(":=", source.text)]

    def release(self) -> None:
        """Break the cycles, so that the tree is freed at once. The module is of no use after."""
        scopes = [self.scope]
        for scope in scopes:
            scopes += scope.children.values()
            vars(scope).clear()
        vars(self).clear()

    def has_walrus(self, node: ast.stmt) -> bool:
        """Whether `:=` may stand in a statement, judged by its text alone."""
        if not self._walruses:
            return False
        index = bisect_left(self._walruses, start_of(node)[0])
        return index < len(self._walruses) and self._walruses[index] <= end_of(node)[0]

    def column(self, line: int, offset: int) -> int:
        if self.source.text.isascii() or (text := self.source.line(line)).isascii():
            return 1 + offset
        return 1 + len(text.encode()[:offset].decode(errors="ignore"))

    def span(self, first: Located, last: Located | None = None) -> Span:
        start, end = start_of(first), end_of(last or first)
        return Span(start[0], self.column(*start), end[0], self.column(*end))

    def position(self, offset: int) -> Position:
        line = self.source.line_at(offset)
        return line, len(self.source.text[self.source.starts[line - 1] : offset].encode())

    def positions_of(self, words: Iterable[str]) -> list[Position]:
        """Where these stand as whole words, in order."""
        present = (re.escape(word) for word in words if word in self.source.text)
        patterns = (re.compile(rf"{word}\b(?<!\w{word})") for word in present)
        matches = (match for pattern in patterns for match in pattern.finditer(self.source.text))
        return sorted(self.position(match.start()) for match in matches)

    def statements_at(self, positions: Sequence[Position]) -> Iterator[tuple[ast.stmt, "Scope"]]:
        """The statements that hold one of the positions, outer ones first.

        The positions may be added to on the way.
        """
        stack = [(holding(self.tree.body, positions), self.scope)]
        while stack:
            nodes, scope = stack[-1]
            if not (node := next(nodes, None)):
                stack.pop()
                continue
            yield node, scope
            if blocks := list(blocks_of(node)):
                inner = scope.child(node) if isinstance(node, Definition) else scope
                stack += [(holding(block, positions), inner) for block in reversed(blocks)]

    @cached_property
    def outer_writes(self) -> dict[str, list[tuple["Scope", ast.stmt]]]:
        """Bindings of names that their function declares `global` or `nonlocal`."""
        writes: dict[str, list[tuple[Scope, ast.stmt]]] = {}
        matches = (m for pattern in _DECLARES for m in pattern.finditer(self.source.text))
        lines = {self.source.line_at(match.start()) for match in matches}
        for scope in {self.scope.innermost(line): None for line in sorted(lines)}:
            for name in scope.declared if scope.parent else ():
                writes.setdefault(name, []).extend((scope, s) for s in scope.bindings.get(name, ()))
        return writes


# A pattern that begins with a literal is searched for much faster than a choice.
_DECLARES = [
    re.compile(rf"{word}\b[ \t]*(\\|\w+[ \t]*([,;#\\\r\n]|$))") for word in ("global", "nonlocal")
]


class Scope:
    def __init__(
        self, module: Module, node: ast.Module | Definition, parent: "Scope | None"
    ) -> None:
        self.module = module
        self.node = node
        self.parent = parent
        self.is_function = isinstance(node, Function)
        self.in_function: bool = self.is_function or bool(parent and parent.in_function)
        self.parameters = parameters_of(node.args) if isinstance(node, Function) else []
        self.children: dict[ast.AST, Scope] = {}

    def child(self, node: Definition) -> "Scope":
        if node not in self.children:
            self.children[node] = Scope(self.module, node, self)
        return self.children[node]

    def innermost(self, line: int) -> "Scope":
        for node in self.statements:
            if isinstance(node, Definition) and node.lineno <= line <= end_of(node)[0]:
                return self.child(node).innermost(line)
        return self

    @cached_property
    def statements(self) -> list[ast.stmt]:
        return list(statements_in(self.node.body))

    @cached_property
    def bindings(self) -> dict[str, list[ast.stmt]]:
        """A star import is under the name `*`."""
        found: dict[str, list[ast.stmt]] = {}
        for node in self.statements:
            names = list(bound_by(node))
            if self.module.has_walrus(node):
                names += [walrus.target.id for walrus in walruses_in(node)]
            for name in names:
                found.setdefault(name, []).append(node)
        return found

    @cached_property
    def declared(self) -> dict[str, type]:
        """The names in `global` and `nonlocal` statements."""
        declarations = (n for n in self.statements if isinstance(n, ast.Global | ast.Nonlocal))
        return {name: type(node) for node in declarations for name in node.names}

    def walk(self, block: Sequence[ast.stmt] | None = None) -> Iterator[tuple[ast.stmt, "Scope"]]:
        """The statements at every depth, in order, each with the scope that it stands in."""
        stack = [(node, self) for node in reversed(self.node.body if block is None else block)]
        while stack:
            node, scope = stack.pop()
            yield node, scope
            inner = scope.child(node) if isinstance(node, Definition) else scope
            stack += reversed([(n, inner) for block in blocks_of(node) for n in block])

    def nested(self, name: str = "") -> Iterator[tuple[str, "Scope"]]:
        """This scope and all inside it, by qualified name."""
        yield name, self
        for node in self.statements:
            if isinstance(node, Definition):
                yield from self.child(node).nested(f"{name}.{node.name}".lstrip("."))

    def block_of(self, node: ast.stmt) -> list[ast.stmt]:
        """The statements beside one of its own, that one included."""
        nested = (block for outer in self.statements for block in blocks_of(outer))
        return next(block for block in (self.node.body, *nested) if node in block)

    def home_of(self, name: str) -> "Scope":
        """The scope in which a name that is read here is looked up."""
        if self.declared.get(name) is ast.Global:
            return self.module.scope
        home = self
        while home.parent and not (home.owns(name) and (home is self or home.is_function)):
            home = home.parent
        return home

    def owns(self, name: str) -> bool:
        """Changing a container in place does not make its name local."""
        if name in self.parameters:
            return True
        if name not in self.bindings or (self.parent and name in self.declared):
            return False
        return any(
            mutated_by(node) != name
            and not any(isinstance(t, ast.Subscript) for t in targets_of(node))
            for node in self.bindings[name]
        )


def holding(block: Sequence[ast.stmt], positions: Sequence[Position]) -> Iterator[ast.stmt]:
    """The statements of a block that hold one of the positions, which are in order."""
    index = 0
    while index < len(block):
        if (first := bisect_left(positions, start_of(block[index]))) == len(positions):
            return
        index = bisect_right(block, positions[first], index + 1, key=start_of)
        if positions[first] < end_of(block[index - 1]):
            yield block[index - 1]


def any_within(positions: Sequence[Position], node: Located) -> bool:
    index = bisect_left(positions, start_of(node))
    return index < len(positions) and positions[index] < end_of(node)
