"""What the code learns of its environment: which packages are there, and their metadata."""

import re
from collections.abc import Sequence

from compat_lint.config.subjects import Subject
from compat_lint.evaluate import requirements
from compat_lint.evaluate.events import Asks, Needs, Override
from compat_lint.evaluate.machine import Machine
from compat_lint.evaluate.values import UNKNOWN, Alts, Opaque, RaisedError, Unknown, Val, pack
from compat_lint.refusals import Obstacle

_SPEC = Val(Unknown.TRUTHY)


class Distribution(Opaque):
    def __init__(self, version: Val) -> None:
        self.version = version


class Distributions(Opaque):
    """What `packages_distributions()` gives: the distributions of each module."""

    def __repr__(self) -> str:
        return "Distributions"


def subject_importing(machine: Machine, module: str) -> Subject | None:
    for subject in machine.subjects.values():
        if any(f"{module}.".startswith(f"{name}.") for name in subject.modules):
            return subject
    return None


def has_module(machine: Machine, module: str) -> bool | None:
    """Whether a module from outside the project is there in the current state, if that is known."""
    if not (subject := subject_importing(machine, module)):
        machine.note(Asks(""))
        return machine.environment.has_module(module) or None
    is_there = machine.has_package(subject)
    is_lasting = module in subject.modules or any(
        symbol.startswith(f"{module}.") for symbol in subject.python
    )
    return None if is_there and not is_lasting else is_there


def load(machine: Machine, module: str) -> None:
    """Import a module from outside the project."""
    is_there = has_module(machine, module)
    if is_there is False:
        raise RaisedError("ModuleNotFoundError")
    if is_there is None:
        machine.may_raise(Obstacle.HANDLED, module, "ModuleNotFoundError")


def find_spec(machine: Machine, module: str) -> Alts:
    is_there = has_module(machine, module)
    if is_there is None:
        machine.unknowable(f"find_spec({module!r})", can_raise=False)
        return _SPEC, Val(None)
    return (_SPEC if is_there else Val(None),)


def version_of(machine: Machine, name: Val, error: str) -> Val:
    """The version in a distribution's metadata. Without one, the look-up raises `error`."""
    spelt = name.data if isinstance(name.data, str) else "a package"
    subject = requirements.package_named(machine, name.data)
    machine.note(Needs(spelt, machine.where(), is_loaded=False))
    machine.note(Asks(""))
    is_there = machine.has_package(subject) if subject else True
    if is_there is False:
        raise RaisedError(error)
    if not (is_there and machine.environment.has_distribution(spelt, subject)):
        machine.may_raise(Obstacle.HANDLED, spelt, error)
    return machine.read(subject, subject.name, "text") if subject else UNKNOWN


def distributions_of(machine: Machine, module: Val) -> Val:
    subject = subject_importing(machine, module.data) if isinstance(module.data, str) else None
    if not subject or len(subject.packages) > 1:
        machine.unknowable("packages_distributions()")
        return UNKNOWN
    if machine.has_package(subject) is False:
        raise RaisedError("KeyError")
    return pack(list, [Val(subject.packages[0])])


def overridden_by(machine: Machine, variable: object) -> Subject | None:
    """With --thorough, a variable such as VLLM_VERSION is taken to state a supported version."""
    if not (machine.environment.is_thorough and isinstance(variable, str)):
        return None
    if not (match := re.fullmatch(r"(\w+)_VER(SION)?(_OVERRIDE)?", variable)):
        return None
    stem = f"_{match[1].lower()}"
    if re.search(r"_(min|max)(imum)?_|_required_", f"{stem}_"):
        return None
    for subject in machine.subjects.values():
        names = (*subject.modules, *subject.aliases) if subject.packages else ()
        if any(stem.endswith(f"_{name.lower()}") for name in names):
            return subject
    return None


def getenv(machine: Machine, args: Sequence[Val]) -> Alts | None:
    """The values of a variable that overrides a version, or None for any other."""
    if not (args and (subject := overridden_by(machine, args[0].data))):
        return None
    machine.note(Override(args[0].data))
    default = args[1] if args[1:] else Val(None)
    if machine.is_missing(subject):
        return (default,)
    return default, machine.read(subject, f"${args[0].data}", "text")
