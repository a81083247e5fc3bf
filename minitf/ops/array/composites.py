"""What ragged and sparse tensors share: they are values, and indices that say where those belong.

NumPy works out new indices, in one op for each step. The values are then moved by a few ops that
have gradients. An ordinary op that meets such a tensor looks in its class's `rules` for a way to do
the same with the parts.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ...base import dtypes, nest
from ...base.dtypes import DType
from ...base.shapes import Shape, TensorShape, TensorSpec, compatible
from ...compiler.ir import Op, Spec
from ...core.apply import apply, graph_of, per_input
from ...core.convert import as_tensor, convert_to_tensor, static
from ...core.graph import Graph
from ...core.primitives import BROADCAST_TO, unbroadcast
from ...core.tensor import Tensor, TensorLike
from ...kernels import uneven
from ..elementwise import Derivative
from ..gathering import ADD_BY_INDEX, GATHER, check_array, gather
from ..joining import size_along

POSITIONS = Spec(dtypes.int64, (None,))


def numpy_op(
    name: str, infer: Callable[..., Any], *derivatives: Derivative | None
) -> Callable[..., Callable[..., Any]]:
    """A decorator: a function of arrays becomes one of tensors. Its keywords are attributes."""

    def decorate(python: Callable[..., Any]) -> Callable[..., Any]:
        gradient = per_input(*derivatives) if derivatives else None
        op = Op(name, infer, python, gradient=gradient, is_uneven=True)
        return lambda *inputs, **attrs: apply(op, *map(as_tensor, inputs), **attrs)

    return decorate


def length_of(x: Spec) -> int | None:
    return x.shape[0] if x.shape else None


# The number of values changes with every batch, and planning a kernel for a new shape takes longer
# than moving a few thousand of them. So these two stand in for `gather` and `add_by_index`.
@numpy_op(
    "Take",
    lambda values, positions: GATHER.infer(values, positions, axis=0, batch_dims=0),
    lambda g, y, values, positions: sum_at(g, positions, size_along(values, 0)),
)
def _take(values: np.ndarray, positions: np.ndarray) -> np.ndarray:
    check_array(positions, len(values))
    return values.take(positions, 0)


def scaled_sums(factors: Any, rows: Any, picks: Any, table: np.ndarray, height: int) -> np.ndarray:
    """Zeros, to whose row `rows[i]` is added `factors[i] * table[picks[i]]`."""
    check_array(rows, height)
    check_array(picks, len(table))
    if table.dtype.kind == "c" or table.dtype == np.float16:  # which have no kernels
        return ADD_BY_INDEX.python((table[picks].T * factors).T, rows, height)  # type: ignore[misc]
    out = np.zeros((height, *table.shape[1:]), table.dtype)
    uneven.add_rows(out, rows, factors, table, picks)
    return out


@numpy_op("SumAt", ADD_BY_INDEX.infer, lambda g, y, values, places, count: take(g, places))
def _sum_at(values: np.ndarray, places: np.ndarray, count: int) -> np.ndarray:
    if values.ndim == places.ndim:  # NumPy is quick at single values, and slow at rows
        return ADD_BY_INDEX.python(values, places, count)  # type: ignore[misc]
    table, picks = values.reshape(places.size, *values.shape[places.ndim :]), np.arange(places.size)
    return scaled_sums(np.ones(places.size, values.dtype), places.ravel(), picks, table, count)


def sum_at(values: Tensor, places: Tensor, count: Any) -> Tensor:
    return _sum_at(values, places, count=static(count))


def _filled_spec(flat: Spec, default: Spec, slots: Spec) -> Spec:
    BROADCAST_TO.infer(default, shape=flat.shape and flat.shape[1:])
    return GATHER.infer(flat, slots, axis=0, batch_dims=0)


def _by_slot(g: Tensor, flat: Tensor, slots: Tensor) -> Tensor:
    return sum_at(g, slots, size_along(flat, 0) + 1)


@numpy_op(
    "RaggedToTensor",
    _filled_spec,
    lambda g, y, flat, default, slots: _by_slot(g, flat, slots)[:-1],
    lambda g, y, flat, default, slots: unbroadcast(_by_slot(g, flat, slots)[-1], default),
)
def take_or(flat: np.ndarray, default: np.ndarray, slots: np.ndarray) -> np.ndarray:
    """As `take`, where the position past the last stands for the default."""
    check_array(slots, len(flat) + 1)
    values = np.empty((len(flat) + 1, *flat.shape[1:]), flat.dtype)
    values[:-1], values[-1:] = flat, default
    return values.take(slots, 0, mode="wrap")  # they are checked, and this mode is the quickest


def default_for(x: Any, given: Any) -> Tensor:
    """The value for the places where `x` has none: by default zero, or an empty string."""
    if given is None or (x.dtype is dtypes.string and type(given) is int and given == 0):
        return as_tensor(b"" if x.dtype is dtypes.string else np.zeros((), x.dtype.numpy))
    return convert_to_tensor(given, x.dtype)


def take(values: Any, positions: Tensor) -> Any:
    """`gather`, for rows of values that may themselves be ragged."""
    return (gather if isinstance(values, CompositeTensor) else _take)(values, positions)


class Outline(NamedTuple):
    """Stands where a tensor has its Spec. It equals none, so no kernel is ever taken to fit it."""

    dtype: DType
    shape: Shape
    known: bool = False
    size: None = None

    def __repr__(self) -> str:
        return f"{self.dtype.name}{TensorShape(self.shape)}"


class Described(nest.Composite):
    """A ragged or sparse tensor, or the spec of one."""

    spec: Any  # an Outline

    @property
    def dtype(self) -> DType:
        """The dtype of the values."""
        return self.spec.dtype

    @property
    def shape(self) -> TensorShape:
        """The static shape, with None for a size that is unknown or differs from row to row."""
        return TensorShape(self.spec.shape)

    def _type_spec(self) -> CompositeSpec:
        raise NotImplementedError

    def _accepts(self, other: object) -> bool:
        return self._type_spec().is_compatible_with(other)


class CompositeSpec(Described):
    """The kind of a ragged or sparse tensor, for an `input_signature` or a dataset."""

    @classmethod
    def from_value(cls, value: CompositeTensor) -> CompositeSpec:
        """The spec that describes this tensor."""
        return value._type_spec()

    def is_compatible_with(self, spec_or_value: object) -> bool:
        """Whether the tensor, or some tensor of that spec, fits this one."""
        other = spec_or_value._type_spec() if isinstance(spec_or_value, Described) else None
        if other is None or type(other) is not type(self):
            return False
        mine, theirs = self._arguments(), other._arguments()
        return compatible(self.spec.shape, other.spec.shape) and mine[1:] == theirs[1:]

    def _type_spec(self) -> CompositeSpec:
        return self

    def _arguments(self) -> tuple[Hashable, ...]:
        return self.shape, self.dtype

    def __eq__(self, other: Any) -> bool:
        return type(other) is type(self) and self._arguments() == other._arguments()

    def __hash__(self) -> int:
        return hash(self._arguments())

    def __repr__(self) -> str:
        return f"{type(self).__name__}{self._arguments()}"


def are_specs(components: Any) -> bool:
    return all(isinstance(part, TensorSpec) for part in nest.flatten(components))


AnyTensor: Any = object  # as a base, it tells a type checker to accept the class as a tensor


class CompositeTensor(Described, AnyTensor):
    """Functions take it for a tensor, until they apply an op to it."""

    # By op; by function, where that does more than apply ops; and under "elementwise".
    rules: ClassVar[dict[Hashable, Callable[..., Any]]]
    to_dense: ClassVar[str]  # how a program can do without the rules
    array = None
    __array_priority__ = 100

    @property
    def ndim(self) -> Any:
        """The number of axes, or None if that is unknown."""
        return None if (sizes := self.spec.shape) is None else len(sizes)

    @property
    def graph(self) -> Graph | None:
        """The graph that computes it, or None if it is eager."""
        return graph_of(nest.flatten(self, expand_composites=True))

    def get_shape(self) -> TensorShape:
        """The same as `shape`."""
        return self.shape

    def _as_tensor(self) -> Any:
        return self

    def _apply(self, op: Any, inputs: Sequence[Any], attrs: dict[str, Any]) -> Any:
        if op in self.rules:
            return self.rules[op](*inputs, **attrs)
        if getattr(op, "is_elementwise", False) and "elementwise" in self.rules:
            return self.rules["elementwise"](op, *inputs, **attrs)
        raise self.refusal(getattr(op, "name", None) or op.__name__)

    @classmethod
    def refusal(cls, what: str) -> TypeError:
        """The error for something that only a dense tensor can do."""
        return TypeError(f"{what} does not take a {cls.__name__}. Use {cls.to_dense} first.")

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        raise self.refusal("NumPy")

    def __bool__(self) -> bool:
        raise TypeError(f"A {type(self).__name__} is neither true nor false")


def operators(*symbols: str) -> dict[str, Any]:
    """A tensor's own methods for these operators. They only apply ops, so they serve any tensor."""
    names = [f"__{side}{symbol}__" for symbol in symbols for side in ("", "r")]
    return {name: vars(TensorLike)[name] for name in names if name in vars(TensorLike)}
