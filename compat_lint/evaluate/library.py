"""The functions from outside the project that the interpreter knows, and a guess at the rest."""

import re
from collections.abc import Sequence

from packaging.version import Version as Parsed

from compat_lint.evaluate import requirements, text
from compat_lint.evaluate.comparisons import compare, contains, release_in
from compat_lint.evaluate.events import EFFECT, LOOKUP, OPERATOR, SKIP, Outcome
from compat_lint.evaluate.loose import Loose
from compat_lint.evaluate.machine import Machine, Pep440Text, parsed
from compat_lint.evaluate.operators import MAX_ITEMS, subscript
from compat_lint.evaluate.values import (
    UNKNOWN,
    Alts,
    Bound,
    Items,
    Kind,
    Opaque,
    RaisedError,
    Ref,
    Unknown,
    Val,
    pack,
    part_of,
    strongest,
    truth,
    unpack,
)
from compat_lint.facts import SiteKind

VERSION_FIELDS = frozenset((
    "major", "minor", "micro", "patch", "release", "base_version", "public", "version",
))  # fmt: skip
BUILD_FIELDS = frozenset((
    "pre", "post", "dev", "is_prerelease", "is_postrelease", "is_devrelease", "releaselevel",
))  # fmt: skip
CONTAINERS = {"tuple": tuple, "list": list, "set": set, "frozenset": frozenset}
TYPES: dict[str, type] = {"str": str, "int": int, "float": float, "bool": bool, **CONTAINERS}
SKIPS: dict[str, SiteKind] = {
    "unittest.skipIf": "skip-if",
    "unittest.skipUnless": "skip-unless",
    "pytest.mark.skipif": "skip-if",
}

_PARSER = re.compile(r"packaging\.version\.(parse|Version)$|\.parse_version$|\.StrictVersion$")
_METADATA = re.compile(r"importlib[._]metadata\.version")
_DISTRIBUTION = re.compile(r"importlib[._]metadata\.distribution|pkg_resources\.get_distribution")
_QUERY = re.compile(
    r"_*(is|has)(_\w+|attr|instance|subclass|file|dir)|get(attr|env)?|find_spec|exists|callable"
    r"|len|type|which|device_count|get_device_\w+|current_device|system|machine|\w+_available"
    r"|dim|size|numel|keys|values|items|lower|upper|strip|startswith|endswith"
)
_COMPARER = re.compile(r"(?i)^(op|test|operat\w+|comp\w*|cmp)$|at_least|newer|older")
_NOT_A_HELPER = re.compile(
    r"(Error|Exception|Warning|Requirement)$|^(print|format|join|append|add|skip\w*|log\w*|warn\w*"
    r"|info|debug|error|assert\w+|\w*install\w*|run|str|patch|object|setattr|get|dict|dumps)$"
)


def decide(machine: Machine, val: Val) -> bool | None:
    """The truth of a value. Testing a number from the version is comparing it with zero."""
    if val.kind == Kind.VERSION and type(val.data) is int:
        return truth(compare(machine, "!=", val, Val(0)))
    return truth(val)


def attribute(machine: Machine, val: Val, name: str) -> Val:
    """An attribute of data. Modules and classes are the front end's business."""
    data = val.data
    if isinstance(data, Loose) and name == "version":
        return val.holding(list(data))
    if name in VERSION_FIELDS or name in BUILD_FIELDS:
        mark = val if name in VERSION_FIELDS else UNKNOWN
        if not val.known:
            return part_of(mark)
        if not hasattr(data, name):
            raise RaisedError
        return mark.holding(getattr(data, name))
    if data is None:
        raise RaisedError
    return Val(Bound(Val(Ref(f"method.{name}")), [val], {}))


