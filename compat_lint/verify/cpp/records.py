"""What the cache keeps of a project's C++ files."""

import msgspec

from compat_lint.model.findings import Finding
from compat_lint.verify.releases import Releases
from compat_lint.workspace.files import Signature


class Compared(msgspec.Struct, array_like=True, gc=False):
    """One file as it was, and its differences between the releases that it supported then."""

    signature: Signature
    supported: Releases
    packed: bytes = b""


class SubjectRecord(msgspec.Struct):
    """What is known of one subject. The findings hold while the stamp does."""

    files: dict[str, Compared] = {}
    stamp: str = ""
    findings: list[Finding] = []


class SubjectRecords(msgspec.Struct):
    records: dict[str, SubjectRecord] = {}
