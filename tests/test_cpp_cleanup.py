"""The C++ cleanup gives the same result whatever a file's encoding and line ends."""

import pytest

from compat_lint.source import BOM
from tests.harness import FIXTURES, Repo
from tests.projects import Case, cases_in

CASES = list(cases_in(FIXTURES / "projects" / "cpp-thorough.txt"))


def restyled(path: str, data: bytes) -> bytes:
    if not path.endswith((".h", ".cpp")):
        return data
    data = data.replace(b"\n  ", b"\n\t").replace(b"the legacy kernel", "旧内核".encode())
    return BOM + data.replace(b"\n", b"\r\n")


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_bom_crlf_tabs_and_chinese(empty: Repo, case: Case) -> None:
    def pruned(files: dict[str, bytes]) -> dict[str, bytes]:
        assert empty.add({**files}).run("prune", *case.flags, "--write").code == 0
        return empty.snapshot()

    files = {path: text.encode() for path, text in case.files.items()}
    expected = {path: restyled(path, data) for path, data in pruned(files).items()}
    assert pruned({path: restyled(path, data) for path, data in files.items()}) == expected
