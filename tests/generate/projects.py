"""Python packages of several files, some with code that makes a settled check unsafe to remove.

Each hazard is a function that changes the draft. `probe` is a package from outside the project:
`probe.flag` is true in some runs and false in others.
"""

import random
from collections.abc import Callable

from tests.generate.package import Package
from tests.generate.program import OLD_RELEASES, Program, indented, numbered

HAZARD_SHARE = 0.4


def _sometimes(package: Package, code: str) -> str:
    return package.choose((code, f"if probe.flag:\n{indented(code)}"))


def _handled(package: Package, code: str, error: str) -> str:
    return package.choose(
        (
            f'try:\n{indented(code)}\nexcept {error}:\n    log("handled")',
            f'try:\n{indented(code)}\nexcept Exception:\n    log("handled")',
            f"with contextlib.suppress({error}):\n{indented(code)}",
        )
    )


def _handle_in_a_caller(package: Package, error: str) -> None:
    if package.random.random() < 0.5:
        package.guard = _handled(package, "{branch}", error)
    else:
        package.call = _handled(package, package.call, error)


def container(package: Package) -> None:
    """The bound is in a container that is changed directly, through an alias or by a callee."""
    old, operator = package.choose(OLD_RELEASES), package.operator
    member = "not in" if package.holds else "in"
    value, test, changes = package.choose(
        (
            (
                f'{{"fp8": {old}}}',
                f'V$ {operator} BOUNDS$["fp8"]',
                ('{}["fp8"] = (2, 15)', "{}.update(fp8=(2, 15))"),
            ),
            (f"[{old}]", f"V$ {operator} BOUNDS$[-1]", ("{}.append((2, 15))", "{} += [(3, 0)]")),
            (f"{{{old}}}", f"V$ {member} BOUNDS$", ("{}.add((2, 13))", "{}.update([(2, 14)])")),
            (
                f'{{"fp8": [{old}]}}',
                f'V$ {operator} BOUNDS$["fp8"][0]',
                ('{}["fp8"].insert(0, (3, 0))', '{}.get("fp8")[0] = (2, 15)'),
            ),
        )
    )
    change = package.choose(changes).format
    code = package.choose(
        (
            change("BOUNDS$"),
            f"table$ = BOUNDS$\n{change('table$')}",
            f"def adjust$(table):\n    {change('table')}\nadjust$(BOUNDS$)",
            f"def adjust$(table=BOUNDS$):\n    {change('table')}\nadjust$()",
            f"def bounds$():\n    return BOUNDS$\ntable$ = bounds$()\n{change('table$')}",
            f"for table$ in [BOUNDS$]:\n    {change('table$')}",
        )
    )
    if package.random.random() < 0.5:
        package.define_either(test, f"BOUNDS$ = {value}\n{_sometimes(package, code)}")
    else:
        package.define_helper(f"return {test}", f"BOUNDS$ = {value}")
        package.setup += ["from p$.flags$ import BOUNDS$", _sometimes(package, code)]


def switch(package: Package) -> None:
    """The check also reads an option, whose value in the source is only its default."""
    default = "force_eager$ = False"
    setter = "def go_eager$():\n    global force_eager$\n    force_eager$ = True"
    configure = (
        "def configure$(**options):\n"
        "    for key, value in options.items():\n"
        "        setattr(config$, key, value)\n"
        "configure$(force_eager$=True)"
    )
    placeholder = (
        "from typing import TYPE_CHECKING\n"
        "if TYPE_CHECKING:\n"
        "    force_eager$: bool = False\n"
        "def __getattr__(name):\n"
        '    if name.startswith("force"):\n'
        "        return probe.flag\n"
        "    raise AttributeError(name)"
    )
    package.modules["config$"], turn_on = package.choose(
        (
            (default, "config$.force_eager$ = True"),
            (default, configure),
            (default, "probe.turn_on_options(config$)"),
            (f"{default}\n{setter}", "config$.go_eager$()"),
            (placeholder, "pass"),
        )
    )
    joint = "and not" if package.holds else "or"
    test = f"{package.comparison()} {joint} config$.force_eager$"
    package.define_either(test, "from . import config$")
    package.before += ["from p$ import config$", _sometimes(package, turn_on)]


