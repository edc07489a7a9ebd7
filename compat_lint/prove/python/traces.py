"""A module that only defines names still leaves traces, on which other code may rely."""

import ast
import posixpath
import re
import sys
from collections.abc import Collection, Iterator
from functools import cache

from compat_lint.config import toml
from compat_lint.config.catalogue import DATA
from compat_lint.evaluate.values import Ref
from compat_lint.index.python.scopes import Import, Module, head_of
from compat_lint.index.python.search import stem_of
from compat_lint.index.python.users import ImportedName, Use, Users

# These load no submodule of another package.
_LOADS_LITTLE = re.compile(
    r"(typing|operator|functools|itertools|math|os|re|sys|packaging|warnings|contextlib|enum|abc"
    r"|types|copy|time|collections|json|pathlib|numbers|platform|struct|textwrap)(\..*)?"
)
_READS_VARIABLE = re.compile(r"(?:environ(?:\.get)?|getenv)[(\[]'(\w+)'")
_SETS_VARIABLE = rb"""(\[|\.setdefault\()\s*["']%s["'](,|\]\s*\+?=[^=])"""
_GENERAL_WORDS = ("torch", "util", "utils", "library", "functional", "base", "core")


def of_definitions(users: Users, module: Module) -> Use | None:
    """Code that looks for a class which the module defines, or changes something that it saves."""
    nodes = module.scope.statements
    if any(isinstance(node, ast.ClassDef) for node in nodes) and (
        use := users.matching(b".__subclasses__") or users.matching(b"def __set_name__")
    ):
        return use
    for owner, name in _saved(users, module):
        use = users.matching(b".%s" % name.encode(), rb" *=[^=]") and users.setting(owner, name)
        if use and use.reference and use.reference.owner:
            return use
    for name in _environment_read(module):
        if use := users.matching(b"environ", _SETS_VARIABLE % re.escape(name).encode()):
            return use
    return _namesake(users, module)


def _environment_read(module: Module) -> Iterator[str]:
    """The variables that it reads as it loads."""
    if not re.search("environ|getenv", module.source.text):
        return
    for node in module.scope.statements:
        for part in head_of(node):
            yield from _READS_VARIABLE.findall(ast.unparse(part))


def _namesake(users: Users, module: Module) -> Use | None:
    """A definition in its package, which the module would replace if it were loaded later."""
    folder = posixpath.dirname(module.path.removesuffix("/__init__.py"))
    if (package := f"{folder}/__init__.py") in users.modules.paths:
        for node in users.modules.load(package).scope.bindings.get(stem_of(module.path), ()):
            if not isinstance(node, Import):
                return Use(package, node.lineno)
    return None


def _saved(users: Users, module: Module) -> Iterator[tuple[Ref, str]]:
    """The attributes of other modules to which it gives names of its own."""
    for node in module.scope.statements:
        match node:
            case ast.Assign(_, ast.Attribute(owner, name)):
                targets = users.resolver.resolve(owner, module.scope)
                yield from ((ref, name) for ref in targets if isinstance(ref, Ref))
            case ast.ImportFrom(names=aliases):
                package = users.modules.imported_from(node, module.path)
                yield from ((package, alias.name) for alias in aliases if alias.name != "*")


@cache
def _listed(key: str) -> frozenset[str]:
    return frozenset(toml.read(DATA / "submodules.toml")[key])


def is_extra_of_torch(module: str) -> bool:
    """Whether it takes more than `import torch` to load it."""
    parts = module.split(".")
    packages = {".".join(parts[:end]) for end in range(2, len(parts) + 1)}
    return not packages.isdisjoint(_listed("torch") | _listed("on-demand"))


def may_be_unloaded(module: str) -> bool:
    """Whether a dotted name may need an import of its own, unlike `contextlib.suppress`."""
    package, _, name = module.partition(".")
    is_listed = any(f"{module}.".startswith(f"{each}.") for each in _listed("standard-library"))
    return bool(name) and (is_listed or package not in sys.stdlib_module_names)


def of_operators(users: Users, module: str) -> Use | None:
    """A use of operators that a subject's module may register."""
    words = {word for word in re.findall("[a-z0-9]{4,}", module) if word not in _GENERAL_WORDS}
    namespaces = [rf"\w*{word[:8]}\w*" for word in sorted(words)]
    if is_extra_of_torch(module):
        namespaces += sorted(_listed("operators"))
    pattern = rb"(%s)\." % "|".join(namespaces).encode()
    return users.matching(b"torch.ops.", pattern) if namespaces else None


def of_submodules(
    users: Users, lost: str, loaded: Collection[str], removed: Collection[ImportedName]
) -> tuple[str, Use] | None:
    """A submodule that code uses without importing it, and that a lost module may have loaded.

    `importlib.util` works after `import importlib, pkgutil`, and not without `pkgutil`.
    """
    candidates: set[str] = set()
    if is_extra_of_torch(lost):
        candidates |= _listed("torch")
    if "torch" not in loaded and not _LOADS_LITTLE.fullmatch(lost):  # torch loads most of them
        candidates |= _listed("standard-library")
    for submodule in sorted(candidates.difference(loaded)):
        for use in users.reaching(submodule, removed):
            top = use.reference.scope.module.scope.bindings if use.reference else {}
            has_torch = any((node, "torch") not in removed for node in top.get("torch", ()))
            if submodule.startswith("torch.") or not has_torch:
                return submodule, use
    return None
