"""What `prune` does across files: the report, the clean-up, the floor and safe writing."""

import pytest

from tests.harness import IMPORT, Repo

WRITE = ("prune", "--min", "2.14", "--write")
DEAD = IMPORT + "if CURRENT_VERSION < (2, 14):\n    print({})\nprint()\n"
WRAPPER = """
    from demo._compat.version import CURRENT_VERSION
    from demo.legacy import old

    # COMPAT(>= 2.14): a | b <c> *d* @e
    # CAN REMOVE when MIN_SUPPORTED >= (2, 14): call new directly
    def make(x):
        if CURRENT_VERSION >= (2, 14):
            return new(x)
        x += 1
        return old(x)
"""


def test_the_report_changes_nothing_and_lists_what_is_left(repo: Repo) -> None:
    guard = IMPORT + "assert CURRENT_VERSION >= (2, 13)\n"
    use = "from demo._compat.a import make\n\nmake(1)\n"
    repo.add(
        {
            "demo/_compat/a.py": WRAPPER,
            "demo/legacy.py": "def old(x): ...\n",
            "demo/use.py": use,
            "demo/__init__.py": guard,
        }
    )
    before, report = repo.snapshot(), repo.json("prune", "--min", "2.14")
    assert [(i["line"], i["action"], i["dead_lines"]) for i in report["items"]] == [
        (2, "keep", []),
        (7, "remove", [[9, 10]]),
    ]
    assert [
        (left["kind"], left["path"], left["line"], left["call_sites"])
        for left in report["leftovers"]
    ] == [
        ("wrapper", "demo/_compat/a.py", 6, ["demo/use.py:3"]),
        ("unused", "demo/legacy.py", 1, []),
        ("unused", "demo/legacy.py", 1, []),
        ("guard", "demo/__init__.py", 2, []),
    ]
    markdown = repo.run("prune", "--min", "2.14", "--format", "markdown").out
    assert r"a \| b &#60;c&#62; \*d\* @&#8203;e" in markdown
    assert "Advice: call new directly" in markdown
    assert repo.snapshot() == before


@pytest.mark.parametrize(
    ("name", "line", "other", "stays"),
    [
        ("a.py", "from lib import x", "", True),
        ("a.py", "from torch import x", "", False),
        ("a.py", "import json as x", "", False),
        ("a.py", "from json import x as x", "", True),
        ("a.py", "from json import x  # noqa: F401", "", True),
        ("a.py", "import x", "", True),
        ("a.py", "from json import x", "from a import x", True),
        ("a.py", "from json import x", "from a import *", True),
        ("a.py", "from json import x", "import a\na.x", True),
        ("a.pyi", "from json import x", "", True),
        ("b/__init__.py", "from json import x", "", True),
    ],
)
def test_imports_left_unused(repo: Repo, name: str, line: str, other: str, stays: bool) -> None:
    repo.add({name: f"{line}\n{DEAD.format('x')}", "other.py": other}).run(*WRITE)
    assert (line in repo.read(name), "print(x)" in repo.read(name)) == (stays, False)


@pytest.mark.parametrize("patch", ['mock.patch("flags._NEW", False)', "flags._NEW = False"])
def test_a_flag_that_is_replaced_elsewhere_is_manual(repo: Repo, patch: str) -> None:
    text = IMPORT + "_NEW = CURRENT_VERSION >= (2, 14)\nif _NEW:\n    print()\n"
    repo.add({"flags.py": text, "test_it.py": f"import flags\n{patch}\n"})
    assert repo.actions(*WRITE[1:]) == [(2, "manual"), (3, "manual")]
    assert repo.read("flags.py") == text


def test_bytes_and_mode_survive(repo: Repo) -> None:
    head = "# coding: gbk\n# 中文\n\x0c\n"
    comment = "// 中文\r\n".encode("gbk")
    repo.add(
        {
            "a.py": (head + DEAD.format(1)[:-1]).encode("gbk"),
            "a.h": comment + b"#if TORCH_VERSION_MAJOR < 2\r\n#endif\r\nint a;",
        }
    )
    (repo.root / "a.py").chmod(0o751)
    repo.run(*WRITE)
    assert repo.snapshot()["a.py"] == (head + "print()").encode("gbk")
    assert repo.snapshot()["a.h"] == comment + b"int a;"
    assert (repo.root / "a.py").stat().st_mode & 0o777 == 0o751


def test_an_attribute_of_a_foreign_module_replaces_nothing(repo: Repo) -> None:
    other = "import transformers.models\nfrom a import NEW\ntransformers.models.NEW = 1\n"
    repo.add({"a.py": IMPORT + "NEW = CURRENT_VERSION >= (2, 12)\nprint(NEW)\n", "b.py": other})
    assert repo.actions("--min", "2.13") == [(2, "remove"), (3, "remove")]


def test_a_use_of_a_mixed_flag_leaves_nothing_to_do(repo: Repo) -> None:
    repo.add({"a.py": IMPORT + "OK = CURRENT_VERSION >= (2, 12) and amd\nif OK: print()\n"})
    assert repo.actions("--min", "2.13") == [(2, "simplify")]


