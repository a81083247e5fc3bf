"""Reading the checkpoints that TensorFlow writes, which it calls tensor bundles.

`PREFIX.index` is a LevelDB table from each name to a dtype, a shape, a checksum and a place in one
of the `PREFIX.data-*` files. Every checksum is verified before anything is handed over.
"""

import math
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ...base import dtypes
from ...base.errors import DataLossError, NotFoundError, UnimplementedError
from ...ops.text import protos
from ...ops.text.serializing import array_from

ENDING = bytes.fromhex("57fb808b247547db")  # the mark of a LevelDB table
FOOTER_BYTES = 48
DATA_FILES = ".data-?????-of-?????"


class Cursor:
    """Takes bytes from the front of a buffer, and refuses to take more than there are."""

    def __init__(self, data: bytes | memoryview) -> None:
        self.rest = memoryview(data)

    def take(self, count: int) -> memoryview:
        if count > len(self.rest):
            raise ValueError("it claims more bytes than it has")
        taken, self.rest = self.rest[:count], self.rest[count:]
        return taken

    def varint(self) -> int:
        number = 0
        for shift in range(0, 64, 7):
            byte = self.take(1)[0]
            number |= (byte & 0x7F) << shift
            if byte < 0x80:
                return number
        raise ValueError("a number has no end")


def _verify(data: Any, expected: int, what: str) -> None:
    if protos.checksum(data) != expected:
        raise ValueError(f"the checksum of {what} does not match")


def _block(table: bytes, place: Cursor) -> Iterator[tuple[bytes, bytes]]:
    """The keys and values of one block. A key starts with some of the key before it."""
    whole = Cursor(memoryview(table)[place.varint() :])
    block = whole.take(place.varint() + 1)  # with a byte that names its compression
    _verify(block, int.from_bytes(whole.take(4), "little"), "a block")
    if len(block) < 5 or block[-1]:
        raise ValueError("a block is empty or compressed")
    restarts = int.from_bytes(block[-5:-1], "little")  # a list that serves only searches
    entries, key = Cursor(block[: -5 - 4 * restarts]), b""
    while entries.rest:
        shared, own, size = entries.varint(), entries.varint(), entries.varint()
        key = key[:shared] + entries.take(own)
        yield key, bytes(entries.take(size))


def _table(table: bytes) -> dict[bytes, bytes]:
    footer = Cursor(table[-FOOTER_BYTES:])
    list(_block(table, footer))  # of filters, which are only checked
    return dict(pair for _, place in _block(table, footer) for pair in _block(table, Cursor(place)))


def _strings(data: bytes, count: int, expected: int, name: str) -> np.ndarray:
    """Lengths, their checksum, then the bytes. Checksums take each length as four bytes."""
    cursor = Cursor(data)
    lengths = [cursor.varint() for _ in range(count)]
    _verify(np.array(lengths, "<u4").tobytes() + cursor.rest, expected, name)
    cursor.take(4)
    return np.array([bytes(cursor.take(length)) for length in lengths], object)


def _array(name: str, entry: Any, file: Path) -> np.ndarray:
    if not file.is_file():
        raise NotFoundError(f"{file} does not exist, and it has the values of this checkpoint")
    if not 0 <= entry.offset <= entry.offset + entry.size <= file.stat().st_size:
        raise ValueError(f"{file.name} is too short to hold {name}")
    with open(file, "rb") as values:
        values.seek(entry.offset)
        data = values.read(entry.size)
    dtype, shape = protos.DTYPES[entry.dtype], [dim.size for dim in entry.shape.dim]
    if dtype is dtypes.string:
        return _strings(data, math.prod(shape), entry.checksum, name).reshape(shape)
    _verify(data, entry.checksum, f"{name} in {file.name}")
    return array_from(data, dtype, shape)


def read(prefix: str, index: bytes) -> dict[str, np.ndarray]:
    """The arrays by name, without the state of iterators, which only TensorFlow can use."""
    try:
        table = _table(index)
        header = protos.parsed("BundleHeader", table.pop(b""))
        arrays = {}
        for key, value in table.items():
            name, entry = os.fsdecode(key), protos.parsed("BundleEntry", value)
            is_partitioned = entry.slices or key.startswith(b"\0")
            if header.is_big_endian or is_partitioned or entry.dtype not in protos.DTYPES:
                raise UnimplementedError(
                    f"{prefix} holds {name!r}, which is partitioned, big-endian, or of a dtype "
                    "that minitf lacks. Load it in TensorFlow, and save it as a plain variable."
                )
            if protos.DTYPES[entry.dtype] is not dtypes.variant:
                file = Path(f"{prefix}.data-{entry.shard:05}-of-{header.shards:05}")
                arrays[name] = _array(name, entry, file)
        return arrays
    except (ValueError, KeyError, OverflowError) as error:
        raise DataLossError(f"The TensorFlow checkpoint {prefix} is damaged: {error}") from None
