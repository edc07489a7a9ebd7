"""The index file: the namespaces of all releases, in blocks that are unpacked when first used.

A namespace is a module (`torch.nn`), a class (`torch.nn.modules.module:Module`) or a folder of
headers (`<ATen/ops`). An operator (`torch.ops.aten:mm`) and a group of config keys are spelt like
classes. The namespace "" holds the package itself, and `calls_key` says where its own calls are.
"""

import lzma
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from compat_lint.errors import UserError
from compat_lint.verify import releases
from compat_lint.verify.releases import Releases

BLOCK_SIZE = 400_000  # bytes before compression

SELF = ""  # the member that describes its namespace; its target lists the bases of a class

# The flags of a member. Without PRESENT, it may exist: in another build, or after some call.
PRESENT = 1
STATIC = 2  # reading the source finds it
SURE = 4  # every build has it, without a further import or another package
METHOD = 64  # an instance fills its first parameter
ON_INSTANCE = 128  # a method sets it on `self`, so the class itself lacks it
DEFINED = 1024  # here, and not imported from another module
# The further flags of SELF, where SURE says that no build has other members.
IMPORTED = 8  # the members were listed in the running release
OPEN = 16  # it may have any member
SEALED = 32  # setting a member that it lacks raises
FORWARDS = 256  # its instances may have any member
FILLED = 512  # a registry fills it, as with the overloads of an operator

# Python gives these to every module or class, so the index leaves them out.
IMPLICIT = frozenset((
    "__annotations__", "__builtins__", "__cached__", "__dict__", "__doc__", "__file__",
    "__loader__", "__module__", "__name__", "__package__", "__path__", "__spec__", "__weakref__",
    "__warningregistry__", "__firstlineno__", "__static_attributes__", "__abstractmethods__",
    "_abc_impl", "__parameters__", "__orig_bases__",
))  # fmt: skip


class Member(NamedTuple):
    flags: int
    target: str = ""  # the namespace that it is, if it is one
    signature: str = ""
    result: str = ""  # the class of what it returns if it has a signature, and else its own class


class Entry(NamedTuple):
    """A member in some releases."""

    releases: Releases
    flags: int
    target: str = ""
    signature: str = ""
    result: str = ""


Release = dict[str, dict[str, Member]]  # by namespace and name
Namespace = dict[str, list[Entry]]


def calls_key(word: str) -> str:
    """The namespace that says how a release itself calls the functions of that name.

    The member's signature is the highest count of positional arguments, and then each keyword:
    `2,verbose,colored`.
    """
    return f"({word[:2]}"


class Packed(msgspec.Struct):
    versions: list[str]
    first_keys: list[str]
    blocks: list[bytes]


class Store:
    def __init__(self, path: Path) -> None:
        try:
            self._packed = msgspec.msgpack.decode(path.read_bytes(), type=Packed)
        except (OSError, msgspec.DecodeError) as error:
            raise UserError(f"cannot read the index {path}; reinstall compat-lint") from error
        self.versions = self._packed.versions
        self.releases = releases.first(len(self.versions))
        self._texts: dict[int, bytes] = {}
        self._blocks: dict[int, dict[str, msgspec.Raw]] = {}
        self._namespaces: dict[str, Namespace] = {}

    def _text(self, number: int) -> bytes:
        if number not in self._texts:
            self._texts[number] = lzma.decompress(self._packed.blocks[number])
        return self._texts[number]

    def _block(self, number: int) -> dict[str, msgspec.Raw]:
        if number not in self._blocks:
            data = self._text(number)
            self._blocks[number] = msgspec.msgpack.decode(data, type=dict[str, msgspec.Raw])
        return self._blocks[number]

    def namespace(self, key: str) -> Namespace:
        if key not in self._namespaces:
            raw = self._block(bisect_right(self._packed.first_keys, key) - 1).get(key)
            self._namespaces[key] = msgspec.msgpack.decode(raw, type=Namespace) if raw else {}
        return self._namespaces[key]

    def entries(self, key: str, member: str) -> Sequence[Entry]:
        return self.namespace(key).get(member, ())

    def owners(self, member: str) -> Iterator[str]:
        """The namespaces that have a member of this name in some release."""
        packed = msgspec.msgpack.encode(member)
        for number in range(len(self._packed.blocks)):
            if packed in self._text(number):
                for key, raw in self._block(number).items():
                    if packed in bytes(raw) and key[:1] != "(" and member in self.namespace(key):
                        yield key

    def keys(self) -> Iterator[str]:
        return (key for number in range(len(self._packed.blocks)) for key in self._block(number))

    def release(self, version: str) -> Release:
        bit = releases.only(self.versions.index(version))
        found: Release = defaultdict(dict)
        for key in self.keys():
            for name, entries in self.namespace(key).items():
                for entry in entries:
                    if entry.releases & bit:
                        found[key][name] = Member(*entry[1:])
        return found


def pack(versions: Sequence[str], contents: Iterable[Release]) -> bytes:
    """The file for these releases, the oldest first."""
    merged: dict[str, dict[str, dict[Member, int]]] = defaultdict(lambda: defaultdict(dict))
    for number, release in enumerate(contents):
        for key, members in release.items():
            for name, member in members.items():
                variants = merged[key][name]
                variants[member] = variants.get(member, 0) | releases.only(number)
    blocks: list[dict[str, msgspec.Raw]] = []
    size = BLOCK_SIZE
    for key in sorted(merged):
        if size >= BLOCK_SIZE:
            blocks.append({})
            size = 0
        namespace = {
            name: [_trimmed(Entry(bits, *member)) for member, bits in variants.items()]
            for name, variants in sorted(merged[key].items())
        }
        blocks[-1][key] = msgspec.Raw(msgspec.msgpack.encode(namespace))
        size += len(blocks[-1][key])
    filters = [{"id": lzma.FILTER_LZMA2, "preset": 9, "dict_size": 1 << 20, "pb": 0}]
    compressed = [lzma.compress(msgspec.msgpack.encode(b), filters=filters) for b in blocks]
    return msgspec.msgpack.encode(Packed([*versions], [min(b) for b in blocks], compressed))


def _trimmed(entry: Entry) -> list[int | str]:
    """Without the empty fields at its end."""
    fields: list[int | str] = [*entry]
    while fields[-1] == "":
        fields.pop()
    return fields
