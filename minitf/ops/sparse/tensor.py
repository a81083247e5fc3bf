"""`tf.SparseTensor`, and the ways between it and a dense tensor."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from ...base import dtypes, shapes
from ...base.errors import InvalidArgumentError
from ...base.shapes import Shape, TensorSpec
from ...compiler.ir import Spec
from ...core import rules
from ...core.convert import as_tensor, convert_to_tensor, static
from ...core.tensor import Tensor
from .. import scattering
from ..array.composites import (
    CompositeSpec,
    CompositeTensor,
    Outline,
    are_specs,
    length_of,
    numpy_op,
    operators,
    take,
)
from ..array.selection import where
from ..creation import fill, ones_like, zeros
from ..gathering import ADD_BY_INDEX
from ..logic import not_equal
from ..reductions import reduce_prod
from ..shape import reshape, shape
from ..size_arithmetic import get_static_value, integers, of_rank


class SparseTensorValue(NamedTuple):
    """The three parts of a sparse tensor as arrays: what a session is fed, and returns."""

    indices: Any
    values: Any
    dense_shape: Any


def _int64(x: Any) -> Tensor:
    x = as_tensor(x, dtypes.int64)
    if x.dtype is not dtypes.int64:
        raise ValueError(f"A sparse tensor's indices and shape are tf.int64, not {x.spec}: cast it")
    return x


def _known_sizes(dense_shape: Tensor) -> Shape:
    sizes, rank = get_static_value(dense_shape, partial=True), length_of(dense_shape.spec)
    if sizes is None:
        return None if rank is None else (None,) * rank
    return shapes.as_shape(sizes.tolist())


class SparseTensor(CompositeTensor):
    """A tensor of `dense_shape` that is zero but for `values[i]` at the coordinates `indices[i]`.

    >>> x = tf.SparseTensor([[0, 1], [1, 0]], [5, 7], dense_shape=[2, 2])
    >>> tf.sparse.to_dense(x).numpy().tolist()
    [[0, 5], [7, 0]]
    """

    rules = {}
    to_dense = "tf.sparse.to_dense(x)"
    vars().update(operators("mul", "truediv", "neg", "abs"))

    def __init__(self, indices: Any, values: Any, dense_shape: Any) -> None:
        self.values = of_rank(values, 1, "A sparse tensor's values")
        self.dense_shape = of_rank(_int64(dense_shape), 1, "A sparse tensor's dense_shape")
        self.indices = of_rank(_int64(indices), 2, "A sparse tensor's indices")
        count, rank = self.indices.spec.shape
        rules.same_size(count, length_of(self.values.spec), "There are {} indices for {} values")
        rules.same_size(rank, length_of(self.dense_shape.spec), "Indices of {} axes cannot fill {}")
        self._declared = _known_sizes(self.dense_shape)

    @classmethod
    def from_value(cls, sparse_tensor_value: Any) -> SparseTensor:
        """A sparse tensor with the parts of another, or of a SparseTensorValue."""
        x = sparse_tensor_value
        if not isinstance(x, SparseTensor | SparseTensorValue):
            raise TypeError(f"A SparseTensor is needed, not {x!r:.60}: see tf.sparse.from_dense")
        return x if isinstance(x, SparseTensor) else cls(*x)

    @property
    def spec(self) -> Any:
        """Its dtype, and all that is known of its shape."""
        sizes = self.dense_shape.array
        return Outline(self.values.dtype, self._declared if sizes is None else (*sizes.tolist(),))

    def set_shape(self, shape: Any) -> None:
        """Say more about the static shape than is known so far."""
        self._declared = self.shape.merge_with(shape).sizes

    def with_values(self, new_values: Any) -> SparseTensor:
        """A sparse tensor with other values at the same places."""
        return shaped(self.indices, new_values, self.dense_shape, self._declared)

    def eval(self, feed_dict: Any = None, session: Any = None) -> SparseTensorValue:
        """Its parts as arrays, from a run of the given session or the default one."""
        if self.graph is None:
            raise NotImplementedError("An eager tensor has no eval(): its parts have .numpy()")
        return self.graph.session_for(session).run(self, feed_dict)

    @staticmethod
    def _map_rows(fn: Any, elems: Any, signature: Any) -> Any:
        raise SparseTensor.refusal("map_fn")

    def _components(self) -> tuple[Tensor, ...]:
        return self.indices, self.values, self.dense_shape

    def _with_components(self, components: Any) -> Any:
        return self._type_spec()._with_components(components)

    def _static(self) -> Hashable:
        return SparseTensor, self._declared

    def _type_spec(self) -> SparseTensorSpec:
        return SparseTensorSpec(self._declared, self.values.dtype)

    def __repr__(self) -> str:
        parts = (
            f"indices={self.indices!s}, values={self.values!s}, dense_shape={self.dense_shape!s}"
        )
        return f"SparseTensor({parts})"


def shaped(indices: Any, values: Any, dense_shape: Any, known: Shape) -> SparseTensor:
    """A sparse tensor whose static shape is given, since a graph may not see it in the parts."""
    x = SparseTensor(indices, values, dense_shape)
    x._declared = known
    return x


class SparseTensorSpec(CompositeSpec):
    """The shape and dtype of a sparse tensor, for an `input_signature` or a dataset."""

    value_type = SparseTensor

    def __init__(self, shape: Any = None, dtype: Any = dtypes.float32) -> None:
        self.spec = Outline(dtypes.as_dtype(dtype), shapes.as_shape(shape))

    @staticmethod
    def _map_rows(fn: Any, elems: Any, signature: Any) -> Any:
        raise SparseTensor.refusal("map_fn")

    def _components(self) -> tuple[TensorSpec, ...]:
        rank = self.shape.rank
        indices, sizes = TensorSpec([None, rank], dtypes.int64), TensorSpec([rank], dtypes.int64)
        return indices, TensorSpec([None], self.dtype), sizes

    def _with_components(self, components: Any) -> Any:
        if are_specs(components):
            return SparseTensorSpec(self.shape, components[1].dtype)
        if all(isinstance(part, Tensor) for part in components):
            return shaped(*components, self.spec.shape)  # type: ignore[call-arg]
        return SparseTensorValue(*components)

    def _static(self) -> Hashable:
        return SparseTensor, self.spec.shape


def row_major(indices: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The place of each index among all that the shape has, after a check that it is one."""
    try:
        return (
            np.ravel_multi_index(indices.T, sizes) if indices.size else np.zeros(len(indices), int)
        )
    except ValueError:
        outside = indices[((indices < 0) | (indices >= sizes)).any(1)]
    if len(outside):
        raise InvalidArgumentError(f"the index {outside[0]} is out of bounds of {sizes}")
    raise InvalidArgumentError(f"a shape of {sizes} has too many places to number")


