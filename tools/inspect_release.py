"""Import a release and list what it really has:  python inspect_release.py RECIPE_JSON OUTPUT

`build_index.py` runs this in the release's own environment, so it uses only the standard library.
Signatures are written as in `compat_lint/verify/api/signatures.py`.
"""

import importlib
import inspect
import json
import os
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

NO_SUCH_NAME = "compat_lint_no_such_name"
FEW_ATTRIBUTES = 20  # a module with fewer may be a wrapper around one of them
# A wrapper that uses one of these may take other arguments than the function that it wraps.
REWRITES_ARGUMENTS = {"pop", "update", "setdefault", "bind"}
ANYTHING = "(*args,**kwargs)"


class Member(NamedTuple):
    target: str = ""  # the namespace that it is
    signature: str = ""
    is_method: bool = False  # an instance fills its first parameter
    result: str = ""  # the class of what it returns, or else of what it is


def module_names(folder: Path) -> Iterator[str]:
    for path in sorted(folder.rglob("*.py")):
        parts = path.relative_to(folder.parent).with_suffix("").parts
        if all(map(str.isidentifier, parts)):
            yield ".".join(parts).removesuffix(".__init__")


def has(owner: object, name: str) -> bool:
    """A name that fails in any other way exists, though it cannot be used on this machine."""
    try:
        return hasattr(owner, name)
    except Exception:
        return True


def is_dynamic(module: ModuleType) -> bool:
    return type(module) is not ModuleType or "__getattr__" in vars(module)


def refuses_new_names(module: object) -> bool:
    try:
        setattr(module, NO_SUCH_NAME, None)
    except Exception:
        return True
    with suppress(Exception):
        delattr(module, NO_SUCH_NAME)
    return False


def python_signature(function: Any, skipped: int = 0) -> str:
    """That of the outermost wrapper that does more than pass its arguments on."""
    try:
        signature = inspect.signature(function, follow_wrapped=False)
    except Exception:
        return ""
    parts: list[str] = []
    for parameter in list(signature.parameters.values()):
        kind, name = parameter.kind, parameter.name
        if kind is parameter.VAR_POSITIONAL:
            parts.append("*args")
        elif kind is parameter.VAR_KEYWORD:
            parts.append("**kwargs")
        elif skipped:
            skipped -= 1
        else:
            if kind is parameter.KEYWORD_ONLY and not {"*", "*args"} & set(parts):
                parts.append("*")
            parts.append(name if parameter.default is parameter.empty else f"{name}=")
            if kind is parameter.POSITIONAL_ONLY:
                parts = [*(part for part in parts if part != "/"), "/"]
    return f"({','.join(parts)})"


def unwrapped(function: Any) -> Any:
    while inner := getattr(function, "__dict__", {}).get("__wrapped__"):
        if type(function) is FunctionType:
            only_forwards = python_signature(function) in (ANYTHING, "(self,*args,**kwargs)")
            if not only_forwards or REWRITES_ARGUMENTS & set(function.__code__.co_names):
                break
        function = inner
    return function


def pybind_signature(function: Any) -> str:
    """pybind11 writes the overloads that it was compiled with into the docstring."""
    overloads = []
    pattern = rf"(?m)^(?:\d+\. )?{re.escape(function.__name__)}\((.*)\) -> .*$"
    for text in re.findall(pattern, function.__doc__ or ""):
        count = 1
        while count:  # types and defaults have commas of their own
            text, count = re.subn(r"""'[^']*'|<[^<>]*>|\[[^][]*\]|\([^()]*\)|{[^{}]*}""", "_", text)
        parts = []
        for part in filter(None, text.split(", ")):
            name = part.partition(":")[0].partition(" ")[0]
            if not re.fullmatch(r"\*{0,2}\w*|/", name):
                return ""
            parts.append(f"{name}=" if " = " in part else name)
        overloads.append(f"({','.join(parts)})")
    return "|".join(dict.fromkeys(overloads))


def schema_signature(schema: Any) -> str:
    """How `torch.ops` takes an operator's arguments."""
    parts: list[str] = []
    for argument in schema.arguments:
        if argument.kwarg_only and "*" not in parts:
            parts.append("*")
        parts.append(f"{argument.name}=" if argument.has_default_value() else argument.name)
    if "..." in str(schema).partition("->")[0]:
        return ANYTHING
    return f"({','.join(parts)})"


def binding_signature(schema: Any, is_method: bool) -> str:
    """How the function or method that is generated from an operator takes them."""
    arguments = list(schema.arguments)
    if is_method:
        arguments.sort(key=lambda argument: argument.name != "self")
    by_position = [argument for argument in arguments if not argument.kwarg_only]
    parts = []
    for argument in by_position:
        name = "input" if argument.name == "self" and not is_method else argument.name
        parts.append(f"{name}=" if argument.has_default_value() else name)
    own = by_position[1:] if is_method else by_position
    takes_loose_sizes = len(own) == 1 and str(own[0].type) == "List[int]"  # `x.view(2, 3)`
    parts.append("*args" if takes_loose_sizes else "*")
    for argument in arguments:
        if argument.kwarg_only and not getattr(argument.alias_info, "is_write", False):
            parts.append(f"{argument.name}=" if argument.has_default_value() else argument.name)
    return f"({','.join([*parts, 'out=', 'requires_grad='])})"


