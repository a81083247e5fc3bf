"""What native code takes for granted about CPython and NumPy, and the check that it holds.

The entry reads arrays, tuples and variables as words of memory, and takes a reference count of one
to mean that a variable's array is its own. Python may leave out a reference that it only borrows
from a local variable, but never the local variable's own, so a count of one is safe to act on.
"""

import ctypes
import sys

import numpy as np

# The words of an object, as the public C headers of CPython and NumPy lay them out.
REFERENCES, TYPE, BODY = 0, 1, object.__basicsize__ // 8
DATA, RANK, SHAPE, _, _, DTYPE, FLAGS = range(BODY, BODY + 7)
TUPLE_ITEMS = tuple.__basicsize__ // 8
CONTIGUOUS_AND_ALIGNED = 0x101
FAST_CALL = 0x80


class Block(np.ndarray):
    """Memory to make an array in. A view of that array refers to the array, and so keeps it alive.

    NumPy points a view at the array that owns the memory, unless that is of another class.
    """


class _Slotted:
    __slots__ = ("array",)
    array: np.ndarray


def _word(address: int, index: int) -> int:
    return ctypes.c_int64.from_address(address + 8 * index).value


def data_of(array: np.ndarray) -> int:
    """As `array.ctypes.data`, in a fifth of the time."""
    return _word(id(array), DATA)


def _broken_assumption() -> str | None:
    """Each test is safe to make only once those before it have passed."""
    if sys.implementation.name != "cpython" or sys.maxsize < 1 << 32 or sys.byteorder != "little":
        return "it is not a 64-bit, little-endian CPython"
    if "free-threading" in sys.version:
        return "it is the free-threaded build, and plans take turns by the global interpreter lock"
    holder = _Slotted()
    holder.array = np.ndarray((2, 3), np.float32, Block(24, np.uint8))
    array = id(holder.array)
    pair = None, holder
    if _word(id(holder), BODY) != array or _word(id(pair), TUPLE_ITEMS + 1) != id(holder):
        return "it lays out objects in a new way"
    expected = {TYPE: id(np.ndarray), DATA: holder.array.ctypes.data, DTYPE: id(holder.array.dtype)}
    if (
        any(_word(array, index) != word for index, word in expected.items())
        or _word(array, RANK) & 0xFFFF != 2
        or _word(array, FLAGS) & CONTIGUOUS_AND_ALIGNED != CONTIGUOUS_AND_ALIGNED
        or _word(_word(array, SHAPE), 1) != 3
    ):
        return "its NumPy lays out arrays in a new way"
    alone = _word(array, REFERENCES)
    local = holder.array
    with_local = _word(array, REFERENCES)
    view = local[1:][0]
    if (alone, with_local, _word(array, REFERENCES)) != (1, 2, 3) or view.base is not local:
        return "it counts the references to an array in a new way"
    return None


def check() -> None:
    """Refuse an interpreter on which native code would misread objects."""
    if reason := _broken_assumption():
        raise ImportError(
            f"minitf cannot run on this Python ({sys.version.split()[0]}, with NumPy "
            f"{np.__version__}): {reason}. Use a standard 64-bit CPython, 3.11 to 3.15."
        )


check()
