"""pre-commit splits a long list of files over several calls, and one may check the whole tree."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from compat_lint.report.context import Reported


def not_yet_printed(reported: Sequence[Reported], options: str) -> Sequence[Reported]:
    """The findings that no earlier call by this run of pre-commit had."""
    parent = Path("/proc", str(os.getppid()), "stat")
    if not (reported and os.environ.get("PRE_COMMIT") and parent.exists()):
        return reported
    from compat_lint.workspace.undo import state_folder

    keys = [ascii((each.path, *each.finding[1:], options)) for each in reported]
    started = parent.read_text(errors="replace").rpartition(")")[2].split()[19]
    run, record = f"{os.getppid()} {started}", state_folder(Path.cwd()) / "printed"
    printed: set[str] = set()
    with suppress(OSError):  # a finding is then printed again
        record.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        lines = record.read_text(encoding="utf-8").splitlines() if record.exists() else []
        printed = set(lines[1:]) if lines[:1] == [run] else set()
        record.write_text("\n".join([run, *printed.union(keys)]), encoding="utf-8")
    return [each for each, key in zip(reported, keys, strict=True) if key not in printed]
