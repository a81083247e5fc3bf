"""What `tf.shape` gives for a ragged tensor, and `tf.reshape`, `tf.zeros` and the like take."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ...base.errors import UnimplementedError
from ...core.tensor import Tensor
from ..array.composites import CompositeTensor, Outline
from ..logic import cast
from .partition import RowPartition, as_integers


class DynamicRaggedShape(CompositeTensor):
    """The shape of a ragged tensor: its partitions, and the shape of its flat values."""

    rules = {}
    to_dense = "the tensor's bounding_shape()"

    def __init__(self, row_partitions: Sequence[RowPartition], inner_shape: Any) -> None:
        self.row_partitions = tuple(row_partitions)
        self.inner_shape = as_integers(inner_shape, "inner_shape")
        self.num_row_partitions = len(self.row_partitions)
        inner = self.inner_shape.spec.size
        self.rank: Any = inner and inner + self.num_row_partitions
        self.spec = Outline(self.inner_shape.dtype, (self.rank,))

    @classmethod
    def from_lengths(cls, lengths: Sequence[Any]) -> DynamicRaggedShape:
        """From a size for each uniform axis, and a tuple of row lengths for each ragged one."""
        depth = max((axis for axis, n in enumerate(lengths) if type(n) is tuple), default=0)
        partitions, count = [], lengths[0]
        for n in lengths[1 : depth + 1]:
            is_ragged = type(n) is tuple
            rows = (
                RowPartition.from_row_lengths(n) if is_ragged else RowPartition._uniform(count, n)
            )
            partitions.append(rows)
            count = sum(n) if is_ragged else count * n
        return cls(partitions, [count, *lengths[depth + 1 :]])

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return self._outer_axes(range(self.rank)[index])
        axis = range(self.rank)[index] if index else 0
        if axis > self.num_row_partitions or not self.row_partitions:
            return self.inner_shape[axis - self.num_row_partitions]
        size = self.row_partitions[axis - 1].length if axis else self.row_partitions[0]._rows
        if size is None:
            raise ValueError(f"Index {index} is not uniform")
        return cast(size, self.dtype)

    def _outer_axes(self, axes: range) -> DynamicRaggedShape:
        if axes.start or axes.step != 1 or not axes:
            raise UnimplementedError("A slice of a ragged shape begins at its first axis")
        kept, dropped = self.row_partitions[: len(axes) - 1], self.row_partitions[len(axes) - 1 :]
        inner = [dropped[0].nrows()] if dropped else self.inner_shape[: len(axes) - len(kept)]
        return DynamicRaggedShape(kept, inner)

    def _components(self) -> tuple[Tensor, ...]:
        return self.inner_shape, *(each.splits for each in self.row_partitions)

    def _with_components(self, components: Any) -> DynamicRaggedShape:
        lengths = [each.length for each in self.row_partitions]
        return DynamicRaggedShape(list(map(RowPartition, components[1:], lengths)), components[0])

    def __repr__(self) -> str:
        lengths: list[Any] = [None] * (self.rank or 0)
        if self.graph is None:
            lengths = [int(self[0])]
            for each in self.row_partitions:
                lengths.append(each.length or tuple(each.row_lengths().numpy().tolist()))
            lengths += self.inner_shape.numpy().tolist()[1:]
        return (
            f"<DynamicRaggedShape lengths={lengths} num_row_partitions={len(self.row_partitions)}>"
        )
