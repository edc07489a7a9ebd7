"""Each shortcut that saves time gives what the plain way gives."""

import ast
import random
import re

import pytest

from compat_lint.errors import UnreadableError
from compat_lint.index import sieve
from compat_lint.index.cpp.directives import Scan
from compat_lint.index.python import bodies
from compat_lint.index.words import Words
from compat_lint.source import Source
from tests.harness import ROOT, Repo

AWKWARD = '''\
def one_line(): return 1
def long_head(
    a: dict[str, int] = {"(": 1},
) -> list[int]:  # a comment: with a colon
    text = """
def in_a_string():
    pass
"""
    numbers = [
1, 2,
    ]
# a comment at the margin
    return text + \\
"é中"  # after the last token

    # and below it
class Outer:
\tdef tabbed(self):
\t\tdef inner():
\t\t\tpass
\t\treturn inner;
\tasync def waits(self):
\t\tdef inner():
\t\t\tx = 1
\t\t\treturn x
if True:
    @decorated
    def last():
        \'\'\'A docstring.\'\'\'
        pass'''
OWN_SOURCES = [path.read_text() for path in sorted((ROOT / "compat_lint").rglob("*.py"))[::4]]
FILLER = "".join(f"def f{n}(x):\n    y = x + {n}\n    return y\n" for n in range(1000))
CHECK = "def g():\n    import torch\n    return torch.__version__ >= '2.12'\n"


