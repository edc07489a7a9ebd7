"""Odd and hostile files, in a process with 2 GB of memory. The other files are always checked."""

import json
import os
import random
import subprocess
import sys

import pytest

from compat_lint.errors import UnreadableError
from compat_lint.frontends import annotations
from compat_lint.frontends.cpp.comments import comment_lines
from compat_lint.frontends.python.reader import PythonReader
from compat_lint.index.cpp.directives import Scan
from compat_lint.source import Source
from tests.harness import Repo

CHECK = 'import torch\nnew = torch.__version__ >= "2.14"\n'
GROUP = "#if CUDA_VERSION > 12000\n#endif\n"
LEAK, UNREADABLE = "check-outside-compat", "unreadable-file"
NEWER = (
    "type Pair[T] = tuple[T, T]\ndef f[T](x: T):\n"
    '    try: g(t"{x}", f"{x["a"]}")\n    except A, B: pass\n'
)
DOUBLING = "".join(f"#define M{n + 1} (M{n} + M{n})\n" for n in range(60))
DEEP = "(" * 5000 + "{}" + ")" * 5000

CASES: dict[str, tuple[str, str | bytes, list[str]]] = {
    "gbk": ("a.py", f"# coding: gbk\n# 中文\n{CHECK}".encode("gbk"), [LEAK]),
    "undeclared gbk": ("a.py", f"{CHECK}# 中文\n".encode("gbk"), [UNREADABLE]),
    "comment in any encoding": (
        "a.cu",
        b"// \xd6\xd0\xff\n#if CUDA_VERSION > 12000\n#endif\n",
        [LEAK],
    ),
    "utf-16": ("a.cu", "#if CUDA_VERSION > 12000\n#endif\n".encode("utf-16"), [UNREADABLE]),
    "newer syntax": ("a.py", NEWER + CHECK, [LEAK]),
    "form feed": ("a.py", f"\x0c\n{CHECK}", [LEAK]),
    "odd name": (os.fsdecode(b"a \xff'\n[b].py"), CHECK, [LEAK]),
    "long file": ("a.py", "x = 1\n" * 300_000 + CHECK, [LEAK]),
    "binary": ("a.py", b"\0\1__version__\xff", [UNREADABLE]),
    "binary without a version": ("a.py", b"\0\1\xff", []),
    "syntax error": ("a.py", CHECK + "def (", [UNREADABLE]),
    "deep python": ("a.py", CHECK + DEEP.format(1), [UNREADABLE]),
    "deep after newer syntax": ("a.py", NEWER + CHECK + "x = " + "-" * 100_000 + "1", [UNREADABLE]),
    "deep c++": ("a.cu", f"#if {DEEP.format('CUDA_VERSION > 12000')}\n#endif\n", [LEAK]),
    "endless loop": (
        "a.py",
        "import torch\ndef f():\n    while True: pass\n"
        "    return '2.14'\nif torch.__version__ >= f(): pass\n",
        [LEAK],
    ),
    "endless recursion": (
        "a.py",
        "import torch\ndef f(n): return f(n + 1) + f(n + 2)\nif torch.__version__ > f(1): pass\n",
        [LEAK],
    ),
    "huge numbers": ("a.py", 'import torch\nif torch.__version__ > "9" * 9**9**9: pass\n', [LEAK]),
    "import cycle": (
        "a.py",
        "from a import *\nfrom a import other as more\n"
        f"from a import more as other\n{CHECK}x = other or new\n",
        [LEAK, LEAK],
    ),
    "doubling macros": ("a.h", f"#define M0 CUDA_VERSION\n{DOUBLING}#if M60 > 1\n#endif\n", [LEAK]),
    "doubling tuples": (
        "a.py",
        "import torch\ndef f(s=(1,)):\n    for _ in range(60): s = (s, s)\n    return str(s)\n"
        "if f() < torch.__version__: pass\n",
        [LEAK],
    ),
    "a version of 5,000 digits": ("a.py", CHECK.replace("14", "9" * 5000), [LEAK]),
    "an encoding that fails": ("a.py", f"# coding: punycode\n{CHECK}", [UNREADABLE]),
    "deep c++ statement": ("a.cu", f"int x = {DEEP.format('CUDA_VERSION > 12000')};\n", [LEAK]),
    "a character that ends in a backslash": (
        "a.cu",
        f'// 表\n{GROUP}auto s = "表"; /* "\n#endif */\n'.encode("shift_jis"),
        [LEAK],
    ),
    "not a raw string": ("a.cu", f'auto s = ERR"(";\n{GROUP}', [LEAK]),
    "an apostrophe in prose": ("a.cu", f"#error can't use dir/*.h\n{GROUP}", [LEAK]),
    "quotes as characters": ("a.cu", f"f('a','\"'); /* \"\n#endif */\n{GROUP}", [LEAK]),
    "unbalanced": ("a.h", "#if CUDA_VERSION > 12000\n#else\n#else\n#endif\n", [UNREADABLE]),
}


@pytest.mark.parametrize("case", CASES)
def test_file(empty: Repo, case: str) -> None:
    name, content, expected = CASES[case]
    empty.add({name: content, "z.py": CHECK})
    (empty.root / "loop").symlink_to(".")
    (empty.root / "dangling.py").symlink_to("nowhere")
    command = (
        f"ulimit -v 2000000; exec {sys.executable} -m compat_lint check --min 2.13 --format json"
    )
    result = subprocess.run(command, shell=True, capture_output=True, text=True, check=False)
    assert "Traceback" not in result.stderr
    found = [
        (finding["path"], finding["rule"]) for finding in json.loads(result.stdout)["findings"]
    ]
    assert found == [*((name, rule) for rule in expected), ("z.py", LEAK)]


def test_a_bug_of_ours_costs_only_the_file_that_shows_it(
    empty: Repo, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.delattr(PythonReader, "_facts")
    empty.add({"a.py": CHECK, "b.cu": GROUP})
    assert empty.findings() == [("a.py", 1, UNREADABLE), ("b.cu", 1, LEAK)]


PIECES = (
    "#if A", "#else", "#endif", "#", "\n", "\n", "\r", "\\", '"', "'", 'R"x(', ')x"',
    "/*", "*/", "//", " ", "中",
    "COMPAT", "(", ")", "（", ">=", "≥", "2.14", "9" * 20, ":",
    "CAN REMOVE", "MIN_SUPPORTED", ",", "compat-lint: ignore[",
)  # fmt: skip


def test_the_scanner_and_the_annotation_reader_take_any_text() -> None:
    generator, scanned = random.Random(0), 0
    for _ in range(5000):
        text = "".join(generator.choices(PIECES, k=generator.randint(1, 25)))
        try:
            scan = Scan(Source(text))
        except UnreadableError:
            continue
        comments = comment_lines(scan)
        assert len(scan.code) == len(text)
        assert all(
            found.span.line <= found.last_line for found in annotations.annotations(comments)
        )
        assert len(list(annotations.suppressions(comments))) <= text.count("compat-lint")
        scanned += 1
    assert scanned > 1000
