"""The C++ functions, macros and aliases that only stand for something else."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from compat_lint.index.cpp.brackets import closing, split_list
from compat_lint.index.cpp.declarations import Declaration
from compat_lint.index.cpp.definitions import NAME, names_in

_NAMED = r"(?:::)?[A-Za-z_][\w:]*(?:<[\w\s:,<>*&]*>(?:::\w+)*)?"
_CALL = re.compile(rf"(?:(\w+|\(\w+\))(\.|->))?({_NAMED})\s*\((.*)\)", re.S)


class Wrapper(NamedTuple):
    """`callee` is empty if it does nothing, or gives back its one argument. An alias has none."""

    path: str
    declaration: Declaration
    callee: str
    arguments: list[str] | None = None
    receiver: str = ""
    access: str = ""  # `.` or `->`

    @classmethod
    def of(cls, path: str, declaration: Declaration) -> "Wrapper | None":
        kind, body = declaration.kind, " ".join(declaration.body.split())
        if kind == "function" and body:
            body = body.removeprefix("return ").removesuffix(";").strip()
        if kind not in ("function", "macro", "alias") or re.search(r'[;{}"#]', body):
            return None
        if kind == "function" and re.search(r"\b__\w+__\b", body):  # as `__func__`
            return None
        if declaration.parameters is None:
            is_alias = re.fullmatch(_NAMED, body) and body not in ("true", "false")
            return cls(path, declaration, body) if is_alias else None
        if body in ("", "return", "((void)0)", "(void)0"):
            return cls(path, declaration, "", [])
        if body.strip("()") in names_in(declaration.parameters) and re.fullmatch(
            r"\w+|\(\w+\)", body
        ):
            return cls(path, declaration, "", [body])
        call = _CALL.fullmatch(body)
        if not call or closing(body, call.start(4) - 1) != call.end(4):
            return None
        return cls(path, declaration, call[3], split_list(call[4]), call[1] or "", call[2] or "")

    @property
    def parameters(self) -> list[str]:
        return _last_names(self.declaration.parameters or "")

    @property
    def type_parameters(self) -> list[str]:
        return _last_names(self.declaration.template)

    @property
    def fate(self) -> str:
        if self.arguments is None:
            return f"is now an alias of {self.callee}"
        target = self.receiver + self.access + self.callee
        return (
            f"now only forwards to {target}"
            if target
            else ("now gives back its argument" if self.arguments else "is now empty")
        )


def _last_names(declared: str) -> list[str]:
    """Of parameters. One that has no name gives an empty one."""
    found = (
        re.search(r"[\w>*&.][\s*&.]+(\w+)$", each)
        for each in split_list(declared)
        if each != "void"
    )
    return [name[1] if name else "" for name in found]


def substituted(code: str, names: Sequence[str], values: Sequence[str]) -> str:
    given = dict(zip(names, values, strict=True))
    return NAME.sub(lambda word: given.get(word[0], word[0]), code)
