"""Add releases to an index, or replace them:  python -m tools.build_index torch 2.16.0

Each release is installed with uv in a temporary environment, read, and then imported there.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from compat_lint import versions
from compat_lint.verify.api.archive import Archive
from compat_lint.verify.api.outline import When
from compat_lint.verify.api.recipe import Recipe, index_path, recipes
from compat_lint.verify.api.static import StaticRelease
from compat_lint.verify.api.store import (
    IMPLICIT,
    IMPORTED,
    OPEN,
    PRESENT,
    SEALED,
    SELF,
    STATIC,
    SURE,
    Member,
    Release,
    Store,
    pack,
)


class Combination:
    """The static reading of a release, corrected by what `inspect_release.py` saw."""

    def __init__(self, static: StaticRelease, seen: dict[str, Any]) -> None:
        self.static = static
        self.recipe = static.archive.recipe
        self.modules: dict[str, str] = {name: key for name, key in seen["modules"].items() if key}
        self.running: dict[str, dict[str, Any]] = seen["namespaces"]
        self.at_first = {self.modules.get(name): set(n) for name, n in seen["at_first"].items()}
        self.static_keys = self._pair_classes()
        self.running_keys = {b: a for a, b in self.static_keys.items()} | self.modules
        self.of_some_builds = {
            name
            for key in self.recipe.build_dependent
            if not static.sources.get(key, ".py").endswith(".py")  # a star import passes these on
            for name in self.running.get(key, {}).get("members", ())
        }

    def _pair_classes(self) -> dict[str, str]:
        """A class can change its `__module__`, so the two readings may give it different keys."""
        pairs = {}
        for key in filter(self.static.sources.get, self.running):
            for name, target in self.running[key]["members"].items():
                member = self.static.member(key, name) if ":" in target else None
                if member and ":" in member.target and not self.static.bindings(target):
                    pairs[target] = member.target
        return pairs

    def release(self) -> Release:
        found: Release = defaultdict(dict)
        for key in self.running:
            found[key] = self._imported(key)
        for module in sorted(self.static.sources.keys() - self.modules.keys()):
            outline = self.static.outline(module)
            for key in outline.tables if outline else [module]:
                found.setdefault(key, self._only_read(key))
        for key, members in self.static.listed.items():
            found[self.modules.get(key, key)] |= members
        for name, key in self.modules.items():
            parent, _, last = name.rpartition(".")
            flags = PRESENT | STATIC * (name in self.static.sources) | self._sure(name)
            found[self.modules.get(parent, parent)][f"/{last}"] = Member(flags, key)
        found[""][SELF] = Member(PRESENT | IMPORTED)
        return found

    def _sure(self, key: str) -> int:
        """SURE, unless the namespace depends on the build."""
        module = key.partition(":")[0]
        varies = any(f"{module}.".startswith(f"{name}.") for name in self.recipe.build_dependent)
        return SURE * (key in self.recipe.portable or not varies)

    def _imported(self, key: str) -> dict[str, Member]:
        seen, sure = self.running[key], self._sure(key)
        bindings = self.static.bindings(self.static_keys.get(key, key))
        flags = (
            PRESENT | IMPORTED | sure | OPEN * seen["is_open"] | SEALED * seen.get("is_sealed", 0)
        )
        members = {SELF: Member(flags, " ".join(seen.get("bases", ())))}
        for name, bound in bindings.items():
            if bound.when in (When.CONDITIONALLY, When.DECLARED):
                members[name] = Member(0)  # another build may have it
        for name, target in seen["members"].items():
            when = bindings[name].when if name in bindings else When.DECLARED
            is_there_at_once = (
                name in self.at_first.get(key, ()) and name not in self.of_some_builds
            )
            is_fixed = when is When.ALWAYS or (
                when >= When.DECLARED and (is_there_at_once or key in self.recipe.portable)
            )
            if name.isidentifier():
                flags = PRESENT | STATIC * (name in bindings) | sure * is_fixed
                members[name] = Member(flags, target)
        return {name: member for name, member in members.items() if name not in IMPLICIT}

    def _only_read(self, key: str) -> dict[str, Member]:
        """A module that was not imported, or one of its classes."""
        outline = self.static.outline(key)
        members = {}
        for name in {SELF, *self.static.bindings(key), *(outline.possible if outline else ())}:
            if name not in IMPLICIT and (member := self.static.member(key, name)):
                targets = (self.running_keys.get(each, each) for each in member.target.split())
                members[name] = member._replace(target=" ".join(targets))
        return members


def install(recipe: Recipe, version: str, folder: Path) -> None:
    overrides = folder / "overrides.txt"
    subprocess.run(["uv", "venv", "-q", "--python", sys.executable, folder], check=True)
    overrides.write_text("".join(f"{n}; sys_platform == 'none'\n" for n in recipe.not_installed))
    wanted = [f"{recipe.distribution}=={version}", *recipe.also_installed]
    options = ["-q", f"--python={folder}", f"--override={overrides}"]
    subprocess.run(["uv", "pip", "install", *options, *wanted], check=True)


def inspect(recipe: Recipe, python: Path, scratch: Path) -> dict[str, Any]:
    script, output = Path(__file__).with_name("inspect_release.py"), scratch / "seen.json"
    command: list[str | Path] = [
        python,
        "-I",
        "-B",
        script.resolve(),
        msgspec.json.encode(recipe).decode(),
        output,
    ]
    subprocess.run(command, check=True, cwd=scratch, stdin=subprocess.DEVNULL)
    seen: dict[str, Any] = json.loads(output.read_bytes())
    return seen


def save(path: Path, added: Mapping[str, Release]) -> None:
    """An index has one release of each minor."""
    store = Store(path) if path.exists() else None
    texts = [*(store.versions if store else ()), *added]
    by_minor = {(versions.parse(text) or ())[:2]: text for text in texts}
    kept = [text for _, text in sorted(by_minor.items())]
    releases = (store.release(t) if store and t not in added else added[t] for t in kept)
    path.write_bytes(pack(kept, releases))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("subject", choices=recipes())
    parser.add_argument("versions", nargs="+", metavar="version")
    args = parser.parse_args()
    recipe = recipes()[args.subject]
    for version in args.versions:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch, "environment")
            install(recipe, version, folder)
            seen = inspect(recipe, folder / "bin" / "python", Path(scratch))
            release = Combination(StaticRelease(Archive(folder)), seen).release()
        save(index_path(args.subject), {version: release})
        print(f"{version}: {len(seen['modules'])} modules imported, {len(seen['failed'])} failed")


if __name__ == "__main__":
    main()
