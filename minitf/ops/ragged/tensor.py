"""`tf.RaggedTensor`: flat values, and a partition for each axis from 1 to its ragged rank."""

from __future__ import annotations

import operator
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import numpy as np

from ...base import dtypes, shapes
from ...base.errors import OperatorNotAllowedInGraphError, ShapeError
from ...base.shapes import TensorSpec
from ...core import rules
from ...core.convert import as_tensor
from ...core.tensor import Tensor
from ..arithmetic import maximum
from ..array.composites import (
    CompositeSpec,
    CompositeTensor,
    Outline,
    are_specs,
    length_of,
    operators,
    take,
)
from ..gathering import gather
from ..joining import concat, size_along, stack
from ..logic import cast
from ..reductions import reduce_max
from ..shape import shape
from ..size_arithmetic import axis_of, integers, merge_axes, rank_of
from ..sparse.tensor import SparseTensor
from . import padding as padded
from .partition import RowPartition, as_integers, rows_in

OPERATORS = (
    "add sub mul truediv floordiv mod pow matmul and or xor lt le gt ge eq ne neg abs invert"
)


def nested(values: Any, partitions: Sequence[RowPartition]) -> Any:
    """Dense or ragged values inside these partitions, the outermost first. There may be none."""
    if isinstance(values, RaggedTensor):
        values, partitions = values.flat_values, [*partitions, *values._partitions]
    return RaggedTensor(values, partitions) if partitions else values


def partitioned(x: Any, count: int) -> RaggedTensor:
    """A dense or ragged tensor with at least so many partitions. The new ones are uniform."""
    flat, partitions = (x.flat_values, [*x._partitions]) if isinstance(x, RaggedTensor) else (x, [])
    while len(partitions) < count:
        if rank_of(flat, "A ragged op") < 2:
            raise ShapeError(f"A tensor of {x.spec} cannot have {count} ragged axes")
        partitions.append(RowPartition._uniform(size_along(flat, 0), size_along(flat, 1)))
        flat = merge_axes(flat, 0, 2)
    return nested(flat, partitions)


