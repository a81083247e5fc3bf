"""A partition cuts a run of values into rows: row i is values[splits[i] : splits[i + 1]]."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...base import dtypes
from ...base.errors import InvalidArgumentError, ShapeError
from ...compiler.ir import Spec
from ...core.convert import as_tensor, static
from ...core.tensor import Tensor
from ...kernels.uneven import lengths_in, ranges, splits_for
from .. import creation
from ..array.composites import POSITIONS, length_of, numpy_op
from ..array.segments import count_of
from ..gathering import check_array, check_indices
from ..joining import size_along
from ..logic import cast
from ..size_arithmetic import Size, integers, of_rank


def splits_spec(like: Spec, rows: int | None) -> Spec:
    return Spec(like.dtype, (None if rows is None else rows + 1,))


def rows_in(splits: Spec) -> int | None:
    count = length_of(splits)
    return count and count - 1


def as_integers(x: Any, what: str) -> Tensor:
    """A vector of integers, which are int64 unless they are a tensor already."""
    x = of_rank(as_tensor(x, dtypes.int64), 1, what)
    check_indices(x.spec)
    return x


@numpy_op("RaggedSplits", lambda lengths: splits_spec(lengths, length_of(lengths)))
def _from_lengths(lengths: np.ndarray) -> np.ndarray:
    if lengths.min(initial=0) < 0:
        raise InvalidArgumentError(f"a row's length cannot be negative, as in {lengths}")
    return splits_for(lengths)


@numpy_op("RaggedSplitsOfIds", lambda ids, rows: splits_spec(ids, rows))
def _from_ids(ids: np.ndarray, rows: int) -> np.ndarray:
    check_array(ids, rows)
    if (ids[1:] < ids[:-1]).any():
        raise InvalidArgumentError(f"row ids must be sorted, unlike {ids}")
    return splits_for(np.bincount(ids, minlength=rows))


def checked_splits(splits: np.ndarray, count: int) -> np.ndarray:
    if not splits.size or splits[0] or splits[-1] != count or (splits[1:] < splits[:-1]).any():
        raise ShapeError(f"row splits must rise from 0 to the {count} values, unlike {splits}")
    return splits


_checked = numpy_op("RaggedCheckSplits", lambda splits, count: splits)(checked_splits)


@numpy_op("RaggedLengths", lambda x: Spec(x.dtype, (rows_in(x),)))
def _lengths(splits: np.ndarray) -> np.ndarray:
    return lengths_in(splits)


@numpy_op("RaggedRowIds", lambda splits: Spec(splits.dtype, (None,)))
def _row_ids(splits: np.ndarray) -> np.ndarray:
    return np.repeat(np.arange(len(splits) - 1), lengths_in(splits))


@numpy_op("RaggedSameSplits", lambda splits, *others: splits)
def same_splits(splits: np.ndarray, *others: np.ndarray) -> np.ndarray:
    for other in others:
        if not np.array_equal(splits, other):
            raise ShapeError(f"the rows' lengths differ: {lengths_in(splits)}, {lengths_in(other)}")
    return splits


@numpy_op("RaggedPickRows", lambda x, rows: (splits_spec(x, length_of(rows)), POSITIONS))
def pick_rows(splits: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The splits of these rows alone, and the positions of their values."""
    check_array(rows, len(splits) - 1)
    lengths = splits[1:][rows] - splits[rows]
    return splits_for(lengths), ranges(splits[rows], lengths)


@numpy_op("RaggedSliceRows", lambda splits, *ends, **attrs: (splits, POSITIONS))
def slice_rows(splits: np.ndarray, *ends: np.ndarray, has: Any, step: int) -> tuple[Any, Any]:
    """The same for one slice of each row. `has` says which of a start and a stop `ends` holds."""
    if step == 0:
        raise ShapeError("a slice's step cannot be zero")
    lengths, given = lengths_in(splits), iter(ends)
    low, high = (0, lengths) if step > 0 else (-1, lengths - 1)
    bounds = [low, high] if step > 0 else [high, low]
    for side in np.flatnonzero(has):
        end = next(given)
        bounds[side] = np.minimum(np.maximum(np.where(end < 0, end + lengths, end), low), high)
    counts = np.maximum(-((bounds[0] - bounds[1]) // step), 0)
    return splits_for(counts), ranges(splits[:-1] + bounds[0], counts, step)


class RowPartition:
    """How one axis of a ragged tensor cuts its values into rows. Make one with `from_row_...`."""

    _given_lengths: Tensor | None = None

    def __init__(self, splits: Tensor, length: int | None = None) -> None:
        self.splits = splits
        self.length = length  # that of every row, if they are known to be alike

    @classmethod
    def from_row_splits(cls, row_splits: Any) -> RowPartition:
        """Rows that begin at each split and end at the next."""
        return cls(as_integers(row_splits, "row_splits"))

    @classmethod
    def from_row_lengths(cls, row_lengths: Any) -> RowPartition:
        """Rows of these lengths."""
        rows = cls(_from_lengths(lengths := as_integers(row_lengths, "row_lengths")))
        rows._given_lengths = lengths if rows.splits.graph is None else None
        return rows

    @classmethod
    def from_value_rowids(cls, value_rowids: Any, nrows: Any = None) -> RowPartition:
        """Rows from the row number of each value. `nrows` allows for empty ones at the end."""
        ids = as_integers(value_rowids, "value_rowids")
        return cls(_from_ids(ids, rows=static(count_of(ids) if nrows is None else nrows)))

    @classmethod
    def _uniform(cls, rows: Size, length: Size) -> RowPartition:
        length = integers(length, "A row's length")
        splits = creation.range(cast(rows + 1, dtypes.int64)) * cast(length, dtypes.int64)
        return cls(splits, length if type(length) is int else None)

    def _checked(self, values: Any) -> RowPartition:
        if values.ndim == 0:
            raise ShapeError("The values of a ragged tensor need an axis to cut into rows")
        rows = RowPartition(_checked(self.splits, count=static(size_along(values, 0))), self.length)
        rows._given_lengths = self._given_lengths
        return rows

    @property
    def _rows(self) -> Size:
        return size_along(self.splits, 0) - 1

    def row_splits(self) -> Tensor:
        """Where each row begins, and where the last ends."""
        return self.splits

    def row_lengths(self) -> Tensor:
        """The number of values in each row."""
        return _lengths(self.splits) if self._given_lengths is None else self._given_lengths

    def value_rowids(self) -> Tensor:
        """For each value, the number of its row."""
        return _row_ids(self.splits)

    def nrows(self) -> Tensor:
        """The number of rows."""
        return cast(self._rows, self.splits.dtype)

    def __repr__(self) -> str:
        splits = self.splits if self.splits.array is None else self.splits.array
        return f"tf.RowPartition(row_splits={splits})"
