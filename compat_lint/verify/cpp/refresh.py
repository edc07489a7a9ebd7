"""Compare the files that have changed, and work out all findings anew."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING

import msgspec

from compat_lint.verify.cpp.changes import WordSieve, changes_of
from compat_lint.verify.cpp.conditions import CppConditions
from compat_lint.verify.cpp.differences import Difference, Differences
from compat_lint.verify.cpp.files import CppFiles
from compat_lint.verify.cpp.findings import Findings
from compat_lint.verify.cpp.lookup import declarations_of
from compat_lint.verify.cpp.records import Compared, SubjectRecord
from compat_lint.verify.program import Program
from compat_lint.verify.releases import Releases
from compat_lint.verify.scanner import FEW_FILES
from compat_lint.verify.window import Window
from compat_lint.workspace.identifiers import identifiers_in

if TYPE_CHECKING:
    from compat_lint.session.worker import Worker

Supported = Mapping[str, Releases]  # by path


def refresh(
    program: Program,
    window: Window,
    supported: Supported,
    chosen: Sequence[str],
    record: SubjectRecord,
) -> None:
    scanner, subject = program.scanner, window.subject
    files, signatures = CppFiles(scanner.workspace), scanner.workspace.listing.files
    stamps = {path: (signatures[path], within) for path, within in supported.items() if within}
    kept = {
        path: old
        for path, old in record.files.items()
        if stamps.get(path) == (old.signature, old.supported) and old.signature[2]
    }
    stale = [path for path in stamps if path not in kept]
    if len(stale) <= FEW_FILES:
        fresh = _compare_files(files, stale, subject, supported)
    else:
        fresh = scanner.session.pool.map("C++ names", _compare_batch, stale, subject, supported)
    record.files = kept | {path: Compared(*stamps[path], packed) for path, packed in fresh}
    findings = Findings(CppConditions(program, window, declarations_of(subject), files), chosen)
    record.findings = [
        finding
        for path, compared in record.files.items()
        if compared.packed
        for finding in findings.in_file(
            path, msgspec.msgpack.decode(compared.packed, type=list[Difference])
        )
    ]


def _compare_batch(
    worker: "Worker", paths: Sequence[str], subject: str, supported: Supported
) -> list[tuple[str, bytes]]:
    return _compare_files(CppFiles(worker.workspace), paths, subject, supported)


def _compare_files(
    files: CppFiles, paths: Sequence[str], subject: str, supported: Supported
) -> list[tuple[str, bytes]]:
    packed = []
    for path in paths:
        every = _differences(files, path, subject, supported[path])
        found = [d for d in every if (d.unfit | d.unfit_without_overloads) & supported[path]]
        packed.append((path, msgspec.msgpack.encode(found) if found else b""))
    return packed


@cache
def _sieves(subject: str, supported: Releases) -> tuple[WordSieve, WordSieve]:
    changes = changes_of(subject)
    return WordSieve(changes.namespaces, supported), WordSieve(changes.classes, supported)


def _differences(
    files: CppFiles, path: str, subject: str, supported: Releases
) -> Iterator[Difference]:
    """A file is parsed only if it spells a word that differs between releases."""
    if path.endswith(".hip"):
        return
    words = identifiers_in(files.workspace.data(path) or b"")
    names, members = (sieve.sift(words) for sieve in _sieves(subject, supported))
    if (names or members) and (file := files.file(path)):
        differences = Differences(file, declarations_of(subject), changes_of(subject))
        yield from differences.of_headers()
        yield from differences.of_words(names, members)
