"""A guess at the calls that the interpreter cannot follow."""

import re
from collections.abc import Sequence

from compat_lint.evaluate import requirements
from compat_lint.evaluate.comparisons import release_in
from compat_lint.evaluate.events import SKIP, Outcome
from compat_lint.evaluate.machine import Machine
from compat_lint.evaluate.values import UNKNOWN, Alts, Kind, Unknown, Val, part_of, strongest
from compat_lint.refusals import Obstacle

# Outside functions whose result is unknown, and that change nothing.
QUERIES = frozenset((
    *(f"builtins.{name}" for name in (
        "isinstance", "issubclass", "hasattr", "callable", "type", "len", "bool", "getattr",
    )),
    "os.getenv", "os.environ.get", "os.path.exists", "os.path.isdir", "os.path.isfile",
    "platform.system", "platform.machine", "shutil.which", "sys.platform.startswith",
    *(f"torch.{name}.is_available" for name in (
        "cuda", "xpu", "npu", "mps", "distributed", "backends.mps", "backends.cudnn",
    )),
    *(f"torch.{name}" for name in (
        "backends.mps.is_built", "compiler.is_compiling", "cuda.device_count",
        "distributed.is_initialized", "is_grad_enabled", "is_tensor",
        "jit.is_scripting", "jit.is_tracing", "onnx.is_in_onnx_export",
    )),
    "paddle.is_compiled_with_cuda", "paddle.is_compiled_with_rocm", "paddle.in_dynamic_mode",
))  # fmt: skip
# These change nothing either, but raising is one of their answers, which a caller may wait for.
_RAISING_QUERIES = ("torch.cuda.get_device_capability",)
_COMPARER = re.compile(r"(?i)^(op|test|operat\w+|comp\w*|cmp)$|at_least|newer|older")
_NOT_A_HELPER = re.compile(
    r"(Error|Exception|Warning|Requirement)$|^(print|format|join|append|add|skip\w*|log\w*|warn\w*"
    r"|info|debug|error|assert\w+|\w*install\w*|run|str|patch|object|setattr|get|dict|dumps)$"
)


def guess(
    machine: Machine,
    name: str,
    args: Sequence[Val],
    keywords: dict[str, Val],
    *,
    is_resolved: bool = False,
) -> Alts:
    """A call that cannot be followed. It may still parse the version, or compare it.

    `is_resolved` says that the name is the callee's qualified one, and not only its spelling.
    """
    last = name.rpartition(".")[2]
    if not (is_resolved and name in QUERIES):
        obstacle = Obstacle.MAY_RAISE if name in _RAISING_QUERIES else Obstacle.EFFECT
        machine.effect(f"{name.removeprefix('method')}()", obstacle)
    if last in ("skip", "SkipTest", "skipTest"):
        machine.note(SKIP)
    machine.unknowable(f"{name.removeprefix('method')}()")
    given = [*args, *keywords.values()]
    version = strongest(given)
    is_helper = not _NOT_A_HELPER.search(last)
    if version.kind != Kind.VERSION:
        return (is_helper and requirements.call_helper(machine, last, "", given)) or (UNKNOWN,)
    others = [val for val in given if not val.kind and not requirements.operator_in(val)]
    if (
        len(args) == len(given) == 2
        and is_helper
        and others == [UNKNOWN]
        and _COMPARER.search(last)
    ):
        machine.note(Outcome(machine.place(), None, is_general=True))
        return (Val(Unknown.ANY, version.subject, Kind.GENERAL),)
    releases = [val for val in others if type(val.data) is not int and release_in(val.data)]
    if is_helper and len(releases) == len(others) == 1 and not last[:1].isupper():
        machine.note(Outcome(machine.place(), None))
        return (Val(Unknown.ANY, version.subject, Kind.TEST),)
    is_parser = is_helper and len(args) == 1 and args[0].kind
    if is_parser or last in ("get", "getenv") or re.search(r"(?i)version|parse", last):
        return (part_of(version),)
    return (UNKNOWN,)
