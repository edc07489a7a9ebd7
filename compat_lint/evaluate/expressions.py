"""Evaluate expressions. Both front ends hand theirs over as nodes of the `ast` module."""

import ast
from collections.abc import Callable, Sequence
from functools import partial
from typing import Generic, TypeVar

from compat_lint.config.environment import Environment
from compat_lint.config.subjects import Subject
from compat_lint.evaluate import installed, library, operators, text
from compat_lint.evaluate.comparisons import compare
from compat_lint.evaluate.events import Absence
from compat_lint.evaluate.machine import Machine
from compat_lint.evaluate.values import (
    UNKNOWN,
    Alts,
    Kind,
    RaisedError,
    Ref,
    Unknown,
    Val,
    bounded,
    pack,
    part_of,
    strongest,
    union,
    unpack,
)
from compat_lint.refusals import Obstacle

Frame = TypeVar("Frame")

COMPARISONS: dict[type, str] = {
    ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!=",
}  # fmt: skip
ARITHMETIC: dict[type, str] = {
    ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.FloorDiv: "floordiv",
    ast.Mod: "mod", ast.Pow: "pow", ast.LShift: "lshift", ast.RShift: "rshift",
    ast.BitOr: "or_", ast.BitAnd: "and_", ast.BitXor: "xor", ast.MatMult: "matmul",
}  # fmt: skip


def spelling(node: ast.AST) -> str:
    """The start of a node's code, to name it in a message."""
    known = vars(node)
    if "spelling" not in known:
        known["spelling"] = (
            ast.unparse(node).partition("\n")[0][:60] if "lineno" in known else "..."
        )
    return str(known["spelling"])


def _is_outside(val: Val) -> bool:
    return type(val.data) is Ref and not library.is_known(val.data.name)


def gives_a_boolean(node: ast.expr) -> bool:
    """Other comparisons may give a tensor."""
    match node:
        case ast.UnaryOp(ast.Not()) | ast.Compare(
            _, [ast.Eq() | ast.NotEq()], [ast.Constant(str())]
        ):
            return True
        case ast.Compare(ops=ops):
            return all(isinstance(op, ast.Is | ast.IsNot | ast.In | ast.NotIn) for op in ops)
    return False


