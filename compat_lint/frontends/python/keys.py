"""Which names a computed key cannot be, as in

names = [name for name in dir(env) if not name.startswith("TORCH_")]
for name in names:
    setattr(env, name, False)
"""

import ast

from compat_lint.evaluate.values import Val
from compat_lint.frontends.python.attributes import Interpreter
from compat_lint.frontends.python.statements import Frame
from compat_lint.frontends.python.tracking import survey
from compat_lint.index.python.scopes import Scope, end_of, start_of
from compat_lint.prove.python.functions import require_unshared
from compat_lint.prove.python.prover import Prover
from compat_lint.refusals import RefusedError


class Keys:
    def __init__(self, interpreter: Interpreter, prover: Prover) -> None:
        self.interpreter = interpreter
        self.prover = prover

    def excludes(self, key: ast.expr, scope: Scope, text: str) -> bool:
        """Whether a function's loop variable never holds a text."""
        if not isinstance(key, ast.Name) or not (loops := _local_bindings(scope, key.id)):
            return False
        for loop in loops:
            match loop:
                case ast.For(ast.Name(), source):
                    pass
                case ast.For(
                    ast.Tuple([ast.Name(first), ast.Name(second)]),
                    ast.Call(ast.Attribute(source, "items"), []),
                ) if first == key.id != second:
                    pass
                case _:
                    return False
            if not self._lacks(source, scope, text):
                return False
        return True

    def _lacks(self, source: ast.expr, scope: Scope, text: str) -> bool:
        """Whether iterating over an expression never gives a text."""
        match source:
            case ast.List(items) | ast.Tuple(items) | ast.Set(items) | ast.Dict(items):
                return all(isinstance(n, ast.Constant) and n.value != text for n in items)
            case ast.Call(ast.Attribute(inner, "keys"), []):
                return self._lacks(inner, scope, text)
            case (
                ast.ListComp(ast.Name(name), [loop])
                | ast.SetComp(ast.Name(name), [loop])
                | ast.DictComp(ast.Name(name), _, [loop])
            ) if getattr(loop.target, "id", "") == name:
                is_rejected = any(self._is_false(test, scope, name, text) for test in loop.ifs)
                return is_rejected or self._lacks(loop.iter, scope, text)
            case ast.Name(name):
                nodes = _local_bindings(scope, name)
                earlier = [node for node in nodes if end_of(node) <= start_of(source)]
                is_in_order = all(isinstance(n, ast.Assign) and n in scope.node.body for n in nodes)
                match earlier[-1:] if is_in_order and self._is_unshared(scope, name) else None:
                    case [ast.Assign([ast.Name()], value)]:
                        return self._lacks(value, scope, text)
        return False

    def _is_unshared(self, scope: Scope, name: str) -> bool:
        try:
            require_unshared(self.prover.resolver, scope, name)
        except RefusedError:
            return False
        return True

    def _is_false(self, test: ast.expr, scope: Scope, name: str, text: str) -> bool:
        frame = Frame(scope, {name: (Val(text),)})
        frame.is_check = True
        alts = survey(self.interpreter, lambda: self.interpreter.evaluate(test, frame))
        grounds = self.prover.grounds(self.interpreter.trace, scope.module.path)
        return self.interpreter.truths(alts) == {False} and not grounds.refusal


def _local_bindings(scope: Scope, name: str) -> list[ast.stmt]:
    """Nothing, unless only the function's own statements bind the name."""
    is_shared = name in (*scope.parameters, *scope.declared, *scope.module.outer_writes)
    return scope.bindings.get(name, []) if scope.is_function and not is_shared else []
