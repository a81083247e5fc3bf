"""A dataset's elements travel in chunks: a source of rows, and an array of which rows to take.

Shuffling permutes that array, batching reshapes it, and skipping slices it. No value is touched
until an element is asked for, and then a whole batch is gathered at once.
"""

from __future__ import annotations

import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from ...base.errors import InvalidArgumentError
from ...kernels.runtime import recycled

Element = Sequence[np.ndarray]  # one array for each leaf of the dataset's structure
ROWS_AT_ONCE = 64  # gathered together, when they are asked for one by one
SMALL_ROW = 1024  # bytes: copying such a row costs less than keeping it as Python objects


class Source:
    def take(self, picks: np.ndarray) -> Element:
        """The picked rows, with the axes of `picks` in front of their own."""
        raise NotImplementedError

    def rows(self, picks: np.ndarray) -> Iterator[Element]:
        for start in range(0, len(picks), ROWS_AT_ONCE):
            block = picks[start : start + ROWS_AT_ONCE]
            columns = self.take(block)
            for row in range(len(block)):
                yield [column[row, ...].copy() for column in columns]  # a view would keep them all


@dataclasses.dataclass(eq=False)
class Arrays(Source):
    columns: Element
    is_kept: bool = False  # by the dataset; otherwise a view of one row would keep them all alive

    def take(self, picks: np.ndarray) -> Element:
        return [column.take(picks, 0) for column in self.columns]

    def rows(self, picks: np.ndarray) -> Iterator[Element]:
        views = ([column[row, ...] for column in self.columns] for row in picks)
        return views if self.is_kept else ([x.copy() for x in row] for row in views)


@dataclasses.dataclass
class Counting(Source):
    start: int
    step: int
    dtype: np.dtype

    def take(self, picks: np.ndarray) -> Element:
        return [(self.start + self.step * picks).astype(self.dtype)]


@dataclasses.dataclass(eq=False)
class Listed(Source):
    """Elements that were made one at a time, and may differ in shape."""

    elements: Sequence[Element]

    def take(self, picks: np.ndarray) -> Element:
        columns = map(_stacked, zip(*self.rows(picks.ravel())))
        return _under(picks, columns)

    def rows(self, picks: np.ndarray) -> Iterator[Element]:
        return map(self.elements.__getitem__, picks.tolist())


class Deferred(Sequence[np.ndarray]):
    """An element that is computed when it is first looked at, if it ever is."""

    def __init__(self, make: Callable[[], Element]) -> None:
        self._element = functools.cache(make)

    def __len__(self) -> int:
        return len(self._element())

    def __getitem__(self, index: Any) -> Any:
        return self._element()[index]


def _room_for(row: np.ndarray, count: int) -> np.ndarray:
    is_large = row.nbytes >= recycled.LARGE // 16 and row.dtype != object
    return (recycled.empty if is_large else np.empty)((count, *row.shape), row.dtype)


def _stacked(parts: Sequence[np.ndarray]) -> np.ndarray:
    first = parts[0]
    try:
        if first.dtype == object:
            return np.stack(parts)
        if first.nbytes < recycled.LARGE // 16:
            return np.array(parts)
        return np.stack(parts, out=_room_for(first, len(parts)))
    except ValueError:
        other = next(part.shape for part in parts if part.shape != first.shape)
        raise InvalidArgumentError(
            f"Cannot batch tensors with different shapes: {list(first.shape)} and "
            f"{list(other)}. Use padded_batch, or give them one shape in a map."
        ) from None


def _under(picks: np.ndarray, columns: Iterable[np.ndarray]) -> Element:
    return [column.reshape(picks.shape + column.shape[1:]) for column in columns]


@dataclasses.dataclass
class Mapped(Source):
    """A pure function of a batch of rows, applied to just those that are taken."""

    source: Source
    function: Callable[[Element], Element]

    def take(self, picks: np.ndarray) -> Element:
        if picks.ndim == 1:
            return self.function(self.source.take(picks))
        return _under(picks, self.take(picks.ravel()))


@dataclasses.dataclass(eq=False)
class Zipped(Source):
    parts: Sequence[Chunk]

    def take(self, picks: np.ndarray) -> Element:
        return [column for part in self.parts for column in part.source.take(part.picks[picks])]

    def rows(self, picks: np.ndarray) -> Iterator[Element]:
        for elements in zip(*[part[picks] for part in self.parts]):
            yield [leaf for element in elements for leaf in element]


@dataclasses.dataclass
class Column(Source):
    source: Source
    number: int

    def take(self, picks: np.ndarray) -> Element:
        return [self.source.take(picks)[self.number]]

    def rows(self, picks: np.ndarray) -> Iterator[Element]:
        return ([row[self.number]] for row in self.source.rows(picks))


