"""What shape and dtype rules are made of. A rule sees specs, and None for what is dynamic."""

import itertools
from collections.abc import Sequence
from typing import Any

from ..base.dtypes import DType
from ..base.errors import DTypeError, ShapeError
from ..base.shapes import Shape, compatible, merge
from ..compiler.ir import Spec

# Sets of dtypes, as NumPy's letters for their kinds.
FLOATS, INTEGERS, REALS, NUMBERS, BOOLS, ANYTHING = "fc", "iu", "fiu", "fciu", "b", "fciubO"
_KIND_NAMES = {
    FLOATS: "floats",
    INTEGERS: "integers",
    BOOLS: "bools",
    "f": "floats",
    "biu": "bools",
}


def common_dtype(specs: Sequence[Spec], kinds: str = ANYTHING) -> DType:
    """The one dtype of these operands, which must be of the right kind."""
    dtype = specs[0].dtype
    for spec in specs:
        if spec.dtype is not dtype:
            wider = max(dtype, spec.dtype, key=lambda d: (d.is_floating, d.size))
            raise DTypeError(
                "the operands must have one dtype, and tensors are never promoted. "
                f"Cast one of them: tf.cast(x, {wider!r})"
            )
    if dtype.numpy.kind not in kinds:
        target = "tf.float32" if "f" in kinds else "tf.int32" if "i" in kinds else "tf.bool"
        wanted = _KIND_NAMES.get(kinds, "numbers")
        raise DTypeError(f"it takes {wanted}, not {dtype.name}. Cast first: tf.cast(x, {target})")
    return dtype


def broadcast(*shapes: Shape) -> Shape:
    if None in shapes:
        return None
    longest: Any = max(shapes, key=len)
    for shape in shapes:
        if shape and shape != longest[-len(shape) :]:
            break
    else:
        return longest  # the usual case: the others are its last axes
    result = []
    for sizes in itertools.zip_longest(*map(reversed, shapes), fillvalue=1):
        large = set(sizes) - {1, None}
        if len(large) > 1:
            raise ShapeError(
                "Incompatible shapes. Counted from the last axis, sizes must be equal or 1, but "
                "{} meets {}. Reshape, transpose or add an axis to one operand".format(
                    *sorted(large)
                )
            )
        result.append(large.pop() if large else None if None in sizes else 1)
    return tuple(reversed(result))


def one_axis(axis: Any, rank: int) -> int:
    """The axis, counted from the front."""
    if not isinstance(axis, int):
        raise DTypeError(f"an axis must be an integer, not {axis!r}")
    if not -rank <= axis < rank:
        raise ShapeError(f"there is no axis {axis} in a tensor of rank {rank}")
    return axis % rank


def some_axes(axes: Any, rank: int) -> list[int]:
    listed = [one_axis(axis, rank) for axis in listed_of(axes)]
    if len(set(listed)) < len(listed):
        raise ShapeError(f"the axes {listed} name one axis twice")
    return listed


def listed_of(attribute: Any) -> tuple[Any, ...]:
    return attribute if isinstance(attribute, tuple) else (attribute,)


def is_dynamic(attribute: Any) -> bool:
    return None in listed_of(attribute)


def as_sizes(shape: Any, wildcard: bool = False) -> Shape:
    """A shape attribute, checked."""
    if shape is None:
        return None
    for size in listed_of(shape):
        if size is not None and type(size) is not int:
            raise DTypeError(f"a shape is a list of integers, not {shape!r}")
        if size is not None and size < (-1 if wildcard else 0):
            raise ShapeError(f"a size cannot be negative, as in {shape}")
    return listed_of(shape)


def with_rank(spec: Spec, rank: int, what: str) -> tuple[Any, ...]:
    if spec.shape is not None and len(spec.shape) != rank:
        raise ShapeError(f"{what} must have rank {rank}, not {len(spec.shape)}")
    return spec.shape or (None,) * rank


def same_size(first: int | None, second: int | None, complaint: str) -> int | None:
    if None not in (first, second) and first != second:
        raise ShapeError(complaint.format(first, second))
    return second if first is None else first


def check_countable(count: int | None, dtype: DType) -> None:
    if count is not None and count > dtype.max:
        raise ShapeError(f"a size of {count} does not fit in {dtype.name}: ask for tf.int64")


def without_axis(sizes: tuple[Any, ...], axis: int) -> tuple[Any, ...]:
    return sizes[:axis] + sizes[axis + 1 :]


def with_axis(sizes: tuple[Any, ...], axis: int, size: int | None) -> tuple[Any, ...]:
    return (*sizes[:axis], size, *sizes[axis:])


def shared_shape(candidates: Sequence[Shape], complaint: str) -> Shape:
    merged = None
    for candidate in candidates:
        if not compatible(merged, candidate):
            raise ShapeError(complaint)
        merged = merge(merged, candidate)
    return merged
