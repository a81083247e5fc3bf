"""`tf.TensorArray`: a list of tensors that a loop can write to, a place at a time.

The list travels through a graph as one `variant` tensor, its *flow*.
"""

from __future__ import annotations

import copy
from collections.abc import Hashable
from typing import Any

from ..base import dtypes, nest, shapes
from ..base.dtypes import DTypeLike
from ..core import rules
from ..core.apply import apply
from ..core.convert import Convertible, as_tensor, convert_to_tensor, static
from ..core.tensor import Tensor
from . import creation, tensor_list
from .joining import concat, size_along
from .shape import named, reshape


def _indices(value: Convertible, rank: int) -> Tensor:
    indices = as_tensor(value, dtypes.int32)
    rules.common_dtype([indices.spec], rules.INTEGERS)
    rules.with_rank(indices.spec, rank, "the index" if rank == 0 else "the indices")
    return indices if indices.ndim == rank else reshape(indices, [-1] * rank)


class TensorArray(nest.Composite):
    """A list of `size` tensors of one dtype, for a loop to fill. With `dynamic_size` it can grow.

    A write returns the array to go on with. Places can be read and written any number of times,
    whatever `clear_after_read` says, and one that was never written holds zeros.

    >>> array = tf.TensorArray(tf.int32, size=0, dynamic_size=True)
    >>> for i in range(3):
    ...     array = array.write(i, i * i)
    >>> array.stack().numpy()
    array([0, 1, 4], dtype=int32)
    """

    def __init__(
        self,
        dtype: DTypeLike,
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
        self.dtype = dtypes.as_dtype(dtype)
        self.dynamic_size = bool(dynamic_size)
        self._infers_shape = infer_shape
        self._row_shape = shapes.as_shape(element_shape)
        size = _indices(size, 0)
        self._size = None if dynamic_size or isinstance(static(size), Tensor) else static(size)
        self.flow: Tensor = apply(tensor_list.RESERVE, size, name=name)

    def _components(self) -> Tensor:
        return self.flow

    def _with_components(self, components: Tensor) -> TensorArray:
        other = copy.copy(self)
        other.flow = components
        return other

    def _static(self) -> Hashable:
        settings = self.dynamic_size, self._infers_shape, self._size, self._row_shape
        return TensorArray, self.dtype, *settings

    def _or(self, other: TensorArray) -> TensorArray:
        """What is known of an array that may be this one or the other."""
        if (self.dtype, self.dynamic_size) != (other.dtype, other.dynamic_size):
            raise TypeError("The TensorArrays must agree in their dtype and in dynamic_size")
        either = copy.copy(self)
        either._size = self._size if self._size == other._size else None
        rows = self._row_shape, other._row_shape
        either._row_shape = (shapes.merge if None in rows else shapes.common)(*rows)
        return either

    @property
    def element_shape(self) -> shapes.TensorShape:
        """What is known of the shape of its tensors."""
        return shapes.TensorShape(self._row_shape)

    def identity(self) -> TensorArray:
        """Another array with the same contents."""
        return self._with_components(self.flow)

    def size(self, name: str | None = None) -> Tensor:
        """How many places it has."""
        if self._size is None:
            return apply(tensor_list.LENGTH, self.flow, name=name)
        return creation.constant(self._size)

    def _put(self, indices: Tensor, rows: Convertible, name: str | None) -> TensorArray:
        rows = convert_to_tensor(rows, self.dtype)
        sizes = None if rows.ndim is None else rows.spec.shape[indices.ndim :]
        if not shapes.compatible(self._row_shape, sizes):
            raise ValueError(f"This TensorArray holds shape {self.element_shape}, not {sizes}")
        if self._infers_shape:
            self._row_shape = shapes.merge(self._row_shape, sizes)
        mode = {"grows": self.dynamic_size, "adds": False}
        flow = apply(tensor_list.PUT, self.flow, indices, rows, **mode, name=name)
        if flow.array is not None:  # eager programs may rely on a write changing the array itself
            self.flow = flow
        return self._with_components(flow)

    def write(self, index: Convertible, value: Convertible, name: str | None = None) -> TensorArray:
        """The array with `value` at that index."""
        return self._put(_indices(index, 0), value, name)

    def scatter(
        self, indices: Convertible, value: Convertible, name: str | None = None
    ) -> TensorArray:
        """The array with each row of `value` at its index."""
        return self._put(_indices(indices, 1), value, name)

    def unstack(self, value: Convertible, name: str | None = None) -> TensorArray:
        """The array with the rows of `value` at 0, 1, 2 and so on."""
        value = convert_to_tensor(value, self.dtype)
        return self.scatter(creation.range(size_along(value, 0)), value, name)

    def _take(self, indices: Tensor, name: str | None) -> Tensor:
        return named(tensor_list.take(self.flow, indices, self.dtype, self._row_shape), name)

    def read(self, index: Convertible, name: str | None = None) -> Tensor:
        """The tensor at that index."""
        return self._take(_indices(index, 0), name)

    def gather(self, indices: Convertible, name: str | None = None) -> Tensor:
        """The tensors at those indices, stacked."""
        return self._take(_indices(indices, 1), name)

    def stack(self, name: str | None = None) -> Tensor:
        """All its tensors, as the rows of one: a shape of `[size] + element_shape`."""
        return named(tensor_list.stack(self.flow, self.dtype, self._row_shape, self._size), name)

    def concat(self, name: str | None = None) -> Tensor:
        """All its tensors, joined along their first axis."""
        if isinstance(size := static(self.size()), int) and size:
            return concat([self.read(index) for index in range(size)], 0, name)
        attrs = {"dtype": self.dtype, "shape": self._row_shape}
        return apply(tensor_list.CONCAT, self.flow, **attrs, name=name)[0]

    def close(self, name: str | None = None) -> None:
        """Does nothing: its memory goes when nothing refers to it."""

    def mark_used(self) -> None:
        """TensorFlow warns of a result that is not used, unless told this; minitf never does."""
