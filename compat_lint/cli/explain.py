"""`compat-lint explain`."""

import sys

from compat_lint.config import catalogue
from compat_lint.report import styled
from compat_lint.report.styled import Line


def run(rule: str | None) -> int:
    if rule is None:
        width = max(map(len, catalogue.SEVERITIES)) + 2
        lines: list[Line] = [
            [(f"{name:<{width}}", "bold"), (f"{severity:<9}", "dim"), catalogue.summary(name)]
            for name, severity in catalogue.SEVERITIES.items()
        ]
        styled.show(lines)
    elif sys.stdout.isatty():
        from rich.console import Console
        from rich.markdown import Markdown

        Console().print(Markdown(catalogue.page(rule)))
    else:
        styled.write(catalogue.page(rule))
    return 0
