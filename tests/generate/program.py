"""What every generator makes, and the pieces that they share."""

import textwrap
from typing import NamedTuple

OPERATORS = ("<", "<=", ">", ">=", ">=", "<", "==", "!=")
RELEASES = (
    (1, 13),
    (2, 0),
    (2, 9),
    (2, 11),
    (2, 12),
    (2, 12),
    (2, 13),
    (2, 13),
    (2, 14),
    (2, 15),
    (3, 0),
)
# A floor of 2.13 settles every comparison with the old ones.
OLD_RELEASES = ((1, 13), (2, 0), (2, 4), (2, 9), (2, 12))
NEW_RELEASES = ((2, 13), (2, 14), (2, 15), (3, 0))


class Program(NamedTuple):
    """A small project in a folder of its own, which shares no name with any other."""

    seed: int
    files: dict[str, str]  # by their paths in the folder
    hazards: tuple[str, ...] = ()  # the families of code in it that a careless edit would break

    @property
    def folder(self) -> str:
        return f"p_{self.seed}"

    def paths(self) -> dict[str, str]:
        """The files by their paths in a project that holds many programs."""
        return {f"{self.folder}/{path}": text for path, text in self.files.items()}


def numbered(seed: int, files: dict[str, str], hazards: tuple[str, ...] = ()) -> Program:
    """Put the seed in place of each `$`, so that `NEW$` becomes `NEW_7` and `p$` is the folder."""
    suffix = f"_{seed}"
    files = {path.replace("$", suffix): text.replace("$", suffix) for path, text in files.items()}
    return Program(seed, files, hazards)


def indented(text: str) -> str:
    return textwrap.indent(text, "    ")
