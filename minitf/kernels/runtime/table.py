"""A list of calls as a flat table of integers, and the native loop that walks down it.

    a step:     calls, items, block, sharer, parallel, may fail, toll, target, length; its calls
    a call:     kernel, items per item of the step, words, pointers, shifts, fallbacks; the rest
    a pointer:  which word, which base address, bytes per item, bytes per thread
    a shift:    which word, the base address and offset of a count, bytes per count

A step runs all its calls on one block of items before it goes on to the next block, so that the
values between them stay in the cache. That is all the fusion there is, and it needs no compile.
If a call returns non-zero, its fallbacks, which come next, are passed over. In a step with a
toll, it means a jump to the step's target, which is all that branches and loops need.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from . import cache
from .calls import Call, Label, Storage
from .lanes import INT64, compiled, inlined, load, on_stack, store
from .machine import after, call_kernel, words_at

CALLS, ITEMS, BLOCK, SHARER, PARALLEL, MAY_FAIL, TOLL, TARGET, LENGTH, STEP_HEADER = range(10)
KERNEL, SCALE, WORDS, POINTERS, SHIFTS, FALLBACKS, CALL_HEADER = range(7)
MAX_WORDS = 128


class Step(NamedTuple):
    calls: list[Call]
    items: int
    block: int  # items at a time
    parallel: int  # how many threads share the blocks; 0 for none


class Place(NamedTuple):
    """Where a storage lives."""

    base: int  # which of a run's arrays it is in, counted from 1; 0 for a fixed address
    offset: int
    per_thread: int = 0  # if each thread has a copy for its current block, how far apart they are


def encode(
    steps: Sequence[Step], places: Mapping[Storage, Place], sharer: Callable[[int], int]
) -> tuple[list[int], dict[int, Call]]:
    """The steps' words, and the jumps by their positions. `sharer` gives the kernel that runs a
    step of several blocks."""
    cache.prepare(call for step in steps for call in step.calls)
    words: list[int] = []
    positions: dict[Call, int] = {}
    for step in steps:
        first = step.calls[0]
        positions[first] = len(words)
        if type(first) is not Label:
            calls = [each for call in step.calls for each in (call, *call.fallbacks)]
            start = len(words)
            words += len(calls), step.items, step.block
            words += sharer(step.parallel) if step.block < step.items else 0, step.parallel
            words += first.error is not None, first.toll, 0, 0
            for call in calls:
                _encode_call(words, call, step.items, places)
            words[start + LENGTH] = len(words) - start
    jumps = {position: call for call, position in positions.items() if call.target}
    for position, call in jumps.items():
        words[position + TARGET] = positions[call.target or call]
    return words, jumps


def _encode_call(words: list[int], call: Call, items: int, places: Mapping[Storage, Place]) -> None:
    assert len(call.words) <= MAX_WORDS
    scale = call.items // items
    kernel = cache.address(call.factory, call.settings, call.layout)
    words += kernel, scale, len(call.words), len(call.pointers), 0, len(call.fallbacks)
    start = len(words)
    words += call.words
    shifts: list[int] = []
    for word, (buffer, step, _) in zip(call.pointers, call.operands):
        base, offset, per_thread = places[buffer.storage]
        words[start + word] += offset
        words += word, base, 0 if per_thread else step * scale, per_thread
        for count, stride in buffer.shifts:
            place = places[count.storage]
            shifts += word, place.base, place.offset + count.offset, stride
    words[start - CALL_HEADER + SHIFTS] = len(shifts) // 4
    words += shifts


@inlined
def room_for_arguments() -> Any:
    return on_stack(INT64, MAX_WORDS)


@inlined
def _copy_words(target: Any, source: Any, start: Any) -> None:
    # Eight at a time, which may overshoot: the table and the room both have slack.
    store(target + start, load(source + start, 8))


@compiled
def run_block(step: Any, bases: Any, start: int, count: int, thread: int) -> int:
    """Run each call of a step on `count` items from `start`, and return what the last does."""
    arguments = room_for_arguments()
    call = after(step, STEP_HEADER)
    needless = status = 0
    for _ in range(step[CALLS]):
        words = after(call, CALL_HEADER)
        for word in range(0, call[WORDS], 8):
            _copy_words(arguments, words, word)
        entry = after(words, call[WORDS])
        for _ in range(call[POINTERS]):
            moved = bases[entry[1]] + start * entry[2] + thread * entry[3]
            arguments[entry[0]] = words[entry[0]] + moved
            entry = after(entry, 4)
        for _ in range(call[SHIFTS]):
            arguments[entry[0]] += words_at(bases[entry[1]] + entry[2])[0] * entry[3]
            entry = after(entry, 4)
        if needless:
            needless -= 1
        else:
            status = call_kernel(call[KERNEL], count * call[SCALE], arguments)
            needless = call[FALLBACKS] if status else 0
        call = entry
    return status
