"""A variable that the prune left with one trivial value gives way to that value."""

import ast
import re
from collections.abc import Sequence

from compat_lint.index.python.scopes import Function
from compat_lint.prune.fixes.python.cleanup.patches import ONE_CASE
from compat_lint.prune.fixes.python.cleanup.scopes import ChangedScope, reads_of, reflects
from compat_lint.prune.fixes.python.cleanup.view import Spot, View, code_of
from compat_lint.prune.fixes.python.simplify.known import Variable, known_locals
from compat_lint.prune.fixes.python.simplify.shells import is_null_context


def inline_variables(view: View, changed: ChangedScope) -> None:
    """`fused = True`, `suffix = ""` and `ctx = nullcontext()`. The store is then unread."""
    for variable in known_locals(view, changed):
        match variable.value:
            case ast.Constant(bool(value)):
                _replace(view, variable.reads, str(value))
            case ast.Constant(str(text)) if re.fullmatch(r"[\w./ -]*", text, re.ASCII):
                _fill_in(view, variable, text)
            case ast.Call() as call if is_null_context(view, call, changed.scope):
                if variable.reads and all(map(_is_entered, variable.reads)):
                    for read in variable.reads:
                        view.remove_item(read.module, read.node)
                    view.remove(changed.scope.module, variable.binding)


def inline_parameters(view: View, changed: ChangedScope) -> None:
    """A test's parameter with one boolean case left. Once it is unread, it goes too."""
    scope = changed.scope
    if not isinstance(scope.node, Function) or reflects(scope):
        return
    for mark in scope.node.decorator_list:
        match = ONE_CASE.fullmatch(ast.unparse(mark))
        if match and match[1] not in scope.bindings and view.is_new(scope.module, mark):
            reads = [Spot.of(scope.module, read) for read in reads_of(scope, match[1])]
            if all(read.scope is scope for read in reads):
                _replace(view, reads, match[2])


def _replace(view: View, reads: Sequence[Spot], code: str) -> None:
    """Only where a constant reads well: as a keyword's value, or after `is`."""
    nodes = (node for read in reads for node in read.parents)
    is_nested = any(isinstance(n, ast.Lambda | ast.comprehension | ast.JoinedStr) for n in nodes)
    if not is_nested and all(map(_takes_a_constant, reads)):
        for read in reads:
            view.replace(read.module, read.node, code)


def _takes_a_constant(read: Spot) -> bool:
    match read.parents[read.node]:
        case ast.keyword(str()):
            return True
        case ast.Compare(_, [ast.Is() | ast.IsNot()], [right]):
            return right is read.node
    return False


def _fill_in(view: View, variable: Variable, text: str) -> None:
    """If each read is a plain field of an f-string on one line."""
    module, field, codes = variable.scope.module, f"{{{variable.name}}}", {}
    for read in variable.reads:
        string = read.parents.get(read.parents[read.node])
        if not isinstance(string, ast.JoinedStr) or isinstance(
            read.parents[string], ast.FormattedValue
        ):
            return
        code = code_of(module, string)
        is_simple = re.fullmatch(r"""f("[^"\\\n]*"|'[^'\\\n]*')""", code) and not re.search(
            "{{|}}", code
        )
        if not is_simple or any(isinstance(node, ast.Lambda) for node in read.parents):
            return
        code = code.replace(field, text)
        codes[string] = code if "{" in code else code.removeprefix("f")
    if view.edits_in(module.path):  # perhaps of the same string, so it waits for the next pass
        return
    if not any(re.search(rf"{{[^{{}}]*\b{variable.name}\b", code) for code in codes.values()):
        for string, code in codes.items():
            view.replace(module, string, code)


def _is_entered(spot: Spot) -> bool:
    item = spot.parents[spot.node]
    is_plain = isinstance(item, ast.withitem) and not item.optional_vars
    return is_plain and isinstance(spot.statement, ast.With)
