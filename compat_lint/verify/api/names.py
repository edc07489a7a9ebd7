"""The spelling of a name in a release, which says how each part is reached.

torch/nn/functional.relu    from torch.nn.functional import relu
torch.nn.functional.relu    import torch; torch.nn.functional.relu
<ATen/Tensor.h>             #include <ATen/Tensor.h>
"""


def is_header(name: str) -> bool:
    return name[0] == "<"


def split(name: str) -> tuple[str, str]:
    """The owner and its member. A member that is imported as a module keeps its slash."""
    if is_header(name):
        folder, _, file = name[:-1].rpartition("/")
        return folder, file
    at = max(name.rfind("."), name.rfind("/"))
    return (name[:at], name[at:].removeprefix(".")) if at > 0 else ("", f"/{name}")


def prefixes(name: str) -> list[str]:
    """The name, and then each owner that it needs."""
    owner = "" if is_header(name) else split(name)[0]
    return [name, *prefixes(owner)] if owner else [name]


def root_of(name: str) -> str:
    """The package, or a header's first folder after its `<`."""
    return name.partition("/")[0].partition(".")[0]


def show(name: str) -> str:
    return name if is_header(name) else name.replace("/", ".")
