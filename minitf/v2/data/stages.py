"""What each transformation does to a stream of chunks."""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from ...base import dtypes
from ...base.errors import DataLossError
from ...core.apply import apply
from ...core.context import context
from ...core.tensor import Tensor, wrap
from ...ops.random.distributions import BITS, PERMUTE
from ...ops.random.seeds import STATE, Seeds, first_state
from ...ops.routines import boxed
from .chunks import (
    Chunk,
    Chunks,
    Column,
    Counting,
    Element,
    Listed,
    Mapped,
    Zipped,
    elements_of,
    joined,
    single,
    slices_of,
)

Function = Callable[[Element], Element]
COUNTED_AT_ONCE = 1 << 16
TESTED_AT_ONCE = 256


def counting(start: int, step: int, count: int, dtype: np.dtype) -> Chunks:
    source = Counting(start, step, dtype)
    for first in range(0, count, COUNTED_AT_ONCE):
        yield Chunk(source, np.arange(first, min(first + COUNTED_AT_ONCE, count)))


def repeat(start: Callable[[], Chunks], count: int) -> Chunks:
    for _ in itertools.count() if count < 0 else range(count):
        is_empty = True
        for chunk in filter(None, start()):
            is_empty = False
            yield chunk
        if is_empty:
            return


def take(chunks: Chunks, count: int) -> Chunks:
    if count < 0:
        yield from chunks
    while count > 0 and (chunk := next(chunks, None)) is not None:
        yield chunk[:count]
        count -= len(chunk)


def skip(chunks: Chunks, count: int, step: int = 1) -> Chunks:
    """Leave out the first `count` elements, or all if it is negative; then keep one in `step`."""
    for chunk in chunks if count >= 0 else ():
        if count < len(chunk):
            yield chunk[count::step]
        count = count - len(chunk) if count >= len(chunk) else (count - len(chunk)) % step


def batch(chunks: Chunks, size: int, drop_remainder: bool) -> Chunks:
    held: list[Chunk] = []
    missing = size
    for chunk in chunks:
        if held and len(chunk) >= missing:
            yield joined([*held, chunk[:missing]]).grouped(size)
            chunk, held, missing = chunk[missing:], [], size
        if whole := len(chunk) // size * size:
            yield chunk[:whole].grouped(size)
            chunk = chunk[whole:]
        if chunk:
            held.append(chunk)
            missing -= len(chunk)
    if held and not drop_remainder:
        yield joined(held).grouped(size - missing)


def unbatch(chunks: Chunks) -> Chunks:
    for chunk in chunks:
        if chunk.picks.ndim > 1:
            yield Chunk(chunk.source, chunk.picks.reshape(-1, *chunk.picks.shape[2:]))
        else:
            yield from map(slices_of, chunk)


def padded_batch(
    chunks: Chunks, size: int, shapes: Sequence[Any], fillers: Element, drop_remainder: bool
) -> Chunks:
    elements = elements_of(chunks)
    while group := list(itertools.islice(elements, size)):
        if len(group) == size or not drop_remainder:
            yield single(list(map(_padded, zip(*group), shapes, fillers)))


def _padded(parts: Sequence[np.ndarray], shape: Any, filler: np.ndarray) -> np.ndarray:
    largest = [max(sizes) for sizes in zip(*[part.shape for part in parts])]
    sizes = [found if size is None else size for size, found in zip(shape, largest)]
    if any(part.ndim != len(shape) for part in parts) or any(map(int.__gt__, largest, sizes)):
        raise DataLossError(f"An element of shape {largest} cannot be padded to {list(shape)}")
    padded = np.full((len(parts), *sizes), filler, filler.dtype)
    for row, part in enumerate(parts):
        corner: Any = (row, *map(slice, part.shape), ...)
        padded[corner] = part
    return padded


class Words:
    """Philox's 32-bit words in order, as many at a time as are asked for."""

    def __init__(self, seeds: Seeds) -> None:
        self._state, self._used = first_state(seeds), 0

    def next(self, count: int) -> np.ndarray:
        blocks, extra = divmod(self._used, 4)
        self._used += count
        state = Tensor(STATE, self._state + np.array([blocks, 0, 0]))
        with context.using(graph=None):
            return apply(BITS, state, shape=(extra + count,), dtype=dtypes.uint32).array[extra:]


