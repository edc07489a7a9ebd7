"""Remove the C++ that a thorough prune has made needless."""

from collections.abc import Callable, Collection, Mapping

from compat_lint.config.settings import Settings
from compat_lint.model.items import Removed
from compat_lint.workspace.texts import Workspace


def clean_up(
    settings: Settings,
    workspace: Workspace,
    settled: Mapping[str, Collection[int]],
    wants: Callable[[str], bool],
) -> list[Removed]:
    """`settled` has the lines on disk at which checks were settled."""
    return []
