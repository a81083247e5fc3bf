"""`x[...]`: integers, slices, `...` and new axes, whose numbers may be tensors.

An index is two attributes. Its *pattern* is its form, with a mark for each number, and its
*bounds* are the numbers, which may be late.
"""

import functools
import operator
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..base.dtypes import int64
from ..base.errors import ShapeError
from ..compiler.ir import Op, Spec
from ..core import rules
from ..core.apply import apply, per_input
from ..core.convert import as_tensor, is_tensor, shape_of, static
from ..core.tensor import Tensor
from ..kernels.copy import copy_strided, fill
from ..kernels.runtime.calls import Buffer, constant
from .logic import cast

# A pattern's parts: these, None, `...`, or for a slice three bools that say which numbers it has.
INDEX = "index"
LATE = slice(None, None, 0)  # a slice whose numbers are not known yet


def parse(key: Any) -> dict[str, Any]:
    """The attributes for what stood between the brackets."""
    if type(key) is int:
        return {"pattern": (INDEX,), "bounds": (key,)}
    pattern: list[Any] = []
    numbers = []
    for part in key if isinstance(key, tuple | list) else [key]:
        if isinstance(part, slice):
            ends = part.start, part.stop, part.step
            pattern.append(tuple(end is not None for end in ends))
            numbers += [_number(end) for end in ends if end is not None]
        elif part is None or part is Ellipsis:
            pattern.append(part)
        else:
            pattern.append(INDEX)
            numbers.append(_number(part))
    if all(type(number) is int for number in numbers):
        return {"pattern": tuple(pattern), "bounds": tuple(numbers)}
    wide = [cast(number, int64) if is_tensor(number) else number for number in numbers]
    return {"pattern": tuple(pattern), "bounds": static(wide)}


def _number(part: Any) -> Any:
    if type(part) is int:
        return part
    if is_tensor(part) and part.dtype.is_integer and not part.spec.shape:
        return static(part)
    if is_tensor(part) or not hasattr(part, "__index__") or np.ndim(part):
        raise TypeError(
            f"Only integers, slices, `...`, tf.newaxis and scalar integer tensors are indices, "
            f"not {part!r:.60}. To pick several rows, use tf.gather."
        )
    return operator.index(part)


def as_key(pattern: tuple[Any, ...], bounds: Any) -> tuple[Any, ...]:
    """The index again, as NumPy takes it."""
    numbers = iter(bounds or [None] * 3 * len(pattern))

    def part(mark: Any) -> Any:
        if not isinstance(mark, tuple):
            return (next(numbers),) if mark == INDEX else mark
        ends = [next(numbers) if present else None for present in mark]
        if ends[2] == 0:
            raise ShapeError("a slice's step cannot be zero")
        return (
            LATE
            if any(end is None and present for end, present in zip(ends, mark))
            else slice(*ends)
        )

    return tuple(map(part, pattern))


def _along_axes(shape: tuple[Any, ...], pattern: Any, bounds: Any) -> Iterator[tuple[Any, ...]]:
    """For each part of the index: the input's axis, the start, the step and the result's size.

    The axis is None for a new one, and the size is INDEX where an axis is dropped.
    """
    key = list(as_key(pattern, bounds))
    spare = len(shape) - sum(part is not None and part is not Ellipsis for part in key)
    if spare < 0 or pattern.count(Ellipsis) > 1:
        raise ShapeError(f"the index has too many parts for a tensor of rank {len(shape)}")
    at = pattern.index(Ellipsis) if Ellipsis in pattern else len(key)
    key[at : at + 1] = [slice(None)] * spare
    axes = iter(enumerate(shape))
    for part in key:
        axis, size = (None, 1) if part is None else next(axes)
        if isinstance(part, tuple):
            if None not in (part[0], size) and not -size <= part[0] < size:
                raise ShapeError(f"slice index {part[0]} of dimension {axis} is out of bounds")
            yield axis, part[0] % size if size and part[0] else 0, 0, INDEX
        elif part is LATE or size is None:
            yield axis, 0, 1, None
        else:
            picked = range(size)[part or slice(None)]
            yield axis, picked.start, picked.step, len(picked)


def _sliced(x: Spec, pattern: Any, bounds: Any) -> Spec:
    if x.shape is None:
        return x
    sizes = [size for *_, size in _along_axes(x.shape, pattern, bounds)]
    return Spec(x.dtype, tuple(size for size in sizes if size != INDEX))


@functools.lru_cache(maxsize=1024)
def numpy_key(pattern: Any, bounds: Any) -> tuple[Any, ...]:
    key = tuple(part[0] if isinstance(part, tuple) else part for part in as_key(pattern, bounds))
    return key if Ellipsis in pattern else (*key, ...)  # so that the result is always an array


def window(whole: Buffer, pattern: Any, bounds: Any) -> tuple[Buffer, list[int]]:
    """Where a slice starts in the whole, and its strides there."""
    start, strides = 0, []
    for axis, first, step, size in _along_axes(whole.shape, pattern, bounds):
        stride = 0 if axis is None else whole.strides[axis]
        start += first * stride
        strides += [] if size == INDEX else [step * stride]
    return whole.view((), start), strides


def _lower_slice(out: Buffer, x: Buffer, pattern: Any, bounds: Any) -> Any:
    corner, strides = window(x, pattern, bounds)
    if all(size == 1 or a == b for size, a, b in zip(out.shape, strides, out.strides)):
        return corner.view(out.shape)
    return copy_strided(out, corner, out.shape, out.strides, strides)


SLICE = Op(
    "StridedSlice",
    infer=_sliced,
    python=lambda x, **index: x[numpy_key(**index)],
    lower=_lower_slice,
    gradient=per_input(lambda g, y, x, **index: apply(EMBED, g, shape=shape_of(x), **index)),
    moves_values=True,
)


def _embedded(part: Spec, shape: Any, pattern: Any, bounds: Any) -> Spec:
    whole = Spec(part.dtype, rules.as_sizes(shape))
    hole = _sliced(whole, pattern, bounds)
    if hole.known and part.known and hole is not part:
        raise ShapeError(f"it does not fit a slice of shape {hole.shape}")
    return whole


def _embed(part: np.ndarray, shape: Any, **index: Any) -> np.ndarray:
    whole = np.full(shape, b"" if part.dtype == object else 0, part.dtype)
    whole[numpy_key(**index)] = part
    return whole


def _lower_embed(out: Buffer, part: Buffer, shape: Any, **index: Any) -> Any:
    corner, strides = window(out, **index)
    zeros = fill(out, constant(0, out.dtype))
    return zeros + copy_strided(corner, part, part.shape, strides, part.strides)


# The inverse of a slice, and so its gradient: the part in its place, among zeros.
EMBED: Op = Op(
    "StridedSliceGrad",
    infer=_embedded,
    python=_embed,
    lower=_lower_embed,
    gradient=per_input(lambda g, y, part, shape, **index: apply(SLICE, g, **index)),
)


def getitem(x: Any, key: Any) -> Tensor:
    return apply(SLICE, as_tensor(x), **parse(key), name="strided_slice")
