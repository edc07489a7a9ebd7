"""With the check taken out of one of refops's bridges, `verify` flags what is left."""

import shutil

import pytest

from tests.harness import FIXTURES, Repo

# The C++ bridges are in test_verify_cpp.py. Each row has the rule that flags each arm.
BRIDGES = [
    ("config.py", "(2, 12)", "signature-mismatch", "signature-mismatch"),
    ("fake.py", "(2, 14)", "missing-api", "missing-api"),
    ("compiler.py", "(2, 14)", "missing-api", None),
    ("compiler.py", "(2, 13)", "missing-api", None),
]


@pytest.mark.parametrize(("name", "release", "new", "old"), BRIDGES)
def test_an_arm_without_its_check_is_flagged(
    empty: Repo, name: str, release: str, new: str, old: str | None
) -> None:
    ignored = shutil.ignore_patterns("build")
    shutil.copytree(FIXTURES / "refops", empty.root, dirs_exist_ok=True, ignore=ignored)
    path, check = f"refops/_compat/{name}", f"CURRENT_VERSION >= {release}:"
    text = empty.read(path)
    assert check in text
    for constant, rule in (("True:", new), ("False:", old)):
        empty.add({path: text.replace(check, constant)})
        found = {(where, each) for where, _, each in empty.findings(command="verify")}
        assert found == ({(path, rule)} if rule else set())
