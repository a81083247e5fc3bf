"""NumPy's functions that make arrays, and that move their values about."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import minitf as tf

from ...core.convert import as_tensor, static_now
from ...core.rules import one_axis
from ...core.tensor import Tensor
from ...ops.joining import size_along
from .arguments import at_least, flat_unless, listed, sizes_of
from .promotion import as_floats, converted, dtype_named, float_type, promoted
from .tables import described, offered


def _filled(op: Callable[..., Tensor], doc: str) -> Callable[..., Tensor]:
    return described(lambda shape, dtype=None: op(listed(shape), dtype_named(dtype)), doc)


def _filled_like(op: Callable[..., Tensor], doc: str) -> Callable[..., Tensor]:
    return described(lambda x, dtype=None: op(x, dtype and dtype_named(dtype)), doc)


array = described(lambda x, dtype=None: converted(x, dtype), "A tensor of these values.")
zeros = empty = _filled(tf.zeros, "A tensor of zeros.")
ones = _filled(tf.ones, "A tensor of ones.")
zeros_like = empty_like = _filled_like(tf.zeros_like, "Zeros in the shape of x.")
ones_like = _filled_like(tf.ones_like, "Ones in the shape of x.")
identity = described(lambda n, dtype=None: eye(n, dtype=dtype), "The n by n identity matrix.")


def full(shape: Any, fill_value: Any, dtype: Any = None) -> Tensor:
    """A tensor of one value. It is of floats unless `dtype` says otherwise."""
    return tf.broadcast_to(converted(fill_value, dtype_named(dtype)), listed(shape))


def full_like(x: Any, fill_value: Any, dtype: Any = None) -> Tensor:
    """One value, in the shape of x."""
    return full(sizes_of(x), fill_value, dtype or as_tensor(x).dtype)


def arange(start: Any, stop: Any = None, step: Any = None, dtype: Any = None) -> Tensor:
    """From `start` up to `stop`, which is left out; given one number, from 0 up to that."""
    ends = (0, start) if stop is None else (start, stop)
    return converted(tf.range(*promoted(*ends, 1 if step is None else step)), dtype)


def linspace(
    start: Any,
    stop: Any,
    num: Any = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: Any = None,
    axis: int = 0,
) -> Any:
    """`num` evenly spaced values from `start` to `stop`."""
    wide = dtype if dtype and dtype_named(dtype).is_floating else None
    start, stop = promoted(start, stop, to=lambda x: dtype_named(wide or float_type(x)))
    step = (stop - start) / converted(num - endpoint, start.dtype)
    values = tf.linspace(start, stop if endpoint else stop - step, num, axis=axis)
    values = converted(tf.floor(values) if dtype and not wide else values, dtype)
    return (values, step) if retstep else values


def logspace(
    start: Any,
    stop: Any,
    num: Any = 50,
    endpoint: bool = True,
    base: float = 10,
    dtype: Any = None,
    axis: int = 0,
) -> Tensor:
    """`base` to the powers that `linspace` gives."""
    return converted(base ** linspace(start, stop, num, endpoint, axis=axis), dtype)


def geomspace(
    start: Any, stop: Any, num: Any = 50, endpoint: bool = True, dtype: Any = None, axis: int = 0
) -> Tensor:
    """`num` values from `start` to `stop`, each the same multiple of the one before."""
    start, stop = promoted(start, stop, to=float_type)
    growth = logspace(0, tf.math.log(stop / start), num, endpoint, math.e, axis=axis)
    return converted(tf.expand_dims(start, axis) * growth, dtype)


def _offsets(rows: Any, columns: Any) -> Tensor:
    """Which diagonal each place of a matrix is on; those above the main one are positive."""
    return tf.range(rows if columns is None else columns) - tf.range(rows)[:, None]


def eye(N: Any, M: Any = None, k: int = 0, dtype: Any = None) -> Tensor:
    """An N by M matrix with ones on diagonal k."""
    return tf.cast(tf.equal(_offsets(N, M), k), dtype_named(dtype))


def tri(N: Any, M: Any = None, k: int = 0, dtype: Any = None) -> Tensor:
    """An N by M matrix with ones on diagonal k and below it."""
    return tf.cast(_offsets(N, M) <= k, dtype_named(dtype))


def tril(x: Any, k: int = 0) -> Tensor:
    """Each matrix with zeros above diagonal k."""
    return tf.where(_offsets(*sizes_of(x)[-2:]) <= k, x, tf.zeros_like(x))


def triu(x: Any, k: int = 0) -> Tensor:
    """Each matrix with zeros below diagonal k."""
    return tf.where(_offsets(*sizes_of(x)[-2:]) >= k, x, tf.zeros_like(x))


def diag(x: Any, k: int = 0) -> Tensor:
    """Diagonal k of a matrix, or a matrix with this vector on its diagonal k."""
    return diagflat(x, k) if ndim(x) == 1 else diagonal(x, k)


def diagflat(x: Any, k: int = 0) -> Tensor:
    """A matrix with all the values of x on its diagonal k."""
    return tf.linalg.diag(ravel(x), k=k)


def diagonal(x: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Tensor:
    """The diagonals of the matrices that two axes form, along a new last axis."""
    return tf.linalg.diag_part(moveaxis(x, (axis1, axis2), (-2, -1)), k=offset)


def vander(x: Any, N: int | None = None, increasing: bool = False) -> Tensor:
    """A column for each of the first N powers of a vector, the highest first."""
    x = as_tensor(x)
    powers = tf.cast(tf.range(size_along(x, 0) if N is None else N), x.dtype)
    return x[:, None] ** (powers if increasing else powers[::-1])


def _window(numpy: Callable[..., np.ndarray]) -> Callable[..., Tensor]:
    def window(x: Any) -> Tensor:
        return converted(numpy(static_now(x, "a window's length")), dtype_named(None))

    return described(window, f"The {numpy.__name__.title()} window of x points.")


bartlett, blackman = _window(np.bartlett), _window(np.blackman)
hamming, hanning = _window(np.hamming), _window(np.hanning)


def kaiser(x: Any, beta: float) -> Tensor:
    """The Kaiser window of x points, which narrows as beta grows."""
    return _window(lambda length: np.kaiser(length, beta))(x)


def meshgrid(*x: Any, indexing: str = "xy") -> list[Tensor]:
    """For vectors of coordinates, the coordinates of every point of their grid."""
    return tf.meshgrid(*x, indexing=indexing)


ndim = described(lambda x: as_tensor(x).ndim, "The number of axes.")
size = described(lambda x: math.prod(sizes_of(x)), "The number of values, perhaps as a tensor.")
ravel = described(lambda x: tf.reshape(x, [-1]), "All the values as a vector.")
get_item = described(lambda x, key: as_tensor(x)[key], "x[key].")
fliplr = described(lambda x: flip(x, 1), "x reversed along axis 1.")
flipud = described(lambda x: flip(x, 0), "x reversed along axis 0.")


def reshape(x: Any, newshape: Any) -> Tensor:
    """The same values in another shape. One size may be -1, for whatever remains."""
    return tf.reshape(x, listed(newshape))


def expand_dims(x: Any, axis: Any) -> Tensor:
    """x with new axes of size 1, at these places of the result."""
    x, axes = as_tensor(x), listed(axis)
    for place in sorted(one_axis(n, x.ndim + len(axes)) for n in axes) if len(axes) > 1 else axes:
        x = tf.expand_dims(x, place)
    return x


def squeeze(x: Any, axis: Any = None) -> Tensor:
    """x without these axes of size 1, or without all such."""
    return tf.squeeze(x, axis)


def transpose(x: Any, axes: Any = None) -> Tensor:
    """x with its axes in this order, or reversed."""
    return tf.transpose(x, axes and [one_axis(axis, len(axes)) for axis in axes])


def moveaxis(x: Any, source: Any, destination: Any) -> Tensor:
    """x with some axes moved, and the others in their order."""
    marked = np.empty(range(ndim(x)))  # each axis is as long as its number
    return tf.transpose(x, np.moveaxis(marked, source, destination).shape)


def swapaxes(x: Any, axis1: int, axis2: int) -> Tensor:
    """x with two axes exchanged."""
    return tf.transpose(x, np.empty(range(ndim(x))).swapaxes(axis1, axis2).shape)


def broadcast_to(x: Any, shape: Any) -> Tensor:
    """x repeated along its axes of size 1, and along new leading ones."""
    return tf.broadcast_to(x, listed(shape))


def tile(x: Any, repeats: Any) -> Tensor:
    """Copies of x laid side by side, so many along each of the last axes."""
    repeats = list(listed(repeats))
    return tf.tile(at_least(x, len(repeats)), [1] * (ndim(x) - len(repeats)) + repeats)


def repeat(x: Any, repeats: Any, axis: int | None = None) -> Tensor:
    """Each value, or each slice along an axis, several times in a row."""
    return tf.repeat(x, repeats, axis)


def flip(x: Any, axis: Any = None) -> Tensor:
    """x reversed along these axes, or along all."""
    return tf.reverse(x, list(range(ndim(x))) if axis is None else listed(axis))


def rot90(array: Any, k: int = 1, axes: Sequence[int] = (0, 1)) -> Tensor:
    """The array turned by k right angles, from the first of two axes towards the second."""
    for _ in range(k % 4):
        array = swapaxes(flip(array, axes[1]), *axes)
    return as_tensor(array)


def roll(x: Any, shift: Any, axis: Any = None) -> Tensor:
    """x shifted along an axis; what leaves at the end comes in at the start."""
    values, along = flat_unless(x, axis)
    return tf.reshape(tf.roll(values, shift, along), sizes_of(x))


def pad(x: Any, pad_width: Any, mode: str = "constant", constant_values: Any = None) -> Tensor:
    """x with (before, after) more values along each axis: constant, reflect or symmetric."""
    if constant_values is not None and mode != "constant":
        raise ValueError(f"constant_values goes only with mode='constant', not with {mode!r}")
    x = as_tensor(x)
    widths = tf.broadcast_to(pad_width, [x.ndim, 2])
    fill = 0 if constant_values is None else constant_values
    return tf.pad(x, widths, mode.upper(), converted(fill, x.dtype))


def concatenate(xs: Any, axis: int | None = 0) -> Tensor:
    """The tensors joined along an axis that they have."""
    return tf.concat(promoted(*(map(ravel, xs) if axis is None else xs)), axis or 0)


def append(x1: Any, x2: Any, axis: int | None = None) -> Tensor:
    """x2 joined to the end of x1. With no axis, both are flattened first."""
    return concatenate([x1, x2], axis)


def stack(x: Any, axis: int = 0) -> Tensor:
    """The tensors joined along a new axis."""
    return tf.stack(promoted(*x), axis)


def hstack(xs: Any) -> Tensor:
    """The tensors joined along axis 1, or vectors end to end."""
    return concatenate([at_least(x, 1) for x in xs], int(ndim(xs[0]) > 1))


def vstack(xs: Any) -> Tensor:
    """The tensors joined along axis 0; a vector counts as a row."""
    return concatenate([at_least(x, 2) for x in xs])


def dstack(xs: Any) -> Tensor:
    """The tensors joined along axis 2; a matrix counts as one channel."""
    return concatenate([at_least(x, 2)[..., None] if ndim(x) < 3 else x for x in xs], 2)


def column_stack(xs: Any) -> Tensor:
    """The tensors joined along axis 1; a vector counts as a column."""
    return concatenate([reshape(x, [-1, 1]) if ndim(x) < 2 else x for x in xs], 1)


def split(x: Any, indices_or_sections: Any, axis: int = 0) -> list[Tensor]:
    """x cut into so many equal parts, or cut at these indices."""
    x, cuts = as_tensor(x), indices_or_sections
    if isinstance(cuts, int | np.integer):
        return tf.split(x, int(cuts), axis)
    before, cuts = (slice(None),) * one_axis(axis, x.ndim), [None, *cuts, None]
    return [x[(*before, slice(*ends))] for ends in zip(cuts, cuts[1:])]


def array_split(x: Any, indices_or_sections: int, axis: int = 0) -> list[Tensor]:
    """x cut into so many parts, of which the first may be longer by one."""
    length, longer = divmod(size_along(as_tensor(x), axis), indices_or_sections)
    return tf.split(x, [length + (n < longer) for n in range(indices_or_sections)], axis)


def _split_along(axis: int, doc: str) -> Callable[..., list[Tensor]]:
    def cut(x: Any, indices_or_sections: Any) -> list[Tensor]:
        return split(x, indices_or_sections, 0 if (axis, ndim(x)) == (1, 1) else axis)

    return described(cut, doc)


vsplit, dsplit = _split_along(0, "`split` along axis 0."), _split_along(2, "`split` along axis 2.")
hsplit = _split_along(1, "`split` along axis 1, or along a vector.")


def _from_the_start(indices: Any, x: Tensor, axis: int) -> Tensor:
    indices = as_tensor(indices)
    indices = indices if indices.dtype is tf.int64 else tf.cast(indices, tf.int32)
    return tf.where(indices < 0, indices + converted(size_along(x, axis), indices.dtype), indices)


def take(x: Any, indices: Any, axis: int | None = None) -> Tensor:
    """The slices along an axis that have these indices; negative ones count from the end."""
    x, axis = flat_unless(x, axis)
    return tf.gather(x, _from_the_start(indices, x, axis), axis=axis)


def take_along_axis(x: Any, indices: Any, axis: int | None = None) -> Tensor:
    """From each line of x along an axis, the values that the same line of `indices` picks."""
    (x, along), (indices, _) = flat_unless(x, axis), flat_unless(indices, axis)
    x, indices = moveaxis(x, along, -1), moveaxis(_from_the_start(indices, x, along), along, -1)
    # A number for each line, which broadcasts against the indices as the lines themselves do.
    *lines, length = sizes_of(x)
    starts = tf.reshape(tf.range(math.prod(lines)), [*lines, 1])
    inside = (indices >= 0) & (indices < converted(length, indices.dtype))
    places = tf.where(inside, tf.cast(starts * length, indices.dtype) + indices, -1)
    return moveaxis(tf.gather(ravel(x), places), -1, along)


def unravel_index(indices: Any, shape: Any) -> tuple[Tensor, ...]:
    """For indices into a flattened tensor of this shape, their index along each axis."""
    rows = tf.unstack(tf.unravel_index(ravel(indices), shape), len(shape))
    return tuple(tf.reshape(row, sizes_of(indices)) for row in rows)


def extract_sequences(x: Any, sequence_length: int, sequence_stride: int) -> Tensor:
    """Windows of the last axis: (..., n) becomes (..., windows, sequence_length)."""
    return tf.signal.frame(x, sequence_length, sequence_stride)


def diff(a: Any, n: int = 1, axis: int = -1) -> Tensor:
    """The differences between neighbours along an axis, taken n times."""
    a = moveaxis(a, axis, -1)
    for _ in range(n):
        a = (tf.not_equal if a.dtype.is_bool else tf.subtract)(a[..., 1:], a[..., :-1])
    return moveaxis(a, -1, axis)


def trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: int = -1) -> Tensor:
    """The area under y, whose points are at x, or else `dx` apart."""
    y = moveaxis(as_floats(y), axis, -1)
    widths = dx if x is None else diff(x if ndim(x) == 1 else moveaxis(x, axis, -1))
    return tf.reduce_sum(converted(widths, y.dtype) * (y[..., 1:] + y[..., :-1]), -1) / 2


__all__ = offered(globals())
