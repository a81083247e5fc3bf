"""Reading .npz files and pickles without running anything that they name.

IMDB and CIFAR are published as pickles, and a pickle may call any function. These call only
NumPy's array and dtype constructors, and even those are not safe to hand to a stranger (an array
of objects can be built over raw bytes). So the unpickler is given inert stand-ins that note their
arguments, and the arrays are built here from the notes.
"""

import io
import math
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from ..v2.downloads import DamagedFileError
from .arrays import MAX_BYTES


@contextmanager
def parsing(path: Path) -> Iterator[None]:
    """Blame `path` for whatever its parser raises: zip, tar and pickle have no one error class."""
    try:
        yield
    except (DamagedFileError, PermissionError):
        raise
    except Exception as error:
        raise DamagedFileError(path, str(error) or type(error).__name__) from None


def read_npz(path: Path, *names: str) -> list[np.ndarray]:
    """The named arrays of a file written by `numpy.savez`."""
    import zipfile

    arrays = []
    with parsing(path), zipfile.ZipFile(path) as archive:
        for name in names:
            if f"{name}.npy" not in archive.namelist():
                raise ValueError(f"it has no array named {name}")
            entry = archive.getinfo(f"{name}.npy")
            if entry.file_size > MAX_BYTES:
                raise ValueError(f"{name} is over the limit of {MAX_BYTES} bytes")
            with archive.open(entry) as member:
                arrays.append(_read_npy(member, entry.file_size, name))
    return arrays


def _read_npy(file: IO[bytes], file_size: int, name: str) -> np.ndarray:
    npy = np.lib.format
    version_1 = npy.read_magic(file) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if version_1 else npy.read_array_header_2_0)(file)
    if dtype.hasobject:
        array = read_pickle(file.read())
        if not isinstance(array, np.ndarray):
            raise ValueError(f"{name} is not an array")
        return array
    if math.prod(shape) * dtype.itemsize != file_size - file.tell():
        raise ValueError(f"{name} does not hold the {dtype} {shape} that its header claims")
    file.seek(0)
    return npy.read_array(file, allow_pickle=False)


def read_pickle(data: bytes) -> Any:
    """A pickled array, or dict of arrays and plain values. Python 2's strings arrive as bytes."""
    value = _DataUnpickler(io.BytesIO(data), encoding="bytes").load()
    if isinstance(value, dict):
        return {key: _built(item) for key, item in value.items()}
    return _built(value)


class _Noted:
    """Stands in for a NumPy object while a pickle is read."""

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.state = state


class _DataUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        # Each is a new function, since a pickle can set attributes on whatever it is given.
        match module.partition(".")[0], name:
            case "numpy", "_reconstruct" | "ndarray" | "dtype":
                return lambda *arguments: _Noted(*arguments)
            case "numpy", "_frombuffer":
                return lambda data, dtype, *layout: _from_bytes(data, _dtype(dtype), *layout)
            case "numpy", "scalar":
                return lambda dtype, data: np.frombuffer(data, _dtype(dtype)).item()
            case "_codecs", "encode":  # How Python 3 writes bytes for Python 2 to read.
                return lambda text, _: text.encode("latin1")
        raise pickle.UnpicklingError(f"it asks to run {module}.{name}, and only data is loaded")


def _dtype(noted: _Noted) -> np.dtype:
    return np.dtype(noted.arguments[0]).newbyteorder(noted.state[1])


def _built(value: Any) -> Any:
    if not isinstance(value, _Noted):
        return value
    _, shape, noted_dtype, fortran_order, contents = value.state
    dtype = _dtype(noted_dtype)
    if dtype.hasobject:
        return np.fromiter(map(_built, contents), object).reshape(shape)
    return _from_bytes(contents, dtype, shape, "F" if fortran_order else "C")


def _from_bytes(data: bytes, dtype: np.dtype, shape: tuple[int, ...], order: Any) -> np.ndarray:
    return np.frombuffer(data, dtype).reshape(shape, order=order)  # NumPy refuses objects here.
