"""A test mode in which every native run has a *shadow* run on memory that shows what it touched.

The shadow does the same steps on copies of the operands. Each of its buffers has a place of its
own, scratch and results included, which starts as NaN and has guards on both sides. So:

- a write outside a buffer changes a guard byte, and a write to an operand changes the copy;
- a read outside a buffer meets a guard page, if `pages` says which side has one, and crashes;
- a value that is read before it is written, or whose place was reused too early, makes the
  shadow's results differ from the real ones.

`pytest -p tests.trust.guards` runs any tests in this mode.
"""

import contextlib
import ctypes
import functools
import mmap
from unittest import mock

import numpy as np

from minitf.compiler import branches, settings
from minitf.kernels.copy import fill
from minitf.kernels.runtime import direct, entry, threads
from minitf.kernels.runtime.calls import constant

GUARD, POISON = 0x7B, 0xFF  # as floats, a huge number and NaN
MARGIN = mmap.PAGESIZE

make_entry, run_at = entry.make_entry, direct.run_at


class Fenced:
    """`copies` blocks of `nbytes`, one for each thread, with guards around each."""

    def __init__(self, nbytes, copies, pages):
        inside = nbytes + -nbytes % MARGIN
        self.stride = MARGIN + inside + MARGIN
        room = mmap.mmap(-1, self.stride * copies) if pages else bytearray(self.stride * copies)
        rows = np.frombuffer(room, np.uint8).reshape(copies, self.stride)
        rows[:] = GUARD
        start = MARGIN + (inside - nbytes if pages == "after" else 0)
        self.blocks = rows[:, start : start + nbytes]
        self.blocks[:] = POISON
        self.address = rows.ctypes.data + start
        self.guards = {"before": rows[:, :start], "after": rows[:, start + nbytes :]}
        if pages:
            protect = ctypes.CDLL(None).mprotect
            for guard in self.guards.pop(pages):
                assert protect(ctypes.c_void_p(guard.ctypes.data), ctypes.c_size_t(MARGIN), 0) == 0

    def breach(self):
        return next((side for side, guard in self.guards.items() if (guard != GUARD).any()), None)


def _sizes(steps, places):
    """The bytes that each storage may use: of one that never leaves its step, only a block."""
    sizes = {storage: storage.nbytes for storage in places}
    for step in steps:
        for storage in (x.buffer.storage for call in step.calls for x in call.operands):
            if places[storage][2] and not storage.per_thread:
                sizes[storage] = storage.nbytes // step.items * step.block
    return sizes


def _bytes_of(operand):
    array = getattr(operand, "array", operand)
    return array.tobytes() if type(array) is np.ndarray else None


def _check_shadow(steps, places, before, after, pages):
    """Run the steps on storages that hold `before`, and see that they end up holding `after`."""
    fences, moved = {}, {}
    for storage, nbytes in _sizes(steps, places).items():
        is_private = bool(places[storage][2])
        fences[storage] = fence = Fenced(nbytes, threads.count() if is_private else 1, pages)
        moved[storage] = 0, fence.address, fence.stride * is_private
        if storage in before:
            fence.blocks[:] = np.frombuffer(before[storage], np.uint8)
    make_entry([], [], steps, moved)()

    def users(storage):
        calls = [call for step in steps for call in step.calls]
        names = [c.name for c in calls if any(x.buffer.storage is storage for x in c.operands)]
        return f"a buffer of {storage.nbytes} bytes, used by {names}"

    for storage, fence in fences.items():
        assert not fence.breach(), f"a kernel wrote {fence.breach()} {users(storage)}"
        if storage in after:
            is_same = fence.blocks.tobytes() == after[storage]
            assert is_same, f"the shadow run left other values in {users(storage)}"


def _run_with_shadow(pages, address, items, *arguments):
    """A kernel that runs directly, first on fenced copies of its arrays."""
    fences, moved = {}, list(arguments)
    for at, x in enumerate(arguments):
        if type(x) is np.ndarray:
            fences[at] = fence = Fenced(x.nbytes, 1, pages)
            fence.blocks[:] = np.frombuffer(x.tobytes(), np.uint8)
            moved[at] = fence.address
            if x.dtype.hasobject:  # the copy owns references too, as a kernel may drop them
                for each in x.flat:
                    ctypes.pythonapi.Py_IncRef(ctypes.py_object(each))
    run_at(address, items, *moved)
    run_at(address, items, *arguments)
    for at, fence in fences.items():
        assert not fence.breach(), f"a direct kernel wrote {fence.breach()} its argument {at}"
        is_same = arguments[at].dtype.hasobject or fence.blocks.tobytes() == arguments[at].tobytes()
        assert is_same, f"the shadow run left other values in argument {at}"


def _zeros(out, spec):
    return [] if out.grows else fill(out, constant(0, out.dtype))


@contextlib.contextmanager
def guarded(pages=None):
    """Shadow every native run. Gives a list that grows by the calls of each run that is checked."""
    checked = []

    def make_guarded_entry(arguments, results, steps, places, working_bytes=0, pauses=False):
        if pauses:  # a table that loops cannot be shadowed in one call
            return make_entry(arguments, results, steps, places, 0, True)
        real = make_entry(arguments, results, steps, places, working_bytes)
        constants = {s: s.array.tobytes() for s in places if s.array is not None}

        def enter(*operands):
            storages = [buffer.storage for buffer, _ in arguments]
            before = constants | dict(zip(storages, map(_bytes_of, operands)))
            arrays = real(*operands)
            if arrays is not None:
                after = before | {x.storage: a.tobytes() for x, a in zip(results, arrays)}
                for (buffer, use), operand in zip(arguments, operands):
                    if use == entry.WRITE_VARIABLE:
                        after[buffer.storage] = _bytes_of(operand)
                _check_shadow(steps, places, before, after, pages)
                checked.extend(call for step in steps for call in step.calls)
            return arrays

        enter.__self__ = real.__self__
        return enter

    settings.forget_plans()
    try:
        with (
            mock.patch.object(entry, "make_entry", make_guarded_entry),
            mock.patch.object(direct, "run_at", functools.partial(_run_with_shadow, pages)),
            # What a branch that did not run would have saved is otherwise left as it was found.
            mock.patch.object(branches.UNSET, "lower", _zeros),
        ):
            yield checked
    finally:
        settings.forget_plans()


def pytest_configure(config):
    mode = contextlib.ExitStack()
    mode.enter_context(guarded())
    config.add_cleanup(mode.close)
