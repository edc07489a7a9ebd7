"""The findings of `check`, for programs."""

import json
import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from compat_lint import __version__
from compat_lint.config import catalogue
from compat_lint.lint.baseline import key_of
from compat_lint.lint.findings import Finding
from compat_lint.model.project import Project
from compat_lint.report.context import in_repository, shown, to_json

SARIF_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"


def as_json(findings: Sequence[Finding], project: Project) -> str:
    entries = [
        {
            "rule": finding.rule,
            "severity": finding.severity,
            "subject": finding.subject or None,
            "path": shown(project.settings.root, finding.path),
            "line": finding.span.line,
            "column": finding.span.column,
            "end_line": finding.span.end_line,
            "end_column": finding.span.end_column,
            "message": finding.message,
        }
        for finding in findings
    ]
    return to_json(findings=entries)


def _escaped(text: str, also: str = "") -> str:
    return text.translate({ord(char): f"%{ord(char):02X}" for char in f"%\r\n{also}"})


def as_github(findings: Sequence[Finding], project: Project) -> str:
    lines = []
    for finding in findings:
        span = finding.span
        properties = {
            "title": f"compat-lint ({finding.rule})",
            "file": in_repository(project.settings.root, finding.path),
            "line": span.line,
            "col": span.column,
            "endLine": span.end_line,
            "endColumn": span.end_column,
        }
        if span.line != span.end_line:
            del properties["col"], properties["endColumn"]
        joined = ",".join(
            f"{key}={_escaped(str(value), ':,')}" for key, value in properties.items()
        )
        lines.append(f"::{finding.severity} {joined}::{_escaped(finding.message)}\n")
    return "".join(lines)


def _fingerprinted(findings: Sequence[Finding], project: Project) -> Iterator[tuple[Finding, str]]:
    """A fingerprint survives moved lines, and tells equal findings apart by their order."""
    import hashlib

    seen: Counter[object] = Counter()
    for finding in findings:
        key = key_of(finding, project)
        seen[key] += 1
        yield finding, hashlib.sha256(json.dumps([*key, seen[key]]).encode()).hexdigest()[:32]


def as_gitlab(findings: Sequence[Finding], project: Project) -> str:
    entries = [
        {
            "description": finding.message,
            "check_name": finding.rule,
            "fingerprint": fingerprint,
            "severity": "major" if finding.severity == "error" else "minor",
            "location": {
                "path": in_repository(project.settings.root, finding.path),
                "lines": {"begin": finding.span.line, "end": finding.span.end_line},
            },
        }
        for finding, fingerprint in _fingerprinted(findings, project)
    ]
    return json.dumps(entries, indent=2) + "\n"


def as_lintrunner(findings: Sequence[Finding], project: Project) -> str:
    entries = (
        {
            "code": "COMPAT",
            "severity": finding.severity,
            "name": finding.rule,
            "path": str(project.settings.root / finding.path),
            "line": finding.span.line,
            "char": finding.span.column,
            "description": finding.message,
        }
        for finding in findings
    )
    return "".join(json.dumps(entry) + "\n" for entry in entries)


def as_sarif(findings: Sequence[Finding], project: Project) -> str:
    from urllib.parse import quote

    names = list(catalogue.SEVERITIES)
    rules = [
        {
            "id": name,
            "shortDescription": {"text": catalogue.summary(name)},
            "fullDescription": {"text": f"{catalogue.summary(name)} {catalogue.advice(name)}"},
            "help": {"text": catalogue.advice(name), "markdown": catalogue.page(name)},
            "defaultConfiguration": {"level": catalogue.SEVERITIES[name]},
        }
        for name in names
    ]
    results = []
    for finding, fingerprint in _fingerprinted(findings, project):
        span, path = finding.span, in_repository(project.settings.root, finding.path)
        region = {
            "startLine": span.line,
            "startColumn": span.column,
            "endLine": span.end_line,
            "endColumn": span.end_column,
        }
        location = {"artifactLocation": {"uri": quote(os.fsencode(path))}, "region": region}
        results.append(
            {
                "ruleId": finding.rule,
                "ruleIndex": names.index(finding.rule),
                "level": finding.severity,
                "message": {"text": finding.message.replace("[", "\\[").replace("]", "\\]")},
                "locations": [{"physicalLocation": location}],
                "partialFingerprints": {"compatLint/v1": fingerprint},
            }
        )
    driver = {"name": "compat-lint", "version": __version__, "rules": rules}
    run = {"tool": {"driver": driver}, "columnKind": "unicodeCodePoints", "results": results}
    return json.dumps({"$schema": SARIF_SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


FORMATS: dict[str, Callable[[Sequence[Finding], Project], str]] = {
    "json": as_json,
    "github": as_github,
    "gitlab": as_gitlab,
    "sarif": as_sarif,
    "lintrunner": as_lintrunner,
}
