"""Add releases to an index, or replace them:  python -m tools.build_index torch 2.16.0

Each release is installed with uv in a temporary environment, read, and then imported there.
"""

import argparse
import ast
import json
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from compat_lint import versions
from compat_lint.index.python.parse import parse
from compat_lint.source import Source
from compat_lint.verify.api import signatures
from compat_lint.verify.api.archive import Archive, Location
from compat_lint.verify.api.definitions import calls_of
from compat_lint.verify.api.outline import When
from compat_lint.verify.api.recipe import Recipe, index_path, recipes
from compat_lint.verify.api.static import StaticRelease
from compat_lint.verify.api.store import (
    DEFINED,
    FILLED,
    FORWARDS,
    IMPLICIT,
    IMPORTED,
    METHOD,
    ON_INSTANCE,
    OPEN,
    PRESENT,
    SEALED,
    SELF,
    STATIC,
    SURE,
    Member,
    Release,
    Store,
    calls_key,
    pack,
)


class WholeRelease(StaticRelease):
    """Every module is needed with its calls, so each is parsed once and in full."""

    def tree(self, module: str, source: Source) -> ast.Module:
        tree = parse(source.text)
        self.calls[module] = calls_of(tree)
        return tree


class Combination:
    """The static reading of a release, corrected by what `inspect_release.py` saw."""

    def __init__(self, static: StaticRelease, seen: dict[str, Any]) -> None:
        self.static = static
        self.recipe = static.archive.recipe
        self.modules: dict[str, str] = {name: key for name, key in seen["modules"].items() if key}
        # A module whose import failed halfway can still be reached, with only some of its names.
        broken = seen["failed"].keys() - self.modules.keys()
        self.running: dict[str, dict[str, Any]] = {
            key: namespace for key, namespace in seen["namespaces"].items() if key not in broken
        }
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
            for name, (target, *_) in self.running[key]["members"].items():
                member = self.static.member(key, name) if ":" in target else None
                if member and ":" in member.target and not self.static.table(target):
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
            is_listed = self.static.listed[parent].get(f"/{last}", Member(0)).flags & STATIC
            flags = PRESENT | is_listed | self._sure(name)
            found[self.modules.get(parent, parent)][f"/{last}"] = Member(flags, key)
        found[""][SELF] = Member(PRESENT | IMPORTED)
        self._add_calls(found)
        return found

    def _add_calls(self, found: Release) -> None:
        """Of what the release passes to its own functions, only the optional part is news."""
        optional: dict[str, set[str]] = defaultdict(set)
        for key, members in found.items():
            for name, member in members.items():
                word = re.split("[:.]", key)[-1] if name == "__init__" else name
                for each in signatures.overloads(member.signature) if member.signature else ():
                    optional[word] |= each.by_keyword.difference(each.required)
        calls: dict[str, tuple[int, set[str]]] = {}
        for module in filter(self.static.sources.get, self.static.sources):
            if not re.search(self.recipe.not_imported, module) or module in self.modules:
                for word, (count, keywords) in self.static.calls_in(module).items():
                    most, passed = calls.get(word, (0, set()))
                    calls[word] = max(most, count), passed | (keywords & optional[word])
        for word, (count, keywords) in calls.items():
            if optional[word] and (count or keywords):
                text = ",".join([str(count), *sorted(keywords)])
                found[calls_key(word)][word] = Member(PRESENT, "", text)

    def _sure(self, key: str) -> int:
        """SURE, unless the namespace depends on the build."""
        module = key.partition(":")[0]
        varies = any(f"{module}.".startswith(f"{name}.") for name in self.recipe.build_dependent)
        return SURE if key in self.recipe.portable or not varies else 0

    def _imported(self, key: str) -> dict[str, Member]:
        seen, sure, static_key = self.running[key], self._sure(key), self.static_keys.get(key, key)
        bindings = self.static.bindings(static_key)
        members = {SELF: self._description(key, static_key)}
        for name, bound in bindings.items():
            if bound.when in (When.CONDITIONALLY, When.DECLARED):
                members[name] = Member(0)  # another build may have it
        for name in self._instance_attributes(static_key):
            members[name] = Member(PRESENT | STATIC | ON_INSTANCE, result=self._result(key, name))
        for name, (target, signature, is_method, result) in seen["members"].items():
            when = bindings[name].when if name in bindings else When.DECLARED
            is_there_at_once = (
                name in self.at_first.get(key, ()) and name not in self.of_some_builds
            )
            is_fixed = when is When.ALWAYS or (
                when >= When.DECLARED and (is_there_at_once or key in self.recipe.portable)
            )
            read = self.static.member(static_key, name) if name in bindings else None
            flags = PRESENT | (sure if is_fixed else 0) | (STATIC if name in bindings else 0)
            flags |= read.flags & DEFINED if read and ":" not in key else 0
            flags |= METHOD if is_method and signature and ":" in key else 0
            if ":" in key and not signature:  # in a class it may be a descriptor
                result = ""
            if read and not target and bool(read.signature) == bool(signature):
                result = result or self._result(key, name)
            if name.isidentifier():
                members[name] = Member(flags, target, signature, result)
        return {name: member for name, member in members.items() if name not in IMPLICIT}

    def _description(self, key: str, static_key: str) -> Member:
        seen = self.running[key]
        has_getattr = "__getattr__" in seen["members"] and ":" in key
        is_forwarding = has_getattr or self.static.forwards(static_key)
        answers = {
            OPEN: seen["is_open"],
            SEALED: seen.get("is_sealed"),
            FILLED: seen.get("is_detail"),
            FORWARDS: is_forwarding and key not in self.recipe.closed,
        }
        flags = sum(flag for flag, answer in answers.items() if answer)
        return Member(PRESENT | IMPORTED | self._sure(key) | flags, " ".join(seen.get("bases", ())))

    def _instance_attributes(self, key: str) -> list[str]:
        """Those that a class sets on `self`, or declares as its fields."""
        table = self.static.table(key) if ":" in key else None
        if not table:
            return []
        return [*table.attributes, *(field.name for field in table.fields or ())]

    def _result(self, key: str, name: str) -> str:
        read = self.static.member(self.static_keys.get(key, key), name)
        return self.running_keys.get(read.result, read.result) if read else ""

    def _only_read(self, key: str) -> dict[str, Member]:
        """A module that was not imported, or one of its classes."""
        outline = self.static.outline(key)
        words = {SELF, *self.static.bindings(key), *self._instance_attributes(key)}
        words.update(outline.possible if outline else ["__init__"])
        members = {}
        for name in words - IMPLICIT:
            if member := self.static.member(key, name):
                targets = (self.running_keys.get(each, each) for each in member.target.split())
                members[name] = member._replace(
                    flags=member.flags & ~(DEFINED if ":" in key else METHOD),
                    target=" ".join(targets),
                    result=self._result(key, name),
                )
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
            release = Combination(WholeRelease(Archive(Location(folder), recipe)), seen).release()
        save(index_path(args.subject), {version: release})
        print(f"{version}: {len(seen['modules'])} modules imported, {len(seen['failed'])} failed")


if __name__ == "__main__":
    main()
