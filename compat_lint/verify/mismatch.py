"""`signature-mismatch`: a call, an override or a replacement that does not bind on a release."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from compat_lint.model.findings import Finding
from compat_lint.verify import releases, wording
from compat_lint.verify.api import names
from compat_lint.verify.api.lookup import FITS
from compat_lint.verify.faults import Fault
from compat_lint.verify.reach import Reach
from compat_lint.verify.releases import Releases
from compat_lint.verify.window import is_suppressed

RULE = "signature-mismatch"

_OVERRIDE_ADVICE = "Give it the parameters of every supported release, or `*args, **kwargs`."


class SignatureMismatch:
    def __init__(self, reach: Reach) -> None:
        self.reach = reach
        self.program, self.window = reach.program, reach.conditions.window
        self.api, self.project = self.window.package, self.window.project

    def findings(self, path: str, faults: Iterable[Fault]) -> Iterator[Finding]:
        """A call is reported where it first meets each objection, and an override wherever."""
        reported: dict[tuple[str, str], Releases] = defaultdict(int)
        for fault in sorted(faults, key=lambda fault: fault.use.span):
            use = fault.use
            if fault.kind not in ("call", "override"):
                continue
            if is_suppressed(self.project, RULE, path, use.span, use.head):
                continue
            shown, wanted = self.api.show(use.name), fault.releases
            if fault.kind == "call":
                for objection, where in fault.objections.items():
                    wanted &= ~(where & reported[shown, objection])
            if not wanted or (fault.kind == "call" and self._is_replaced(fault)):
                continue
            if failing := self.reach.of(path, use, wanted):
                for objection, where in fault.objections.items():
                    reported[shown, objection] |= where & failing
                yield self._finding(path, fault, shown, failing)

    def _is_replaced(self, fault: Fault) -> bool:
        """Whether a patch or a subclass of the project's may have taken the callee's place."""
        name = fault.use.name
        owner, word = names.split(name)[0], names.last_word(name)
        is_method = ":" in self.api.owner_of(name) and word != "__init__" and not fault.is_super
        if is_method and self.program.overrides(self.api, word):
            return True
        if word == "__init__":
            word = names.last_word(owner.removesuffix(f".{names.CALLED}"))
        constructors = (*self.program.written_as("__init__"), *self.program.written_as("__new__"))
        if any(each.split(".")[-2] == word for each in constructors):
            return True
        return any(self.api.may_be_same(each, name) for each in self.program.written_as(word))

    def _finding(self, path: str, fault: Fault, shown: str, failing: Releases) -> Finding:
        subject, describe = self.api.subject, self.window.describe
        found = [(text, where & failing) for text, where in fault.objections.items()]
        found = sorted((each for each in found if each[1]), key=lambda each: each[1])
        if fault.kind == "call":
            listed = ", and ".join(
                f"{text} in {subject} {describe(where)}" for text, where in found
            )
            unfit = releases.union(where for text, where in fault.objections.items() if text)
            fitting = fault.objections[FITS]
            remedy = wording.remedy(self.window, fitting, unfit, failing, path, "call it so")
            message, advice = f"`{shown}` {listed}{remedy}", ""
        else:
            listed = ", and ".join(f"{subject} {describe(where)} {text}" for text, where in found)
            kind = "override" if fault.is_super else "replacement"
            message, advice = f"this {kind} of `{shown}` does not fit: {listed}", _OVERRIDE_ADVICE
        return Finding(path, fault.use.span, RULE, message, subject, fault.use.head, advice=advice)
