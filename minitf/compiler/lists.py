"""The value of a list of tensors, as Python steps see it; kernels see it as one buffer.

A list travels through a graph as a `variant` scalar. It never changes: a write makes a new list
that shares nearly all of the old one. A place that was never written counts as zeros.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ..base.dtypes import as_dtype
from ..kernels import lists
from ..kernels.runtime.calls import Buffer, temporary
from .ir import VARIANT, ListSpec, Spec
from .memory import at_least

PAGE = 256  # places; a write copies one page and the table of pages


def boxed(thing: object) -> np.ndarray:
    """The array of a `variant` scalar."""
    box = np.empty((), object)
    box[()] = thing
    return box


@dataclasses.dataclass(frozen=True, eq=False)
class TensorList:
    size: int = 0
    row: Spec | None = None  # VARIANT if the rows differ
    pages: dict[int, dict[int, np.ndarray]] = dataclasses.field(default_factory=dict)
    dense: np.ndarray | None = None  # rows that kernels made; a page's entry overrides one
    block: np.ndarray | None = None  # those with their header, while nothing overrides them

    def get(self, index: int) -> np.ndarray | None:
        found = self.pages.get(index // PAGE, {}).get(index)
        if found is not None or self.dense is None or index >= len(self.dense):
            return found
        row = self.dense[index, ...]
        return from_native(self.row, row) if isinstance(self.row, ListSpec) else row

    def entries(self) -> Iterator[tuple[int, Any]]:
        """Each place that was written, with its value."""
        places = set(range(0 if self.dense is None else len(self.dense)))
        return ((index, self.get(index)) for index in places.union(*self.pages.values()))

    def updated(self, entries: Iterable[tuple[int, np.ndarray]], adds: bool = False) -> TensorList:
        """A copy with these places written, or added to."""
        new = TensorList(pages=dict(self.pages), row=self.row, dense=self.dense)
        size = self.size
        row = self.row
        copied = set()
        for index, value in entries:
            if (number := index // PAGE) not in copied:
                copied.add(number)
                new.pages[number] = dict(new.pages.get(number, ()))
            if adds and (old := new.get(index)) is not None:
                value = _sum(old, value)
            new.pages[number][index] = value
            size = max(size, index + 1)
            if row is None:
                row = Spec(as_dtype(value.dtype), value.shape)
            elif row.shape != value.shape:
                row = VARIANT
        return TensorList(size, row, new.pages, self.dense)

    def __add__(self, other: TensorList | int) -> TensorList:
        """The sum of two gradients. A gradient of zero may be the number."""
        return self.updated(other.entries(), adds=True) if isinstance(other, TensorList) else self

    __radd__ = __add__


def _sum(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    if first.shape != second.shape:  # one is a gap, which kernels filled in the shape of other rows
        return first if first.any() else second
    return np.add(first, second, out=np.empty_like(first))


def spec_of_variant(box: np.ndarray) -> Spec:
    """What planning may know of a variant. A list's length is left out, as it changes so often."""
    items = box.item() if box.shape == () else None
    return ListSpec(None, items.row) if isinstance(items, TensorList) else VARIANT


def _layout(spec: Spec | None) -> tuple[np.dtype, tuple[Any, ...]]:
    if spec is None:
        return np.dtype(np.uint8), (0,)
    if not isinstance(spec, ListSpec):
        return spec.dtype.numpy, spec.shape
    dtype, row = _layout(spec.row)
    return dtype, (spec.length, *row)


def new_buffer(spec: Spec) -> Buffer:
    """Room for a tensor or a list."""
    if type(spec) is Spec:
        return temporary(spec.dtype.numpy, spec.shape)
    dtype, shape = _layout(spec)
    return lists.growing(dtype, shape[1:]) if shape[0] is None else temporary(dtype, shape)


def new_block(capacity: int, old: np.ndarray | None = None) -> np.ndarray:
    """The bytes of a growing list: an empty one, or a copy of `old` with more room."""
    block = at_least(lists.HEADER_BYTES + capacity)
    header = header_of(block)
    header[lists.LENGTH] = 0
    if old is not None:
        block[: len(old)] = old
    header[lists.CAPACITY] = len(block) - lists.HEADER_BYTES
    header[lists.WANTED] = 0
    return block


def header_of(block: np.ndarray) -> np.ndarray:
    return np.ndarray(3, np.int64, block)


def _rows_in(block: np.ndarray, spec: ListSpec) -> np.ndarray:
    dtype, shape = _layout(spec.row)
    return np.ndarray((header_of(block)[lists.LENGTH], *shape), dtype, block, lists.HEADER_BYTES)


def from_native(spec: ListSpec, array: np.ndarray) -> np.ndarray:
    """The variant for what kernels made: the rows, or the block of a growing list."""
    block = array if spec.length is None else None
    rows = array if block is None else _rows_in(block, spec)
    return boxed(TensorList(len(rows), spec.row, {}, *((rows, block) if spec.row else ())))


def to_native(spec: ListSpec, box: np.ndarray) -> np.ndarray:
    """The reverse of `from_native`."""
    items: TensorList = box.item()
    dtype, shape = _layout(spec)
    if spec.length is not None:
        if items.dense is not None and items.dense.shape == shape and not items.pages:
            return items.dense
        array = rows = np.empty(shape, dtype)
    elif items.block is not None:
        return items.block
    else:
        array = new_block(items.size * dtype.itemsize * int(np.prod(shape[1:])))
        header_of(array)[lists.LENGTH] = items.size
        rows = _rows_in(array, spec)
    made = 0 if items.dense is None else len(items.dense)
    rows[:made] = items.dense if made else 0
    rows[made:] = 0
    for page in items.pages.values():
        for index, value in page.items():
            rows[index] = to_native(spec.row, value) if isinstance(spec.row, ListSpec) else value
    return array
