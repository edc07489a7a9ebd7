"""Raise the release that a guard spells, in its condition and in its message."""

import re
from collections.abc import Callable, Iterator
from functools import partial

from compat_lint import versions
from compat_lint.config import encodings
from compat_lint.facts import Link, Span
from compat_lint.model.checks import Check
from compat_lint.model.project import Project
from compat_lint.refusals import Obstacle, Refusal
from compat_lint.source import Edit, Source, language_of
from compat_lint.versions import Version

Spelling = tuple[str, Callable[[re.Match[str]], str]]  # a pattern, and its replacement

_NOT_A_USE = rb"\bimport (?:\([^)]*\)|.*)|(?<!\S)(?:#|//) .*"
_ABOUT_A_DEFECT = re.compile(
    r"(?i)CVE-|vulnerab|affected by|(has|have) an? (known )?issue|miscompil|segfault|regression"
    r"|\b(bugs?|buggy|broken|crash(es)?|hangs?|(wrong|incorrect) results?)\b"
)
_WARNS = re.compile(r"(?i)warn")
_STOPS = re.compile(r"\b(raise|assert|exit|FATAL_ERROR|SEND_ERROR)\b|#\s*error")
_ABOUT_SUPPORT = re.compile(
    r"(?i)deprecat|no longer|unsupported|tested|recommend|minimum|oldest"
    r"|\b(this (library|package|project)|we) (need|require|support)"
)
_LACKS = re.compile(r"(?i)\b(lacks?|ha(s|ve) no|is missing|do(es)?( not|n't) (have|provide))\b")
_PAST = r"(fixed|added|introduced|removed|changed) in( \w+)?"
_NEEDS = re.compile(r" (needs|requires|depends|supports|only supports)\b")  # "pkg 2.1 needs ..."
# The number in such a guard is compared with a stand-in, or not as a release.
_MISLEADING = (Obstacle.FALLBACK, Obstacle.CONDITIONAL_MACRO, Obstacle.LOSSY, Obstacle.FLOAT)


def edits(project: Project, check: Check, floor: Version) -> Iterator[tuple[str, Edit]]:
    """By the look of the text alone, so the caller has to analyse the result."""
    source, site, old = project.analysed(check.path), check.chain.site, check.edges[0]
    is_proved = all(map(project.logic.is_proved, check.tests))
    if check.chain.file.language == "cmake" and not is_proved:
        return  # the variable may hold another thing than the version
    if any(isinstance(t.proof, Refusal) and t.proof.obstacle in _MISLEADING for t in check.tests):
        return
    if any(fault.rule == "boundary-slip" for test in check.tests for fault in test.faults):
        return  # `<= 11.7` would become `<= 12.4`, and its message would reject the floor
    arms = [arm.body or arm.head for arm in site.arms[check.arm : check.arm + 2] if arm.stops]
    if any(_ABOUT_A_DEFECT.search(source.slice(span)) for span in arms):
        return  # with another number, the message would be false
    if any(_only_tells_history(source.slice(span), old, floor) for span in arms):
        return  # it would no longer say why the code stops
    if any(_states_a_fact(source.slice(span), old, floor) for span in arms):
        return  # it would be false of the releases between
    upper_end = re.search(r"\d\.\.\.<?([\d.]+)", source.slice(site.span))
    if upper_end and versions.normal(versions.parse(upper_end[1]) or ()) <= floor:
        return  # a range of `find_package` would be turned round
    in_cmake = _in_cmake(check, source.slice(check.cond.span), old, floor)
    spellings = _spellings(check, old, floor) + in_cmake
    found = [(check.path, edit) for edit in _respelt(source, check.cond.span, spellings)]
    for path, span in _constants(project, check):
        own = set(_respelt(project.analysed(path), span, spellings))
        found += [(path, edit) for edit in own if len(own) == 1]  # or one may mean something else
    found += [(check.path, edit) for edit in _other_flag(source, check.cond.span, old, floor)]
    yield from found
    packed = _packed(check, old, floor) if check.chain.file.language == "cpp" else []
    for span in arms if found else ():
        end = source.span(0, source.starts[span.end_line]) if site.kind == "assert" else span
        for edit in _respelt(source, span.to(end), [_in_words(old, floor), *in_cmake, *packed]):
            before = source.text[max(edit.start - 40, 0) : edit.start]
            is_taken = (check.path, edit) in found or _NEEDS.match(source.text, edit.end)
            if not (is_taken or _is_about_another(project, check, before)):
                yield check.path, edit


def _states_a_fact(code: str, old: Version, floor: Version) -> bool:
    """As "torch < 2.4 lacks the fused kernel". A warning does, unless it is about support."""
    if not re.search(_in_words(old, floor)[0], code):
        return False
    only_warns = _WARNS.search(code) and not _STOPS.search(code)
    return bool(_LACKS.search(code) or (only_warns and not _ABOUT_SUPPORT.search(code)))


def _only_tells_history(message: str, old: Version, floor: Version) -> bool:
    """As in "TMA was introduced in CUDA 12.0"."""
    starts = [match.start() for match in re.finditer(_in_words(old, floor)[0], message)]
    return bool(starts) and all(re.search(rf"(?i)\b{_PAST}[ v]*$", message[:at]) for at in starts)


