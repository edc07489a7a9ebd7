"""The functions from outside the project that the interpreter knows, by their qualified names."""

import re
from collections.abc import Sequence

from packaging.version import Version as Parsed

from compat_lint.evaluate import installed, outputs, requirements, text
from compat_lint.evaluate.comparisons import compare, note_tested
from compat_lint.evaluate.events import BUILD_WORD, OPERATOR
from compat_lint.evaluate.loose import Guessed, Loose
from compat_lint.evaluate.machine import Machine, Pep440Text, parsed
from compat_lint.evaluate.matching import contains
from compat_lint.evaluate.operators import MAX_ITEMS, arithmetic, subscript
from compat_lint.evaluate.values import (
    UNKNOWN,
    Alts,
    Bound,
    Items,
    Kind,
    Opaque,
    RaisedError,
    Ref,
    Serial,
    Unknown,
    Val,
    pack,
    part_of,
    strongest,
    truth,
    unpack,
)
from compat_lint.facts import SiteKind
from compat_lint.refusals import Obstacle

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

_PARSER = re.compile(
    r"((packaging|pandas\.util)\.version|_pep440)\.(parse|Version)$|\.(parse_version|StrictVersion)$"
)
# Those of the names above and below that are known to be what they sound like.
_SURE = re.compile(
    r"((pkg_resources|setuptools|torch|pip)\.((_vendor|extern)\.)?)?packaging\."
    r"(version\.(parse|Version)|specifiers\.SpecifierSet|requirements\.Requirement)"
    r"|pkg_resources\.parse_version"
    r"|(distutils|setuptools\._distutils)\.version\.LooseVersion|looseversion\.LooseVersion"
    r"|sklearn\.utils\.fixes\.parse_version|sklearn\.externals\._packaging\.version\.(parse|Version)"
    r"|(pandas\.util\.version|scipy\._lib\._pep440)\.(parse|Version)"
    r"|torch\.torch_version\.(TorchVersion|Version)|numpy\.lib(\._version)?\.NumpyVersion"
)
_METADATA = re.compile(r"importlib[._]metadata\.version")
_DISTRIBUTION = re.compile(r"importlib[._]metadata\.distribution|pkg_resources\.get_distribution")
_KNOWN = re.compile(
    r"(re|operator|functools|itertools|typing|builtins|packaging|distutils)(\..*)?"
    r"|importlib([._]metadata(\.\w+)?|\.import_module|\.util(\.find_spec)?)|numpy\.lib"
    r"|pkg_resources(\.packaging.*|\.get_distribution)?|importlib|os\.(getenv|environ(\.get)?)"
)


def is_known(name: str) -> bool:
    """Whether a dotted name is one of the functions here, or a module on the way to one."""
    return bool(_KNOWN.fullmatch(name) or _SURE.fullmatch(name))


def decide(machine: Machine, val: Val) -> bool | None:
    """The truth of a value. Testing a number from the version is comparing it with zero."""
    if val.kind == Kind.VERSION and type(val.data) is int:
        return truth(compare(machine, "!=", val, Val(0)))
    if type(val.data) in (int, str):
        note_tested(machine, val)
    if isinstance(val.data, requirements.Specifier):
        return bool(val.data.clauses) or None
    return truth(val)


def attribute(machine: Machine, val: Val, name: str) -> Val:
    """An attribute of data. Modules and classes are the front end's business."""
    data = val.data
    if outputs.is_output(val) and name in ("stdout", "stderr", "returncode"):
        return val if name == "stdout" else UNKNOWN
    if name in getattr(data, "_fields", ()) and (items := unpack(val)):
        return items[tuple(data._fields).index(name)]
    if isinstance(data, requirements.Requirement):
        return data.fields.get(name, UNKNOWN)
    if isinstance(data, Loose) and name == "version":
        return val.holding(list(data))
    if name in VERSION_FIELDS or name in BUILD_FIELDS:
        mark = val if name in VERSION_FIELDS else UNKNOWN
        if not val.known:
            return part_of(mark)
        if not hasattr(data, name):
            raise RaisedError("AttributeError")
        field = getattr(data, name)
        if name == "pre" and field is not None:
            machine.note(BUILD_WORD)
            return Val(Items(tuple, [Val(field[0]), Val(Serial(field[1]))]))
        is_serial = name in ("post", "dev") and field is not None
        return Val(Serial(field)) if is_serial else mark.holding(field)
    if data is None:
        raise RaisedError("AttributeError")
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
        if keywords:
            machine.refuse(Obstacle.NOT_INTERPRETED, f"`{name}` with keywords")
        return (text.regex(machine, last, args),)
    if name == "re.compile" and len(args) == 1:
        return (first.holding(Pattern(first)),)
    if (op := requirements.operator_in(Val(Ref(name)))) and len(args) == 2:
        machine.note(OPERATOR)
        return (compare(machine, op, *args),)
    if _PARSER.search(name) or last in ("TorchVersion", "LooseVersion", "NumpyVersion"):
        if not (is_sure := bool(_SURE.fullmatch(name))):
            machine.refuse(Obstacle.NOT_INTERPRETED, f"`{name}`")
        return (parse(last if is_sure or last != "parse_version" else "", first),)
    if _METADATA.fullmatch(name) or _DISTRIBUTION.fullmatch(name):
        error = "DistributionNotFound" if module == "pkg_resources" else "PackageNotFoundError"
        version = installed.version_of(machine, first, error)
        return (version if last == "version" else Val(installed.Distribution(version)),)
    if last == "packages_distributions" and is_known(name):
        return (Val(installed.Distributions()),)
    if name == "importlib.util.find_spec" and isinstance(first.data, str):
        return None if "." in first.data else installed.find_spec(machine, first.data)
    if name in ("os.getenv", "os.environ.get") and not keywords:
        return installed.getenv(machine, args)
    if last == "Requirement" and _SURE.fullmatch(name):
        return (requirements.requirement_in(first.data),)
    if last == "SpecifierSet" and isinstance(first.data, str):
        if keywords or args[1:] or not _SURE.fullmatch(name):
            machine.refuse(Obstacle.NOT_INTERPRETED, f"`{name}`")
        return (Val(requirements.Specifier(requirements.clauses_in(first.data) or ())),)
    if name == "collections.namedtuple" and args[1:] and args[1].known:
        fields = (
            args[1].data.replace(",", " ").split() if type(args[1].data) is str else args[1].data
        )
        return (Val(Record(tuple(map(str, fields)))),)
    if name == "functools.partial" and args:
        return (Val(Bound(first, args[1:], keywords)),)
    if name == "typing.cast" and len(args) == 2:
        return (args[1],)
    return None


