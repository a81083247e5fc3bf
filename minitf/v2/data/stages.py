"""What each transformation does to a stream of chunks."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...base import dtypes
from ...base.errors import DataLossError, InvalidArgumentError
from ...compiler.lists import boxed
from ...core.apply import apply
from ...core.context import context
from ...core.tensor import Tensor, wrap
from ...ops.random.distributions import BITS, PERMUTE
from ...ops.random.seeds import STATE, Seeds, first_state
from .chunks import (
    Chunk,
    Chunks,
    Column,
    Counting,
    Deferred,
    Element,
    Listed,
    Mapped,
    Zipped,
    begun,
    compacted,
    elements_of,
    in_pieces,
    joined,
    listed,
    single,
    slices_of,
    stacked_early,
)
from .history import History

Function = Callable[[Element], Element]
COUNTED_AT_ONCE = 1 << 16
TESTED_AT_ONCE = JOINED_AT_ONCE = 256


def counting(start: int, step: int, count: int, dtype: np.dtype) -> Chunks:
    source = Counting(start, step, dtype)
    for first in range(0, count, COUNTED_AT_ONCE):
        yield Chunk(source, np.arange(first, min(first + COUNTED_AT_ONCE, count)))


def repeat(chunks: Chunks, start: Callable[[], Chunks], count: int) -> Chunks:
    """`chunks` is the first pass. As in TensorFlow, it has drawn its seeds before it is read."""
    for number in itertools.count() if count < 0 else range(count):
        is_empty = True
        for chunk in filter(None, start() if number else chunks):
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
    for chunk in stacked_early(chunks, size):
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
            yield single(padded(group, shapes, fillers))


def padded(elements: Sequence[Element], shapes: Sequence[Any], fillers: Element) -> Element:
    return list(map(_padded, zip(*elements), shapes, fillers))


def _padded(parts: Sequence[np.ndarray], shape: Any, filler: np.ndarray) -> np.ndarray:
    largest = [max(sizes) for sizes in zip(*[part.shape for part in parts])]
    sizes = [found if size is None else size for size, found in zip(shape, largest)]
    if any(part.ndim != len(shape) for part in parts) or any(map(int.__gt__, largest, sizes)):
        raise DataLossError(f"An element of shape {largest} cannot be padded to {list(shape)}")
    result = np.full((len(parts), *sizes), filler, filler.dtype)
    for row, part in enumerate(parts):
        corner: Any = (row, *map(slice, part.shape), ...)
        result[corner] = part
    return result


class Words:
    """Philox's 32-bit words in order, as many at a time as are asked for."""

    def __init__(self, seeds: Seeds, used: int = 0) -> None:
        self._state, self._used = first_state(seeds), used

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
    for chunk in in_pieces(chunks, max(window // 16, JOINED_AT_ONCE)):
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


def map_(
    chunks: Chunks, function: Function, of_batches: Function | None, history: History
) -> Chunks:
    def deferred(row: Chunk) -> Element:
        return Deferred(lambda: function(next(iter(row))))

    for chunk in chunks:
        if of_batches and _holds_plain_rows(chunk):
            yield Chunk(Mapped(chunk.source, of_batches), chunk.picks)
            continue
        skipped = 0
        while history.is_skipping and skipped < len(chunk):
            yield single(deferred(chunk[skipped : skipped + 1]))
            skipped += 1
        yield from map(single, map(function, chunk[skipped:] if skipped else chunk))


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


class Started(NamedTuple):
    """A dataset whose tensors have their values: what a `variant` that stands for one holds."""

    start: Callable[[History], Chunks]
    size: int


def held_dataset(chunk: Chunk) -> np.ndarray:
    return boxed(Started(lambda history: iter([chunk]), len(chunk)))


def window(
    chunks: Chunks, leaves: int, size: int, shift: int, stride: int, drop_remainder: bool
) -> Chunks:
    """Each element has a small dataset for each leaf."""
    span = (size - 1) * stride + 1

    def first_window(chunk: Chunk) -> Chunk:
        picks = chunk.picks[:span:stride]
        return single([held_dataset(Chunk(Column(chunk.source, n), picks)) for n in range(leaves)])

    held: Any = None
    gap = 0  # the elements to pass over before the next window starts
    for chunk in in_pieces(chunks, max(span, JOINED_AT_ONCE)):
        held = joined([held, chunk[gap:]]) if held else chunk[gap:]
        gap = max(gap - len(chunk), 0)
        while len(held) >= span:
            yield first_window(held)
            held, gap = held[shift:], max(shift - len(held), 0)
    while held and not drop_remainder:
        yield first_window(held)
        held = held[shift:]


def interleave(waiting: Iterator[Chunks], cycle_length: int, block_length: int) -> Chunks:
    """Take a block from each of `cycle_length` streams in turn."""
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


def choose(choices: Chunks, streams: Sequence[Chunks], stops_early: bool) -> Chunks:
    """The next element of the stream that each choice names. One that has ended is passed over."""
    left = dict(enumerate(begun(elements_of(stream)) for stream in streams))
    for (choice,) in elements_of(choices):
        if not 0 <= (number := int(choice)) < len(streams):
            raise InvalidArgumentError(f"There is no dataset {number} among {len(streams)}")
        if number in left:
            if (element := next(left[number], None)) is not None:
                yield single(element)
                continue
            del left[number]
            if stops_early or not left:
                return


def group(
    chunks: Chunks, key_of: Callable[[Element], int], size_of: Callable[[int], int]
) -> Iterator[tuple[int, Chunk]]:
    """Elements of one key, as soon as there are enough; then the rest, in the order of the keys."""
    groups: dict[int, tuple[int, list[Element]]] = {}
    for element in elements_of(chunks):
        if (key := key_of(element)) not in groups:
            groups[key] = size_of(key), []
        size, members = groups[key]
        if size < 1:
            raise InvalidArgumentError(f"A group's size must be positive, not {size}")
        members.append(element)
        if len(members) == size:
            yield key, listed(groups.pop(key)[1])
    for key in sorted(groups):
        yield key, listed(groups[key][1])


def cache(start: Callable[[], Chunks], memory: dict[str, Any]) -> Chunks:
    """Keep the chunks of the first pass that reaches the end."""
    if "chunks" in memory:
        yield from memory["chunks"]
        return
    seen: list[Chunk] = []
    fresh: list[Chunk] = []  # elements that were made one by one, which are kept in blocks

    def keep_fresh() -> None:
        if fresh:
            seen.append(compacted(joined(fresh)))
            fresh.clear()

    are_all_made = True
    for chunk in filter(None, start()):
        is_made = type(chunk.source) is Listed
        if not is_made or len(fresh) == JOINED_AT_ONCE:
            keep_fresh()
        (fresh if is_made else seen).append(chunk)
        are_all_made = are_all_made and is_made
        yield chunk
    keep_fresh()
    memory["chunks"] = [joined(seen)] if seen and are_all_made else seen
