"""The edits that write a new floor to the places that declare it."""

import re
from collections.abc import Iterator

from packaging.requirements import InvalidRequirement, Requirement

from compat_lint import versions
from compat_lint.index.bounds import bounds_in
from compat_lint.model.checks import Check
from compat_lint.model.floors import LOWER_BOUND, Declared, matrix_line
from compat_lint.model.project import Project
from compat_lint.prune.fixes.setting import raised_floor
from compat_lint.source import Edit, Source, language_of
from compat_lint.versions import Version

_BOUND = re.compile(rf"{LOWER_BOUND.pattern}((?:\.?(?:a|b|rc|dev|post)\d*)*)")
_CLASSIFIER = re.compile(
    r"""(?m)(?P<margin>^[ \t]*)?(["']?)Programming Language :: Python :: (?P<release>[\d.]+)\2"""
    r"""(?(margin)[ \t]*,?[ \t]*(#.*)?(\r\n?|\n)|(?<=["'])[ \t]*,[ \t]*)"""
)
_OLD_WILDCARD = re.compile(r"([<>]=?\s*[\d.]+)\.\*")  # as in `>=1.8.*`, which pip once took


def raised_value(project: Project, declared: Declared) -> Version | None:
    """The floor that a place should declare, in the precision that it has. None is ever lowered."""
    floor = project.minimums.get(declared.subject)
    if floor and declared.kind in ("constant", "macros", "matrix"):
        floor = versions.padded(floor, len(declared.version))
    return floor if floor and versions.normal(floor) > versions.normal(declared.version) else None


def pinned_by(project: Project, declared: Declared) -> Check | None:
    """A check such as `CURRENT_VERSION == MIN_SUPPORTED_VERSION`, which a new floor would turn."""
    language, old = language_of(declared.path), versions.normal(declared.version)
    after = versions.normal(versions.successor(declared.version))
    for check in project.checks if declared.parts else ():
        is_ours = check.subject == declared.subject and check.chain.file.language == language
        names_it = is_ours and any(test.names_floor for test in check.tests)
        if names_it and any(old < edge <= after for edge in check.edges):
            return check
    return None


def edits(project: Project, declared: Declared) -> list[Edit]:
    """None if the place is at the floor already, or has to stay."""
    floor = raised_value(project, declared)
    if not floor or pinned_by(project, declared):
        return []
    is_edited = declared.path in project.workspace.drafts  # perhaps for another floor
    source = (project.workspace.source if is_edited else project.analysed)(declared.path)
    if declared.kind == "matrix":
        return list(_matrix(source, floor))
    if declared.kind == "setting":
        return raised_floor(source.text, declared.subject, versions.show(floor))
    if declared.kind == "dependency":
        return list(_dependencies(project, declared, floor))
    values = [floor] if declared.kind == "constant" else [(part,) for part in floor]
    return [
        Edit(*source.offsets(part.span), _numbers(source.slice(part.span), value))
        for part, value in zip(declared.parts, values, strict=True)
    ]


def _numbers(old: str, parts: Version) -> str:
    """A constant that does not spell every part itself, as `(MAJOR, 12)`, stays as it is."""
    numbers = iter(parts)
    new, count = re.subn(r"\b\d+", lambda match: str(next(numbers, match[0])), old)
    return new if count == len(parts) else old


def _matrix(source: Source, floor: Version) -> Iterator[Edit]:
    """The lines under the floor go. If no line names the floor, the first of them becomes it."""
    is_listed = floor in map(matrix_line, source.lines)
    for number, line in enumerate(source.lines, 1):
        version, start = matrix_line(line), source.starts[number - 1]
        if not version or version >= floor:
            continue
        if is_listed:
            yield Edit(start, start + len(line))
        else:
            parts = len(re.findall(r"\d+", line.partition("#")[0])[:3])
            text = versions.dotted(versions.padded(floor, parts))
            yield Edit(start, start + len(source.line(number)), text)
            is_listed = True


def _dependencies(project: Project, declared: Declared, floor: Version) -> Iterator[Edit]:
    settings = project.settings
    required = {text.partition(";")[0].strip() for text in settings.dependencies}
    for bound in bounds_in(project.workspace, [declared.path]):
        if bound.text in required and settings.subjects[declared.subject].is_named_by(bound.text):
            new = raised_requirement(bound.text, floor) or bound.text
            yield Edit(bound.start, bound.start + len(bound.text), new)


def dropped_classifiers(source: Source, floor: Version) -> Iterator[Edit]:
    """`Programming Language :: Python :: 3.9` goes with its release, and `:: 2` with its major."""
    for match in _CLASSIFIER.finditer(source.text):
        release = versions.parse(match["release"])
        if release and release < floor[: len(release)]:
            yield Edit(*match.span())


def raised_requirement(requirement: str, floor: Version) -> str | None:
    """With its lower bound raised and its upper end kept. None if it excludes the floor."""
    named, separator, marker = requirement.partition(";")
    bounds = (versions.normal(versions.parse(b[2]) or ()) for b in _BOUND.finditer(named))
    if "@" in named or any(bound >= versions.normal(floor) for bound in bounds):
        return requirement
    new = _BOUND.sub(lambda bound: _raised_bound(bound, floor), named) + separator + marker
    return new if _admits(requirement, floor) and _admits(new, floor) else None


def _raised_bound(bound: re.Match[str], floor: Version) -> str:
    operator, old = bound[1], versions.parse(bound[2]) or ()
    precision = len(versions.normal(floor))
    new = versions.dotted(versions.padded(floor, max(len(old), precision)))
    if "dev" in bound[3]:  # the nightlies of the old floor were admitted, so the new one's are
        new += ".dev0"
    elif re.match(r"\.?(a|b|rc)", bound[3]):
        new += "a0"
    if operator == "==":  # with a wildcard, since it admits the floor
        return f">={new},{bound[0]}"
    if operator == "~=" and precision > len(old):
        return f">={new},<{versions.dotted(versions.successor(old[:-1]))}"
    space = bound.string[bound.end(1) : bound.start(2)]
    return ("~=" if operator == "~=" else ">=") + space + new


def _admits(requirement: str, release: Version) -> bool:
    """The bound on Python comes without a name."""
    named = re.sub(r"^(?=[<>=!~])", "python", _OLD_WILDCARD.sub(r"\1", requirement))
    try:
        return Requirement(named).specifier.contains(versions.dotted(release))
    except InvalidRequirement:
        return False
