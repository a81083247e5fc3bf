"""`x[...]`: integers, slices, `...` and new axes, whose numbers may be tensors.

An index is two attributes. Its *pattern* is its form, with a mark for each number, and its
*bounds* are the numbers. Where number k is a tensor, the bounds have None and the tensor is a
further, dynamic attribute `nk`. Planning adds `lengthk` for a slice whose first number is the kth.
"""

import functools
import operator
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..base.dtypes import int64
from ..base.errors import ShapeError
from ..base.shapes import Shape, compatible
from ..compiler.errors import Complaint
from ..compiler.ir import MAX_ELEMENTS, Node, Op, Spec, Value
from ..compiler.passes import Rewriter
from ..core import rules
from ..core.apply import apply, per_input
from ..core.convert import Convertible, as_tensor, is_tensor, static
from ..core.primitives import shape_of
from ..core.tensor import Tensor
from ..kernels.copy import copy_strided, fill
from ..kernels.elementwise import broadcast_strides, elementwise
from ..kernels.functions import maximum, minimum
from ..kernels.index import check_range
from ..kernels.runtime.calls import Buffer, Call, constant, temporary
from ..kernels.runtime.lanes import INT64, Vector, where
from .logic import cast, select

# A pattern's parts: this, None, `...`, or for a slice three bools that say which numbers it has.
INDEX = "index"
OUT_OF_BOUNDS = "slice index {{}} of dimension {} is out of bounds"

Pattern = tuple[Any, ...]
Bounds = tuple[int | None, ...]


def parse(key: object) -> dict[str, Any]:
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
    bounds = tuple(number if type(number) is int else None for number in numbers)
    dynamic = {f"n{k}": number for k, number in enumerate(numbers) if type(number) is not int}
    return {"pattern": tuple(pattern), "bounds": bounds, **dynamic}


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


class _Part(NamedTuple):
    """A part of an index. A number is an int, or whatever stands for it while it is dynamic."""

    mark: Any
    position: int  # of its first number
    numbers: Sequence[Any]  # the index, or those of the start, stop and step that are present

    def ends(self, *absent: Any) -> list[Any]:
        given = iter(self.numbers)
        return [next(given) if present else x for present, x in zip(self.mark, absent)]


def _parts(pattern: Pattern, bounds: Bounds, dynamic: dict[str, Any]) -> Iterator[_Part]:
    numbers = [dynamic.get(f"n{k}", x) for k, x in enumerate(bounds)] if dynamic else bounds
    position = 0
    for mark in pattern:
        count = sum(mark) if isinstance(mark, tuple) else mark == INDEX
        yield _Part(mark, position, numbers[position : position + count])
        position += count


class _Axis(NamedTuple):
    """What a part of an index picks."""

    part: _Part
    axis: int | None  # of the input; None for a new one
    start: Any
    step: Any
    length: Any  # INDEX if the axis is dropped


def _axes(
    shape: Sequence[Any], pattern: Pattern, bounds: Bounds, **dynamic: Any
) -> Iterator[_Axis]:
    parts = list(_parts(pattern, bounds, dynamic))
    spare = len(shape) - sum(mark is not None and mark is not Ellipsis for mark in pattern)
    if spare < 0 or pattern.count(Ellipsis) > 1:
        raise ShapeError(f"the index has too many parts for a tensor of rank {len(shape)}")
    at = pattern.index(Ellipsis) if Ellipsis in pattern else len(parts)
    parts[at : at + 1] = [_Part((False,) * 3, -1, ())] * spare
    axes = iter(enumerate(shape))
    for part in parts:
        axis, size = (None, 1) if part.mark is None else next(axes)
        length = dynamic.get(f"length{part.position}") if part.numbers else None
        is_static = size is not None and all(type(number) is int for number in part.numbers)
        if part.mark is None:
            yield _Axis(part, None, 0, 0, 1)
        elif part.mark == INDEX:
            (index,) = part.numbers
            if is_static and not -size <= index < size:
                raise ShapeError(OUT_OF_BOUNDS.format(axis).format(index))
            yield _Axis(part, axis, index % size if is_static else index, 0, INDEX)
        elif (step := part.ends(0, 0, 1)[2]) == 0:
            raise ShapeError("a slice's step cannot be zero")
        elif is_static:
            picked = range(size)[slice(*part.ends(None, None, None))]
            if type(length) is int and length != len(picked):
                raise ShapeError(f"{length} entries from there on are beyond dimension {axis}")
            yield _Axis(part, axis, picked.start, picked.step, len(picked))
        else:
            yield _Axis(part, axis, part.ends(0, 0, 1)[0], step, length)


