"""Rewrite all the uses of one wrapper or alias, with the imports that they need, or none."""

import ast
import builtins
import posixpath
from collections import defaultdict
from collections.abc import Iterable, Sequence

from compat_lint.evaluate.values import Ref
from compat_lint.index.python.parse import hidden_names
from compat_lint.index.python.resolver import Global
from compat_lint.index.python.scopes import Import, Module, Scope, imported_as, walk
from compat_lint.index.python.users import Use
from compat_lint.model.changes import Changes
from compat_lint.prove.python.targets import (
    require_lasting,
    require_no_state,
    require_own,
    require_unpatched,
    require_unset,
)
from compat_lint.prove.python.wrappers import Wrapper, bind
from compat_lint.prune.fixes.python.cleanup.view import Spot, View, code_of, enclosed, start_in
from compat_lint.refusals import Obstacle, RefusedError


class Inliner:
    """`plan` raises `RefusedError` unless every use can be rewritten."""

    def __init__(self, view: View, name: Global, definition: ast.stmt) -> None:
        self.view = view
        self.name = name
        self.definition = definition
        self.home = view.modules.load(name.path)
        is_function = isinstance(definition, ast.FunctionDef)
        self.inner = (
            self.home.scope.child(definition)
            if isinstance(definition, ast.FunctionDef)
            else self.home.scope
        )
        self.wrapper = Wrapper.of(self.inner) if is_function else None
        self.changes: dict[str, Changes] = defaultdict(Changes)
        self.loading = view.loading()
        self._imports: list[tuple[Scope, ast.stmt, str]] = []  # each with the statement beside it
        self._borrowed: list[tuple[Module, str]] = []  # names that the users already have

    def plan(self, uses: Iterable[Use]) -> None:
        if self.wrapper:
            require_unpatched(self.view.users, self.wrapper)
        else:
            require_lasting(self.view.users, self.home, self.name.name)
        found = {use.reference.node: use.reference for use in uses if use.reference}
        for node, reference in found.items():
            if isinstance(node, ast.ImportFrom) and isinstance(self.definition, Import):
                self._redirect(node, reference.scope)
            elif isinstance(node, ast.Attribute) or (
                isinstance(node, ast.Name) and not isinstance(self.definition, Import)
            ):
                self._use(Spot.of(reference.scope.module, node))
        require_own(self.view.users, self._borrowed)  # a test may mock `user.torch`
        self._place_imports()

    def _refuse(self) -> RefusedError:
        return RefusedError(Obstacle.NOT_REWRITTEN)

    def _redirect(self, node: ast.ImportFrom, scope: Scope) -> None:
        """Take an imported name from where the alias took it."""
        module = scope.module
        if self.view.modules.imported_from(node, module.path).file != self.home.path:
            return
        assert isinstance(self.definition, Import)
        for alias in node.names:
            if alias.name == "*" or (
                alias.name == self.name.name and not _has_own_line(module, node)
            ):
                raise self._refuse()
            if alias.name == self.name.name:
                code = self._import(self.definition, self.name.name, imported_as(alias), module)
                instead = self.loading.loaded_by(self.definition, self.home.path)
                self.loading.prove(scope, node, imported_as(alias), False, instead)
                self.changes[module.path].imports[start_in(module, node)].add(imported_as(alias))
                self._imports.append((scope, node, code))

    def _use(self, spot: Spot) -> None:
        module, node, wrapper = spot.module, spot.node, self.wrapper
        targets = self.view.resolver.resolve(node, spot.scope)
        if isinstance(self.definition, Import):
            if not isinstance(node, ast.Attribute) or node.attr != self.name.name:
                return
            owners = self.view.resolver.resolve(node.value, spot.scope)
            if [getattr(owner, "file", None) for owner in owners] == [self.home.path]:
                self._supply(self.name.name, spot)
                self.changes[module.path].expressions[module.span(node)] = self.name.name
            return
        if set(targets) != {self.name} or _is_shadowed(spot, _root(node)):
            raise self._refuse()
        call = spot.parents[node]
        if not wrapper:
            value = vars(self.definition)["value"]
            if getattr(call, "func", None) is not node and not spot.is_decorator:
                require_no_state(self.view.resolver, value, self.home.scope)
            self._supply(_root(value), spot)
            self.changes[module.path].expressions[module.span(node)] = ast.unparse(value)
        elif spot.is_decorator and wrapper.is_identity:
            self.changes[module.path].items.add(module.span(node))
        elif isinstance(call, ast.Call) and call.func is node:
            self._call(wrapper, call, spot)
        else:
            raise self._refuse()

    def _call(self, wrapper: Wrapper, call: ast.Call, spot: Spot) -> None:
        module, arguments = spot.module, bind(wrapper, call)
        is_statement = isinstance(spot.parents[call], ast.Expr)
        if arguments is None or not (wrapper.returns or is_statement):
            raise self._refuse()
        if "#" in code_of(module, call) or _is_in_text(spot):
            raise self._refuse()
        if any(isinstance(node, ast.Call) and node is not call for node in ast.walk(call)):
            # The callee is now looked up before the arguments are evaluated.
            require_unset(self.view.users, wrapper.result, self.inner)
        if not wrapper.result:
            self.changes[module.path].statements.add(start_in(module, spot.statement))
            return
        for name in sorted(wrapper.free_names()):
            self._supply(name, spot)
        codes = {
            name: [_argument(self._owner(n, module), n) for n in nodes]
            for name, nodes in arguments.items()
        }
        code = _filled(wrapper.result, wrapper, codes, self.home)
        if wrapper.is_identity and _is_idle(spot, call, code):
            self.changes[module.path].statements.add(start_in(module, spot.statement))
        else:
            self.changes[module.path].expressions[module.span(call)] = code

    def _owner(self, node: ast.AST, user: Module) -> Module:
        """A default value stands in the wrapper's file."""
        return self.home if node in ast.walk(self.definition) else user

    def _supply(self, name: str, spot: Spot) -> None:
        """See to it that a name means at a use what it means in the wrapper."""
        view, module = self.view, spot.module
        theirs, ours = self.inner.home_of(name), spot.scope.home_of(name)
        origin, present = (view.modules.bindings(scope, name) for scope in (theirs, ours))
        if _is_shadowed(spot, name) or name in ours.parameters or name in module.outer_writes:
            raise self._refuse()
        if ours is theirs:
            return
        if not (origin or present) and hasattr(builtins, name):
            if view.modules.submodule(Ref("", module.path), name).file:
                raise self._refuse()
            self._borrowed.append((module, name))
            return
        imports = [node for node in origin if isinstance(node, Import) and node in theirs.node.body]
        if not origin or imports != origin or any(a.name == "*" for n in imports for a in n.names):
            raise self._refuse()
        codes = [self._import(node, name, name, module) for node in imports]
        anchor = self._anchor(spot) if not theirs.parent else self._lazy_anchor(spot, imports)
        home = spot.scope if theirs.parent else spot.scope.home_of(_root(spot.node))
        if present:
            meanings = (repr(view.resolver.resolve(ast.Name(name), s)[:1]) for s in (theirs, ours))
            is_sure = all(isinstance(n, Import) and n in ours.node.body for n in present)
            is_ready = present[0].lineno < spot.node.lineno
            own = {
                self._import(n, name, name, module, module)
                for n in present
                if isinstance(n, Import)
            }
            is_plain = all(" as " not in c and c.startswith("import ") for c in (*codes, *own))
            if not (
                is_sure and is_ready and len(set(meanings)) == 1 and (is_plain or len(own) == 1)
            ):
                raise self._refuse()
            self._borrowed += [] if ours.parent else [(module, name)]
            codes = [code for code in codes if is_plain and "." in code and code not in own]
            if codes and ours is not home:
                raise self._refuse()  # the import would bind the name in a second scope
        elif module.positions_of([name]) and name in _names_in(module):
            raise self._refuse()
        elif not theirs.parent:
            self._require_vacant(name, codes, module)
        self._imports += [(home, anchor, code) for code in codes]

    def _require_vacant(self, name: str, codes: list[str], module: Module) -> None:
        """A new name must hide no submodule, and nothing in a module that takes all of ours."""
        modules = self.view.modules
        is_itself = any(
            modules.absolute(c.split()[1], module.path).file == module.path for c in codes
        )
        if is_itself or modules.submodule(Ref("", module.path), name).file:
            raise self._refuse()
        (uses,) = self.view.users.of([Global(module.path, name)]).values()
        for taker in (modules.load(use.path) for use in uses if use.is_star):
            own = {ast.unparse(node) for node in taker.scope.bindings.get(name, ())}
            if name in _names_in(taker) and own != set(codes):
                raise self._refuse()

    def _anchor(self, spot: Spot) -> ast.stmt:
        """The import by which a use gets the wrapper."""
        root = _root(spot.node)
        nodes = self.view.modules.bindings(spot.scope.home_of(root), root)
        if (
            not nodes
            or not isinstance(nodes[0], Import)
            or nodes[1:]
            or not _has_own_line(spot.module, nodes[0])
        ):
            raise self._refuse()
        return nodes[0]

    def _lazy_anchor(self, spot: Spot, imports: Sequence[Import]) -> ast.stmt:
        """The statement of a use, if the use is the first thing that it is sure to do.

        The imports then run before the arguments, so only one of the two may have effects.
        """
        statement, call = spot.statement, spot.parents[spot.node]
        given = (
            n.value if isinstance(n, ast.keyword | ast.Starred) else n
            for n in ast.iter_child_nodes(call)
        )
        if any(self.loading.has_effects(node, self.home.path) for node in imports) and not all(
            self.view.is_inert(n, spot.scope) for n in given if isinstance(n, ast.expr)
        ):
            raise self._refuse()
        is_whole = (
            isinstance(statement, ast.Expr | ast.Assign | ast.AnnAssign | ast.Return)
            and statement.value is call
        )
        if not (is_whole and _has_own_line(spot.module, statement)) or isinstance(
            spot.scope.node, ast.ClassDef
        ):
            raise self._refuse()
        return statement

    def _place_imports(self) -> None:
        """Each once, and after any set-up that it came after in the wrapper's module."""
        placed: list[tuple[list[ast.stmt], str]] = []
        for scope, anchor, code in sorted(self._imports, key=lambda each: each[1].lineno):
            reached = (n for block, same in placed if same == code for n in block)
            if any(anchor in ast.walk(node) and node in scope.statements for node in reached):
                continue
            module, block = scope.module, scope.block_of(anchor)
            placed.append((block[block.index(anchor) :], code))
            is_late = isinstance(anchor, Import) and self.loading.has_effects(anchor, module.path)
            changes = self.changes[module.path]
            (changes.appended if is_late else changes.inserted)[start_in(module, anchor)] += [code]

    def _import(
        self, node: Import, name: str, bound: str, user: Module, home: Module | None = None
    ) -> str:
        """The part of an import that binds a name, as another module has to spell it."""
        aliases = [alias for alias in node.names if imported_as(alias) == name]
        if len(aliases) != 1:
            raise self._refuse()
        alias, path = aliases[0], (home or self.home).path
        is_package = isinstance(node, ast.Import) and not alias.asname
        if is_package and bound != name and "." in alias.name:
            raise self._refuse()
        rename = f" as {bound}" if bound != (name if is_package else alias.name) else ""
        if isinstance(node, ast.Import):
            return f"import {alias.name}{rename}"
        source = node.module or ""
        if node.level:
            if self.view.modules.top_package(path) != self.view.modules.top_package(user.path):
                raise self._refuse()
            target = "/".join([*path.split("/")[: -node.level], *filter(None, source.split("."))])
            parts = posixpath.relpath(target or ".", posixpath.dirname(user.path) or ".").split("/")
            source = "." * (1 + parts.count("..")) + ".".join(p for p in parts if p.strip("."))
        return f"from {source} import {alias.name}{rename}"


