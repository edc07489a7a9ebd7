"""The outside helpers that need no settings."""

import __future__

import ast
import operator
import re
from collections.abc import Iterator
from functools import cache
from itertools import product
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import pytest
from packaging import version
from packaging.requirements import Requirement

from compat_lint.config import subjects
from compat_lint.config.environment import Environment
from compat_lint.config.helpers import Helper, shipped
from compat_lint.evaluate import helpers
from compat_lint.evaluate.events import State
from compat_lint.evaluate.machine import SUFFIXES, Machine
from compat_lint.evaluate.values import Ref, Val, truth
from tests.harness import Repo
from tests.wheels import unzipped

IMPORTS = """\
import operator
import transformers
from accelerate.utils import compare_versions, is_torch_version
from lightning_utilities import compare_version
from lightning_utilities.core.imports import RequirementCache
from mmengine.utils import digit_version
from mmengine.utils.dl_utils import TORCH_VERSION
from torchao.utils import TORCH_VERSION_AT_LEAST_2_6, torch_version_at_least
from transformers.pytorch_utils import is_torch_greater_or_equal_than_2_6
from transformers.utils import is_torch_greater_or_equal as at_least
"""
COMPARE = "lightning_utilities.compare_version"
SUBJECTS = subjects.load({}, "")


def outcome(repo: Repo, test: str, *args: str, before: str = "") -> str:
    """What a prune to 2.6 leaves of a choice between "new" and "old"."""
    repo.add({"a.py": f"{IMPORTS}{before}print('new' if {test} else 'old')\n"})
    assert repo.run("prune", "--min", "torch=2.6", "--write", *args).code == 0
    return {"print('new')": "new", "print('old')": "old"}.get(
        repo.read("a.py").splitlines()[-1], "both"
    )


@pytest.mark.parametrize(
    ("test", "with_nightlies", "released_only"),
    [
        ("compare_version('torch', operator.ge, '2.6.0')", "both", "new"),
        ("compare_version('torch', operator.ge, '2.6.0', use_base_version=True)", "new", "new"),
        ("compare_version('torch', operator.lt, '2.6', True)", "old", "old"),
        ("compare_version('torch', operator.ge, '2.6', use_base_version=input)", "both", "new"),
        ("compare_version(version='2.5', op=operator.gt, package='torch')", "new", "new"),
        ("compare_version('torch', operator.ge, '2.7')", "both", "both"),
        ("RequirementCache('torch>=2.5')", "new", "new"),
        ("RequirementCache('torch<2.5')", "old", "old"),
        ("RequirementCache('torch<2.5', 'torch.fx')", "both", "both"),
        ("at_least('2.6')", "both", "new"),
        ("at_least('2.6', accept_dev=True)", "new", "new"),
        ("at_least('2.5', unheard_of=True)", "both", "both"),
        ("transformers.utils.import_utils.is_torch_less_or_equal('2.5.1')", "old", "old"),
        ("is_torch_greater_or_equal_than_2_6", "new", "new"),
        ("is_torch_version('<', '2.6')", "both", "old"),
        ("is_torch_version('>', '2.6.0.dev0')", "new", "new"),
        ("compare_versions('torch', '>=', '2.5')", "new", "new"),
        ("torch_version_at_least('2.5.0')", "new", "new"),
        ("torch_version_at_least('2.6.0')", "both", "new"),  # false on 2.6.0+git1a2b3c4
        ("TORCH_VERSION_AT_LEAST_2_6", "both", "new"),
        ("digit_version(TORCH_VERSION) >= digit_version('2.6.0')", "both", "new"),
        ("digit_version(TORCH_VERSION)[:2] < (2, 6)", "old", "old"),
        ("digit_version(TORCH_VERSION) > digit_version('2.6.0')", "both", "both"),
    ],
)
def test_a_shipped_helper_is_pruned_as_it_behaves(
    empty: Repo, test: str, with_nightlies: str, released_only: str
) -> None:
    found = outcome(empty, test), outcome(empty, test, "--released-only")
    assert found == (with_nightlies, released_only)


