"""`compat-lint api`."""

from compat_lint.errors import UserError
from compat_lint.report import styled
from compat_lint.report.styled import Line
from compat_lint.verify import describe
from compat_lint.verify.api import names
from compat_lint.verify.api.lookup import Api
from compat_lint.verify.api.recipe import recipes
from compat_lint.verify.cpp import describe as cpp


def run(name: str) -> int:
    """Exits with 1 if no release has the name."""
    name = name.strip().removesuffix("()")
    if name.endswith((".h", ".cuh", ".hpp")):
        name = f"<{name}>"
    apis = list(map(Api, recipes()))
    owner = next((api for api in apis if name and api.covers(name)), None)
    if "::" in name or (not owner and cpp.history(name)):
        return _show_cpp(name)
    is_header = name.startswith("<") and name.endswith(">") and "/" in name
    if not (is_header or all(map(str.isidentifier, name.split(".")))):
        raise UserError(f"'{name}' is no name; write it like torch.amp.custom_fwd")
    if not owner and "." in name:
        raise UserError(f"no index has {names.show(name)}; there are {', '.join(recipes())}")
    history = describe.history(owner, name) if owner else []
    homes = [
        line for api in ([owner] if owner else apis) for line in describe.other_homes(api, name)
    ]
    homes += [] if owner else cpp.other_homes(name)
    lines: list[Line] = [[(name, "bold")]]
    if history or owner or not homes:
        lines += [[line] for line in history or ["  in no release of the index"]]
    if homes:
        lines += [[], ["Elsewhere"]] if owner else []
        lines += [[line] for line in homes]
    styled.show(lines)
    return 0 if history or (homes and not owner) else 1


def _show_cpp(name: str) -> int:
    history, homes = cpp.history(name), cpp.other_homes(name)
    texts = history or ["  in no release of the index"]
    if homes:
        texts = [*texts, "", "Elsewhere", *homes]
    styled.show([[(name, "bold")], *([text] for text in texts)])
    return 0 if history else 1
