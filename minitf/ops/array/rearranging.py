"""Rearranging tensors. All are made of slices, joins and gathers, and so need no gradient rules."""

import builtins
from typing import Any

from ...base import dtypes
from ...base.errors import ShapeError
from ...base.nest import Composite
from ...base.shapes import TensorShape, as_shape
from ...core import rules
from ...core.apply import apply
from ...core.convert import alike, as_tensor, is_tensor, static, static_now
from ...core.tensor import Tensor
from .. import creation, slicing
from ..arithmetic import maximum
from ..gathering import gather
from ..joining import concat, size_along
from ..logic import cast, equal, select
from ..reductions import reduce_max
from ..shape import broadcast_to, expand_dims, identity, named, reshape, shape
from ..size_arithmetic import (
    Size,
    along,
    axis_of,
    integer_list,
    integers,
    of_rank,
    permuted,
    sizes_of,
)


def _is(size: Size, number: int) -> bool:
    return type(size) is int and size == number


def _with_size(x: Tensor, axis: int, size: Size) -> list[Size]:
    sizes = sizes_of(x, "Pad")
    sizes[axis] = size
    return sizes


def exactly(x: Tensor, axis: int, start: Size, size: Size, user: str) -> Tensor:
    """`size` entries along an axis. Unlike a slice, it refuses to reach beyond the ends."""
    length = size_along(x, axis)
    if all(type(number) is int for number in (start, size, length)):
        if not 0 <= start <= start + size <= length:
            raise ShapeError(
                f"{user}: axis {axis} has size {length}, so no {size} entries from {start} on"
            )
        return x if size == length else x[along(axis, builtins.slice(start, start + size))]
    if type(size) is int and size > 0 and x.ndim is not None:
        return slicing.block(x, axis % x.ndim, as_tensor(start), size)
    return gather(x, creation.range(size) + start, axis=axis)


def slice(input_: Any, begin: Any, size: Any, name: str | None = None) -> Tensor:
    """The block that starts at `begin` and has `size`, where -1 means all the rest of an axis."""
    starts = integer_list(begin, "Slice: begin", as_tensor(input_).ndim)
    x = of_rank(input_, len(starts), "Slice: the input")
    for axis, (start, count) in enumerate(zip(starts, integer_list(size, "Slice: size", x.ndim))):
        if _is(start, 0) and _is(count, -1):
            continue
        rest = size_along(x, axis) - start
        if is_tensor(count):
            count = select(equal(count, -1), rest, count)
        x = exactly(x, axis, start, rest if _is(count, -1) else count, "Slice")
    return identity(x, name or "Slice")


def strided_slice(
    input_: Any,
    begin: Any,
    end: Any,
    strides: Any = None,
    begin_mask: int = 0,
    end_mask: int = 0,
    ellipsis_mask: int = 0,
    new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
    name: str | None = None,
) -> Tensor:
    """`input_[...]`, with bit i of each mask saying what form part i of the index has."""
    starts = integer_list(begin, "begin")
    stops = integer_list(end, "end", len(starts))
    steps = integer_list([1] * len(starts) if strides is None else strides, "strides", len(starts))

    def part(i: int) -> Any:
        if ellipsis_mask >> i & 1:
            return ...
        if new_axis_mask >> i & 1:
            return None
        if shrink_axis_mask >> i & 1:
            return starts[i]
        start = None if begin_mask >> i & 1 else starts[i]
        return builtins.slice(start, None if end_mask >> i & 1 else stops[i], steps[i])

    return named(slicing.getitem(input_, tuple(map(part, range(len(starts))))), name)


def reverse(tensor: Any, axis: Any, name: str | None = None) -> Tensor:
    """The tensor back to front along each axis in the list."""
    x, axes = as_tensor(tensor), static_now(axis, "an axis")
    if not isinstance(axes, tuple):
        raise ShapeError(f"reverse takes a list of axes, such as [{axes}]")
    for each in axes if x.ndim is None else rules.some_axes(axes, x.ndim):
        x = x[along(each, builtins.slice(None, None, -1))]
    return named(x, name)


