"""Search bytes for many texts at once."""

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hyperscan import Database

# Searching for each text in turn is quicker than loading the library, up to this many bytes in all.
WORTH_THE_LIBRARY = 8_000_000


class Sieve:
    def __init__(self, texts: Iterable[bytes]) -> None:
        self.texts = list(texts)
        self._searched = 0

    @cached_property
    def _database(self) -> "Database":
        from hyperscan import Database

        database = Database()
        database.compile(self.texts, ids=list(range(len(self.texts))), literal=True)
        return database

    def find(self, data: bytes) -> list[tuple[int, int]]:
        """The offset of each match with the number of its text, in order. Matches may overlap."""
        texts, found = self.texts, []
        self._searched += len(texts) * (len(data) + 200)
        if self._searched > WORTH_THE_LIBRARY:

            def add(number: int, _: int, end: int, flags: int, context: object) -> None:
                found.append((end - len(texts[number]), number))

            self._database.scan(data, match_event_handler=add)
        else:
            for number, text in enumerate(texts):
                start = -1
                while (start := data.find(text, start + 1)) >= 0:
                    found.append((start, number))
        return sorted(found)
