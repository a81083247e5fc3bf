"""One pool of native threads, which share out the blocks of a step.

Each thread has a share of the blocks, the same one every run, so its data stays in its own cache.
One that finishes early takes from the others' shares, so nobody waits for a thread that is asleep
or has lost its core to another process. Items are independent, so who runs them changes no result.
The pool has one client at a time, because a table is run with Python's global lock held.
"""

import contextlib
import ctypes
import os
import signal
from collections.abc import Callable, Iterator

import numpy as np

from . import cache, machine
from .host import usable_cores
from .lanes import Pointer, compiled
from .machine import address_of, after, atomic_add, atomic_read, atomic_swap, words_at
from .table import BLOCK, ITEMS, run_block

# Scratch is reserved for so many, and Windows counts what is reserved against its memory.
MAX_THREADS = min(max(os.cpu_count() or 1, 8), 64)
SHARE_COST = 4_000  # nanoseconds: less work than this does not repay a thread of its own
SCRATCH_BYTES = max(256 // MAX_THREADS, 8) << 20  # for each thread

# The pool's state, in words. What different threads write is 128 bytes apart, in separate lines.
THREADS, STEP, BASES, BLOCKS, SHARES = range(5)
DONE, SEATS, SEAT_WORDS = 16, 32, 16
LEFT, ASLEEP, LOCK, NUMBER = range(4)  # a thread's seat
# A worker waits about half a millisecond before it sleeps: longer than Python takes between steps.
PATIENCE = 20_000

acquire_lock = machine.c_function("PyThread_acquire_lock")
release_lock = machine.c_function("PyThread_release_lock")


@compiled
def _wait_a_moment(turn: int) -> None:
    machine.pause()
    if turn % 64 == 63:
        machine.yield_core()  # another process may need this core more


@compiled
def _take_blocks(pool: Pointer, thread: int) -> None:
    """Run blocks until no share has any left, starting with this thread's own."""
    shares = pool[SHARES]
    for turn in range(shares):
        share = (thread + turn) % shares
        seat = after(pool, SEATS + share * SEAT_WORDS)
        while atomic_read(seat, LEFT) > 0:
            left = atomic_add(seat, LEFT, -1)
            if left > 0:  # the step cannot end before this block does, so it is safe to read now
                step = words_at(pool[STEP])
                start = ((share + 1) * pool[BLOCKS] // pool[SHARES] - left) * step[BLOCK]
                count = min(step[BLOCK], step[ITEMS] - start)
                run_block(step, words_at(pool[BASES]), start, count, thread)
                atomic_add(pool, DONE, 1)


def _share_out() -> Callable[..., None]:
    def kernel(threads: int, arguments: Pointer) -> None:
        pool, step, bases = arguments[0]
        blocks = (step[ITEMS] + step[BLOCK] - 1) // step[BLOCK]
        shares = max(min(threads, pool[THREADS], blocks), 1)
        pool[STEP] = address_of(step)
        pool[BASES] = address_of(bases)
        pool[BLOCKS] = blocks
        pool[SHARES] = shares
        pool[DONE] = 0
        for share in range(shares - 1, -1, -1):
            seat = after(pool, SEATS + share * SEAT_WORDS)
            atomic_swap(seat, LEFT, (share + 1) * blocks // shares - share * blocks // shares)
            if seat[ASLEEP] and atomic_swap(seat, ASLEEP, 0):
                release_lock(seat[LOCK])
        _take_blocks(pool, 0)
        turn = 0
        while atomic_read(pool, DONE) < blocks:
            _wait_a_moment(turn)
            turn += 1

    return kernel


def _worker() -> Callable[..., int]:
    def work(address: int) -> int:
        seat = words_at(address)
        pool = after(seat, -SEATS - seat[NUMBER] * SEAT_WORDS)
        machine.set_float_mode(machine.float_mode() | machine.FLUSH_DENORMALS)
        idle = 0
        while seat[NUMBER]:  # for ever: the thread ends with the process
            if atomic_read(seat, LEFT) > 0:
                _take_blocks(pool, seat[NUMBER])
                idle = 0
            elif idle < PATIENCE:
                _wait_a_moment(idle)
                idle += 1
            else:
                atomic_swap(seat, ASLEEP, 1)
                acquire_lock(seat[LOCK], 1)
                idle = 0
        return 0

    return work


def permanent(nbytes: int) -> int:
    """The address of memory that is never freed: workers may outlive Python's shutdown.

    The system supplies its pages only as they are touched.
    """
    memory = np.empty(nbytes + 4096, np.uint8)
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(memory))
    return -(-memory.ctypes.data // 4096) * 4096


STATE_WORDS = SEATS + MAX_THREADS * SEAT_WORDS
STATE = permanent(8 * STATE_WORDS)
_state = (ctypes.c_int64 * STATE_WORDS).from_address(STATE)
_workers = 0
_wanted = 1  # the most threads that any step has been planned for
requested = 0  # tf.config.threading's setting; 0 means one thread for each usable core


def count() -> int:
    """The most threads that a step may have."""
    return min(requested or usable_cores(), MAX_THREADS)


def count_for(cost: float) -> int:
    """How many threads a step of so many nanoseconds repays."""
    shares = int(cost // SHARE_COST)
    return min(shares, count()) if shares > 1 else 1


def set_count(threads: int) -> None:
    global requested
    requested = threads
    _hire()


def sharer(threads: int) -> int:
    """The kernel that runs a step of several blocks. Workers start when a step first wants them."""
    global _wanted
    if threads > _wanted:
        _wanted = threads
        _hire()
    return cache.address(_share_out, (), ("int64", "int64", "int64"))


@contextlib.contextmanager
def _signals_blocked() -> Iterator[None]:
    """A new thread inherits this. Python may never notice a signal that a worker has taken."""
    if os.name != "posix":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _hire() -> None:
    global _workers
    threads = min(_wanted, count()) if _wanted > 1 else 1
    word = ctypes.c_int64
    new_lock = ctypes.PYFUNCTYPE(word)(("PyThread_allocate_lock", ctypes.pythonapi))
    take_lock = ctypes.PYFUNCTYPE(word, word, word)(("PyThread_acquire_lock", ctypes.pythonapi))
    start = ctypes.PYFUNCTYPE(word, word, word)(("PyThread_start_new_thread", ctypes.pythonapi))
    while _workers + 1 < threads:
        work = cache.address(_worker, (), 1)
        _workers += 1
        seat = SEATS + _workers * SEAT_WORDS
        _state[seat + NUMBER] = _workers
        _state[seat + LOCK] = new_lock()
        take_lock(_state[seat + LOCK], 1)
        with _signals_blocked():
            start(work, STATE + 8 * seat)  # should this fail, the others take the thread's share
    _state[THREADS] = threads


def _reset() -> None:
    """Begin with no workers, which is also how a forked child finds itself."""
    global _workers
    _workers = 0
    ctypes.memset(STATE, 0, 8 * STATE_WORDS)
    _hire()


_reset()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset)
