"""A C++ declaration that nothing names may go if it does nothing but declare its name."""

import re

from compat_lint.index.cpp.declarations import Declaration
from compat_lint.index.cpp.includes import is_outside, is_standard
from compat_lint.index.cpp.mentions import Mentions, is_header
from compat_lint.prove.cpp.types import SCALAR, unqualified

# Templates outside the project look these up by the types of the arguments.
_LOOKED_UP = re.compile(
    r"main|begin|end|swap|get|hash_value|to_json|from_json|format_as|PrintTo|make_error_code"
)
# Headers outside the project read macros with these names.
_SETTING = re.compile(
    r"NDEBUG|NOMINMAX|USE_(C10D\w*|CUDA|ROCM|DISTRIBUTED|RPC|KINETO)"
    r"|(|AT|C10|TORCH|CUDA|CUB|THRUST|CUTLASS|EIGEN|FMT|GLOG|BOOST|P[Yy]|NPY|PYBIND11)_\w+"
)
_CONSTANT = re.compile(r"(?!.*(\+\+|--|<<=|>>=|\bnew\b|\w\s*[({]))[={]([^=]|[=!<>]=)*", re.S)


def is_private(mentions: Mentions, path: str, declaration: Declaration) -> bool:
    """Whether no other binary can link to it, and no user of a header is meant to name it."""
    is_ours = mentions.settings.in_compat(path)
    specifiers = declaration.specifiers.split()
    if "static" in specifiers or "" in declaration.block.namespace:
        return True
    if declaration.kind in ("function", "prototype"):
        return is_ours and bool(declaration.template or {"inline", "constexpr"} & {*specifiers})
    if declaration.kind == "variable" and not (
        "constexpr" in specifiers or re.fullmatch(r"const\b[^*&]*", declaration.type)
    ):
        return False
    return is_ours or not is_header(path) or declaration.kind in ("macro", "undef")


def only_declares(declaration: Declaration) -> bool:
    if declaration.kind != "variable":
        return not _LOOKED_UP.fullmatch(declaration.name)
    is_plain = SCALAR.fullmatch(unqualified(declaration.type)) and _CONSTANT.fullmatch(
        declaration.body
    )
    return bool(is_plain or "constexpr" in declaration.specifiers)


def may_configure(mentions: Mentions, path: str, macro: Declaration, is_flag: bool) -> bool:
    """Whether a macro may be meant for an outside header, as in `#define EIGEN_USE_GPU`."""
    if macro.parameters is None and _SETTING.fullmatch(macro.name):
        return True
    includes, places = mentions.includes, [(path, macro.start)]
    for file, offset in places:
        later = [include for include in includes.of(file) if include.offset > offset]
        headers = includes.before(later, 1 << 60, frozenset()).possibly
        if any(is_outside(h) and not is_standard(h) and h[-10:] != "version.h>" for h in headers):
            return True
        if not (macro.name.isupper() and (is_flag or mentions.settings.in_compat(path))):
            places += {(i.path, i.offset) for i in includes.includers(file)} - {*places}
    return False
