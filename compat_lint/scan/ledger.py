"""The bookkeeping that a full run and a refresh share."""

from collections.abc import Iterable

import msgspec

from compat_lint.config.settings import Settings
from compat_lint.facts import Binding, FileFacts
from compat_lint.scan.cache import Snapshot
from compat_lint.scan.worker import FileResult, PatchResult


def packages_of(settings: Settings) -> list[str]:
    """In the spellings that code has for them."""
    names = [name for subject in settings.subjects.values() for name in subject.packages]
    return sorted({*names, *(name.replace("-", "_") for name in names)})


def reserved_by(settings: Settings) -> list[str]:
    known = settings.known_subjects.values()
    return [name for subject in known for name in (*subject.cpp_names, *subject.ordinals)]


def record(settings: Settings, snapshot: Snapshot, results: Iterable[FileResult]) -> None:
    for facts, consulted in results:
        snapshot.providers |= consulted
        snapshot.files.pop(facts.path, None)
        if facts.exports:
            snapshot.providers.add(facts.path)
        if facts != FileFacts(facts.path, facts.language, digest=facts.digest):
            in_compat = settings.in_compat(facts.path)
            snapshot.files[facts.path] = msgspec.structs.replace(facts, in_compat=in_compat)


def record_patches(
    snapshot: Snapshot, bindings: Iterable[Binding], results: Iterable[PatchResult]
) -> None:
    snapshot.bindings.update(bindings)
    for path, patches, consulted in results:
        snapshot.providers |= consulted
        if patches:
            snapshot.patches.setdefault(path, []).extend(patches)
