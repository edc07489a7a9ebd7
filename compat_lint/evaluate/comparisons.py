"""Compare values, and record what a comparison of the version shows about the probes needed."""

import operator
import re
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from typing import Any

from packaging.version import InvalidVersion
from packaging.version import Version as Parsed

from compat_lint import versions
from compat_lint.config import encodings
from compat_lint.config.subjects import NIGHTLIES, Subject
from compat_lint.evaluate.events import (
    BUILD_WORD,
    Lossy,
    Named,
    Number,
    Outcome,
    Slip,
    Tested,
    Wrong,
)
from compat_lint.evaluate.loose import Guessed
from compat_lint.evaluate.machine import Machine, Pep440Text, parsed
from compat_lint.evaluate.outputs import is_output, is_words
from compat_lint.evaluate.values import (
    UNKNOWN,
    Kind,
    RaisedError,
    Ref,
    Serial,
    Unknown,
    Val,
    strongest,
)
from compat_lint.refusals import Obstacle
from compat_lint.versions import Version

OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}
# Words whose presence in a version's text the probes' suffixes decide.
BUILD_WORDS = frozenset(("", "dev", "git", "a", "a0", "rc", "post"))

PARTS = ((1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0), (0, 0, 0, 1))
ONE_DIGIT = (10, 1, 0, 0)
THREE_DIGITS = (100, 10, 1, 0)
_PACKINGS = (
    ONE_DIGIT,
    THREE_DIGITS,
    *((radix, 1, 0, 0) for radix in (100, 256, 1000, 10_000, 65_536)),
    *((radix**2, radix, 1, 0) for radix in (100, 256, 1000)),
    *((radix**3, radix**2, radix, 1) for radix in (100, 256, 1000)),
    *((100 * unit, unit, 0, 0) for unit in (10, 100, 1000)),
    (1000, 10, 1, 0),
    (100_000, 100, 1, 0),
)
_LEADING = re.compile(r"[v.]?(\d{1,6}(?:\.\d{1,6})*)(?:$|(?=[.+*a-z-]))", re.ASCII)


@lru_cache(maxsize=4096)
def _leading_numbers(text: str) -> Version | None:
    match = _LEADING.match(text)
    return tuple(map(int, match[1].split("."))) if match else None


def release_in(data: object) -> Version | None:
    """The numbers that a constant begins with, if it looks like a version or a part of one."""
    if isinstance(data, Parsed):
        return data.release
    if isinstance(data, str | float):
        return _leading_numbers(str(data)[:40])
    if isinstance(data, tuple | list):
        numbers = []
        for item in data:
            if not ((text := str(item)).isdecimal() and len(text) <= 6):
                break
            numbers.append(int(item))
        return tuple(numbers) or None
    return (data,) if type(data) is int else None


def compare(machine: Machine, op: str, left: Val, right: Val) -> Val:
    if Serial in (type(left.data), type(right.data)):
        return UNKNOWN
    if right.kind == Kind.VERSION and left.kind != Kind.VERSION:
        op, left, right = MIRRORED[op], right, left
    if is_output(left):
        left = Val(left.data) if is_words(left) else left._replace(lossy="")
    if left.kind != Kind.VERSION:
        if left.known and right.known and dict not in (type(left.data), type(right.data)):
            note_tested(machine, left)
            note_tested(machine, right)
            return strongest((left, right)).holding(_apply(op, left.data, right.data))
        mark, other = (left, right) if left.kind >= right.kind else (right, left)
        return mark.holding(Unknown.ANY) if other.known or other.kind else UNKNOWN
    if not right.known or right.kind:
        return with_unknown(machine, left, right)
    subject = machine.subjects[left.subject]
    constant = release_in(right.data)
    if (
        type(right.data) is int
        and right.data < 0
        and op in ("==", "!=")
        and left.data != right.data
    ):
        return _with_no_release(op, left, right, is_placeholder=True)  # a mark for "no version"
    can_be_missing = subject.placeholder or subject.optional
    if constant is None or (can_be_missing and len(constant) > 1 and not any(constant)):
        if isinstance(right.data, str):
            machine.note(BUILD_WORD)
        return _with_no_release(op, left, right, constant is not None)
    result = None
    if left.known and machine.state and machine.state.is_cautious and _how_lossy(op, left):
        return outcome(machine, left, _as_text(machine, op, left, right.data))
    if left.known:
        result = _apply(op, left.data, right.data)
        _observe(machine, op, left, right.data, constant, result)
        _find_slip(machine, op, left, right.data, constant, result)
    return outcome(machine, left, result)


def note_tested(machine: Machine, val: Val) -> None:
    if not val.kind and type(val.data) in (int, str, tuple):
        machine.note(Tested(repr(val.data)))


