"""Hold `list` against the labels of public libraries, with only the settings that `init` writes.

python -m benchmarks.accuracy
"""

import json
import subprocess
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import repositories
from compat_lint.config import toml


def listed(repository: str, commit: str) -> list[tuple[str, range]]:
    with TemporaryDirectory() as folder:
        repositories.write(repositories.files_at(repository, commit), Path(folder))
        for command in ("init --no-scaffold --no-accept", "list --no-cache --format json"):
            output = subprocess.check_output(["compat-lint", *command.split()], cwd=folder)
    checks = json.loads(output)["checks"]
    return [(check["path"], range(check["line"], check["end_line"] + 1)) for check in checks]


def main() -> None:
    total = Counter[str]()
    print("| Library | Commit | Labelled | Found | Listed | Listed, not labelled |")
    print("|---|---|--:|--:|--:|--:|")
    for library in toml.read(Path(__file__).with_name("labels.toml"))["library"]:
        labels = {(path, line) for path, lines in library["checks"].items() for line in lines}
        entries = listed(library["repository"], library["commit"])
        covered = {(path, line) for path, lines in entries for line in lines}
        extra = [(p, lines[0]) for p, lines in entries if not any((p, n) in labels for n in lines)]
        counts = len(labels), len(labels & covered), len(entries), len(extra)
        total.update(dict(zip(("labelled", "found", "listed", "extra"), counts, strict=True)))
        cells = library["repository"], library["commit"][:7], *map(str, counts)
        print(f"| {' | '.join(cells)} |")
        for word, places in (("missed", labels - covered), ("not labelled", extra)):
            for path, line in sorted(places):
                print(f"  {word}: {path}:{line}")
    recall, precision = total["found"] / total["labelled"], 1 - total["extra"] / total["listed"]
    print(f"Recall is {recall:.1%}, and precision {precision:.1%}.")


if __name__ == "__main__":
    main()
