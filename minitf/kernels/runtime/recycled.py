"""Memory for large results, recycled.

The C allocator hands large blocks back to the system, which must then zero each page again at its
first touch. That costs more than most kernels do, and made an eager CNN step three times slower.
"""

import math
import threading
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .interpreter import Block

LARGE = 96 << 10  # bytes; anything smaller comes straight from NumPy
MAX_BYTES = 192 << 20  # the blocks that are kept track of, whether in use or not
MAX_BLOCKS = 128
SIZE_BITS = 3  # a size is rounded up to so many, so that batches of unequal sizes share blocks


class _Loan(NamedTuple):
    nbytes: int
    block: Block
    start: int  # where a cache line begins
    user: weakref.ref[np.ndarray]  # views keep this array alive, so once it dies the block is free


class Offer(threading.local):
    """An array for this thread's next large result of that shape, to save copying it there."""

    place: np.ndarray | None = None


offer = Offer()
_loans: dict[int, _Loan] = {}  # by the id of the block, oldest first

# Once glibc has been given back a block, it holds on to twice that much freed memory. So what NumPy
# and Python allocate is recycled too: a batch of 50 kB strings is made in a third of the time.
np.empty(16 << 20, np.uint8)


def empty(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """As `np.empty`, in the block of about this size that was lent last, if one is free."""
    if (place := offer.place) is not None and (place.shape, place.dtype) == (shape, dtype):
        offer.place = None
        return place
    nbytes = math.prod(shape) * dtype.itemsize
    nbytes += -nbytes % (1 << max(nbytes.bit_length() - SIZE_BITS, 0))
    if nbytes > MAX_BYTES // 2:
        return np.empty(shape, dtype)
    loans = list(_loans.values())
    for loan in reversed(loans):
        if loan.nbytes == nbytes and loan.user() is None and _claim(loan):
            block, start = loan.block, loan.start
            break
    else:
        block = Block(nbytes + 64, np.uint8)
        start = -block.ctypes.data % 64
        while len(loans) >= MAX_BLOCKS or nbytes + sum(x.nbytes for x in loans) > MAX_BYTES:
            _claim(loans.pop(0))
    array = np.ndarray(shape, dtype, block, start)
    _loans[id(block)] = _Loan(nbytes, block, start, weakref.ref(array))
    return array


def allocator(nbytes: int) -> Callable[[Any, np.dtype], np.ndarray]:
    """What makes an array of that size, from its shape and dtype."""
    return empty if nbytes >= LARGE else np.empty


def _claim(loan: _Loan) -> bool:
    """Take it off the list. Of two threads that try, only one succeeds."""
    return _loans.pop(id(loan.block), None) is loan


def copy(array: np.ndarray) -> np.ndarray:
    """A large copy starts at a cache line, so that no vector of it lies across two."""
    if not LARGE <= array.nbytes <= MAX_BYTES // 8 or array.dtype.hasobject:
        return array.copy()
    copied = empty(array.shape, array.dtype)
    copied[...] = array
    return copied
