"""The findings of `check`, for programs."""

import json
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from compat_lint import __version__
from compat_lint.check.baseline import key_of
from compat_lint.config import catalogue
from compat_lint.facts import Span
from compat_lint.report.context import Reported, to_json
from compat_lint.source import Edit, printable

SARIF_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
# In a message, brackets make a link and braces a placeholder.
_SARIF_ESCAPES = str.maketrans({"[": "\\[", "]": "\\]", "{": "{{", "}": "}}"})


def _position(span: Span) -> dict[str, int]:
    return msgspec.structs.asdict(span)


def _fix(each: Reported) -> dict[str, object] | None:
    edits = [{**_position(span), "text": text} for span, text in each.edits()]
    return {"applicability": each.fix.applicability, "edits": edits} if each.fix else None


def as_json(reported: Sequence[Reported]) -> str:
    entries = [
        {
            "rule": each.finding.rule,
            "severity": each.finding.severity,
            "subject": each.finding.subject or None,
            "path": each.shown,
            **_position(each.finding.span),
            "message": each.finding.message,
            "fix": _fix(each),
        }
        for each in reported
    ]
    return to_json(findings=entries)


def _escaped(text: str, also: str = "") -> str:
    return printable(text.translate({ord(char): f"%{ord(char):02X}" for char in f"%\r\n{also}"}))


def as_github(reported: Sequence[Reported]) -> str:
    """GitHub shows ten annotations of a kind, and the log has only the messages of the others."""
    lines = []
    for each in reported:
        finding, span = each.finding, each.finding.span
        properties = {
            "title": f"compat-lint ({finding.rule})",
            "file": each.in_repository,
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
        message = (
            f"{each.in_repository}:{span.line}:{span.column}: {finding.rule} {finding.message}"
        )
        lines.append(f"::{finding.severity} {joined}::{_escaped(message)}\n")
    return "".join(lines)


def _fingerprinted(reported: Sequence[Reported]) -> Iterator[tuple[Reported, str]]:
    """A fingerprint survives moved lines, and tells equal findings apart by their order."""
    import hashlib

    seen: Counter[object] = Counter()
    for each in reported:
        key = key_of(each.finding, each.project)
        seen[key] += 1
        yield each, hashlib.sha256(json.dumps([*key, seen[key]]).encode()).hexdigest()[:32]


def as_gitlab(reported: Sequence[Reported]) -> str:
    entries = [
        {
            "description": each.finding.message,
            "check_name": each.finding.rule,
            "fingerprint": fingerprint,
            "severity": "major" if each.finding.severity == "error" else "minor",
            "location": {
                "path": each.in_repository,
                "lines": {"begin": each.finding.span.line, "end": each.finding.span.end_line},
            },
        }
        for each, fingerprint in _fingerprinted(reported)
    ]
    return json.dumps(entries, indent=2) + "\n"


def as_lintrunner(reported: Sequence[Reported]) -> str:
    """lintrunner takes one new text for a file, so its first fixable finding carries them all."""
    edits: dict[Path, set[Edit]] = defaultdict(set)
    for each in reported:
        edits[each.path].update(each.fix.edits if each.fix else ())
    lines = []
    for each in reported:
        entry = {
            "code": "COMPAT",
            "severity": each.finding.severity,
            "name": each.finding.rule,
            "path": str(each.path),
            "line": each.finding.span.line,
            "char": each.finding.span.column,
            "description": each.finding.message,
        }
        if each.edits() and (due := edits.pop(each.path, None)):
            source = each.project.source(each.finding.path)
            with suppress(UnicodeDecodeError):  # it writes only UTF-8
                old, new = (source.encode(t).decode() for t in (source.text, source.edited(due)))
                entry |= {"original": old, "replacement": new}
        lines.append(json.dumps(entry) + "\n")
    return "".join(lines)


def _region(span: Span) -> dict[str, int]:
    names = "startLine", "startColumn", "endLine", "endColumn"
    return dict(zip(names, msgspec.structs.astuple(span), strict=True))


def _sarif_fix(each: Reported, file: dict[str, str]) -> dict[str, object]:
    replacements = [
        {"deletedRegion": _region(span), "insertedContent": {"text": text}}
        for span, text in each.edits()
    ]
    change = {"artifactLocation": file, "replacements": replacements}
    return {"fixes": [{"artifactChanges": [change]}]} if replacements else {}


def as_sarif(reported: Sequence[Reported]) -> str:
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
    for each, fingerprint in _fingerprinted(reported):
        finding, file = each.finding, {"uri": quote(os.fsencode(each.in_repository))}
        location = {"artifactLocation": file, "region": _region(finding.span)}
        results.append(
            {
                "ruleId": finding.rule,
                "ruleIndex": names.index(finding.rule),
                "level": finding.severity,
                "message": {"text": finding.message.translate(_SARIF_ESCAPES)},
                "locations": [{"physicalLocation": location}],
                "partialFingerprints": {"compatLint/v1": fingerprint},
                **_sarif_fix(each, file),
            }
        )
    driver = {"name": "compat-lint", "version": __version__, "rules": rules}
    run = {"tool": {"driver": driver}, "columnKind": "unicodeCodePoints", "results": results}
    return json.dumps({"$schema": SARIF_SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


FORMATS: dict[str, Callable[[Sequence[Reported]], str]] = {
    "json": as_json,
    "github": as_github,
    "gitlab": as_gitlab,
    "sarif": as_sarif,
    "lintrunner": as_lintrunner,
}
