"""Reading and writing arrays in an HDF5 file that may have come from anywhere.

HDF5 lets a file point into other files, name plug-ins to decompress it with, and claim any size for
an array. Keras uses none of that, so such a file is refused.
"""

import contextlib
import os
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np

from ...core.variable import Variable


def open_file(file: BinaryIO, mode: str) -> Any:
    try:
        import h5py
    except ImportError:
        raise ImportError("Keras's files need h5py: pip install 'minitf[h5]'") from None
    return h5py.File(file, mode)


def is_signed(path: str) -> bool:
    """Whether there is a file that begins as HDF5 files do."""
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return file.read(4) == b"\x89HDF"


def find(group: Any, path: str) -> Any:
    """What is at a path, or None. It follows no link."""
    for name in filter(None, path.split("/")):
        link = group.get(name, getlink=True) if hasattr(group, "keys") else None
        if link is None:
            return None
        if type(link).__name__ != "HardLink":
            raise ValueError(f"{path} is a link to somewhere else")
        group = group[name]
    return group


def text(value: Any) -> str:
    return value.decode() if isinstance(value, bytes) else str(value)


def names(group: Any, attribute: str) -> list[str]:
    return list(map(text, group.attrs[attribute]))


def fits(dataset: Any, variable: Variable) -> bool:
    return getattr(dataset, "shape", None) == variable.spec.shape


def read(dataset: Any, variable: Variable) -> np.ndarray:
    """The value for a variable, whose own shape limits how much is read."""
    if not fits(dataset, variable):
        raise ValueError(
            f"{variable.name} has shape {variable.spec.shape}, but the value saved for it has "
            f"shape {getattr(dataset, 'shape', None)}"
        )
    return stored(dataset)


def stored(dataset: Any) -> np.ndarray:
    if dataset.is_virtual or dataset.external or dataset.chunks or dataset.dtype.kind not in "fiub":
        raise ValueError(f"{dataset.name} is not stored as a plain array of numbers")
    if dataset.id.get_storage_size() < dataset.nbytes:
        raise ValueError(f"{dataset.name} claims more values than the file holds")
    return np.asarray(dataset[()])


@contextlib.contextmanager
def blaming(path: str) -> Iterator[None]:
    """Whatever a damaged file leads to, say which file it was."""
    try:
        yield
    except (FileNotFoundError, IsADirectoryError, PermissionError, ImportError):
        raise
    except ValueError as error:
        raise ValueError(f"Cannot load {path}: {error}") from error
    except Exception as error:
        raise ValueError(
            f"Cannot load {path}: it is damaged, or not a file of this kind "
            f"({type(error).__name__}: {error})"
        ) from error
