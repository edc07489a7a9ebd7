"""What a plan does with each outdated check, as the report of `prune` lists it."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from compat_lint.facts import Annotation, Lines, Span
from compat_lint.model.checks import Check
from compat_lint.model.plan import Plan
from compat_lint.model.reduction import Cut
from compat_lint.model.verdicts import Verdict
from compat_lint.refusals import Obstacle, Refusal
from compat_lint.versions import Version, show

Action = Literal["remove", "simplify", "manual", "keep"]


class Item(NamedTuple):
    action: Action
    subject: str
    path: str
    span: Span
    threshold: Version | None
    reason: str | Refusal
    annotation: Annotation | None = None
    dead_lines: tuple[Lines, ...] = ()
    stays: str = ""
    staying_lines: tuple[Lines, ...] = ()
    code: str = ""

    @property
    def is_edit(self) -> bool:
        return self.action in ("remove", "simplify")

    @property
    def identity(self) -> tuple[object, ...]:
        """What stays the same when an earlier round edits its condition."""
        return self.path, self.span.line, self.subject, self.threshold


class Removed(NamedTuple):
    """Something that `--thorough` deleted, and that others may have known by name."""

    kind: Literal["name", "file", "test"]
    name: str
    path: str
    line: int  # on disk


def items_of(plan: Plan) -> Iterator[Item]:
    found = [_item(plan, check) for check in plan.project.checks if plan.wants(check.path)]
    for note in plan.stale_orphans():
        reason = "the annotation covers no check; review the code below it, then delete it"
        place = note.path, note.annotation.span
        found.append(
            Item("manual", note.subject, *place, max(note.versions), reason, note.annotation)
        )
    for file in plan.project.files.values():
        for name, span in file.old_namespaces:
            reason = f"the namespace {name} is under min-abi; remove it and its callers"
            found.append(Item("manual", "", file.path, span, None, reason))
    for item in (item for item in found if item and plan.wants(item.path)):
        yield item._replace(code=plan.project.text_at(item.path, item.span))


def _item(plan: Plan, check: Check) -> Item | None:
    verdict, left, cut = plan.verdicts[check], plan.left.get(check), plan.cuts.get(check.chain)
    dead, annotation = plan.dead_lines_of(check), next(iter(check.annotations), None)
    item = Item(
        "remove", check.subject, check.path, check.span, check.threshold, "", annotation, dead
    )
    is_passed_by = (
        cut and check.arm > max(cut.kept, default=check.arm) and None in cut.kept.values()
    )
    if check in plan.gone and (is_passed_by or not (cut and verdict.folds)):
        body = check.chain.site.arms[check.arm].body
        dead = (body.lines,) if is_passed_by and body else dead
        return item._replace(reason="it goes with the dead code around it", dead_lines=dead)
    if left and (verdict.folds or plan.judge.is_outdated(check)):
        if plan.is_meant_to_stay(check):
            return item._replace(action="keep", reason=left, dead_lines=())
        return item._replace(action="manual", reason=left.at(check.path, check.span.line))
    if cut and verdict.folds:
        return _edited(item, cut, check.arm, describe(verdict, plan.judge.floor_of(check)))
    if verdict.presence:
        floor = show(plan.judge.floor_of(check) or ())
        reason = f"its version is settled since the floor is {floor}"
        return item._replace(action="simplify", reason=reason, stays="the test of its presence")
    if verdict.refusal and not _is_resolved_at_source(plan, check, verdict.refusal):
        refusal = plan.judge.advised(verdict.refusal).at(check.path, check.span.line)
        return item._replace(action="manual", reason=refusal)
    return None


def _edited(item: Item, cut: Cut, arm: int, reason: str) -> Item:
    if rest := cut.kept.get(arm):
        reason += "" if rest.is_changed else ", and stays to guard it"
        if rest.value is None:
            return item._replace(
                action="simplify", reason=reason, stays="the rest of the condition"
            )
        return item._replace(reason=reason, stays=f"the constant {rest.value}".lower())
    if cut.site.kind == "ternary":
        return item._replace(
            reason=reason, stays=f"the {'first' if 0 in cut.kept else 'second'} value"
        )
    bodies = tuple(body.lines for index in cut.kept if (body := cut.site.arms[index].body))
    return item._replace(reason=reason, stays="" if bodies else "nothing", staying_lines=bodies)


def _is_resolved_at_source(plan: Plan, check: Check, refusal: Refusal) -> bool:
    """Whether it uses only flags that mix in something else, and whose own checks all go."""
    for test in check.tests:
        origin = test.origin
        nearby = plan.project.checks_in.get(origin.path, []) if origin else []
        sources = [other for other in nearby if origin and other.span.holds(origin.span)]
        if not sources or not plan.gone.issuperset(sources):
            return False
    return refusal.obstacle in (Obstacle.UNKNOWN, Obstacle.TURNS, Obstacle.SWITCH)


def describe(verdict: Verdict, floor: Version | None) -> str:
    if verdict.value is None:
        what = f"its {'comparison' if verdict.is_settled else 'lower bound'} is settled"
    else:
        what = f"always {str(verdict.value).lower()}"
    return f"{what} since the floor is {show(floor or ())}"
