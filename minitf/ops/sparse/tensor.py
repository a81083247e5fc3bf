"""`tf.SparseTensor`, and the ways between it and a dense tensor."""

from __future__ import annotations

import math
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
from ...kernels import uneven
from ...kernels.runtime import recycled
from ..array.composites import (
    CompositeSpec,
    CompositeTensor,
    Outline,
    are_specs,
    default_for,
    length_of,
    numpy_op,
    operators,
)
from ..array.coordinates import scatter_nd
from ..creation import ones_like
from ..reductions import reduce_sum
from ..scattering import gather_nd
from ..shape import reshape, shape
from ..size_arithmetic import ensure_shape, get_static_value, integers, of_rank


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
        axes = length_of(self.dense_shape.spec)
        if rules.same_size(rank, axes, "Indices of {} axes cannot fill {}") != rank:
            self.indices = ensure_shape(self.indices, [count, axes])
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
        if (values := as_tensor(new_values)).spec is self.values.spec:
            return shaped(self.indices, values, self.dense_shape, self._declared)
        return self._with_components([self.indices, values, self.dense_shape])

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


def shaped(indices: Tensor, values: Tensor, dense_shape: Tensor, known: Shape) -> SparseTensor:
    """From parts that need no checks. A graph may not see the static shape in them."""
    x = object.__new__(SparseTensor)
    x.indices, x.values, x.dense_shape, x._declared = indices, values, dense_shape, known
    return x


class SparseTensorSpec(CompositeSpec):
    """The shape and dtype of a sparse tensor, for an `input_signature` or a dataset."""

    value_type = SparseTensor
    _map_rows = staticmethod(SparseTensor._map_rows)

    def __init__(self, shape: Any = None, dtype: Any = dtypes.float32) -> None:
        self.spec = Outline(dtypes.as_dtype(dtype), shapes.as_shape(shape))

    def _components(self) -> tuple[TensorSpec, ...]:
        rank = self.shape.rank
        indices, sizes = TensorSpec([None, rank], dtypes.int64), TensorSpec([rank], dtypes.int64)
        return indices, TensorSpec([None], self.dtype), sizes

    def _with_components(self, components: Any) -> Any:
        if are_specs(components):
            return SparseTensorSpec(self.shape, components[1].dtype)
        if all(isinstance(part, Tensor) for part in components):
            x = SparseTensor(*components)
            x._declared = self.spec.shape
            return x
        return SparseTensorValue(*components)

    def _static(self) -> Hashable:
        return SparseTensor, self.spec.shape


def row_major(indices: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The place of each index among all that the shape has, after a check that it is one."""
    rules.same_size(indices.shape[1], len(sizes), "indices of {} axes cannot fill {}")
    if math.prod(sizes.tolist()) >= 2**63:
        raise InvalidArgumentError(f"a shape of {sizes} has too many places to number")
    places = uneven.row_major(indices, sizes)
    if places.size and places[at := places.argmin()] < 0:
        raise InvalidArgumentError(f"the index {indices[at]} is out of bounds of {sizes}")
    return places


def order_of(indices: np.ndarray) -> np.ndarray:
    """The stable order that sorts the indices. One key sorts much faster than one for each axis."""
    if uneven.are_in_order(indices):
        return np.arange(len(indices))
    try:
        keys = row_major(indices, np.full(indices.shape[1], indices.max(initial=0) + 1))
    except InvalidArgumentError:
        return np.lexsort(indices.T[::-1])
    return keys.argsort(kind="stable")


def _places(indices: np.ndarray, sizes: np.ndarray, ordered: bool) -> np.ndarray:
    places = row_major(indices, sizes)
    if ordered and (wrong := (places[1:] <= places[:-1]).nonzero()[0]).size:
        at = wrong[0] + 1
        fault = (
            "repeated" if places[at] == places[at - 1] else "out of order: use tf.sparse.reorder"
        )
        raise InvalidArgumentError(f"indices[{at}] = {indices[at]} is {fault}")
    return places


places_of = numpy_op("SparsePlaces", lambda x, sizes, ordered: Spec(x.dtype, x.shape[:1]))(_places)


def _dense_spec(values: Spec, default: Spec, indices: Spec, sizes: Any, ordered: bool) -> Spec:
    rules.shared_shape([values.shape, indices.shape[:1]], "each value needs one index")
    rules.with_rank(default, 0, "default_value")
    return Spec(rules.common_dtype([values, default]), rules.as_sizes(sizes))


@numpy_op(
    "SparseToDense",
    _dense_spec,
    lambda g, y, values, default, indices, **_: gather_nd(g, indices),
    lambda g, y, values, default, indices, **_: reduce_sum(g) - reduce_sum(gather_nd(g, indices)),
)
def _dense(
    values: np.ndarray, default: np.ndarray, indices: np.ndarray, sizes: Any, ordered: bool
) -> np.ndarray:
    is_large = math.prod(sizes) * values.itemsize >= recycled.LARGE and values.dtype != object
    dense = (recycled.empty if is_large else np.empty)(sizes, values.dtype)
    dense[...] = default
    dense.ravel()[_places(indices, np.array(sizes, np.int64), ordered)] = values
    return dense


def to_dense(
    sp_input: Any, default_value: Any = None, validate_indices: bool = True, name: str | None = None
) -> Tensor:
    """The dense tensor, with `default_value` or zero where there is no value. Unless
    `validate_indices` is off, the indices must be distinct and in row-major order."""
    x = SparseTensor.from_value(sp_input)
    parts = x.values, default_for(x.values, default_value), x.indices
    dense = _dense(*parts, sizes=static(x.dense_shape), ordered=bool(validate_indices), name=name)
    dense.set_shape(x.shape)
    return dense


def _listed_specs(x: Spec) -> tuple[Spec, ...]:
    rank = None if x.shape is None else len(x.shape)
    return Spec(x.dtype, (None,)), Spec(dtypes.int64, (None, rank))


@numpy_op(
    "DenseToSparse",
    _listed_specs,
    lambda g, y, x: scatter_nd(_not_zero(x)[1], g, shape(x, "int64")),
)
def _not_zero(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    (places,) = x.ravel().astype(bool).nonzero()
    return x.take(places), uneven.coordinates(places, x.shape)


def from_dense(tensor: Any, name: str | None = None) -> SparseTensor:
    """The sparse tensor of the values that are not zero, or for strings not empty."""
    x = convert_to_tensor(tensor)
    values, indices = _not_zero(x)
    return shaped(indices, values, shape(x, dtypes.int64), x.spec.shape)


def listed(x: Any) -> SparseTensor:
    """A sparse, ragged or dense tensor as a sparse one that has all its values, zeros too."""
    if hasattr(x, "to_sparse"):
        return x.to_sparse()
    if isinstance(x, SparseTensor):
        return x
    return from_dense(ones_like(x, dtypes.bool)).with_values(reshape(x, [-1]))


def size_of(x: SparseTensor, axis: int) -> Any:
    known = x.spec.shape and x.spec.shape[axis]
    return integers(x.dense_shape[axis], "a size") if known is None else known
