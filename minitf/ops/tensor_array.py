"""`tf.TensorArray`: a list of tensors that a loop can write to, a place at a time.

The list travels through a graph as one `variant` tensor, its *flow*. A write makes a new list that
shares nearly all of the old one. A list's gradient is a list too, with gaps where it is zero.
"""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from ..base import dtypes, nest, shapes
from ..base.errors import InvalidArgumentError, OutOfRangeError
from ..compiler.ir import Op, Spec
from ..core import rules
from ..core.apply import apply, per_input
from ..core.convert import as_tensor, convert_to_tensor, static
from ..core.tensor import Tensor
from . import creation
from .joining import concat, size_along
from .routines import VARIANT, boxed
from .shape import reshape, shape

PAGE = 256  # places; a write copies one page and the table of pages


@dataclasses.dataclass(frozen=True, eq=False)
class _List:
    size: int = 0
    grows: bool = True
    pages: dict[int, dict[int, np.ndarray]] = dataclasses.field(default_factory=dict)

    def get(self, index: int) -> np.ndarray | None:
        return self.pages.get(index // PAGE, {}).get(index)

    def entries(self) -> Iterator[tuple[int, np.ndarray]]:
        return (entry for page in self.pages.values() for entry in page.items())

    def updated(self, entries: Iterable[tuple[int, Any]]) -> _List:
        """A copy with these places written, or emptied by None."""
        pages, size, copied = dict(self.pages), self.size, set()
        for index, value in entries:
            if (number := index // PAGE) not in copied:
                copied.add(number)
                pages[number] = dict(pages.get(number, ()))
            if value is None:
                pages[number].pop(index, None)
            else:
                pages[number][index], size = value, max(size, index + 1)
        return _List(size, self.grows, pages)

    def __add__(self, other: Any) -> _List:
        small, large = sorted(
            [self, other or _List()], key=lambda x: sum(map(len, x.pages.values()))
        )
        return large.updated(
            (index, x if (y := large.get(index)) is None else np.asarray(x + y))
            for index, x in small.entries()
        )

    __radd__ = __add__


def _list_in(flow: np.ndarray) -> _List:
    return flow.item() or _List()  # a gradient of zero is the number 0


def _places(items: _List, indices: np.ndarray, may_grow: bool) -> list[int]:
    places = indices.ravel().tolist()
    for index in places:
        if index < 0 or (index >= items.size and not may_grow):
            raise TensorArrayIndexError(f"there is no index {index} in a list of size {items.size}")
    return places


class TensorArrayIndexError(InvalidArgumentError, OutOfRangeError):
    """TensorFlow raises the first of these in a graph, and the second in eager code."""


def _put(flow: np.ndarray, indices: np.ndarray, rows: np.ndarray, erase: bool) -> np.ndarray:
    items = _list_in(flow)
    if rows.shape[: indices.ndim] != indices.shape:
        raise InvalidArgumentError(
            f"{indices.size} places cannot take values of shape {rows.shape}"
        )
    values = [rows[at, ...] for at in range(indices.size)] if indices.ndim else [rows]
    places = _places(items, indices, items.grows)
    return boxed(items.updated(zip(places, [None] * len(places) if erase else values)))


def _take(flow: np.ndarray, indices: np.ndarray, *like: np.ndarray, row: Spec) -> np.ndarray:
    """A place that was never written holds zeros. A gradient gets their shape from `like`."""
    items = _list_in(flow)
    found: list[Any] = list(map(items.get, _places(items, indices, bool(like))))
    if not found or any(x is None for x in found):
        sizes = like[0].shape[indices.ndim :] if like else row.shape
        if not (like or row.known):
            sizes = next((x.shape for _, x in items.entries()), None)
        if sizes is None and found:
            raise InvalidArgumentError("nothing was written, so the shape to read is not known")
        if not found:
            return np.zeros((0, *[n or 0 for n in sizes or row.shape or ()]), row.dtype.numpy)
        blank = np.full(sizes, b"" if row.dtype is dtypes.string else 0, row.dtype.numpy)
        found = [blank if x is None else x for x in found]
    if len(differing := {x.shape for x in found}) > 1:
        raise InvalidArgumentError(f"tensors to stack must all have one shape, unlike {differing}")
    return np.stack(found) if indices.ndim else found[0]


def _taken(flow: Spec, indices: Spec, *like: Spec, row: Spec) -> Spec:
    is_known = row.shape is not None and indices.shape is not None
    return like[0] if like else Spec(row.dtype, (*indices.shape, *row.shape) if is_known else None)


def _rows_gradient(
    g: Tensor, y: Tensor, flow: Tensor, at: Tensor, rows: Tensor, erase: bool
) -> Any:
    return None if erase else apply(_TAKE, g, at, rows, row=Spec(rows.dtype, None))


def _flow_gradient(g: Tensor, y: Tensor, flow: Tensor, at: Tensor, *like: Any, row: Spec) -> Tensor:
    return apply(_SPREAD, at, g)


def _spread(indices: np.ndarray, rows: np.ndarray) -> np.ndarray:
    totals: dict[int, np.ndarray] = {}
    for at, index in np.ndenumerate(indices):  # an index may be read twice
        row = rows[(*at, ...)]
        totals[int(index)] = np.asarray(totals[int(index)] + row) if index in totals else row
    return boxed(_List().updated(totals.items()))


def _new(size: np.ndarray, grows: bool) -> np.ndarray:
    if size.ndim or size < 0:
        raise InvalidArgumentError(f"the size must be one number, not negative, unlike {size}")
    return boxed(_List(int(size), grows))


_NEW = Op("TensorListReserve", lambda size, grows: VARIANT, _new)
_SIZE = Op("TensorListLength", lambda flow: Spec(dtypes.int32, ()), lambda flow: flow.item().size)
_PUT: Op = Op(
    "TensorListScatter",
    infer=lambda flow, indices, rows, erase: VARIANT,
    python=_put,
    gradient=per_input(
        lambda g, y, flow, at, rows, erase: apply(_PUT, g, at, rows, erase=True),
        None,
        _rows_gradient,
    ),
)
_TAKE = Op("TensorListGather", _taken, _take, gradient=per_input(_flow_gradient))
_SPREAD = Op(
    "TensorListGatherGrad",
    infer=lambda indices, rows: VARIANT,
    python=_spread,
    gradient=per_input(None, lambda g, y, at, rows: _rows_gradient(g, y, y, at, rows, False)),
)


def _indices(value: Any, rank: int) -> Tensor:
    indices = as_tensor(value, dtypes.int32)
    rules.common_dtype([indices.spec], rules.INTEGERS)
    rules.with_rank(indices.spec, rank, "the index" if rank == 0 else "the indices")
    return indices


class TensorArray:
    """Places can be read and written any number of times, whatever `clear_after_read` says."""

    def __init__(
        self,
        dtype: Any,
        size: Any = None,
        dynamic_size: bool | None = None,
        clear_after_read: bool | None = None,
        tensor_array_name: str | None = None,
        *,
        infer_shape: bool = True,
        element_shape: Any = None,
        name: str | None = None,
    ) -> None:
        if size is None:
            raise ValueError("A TensorArray needs a size, which may be 0 if dynamic_size=True")
        self.dtype, self.dynamic_size = dtypes.as_dtype(dtype), bool(dynamic_size)
        self._infers_shape, self._row_shape = infer_shape, shapes.as_shape(element_shape)
        size = _indices(size, 0)
        self._size = None if dynamic_size or isinstance(static(size), Tensor) else static(size)
        self.flow: Tensor = apply(_NEW, size, grows=self.dynamic_size, name=name)

    @property
    def element_shape(self) -> shapes.TensorShape:
        return shapes.TensorShape(self._row_shape)

    def with_flow(self, flow: Tensor) -> TensorArray:
        other = copy.copy(self)
        other.flow = flow
        return other

    def identity(self) -> TensorArray:
        return self.with_flow(self.flow)

    def size(self, name: str | None = None) -> Tensor:
        return (
            apply(_SIZE, self.flow, name=name)
            if self._size is None
            else creation.constant(self._size)
        )

    def _put(self, indices: Tensor, rows: Any, name: str | None) -> TensorArray:
        rows = convert_to_tensor(rows, self.dtype)
        sizes = None if rows.ndim is None else rows.spec.shape[indices.ndim or 0 :]
        if not shapes.compatible(self._row_shape, sizes):
            raise ValueError(f"This TensorArray holds shape {self.element_shape}, not {sizes}")
        if self._infers_shape:
            self._row_shape = shapes.merge(self._row_shape, sizes)
        flow = apply(_PUT, self.flow, indices, rows, erase=False, name=name)
        if flow.array is not None:  # eager programs may rely on a write changing the array itself
            self.flow = flow
        return self.with_flow(flow)

    def write(self, index: Any, value: Any, name: str | None = None) -> TensorArray:
        return self._put(_indices(index, 0), value, name)

    def scatter(self, indices: Any, value: Any, name: str | None = None) -> TensorArray:
        indices = _indices(indices, 1)
        indices.set_shape([None])
        return self._put(indices, value, name)

    def unstack(self, value: Any, name: str | None = None) -> TensorArray:
        value = convert_to_tensor(value, self.dtype)
        return self.scatter(creation.range(size_along(value, 0)), value, name)

    def read(self, index: Any, name: str | None = None) -> Tensor:
        return apply(
            _TAKE, self.flow, _indices(index, 0), row=Spec(self.dtype, self._row_shape), name=name
        )

    def gather(self, indices: Any, name: str | None = None) -> Tensor:
        return apply(
            _TAKE, self.flow, _indices(indices, 1), row=Spec(self.dtype, self._row_shape), name=name
        )

    def stack(self, name: str | None = None) -> Tensor:
        return self.gather(creation.range(self.size()), name)

    def concat(self, name: str | None = None) -> Tensor:
        """In a graph, either the size must be known or the elements must have one shape."""
        if isinstance(size := static(self.size()), int) and size:
            return concat([self.read(index) for index in range(size)], 0, name)
        stacked = self.stack()
        return reshape(stacked, concat([[-1], shape(stacked)[2:]], 0), name)

    def close(self, name: str | None = None) -> None:
        """Its memory goes when nothing refers to it."""

    def mark_used(self) -> None:
        """TensorFlow warns of a result that is not used, unless told this; minitf never does."""


def flows_of(structure: Any, like: Any = None) -> list[Tensor]:
    """The leaves as tensors, a TensorArray giving its flow. Numbers take the dtypes of `like`."""
    leaves = nest.flatten(structure)
    hints = [None] * len(leaves) if like is None else [x.dtype for x in like]
    return [
        x.flow if isinstance(x, TensorArray) else as_tensor(x, hint)
        for x, hint in zip(leaves, hints)
    ]


def rebuilt(structure: Any, tensors: Sequence[Tensor]) -> Any:
    """The reverse of `flows_of`."""
    pairs = zip(nest.flatten(structure), tensors)
    leaves = [old.with_flow(x) if isinstance(old, TensorArray) else x for old, x in pairs]
    return nest.pack_sequence_as(structure, leaves)
