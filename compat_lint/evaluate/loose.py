"""A stand-in for distutils' LooseVersion, which newer Pythons lack."""

import re
from typing import Any

from packaging.version import InvalidVersion
from packaging.version import Version as Parsed


class Loose(tuple[int | str, ...]):
    """Compares runs of digits and of letters, in order."""

    @classmethod
    def of(cls, version: str) -> "Loose":
        pieces = re.findall(r"\d{1,18}|[a-z]+|[^\da-z.]+", version, re.ASCII)
        return cls(int(piece) if piece.isdecimal() else piece for piece in pieces)

    def __lt__(self, other: Any) -> bool:
        return tuple(self) < tuple(Loose.of(other) if isinstance(other, str) else other)

    def __gt__(self, other: Any) -> bool:
        return tuple(self) > tuple(Loose.of(other) if isinstance(other, str) else other)

    def __le__(self, other: Any) -> bool:
        return not self > other

    def __ge__(self, other: Any) -> bool:
        return not self < other

    def __eq__(self, other: object) -> bool:
        return isinstance(other, str | Loose) and self <= other and self >= other

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = tuple.__hash__


class Guessed(Parsed):
    """What an outside `parse_version` gives. It may as well be a tuple, and so acts as both."""

    def _against(self, other: object) -> Parsed:
        text = ".".join(map(str, other)) if isinstance(other, tuple | list) else str(other)
        try:
            return Parsed(text)
        except InvalidVersion as error:
            raise TypeError(text) from error

    def __lt__(self, other: object) -> bool:
        return Parsed(self.base_version) < self._against(other)

    def __le__(self, other: object) -> bool:
        return Parsed(self.base_version) <= self._against(other)

    def __gt__(self, other: object) -> bool:
        return not self <= other

    def __ge__(self, other: object) -> bool:
        return not self < other

    def __getitem__(self, index: int | slice) -> object:
        return self.release[index]
