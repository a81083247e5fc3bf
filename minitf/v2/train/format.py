"""The checkpoint file: named arrays, and how the objects that held them were put together.

We write our own format, whose layout is in docs/checkpoints.md, and read TensorFlow's too.
A file is checked whole before any of it is handed over, and
every size that it claims is held against the bytes that it really has.
"""

import glob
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

from ...base import dtypes, files
from ...base.errors import DataLossError, NotFoundError, ResourceExhaustedError, UnimplementedError
from ...ops.text.serializing import array_from
from . import bundle, translation
from .objects import SavedObject

MAGIC, VERSION = b"MINITFCK", 1
PREAMBLE = struct.Struct("<8sIQ")  # the magic, the version, the bytes in the header
CHECKSUM_BYTES = 32
# Programs test for this file, which TensorFlow also writes, to see if there is a run to resume.
SUFFIX = ".index"
GRAPH_SUFFIX = ".meta"
MAX_RANK = 32
LENGTH = np.dtype("<u8")  # of each string in an array of strings

Prefix = str | os.PathLike[str]


class Contents(NamedTuple):
    arrays: dict[str, np.ndarray]
    objects: list[SavedObject]  # the root first; none in a Saver's file
    by_tensorflow: bool = False


def file_of(prefix: Prefix) -> Path:
    return Path(os.fsdecode(prefix) + SUFFIX)


def _writer_of(path: Path) -> str | None:
    """Whether "minitf" or "TensorFlow" wrote this file, if it is a checkpoint at all."""
    if not path.is_file():
        return None
    with open(path, "rb") as file:
        if file.read(len(MAGIC)) == MAGIC:
            return "minitf"
        file.seek(max(file.seek(0, os.SEEK_END) - len(bundle.ENDING), 0))
        return "TensorFlow" if file.read() == bundle.ENDING else None


def _remove_matching(prefix: Prefix, *endings: str) -> None:
    for ending in endings:
        for name in glob.glob(glob.escape(os.fsdecode(prefix)) + ending):
            files.remove(name)


def remove(prefix: Prefix) -> None:
    """Delete a checkpoint's files, and nothing that merely has such a name."""
    if _writer_of(file_of(prefix)):
        _remove_matching(prefix, SUFFIX, bundle.DATA_FILES, GRAPH_SUFFIX)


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
    checksum, earlier = hashlib.sha256(), _writer_of(file_of(prefix))
    with files.atomic_write(file_of(prefix)) as file:
        start = PREAMBLE.pack(MAGIC, VERSION, len(header)) + header
        for part in itertools.chain([start], map(_encoded, arrays.values())):
            checksum.update(part)
            file.write(part)
        file.write(checksum.digest())
    _remove_matching(prefix, bundle.DATA_FILES, *[GRAPH_SUFFIX] * (earlier == "TensorFlow"))


def _read_tensorflows(prefix: Prefix, index: bytes) -> Contents:
    arrays = bundle.read(os.fsdecode(prefix), index)
    if translation.GRAPH not in arrays:
        return Contents(arrays, [], True)
    try:
        return Contents(arrays, translation.objects_in(arrays[translation.GRAPH].item()), True)
    except (ValueError, TypeError) as error:
        raise DataLossError(f"{file_of(prefix)} is malformed: {error!r:.200}") from None


def read(prefix: Prefix) -> Contents:
    path = file_of(prefix)
    if not path.is_file():
        hint = ""
        if os.path.isdir(prefix):
            hint = " That is a folder: tf.train.latest_checkpoint(folder) finds the newest in it."
        elif os.fsdecode(prefix).endswith(SUFFIX):
            hint = f" A checkpoint is named without the {SUFFIX}."
        elif _writer_of(Path(prefix)) == "TensorFlow":
            raise UnimplementedError(
                f"{prefix} has the one-file format of TensorFlow before 0.12, which minitf does "
                "not read. Restore it in TensorFlow and save it again."
            )
        raise NotFoundError(f"There is no checkpoint at {prefix}: {path} does not exist.{hint}")
    try:
        data = path.read_bytes()
    except MemoryError:
        raise ResourceExhaustedError(f"There is not enough memory to read {path}") from None
    if not data.startswith(MAGIC) and data.endswith(bundle.ENDING):
        return _read_tensorflows(prefix, data)
    if not data.startswith(MAGIC) or len(data) < PREAMBLE.size + CHECKSUM_BYTES:
        raise DataLossError(f"{path} is not a checkpoint, or has lost its beginning or end")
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
        return _decoded(bundle.Cursor(body[PREAMBLE.size :]), header_bytes)
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        raise DataLossError(f"{path} is malformed: {error!r:.200}") from None


def _array(cursor: bundle.Cursor, dtype: dtypes.DType, shape: list[int]) -> np.ndarray:
    if len(shape) > MAX_RANK or not all(type(n) is int and 0 <= n < 2**63 for n in shape):
        raise ValueError("an array has an impossible shape")
    if dtype is dtypes.string:
        lengths = np.frombuffer(cursor.take(math.prod(shape) * LENGTH.itemsize), LENGTH).tolist()
        return np.array([bytes(cursor.take(n)) for n in lengths], object).reshape(shape)
    return array_from(cursor.take(math.prod(shape) * dtype.size), dtype, shape)


def _decoded(reader: bundle.Cursor, header_bytes: int) -> Contents:
    header = json.loads(bytes(reader.take(header_bytes)))
    arrays = {
        _text(entry["name"]): _array(reader, dtypes.as_dtype(entry["dtype"]), entry["shape"])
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
