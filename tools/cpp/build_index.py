"""Add releases to a C++ index, or replace them:  python -m tools.cpp.build_index torch 2.16.0

Each has to be in releases.toml. Without a version, all of them are read.
"""

import argparse
import re
from pathlib import Path

from compat_lint.verify.api.store import PRESENT, Member, Release
from compat_lint.verify.cpp.changes import changes_path
from compat_lint.verify.cpp.layout import HEADERS
from compat_lint.verify.cpp.lookup import declarations_of
from compat_lint.verify.cpp.recipe import CppRecipe, index_path, recipes
from tools.build_index import save
from tools.cpp.changes import packed_changes
from tools.cpp.compiler import Compiled
from tools.cpp.scopes import ScopeReader
from tools.cpp.wheels import RELEASES, headers_under, include_paths, roots_of


def read(recipe: CppRecipe, own_paths: list[Path], paths: list[Path]) -> Release:
    """The declarations of the headers under `own_paths`."""
    headers = headers_under(own_paths)
    own = {name: path for name, path in headers.items() if re.fullmatch(recipe.headers, name)}
    release = ScopeReader(Compiled(recipe, own, paths)).release()
    if recipe.lists_headers:
        release[HEADERS] = dict.fromkeys(own, Member(PRESENT))
    return release


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("subject", choices=recipes())
    parser.add_argument("versions", nargs="*", metavar="version")
    args = parser.parse_args()
    recipe, wheels = recipes()[args.subject], RELEASES[args.subject]
    beside = [path for other in recipe.beside.items() for path in include_paths(*other)]
    added = {}
    for version in args.versions or wheels:
        paths = [*include_paths(args.subject, version), *beside]
        release = added[version] = read(recipe, roots_of(wheels[version][0]), paths)
        print(f"{version}: {sum(map(len, release.values()))} members", flush=True)
    save(index_path(args.subject), added)
    changes_path(args.subject).write_bytes(packed_changes(declarations_of(args.subject)))


if __name__ == "__main__":
    main()