def call(machine: Machine, name: str, args: Sequence[Val], keywords: dict[str, Val]) -> Alts | None:
    """The result of a function that is known by its dotted name, or None."""
    module, _, last = name.rpartition(".")
    first = args[0] if args else UNKNOWN
    if module == "builtins":
        result = _builtin(machine, last, args, keywords)
        return None if result is None else (result,)
    if module == "method":
        return _method(machine, last, args, keywords)
    if module == "re" and last in text.REGEX_FUNCTIONS:
        return (text.regex(machine, last, args),)
    if name == "re.compile" and len(args) == 1:
        return (first.holding(Pattern(first)),)
    if (op := requirements.operator_in(Val(Ref(name)))) and len(args) == 2:
        machine.note(OPERATOR)
        return (compare(machine, op, *args),)
    if _PARSER.search(name) or last in ("TorchVersion", "LooseVersion"):
        return (parse(last, first),)
    if _METADATA.fullmatch(name) or _DISTRIBUTION.fullmatch(name):
        machine.risks += 1
        machine.note(LOOKUP)
        subject = requirements.package_named(machine, first.data)
        version = machine.read(subject, subject.name, "text") if subject else UNKNOWN
        return (version if last == "version" else Val(Distribution(version)),)
    if last == "SpecifierSet" and isinstance(first.data, str):
        return (Val(requirements.Specifier(requirements.clauses_in(first.data) or ())),)
    if name == "functools.partial" and args:
        return (Val(Bound(first, args[1:], keywords)),)
    if name == "typing.cast" and len(args) == 2:
        return (args[1],)
    if name in SKIPS:
        if truth(first) is not (SKIPS[name] == "skip-unless"):
            machine.note(SKIP)
        return (UNKNOWN,)
    return None


class Pattern(Opaque):
    def __init__(self, pattern: Val) -> None:
        self.pattern = pattern


class Distribution(Opaque):
    def __init__(self, version: Val) -> None:
        self.version = version


def parse(parser: str, val: Val) -> Val:
    if not val.known:
        return part_of(val)
    if parser == "TorchVersion":
        return val.holding(Pep440Text(val.data))
    if not isinstance(val.data, str):
        raise RaisedError
    try:
        return val.holding(
            Loose.of(val.data) if parser == "LooseVersion" else parsed(str(val.data))
        )
    except ValueError as error:
        raise RaisedError from error


def _builtin(
    machine: Machine, name: str, args: Sequence[Val], keywords: dict[str, Val]
) -> Val | None:
    first = args[0] if args else Val(())
    is_known = all(arg.known for arg in args)
    items = unpack(first)
    match name:
        case "bool":
            result = decide(machine, first)
            kind = Kind.PRESENCE if first.kind == Kind.VERSION else first.kind
            return Val(Unknown.ANY if result is None else result, first.subject, kind)
        case "str" | "int" | "float" if args:
            mark = first._replace(lossy="a float") if name == "float" and first.kind else first
            return mark.holding(text.run(TYPES[name], args, {}) if is_known else Unknown.ANY)
        case "tuple" | "list" | "set" | "frozenset":
            return part_of(first) if items is None else pack(CONTAINERS[name], items)
        case "len":
            if first.kind and isinstance(first.data, str):
                machine.doubt("it depends on the length of the version's text")
            return UNKNOWN if items is None else Val(len(items))
        case "isinstance" if len(args) == 2:
            return _is_instance(first, args[1])
        case "any" | "all":
            vals = [first] if items is None else items
            truths = {None} if items is None else {decide(machine, val) for val in vals}
            stop = name == "any"
            outcome = stop if stop in truths else Unknown.ANY if None in truths else not stop
            is_mixed = any(not (val.known or val.kind) for val in vals)
            return (UNKNOWN if is_mixed else strongest(vals)).holding(outcome)
        case "zip" | "enumerate":
            columns = [unpack(arg) for arg in args[: 1 if name == "enumerate" else None]]
            if any(column is None for column in columns):
                row = [UNKNOWN] * (name == "enumerate") + [part_of(arg) for arg in args]
                return Val(Endless(pack(tuple, row)))
            if name == "enumerate":
                start = keywords.get("start", args[-1] if len(args) > 1 else Val(0)).data
                if type(start) is not int:
                    return UNKNOWN
                columns.insert(0, [Val(start + i) for i in range(len(items or ()))])
            rows = zip(*[column or () for column in columns], strict=False)
            return Val(Items(list, [Val(Items(tuple, row)) for row in rows]))
        case "range" if is_known and not strongest(args).kind:
            numbers = text.run(range, args, {})
            return Val(numbers) if not numbers[MAX_ITEMS:] else UNKNOWN
        case "min" | "max" if not keywords and args[1:] and all(map(_is_count, args)):
            return Val((min if name == "min" else max)(arg.data for arg in args))
        case "min" | "max" | "sum" | "abs" | "round" | "sorted" | "reversed":
            return part_of(strongest(args))
    return None


