"""Write a new floor to the places that declare it."""

import re
from collections.abc import Iterable, Iterator

import tomlkit
from packaging.requirements import InvalidRequirement, Requirement

from compat_lint import versions
from compat_lint.config.subjects import Subject
from compat_lint.model.checks import Check
from compat_lint.model.floors import LOWER_BOUND, Declared, matrix_line
from compat_lint.model.project import Project
from compat_lint.source import Edit, language_of, split_lines
from compat_lint.versions import Version

_BOUND = re.compile(rf"{LOWER_BOUND.pattern}(?:\.?(?:a|b|rc|dev|post)\d*)*")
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


def raise_floors(project: Project, places: Iterable[Declared]) -> Iterator[Declared]:
    """Edit the workspace, and give each place that now declares the new floor."""
    workspace = project.workspace
    for declared in places:
        if not (floor := raised_value(project, declared)) or pinned_by(project, declared):
            continue
        source = (
            workspace.source(declared.path)
            if declared.path in workspace.drafts
            else project.analysed(declared.path)
        )
        subject = project.settings.subjects[declared.subject]
        if declared.kind == "matrix":
            text = _matrix(source.text, floor)
        elif declared.kind == "setting":
            text = _setting(source.text, declared.subject, floor)
        elif declared.kind == "dependency":
            text = _dependencies(source.text, subject, floor)
        else:
            values = [floor] if declared.kind == "constant" else [(part,) for part in floor]
            text = source.edited(
                Edit(*source.offsets(part.span), _numbers(source.slice(part.span), value))
                for part, value in zip(declared.parts, values, strict=True)
            )
        if text != source.text:
            workspace.edit(declared.path, source, text)
            yield declared


def _numbers(old: str, parts: Version) -> str:
    """A constant that does not spell every part itself, as `(MAJOR, 12)`, stays as it is."""
    numbers = iter(parts)
    new, count = re.subn(r"\b\d+", lambda match: str(next(numbers, match[0])), old)
    return new if count == len(parts) else old


def _matrix(text: str, floor: Version) -> str:
    """The lines under the floor go. If no line names the floor, the first of them becomes it."""
    lines = split_lines(text)
    is_listed = floor in map(matrix_line, lines)
    kept = []
    for line in lines:
        version = matrix_line(line)
        if not version or version >= floor:
            kept.append(line)
        elif not is_listed:
            parts = len(re.findall(r"\d+", line.partition("#")[0])[:3])
            kept.append(
                versions.dotted(versions.padded(floor, parts)) + line[len(line.rstrip("\r\n")) :]
            )
            is_listed = True
    return "".join(kept)


def _setting(text: str, subject: str, floor: Version) -> str:
    document = tomlkit.parse(text)
    table = document.get("tool", {}).get("compat-lint", document)
    holder, key = (
        (table, "min-supported")
        if isinstance(table["min-supported"], str)
        else (table["min-supported"], subject)
    )
    holder[key] = tomlkit.string(
        versions.show(floor), literal=holder[key].as_string().startswith("'")
    )
    return tomlkit.dumps(document)


def raised_requirement(requirement: str, floor: Version) -> str | None:
    """With its lower bound raised and its upper end kept. None if it excludes the floor."""

    def raised(bound: re.Match[str]) -> str:
        old = versions.parse(bound[2]) or ()
        if versions.normal(old) >= versions.normal(floor):
            return bound[0]
        new = versions.dotted(versions.padded(floor, max(len(old), len(versions.normal(floor)))))
        if bound[1] == "==":  # with a wildcard, since it admits the floor
            return f">={new},{bound[0]}"
        if bound[1] == "~=" and len(versions.normal(floor)) > len(old):
            return f">={new},<{versions.dotted(versions.successor(old[:-1]))}"
        return (
            bound.string[bound.start() : bound.start(2)].replace(
                bound[1], "~=" if bound[1] == "~=" else ">="
            )
            + new
        )

    name, separator, marker = requirement.partition(";")
    if "@" in name:  # a URL
        return requirement
    new = _BOUND.sub(raised, name) + separator + marker
    try:
        admits = all(
            Requirement(_OLD_WILDCARD.sub(r"\1", text)).specifier.contains(versions.dotted(floor))
            for text in (requirement, new)
        )
    except InvalidRequirement:
        return None
    is_above = any(
        versions.normal(versions.parse(b[2]) or ()) >= versions.normal(floor)
        for b in _BOUND.finditer(name)
    )
    return requirement if is_above else new if admits else None


def _dependencies(text: str, subject: Subject, floor: Version) -> str:
    document = tomlkit.parse(text)
    listed = document.get("project", {})["dependencies"]
    for index, requirement in enumerate(listed):
        is_ours = isinstance(requirement, str) and subject.is_named_by(requirement)
        if is_ours and (new := raised_requirement(listed[index].unwrap(), floor)) not in (
            None,
            requirement,
        ):
            listed[index] = tomlkit.string(
                new or "", literal=listed[index].as_string().startswith("'")
            )
    return tomlkit.dumps(document)
