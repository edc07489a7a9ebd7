"""The releases on which a use can run, given its callers, its class and its module's importers."""

from collections import defaultdict

from compat_lint.usage import Use
from compat_lint.verify.conditions import Conditions

Node = tuple[str, int]  # a file, and one of its bodies


class Reach:
    def __init__(self, conditions: Conditions) -> None:
        self.conditions = conditions
        self.program = conditions.program
        self._reached: dict[Node, int] = defaultdict(int)

    def of(self, path: str, use: Use, wanted: int) -> int:
        """Those of the wanted releases that can get as far as a use."""
        wanted &= self.conditions.of(path, use.when).true
        found = self._search((path, self._runner(path, use.body)), wanted, {})
        return wanted if found is None else found

    def _runner(self, path: str, number: int) -> int:
        """A class's own statements run with the body around it."""
        body = self.program.usage(path).bodies[number]
        return self._runner(path, body.parent) if body.kind == "class" else number

    def _search(self, node: Node, wanted: int, seen: dict[Node, int | None]) -> int | None:
        """None if the only way to a body leads through one that is being searched.

        A body that nothing refers to is an entry point. `seen` has None for those being searched,
        and else the releases that were searched for in vain.
        """
        if (failed := seen.get(node, 0)) is None:
            return None
        known = self._reached[node]
        if not (fresh := wanted & ~known & ~failed):
            return wanted & known
        seen[node] = None
        found = self._entered(node, fresh, seen)
        seen[node] = failed | fresh & ~(found or 0)
        self._reached[node] |= found or 0
        return (wanted & self._reached[node]) or found

    def _entered(self, node: Node, wanted: int, seen: dict[Node, int | None]) -> int | None:
        path, number = node
        body, conditions = self.program.usage(path).bodies[number], self.conditions
        outer = (path, body.parent) if number else (self.program.package_of(path), 0)
        if outer[0]:
            wanted &= conditions.of(path, body.when).true
            wanted &= -1 if outer[1] else conditions.completion(outer[0]).true
            around = self._search((outer[0], outer[1]), wanted, seen)
            if not around:
                return around
            wanted = around
        results: list[int | None] = []
        found = 0
        for user, reference in self.program.users(path, body):
            rest = wanted & ~found & conditions.of(user, reference.when).true
            caller = user, self._runner(user, reference.body)
            if caller != node:
                results.append(self._search(caller, rest, seen))
                found |= results[-1] or 0
                if found == wanted:
                    break
        if not results:
            return wanted
        return None if all(result is None for result in results) else found

    def at_import(self, path: str, use: Use) -> int:
        """The releases on which importing a module, or compiling a file, is sure to run a use."""
        conditions = self.conditions
        if not self._runner(path, use.body) and path.endswith(".py"):
            return conditions.api.everything
        return self._is_run(path, use.body, set()) & ~conditions.of(path, use.when).false

    def _is_run(self, path: str, number: int, seen: set[Node]) -> int:
        number = self._runner(path, number)
        body = self.program.usage(path).bodies[number]
        if not number:
            return self.conditions.api.everything
        if body.kind != "function" or (path, number) in seen:
            return 0
        seen.add((path, number))
        found = 0
        for user, reference in self.program.users(path, body):
            if reference.kind == "call" and (
                sure := ~self.conditions.of(user, reference.when).false
            ):
                found |= sure & self._is_run(user, reference.body, seen)
        return found
