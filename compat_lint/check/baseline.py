"""Findings that are accepted for now. An entry names code and not a line, so it can move."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec

from compat_lint.config.catalogue import VERIFY_RULES
from compat_lint.errors import UserError
from compat_lint.model.findings import Finding, at_note
from compat_lint.model.project import Project
from compat_lint.source import one_line, printable

FORMAT = 1


class Key(NamedTuple):
    path: str
    rule: str
    code: str


class Entry(msgspec.Struct):
    path: str
    rule: str
    code: str
    count: Annotated[int, msgspec.Meta(ge=1)] = 1


def key_of(finding: Finding, project: Project) -> Key:
    """Spacing and the style of quotes are left out, so that a formatter changes no key."""
    code = "".join(one_line(project.text_at(finding.path, finding.span)).split()).replace("'", '"')
    return Key(printable(finding.path), finding.rule, code)


def is_from_verify(key: Key, project: Project) -> bool:
    """Both commands share the file, and each keeps the other's entries."""
    notes = (note for note in project.notes if note.path == key.path and note.is_on_probe)
    on_probes = (key_of(at_note(note, "threshold-mismatch", ""), project) for note in notes)
    return key.rule in VERIFY_RULES or (key.rule == "threshold-mismatch" and key in on_probes)


def load(path: Path) -> Counter[Key]:
    import json

    try:
        document = json.loads(path.read_bytes())
        if (found := document["baseline"]) != FORMAT:
            raise UserError(
                f"{path} has format {found}, and this release reads {FORMAT}; upgrade compat-lint"
            )
        entries = msgspec.convert(document["entries"], list[Entry])
    except OSError as error:
        raise UserError(
            f"cannot read the baseline {path}: {error.strerror}; --update-baseline writes it"
        ) from error
    except (ValueError, KeyError, TypeError, msgspec.ValidationError) as error:
        raise UserError(
            f"{path} is not a baseline that compat-lint wrote; restore it, or delete it"
        ) from error
    counts: Counter[Key] = Counter()
    for entry in entries:
        counts[Key(entry.path, entry.rule, entry.code)] += entry.count
    return counts


def dump(counts: Counter[Key]) -> str:
    """One entry a line, for small diffs and easy merges."""
    import json

    entries = ({**key._asdict(), "count": count} for key, count in sorted(counts.items()))
    lines = ",\n".join(f"    {json.dumps(entry, ensure_ascii=False)}" for entry in entries)
    return f'{{\n  "baseline": {FORMAT},\n  "entries": [\n{lines}\n  ]\n}}\n'


def with_renames(
    known: Counter[Key], findings: Iterable[Finding], project: Project
) -> Counter[Key]:
    """A file that is gone hands its entries to the new file that has most of them, if over half."""
    paths = {key.path for key in known}
    lost = sorted(path for path in paths if path not in project.workspace.listing.files)
    lost = [path for path in lost if not project.workspace.exists(path)]
    fresh: dict[str, Counter[Key]] = defaultdict(Counter)
    for key in (key_of(f, project) for f in findings if lost and printable(f.path) not in paths):
        fresh[key.path][key._replace(path="")] += 1
    names = {}
    for old in lost:
        own = Counter({key._replace(path=""): n for key, n in known.items() if key.path == old})
        shared = {path: (own & keys).total() for path, keys in fresh.items()}
        new = max(shared, key=lambda p: (shared[p], Path(p).name == Path(old).name), default="")
        if new and 2 * shared[new] > own.total():
            names[old] = new
            del fresh[new]
    return Counter(
        {key._replace(path=names.get(key.path, key.path)): n for key, n in known.items()}
    )


def subtract(
    findings: Iterable[Finding],
    known: Counter[Key],
    project: Project,
    in_scope: Callable[[Key], bool],
) -> tuple[list[Finding], Counter[Key]]:
    """The new findings, and the entries that are gone."""
    left, new = Counter(known), []
    for finding in findings:
        key = key_of(finding, project)
        if left[key] > 0:
            left[key] -= 1
        else:
            new.append(finding)
    return new, Counter({key: count for key, count in left.items() if count > 0 and in_scope(key)})
