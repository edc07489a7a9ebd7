"""The names that a scope may read."""

import ast
import re
from functools import lru_cache

from compat_lint.index.python.parse import hidden_names
from compat_lint.index.python.scopes import Scope

_NAME = re.compile(r"(?<![.\w])[^\W\d]\w*")
_EVALUATES = re.compile(r"(?i)eval|exec|cast|type|timeit|timer|repeat|query|compile|ref")
_CODE_WORDS = re.compile(r"""\b(not|and|or|in|is|if|else)\b|\[['"].*\]""")


@lru_cache(maxsize=16384)
def names_read(scope: Scope, *, with_strings: bool = True) -> frozenset[str]:
    """What a scope may read: in code, strings that are code, doctests and type comments."""
    module, names = scope.module, hidden_names(scope.module.tree)
    given: set[ast.expr] = set()  # a dotted name in a call, as in a patch, is one to import
    for node in ast.walk(scope.node):
        match node:
            case ast.Call(ast.Attribute(_, callee) | ast.Name(callee), args):
                given.update(() if _EVALUATES.search(callee) else args)
            case ast.Constant(str(text)) if node in given and re.fullmatch(r"\w+\.[\w.*]+", text):
                pass
            case ast.Name(name, ast.Load() | ast.Del()) | ast.AugAssign(ast.Name(name)):
                names.add(name)
            case ast.Global(declared) | ast.Nonlocal(declared):
                names.update(declared)
            case ast.Constant(str(text)) if with_strings and ">>>" in text:
                names.update(*map(_NAME.findall, re.findall(r"(?:>>>|\.\.\.) .*", text)))
            case ast.Constant(str(text)) if with_strings:
                is_prose = re.search(r"\w \w", _CODE_WORDS.sub("-", text))
                names.update(() if is_prose else _NAME.findall(text))
    return frozenset(
        names.union(*map(_NAME.findall, re.findall(r"#\s*type:.*", module.source.text)))
    )