def _is_count(val: Val) -> bool:
    return type(val.data) is int and not val.kind


class Endless(Opaque):
    """An iterable of unknown length whose items are all like this one."""

    def __init__(self, item: Val) -> None:
        self.item = item


def any_item(val: Val) -> Val:
    return val.data.item if isinstance(val.data, Endless) else part_of(val)


def _is_instance(val: Val, classes: Val) -> Val:
    kinds = []
    for item in unpack(classes) or [classes]:
        name = item.data.name if isinstance(item.data, Ref) else ""
        kinds.append(Parsed if _PARSER.search(name) else TYPES.get(name.removeprefix("builtins.")))
    if not val.known or isinstance(val.data, Loose) or None in kinds:
        return UNKNOWN
    return Val(isinstance(val.data, tuple(filter(None, kinds))))


def _method(
    machine: Machine, name: str, args: Sequence[Val], keywords: dict[str, Val]
) -> Alts | None:
    receiver, *rest = args
    data = receiver.data
    if isinstance(data, Pattern) and name in text.REGEX_FUNCTIONS:
        return (text.regex(machine, name, [data.pattern, *rest]),)
    if isinstance(data, requirements.Specifier) and name == "contains" and rest:
        return membership(machine, rest[0], receiver)
    if isinstance(data, dict) and name == "get" and rest:
        try:
            return (subscript(machine, receiver, rest[0]),)
        except RaisedError:
            return (rest[1] if len(rest) > 1 else Val(None),)
    if isinstance(data, dict) and name in ("keys", "values", "items"):
        rows = [pack(tuple, [Val(key), Val(value)]) for key, value in data.items()]
        columns = {"keys": list(map(Val, data)), "values": list(map(Val, data.values()))}
        return (pack(list, columns.get(name, rows)),)
    if isinstance(data, str | re.Match) or receiver.kind == Kind.VERSION:
        return (text.method(machine, name, args, keywords),)
    return None


def membership(machine: Machine, item: Val, container: Val) -> Alts:
    if not isinstance(container.data, requirements.Specifier):
        return (contains(machine, item, container),)
    if item.kind != Kind.VERSION:
        return (UNKNOWN,)
    results = requirements.satisfies(machine, item, container.data.clauses)
    is_nightly = machine.state and machine.state.stage in ("dev", "pre")
    return (*results, results[0].holding(False)) if is_nightly else results


def guess(machine: Machine, name: str, args: Sequence[Val], keywords: dict[str, Val]) -> Alts:
    """A call that cannot be followed. It may still parse the version, or compare it."""
    last = name.rpartition(".")[2]
    is_text_method = name.startswith("method.") and last in text.CUTTERS | text.QUESTIONS
    if not (is_text_method or _QUERY.fullmatch(last)):
        machine.note(EFFECT)
    if last in ("skip", "SkipTest", "skipTest"):
        machine.note(SKIP)
    machine.risks += 1
    given = [*args, *keywords.values()]
    version = strongest(given)
    is_helper = not _NOT_A_HELPER.search(last)
    if version.kind != Kind.VERSION:
        return (is_helper and requirements.call_helper(machine, last, "", given)) or (UNKNOWN,)
    others = [val for val in given if not val.kind and not requirements.operator_in(val)]
    if (
        len(args) == len(given) == 2
        and is_helper
        and others == [UNKNOWN]
        and _COMPARER.search(last)
    ):
        machine.note(Outcome(machine.place(), None, is_general=True))
        return (Val(Unknown.ANY, version.subject, Kind.GENERAL),)
    releases = [val for val in others if type(val.data) is not int and release_in(val.data)]
    if is_helper and len(releases) == len(others) == 1 and not last[:1].isupper():
        machine.note(Outcome(machine.place(), None))
        return (Val(Unknown.ANY, version.subject, Kind.TEST),)
    is_parser = is_helper and len(args) == 1 and args[0].kind
    if is_parser or last in ("get", "getenv") or re.search(r"(?i)version|parse", last):
        return (part_of(version),)
    return (UNKNOWN,)