def decorator(package: Package) -> None:
    """The helper has a decorator of the project's own, which may be named like a harmless one."""
    name = package.choose(("cache", "cache", "lru_cache", "traced$"))
    wrapper = package.choose(
        (
            "return lambda: function() != probe.flag",
            'def wrapper():\n    log("called")\n    return function()\nreturn wrapper',
            "@functools.wraps(function)\ndef wrapper():\n    return not function()\nreturn wrapper",
        )
    )
    definition = f"def {name}(function):\n{indented(wrapper)}"
    above = package.choose(
        (
            f"{definition}\n@{name}",
            f"from .tools$ import {name}\n@{name}",
            f"from . import tools$\n@tools$.{name}",
            f"from .tools$ import {name}\n@functools.cache\n@{name}",
        )
    )
    if "tools$" in above:
        package.modules["tools$"] = definition
    package.define_helper(f"return {package.comparison()}", above)


def handler(package: Package) -> None:
    """Something fails on the way to the comparison, and the failure is handled."""
    test, fallback = package.comparison(), not package.holds
    risk, error = package.choose(
        (
            ("torch.ops.fused", "AttributeError"),
            ("import extra_kernels", "ImportError"),
            ("probe.require()", "RuntimeError"),
        )
    )
    form = package.choose(("helper", "helper", "flag", "caller", "caller"))
    if form == "helper":
        bodies = (
            f"try:\n    {risk}\nexcept {error}:\n    return {fallback}\nreturn {test}",
            f"try:\n    {risk}\n    return {test}\nexcept {error}:\n    return {fallback}",
            f"with contextlib.suppress({error}):\n    {risk}\n    return {test}\nreturn {fallback}",
        )
        package.define_helper(package.choose(bodies))
    elif form == "flag":
        attempt = _handled(package, f"{risk}\n{{name}} = {test}", error)
        package.define_flag(f"{{name}} = {fallback}\n{attempt}")
    else:
        package.define_helper(f"{risk}\nreturn {test}")
        _handle_in_a_caller(package, error)


def absent_package(package: Package) -> None:
    """The check is of triton, which has a floor but is not always installed."""
    bound = f'{package.operator} Version("{package.choose(("2.0", "2.2", "3.0"))}")'
    test, fallback = f"Version(triton.__version__) {bound}", not package.holds
    optional = "try:\n    import triton\nexcept ImportError:\n    triton = None"
    form = package.choose(("caller", "getter", "none", "unchecked", "flag", "module"))
    if form == "caller":
        package.define_helper(f"import triton\nreturn {test}")
        _handle_in_a_caller(package, "ImportError")
    elif form == "getter":
        package.define_helper(
            f"try:\n    return found$() {bound}\nexcept ImportError:\n    return {fallback}",
            "def found$():\n    import triton\n    return Version(triton.__version__)",
        )
    elif form == "none":
        present = "triton is not None and" if package.holds else "triton is None or"
        package.define_either(f"{present} {test}", optional)
    elif form == "unchecked":
        package.define_helper(f"return {test}", optional)
        _handle_in_a_caller(package, "AttributeError")
    elif form == "flag":
        attempt = _handled(package, f"import triton\n{{name}} = {test}", "ImportError")
        package.define_flag(f"{{name}} = {fallback}\n{attempt}")
    else:
        package.define_either(
            f"Version(found$) {bound}", "from triton import __version__ as found$"
        )
        package.tolerated = "ImportError"