class RaggedTensor(CompositeTensor):
    """A tensor whose rows may differ in length, such as the words of sentences.

    Make one with `tf.ragged.constant` or a `from_...` method. Elementwise ops, reductions,
    indexing, `concat`, `gather` and the like take it as they take a dense tensor.

    >>> x = tf.ragged.constant([[3, 1, 4], [], [5]])
    >>> x[:, :2] + 1
    <tf.RaggedTensor [[4, 2], [], [6]]>
    """

    rules = {}
    to_dense = "its to_tensor(), or tf.ragged.map_flat_values,"
    vars().update(operators(*OPERATORS.split()))
    __hash__ = object.__hash__

    def __init__(self, flat_values: Tensor, partitions: Sequence[RowPartition]) -> None:
        self.flat_values = flat_values  # dense, with the rows of the innermost partition end to end
        self._partitions = tuple(partitions)
        inner = flat_values.spec.shape
        outer = (rows_in(partitions[0].splits.spec), *(each.length for each in partitions))
        self.spec = Outline(flat_values.dtype, inner and outer + inner[1:])

    @classmethod
    def _cut(cls, values: Any, partition: RowPartition, validate: bool) -> RaggedTensor:
        values = as_tensor(values)
        return nested(values, [partition._checked(values) if validate else partition])

    @classmethod
    def from_row_splits(
        cls, values: Any, row_splits: Any, name: str | None = None, validate: bool = True
    ) -> RaggedTensor:
        """Row i is values[row_splits[i] : row_splits[i + 1]]."""
        return cls._cut(values, RowPartition.from_row_splits(row_splits), validate)

    @classmethod
    def from_row_lengths(
        cls, values: Any, row_lengths: Any, name: str | None = None, validate: bool = True
    ) -> RaggedTensor:
        """Row i has the next `row_lengths[i]` values."""
        return cls._cut(values, RowPartition.from_row_lengths(row_lengths), validate)

    @classmethod
    def from_value_rowids(
        cls,
        values: Any,
        value_rowids: Any,
        nrows: Any = None,
        name: Any = None,
        validate: bool = True,
    ) -> RaggedTensor:
        """Value i is in row `value_rowids[i]`, and those must be sorted."""
        return cls._cut(values, RowPartition.from_value_rowids(value_rowids, nrows), validate)

    @classmethod
    def from_row_starts(
        cls, values: Any, row_starts: Any, name: str | None = None, validate: bool = True
    ) -> RaggedTensor:
        """Row i begins at `row_starts[i]`, and ends where the next begins."""
        values, starts = as_tensor(values), as_integers(row_starts, "row_starts")
        end = cast(size_along(values, 0), starts.dtype)
        return cls.from_row_splits(values, concat([starts, [end]], 0), name, validate)

    @classmethod
    def from_row_limits(
        cls, values: Any, row_limits: Any, name: str | None = None, validate: bool = True
    ) -> RaggedTensor:
        """Row i ends before `row_limits[i]`, where the next begins."""
        splits = concat([[0], as_integers(row_limits, "row_limits")], 0)
        return cls.from_row_splits(values, splits, name, validate)

    @classmethod
    def from_uniform_row_length(
        cls,
        values: Any,
        uniform_row_length: Any,
        nrows: Any = None,
        validate: bool = True,
        name: Any = None,
    ) -> RaggedTensor:
        """Every row has the same number of values, which may themselves be ragged."""
        values, length = as_tensor(values), integers(uniform_row_length, "uniform_row_length")
        rows = size_along(values, 0) // maximum(length, 1) if nrows is None else nrows
        return cls._cut(values, RowPartition._uniform(integers(rows, "nrows"), length), validate)

    @classmethod
    def from_nested_row_splits(
        cls, flat_values: Any, nested_row_splits: Any, name: Any = None, validate: bool = True
    ) -> RaggedTensor:
        """`from_row_splits` for several ragged axes, the outermost first."""
        for splits in reversed(nested_row_splits):
            flat_values = cls.from_row_splits(flat_values, splits, name, validate)
        return flat_values

    @classmethod
    def from_nested_row_lengths(
        cls, flat_values: Any, nested_row_lengths: Any, name: Any = None, validate: bool = True
    ) -> RaggedTensor:
        """`from_row_lengths` for several ragged axes, the outermost first."""
        splits = [RowPartition.from_row_lengths(each).splits for each in nested_row_lengths]
        return cls.from_nested_row_splits(flat_values, splits, name, validate)

    @classmethod
    def from_nested_value_rowids(
        cls,
        flat_values: Any,
        nested_value_rowids: Any,
        nested_nrows: Any = None,
        name: Any = None,
        validate: bool = True,
    ) -> RaggedTensor:
        """`from_value_rowids` for several ragged axes, the outermost first."""
        pairs = zip(nested_value_rowids, nested_nrows or [None] * len(nested_value_rowids))
        splits = [RowPartition.from_value_rowids(*pair).splits for pair in pairs]
        return cls.from_nested_row_splits(flat_values, splits, name, validate)

    @classmethod
    def from_tensor(
        cls,
        tensor: Any,
        lengths: Any = None,
        padding: Any = None,
        ragged_rank: int = 1,
        name: Any = None,
        row_splits_dtype: Any = dtypes.int64,
    ) -> RaggedTensor:
        """The rows of a dense tensor, each cut to its length, or without the `padding` at its end.
        A list of vectors of lengths gives several ragged axes."""
        if lengths is not None and padding is not None:
            raise ValueError("from_tensor takes lengths or padding, not both")
        if isinstance(lengths, list | tuple) and lengths and as_tensor(lengths[0]).ndim:
            x = cls.from_tensor(tensor, lengths[0])
            x = x.with_values(cls.from_tensor(x.values, lengths[1:])) if lengths[1:] else x
            return x.with_row_splits_dtype(row_splits_dtype)
        outer = partitioned(as_tensor(tensor), ragged_rank - 1)
        rows = outer.flat_values if ragged_rank > 1 else outer
        x = partitioned(outer, ragged_rank)
        lengths = lengths if padding is None else padded.lengths_without(rows, padding)
        if lengths is not None:
            last, kept = padded.cut_short(x._partitions[-1], as_integers(lengths, "lengths"))
            x = RaggedTensor(take(x.flat_values, kept), [*x._partitions[:-1], last])
        return x.with_row_splits_dtype(row_splits_dtype)

    @classmethod
    def from_sparse(
        cls, st_input: Any, name: str | None = None, row_splits_dtype: Any = dtypes.int64
    ) -> RaggedTensor:
        """The rows of a sparse matrix, each of which must have its values at its start."""
        x = SparseTensor.from_value(st_input)
        rules.with_rank(x.spec, 2, "from_sparse: the tensor")
        rows = x.dense_shape[0] if x.shape[0] is None else x.shape[0]
        result = cls.from_value_rowids(x.values, padded.rows_of_sparse(x.indices), rows)
        return result.with_row_splits_dtype(row_splits_dtype)

    @property
    def values(self) -> Any:
        """Its rows end to end: a tensor with one axis less, which may be ragged too."""
        return nested(self.flat_values, self._partitions[1:])

    @property
    def ragged_rank(self) -> int:
        """How many of its axes are cut by row splits."""
        return len(self._partitions)

    @property
    def row_splits(self) -> Tensor:
        """Where each row begins in `values`, and where the last ends."""
        return self._partitions[0].splits

    @property
    def nested_row_splits(self) -> tuple[Tensor, ...]:
        """The row splits of each ragged axis, the outermost first."""
        return tuple(each.splits for each in self._partitions)

    @property
    def uniform_row_length(self) -> Tensor | None:
        """The length of every row, if it was made with one."""
        length = self._partitions[0].length
        return None if length is None else as_tensor(length, self.row_splits.dtype)

    def nrows(self, out_type: Any = None, name: str | None = None) -> Tensor:
        """The number of rows."""
        return cast(self._partitions[0]._rows, out_type or self.row_splits.dtype)

    def row_starts(self, name: str | None = None) -> Tensor:
        """Where each row begins in `values`."""
        return self.row_splits[:-1]

    def row_limits(self, name: str | None = None) -> Tensor:
        """Where each row ends in `values`."""
        return self.row_splits[1:]

    def row_lengths(self, axis: int = 1, name: str | None = None) -> Any:
        """The lengths along an axis: a tensor with the axes that come before it."""
        axis = axis if axis == 1 else axis_of(self, axis, "row_lengths")
        if axis == 0:
            return self.nrows()
        partitions = partitioned(self, axis)._partitions
        return nested(partitions[axis - 1].row_lengths(), partitions[: axis - 1])

    def nested_row_lengths(self, name: str | None = None) -> tuple[Tensor, ...]:
        """The lengths of the rows of each ragged axis, the outermost first."""
        return tuple(each.row_lengths() for each in self._partitions)

    def value_rowids(self, name: str | None = None) -> Tensor:
        """For each of `values`, the number of its row."""
        return self._partitions[0].value_rowids()

    def nested_value_rowids(self, name: str | None = None) -> tuple[Tensor, ...]:
        """The `value_rowids` of each ragged axis, the outermost first."""
        return tuple(each.value_rowids() for each in self._partitions)

    def bounding_shape(self, axis: Any = None, name: Any = None, out_type: Any = None) -> Tensor:
        """The shape of the smallest dense tensor that holds it, or the sizes of some axes."""
        longest = [maximum(reduce_max(x.row_lengths()), x.length or 0) for x in self._partitions]
        inner = shape(self.flat_values, self.row_splits.dtype)[1:]
        sizes = concat([stack([self.nrows(), *longest]), inner], 0)
        return cast(sizes if axis is None else gather(sizes, axis), out_type or sizes.dtype)

    def with_values(self, new_values: Any) -> RaggedTensor:
        """The same rows around other `values`."""
        return nested(_as_many(new_values, self.values), self._partitions[:1])

    def with_flat_values(self, new_values: Any) -> RaggedTensor:
        """The same rows around other `flat_values`."""
        return nested(_as_many(new_values, self.flat_values), self._partitions)

    def with_row_splits_dtype(self, dtype: Any) -> RaggedTensor:
        """The same tensor, with splits of tf.int32 or tf.int64."""
        partitions = [RowPartition(cast(x.splits, dtype), x.length) for x in self._partitions]
        return RaggedTensor(self.flat_values, partitions)

    def merge_dims(self, outer_axis: int, inner_axis: int) -> Any:
        """The tensor with the axes from `outer_axis` to `inner_axis` made into one."""
        outer, inner = (axis_of(self, axis, "merge_dims") for axis in (outer_axis, inner_axis))
        if outer > inner:
            raise ValueError(f"outer_axis {outer_axis} comes after inner_axis {inner_axis}")
        if outer > self.ragged_rank:
            flat = merge_axes(self.flat_values, outer - self.ragged_rank, inner - outer + 1)
            return self.with_flat_values(flat)
        x = partitioned(self, inner)
        merged = list(x._partitions[:outer])
        for each in x._partitions[outer:inner] if outer else ():
            length = merged[-1].length and each.length and merged[-1].length * each.length
            merged[-1] = RowPartition(gather(each.splits, merged[-1].splits), length)
        return nested(x.flat_values, [*merged, *x._partitions[inner:]])

    def to_tensor(self, default_value: Any = None, name: Any = None, shape: Any = None) -> Tensor:
        """A dense tensor, with short rows filled up by `default_value`, or zeros. A `shape` cuts
        or pads it further; None in it means the longest."""
        return padded.to_tensor(self.flat_values, self._partitions, default_value, shape, name)

    def to_sparse(self, name: str | None = None) -> SparseTensor:
        """A sparse tensor of the same values, zeros included."""
        x = partitioned(self, rank_of(self, "to_sparse") - 1)
        least = (0, *[each.length or 0 for each in x._partitions])
        indices, sizes = padded.coordinates(*x.nested_row_splits, least=least)
        result = SparseTensor(indices, x.flat_values, sizes)
        result.set_shape(self.shape)
        return result

    def _eager_rows(self, values: Any, purpose: str) -> list[Any]:
        splits = self.row_splits.concrete(purpose).tolist()
        return [values[start:stop] for start, stop in zip(splits, splits[1:])]

    def to_list(self) -> list[Any]:
        """Its values as nested Python lists."""
        inner = self.values
        rows = inner.to_list() if self.ragged_rank > 1 else inner.concrete("to_list()").tolist()
        return self._eager_rows(rows, "to_list()")

    def numpy(self) -> np.ndarray:
        """An array of its rows, which are arrays; or an ordinary one, if they are equally long."""
        values = self.values.numpy()
        rows = self._eager_rows(values, "numpy()")
        if len(set(map(len, rows))) > 1:
            return np.fromiter(rows, object, len(rows))
        return values.reshape(len(rows), len(rows[0]) if rows else 0, *values.shape[1:])

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return np.asarray(self.numpy(), dtype)

    def __getitem__(self, key: Any) -> Any:
        return self._apply(operator.getitem, (self, key), {})

    @staticmethod
    def _map_rows(fn: Any, elems: Any, signature: Any) -> Any:
        return RaggedTensor.rules["map_fn"](fn, elems, signature)

    def __iter__(self) -> Iterator[Any]:
        if self.spec.shape is None or self.spec.shape[0] is None:
            raise OperatorNotAllowedInGraphError("The number of rows is unknown: use tf.map_fn")
        return (self[row] for row in range(self.spec.shape[0]))

    def _components(self) -> tuple[Tensor, ...]:
        return self.flat_values, *self.nested_row_splits

    def _with_components(self, components: Any) -> Any:
        return _assembled(components, [each.length for each in self._partitions])

    def _static(self) -> Hashable:
        return RaggedTensor, *(each.length for each in self._partitions)

    def _type_spec(self) -> RaggedTensorSpec:
        return RaggedTensorSpec(self.shape, self.dtype, self.ragged_rank, self.row_splits.dtype)

    def __repr__(self) -> str:
        if self.graph is not None:
            return f"tf.RaggedTensor(values={self.values}, row_splits={self.row_splits})"
        return f"<tf.RaggedTensor {_shown(self.numpy())}>"