class Inspector:
    """Every module and class that can be reached from a package, each under one key."""

    def __init__(self, recipe: dict[str, Any]) -> None:
        self.package = recipe["package"]
        self.schemas: dict[str, dict[str, list[Any]]] = {}  # by namespace and operator
        if recipe["operators"]:
            self.schemas = {f"torch.ops.{name}": {} for name in recipe["operators"]}
            for schema in sys.modules["torch"]._C._jit_get_all_schemas():
                namespace, _, name = schema.name.partition("::")
                self.schemas.get(f"torch.ops.{namespace}", {}).setdefault(name, []).append(schema)
            for name in recipe["operators"]:
                getattr(sys.modules["torch"].ops, name)  # which makes the namespace
        self.keys: dict[int, str] = {}
        self.queue: list[tuple[str, Any]] = []
        self.namespaces: dict[str, dict[str, Any]] = {}

    def is_ours(self, name: object) -> bool:
        return isinstance(name, str) and name.partition(".")[0] == self.package

    def key_of(self, value: Any, is_base: bool = False) -> str:
        """Empty for anything but the package's own modules and classes, and their bases."""
        if id(value) in self.keys:
            return self.keys[id(value)]
        if issubclass(type(value), ModuleType):
            home = key = vars(value).get("__name__")
        elif issubclass(type(value), type):
            home = getattr(value, "__module__", "")
            key = f"{home}:{value.__qualname__}"
        else:
            return ""
        if not (is_base or self.is_ours(home)):
            return ""
        while key in self.namespaces:
            key += "'"
        self.keys[id(value)] = key
        self.namespaces[key] = {}
        self.queue.append((key, value))
        return key

    def run(self) -> None:
        for key, value in self.queue:
            is_class = issubclass(type(value), type)
            self.namespaces[key] = self._class(value) if is_class else self._module(key, value)

    def _members(self, values: dict[Any, Any]) -> dict[str, Member]:
        found = {}
        for name, value in values.items():
            if isinstance(name, str):
                found[name] = Member(self.key_of(value))
                if not found[name].target:
                    with suppress(Exception):  # proxies and mocks raise at any question
                        found[name] = self._member(value)
        return found

    def _member(self, value: Any) -> Member:
        kind = type(value)
        if value is object.__init__:
            return Member("", "(self)", True)
        if value is vars(object)["__new__"]:
            return Member("", "(cls)")
        if kind is staticmethod:
            return self._member(value.__func__)._replace(is_method=False)
        if kind in (classmethod, MethodType):
            function = unwrapped(value.__func__)
            is_python = type(function) is FunctionType
            return Member("", python_signature(function, skipped=1) if is_python else "")
        if kind is FunctionType or kind.__name__ == "_lru_cache_wrapper":
            function = unwrapped(value)
            is_python = type(function) is FunctionType
            return Member("", python_signature(function) if is_python else "", True)
        if kind.__name__ == "instancemethod":
            return Member("", pybind_signature(value), True)
        if kind.__name__ in ("builtin_function_or_method", "method_descriptor"):
            return self._builtin(value)
        if kind.__name__ == "JITFunction":
            return Member("", python_signature(value.fn))
        return Member(result=self.key_of(kind))

    def _builtin(self, value: Any) -> Member:
        """Stubs lag behind the bindings, but the operators that those are made from cannot."""
        owner = getattr(value, "__self__", None)
        if re.match("PyCapsule|pybind11", type(owner).__name__):
            return Member("", pybind_signature(value))
        is_method = "TensorBase" in getattr(getattr(value, "__objclass__", None), "__name__", "")
        is_function = re.fullmatch(r"torch(\._C\._(nn|linalg|fft|special|sparse|nested))?", str(
            getattr(value, "__module__", "")
        ))  # fmt: skip
        schemas = self.schemas.get("torch.ops.aten", {}).get(value.__name__, [])
        schemas = [each for each in schemas if "Tensor" in str(each)]  # others are TorchScript's
        if not (schemas and (is_method or is_function)):
            return Member()
        overloads = sorted({binding_signature(each, is_method) for each in schemas})
        gives_tensor = all([str(r.type) for r in each.returns] == ["Tensor"] for each in schemas)
        result = self.key_of(sys.modules["torch"].Tensor) if gives_tensor else ""
        return Member("", "|".join(overloads), is_method, result)

    def _operators(self, key: str, module: ModuleType) -> dict[str, Member]:
        """Each operator is a namespace of its overloads."""
        members = {}
        for name, schemas in self.schemas[key].items():
            packet = None
            with suppress(Exception):
                packet = getattr(module, name)
            if not callable(packet) or name in vars(type(module)):
                continue
            overloads = {
                each.overload_name or "default": Member("", schema_signature(each))
                for each in schemas
            }
            signature = "|".join(sorted({each.signature for each in overloads.values()}))
            members[name] = Member(f"{key}:{name}", signature)
            # TorchScript's operators answer to `default` whatever their overloads are.
            if "default" not in overloads and has(packet, "default"):
                overloads["default"] = Member()
            self.namespaces[f"{key}:{name}"] = {
                "members": dict.fromkeys(vars(packet), Member()) | overloads,
                "bases": [self.key_of(type(packet))],
                "is_open": False,
                "is_detail": True,
            }
        return members

    def _config_groups(self, key: str, module: ModuleType) -> dict[str, Member]:
        """The keys such as `triton.cudagraphs` of a config module, as nested namespaces."""
        groups = {}
        keys = vars(module).get("_config")
        for dotted in keys if type(keys) is dict else ():
            *path, last = dotted.split(".")
            value, outer = module, groups
            for depth, name in enumerate(path, 1):
                value, inner = getattr(value, name), f"{key}:{'.'.join(path[:depth])}"
                outer[name] = Member(inner)
                if inner not in self.namespaces:
                    self.namespaces[inner] = {
                        "members": {},
                        "is_open": False,
                        "is_sealed": refuses_new_names(value),
                        "is_detail": True,
                    }
                outer = self.namespaces[inner]["members"]
            if path:
                outer[last] = Member()
        return groups

    def _class(self, cls: type) -> dict[str, Any]:
        meta = type(cls)
        is_enum = any(base.__module__ == "enum" for base in meta.__mro__)
        members = {**vars(cls), **(cls.__members__ if is_enum else {})}
        return {
            "members": self._members(members),
            "bases": [self.key_of(base, is_base=True) for base in (*cls.__mro__[1:], meta)],
            "is_open": not is_enum and any("__getattr__" in vars(base) for base in meta.__mro__),
        }

    def _module(self, key: str, module: ModuleType) -> dict[str, Any]:
        members, is_open = dict(vars(module)), False
        if key in self.schemas:
            return {
                "members": dict.fromkeys(members, Member()) | self._operators(key, module),
                "is_open": False,
                "is_detail": key != "torch.ops.aten",
            }
        if is_dynamic(module):
            candidates = None if has(module, NO_SUCH_NAME) else self._candidates(module)
            is_open = candidates is None
            for name in sorted((candidates or set()) - members.keys()):
                if has(module, name):
                    members[name] = None
                    with suppress(Exception):
                        members[name] = getattr(module, name)
        return {
            "members": self._members(members) | self._config_groups(key, module),
            "is_open": is_open,
            "is_sealed": is_dynamic(module) and refuses_new_names(module),
        }

    def _candidates(self, module: ModuleType) -> set[str] | None:
        """What a `__getattr__` may answer to: words of its source, and names that it forwards."""
        source = getattr(module, "__file__", None)
        if not (isinstance(source, str) and source.endswith(".py") and os.path.isabs(source)):
            return None
        words = set(re.findall(r"[A-Za-z_]\w*", Path(source).read_text(encoding="utf-8")))
        values = list(vars(module).values())
        for value in [module, type(module), *values]:
            if issubclass(type(value), ModuleType) or len(values) < FEW_ATTRIBUTES:
                with suppress(Exception):
                    words.update(dir(value))
            elif type(value) in (dict, set, frozenset, list, tuple):
                words.update(item for item in value if isinstance(item, str))
        return words | set(dir(type(module)))


