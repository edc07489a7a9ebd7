"""The commands and their options. Each imports its engine when it runs, for a quick start."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from compat_lint import __version__
from compat_lint.config.catalogue import SEVERITIES
from compat_lint.errors import suggestion

F = TypeVar("F", bound=Callable[..., Any])


class Format(click.Choice[str]):
    def get_invalid_choice_message(self, value: Any, ctx: click.Context | None) -> str:
        return f"unknown format '{value}'{suggestion(str(value), self.choices)}"


def _complete_rules(ctx: click.Context, param: click.Parameter, start: str) -> list[str]:
    done, comma, last = start.rpartition(",")
    return [done + comma + rule for rule in SEVERITIES if rule.startswith(last)]


def analysing(*formats: str) -> Callable[[F], F]:
    """The options of the commands that read a project."""
    options = (
        click.argument("paths", nargs=-1, type=click.Path(), metavar="[PATH]..."),
        click.option(
            "--min",
            "minimums",
            multiple=True,
            metavar="[SUBJECT=]VERSION",
            help="The floor, in place of the declared one. Repeat it for other subjects.",
        ),
        click.option(
            "--released-only", is_flag=True, help="Do not support the floor's own nightlies."
        ),
        click.option(
            "--format", "form", type=Format(formats), default="text", help="The form of the result."
        ),
        click.option(
            "--output",
            type=click.Path(),
            metavar="FILE",
            help="Save the result in --format, and print it as text.",
        ),
        click.option(
            "--config", type=click.Path(), metavar="FILE", help="Read the settings from this file."
        ),
        click.option("--no-cache", is_flag=True, help="Neither read nor write the cache."),
        click.option(
            "--jobs",
            type=click.IntRange(min=1),
            metavar="N",
            help="Processes to use. The default is one for each core.",
        ),
    )

    def decorate(command: F) -> F:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def reporting(command: F) -> F:
    """The options of the commands that report findings."""
    options = (
        analysing("text", "concise", "json", "github", "gitlab", "sarif", "lintrunner"),
        click.option(
            "--select",
            multiple=True,
            metavar="RULE",
            shell_complete=_complete_rules,
            help="Run only these rules. Separate them with commas.",
        ),
        click.option(
            "--ignore",
            multiple=True,
            metavar="RULE",
            shell_complete=_complete_rules,
            help="Skip these rules.",
        ),
        click.option("--strict", is_flag=True, help="Fail on warnings too."),
        click.option("--exit-zero", is_flag=True, help="Exit 0 whatever is found."),
        click.option(
            "--baseline",
            type=click.Path(),
            metavar="FILE",
            help="Report only findings that this file does not list.",
        ),
        click.option(
            "--update-baseline", is_flag=True, help="Record today's findings in the baseline."
        ),
    )
    for option in reversed(options):
        command = option(command)
    return command


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="compat-lint", message="%(prog)s %(version)s")
def cli() -> None:
    """Keep version checks in _compat, annotated, and delete them when the floor rises.

    \b
    Examples:
      compat-lint check                      lint the project
      compat-lint verify                     hold it against the real releases
      compat-lint list                       every check, and what each floor frees
      compat-lint prune --min 2.14 --write   drop the versions under 2.14

    @FILE stands for the arguments in FILE, one a line. The exit code is 0 if all is fine, 1 for
    findings of severity error, and 2 if the tool could not do its job.
    """


@cli.command()
@reporting
@click.option("--fix", is_flag=True, help="Make the safe fixes, and report what is left.")
@click.option(
    "--unsafe-fixes", is_flag=True, help="Include the fixes that change behaviour or layout."
)
@click.option("--diff", is_flag=True, help="Print the fixes as a patch; exit 1 if there are any.")
def check(**options: Any) -> int:
    """Report checks that are misplaced, undescribed, outdated or wrong.

    \b
    Examples:
      compat-lint check
      compat-lint check mylib/ops.py --format concise
      compat-lint check --format sarif --output compat.sarif
      compat-lint check --fix
      compat-lint check --update-baseline
    """
    from compat_lint.cli.check import run

    return run(**options)


@cli.command()
@reporting
@click.option(
    "--max",
    "maximums",
    multiple=True,
    metavar="[SUBJECT=]VERSION",
    help="The newest supported release, in place of the declared one.",
)
@click.option(
    "--against",
    multiple=True,
    type=click.Path(),
    metavar="PATH",
    help="Also verify against this wheel, environment or source checkout. It is never imported.",
)
@click.option(
    "--download/--no-download",
    default=None,
    help="Get the wheels of the releases that the index lacks, through pip.",
)
def verify(**options: Any) -> int:
    """Report names that a supported release lacks, and calls that it does not take.

    \b
    Examples:
      compat-lint verify
      compat-lint verify --min 2.6 --max 2.13
      compat-lint verify --against nightly/torch.whl
      compat-lint verify --min transformers=4.50 --download
    """
    from compat_lint.cli.verify import run

    return run(**options)


@cli.command()
@click.argument("name")
def api(name: str) -> int:
    """Show which releases have a name, how its signature changed, and where else it lives.

    \b
    Examples:
      compat-lint api torch.amp.custom_fwd
      compat-lint api torch.Tensor.itemsize
      compat-lint api custom_fwd
      compat-lint api c10::utils::get_env
    """
    from compat_lint.cli.api import run

    return run(name)


@cli.command()
@analysing("text", "json", "markdown")
@click.option(
    "--thorough",
    is_flag=True,
    help="Also remove the flags, helpers, wrappers, tests and files that this makes needless.",
)
@click.option("--diff", is_flag=True, help="Print the change as a patch.")
@click.option("--write", is_flag=True, help="Make the change.")
def prune(**options: Any) -> int:
    """List the code that a floor makes dead, and delete it if asked.

    \b
    Examples:
      compat-lint prune --min 2.14
      compat-lint prune --min 2.14 --min cuda=12.4 --diff
      compat-lint prune --min 2.14 --thorough --write --format markdown --output pull-request.md
    """
    from compat_lint.cli.prune import run

    return run(**options)


@cli.command("list")
@analysing("text", "json")
@click.option(
    "--explain", is_flag=True, help="Show how each check reaches the version, and where it is true."
)
def list_checks(**options: Any) -> int:
    """List every check, and what each future floor frees.

    \b
    Examples:
      compat-lint list
      compat-lint list --explain mylib/ops.py:42
    """
    from compat_lint.cli.listing import run

    return run(**options)


@cli.command()
@click.argument("rule", required=False, shell_complete=_complete_rules)
def explain(rule: str | None) -> int:
    """Describe a rule, or list them all.

    \b
    Example:
      compat-lint explain stale-branch
    """
    from compat_lint.cli.explain import run

    return run(rule)


@cli.command()
@click.argument("path", default=".", type=click.Path())
@click.option(
    "--scaffold/--no-scaffold",
    default=None,
    help="Write _compat/version.py and version.h, or do not offer to.",
)
@click.option(
    "--min",
    "minimums",
    multiple=True,
    metavar="[SUBJECT=]VERSION",
    help="The floor, if the project declares none.",
)
@click.option(
    "--accept/--no-accept",
    default=None,
    help="Set what it proposes: always-present, and exemptions for tests and build scripts.",
)
def init(**options: Any) -> int:
    """Write settings for an existing project.

    \b
    Example:
      compat-lint init --scaffold && compat-lint check --update-baseline
    """
    from compat_lint.cli.init import run

    return run(**options)
