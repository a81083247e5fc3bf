"""Whole files, read and written as ops."""

import io
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from ...base import dtypes
from ...base.errors import FailedPreconditionError, NotFoundError
from ...compiler.ir import Op, Spec
from ...core import rules
from ...core.apply import apply
from ...core.convert import as_tensor
from ...core.tensor import Tensor
from ..debugging.assertions import run_effect
from .strings import check_strings

TEXT = Spec(dtypes.string, ())


def one_string_each(result: Any) -> Callable[..., Any]:
    """The rule of an op on scalar strings. `result` is its spec, or gives it from attributes."""

    def infer(*specs: Spec, **attrs: Any) -> Any:
        check_strings(*specs)
        for spec in specs:
            rules.with_rank(spec, 0, "each operand")
        return result(**attrs) if callable(result) else result

    return infer


def open_to_read(name: str | bytes | os.PathLike[str]) -> io.BufferedReader:
    """A binary file, or the error that TensorFlow has for one that cannot be opened."""
    try:
        return open(name, "rb")
    except OSError as error:
        kind = NotFoundError if isinstance(error, FileNotFoundError) else FailedPreconditionError
        raise kind(f"{os.fsdecode(name)}; {error.strerror}") from None


def _read(path: np.ndarray) -> np.ndarray:
    with open_to_read(path.item()) as file:
        return np.array(file.read(), object)


def _write(path: np.ndarray, contents: np.ndarray) -> tuple[()]:
    file = Path(os.fsdecode(path.item()))
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(contents.item())
    return ()


READ_FILE = Op("ReadFile", one_string_each(TEXT), _read, effect=True)
WRITE_FILE = Op("WriteFile", one_string_each(()), _write, effect=True)


def _as_path(filename: Any) -> Tensor:
    return as_tensor(os.fspath(filename) if isinstance(filename, os.PathLike) else filename)


def read_file(filename: Any, name: str | None = None) -> Tensor:
    """The whole of a file, as one string."""
    return apply(READ_FILE, _as_path(filename), name=name)


def write_file(filename: Any, contents: Any, name: str | None = None) -> Any:
    """Write one string as the whole of a file, making its folder if need be."""
    return run_effect(WRITE_FILE, _as_path(filename), as_tensor(contents), name=name)