def _root(node: ast.expr) -> str:
    return _root(node.value) if isinstance(node, ast.Attribute) else getattr(node, "id", "")


def _names_in(module: Module) -> set[str]:
    """Whatever a module reads or binds, in any scope."""
    scopes = [scope for _, scope in module.scope.nested()]
    return {
        *(node.id for node in walk(module.tree) if isinstance(node, ast.Name)),
        *hidden_names(module.tree),
        *(name for s in scopes for name in (*s.bindings, *s.parameters)),
    }


def _is_shadowed(spot: Spot, name: str) -> bool:
    """Whether a lambda or a comprehension in the statement binds a name."""
    bound = (
        n
        for n in spot.parents
        if isinstance(n, ast.arg) or isinstance(getattr(n, "ctx", None), ast.Store)
    )
    is_nested = any(isinstance(node, ast.Lambda | ast.comprehension) for node in spot.parents)
    return is_nested and any(name in (getattr(n, "arg", ""), getattr(n, "id", "")) for n in bound)


def _is_idle(spot: Spot, call: ast.Call, name: str) -> bool:
    """Whether a statement would become `x` or `x = x`, for a variable of its function."""
    is_local = spot.scope.is_function and spot.scope.owns(name)
    match spot.parents[call]:
        case ast.Assign([ast.Name(target)]):
            return is_local and target == name
        case parent:
            return is_local and isinstance(parent, ast.Expr)


