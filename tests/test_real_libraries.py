"""Published libraries, with no settings. The answers are model-labelled from their sources."""

import json
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from tests.harness import Repo
from tests.oracle import macros_for, preprocess
from tests.wheels import unzipped

pytestmark = pytest.mark.integration

NPU = "torch-npu==2.14.0"
IN_COMPAT = {
    "2.14": {"accelerator.py": [13], "distributed.py": [24, 70, 157, 542, 556]},
    "2.15": {"dynamo.py": [27, 43], "inductor.py": [14, 130, 174, 231, 243]},
}
C10D = {("torch_npu/distributed/distributed_c10d.py", line) for line in (270, 298, 341)}
DECOMPOSITION = "torch_npu/_inductor/ascendc/decomposition.py", 223
NEVER_PRUNED = {
    ("torch_npu/op_plugin/meta/_meta_registrations.py", 884),
    ("torch_npu/_inductor/ascendc/common/utils.py", 30),
    ("torch_npu/dynamo/torchair/_utils/cpp_standard.py", 22),
}


def in_compat(threshold: str) -> set[tuple[str, int]]:
    files = IN_COMPAT[threshold].items()
    return {(f"torch_npu/_compat/{name}", line) for name, lines in files for line in lines}


def places(entries: list[dict], **wanted: object) -> set[tuple[str, int]]:
    return {(e["path"], e["line"]) for e in entries if all(e[k] == v for k, v in wanted.items())}


def copy_of(requirement: str, folder: Path) -> Repo:
    return Repo(shutil.copytree(unzipped(requirement), folder / "tree"))


def test_torch_npu_checks_and_findings() -> None:
    npu = Repo(unzipped(NPU))
    checks, findings = npu.json("list")["checks"], npu.json("check")["findings"]
    for threshold in IN_COMPAT:
        assert places(checks, in_compat=True, threshold=threshold, annotated=True) == in_compat(
            threshold
        )
    assert len(places(checks, in_compat=True, language="python")) == 13
    outside = places(findings, rule="check-outside-compat")
    dynamo = outside - C10D - NEVER_PRUNED - {DECOMPOSITION}
    assert len(outside) == 36
    assert Counter(path.split("/")[2] for path, _ in dynamo) == {"npugraph_ex": 12, "torchair": 17}
    assert places(findings, rule="stale-branch") == dynamo | {DECOMPOSITION}
    assert [(f["path"], f["line"], f["rule"]) for f in findings if "_compat/" in f["path"]] == [
        ("torch_npu/_compat/accelerator.py", 8, "missing-can-remove"),
        ("torch_npu/_compat/distributed.py", 63, "malformed-annotation"),
    ]
    assert not [f for f in findings if "_sharded_tensor_patch" in f["path"] or "floor" in f["rule"]]


def test_torch_npu_prune_reports() -> None:
    npu = Repo(unzipped(NPU))
    expected = places(npu.json("check")["findings"], rule="stale-branch")
    for floor, more in (
        ("2.13", set()),
        ("2.14", in_compat("2.14") | C10D),
        ("2.15", in_compat("2.15")),
    ):
        report = npu.json("prune", "--min", floor)
        expected |= more
        simplified = places(report["items"], action="simplify")
        assert places(report["items"], action="remove") | simplified == expected
        assert places(report["items"], action="manual") == NEVER_PRUNED
        assert (("torch_npu/_compat/distributed.py", 157) in simplified) == (floor != "2.13")
    wrappers = [
        left for left in report["leftovers"] if left["kind"] == "wrapper" and left["call_sites"]
    ]
    assert len(wrappers) == 7


def undefined_names(repo: Repo) -> Counter[tuple[str, str]]:
    flags = ["--isolated", "--no-cache", "--select", "F821,F822,F823", "--output-format", "json"]
    command = [sys.executable, "-m", "ruff", "check", *flags]
    result = subprocess.run(command, cwd=repo.root, capture_output=True, check=False)
    return Counter((found["filename"], found["message"]) for found in json.loads(result.stdout))


@pytest.mark.parametrize(
    ("requirement", "floor"),
    [
        (NPU, "2.15"),
        ("diffusers==0.43.0", "2.13"),
        ("monai==1.6.2", "2.13"),
        ("torchmetrics==1.9.0", "2.13"),
    ],
)
def test_write_leaves_no_new_undefined_name(tmp_path: Path, requirement: str, floor: str) -> None:
    repo = copy_of(requirement, tmp_path)
    if "torchmetrics" in requirement:
        repo.add(
            {
                "compat-lint.toml": (
                    'helpers = { "lightning_utilities.core.imports.RequirementCache" = "torch" }'
                )
            }
        )
    before = undefined_names(repo)
    # Its helper raises under USE_TORCH=0, which a plain prune must keep.
    flags = ["--thorough"] if "diffusers" in requirement else []
    result = repo.run("prune", "--min", floor, "--write", *flags)
    assert re.search(r"Changed [1-9]", result.err)
    assert not undefined_names(repo) - before
    assert not places(repo.json("list")["checks"], in_compat=True, language="python")