def main(recipe: dict[str, Any], output: str) -> None:
    warnings.simplefilter("ignore")
    try:
        package = importlib.import_module(recipe["package"])
    except ModuleNotFoundError as error:  # Triton 2.2 needs torch, so it is only read
        failed = {recipe["package"]: repr(error)}
        nothing = {"modules": {}, "namespaces": {}, "at_first": {}, "failed": failed}
        Path(output).write_text(json.dumps(nothing), encoding="utf-8")
        return

    def loaded() -> dict[str, Any]:
        modules = list(sys.modules.items())
        return {n: m for n, m in modules if m and n.partition(".")[0] == recipe["package"]}

    at_first = {name: sorted(getattr(m, "__dict__", ())) for name, m in loaded().items()}
    failed = {}
    for name in module_names(Path(package.__path__[0])):
        if not re.search(recipe["not-imported"], name):
            try:
                importlib.import_module(name)
            except (Exception, SystemExit) as error:
                failed[name] = repr(error)[:200]
    inspector = Inspector(recipe)
    modules = {name: inspector.key_of(module) for name, module in loaded().items()}
    inspector.run()
    result = {
        "modules": modules,
        "namespaces": inspector.namespaces,
        "at_first": at_first,
        "failed": failed,
    }
    Path(output).write_text(json.dumps(result), encoding="utf-8")
    os._exit(0)  # some modules leave threads behind


if __name__ == "__main__":
    main(json.loads(sys.argv[1]), sys.argv[2])
