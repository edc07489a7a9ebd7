"""What each file has to support. A folder with settings of its own has its own floors."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import msgspec

from compat_lint import versions
from compat_lint.config import settings as settings_file
from compat_lint.errors import UserError
from compat_lint.facts import FileFacts
from compat_lint.model.floors import Floors, primary_subject
from compat_lint.versions import Version
from compat_lint.workspace.files import Listing
from compat_lint.workspace.texts import Workspace


class Support(NamedTuple):
    floors: Mapping[str, Version]
    released_only: bool
    always_present: Sequence[str]
    folder: str = ""  # with its slash


def nested_projects(workspace: Workspace, files: Sequence[FileFacts]) -> Iterator[Support]:
    """Innermost first. One whose settings cannot be read has no floor, so nothing in it is dead."""
    folders = {path.rpartition("/")[0] + "/" for path in workspace.listing.settings_files}
    for folder in sorted(folders, reverse=True):
        try:
            if not (settings := settings_file.own(workspace.root / folder)):
                continue
            inside = [
                msgspec.structs.replace(file, path=path, in_compat=settings.in_compat(path))
                for file in files
                if (path := file.path.removeprefix(folder)) != file.path
            ]
            texts = Workspace(settings.root, Listing({}))
            declared = Floors(
                settings,
                texts,
                inside,
                primary_subject(settings, inside, settings.min_supported.get("")),
            ).declared
        except UserError:
            yield Support({}, False, (), folder)
            continue
        lowest = sorted(((versions.normal(d.version), d.subject) for d in declared), reverse=True)
        floors = {subject: version for version, subject in lowest}
        yield Support(
            floors, settings.options.released_only, settings.options.always_present, folder
        )