class Pattern(Opaque):
    def __init__(self, pattern: Val) -> None:
        self.pattern = pattern


class Record(Opaque):
    """The class of a named tuple, or of an object that only holds its fields."""

    def __init__(self, fields: tuple[str, ...]) -> None:
        self.fields = fields

    def __repr__(self) -> str:
        return f"Record{self.fields}"

    def make(self, args: Sequence[Val], keywords: dict[str, Val]) -> Val:
        given = dict(zip(self.fields, args, strict=False)) | keywords
        vals = [given.get(field, UNKNOWN) for field in self.fields]
        whole = pack(tuple, vals)
        if whole.known:
            return whole.holding(type("Record", (tuple,), {"_fields": self.fields})(whole.data))
        whole.data._fields = self.fields
        return whole


class Failure(Opaque):
    """An exception, as it is made or caught."""

    def __repr__(self) -> str:
        return "Failure"


def parse(parser: str, val: Val) -> Val:
    """`parser` is the function's last name, or empty if the function is unknown."""
    if not val.known:
        return part_of(val)
    if parser == "TorchVersion":
        return val.holding(Pep440Text(val.data))
    if not isinstance(val.data, str):
        raise RaisedError("TypeError")
    if parser == "NumpyVersion":
        return val.holding(Pep440Text(val.data.partition("+")[0]))
    try:
        if parser == "LooseVersion":
            return val.holding(Loose.of(val.data))
        return val.holding(parsed(str(val.data)) if parser else Guessed(val.data))
    except ValueError as error:
        raise RaisedError from error


def _builtin(
    machine: Machine, name: str, args: Sequence[Val], keywords: dict[str, Val]
) -> Val | None:
    first = args[0] if args else Val(())
    is_known = all(arg.known for arg in args)
    items = unpack(first)
    if name in (*CONTAINERS, "any", "all", "zip", "enumerate", "min", "max", "sum", "sorted"):
        machine.iterates(*args)
    match name:
        case "bool":
            result = decide(machine, first)
            kind = Kind.PRESENCE if first.kind == Kind.VERSION else first.kind
            return Val(Unknown.ANY if result is None else result, first.subject, kind)
        case "str" if outputs.is_output(first) and (args[1:] or keywords):
            return first  # decoded
        case "divmod" if len(args) == 2:
            return pack(tuple, [arithmetic(machine, op, *args) for op in ("floordiv", "mod")])
        case "str" | "int" | "float" if args and not keywords:
            if name != "str" and not (first.known or first.kind):  # as a way to validate text
                machine.effect(f"{name}()", Obstacle.MAY_RAISE)
            mark = first._replace(lossy="a float") if name == "float" and first.kind else first
            return mark.holding(text.run(TYPES[name], args, {}) if is_known else Unknown.ANY)
        case "tuple" | "list" | "set" | "frozenset":
            return part_of(first) if items is None else pack(CONTAINERS[name], items)
        case "len":
            if first.kind and isinstance(first.data, str):
                machine.refuse(Obstacle.LOSSY, "the length of its text")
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
                row = [part_of(arg) for arg in args]
                if name == "enumerate":
                    row.insert(0, UNKNOWN)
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
    if outputs.is_output(receiver):
        return (outputs.method(name, receiver, rest),)
    if isinstance(data, requirements.Specifier) and name == "contains" and rest:
        with_nightlies = keywords.get("prereleases", UNKNOWN).data is True
        return membership(machine, rest[0], receiver, with_nightlies)
    if isinstance(data, Failure) and name == "with_traceback":
        return (receiver,)
    if isinstance(data, dict) and name == "get" and rest:
        try:
            return (subscript(machine, receiver, rest[0]),)
        except RaisedError:
            return (rest[1] if len(rest) > 1 else Val(None),)
    if isinstance(data, dict) and name in ("keys", "values", "items"):
        rows = [pack(tuple, [Val(key), Val(value)]) for key, value in data.items()]
        columns = {"keys": list(map(Val, data)), "values": list(map(Val, data.values()))}
        return (pack(list, columns.get(name, rows)),)
    if isinstance(data, set | frozenset) and name == "union" and all(arg.known for arg in rest):
        return (Val(text.run(data.union, rest, {})),)
    if isinstance(data, str | re.Match) or receiver.kind == Kind.VERSION:
        return (text.method(machine, name, args, keywords),)
    return None


def membership(machine: Machine, item: Val, container: Val, with_nightlies: bool = False) -> Alts:
    if not isinstance(container.data, requirements.Specifier):
        machine.iterates(container)
        return (contains(machine, item, container),)
    if item.kind != Kind.VERSION:
        return (UNKNOWN,)
    results = requirements.satisfies(machine, item, container.data.clauses)
    is_nightly = machine.state and machine.state.stage in ("dev", "pre")
    return (*results, results[0].holding(False)) if is_nightly and not with_nightlies else results
