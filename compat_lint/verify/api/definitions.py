"""What syntax says of functions and classes: signatures, fields, declared classes and calls."""

import ast
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from compat_lint.errors import UnreadableError
from compat_lint.index.python.parse import parse_as_is
from compat_lint.index.python.scopes import Definition, Function, defaults_of, dotted_name
from compat_lint.verify.api import signatures

# Any other decorator may change the arguments that a function takes.
_KEEPS_SIGNATURE = re.compile(
    r"staticmethod|classmethod|abstractmethod|override|final|wraps|contextmanager|(lru_)?cache"
    r"|no_grad|enable_grad|inference_mode|deprecated|compatibility|\w*docstring\w*"
)
_HAVE_FIELDS = {"NamedTuple", "Struct"}
_LEAVES = (ast.Name, ast.Constant, ast.Load, ast.Store, str, int, type(None))

Calls = dict[str, tuple[int, set[str]]]  # by callee: the highest count, and the keywords


class Field(NamedTuple):
    name: str
    has_default: bool
    is_keyword_only: bool


class Declared(NamedTuple):
    node: ast.expr
    may_be_none: bool = False


def _last_word(node: ast.expr) -> str:
    return dotted_name(node.func if isinstance(node, ast.Call) else node).rpartition(".")[2]


def decorators_of(node: Definition) -> list[str]:
    return list(map(_last_word, node.decorator_list))


def is_accessor(node: Function) -> bool:
    """The setter or deleter of a property."""
    return not {"setter", "deleter"}.isdisjoint(decorators_of(node))


def signature_of(node: Function) -> str:
    """Empty if a decorator hides it. That of a class method is without its `cls`."""
    decorators = decorators_of(node)
    if not all(map(_KEEPS_SIGNATURE.fullmatch, decorators)):
        return ""
    signature = written(node.args)
    return signatures.bound(signature) if "classmethod" in decorators else signature


def written(args: ast.arguments) -> str:
    defaults = defaults_of(args)

    def spelt(listed: list[ast.arg]) -> list[str]:
        return [f"{each.arg}=" if each.arg in defaults else each.arg for each in listed]

    parts = [*spelt(args.posonlyargs), "/"] if args.posonlyargs else []
    parts += spelt(args.args)
    if args.vararg or args.kwonlyargs:
        parts.append("*args" if args.vararg else "*")
    parts += spelt(args.kwonlyargs)
    if args.kwarg:
        parts.append("**kwargs")
    return f"({','.join(parts)})"


def fields_of(node: ast.ClassDef) -> list[Field] | None:
    """The class's own fields, if Python makes its constructor of them."""
    dataclasses = [each for each in node.decorator_list if _last_word(each) == "dataclass"]
    if not dataclasses and _HAVE_FIELDS.isdisjoint(map(_last_word, node.bases)):
        return None
    options = _options(*dataclasses, node)
    if options.get("init") is False or "config" in options or node.decorator_list[1:]:
        return None
    fields, is_keyword_only = [], options.get("kw_only") is True
    for each in node.body:
        if not (isinstance(each, ast.AnnAssign) and isinstance(each.target, ast.Name)):
            continue
        annotation, value = ast.unparse(each.annotation), each.value
        is_described = isinstance(value, ast.Call) and _last_word(value).lower() == "field"
        own = _options(value) if value and is_described else {}
        if "KW_ONLY" in annotation:
            is_keyword_only = True
        elif "ClassVar" not in annotation and own.get("init") is not False:
            has_default = value is not None
            if isinstance(value, ast.Call) and is_described:
                has_default = bool(value.args or {"default", "default_factory"} & own.keys())
            is_keyword = own.get("kw_only", is_keyword_only) is True
            fields.append(Field(each.target.id, has_default, is_keyword))
    return fields


def _options(*nodes: ast.AST) -> dict[str | None, object]:
    """The keywords of calls or of a class, each with its value if that is a constant."""
    keywords = (keyword for node in nodes for keyword in getattr(node, "keywords", ()))
    return {each.arg: getattr(each.value, "value", None) for each in keywords}


def constructor_of(fields: Iterable[Field]) -> str:
    """A field that a subclass declares again keeps its position."""
    parts, last = ["self"], list[str]()
    for field in {field.name: field for field in fields}.values():
        spelt = f"{field.name}=" if field.has_default else field.name
        (last if field.is_keyword_only else parts).append(spelt)
    return f"({','.join([*parts, '*', *last] if last else parts)})"


def may_get_constructor(node: ast.ClassDef) -> bool:
    """A decorator or a metaclass may make one of the annotations, as those of pydantic do."""
    return any(isinstance(each, ast.AnnAssign) for each in node.body) and bool(
        node.decorator_list or node.keywords
    )


def constructor_annotations(node: ast.ClassDef) -> dict[str, ast.expr | None]:
    for each in node.body:
        if isinstance(each, ast.FunctionDef) and each.name == "__init__":
            return {arg.arg: arg.annotation for arg in (*each.args.args, *each.args.kwonlyargs)}
    return {}


def declared_class(annotation: ast.expr | None) -> Declared | None:
    """The one class that an annotation names, as in `"Optional[torch.Tensor]"`."""
    inner: ast.expr | None = None
    match annotation:
        case ast.Name() | ast.Attribute():
            return Declared(annotation)
        case ast.Constant(str(text)):
            with suppress(SyntaxError, UnreadableError):
                match parse_as_is(text.strip()).body:
                    case [ast.Expr(parsed)]:
                        return declared_class(parsed)
        case ast.BinOp(kind, ast.BitOr(), ast.Constant(None)):
            inner = kind
        case ast.BinOp(ast.Constant(None), ast.BitOr(), kind):
            inner = kind
        case ast.Subscript(outer, kind) if _last_word(outer) == "Optional":
            inner = kind
    found = declared_class(inner) if inner else None
    return found and Declared(found.node, may_be_none=True)


def calls_of(tree: ast.Module) -> Calls:
    """`ast.walk` would take twice as long as the parse."""
    found: Calls = {}
    nodes: list[object] = [tree]
    for node in nodes:
        if type(node) is list:
            nodes += node
        elif type(node) not in _LEAVES and isinstance(node, ast.AST):
            nodes += vars(node).values()
            if type(node) is ast.Call:
                word = getattr(node.func, "attr", "") or getattr(node.func, "id", "")
                plain = [each for each in node.args if type(each) is not ast.Starred]
                if plain and getattr(plain[0], "id", "") == "self":  # as in `Base.run(self, x)`
                    del plain[0]
                most, keywords = found.get(word, (0, set()))
                keywords.update(each.arg for each in node.keywords if each.arg)
                found[word] = max(most, len(plain)), keywords
    return found
