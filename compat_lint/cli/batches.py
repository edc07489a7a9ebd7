"""pre-commit splits a long list of files over several calls, and one may check the whole tree."""

import os
import tempfile
import zlib
from collections.abc import Sequence
from pathlib import Path


def not_yet_printed(keys: Sequence[str], options: str) -> list[bool]:
    """For each finding's key, whether no earlier call by this run of pre-commit had it."""
    parent = Path("/proc", str(os.getppid()), "stat")
    if not (keys and os.environ.get("PRE_COMMIT") and parent.exists()):
        return [True] * len(keys)
    started = parent.read_text(errors="replace").rpartition(")")[2].split()[19]
    run = zlib.crc32(f"{os.getppid()} {started} {os.getcwd()} {options}".encode(errors="replace"))
    record = Path(tempfile.gettempdir(), f"compat-lint-{os.getuid()}-{run:08x}")
    with record.open("a+", encoding="utf-8", errors="replace") as file:
        file.seek(0)
        printed = set(file.read().splitlines())
        file.writelines(f"{key}\n" for key in keys if key not in printed)
    return [key not in printed for key in keys]