def dump(tree: ast.AST) -> str:
    return ast.dump(tree, include_attributes=True).replace("_Deferred(", "FunctionDef(")


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_deferred_bodies_make_the_same_tree(newline: str, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(bodies, "LARGE", 0)
    for text in (text.replace("\n", newline) for text in (AWKWARD, FILLER, *OWN_SOURCES)):
        assert dump(bodies.Bodies(Source(text)).module()) == dump(ast.parse(text))


def test_only_the_bodies_in_use_are_parsed(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(bodies, "LARGE", 0)
    _, long_head, outer, guarded = bodies.Bodies(Source(AWKWARD)).module().body
    assert len(long_head.body) == 3
    waiting = [outer.body[0], outer.body[1].body[0], guarded.body[0]]
    assert ["body" in vars(node) for node in waiting] == [False] * 3


@pytest.mark.parametrize(
    "fault", [CHECK + "    x = = 1\n", "def h():\n    x = (\n    pass\n", "x = = 1\n"]
)
def test_a_large_file_is_unreadable_if_a_check_could_hide_in_the_fault(
    empty: Repo, fault: str
) -> None:
    ((path, _, rule),) = empty.add({"a.py": CHECK + FILLER + fault + FILLER}).findings()
    assert (path, rule) == ("a.py", "unreadable-file")


def test_a_large_file_with_a_fault_elsewhere_is_checked_but_not_pruned(empty: Repo) -> None:
    empty.add({"a.py": CHECK + FILLER + "def h():\n    x = = 1\n    pass\n"})
    assert empty.checks() == [(3, "torch", "2.12")]
    (item,) = empty.json("prune", "--min", "2.13")["items"]
    assert (item["action"], item["reason"]) == (
        "manual",
        "the file does not parse (a.py:3005)",
    )


def test_a_helper_that_does_not_parse_settles_nothing(empty: Repo) -> None:
    use = "import torch\nfrom a import bound\nif torch.__version__ >= bound():\n    pass\n"
    broken = "def bound():\n    x = = 1\n    return '2.12'\n"
    assert empty.add({"a.py": FILLER + broken, "b.py": use}).checks() == [(3, "torch", None)]


def test_newer_syntax_in_a_deferred_body(empty: Repo) -> None:
    empty.add({"a.py": FILLER + CHECK + '    type T = int\n    t"{T}"\n'})
    assert empty.checks() == [(3003, "torch", "2.12")]


def test_nested_quotes_do_not_join_two_functions(empty: Repo) -> None:
    pair = "".join(f'{CHECK}    f"{{x.split("{mark}")}}"\n' for mark in "()")
    assert [check[0] for check in empty.add({"a.py": FILLER + pair}).checks()] == [3003, 3007]


def test_lexing_few_lines_finds_the_directives_of_lexing_all() -> None:
    pieces = (
        *("#", "#define A ", " ", "a", "/", "*", "\n", "\n", "\r\n", "\r", "\\", "\\\n", "\\ \n"),
        *("/*", "*/", "//", '"', "'", 'R"(', ')"', 'R"a(', ')a"'),
    )
    choices, total = random.Random(0).choices, 0
    for _ in range(5000):
        try:
            scan = Scan(Source("".join(choices(pieces, k=14))))
        except UnreadableError:
            continue
        hashes = [match.end() - 1 for match in re.finditer(r"(?:^|(?<=[\r\n])) *#", scan.code)]
        assert [directive.hash for directive, _ in scan.directives] == hashes, scan.source.text
        total += len(hashes)
    assert total > 500


@pytest.mark.parametrize("limit", [0, 1 << 60], ids=["with the library", "without it"])
def test_the_sieve_finds_every_whole_word(monkeypatch: pytest.MonkeyPatch, limit: int) -> None:
    monkeypatch.setattr(sieve, "WORTH_THE_LIBRARY", limit)
    choices = random.Random(0).choices
    names = {"".join(choices("ab_", k=1) + choices("ab_.", k=n % 5) + ["b"]) for n in range(400)}
    data = "".join(choices("aabb_. ", k=20_000)).encode()
    expected = [
        (match.start(), "name", name)
        for name in names
        for match in re.finditer(rb"(?<!\w)(?=%s\b)" % re.escape(name.encode()), data)
    ]
    assert len(names) > 128
    assert sorted(Words(names).find(data)) == sorted(expected)


@pytest.mark.parametrize(
    "change",
    [
        "import limits\nlimits.NEEDED = [2, 14]\n",
        "from limits import NEEDED\nNEEDED[1] = 14\n",
        "from limits import *\nNEEDED.append(1)\n",
        "import limits\nlimits.NEEDED, other = [2, 14], 1\n",
    ],
)
def test_a_file_that_only_changes_a_constant_is_read(empty: Repo, change: str) -> None:
    use = "import torch\nfrom limits import NEEDED\nif torch.__version__ >= tuple(NEEDED): pass\n"
    empty.add({"limits.py": "NEEDED = [2, 12]\n", "use.py": use})
    assert empty.actions("--min", "2.13") == [(3, "remove")]
    assert empty.add({"other.py": change}).actions("--min", "2.13") == [(3, "manual")]


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ('DOC = """\nif torch.__version__ >= "2.12": pass\n"""\n', []),
        ('DOC = f"""\n{1 if torch.__version__ >= "2.12" else 2}\n"""\n', [3003]),
        ('# """\nif torch.__version__ >= "2.12": pass\n# """\n', [3003]),
        ('a = \'"""\'\nif torch.__version__ >= "2.12": pass\n', [3003]),
    ],
)
def test_a_large_module_is_passed_over_only_for_words_in_plain_strings(
    empty: Repo, text: str, lines: list[int]
) -> None:
    empty.add({"a.py": FILLER + "import torch\n" + text})
    assert [check[0] for check in empty.checks()] == lines


def test_a_prune_keeps_the_trees_that_its_steps_share(
    empty: Repo, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr("compat_lint.frontends.python.reader.MAX_KEPT_CHARACTERS", 0)
    probe = 'import torch\nif hasattr(torch, "compile"):\n    print("torch.compile")\n'
    empty.add({"a.py": probe, "b.py": probe, "compat-lint.toml": ""})
    assert empty.run("prune", "--min", "2.13", "--thorough", "--write").code == 0
    assert "hasattr" not in empty.read("a.py") + empty.read("b.py")
