"""The words of a finding: which releases it is about, and the check that would protect the use."""

from compat_lint.verify import releases
from compat_lint.verify.api.lookup import Answer, Timeline
from compat_lint.verify.api.series import UNNUMBERED
from compat_lint.verify.releases import Releases
from compat_lint.verify.window import Window
from compat_lint.versions import show


def is_missing(window: Window, answer: Answer, failing: Releases, path: str = "") -> str:
    """As in "is missing in torch 2.3; use it only if torch >= 2.4"."""
    text = f"is missing in {window.subject} {window.describe(failing)}"
    return text + remedy(window, answer.present, answer.absent, failing, path, "use it")


def remedy(
    window: Window, fitting: Releases, unfit: Releases, failing: Releases, path: str, action: str
) -> str:
    """A check is advised only if some supported release would pass it, or a later one."""
    api = window.api
    order = api.in_order(fitting | unfit | failing)
    fits = [bool(fitting & releases.only(position)) for position in order]
    fails = [n for n, position in enumerate(order) if failing & releases.only(position)]
    later = next((n for n in range(fails[-1], len(order)) if fits[n]), None)
    earlier = next((n for n in reversed(range(fails[-1])) if fits[n]), None)
    bounds = [] if later is None else [f">= {_number(api, order[later])}"]
    if earlier is not None and (gone := _number(api, order[earlier + 1])):
        older = releases.union(map(releases.only, order[: earlier + 1]))
        if older & fitting & window.supported(path):
            if earlier > fails[0]:  # it came and went between the releases that lack it
                bounds.append(f">= {_number(api, order[fits.index(True)])}")
            bounds.append(f"< {gone}")
        elif later is None:
            return f"; that has been so since {gone}"
    if not bounds or bounds[0].endswith(" "):
        return ""
    check = (" and " if later is None else " or ").join(bounds)
    return f"; {action} only if {api.subject} {check}"


def _number(api: Timeline, position: int) -> str:
    """Empty for a checkout that does not say which release it will become."""
    if releases.only(position) & api.indexed:
        return api.labels[position]
    return "" if api.versions[position] == UNNUMBERED else show(api.versions[position])
