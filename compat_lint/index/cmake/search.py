"""The CMake files that may hold a check, found without parsing them."""

import re

from compat_lint.config.settings import Settings
from compat_lint.index.words import Words, seeds
from compat_lint.workspace.texts import Workspace

_MINIMUM = re.compile(rb'\(\s*"?(\w+)"?\s+"?[\d$]')  # as in find_package(Torch 2.1)


def candidates(settings: Settings, workspace: Workspace) -> set[str]:
    """Those with a subject's variable, a minimum for its package, or a comment of ours."""
    words = Words(seeds(settings, "cmake"), markers=True)
    packages = {name.removesuffix("_VERSION").encode() for name in words.names}
    texts = ((path, workspace.data(path)) for path in workspace.paths("cmake"))
    return {
        path
        for path, data in texts
        if data is None or any(words.find(data)) or not packages.isdisjoint(_MINIMUM.findall(data))
    }
