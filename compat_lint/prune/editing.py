"""Turn a plan into a transaction. A site that cannot be edited goes back as manual."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping

from compat_lint.facts import Span
from compat_lint.index.cpp.includes import Includes
from compat_lint.model.checks import Chain
from compat_lint.model.plan import Plan
from compat_lint.model.reduction import Cut
from compat_lint.prune.fixes import comments
from compat_lint.prune.transaction import FileEdit, Transaction
from compat_lint.refusals import Obstacle, Refusal
from compat_lint.source import language_of


def add_cuts(
    transaction: Transaction, plan_without: Callable[[Mapping[Chain, Refusal]], Plan]
) -> Plan:
    """The plan that the transaction now carries out. `plan_without` leaves out some sites."""
    refused: dict[Chain, Refusal] = {}
    while True:
        plan = plan_without(refused)
        if shared := _in_shared_headers(plan):
            refused |= shared
            plan = plan_without(refused)
        by_file: dict[str, dict[Chain, Cut]] = defaultdict(dict)
        for chain, cut in plan.cuts.items():
            by_file[chain.file.path][chain] = cut
        transaction.edits.clear()
        for path, cuts in by_file.items():
            going = sorted(set(_comments(plan, path, list(cuts.values()))))
            transaction.edits[path] = FileEdit(list(cuts.values()), going)
        count = len(refused)
        for path, failure in transaction.refused().items():
            chains = list(by_file[path])
            blamed = {chains[place]: reason for place, reason in failure.cuts.items()}
            refused |= blamed or dict.fromkeys(chains, failure.reason)
        if len(refused) == count:
            return plan


def _comments(plan: Plan, path: str, cuts: list[Cut]) -> Iterator[Span]:
    """Those that go with a file's cuts."""
    source = plan.project.analysed(path)
    yield from comments.outdated(plan, path, source)
    if plan.is_thorough and language_of(path) == "python":
        yield from comments.about_dropped_operands(cuts, source)


def _in_shared_headers(plan: Plan) -> dict[Chain, Refusal]:
    """The sites that a nested project with a lower floor compiles too."""
    project, found = plan.project, {}
    chains = [chain for chain in plan.cuts if chain.file.language == "cpp"]
    for nested in project.nested if chains else ():
        lower = {name for name, floor in nested.floors.items() if floor < plan.floors.get(name, ())}
        own = [path for path in project.workspace.paths("cpp") if path.startswith(nested.folder)]
        includes = Includes(project.workspace, set())
        first = [include for path in own for include in includes.of(path)] if lower else []
        reached = includes.before(first, 1 << 60, frozenset()).possibly
        for chain in chains:
            is_shared = chain.file.path in reached and not chain.file.path.startswith(nested.folder)
            if is_shared and any(check.subject in lower for check in chain.checks):
                found[chain] = Refusal(Obstacle.SHARED, "", own[0], 1)
    return found
