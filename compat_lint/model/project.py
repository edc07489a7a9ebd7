"""Everything that is known of a project, built once for the rules and the reports to query."""

from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cached_property

from compat_lint import versions
from compat_lint.config.settings import Settings
from compat_lint.errors import UnreadableError, UserError
from compat_lint.facts import Cond, FileFacts, Span, Suppression, Test
from compat_lint.model.checks import Chain, Check, chains_in, version_conditions
from compat_lint.model.coverage import Note, cover
from compat_lint.model.floors import Floors, Window
from compat_lint.model.logic import Logic, sole_subject
from compat_lint.model.states import Space
from compat_lint.source import Source
from compat_lint.versions import Version


class Project:
    """`minimums` are the floors given on the command line; "" stands for the primary subject."""

    def __init__(
        self,
        settings: Settings,
        paths: list[str],
        files: list[FileFacts],
        minimums: Mapping[str, Version],
        released_only: bool = False,
    ) -> None:
        self.settings = settings
        self.released_only = released_only or settings.options.released_only
        self.paths = paths
        self.files = {file.path: file for file in files}
        self.primary = self._primary()
        self.floors = Floors(settings, files, self.primary)
        self.minimums = {name or self.primary: version for name, version in minimums.items()}
        for name in self.minimums:
            if settings.known_subject(name) not in settings.subjects:
                raise UserError(
                    f"the subject '{name}' is off; add it to `subjects` in the settings"
                )
        self.logic = Logic(self._spaces(), self.replacement_of)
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

    def _primary(self) -> str:
        if self.settings.options.subjects:
            return self.settings.options.subjects[0]
        readers = sorted(self.files.values(), key=lambda file: not file.in_compat)
        if current := next((file.current_subject for file in readers if file.current_subject), ""):
            return current
        checks = (check for cond in self._conds() for check in version_conditions(cond))
        counts = Counter(map(sole_subject, checks))
        return max(self.settings.subjects, key=lambda name: (counts[name], name == "torch"))

    def _spaces(self) -> dict[str, Space]:
        tables = {test.table for cond in self._conds() for test in cond.tests() if test.table}
        return {
            name: Space(
                subject,
                (table for table in tables if table.subject == name),
                filter(None, [self.window(name).floor]),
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
    def _replaced(self) -> tuple[dict[str, str], dict[str, str]]:
        files = self.files.values()
        return (
            {name: file.path for file in files for name in file.patched},
            {name: file.path for file in files for name in file.reassigned},
        )

    def replacement_of(self, test: Test) -> str:
        """How other code can give one of a test's definitions another value, if it can."""
        patched, reassigned = self._replaced
        for link in test.via if patched or reassigned else ():
            if link.is_global and link.name in reassigned:
                return f"{link.name} is changed in {reassigned[link.name]}"
            if link.is_global and link.is_flag and link.name in patched:
                return f"{link.name} is patched by name in {patched[link.name]}"
        for name in test.premises:
            if path := reassigned.get(name) or patched.get(name):
                return f"{name} is changed in {path}"
        return ""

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
            self._sources[path] = Source.read(self.settings.root / path)
        return self._sources[path]

    def text_at(self, path: str, span: Span) -> str:
        """The code in a span, or nothing if the span is empty or the file has changed."""
        try:
            return self.source(path).slice(span) if span.start < span.end else ""
        except (UnreadableError, IndexError):
            return ""
