"""A list of calls as a flat table of integers, and the native loop that walks down it.

    a step:     calls, items, block, sharer, parallel, may fail, length; then its calls
    a call:     kernel, items per item of the step, words, pointers, fallbacks; then the rest
    a pointer:  which word, which base address, bytes per item, bytes per thread

A step runs all its calls on one block of items before it goes on to the next block, so that the
values between them stay in the cache. That is all the fusion there is, and it needs no compile.
If a call returns non-zero, its fallbacks, which come next, are passed over.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from . import cache
from .calls import Call, Operand, Storage, flatten, layout
from .lanes import INT64, compiled, inlined, load, on_stack, store
from .machine import after, call_kernel

CALLS, ITEMS, BLOCK, SHARER, PARALLEL, MAY_FAIL, LENGTH, STEP_HEADER = range(8)
KERNEL, SCALE, WORDS, POINTERS, FALLBACKS, CALL_HEADER = range(6)
MAX_WORDS = 128


class Step(NamedTuple):
    calls: list[Call]
    items: int
    block: int  # items at a time
    parallel: bool


class Place(NamedTuple):
    """Where a storage lives."""

    base: int  # which of a run's arrays it is in, counted from 1; 0 for a fixed address
    offset: int
    per_thread: int = 0  # if each thread has a copy for its current block, how far apart they are


def encode(step: Step, places: Mapping[Storage, Place], sharer: int) -> list[int]:
    may_fail = any(call.error for call in step.calls)
    calls = [each for call in step.calls for each in (call, *call.fallbacks)]
    body = [word for call in calls for word in _encode_call(call, step.items, places)]
    header = [len(calls), step.items, step.block, sharer, step.parallel, may_fail]
    return [*header, STEP_HEADER + len(body), *body]


def _encode_call(call: Call, items: int, places: Mapping[Storage, Place]) -> Sequence[int]:
    scale = call.items // items
    words: list[int] = []
    pointers: list[int] = []
    for argument in flatten(call.arguments):
        if type(argument) is Operand:
            base, offset, per_thread = places[argument.buffer.storage]
            pointers += len(words), base, 0 if per_thread else argument.step * scale, per_thread
            argument = offset + argument.buffer.offset
        words.append(argument)
    assert len(words) <= MAX_WORDS
    kernel = cache.address(call.factory, call.settings, layout(call.arguments))
    return [kernel, scale, len(words), len(pointers) // 4, len(call.fallbacks), *words, *pointers]


@inlined
def room_for_arguments() -> Any:
    return on_stack(INT64, MAX_WORDS)


@inlined
def _copy_words(target: Any, source: Any, start: Any) -> None:
    # Eight at a time, which may overshoot: the table and the room both have slack.
    store(target + start, load(source + start, 8))


@compiled
def run_block(step: Any, bases: Any, start: int, count: int, thread: int) -> None:
    """Run each call of a step on `count` items from `start`."""
    arguments = room_for_arguments()
    call, needless = after(step, STEP_HEADER), 0
    for _ in range(step[CALLS]):
        words = after(call, CALL_HEADER)
        for word in range(0, call[WORDS], 8):
            _copy_words(arguments, words, word)
        pointer = after(words, call[WORDS])
        for _ in range(call[POINTERS]):
            moved = bases[pointer[1]] + start * pointer[2] + thread * pointer[3]
            arguments[pointer[0]] = words[pointer[0]] + moved
            pointer = after(pointer, 4)
        if needless:
            needless -= 1
        elif call_kernel(call[KERNEL], count * call[SCALE], arguments):
            needless = call[FALLBACKS]
        call = pointer