def outcome(machine: Machine, version: Val, result: bool | None) -> Val:
    machine.note(Outcome(machine.place(), result))
    return Val(Unknown.ANY if result is None else result, version.subject, Kind.TEST)


def with_unknown(machine: Machine, version: Val, other: Val) -> Val:
    if isinstance(other.data, Ref):
        machine.refuse(Obstacle.UNKNOWN, other.data.name)
    machine.note(Outcome(machine.place(), None, is_general=not other.kind))
    return Val(Unknown.ANY, version.subject, Kind.GENERAL)


def _with_no_release(op: str, version: Val, other: Val, is_placeholder: bool) -> Val:
    """A comparison with a placeholder, `None`, a separator or a fork's name."""
    is_name = isinstance(other.data, str) and other.data.strip(".+-") and not is_placeholder
    if is_name and other.data not in BUILD_WORDS:
        return UNKNOWN
    result = _apply(op, version.data, other.data) if version.known else Unknown.ANY
    return Val(result, version.subject, Kind.PRESENCE)


def _apply(op: str, left: Any, right: Any) -> bool:
    if op != "!=" and Pep440Text in (type(left), type(right)):
        try:
            return bool(OPERATORS[op](_as_parsed(left), _as_parsed(right)))
        except InvalidVersion:
            pass
    try:
        return bool(OPERATORS[op](left, right))
    except TypeError as error:
        raise RaisedError from error


def _as_parsed(data: object) -> Parsed:
    if isinstance(data, tuple | list):
        data = versions.dotted(data)
    if isinstance(data, str):
        return parsed(str(data))
    if isinstance(data, Parsed):
        return data
    raise InvalidVersion


def _is_text(op: str, data: object) -> bool:
    if isinstance(data, tuple | list):
        return any(isinstance(item, str) for item in data[:2])
    return type(data) is str or (type(data) is Pep440Text and op == "!=")


def _how_lossy(op: str, version: Val) -> str:
    if isinstance(version.data, float):
        return "a float"
    is_ordered_text = op not in ("==", "!=") and _is_text(op, version.data)
    return version.lossy or ("plain text" if is_ordered_text else "")


def _as_text(machine: Machine, op: str, version: Val, other: object) -> bool | None:
    """The text of any later major, 10 included, sorts after that of a release 0.x or 1.x."""
    assert machine.state
    if not (isinstance(other, str) and other[:2] in ("0.", "1.") and is_whole(machine, version)):
        return None
    machine.note(Named((int(other[0]),)))
    return op in (">", ">=") if machine.state.version[0] > int(other[0]) else None


def is_whole(machine: Machine, version: Val) -> bool:
    """Whether a value is text that begins as the version does."""
    assert machine.state
    start = versions.dotted(machine.state.version[:2])
    return isinstance(version.data, str) and not version.lossy and version.data.startswith(start)


def _observe(
    machine: Machine, op: str, version: Val, other: object, constant: Version, result: bool
) -> None:
    """Record the constant, and whether the result can be trusted between probes."""
    assert machine.state
    probe, data = machine.state.version, version.data
    if how := _how_lossy(op, version):
        is_part = type(data) is int or str(data).isdecimal()
        if is_part and how == "plain text":
            meant = OPERATORS[op](int(data), constant[0])
        else:
            meant = result if is_part else OPERATORS[op](probe[: len(constant)], constant)
        note_lossy(machine, Lossy(how, op, constant, machine.place()), result, meant)
    if type(data) is int or (isinstance(data, str) and data.isdecimal()):
        if machine.state.stage == "release":
            _note_number(machine, machine.subjects[version.subject], int(data), constant[0])
        return
    seen = release_in(data) or ()
    is_prefix = seen[:2] == probe[: min(len(seen), 2)] and all(
        part in (wanted, 0) for part, wanted in zip(seen[2:], probe[2:], strict=False)
    )
    if not (seen and is_prefix) and machine.state.stage == "release" and not how:
        machine.refuse(Obstacle.REARRANGED, "rearranged")
    subject = machine.subjects[version.subject]
    if len(seen) > len(probe) and any(constant[len(probe) :]):  # a build number, as in 12.4.131
        machine.note(Named(constant, subject.stages))
    else:
        machine.note(Named(constant, unsure_builds(subject, other)))


def note_lossy(machine: Machine, lossy: Lossy, result: bool | None, meant: bool) -> None:
    machine.note(lossy)
    if machine.state and machine.state.stage == "release" and result not in (None, meant):
        machine.note(Wrong(lossy, machine.state.version, not meant))


def _is_fuzzy(constant: object, parts: int) -> bool:
    if isinstance(constant, tuple | list):
        return any(item not in (0, "0") for item in constant[parts:])
    return _has_suffix(str(constant))


