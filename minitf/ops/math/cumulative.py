"""Running sums and products. The gradient of each is a running sum in the other direction."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...base.dtypes import int32
from ...compiler.ir import Op, Spec
from ...core import rules
from ...core.apply import apply, per_input
from ...core.convert import as_tensor, static
from ...core.tensor import Tensor
from ..logic import cast, equal, select


def _running_spec(x: Spec, axis: Any, exclusive: bool, reverse: bool) -> Spec:
    rules.common_dtype([x], rules.NUMBERS)
    if x.shape is not None and axis is not None:
        rules.one_axis(axis, len(x.shape))
    return x


def _running(name: str, combine: np.ufunc, derivative: Any) -> Callable[..., Tensor]:
    def python(x: np.ndarray, axis: int, exclusive: bool, reverse: bool) -> np.ndarray:
        direction = slice(None, None, -1 if reverse else 1)
        totals = combine.accumulate(np.moveaxis(x, axis, 0)[direction], dtype=x.dtype)
        if exclusive:
            totals = np.roll(totals, 1, 0)
            totals[:1] = combine.identity
        return np.moveaxis(totals[direction], 0, axis)

    op = Op(name, _running_spec, python, gradient=per_input(derivative))

    def function(
        x: Any, axis: Any = 0, exclusive: bool = False, reverse: bool = False, name: Any = None
    ) -> Tensor:
        attrs = {"axis": static(axis), "exclusive": bool(exclusive), "reverse": bool(reverse)}
        return apply(op, as_tensor(x), name=name, **attrs)

    return function


def _sum_back(g: Tensor, y: Tensor, x: Tensor, axis: Any, exclusive: bool, reverse: bool) -> Tensor:
    return cumsum(g, axis, exclusive, not reverse)


def _product_back(g: Tensor, y: Tensor, x: Tensor, **attrs: Any) -> Tensor:
    """A product's derivative by a factor is the product of the others: y / x, unless x is zero."""
    is_zero = equal(x, 0)
    nonzero = select(is_zero, 1, x)
    has_one_zero = equal(cumsum(cast(is_zero, int32), **attrs), 1)
    others = select(has_one_zero, cumprod(nonzero, **attrs), 0)
    by_zeros, by_rest = (_sum_back(g * products, y, x, **attrs) for products in (others, y))
    return select(is_zero, by_zeros, by_rest / nonzero)


cumsum = _running("Cumsum", np.add, _sum_back)
cumprod = _running("Cumprod", np.multiply, _product_back)
