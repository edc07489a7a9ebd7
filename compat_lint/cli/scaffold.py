"""The `_compat/version.py` and `version.h` that `init` offers."""

import posixpath
import re
from pathlib import Path

from compat_lint.config.encodings import eras, weights
from compat_lint.config.subjects import Subject
from compat_lint.model.adoption import imports_of
from compat_lint.model.project import Project
from compat_lint.source import language_of
from compat_lint.versions import Version

_NOT_SHIPPED = re.compile(r"(tests?|examples?|docs?|benchmarks?|tools|scripts)\b")

PYTHON = '''\
"""The version of {name}. Every check of it lives in this folder, under a COMPAT annotation."""

import {module}


def _parse(text):
    major, minor = text.split("+")[0].split(".")[:2]
    return int(major), int(minor)


CURRENT_VERSION = _parse({expression})
{floor}
'''
HEADER = """\
// The version of {name}. Every check of it lives in this folder, under a COMPAT annotation.
#pragma once

{include}#define {prefix}_VERSION_GE(MAJOR, MINOR) \\
  ({test})

{floor}
"""


def scaffold_files(project: Project, floor: Version | None) -> dict[Path, str]:
    """The files that the project lacks, for the languages that it uses."""
    root, subject = project.settings.root, project.settings.subjects[project.primary]
    package = _package(project)
    files = {}
    has_layer = any(file.current_subject for file in project.files.values())
    if (
        not has_layer
        and not (root / package / "_compat.py").exists()
        and (text := _python(project, subject, floor))
    ):
        files[root / package / "_compat" / "__init__.py"] = ""
        files[root / package / "_compat" / "version.py"] = text
    sources = [posixpath.dirname(path) for path in project.paths if language_of(path) == "cpp"]
    has_header = any(path.endswith("_compat/version.h") for path in project.paths)
    prefix = re.sub(
        r"\W|^(?=\d)", "_", posixpath.basename(package) or root.name, flags=re.ASCII
    ).upper()
    if sources and not has_header and (text := _header(subject, prefix, floor)):
        own = [folder for folder in sources if not re.search(r"(^|/)(test|bench|example)", folder)]
        usual = "csrc" if (root / "csrc").is_dir() else posixpath.join(package, "csrc")
        folder = posixpath.commonpath(own or sources) or usual
        files[root / folder / "_compat" / "version.h"] = text
    return {file: text for file, text in files.items() if not file.exists()}


def _package(project: Project) -> str:
    """The outermost package that most files import. One with a setup.py is another project."""
    folders = {posixpath.dirname(path) for path in project.paths if path.endswith("/__init__.py")}
    tops = sorted(folder for folder in folders if posixpath.dirname(folder) not in folders)

    def weight(top: str) -> tuple[bool, int, int]:
        is_ours = not (_NOT_SHIPPED.match(top) or project.workspace.exists(f"{top}/setup.py"))
        parts = top.split("/")
        names = (".".join(parts[start:]) for start in range(len(parts)))  # a namespace may hold it
        return (
            is_ours,
            max(imports_of(project, name) for name in names),
            sum(path.startswith(f"{top}/") for path in project.paths),
        )

    return max(tops, key=weight, default="")


def _python(project: Project, subject: Subject, floor: Version | None) -> str:
    """A toolkit's version is read from the framework that the project uses, if it has one."""
    texts = (name for name, form in subject.python.items() if form.endswith("text"))
    uses = {name: imports_of(project, name.partition(".")[0]) for name in texts}
    symbol = max(uses, key=uses.__getitem__, default="")
    if not symbol or not (uses[symbol] or subject.packages):
        return ""
    constant = (
        f"MIN_SUPPORTED_VERSION = {floor[:2]}" if floor else "# MIN_SUPPORTED_VERSION = (X, Y)"
    )
    expression = symbol if subject.group_of(symbol) is None else f'{symbol} or "0.0"'
    if symbol in subject.absent:
        expression = f'{symbol}.replace("{subject.absent[symbol]}", "0.0")'
    return PYTHON.format(
        name=subject.name, module=symbol.split(".")[0], expression=expression, floor=constant
    )


def _header(subject: Subject, prefix: str, floor: Version | None) -> str:
    by_form = {form: name for name, form in reversed(subject.cpp.items())}
    packed = next(
        (
            (name, w)
            for name, form in subject.cpp.items()
            if (w := weights(form)) and all(w[:2]) and not eras(form)[1:] and "(" not in name
        ),
        None,
    )
    if packed and (subject.optional or not {"major", "minor"} <= by_form.keys()):
        test = f"{packed[0]} >= (MAJOR) * {packed[1][0]} + (MINOR) * {packed[1][1]}"
    elif {"major", "minor"} <= by_form.keys():
        test = "{0} > (MAJOR) || ({0} == (MAJOR) && {1} >= (MINOR))".format(
            by_form["major"], by_form["minor"]
        )
    else:
        return ""
    parts = zip(("MAJOR", "MINOR"), floor or "XY", strict=False)
    lines = (
        f"{'' if floor else '// '}#define {prefix}_MIN_SUPPORTED_{name} {value}"
        for name, value in parts
    )
    include = f"#include <{subject.header}>\n\n" if subject.header else ""
    return HEADER.format(
        name=subject.name, include=include, prefix=prefix, test=test, floor="\n".join(lines)
    )
