"""Write a new floor to the places that declare it."""

import re
from collections.abc import Iterator

import tomlkit

from compat_lint import versions
from compat_lint.fixes.workspace import Workspace
from compat_lint.model.floors import LOWER_BOUND, Declared, dependency_on, matrix_line
from compat_lint.source import split_lines
from compat_lint.versions import Version


def raise_floors(workspace: Workspace) -> Iterator[Declared]:
    """Give each place that was raised. No floor is ever lowered."""
    project = workspace.project
    for declared in project.floors.declared:
        floor = project.minimums.get(declared.subject)
        is_fixed_width = declared.kind in ("constant", "macros", "matrix")
        if floor and is_fixed_width:
            floor = versions.padded(floor, len(declared.version))
        if not floor or versions.normal(floor) <= versions.normal(declared.version):
            continue
        text = workspace.text(declared.path)
        if declared.kind == "matrix":
            text = _matrix(text, floor)
        elif declared.kind == "setting":
            text = _setting(text, declared.subject, floor)
        elif declared.kind == "dependency":
            text = _dependency(text, project.settings.subjects[declared.subject].packages, floor)
        else:
            values = [floor] if declared.kind == "constant" else [(part,) for part in floor]
            for part, value in zip(declared.parts, values, strict=True):
                text = _constant(
                    text, part.name, workspace.before(declared.path).slice(part.span), value
                )
        if text != workspace.text(declared.path):
            workspace.texts[declared.path] = text
            yield declared


def _constant(text: str, name: str, old: str, parts: Version) -> str:
    numbers = iter(parts)
    new = re.sub(r"\b\d+", lambda match: str(next(numbers, match[0])), old)
    pattern = (
        rf"(?m)^([ \t]*(?:#\s*define[\s\\]+{name}\b[\s\\(]*|{name}\b[^=\n"
        rf"]*=[\s\\(]*?)){re.escape(old)}"
    )
    return re.sub(pattern, lambda match: match[1] + new, text)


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


def _dependency(text: str, packages: tuple[str, ...], floor: Version) -> str:
    def raised(bound: re.Match[str]) -> str:
        old = versions.parse(bound[2]) or ()
        if versions.normal(old) >= versions.normal(floor):
            return bound[0]
        operator = bound[0].removesuffix(bound[2]).replace(">", ">=" if bound[1] == ">" else ">")
        return operator + versions.dotted(
            versions.padded(floor, max(len(old), len(versions.normal(floor))))
        )

    document = tomlkit.parse(text)
    listed = document.get("project", {})["dependencies"]
    for index, requirement in enumerate(listed):
        if dependency_on(requirement, packages):
            name, separator, marker = requirement.partition(";")
            new = LOWER_BOUND.sub(raised, name, count=1) + separator + marker
            if any(
                versions.normal(versions.parse(cap) or ()) <= versions.normal(floor)
                for cap in re.findall(r"<\s*([\d.]+)", name)
            ):
                return text  # nothing would satisfy it
            listed[index] = tomlkit.string(new, literal=requirement.as_string().startswith("'"))
    return tomlkit.dumps(document)
