"""What the front ends found in a project, from which its model is built."""

from collections.abc import Sequence
from typing import NamedTuple

from compat_lint.facts import FileFacts, Patch
from compat_lint.workspace.texts import Workspace


class Inventory(NamedTuple):
    workspace: Workspace
    files: list[FileFacts]
    patches: Sequence[Patch] = ()
