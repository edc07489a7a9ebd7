"""What each result has read, as a graph, which tells the results that a change can affect.

A file's node leads to the files and names that its imports or includes were resolved against. An
edge starts at the file that has the import, whichever result needed it first, so a value that is
computed once and shared needs no record of its own.
"""

from collections.abc import Iterable

from msgspec import Struct

# Nodes that are not files begin with a slash, as no path does.
FILE_LIST = "//files"  # changes with each new or deleted file


def name_node(name: str) -> str:
    """Stands for the question of which files or folders have a name."""
    return f"/{name}"


def result_node(path: str) -> str:
    """Stands for the facts of a file, apart from what other files take from it."""
    return f"//result/{path}"


class Reads(Struct):
    edges: dict[str, set[str]] = {}
    # The files that were read for another file's sake, each with its text if that is kept.
    consulted: dict[str, str | None] = {}
    reading: str = ""  # the file whose result is being computed

    def link(self, node: str, *targets: str) -> None:
        self.edges.setdefault(node, set()).update(targets)

    def need(self, *targets: str) -> None:
        """The result that is being computed depends on these."""
        self.link(result_node(self.reading), *targets)

    def consult(self, path: str, text: str | None = None) -> None:
        """A file that was seen with two texts keeps neither."""
        if self.consulted.setdefault(path, text) != text:
            self.consulted[path] = None

    def take(self) -> "Reads":
        """All that was recorded since the last call."""
        taken = Reads(self.edges, self.consulted)
        self.edges, self.consulted = {}, {}
        return taken

    def add(self, other: "Reads") -> None:
        for node, targets in other.edges.items():
            self.link(node, *targets)
        for path, text in other.consulted.items():
            self.consult(path, text)

    def reaching(self, nodes: Iterable[str]) -> set[str]:
        """The nodes, and all that depend on them."""
        found = set(nodes)
        users: dict[str, list[str]] = {}
        for node, targets in self.edges.items() if found else ():
            for target in targets:
                users.setdefault(target, []).append(node)
        queue = list(found)
        for node in queue:
            queue += (fresh := set(users.get(node, ())) - found)
            found |= fresh
        return found

    def affected_by(self, paths: Iterable[str], others: Iterable[str] = ()) -> set[str]:
        """The nodes that depend on the texts of some files, or on other nodes."""
        roots = (path if path in self.consulted else result_node(path) for path in paths)
        return self.reaching([*roots, *others])

    def forget(self, nodes: Iterable[str]) -> None:
        """Whatever depends on the nodes must be among them."""
        for node in nodes:
            self.edges.pop(node, None)
            self.consulted.pop(node, None)


def is_among(path: str, nodes: set[str]) -> bool:
    """Whether a file's result is one of the nodes that a change affects."""
    return path in nodes or result_node(path) in nodes