def shuffle(chunks: Chunks, window: int, words: Words) -> Chunks:
    """Each element is picked from a buffer of the next `window`, many picks in one kernel call."""

    def shuffled(chunk: Chunk, picks: int) -> Chunk:
        with context.using(graph=None):
            random = wrap(dtypes.uint32, words.next(picks))
            return chunk[apply(PERMUTE, random, count=len(chunk), window=window).array]

    held: list[Chunk] = []
    count = 0
    for chunk in chunks:
        held.append(chunk)
        count += len(chunk)
        # Elements that come one by one wait for a few more, to share the cost of a round.
        if count >= window + window // 16:
            ready = count - window + 1
            chunk = shuffled(joined(held), ready)
            yield chunk[:ready]
            held, count = [chunk[ready:]], window - 1
    if count:
        yield shuffled(joined(held), count)


def _holds_plain_rows(chunk: Chunk) -> bool:
    return chunk.picks.ndim == 1 and type(chunk.source) is not Listed


def map_(chunks: Chunks, function: Function, of_batches: Function | None) -> Chunks:
    for chunk in chunks:
        if of_batches and _holds_plain_rows(chunk):
            yield Chunk(Mapped(chunk.source, of_batches), chunk.picks)
        else:
            yield from map(single, map(function, chunk))


def filter_(chunks: Chunks, test: Function, of_batches: Function | None) -> Chunks:
    for chunk in chunks:
        if of_batches and _holds_plain_rows(chunk):
            for start in range(0, len(chunk), TESTED_AT_ONCE):
                part = chunk[start : start + TESTED_AT_ONCE]
                yield part[of_batches(part.source.take(part.picks))[0]]
        else:
            yield from (single(element) for element in chunk if test(element)[0])


def take_while(chunks: Chunks, test: Function) -> Chunks:
    return map(single, itertools.takewhile(lambda element: test(element)[0], elements_of(chunks)))


def zip_(streams: Sequence[Chunks]) -> Chunks:
    heads: list[Any] = [None] * len(streams)
    while True:
        for number, stream in enumerate(streams):
            heads[number] = heads[number] or next(filter(None, stream), None)
            if heads[number] is None:
                return
        count = min(map(len, heads))
        yield Chunk(Zipped([head[:count] for head in heads]), np.arange(count))
        heads = [head[count:] for head in heads]


def window(
    chunks: Chunks, leaves: int, size: int, shift: int, stride: int, drop_remainder: bool
) -> Chunks:
    """Each element has a small dataset for each leaf."""
    span = (size - 1) * stride + 1

    def first_window(chunk: Chunk) -> Chunk:
        picks = chunk.picks[:span:stride]
        columns = ([Chunk(Column(chunk.source, number), picks)] for number in range(leaves))
        return single([boxed(functools.partial(iter, column)) for column in columns])

    held: Any = None
    gap = 0  # the elements to pass over before the next window starts
    for chunk in chunks:
        held = joined([held, chunk[gap:]]) if held else chunk[gap:]
        gap = max(gap - len(chunk), 0)
        while len(held) >= span:
            yield first_window(held)
            held, gap = held[shift:], max(shift - len(held), 0)
    while held and not drop_remainder:
        yield first_window(held)
        held = held[shift:]


def interleave(chunks: Chunks, cycle_length: int, block_length: int) -> Chunks:
    """The elements are datasets. Take a block from each of `cycle_length` of them in turn."""
    waiting = (element[0].item()() for element in elements_of(chunks))
    if cycle_length == 1:
        yield from itertools.chain.from_iterable(waiting)
        return
    slots: list[Iterator[Element] | None] = [None] * cycle_length
    for place in itertools.cycle(range(cycle_length)):
        if slots[place] is None and (fresh := next(waiting, None)) is not None:
            slots[place] = elements_of(fresh)
        elif not any(slots):
            return
        count = 0
        for element in itertools.islice(slots[place] or (), block_length):
            count += 1
            yield single(element)
        if count < block_length:
            slots[place] = None


def cache(start: Callable[[], Chunks], memory: dict[str, Any]) -> Chunks:
    """Keep the chunks of the first pass that reaches the end."""
    if "chunks" in memory:
        yield from memory["chunks"]
        return
    seen = []
    for chunk in start():
        seen.append(chunk)
        yield chunk
    are_made = seen and all(type(chunk.source) is Listed for chunk in seen)
    memory["chunks"] = [joined(seen)] if are_made else seen