def test_diffusers_as_a_new_user(tmp_path: Path) -> None:
    repo, dispatch = (
        copy_of("diffusers==0.43.0", tmp_path),
        "diffusers/models/attention_dispatch.py",
    )
    assert {(72, "torch", "2.5"), (79, "torch", "2.9"), (577, "torch", "2.5")} <= set(
        repo.checks(dispatch)
    )
    assert {(72, "manual"), (143, "remove"), (577, "manual")} <= set(
        repo.actions(dispatch, "--min", "2.13")
    )
    steps = (["init"], ["check"], ["check", "--update-baseline"], ["check"])
    assert [repo.run(*step).code for step in steps] == [0, 1, 0, 0]
    repo.add(
        {
            "diffusers/leak.py": (
                'from .utils import is_torch_version\nif is_torch_version(">=", "2.14"): pass\n'
            )
        }
    )
    assert repo.findings() == [("diffusers/leak.py", 2, "check-outside-compat")]


def test_torchmetrics() -> None:
    listed = Repo(unzipped("torchmetrics==1.9.0")).json("list")["checks"]
    checks = [check for check in listed if check["on"]]
    flags = [
        (c["line"], c["threshold"]) for c in checks if c["path"].endswith("utilities/imports.py")
    ]
    assert flags == [(22, "2.1"), (23, "2.2"), (24, "2.3"), (25, "2.5"), (26, "2.6")]
    assert len({check["path"] for check in checks}) == 1 + 4


def test_monai() -> None:
    monai = Repo(unzipped("monai==1.6.2"))
    assert monai.checks("monai/networks/utils.py") == [(728, "torch", "2.9")]
    assert (617, "torch", None) in monai.checks("monai/utils/module.py")
    assert monai.actions("monai/utils/module.py", "--min", "torch=2.13") == []


def test_paddlenlp() -> None:
    paddlenlp, llama = (
        Repo(unzipped("paddlenlp==2.8.1")),
        "paddlenlp/transformers/llama/modeling.py",
    )
    assert paddlenlp.findings(llama, "--select", "lossy-comparison") == [
        (llama, n, "lossy-comparison") for n in (222, 987, 1045)
    ]
    assert {action for _, action in paddlenlp.actions(llama, "--min", "paddle=3.0")} == {"manual"}


@pytest.mark.large
def test_torch() -> None:
    torch = Repo(unzipped("torch==2.13.0"))
    assert (16, "cuda", "12.4") in torch.checks("torch/include/ATen/cuda/CUDAGraph.h")
    assert torch.findings("--select", "unreadable-file,split-comparison") == []


def skeleton(text: str) -> str:
    """A file for the preprocessor alone: its headers are not there, nor is what they define."""
    text = re.sub(r"\\\r?\n", " ", text.replace("__LINE__", "line"))
    text = re.sub(r"(?m)^\s*#\s*(include|pragma)\b", "", text)
    call = re.compile(r"\b(?!(?:defined|if|elif|and|or|not)\b)\w+\s*\((?:[^()]|\([^()]*\))*\)")
    return re.sub(r"(?m)^\s*#\s*(el)?if\b.*", lambda line: call.sub("0", line[0]), text)


@pytest.mark.large
def test_flashinfer(tmp_path: Path) -> None:
    original = Repo(unzipped("flashinfer-python==0.7.8"))
    found = [
        (Path(path).name, line)
        for path, line, _ in original.findings("--select", "split-comparison")
    ]
    assert found == [("nvrtc_cutlass.cuh", 32), ("fp8_blockscale_tma_utils.cuh", 64)]
    repo = copy_of("flashinfer-python==0.7.8", tmp_path)
    items = repo.json("prune", "--min", "cuda=12.8", "--write")["items"]
    changed = {
        i["path"]
        for i in items
        if i["action"] in ("remove", "simplify") and not i["path"].endswith(".py")
    }
    machines = [{}, {"__CUDA_ARCH__": 900}, {"__CUDA_ARCH__": 1000, "__CUDACC__": 1}]
    states = [
        macros_for((2, 13), cuda, False) | machine
        for cuda in ("12.8", "13.0", "13.2", None)
        for machine in machines
    ]
    assert changed
    for path in changed:
        assert preprocess(skeleton(repo.read(path)), states) == preprocess(
            skeleton(original.read(path)), states
        ), path
