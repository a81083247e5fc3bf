"""The checkpoint file: named arrays, and how the objects that held them were put together.

docs/checkpoints.md has the layout. A file is checked whole before any of it is handed over, and
every size that it claims is held against the bytes that it really has.
"""

import hashlib
import itertools
import json
import math
import os
import struct
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...base import dtypes
from ...base.errors import DataLossError, NotFoundError, ResourceExhaustedError
from ...base.files import atomic_write

MAGIC, VERSION = b"MINITFCK", 1
PREAMBLE = struct.Struct("<8sIQ")  # the magic, the version, the bytes in the header
CHECKSUM_BYTES = 32
# Programs test for this file, which TensorFlow also writes, to see if there is a run to resume.
SUFFIX = ".index"
TENSORFLOW_ENDING = bytes.fromhex("57fb808b247547db")  # the mark of a LevelDB table
MAX_RANK = 32
LENGTH = np.dtype("<u8")  # of each string in an array of strings

Prefix = str | os.PathLike[str]


class SavedObject(NamedTuple):
    """A variable, which has a value, or something that holds others. Numbers index the objects."""

    value: str | None  # the name of its array
    children: dict[str, int]
    slots: list[tuple[int, str, str]]  # a variable, a slot's name, the name of that slot's array


class Contents(NamedTuple):
    arrays: dict[str, np.ndarray]
    objects: list[SavedObject]  # the root first; none in a Saver's file


def file_of(prefix: Prefix) -> Path:
    return Path(os.fsdecode(prefix) + SUFFIX)


def is_ours(prefix: Prefix) -> bool:
    if not file_of(prefix).is_file():
        return False
    with open(file_of(prefix), "rb") as file:
        return file.read(len(MAGIC)) == MAGIC


def _encoded(array: np.ndarray) -> bytes:
    if array.dtype == object:
        return np.array([len(x) for x in array.flat], LENGTH).tobytes() + b"".join(array.flat)
    return array.astype(array.dtype.newbyteorder("<"), copy=False).tobytes()


def write(
    prefix: Prefix, arrays: Mapping[str, np.ndarray], objects: list[SavedObject] | None = None
) -> None:
    entries = [
        {"name": name, "dtype": dtypes.as_dtype(array.dtype).name, "shape": array.shape}
        for name, array in arrays.items()
    ]
    described = [saved._asdict() for saved in objects or ()]
    header = json.dumps({"arrays": entries, "objects": described}).encode()
    checksum = hashlib.sha256()
    with atomic_write(file_of(prefix)) as file:
        start = PREAMBLE.pack(MAGIC, VERSION, len(header)) + header
        for part in itertools.chain([start], map(_encoded, arrays.values())):
            checksum.update(part)
            file.write(part)
        file.write(checksum.digest())


def read(prefix: Prefix) -> Contents:
    path = file_of(prefix)
    if not path.is_file():
        hint = ""
        if os.path.isdir(prefix):
            hint = " That is a folder: tf.train.latest_checkpoint(folder) finds the newest in it."
        elif os.fsdecode(prefix).endswith(SUFFIX):
            hint = f" A checkpoint is named without the {SUFFIX}."
        raise NotFoundError(f"There is no checkpoint at {prefix}: {path} does not exist.{hint}")
    try:
        data = path.read_bytes()
    except MemoryError:
        raise ResourceExhaustedError(f"There is not enough memory to read {path}") from None
    if not data.startswith(MAGIC) and data.endswith(TENSORFLOW_ENDING):
        raise DataLossError(
            f"{path} was written by TensorFlow, whose checkpoints minitf does not read. "
            "Train again to make a new one, or move the values across as NumPy arrays."
        )
    if not data.startswith(MAGIC) or len(data) < PREAMBLE.size + CHECKSUM_BYTES:
        raise DataLossError(f"{path} is not a minitf checkpoint, or has lost its beginning or end")
    _, version, header_bytes = PREAMBLE.unpack_from(data)
    if version != VERSION:
        raise DataLossError(
            f"{path} says it has format version {version}, and this minitf reads {VERSION}. "
            "It is damaged, or from a newer minitf."
        )
    body = memoryview(data)[:-CHECKSUM_BYTES]
    if hashlib.sha256(body).digest() != data[-CHECKSUM_BYTES:]:
        raise DataLossError(f"{path} is damaged: its checksum does not match its contents")
    try:
        return _decoded(_Reader(body[PREAMBLE.size :]), header_bytes)
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        raise DataLossError(f"{path} is malformed: {error!r:.200}") from None


class _Reader:
    def __init__(self, data: memoryview) -> None:
        self.rest = data

    def take(self, count: int) -> memoryview:
        if count > len(self.rest):
            raise ValueError("it claims more bytes than it has")
        taken, self.rest = self.rest[:count], self.rest[count:]
        return taken

    def numbers(self, dtype: np.dtype, count: int) -> np.ndarray:
        return np.frombuffer(self.take(count * dtype.itemsize), dtype.newbyteorder("<"))

    def array(self, dtype: dtypes.DType, shape: list[int]) -> np.ndarray:
        if len(shape) > MAX_RANK or not all(type(n) is int and 0 <= n < 2**63 for n in shape):
            raise ValueError("an array has an impossible shape")
        if dtype is dtypes.string:
            lengths = self.numbers(LENGTH, math.prod(shape)).tolist()
            return np.array([bytes(self.take(n)) for n in lengths], object).reshape(shape)
        stored = np.dtype(np.uint8) if dtype.is_bool else dtype.numpy
        return self.numbers(stored, math.prod(shape)).astype(dtype.numpy).reshape(shape)


def _decoded(reader: _Reader, header_bytes: int) -> Contents:
    header = json.loads(bytes(reader.take(header_bytes)))
    arrays = {
        _text(entry["name"]): reader.array(dtypes.as_dtype(entry["dtype"]), entry["shape"])
        for entry in header["arrays"]
    }
    if reader.rest or len(arrays) != len(header["arrays"]):
        raise ValueError("its header does not account for its bytes")
    objects = [SavedObject(**saved) for saved in header["objects"]]
    for value, children, slots in objects:
        numbers = [*children.values(), *(variable for variable, _, _ in slots)]
        names = [value] * (value is not None) + [name for _, _, name in slots]
        if not all(type(n) is int and 0 <= n < len(objects) for n in numbers):
            raise ValueError("an object refers to one that is not there")
        if not all(name in arrays for name in names) or not all(_text(x[1]) for x in slots):
            raise ValueError("an object refers to an array that is not there")
    return Contents(arrays, objects)


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError("a name is not text")
    return value
