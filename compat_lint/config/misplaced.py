"""Settings that are not read, since they are under a wrong name or beside others."""

import os
import re
from collections.abc import Iterator

from compat_lint.config.settings import Settings

_TABLE = re.compile(r"""(?im)^[ \t]*\[((?:tools?[.:])?["']?compat[-_.]?lint["']?)[\].]""")
_WRONG_NAMES = ("compat_lint.toml", ".compat-lint.toml", ".compat_lint.toml", "compatlint.toml")


def misplaced_settings(settings: Settings) -> Iterator[str]:
    root, used = settings.root, settings.file
    if used and used.parent != root:
        return  # they were named on the command line
    for file in (root / name for name in _WRONG_NAMES):
        if file != used and file.is_file():
            yield f"{os.path.relpath(file)} is not read; name it compat-lint.toml"
    for file in (root / name for name in ("pyproject.toml", "setup.cfg")):
        text = file.read_text("utf-8-sig", "replace") if file.is_file() else ""
        for table in dict.fromkeys(_TABLE.findall(text)):
            if re.sub("[\"']", "", table) != "tool.compat-lint" or file.name != "pyproject.toml":
                advice = "the table is [tool.compat-lint], in pyproject.toml"
            elif used and used != file:
                advice = f"the settings are those in {os.path.relpath(used)}"
            else:
                continue
            yield f"[{table}] in {os.path.relpath(file)} is not read; {advice}"
