"""What a project's own files say of the ways in which it is built."""

import re
from collections.abc import Iterable
from functools import cache, cached_property, lru_cache

from compat_lint.config.settings import Settings
from compat_lint.workspace.files import every_file
from compat_lint.workspace.texts import Workspace

_BUILD_FILE = re.compile(r"(?i)cmake|makefile|setup\.py|build|\.(mk|bzl|sh)$")


class Builds:
    def __init__(self, settings: Settings, workspace: Workspace) -> None:
        self.settings = settings
        self.workspace = workspace
        self.rival_of = cache(self._rival_of)
        self._defined: dict[str, bool] = {}

    @cached_property
    def _scripts(self) -> list[bytes]:
        paths = filter(_BUILD_FILE.search, every_file(self.settings))
        return [self.workspace.data(path) or b"" for path in paths]

    def defines(self, macros: Iterable[str]) -> bool:
        """Whether a build script gives the compiler one of these macros."""
        if not (names := "|".join(macros)):
            return False
        if names not in self._defined:
            pattern = rf"""(-D ?|["'\s(])({names})(=|["'], )|-D ?({names})\b"""
            self._defined[names] = any(re.search(pattern.encode(), data) for data in self._scripts)
        return self._defined[names]

    def _rival_of(self, subject: str) -> str:
        """A platform that the project names, and whose builds lack a subject: ROCm, for CUDA."""
        known = self.settings.known_subjects
        for rival in known.values():
            is_rival = subject in rival.rivals or rival.name in known[subject].rivals
            if is_rival and self._is_named((rival.name, *rival.aliases)):
                return rival.name
        return ""

    def _is_named(self, names: tuple[str, ...]) -> bool:
        """As in USE_ROCM, `is_hip`, `hipMalloc` and `hipify`, but not in `chip`."""
        words = [name.encode() for name in names]
        pattern = re.compile(rb"(?<![A-Za-z])(?i:%s)(cc|ify)?(?![a-z])" % b"|".join(words))
        for path in self.workspace.listing.files:
            data = path.encode(errors="replace") + b"\n" + self._original(path)
            lowered = data.lower()
            if any(word in lowered for word in words) and pattern.search(data):
                return True
        return False

    def _original(self, path: str) -> bytes:
        """A prune that deletes the last such word must not change what it assumes."""
        if draft := self.workspace.drafts.get(path):
            return draft.original.text.encode(errors="replace")
        return self.workspace.data(path) or b""


builds_of = lru_cache(maxsize=1)(Builds)