def unsure_builds(subject: Subject, constant: object) -> tuple[str, ...]:
    """The kinds of build that can fall on either side of a constant with a suffix."""
    if not _is_fuzzy(constant, subject.parts):
        return ()
    is_nightly = re.fullmatch(r"v?[\d.]+(a|b|rc|dev)(?!.*post).*", str(constant))
    return NIGHTLIES if is_nightly else subject.stages[1:]


@lru_cache(maxsize=4096)
def _has_suffix(text: str) -> bool:
    return not re.fullmatch(r"v?[\d.]+(\.?dev0?|a0)?", text)


def _note_number(machine: Machine, subject: Subject, number: int, constant: int) -> None:
    """Where an encoding has changed, the constant's own size says which one it is in."""
    assert machine.state
    probe, (own, changed) = machine.state.version, _own_encodings(subject.forms)
    fits = _encodings(number, probe, own)
    for form in changed:
        if encodings.encode(form, probe) == number and probe[0] > 0:
            machine.note(Named(encodings.eras(form)[-1].since))
            fits = (encodings.era_of(form, constant).weights[: len(probe)],)
        elif encodings.encode(form, probe) == number:
            fits = (*fits, encodings.era_of(form, constant).weights[: len(probe)])
    machine.note(Number(constant, machine.place(), fits))


@cache
def _own_encodings(forms: tuple[str, ...]) -> tuple[tuple[tuple[int, ...], ...], list[str]]:
    """Their weights, and those of the forms that have changed."""
    weights = sorted(era.weights for form in forms for era in encodings.eras(form))
    return tuple(weights), [form for form in forms if encodings.eras(form)[1:]]


@lru_cache(maxsize=8192)
def _encodings(
    number: int, probe: Version, own: tuple[tuple[int, ...], ...]
) -> tuple[tuple[int, ...], ...]:
    """The ways in which the number can be read as a part of the probe, or as all of it."""
    fits: dict[tuple[int, ...], None] = {}
    for factors in (*PARTS[: len(probe)], *own, *_PACKINGS):
        total = sum(a * b for a, b in zip(factors, probe, strict=False))
        if total + sum(factors[4:]) == number:
            fits[factors[: len(probe)]] = None
    return tuple(fits)


def _find_slip(
    machine: Machine, op: str, version: Val, other: Any, constant: Version, result: bool
) -> None:
    """Notice a build that lands on the other side of the boundary from its own release."""
    assert machine.state
    data, probe, stage = version.data, machine.state.version, machine.state.stage
    is_local = stage == "local" and "+" in str(data)
    if not (stage == "release" or is_local) or probe[:2][: len(constant)] != constant[:2]:
        return
    is_ordered_text = op not in ("==", "!=") and _is_text(op, data)
    if version.lossy or is_ordered_text or isinstance(data, int | float):
        return
    if _is_fuzzy(other, len(probe)) or (isinstance(data, str) and "." not in data):
        return
    release = constant[: len(probe)]
    if OPERATORS[op](probe[: len(release)], release) == result or type(data) is Guessed:
        return
    build = data if is_local else versions.dotted(probe)
    message = f"`{op} {versions.dotted(constant)}` is {str(result).lower()} on {build}"
    fixes = (fix for fix, outcome in _replacements(op, data, other, release) if outcome != result)
    machine.note(Slip(probe, "; ".join([message, *list(fixes)[:1]]), machine.place()))


def _replacements(op: str, data: Any, other: Any, release: Version) -> Iterator[tuple[str, bool]]:
    """Other ways to write a comparison, each with its result on this build."""

    def result(op: str, version: Version, data: Any = data) -> bool:
        text = versions.dotted(version)
        if isinstance(other, tuple | list):
            items = map(type(other[0]), version)
            return _apply(op, data, list(items) if isinstance(other, list) else tuple(items))
        return _apply(op, data, text if type(other) is str else type(other)(text))

    length, given = len(release_in(data) or ()), len(release_in(other) or ())
    if length < given:
        fix = f"{length} parts of the version meet {given}, so write {release[:length]}"
        yield f"{fix} or compare the whole release", result(op, release[:length])
    if isinstance(data, tuple | list) and op in (">", "<="):
        fix = f"a longer tuple sorts after its prefix, so compare `[:{len(release)}]` of it"
        yield fix, result(op, release, data[: len(release)])
    following = versions.successor(release)
    this, later = versions.dotted(release), versions.dotted(following)
    is_from, is_past = result(">=", release), result(">=", following)
    spellings = {
        "<=": (f"< {later}", not is_past),
        ">": (f">= {later}", is_past),
        "==": (f">= {this} and < {later}", is_from and not is_past),
        "!=": (f"< {this} or >= {later}", is_past or not is_from),
    }
    if op in spellings:
        yield f"write `{spellings[op][0]}`", spellings[op][1]
