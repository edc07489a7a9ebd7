"""The requirements in packaging files, each with its place. No file is imported or run."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from compat_lint.config import toml
from compat_lint.errors import UnreadableError
from compat_lint.index.python.parse import parse
from compat_lint.index.python.scopes import Module, dotted_name
from compat_lint.source import Source
from compat_lint.workspace.texts import Workspace

SETUP_KEYS = ("install_requires", "setup_requires", "tests_require", "extras_require")

_LIST_FILE = re.compile(r"(requirements[^/]*|(^|/)requirements/.*)\.(txt|in)$")
_TEST_DATA = re.compile(r"(^|/)(fixtures|test_?data)/")
_CLAUSE = r"[<>=!~]=?[ \t]*\d[\w.+*]*"
_REQUIREMENT = re.compile(
    rf"[ \t]*([\w.-]+[ \t]*(?:\[[\w ,.-]*\][ \t]*)?\(?{_CLAUSE}(?:[ \t]*,[ \t]*{_CLAUSE})*\)?)"
    r"(?=[ \t]*(?:[;#\r\n]|$)|[ \t]+--)"
)
_SPECIFIER = re.compile(rf"{_CLAUSE}(?:[ \t]*,[ \t]*{_CLAUSE})*(?=[ \t]*([\"'#\r\n]|$))")
_PYTHON_KEY = re.compile(
    r"""(?m)^[ \t]*(requires-python|python[-_]requires|python)[ \t]*[=:][ \t]*["']?(?=[<>~=!])"""
)
_PACKAGING = ("pyproject.toml", "setup.cfg", "setup.py")
_CFG_SECTION = re.compile(r"(?ms)^\[(options(?:\.extras_require)?)\](.*?)(?=^\[|\Z)")
_CFG_OPTION = re.compile(r"(?m)^([\w.-]+)[ \t]*[=:](.*(?:\n(?:[ \t#;].*|\r?$))*)")
_SEARCHES = ("remove", "discard", "index", "count", "pop", "get", "replace", "startswith")

Range = tuple[int, int]


class Bound(NamedTuple):
    """A requirement up to its marker, such as `torch>=2.1,<3`."""

    path: str
    line: int
    start: int
    text: str


def bounds_in(workspace: Workspace, paths: Iterable[str]) -> Iterator[Bound]:
    """Those with a version, in the files that declare requirements and can be read."""
    readers = {"pyproject.toml": _pyproject, "setup.cfg": _setup_cfg, "setup.py": _setup_py}
    for path in paths:
        reader = _list_file if _LIST_FILE.search(path) else readers.get(path.rpartition("/")[2])
        if not reader or _TEST_DATA.search(path):
            continue
        try:
            source = workspace.source(path)
            ranges = sorted(set(reader(source)))
        except (UnreadableError, RecursionError):
            continue
        for start, end in ranges:
            for line in re.finditer(r"[^\r\n]+", source.text[start:end]):
                if match := _REQUIREMENT.match(line[0]):
                    offset = start + line.start() + match.start(1)
                    yield Bound(path, source.line_at(offset), offset, match[1])


def packaging_files(workspace: Workspace, paths: Iterable[str]) -> Iterator[tuple[str, Source]]:
    for path in paths:
        if path.rpartition("/")[2] in _PACKAGING and not _TEST_DATA.search(path):
            with suppress(UnreadableError):
                yield path, workspace.source(path)


def python_bounds_in(workspace: Workspace, paths: Iterable[str]) -> Iterator[Bound]:
    """Each `requires-python` and `python_requires`. Its text has no name: `>=3.9,<4`."""
    for path, source in packaging_files(workspace, paths):
        starts = [match.end() for match in _PYTHON_KEY.finditer(source.text)]
        if path.endswith(".py"):  # where the text may come through a variable
            with suppress(UnreadableError, RecursionError):
                starts = [start for start, _ in _setup_py(source, ("python_requires",))]
        for start in sorted(set(starts)):
            if match := _SPECIFIER.match(source.text, start):
                yield Bound(path, source.line_at(start), start, match[0])


def quoted_in(workspace: Workspace, paths: Iterable[str]) -> Iterator[Bound]:
    """Those that a setup.py looks for, as in `requires.remove("torch>=2.1")`."""
    for path in (path for path in paths if path.rpartition("/")[2] == "setup.py"):
        try:
            nodes = ast.walk(parse(workspace.source(path).text))
        except (UnreadableError, RecursionError):
            continue
        for node in nodes:
            match node:
                case ast.Compare(left, _, others):
                    sought = [left, *others]
                case ast.Call(ast.Attribute(_, method), [first, *_]) if method in _SEARCHES:
                    sought = [first]
                case ast.Subscript(_, key):
                    sought = [key]
                case _:
                    continue
            for text in (
                n for each in sought for n in ast.walk(each) if isinstance(n, ast.Constant)
            ):
                if isinstance(text.value, str) and (match := _REQUIREMENT.match(text.value)):
                    yield Bound(path, text.lineno, 0, match[1])


