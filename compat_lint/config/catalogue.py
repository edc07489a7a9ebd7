"""The rules' names and severities, and the data that ships with them."""

from functools import cache
from pathlib import Path
from typing import Literal

from compat_lint.errors import UserError, suggestion

Severity = Literal["error", "warning"]

SEVERITIES: dict[str, Severity] = {
    "check-outside-compat": "error",
    "missing-annotation": "error",
    "missing-can-remove": "warning",
    "malformed-annotation": "error",
    "threshold-mismatch": "error",
    "orphan-annotation": "warning",
    "stale-branch": "error",
    "beyond-ceiling": "warning",
    "floor-mismatch": "error",
    "outdated-guard": "warning",
    "unreachable-branch": "error",
    "split-comparison": "error",
    "lossy-comparison": "error",
    "boundary-slip": "warning",
    "fragile-parse": "warning",
    "bad-encoding": "warning",
    "missing-header": "warning",
    "missing-stamp": "error",
    "stamp-mismatch": "error",
    "stale-namespace": "error",
    "unused-suppression": "warning",
    "unreadable-file": "error",
    "missing-api": "error",
    "signature-mismatch": "warning",
    "stale-probe": "warning",
}
VERIFY_RULES = ("missing-api", "signature-mismatch", "stale-probe")  # `check` does not run these

# A wheel carries `rules/` inside the package; a checkout has it beside the package.
_PACKAGE = Path(__file__).parent.parent
DATA = _PACKAGE / "rules" if (_PACKAGE / "rules").is_dir() else _PACKAGE.parent / "rules"


def known_rule(name: str) -> str:
    if name not in SEVERITIES:
        raise UserError(f"unknown rule '{name}'{suggestion(name, SEVERITIES)}")
    return name


@cache
def page(rule: str) -> str:
    return (DATA / f"{known_rule(rule)}.md").read_text(encoding="utf-8")


def summary(rule: str) -> str:
    """The first paragraph under the page's title, which says what the rule finds."""
    return " ".join(page(rule).split("\n\n")[1].split())


def advice(rule: str) -> str:
    """The second paragraph, which is the help line of a finding."""
    return " ".join(page(rule).split("\n\n")[2].split())
