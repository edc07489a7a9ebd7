"""Requirement strings, and calls of outside helpers whose arguments spell a requirement."""

import re
from collections.abc import Sequence

from packaging.version import InvalidVersion

from compat_lint import versions
from compat_lint.config.subjects import Subject
from compat_lint.evaluate.comparisons import OPERATORS, release_in, unsure_builds
from compat_lint.evaluate.events import Named, Outcome, Vouched
from compat_lint.evaluate.machine import Machine, parsed
from compat_lint.evaluate.values import UNKNOWN, Alts, Kind, Opaque, Ref, Unknown, Val, union
from compat_lint.refusals import Obstacle

OPERATOR_NAMES = {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}
Clause = tuple[str, str]

_ONLY_ITS_TRUTH = {True: Unknown.TRUTHY, False: Unknown.FALSY}
_CLAUSE = re.compile(r"\s*([<>]=?|[=!~]=)\s*(\d{1,6}(?:\.\d{1,6})*[\w.+]*?)(\.\*)?\s*", re.ASCII)
REQUIREMENT = re.compile(r"\s*([\w.-]+)\s*([<>=!~].*)")


class Specifier(Opaque):
    def __init__(self, clauses: Sequence[Clause]) -> None:
        self.clauses = clauses


class Requirement(Opaque):
    """`packaging`'s, for a name and its bounds."""

    def __init__(self, name: str, clauses: Sequence[Clause]) -> None:
        specifier = Specifier(clauses) if clauses else ""  # an empty one is false
        self.fields = {"name": Val(name), "specifier": Val(specifier), "marker": Val(None)}


def requirement_in(data: object) -> Val:
    if isinstance(data, str) and re.fullmatch(r"[\w.-]+", data):
        return Val(Requirement(data, ()))
    match = REQUIREMENT.fullmatch(data) if isinstance(data, str) else None
    clauses = clauses_in(match[2]) if match else None
    return Val(Requirement(match[1], clauses)) if match and clauses else UNKNOWN


def clauses_in(text: str) -> list[Clause] | None:
    """`>=2.4, <3` as pairs of an operator and a version."""
    clauses: list[Clause] = []
    for piece in text.split(","):
        if not (match := _CLAUSE.fullmatch(piece)):
            return None
        op, version, wildcard = match.groups()
        release = release_in(version) or (0,)
        if op == "~=" or (wildcard and op == "=="):
            series = release if wildcard else release[:-1] or release
            clauses += [(">=", version), ("<", versions.dotted(versions.successor(series)))]
        elif wildcard:
            return None
        else:
            clauses.append((op, version))
    return clauses


def operator_in(val: Val) -> str | None:
    if isinstance(val.data, Ref) and val.data.name.startswith("operator."):
        return OPERATOR_NAMES.get(val.data.name.removeprefix("operator.").strip("_"))
    return val.data if isinstance(val.data, str) and val.data in OPERATORS else None


def package_named(machine: Machine, data: object) -> Subject | None:
    subjects = machine.subjects.values() if isinstance(data, str) and len(data) < 40 else ()
    return next((subject for subject in subjects if subject.has_package(str(data))), None)


def mentions_a_subject(machine: Machine, data: object) -> bool:
    """As "scipy", "sklearn" and "scipy>=1.4" do."""
    if not isinstance(data, str):
        return False
    match = REQUIREMENT.fullmatch(data)
    name = match[1] if match else data
    is_module = any(name in subject.modules for subject in machine.subjects.values())
    return is_module or package_named(machine, name) is not None


def satisfies(machine: Machine, version: Val, clauses: Sequence[Clause] | None) -> Alts:
    """Libraries differ on whether a nightly or local build counts as its release: allow both."""
    results: list[object] = [Unknown.ANY]
    if clauses and version.known:
        try:
            running = parsed(str(version.data))
            results = [
                all(OPERATORS[op](build, parsed(text)) for op, text in clauses)
                for build in (parsed(running.base_version), running)
            ]
        except InvalidVersion:
            pass
        for _, text in clauses if version.subject else ():  # a placeholder names no release
            unsure = unsure_builds(machine.subjects[version.subject], text)
            machine.note(Named(release_in(text) or (0,), unsure))
    outcome = results[0] if isinstance(results[0], bool) else None
    machine.note(Outcome(machine.place(), outcome, is_general=not clauses))
    kind = Kind.TEST if clauses else Kind.GENERAL
    return union(Val(result, version.subject, kind) for result in results)