def _list_file(source: Source) -> Iterator[Range]:
    """A file with hashes is a tool's output."""
    if "--hash" not in source.text:
        yield 0, len(source.text)


def _setup_cfg(source: Source) -> Iterator[Range]:
    for section in _CFG_SECTION.finditer(source.text):
        for option in _CFG_OPTION.finditer(source.text, *section.span(2)):
            if section[1] == "options" and option[1].replace("-", "_") not in SETUP_KEYS:
                continue
            if "\n" in option[2].rstrip():
                yield option.span(2)
            else:  # setuptools splits a single line at its semicolons
                items = re.compile(r"[^;]+").finditer(source.text, *option.span(2))
                yield from (item.span() for item in items)


def _pyproject(source: Source) -> Iterator[Range]:
    """The parser gives no positions, so each string gets its offset as a prefix first."""
    marked = re.sub(r"""(?<=["'])(?=[A-Za-z])""", lambda at: f"{at.start()}@", source.text)
    document = toml.parse(marked) or {}
    project = _table(document, "project")
    for listed in (
        project.get("dependencies"),
        *_table(project, "optional-dependencies").values(),
        *_table(document, "dependency-groups").values(),
        _table(document, "build-system").get("requires"),
    ):
        for item in listed if isinstance(listed, list) else ():
            match = isinstance(item, str) and re.match(r"(\d{1,9})@([^;]*)", item)
            if match and source.text.startswith(match[2], start := int(match[1])):
                yield start, start + len(match[2])


def _table(table: dict[str, Any], key: str) -> dict[str, Any]:
    found = table.get(key)
    return found if isinstance(found, dict) else {}


def _setup_py(source: Source, wanted: tuple[str, ...] = SETUP_KEYS) -> Iterator[Range]:
    """The literals that reach a key such as `install_requires`, directly or through names."""
    if not any(key in source.text for key in wanted):
        return
    tree = parse(source.text)
    module = Module("setup.py", source, tree)
    values = _values_by_name(tree, wanted)
    queue = [value for key in wanted for value in values.pop(key, ())]
    for node in queue:
        match node:
            case ast.Constant(str(text)):
                start, end = source.offsets(module.span(node))
                head = text.partition(";")[0] if "\n" not in text else text
                lines = map(re.escape, head.split("\n"))
                if found := re.compile(r"\r?\n".join(lines)).search(source.text, start, end):
                    yield found.span()
            case ast.Name(name):
                queue += values.pop(name, ())
            case ast.IfExp(_, body, orelse):
                queue += [body, orelse]
            case ast.Dict(_, items):
                queue += items
            case ast.comprehension(_, iterable):
                queue.append(iterable)
            case ast.Call(function, args, keywords):  # a text may be anything to a function
                queue += [function, *keywords * (dotted_name(function) == "dict")]
                queue += [arg for arg in args if not isinstance(arg, ast.Constant)]
            case ast.BinOp(left, _, right):  # a text here is only a piece of a requirement
                queue += [side for side in (left, right) if not isinstance(side, ast.Constant)]
            case ast.Compare() | ast.JoinedStr():
                pass
            case _:
                queue += ast.iter_child_nodes(node)


def _values_by_name(tree: ast.AST, wanted: tuple[str, ...]) -> dict[str, list[ast.AST]]:
    """What is assigned or added to each name, returned by each function, or given for each key."""
    values: dict[str, list[ast.AST]] = defaultdict(list)
    for node in ast.walk(tree):
        match node:
            case (
                ast.Assign([target, *_], value)
                | ast.AugAssign(target, _, value)
                | ast.AnnAssign(target, _, ast.expr() as value)
                | ast.Call(ast.Attribute(target, "append" | "extend" | "update"), [value])
            ):
                match target:
                    case ast.Subscript(_, ast.Constant(str(key))) if key in wanted:
                        values[key].append(value)
                    case ast.Name(name) | ast.Subscript(ast.Name(name)):
                        values[name].append(value)
            case ast.keyword(str(key), value) if key in wanted:
                values[key].append(value)
            case ast.Dict(keys, items):
                for label, item in zip(keys, items, strict=True):
                    if isinstance(label, ast.Constant) and label.value in wanted:
                        values[str(label.value)].append(item)
            case ast.FunctionDef(name):
                values[name] += [inner for inner in ast.walk(node) if isinstance(inner, ast.Return)]
    return values
