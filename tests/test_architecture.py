"""Imports point one way along the pipeline, as docs/architecture.md says."""

import ast
import re
import subprocess
import sys
from collections.abc import Iterator

from tests.harness import ROOT, Repo

PARSERS = {"ast", "libcst", "tree_sitter", "tree_sitter_cpp"}


def imports(folder: str = "") -> Iterator[tuple[str, str]]:
    for file in (ROOT / "compat_lint" / folder).rglob("*.py"):
        layer = file.relative_to(ROOT / "compat_lint").parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom) and not layer.startswith("__"):
                module = getattr(node, "module", None)
                yield from (
                    (layer, f"{module}.{alias.name}" if module else alias.name)
                    for alias in node.names
                )


def test_each_layer_imports_only_those_before_it() -> None:
    layers = re.findall(
        r"(?m)^\| `(\w+)(?:\.py|/)`",
        (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8"),
    )
    assert {layer for layer, _ in imports()} == set(layers)
    inner = (
        (layer, name.split(".")[1])
        for layer, name in imports()
        if re.match(r"compat_lint\.[a-z]", name)
    )
    assert [
        (layer, used) for layer, used in inner if layers.index(used) > layers.index(layer)
    ] == []


def test_the_model_the_rules_and_the_reports_see_no_syntax_tree() -> None:
    seeing = {layer for layer, name in imports() if name.split(".")[0] in PARSERS}
    assert seeing == {"evaluate", "index", "prove", "frontends", "verify", "prune", "check"}


def test_the_validator_shares_no_code_with_the_fixes() -> None:
    used = {name for _, name in imports("prune/validate")}
    assert "ast" in used
    assert [name for name in used if name.startswith(("compat_lint.prune.fixes", "libcst"))] == []


def test_a_cached_run_loads_no_parser(repo: Repo) -> None:
    script = (
        "import sys; from compat_lint import cli; "
        "from compat_lint.workspace import files; files.SETTLING_NS = -10**9;"
        "cli.run(['check']); print(*sys.modules)"
    )
    cold, warm = (
        set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
        for _ in range(2)
    )
    heavy = {"compat_lint.frontends", "tree_sitter", "libcst", "rich"}
    assert (cold & heavy, warm & heavy) == ({"compat_lint.frontends", "tree_sitter"}, set())