def stateful_helper(package: Package) -> None:
    """The helper leaves something behind that other code reads."""
    test = package.comparison()
    above, body = package.choose(
        (
            ("SEEN$ = []", f'SEEN$.append("asked")\nreturn {test}'),
            ("SEEN$ = 0", f"global SEEN$\nSEEN$ += 1\nreturn {test}"),
            ("SEEN$ = None", f"global SEEN$\nif SEEN$ is None:\n    SEEN$ = {test}\nreturn SEEN$"),
            ("SEEN$ = {}", f'return SEEN$.setdefault("new", {test})'),
        )
    )
    package.define_helper(body, above)
    package.call += "\nimport p$.flags$\nlog(p$.flags$.SEEN$)"


def _opposite(package: Package) -> str:
    """A value to bind in place of the check."""
    return "lambda *_: " * bool(package.arguments) + str(not package.holds)


def patch(package: Package) -> None:
    """`main.py` replaces the check, in the module where `ops$.py` looks it up."""
    if "." in package.reference:
        module, name = "flags$", package.name
        package.setup.append("from p$ import flags$")
    else:
        module, name = "ops$", package.reference
    value, call = _opposite(package), package.call
    statements = (
        f"{module}.{name} = {value}",
        f"target$ = {module}\ntarget$.{name} = {value}",
        f'setattr({module}, "{name}", {value})',
        f'for key$ in ["{name}"]:\n    setattr({module}, key$, {value})',
        f'vars({module})["{name}"] = {value}',
        f"{module}.__dict__.update({name}={value})",
        f"def force$(module):\n    module.{name} = {value}\nforce$({module})",
    )
    contexts = (
        f'with mock.patch("p$.{module}.{name}", {value}):',
        f'TARGET$ = "p$.{module}.{name}"\nwith mock.patch(TARGET$, {value}):',
        f'with mock.patch.object({module}, "{name}", {value}):',
        f'with mock.patch.multiple("p$.{module}", {name}={value}):',
    )
    roll = package.random.random()
    if roll < 0.45:
        package.setup.append(_sometimes(package, package.choose(statements)))
    elif roll < 0.85:
        package.call = f"{package.choose(contexts)}\n{indented(call)}\n{call}"
    else:  # before any other module copies it
        package.before += ["from p$ import flags$", f"flags$.{package.name} = {value}"]


def rebinding(package: Package) -> None:
    """A second binding hides the check: a later import, a `global` or a local variable."""
    package.route = package.choose(
        (("from .flags$ import {name}", "{name}"), ("from .flags$ import *", "{name}"))
    )
    name, value = package.name, _opposite(package)
    form = package.choose(("star", "import", "global", "local", "loop"))
    if form == "star":
        package.modules["overrides$"] = f'__all__ = ["{name}"]\n{name} = {value}'
        package.imports.append("from .overrides$ import *")
    elif form == "import":
        package.modules["overrides$"] = f"{name} = {value}"
        package.imports.append(_sometimes(package, f"from .overrides$ import {name}"))
    elif form == "global":
        package.imports.append(f"def disable$():\n    global {name}\n    {name} = {value}")
        package.setup.append(_sometimes(package, "ops$.disable$()"))
    elif form == "local":
        package.branch = (
            "fused = {test}\n"
            "with contextlib.suppress(ValueError):\n"
            "    if n:\n"
            f"        fused = {not package.holds}\n"
            "        raise ValueError\n"
            'log("fused" if fused else "unfused")'
        )
    else:
        package.branch = (
            "fused = {test}\n"
            "for _ in range(2):\n"
            '    log("fused" if fused else "unfused")\n'
            "    fused = not fused"
        )


def reexport(package: Package) -> None:
    """Another module reads a name that the prune leaves unused where it is bound."""
    bound = package.reference.split(".")[0]
    if package.random.random() < 0.4:
        package.modules["lazy$"] = (
            "from . import ops$ as source$\n"
            "def __getattr__(name):\n"
            "    return getattr(source$, name)"
        )
        package.modules["user$"] = f"from . import lazy$\nlog(lazy$.{bound} is None)"
        package.call += "\nimport p$.user$"
        return
    package.call += "\n" + package.choose(
        (
            f"from p$.ops$ import {bound} as again$\nlog(again$ is None)",
            f"log(ops$.{bound} is None)",
            f'log(hasattr(ops$, "{bound}"))',
            f'import p$.flags$\nlog(getattr(p$.flags$, "{package.name}", None) is None)',
            f'import p$.flags$\nlog("{package.name}" in vars(p$.flags$))',
        )
    )


