"""`verify` on C++, against the shipped indexes of torch and of the CUDA toolkit."""

import random
import re
import shutil

import pytest

from compat_lint.workspace import files
from tests.harness import FIXTURES, Repo
from tests.projects import Case, cases_in

CASES = list(cases_in(FIXTURES / "verify-cpp.txt"))
MARK = re.compile(r"  // <- ([\w-]+)$")
RULES = "--select=missing-api,signature-mismatch"
NEW = "#include <ATen/ATen.h>\nauto type = at::kUInt16;\n"


def found(repo: Repo, *args: str) -> list[tuple[str, int, str]]:
    return repo.findings(RULES, *args, command="verify")


def windows_style(text: str) -> str:
    text = text.replace("  ", "\t").replace("// <-", "// 中文注释")
    return "\ufeff" + text.replace("\n", "\r\n")


@pytest.mark.parametrize("style", [str, windows_style])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case(empty: Repo, case: Case, style: type[str]) -> None:
    marked = [
        (path, number, mark[1])
        for path, text in sorted(case.files.items())
        for number, line in enumerate(text.splitlines(), 1)
        if (mark := MARK.search(line))
    ]
    empty.add({path: style(text).encode() for path, text in case.files.items()})
    assert found(empty, *case.flags) == marked
    result = empty.run("verify", RULES, *case.flags, "--format=concise")
    assert result.code == 0  # they are warnings
    assert [text for text in case.keys["says"] if text not in result.out + result.err] == []


def test_the_cache_follows_other_files_and_the_floor(
    empty: Repo, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr(files, "SETTLING_NS", -(10**9))
    empty.add({"k.cpp": NEW, "shim.h": "\n\n"})
    assert found(empty, "--min=2.1") == found(empty, "--min=2.1") == [("k.cpp", 2, "missing-api")]
    assert found(empty, "--min=2.3") == []
    assert found(empty, "--min=2.1", "--max=2.2") == [("k.cpp", 2, "missing-api")]
    empty.add({"shim.h": "namespace at { constexpr auto kUInt16 = kShort; }\n"})
    assert found(empty, "--min=2.1", "--max=2.2") == []


def test_a_baseline_accepts_them(empty: Repo) -> None:
    empty.add({"k.cpp": NEW, "compat-lint.toml": 'min-supported = "2.1"\n'})
    assert empty.run("verify", "--strict").code == 1
    assert empty.run("verify", "--baseline=known.json", "--update-baseline").code == 0
    empty.add({"k.cpp": f"// moved down\n{NEW}auto other = at::kUInt32;\n"})
    assert found(empty, "--baseline=known.json") == [("k.cpp", 4, "missing-api")]


def test_the_summary_names_the_toolkits(empty: Repo) -> None:
    empty.add(
        {"k.cu": "#include <cuda_runtime.h>\nint f(cudaDeviceProp p) { return p.clockRate; }\n"}
    )
    result = empty.run("verify", "--min=cuda=12.4", "--max=cuda=12.9")
    assert "Verified against cuda 12.4 to 12.9" in result.out + result.err
    assert found(empty, "--min=cuda=12.4", "--max=cuda=12.9") == []


@pytest.mark.parametrize(
    ("path", "check", "forced", "word"),
    [
        ("refops/csrc/_compat/autograd.h", "REFOPS_VERSION_GE(2, 13)", "0", "deleteNode"),
        ("refops/csrc/_compat/autograd.h", "REFOPS_VERSION_GE(2, 14)", "1", "fire_node_creation"),
        ("core/src/_compat/cuda.h", "CUDART_VERSION >= 13000", "0", "not a number"),
        ("core/src/_compat/cuda.h", "CUDART_VERSION >= 13000", "1", "does not take 5 arguments"),
    ],
)
def test_the_wrong_arm_of_a_bridge(
    empty: Repo, path: str, check: str, forced: str, word: str
) -> None:
    shutil.copytree(FIXTURES / "refops", empty.root, dirs_exist_ok=True)
    assert found(empty) == []
    empty.add({path: empty.read(path).replace(check, forced).encode()})
    [finding] = empty.json("verify", RULES)["findings"]
    assert (finding["path"], word in finding["message"]) == (path, True)


def test_damaged_code_is_read_to_its_end(empty: Repo) -> None:
    texts = [text for case in CASES for text in case.files.values() if ";" in text]
    chance, damaged = random.Random(0), {}
    for number in range(300):
        tokens = re.findall(
            r"\w+|::|\s+|.", re.sub(r"(?m)^#(?!define).*", "", chance.choice(texts))
        )
        for _ in range(chance.randint(1, 6)):
            at = chance.randrange(len(tokens))
            tokens[at] = chance.choice(["", chance.choice(tokens), *"(){}<>;,*&.", "::", "->"])
        damaged[f"k{number}.cu"] = "".join(tokens[: chance.randint(len(tokens) // 2, len(tokens))])
    empty.add(
        {path: text.encode() for path, text in damaged.items()} | {"k.cpp": NEW.replace("16", "4")}
    )
    assert len(found(empty, "--min=2.1", "--min=cuda=11.8", "--jobs=1")) > 10


@pytest.mark.parametrize(
    ("name", "code", "text"),
    [
        ("c10::utils::get_env", 0, "  in torch 2.6 to 2.16\n  not in 1.13 to 2.5\n"),
        ("cudaDeviceProp.clockRate", 0, "  in cuda 11.7 to 12.9\n  not in 13.0 to 13.5\n"),
        ("cuda_fp4.h", 0, "  in cuda 12.8 to 13.5\n"),
        ("cuCtxCreate()", 0, "  11.7 to 12.9: 3\n  13.0 to 13.5: 4\n"),
        ("deleteNode", 0, "  torch::autograd::deleteNode  1.13 to 2.12\n"),
        ("at::deleteNode", 1, "in no release of the index\n\nElsewhere\n  torch::autograd::"),
        ("at::", 1, "in no release of the index"),
    ],
)
def test_api(empty: Repo, name: str, code: int, text: str) -> None:
    result = empty.run("api", name)
    assert (result.code, text in result.out) == (code, True), result.out
