"""Which headers from outside the project define a subject's macros: surely, or perhaps."""

from fnmatch import fnmatchcase
from functools import cache

from compat_lint.config import toml
from compat_lint.config.catalogue import DATA
from compat_lint.config.settings import Settings

SURE_HEADERS = DATA / "version-headers.toml"

Table = dict[str, list[str]]  # each header in angle brackets, with patterns for its macros


@cache
def _measured() -> Table:
    return {f"<{name}>": macros for name, macros in toml.read(SURE_HEADERS).items()}


def _has(table: Table, header: str, symbol: str) -> bool:
    return any(fnmatchcase(symbol, pattern) for pattern in table.get(header, ()))


class VersionHeaders:
    """A built-in subject's `headers` are a guess. Only what the preprocessor has shown on real
    releases is sure, and what the settings say of a header by its full name.
    """

    def __init__(self, settings: Settings) -> None:
        self.listed: Table = {}
        self.own: dict[str, set[str]] = {}  # for each symbol, the listed headers of its subject
        self._stated: Table = {}
        self._built_in: set[str] = set()
        for subject in settings.known_subjects.values():
            custom = settings.options.subject.get(subject.name, {})
            for name, patterns in subject.headers.items():
                self.listed.setdefault(f"<{name}>", []).extend(patterns)
                if name in custom.get("headers", ()) and "*" not in name:
                    self._stated.setdefault(f"<{name}>", []).extend(patterns)
            self.own |= {symbol: {f"<{h}>" for h in subject.headers} for symbol in subject.cpp}
            self._built_in |= subject.cpp.keys() - custom.get("cpp", {}).keys()
        self.gives = cache(self._gives)
        self.givers = cache(self._givers)
        self.surely_gives = cache(self._surely_gives)

    def needs_header(self, symbol: str) -> bool:
        """The compiler defines its own macros, and the build those that the settings add."""
        is_macro = not (symbol.startswith("__") or symbol.endswith("()"))
        return (is_macro and symbol in self._built_in) or bool(self.givers(symbol))

    def _surely_gives(self, header: str, symbol: str) -> bool:
        return _has(_measured(), header, symbol) or _has(self._stated, header, symbol)

    def _gives(self, header: str, symbol: str) -> bool:
        return _has(self.listed, header, symbol)

    def _givers(self, symbol: str) -> list[str]:
        return [header for header in self.listed if self.gives(header, symbol)]

    def may_give(self, header: str, symbol: str) -> bool:
        """By a glob, which does not speak for a header that the symbol's subject lists by name."""
        globs = (glob for glob in self.listed if "*" in glob and fnmatchcase(header, glob))
        return header not in self.own.get(symbol, ()) and any(
            self.gives(glob, symbol) for glob in globs
        )