def _as_many(new: Any, old: Any) -> Any:
    new = as_tensor(new)
    if new.ndim == 0:
        raise ShapeError("A scalar cannot be the values of a ragged tensor")
    rules.same_size(length_of(new.spec), length_of(old.spec), "{} values cannot replace {}")
    return new


def _shown(x: Any) -> str:
    if not isinstance(x, np.ndarray):
        return str(x)
    text = np.array2string(x, separator=", ", formatter={"all": _shown})
    return text if x.size else str(x.tolist())


def _assembled(components: Sequence[Any], lengths: Sequence[int | None]) -> Any:
    if are_specs(components):
        flat, *splits = components
        rows = splits[0].shape[0] and splits[0].shape[0] - 1 if splits else flat.shape[0]
        sizes = flat.shape.sizes and (rows, *lengths, *flat.shape.sizes[1:])
        return RaggedTensorSpec(sizes, flat.dtype, len(splits), *[x.dtype for x in splits[:1]])
    flat, *splits = map(as_tensor, components)
    return nested(flat, list(map(RowPartition, splits, lengths)))


class RaggedTensorSpec(CompositeSpec):
    """The shape and dtype of a ragged tensor, for an `input_signature` or a dataset. By default,
    every axis but the first is ragged."""

    value_type = RaggedTensor
    _map_rows = staticmethod(RaggedTensor._map_rows)

    def __init__(
        self,
        shape: Any = None,
        dtype: Any = dtypes.float32,
        ragged_rank: int | None = None,
        row_splits_dtype: Any = dtypes.int64,
    ) -> None:
        self.spec = Outline(dtypes.as_dtype(dtype), shapes.as_shape(shape))
        if ragged_rank is None and self.shape.rank is None:
            raise ValueError("A RaggedTensorSpec needs a ragged_rank, or a shape of known rank")
        self.ragged_rank = len(self.shape) - 1 if ragged_rank is None else ragged_rank
        if self.shape.rank is not None and self.ragged_rank >= len(self.shape):
            raise ValueError(f"A shape of {self.shape} cannot have {ragged_rank} ragged axes")
        self.row_splits_dtype = dtypes.as_dtype(row_splits_dtype)

    def _arguments(self) -> tuple[Hashable, ...]:
        return self.shape, self.dtype, self.ragged_rank, self.row_splits_dtype

    def _lengths(self) -> list[int | None]:
        return [self.shape[axis + 1] for axis in range(self.ragged_rank)]

    def _components(self) -> tuple[TensorSpec, ...]:
        if not self.ragged_rank:
            return (TensorSpec(self.shape, self.dtype),)
        rows = self.shape[0]
        counts = [None if rows is None else rows + 1] + [None] * (self.ragged_rank - 1)
        flat = TensorSpec([None] + self.shape[self.ragged_rank + 1 :], self.dtype)
        return flat, *(TensorSpec([count], self.row_splits_dtype) for count in counts)

    def _with_components(self, components: Any) -> Any:
        return _assembled(components, self._lengths())

    def _static(self) -> Hashable:
        return RaggedTensor, *self._lengths()
