"""What `verify` learns of a file: the names that it uses, and the conditions around them.

Nothing here depends on another file, on the floor or on the index. A subject's names are spelt as
in `verify/api/names.py`. So are the project's, with three more beginnings:

    /pkg/ops.add    from the project's root, after a relative import
    .Layer.forward  in the same file
    ?.forward       on an object of unknown class

and one more part, for `super()`: `.Layer.^.forward`.
"""

from typing import Literal

from compat_lint.facts import Fact, Span
from compat_lint.verify.api.signatures import Arguments

SUPER = "^"
ANY_MEMBER = "*"  # in the name of a write, for a part that is computed

# Conditions are numbered within their file. These come first.
ALWAYS, NEVER, UNKNOWN, UNREADABLE = range(4)

Operator = Literal[
    "constant",
    "and",
    "or",
    "not",
    "choice",  # the second part if the first holds, and else the third
    "surely",  # its part cannot be false, if there is any release on which it cannot
    "check",  # the version check at `span`
    "probe",  # the release has `name`
    "macros",  # in C++, the condition whose text is `name`
    "survives",  # the release is not known to lack `name`
    "flag",  # the project's `name` is true, or returns something true
    "completes",  # the project's `name` can be called or imported without raising
]


class Term(Fact, frozen=True):
    """A condition. UNKNOWN goes both ways on every release, and UNREADABLE may depend on it."""

    op: Operator
    parts: tuple[int, ...] = ()
    name: str = ""
    span: Span | None = None


class Body(Fact, frozen=True):
    """Code that runs as one. The first of a file is its top level; a lambda has no name."""

    kind: Literal["module", "class", "function", "method", "lambda"]
    name: str = ""
    parent: int = 0
    when: int = ALWAYS


class Use(Fact, frozen=True):
    """A subject's name, which is needed if the condition `when` holds in its body."""

    name: str
    span: Span
    body: int
    when: int
    is_write: bool = False
    head: int = 0  # the first line of its statement


class Reference(Fact, frozen=True):
    """The same for a name of the project's own."""

    kind: Literal["import", "call", "read"]
    name: str
    body: int
    when: int
    catches_type_error: bool = False  # a handler around it does


class Call(Fact, frozen=True):
    use: Use
    arguments: Arguments


class Override(Fact, frozen=True):
    """A method, or a function that is assigned to a name. `function` is a name of the project's."""

    use: Use
    signature: str = ""
    function: str = ""


class Guarded(Fact, frozen=True):
    """A read of a variable that only imports bind, and only where the condition `bound` holds."""

    use: Use
    variable: str
    bound: int
    is_optional: bool  # a handler ignores the failure of one of them


class Class(Fact, frozen=True):
    """A base that is not known is the empty name."""

    bases: tuple[str, ...]
    members: tuple[str, ...]


class Probe(Fact, frozen=True):
    """A test of whether some names exist. If `is_plain`, it tests nothing else and is no guard."""

    names: tuple[str, ...]
    span: Span
    is_plain: bool
    is_import: bool = False  # it is a `try`
    head: int = 0
    reads_attributes: bool = False  # in that `try`, so it loads no submodule


class Usage(Fact, frozen=True):
    """`flags` and `completions` have the conditions that other files' terms refer to.

    The names of `members`, `calls`, `overrides` and `member_probes` may be the project's, since
    such a name can lead to a subject's through a base class or a re-export.
    """

    terms: list[Term]
    bodies: list[Body]
    uses: list[Use]
    references: list[Reference]
    probes: list[Probe]
    flags: dict[str, int] = {}  # noqa: RUF012 - msgspec copies the default
    completions: dict[str, int] = {}  # noqa: RUF012
    members: list[Use] = []  # noqa: RUF012
    calls: list[Call] = []  # noqa: RUF012
    overrides: list[Override] = []  # noqa: RUF012
    guarded: list[Guarded] = []  # noqa: RUF012
    member_probes: list[Probe] = []  # noqa: RUF012
    asked: list[str] = []  # noqa: RUF012 - words that it looks for or sets on unknown objects
    classes: dict[str, Class] = {}  # noqa: RUF012
    signatures: dict[str, str] = {}  # noqa: RUF012
    arms: list[tuple[int, int]] = []  # noqa: RUF012 - in C++: a line, and the condition from it on