class Expressions(Machine, Generic[Frame]):
    """Operators and literals. A front end adds names, and whatever else its language has."""

    def __init__(self, known: dict[str, Subject], environment: Environment) -> None:
        super().__init__(known, environment)
        self._methods: dict[type, Callable[[ast.expr, Frame], Alts]] = {}

    def evaluate(self, node: ast.expr, frame: Frame) -> Alts:
        self.step()
        if not (method := self._methods.get(kind := type(node))):
            method = self._methods[kind] = getattr(self, f"on_{kind.__name__.lower()}", self._skip)
        return method(node, frame)

    def _skip(self, node: ast.expr, frame: Frame) -> Alts:
        return self.passed_over(node)

    def passed_over(self, node: ast.AST) -> Alts:
        """Code that is not evaluated can do anything."""
        self.risks += 1
        self.effect(spelling(node))
        return (UNKNOWN,)

    def comparing(self, node: ast.expr, frame: Frame) -> None:
        """Called before a comparison, for front ends that keep track of its place."""

    def truths(self, alts: Alts) -> set[bool]:
        decided = {library.decide(self, val) for val in alts}
        return {True, False} if None in decided else {bool(value) for value in decided}

    def on_constant(self, node: ast.Constant, frame: Frame) -> Alts:
        is_huge = isinstance(node.value, int) and node.value.bit_length() > 128
        return (UNKNOWN if is_huge else Val(node.value),)

    def on_boolop(self, node: ast.BoolOp, frame: Frame) -> Alts:
        stop = isinstance(node.op, ast.Or)
        results: list[Val] = []
        try:
            for operand in node.values[:-1]:
                goes_on = False
                for val in self.evaluate(operand, frame):
                    decided = library.decide(self, val)
                    goes_on |= decided is not stop
                    if decided is None and self.state and gives_a_boolean(operand):
                        results.append(val.holding(stop))
                    elif decided is None:
                        results.append(val.holding(Unknown.TRUTHY if stop else Unknown.FALSY))
                    elif decided is stop:
                        results.append(val)
                if not goes_on:
                    return union(results)
            results += self.evaluate(node.values[-1], frame)
        except RaisedError as raised:
            if not results:
                raise
            self.may_raise(Obstacle.MAY_RAISE, spelling(node), raised.error)
        return union(results)

    def on_unaryop(self, node: ast.UnaryOp, frame: Frame) -> Alts:
        def apply(val: Val) -> Alts:
            if isinstance(node.op, ast.Not):
                return (self.negated(val),)
            if isinstance(node.op, ast.USub):
                return (operators.arithmetic(self, "sub", Val(0), val),)
            return (val if isinstance(node.op, ast.UAdd) else part_of(val),)

        return self.each(apply, [self.evaluate(node.operand, frame)])

    def negated(self, val: Val) -> Val:
        decided = library.decide(self, val)
        kind = Kind.PRESENCE if val.kind == Kind.VERSION else val.kind
        return Val(Unknown.ANY if decided is None else not decided, val.subject, kind)

    def on_binop(self, node: ast.BinOp, frame: Frame) -> Alts:
        name = ARITHMETIC[type(node.op)]
        operands = [self.evaluate(node.left, frame), self.evaluate(node.right, frame)]
        return self.each(lambda a, b: (operators.arithmetic(self, name, a, b),), operands)

    def on_ifexp(self, node: ast.IfExp, frame: Frame) -> Alts:
        test = self.evaluate(node.test, frame)
        ways = tuple(map(Val, sorted(self.truths(test))))
        return self.chosen_by(test, self.each(lambda way: self.arm(node, way.data, frame), [ways]))

    def arm(self, node: ast.IfExp, way: bool, frame: Frame) -> Alts:
        return self.evaluate(node.body if way else node.orelse, frame)

    def on_compare(self, node: ast.Compare, frame: Frame) -> Alts:
        left = self.evaluate(node.left, frame)
        if self.state and len(node.ops) == 1:  # nearly every probe comes this way
            operands = [left, self.evaluate(node.comparators[0], frame)]
            self.comparing(node, frame)
            return self.each(partial(self._compare, node.ops[0]), operands)
        failed: list[Val] = []
        results: Alts = ()
        for op, operand in zip(node.ops, node.comparators, strict=True):
            right = self.evaluate(operand, frame)
            self.comparing(node, frame)
            failed += [val.holding(False) for val in results if val.data is not True]
            results = self.each(lambda a, b, op=op: self._compare(op, a, b), [left, right])
            if True not in self.truths(results):
                break
            left = right
        return self.as_one_test(union((*failed, *results)))

    def chosen_by(
        self, deciders: Sequence[Val], results: Alts, allowed: Sequence[object] = ()
    ) -> Alts:
        """While no version is probed, boolean literals that a check chooses between are a check."""
        decider = strongest(deciders)
        is_boolean = all(
            v.kind >= Kind.TEST or type(v.data) is bool or v.data in allowed for v in results
        )
        if self.state or decider.kind < Kind.TEST or len(results) < 2 or not is_boolean:
            return results
        return union((*results, decider.holding(Unknown.ANY)))

    def as_one_test(self, alts: Alts) -> Alts:
        """While no version is probed, what may be a test is one, whatever else it may be."""
        mark = strongest(alts)
        return (mark.holding(Unknown.ANY),) if not self.state and mark.kind >= Kind.TEST else alts

    def _compare(self, op: ast.cmpop, left: Val, right: Val) -> Alts:
        if type(op) in COMPARISONS:
            return (compare(self, COMPARISONS[type(op)], left, right),)
        if isinstance(op, ast.In | ast.NotIn):
            results = library.membership(self, left, right)
        else:
            results = (operators.identical(left, right),)
            if (mark := strongest((left, right))).kind == Kind.VERSION:
                self.note(Absence(mark.subject, self.where()))
        return results if isinstance(op, ast.In | ast.Is) else tuple(map(self.negated, results))

    def spread(self, nodes: Sequence[ast.expr], frame: Frame) -> tuple[list[Alts], bool]:
        """The values of a display or an argument list, and whether their number is known."""
        operands, is_complete = [], True
        for node in nodes:
            if not isinstance(node, ast.Starred):
                operands.append(self.evaluate(node, frame))
                continue
            alts = self.evaluate(node.value, frame)
            items = unpack(alts[0]) if len(alts) == 1 else None
            is_complete &= items is not None
            operands += [(val,) for val in ([part_of(strongest(alts))] if items is None else items)]
        return operands, is_complete

    def on_tuple(self, node: ast.Tuple | ast.List | ast.Set, frame: Frame) -> Alts:
        container = {ast.Tuple: tuple, ast.List: list, ast.Set: set}[type(node)]
        operands, is_complete = self.spread(node.elts, frame)
        packed = self.each(lambda *vals: (pack(container, vals),), operands)
        return packed if is_complete else (part_of(strongest(packed)),)

    on_list = on_set = on_tuple

    def on_dict(self, node: ast.Dict, frame: Frame) -> Alts:
        if None in node.keys:
            return self.passed_over(node)
        keys, values = (
            self.spread(list(filter(None, n)), frame)[0] for n in (node.keys, node.values)
        )
        if not all(len(alts) == 1 and not alts[0].kind for alts in (*keys, *values)):
            return (UNKNOWN,)
        if not all(alts[0].known for alts in keys):
            return (UNKNOWN,)
        pairs = [(key[0].data, value[0].data) for key, value in zip(keys, values, strict=True)]
        return (Val(text.run(dict, [Val(bounded(pairs))], {})),)

    def on_slice(self, node: ast.Slice, frame: Frame) -> Alts:
        def build(*vals: Val) -> Alts:
            is_plain = all(val.known and not val.kind for val in vals)
            return (Val(slice(*[val.data for val in vals])) if is_plain else UNKNOWN,)

        bounds = [bound or ast.Constant(None) for bound in (node.lower, node.upper, node.step)]
        return self.each(build, self.spread(bounds, frame)[0])

    def on_subscript(self, node: ast.Subscript, frame: Frame) -> Alts:
        operands = [self.evaluate(node.value, frame), self.evaluate(node.slice, frame)]
        if any(type(val.data) is installed.Distributions for val in operands[0]):
            return self.each(lambda name: (installed.distributions_of(self, name),), operands[1:])
        is_shape = isinstance(node.value, ast.Attribute) and node.value.attr == "shape"
        if not is_shape and any(val is UNKNOWN or _is_outside(val) for val in operands[0]):
            self.effect(spelling(node), Obstacle.MAY_RAISE)  # or it may fill a defaultdict
        return self.each(lambda val, index: (operators.subscript(self, val, index),), operands)

    def on_joinedstr(self, node: ast.JoinedStr, frame: Frame) -> Alts:
        return self.each(
            lambda *vals: (text.concatenate(vals),), self.spread(node.values, frame)[0]
        )

    def on_formattedvalue(self, node: ast.FormattedValue, frame: Frame) -> Alts:
        alts = self.evaluate(node.value, frame)
        if node.format_spec:
            self.evaluate(node.format_spec, frame)
        is_plain = node.format_spec is None and node.conversion in (-1, ord("s"))
        return alts if is_plain else (part_of(strongest(alts)),)
