"""The order in which the commands of a project's CMake files run."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

from compat_lint.index.cmake import writes
from compat_lint.index.cmake.syntax import DEFINITIONS, Command, Script

Unit = Command | Script  # a function, a macro or a file
Decide = Callable[[Command], bool | None]  # the result of an arm's condition, if it is known
Found = list[Command | None]  # None stands for a path that passes none of the commands

_GLOBAL_GUARD = ("include_guard", "GLOBAL")


class Flow:
    def __init__(self, scripts: Sequence[Script]) -> None:
        self.commands = [command for script in scripts for command in script.commands]
        self.writes: dict[str, list[Command]] = defaultdict(list)
        self.callers: dict[Unit, list[Command]] = defaultdict(list)
        self._callees: dict[Command, list[Unit]] = {}
        self._units: dict[str, list[Unit]] = defaultdict(list)
        self._leaving: set[Unit] = set()  # those that can end early
        self._standalone = {c.script for c in self.commands if c.name == "project"}
        for script in scripts:
            for slash in re.finditer("/", path := f"/{script.path}"):
                self._units[path[slash.start() :]].append(script)
        for command in self.commands:
            for name in dict.fromkeys(writes.outputs(command)):
                self.writes[name].append(command)
            if command.name in DEFINITIONS and command.arguments:
                self._units[command.words[0].lower()].append(command)
            if command.name == "return" or (command.name, *command.words) == _GLOBAL_GUARD:
                self._leaving.add(command.unit)
        for command in self.commands:
            self._callees[command] = self._units.get(_target(command), [])
            for unit in self._callees[command]:
                self.callers[unit].append(command)
        leaving = list(self._leaving)
        for unit in leaving:  # a `return` in a macro ends whatever calls the macro
            if isinstance(unit, Command) and unit.name == "macro":
                leaving += {call.unit for call in self.callers[unit]}.difference(leaving)
        self._leaving.update(leaving)

    def writes_seen(self, name: str, at: Command) -> list[Command]:
        """A parameter hides every variable of its name, and its value is not known."""
        definitions = (head for head in at.enclosing() if head.name in DEFINITIONS)
        return (
            [] if any(name in head.words[1:] for head in definitions) else self.writes.get(name, [])
        )

    def reaching(
        self, targets: Collection[Command], at: Command, decide: Decide = lambda _: None
    ) -> Found:
        """Which of the targets can be the last to run before a command."""
        return (_Search(self, targets, decide).before(at) if targets else []) or [None]

    def holders(self, targets: Collection[Command]) -> Collection[Command]:
        """The targets, with the blocks and the calls that hold them."""
        return _Search(self, targets, lambda _: None).holders

    def callees(self, command: Command) -> list[Unit | None]:
        """What a call runs. None if that can be nothing, or only a part of it."""
        units = self._callees[command]
        is_sure = len(units) == 1 and units[0] not in self._leaving
        return [*units] if is_sure and "OPTIONAL" not in command.words else [*units, None]

    def entries(self, unit: Unit) -> list[Command | None]:
        """Where a unit is run from. A folder with a `project` can be built on its own."""
        if isinstance(unit, Command):
            return [*self.callers[unit]] or [unit]
        return [*self.callers[unit], *[None] * (unit in self._standalone or not self.callers[unit])]


def _target(command: Command) -> str:
    """The name of a function, or the end of a file's path."""
    if command.name not in ("include", "add_subdirectory") or not command.arguments:
        return command.name
    path = command.words[0]
    if command.name == "add_subdirectory":
        folder = "" if "$" in path else posixpath.dirname(command.script.path)
        path = posixpath.normpath(posixpath.join(folder, path, "CMakeLists.txt"))
    elif not path.endswith((".cmake", ".txt")):
        path += ".cmake"
    return "/" + re.split(r"[}.]/", path)[-1]


class _Search:
    """Walks backwards, and enters only the blocks and calls that hold a target."""

    def __init__(self, flow: Flow, targets: Collection[Command], decide: Decide) -> None:
        self.flow = flow
        self.targets = set(targets)
        self.decide = decide
        self.entered: set[Command] = set()
        self.holders: dict[Command, list[Command]] = defaultdict(list)
        for target in targets:
            for holder in self._holders(target):
                self.holders[holder].append(target)

    def _holders(self, target: Command) -> Iterator[Command]:
        """A function or a folder has its own scope, so it keeps most variables to itself."""
        is_exported = not {"PARENT_SCOPE", "CACHE"}.isdisjoint(target.words)
        queue = [target]
        for command in queue:
            yield from (command, *(head.opener for head in command.enclosing()))
            unit = command.unit
            if is_exported or isinstance(unit, Script) or unit.name == "macro":
                calls = (c for c in self.flow.callers[unit] if c not in queue)
                queue += [c for c in calls if is_exported or c.name != "add_subdirectory"]

    def before(self, at: Command) -> Found:
        self.entered.add(at)
        places = (at, *(head for head in at.enclosing() if head.name not in DEFINITIONS))
        found = self._last(c for place in places for c in reversed(place.siblings[: place.index]))
        if None in found:
            found.remove(None)
            for entry in self.flow.entries(at.unit):
                if entry not in self.entered:
                    found += self.before(entry) if entry else [None]
        return list(dict.fromkeys(found))

    def _last(self, backwards: Iterable[Command]) -> Found:
        found: dict[Command | None, None] = {}
        for command in backwards:
            if command in self.holders and command.name not in DEFINITIONS:
                found |= dict.fromkeys(self._within(command))
                if None not in found:
                    return list(found)
                del found[None]
        return [*found, None]

    def _within(self, command: Command) -> Found:
        if command in self.targets:
            return [command]
        if command.name == "if":
            found: Found = []
            for arm in command.arms:
                is_taken = arm.name == "else" or self.decide(arm)
                found += self._last(reversed(arm.body)) if is_taken is not False else []
                if is_taken:
                    return found
            return [*found, None]
        unit, *others = self.flow.callees(command)
        if unit and not others and command not in self.entered:
            self.entered.add(command)
            found = self._last(reversed(unit.body))
            self.entered.remove(command)
            return found
        return [*reversed(self.holders[command]), None]
