"""IDX, the format of the original MNIST files, plain or gzipped.

Two zero bytes, a type code, the rank, a big-endian size for each axis, and then the values.
"""

import gzip
import math
import struct
import zlib
from collections.abc import Callable
from io import BufferedIOBase
from pathlib import Path

import numpy as np

from ..v2.downloads import DamagedFileError, PathLike
from .arrays import MAX_BYTES, TrainAndTest, labelled_images

MNIST_FILES = (
    "train-images-idx3-ubyte",
    "train-labels-idx1-ubyte",
    "t10k-images-idx3-ubyte",
    "t10k-labels-idx1-ubyte",
)
_DTYPES = {0x08: ">u1", 0x09: ">i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
_GZIP_MAGIC = b"\x1f\x8b"
_CHUNK_BYTES = 1 << 20


def read_idx(path: PathLike) -> np.ndarray:
    """The array in an IDX file. Gzip is told by content, since browsers unpack without renaming."""
    with Path(path).open("rb") as file:
        try:
            return _parse(gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == _GZIP_MAGIC else file)
        except (ValueError, EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise DamagedFileError(path, error) from None


def read_mnist_layout(folder: Path, read: Callable[[str], np.ndarray]) -> TrainAndTest:
    """The four files that MNIST and its look-alikes come in; `read` gets each by its name."""
    x_train, y_train, x_test, y_test = map(read, MNIST_FILES)
    return labelled_images(folder, x_train, y_train), labelled_images(folder, x_test, y_test)


def _parse(file: BufferedIOBase) -> np.ndarray:
    zeros, type_code, rank = struct.unpack(">HBB", _read_exactly(file, 4, "the header"))
    if zeros or type_code not in _DTYPES:
        raise ValueError("it does not start as an IDX file does")
    dtype = np.dtype(_DTYPES[type_code])
    shape = struct.unpack(f">{rank}I", _read_exactly(file, 4 * rank, "the header"))
    size = math.prod(shape) * dtype.itemsize
    if size > MAX_BYTES:
        raise ValueError(f"its header claims shape {shape}, over the limit of {MAX_BYTES} bytes")
    values = _read_exactly(file, size, f"an array of shape {shape}")
    if file.read(1):  # Reading to the end is also what makes gzip check its CRC.
        raise ValueError(f"it holds more than the array of shape {shape} that its header claims")
    return np.frombuffer(values, dtype).reshape(shape).astype(dtype.newbyteorder("="), copy=False)


def _read_exactly(file: BufferedIOBase, size: int, what: str) -> bytearray:
    """Memory grows with the bytes that really arrive, never with what a header claims."""
    data = bytearray()
    while len(data) < size:
        chunk = file.read(min(size - len(data), _CHUNK_BYTES))
        if not chunk:
            raise ValueError(f"it ends after {len(data)} of the {size} bytes of {what}")
        data += chunk
    return data