def import_effect(package: Package) -> None:
    """A module does something at import, and only dead code or the check itself names it."""
    effect = package.choose(
        (
            'log("loaded")',
            'torch.ops.bump$ = "registered"',
            'probe.registry["bump"] = 1',
            "@probe.register\ndef kernel$():\n    pass",
            "class Kernel$(probe.Registered):\n    pass",
            "HANDLE$ = probe.register(len)",
            "from . import registration$",
        )
    )
    if "registration$" in effect:
        package.modules["registration$"] = 'log("registered")'
    package.call += '\nlog(sorted(probe.registry))\nlog(hasattr(torch.ops, "bump$"))'
    if package.random.random() < 0.25:
        package.definition = f"{effect}\n{package.definition}"
        return
    package.modules["legacy$"] = f"{effect}\ndef old$():\n    return 0"
    line, use = package.choose(
        (
            ("from . import legacy$", "legacy$.old$()"),
            ("from .legacy$ import old$", "old$()"),
            ("import p$.legacy$ as kernels$", "kernels$.old$()"),
        )
    )
    package.imports.append(line)
    package.branch = f"if {package.test(False)}:\n    return {use}"


def operand_effect(package: Package) -> None:
    """An operand with an effect stands before the check that decides the condition."""
    above, operand, after = package.choose(
        (
            ("", 'log("operand")', ""),
            ("items = [1, 2]", "items.pop()", "log(items)"),
            ("items = iter([1, 2])", "next(items)", "log(list(items))"),
            ("items = iter([1, 2])", "1 in items", "log(list(items))"),
            ("items = iter([1, 2])", "any(items)", "log(list(items))"),
            ("", "(n := n + 1)", ""),
            ("", "probe.Queue().get()", ""),
            ("", "probe.Queue().is_available()", ""),
            ("def callable(value):\n    log(value)", "callable(n)", ""),
            ("", "[log(i) for i in (1, 2)]", ""),
            ("", 'f"{log(n)}"', ""),
        )
    )
    operand = package.choose((operand, operand, f"not {operand}", f"(n or {operand})"))
    condition = package.choose(
        (f"{operand} and {package.test(False)}", f"{operand} or {package.test(True)}")
    )
    branch = package.choose(
        (f'if {condition}:\n    log("yes")', f'log("yes" if {condition} else "no")')
    )
    package.branch = "\n".join(filter(None, (above, branch, after)))


Hazard = Callable[[Package], None]
# A program has at most one of each group, in this order.
IN_THE_CHECK: tuple[Hazard, ...] = (
    container,
    switch,
    decorator,
    handler,
    absent_package,
    stateful_helper,
)
AROUND_THE_CHECK: tuple[Hazard, ...] = (patch, rebinding, reexport, import_effect, operand_effect)
HAZARDS = IN_THE_CHECK + AROUND_THE_CHECK


def _pick(rng: random.Random) -> list[Hazard]:
    if rng.random() >= HAZARD_SHARE:
        return []
    if rng.random() < 0.1:
        return [rng.choice(IN_THE_CHECK), rng.choice(AROUND_THE_CHECK)]
    return [rng.choice(HAZARDS)]


def program(seed: int) -> Program:
    hazards = _pick(random.Random(f"hazards {seed}"))
    package = Package(seed, is_settled=bool(hazards))
    for hazard in hazards:
        hazard(package)
    names = tuple(hazard.__name__.replace("_", "-") for hazard in hazards)
    return numbered(seed, package.files(), names)
