"""Which operands of a CMake condition can be dropped."""

import re

from compat_lint.index.cmake.conditions import Node
from compat_lint.index.cmake.flow import Flow
from compat_lint.index.cmake.syntax import Command
from compat_lint.refusals import Obstacle, Refusal


def effect_of(leaf: Node, at: Command, flow: Flow) -> Refusal | None:
    """MATCHES sets CMAKE_MATCH_1, and a `${X}` without quotes can hold a whole condition."""
    text = at.script.source.text
    code = text[leaf.arguments[0].start : leaf.arguments[-1].end]
    keywords = [argument.keyword for argument in leaf.bare]
    if "MATCHES" in keywords and ("CMAKE_MATCH_" in text or "(" in leaf.bare[-1].text):
        return Refusal(Obstacle.EFFECT, code)
    for name in re.findall(r"\$\{(\w+)\}", " ".join(keywords)):
        sources = (*flow.writes.get(name, ()), *flow.callers.get(at.unit, ()))
        words = " ".join(word for command in sources for word in command.words)
        if name.startswith(("ARGN", "ARGV")) or re.search(r"\b(AND|OR)\b", words):
            return Refusal(Obstacle.EXPANDS, code)
    return None
