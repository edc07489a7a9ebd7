"""What the outside helpers in rules/helpers.toml give."""

import re
from collections.abc import Sequence

from packaging.version import InvalidVersion
from packaging.version import Version as Parsed

from compat_lint import versions
from compat_lint.config.helpers import Helper, Role, shipped
from compat_lint.config.packages import name_in
from compat_lint.config.subjects import Subject
from compat_lint.evaluate import library, requirements
from compat_lint.evaluate.comparisons import compare
from compat_lint.evaluate.events import BUILD_WORD, FRESH, Named, Outcome, Used, Vouched
from compat_lint.evaluate.guesses import guess
from compat_lint.evaluate.machine import Machine, parsed
from compat_lint.evaluate.values import (
    UNKNOWN,
    Alts,
    Kind,
    RaisedError,
    Ref,
    Unknown,
    Val,
    part_of,
    union,
)
from compat_lint.refusals import Obstacle

Arguments = dict[Role, Val]

_PRE_RELEASES = {"a": -3, "b": -2, "rc": -1}
_DEV_RELEASE = -4


class Outside(Ref):
    """A shipped helper, from a module that is not the project's."""


def member(machine: Machine, name: str) -> Alts | None:
    """The value of a qualified name outside the project, if it is a shipped one."""
    if not (helper := shipped().get(name)):
        return None
    if helper.parameters:
        return (Val(Outside(name)),)
    if not (subject := machine.subjects.get(helper.subject)):
        return None
    _rely_on(machine, helper, subject)
    if helper.gives == "version":
        return (_running(machine, subject),)
    return _compared(machine, helper, subject, {"bound": Val(helper.flags[0])})


def object_meaning(name: str, explained: dict[str, str]) -> str:
    """The meaning of a helper whose result may be an object, and not a plain boolean."""
    helper, meaning = shipped().get(name), explained.get(name, "")
    if helper and (not meaning or helper.agrees_with(meaning)):
        return (meaning or "a requirement") if helper.gives == "truth" else ""
    return meaning


def call(
    machine: Machine, name: str, meaning: str, args: Sequence[Val], keywords: dict[str, Val]
) -> Alts:
    """`meaning` is from the settings. It wins, and the shipped data adds what agrees with it."""
    helper = shipped().get(name)
    if meaning and not (helper and helper.agrees_with(meaning)):
        return requirements.call_explained(machine, name, meaning, args, keywords)
    assert helper
    if meaning and helper.compares == "numbers":  # the settings vouch for the builds from git
        return requirements.call_explained(machine, name, meaning, args, keywords, is_bool=True)
    given = _by_role(helper, args, keywords)
    if helper.gives == "range":
        results = None
    elif helper.gives == "digits":
        results = _digits(machine, helper, given)
    elif subject := _subject(machine, helper, given):
        _rely_on(machine, helper, subject, is_promised=bool(meaning))
        machine.note(FRESH)
        results = _if_installed(machine, helper, subject, given)
    else:
        results = None
    if results and len(given) < len(args) + len(keywords):
        machine.refuse(Obstacle.UNEXPLAINED, name)
    return results or guess(machine, name, args, keywords, is_resolved=True)


def _by_role(helper: Helper, args: Sequence[Val], keywords: dict[str, Val]) -> Arguments:
    roles = helper.parameters
    given = dict(zip(roles.values(), args, strict=False))
    return given | {roles[key]: val for key, val in keywords.items() if key in roles}


def is_out_of_range(
    machine: Machine, helper: Helper, args: Sequence[Val], keywords: dict[str, Val]
) -> Alts:
    """For a decorator that gives a function its body for a range of releases."""
    given = _by_role(helper, args, keywords)
    ends = {">=": given.get("bound", Val(None)), "<": given.get("limit", Val(None))}
    clauses = [(op, end.data) for op, end in ends.items() if end.data is not None]
    subject = _subject(machine, helper, given)
    if not (subject and clauses and all(_parsed(Val(text)) for _, text in clauses)):
        return (UNKNOWN,)
    if len(given) < len(args) + len(keywords):
        machine.refuse(Obstacle.DECORATOR)
    results = requirements.satisfies(machine, _running(machine, subject), clauses)
    return tuple(val.holding(not val.data) if val.known else val for val in results)


def _rely_on(machine: Machine, helper: Helper, subject: Subject, is_promised: bool = False) -> None:
    """A patch of the helper, or of what it asks, voids a proof unless the settings promise it."""
    machine.note(Vouched(helper.names[0], subject.name))
    for name in () if is_promised else (*helper.names, "importlib.metadata.version"):
        machine.note(Used(name))