@pytest.mark.parametrize("settings", ["", f'helpers = {{ "{COMPARE}" = "torch" }}'])
@pytest.mark.parametrize(
    "test",
    [
        "compare_version('deepspeed', operator.ge, '2.1')",
        "compare_version(input(), operator.ge, '2.1')",
        "compare_versions('numpy', '>=', '2.1')",
        "RequirementCache('jsonargparse>=2.1')",
        "RequirementCache('numpy')",
        "RequirementCache('torch')",
        "digit_version(transformers.__version__) >= digit_version('2.1')",
    ],
)
def test_another_package_is_no_check(empty: Repo, test: str, settings: str) -> None:
    empty.add({"compat-lint.toml": settings, "a.py": f"{IMPORTS}if {test}:\n    pass\n"})
    assert empty.checks() == []


@pytest.mark.parametrize("settings", ["", f'helpers = {{ "{COMPARE}" = "torch" }}'])
def test_a_boolean_may_be_used_as_a_value_and_an_object_may_not(empty: Repo, settings: str) -> None:
    flags = (
        "_A = compare_version('torch', operator.ge, '2.1')\n_B = RequirementCache('torch>=2.1')\n"
        "_C = RequirementCache('torch>=2.1')\n"
    )
    uses = "print(operator or _A, str(_B), 1 if _C else 0)\n"
    empty.add({"compat-lint.toml": settings, "a.py": IMPORTS + flags + uses})
    empty.run("prune", "--min", "2.6", "--write")
    assert empty.read("a.py").endswith(
        "at_least\n_B = RequirementCache('torch>=2.1')\nprint(operator or True, str(_B), 1)\n"
    )


def test_a_wrapper_is_followed_from_another_file(empty: Repo) -> None:
    wrapper = f"{IMPORTS}def newer(text):\n    return is_torch_version('>=', text)\n"
    empty.add({"b.py": wrapper})
    assert outcome(empty, "newer('2.5')", before="from b import newer\n") == "new"


def test_the_projects_own_source_outranks_the_data(empty: Repo) -> None:
    own = "import torch\ndef torch_version_at_least(text):\n    return torch.__version__ < text\n"
    empty.add({"torchao/__init__.py": "", "torchao/utils.py": own})
    assert outcome(empty, "torch_version_at_least('2.5.0')") == "old"


@pytest.mark.parametrize(("meaning", "left"), [("torch <", "old"), ("torch >=", "new")])
def test_the_settings_outrank_the_data(empty: Repo, meaning: str, left: str) -> None:
    name = "torchao.utils.torch_version_at_least"
    empty.add({"compat-lint.toml": f'helpers = {{ "{name}" = "{meaning}" }}'})
    assert outcome(empty, "torch_version_at_least('2.6.0')", "--released-only") == left


@pytest.mark.parametrize(
    "target", ["lightning_utilities.core.imports.compare_version", "torch.__version__"]
)
def test_a_patch_keeps_the_check(empty: Repo, target: str) -> None:
    patch = f"from unittest import mock\nmock.patch('{target}', None).start()\nimport a\n"
    test = "compare_version('torch', operator.ge, '2.1')"
    assert outcome(empty.add({"b.py": patch}), test) == "both"


def test_a_helper_of_a_subject_that_is_off_is_nothing(empty: Repo) -> None:
    code = f"{IMPORTS}if at_least('2.1') or TORCH_VERSION_AT_LEAST_2_6 or TORCH_VERSION > '2':\n  1"
    assert empty.add({"compat-lint.toml": 'subjects = ["cuda"]', "a.py": code}).checks() == []