def test_what_is_left_has_the_right_lines_and_no_namesakes(repo: Repo) -> None:
    flags = "".join(f"A{n} = CURRENT_VERSION >= (1, {n})\n" for n in range(1, 13))
    wrapper = "def off():\n    if A1 and A12:\n        return torch.compiler.off()\n    g()\n"
    uses = 'from a import off\nprint("turn off")\nself.off()\noff()\n'
    repo.add({"a.py": IMPORT + flags + wrapper, "b.py": uses})
    left = repo.json("prune", "--min", "2.13")["leftovers"]
    assert [(entry["line"], entry["call_sites"]) for entry in left] == [
        (14, ["b.py:4"]),
        (2, []),
        (13, []),
    ]


@pytest.mark.parametrize(
    "newer",
    [
        't"{\n    x\n}"',
        'f"{\n    x\n}"',
        'f"{x["a"]}"',
        "type T = x",
        "def f[\nT: x\n](): ...",
    ],
)
def test_newer_syntax_shifts_no_check_and_hides_no_use(repo: Repo, newer: str) -> None:
    head = f"{IMPORT}from lib import x\n{newer}\nif CURRENT_VERSION >= (2, 19):\n    new()\n"
    repo.add({"a.py": head + "if CURRENT_VERSION < (2, 12):\n    x()\n"}).run(*WRITE)
    assert repo.read("a.py") == head


@pytest.mark.parametrize("arm", ["%:else", "#el\\\nse", "/* *\\\n/\n#else\n/* */"])
def test_a_directive_in_disguise_stops_the_rewrite(repo: Repo, arm: str) -> None:
    repo.add({"a.cpp": f"#if TORCH_VERSION_MAJOR >= 2\nint a;\n{arm}\nint b;\n#endif\n"})
    assert repo.actions("--min", "2.13") == [(1, "manual")]


def test_a_statement_too_large_for_libcst_is_manual(repo: Repo) -> None:
    body = f"    '{'x' * 1_000_000}'\n    return CURRENT_VERSION >= (2, 12)\n"
    repo.add({"a.py": f"{IMPORT}def f():\n{body}", "b.py": DEAD.format(1)})
    assert repo.actions("--min", "2.14") == [(4, "manual"), (2, "remove")]


def test_a_check_after_a_conditional_import_says_nothing_of_its_twin(empty: Repo) -> None:
    use = "print(1 if at_least((2, 15)) else 2)\n"
    empty.add(
        {
            "util.py": "import torch\ndef at_least(v):\n    return torch.__version__ >= v\n",
            "a.py": "import torch\nif torch.__version__ >= '2.15':\n"
            "    from util import at_least\ndef f():\n    " + use,
            "b.py": "from util import at_least\n" + use,
        }
    )
    assert empty.checks("b.py") == [(2, "torch", "2.15")]


SWITCHED = """
    from demo._compat.version import CURRENT_VERSION
    NEEDS = {"a": (2, 5)}
    def is_rocm():
        return False
    def is_new():
        return CURRENT_VERSION >= NEEDS["a"] and not is_rocm()
"""


@pytest.mark.parametrize(
    ("own", "other"),
    [
        ("", "import a\na.NEEDS = {}"),
        ("", "mock.patch('a.NEEDS', {})"),
        ("", "import a\na.is_rocm = lambda: True"),
        ("def register(name, version):\n    NEEDS[name] = version", ""),
        ("def configure(**options):\n    globals().update(options)", ""),
        ("import sys\ndef put(key, value):\n    setattr(sys.modules[__name__], key, value)", ""),
        ("from local_settings import *", ""),
    ],
)
def test_a_helper_is_no_constant_if_what_it_reads_can_change(
    repo: Repo, own: str, other: str
) -> None:
    repo.add({"a.py": SWITCHED, "use.py": "from a import is_new\nprint(1 if is_new() else 2)\n"})
    assert repo.actions("use.py", "--min", "2.13") == [(2, "remove")]
    repo.add({"a.py": repo.read("a.py") + own + "\n", "b.py": other + "\n"})
    assert repo.actions("use.py", "--min", "2.13") == [(2, "manual")]


@pytest.mark.parametrize("flags", [(), ("--thorough",)])
def test_large_files_are_edited_alike_in_any_number_of_processes(
    empty: Repo, flags: tuple[str, ...]
) -> None:
    same = "".join(
        f"    def m{n}(self):\n        # {'x' * 200}\n        n = {n}\n        return n\n"
        for n in range(500)
    )
    head = "import os\nimport torch\nclass A:\n    def f(self):\n        return "
    text = f'{head}torch.pi if torch.__version__ >= "2.4" else os.sep\n{same}'
    empty.add({f"m{n}.py": text for n in range(3)})
    patches = [empty.run("prune", "--min=2.13", "--diff", *flags, "--jobs", n).out for n in "12"]
    assert patches[0] == patches[1]
    empty.run("prune", "--min=2.13", "--write", *flags, "--jobs", "2")
    assert empty.read("m1.py") == f"{head.removeprefix('import os').lstrip()}torch.pi\n{same}"
