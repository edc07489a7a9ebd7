"""Rules on the library's own version."""

import re
from collections.abc import Iterator

from compat_lint import versions
from compat_lint.errors import UnreadableError, UserError
from compat_lint.model.findings import Finding, at_line
from compat_lint.model.project import Project
from compat_lint.versions import Version, dotted


def library_version(project: Project) -> Version | None:
    """From `set(MACRO 2.1.0)`, else `project(... VERSION 2.1.0)`, else a file of just a version."""
    stamp = project.settings.stamp
    if not stamp.version_from:
        return None
    try:
        text = re.sub(r"#.*", "", project.source(stamp.version_from).text)
    except UnreadableError as error:
        raise UserError(f"cannot read stamp.version-from, {stamp.version_from}: {error}") from error
    number = r'"?(\d+(?:\.\d+){0,3})'
    variable = re.search(r"(?i)\bproject\s*\([^)]*\bVERSION\s+\"?\$\{(\w+)\}", text)
    for pattern in (
        rf"(?i:\bset)\s*\(\s*{re.escape(stamp.macro)}\s+{number}",
        rf"(?i:\bproject)\s*\([^)]*\bVERSION\s+{number}",
        rf"(?i:\bset)\s*\(\s*{variable[1] if variable else '-'}\s+{number}",
        rf"\A\s*{number}\s*\Z",
    ):
        if (match := re.search(pattern, text)) and (version := versions.parse(match[1])):
            return version
    forms = f"set({stamp.macro} X.Y.Z) or project(... VERSION X.Y.Z)"
    raise UserError(f"{stamp.version_from} has no {forms}")


def stamp_rules(project: Project) -> Iterator[Finding]:
    """missing-stamp and stamp-mismatch."""
    macro, library = project.settings.stamp.macro, library_version(project)
    example = f"{macro}({', '.join(map(str, versions.padded(library or (1,), 4)))})"
    for file in project.files.values():
        if not (stamp := file.stamp):
            continue
        if not stamp.span:
            message = f"no {macro} stamp stands before the first declaration; add `{example}`"
            yield at_line(file.path, 1, "missing-stamp", message)
        elif library and (stated := stamp.version):
            if stated[0] != library[0]:
                fault = "has another major than"
            elif stated[: len(library)] > library:
                fault = "is newer than"
            else:
                continue
            message = (
                f"the stamp {dotted(stated)} {fault} the library, "
                f"{dotted(library)}; review the file and write `{example}`"
            )
            yield Finding(file.path, stamp.span, "stamp-mismatch", message)


def stale_namespace(project: Project) -> Iterator[Finding]:
    for file in project.files.values():
        for name, span in file.old_namespaces:
            message = (
                f"{name} is under min-abi, which is {project.settings.stamp.min_abi}; "
                "remove it and its callers"
            )
            yield Finding(file.path, span, "stale-namespace", message)
