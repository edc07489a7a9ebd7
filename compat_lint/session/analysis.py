"""Bring a snapshot up to date. A first scan is one in which every file is new."""

from collections.abc import Mapping
from functools import partial

import msgspec

from compat_lint.facts import FileFacts, Language
from compat_lint.session.cache import Snapshot
from compat_lint.session.pool import Pool
from compat_lint.session.records import Changed


def analyse(pool: Pool, snapshot: Snapshot, changes: Mapping[Language, Changed]) -> None:
    steps = {name: partial(_scan, pool, snapshot, name, changes[name]) for name in changes}
    cmake = steps.pop("cmake", None)  # which is read in this process
    due = [path for changed in changes.values() for path in (*changed.edited, *changed.added)]
    pool.side_by_side([*steps.values()], due)
    if cmake:
        cmake()


def _scan(pool: Pool, snapshot: Snapshot, language: Language, changed: Changed) -> None:
    if language == "python":
        from compat_lint.session.python import scan_python

        found = scan_python(pool, snapshot.python, snapshot.patches, changed)
    elif language == "cpp":
        from compat_lint.session.cpp import scan_cpp

        found = scan_cpp(pool, snapshot.cpp, changed)
    else:
        found = pool.local.read_cmake()
    snapshot.files[language] = [
        msgspec.structs.replace(facts, in_compat=pool.settings.in_compat(facts.path))
        for facts in found
        if facts != FileFacts(facts.path, language, digest=facts.digest)
    ]