def order_of(indices: np.ndarray) -> np.ndarray:
    """The stable order that sorts the indices. One key sorts much faster than one for each axis."""
    try:
        keys = row_major(indices, np.array([axis.max(initial=0) + 1 for axis in indices.T]))
    except InvalidArgumentError:
        return np.lexsort(indices.T[::-1])
    return keys.argsort(kind="stable")


@numpy_op("SparsePlaces", lambda indices, sizes, ordered: Spec(dtypes.int64, indices.shape[:1]))
def places_of(indices: np.ndarray, sizes: np.ndarray, ordered: bool) -> np.ndarray:
    places = row_major(indices, sizes)
    if ordered and (wrong := np.flatnonzero(places[1:] <= places[:-1]) + 1).size:
        at = wrong[0]
        fault = (
            "repeated" if places[at] == places[at - 1] else "out of order: use tf.sparse.reorder"
        )
        raise InvalidArgumentError(f"indices[{at}] = {indices[at]} is {fault}")
    return places


@numpy_op(
    "SumAt",
    lambda values, places, count: ADD_BY_INDEX.infer(values, places, count=count),
    lambda g, y, values, places, count: take(g, places),
)
def sum_at(values: np.ndarray, places: np.ndarray, count: int) -> np.ndarray:
    """`add_by_index` for a vector, on NumPy for the same reason as `take`."""
    return ADD_BY_INDEX.python(values, places, count=count)  # type: ignore[misc]


def to_dense(
    sp_input: Any, default_value: Any = None, validate_indices: bool = True, name: str | None = None
) -> Tensor:
    """The dense tensor, with `default_value` or zero where there is no value. Unless
    `validate_indices` is off, the indices must be distinct and in row-major order."""
    x = SparseTensor.from_value(sp_input)
    is_zero = default_value is None or (x.dtype is dtypes.string and default_value == 0)
    default = zeros([], x.dtype) if is_zero else convert_to_tensor(default_value, x.dtype)
    places = places_of(x.indices, x.dense_shape, ordered=bool(validate_indices))
    if validate_indices and is_zero and x.dtype.is_numeric:  # the usual case, in one op
        flat = sum_at(x.values, places, count=static(reduce_prod(x.dense_shape)))
    else:
        flat = scattering.UPDATE(reshape(fill(x.dense_shape, default), [-1]), places, x.values)
    dense = reshape(flat, x.dense_shape, name)
    dense.set_shape(x.shape)
    return dense


def from_dense(tensor: Any, name: str | None = None) -> SparseTensor:
    """The sparse tensor of the values that are not zero, or for strings not empty."""
    x = convert_to_tensor(tensor)
    indices = where(not_equal(x, zeros([], x.dtype)))
    return SparseTensor(indices, scattering.gather_nd(x, indices), shape(x, dtypes.int64))


def listed(x: Any) -> SparseTensor:
    """A sparse, ragged or dense tensor as a sparse one that has all its values, zeros too."""
    if hasattr(x, "to_sparse"):
        return x.to_sparse()
    if isinstance(x, SparseTensor):
        return x
    return from_dense(ones_like(x, dtypes.bool)).with_values(reshape(x, [-1]))


def size_of(x: SparseTensor, axis: int) -> Any:
    known = x.shape[axis]
    return integers(x.dense_shape[axis], "a size") if known is None else known
