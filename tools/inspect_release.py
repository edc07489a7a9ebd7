"""Import a release and list what it really has:  python inspect_release.py RECIPE_JSON OUTPUT

`build_index.py` runs this in the release's own environment, so it uses only the standard library.
"""

import importlib
import json
import os
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

NO_SUCH_NAME = "compat_lint_no_such_name"
FEW_ATTRIBUTES = 20  # a module with fewer may be a wrapper around one of them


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


def refuses_new_names(module: ModuleType) -> bool:
    try:
        setattr(module, NO_SUCH_NAME, None)
    except Exception:
        return True
    with suppress(Exception):
        delattr(module, NO_SUCH_NAME)
    return False


class Inspector:
    """Every module and class that can be reached from a package, each under one key."""

    def __init__(self, package: str, listings: dict[str, str]) -> None:
        self.package = package
        self.listings = listings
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

    def _class(self, cls: type) -> dict[str, Any]:
        meta = type(cls)
        is_enum = any(base.__module__ == "enum" for base in meta.__mro__)
        members = {**vars(cls), **(cls.__members__ if is_enum else {})}
        return {
            "members": {n: self.key_of(v) for n, v in members.items() if isinstance(n, str)},
            "bases": [self.key_of(base, is_base=True) for base in (*cls.__mro__[1:], meta)],
            "is_open": not is_enum and any("__getattr__" in vars(base) for base in meta.__mro__),
        }

    def _module(self, key: str, module: ModuleType) -> dict[str, Any]:
        members, is_open = dict(vars(module)), False
        if is_dynamic(module):
            candidates = None if has(module, NO_SUCH_NAME) else self._candidates(key, module)
            is_open = candidates is None
            for name in sorted((candidates or set()) - members.keys()):
                if has(module, name):
                    members[name] = None
                    with suppress(Exception):
                        members[name] = getattr(module, name)
        return {
            "members": {n: self.key_of(v) for n, v in members.items() if isinstance(n, str)},
            "is_open": is_open,
            "is_sealed": is_dynamic(module) and refuses_new_names(module),
        }

    def _candidates(self, key: str, module: ModuleType) -> set[str] | None:
        """What a `__getattr__` may answer to: words of its source, and names that it forwards."""
        if key in self.listings:
            return set(eval(self.listings[key], {self.package: sys.modules[self.package]}))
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
    package = importlib.import_module(recipe["package"])
    inspector = Inspector(recipe["package"], recipe["listings"])

    def loaded() -> dict[str, Any]:
        return {n: m for n, m in list(sys.modules.items()) if m and inspector.is_ours(n)}

    at_first = {name: sorted(getattr(m, "__dict__", ())) for name, m in loaded().items()}
    failed = {}
    for name in module_names(Path(package.__path__[0])):
        if not re.search(recipe["not-imported"], name):
            try:
                importlib.import_module(name)
            except (Exception, SystemExit) as error:
                failed[name] = repr(error)[:200]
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
