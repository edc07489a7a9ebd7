"""Replay public commits that dropped a version: how much of each does `prune --thorough` do?

python -m benchmarks.replay [--set NAME] [--only TEXT] [--lines]

A commit's share is the part of the lines that its authors removed which the prune removes too.
Lines are counted in each Python and C++ file, without their margins, comments and blank lines.
"""

import argparse
import io
import re
import statistics
import subprocess
import tokenize
from collections import Counter
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import repositories
from compat_lint.config import toml
from compat_lint.source import language_of

_CPP_PIECE = re.compile(r"""("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')|//[^\n]*|/\*.*?\*/""", re.S)
Files = dict[str, bytes]


def code_of(path: str, data: bytes) -> Counter[str]:
    text = data.decode("utf-8-sig", "replace").replace("\r\n", "\n")
    if language_of(path) == "cpp":
        text = _CPP_PIECE.sub(lambda piece: piece[1] or "\n" * piece[0].count("\n"), text)
    lines = text.split("\n")
    with suppress(tokenize.TokenError, SyntaxError):
        is_python = language_of(path) == "python"
        for token in tokenize.generate_tokens(io.StringIO(text).readline) if is_python else ():
            if token.type == tokenize.COMMENT:
                line, column = token.start
                lines[line - 1] = lines[line - 1][:column]
    return Counter(filter(None, map(str.strip, lines)))


def removed(before: Files, after: Files) -> Counter[tuple[str, str]]:
    return Counter({
        (path, line): count
        for path, data in before.items()
        if language_of(path) in ("python", "cpp") and after.get(path) != data
        for line, count in (code_of(path, data) - code_of(path, after.get(path, b""))).items()
    })  # fmt: skip


def pruned(files: Files, floors: list[str]) -> Files:
    with TemporaryDirectory() as folder:
        root = Path(folder)
        repositories.write(files, root)
        flags = "--thorough", "--released-only", "--write", "--no-cache"
        command = "compat-lint", "prune", *(f"--min={floor}" for floor in floors), *flags
        subprocess.run(command, cwd=root, check=True, capture_output=True)
        return {path: (root / path).read_bytes() for path in files if (root / path).exists()}


def by_the_authors(repository: str, commit: str) -> Files:
    """A file that was renamed goes by its old name."""
    files = repositories.files_at(repository, commit)
    options = "-z", "--name-status", "--find-renames", "--diff-filter=R"
    fields = (
        repositories.git(repository, "diff", *options, f"{commit}^", commit).decode().split("\0")
    )
    renames = zip(fields[1::3], fields[2::3], strict=True)
    return files | {old: files[new] for old, new in renames if new in files}


def main() -> None:
    sets = toml.read(Path(__file__).with_name("commits.toml"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--set", choices=list(sets), default="studied")
    parser.add_argument("--only", default="", help="part of a repository's name or of a commit")
    parser.add_argument("--lines", action="store_true", help="list what only the prune removes")
    options = parser.parse_args()
    entries = [entry for entry in sets[options.set] if options.only in " ".join(entry[:2])]
    if not entries:
        parser.error(f"no commit of the set {options.set} matches {options.only}")
    shares, only_ours = [], []
    print("| Commit | Floors | Removed by its authors | Share | Removed only by the prune |")
    print("|---|---|--:|--:|--:|")
    for repository, commit, *floors in entries:
        before = repositories.files_at(repository, f"{commit}^")
        theirs = removed(before, by_the_authors(repository, commit))
        ours = removed(before, pruned(before, floors))
        shares.append((theirs & ours).total() / theirs.total())
        only_ours += [f"{commit[:7]} {path}: {line}" for path, line in ours - theirs]
        name, label = f"{repository} {commit[:7]}", ", ".join(floors).replace("=", " ")
        cells = name, label, theirs.total(), shares[-1], (ours - theirs).total()
        print("| {} | {} | {} | {:.0%} | {} |".format(*cells), flush=True)
    print(f"The median share is {statistics.median(shares):.1%}.")
    if options.lines:
        print(*only_ours, sep="\n")


if __name__ == "__main__":
    main()
