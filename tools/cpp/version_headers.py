"""List the headers that are sure to define a version macro:  python -m tools.cpp.version_headers

g++ preprocesses each header alone, in every release of releases.toml that has it. A header that
cannot be found counts as empty. That keeps out the standard library, and can only shorten a list.
"""

import json
import re
import subprocess
import sysconfig
from collections.abc import Iterator
from pathlib import Path

from compat_lint.config import subjects
from compat_lint.prove.cpp.version_headers import SURE_HEADERS
from tools.cpp.wheels import RELEASES, headers_under, include_paths, roots_of

# The headers that projects include, by the subject whose wheel has them.
TRIED = {
    "torch": (
        r"(torch|torch/csrc/stable|c10/cuda|ATen/cuda|ATen/cudnn|pybind11)/\w+\.(h|cuh)"
        r"|torch/(headeronly/version|csrc/python_headers|csrc/utils/pybind|csrc/cuda/nccl)\.h"
    ),
    "cuda": r"(cuda\w*|cooperative_groups|mma)\.h",
    "cublas": r"cublas\w*\.h",
    "cudnn": r"cudnn[a-z_]*\.h",
    "nccl": r"nccl\.h",
}
# No wheel has the headers of ROCm, so only those that define a macro themselves are listed.
_ROCM = {"ROCM_VERSION_MAJOR", "ROCM_VERSION_MINOR", "ROCM_VERSION_PATCH"}
NOT_TRIED = {
    "hip/hip_version.h": {"HIP_VERSION", "HIP_VERSION_MAJOR", "HIP_VERSION_MINOR"},
    "rocm-core/rocm_version.h": _ROCM,
    "rocm_version.h": _ROCM,
}
PYTHON = Path(sysconfig.get_path("include"))
SUBJECTS = subjects.load({}, "")
MACROS = {macro for subject in SUBJECTS.values() for macro in subject.cpp}


def defined_by(header: str, paths: list[Path]) -> set[str]:
    options = ["-std=c++20", "-nostdinc", "-dM", "-M", "-MG", "-MF", "/dev/null"]
    command = ["g++", *options, *(f"-I{path}" for path in paths), "-x", "c++", "-"]
    # An #error does not stop it, and is no failure here: no project can include that header.
    result = subprocess.run(command, input=f"#include <{header}>", capture_output=True, text=True)
    return MACROS.intersection(re.findall(r"(?m)^#define (\w+)", result.stdout))


def builds(subject: str) -> Iterator[tuple[str, list[Path]]]:
    """Each release beside the oldest of the other subjects, and the newest beside the newest."""
    versions = list(RELEASES[subject])
    others = [name for name in RELEASES if name not in (subject, "torch")]
    for version, age in [(versions[-1], -1), *((version, 0) for version in reversed(versions))]:
        beside = (path for name in others for path in include_paths(name, [*RELEASES[name]][age]))
        yield version, [*include_paths(subject, version), *beside, PYTHON]


def sure_in(subject: str) -> dict[str, set[str]]:
    own = {
        macro for name, each in SUBJECTS.items() if name.startswith(subject) for macro in each.cpp
    }
    sure: dict[str, set[str]] = {}
    for version, paths in builds(subject):
        headers = headers_under(roots_of(RELEASES[subject][version][0]))
        found = {
            header: defined_by(header, paths)
            for header in headers
            if re.fullmatch(TRIED[subject], header) and sure.get(header) != set()
        }
        too_new = own.difference(*found.values())  # for this release, whatever is included
        for header, macros in found.items():
            sure[header] = sure.get(header, macros) & (macros | too_new)
        print(f"{subject} {version}: {len(found)} headers", flush=True)
    return sure


def main() -> None:
    sure = NOT_TRIED | {name: defined_by(name, [PYTHON]) for name in ("Python.h", "patchlevel.h")}
    for subject in TRIED:
        sure |= sure_in(subject)
    lines = [
        "# The version macros that a header defines in every release that has it.",
        "# Made by `python -m tools.cpp.version_headers`.",
        *(f'"{name}" = {json.dumps(sorted(sure[name]))}' for name in sorted(sure) if sure[name]),
    ]
    SURE_HEADERS.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
