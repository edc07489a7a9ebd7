"""Hold the index against real installs of torch:  python -m benchmarks.releases PYTHON...

Each PYTHON has one release. It is asked for a sample of the names that published libraries use.
"""

import json
import random
import subprocess
import sys
from collections import Counter
from contextlib import suppress

from compat_lint import versions
from compat_lint.config.settings import Settings
from compat_lint.errors import UnreadableError
from compat_lint.limits import allow_deep_recursion
from compat_lint.verify.api.lookup import Api
from compat_lint.verify.api.names import prefixes
from compat_lint.verify.summaries import read
from compat_lint.workspace.files import list_files
from compat_lint.workspace.texts import Workspace
from tests.wheels import unzipped

SAMPLE_SIZE = 2000
LIBRARIES = (
    "torch-npu==2.14.0",
    "accelerate==1.16.0",
    "diffusers==0.43.0",
    "kornia==0.9.2",
    "lightning==2.6.6",
    "monai==1.6.2",
    "torchao==0.18.0",
    "torchmetrics==1.9.0",
)
# It shares nothing with the index's builder, and imports each name as a user's code would.
ASK = """
import importlib, json, os, sys, warnings
warnings.simplefilter("ignore")
import torch

def exists(name):
    if name[0] == "<":
        roots = ("include", "include/torch/csrc/api/include")
        return any(os.path.exists(f"{torch.__path__[0]}/{root}/{name[1:-1]}") for root in roots)
    module, *members = name.split(".")
    try:
        value = importlib.import_module(module.replace("/", "."))
        for member in members:
            if not hasattr(value, member) and hasattr(value, "__path__"):
                importlib.import_module(f"{value.__name__}.{member}")
                value = sys.modules[f"{value.__name__}.{member}"]
            else:
                value = getattr(value, member)
    except ModuleNotFoundError as error:
        return False if (error.name or "").partition(".")[0] == "torch" else None
    except AttributeError:
        return False
    except Exception:
        return None
    return True

print(json.dumps([torch.__version__, [exists(name) for name in json.load(sys.stdin)]]))
"""


def used_names(api: Api) -> list[str]:
    found: set[str] = set()
    for tree in map(unzipped, LIBRARIES):
        workspace = Workspace(tree, list_files(Settings(tree)))
        for path in (*workspace.paths("python"), *workspace.paths("cpp")):
            with suppress(UnreadableError):
                usage = read(workspace, path, {})
                found.update(use.name for use in usage.uses)
                found.update(name for probe in usage.probes for name in probe.names)
    return sorted(name for name in found if api.covers(name) and not is_on_value(api, name))


def is_on_value(api: Api, name: str) -> bool:
    """An install cannot be asked for `V.graph.sizevars`, which exists only while it compiles."""
    assert api.index
    owners = (api.index.find(each).places for each in prefixes(name)[1:])
    return any(instance for places in owners for _, instance in places)


def main() -> None:
    allow_deep_recursion()
    api = Api("torch")
    names = used_names(api)
    sample = random.Random(0).sample(names, SAMPLE_SIZE)
    print(f"{SAMPLE_SIZE} of {len(names)} names")
    for python in sys.argv[1:]:
        output = subprocess.check_output(
            [python, "-I", "-c", ASK], input=json.dumps(sample).encode()
        )
        version, results = json.loads(output.splitlines()[-1])
        bit = 1 << [v[:2] for v in api.versions].index((versions.parse(version) or ())[:2])
        counts: Counter[tuple[str, str]] = Counter()
        for name, result in zip(sample, results, strict=True):
            answer = api.answer(name)
            said = (
                "present"
                if answer.present & bit
                else "absent"
                if answer.absent & bit
                else "unknown"
            )
            real = {True: "present", False: "absent", None: "not importable"}[result]
            counts[said, real] += 1
            if {said, real} == {"present", "absent"}:
                print(f"  {name} is {real}, and the index says {said}")
        print(version, *(f"{a}/{b}: {n}" for (a, b), n in sorted(counts.items())), sep="\n  ")


if __name__ == "__main__":
    main()
