"""The names that a scope may read."""

import ast
import re
from functools import lru_cache
from typing import NamedTuple

from compat_lint.index.python.parse import hidden_names
from compat_lint.index.python.scopes import Scope, dotted_name

_NAME = re.compile(r"(?<![.\w])[^\W\d]\w*")
_EVALUATES = re.compile(
    r"(?i)eval|exec|cast|^type|timeit|timer|repeat|query|compil|define|ref$|skipif|xfail"
)
_CODE_WORDS = re.compile(r"""\b(not|and|or|in|is|if|else)\b|\[['"].*\]""")
_TYPE_COMMENT = re.compile(r"#\s*type:(?!\s*ignore)(.*)")
_DOCTEST = re.compile(r"(?:>>>|\.\.\.) .*")


class Names(NamedTuple):
    in_code: frozenset[str]  # also in annotations, doctests, `__all__` and strings that are run
    in_strings: frozenset[str]  # that look like code, wherever they go


def names_read(scope: Scope, *, with_strings: bool = True) -> frozenset[str]:
    in_code, in_strings = _names(scope)
    return in_code | in_strings if with_strings else in_code


@lru_cache(maxsize=16384)
def _names(scope: Scope) -> Names:
    names, texts = hidden_names(scope.module.tree), set[str]()
    for comment in _TYPE_COMMENT.findall(scope.module.source.text):
        names.update(_NAME.findall(comment))
    run: list[ast.AST | None] = []  # the parts in which a string is code
    imported: set[ast.expr] = set()  # a dotted name in a call, as in a patch, is one to import
    for node in ast.walk(scope.node):
        match node:
            case ast.Name(name, ast.Load() | ast.Del()) | ast.AugAssign(ast.Name(name)):
                names.add(name)
                if isinstance(node, ast.AugAssign) and name == "__all__":
                    run.append(node.value)
            case ast.Constant(str(text)):
                if ">>>" in text:
                    names.update(*map(_NAME.findall, _DOCTEST.findall(text)))
                elif not (node in imported and re.fullmatch(r"\w+\.[\w.*]+", text)):
                    texts.update(_words_of_code(text))
            case ast.Call(ast.Attribute(ast.Name("__all__")), arguments):
                run += arguments
            case ast.Call(ast.Attribute(_, callee) | ast.Name(callee), arguments, keywords):
                if _EVALUATES.search(callee):
                    run += [*arguments, *keywords]
                else:
                    imported.update(arguments)
            case ast.Assign([ast.Name("__all__")]) | ast.AnnAssign(ast.Name("__all__")):
                run.append(node.value)
            case ast.arg(_, annotation) | ast.AnnAssign(_, annotation):
                run.append(annotation)
            case ast.FunctionDef(returns=annotation) | ast.AsyncFunctionDef(returns=annotation):
                run.append(annotation)
            case ast.Subscript(owner, inner) if re.search(
                r"(^|\.)([A-Z][a-z]|list|dict|tuple|set|type)\w*$", dotted_name(owner)
            ):
                run.append(inner)
            case ast.Global(declared) | ast.Nonlocal(declared):
                names.update(declared)
    for part in (part for node in run if node for part in ast.walk(node)):
        if isinstance(part, ast.Constant) and isinstance(part.value, str):
            names.update(_words_of_code(part.value))
    return Names(frozenset(names), frozenset(texts))


def _words_of_code(text: str) -> list[str]:
    is_prose = re.search(r"\w \w", _CODE_WORDS.sub("-", text))
    return [] if is_prose else _NAME.findall(text)