def call_explained(
    machine: Machine,
    name: str,
    meaning: str,
    args: Sequence[Val],
    keywords: dict[str, Val],
    *,
    is_bool: bool = False,
) -> Alts:
    """A call of a helper whose meaning is given."""
    given = [*args, *keywords.values()]
    return call_helper(machine, name, meaning, given, is_bool=is_bool) or (UNKNOWN,)


def only_truth(results: Alts) -> Alts:
    return tuple(val.holding(_ONLY_ITS_TRUTH.get(val.data, val.data)) for val in results)


def call_helper(
    machine: Machine, name: str, meaning: str, args: Sequence[Val], *, is_bool: bool = False
) -> Alts | None:
    """An outside call that names a subject and a version, or that the settings explain."""
    subject_name, op = re.findall(r"([\w-]*)\s*(.*)", meaning)[0]
    named, clauses = None, None
    bounds: list[Val] = []
    others: list[Val] = []
    for arg in args:
        data = arg.data
        if match := isinstance(data, str) and REQUIREMENT.fullmatch(data):
            named, clauses = package_named(machine, match[1]), clauses_in(match[2])
            if not (named and clauses):
                return None
        elif arg.kind == Kind.VERSION or package_named(machine, data):
            named = machine.subjects[arg.subject] if arg.kind else package_named(machine, data)
        elif spelt := operator_in(arg):
            op = spelt
        elif listed := isinstance(data, str) and clauses_in(data):
            clauses = listed
        else:
            (bounds if not arg.kind and release_in(data) else others).append(arg)
    subject = named or machine.subjects.get(subject_name)
    if subject is None or not (meaning or clauses or op):
        return None
    if not named and (bounds or clauses) and any(map(_names_a_package, others)):
        return None
    is_one_bound = len(bounds) == 1 or all(type(bound.data) is int for bound in bounds)
    if not meaning:
        machine.refuse(Obstacle.GUESSED, name)
    elif (others and (bounds or clauses)) or (bounds and clauses):
        machine.refuse(Obstacle.UNEXPLAINED, name)
    machine.note(Vouched(name, subject.name))
    may_be_missing = meaning and subject.packages and not subject.assume_installed
    if may_be_missing and machine.has_package(subject) is False:
        return (UNKNOWN,)  # the setting says nothing of this
    if not clauses and op and bounds and (is_one_bound or not meaning):
        given = bounds if is_one_bound else bounds[:1]
        numbers = [number for bound in given for number in release_in(bound.data) or ()]
        clauses = [(op, versions.dotted(numbers))]
    results = satisfies(machine, machine.read(subject, subject.name, "text"), clauses)
    return results if is_bool else only_truth(results)


def _names_a_package(val: Val) -> bool:
    """As `"numpy"` and `numpy.__version__` do."""
    if isinstance(val.data, Ref):
        return "version" in val.data.name.rpartition(".")[2].lower()
    return isinstance(val.data, str) and bool(re.fullmatch(r"[\w.-]+", val.data))


def call_range(machine: Machine, args: Sequence[Val]) -> Alts | None:
    """A package, then a lowest version and one to stay under. Either may be None."""
    subject = package_named(machine, args[0].data) if args else None
    texts = [arg.data for arg in args[1:] if arg.data is not None]
    if not (subject and texts and len(args) <= 3):
        return None
    if not all(isinstance(text, str) and "." in text and release_in(text) for text in texts):
        return None
    clauses = [(op, arg.data) for op, arg in zip((">=", "<"), args[1:], strict=False) if arg.data]
    machine.refuse(Obstacle.DECORATOR)
    return satisfies(machine, machine.read(subject, subject.name, "text"), clauses)
