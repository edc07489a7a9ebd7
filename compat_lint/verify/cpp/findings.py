"""The differences that a supported release can reach, and that the project does not make up for."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase

from compat_lint.model.findings import Finding
from compat_lint.verify import releases, wording
from compat_lint.verify.api.lookup import Answer
from compat_lint.verify.cpp.changes import changes_of
from compat_lint.verify.cpp.conditions import CppConditions
from compat_lint.verify.cpp.differences import Difference
from compat_lint.verify.cpp.files import FileLine
from compat_lint.verify.cpp.layout import last_name
from compat_lint.verify.reach import Node, Reach
from compat_lint.verify.releases import Releases
from compat_lint.verify.usage import Use
from compat_lint.verify.window import is_suppressed

_ADVICE = "Put the use behind an `#if` on the version that the message gives."


class CompiledReach(Reach):
    """No release is known to reach a file that the build chooses by the version."""

    def __init__(self, conditions: CppConditions, chosen: Sequence[str]) -> None:
        super().__init__(conditions)
        self.chosen = chosen

    def _entered(self, node: Node, wanted: Releases) -> Releases | None:
        is_chosen = any(fnmatchcase(f"/{node[0]}", glob) for glob in self.chosen)
        return 0 if is_chosen else super()._entered(node, wanted)


class Findings:
    def __init__(self, conditions: CppConditions, chosen: Sequence[str]) -> None:
        self.conditions = conditions
        self.window, self.files = conditions.window, conditions.files
        self.reach = CompiledReach(conditions, chosen)

    def in_file(self, path: str, differences: Iterable[Difference]) -> Iterator[Finding]:
        """One for each name and problem, at its first use."""
        found: dict[tuple[str, str], list[tuple[Difference, Releases]]] = defaultdict(list)
        for each in differences:
            if failing := self._failing(path, each):
                found[each.name, each.problem].append((each, failing))
        for uses in found.values():
            yield self._finding(path, uses[0][0], releases.union(failing for _, failing in uses))

    def _failing(self, path: str, difference: Difference) -> Releases:
        window, span, failing = self.window, difference.span, difference.unfit
        if difference.unfit_without_overloads and self.files.is_compiled_without_overloads(path):
            failing |= difference.unfit_without_overloads
        # What the next minor has, the floor's patch may have too.
        failing &= ~window.older_than_floor(path) | releases.just_before(failing)
        if is_suppressed(
            window.project, _rule(difference), path, span, self._head(path, difference)
        ):
            return 0
        failing = self._reaching(
            FileLine(path, span.line), difference, failing & window.supported(path)
        )
        if failing and difference.macro:
            places = self.files.expansions(difference.macro)
            failing = releases.union(self._reaching(each, difference, failing) for each in places)
        return failing and failing & ~self._supplied(difference)

    def _head(self, path: str, difference: Difference) -> int:
        """The first line of its statement, where a suppression may stand too."""
        file = self.files.file(path)
        return file.first_line_of_statement(difference.span) if file else 0

    def _reaching(self, place: FileLine, difference: Difference, wanted: Releases) -> Releases:
        use = Use(difference.name, difference.span, 0, self.conditions.number_at(place))
        return self.reach.of(place.path, use, wanted) if wanted else 0

    def _supplied(self, difference: Difference) -> Releases:
        """Where the name may be the project's own."""
        files, everything = self.files, self.window.api.everything
        if difference.name.startswith("<"):
            return everything if files.has_header(difference.name[1:-1]) else 0
        places = [
            place
            for word, scopes in difference.needed
            for place in (*files.definitions(word), *files.declarations(word, scopes))
        ]
        sides = [self.conditions.of(each.path, self.conditions.number_at(each)) for each in places]
        if supplied := releases.union(everything & (each.true | ~each.false) for each in sides):
            return supplied
        namespaces = self.conditions.index.recipe.namespaces
        is_own = any(files.is_own(word, namespaces) for word in difference.unqualified)
        return everything if is_own else 0

    def _finding(self, path: str, difference: Difference, failing: Releases) -> Finding:
        window, name = self.window, difference.name
        fitting, unfit = difference.fitting & ~failing, difference.unfit | failing
        if difference.kind == "missing":
            text = wording.is_missing(window, Answer(fitting, unfit), failing, path)
            text += self._moved(difference, failing)
        else:
            action = "call it so" if difference.kind == "call" else "override it so"
            text = f"{difference.problem} in {window.subject} {window.describe(failing)}"
            text += wording.remedy(window, fitting, unfit, failing, path, action)
        rule, head = _rule(difference), self._head(path, difference)
        message = f"`{name}` {text}"
        return Finding(
            path, difference.span, rule, message, window.subject, head, "warning", _ADVICE
        )

    def _moved(self, difference: Difference, failing: Releases) -> str:
        """The name in another namespace, if no third scope has ever had such a name."""
        index, word = self.conditions.index, last_name(difference.name)
        is_in_namespace = difference.needed and not any(
            map(index.is_class, difference.needed[-1][1])
        )
        if not (is_in_namespace and failing & ~changes_of(index.subject).releases_without(word)):
            return ""
        homes = index.homes(word)
        found = [home for home, within in homes.items() if within & failing]
        if len(homes) != 2 or len(found) != 1 or index.is_class(found[0].rpartition("::")[0]):
            return ""
        return f"; {index.describe(homes[found[0]] & failing)} has `{found[0]}`"


def _rule(difference: Difference) -> str:
    return "missing-api" if difference.kind == "missing" else "signature-mismatch"
