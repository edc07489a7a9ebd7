"""The other places that still name a dropped release."""

import pytest

from compat_lint.config import subjects
from compat_lint.index.releases import DroppedReleases
from tests.harness import Repo

FLOORS = {"torch": (2, 13), "cuda": (12, 4), "python": (3, 10)}


def dropped(text: str, **floors: tuple[int, ...]) -> str:
    known = subjects.load({}, "")
    searches = (DroppedReleases(known[name], floor) for name, floor in (floors or FLOORS).items())
    return ", ".join(name for s in searches for _, name in sorted(set(s.in_text(text.lower()))))


def mentions(repo: Repo, *args: str) -> list[tuple[str, int, str]]:
    left = repo.json("prune", "--min", "torch=2.13", *args)["leftovers"]
    return [(e["path"], e["line"], e["message"]) for e in left if e["kind"] == "mention"]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("pip install torch==2.11.0+cu118 numpy==1.26", "torch 2.11.0, cuda 11.8"),
        ("Needs **PyTorch** 2.11, 2.12 or 2.13.", "torch 2.11, torch 2.12"),
        ("PyTorch versions before v2.1, and PyTorch 1.x", "torch 2.1, torch 1"),
        ("需要PyTorch版本：2.1或更高", "torch 2.1"),
        ("FROM pytorch/pytorch:2.1.0-cuda11.8-cudnn8-devel", "torch 2.1.0, cuda 11.8"),
        ("* [PyTorch](https://pytorch.org/get-started/) 2.4+", "torch 2.4"),
        ("The minimum CUDA Toolkit version that we support is **11.8**.", "cuda 11.8"),
        ("with CUDA Toolkit versions as old as **11.8**.", "cuda 11.8"),
        ('cuda_version:\n  ["11.8.0", "12.1.1", "12.4.1"]\n', "cuda 11.8.0, cuda 12.1.1"),
        ("ARG TORCH_VERSION=2.4", "torch 2.4"),
        ('MIN_TORCH = "2.4"', "torch 2.4"),
        ("pytorch-version: ['2.13', '2.9']", "torch 2.9"),
        ("torch:\n  - '2.13'\n  # old\n  - 2.9.1  # a\nother:\n  - 2.1\n", "torch 2.9.1"),
        ("  torch:\r\n  - 2.9\r\n  other:\r\n  - 2.1\r\n", "torch 2.9"),
        ('"torch": [\n  "2.8", "2.9"\n],\n"b": [\n  "2.1"\n]', "torch 2.8, torch 2.9"),
        ("cuda-version:\n  required: true\n  default: '11.8'\n", "cuda 11.8"),
        ("env: py39-torch211-cu121", "torch 2.11, cuda 12.1, python 3.9"),
        ("CUDA 11 or CUDA Toolkit 12.1", "cuda 11, cuda 12.1"),
    ],
)
def test_a_release_that_follows_its_subject_is_found(text: str, names: str) -> None:
    assert dropped(text) == names


@pytest.mark.parametrize(
    "text",
    [
        "It is 2.12 times as fast as PyTorch. 2.1 is a number.",
        "torch 2.13, torch 2.13.1, torch213, cu128, cu12, CUDA 12, py310",
        "torchvision==0.16 pytorch-lightning 1.9 open-clip-torch>=2.0 pytorch3d 1.0",
        "torch: 1.5 ms, PyTorch 1.5x, torch 1.05, torch 1.52, CUDA 1.5",
        "y = out_torch * 1.5 + to_torch(1.5) + x.cuda(10.0); t_torch = 1.5",
        "device cuda:10, CUDA capability 7.5, TORCH_CUDA_ARCH_LIST=7.5, kernel.cu:11.2",
        "cuda:\n  sizes:\n    - 10.5\n",
    ],
)
def test_a_number_that_only_looks_alike_is_not(text: str) -> None:
    assert dropped(text) == ""


def test_a_name_that_may_mean_a_supported_release_is_not_dropped() -> None:
    assert dropped("torch 2.1, torch 2.1.0", torch=(2, 1, 1)) == "torch 2.1.0"
    assert dropped("torch211 torch231 torch240", torch=(2, 4)) == "torch 2.3.1"


def test_only_the_projects_own_present_text_is_searched(empty: Repo) -> None:
    text = "torch 2.1\n"
    quiet = ("CHANGELOG.md", "docs/release_notes/1.md", "out/a", "gen/a", "build/a", "old/a")
    empty.add(
        {
            **dict.fromkeys(quiet, text),
            ".gitignore": "out\n",
            "compat-lint.toml": 'exclude = ["gen/**"]\n',
            "old/compat-lint.toml": "",
            "a.bin": f"\0{text}",
            "huge.txt": text + "\n" * 1_000_000,
            "README.md": f"\ufeff# A\r\n## News\r\n{text}### 2023\n{text}## Use\nPyTorch 2.1+\n",
            "history.py": f"# {text}",
            "ci/torch_2_1/a.sh": "",
            "ci/torch_2_1/b.sh": "",
        }
    )
    assert mentions(empty) == [
        ("README.md", 7, "still names torch 2.1: PyTorch 2.1+"),
        ("ci/torch_2_1/a.sh", 1, "the name torch_2_1/ has torch 2.1"),
        ("history.py", 1, "still names torch 2.1: # torch 2.1"),
    ]


def test_a_file_gets_five_lines_and_a_count(empty: Repo) -> None:
    found = mentions(empty.add({"a.sh": "torch 2.1 and torch 2.2\n" * 20}))
    assert [line for _, line, _ in found] == [1, 2, 3, 4, 5, 6]
    assert found[-1][2] == "this line and 14 more below it name dropped releases too"


def test_lines_are_those_of_the_files_as_they_are_left(empty: Repo) -> None:
    dead = "import torch\nif torch.__version__ < '2.4':\n    print('torch 2.3')\n"
    files = {"a.py": dead + "print(torch)  # torch 2.2\n", "requirements.txt": "torch==2.1\n"}
    assert [found[:2] for found in mentions(empty.add(files))] == [("a.py", 4)]
    assert [found[:2] for found in mentions(empty, "--write")] == [("a.py", 2)]
