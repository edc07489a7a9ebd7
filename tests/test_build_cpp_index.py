"""The tool that reads a release's headers, on two small releases."""

from pathlib import Path

import pytest

from compat_lint.verify.api.store import pack
from compat_lint.verify.cpp import changes, lookup
from compat_lint.verify.cpp.layout import taking, virtual
from compat_lint.verify.cpp.recipe import recipes
from tools.cpp.build_index import read
from tools.cpp.changes import packed_changes

COMMON = """
#define TORCH_EACH(_) _(Byte) _(Float) MORE(_)
#define VALUE(name) name,
#define CONSTANT(name) constexpr Kind k##name = Kind::name;
namespace c10 {
enum class Kind { TORCH_EACH(VALUE) };
TORCH_EACH(CONSTANT)
template <typename T> struct Base { int size() const; };
}
namespace at { using namespace c10; }
"""
OLD = """
#define MORE(_)
%s
namespace at {
int moved(), gone(), hidden();
void fill(int a, int b = 0);
struct Ref : Base<int> { explicit Ref(int); virtual void run() const; int secret; };
}
"""
NEW = """
#define MORE(_) _(Wide)
%s
namespace c10 { int moved(); }
namespace at {
#ifdef SOME_BUILD
int hidden();
#endif
template <typename... T> void fill(int a, int b, int c, T... rest);
struct Ref : Base<int> {
  Ref(int, int);
  virtual void run();
#ifdef SOME_BUILD
  int secret;
#endif
};
using Alias = Ref;
}
"""


@pytest.fixture
def index(tmp_path: Path) -> lookup.Declarations:
    releases = []
    for name, text in (("old", OLD), ("new", NEW)):
        root = tmp_path / name
        (root / "torch").mkdir(parents=True)
        (root / "torch" / "extension.h").write_text("#pragma once\n" + text % COMMON)
        releases.append(read(recipes()["torch"], [root], [root]))
    (tmp_path / "index").write_bytes(pack(["1.0", "2.0"], releases))
    return lookup.Declarations("torch", tmp_path / "index")


@pytest.mark.parametrize(
    ("name", "present", "absent"),
    [
        ("at::kWide", 0b10, 0b01),
        ("at::Kind::Wide", 0b10, 0b01),
        ("at::moved", 0b11, 0),
        ("at::gone", 0b01, 0b10),
        ("at::hidden", 0b01, 0),
        ("at::Ref::secret", 0b01, 0),
        ("at::Alias::size", 0b10, 0b01),
        ("TORCH_EACH", 0b11, 0),
        ("VALUE", 0, 0b11),
    ],
)
def test_names(index: lookup.Declarations, name: str, present: int, absent: int) -> None:
    assert index.answer(name)[:2] == (present, absent)


def test_counts_and_virtuals(index: lookup.Declarations) -> None:
    fill, ref = index.path(["at", "fill"]), index.path(["at", "Ref"])
    assert [fill.taking(taking(n, n)) for n in range(5)] == [0, 0b01, 0b01, 0b10, 0b10]
    assert index.constructors(ref).taking(taking(2, 2)) == 0b10
    assert index.find(ref.targets(), virtual("run", is_const=True)).present == 0b01


def test_the_words_that_differ(index: lookup.Declarations, tmp_path: Path) -> None:
    (tmp_path / "changes").write_bytes(packed_changes(index))
    listed = changes.load(tmp_path / "changes")
    names, members = (changes.WordSieve(each, 0b10) for each in (listed.namespaces, listed.classes))
    assert names.sift({b"at", b"gone", b"fill", b"kWide", b"kByte", b"hidden"}) == {"gone", "fill"}
    assert members.sift({b"run", b"Alias"}) == {"run"}
    assert names.sift({b"gone"}) == members.sift({b"run"}) == set()
