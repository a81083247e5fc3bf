"""A dataset's elements travel in chunks: a source of rows, and an array of which rows to take.

Shuffling permutes that array, batching reshapes it, and skipping slices it. No value is touched
until an element is asked for, and then a whole batch is gathered at once.
"""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from ...base.errors import InvalidArgumentError

Element = Sequence[np.ndarray]  # one array for each leaf of the dataset's structure
ROWS_AT_ONCE = 64  # gathered together, when they are asked for one by one


class Source:
    def take(self, picks: np.ndarray) -> Element:
        """The picked rows, with the axes of `picks` in front of their own."""
        raise NotImplementedError

    def rows(self, picks: np.ndarray) -> Iterator[Element]:
        for start in range(0, len(picks), ROWS_AT_ONCE):
            block = picks[start : start + ROWS_AT_ONCE]
            columns = self.take(block)
            for row in range(len(block)):
                yield [column[row, ...] for column in columns]


@dataclasses.dataclass(eq=False)
class Arrays(Source):
    columns: Element

    def take(self, picks: np.ndarray) -> Element:
        return [column.take(picks, 0) for column in self.columns]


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


def _stacked(parts: Sequence[np.ndarray]) -> np.ndarray:
    try:
        return np.stack(parts) if parts[0].dtype == object else np.array(parts)
    except ValueError:
        other = next(part.shape for part in parts if part.shape != parts[0].shape)
        raise InvalidArgumentError(
            f"Cannot batch tensors with different shapes: {list(parts[0].shape)} and "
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


def slices_of(columns: Element) -> Chunk:
    if len({column.shape[:1] for column in columns}) != 1 or columns[0].ndim == 0:
        shapes = [column.shape for column in columns]
        raise InvalidArgumentError(f"Tensors to slice need a first axis of one size: {shapes}")
    return Chunk(Arrays(columns), np.arange(len(columns[0])))


def elements_of(chunks: Iterable[Chunk]) -> Iterator[Element]:
    return itertools.chain.from_iterable(chunks)


def joined(chunks: Sequence[Chunk]) -> Chunk:
    """One chunk for several. Unless they share a source, their elements are gathered now."""
    first, *others = chunks = list(filter(None, chunks)) or chunks[:1]
    if all(x.source == first.source and x.picks.shape[1:] == first.picks.shape[1:] for x in others):
        return Chunk(first.source, np.concatenate([x.picks for x in chunks])) if others else first
    elements = list(elements_of(chunks))
    return Chunk(Listed(elements), np.arange(len(elements)))
