"""Write rules/submodules.toml: the submodules that importing their package does not load.

    python -m tools.list_submodules PYTHON...

Each PYTHON is an interpreter with a release of torch. A name is listed if it is so in any of them.
"""

import argparse
import json
import os
import pkgutil
import re
import subprocess
import sys
import textwrap
from importlib import import_module
from pathlib import Path

TARGET = Path(__file__).parent.parent / "rules" / "submodules.toml"
NOT_LIBRARIES = (
    "test", "idlelib", "lib2to3", "turtledemo", "encodings", "ensurepip", "pydoc_data", "distutils",
    "tkinter", "curses", "antigravity", "this", "msilib",
)  # fmt: skip
REGISTERS = re.compile(r"""Library\(\s*["'](\w+)["'],\s*["'](?:DEF|FRAG)|_op\(\s*f?["'](\w+)::""")
HEADINGS = {
    "standard-library": "These work after `import package` only if other code has imported them.",
    "torch": "Likewise.",
    "on-demand": "`import torch` does not load these either, but naming them does.",
    "operators": "The namespaces of `torch.ops` that only such a submodule registers.",
}


def not_loaded(package: str) -> list[str]:
    """The children of a package, and of the subpackages that it has loaded."""
    import_module(package)
    loaded = set(sys.modules)
    packages = [name for name in loaded if f"{name}.".startswith(f"{package}.")]
    paths = {name: vars(sys.modules[name]).get("__path__") for name in packages}
    children = (
        f"{name}.{child.name}"
        for name, path in paths.items()
        if isinstance(path, list)
        for child in pkgutil.iter_modules(path)
    )
    return [name for name in children if name not in loaded and "__main__" not in name]


def survey(package: str) -> dict[str, list[str]]:
    """It runs in a process of its own for each package, since importing cannot be undone."""
    names = not_loaded(package)
    if not package.startswith("torch"):
        return {"standard-library": [name for name in names if "._" not in name]}
    if package != "torch":
        return {"torch": names}
    torch = sys.modules["torch"]
    namespaces = {
        "".join(found)
        for file in Path(torch.__path__[0]).rglob("*.py")
        if "testing" not in file.parts
        for found in REGISTERS.findall(re.sub(r">>>.*", "", file.read_text(encoding="utf-8")))
    }
    registered = {name.partition(":")[0] for name in torch._C._dispatch_get_all_op_names()}
    on_demand = [name for name in names if name.count(".") == 1 and hasattr(torch, name[6:])]
    return {
        "torch": [name for name in names if name not in on_demand],
        "on-demand": on_demand,
        "operators": [name for name in namespaces - registered if "my" not in name],
    }


def ask(python: str, package: str) -> dict[str, list[str]]:
    code = f"import runpy; print(runpy.run_path({__file__!r})['answer']({package!r}))"
    if not package.startswith("torch"):  # this file's own imports would hide what it loads
        code = (
            f"import sys, {package}; before = dict(sys.modules); import runpy; "
            f"tool = runpy.run_path({__file__!r}); "
            f"[sys.modules.pop(n) for n in list(sys.modules) if n.startswith('{package}.') "
            f"and n not in before]; print(tool['answer']({package!r}))"
        )
    options = ["-I", "-W", "ignore"] if package.startswith("torch") else ["-I", "-S"]
    output = subprocess.check_output([python, *options, "-c", code], text=True)
    return json.loads(output.splitlines()[-1])


def answer(package: str) -> str:
    return json.dumps(survey(package))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pythons", nargs="+", metavar="PYTHON")
    library = os.path.dirname(os.__file__)
    standard = [
        each.name
        for each in pkgutil.iter_modules([library])
        if each.ispkg and each.name[0] != "_" and each.name not in NOT_LIBRARIES
    ]
    lists: dict[str, set[str]] = {key: set() for key in HEADINGS}
    for python in parser.parse_args().pythons:
        queue = ["torch", *standard]
        for package in queue:
            found = ask(python, package)
            queue += found.get("on-demand", ())
            for key, names in found.items():
                lists[key].update(names)
    lines = ["# Written by tools/list_submodules.py."]
    for key, names in lists.items():
        text = " ".join(f'"{name}",' for name in sorted(names))
        wrapped = textwrap.wrap(text, 100, initial_indent="    ", subsequent_indent="    ")
        lines += ["", f"# {HEADINGS[key]}", f"{key} = [", *wrapped, "]"]
    TARGET.write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
