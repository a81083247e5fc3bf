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
from .calls import Call
from .entry import error_raised
from .interpreter import BODY, CONTIGUOUS_AND_ALIGNED, DATA, FLAGS, TUPLE_ITEMS, TYPE
from .lanes import compiled
from .machine import c_function, words_at

as_integer = c_function("PyLong_AsLongLong")
_SIGNATURE = ctypes.PYFUNCTYPE(None, ctypes.py_object)  # it raises what the kernel has raised


@compiled
def _is_plain_array(x: Any, ndarray: int) -> bool:
    """Any other array is refused, as it is no integer either."""
    return x[TYPE] == ndarray and x[FLAGS] & CONTIGUOUS_AND_ALIGNED == CONTIGUOUS_AND_ALIGNED


def _caller() -> Callable[..., int]:
    def call(given: int) -> int:
        """From a tuple: the class of arrays, the kernel, its items, and its arguments."""
        objects, words = machine.after(words_at(given), TUPLE_ITEMS), table.room_for_arguments()
        for at in range(1, words_at(given)[BODY]):
            x = words_at(objects[at])
            words[at] = x[DATA] if _is_plain_array(x, objects[0]) else as_integer(objects[at])
        if error_raised():
            return 0
        mode = machine.float_mode()
        machine.set_float_mode(mode | machine.FLUSH_DENORMALS)
        machine.call_kernel(words[1], words[2], machine.after(words, 3))
        machine.set_float_mode(mode)
        return 0

    return call


@functools.cache
def _native() -> Callable[..., None]:
    return _SIGNATURE(cache.address(_caller, (), 1))


def run_at(address: int, items: int, *arguments: np.ndarray | int) -> None:
    _native()((np.ndarray, address, items, *arguments))


@functools.cache
def _address(kernel: tuple[Any, ...], *dtypes: np.dtype | None) -> int:
    # A kernel sees an array of objects as their addresses.
    layout = tuple(None if x is None else "<i8" if x.hasobject else x.str for x in dtypes)
    return cache.address(kernel[0], kernel[1:], layout)


def run(kernel: tuple[Any, ...], items: int, *arguments: np.ndarray | int) -> None:
    """As a `Call` would. Its arguments are row-major arrays and integers."""
    dtypes = [x.dtype if type(x) is np.ndarray else None for x in arguments]
    run_at(_address(kernel, *dtypes), items, *arguments)


def for_any_count(call: Call) -> Callable[..., None]:
    """The call as a function of a number of items, and of the arrays that its first words are."""
    address = cache.address(call.factory, call.settings, call.layout)
    sizes = call.words[len(call.pointers) :]
    return lambda items, *arrays: run_at(address, items, *arrays, *sizes)
