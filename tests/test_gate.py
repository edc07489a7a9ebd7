"""Every edit rests on a floor that is sure, and the floor is written wherever it is declared."""

import pytest

from compat_lint.config.releases import last_minors
from compat_lint.verify.api.lookup import Api
from compat_lint.verify.api.recipe import recipes
from tests.harness import Repo

V = 'import torch\nV = tuple(int(p) for p in torch.__version__.split(".")[:2])\n'
STALE = V + 'if V < (2, 1):\n    print("old")\n'
TRITON = """\
import triton
from packaging.version import Version
A = Version(triton.__version__) >= Version("2.1")
B = Version(triton.__version__) >= Version("2.2")
"""


@pytest.mark.parametrize("subject", recipes())
def test_the_known_releases_reach_as_far_as_the_index(subject: str) -> None:
    last = dict(last_minors()[subject])
    assert [v for v in Api(subject).versions if v[1] > last.get(v[0], -1)] == []


@pytest.mark.parametrize(("floor", "subject"), [("2.13", "torch"), ("3.3", "triton")])
def test_a_bare_floor_goes_to_a_subject_with_such_a_release(
    empty: Repo, floor: str, subject: str
) -> None:
    empty.add({"a.py": STALE, "b.py": TRITON})
    assert empty.json("prune", "--min", floor, "--write")["floors"] == {subject: floor}


@pytest.mark.parametrize(
    ("floor", "message"),
    [
        ("2.2", "may be a release of triton or of torch; name its subject"),
        ("2.41", "far above every known release"),
        ("torch=2.41", "far above every known release of torch"),
        ("torch=21.4", "far above every known release of torch"),
        ("cuda=12.40", "12.40 is no release of cuda"),
    ],
)
def test_a_doubtful_floor_stops_a_write(empty: Repo, floor: str, message: str) -> None:
    before = empty.add({"a.py": STALE, "b.py": TRITON}).snapshot()
    assert empty.run("prune", "--min", floor).code == 0
    result = empty.run("prune", "--min", floor, "--write")
    assert (result.code, empty.snapshot()) == (2, before)
    assert message in result.err


def test_the_settings_can_declare_any_floor(empty: Repo) -> None:
    empty.add({"compat-lint.toml": 'min-supported = { torch = "2.41" }\n', "a.py": STALE})
    assert empty.run("prune", "--write").code == 0
    assert "old" not in empty.read("a.py")


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        (
            "pyproject.toml",
            '[project]\nrequires-python = ">=3.9, <4"\nclassifiers = [\n'
            '  "Programming Language :: Python :: 3",\n'
            '  "Programming Language :: Python :: 3.9",\n'
            '  "Programming Language :: Python :: 3.11",\n]\n',
            '[project]\nrequires-python = ">=3.11, <4"\nclassifiers = [\n'
            '  "Programming Language :: Python :: 3",\n'
            '  "Programming Language :: Python :: 3.11",\n]\n',
        ),
        (
            "setup.cfg",
            "[metadata]\r\nclassifiers =\r\n  Programming Language :: Python :: 3.10\r\n"
            "[options]\r\npython_requires = >=3.8\r\n",
            "[metadata]\r\nclassifiers =\r\n[options]\r\npython_requires = >=3.11\r\n",
        ),
        (
            "setup.py",
            "OLDEST = '>=3.8.0'\nsetup(python_requires=OLDEST, classifiers=["
            "'Programming Language :: Python :: 2', 'Typing :: Typed'])\n",
            "OLDEST = '>=3.11.0'\nsetup(python_requires=OLDEST, classifiers=['Typing :: Typed'])\n",
        ),
    ],
)
def test_a_floor_of_python_reaches_the_packaging(
    empty: Repo, path: str, old: str, new: str
) -> None:
    empty.add({path: old.encode()}).run("prune", "--min", "python=3.11", "--write")
    assert empty.read(path) == new


def test_setup_cfg_splits_one_line_at_semicolons(empty: Repo) -> None:
    empty.add({"setup.cfg": "[options]\ninstall_requires = numpy; torch>=2.1\n"})
    empty.run("prune", "--min", "2.14", "--write")
    assert "numpy; torch>=2.14" in empty.read("setup.cfg")


def test_settings_with_bare_carriage_returns_are_raised(empty: Repo) -> None:
    empty.add({"compat-lint.toml": b'# 2.13\rmin-supported = { torch = "2.13" }\r'})
    empty.run("prune", "--min", "2.14", "--write")
    assert empty.read("compat-lint.toml") == '# 2.13\rmin-supported = { torch = "2.14" }\r'


def test_an_operator_in_a_floor_is_named(empty: Repo) -> None:
    assert "write --min torch=2.13" in empty.run("check", "--min", "torch>=2.13").err