def _sliced(x: Spec, **index: Any) -> Spec:
    if x.shape is None:
        return x
    return Spec(x.dtype, tuple(a.length for a in _axes(x.shape, **index) if a.length != INDEX))


@functools.lru_cache(maxsize=1024)
def numpy_key(pattern: Pattern, bounds: Bounds, **dynamic: int) -> tuple[Any, ...]:
    """The index again, as NumPy takes it."""
    key = [
        slice(*part.ends(None, None, None))
        if isinstance(part.mark, tuple)
        else (*part.numbers, part.mark)[0]
        for part in _parts(pattern, bounds, dynamic)
    ]
    return (*key,) if Ellipsis in pattern else (*key, ...)  # so that the result is always an array


def _wrapped(index: Vector, size: Vector) -> Vector:
    index = index.astype(INT64)
    return where((index < 0) & (index >= -size), index + size, index)


def _clipped(end: Vector, size: Vector) -> Vector:
    return minimum(maximum(_wrapped(end, size), 0), size)


def _window(
    whole: Buffer, hole: Sequence[int], **index: Any
) -> tuple[Buffer, list[int], list[Call]] | None:
    """Where a slice of that shape starts in the whole, its strides there, and the calls that find
    and check a start that is dynamic."""
    corner = whole.view(())
    strides: list[int] = []
    calls: list[Call] = []
    for part, axis, start, step, length in _axes(whole.shape, **index):
        stride = 0 if axis is None else whole.strides[axis]
        if any(type(number) is not int for number in part.numbers):
            if length != INDEX and (type(step) is not int or step < 0):
                return None
            size = whole.shape[axis or 0]
            reach = 0 if length == INDEX else (hole[len(strides)] - 1) * step
            given = constant(start, INT64) if type(start) is int else start
            found = temporary(INT64, ())
            formula = _wrapped if length == INDEX else _clipped
            calls += elementwise(formula, [found], [given, constant(size, INT64)])
            complaint = Complaint(ShapeError, OUT_OF_BOUNDS.format(axis))
            calls += check_range(found, size - reach, complaint)
            corner = corner.shifted(found, stride)
        else:
            corner = corner.view((), start * stride)
        strides += [] if length == INDEX else [step * stride]
    return corner, strides, calls


def _is_contiguous(part: Buffer, strides: Sequence[int]) -> bool:
    return all(size == 1 or a == b for size, a, b in zip(part.shape, strides, part.strides))


def _lower_slice(out: Buffer, x: Buffer, **index: Any) -> Any:
    if (window := _window(x, out.shape, **index)) is None:
        return None
    corner, strides, calls = window
    if _is_contiguous(out, strides):
        return corner.view(out.shape), calls
    return calls + copy_strided(out, corner, out.shape, out.strides, strides)


def _length(start: Vector, stop: Vector, size: Vector, step: Vector) -> Vector:
    return maximum(_clipped(stop, size) - _clipped(start, size) + step - 1, 0) / step


_LENGTH = Op(
    "SliceLength",
    infer=lambda *numbers: Spec(int64, ()),
    python=lambda start, stop, size, step: len(range(size)[start:stop:step]),
    lower=lambda out, *numbers: elementwise(_length, [out], numbers),
    is_steady=True,
)


def _with_lengths(node: Node, rewriter: Rewriter) -> Sequence[Value] | None:
    """Give the length of `x[i : i + n]` a node, so that a loop can be planned for its value."""
    (x,) = node.inputs
    if node.outputs[0].spec.known or not x.spec.known:
        return None
    attrs = dict(node.attrs)
    for part, axis, _, step, length in _axes(x.spec.shape, **node.attrs):
        if length is None and type(step) is int and step > 0:
            size = x.spec.shape[axis]
            numbers = [
                n if isinstance(n, Value) else Value(Spec(int64, ()), np.array(n, np.int64))
                for n in (*part.ends(0, size), size, step)
            ]
            attrs[f"length{part.position}"] = rewriter(_LENGTH, *numbers)
    return rewriter.keep(SLICE, node.inputs, attrs)