def _is_in_text(spot: Spot) -> bool:
    return any(isinstance(n, ast.JoinedStr) and spot.node in ast.walk(n) for n in spot.parents)


def _has_own_line(module: Module, node: ast.stmt) -> bool:
    return not module.source.line(node.lineno)[
        : module.column(node.lineno, node.col_offset) - 1
    ].strip()


def _argument(module: Module, node: ast.expr | ast.keyword) -> str:
    if isinstance(node, ast.keyword):
        return (f"{node.arg}=" if node.arg else "**") + _argument(module, node.value)
    if isinstance(node, ast.Starred):
        return f"*{_argument(module, node.value)}"
    code = code_of(module, node)
    return f"({code})" if isinstance(node, ast.NamedExpr | ast.Yield | ast.YieldFrom) else code


def _filled(
    node: ast.expr,
    wrapper: Wrapper,
    codes: dict[str, list[str]],
    home: Module,
    is_item: bool = False,
) -> str:
    """A wrapper's expression on one line, with the arguments in place of its parameters."""
    signature = wrapper.function.args
    packed = {arg.arg for arg in (signature.vararg, signature.kwarg) if arg}

    def items(nodes: Iterable[ast.expr | ast.keyword]) -> list[str]:
        found = []
        for item in nodes:
            star = (
                "*"
                if isinstance(item, ast.Starred)
                else "**"
                if isinstance(item, ast.keyword) and not item.arg
                else ""
            )
            value = item.value if isinstance(item, ast.Starred | ast.keyword) else item
            own = signature.vararg if star == "*" else signature.kwarg
            if star and own and getattr(value, "id", "") == own.arg:
                found += codes[own.arg]
            else:
                prefix = star or (f"{item.arg}=" if isinstance(item, ast.keyword) else "")
                found.append(prefix + _filled(value, wrapper, codes, home, is_item=not star))
        return found

    match node:
        case ast.Name(name) if name in packed:
            raise RefusedError(Obstacle.NOT_REWRITTEN)
        case ast.Name(name) if name in codes:
            (code,) = codes[name]
            is_primary = isinstance(
                ast.parse(f"({code})", mode="eval").body,
                ast.Name | ast.Attribute | ast.Call | ast.Subscript,
            )
            return code if is_item or (is_primary and enclosed(code) == code) else f"({code})"
        case ast.Attribute(owner, name):
            return f"{_filled(owner, wrapper, codes, home)}.{name}"
        case ast.Call(callee, args, keywords):
            return (
                f"{_filled(callee, wrapper, codes, home)}({', '.join(items([*args, *keywords]))})"
            )
        case ast.List(elements):
            return f"[{', '.join(items(elements))}]"
        case ast.Tuple(elements):
            found = items(elements)
            return f"({', '.join(found)}{',' * (len(found) == 1)})"
    return enclosed(code_of(home, node))
