"""The code in one file that can change the bindings that proofs rest on."""

import ast
import re
from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from compat_lint.errors import UnreadableError
from compat_lint.facts import Binding, Patch
from compat_lint.index.python.reach import is_in_a_test, reach_in_test, reach_of
from compat_lint.index.python.references import ANY, Access, Reference, References
from compat_lint.index.python.resolver import Resolver
from compat_lint.index.python.scopes import Module, Scope, start_of
from compat_lint.index.python.search import stem_of
from compat_lint.refusals import Obstacle, Refusal

_SETS = (Obstacle.PATCHED, Obstacle.COMPUTED)


def patches_in(
    resolver: Resolver,
    path: str,
    bindings: Sequence[Binding],
    excludes: Callable[[ast.expr, Scope, str], bool],
    is_thorough: bool,
) -> Iterator[Patch]:
    """`excludes` says whether a computed key is sure not to be a name."""
    if resolver.modules.is_sphinx_setup(path):
        bindings = [b for b in bindings if b.path]  # it mocks outside packages
    words = {word for b in bindings for word in (*b.name.split(".")[-2:], stem_of(b.path))}
    try:
        module = resolver.modules.load(path)
        references = References(resolver, module, words - {""})
        resolver.modules.require_parsed(module, words)
    except UnreadableError as error:
        data = resolver.modules.workspace.data(path) or b""
        for binding in [b for b in bindings if b.name.encode() in data] or bindings:
            yield Patch(binding, Refusal(Obstacle.UNREADABLE_USER, binding.name, path, error.line))
        return
    for binding in bindings:
        dotted = resolver.modules.dotted(binding.path) if binding.path else ""
        for found in references.found:
            obstacle = _obstacle(found, binding, dotted, references)
            if obstacle in _SETS and _is_offered(module, found, binding, is_thorough):
                continue
            if obstacle and not (found.key and excludes(found.key, found.scope, binding.name)):
                refusal = Refusal(obstacle, binding.name, path, found.node.lineno)
                patch = Patch(binding, refusal)
                if is_thorough and obstacle in _SETS and is_in_a_test(module, found.node):
                    reach = reach_in_test(resolver, module, found.node)
                    patch = replace(patch, reach=reach, answer=_answer(found.node))
                elif not binding.path:
                    patch = replace(patch, reach=reach_of(resolver, module, found.node))
                yield patch
                if patch == Patch(binding, refusal):
                    break


def _is_offered(module: Module, found: Reference, binding: Binding, is_thorough: bool) -> bool:
    """Whether a name is only handed on: in `__all__`, to an alias, or to a decorator."""
    if found.scope.parent:
        return False
    match list(module.statements_at([start_of(found.node)]))[-1][0]:
        case ast.Assign([ast.Name("__all__")], ast.List(items) | ast.Tuple(items)):
            return found.node in items
        case _ if not is_thorough:
            return False
        case ast.Assign([ast.Name(alias)], ast.Name() | ast.Attribute() as value):
            is_harmless = module.path.endswith("__init__.py") or _only_gives_members(module, alias)
            return found.node is value and is_harmless
        case ast.FunctionDef(name, decorator_list=decorators) if name != binding.name:
            calls = (node for node in decorators if isinstance(node, ast.Call))
            return any(call.args == [found.node] and not call.keywords for call in calls)
    return False


def _only_gives_members(module: Module, alias: str) -> bool:
    """Whether a variable is used only as in `alias.name`, and never as in `alias.__dict__`."""
    return not re.search(rf"\b{alias}\b(?! = |\.[A-Za-z])", module.source.text)


def _answer(node: ast.expr | ast.stmt) -> bool | None:
    """The result in `setattr(m, "at_least", lambda _: True)` or `return_value=True`."""
    if not isinstance(node, ast.Call):
        return None
    if any(keyword.arg in ("side_effect", "wraps") for keyword in node.keywords):
        return None
    arguments = (*node.args, *(keyword.value for keyword in node.keywords))
    given = [each.body for each in arguments if isinstance(each, ast.Lambda)]
    given += [keyword.value for keyword in node.keywords if keyword.arg == "return_value"]
    match given:
        case [ast.Constant(bool(answer))]:
            return answer
    return None


def _obstacle(found: Reference, binding: Binding, module: str, file: References) -> Obstacle | None:
    """In a file that patches by a computed name, that name could be any of its strings."""
    access, is_own = found.access, binding.kind != "import"
    spelt = f"{found.owner}.{found.name}".lstrip(".")
    is_write = access is Access.WRITE or (access is Access.STRING and file.patches_blindly)
    if not binding.path:
        return Obstacle.PATCHED if is_write and spelt == binding.name else None
    if found.name == binding.name and (found.may_be_in(module) or (is_own and found.owner == ANY)):
        if is_write or (access is Access.STRING and is_own and found.owner != ANY):
            return Obstacle.PATCHED
        if binding.kind == "container" and access is Access.ESCAPE:
            return Obstacle.ESCAPES
        if binding.kind == "class" and not (found.has_member or access is Access.IMPORT):
            return Obstacle.ATTRIBUTE
        if binding.kind == "callee" and found.scope.module.path != binding.path:
            return Obstacle.CALLER
        if binding.kind == "object" and access in (Access.READ, Access.ESCAPE):
            return Obstacle.NOT_BOOLEAN
    elif is_write and is_own and (access is Access.WRITE or file.sets_blindly):
        # Either any name in the module is set, or the module is replaced as a whole.
        whole = found if found.name == ANY else found._replace(owner=spelt)
        is_word = "." not in spelt and found.name != ANY and module.count(".") > 1
        return Obstacle.COMPUTED if whole.may_be_in(module) and not is_word else None
    return None
