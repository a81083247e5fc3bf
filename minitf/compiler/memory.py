"""A place for every temporary buffer, decided before the plan runs.

All plans share one arena, since only one runs at a time and none leaves anything there. A buffer
that never leaves its step is smaller still: one block of it, in each thread's own scratch.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import ArrayLike

from ..base.errors import ResourceExhaustedError
from ..kernels.runtime import interpreter, recycled, threads
from ..kernels.runtime.calls import SHARED, Storage
from ..kernels.runtime.table import Step
from . import settings
from .ir import Spec

ARENA_BYTES = 256 << 20  # a plan that needs more borrows it for each run
KERNEL_SCRATCH_BYTES = 3 << 20  # the first part of the scratch is for the running kernel
LARGE = 16 << 10  # bytes, which are worth the search for a larger place
ARENA = threads.permanent(ARENA_BYTES)
SCRATCH = threads.permanent(threads.SCRATCH_BYTES * threads.MAX_THREADS)


def padded(nbytes: int) -> int:
    """Whole cache lines, and never whole pages: buffers 4,096 bytes apart confuse the cache."""
    nbytes += -nbytes % 64
    return nbytes if nbytes % 4096 else nbytes + 64


def pack(moments: Sequence[dict[Storage, int]]) -> tuple[dict[Storage, int], int]:
    """Offsets for storages, given the size of those in use at each moment; and the total size.

    After its last use, a storage's place goes to the next one of the same size, or to a large
    one that finds none of its own size.
    """
    reuses = "reuse_buffers" not in settings.disabled
    last_use = {storage: time for time, sizes in enumerate(moments) for storage in sizes}
    offsets: dict[Storage, int] = {}
    room: dict[Storage, int] = {}
    free: defaultdict[int, list[int]] = defaultdict(list)
    total = 0
    for time, sizes in enumerate(moments):
        for storage, size in sizes.items():
            if storage in offsets:
                continue
            if size > LARGE and not free[size]:
                size = min((n for n, places in free.items() if places and n > size), default=size)
            room[storage] = size
            if free[size]:
                offsets[storage] = free[size].pop()
            else:
                offsets[storage], total = total, total + padded(size)
        for storage in sizes:
            if last_use[storage] == time and reuses:
                free[room[storage]].append(offsets[storage])
    return offsets, total


def assign(
    steps: Sequence[Step], placed: Collection[Storage]
) -> tuple[dict[Storage, int], dict[Storage, int], int]:
    """Offsets in each thread's scratch, offsets in the arena, and the bytes of arena needed."""
    only_step: dict[Storage, Step | None] = {}
    in_scratch: dict[Storage, int] = {}
    moments: list[dict[Storage, int]] = []
    for step in steps:
        moments.append(sizes := {})
        for call in step.calls:
            if call.scratch and call.scratch[0] not in in_scratch:  # a moved call has its model's
                used = 0
                for storage in call.scratch:
                    in_scratch[storage] = used
                    used += padded(storage.nbytes)
                assert used <= KERNEL_SCRATCH_BYTES
            for storage, use in call.uses.items():
                if storage not in placed and storage.array is None:
                    if use & SHARED or only_step.setdefault(storage, step) is not step:
                        only_step[storage] = None
                    sizes[storage] = storage.nbytes

    for step, sizes in zip(steps, moments):
        if step.block < step.items:
            blocks = {
                s: size // step.items * step.block for s, size in sizes.items() if only_step[s]
            }
            room = threads.SCRATCH_BYTES - KERNEL_SCRATCH_BYTES
            offsets, _ = pack([{s: blocks[s] for s in x.uses if s in blocks} for x in step.calls])
            for storage, offset in offsets.items():
                if offset + blocks[storage] <= room:  # those that do not fit go in the arena
                    in_scratch[storage] = KERNEL_SCRATCH_BYTES + offset
                    del sizes[storage]
    _keep_through_loops(steps, moments)
    return in_scratch, *pack(moments)


def _keep_through_loops(steps: Sequence[Step], moments: list[dict[Storage, int]]) -> None:
    """What a loop uses, and is used before or after it too, must last through every turn."""
    times = {step.calls[0]: time for time, step in enumerate(steps)}
    for call, end in times.items():
        if call.target is not None and (start := times[call.target]) < end:
            outside = set().union(*moments[:start], *moments[end:])
            inside = (pair for moment in moments[start:end] for pair in moment.items())
            lasting = {storage: size for storage, size in inside if storage in outside}
            moments[start].update(lasting)
            moments[end].update(lasting)


def at_least(nbytes: int) -> np.ndarray:
    """Working memory for one run. Its size is a power of two, so that the next run can reuse it."""
    size = 1 << nbytes.bit_length()
    return recycled.allocator(size)((size,), np.dtype(np.uint8))


def private_array(spec: Spec, values: ArrayLike) -> np.ndarray:
    """An array for a variable: aligned to a cache line, and the base of any view taken of it."""
    if not spec.dtype.has_kernels:
        return np.array(values, spec.dtype.numpy)
    try:
        block = interpreter.Block(spec.size * spec.dtype.size + 64, np.uint8)
    except MemoryError:
        raise ResourceExhaustedError(f"There is no memory for a variable of {spec}") from None
    array = np.ndarray(spec.shape, spec.dtype.numpy, block, -block.ctypes.data % 64)
    array[...] = values
    return array
