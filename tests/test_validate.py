"""An edit that is not a plain fold is dropped and reported, and the rest of its file goes ahead."""

import pytest

from compat_lint.prune.fixes.cpp import statements as cpp
from compat_lint.prune.fixes.python import statements as python
from compat_lint.source import Edit
from tests.harness import IMPORT, INCLUDE, Repo

PYTHON = (
    IMPORT + "def f():\n    return 'a' if CURRENT_VERSION >= (2, 4) else 'b'\n"
    "def g():\n    return 'c' if CURRENT_VERSION >= (2, 5) else 'd'\n"
)
DIRECTIVES = (
    INCLUDE + "#if PKG_VERSION_GE(2, 4) && defined(A)\nint a;\n#else\nint b;\n#endif\n"
    "#if PKG_VERSION_GE(2, 5)\nint c;\n#endif\n"
)
STATEMENTS = (
    INCLUDE + "void f() {\n  if (PKG_VERSION_GE(2, 4)) { a(); } else { b(); }\n}\n"
    "#if PKG_VERSION_GE(2, 5)\nint c;\n#endif\n"
)


@pytest.mark.parametrize(
    ("path", "text", "right", "wrong"),
    [
        ("a.py", PYTHON, "return 'a'\n", "return 'b'\n"),
        ("a.py", PYTHON, "return 'a'\n", "return 'a' (\n"),
        ("a.py", PYTHON, "    return 'a'\n", "    'text'\n    return 'a'\n"),
        ("a.cpp", DIRECTIVES, "#if defined(A)", "#if !defined(A)"),
        ("a.cpp", DIRECTIVES, "#if defined(A)\nint a;\n#else", "#if defined(A)\nint a;\n#endif"),
        ("a.cpp", STATEMENTS, "  a();\n", "  b();\n"),
        ("a.cpp", STATEMENTS, "  a();\n", "  a(); }\n"),
    ],
)
def test_a_faulty_rewriter_is_caught(
    repo: Repo, monkeypatch: pytest.MonkeyPatch, path: str, text: str, right: str, wrong: str
) -> None:
    holder = python if path.endswith(".py") else cpp.CppEditor
    real = holder.edits

    def faulty(first, *args: object) -> list[Edit]:
        source = first.source
        return [Edit(0, len(source.text), source.edited(real(first, *args)).replace(right, wrong))]

    monkeypatch.setattr(holder, "edits", faulty)
    items = repo.add({path: text}).json("prune", "--write")["items"]
    assert [
        (item["action"], item["reason"].startswith("the edit was dropped")) for item in items
    ] == [
        ("manual", True),
        ("remove", False),
    ]
    assert ("(2, 4)" in repo.read(path), "(2, 5)" in repo.read(path)) == (True, False)
