"""In 1.x a shape holds Dimensions, whose `.value` is the size or None, and prints as (?, 10)."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from typing import Any

from ..base import shapes

__all__ = ["Dimension", "TensorShape", "dimension_at_index", "dimension_value"]


class Dimension:
    """A size. A known one is an int as well, so it goes wherever a number does."""

    def __new__(cls, value: Any) -> Dimension:
        size = dimension_value(value)
        return object.__new__(_Unknown) if size is None else int.__new__(_Known, size)

    value: Any

    def is_compatible_with(self, other: Any) -> bool:
        """Whether the two sizes could be equal."""
        return shapes.compatible((self.value,), (dimension_value(other),))

    def merge_with(self, other: Any) -> Dimension:
        """The size that both describe: the known one, if only one is."""
        return TensorShape([self]).merge_with([other])[0]

    def __str__(self) -> str:
        return "?" if self.value is None else str(self.value)

    def __repr__(self) -> str:
        return f"Dimension({self.value})"


class _Known(Dimension, int):
    value = property(int.__int__)


class _Unknown(Dimension):
    value = None

    def __index__(self) -> int:
        raise TypeError("This size is not known until a run: use tf.shape(x), or -1 in a reshape")

    def __eq__(self, other: object) -> Any:
        return None

    __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __eq__
    __hash__ = object.__hash__


def _arithmetic(function: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def method(first: Any, second: Any) -> Any:
        a, b = dimension_value(first), dimension_value(second)
        if a is None or b is None:
            return Dimension(None)
        result = function(a, b)
        return Dimension(result) if type(result) is int else result

    return method


for _name in ("add", "sub", "mul", "floordiv", "mod"):
    _method = _arithmetic(getattr(operator, _name))
    setattr(Dimension, f"__{_name}__", _method)
    setattr(Dimension, f"__r{_name}__", lambda y, x, method=_method: method(x, y))


def dimension_value(dimension: Any) -> Any:
    """A Dimension as an int or None."""
    return dimension.value if isinstance(dimension, Dimension) else dimension


def dimension_at_index(shape: Any, index: int) -> Dimension:
    """The Dimension of a shape on one axis."""
    return TensorShape(shape)[index]


class TensorShape(shapes.TensorShape):
    """A shape whose sizes are Dimensions."""

    __slots__ = ()

    def __getitem__(self, key: Any) -> Any:
        part = super().__getitem__(key)
        return part if isinstance(key, slice) else Dimension(part)

    def __iter__(self) -> Iterator[Dimension]:
        return map(Dimension, self.as_list())

    def with_rank_at_least(self, rank: int) -> TensorShape:
        """This shape, after a check of its rank."""
        if self.rank is not None and self.rank < rank:
            raise ValueError(f"Shape {self} must have rank at least {rank}")
        return self

    def __str__(self) -> str:
        return super().__str__().replace("None", "?")

    def __repr__(self) -> str:
        return f"TensorShape({self.dims})"
