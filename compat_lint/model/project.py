"""Everything that is known of a project, built once for the rules and the reports to query."""

from collections.abc import Iterator, Mapping
from functools import cached_property

from compat_lint import versions
from compat_lint.config.settings import Settings
from compat_lint.errors import UnreadableError, UserError
from compat_lint.facts import Binding, Cond, Patch, Proof, Span, Suppression, Test
from compat_lint.model.checks import Chain, Check, chains_in
from compat_lint.model.coverage import Note, cover
from compat_lint.model.floors import Floors, Window, primary_subject
from compat_lint.model.inventory import Inventory
from compat_lint.model.logic import Logic
from compat_lint.model.states import Space
from compat_lint.model.support import Support, nested_projects
from compat_lint.refusals import Refusal
from compat_lint.source import Source
from compat_lint.versions import Version


class Project:
    """`minimums` are the floors given on the command line; "" stands for the primary subject."""

    def __init__(
        self,
        settings: Settings,
        inventory: Inventory,
        minimums: Mapping[str, Version],
        released_only: bool = False,
        primary: str = "",
    ) -> None:
        self.settings = settings
        self.released_only = released_only or settings.options.released_only
        self.inventory = inventory
        self.workspace, files = inventory.workspace, inventory.files
        self.paths = self.workspace.checked
        self.files = {file.path: file for file in files}
        self.nested = list(nested_projects(self.workspace, files))
        self.own_files = [file for file in files if not self.nested_around(file.path)]
        self._given = minimums
        bare = minimums.get("") or settings.min_supported.get("")
        self.bare_floor = versions.normal(bare) if bare else None  # one that names no subject
        self.primary = primary or primary_subject(
            settings, self.own_files, settings.min_supported.get("") or bare
        )
        if self.primary in minimums:
            self.bare_floor = None
        self.floors = Floors(settings, self.workspace, self.own_files, self.primary)
        self._patches: dict[Binding, list[Patch]] = {}
        for patch in inventory.patches:
            self._patches.setdefault(patch.binding, []).append(patch)
        self.minimums = {name or self.primary: version for name, version in minimums.items()}
        self.logic = Logic(self._spaces(), self.proof_of)
        self.chains: list[Chain] = []
        self.checks: list[Check] = []
        self.checks_in: dict[str, list[Check]] = {}
        self.notes: list[Note] = []
        self._sources: dict[str, Source] = {}
        for file in files:
            chains = list(chains_in(file, self.logic))
            checks = sorted(
                (c for chain in chains for c in chain.checks), key=lambda c: c.cond.span
            )
            self.chains += chains
            self.checks += checks
            self.checks_in[file.path] = checks
            self.notes += cover(file, checks, self.primary)

    def _conds(self) -> Iterator[Cond]:
        sites = (site for file in self.files.values() for site in file.sites)
        return (cond for site in sites for cond in site.conds())

    def after(self, inventory: Inventory) -> "Project":
        """The same project after edits, which must not change what an unnamed floor is for."""
        return Project(self.settings, inventory, self._given, self.released_only, self.primary)

    def nested_around(self, path: str) -> Support | None:
        return next((nested for nested in self.nested if path.startswith(nested.folder)), None)

    def support(self, path: str, floors: Mapping[str, Version]) -> Support:
        """What a file has to support, if these are the floors of the project at the root."""
        ours = Support(floors, self.released_only, self.settings.options.always_present)
        return self.nested_around(path) or ours

    def _spaces(self) -> dict[str, Space]:
        tables = {test.table for cond in self._conds() for test in cond.tests() if test.table}
        return {
            name: Space(
                subject,
                (table for table in tables if table.subject == name),
                filter(None, [self.window(name).floor, *(n.floors.get(name) for n in self.nested)]),
            )
            for name, subject in self.settings.subjects.items()
        }

    def window(self, subject: str) -> Window:
        declared = self.floors.window(subject)
        given = self.minimums.get(subject)
        return declared._replace(floor=versions.normal(given)) if given else declared

    @cached_property
    def floor_of(self) -> dict[str, Version]:
        return {
            name: floor for name in self.settings.subjects if (floor := self.window(name).floor)
        }

    @cached_property
    def check_at(self) -> dict[tuple[str, Span], Check]:
        """By path and span. Of those that share a directive, the first."""
        return {(check.path, check.span): check for check in reversed(self.checks)}

    def proof_of(self, test: Test) -> Proof | Refusal:
        """A test's own proof stands unless some file patches what it rests on."""
        proof = test.proof
        if isinstance(proof, Proof) and self._patches:
            for patch in (p for binding in proof.rests_on for p in self._patches.get(binding, ())):
                if patch.voids(test, proof):
                    return patch.refusal
        return proof

    def suppressions(self, path: str, span: Span, head: int = 0) -> Iterator[Suppression]:
        """Those on the lines of a span or of its statement's `head`, and on the line above."""
        file, first = self.files.get(path), min(head or span.line, span.line)
        for suppression in file.suppressions if file else ():
            line = suppression.span.line
            is_above = suppression.stands_alone and line + 1 in (first, span.line)
            if is_above or line == first or span.line <= line <= span.end_line:
                yield suppression

    def suppressions_of(self, check: Check) -> Iterator[Suppression]:
        return self.suppressions(check.path, check.span, check.chain.site.arms[check.arm].head.line)

    def source(self, path: str) -> Source:
        if path not in self._sources:
            self._sources[path] = self.workspace.source(path)
        return self._sources[path]

    def analysed(self, path: str) -> Source:
        """The text that the facts are about, which an edit needs."""
        try:
            source = self.source(path)
        except UnreadableError as error:
            raise UserError(f"cannot read {path}: {error}") from error
        facts = self.files.get(path)
        if facts and not facts.unreadable and facts.digest != source.digest:
            raise UserError(
                f"{path} changed while it was being read; nothing was written, so run again"
            )
        return source

    def text_at(self, path: str, span: Span) -> str:
        """The code in a span, or nothing if the span is empty or the file has changed."""
        try:
            return self.source(path).slice(span) if span.start < span.end else ""
        except (UnreadableError, IndexError):
            return ""