def pad(
    tensor: Any,
    paddings: Any,
    mode: str = "CONSTANT",
    constant_values: Any = 0,
    name: str | None = None,
) -> Tensor:
    """The tensor with a border: `paddings` has a [before, after] pair for each axis. "REFLECT"
    mirrors the values beside the edge, and "SYMMETRIC" the edge too."""
    margins = integers(paddings, "Pad: paddings")
    if not isinstance(margins, list):
        raise ShapeError("Pad: paddings must have a [before, after] pair for each axis")
    margins = [integer_list(margin, "Pad: each of the paddings", 2) for margin in margins]
    x = of_rank(tensor, len(margins), f"Pad: with {len(margins)} paddings, the tensor")
    if any(type(width) is int and width < 0 for margin in margins for width in margin):
        raise ShapeError(f"Pad: paddings cannot be negative, as in {margins}")
    if mode.upper() not in ("CONSTANT", "REFLECT", "SYMMETRIC"):
        raise ValueError(f'mode must be "CONSTANT", "REFLECT" or "SYMMETRIC", not {mode!r}')
    is_zero = type(constant_values) in (int, float) and constant_values == 0
    if mode.upper() == "CONSTANT" and is_zero:
        return _among_zeros(x, margins, name or "Pad")
    for axis, (before, after) in enumerate(margins):
        if _is(before, 0) and _is(after, 0):
            continue
        if mode.upper() == "CONSTANT":
            value = as_tensor(constant_values, x.dtype)
            sides = [creation.fill(_with_size(x, axis, n), value) for n in (before, after)]
        else:
            edge = int(mode.upper() == "REFLECT")  # which is not repeated
            starts = edge, size_along(x, axis) - edge - after
            parts = [exactly(x, axis, at, n, "Pad") for at, n in zip(starts, (before, after))]
            sides = [reverse(part, [axis]) for part in parts]
        x = concat([sides[0], x, sides[1]], axis)
    return named(x, name)


def _among_zeros(x: Tensor, margins: list[list[Size]], name: str) -> Tensor:
    sizes = sizes_of(x, "Pad")
    hole = tuple(builtins.slice(before, before + n) for n, (before, _) in zip(sizes, margins))
    whole = static([before + n + after for n, (before, after) in zip(sizes, margins)])
    return apply(slicing.EMBED, x, shape=whole, **slicing.parse(hole), name=name)


def tile(input: Any, multiples: Any, name: str | None = None) -> Tensor:
    """The whole tensor, repeated `multiples[i]` times along each axis i."""
    if isinstance(input, Composite):
        return input._apply(tile, [input], {"multiples": multiples})
    times = integer_list(multiples, "Tile: multiples", as_tensor(input).ndim)
    x = of_rank(input, len(times), "Tile: the input")
    sizes = sizes_of(x, "Tile")
    # Each axis gets a new one before it, is broadcast along that, and is merged with it.
    spaced = expand_dims(x, list(range(0, 2 * len(times), 2))) if times else x
    copies = broadcast_to(spaced, [size for both in zip(times, sizes) for size in both])
    return reshape(copies, [n * size for n, size in zip(times, sizes)], name or "Tile")


def roll(input: Any, shift: Any, axis: Any, name: str | None = None) -> Tensor:
    """The values moved `shift` places along `axis`. Those that fall off come back at the start."""
    x, shifts = as_tensor(input), integers(shift, "Roll: shift")
    shifts = shifts if isinstance(shifts, list) else [shifts]
    axes = rules.listed_of(static_now(axis, "an axis"))
    if len(shifts) != len(axes):
        raise ShapeError(f"Roll: there are {len(shifts)} shifts for {len(axes)} axes")
    for steps, each in zip(shifts, axes):
        length = size_along(x, each)
        sources = (creation.range(length) - steps) % maximum(length, 1)
        x = gather(x, sources, axis=each)
    return named(x, name)


