"""A Python package with one version check, as a draft that a hazard can change.

`flags$.py` defines the check, `ops$.py` branches on it, and `main.py` calls that code and logs.
"""

import random
import re

from tests.generate.program import NEW_RELEASES, OLD_RELEASES, indented

# A module gets each of these lines if it has the pattern.
PREAMBLE = (
    (r"\bcontextlib\.", "import contextlib"),
    (r"\bfunctools\.", "import functools"),
    (r"\bmock\.", "from unittest import mock"),
    (r"\bprobe\.", "import probe"),
    (r"\btorch\.", "import torch"),
    (r"\bVersion\(", "from packaging.version import Version"),
    (r"\blog\(", "from probe import log"),
)
# The tool takes twice as long over the second.
VERSIONS = (
    *["Version(torch.__version__).release[:2]"] * 4,
    'tuple(map(int, torch.__version__.split(".")[:2]))',
)
# How `ops$.py` imports the check, and what it then calls it.
ROUTES = (
    ("from .flags$ import {name}", "{name}"),
    ("from p$.flags$ import {name}", "{name}"),
    ("from .flags$ import {name} as alias$", "alias$"),
    ("from . import flags$", "flags$.{name}"),
    ("import p$.flags$ as compat$", "compat$.{name}"),
    ("import p$.flags$", "p$.flags$.{name}"),
    ("from .flags$ import *", "{name}"),
    ("from . import {name}", "{name}"),
    ("from .exports$ import renamed$", "renamed$"),
)
BRANCHES = (
    'if {test}:\n    log("yes")\nelse:\n    log("no")',
    'if {test}:\n    log("yes")',
    'if {test}:\n    return "early"',
    'if n > 1:\n    log("large")\nelif {test}:\n    log("yes")\nelse:\n    log("no")',
    'if {test}:\n    n += 1\nelif n:\n    return "other"',
    'log("yes" if {test} else "no")',
    'if n and {test}:\n    log("both")',
    'if {test} or n:\n    log("either")',
    "for i in range(2):\n    if {test}:\n        continue\n    log(i)",
    'chosen = {test}\nif chosen:\n    log("yes")',
)


class Package:
    """Each attribute that is text or a list of it is source code, with `$` for the seed."""

    def __init__(self, seed: int, *, is_settled: bool) -> None:
        self.random = random.Random(seed)
        self.choose = self.random.choice
        self.releases = OLD_RELEASES if is_settled else OLD_RELEASES * 3 + NEW_RELEASES
        self.holds = self.random.random() < 0.7  # the check's value, if the floor settles it
        self.modules: dict[str, str] = {}  # besides the three above

        self.name = ""
        self.arguments = ""  # with their parentheses, if the check is a function
        self.definition = ""
        self.define_plainly()

        self.route = self.choose(ROUTES)
        self.imports: list[str] = []  # of `ops$.py`, after that of the check
        self.branch = self.choose(BRANCHES)  # the body of `run$`, where `{test}` is the check
        self.guard = ""  # a handler in `run$`, where an indented `{branch}` is that body
        self.before: list[str] = []  # what `main.py` does before it imports `ops$.py`
        self.setup: list[str] = []  # and after that
        self.call = "log(ops$.run$(0))\nlog(ops$.run$(1))"
        self.tolerated = ""  # an error that `main.py` catches, wherever it is raised

    @property
    def operator(self) -> str:
        return ">=" if self.holds else "<"

    @property
    def reference(self) -> str:
        """The check's name in `ops$.py`."""
        return self.route[1].format(name=self.name)

    def test(self, value: bool) -> str:
        """A use of the check, for `branch`, that has this value on every supported release."""
        return "{test}" if value == self.holds else "not {test}"

    def comparison(self) -> str:
        (major, minor), operator = self.choose(self.releases), self.operator
        return self.choose(
            (
                f"V$ {operator} ({major}, {minor})",
                *[f"torch.__version__ {operator} ({major}, {minor})"] * 2,
                *[f'torch.__version__ {operator} "{major}.{minor}"'] * 3,
                f'Version(torch.__version__) {operator} Version("{major}.{minor}")',
            )
        )

    def define_flag(self, text: str) -> None:
        """`{name}` in the text is the flag."""
        self.name, self.arguments = self.choose(("NEW$", "HAS_FUSED$", "_NEW$")), ""
        self.definition = text.replace("{name}", self.name)

    def define_helper(self, body: str, above: str = "") -> None:
        self.name, self.arguments = self.choose(("is_new$", "can_fuse$", "_is_new$")), "()"
        self.definition = f"{above}\ndef {self.name}():\n{indented(body)}".lstrip()

    def define_either(self, value: str, above: str = "") -> None:
        if self.random.random() < 0.5:
            self.define_flag(f"{above}\n{{name}} = {value}".lstrip())
        else:
            self.define_helper(f"return {value}", above)

    def define_plainly(self) -> None:
        """One of the ways to write a check that a floor can settle with no doubt."""
        roll, release, operator = self.random.random(), self.choose(self.releases), self.operator
        if roll < 0.7:
            self.define_either(self.comparison())
        elif roll < 0.8:
            cache = self.choose(("@functools.cache", "@functools.lru_cache(maxsize=None)"))
            self.define_helper(f"return {self.comparison()}", cache)
        elif roll < 0.86:
            self.define_either(f"V$ {operator} BOUND$", f"BOUND$ = {release}")
        elif roll < 0.92:
            self.define_either(f'V$ {operator} NEEDS$["fp8"]', f'NEEDS$ = {{"fp8": {release}}}')
        else:
            self.name, self.arguments = "compare$", str(release)
            self.definition = (
                f"def compare$(major, minor):\n    return V$ {operator} (major, minor)"
            )

    def files(self) -> dict[str, str]:
        line, reference = (part.format(name=self.name) for part in self.route)
        modules = {"__init__": "", "flags$": self.definition, **self.modules}
        if re.search(r"\bV\$", self.definition):
            modules["flags$"] = f"V$ = {self.choose(VERSIONS)}\n{self.definition}"
        if line.endswith("*") and self.name.startswith("_"):
            modules["flags$"] += f'\n__all__ = ["{self.name}"]'
        elif line == f"from . import {self.name}" and self.tolerated:
            line = f"from .flags$ import {self.name}"  # the package itself must always load
        elif line == f"from . import {self.name}":
            modules["__init__"] += f"\nfrom .flags$ import {self.name}"
        elif "exports$" in line:
            modules["exports$"] = f"from .flags$ import {self.name} as renamed$"
        body = self.branch.replace("{test}", reference + self.arguments)
        if self.guard:
            body = self.guard.replace(indented("{branch}"), indented(body))
        run = f"def run$(n):\n{indented(body)}\n    return n"
        modules["ops$"] = "\n".join([line, *self.imports, run])
        main = "\n".join([*self.before, "from p$ import ops$", *self.setup, self.call])
        if self.tolerated:
            main = f'try:\n{indented(main)}\nexcept {self.tolerated}:\n    log("fallback")'
        modules["main"] = main
        return {f"{name}.py": _complete(text) for name, text in modules.items()}


def _complete(text: str) -> str:
    lines = [line for pattern, line in PREAMBLE if re.search(pattern, text)]
    return "\n".join([*lines, text, ""]).lstrip() if text else ""
