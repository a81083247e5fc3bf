"""Running sums and products along the middle axis of (outer, length, inner)."""

import math

from .copy import copy_strided, lanes_in
from .reduce import ROWS_AT_ONCE, Combine
from .runtime.calls import Buffer, Call, constant
from .runtime.lanes import (
    Arguments,
    Kernel,
    Number,
    Pointer,
    Vector,
    inlined,
    lanes_of,
    load,
    store,
)
from .runtime.machine import after


def _running(combine: Combine, identity: int) -> Kernel:
    @inlined
    def combined(total: Vector, x: Vector) -> Vector:
        return combine(total, x)

    @inlined
    def so_far(out: Pointer, count: Number) -> Vector:
        return load(out, lanes_of(out.dtype), count, identity)

    @inlined
    def advance(total: Vector, out: Pointer, x: Pointer, count: Number) -> Vector:
        total = combine(total, load(x, total.lanes, count))
        store(out, total, count)
        return total

    def kernel(items: int, arguments: Arguments) -> None:
        out, x, length, inner, stride, item_size = arguments[0]
        for _ in range(items):
            if inner == 1:
                value = out[0] = x[0]
                for row in range(1, length):
                    value = out[row * stride] = combined(value, x[row * stride])
            for top in range(0, length if inner > 1 else 0, ROWS_AT_ONCE):
                for column in range(0, inner, lanes_in(x)):
                    count = inner - column
                    total = so_far(after(out, (top - 1) * stride + column), count if top else 0)
                    for row in range(top, min(top + ROWS_AT_ONCE, length)):
                        at = row * stride + column
                        total = advance(total, after(out, at), after(x, at), count)
            out, x = after(out, item_size), after(x, item_size)

    return kernel


def running(
    combine: Combine,
    identity: int,
    out: Buffer,
    x: Buffer,
    axis: int,
    exclusive: bool,
    reverse: bool,
) -> list[Call]:
    outer, length, inner = math.prod(x.shape[:axis]), x.shape[axis], x.strides[axis]
    size, calls = length * inner, []
    first, stride = (size - inner, -inner) if reverse else (0, inner)
    out, x = out.view((), first), x.view((), first)
    if exclusive:  # the identity, and then the same results one place later
        calls = copy_strided(out, constant(identity, out.dtype), (outer, inner), (size, 1), (0, 0))
        out, length = out.view((), stride), length - 1
    arguments = out.write(size), x.read(size), length, inner, stride, size
    cost = outer * length * (1 + inner / 16)
    return calls + [Call((_running, combine, identity), outer, arguments, cost)] * (length > 0)
