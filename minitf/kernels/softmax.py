"""Softmax and its logarithm along rows, shifted by each row's maximum so that nothing overflows."""

import math
from collections.abc import Callable
from typing import Any

from .copy import lanes_in
from .functions import exp, log
from .reduce import add
from .runtime.calls import Buffer, Call
from .runtime.lanes import fold, inlined, lanes_of, load, splat, store, where
from .runtime.machine import after


def _larger(x: Any, y: Any) -> Any:
    return where(x > y, x, y)


@inlined
def _filled(x: Any, value: Any) -> Any:
    return splat(value, x.dtype, lanes_of(x.dtype))


@inlined
def _include_largest(largest: Any, x: Any, count: Any) -> Any:
    return _larger(load(x, largest.lanes, count, -math.inf), largest)


@inlined
def _across_lanes(largest: Any) -> Any:
    return fold(largest, _larger)


def _softmax(logarithm: bool) -> Callable[..., None]:
    @inlined
    def include_exponential(total: Any, out: Any, x: Any, count: Any, largest: Any) -> Any:
        shifted = load(x, total.lanes, count, -math.inf) - largest
        grown = exp(shifted)
        store(out, shifted if logarithm else grown, count)
        return total + grown

    @inlined
    def normaliser(total: Any) -> Any:
        return log(fold(total, add)) if logarithm else 1 / fold(total, add)

    @inlined
    def normalise(out: Any, count: Any, amount: Any) -> None:
        values = load(out, lanes_of(out.dtype), count)
        store(out, values - amount if logarithm else values * amount, count)

    def kernel(rows: int, arguments: Any) -> None:
        out, x, width = arguments[0]
        lanes = lanes_in(x)
        for start in range(0, rows * width, width):
            end = start + width
            peaks = _filled(x, -math.inf)
            for at in range(start, end, lanes):
                peaks = _include_largest(peaks, after(x, at), end - at)
            largest, total = _across_lanes(peaks), _filled(x, 0)
            for at in range(start, end, lanes):
                total = include_exponential(total, after(out, at), after(x, at), end - at, largest)
            amount = normaliser(total)
            for at in range(start, end, lanes):
                normalise(after(out, at), end - at, amount)

    return kernel


def softmax(out: Buffer, x: Buffer, logarithm: bool) -> list[Call]:
    width = x.shape[-1]
    rows = x.size // width
    arguments = out.write(width), x.read(width), width
    return [Call((_softmax, logarithm), rows, arguments, 15 * rows + x.size / 3)]
