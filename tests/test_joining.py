"""A thorough prune joins the brackets that were wrapped only for what it removed."""

import pytest

from tests.harness import Repo

HEAD = 'import torch\nV = tuple(map(int, torch.__version__.split(".")[:2]))\nprint(V)\n'
LONG = "a_name_that_is_long_enough_to_fill_the_line_up_to_its_very_end_with_the_check"
CHOICE = f"new if V >= (2, 1) else {LONG}"


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        (f"print(\n    {CHOICE}, 1\n)\n", "print(new, 1)\n"),
        (f"x = [\n    f(\n        {CHOICE}\n    )\n]  # why\n", "x = [f(new)]  # why\n"),
        (
            f"if (\n    (V >= (2, 1) or {LONG})\n    and a\n    and b\n):\n    f()\n",
            "if a and b:\n    f()\n",
        ),
        (f"x = (\n    a + ({CHOICE})\n).real\n", "x = (a + new).real\n"),
        # A trailing comma, a comment and a string of several lines each keep the breaks.
        (f"print(\n    {CHOICE},\n)\n", "print(\n    new,\n)\n"),
        (f"print(\n    {CHOICE}  # why\n)\n", "print(\n    new  # why\n)\n"),
        (f"print(\n    {CHOICE}, '''a\n b'''\n)\n", "print(\n    new, '''a\n b'''\n)\n"),
        # This always fitted, so the breaks are the author's choice.
        ("print(\n    new if V >= (2, 1) else 0\n)\n", "print(\n    new\n)\n"),
        (f"print(\n    {CHOICE}, {LONG}\n)\n", f"print(\n    new, {LONG}\n)\n"),
    ],
)
def test_lines_are_joined(empty: Repo, before: str, after: str, end: str) -> None:
    empty.add({"a.py": (HEAD + before).replace("\n", end).encode()})
    assert empty.run("prune", "--min", "2.4", "--thorough", "--write").code == 0
    assert (empty.root / "a.py").read_bytes().decode() == (HEAD + after).replace("\n", end)
