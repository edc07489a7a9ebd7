"""The edits that a report carries, kept for as long as no file changes."""

from collections.abc import Callable, Sequence

import msgspec

from compat_lint.model.findings import Finding, Fix
from compat_lint.session.cache import Cache
from compat_lint.session.session import Session


class Fixes(msgspec.Struct):
    question: bytes
    by_place: dict[int, Fix]  # in the list of findings


def cached_fixes(
    session: Session,
    findings: Sequence[Finding],
    options: object,
    compute: Callable[[], dict[Finding, Fix]],
) -> dict[Finding, Fix]:
    """`options` is whatever else the edits depend on."""
    files = session.workspace.listing.files
    if not (session.use_cache and all(signature[2] for signature in files.values())):
        return compute()
    cache = Cache(session.settings, ".fixes")
    question = ascii((files, findings, options)).encode()
    known = cache.read(Fixes)
    if known and known.question == question:
        return {findings[place]: fix for place, fix in known.by_place.items()}
    fixes = compute()
    cache.save(Fixes(question, {place: fixes[f] for place, f in enumerate(findings) if f in fixes}))
    return fixes