SLICE: Op = Op(
    "StridedSlice",
    infer=_sliced,
    python=lambda x, **index: x[numpy_key(**index)],
    lower=_lower_slice,
    gradient=per_input(lambda g, y, x, **index: apply(EMBED, g, shape=shape_of(x), **index)),
    specialise=_with_lengths,
    moves_values=True,
    lowers_dynamic=True,
)


def write_slice(whole: Buffer, value: Buffer, hole: Sequence[Any], **index: Any) -> Any:
    """The calls that write a value, which may broadcast, to a slice of the shape `hole`."""
    if None in hole or 0 in hole:
        return None if None in hole else []
    if (window := _window(whole, hole, **index)) is None:
        return None
    corner, strides, calls = window
    return calls + copy_strided(corner, value, hole, strides, broadcast_strides(value, hole))


def _embedded(part: Spec, shape: Shape, **index: Any) -> Spec:
    whole = Spec(part.dtype, rules.as_sizes(shape))
    hole = _sliced(whole, **index)
    if part.known and not compatible(hole.shape, part.shape):
        raise ShapeError(f"it does not fit a slice of shape {hole.shape}")
    return whole


def _embed(part: np.ndarray, shape: Sequence[int], **index: Any) -> np.ndarray:
    whole = np.full(shape, b"" if part.dtype == object else 0, part.dtype)
    whole[numpy_key(**index)] = part
    return whole


def _lower_embed(out: Buffer, part: Buffer, shape: Shape, **index: Any) -> Any:
    calls = write_slice(out, part, part.shape, **index)
    return None if calls is None else fill(out, constant(0, out.dtype)) + calls


def _slice_of_gradient(
    g: Tensor, y: Tensor, *inputs: Tensor, shape: object = None, **index: Any
) -> Any:
    return apply(SLICE, g, **index)


# The inverse of a slice, and so its gradient: the part in its place, among zeros.
EMBED: Op = Op(
    "StridedSliceGrad",
    infer=_embedded,
    python=_embed,
    lower=_lower_embed,
    gradient=per_input(_slice_of_gradient),
    lowers_dynamic=True,
)


def _add_to_slice(whole: np.ndarray, part: np.ndarray, **index: Any) -> np.ndarray:
    total = whole.copy()
    total[numpy_key(**index)] += part
    return total


def _lower_add_to_slice(whole: Buffer, _: Buffer, part: Buffer, **index: Any) -> Any:
    if not part.size or (window := _window(whole, part.shape, **index)) is None:
        return None if part.size else []
    corner, strides, calls = window
    if _is_contiguous(part, strides):
        there = corner.view(part.shape)
        return calls + elementwise(operator.add, [there], [there, part])
    total = temporary(part.dtype, part.shape)
    calls += copy_strided(total, corner, part.shape, part.strides, strides)
    calls += elementwise(operator.add, [total], [total, part])
    return calls + copy_strided(corner, total, part.shape, strides, part.strides)


# `whole + EMBED(part)` at the cost of the part: how a loop sums the gradients of `x[i]`.
ADD_TO_SLICE = Op(
    "StridedSliceAdd",
    infer=lambda whole, part, **index: _embedded(part, whole.shape, **index),
    python=_add_to_slice,
    lower=_lower_add_to_slice,
    gradient=per_input(lambda g, *_, **index: g, _slice_of_gradient),
    in_place=True,
    lowers_dynamic=True,
)


def getitem(x: Convertible, key: object) -> Tensor:
    return apply(SLICE, as_tensor(x), **parse(key), name="strided_slice")


def block(x: Tensor, axis: int, start: Tensor, size: int) -> Tensor:
    """`size` entries along an axis, which must all exist: so its shape is known."""
    start = cast(start, int64)
    start = select(start < 0, MAX_ELEMENTS, start)
    index = parse((*[slice(None)] * axis, slice(start, start + size)))
    return apply(SLICE, x, **index, length0=size)
