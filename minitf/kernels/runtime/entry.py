"""The one crossing from Python: a table made into a built-in function.

Through ctypes or Numba's dispatcher, the crossing would cost more than a small model's whole
step. So the native code is handed the Python objects themselves. It allocates the results, checks
every argument against what the table was made for, and runs the steps; if an argument does not
fit it returns None with nothing done. No kernel ever sees an array that was not checked here.

A table that loops *pauses* every few milliseconds: it notes where it is and returns, so that Python
can see Ctrl-C and run its other threads. Called again, it checks the arguments and goes on.
"""

import ctypes
import functools
import struct
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ...base.errors import ResourceExhaustedError
from . import cache, machine, recycled, table, threads, working
from .calls import Buffer, Call, Storage, temporary
from .interpreter import (
    BODY,
    CONTIGUOUS_AND_ALIGNED,
    DATA,
    DTYPE,
    FAST_CALL,
    FLAGS,
    RANK,
    REFERENCES,
    SHAPE,
    TUPLE_ITEMS,
    TYPE,
)
from .lanes import compiled
from .machine import address_of, after, c_function, words_at
from .table import ITEMS, LENGTH, MAY_FAIL, PARALLEL, SHARER, TARGET, TOLL, Place, Step

READ, READ_VARIABLE, WRITE_VARIABLE = range(3)  # what a table does with an argument
Entry = Callable[..., Any]  # returns a tuple of new arrays, or None

# The head of a table. After it: the base addresses, the results, the arguments, the steps.
ARGUMENTS, RESULTS, STEP_WORDS, POOL, NDARRAY, HOLDER, NONE = range(7)
MEMORY_ERROR, NO_MEMORY, NO_MEMORY_TEXT, RETURNED, PAUSES, HEADER = range(7, 13)

# The first words of the last argument of a table that pauses. Both are positions among the steps.
RESUME_AT, PAUSED_AFTER = range(2)
NOT_PAUSED = -1
PAUSE = 3_000_000  # nanoseconds of estimated work between pauses; a toll of as much forces one

new_tuple, call_object = c_function("PyTuple_New"), c_function("PyObject_Call")
slice_tuple = c_function("PyTuple_GetSlice")
keep, drop = c_function("Py_IncRef"), c_function("Py_DecRef")
error_raised, raise_error = c_function("PyErr_Occurred"), c_function("PyErr_SetObject")
error_is = c_function("PyErr_ExceptionMatches")


class Holder:
    """An object that native code can take an array from."""

    __slots__ = ("array",)
    array: Any
    immutable_type: type | None = None  # the subclass that may stand in for its array

    def __init_subclass__(cls, immutable: bool = False) -> None:
        if immutable:
            Holder.immutable_type = cls


@compiled
def _data_if_fitting(head: Any, expected: Any, argument: int) -> int:
    """The address of the argument's values, or 0 if it is not the array expected."""
    use, dtype, rank = expected[0], expected[1], expected[2]
    array = words_at(argument)
    if use != READ or array[TYPE] == head[HOLDER]:
        array = words_at(array[BODY])
    if array[TYPE] != head[NDARRAY] or array[DTYPE] != dtype or array[RANK] & 0xFFFF != rank:
        return 0
    if array[FLAGS] & CONTIGUOUS_AND_ALIGNED != CONTIGUOUS_AND_ALIGNED:
        return 0
    if use == WRITE_VARIABLE and array[REFERENCES] & 0xFFFFFFFF != 1:
        return 0  # someone still holds the old value: the variable needs a copy of its own
    for axis in range(rank):
        if words_at(array[SHAPE])[axis] != expected[3 + axis]:
            return 0
    return array[DATA]


def fits(array: Any, dtype: np.dtype, shape: tuple[int, ...]) -> bool:
    """Whether native code would accept the array."""
    if type(array) is not np.ndarray or array.dtype is not dtype or array.shape != shape:
        return False
    return array.flags.c_contiguous and array.flags.aligned


def refused(enter: Any) -> list[int]:
    """The positions of the arguments that made the latest call return None."""
    words = enter.__self__
    return np.flatnonzero(words[HEADER + 1 : HEADER + 1 + words[ARGUMENTS]] == 0).tolist()


@compiled
def _run_steps(head: Any, steps: Any, bases: Any, progress: Any) -> bool:
    """Run to the end or to a pause. False means that a check has raised an error."""
    position = progress[RESUME_AT] if head[PAUSES] else 0
    work = 0
    while position < head[STEP_WORDS]:
        step = after(steps, position)
        status = 0
        if step[SHARER]:
            job = table.room_for_arguments()
            job[0], job[1], job[2] = head[POOL], address_of(step), address_of(bases)
            machine.call_kernel(step[SHARER], step[PARALLEL], job)
        else:
            status = table.run_block(step, bases, 0, step[ITEMS], 0)
        if step[MAY_FAIL] and error_raised():
            return False
        if step[TOLL] and status:
            work += step[TOLL]
            if work >= PAUSE and head[PAUSES]:
                progress[RESUME_AT] = step[TARGET]
                progress[PAUSED_AFTER] = position
                return True
            position = step[TARGET]
        else:
            position += step[LENGTH]
    return True


