"""Shapes, in which None stands for a size or a rank that is not known yet.

The engine uses plain tuples. `TensorShape` and `TensorSpec` are how programs see them.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable, Iterator
from typing import Any

from . import dtypes

ShapeLike = Iterable[Any] | int | None  # what a program may write for a shape
Shape = Any  # tuple[int | None, ...], or None for an unknown rank


def compatible(first: Shape, second: Shape) -> bool:
    if first is None or second is None:
        return True
    return len(first) == len(second) and all(
        a is None or b is None or a == b for a, b in zip(first, second)
    )


def merge(first: Shape, second: Shape) -> Shape:
    """All that either of two compatible shapes knows."""
    if first is None or second is None:
        return second if first is None else first
    return tuple(b if a is None else a for a, b in zip(first, second))


def common(first: Shape, second: Shape) -> Shape:
    """What two shapes agree on."""
    if first is None or second is None or len(first) != len(second):
        return None
    return tuple(a if a == b else None for a, b in zip(first, second))


def as_shape(dims: Any) -> Shape:
    """A tuple from whatever a program may write for a shape."""
    if dims is None or isinstance(dims, TensorShape):
        return dims if dims is None else dims.sizes
    listed = dims if hasattr(dims, "__iter__") and getattr(dims, "ndim", None) != 0 else [dims]
    sizes: list[Any] = [getattr(size, "value", size) for size in listed]
    shape = tuple(size if size is None else operator.index(size) for size in sizes)
    if any(size is not None and size < 0 for size in shape):
        raise ValueError(f"A size cannot be negative, as in {list(shape)}; None means unknown")
    return shape


class TensorShape:
    """The sizes of a tensor, like a tuple in which None is a size that is not known yet.
    `TensorShape(None)` does not even know how many there are."""

    __slots__ = ("sizes",)

    def __init__(self, dims: ShapeLike) -> None:
        self.sizes: Shape = as_shape(dims)

    @property
    def rank(self) -> int | None:
        """The number of axes, or None if that is not known."""
        return None if self.sizes is None else len(self.sizes)

    ndims = rank

    @property
    def dims(self) -> list[Any] | None:
        """The sizes as a list, or None if the rank is not known."""
        return None if self.sizes is None else list(self)

    def as_list(self) -> list[Any]:
        """The sizes as a list of integers and Nones."""
        if self.sizes is None:
            raise ValueError("A shape of unknown rank cannot be listed")
        return list(self.sizes)

    def is_fully_defined(self) -> bool:
        """Whether every size is known."""
        return self.sizes is not None and None not in self.sizes

    def num_elements(self) -> int | None:
        """The product of the sizes, or None if any is not known."""
        return math.prod(self.sizes) if self.is_fully_defined() else None

    def is_compatible_with(self, other: ShapeLike) -> bool:
        """Whether one tensor could have both shapes."""
        return compatible(self.sizes, as_shape(other))

    def assert_is_compatible_with(self, other: ShapeLike) -> None:
        """Raise ValueError unless one tensor could have both shapes."""
        if not self.is_compatible_with(other):
            raise ValueError(f"Shapes {self} and {TensorShape(other)} are incompatible")

    def assert_has_rank(self, rank: int) -> None:
        """Raise ValueError if it has another number of axes."""
        self.assert_is_compatible_with([None] * rank)

    def merge_with(self, other: ShapeLike) -> TensorShape:
        """The shape that knows all that either does. They must be compatible."""
        self.assert_is_compatible_with(other)
        return type(self)(merge(self.sizes, as_shape(other)))

    def with_rank(self, rank: int) -> TensorShape:
        """The shape, known to have this many axes."""
        return self.merge_with([None] * rank)

    def concatenate(self, other: ShapeLike) -> TensorShape:
        """Its sizes, followed by the other's."""
        rest = as_shape(other)
        return type(self)(None if self.sizes is None or rest is None else self.sizes + rest)

    __add__ = concatenate

    def __radd__(self, other: ShapeLike) -> TensorShape:
        return type(self)(other).concatenate(self)

    def __getitem__(self, key: int | slice) -> Any:
        part = None if self.sizes is None else self.sizes[key]
        return type(self)(part) if isinstance(key, slice) else part

    def __iter__(self) -> Iterator[Any]:
        return iter(self.as_list())

    def __len__(self) -> int:
        return len(self.as_list())

    def __bool__(self) -> bool:
        return self.sizes is not None

    def __eq__(self, other: object) -> bool:
        try:
            return self.sizes == as_shape(other)
        except (TypeError, ValueError):
            return False

    def __hash__(self) -> int:
        return hash(self.sizes)

    def __str__(self) -> str:
        return "<unknown>" if self.sizes is None else str(self.sizes)

    def __repr__(self) -> str:
        return f"TensorShape({None if self.sizes is None else list(self.sizes)})"


class TensorSpec:
    """Describes tensors by their shape and dtype, as in a signature. None allows any size."""

    def __init__(
        self, shape: ShapeLike, dtype: dtypes.DTypeLike = dtypes.float32, name: str | None = None
    ) -> None:
        self.shape, self.dtype, self.name = TensorShape(shape), dtypes.as_dtype(dtype), name

    @classmethod
    def from_tensor(cls, tensor: Any, name: str | None = None) -> TensorSpec:
        """The spec of that tensor."""
        return cls(tensor.shape, tensor.dtype, name)

    def is_compatible_with(self, spec_or_tensor: Any) -> bool:
        """Whether the other has its dtype, and a shape that is compatible."""
        same_dtype = self.dtype == spec_or_tensor.dtype
        return same_dtype and self.shape.is_compatible_with(spec_or_tensor.shape)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TensorSpec) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash((self.shape, self.dtype))

    def __repr__(self) -> str:
        return f"TensorSpec(shape={self.shape}, dtype={self.dtype!r}, name={self.name!r})"