def _subject(machine: Machine, helper: Helper, given: Arguments) -> Subject | None:
    if helper.subject:
        return machine.subjects.get(helper.subject)
    named = given.get("module") or given.get("package") or given.get("requirement") or UNKNOWN
    if named.kind == Kind.VERSION:
        is_parsed = isinstance(named.data, Parsed) or not named.known
        return machine.subjects[named.subject] if "package" in given and is_parsed else None
    if "requirement" in given:
        match = isinstance(named.data, str) and requirements.REQUIREMENT.fullmatch(named.data)
        is_read = match and requirements.clauses_in(match[2])
        return requirements.package_named(machine, match[1]) if match and is_read else None
    if "package" in given:
        return requirements.package_named(machine, named.data)
    return next((each for each in machine.subjects.values() if named.data in each.modules), None)


def _running(machine: Machine, subject: Subject) -> Val:
    """Read through the subject's `__version__`, so that a patch of that counts."""
    symbols = (f"{package}.__version__" for package in subject.modules)
    symbol = next((name for name in symbols if name in subject.python), subject.name)
    return machine.read(subject, symbol, subject.python.get(symbol, "text"))


def _if_installed(machine: Machine, helper: Helper, subject: Subject, given: Arguments) -> Alts:
    """A helper that is given a package's name is false without that package, or raises."""
    name = given.get("requirement") or given.get("package") or UNKNOWN
    is_there = subject.assume_installed or machine.has_package(subject)
    if is_there and isinstance(name.data, str):
        is_there = machine.environment.has_distribution(name_in(name.data), subject) or None
    missing = Val(False if helper.gives == "bool" else Unknown.FALSY)
    if is_there is False:
        if helper.if_missing == "raises":
            raise RaisedError("PackageNotFoundError")
        return (missing,)
    results = _compared(machine, helper, subject, given)
    if is_there or not machine.state:
        return results
    if helper.if_missing == "raises":
        machine.may_raise(Obstacle.HANDLED, subject.name, "PackageNotFoundError")
        return results
    machine.unknowable(name_in(str(name.data)))
    return (*results, missing)


def _compared(machine: Machine, helper: Helper, subject: Subject, given: Arguments) -> Alts:
    running, bound = _running(machine, subject), given.get("bound", UNKNOWN)
    op = helper.operator or requirements.operator_in(given.get("operator", UNKNOWN))
    if "requirement" in given:
        clauses = re.sub(r"^[\s\w.-]+", "", given["requirement"].data)
        results = requirements.satisfies(machine, running, requirements.clauses_in(clauses))
    elif not (op and (limit := _parsed(bound))):
        results = requirements.satisfies(machine, running, None)
    elif helper.compares == "numbers":
        results = _by_numbers(machine, running, bound.data, limit)
    else:
        package = given.get("package", UNKNOWN)
        version = package if package.kind else library.parse("parse", running)
        base = library.parse("parse", library.attribute(machine, version, "base_version"))
        is_base = library.decide(machine, given.get("base", Val(helper.compares == "base")))
        builds = [version, base] if is_base is None else [base if is_base else version]
        results = union(compare(machine, op, build, Val(limit)) for build in builds)
    return results if helper.gives == "bool" else requirements.only_truth(results)


def _parsed(val: Val) -> Parsed | None:
    try:
        return parsed(val.data) if isinstance(val.data, str) and not val.kind else None
    except InvalidVersion:
        return None


def _by_numbers(machine: Machine, running: Val, text: str, bound: Parsed) -> Alts:
    """`>=` on three numbers. Releases of the helper differ on builds from git: allow both ways."""

    def numbers(text: str, is_lowered: bool) -> tuple[int, ...]:
        release = versions.padded(parsed(text).release, 3)
        return (*release[:2], -1) if is_lowered and re.search("git|dev", text) else release

    if len(bound.release) < 3:
        machine.refuse(Obstacle.MAY_RAISE, text)
    results: list[object] = [Unknown.ANY]
    if running.known:
        machine.note(BUILD_WORD)
        machine.note(Named(bound.release[:3]))
        results = [numbers(str(running.data), way) >= numbers(text, way) for way in (False, True)]
    machine.note(Outcome(machine.place(), results[0] if isinstance(results[0], bool) else None))
    return union(Val(result, running.subject, Kind.TEST) for result in results)


def _digits(machine: Machine, helper: Helper, given: Arguments) -> Alts | None:
    """As (2, 1, 0, 0, 0, 0) for 2.1, and (2, 1, 0, 0, -1, 2) for 2.1rc2."""
    text, length = given.get("text", UNKNOWN), given.get("length", Val(4)).data
    if not (text.known or text.kind == Kind.VERSION) or length not in range(1, 5):
        return None
    for name in helper.names:
        machine.note(Used(name))
    version = library.parse("parse", text).data
    if not isinstance(version, Parsed):
        return (part_of(text),)
    if version.pre:
        build = _PRE_RELEASES[version.pre[0]], version.pre[1]
    elif version.is_devrelease:
        build = _DEV_RELEASE, 0
    else:
        build = int(version.is_postrelease), version.post or 0
    return (text.holding((*versions.padded(version.release, length), *build)),)
