"""What the keys, flags and targets of api/store.py mean in an index of C++ declarations.

A key is a scope: a namespace, a class or an enum by its qualified name, or GLOBAL. The target of
its member SELF lists its bases, or the namespaces that it is `using`. The target of another member
is the scope that it names, holds or returns. With POINTER at its end, that takes `->`.
"""

GLOBAL = ""  # it also has the macros
HEADERS = "<"  # its members are headers
# Its members are words of code that the compiler skipped or rejected. Each has as its target the
# last names of the namespaces that may have it, with commas between them.
UNSEEN = "?"
CONSTRUCTOR = "()"
POINTER = "*"
SMART_POINTERS = ("shared_ptr", "unique_ptr", "intrusive_ptr")

# The flags of a member, besides PRESENT. Without that, some build may have it.
TYPE = 2  # or a namespace
MACRO = 4
CLASS = 8  # of SELF: it is no namespace

# The rest of a member's flags has one bit for each number of arguments that it can be given.
_COUNTS = 5
MOST_ARGUMENTS = 40
ANY_COUNT = ((2 << MOST_ARGUMENTS) - 1) << _COUNTS


def taking(least: int, most: int) -> int:
    """The flags of a function."""
    return sum(1 << _COUNTS + count for count in range(least, min(most, MOST_ARGUMENTS) + 1))


def counts_in(flags: int) -> list[int]:
    return [count for count in range(MOST_ARGUMENTS + 1) if flags & taking(count, count)]


def virtual(name: str, *, is_const: bool) -> str:
    """The member that has the counts of a class's virtual functions of one name."""
    return f"{name} virtual const" if is_const else f"{name} virtual"


def without_overloads(name: str) -> str:
    """The member that has the counts of a C function, less those of its C++ overloads."""
    return f"{name} in C"


def needs_struct(name: str, position: int) -> str:
    """The member that has the counts with which a C function takes only a struct at a position."""
    return f"{name} struct {position}"


def qualified(scope: str, name: str) -> str:
    return f"{scope}::{name}" if scope else name


def last_name(key: str) -> str:
    return key.rpartition("::")[2]
