"""`missing-api`: a name that a supported release lacks where the code can reach it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from compat_lint.config.catalogue import Severity
from compat_lint.model.findings import Finding
from compat_lint.verify import releases, wording
from compat_lint.verify.api import names
from compat_lint.verify.api.homes import likely_home
from compat_lint.verify.faults import Fault
from compat_lint.verify.reach import Reach
from compat_lint.verify.releases import Releases
from compat_lint.verify.usage import Use
from compat_lint.verify.window import is_suppressed

RULE = "missing-api"


class Failure(NamedTuple):
    use: Use
    culprit: str  # the shortest part of its name that is missing
    releases: Releases


class MissingApi:
    def __init__(self, reach: Reach) -> None:
        self.reach = reach
        self.conditions = reach.conditions
        self.program, self.window = reach.program, reach.conditions.window
        self.api, self.project = self.window.package, self.window.project

    def findings(self, path: str, faults: Iterable[Fault]) -> Iterator[Finding]:
        """One for each name: at its first use that is an error, or else at its first."""
        by_name: dict[str, list[Failure]] = defaultdict(list)
        others: dict[tuple[str, str], Finding] = {}
        for fault in sorted(faults, key=lambda fault: fault.use.span):
            use = fault.use
            if is_suppressed(self.project, RULE, path, use.span, use.head):
                continue
            if fault.kind == "missing" and not self._is_provided(path, fault):
                if failing := self.reach.of(path, use, fault.releases):
                    culprit = self.api.culprit(use.name, failing)
                    by_name[self.api.show(culprit)].append(Failure(use, culprit, failing))
            elif fault.kind in ("patch", "unbound") and (fault.kind, use.name) not in others:
                judge = self._idle_patch if fault.kind == "patch" else self._unbound
                if message := judge(path, fault):
                    finding = Finding(path, use.span, RULE, message, fault.subject, use.head)
                    others[fault.kind, use.name] = finding._replace(level="warning")
        yield from others.values()
        for shown, failures in by_name.items():
            errors = (each for each in failures if self._is_error(path, each))
            first = next(errors, None)
            level: Severity = "error" if first else "warning"
            first = first or failures[0]
            failing = releases.union(each.releases for each in failures)
            answer = self.api.answer(first.culprit)
            message = f"`{shown}` {wording.is_missing(self.window, answer, failing, path)}"
            message += self._home(first, failing)
            yield Finding(path, first.use.span, RULE, message, self.api.subject, level=level)

    def _is_provided(self, path: str, fault: Fault) -> bool:
        """Whether the project has the header, or sets the name or an owner that a release lacks.

        Code that reads a name and then sets it wraps the original, which therefore has to exist.
        """
        use = fault.use
        if names.is_header(use.name):
            ending = f"/{use.name[1:-1]}"
            return any(f"/{own}".endswith(ending) for own in self.project.workspace.listing.files)
        if self.api.answer(use.name).sealed:
            return False
        if names.value_in(use.name):
            word = names.last_word(self.api.culprit(use.name, fault.releases))
            return bool(self.program.written_as(word)) or (
                not fault.is_super and self.program.overrides(self.api, word)
            )
        missing = {names.show(name) for name in names.prefixes(use.name) if self.api.lacking(name)}
        if not any(map(self.program.writers, missing)):
            return False
        own = self.program.usage(path).uses
        writes = [w for w in own if w.is_write and names.show(w.name) in missing]
        is_wrapped = writes and all(
            use.body in (0, write.body) and use.head <= write.head for write in writes
        )
        return not is_wrapped

    def _is_error(self, path: str, failure: Failure) -> bool:
        answer = self.api.answer(failure.culprit)
        if answer.is_inferred:
            return False
        if self.api.after_first(failure.releases, answer.present):
            return True
        return bool(failure.releases & self.reach.at_import(path, failure.use))

    def _home(self, failure: Failure, failing: Releases) -> str:
        """Where a whole module is missing, the name that is taken from it may have a home."""
        if names.is_header(failure.culprit) or self.api.answer(failure.culprit).is_inferred:
            return ""
        parts = names.prefixes(failure.use.name)
        position = self.api.in_order(failing)[-1]
        at = parts.index(failure.culprit)
        for name in parts[max(0, at - 1) : at + 1]:
            is_in_class = ":" in self.api.owner_of(name)
            if not is_in_class and (home := likely_home(self.api, name, position)):
                return f"; {self.api.labels[position]} has `{home}`"
        return ""

    def _idle_patch(self, path: str, fault: Fault) -> str:
        """A patch that runs only where the name is gone means to bring it back."""
        use, answer = fault.use, self.api.answer(fault.use.name)
        if not self.conditions.of(path, use.when).true & answer.present:
            return ""
        if self.program.is_read(names.last_word(use.name)):
            return ""
        if not (failing := self.reach.of(path, use, fault.releases)):
            return ""
        where = f"{self.api.subject} {self.window.describe(failing)}"
        message = f"`{names.show(use.name)}` is missing in {where}, so setting it has no effect"
        return message + self._home(Failure(use, use.name, failing), failing)

    def _unbound(self, path: str, fault: Fault) -> str:
        """Who ignores a failed import turns the feature off elsewhere, mostly at run time.

        So such a name counts only where no caller could do that.
        """
        assert fault.guarded
        bound = self.conditions.of(path, fault.guarded.bound)
        unbound = bound.false & ~bound.true
        if not (bound.true and unbound & fault.releases):
            return ""
        if fault.guarded.is_optional and self.reach.has_callers(path, fault.use):
            return ""
        if not (failing := self.reach.of(path, fault.use, fault.releases & unbound)):
            return ""
        where = f"{self.api.subject} {self.window.describe(failing)}"
        remedy = wording.remedy(self.window, bound.true, unbound, failing, path, "use it")
        return f"`{fault.guarded.variable}` is not imported with {where}{remedy}"
