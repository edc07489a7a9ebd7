"""Whether a variable holds what it seems to, and whether a package has been looked for."""

import re
from collections import defaultdict
from collections.abc import Mapping
from functools import cache, cached_property
from typing import NamedTuple

from compat_lint.config.subjects import Subject, cmake_package
from compat_lint.index.cmake import writes
from compat_lint.index.cmake.flow import Flow
from compat_lint.index.cmake.syntax import Command
from compat_lint.refusals import Obstacle, Refusal


class Presence(NamedTuple):
    is_sure: bool
    absence: Refusal | None = None  # why `always-present` cannot vouch for it


def refusal_at(obstacle: Obstacle, name: str, command: Command) -> Refusal:
    return Refusal(obstacle, name, command.script.path, command.line)


def asks_for_clang(name: str, command: Command) -> bool:
    """As in `if(CMAKE_CUDA_COMPILER_ID STREQUAL Clang)`, for that compiler's version."""
    is_named = "Clang" in (text := " ".join(command.words))
    return is_named and bool(re.search(rf"{cmake_package(name)}_ID\W+\w+\W+Clang", text))


def _literals(word: str) -> tuple[str, ...]:
    """What stands before, between and after the references to variables."""
    while (shorter := re.sub(r"\$\w*\{[^{}]*\}", "\0", word)) != word:
        word = shorter
    return tuple(word.split("\0"))


def _joined(literals: tuple[str, ...], choices: str) -> str:
    return f"(?i:{choices})?".join(map(re.escape, literals))


class VariableProver:
    def __init__(self, flow: Flow, unreadable: Mapping[str, bytes | None]) -> None:
        self.flow = flow
        self.unreadable = unreadable
        self.symbol = cache(self._symbol)
        self.variable = cache(self._variable)
        self.loaders: dict[str, dict[Command, bool]] = defaultdict(dict)
        self._asked: dict[tuple[str, str], Command] = {}  # by file and package
        for command in flow.commands:
            for package, is_required in writes.loaded(command).items():
                self.loaders[package][command] = is_required
            words = command.words if command.name in ("if", "elseif") else []
            for before, word in zip(["", *words], words, strict=False):
                if before == "DEFINED" or word.endswith(("_FOUND", "_COMPILER")):
                    self._asked[command.script.path, cmake_package(word)] = command

    def _symbol(self, name: str) -> Refusal | None:
        """Only CMake may set a subject's variable."""
        for write in self.flow.writes.get(name, ()):
            return refusal_at(Obstacle.SET_BY_PROJECT, name, write)
        for command in self.flow.commands if "_COMPILER_" in name else ():
            if asks_for_clang(name, command):
                return refusal_at(Obstacle.OTHER_COMPILER, name, command)
        return self._hidden_write(name)

    def _variable(self, name: str) -> Refusal | None:
        """A variable of the project is set in one file or function, under nothing but `if`."""
        own = self.flow.writes[name]
        for write in own:
            blocks = (head for head in write.enclosing() if head is not write.unit)
            if write.name == "option" or "CACHE" in write.words:
                return refusal_at(Obstacle.CACHED, name, write)
            if write.unit is not own[0].unit or write.name == "foreach":
                return refusal_at(Obstacle.REBOUND, name, write)
            if write.name == "function" and self._shows(write, name):
                return refusal_at(Obstacle.REBOUND, name, write)
            if "PARENT_SCOPE" in write.words or any(h.opener.name != "if" for h in blocks):
                return refusal_at(Obstacle.CONDITIONAL, name, write)
        for command in (c for c in self._setting_unnamed if writes.may_set_unnamed(c, name)):
            if any(self.flow.reaching(own, command)):
                return refusal_at(Obstacle.REBOUND, name, command)
        return self._hidden_write(name)

    def _shows(self, function: Command, name: str) -> bool:
        """Whether a function runs other code that spells a name, and so sees its parameter."""
        readers = (c for c in self.flow.commands if any(name in word for word in c.words))
        units = list({command.unit for command in readers} - {function})
        for unit in units:
            units += {call.unit for call in self.flow.callers[unit]}.difference(units)
        return function in units

    @cached_property
    def _setting_unnamed(self) -> list[Command]:
        return list(filter(writes.sets_unnamed, self.flow.commands))

    @cached_property
    def _spelt(self) -> set[str]:
        return {word.lower() for command in self.flow.commands for word in writes.spelt(command)}

    @cached_property
    def _built(self) -> set[tuple[str, ...]]:
        """The fixed pieces of each word that is put together from variables."""
        return {parts for parts in map(_literals, self._spelt) if parts[1:] and parts != ("", "")}

    @cached_property
    def _computed(self) -> dict[tuple[str, ...], Command]:
        """The fixed pieces of each computed name that is set."""
        found: dict[tuple[str, ...], Command] = {}
        for target, commands in self.flow.writes.items():
            if len(literals := _literals(target)) > 1:
                found.setdefault(literals, commands[0])
        return found

    def _hidden_write(self, name: str) -> Refusal | None:
        """`set(${package}_VERSION 1)` counts if the project spells the rest of the name."""
        for path, data in self.unreadable.items():
            if data is None or name.encode() in data:
                return Refusal(Obstacle.UNREADABLE_USER, name, path, 1)
        if not self._computed:
            return None
        pieces = "|".join(re.escape(word) for word in self._spelt if word in name.lower())
        # A word such as "${feature}_enabled" may give the name, in any case.
        built = (parts for parts in self._built if all(part in name.lower() for part in parts))
        pieces = "|".join([pieces, *(_joined(parts, pieces) for parts in built)])
        for literals, command in self._computed.items():
            is_possible = all(literal in name for literal in literals)
            if is_possible and re.fullmatch(_joined(literals, pieces), name):
                return refusal_at(Obstacle.COMPUTED, name, command)
        return None

    def may_load(self, subject: Subject, package: str) -> list[Command]:
        return [c for name in (package, *subject.cmake_loaded_by) for c in self.loaders[name]]

    def presence(self, subject: Subject, name: str, at: Command) -> Presence:
        """A variable is empty until its package is found, even where that is installed."""
        package = cmake_package(name)
        loaders = self.loaders[package]
        required = [command for command, is_required in loaders.items() if is_required]
        if None not in self.flow.reaching(required, at):
            return Presence(True)
        # Both may stand under `if(USE_CUDA)`.
        around = [head.words for head in at.enclosing() if head.name in ("if", "elseif")]
        found = self.flow.reaching(
            self.may_load(subject, package), at, lambda arm: arm.words in around or None
        )
        is_ever_loaded = any(self.loaders[cmake_package(other)] for other in subject.cmake)
        if None in found and is_ever_loaded:
            return Presence(False, Refusal(Obstacle.NOT_LOADED, name))
        if asking := self._asked.get((at.script.path, package)):
            return Presence(False, refusal_at(Obstacle.HANDLED, name, asking))
        return Presence(subject.assume_installed and all(not c or loaders.get(c) for c in found))