def _is_about_another(project: Project, check: Check, before: str) -> bool:
    """Whether the words before a number give it to another subject, the past, or an address."""
    others = (s for s in project.settings.known_subjects.values() if s.name != check.subject)
    names = "|".join(re.escape(name) for other in others for name in (other.name, *other.aliases))
    return bool(re.search(rf"(?i)(\b({names}|{_PAST})[ <>=v]*|/[\w.-]*)$", before))


def _other_flag(source: Source, span: Span, old: Version, floor: Version) -> Iterator[Edit]:
    """`AT_LEAST_2_4` becomes `AT_LEAST_2_13`, which is imported beside it."""
    for separator in ("_", ""):
        was, now = (separator.join(map(str, version)) for version in (old, floor))
        pattern = re.compile(rf"(\.?)\b(\w*[A-Za-z]_?){was}\b")
        for flag in pattern.finditer(source.text, *source.offsets(span)):
            yield Edit(flag.end(2), flag.end(), now)
            first = re.search(rf"\b{flag[2]}{was}\b", source.text)
            if first and not (flag[1] or re.search(rf"\b{flag[2]}{now}\b", source.text)):
                yield Edit(first.end(), first.end(), f", {flag[2]}{now}")


def _constants(project: Project, check: Check) -> Iterator[tuple[str, Span]]:
    """The definitions of the bounds that only guards compare with."""
    links = (link for test in check.tests for link in test.via if link.path and not link.is_flag)
    for link in links:
        first, last = link.lines
        if first == last and _only_guards_use(project, link):
            yield link.path, Span(first, 1, last, len(project.analysed(link.path).line(last)) + 1)


def _only_guards_use(project: Project, link: Link) -> bool:
    """By a search of the text, in which its definition, imports and comments do not count."""
    users = [c for c in project.checks if any(link in test.via for test in c.tests)]
    if not all(user.admits is not None for user in users):
        return False
    word = re.split(r"[.:]", link.name)[-1].encode()
    pattern = re.compile(rb"%s|(?<!\w)(%s)(?!\w)" % (_NOT_A_USE, re.escape(word)))
    places = [(link.path, link.lines), *((c.path, c.chain.site.span.lines) for c in users)]
    places += [(each.path, each.lines) for c in users for test in c.tests for each in test.via]
    index = project.workspace.identifiers
    for path in index.files_with(word.decode(), language_of(link.path) or "python"):
        for match in pattern.finditer(index.data(path) or b""):
            line = match.string.count(b"\n", 0, match.start()) + 1
            if match[1] and not any(path == p and a <= line <= b for p, (a, b) in places):
                return False
    return True


def _joined(parts: Version, separator: str, floor: Version) -> str:
    return separator.join(map(str, versions.padded(floor, max(len(parts), len(floor)))))


def _in_words(old: Version, floor: Version) -> Spelling:
    pattern = rf"(?<![\d.]){re.escape(versions.dotted(old))}(\.0)*(?!\.?\d)"
    if not any(old[1:]):  # as in "CUDA 11 and above"
        pattern += rf"|(?<=[A-Za-z] ){old[0]}\b(?!\.\d)"
    return pattern, lambda match: _joined(versions.parse(match[0]) or (), ".", floor)


def _spellings(check: Check, old: Version, floor: Version) -> list[Spelling]:
    """`"2.4"`, `2, 4`, and the numbers of the subject's own encodings."""
    listed = r"(?<=[(\[])\s*" + r",( ?)".join(map(str, old)) + r"(, ?0)*(?=\s*[)\]])"

    def as_list(match: re.Match[str]) -> str:
        return _joined(tuple(map(int, match[0].split(","))), f",{match[1]}", floor)

    by_part = rf"(?i)((?:minor|\[1\])\w*\)?\s*(?:>=|<)\s*){old[1]}\b"
    return [
        _in_words(old, floor),
        (listed, as_list),
        *_packed(check, old, floor),
        *[(by_part, lambda match: f"{match[1]}{floor[1]}")] * (old[0] == floor[0]),
    ]


def _packed(check: Check, old: Version, floor: Version) -> list[Spelling]:
    forms = {*check.space.subject.forms, "major*100 + minor"}
    packed = (form for form in sorted(forms) if all((encodings.weights(form) or (0,))[:2]))
    numbers = ((encodings.encode(form, old), encodings.encode(form, floor)) for form in packed)
    return [(rf"\b{was}\b", partial(_always, str(now))) for was, now in numbers]


def _in_cmake(check: Check, code: str, old: Version, floor: Version) -> list[Spelling]:
    """`VERSION_LESS 12`, and `MINOR LESS 4`. A plain LESS would read 12.4 as a float."""
    if check.chain.file.language != "cmake":
        return []
    if re.search(r"\b(LESS|GREATER)", code) and any(floor[1:]):
        by_part = rf'(MINOR[}}"]*\s+\w*(?:LESS|GREATER_EQUAL)\s+"?){old[1]}\b'
        return [(by_part, lambda match: f"{match[1]}{floor[1]}")] * (old[0] == floor[0])
    new = versions.dotted(floor if any(floor[1:]) else floor[:1])
    return [(rf"(?<![\w.+]){old[0]}(?!\w|\.\w)", partial(_always, new))] * (not any(old[1:]))


def _always(text: str, _: re.Match[str]) -> str:
    return text


def _respelt(source: Source, span: Span, spellings: list[Spelling]) -> Iterator[Edit]:
    start, end = source.offsets(span)
    for pattern, new in spellings:
        for match in re.compile(pattern).finditer(source.text, start, end):
            yield Edit(*match.span(), new(match))
