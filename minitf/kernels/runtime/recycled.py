"""Memory for large results, recycled.

The C allocator hands large blocks back to the system, which must then zero each page again at its
first touch. That costs more than most kernels do, and made an eager CNN step three times slower.
"""

import math
import sys

import numpy as np

LARGE = 96 << 10  # bytes; anything smaller comes straight from NumPy
MAX_BYTES = 192 << 20  # the blocks that are kept track of, whether in use or not
MAX_BLOCKS = 128

_blocks: list[tuple[int, np.ndarray, int]] = []  # size, memory, and where a cache line starts


def _references(entry: tuple[int, np.ndarray, int]) -> int:
    return sys.getrefcount(entry[1])


_UNUSED = _references((0, np.empty(0), 0))


def empty(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """As `np.empty`. A result and its views refer to its block, so one with no users is free."""
    nbytes = math.prod(shape) * dtype.itemsize
    if nbytes > MAX_BYTES // 2:
        return np.empty(shape, dtype)
    for entry in _blocks:
        if entry[0] == nbytes:
            block = entry[1]  # held while it is counted, so two threads cannot both find it free
            if _references(entry) == _UNUSED + 1:
                return np.ndarray(shape, dtype, block, entry[2])
    block = np.empty(nbytes + 64, np.uint8)
    entry = nbytes, block, -block.ctypes.data % 64
    kept = [*_blocks[-MAX_BLOCKS:], entry]
    while sum(size for size, _, _ in kept) > MAX_BYTES:
        del kept[0]
    _blocks[:] = kept
    return np.ndarray(shape, dtype, block, entry[2])


def copy(array: np.ndarray) -> np.ndarray:
    """A large copy starts at a cache line, so that no vector of it lies across two."""
    if not LARGE <= array.nbytes <= MAX_BYTES // 8 or array.dtype.hasobject:
        return array.copy()
    copied = empty(array.shape, array.dtype)
    copied[...] = array
    return copied
