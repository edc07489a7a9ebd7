"""Find the places in a CMake file where conditions on a version stand."""

import re
from collections.abc import Iterator, Sequence

from compat_lint.facts import Arm, Cond, Site, Span
from compat_lint.frontends.cmake.operands import Operands
from compat_lint.frontends.cmake.values import constant
from compat_lint.index.cmake.conditions import Node, is_ambiguous
from compat_lint.index.cmake.syntax import Command, Script
from compat_lint.prove.cmake.operands import effect_of
from compat_lint.refusals import Obstacle, Refusal

_ERRORS = ("FATAL_ERROR", "SEND_ERROR")
_WARNINGS = ("WARNING", "AUTHOR_WARNING", "DEPRECATION")


def _level(command: Command) -> str:
    return "".join(command.words[:1]) if command.name == "message" else ""


def _stops(body: Sequence[Command]) -> bool:
    levels = list(map(_level, body))
    only_warns = all(levels) and any(level in _WARNINGS for level in levels)
    return only_warns or any(level in _ERRORS for level in levels)


def _exits(body: Sequence[Command]) -> bool:
    return any(c.name in ("return", "break", "continue") or _level(c) == _ERRORS[0] for c in body)


class SiteFinder:
    def __init__(self, script: Script, operands: Operands) -> None:
        self.script = script
        self.span = script.source.span
        self.operands = operands

    def sites(self) -> Iterator[Site]:
        for command in self.script.commands:
            if command.name in ("find_package", "find_dependency"):
                yield from self._minimum(command)
            elif command.name in ("if", "while"):
                site = self._chain(command)
                if any(cond.tests() for cond in site.conds()):
                    yield site

    def _block(self, commands: Sequence[Command]) -> Span | None:
        return self.span(commands[0].start, commands[-1].closer.end) if commands else None

    def _loads(self, commands: Sequence[Command], conds: Sequence[Cond | None]) -> bool:
        """Whether the commands look for a package that the conditions may have found absent."""
        tables = (test.table for cond in conds if cond for test in cond.tests() if test.table)
        loading = (self.operands.loading[t.subject, group] for t in tables for group in t.groups)
        return any(command in holders for holders in loading for command in commands)

    def _chain(self, opener: Command) -> Site:
        conds = [self._condition(head) for head in opener.arms]
        trees = (self.operands.condition(head) for head in opener.arms if head.name != "else")
        is_unclear = any(is_ambiguous(node) for tree in trees for node in tree.walk())
        refusal = Refusal(Obstacle.UNGROUPED) if is_unclear else None
        if opener.name == "while":
            span = self.span(opener.start, opener.end)
            return Site("test", span, (Arm(conds[0], span),), refusal=refusal)
        arms = tuple(
            Arm(
                cond,
                self.span(head.start, head.end),
                self._block(head.body),
                _exits(head.body),
                _stops(head.body),
                includes=self._loads(head.body, conds),
            )
            for head, cond in zip(opener.arms, conds, strict=True)
        )
        rest = opener.siblings[opener.index + 1 :] if any(arm.exits for arm in arms) else []
        tail = None if self._loads(rest, conds) else self._block(rest)
        return Site("if", self.span(opener.start, opener.closer.end), arms, tail, refusal=refusal)

    def _condition(self, head: Command) -> Cond | None:
        if head.name == "else":
            return None
        if not head.arguments:
            return Cond("other", self.span(head.start, head.end))
        return self._cond(self.operands.condition(head), head)

    def _cond(self, node: Node, head: Command) -> Cond:
        span = self.span(node.arguments[0].start, node.arguments[-1].end)
        if node.op != "leaf":
            return Cond(node.op, span, tuple(self._cond(part, head) for part in node.parts))
        operand, effect = self.operands.of(node, head), effect_of(node, head, self.operands.flow)
        if operand:
            return Cond("test", span, test=operand.test(head), effect=effect)
        return Cond("other", span, effect=effect)

    def _minimum(self, command: Command) -> Iterator[Site]:
        """`find_package(Torch 2.1)` is a guard. Of a range, only the lower end is read."""
        values, words = self.operands.values, command.words
        if len(words) < 2 or (name := f"{words[0]}_VERSION") not in values.symbols:
            return
        argument, is_exact = command.arguments[1], "EXACT" in words
        bound, version = values.expanded(argument, command), values.symbol(name, command)
        if not (bound and not bound.reads and (low := re.match(r"\d+(\.\d+)*", bound.text(())))):
            return
        bound = bound._replace(text=constant(low[0]).text)
        if is_exact:  # only the parts that are given have to match
            whole, count = version.text, low[0].count(".") + 1
            version = version._replace(text=lambda v: ".".join(whole(v).split(".")[:count]))
        op = "VERSION_EQUAL" if is_exact else "VERSION_GREATER_EQUAL"
        if operand := self.operands.compared(version, op, bound, argument):
            span = self.span(argument.start, argument.end)
            cond = Cond("test", span, test=operand._replace(groups=frozenset()).test(command))
            head = self.span(command.start, command.end)
            yield Site("assert", head, (Arm(cond, head, stops=True),))
