"""pre-commit splits a long list of files over several calls, and one may check the whole tree."""

import os
import zlib
from collections.abc import Sequence
from pathlib import Path

from compat_lint.report.context import Reported


def not_yet_printed(reported: Sequence[Reported], options: str) -> Sequence[Reported]:
    """The findings that no earlier call by this run of pre-commit had."""
    parent = Path("/proc", str(os.getppid()), "stat")
    if not (reported and os.environ.get("PRE_COMMIT") and parent.exists()):
        return reported
    import tempfile

    keys = [repr((each.path, *each.finding[1:])) for each in reported]
    started = parent.read_text(errors="replace").rpartition(")")[2].split()[19]
    run = zlib.crc32(f"{os.getppid()} {started} {os.getcwd()} {options}".encode(errors="replace"))
    record = Path(tempfile.gettempdir(), f"compat-lint-{os.getuid()}-{run:08x}")
    with record.open("a+", encoding="utf-8", errors="replace") as file:
        file.seek(0)
        printed = set(file.read().splitlines())
        file.writelines(f"{key}\n" for key in keys if key not in printed)
    return [each for each, key in zip(reported, keys, strict=True) if key not in printed]
