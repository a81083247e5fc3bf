"""Running sums and products. The gradient of each runs in the other direction."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from ...compiler.ir import Op, Spec
from ...core import rules
from ...core.apply import apply, per_input
from ...core.convert import as_tensor, static
from ...core.tensor import Tensor
from ...kernels import cumulative, reduce
from ...kernels.runtime.calls import Buffer, Call
from ..reductions import CARRY, summing


def _running_spec(x: Spec, axis: Any, exclusive: bool, reverse: bool) -> Spec:
    rules.common_dtype([x], rules.NUMBERS)
    if x.shape is not None and axis is not None:
        rules.one_axis(axis, len(x.shape))
    return x


def _running(
    name: str, combine: np.ufunc, formula: reduce.Combine, derivative: Callable[..., Tensor]
) -> Op:
    def python(x: np.ndarray, axis: int, exclusive: bool, reverse: bool) -> np.ndarray:
        direction = slice(None, None, -1 if reverse else 1)
        totals = combine.accumulate(np.moveaxis(x, axis, 0)[direction], dtype=x.dtype)
        if exclusive:
            totals = np.roll(totals, 1, 0)
            totals[:1] = combine.identity
        return np.moveaxis(totals[direction], 0, axis)

    def lower(out: Buffer, x: Buffer, axis: int, exclusive: bool, reverse: bool) -> list[Call]:
        return cumulative.running(formula, combine.identity, out, x, axis, exclusive, reverse)

    return Op(name, _running_spec, python, lower, per_input(derivative))


def _sum_back(g: Tensor, y: Tensor, x: Tensor, axis: Any, exclusive: bool, reverse: bool) -> Tensor:
    return cumsum(g, axis, exclusive, not reverse)


def _product_back(
    g: Tensor, y: Tensor, x: Tensor, axis: Any, exclusive: bool, reverse: bool
) -> Tensor:
    """The factors before each value, times what comes back through the factors after it."""
    later = apply(CARRY, x, g if exclusive else g * x, axes=axis, reverse=not reverse)
    return cumprod(x, axis, True, reverse) * (later if exclusive else g + later)


CUMSUM = _running("Cumsum", np.add, reduce.add, _sum_back)
CUMPROD = _running("Cumprod", np.multiply, operator.mul, _product_back)


def cumsum(
    x: Any, axis: Any = 0, exclusive: bool = False, reverse: bool = False, name: str | None = None
) -> Tensor:
    """Running sums along an axis. With `exclusive`, each leaves its own value out."""
    attrs = {"axis": static(axis), "exclusive": bool(exclusive), "reverse": bool(reverse)}
    return summing(CUMSUM, as_tensor(x), name, **attrs)


def cumprod(
    x: Any, axis: Any = 0, exclusive: bool = False, reverse: bool = False, name: str | None = None
) -> Tensor:
    """Running products along an axis. With `exclusive`, each leaves its own value out."""
    attrs = {"axis": static(axis), "exclusive": bool(exclusive), "reverse": bool(reverse)}
    return summing(CUMPROD, as_tensor(x), name, **attrs)
