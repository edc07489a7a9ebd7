"""Python packages whose `_compat` has wrappers, aliases and helpers that a thorough prune removes.

`tick` logs when it is evaluated, so a lost, repeated or reordered argument changes the behaviour.
"""

import random

from tests.generate.program import NEW_RELEASES, OLD_RELEASES, Program, indented, numbered

CORE = """\
from probe import log
log("core loaded")
def call(*args, **kwargs):
    log(("call", args, sorted(kwargs.items())))
    return len(args)
"""
LAZY = CORE.replace("core loaded", "lazy loaded")
HEAD = """\
import torch
from probe import log
from p$ import core$
from p$.core$ import call
"""
SIGNATURES = ("a, b", "a, b=5", "a, *, b=6", "a, b=[]", "a, b=None, *rest, **more")
# These can be inlined at most calls, and the others at few.
FORWARDING = ("return call(a, b)", "return call(a, key=b)", "return core$.call(a, b, 3)")
BODIES = (
    "return call(b, a)",
    "return call(a, a, b)",
    "return call(a)",
    "return call(call(a), b)",
    "return call(call(), a, b)",
    "return call((a, b))",
    "call(a, b)",
    "result = call(a, b)\nreturn result",
    "from p$.lazy$ import call as late\nreturn late(a, b)",
    "from ..lazy$ import call\nreturn call(b, a)",
    "return a",
    "return a.real",
    "pass",
)
OLD_BODIES = ("return _old$(a)", "return TABLE$[0]", 'log("old")')
ARGUMENTS = ("n", "1", "tick(1)", "tick(2)", "n + 1", "-n", "tick(3) if n else 4", "(m := tick(5))")
USES = (
    "log({call})",
    "{call}",
    "x = {call}\nlog(x)",
    "log([{call} for a in range(2)])",
    "log(n and {call})",
    "log((lambda call: {call})(0))",
    "call = 7\nlog(({call}, call))",
    "if n:\n    {call}",
    "if n: {call}",
    "log(list(map({name}, [1], [2])) if 0 else 0)",
)
ROUTES = (
    ("from p$._compat.layer$ import wrap$", "wrap$"),
    ("from ._compat.layer$ import wrap$ as other$", "other$"),
    ("from ._compat import layer$", "layer$.wrap$"),
    ("from ._compat import wrap$", "wrap$"),
    ("import p$._compat.layer$", "p$._compat.layer$.wrap$"),
    ("from ._compat.layer$ import *", "wrap$"),
)
KEYWORDS = (
    'extra = {{"k": {value}}} if {test} else {{}}\n{between}\nlog(core$.call({other}, **extra))',
    'extra = {{}}\nif {test}:\n    extra["k"] = {value}\n{between}\nlog(core$.call(**extra))',
    'extra = {{"k": {value}}} if not {test} else {{}}\n{between}\ncore$.call({other}, **extra)',
    'log(core$.call({other}, **({{"k": {value}}} if {test} else {{}}), j=tick(7)))',
    "log(core$.call(k=tick(7), *([{value}, {other}] if {test} else [])))",
    "log([tick(7), *([] if {test} else [{value}]), *(({other},) if {test} else ())])",
    "held = 0\nif {test}:\n    held = {value}\n{between}\nlog(held)",
    "try:\n    held = 0\n    if {test}:\n        held = 1 // n\nexcept Exception:\n    log(held)",
    "try:\n    {between}\n    return {value}\nfinally:\n    if not {test}:\n        log({other})",
    "unread = {value}\n{between}\nif not {test}:\n    log(unread)",
    "log({value} and {test})",
    "if {value}:\n    if not {test}:\n        log(0)",
)


def _definition(rng: random.Random, test: str) -> str:
    choose = rng.choice
    new, old = indented(choose(FORWARDING * 3 + BODIES)), indented(choose(OLD_BODIES))
    head = f"def wrap$({choose(SIGNATURES)}):"
    return choose(
        (
            *[f"{head}\n" + indented(f"if {test}:\n{new}\nelse:\n{old}")] * 4,
            f"if {test}:\n{indented(f'{head}{chr(10)}{new}')}\nelse:\n    wrap$ = _old$",
            f"if {test}:\n    from p$.lazy$ import call as wrap$\nelse:\n    wrap$ = _old$",
            f"if {test}:\n    from ..core$ import call as wrap$\nelse:\n    wrap$ = _old$",
            f"wrap$ = core$.call if {test} else _old$",
        )
    )


def _use(rng: random.Random, name: str) -> str:
    first, second = rng.choice(ARGUMENTS[:-1]), rng.choice(ARGUMENTS[:-1])
    shapes = f"{first}, b={second}", f"b={first}, a={second}", f"*[{first}], b=2"
    (arguments,) = rng.choices(shapes, (8, 1, 1))
    return rng.choice(USES).format(call=f"{name}({arguments})", name=name)


def program(seed: int) -> Program:
    rng = random.Random(seed)
    test = f"torch.__version__ >= {rng.choice(OLD_RELEASES * 4 + NEW_RELEASES)}"
    line, name = rng.choice(ROUTES)
    helpers = 'TABLE$ = [1]\ndef _old$(*args, **kwargs):\n    log("old")\n'
    local = rng.choice(KEYWORDS).format(
        test=f"({test})",
        value=rng.choice(ARGUMENTS),
        other=rng.choice(ARGUMENTS),
        between=rng.choice(("pass", "n += 1", "log(9)")),
    )
    functions = [_use(rng, name) for _ in range(rng.randint(1, 2))] + [local]
    is_lazy = "*" not in line and "import p$" not in line and rng.random() < 0.3
    ops = "import torch\nfrom probe import log\nfrom p$ import core$\n" + f"{line}\n" * (
        not is_lazy
    )
    ops += "def tick(value):\n    log(value)\n    return value\n"
    for number, body in enumerate(functions):
        lazy = f"{line}\n" * (is_lazy and body is not local)
        ops += f"def run{number}$(n):\n{indented(lazy + body)}\n"
    calls = (f"log(ops$.run{number}$({n}))\n" for number in range(len(functions)) for n in (0, 1))
    # An alias keeps the function that was there, and a wrapper looks it up again.
    patch = 'from p$ import core$\ncore$.call = lambda *a, **k: log("new")\n' * (
        rng.random() < 0.15
    )
    files = {
        "__init__.py": "",
        "core$.py": CORE,
        "lazy$.py": LAZY,
        "_compat/__init__.py": "from .layer$ import wrap$\n" * (line == ROUTES[3][0]),
        "_compat/layer$.py": f"{HEAD}{helpers}{_definition(rng, test)}\n",
        "ops$.py": ops,
        "main.py": 'from probe import log\nfrom p$ import ops$\nlog("start")\n'
        + patch
        + "".join(calls),
    }
    return numbered(seed, files)
