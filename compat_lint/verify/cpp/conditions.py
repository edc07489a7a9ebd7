"""What a condition of the preprocessor says about the release, beyond its version checks."""

import re
from bisect import bisect_right
from functools import cached_property, reduce

from compat_lint.facts import Cond
from compat_lint.index.cpp.brackets import closing
from compat_lint.index.cpp.definitions import NAME
from compat_lint.verify import releases
from compat_lint.verify.api.lookup import Api
from compat_lint.verify.conditions import Conditions, Sides
from compat_lint.verify.cpp.files import CppFiles, FileLine
from compat_lint.verify.cpp.lookup import Declarations
from compat_lint.verify.program import Program
from compat_lint.verify.usage import ALWAYS, UNREADABLE, Term
from compat_lint.verify.window import Window

_ONE_MACRO = re.compile(r"(?:defined\b)?[\s(]*([A-Za-z_]\w*)[\s)]*")
_HAS_INCLUDE = re.compile(r"__has_include\s*\(\s*(<[^<>]+>)\s*\)")
_ROCM = re.compile(r"(^|_)(ROCM|HIP|HIPCC|MUSA|MUSACC)(_|$)")
# The build may set such a macro from the version, or from a test of what the release has.
_MAY_FOLLOW_RELEASE = re.compile(
    r"(?i)(^|_)(has|have|enabled?|ver|new|old|legacy|compat|ge|gt|le|lt|api)(_|$)"
    r"|version|support|availab|torch|\d_\d|v\d"
)
_ARCHITECTURE = re.compile(r"(?i)arch|sm_?\d|fp[468]")  # a newer one needs a newer toolkit


class CppConditions(Conditions):
    def __init__(
        self, program: Program, window: Window, index: Declarations, files: CppFiles
    ) -> None:
        super().__init__(program, window)
        self.index = index
        self.files = files
        self._in_doubt = Sides(0, 0)
        self._own_macros = window.project.settings.subjects[window.subject].cpp

    def number_at(self, place: FileLine) -> int:
        """The condition around a line. That of a file which gets no findings is not read."""
        if place.path not in self.program.summaries:
            return UNREADABLE
        arms = self.program.usage(place.path).arms
        index = bisect_right(arms, place.line, key=lambda arm: arm[0])
        return arms[index - 1][1] if index else ALWAYS

    def _evaluate(self, path: str, term: Term) -> Sides:
        if term.op == "macros":
            return self._of_text(term.name)
        if term.op == "probe":
            return self._has_header(term.name)
        if term.op == "check" and term.span:
            return self._of_check(self._checks(path)[term.span][0], path)
        return super()._evaluate(path, term)

    def _of_check(self, cond: Cond, path: str) -> Sides:
        if cond.parts:
            parts = [self._of_check(part, path) for part in cond.parts]
            whole = reduce(Sides.both if cond.op == "and" else Sides.either, parts)
            return whole.negation() if cond.op == "not" else whole
        if cond.test and cond.test.subject == self.window.subject and not cond.test.is_presence:
            return self._check(cond)
        text = self.files.workspace.source(path).slice(cond.span)
        return self._of_text(" ".join(text.replace("\\", " ").split()))

    def _of_text(self, text: str) -> Sides:
        text = text.strip()
        for operator, join in (("||", Sides.either), ("&&", Sides.both)):
            if (parts := _operands(text, operator))[1:]:
                return reduce(join, map(self._of_text, parts))
        if text.startswith("(") and closing(text, 0) == len(text) - 1:
            return self._of_text(text[1:-1])
        if text.startswith("!"):
            return self._of_text(text[1:]).negation()
        if header := _HAS_INCLUDE.fullmatch(text):
            return self._has_header(header[1])
        if macro := _ONE_MACRO.fullmatch(text):
            return self._of_macro(macro[1])
        return self._in_doubt if any(map(self._may_follow, NAME.findall(text))) else self.unknown

    def _may_follow(self, macro: str) -> bool:
        """Whether a macro's value may depend on the release."""
        return self._suggests_release(macro) or self._of_macro(macro) not in (
            self.always,
            self.unknown,
        )

    def _suggests_release(self, macro: str) -> bool:
        is_implied = self.index.recipe.follows_architecture and _ARCHITECTURE.search(macro)
        return bool(is_implied or _MAY_FOLLOW_RELEASE.search(macro))

    def _of_macro(self, macro: str) -> Sides:
        """Whether it is defined, and not as 0. Code for ROCm is another library's concern."""
        if macro == "__has_include" or macro in self._own_macros:
            return self.always
        if _ROCM.search(macro):
            return self.always.negation()
        if places := self.files.definitions(macro):
            path, *others = {place.path for place in places}
            flag = self.program.usage(path).flags.get(macro, UNREADABLE)
            return self._in_doubt if others else self.of(path, flag)
        answer = self.index.answer(macro)
        if answer.present:
            return Sides(answer.present, answer.absent) if answer.absent else self.unknown
        is_device_code = macro == "__CUDA_ARCH__"
        return (
            self._in_doubt if self._suggests_release(macro) and not is_device_code else self.unknown
        )

    @cached_property
    def _headers(self) -> Api | Declarations:
        return self.index if self.index.recipe.lists_headers else Api(self.window.subject)

    def _has_header(self, name: str) -> Sides:
        """A header of another library may well come with some releases only."""
        headers = self._headers
        if not (headers.covers(name) and (answer := headers.answer(name)).present):
            return self._in_doubt
        having = {headers.versions[n][:2] for n in releases.positions(answer.present)}
        true = releases.where(version[:2] in having for version in self.index.versions)
        return Sides(true, self.index.everything & ~true)


def _operands(text: str, operator: str) -> list[str]:
    """The text, split at an operator outside parentheses."""
    parts = [""]
    for piece in text.split(operator):
        is_open = parts[-1].count("(") > parts[-1].count(")")
        if is_open:
            parts[-1] += operator + piece
        else:
            parts.append(piece)
    return parts[1:]
