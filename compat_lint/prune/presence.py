"""Where the floor settles a subject's version but not its presence, test the presence alone.

#if CUDART_VERSION >= 12000    becomes    #ifdef CUDART_VERSION
@needs("scipy>=1.4")           becomes    @needs("scipy")
"""

import re
from collections import defaultdict
from collections.abc import Iterator

from compat_lint.facts import Respelt
from compat_lint.model.checks import Check
from compat_lint.model.plan import Plan
from compat_lint.source import Edit, Source

_DEFINED = re.compile(r"(!?)defined\((\w+)\)")


def edits(plan: Plan) -> dict[str, list[Edit]]:
    found: dict[str, list[Edit]] = defaultdict(list)
    for check in plan.project.checks:
        verdict = plan.verdicts[check]
        if verdict.presence and plan.wants(check.path) and check not in plan.left:
            source = plan.project.analysed(check.path)
            for respelt in verdict.presence:
                found[check.path].append(_edit(check, respelt, source))
                found[check.path] += _in_comments(check, respelt, source)
    return {path: sorted(set(each)) for path, each in found.items()}


def _edit(check: Check, respelt: Respelt, source: Source) -> Edit:
    start, end = source.offsets(respelt.span)
    if not (defined := _DEFINED.fullmatch(respelt.code)):
        return Edit(start, end, respelt.code)
    first, last = source.offsets(check.chain.site.arms[check.arm].head)
    before = re.fullmatch(r"(#\s*)if[ \t(]*", source.text[first:start])
    after = re.fullmatch(r"([ \t)]*?)([ \t]*/[/*].*)?", source.text[end:last])
    if before and after:
        keyword = "ifndef" if defined[1] else "ifdef"
        return Edit(first, end + after.end(1), f"{before[1]}{keyword} {defined[2]}")
    return Edit(start, end, respelt.code)


def _in_comments(check: Check, respelt: Respelt, source: Source) -> Iterator[Edit]:
    """The copy of a condition after `#else` or `#endif`."""
    site = check.chain.site
    if site.kind != "directive":
        return
    words = re.findall(r"\w+|\S", source.slice(respelt.span))
    copy = re.compile(r"[ \t]*".join(map(re.escape, words)) + r"(?!\w)")
    last = source.line_at(source.offsets(site.span)[1] - 1)
    for line in (*(arm.head.line for arm in site.arms if not arm.cond), last):
        start, text = source.starts[line - 1], source.line(line)
        if comment := re.match(r"\s*#\s*(else|endif)\s*/[/*]", text):
            for match in copy.finditer(text, comment.end()):
                yield Edit(start + match.start(), start + match.end(), respelt.code)
