"""Convolutions with too few output channels to fill a vector.

Neighbouring pixels of the output lie side by side in memory, so several can pass for one pixel with
all their channels. Its window covers all of theirs, and its filters are theirs, each moved along by
its pixel's offset, with zeros elsewhere. A 3 by 3 window on two pixels is 3 by 4: a third more
work for twice the results.
"""

from collections.abc import Callable
from typing import Any

from .. import tuned
from ..copy import copy_strided, fill, lanes_in
from ..reduce import add, reduce
from ..runtime.calls import Buffer, Call, constant, temporary
from ..runtime.lanes import as_word, inlined, lanes_of, load
from ..runtime.machine import after
from ..windows import Window

LEAST_WORK = 200_000  # multiply-adds; for fewer, spreading the filters does not pay


def how_many(pixels: int, width: int, filters: Buffer, window: Window) -> int:
    """The number to take together, in rows of `width` of the `pixels` that there are in all."""
    (_, taps), (_, stride), (_, dilation), _ = window
    if dilation > 1 or pixels * filters.size < LEAST_WORK or "few_channels" in tuned.switched_off:
        return 1
    most = lanes_of(filters.dtype) // filters.shape[3]
    counts = [count for count in range(1, most + 1) if width % count == 0]
    return min(counts, key=lambda count: (taps + (count - 1) * stride) / count, default=1)


def room_for(filters: Buffer, count: int, stride: int) -> Buffer:
    height, width, inputs, outputs = filters.shape
    return temporary(filters.dtype, (height, width + (count - 1) * stride, inputs, count * outputs))


def _copies(wide: Buffer, filters: Buffer, stride: int) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The shape and strides of the filters' copies within the wide filters."""
    outputs = filters.shape[3]
    shape = wide.shape[3] // outputs, *filters.shape
    return shape, (stride * wide.strides[1] + outputs, *wide.strides)


def spread(wide: Buffer, filters: Buffer, stride: int) -> list[Call]:
    shape, strides = _copies(wide, filters, stride)
    zeros = fill(wide, constant(0, wide.dtype))
    return zeros + copy_strided(wide, filters, shape, strides, (0, *filters.strides))


def collect(filters: Buffer, wide: Buffer, stride: int) -> list[Call]:
    """The gradient of `spread`."""
    shape, strides = _copies(wide, filters, stride)
    copies = temporary(wide.dtype, shape)
    calls = copy_strided(copies, wide, shape, copies.strides, strides)
    return calls + reduce(add, 0, filters, copies, [0])


def _has_no_nan() -> Callable[..., int]:
    @inlined
    def nans(x: Any, count: Any) -> Any:
        values = load(x, lanes_of(x.dtype), count)
        return as_word(values != values)

    def kernel(items: int, arguments: Any) -> int:
        x, size = arguments[0]
        found = 0
        for at in range(0, items * size, lanes_in(x)):
            found |= nans(after(x, at), items * size - at)
        return 0 if found else 1

    return kernel


def unless_spoilt(out: Buffer, images: int, size: int, plain: Call) -> Call:
    """One of the added zeros may have met an infinity. So any NaN is computed again, plainly."""
    check = Call((_has_no_nan,), images, (out.read(size), size), images * size / 30).or_else(
        [plain]
    )
    check.cost -= plain.cost
    return check
