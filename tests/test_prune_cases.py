"""Every case under fixtures/cases. After its `---`, a careful one has its report's entries."""

import re
import subprocess
from collections.abc import Iterator

import pytest

from tests.harness import FIXTURES, IMPORT, INCLUDE, Repo
from tests.oracle import cpp_behaviour, python_behaviour

FLOORS = ("--min", "2.13", "--min", "cuda=12.4", "--min", "paddle=3.0")
PRELUDE = IMPORT + "from probe import flag, log\n"


def cases(language: str) -> Iterator[object]:
    for file in sorted((FIXTURES / "cases").glob(f"*-{language}.txt")):
        _, *pieces = re.split(r"(?m)^=== (\S+) \| (\w+)\n", file.read_text(encoding="utf-8"))
        for name, kind, text in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
            before, _, after = text.partition("---\n")
            yield pytest.param(kind, before, after, id=name)


def prune_twice(repo: Repo, path: str, text: str) -> str:
    """The pruned text. The patch must equal the write, and a second run must change nothing."""
    repo.add({path: text.encode()})
    patch = repo.run("prune", *FLOORS, "--diff").data
    assert repo.read(path) == text
    assert repo.run("prune", *FLOORS, "--write").code == 0
    once = repo.read(path)
    assert repo.run("prune", *FLOORS, "--diff").out == ""
    if patch:
        subprocess.run(["git", "apply", "--reverse"], input=patch, cwd=repo.root, check=True)
    assert repo.read(path) == text
    return once


def code_lines(text: str) -> list[str]:
    prelude = (
        *PRELUDE.splitlines(),
        INCLUDE.strip(),
        "from probe import flag",
        "from probe import log",
    )
    return [line for line in text.splitlines() if line.strip() and line not in prelude]


def assert_result(repo: Repo, kind: str, before: str, expected: str, pruned: str) -> None:
    if kind == "careful":
        items = repo.json("prune", *FLOORS)["items"]
        assert [f"{i['line']} {i['action']}: {i['reason']}" for i in items] == expected.splitlines()
    else:
        assert code_lines(pruned) == code_lines(before if kind == "keep" else expected)
    assert pruned.count("KEEP") == before.count("KEEP")
    assert "DROP" not in pruned


@pytest.mark.parametrize("newline", ["\n", "\r\n"], ids=["lf", "crlf"])
@pytest.mark.parametrize(("kind", "before", "after"), list(cases("python")))
def test_python(repo: Repo, kind: str, before: str, after: str, newline: str) -> None:
    text = (PRELUDE + before).replace("\n", newline)
    pruned = prune_twice(repo, "demo/_compat/case.py", text)
    assert_result(repo, kind, before, after, pruned)
    assert pruned.count("\n") == pruned.count(newline)
    assert pruned == text or kind != "keep"
    assert python_behaviour(pruned) == python_behaviour(text)


@pytest.mark.parametrize("newline", ["\n", "\r\n"], ids=["lf", "crlf"])
@pytest.mark.parametrize(("kind", "before", "after"), list(cases("cpp")))
def test_cpp(repo: Repo, kind: str, before: str, after: str, newline: str) -> None:
    text = (INCLUDE + before).replace("\n", newline)
    pruned = prune_twice(repo, "demo/csrc/_compat/case.cpp", text)
    assert_result(repo, kind, before, after, pruned)
    assert pruned.count("\n") == pruned.count(newline)
    assert pruned == text or kind != "keep"
    old, new = (version.replace(newline, "\n") for version in (text, pruned))
    if "int main" in before or "constexpr" in before:
        assert compiled_behaviour(repo, new) == compiled_behaviour(repo, old)
    else:
        assert cpp_behaviour(new) == cpp_behaviour(old)


def compiled_behaviour(repo: Repo, text: str) -> list[bytes]:
    """Ordinary statements change their tokens, so they are compiled and run."""
    if "int main" not in text:
        text += 'int main() { printf("%d", kNew); }\n'
    outputs = []
    for minor in (13, 15):
        flags = [
            "-DTORCH_VERSION_MAJOR=2",
            f"-DTORCH_VERSION_MINOR={minor}",
            "-include",
            "stdio.h",
            "-I.",
        ]
        command = ["g++", "-std=c++17", "-w", *flags, "-x", "c++", "-", "-o", "../case"]
        subprocess.run(command, input=text.encode(), cwd=repo.root, check=True)
        outputs.append(subprocess.check_output([repo.root.parent / "case"]))
    return outputs
