"""Programs that check `engine`, a package with no table of its own, which may be missing.

Each combines a way to read the version, an answer for a missing package, and a handler.
"""

import random

from tests.generate.program import Program, indented, numbered

HEAD = """\
import importlib
import importlib.util
from importlib import metadata
from packaging.version import Version
"""
# Statements that set `found`, or raise ImportError.
READS = (
    "import engine\nfound = engine.__version__",
    "from engine import __version__ as found",
    'found = metadata.version("engine")',
    'found = importlib.import_module("engine").__version__',
)
COMPARISONS = (
    "Version(found) {op} Version(bound)",
    "Version(Version(found).base_version) {op} Version(bound)",
    'tuple(map(int, found.split(".")[:2])) {op} tuple(map(int, bound.split(".")))',
)
# The helper's body, and whether it can raise without the package.
HELPERS = (
    ("{read}\nreturn {test}", True),
    ("try:\n{indented}\nexcept ImportError:\n    return {answer}\nreturn {test}", False),
    ("try:\n{indented}\n    return {test}\nexcept Exception:\n    return {answer}", False),
    ("try:\n{indented}\nexcept KeyError:\n    return {answer}\nreturn {test}", True),
    ('try:\n{indented}\nexcept ImportError:\n    found = "0.0"\nreturn {test}', False),
    ('try:\n{indented}\nexcept ImportError:\n    found = "N/A"\nreturn {test}', True),
    ("try:\n{indented}\nexcept ImportError:\n    found = None\nreturn {test}", True),
    (
        'if importlib.util.find_spec("engine") is None:\n    return {answer}\n'
        "{read}\nreturn {test}",
        False,
    ),
    (
        "try:\n{indented}\nexcept ImportError:\n    found = None\n"
        "return found is not None and {test}",
        False,
    ),
)
USES = (
    'def run$():\n    return "yes" if check$("{bound}") else "no"',
    'def run$():\n    if not check$("{bound}"):\n        return "no"\n    return "yes"',
    'def _pick$():\n    return 1 if check$("{bound}") else 2\ndef run$():\n    return _pick$() + 1',
    'FLAG$ = check$("{bound}")\ndef run$():\n    return "yes" if FLAG$ else "no"',
)
MAIN = "from p$ import ops$\nlog(ops$.run$())"


def program(seed: int) -> Program:
    choose = random.Random(seed).choice
    read, (body, can_raise) = choose(READS), choose(HELPERS)
    operator = choose(("<", "<", ">="))
    answer = choose((operator == ">=", operator == ">=", operator == "<"))
    test = choose(COMPARISONS).format(op=operator)
    body = body.format(read=read, indented=indented(read), test=test, answer=answer)
    use = choose(USES).format(bound=choose(("1.4", "2.0", "2.9")))
    main = MAIN
    if can_raise:
        main = f'try:\n{indented(MAIN)}\nexcept Exception:\n    log("fallback")'
    files = {
        "__init__.py": "",
        "flags$.py": f"{HEAD}def check$(bound):\n{indented(body)}\n",
        "ops$.py": f"from p$.flags$ import check$\n{use}\n",
        "main.py": f"from probe import log\n{main}\n",
    }
    is_settled = not can_raise and answer == (operator == ">=")
    has_default = 'found = "0.0"' in body or ("is not None and" in body and operator == ">=")
    return numbered(seed, files, () if is_settled and not has_default else ("missing-package",))