class Chunk:
    """Element i is the rows `picks[i]` of the source: one row, or a batch of them."""

    __slots__ = ("source", "picks")

    def __init__(self, source: Source, picks: np.ndarray) -> None:
        self.source, self.picks = source, picks

    def __len__(self) -> int:
        return len(self.picks)

    def __getitem__(self, key: slice | np.ndarray) -> Chunk:
        return Chunk(self.source, self.picks[key])

    def __iter__(self) -> Iterator[Element]:
        if self.picks.ndim == 1:
            return self.source.rows(self.picks)
        return map(self.source.take, self.picks)

    def grouped(self, size: int) -> Chunk:
        return Chunk(self.source, self.picks.reshape(-1, size, *self.picks.shape[1:]))


Chunks = Iterator[Chunk]
_FIRST = np.zeros(1, np.int64)


def single(element: Element) -> Chunk:
    return Chunk(Listed([element]), _FIRST)


def listed(elements: Sequence[Element]) -> Chunk:
    return Chunk(Listed(elements), np.arange(len(elements)))


def slices_of(columns: Element, is_kept: bool = False) -> Chunk:
    if len({column.shape[:1] for column in columns}) != 1 or columns[0].ndim == 0:
        shapes = [column.shape for column in columns]
        raise InvalidArgumentError(f"Tensors to slice need a first axis of one size: {shapes}")
    return Chunk(Arrays(columns, is_kept), np.arange(len(columns[0])))


def elements_of(chunks: Iterable[Chunk]) -> Iterator[Element]:
    return itertools.chain.from_iterable(chunks)


def begun(elements: Iterator[Element]) -> Iterator[Element]:
    """The same elements, of which the first has now been made."""
    return itertools.chain(list(itertools.islice(elements, 1)), elements)


def _small_layout(columns: Element) -> list[tuple[int, ...]] | None:
    """The shapes of one row of these columns, if it is small."""
    is_small = sum(column[:1].nbytes for column in columns) <= SMALL_ROW
    return [column.shape[1:] for column in columns] if is_small else None


def joined(chunks: Sequence[Chunk]) -> Chunk:
    """One chunk for several. Unless they share a source, their rows are gathered now."""
    first, *others = chunks = list(filter(None, chunks)) or chunks[:1]
    if all(x.source == first.source and x.picks.shape[1:] == first.picks.shape[1:] for x in others):
        return Chunk(first.source, np.concatenate([x.picks for x in chunks])) if others else first
    sources: list[Any] = [x.source for x in chunks]
    kinds = set(map(type, sources)) if all(x.picks.ndim == 1 for x in chunks) else set()
    if kinds == {Mapped} and all(x.function is sources[0].function for x in sources):
        rows = joined([Chunk(source.source, x.picks) for source, x in zip(sources, chunks)])
        return Chunk(Mapped(rows.source, sources[0].function), rows.picks)
    if kinds == {Arrays}:
        layout = _small_layout(sources[0].columns)
        if layout and all(_small_layout(x.columns) == layout for x in sources):
            parts = zip(*[x.source.take(x.picks) for x in chunks])
            return slices_of(list(map(np.concatenate, parts)))
    return listed(list(elements_of(chunks)))


def compacted(chunk: Chunk) -> Chunk:
    """Listed elements as the rows of arrays, if they are small and of one shape."""
    if type(chunk.source) is not Listed or chunk.picks.ndim > 1:
        return chunk
    elements = list(chunk)
    if Deferred in map(type, elements) or sum(x.nbytes for x in elements[0]) > SMALL_ROW:
        return chunk
    try:
        return slices_of(chunk.source.take(chunk.picks))
    except InvalidArgumentError:
        return chunk


class _Batch(Arrays):
    def take(self, picks: np.ndarray) -> Element:
        is_all = np.array_equal(picks, np.arange(len(self.columns[0])))
        return self.columns if is_all else super().take(picks)


def stacked_early(chunks: Chunks, size: int) -> Chunks:
    """The same, with each large element copied into its batch while it is still in the cache."""
    batch, row = _Batch([]), 0
    layout: list[Any] = []
    for chunk in chunks:
        element = next(iter(chunk)) if chunk.picks is _FIRST else ()
        nbytes = 0 if type(element) is Deferred else sum([x.nbytes for x in element])
        if not recycled.LARGE // 4 <= nbytes <= recycled.MAX_BYTES // 2 // size:
            yield chunk
            continue
        if layout != (layout := [(x.shape, x.dtype) for x in element]) or row == size:
            columns = [_room_for(x, size) for x in element]
            batch, row = _Batch(columns), 0
        for column, x in zip(batch.columns, element):
            column[row, ...] = x
        yield Chunk(batch, _FIRST + row)
        row += 1


def in_pieces(chunks: Chunks, size: int) -> Chunks:
    """For a stage that joins chunks: once their sources differ, joining gathers them, so from then
    on none is larger than `size`."""
    source, is_mixed = None, False
    for chunk in chunks:
        source = source or chunk.source
        is_mixed = is_mixed or chunk.source != source
        if is_mixed and len(chunk) > size:
            yield from (chunk[start : start + size] for start in range(0, len(chunk), size))
        else:
            yield chunk
