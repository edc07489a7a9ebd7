"""The spelling of a name in a release, which says how each part is reached.

torch/nn/functional.relu    from torch.nn.functional import relu
torch.nn.functional.relu    import torch; torch.nn.functional.relu
torch.ones.().names         torch.ones(2).names
torch.Tensor.<>.names       x.names, where x is declared as a torch.Tensor
<ATen/Tensor.h>             #include <ATen/Tensor.h>
"""

from functools import cache

CALLED = "()"  # what a call gives, which for a class is an instance of just that class
DECLARED = "<>"  # an instance of a class or of a subclass


def is_header(name: str) -> bool:
    return name[0] == "<"


def split(name: str) -> tuple[str, str]:
    """The owner and its member. A member that is imported as a module keeps its slash."""
    if is_header(name):
        folder, _, file = name[:-1].rpartition("/")
        return folder, file
    at = max(name.rfind("."), name.rfind("/"))
    return (name[:at], name[at:].removeprefix(".")) if at > 0 else ("", f"/{name}")


def last_word(name: str) -> str:
    return split(name)[1].removeprefix("/")


def prefixes(name: str) -> list[str]:
    """The name, and then each owner that it needs."""
    owner = "" if is_header(name) else split(name)[0]
    return [name, *prefixes(owner)] if owner else [name]


def value_in(name: str) -> str:
    """The last call's result or declared value that a name goes through, if there is one."""
    at = max(name.rfind(f".{CALLED}"), name.rfind(f".{DECLARED}"))
    return name[: at + 1 + len(CALLED)] if at > 0 else ""


@cache
def root_of(name: str) -> str:
    """The package, or a header's first folder after its `<`."""
    return name.partition("/")[0].partition(".")[0]


def show(name: str) -> str:
    if is_header(name):
        return name
    return name.replace("/", ".").replace(f".{CALLED}", "()").replace(f".{DECLARED}", "")
