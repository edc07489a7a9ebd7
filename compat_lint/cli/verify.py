"""`compat-lint verify`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from compat_lint.cli.reporting import Reporting
from compat_lint.cli.request import Request, existing, note, read_versions, requests
from compat_lint.config.catalogue import VERIFY_RULES
from compat_lint.config.settings import Settings
from compat_lint.errors import UserError, suggestion
from compat_lint.model.findings import Finding
from compat_lint.model.project import Project
from compat_lint.report.context import Reported
from compat_lint.session.cache import Cache
from compat_lint.verify.api.recipe import every_root, recipes
from compat_lint.verify.cpp import recipe as cpp_recipe
from compat_lint.verify.cpp.run import CppVerifier
from compat_lint.verify.program import Program
from compat_lint.verify.run import reported, verify
from compat_lint.verify.scanner import UsageScanner
from compat_lint.verify.sources import Sources, recipes_of, subjects_at
from compat_lint.verify.window import Window
from compat_lint.versions import Version

if TYPE_CHECKING:
    from compat_lint.verify.api.archive import Location

RULES = (*VERIFY_RULES, "threshold-mismatch", "unreadable-file")


class Options(NamedTuple):
    reporting: Reporting
    ceilings: dict[str, Version]
    against: list["Location"]
    download: bool | None  # None leaves it to the settings
    use_cache: bool


class Outcome(NamedTuple):
    findings: list[Finding]
    windows: list[Window]
    skipped: dict[str, str]  # the subjects that were not verified, each with why


def run(
    maximums: Sequence[str], against: Sequence[str], download: bool | None, **common: Any
) -> int:
    reporting, locations = Reporting.take(common), list(map(_location, against))
    ceilings = read_versions(maximums, "--max")
    options = Options(reporting, ceilings, locations, download, not common["no_cache"])

    def named(settings: Settings) -> list[str]:
        return [name for each in locations for name in subjects_at(each, settings)]

    asked = list(requests(**common, proved=lambda _: (), subjects=named))
    outcomes = [_verify(request, options) for request in asked]
    found = [
        Reported(finding, request.project)
        for request, outcome in zip(asked, outcomes, strict=True)
        for finding in outcome.findings
    ]
    code = reporting.report(found, asked[0], summary := _summary(outcomes))
    if found and asked[0].form == "text":
        note(summary)
    return code


def _verify(request: Request, options: Options) -> Outcome:
    project, settings = request.project, request.settings
    # A `select` setting that was written for `check` does not turn `verify` off.
    select = settings.options.select
    configured = select if set(select) & set(VERIFY_RULES) else RULES
    selected = options.reporting.selected(set(configured) - set(settings.options.ignore)) & set(
        RULES
    )
    request.widen()
    maximums = _by_subject(options.ceilings, project)
    roots = every_root().union(*(recipe.roots for recipe in recipes_of(settings).values()))
    with request.session as session, _downloads(settings, options) as downloads:
        scanner = UsageScanner(session, project.inventory, roots)
        scanner.gather()
        program = Program(scanner)
        sources = Sources(project, maximums, options.against, downloads, session.progress)
        windows = sources.windows(program)
        scanner.use_releases(sources.key(windows), [window.package for window in windows])
        cpp = CppVerifier(project, program, maximums)
        found = [*verify(program, windows, request.wants), *cpp.findings(request.wants)]
        findings = reported(project, found, request.wants, selected)
    subjects = {window.subject for window in windows}
    windows += [window for window in cpp.windows if window.subject not in subjects]
    if sources.failed:  # what could not be had now may be there the next time
        scanner.use_releases("", [])
    scanner.save()
    request.note_what_is_passed_over(with_subjects=False)
    for message in (*(each for window in windows for each in window.notes()), *sources.notes()):
        note(f"note: {message}")
    skipped = _without_releases(project, windows) | sources.skipped
    findings = options.reporting.less_baseline(findings, request, selected, is_verifying=True)
    return Outcome(findings, windows, skipped)


@contextmanager
def _downloads(settings: Settings, options: Options) -> Iterator[Path | None]:
    """The folder for wheels, if any may be downloaded."""
    if not (settings.options.download if options.download is None else options.download):
        yield None
    elif options.use_cache:
        yield Cache(settings).path.with_name("wheels")
    else:
        import tempfile

        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            yield Path(folder)


def _location(text: str) -> "Location":
    from compat_lint.verify.api.archive import Location

    existing(text)
    return Location(Path(text))


def _by_subject(ceilings: dict[str, Version], project: Project) -> dict[str, Version]:
    known = [*recipes(), *cpp_recipe.recipes(), *recipes_of(project.settings)]
    default = project.primary if project.primary in known else "torch"
    found = {}
    for spelling, version in ceilings.items():
        name = project.settings.subject(spelling).name if spelling else default
        if name not in known:
            hint = suggestion(spelling, known)
            raise UserError(f"--max: '{spelling}' is no subject that can be verified{hint}")
        found[name] = version
    return found


def _without_releases(project: Project, windows: Sequence[Window]) -> dict[str, str]:
    """The subjects that have a floor and are no package, and those that have no floor."""
    verified = {*recipes_of(project.settings), *cpp_recipe.recipes()}
    verified |= {window.subject for window in windows}
    found = {name: "no index has it" for name in project.floor_of if name not in verified}
    return found | {w.subject: "it has no floor" for w in windows if not w.supported("")}


def _summary(outcomes: Sequence[Outcome]) -> str:
    windows = [window for outcome in outcomes for window in outcome.windows]
    verified = (f"{w.subject} {w.describe(w.supported(''))}" for w in windows if w.supported(""))
    text = f"Verified against {' and '.join(dict.fromkeys(verified)) or 'no release'}."
    skipped = {f"{name} ({why})" for each in outcomes for name, why in each.skipped.items()}
    return f"{text} Not verified: {', '.join(sorted(skipped))}." if skipped else text
