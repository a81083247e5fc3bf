"""One kernel, run at once on arrays, for work whose sizes are new with every batch.

There is no table to make, so a new size costs nothing; but there is only one thread, and it is the
caller who must see that sizes and indices fit the arrays.
"""

import ctypes
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from . import cache, machine, table
from .interpreter import BODY, DATA, TUPLE_ITEMS, TYPE
from .machine import c_function, words_at

as_integer, error_raised = c_function("PyLong_AsLongLong"), c_function("PyErr_Occurred")
_SIGNATURE = ctypes.PYFUNCTYPE(None, ctypes.py_object)  # it raises what the kernel has raised


def _caller() -> Callable[..., int]:
    def call(given: int) -> int:
        """From a tuple: the class of arrays, the kernel, its items, and its arguments."""
        objects, words = machine.after(words_at(given), TUPLE_ITEMS), table.room_for_arguments()
        for at in range(1, words_at(given)[BODY]):
            x = words_at(objects[at])
            words[at] = x[DATA] if x[TYPE] == objects[0] else as_integer(objects[at])
        if error_raised():
            return 0
        mode = machine.float_mode()
        machine.set_float_mode(mode | machine.FLUSH_DENORMALS)
        machine.call_kernel(words[1], words[2], machine.after(words, 3))
        machine.set_float_mode(mode)
        return 0

    return call


@functools.cache
def _native(kernel: tuple[Any, ...], *dtypes: np.dtype | None) -> tuple[Callable[..., None], int]:
    # A kernel sees an array of objects as their addresses.
    layout = tuple(None if x is None else "<i8" if x.hasobject else x.str for x in dtypes)
    return _SIGNATURE(cache.address(_caller, (), 1)), cache.address(kernel[0], kernel[1:], layout)


def run(kernel: tuple[Any, ...], items: int, *arguments: np.ndarray | int) -> None:
    """As a `Call` would. Its arguments are row-major arrays and integers."""
    dtypes = [x.dtype if type(x) is np.ndarray else None for x in arguments]
    call, address = _native(kernel, *dtypes)
    call((np.ndarray, address, items, *arguments))
