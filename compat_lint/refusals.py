"""Why code is left alone. Logic reads the obstacle, and only reports read the words."""

from enum import Enum

from msgspec import Struct


class Obstacle(Enum):
    """Each value is the message, with `{}` for the thing that stands in the way."""

    # The table of results cannot be trusted between the versions that were probed.
    LOSSY = "the version is compared as {}"
    REARRANGED = "the version is {} before it is compared"
    BETWEEN_PROBES = "its result may change between the versions that were probed"
    TOO_LONG = "evaluating it takes too many steps"
    NOT_INTERPRETED = "{} cannot be interpreted"
    FLOAT = 'the float {0} has lost its zero; write "{0}"'

    # A value does not come from the version alone.
    UNKNOWN = "its result also depends on `{}`"
    SWITCH = "`{}` is a switch that users may set, not a bound"
    STUB = "`{}` is known only from a stub"
    TYPE_CHECKING = "`{}` is bound only for type checkers"
    AMBIGUOUS_MODULE = "`{}` may be the project's module of that name, or another one"
    CONDITIONAL = "`{}` is bound only on some paths"
    ENCLOSED = "`{}` is bound inside a block that can be left halfway"
    REBOUND = "`{}` is bound again"
    STAR_IMPORT = "a star import may decide what `{}` is"
    ATTRIBUTE = "a subclass or a caller can replace `{}`"
    ARGUMENT = "a caller can give another version as `{}`"
    CALLER = "another file can give `{}` another version"
    COMMAND = "that this command gives the output of `{} --version` is a guess"
    GETTER = "that `{}` gives the version is a guess; the subject's `python` setting can say"
    ITERATOR = "`{}` is an iterator, which reading uses up"

    # Other code can change what the check rests on.
    PATCHED = "`{}` is patched"
    ESCAPES = "`{}` can be changed in place"
    COMPUTED = "`{}` can be set through a computed name"
    UNREADABLE_USER = "a file that cannot be read may change `{}`"

    # Running the check does more than give a result.
    EFFECT = "`{}` may have side effects"
    ITERATES = "it loops over a value that may be an iterator"
    MAY_RAISE = "`{}` may raise"
    ENDLESS = "`{}` may never end"
    UNUSABLE = "it raises where it meets {} in place of the version"
    DECORATED = "the helper is wrapped by `@{}`"
    GUESSED = "what `{}` means is a guess; the `helpers` setting can say"
    UNEXPLAINED = "`{}` has arguments that the `helpers` setting does not explain"
    DECORATOR = "what the decorator does is for a person to judge"
    HANDLED = "`{}` may be missing, and this code handles that"
    CAUGHT = "it may raise, and a handler around a caller would catch that"
    MANY_CALLERS = "it may raise, and it has too many callers to rule out a handler"
    OPTIONAL = '{0} may not be installed; if it always is, add "{0}" to always-present'

    # The result differs on some supported build.
    RAISES = "it raises an exception on some builds, so removing it would change them"
    TURNS = "its result still differs between supported releases"
    PLACEHOLDER = (
        'it differs on develop builds; if you do not support them, add "{}" to always-present'
    )
    NIGHTLIES = (
        "it differs only on the nightlies of {}; if you do not support them, use --released-only"
    )
    HOST_COMPILER = "it differs under a compiler that does not define its macros, as in host code"
    ABSENT = 'it differs where {0} is absent; if it never is, add "{0}" to always-present'
    OTHER_PLATFORM = "it differs in a build for {}, which the project names"
    RENAMED = "it differs in a ROCm build, where hipify makes it a test of {}"
    UNREACHED = "no supported version reaches it"

    # C++ macros.
    UNDEFINED = "{} is undefined again"
    DEFINITIONS_DIFFER = "{} has another definition"
    CONDITIONAL_MACRO = "{} is defined under a condition"
    VARIABLE = "{} is a variable, which may be shadowed"
    FUNCTION = "that {}() gives the version is a guess; the subject's `cpp` setting can say"
    NOT_INCLUDED = "no include of this file is sure to define {}"
    CONDITIONAL_INCLUDE = "the header for {} is included only under a condition"
    FALLBACK = "the project defines {} itself"
    UNPARENTHESIZED = "{} is not in parentheses"

    # CMake variables and conditions.
    SET_BY_PROJECT = "the project may set or unset `{}` itself"
    CACHED = "`{}` is a cache entry, which users may set"
    NOT_LOADED = "no `find_package` or `enable_language` is sure to set `{}` before this line"
    OTHER_COMPILER = "`{}` is Clang's version where that is the compiler"
    EXPANDS = "`{}` may expand to several operands"
    UNGROUPED = "CMake may group its operands otherwise than it seems; add parentheses"

    # The site cannot be rewritten.
    THOROUGH = "only `prune --thorough` rewrites {}"
    NOT_BOOLEAN = "its value is not a plain boolean"
    ASSERTION = "the assertion now always {}"
    SKIPPED = "the test is now always skipped; delete it, or enable it"
    MARK = "the mark has other conditions or calls, or is not applied as a decorator"
    BODIES = "its function has no other body, or one that is not chosen by this version alone"
    COMMENTS = "there are comments between its operands"
    ONLY_YIELD = "the dead code has the only `yield`, which makes this a generator"
    ONLY_RETURN = "the dead code has a `return`, which may decide the function's type"
    ONLY_DECLARATION = "the dead code declares the scope of `{}`, which live code uses"
    ONLY_BINDING = "only the dead code binds `{}`, and other code names it"
    SUBEXPRESSION = "it is part of a larger expression"
    MACRO_BODY = "it is inside a macro's body"
    SPELT = "{} makes a string or a name of its text"
    DEPENDENT = "`{}` may depend on a template's parameter"
    TERNARY = "both arms of `?:` decide the type of its result"
    NOT_PLAIN = "the statement is not a plain `if` in a block"
    SPLIT = "a directive splits the statement"
    PRAGMA = "a #pragma applies to the statement"
    NEIGHBOUR = "`{}` beside it is not a whole statement"
    HIDDEN_DIRECTIVE = "a digraph or a line splice may hide a directive"
    TOO_LARGE = "the statement is too large to rewrite"
    NOT_PARSED = "the file does not parse"
    NOT_REWRITTEN = "the statement cannot be rewritten without touching other code"
    INVALID = "the edit was dropped, since {}"

    # An unused import has to stay.
    LOADS = "loading {} may have effects, or fail"
    REACHED = "other code reaches {} without importing it"
    NOTICED = "other code may rely on {} being loaded here"
    MAY_BE_USED = "other code may get at `{}` by reflection, or through a string"
    TAKEN = "another file takes `{}` from this one"
    FOR_THOROUGH = "only `prune --thorough` removes such an import"
    OFFERED = "the package offers `{}` to its users"

    # The site is tied to another one, or is meant to stay.
    SHARED = "a project with a lower floor includes this file"
    NEEDED = "a check that is left to you depends on it"
    HOLDS_KEPT = "a check that stays would go with it"
    IN_KEPT = "it stands in an outdated branch that stays"
    GUARD = "it guards the floor"
    GUARD_NEEDS = "a guard depends on it"
    IGNORED = "stale-branch is ignored here"
    IGNORED_NEEDS = "an ignored check depends on it"


class Refusal(Struct, frozen=True, array_like=True, gc=False, tag=True):
    """Without a path, the obstacle is in the check itself."""

    obstacle: Obstacle
    name: str = ""
    path: str = ""
    line: int = 0

    def at(self, path: str, line: int) -> "Refusal":
        """With a place, if it has none yet."""
        return self if self.path else Refusal(self.obstacle, self.name, path, self.line or line)

    def __str__(self) -> str:
        place = f" ({self.path}:{self.line})" if self.path else ""
        return self.obstacle.value.format(self.name) + place


class RefusedError(Exception):
    """Ends a proof or an edit at its first obstacle."""

    def __init__(self, obstacle: Obstacle, name: str = "", path: str = "", line: int = 0) -> None:
        super().__init__()
        self.refusal = Refusal(obstacle, name, path, line)
