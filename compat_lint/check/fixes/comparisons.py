"""Other spellings of a wrong comparison. They go by the text, so each must be analysed again."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from compat_lint import versions
from compat_lint.facts import Cond
from compat_lint.model.checks import Check
from compat_lint.model.project import Project
from compat_lint.model.splits import meaning_of_split
from compat_lint.source import Edit, Source
from compat_lint.versions import Version

_OPERATOR = r"\s*(?P<op>[<>]=?|[=!]=)\s*"
_WITH_NUMBER = re.compile(rf"(?P<left>.+?){_OPERATOR}(?P<number>\d+)", re.S)
_WITH_TEXT = re.compile(rf"""(?P<left>.+?){_OPERATOR}(?P<q>["']?)(?P<text>\d+(\.\d+)+)\.?(?P=q)""")
_ONE_DIGIT = re.compile(r"\(?(?P<major>.+?)\s*\*\s*10\s*\+\s*(?P<minor>.+?)\)?")
_AFTER = re.compile(
    r"""(?P<op><=|>(?!=)|VERSION_LESS_EQUAL|VERSION_GREATER\b)\s*(?:[\w.]+\()?[("'\[]?"""
    r"(?P<bound>\d+(?:(?:\.|, ?)\d+)+)"
)
_FROM_THE_NEXT = {
    "<=": "<", ">": ">=",
    "VERSION_LESS_EQUAL": "VERSION_LESS", "VERSION_GREATER": "VERSION_GREATER_EQUAL",
}  # fmt: skip


class Respelling(NamedTuple):
    edit: Edit
    threshold: Version  # at which the result must then turn


def respellings(project: Project, check: Check, rule: str) -> Iterator[Respelling]:
    source, language = project.source(check.path), check.chain.file.language
    if rule == "split-comparison":
        pairs = [(check.cond, each) for each in _joined(project, check, source)]
    else:
        respell = _without_slip if rule == "boundary-slip" else _parsed
        leaves = (leaf for leaf in check.cond.leaves() if _has_fault(leaf, rule))
        leaves = (leaf for leaf in leaves if not _runs_without_subject(project, check, leaf))
        pairs = [
            (leaf, each) for leaf in leaves for each in respell(source.slice(leaf.span), language)
        ]
    for cond, (code, threshold) in pairs:
        yield Respelling(Edit(*source.offsets(cond.span), code), versions.normal(threshold))


def _has_fault(leaf: Cond, rule: str) -> bool:
    return any(
        fault.rule == rule and not fault.place for test in leaf.tests() for fault in test.faults
    )


def _runs_without_subject(project: Project, check: Check, leaf: Cond) -> bool:
    """A CPU build of Paddle reports "False", which text can be compared with and `int` not take."""
    if check.chain.file.language != "python":
        return False
    if check.subject in project.settings.options.always_present:
        return False
    true, false, _ = project.logic.truth(leaf, check.subject, is_guess=True)
    return check.space.may_be_absent((true | false) & check.reach)


def _joined(project: Project, check: Check, source: Source) -> Iterator[tuple[str, Version]]:
    """`major >= 2 and minor >= 4` becomes one comparison."""
    matches = [_WITH_NUMBER.fullmatch(source.slice(part.span)) for part in check.cond.parts]
    meaning, language = meaning_of_split(project, check), check.chain.file.language
    if len(matches) != 2 or not (matches[0] and matches[1] and meaning) or meaning.version[2:]:
        return
    major, minor, version = matches[0]["left"], matches[1]["left"], meaning.version
    strict, op = ("<", "<") if meaning.is_upper_bound else (">", ">=")
    if language == "python":
        yield f"({major}, {minor}) {op} {version}", version
    elif language == "cpp":
        same = f"{major} == {version[0]} && {minor} {op} {version[1]}"
        code = f"{major} {strict} {version[0]} || ({same})"
        is_alone = check.cond in check.chain.site.conds() and check.chain.site.kind != "value"
        yield code if is_alone else f"({code})", version


def _turns_at(op: str, version: Version) -> tuple[str, Version]:
    return (
        (_FROM_THE_NEXT[op], versions.successor(version)) if op in _FROM_THE_NEXT else (op, version)
    )


def _without_slip(code: str, language: str) -> Iterator[tuple[str, Version]]:
    """`<= "2.14"` becomes `< "2.15"`, and `>= (12, 6, 0)` loses the part that the version lacks."""
    if match := _AFTER.search(code):
        separator = re.findall(r"\D+", match["bound"])[0]
        op, bound = _turns_at(match["op"], tuple(map(int, match["bound"].split(separator))))
        between = code[match.end("op") : match.start("bound")]
        new = f"{op}{between}{separator.join(map(str, bound))}"
        yield code[: match.start()] + new + code[match.end() :], bound
    if match := re.search(r"[(\[](\d+), ?(\d+)(, ?0)[)\]]", code):
        yield code[: match.start(3)] + code[match.end(3) :], (int(match[1]), int(match[2]))
    if language == "python" and (match := _WITH_TEXT.fullmatch(code)):
        yield from _as_a_pair(match)


def _parsed(code: str, language: str) -> Iterator[tuple[str, Version]]:
    """A comparison of text, of a float or of `major * 10 + minor` becomes one of numbers."""
    if language == "cmake":
        if match := re.search(r'\b(STR)?(LESS|GREATER_EQUAL)(?=\s+"?(\d+\.[\d.]+))', code):
            new = f"{code[: match.start()]}VERSION_{match[2]}{code[match.end() :]}"
            yield new, versions.parse(match[3]) or ()
    elif (match := _WITH_NUMBER.fullmatch(code)) and (parts := _ONE_DIGIT.fullmatch(match["left"])):
        op, bound = _turns_at(match["op"], divmod(int(match["number"]), 10))
        if language == "python":
            yield f"({parts['major']}, {parts['minor']}) {op} {bound}", bound
        else:
            number = bound[0] * 100 + bound[1]
            yield f"{parts['major']} * 100 + {parts['minor']} {op} {number}", bound
    elif language == "python" and (match := _WITH_TEXT.fullmatch(code)):
        yield from _as_a_pair(match)
        op, bound = _turns_at(match["op"], versions.parse(match["text"]) or ())
        yield f'{_bare(match["left"])} {op} "{versions.dotted(bound)}"', bound


def _bare(code: str) -> str:
    """The text that an expression cuts, or makes a float of."""
    inner = re.fullmatch(r"(?:str|float|[\w.]*(?:parse|Version))\((.*)\)", code)
    return re.sub(r"\[0?:\d\]$", "", inner[1] if inner else code)


def _as_a_pair(match: re.Match[str]) -> Iterator[tuple[str, Version]]:
    """It needs no import, and no suffix reaches the first two parts."""
    version = versions.normal(versions.parse(match["text"]) or ())
    if len(version) == 2:
        op, bound = _turns_at(match["op"], version)
        yield f'tuple(map(int, {_bare(match["left"])}.split(".")[:2])) {op} {bound}', bound
