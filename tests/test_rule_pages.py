"""The pages under rules/ are the manual and a test at once."""

import re

import pytest

from compat_lint.config import catalogue
from tests.harness import ROOT, Repo

MARK = re.compile(r"\s*(?:#|//) <- ([\w-]+)$", re.MULTILINE)


def files_in(section: str) -> dict[str, str]:
    return dict(re.findall(r"(?s)`([^`\n]+)`\n\n```\w+\n(.*?)```", section))


def test_pages_and_rules_match() -> None:
    assert {page.stem for page in (ROOT / "rules").glob("*.md")} == set(catalogue.SEVERITIES)


@pytest.mark.parametrize("rule", catalogue.SEVERITIES)
def test_example_has_the_finding_and_its_replacement_has_none(repo: Repo, rule: str) -> None:
    page = repo.run("explain", rule).out
    assert re.findall(r"(?m)^## (.*)", page) == ["Why", "Example", "Use instead", "Options"]
    example, replacement = map(files_in, re.split(r"(?m)^## ", page)[2:4])
    marked = [
        (path, number, mark[1])
        for path, text in example.items()
        for number, line in enumerate(text.splitlines(), 1)
        if (mark := MARK.search(line))
    ]
    assert [name for _, _, name in marked] == [rule]
    command = "verify" if rule in catalogue.VERIFY_RULES else "check"
    repo.add({path: MARK.sub("", text) for path, text in example.items()})
    assert repo.findings(command=command) == marked
    assert repo.add({**replacement}).findings(command=command) == []
