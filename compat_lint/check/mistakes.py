"""Rules on checks that are wrong whatever the floor is."""

from collections.abc import Iterator

from compat_lint.facts import Place, Test
from compat_lint.model.builds import builds_of
from compat_lint.model.checks import Chain, Check
from compat_lint.model.findings import Finding, at_check
from compat_lint.model.logic import Region
from compat_lint.model.project import Project
from compat_lint.model.splits import meaning_of_split
from compat_lint.versions import PART_NAMES, Version, show


def _where_written(
    project: Project, check: Check, place: Place | None, rule: str, message: str
) -> Finding:
    """A fault in a flag or a helper is reported there, and not at each use."""
    if place is None:
        return at_check(check, rule, message)
    for other in project.checks_in.get(place.path, ()):
        if other.span.holds(place.span) or (
            place.span.start == place.span.end and other.span.line == place.span.line
        ):
            return at_check(other, rule, message)
    return Finding(place.path, place.span, rule, message, check.subject)


def _once_each(findings: Iterator[Finding]) -> Iterator[Finding]:
    first: dict[object, Finding] = {}
    for finding in findings:
        first.setdefault((finding.path, finding.span, finding.rule), finding)
    return iter(first.values())


def faulty_comparison(project: Project) -> Iterator[Finding]:
    """The rules whose faults a front end sees as it evaluates a test."""
    return _once_each(
        _where_written(project, check, fault.place, fault.rule, fault.message)
        for check in project.checks
        for test in check.tests
        for fault in test.faults
        if not fault.release or fault.release >= project.floor_of.get(check.subject, ())
        if fault.rule != "missing-header" or not _is_set_by_the_build(project, test)
    )


def _is_set_by_the_build(project: Project, test: Test) -> bool:
    builds = builds_of(project.settings, project.workspace)
    return builds.defines(link.name for link in test.via if not link.path)


def fragile_parse(project: Project) -> Iterator[Finding]:
    for file in project.files.values():
        present = project.support(file.path, project.floor_of).always_present
        for crash in (c for c in file.crashes if c.build or c.subject not in present):
            message = (
                f"this raises on a build such as {crash.build}; cut off the suffix first"
                if crash.build
                else f"this raises on a build without {crash.subject}; test {crash.symbol} first"
            )
            yield Finding(file.path, crash.span, "fragile-parse", message, crash.subject)


def split_comparison(project: Project) -> Iterator[Finding]:
    """A definition comes before its uses, whose advice a `not` would turn round."""
    checks = sorted(project.checks, key=lambda check: bool(_origin(project, check)))
    return _once_each(finding for check in checks if (finding := _split(project, check)))


def _split(project: Project, check: Check) -> Finding | None:
    if not (meaning := meaning_of_split(project, check)):
        return None
    space, (meant, is_upper_bound, wrong) = check.space, meaning
    message = (
        f"the parts of the version are compared separately, so this is "
        f"{str(bool(check.likely.true & space.release(wrong))).lower()} on {show(wrong)}; "
        f"write `{_spelt_out(meant, check.chain.file.language, is_upper_bound)}`"
    )
    return _where_written(project, check, _origin(project, check), "split-comparison", message)


def _spelt_out(version: Version, language: str, is_upper_bound: bool) -> str:
    strict, op = ("<", "<") if is_upper_bound else (">", ">=")
    if language == "cmake":
        return f"VERSION_{'LESS' if is_upper_bound else 'GREATER_EQUAL'} {show(version)}"
    if language == "python" or len(version) > 2:
        return f"({', '.join(PART_NAMES[: len(version)])}) {op} {version}"
    return f"MAJOR {strict} {version[0]} || (MAJOR == {version[0]} && MINOR {op} {version[1]})"


def _origin(project: Project, check: Check) -> Place | None:
    for leaf in check.cond.leaves():
        truth = project.logic.truth(leaf, check.subject, is_guess=True)
        if leaf.test and leaf.test.origin and check.space.repeats(truth):
            return leaf.test.origin
    return None


def unreachable_branch(project: Project) -> Iterator[Finding]:
    for chain in project.chains:
        top, subjects = chain, set[str]()
        while top.above:
            top = top.above
            subjects.update(check.subject for check in top.checks)
        for index in range(len(chain.site.arms)) if chain.checks else ():
            earlier = subjects.union(check.subject for check in chain.checks if check.arm < index)
            if earlier and (subject := _starved(project, top.region, chain, index, earlier)):
                yield _unreachable(top.region, chain, index, subject)


def _starved(project: Project, start: Region, chain: Chain, index: int, earlier: set[str]) -> str:
    """The subject of which the earlier arms leave no version for this one."""
    alone, after = start, chain.reaches[index]
    if cond := chain.site.arms[index].cond:
        alone, after = (project.logic.split(cond, region)[0] for region in (alone, after))
    if not all(alone.values()):
        return ""
    return next((name for name, states in after.items() if not states and name in earlier), "")


def _unreachable(start: Region, chain: Chain, index: int, subject: str) -> Finding:
    own = next(
        (check for check in chain.checks if check.arm == index and check.subject == subject), None
    )
    taken = own and own.likely.true & own.space.releases & start.get(subject, -1)
    if own and taken:
        first = own.threshold if own.threshold and not taken & 1 else None
        example = first or _before(own, taken)
        message = (
            f"this arm never runs: even on {show(example)} an earlier "
            "arm is taken; put the narrower check first"
        )
        return at_check(own, "unreachable-branch", message)
    edge = next((show(check.threshold) for check in chain.checks if check.threshold), "any version")
    message = (
        f"the earlier arms take every version of {subject}, "
        f"{edge} included; delete this arm or correct them"
    )
    return Finding(
        chain.file.path, chain.site.arms[index].head, "unreachable-branch", message, subject
    )


def _before(check: Check, taken: int) -> Version:
    """A release on which a check of the form `< X` is true."""
    if not (edge := check.threshold):
        return check.space.release_at(taken)
    return (*edge[:-1], edge[-1] - 1) if edge[-1] else (edge[0] - 1, 0)
