"""A list of calls as a flat table of integers, and the native loop that walks down it.

    a step:     calls, items, block, sharer, parallel, may fail, toll, target, length; its calls
    a call:     items per item of the step, kernel, words, pointers, shifts, fallbacks; its words;
                which word each pointer is; the bytes per item of each; their places; its shifts
    a place:    which base address, offset, bytes per thread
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
SCALE, KERNEL, WORDS, POINTERS, SHIFTS, FALLBACKS, CALL_HEADER = range(7)
MAX_WORDS = 128


class Step(NamedTuple):
    calls: list[Call]
    items: int
    block: int  # items at a time
    parallel: int  # how many threads share the blocks; 0 for none


# Where a storage lives: which of a run's arrays it is in, counted from 1, or 0 for a fixed address;
# its offset; and, if each thread has a copy for its current block, how far apart those are.
Place = tuple[int, int, int]


def encode(
    steps: Sequence[Step], places: Mapping[Storage, Place], sharer: Callable[[int], int]
) -> tuple[list[int], dict[int, Call]]:
    """The steps' words, and the jumps by their positions. `sharer` gives the kernel that runs a
    step of several blocks."""
    every = [each for step in steps for call in step.calls for each in (call, *call.fallbacks)]
    # Calls that are moved copies of each other share their words, and differ only in places.
    distinct = {id(call.words): call for call in every if type(call) is not Label}
    kernels = cache.addresses([(x.factory, x.settings, x.layout) for x in distinct.values()])
    shared = dict(zip(distinct, map(_without_places, distinct.values(), kernels)))
    words: list[int] = []
    positions: dict[Call, int] = {}
    for calls, items, block, parallel in steps:
        first = calls[0]
        positions[first] = start = len(words)
        if type(first) is Label:
            continue
        calls = [each for call in calls for each in (call, *call.fallbacks)]
        words += len(calls), items, block, sharer(parallel) if block < items else 0, parallel
        words += first.error is not None, first.toll, 0, 0
        for call in calls:
            words.append(call.items // items)
            words += shared[id(call.words)]
            for storage in call.storages:
                words += places[storage]
            for word, count, stride in call.shifts:
                base, offset, _ = places[count.storage]
                words += word, base, offset + count.offset, stride
        words[start + LENGTH] = len(words) - start
    jumps = {position: call for call, position in positions.items() if call.target}
    for position, call in jumps.items():
        words[position + TARGET] = positions[call.target or call]
    return words, jumps


def _without_places(call: Call, kernel: int) -> list[int]:
    assert len(call.words) <= MAX_WORDS
    counts = len(call.words), len(call.pointers), len(call.shifts), len(call.fallbacks)
    return [kernel, *counts, *call.words, *call.pointers, *call.steps]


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
        pointers, first = after(words, call[WORDS]), start * call[SCALE]
        steps = after(pointers, call[POINTERS])
        entry = after(steps, call[POINTERS])
        for n in range(call[POINTERS]):
            moved = thread * entry[2] if entry[2] else first * steps[n]
            arguments[pointers[n]] = words[pointers[n]] + bases[entry[0]] + entry[1] + moved
            entry = after(entry, 3)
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
