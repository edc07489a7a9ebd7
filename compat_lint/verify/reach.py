"""The releases on which a use can run, given its callers, its class and its module's importers."""

from collections import defaultdict

from compat_lint.verify.conditions import Conditions
from compat_lint.verify.releases import Releases
from compat_lint.verify.usage import Use

MAX_DEPTH = 500  # of callers; a longer chain counts as reached

Node = tuple[str, int]  # a file, and one of its bodies


class Reach:
    """A body that nothing refers to is an entry point, and so is a cycle that nothing enters."""

    def __init__(self, conditions: Conditions, is_for_calls: bool = False) -> None:
        """With `is_for_calls`, a caller's handler of `TypeError` protects too."""
        self.is_for_calls = is_for_calls
        self._is_run_at_import: dict[Node, Releases] = {}
        self.conditions = conditions
        self.program = conditions.program
        self._reached: dict[Node, Releases] = defaultdict(int)
        self._active: set[Node] = set()
        self._failed: dict[tuple[Node, int], int | None] = {}  # until more is known to be reached

    def of(self, path: str, use: Use, wanted: Releases) -> Releases:
        """Those of the wanted releases that can get as far as a use."""
        wanted &= self.conditions.of(path, use.when).true
        self._failed.clear()
        found = self._search((path, self._runner(path, use.body)), wanted)
        return wanted if found is None else found

    def has_callers(self, path: str, use: Use) -> bool:
        """Whether the project itself runs the function that holds a use, or one around it."""
        bodies, number = self.program.usage(path).bodies, self._runner(path, use.body)
        while number:
            if any(self.program.users(path, bodies[number])):
                return True
            number = bodies[number].parent
        return False

    def _runner(self, path: str, number: int) -> int:
        """A class's own statements run with the body around it."""
        body = self.program.usage(path).bodies[number]
        return self._runner(path, body.parent) if body.kind == "class" else number

    def _is_inside(self, inner: Node, outer: Node) -> bool:
        path, number = inner
        while path == outer[0] and number > outer[1]:
            number = self.program.usage(path).bodies[number].parent
        return (path, number) == outer

    def _search(self, node: Node, wanted: Releases) -> Releases | None:
        """None if every way to a body leads through one that is being searched."""
        if node in self._active:
            return None
        if not (fresh := wanted & ~self._reached[node]) or len(self._active) > MAX_DEPTH:
            return wanted
        if (node, fresh) not in self._failed:
            self._active.add(node)
            found = self._entered(node, fresh)
            self._active.remove(node)
            if found:
                self._reached[node] |= found
                self._failed.clear()
            self._failed[node, fresh] = None if found is None else 0
        return (wanted & self._reached[node]) or self._failed[node, fresh]

    def _entered(self, node: Node, wanted: Releases) -> Releases | None:
        """A body runs only after the one around it, and a module only after its package."""
        path, number = node
        body, conditions = self.program.usage(path).bodies[number], self.conditions
        if outer := (path if number else self.program.package_of(path)):
            wanted &= conditions.of(path, body.when).true
            if not body.parent:
                wanted &= conditions.completion(outer).true
            if not (around := self._search((outer, body.parent), wanted)):
                return around
            wanted = around
        results: list[Releases | None] = []
        found = 0
        for user, reference in self.program.users(path, body):
            if not self._is_inside((user, reference.body), node):
                rest = wanted & ~found & conditions.of(user, reference.when).true
                if self.is_for_calls and reference.catches_type_error:
                    rest = 0
                results.append(self._search((user, self._runner(user, reference.body)), rest))
                found |= results[-1] or 0
                if found == wanted:
                    break
        if not results:
            return wanted
        return None if all(result is None for result in results) else found

    def at_import(self, path: str, use: Use) -> Releases:
        """The releases on which importing a module, or compiling a file, is sure to run a use."""
        if not self._runner(path, use.body) and path.endswith(".py"):
            return self.conditions.api.everything
        return self._is_run(path, use.body, 0) & ~self.conditions.of(path, use.when).false

    def _is_run(self, path: str, number: int, depth: int) -> Releases:
        number, everything = self._runner(path, number), self.conditions.api.everything
        body, known = self.program.usage(path).bodies[number], self._is_run_at_import
        if not number:
            return everything
        if (path, number) not in known and body.kind == "function" and depth <= MAX_DEPTH:
            known[path, number] = 0  # which a cycle gets
            for user, reference in self.program.users(path, body):
                if reference.kind != "call":
                    continue
                if sure := everything & ~self.conditions.of(user, reference.when).false:
                    known[path, number] |= sure & self._is_run(user, reference.body, depth + 1)
        return known.get((path, number), 0)
