"""A module that only defines names still leaves traces, on which other code may rely."""

import ast
import posixpath
import re
from collections.abc import Collection, Iterator

from compat_lint.evaluate.values import Ref
from compat_lint.index.python.scopes import Import, Module, head_of
from compat_lint.index.python.search import stem_of
from compat_lint.index.python.users import Use, Users

# Parts of the standard library that their package does not load, but that other modules do.
_SUBMODULE = re.compile(
    r"(?<![\w.])(importlib\.(util|abc|machinery|metadata|resources)|urllib\.(parse|error|request)"
    r"|collections\.abc|concurrent\.futures|unittest\.mock|logging\.(config|handlers)"
    r"|ctypes\.util|http\.client|email\.\w+|multiprocessing\.(util|pool|connection))(?=\.)"
)
_LOADS_LITTLE = re.compile(r"(typing|operator|functools|itertools|math|os|re|sys|packaging)(\..*)?")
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


def of_operators(users: Users, module: str) -> Use | None:
    """A use of operators that a subject's module may register, going by a word of its name."""
    words = {word for word in re.findall("[a-z0-9]{4,}", module) if word not in _GENERAL_WORDS}
    stems = "|".join(sorted(word[:8] for word in words)).encode()
    return users.matching(b"torch.ops.", rb"\w*(%s)\w*\." % stems) if words else None


def of_submodules(user: Module, lost: str, loaded: Collection[str]) -> Use | None:
    """As `importlib.util` works after `import importlib, pkgutil`, and not without `pkgutil`."""
    for found in () if _LOADS_LITTLE.fullmatch(lost) else _SUBMODULE.finditer(user.source.text):
        if found[0] not in loaded:
            return Use(user.path, user.source.line_at(found.start()))
    return None
