"""The names that macros may build with `##`, and the macros that see an argument's spelling."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from compat_lint.index.cpp.definitions import NAME, names_in

_DEFINE = re.compile(r"#[ \t]*define[ \t]+(\w+)(?:\(([^()]*)\))?(.*)")
_CHAIN = re.compile(r"\b\w+(?:\s*##\s*\w+)+")
# A macro from outside the project has only its name to go by.
_OUTSIDE = re.compile(r"(?:\w*_)?(?:X?CAT|CONCAT|PASTE|JOIN|GLUE|STRINGI|X?STR\b)[A-Z_\d]*")


class Pasting:
    """Comments count as code here, which can only keep more."""

    def __init__(self, texts: Sequence[bytes]) -> None:
        self.texts = [re.sub(r"\\\r?\n", " ", text.decode("latin-1")) for text in texts]
        self.macros = [
            (name, {"__VA_ARGS__", *NAME.findall(parameters)}, body)
            for text in self.texts
            for name, parameters, body in _DEFINE.findall(text)
        ]
        self.names = {name for name, _, _ in self.macros}

    def _with_users(self, found: set[str]) -> set[str]:
        """Some macros, and those that may hand their arguments to them."""
        while fresh := {n for n, _, body in self.macros if found & names_in(body)} - found:
            found = found | fresh
        return found

    @cached_property
    def _spelling(self) -> set[str]:
        return self._with_users({name for name, _, body in self.macros if "#" in body})

    def may_be_macro(self, name: str) -> bool:
        """One from outside the project is known by its capitals."""
        return name in self.names or bool(re.fullmatch(r"[A-Z][A-Z\d_]+|__\w+__|assert", name))

    def sees_spelling(self, macro: str) -> bool:
        return macro in self._spelling or bool(_OUTSIDE.fullmatch(macro))

    def _chains(self) -> Iterator[tuple[str, str]]:
        """`old_##name` gives the pattern `old_.*`."""
        for name, parameters, body in self.macros:
            for chain in _CHAIN.findall(body) if "##" in body else ():
                words = re.findall(r"\w+", chain)
                yield name, "".join(".*" if word in parameters else word for word in words)

    @cached_property
    def _patterns(self) -> set[str]:
        """`a##b` fits every name, so for such a macro its arguments are taken."""
        chains = set(self._chains())
        patterns = {pattern for _, pattern in chains if pattern.strip("._*")}
        joining = self._with_users({name for name, pattern in chains if pattern not in patterns})
        if joining:  # it may be given to a list, as X in `#define OPS(X) X(old, scale)`
            joining.update(p for _, own, body in self.macros for p in own if f"{p}(" in body)
        for text in self.texts:
            for callee, arguments in re.findall(r"\b(?=(\w+)\s*\(((?:[^()]|\([^()]*\))*))", text):
                if callee in joining or _OUTSIDE.fullmatch(callee):
                    pieces = re.findall(r"(?:^|,)\s*(\w{2,})\s*(?=,|$)", arguments)
                    patterns.update(f"{piece}.+|.+{piece}" for piece in pieces)
        return patterns

    @cached_property
    def _built(self) -> re.Pattern[str]:
        return re.compile("|".join(self._patterns))

    def may_build(self, name: str) -> bool:
        return bool(self._built.fullmatch(name))
