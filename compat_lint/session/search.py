"""Find the files that hold each word. A file is searched for a word once, until it changes."""

from collections.abc import Collection, Sequence

from compat_lint.facts import Language
from compat_lint.index.words import Words
from compat_lint.session.pool import Pool
from compat_lint.session.records import WordIndex
from compat_lint.session.worker import Worker

# A flag that is renamed in each of many files takes as many rounds. After this many searches of
# the whole project, the index of its identifiers is cheaper.
MAX_FULL_SEARCHES = 12


class Search:
    def __init__(self, pool: Pool, language: Language, index: WordIndex) -> None:
        self.pool = pool
        self.language = language
        self.index = index
        self.paths = pool.workspace.paths(language)
        self._count = 0

    def update(self, changed: set[str]) -> list[str]:
        """Search the changed files for the known words, and return those that get findings."""
        self.index.forget(changed)
        paths = [path for path in self.paths if path in changed]
        if self.index.holders:
            self._search(paths, list(self.index.holders))
        return paths

    def extend(self, words: Collection[str]) -> None:
        if fresh := [word for word in words if word not in self.index.holders]:
            self._search(self._candidates(fresh), fresh)

    def _search(self, paths: Sequence[str], words: Collection[str]) -> None:
        self.index.add(words, self.pool.map(self.language, Worker.search, paths, Words(words)))

    def _candidates(self, words: Collection[str]) -> Sequence[str]:
        self._count += 1
        if self._count <= MAX_FULL_SEARCHES or not all(map(str.isascii, words)):
            return self.paths
        index = self.pool.workspace.identifiers
        found = {path for word in words for path in index.files_with(word, self.language)}
        return [path for path in self.paths if path in found]
