"""Expand the project's macros in an expression, as the preprocessor would."""

from collections import deque
from collections.abc import Callable

from compat_lint.evaluate.values import BudgetError
from compat_lint.index.cpp.definitions import TOKEN, Macro, is_literal

MAXTOKENS = 5000

Token = tuple[str, frozenset[str]]  # with the macros that it came from, which it cannot invoke


class Expansion:
    """`used` lists the definitions that were followed."""

    def __init__(
        self, text: str, macros_named: Callable[[str], list[Macro]], versioned: frozenset[str]
    ) -> None:
        self.macros_named = macros_named
        self.versioned = versioned
        self.used: dict[Macro, None] = {}
        self._budget = MAXTOKENS
        self.text = " ".join(word for word, _ in self._expand(_tokens(text, frozenset())))

    def _expand(self, tokens: list[Token]) -> list[Token]:
        queue, done = deque(tokens), []
        while queue:
            self._budget -= 1
            if self._budget < 0:
                raise BudgetError
            word, hidden = token = queue.popleft()
            if word == "defined":
                done += self._defined(queue, hidden)
            elif (
                word not in hidden
                and (new := self._replace(word, queue, hidden | {word})) is not None
            ):
                self._budget -= len(new) // 4
                queue.extendleft(reversed(new))
            else:
                done.append(token)
        return done

    def _defined(self, queue: deque[Token], hidden: frozenset[str]) -> list[Token]:
        count = 3 if queue and queue[0][0] == "(" else 1
        taken = [queue.popleft()[0] for _ in range(min(count, len(queue)))]
        name = "".join(taken).strip("()")
        if name not in hidden and (arms := self._flag(name)):
            either = " || ".join(f"({macro.condition or 1})" for macro in arms)
            return self._expand(_tokens(f"({either})", hidden | {name}))
        return [(f"defined({name})", hidden)]

    def _flag(self, name: str) -> list[Macro]:
        """The definitions of a macro that is given literals in the arms of a check."""
        macros = [macro for macro in self.macros_named(name) if macro.body is not None]
        if name not in self.versioned or not macros or not all(map(is_literal, macros)):
            return []
        self.used[macros[0]] = None
        return macros

    def _replace(
        self, name: str, queue: deque[Token], hidden: frozenset[str]
    ) -> list[Token] | None:
        macros = self.macros_named(name)
        defined = [macro for macro in macros if macro.body is not None]
        if not defined:
            return None
        macro = next((m for m in defined if not m.names.isdisjoint(self.versioned)), defined[0])
        args = [] if macro.parameters is None else _arguments(queue)
        if args is None:
            return None
        if arms := self._flag(name):
            ladder = "".join(f"({arm.condition or 1}) ? !!({arm.body or 1}) : " for arm in arms)
            return _tokens(f"({ladder}!1)", hidden)
        self.used[macro] = None
        return self._substitute(macro, args, hidden)

    def _substitute(
        self, macro: Macro, args: list[list[Token]], hidden: frozenset[str]
    ) -> list[Token]:
        names = [name.replace("...", "__VA_ARGS__") for name in macro.parameters or ()]
        if names[-1:] == ["__VA_ARGS__"]:
            rest = [token for arg in args[len(names) - 1 :] for token in ((",", hidden), *arg)]
            args = [*args[: len(names) - 1], rest[1:]]
        given = dict(zip(names, args, strict=False))
        body = TOKEN.findall(macro.body or "")
        result: list[Token] = []
        for index, word in enumerate(body):
            if word == "##":
                continue
            is_joined = index > 0 and body[index - 1] == "##"
            new = given.get(word, [(word, hidden)])
            if word in given and not is_joined and body[index + 1 : index + 2] != ["##"]:
                new = self._expand(new)
            if is_joined and new and result:
                new = [(result.pop()[0] + new[0][0], hidden), *new[1:]]
            result += [(text, hides | hidden) for text, hides in new]
        return result


def _tokens(text: str, hidden: frozenset[str]) -> list[Token]:
    return [(word, hidden) for word in TOKEN.findall(text)]


def _arguments(queue: deque[Token]) -> list[list[Token]] | None:
    if not queue or queue[0][0] != "(":
        return None
    queue.popleft()
    args: list[list[Token]] = [[]]
    depth = 0
    while queue and (depth or queue[0][0] != ")"):
        token = queue.popleft()
        depth += (token[0] == "(") - (token[0] == ")")
        if token[0] == "," and not depth:
            args.append([])
        else:
            args[-1].append(token)
    if queue:
        queue.popleft()
    return args