def real(tree: Path, helper: Helper, running: str) -> Any:
    """A helper from its wheel. Only definitions are run, on demand, against a stand-in torch."""
    torch = SimpleNamespace(__version__=running, version=SimpleNamespace(git_version=""))
    metadata = SimpleNamespace(version=lambda _: running)
    path = tree / (helper.modules[0].replace(".", "/") + ".py")
    files = [path, *path.parent.glob("constants.py"), *path.parent.glob("utils/import_utils.py")]
    nodes = {
        getattr(node, "name", "") or getattr(node.targets[0], "id", ""): node
        for file in reversed(files)
        for node in parsed_file(file).body
        if isinstance(node, ast.FunctionDef | ast.ClassDef | ast.Assign)
    }

    def require(text: str) -> None:
        assert Requirement(text).specifier.contains(running, prereleases=True)

    class Names(dict):
        def __missing__(self, name: str) -> Any:
            node = nodes[name]
            node.decorator_list = []
            flags = __future__.annotations.compiler_flag
            exec(compile(ast.Module([node], []), name, "exec", flags), self)
            return self[name]

    names = Names(
        torch=torch,
        importlib=SimpleNamespace(metadata=metadata, import_module=lambda _: torch),
        importlib_metadata=metadata,
        pkg_resources=SimpleNamespace(require=require),
        version=version,
        Version=version.Version,
        parse=version.parse,
        Requirement=Requirement,
        op=operator,
        re=re,
        warnings=SimpleNamespace(warn=lambda _: None),
        _version=metadata.version,
        _torch_version=running,
        _is_package_available=lambda _, return_version=False: (True, running),
        is_torch_available=lambda: True,
    )
    return names[helper.name] if helper.name in nodes else None


@cache
def parsed_file(path: Path) -> ast.Module:
    return ast.parse(path.read_text(encoding="utf-8"))


def calls(helper: Helper, running: str) -> Iterator[dict[str, Any]]:
    bounds = ["2.6.0", "2.6.1", "2.6.0.dev0", "2.6.0rc1"]
    signs = ["<", "<=", ">", ">=", "==", "!="]
    functions = [operator.lt, operator.le, operator.gt, operator.ge, operator.eq, operator.ne]
    choices = {
        "module": ["torch"],
        "package": ["torch"],
        "requirement": [f"torch{op}2.6.0" for op in (*signs, "~=")] + ["torch>=2.5,<2.6"],
        "operator": functions if "module" in helper.parameters.values() else signs,
        "bound": bounds,
        "base": [None, True],  # None leaves it out
        "text": [running],
        "length": [None, 2],
    }
    for values in product(*(choices[role] for role in helper.parameters.values())):
        yield {key: value for key, value in zip(helper.parameters, values, strict=True) if value}


def modelled(helper: Helper, state: State, keywords: dict[str, Any]) -> list[object]:
    machine = Machine(SUBJECTS, Environment())
    machine.start(state)
    given = {
        key: Val(Ref(f"operator.{value.__name__}") if callable(value) else value)
        for key, value in keywords.items()
    }
    name = helper.names[0]
    alts = helpers.call(machine, name, "", [], given) if given else helpers.member(machine, name)
    return [truth(val) if helper.gives == "truth" else val.data for val in alts]


def _is_comparable(helper: Helper) -> bool:
    """mmcv has no wheels, and a decorator gives no result."""
    return "mmcv" not in helper.read and helper.gives != "range"


@pytest.mark.integration
@pytest.mark.parametrize(
    "helper",
    [each for name, each in shipped().items() if name == each.names[0] and _is_comparable(each)],
    ids=lambda helper: helper.names[0],
)
def test_the_data_allows_what_the_real_helper_gives(helper: Helper) -> None:
    ((package, releases),) = helper.read.items()
    builds = [("release", 0, "")]
    stages = SUBJECTS["torch"].builds
    builds += [(stage, *each) for stage in stages for each in enumerate(SUFFIXES[stage])]
    numbers = [(1, 12, 0), (2, 2, 0), (2, 5, 1), (2, 6, 0), (2, 6, 1), (2, 8, 0), (2, 10, 0)]
    compared = 0
    for release, number, (stage, spelling, suffix) in product(releases, numbers, builds):
        running = ".".join(map(str, number)) + suffix
        if (found := real(unzipped(f"{package}=={release}"), helper, running)) is None:
            continue
        for keywords in calls(helper, running):
            if release == "4.48.0" and "accept_dev" in keywords:  # it came later
                continue
            result = found(**keywords) if keywords else found
            assert helper.gives != "bool" or type(result) is bool
            result = bool(result) if helper.gives == "truth" else result
            state = State("torch", number, stage, spelling=spelling)
            assert result in modelled(helper, state, keywords), (release, running, keywords)
            compared += 1
    assert compared