def reverse_sequence(
    input: Any, seq_lengths: Any, seq_axis: int, batch_axis: int | None = None, name: Any = None
) -> Tensor:
    """Reverse the first `seq_lengths[i]` steps of each sequence i, and leave its padding."""
    x = as_tensor(input)
    first = [axis_of(x, axis, "ReverseSequence") for axis in (batch_axis or 0, seq_axis)]
    if first[0] == first[1]:
        raise ShapeError(f"ReverseSequence: seq_axis and batch_axis are both {first[0]}")
    order = first + [axis for axis in range(x.ndim) if axis not in first]
    lengths = cast(of_rank(seq_lengths, 1, "seq_lengths"), dtypes.int32)[:, None]
    steps = creation.range(size_along(x, seq_axis))
    sources = select(steps < lengths, lengths - 1 - steps, steps)
    sources = select(lengths < 0, lengths, sources)  # for gather to refuse
    turned = gather(permuted(x, order), sources, batch_dims=1)
    return named(permuted(turned, [order.index(axis) for axis in range(x.ndim)]), name)


def sequence_mask(
    lengths: Any, maxlen: Any = None, dtype: Any = dtypes.bool, name: str | None = None
) -> Tensor:
    """For each length, a row of `maxlen` that is true in its first so many places."""
    lengths = as_tensor(lengths)
    maxlen = maximum(reduce_max(lengths), 0) if maxlen is None else as_tensor(maxlen)
    steps = creation.range(maxlen)
    return named(cast(steps < cast(expand_dims(lengths, -1), steps.dtype), dtype), name)


def meshgrid(*args: Any, indexing: str = "xy", name: str | None = None) -> list[Tensor]:
    """For n vectors, the n coordinates of each point of their grid. "xy" swaps the first two axes,
    as plots want; "ij" does not."""
    if indexing not in ("xy", "ij"):
        raise ValueError(f'indexing must be "xy" or "ij", not {indexing!r}')
    vectors, axes = [reshape(x, [-1]) for x in args], list(range(len(args)))
    if indexing == "xy":
        axes[:2] = reversed(axes[:2])
    sizes = [size_along(vectors[axis], 0) for axis in axes]
    return [
        broadcast_to(reshape(x, [n if i == axis else 1 for i, n in enumerate(sizes)]), sizes, name)
        for x, axis in zip(vectors, axes)
    ]


def linspace(start: Any, stop: Any, num: Any, name: str | None = None, axis: int = 0) -> Tensor:
    """`num` evenly spaced values from `start` to `stop`, both included."""
    start, stop = alike(start, stop)
    if start.dtype.is_integer:
        start, stop = cast(start, dtypes.float64), cast(stop, dtypes.float64)
    count, span = integers(num, "linspace: num"), expand_dims(stop - start, axis)
    start, stop = (expand_dims(broadcast_to(x, shape(stop - start)), axis) for x in (start, stop))
    later_axes = span.ndim - 1 - axis_of(span, axis, "linspace")
    steps = creation.range(count)[(...,) + (None,) * later_axes]
    last = maximum(count - 1, 1)
    points = start + span / cast(last, span.dtype) * cast(steps, span.dtype)
    return select(equal(steps, last), stop, points, name)  # so that it ends on `stop` exactly


def broadcast_dynamic_shape(shape_x: Any, shape_y: Any) -> Tensor:
    """The shape to which two shapes broadcast, all three as tensors."""
    return shape(creation.zeros(shape_x, dtypes.bool) & creation.zeros(shape_y, dtypes.bool))


def shape_n(input: Any, out_type: Any = None, name: str | None = None) -> list[Tensor]:
    """The shape of each tensor in a list."""
    return [shape(x, out_type, name) for x in input]


def identity_n(input: Any, name: str | None = None) -> list[Tensor]:
    """`identity` of each tensor in a list."""
    return [identity(x, name) for x in input]


def broadcast_static_shape(shape_x: Any, shape_y: Any) -> TensorShape:
    """The TensorShape to which two TensorShapes broadcast."""
    return TensorShape(rules.broadcast(as_shape(shape_x), as_shape(shape_y)))
