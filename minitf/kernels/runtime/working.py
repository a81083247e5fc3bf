"""Working memory for plans that outgrow the shared arena: one block, kept while they keep running.

The system zeroes each new page at its first touch, which took a third of a step on photographs.
"""

import threading
import time

import numpy as np

IDLE_SECONDS = 3.0  # with no run for so long, the block is let go
_NOTHING = np.empty(0, np.uint8)

_block = _NOTHING
_last_use = 0.0
_keeper = threading.Thread()


def borrow(shape: tuple[int], dtype: np.dtype) -> np.ndarray:
    """For one run. Runs take turns and leave nothing there, so all may have the same."""
    global _block, _last_use, _keeper
    _last_use = time.monotonic()
    if (block := _block).size < shape[0] + 64:
        block = _block = _NOTHING  # first, so that there are never two
        block = _block = np.empty(shape[0] + 64, dtype)
    if not _keeper.is_alive():
        _keeper = threading.Thread(target=_let_go_when_idle, daemon=True)
        _keeper.start()
    return block[-block.ctypes.data % 64 :]  # from the start of a cache line


def _let_go_when_idle() -> None:
    global _block
    while (left := _last_use + IDLE_SECONDS - time.monotonic()) > 0:
        time.sleep(left)
    _block = _NOTHING