def _enter() -> Callable[..., int]:
    def enter(table_object: int, arguments: int, count: int) -> int:
        head = words_at(words_at(table_object)[DATA])
        if count != head[ARGUMENTS]:
            keep(head[NONE])
            return head[NONE]
        bases = after(head, HEADER)
        requests = after(bases, 1 + count + head[RESULTS])

        # Allocating may run Python code, and so other threads. Nothing after it does.
        results = new_tuple(head[RESULTS])
        if not results:
            return 0
        arrays = after(words_at(results), TUPLE_ITEMS)
        for index in range(head[RESULTS]):
            arrays[index] = call_object(requests[2 * index], requests[2 * index + 1], 0)
            if not arrays[index]:
                drop(results)
                if error_is(head[MEMORY_ERROR]) & 1:
                    raise_error(head[NO_MEMORY], head[NO_MEMORY_TEXT])
                return 0
        for index in range(head[RESULTS]):
            bases[1 + count + index] = words_at(arrays[index])[DATA]

        cursor = after(requests, 2 * head[RESULTS])
        all_fit = True
        for index in range(count):
            bases[1 + index] = _data_if_fitting(head, cursor, words_at(arguments)[index])
            all_fit &= bases[1 + index] != 0
            cursor = after(cursor, 3 + cursor[2])
        if not all_fit:
            drop(results)
            keep(head[NONE])
            return head[NONE]

        mode = machine.float_mode()
        machine.set_float_mode(mode | machine.FLUSH_DENORMALS)
        if not _run_steps(head, cursor, bases, words_at(bases[count])):
            drop(results)
            results = 0
        machine.set_float_mode(mode)
        if results and head[RETURNED] < head[RESULTS]:
            everything, results = results, slice_tuple(results, 0, head[RETURNED])
            drop(everything)
        return results

    return enter


class _Table(np.ndarray):
    owned: Any  # whatever the table holds the address of
    jumps: dict[int, Call]  # by their positions


@functools.cache
def _function_maker() -> Callable[[np.ndarray], Entry]:
    name = threads.permanent(64)
    ctypes.memmove(name, b"plan\0", 5)
    definition = name + 8  # a PyMethodDef, which must outlast every function made from it
    fields: list[Any] = [name, cache.address(_enter, (), 3), FAST_CALL, 0]
    (ctypes.c_int64 * 4).from_address(definition)[:] = fields
    prototype = ctypes.PYFUNCTYPE(
        ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p
    )
    make = prototype(("PyCFunction_NewEx", ctypes.pythonapi))
    return lambda words: make(definition, words, None)


def function_of(words: np.ndarray) -> Entry:
    return _function_maker()(words)


def make_entry(
    arguments: Sequence[tuple[Buffer, int]],
    results: Sequence[Buffer],
    steps: Sequence[Step],
    places: Mapping[Storage, Place],
    working_bytes: int = 0,
    pauses: bool = False,
) -> Entry:
    """The function that runs the steps.

    Bases count the arguments, then the results, then any working memory, which lasts for one run.
    """
    returned = len(results)
    results = [*results, temporary(np.uint8, [working_bytes])] if working_bytes else results
    requests = [(result.shape, result.dtype) for result in results]
    complaint = f"There is no memory for results of shapes {[x.shape for x in results[-4:]]}"
    body, jumps = table.encode(steps, places, threads.sharer)
    words = [len(arguments), len(results), len(body), threads.STATE]
    words += map(id, (np.ndarray, Holder.immutable_type, None))
    words += id(MemoryError), id(ResourceExhaustedError), id(complaint), returned, pauses
    words += [0] * (1 + len(arguments) + len(results))
    for number, (result, request) in enumerate(zip(results, requests)):
        empty = recycled.allocator(result.storage.nbytes)
        words += id(empty if number < returned else working.borrow), id(request)
    for buffer, use in arguments:
        words += use, id(buffer.dtype), len(buffer.shape), *buffer.shape
    words += body
    words += [0] * 8
    encoded = _Table(len(words), np.int64)
    struct.pack_into(f"{len(words)}q", encoded.data, 0, *words)  # NumPy takes 4 times as long
    encoded.jumps = jumps
    errors = [call.error for step in steps for call in step.calls if call.error]
    encoded.owned = requests, complaint, errors, [x.array for x in places if x.array is not None]
    return function_of(encoded)
