"""Put NULL in place of the functions and environments in an .rds file.

A run of metrop carries its log density, byte-compiled, and rdata cannot parse much of R's code.
The format gives no item's length, so the only way past a function is to walk through it.
"""

import bz2
import gzip
import lzma
import struct
from collections.abc import Callable

UNPACK: dict[bytes, Callable[[bytes], bytes]] = {
    b"\x1f\x8b": gzip.decompress,
    b"BZ": bz2.decompress,
    b"\xfd7": lzma.decompress,
}
BINARY = b"X\n"  # what saveRDS writes, unless it is asked for text
HAS_ATTRIBUTES, HAS_TAG = 1 << 9, 1 << 10

# The types of item.
SYMBOL, PAIR, CLOSURE, ENVIRONMENT, PROMISE, CALL, DOTS = 1, 2, 3, 4, 5, 6, 17
BYTECODE, POINTER, WEAK_REFERENCE, S4, ALTREP, NULL, REFERENCE = 21, 22, 23, 25, 238, 254, 255
PRIMITIVES, LISTS, BY_NAME = (7, 8), (16, 19, 20), (247, 248, 249)
SINGLETONS = (241, 242, 250, 251, 252, 253, NULL)  # such as the global environment
WIDTHS = {7: 1, 8: 1, 9: 1, 10: 4, 13: 4, 14: 8, 15: 16, 24: 1}  # bytes an element
WITH_ATTRIBUTES, SHARED_USE, SHARED_DEFINITION = (239, 240), 243, 244  # only in bytecode
CODE = {CLOSURE, ENVIRONMENT, PROMISE, BYTECODE, POINTER, WEAK_REFERENCE, *PRIMITIVES, *BY_NAME}
NOTHING = struct.pack(">i", NULL)


def without_code(stored: bytes) -> bytes:
    data = UNPACK.get(stored[:2], bytes)(stored)
    if not data.startswith(BINARY):
        return data
    walk = _Walk(data)
    version, _, _ = walk.number(), walk.number(), walk.number()
    if version > 2:
        walk.skip(walk.number())  # the name of the encoding
    walk.item()
    pieces: list[bytes | memoryview] = []
    done, view = 0, memoryview(data)
    for start, end, replacement in walk.edits:
        pieces += [view[done:start], replacement]
        done = end
    return b"".join([*pieces, view[done:]])


class _Walk:
    def __init__(self, data: bytes) -> None:
        self.data, self.at = data, len(BINARY)
        self.edits: list[tuple[int, int, bytes]] = []
        # A symbol may first be met in code that goes, so every reference is written out in full.
        self.referred: list[bytes] = []

    def skip(self, count: int) -> None:
        self.at += max(count, 0)  # a missing string has length -1
        if self.at > len(self.data):
            raise ValueError("it is cut short")

    def number(self) -> int:
        self.skip(4)
        return struct.unpack_from(">i", self.data, self.at - 4)[0]

    def items(self, count: int) -> None:
        for _ in range(count):
            self.item()

    def item(self) -> None:
        start, earlier, flags = self.at, len(self.edits), self.number()
        while (kind := flags & 0xFF) in (PAIR, CALL, DOTS):  # a loop, as these lists can be long
            self.items(bool(flags & HAS_ATTRIBUTES) + bool(flags & HAS_TAG) + 1)
            start, earlier, flags = self.at, len(self.edits), self.number()
        if kind == REFERENCE:
            target = self.referred[(flags >> 8 or self.number()) - 1]
            self.edits.append((start, self.at, target))
        elif kind == SYMBOL:
            self.item()
            self.referred.append(self.data[start : self.at])
        elif kind not in SINGLETONS:
            self.contents(kind, flags)
        if kind in CODE:
            self.edits[earlier:] = [(start, self.at, NOTHING)]

    def contents(self, kind: int, flags: int) -> None:
        if kind in (ENVIRONMENT, POINTER, WEAK_REFERENCE, *BY_NAME):
            self.referred.append(NOTHING)
        if kind in WIDTHS:
            self.skip(self.number() * WIDTHS[kind])
        elif kind in LISTS:
            self.items(self.number())
        elif kind in (CLOSURE, PROMISE):
            self.items(bool(flags & HAS_TAG) + 2)
        elif kind == ENVIRONMENT:
            self.number()  # whether it is locked
            self.items(4)
        elif kind in BY_NAME:
            self.number()  # always 0
            self.items(self.number())
        elif kind == BYTECODE:
            self.number()  # how many calls are shared
            self.bytecode()
        elif kind in (POINTER, ALTREP):
            self.items(2 if kind == POINTER else 3)
        elif kind not in (S4, WEAK_REFERENCE):
            raise ValueError(f"it has an item of unknown type {kind}")
        self.items(bool(flags & HAS_ATTRIBUTES))

    def bytecode(self) -> None:
        self.item()
        for _ in range(self.number()):
            if (kind := self.number()) == BYTECODE:
                self.bytecode()
            else:
                self.constant(kind)

    def constant(self, kind: int) -> None:
        while kind in (PAIR, CALL, SHARED_DEFINITION, *WITH_ATTRIBUTES):
            if kind == SHARED_DEFINITION:
                _, kind = self.number(), self.number()
            self.items((kind in WITH_ATTRIBUTES) + 1)
            self.constant(self.number())
            kind = self.number()
        if kind == SHARED_USE:
            self.number()
        else:
            self.item()
