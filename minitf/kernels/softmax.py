"""Softmax and its logarithm along rows, shifted by each row's maximum so that nothing overflows."""

import math

from .copy import lanes_in
from .functions import exp_of_negative, log
from .reduce import add
from .runtime.calls import Buffer, Call
from .runtime.lanes import (
    Arguments,
    Kernel,
    Number,
    Pointer,
    Vector,
    fold,
    inlined,
    lanes_of,
    load,
    on_stack,
    splat,
    store,
    where,
)
from .runtime.machine import after

# A row's three passes each wait for the one before. Short rows go through each pass in groups, so
# that the core has other work while it waits.
GROUP_ROWS, GROUP_VALUES = 16, 2048


def _larger(x: Vector, y: Vector) -> Vector:
    return where(x > y, x, y)


@inlined
def _filled(x: Pointer, value: Number) -> Vector:
    return splat(value, x.dtype, lanes_of(x.dtype))


@inlined
def _room_for_group(x: Pointer) -> Pointer:
    return on_stack(x.dtype, GROUP_ROWS)


@inlined
def _include_largest(largest: Vector, x: Pointer, count: Number) -> Vector:
    return _larger(load(x, largest.lanes, count, -math.inf), largest)


@inlined
def _across_lanes(largest: Vector) -> Vector:
    return fold(largest, _larger)


def _softmax(logarithm: bool) -> Kernel:
    @inlined
    def include(total: Vector, out: Pointer, x: Pointer, count: Number, largest: Vector) -> Vector:
        shifted = load(x, total.lanes, count, -math.inf) - largest
        grown = exp_of_negative(shifted)
        store(out, shifted if logarithm else grown, count)
        return total + grown

    @inlined
    def normaliser(total: Vector) -> Vector:
        return log(fold(total, add)) if logarithm else 1 / fold(total, add)

    @inlined
    def normalise(out: Pointer, count: Number, amount: Vector) -> None:
        values = load(out, lanes_of(out.dtype), count)
        store(out, values - amount if logarithm else values * amount, count)

    def kernel(rows: int, arguments: Arguments) -> None:
        out, x, width, group = arguments[0]
        lanes, found = lanes_in(x), _room_for_group(x)
        last = (width - 1) // lanes * lanes  # where the last vector of a row begins
        for top in range(0, rows, group):
            for row in range(min(group, rows - top)):
                source = after(x, (top + row) * width)
                peaks = _include_largest(_filled(x, -math.inf), after(source, last), width - last)
                for at in range(0, last, lanes):
                    peaks = _include_largest(peaks, after(source, at), None)
                found[row] = _across_lanes(peaks)
            for row in range(min(group, rows - top)):
                to, of = after(out, (top + row) * width), after(x, (top + row) * width)
                largest, total = found[row], _filled(x, 0)
                for at in range(0, last, lanes):
                    total = include(total, after(to, at), after(of, at), None, largest)
                total = include(total, after(to, last), after(of, last), width - last, largest)
                found[row] = normaliser(total)
            for row in range(min(group, rows - top)):
                target, amount = after(out, (top + row) * width), found[row]
                normalise(after(target, last), width - last, amount)
                for at in range(0, last, lanes):
                    normalise(after(target, at), None, amount)

    return kernel


def softmax(out: Buffer, x: Buffer, logarithm: bool) -> list[Call]:
    width = x.shape[-1]
    rows, group = x.size // width, min(GROUP_VALUES // width + 1, GROUP_ROWS)
    arguments = out.write(width), x.read(width), width, group
    return [Call((_softmax, logarithm), rows, arguments, 8 * rows + x.size / 4)]
