"""Ops on lists of tensors, which TensorArrays are made of, and a loop's gradient keeps values in.

A list's gradient is a list too. Its length means nothing: a place that it lacks has zeros.
Where planning finds that a list's rows are all alike, these ops work on one buffer, in place.
"""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..base import dtypes
from ..base.dtypes import DType
from ..base.errors import InvalidArgumentError, OutOfRangeError
from ..base.shapes import Shape, compatible
from ..compiler.errors import Complaint
from ..compiler.ir import VARIANT, ListSpec, Node, Op, Spec, Value, either
from ..compiler.lists import TensorList, boxed
from ..compiler.passes import Rewriter
from ..core.apply import apply, per_input
from ..core.convert import as_tensor, static
from ..core.primitives import filled_like, shape_of
from ..core.tensor import Tensor
from ..kernels import index, lists
from ..kernels.copy import as_bits, copy, fill
from ..kernels.elementwise import elementwise
from ..kernels.runtime.calls import Buffer, Call, constant, temporary
from . import creation
from .arithmetic import add
from .joining import size_along

MAX_LENGTH = 2**31 - 1
NO_INDEX = "there is no index {{}} in a list of {}"
BAD_SIZE = "the size must be one number, not negative, unlike {}"


class TensorArrayIndexError(InvalidArgumentError, OutOfRangeError):
    """TensorFlow raises the first of these in a graph, and the second in eager code."""


def _list_in(box: np.ndarray) -> TensorList:
    return box.item() or TensorList()  # a gradient of zero may be the number 0


def _places(items: TensorList, indices: np.ndarray, grows: bool) -> list[int]:
    places = indices.ravel().tolist()
    for place in places:
        if not 0 <= place < (MAX_LENGTH if grows else items.size):
            raise TensorArrayIndexError(NO_INDEX.format(f"size {items.size}").format(place))
    return places


def _admit(rows: Buffer, indices: Buffer, grows: bool) -> list[Call]:
    """As `_places`, in kernels."""
    grows = grows and rows.grows
    size = "this size" if rows.grows else f"size {rows.shape[0]}"
    complaint = Complaint(TensorArrayIndexError, NO_INDEX.format(size))
    calls = index.check_range(indices, MAX_LENGTH if grows else lists.length_of(rows), complaint)
    return calls + lists.lengthen(rows, indices) if grows else calls


def _with_rows(items: Spec, row: Spec | None, grows: bool) -> Spec:
    if not isinstance(items, ListSpec):
        return VARIANT
    return either(items, ListSpec(None if grows else items.length, row))


def _reserve(size: np.ndarray, **planned: object) -> np.ndarray:
    if size.ndim or not 0 <= size < MAX_LENGTH:
        raise InvalidArgumentError(BAD_SIZE.format(size))
    return boxed(TensorList(int(size)))


def _lower_reserve(out: Buffer, size: Buffer, length: int | None) -> list[Call]:
    if length is not None:
        return []
    check = index.check_range(size, MAX_LENGTH, Complaint(InvalidArgumentError, BAD_SIZE))
    return check + lists.blank(out, size)


def _plan_reserve(node: Node, rewriter: Rewriter) -> Sequence[Value] | None:
    (size,) = node.inputs
    length = _reserve(size.array).item().size if size.is_constant else None
    return rewriter.keep(RESERVE, [size], {"length": length}) if size.spec.shape == () else None


RESERVE: Op = Op(
    "TensorListReserve",
    infer=lambda size, **planned: ListSpec(planned["length"], None) if planned else VARIANT,
    python=_reserve,
    lower=_lower_reserve,
    specialise=_plan_reserve,
)


def empty_list() -> Tensor:
    return apply(RESERVE, as_tensor(0))


def _known_length(node: Node, rewriter: Rewriter) -> Sequence[Value] | None:
    length = getattr(node.inputs[0].spec, "length", None)
    return None if length is None else [Value(node.outputs[0].spec, np.array(length, np.int32))]


LENGTH = Op(
    "TensorListLength",
    infer=lambda items: Spec(dtypes.int32, ()),
    python=lambda items: _list_in(items).size,
    lower=lambda out, rows: lists.convert(out, lists.length_of(rows)),
    specialise=_known_length,
)


def _put_spec(items: Spec, indices: Spec, values: Spec, grows: bool, adds: bool) -> Spec:
    if not (indices.known and values.known):
        return VARIANT
    _check_count(indices.shape, values.shape)
    row = Spec(values.dtype, values.shape[1:]) if indices.shape else values
    return _with_rows(items, row, grows)


def _check_count(indices: tuple[int, ...], values: tuple[int, ...]) -> None:
    if values[: len(indices)] != indices:
        raise InvalidArgumentError(f"{indices[0]} places cannot take values of shape {values}")


def _put(box: np.ndarray, indices: np.ndarray, values: np.ndarray, grows: bool, adds: bool) -> Any:
    _check_count(indices.shape, values.shape)
    items = _list_in(box)
    values = values.copy() if values.base is not None else values  # it may be a view of a feed
    rows = [values[at, ...] for at in range(indices.size)] if indices.ndim else [values]
    return boxed(items.updated(zip(_places(items, indices, grows), rows), adds))


def _lower_put(
    rows: Buffer, _: Buffer, indices: Buffer, values: Buffer, grows: bool, adds: bool
) -> list[Call]:
    calls = _admit(rows, indices, grows)
    if not values.size:
        return calls
    if indices.shape and adds:
        return calls + index.scatter(operator.add, rows, indices, values)
    if indices.shape:
        return calls + index.scatter(index.replace, as_bits(rows), indices, as_bits(values))
    row, find = lists.row_at(rows, indices)
    write = elementwise(operator.add, [row], [row, values]) if adds else copy(row, values)
    return calls + find + write


def _row_shape(values: Tensor, indices: Tensor) -> Any:
    sizes = shape_of(values)
    return static(sizes[1:]) if indices.ndim else sizes


def _put_gradient(node: Node, gradients: Sequence[Tensor], wanted: Sequence[bool]) -> list[Any]:
    _, indices, values = node.inputs
    (gradient,) = gradients
    # The read comes first, so that nothing needs the list any more when it is changed in place.
    by_values = take(gradient, indices, values.dtype, _row_shape(values, indices), grows=True)
    by_list = gradient if node.attrs["adds"] or not wanted[0] else apply(ERASE, gradient, indices)
    return [by_list, None, by_values]


# Write the values at the indices, which are a scalar or a vector; or add them to what is there.
PUT = Op("TensorListScatter", _put_spec, _put, _lower_put, _put_gradient, in_place=True)


def _erase(box: np.ndarray, indices: np.ndarray) -> np.ndarray:
    items = _list_in(box)
    found = ((place, items.get(place)) for place in indices.ravel().tolist())
    return boxed(items.updated((place, np.zeros_like(x)) for place, x in found if x is not None))


def _lower_erase(rows: Buffer, _: Buffer, indices: Buffer) -> list[Call]:
    if not lists.width_of(rows):
        return []
    zeros = temporary(rows.dtype, (*indices.shape, *rows.shape[1:]))
    return lists.blank(zeros, zeros) + _lower_put(rows, rows, indices, zeros, True, False)


ERASE: Op = Op(
    "TensorListErase",
    infer=lambda items, indices: items,
    python=_erase,
    lower=_lower_erase,
    gradient=per_input(lambda g, y, items, indices: apply(ERASE, g, indices)),
    in_place=True,
)


def _take_spec(items: Spec, indices: Spec, dtype: DType, shape: Shape, grows: bool) -> Spec:
    # A gradient's rows say nothing of the shape of those that it lacks.
    row = getattr(items, "row", None)
    if row is None or row.dtype is not dtype or (grows and type(row) is Spec):
        row = Spec(dtype, shape)
    if indices.shape == ():
        return row
    is_known = row.shape is not None and indices.shape is not None
    return Spec(dtype, (*indices.shape, *row.shape) if is_known else None)


def _take(box: np.ndarray, indices: np.ndarray, dtype: DType, shape: Shape, grows: bool) -> Any:
    items = _list_in(box)
    found: list[Any] = list(map(items.get, _places(items, indices, grows)))
    if grows:
        found = [x if x is None or compatible(x.shape, shape) else None for x in found]
    if not found or any(x is None for x in found):
        if not Spec(dtype, shape).known and items.row and compatible(shape, items.row.shape):
            shape = next((x.shape for _, x in items.entries()), items.row.shape)
        if not found:
            return np.zeros((0, *[size or 0 for size in shape or ()]), dtype.numpy)
        if not Spec(dtype, shape).known:
            raise InvalidArgumentError("nothing was written, so the shape to read is not known")
        zero = {dtypes.string: b"", dtypes.variant: TensorList()}.get(dtype, 0)
        blank = np.full(shape, zero, dtype.numpy)
        found = [blank if x is None else x for x in found]
    if len(differing := {x.shape for x in found}) > 1:
        raise InvalidArgumentError(f"tensors to stack must all have one shape, unlike {differing}")
    return np.stack(found) if indices.ndim else found[0]


def _lower_take(out: Buffer, rows: Buffer, indices: Buffer, grows: bool, **row: object) -> Any:
    width = lists.width_of(rows) * (rows.shape[1:] == out.shape[len(indices.shape) :])
    calls = _admit(rows, indices, grows) if width or not grows else []
    if not (width and out.size):
        return calls + fill(out, constant(0, out.dtype))
    if indices.shape:
        table = rows.view((1, rows.shape[0], width))
        return calls + index.gather(out, table, indices.view((1, indices.size)))
    view, find = lists.row_at(rows, indices)
    return view, calls + find


TAKE = Op(
    "TensorListGather",
    infer=_take_spec,
    python=_take,
    lower=_lower_take,
    gradient=per_input(
        lambda g, y, items, at, **_: apply(PUT, empty_list(), at, g, grows=True, adds=True)
    ),
)


def take(items: Tensor, indices: Tensor, dtype: DType, shape: Any, grows: bool = False) -> Tensor:
    """The rows at the indices. `shape` is what is known of a row; a gradient `grows` with zeros."""
    return apply(TAKE, items, indices, dtype=dtype, shape=shape, grows=grows)


def _stack_spec(items: Spec, dtype: DType, shape: Shape, length: int | None) -> Spec:
    known = getattr(items, "length", None)
    indices = Spec(dtypes.int32, (length if known is None else known,))
    return _take_spec(items, indices, dtype, shape, False)


def _stack(box: np.ndarray, dtype: DType, shape: Shape, length: int | None) -> np.ndarray:
    items = _list_in(box)
    if items.dense is not None and not items.pages:
        return items.dense.copy()  # the list's own memory may be written beyond its end
    return _take(box, np.arange(items.size), dtype, shape, False)


def _lower_stack(out: Buffer, rows: Buffer, **_: object) -> Any:
    if rows.grows:
        return _lower_take(out, rows, constant(np.arange(out.shape[0])), False)
    return rows if rows.size else fill(out, constant(0, out.dtype))


STACK = Op(
    "TensorListStack",
    infer=_stack_spec,
    python=_stack,
    lower=_lower_stack,
    gradient=per_input(lambda g, y, items, **_: apply(UNSTACK, g)),
)


def stack(items: Tensor, dtype: DType, shape: Shape, length: int | None) -> Tensor:
    """All the rows as one tensor, given what is known of a row's shape and of their number."""
    return apply(STACK, items, dtype=dtype, shape=shape, length=length)


def _unstack_spec(x: Spec, is_planned: bool = False) -> Spec:
    return ListSpec(x.shape[0], Spec(x.dtype, x.shape[1:])) if is_planned and x.known else VARIANT


def _unstack_gradient(g: Tensor, y: Tensor, x: Tensor) -> Tensor:
    indices = creation.range(size_along(x, 0))
    return take(g, indices, x.dtype, _row_shape(x, indices), grows=True)


UNSTACK: Op = Op(
    "TensorListFromTensor",
    infer=_unstack_spec,
    python=lambda x, **_: boxed(
        TensorList(len(x), Spec(dtypes.as_dtype(x.dtype), x.shape[1:]), {}, x)
    ),
    lower=lambda out, x, is_planned: x,
    gradient=per_input(_unstack_gradient),
    specialise=lambda node, rewriter: rewriter.keep(UNSTACK, node.inputs, {"is_planned": True}),
)


def _concat(box: np.ndarray, dtype: DType, shape: Shape) -> tuple[np.ndarray, np.ndarray]:
    items = _list_in(box)
    parts = [_take(box, np.array(place), dtype, shape, False) for place in range(items.size)]
    if any(x.ndim == 0 or x.shape[1:] != parts[0].shape[1:] for x in parts):
        raise InvalidArgumentError("tensors to join must differ only along their first axis")
    nothing = np.zeros((0, *[size or 0 for size in (shape or ())[1:]]), dtype.numpy)
    return np.concatenate(parts or [nothing]), np.array(list(map(len, parts)), np.int64)


def _concat_specs(items: Spec, dtype: DType, shape: Shape) -> tuple[Spec, Spec]:
    return Spec(dtype, (None, *shape[1:]) if shape else None), Spec(dtypes.int64, (None,))


def _split(x: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    return boxed(TensorList().updated(enumerate(np.split(x, np.cumsum(lengths))[:-1])))


def _split_gradient(g: Tensor, y: Tensor, x: Tensor, lengths: Tensor) -> Tensor:
    without_gaps = g + apply(_SPLIT, filled_like(x, 0), lengths)
    return apply(CONCAT, without_gaps, dtype=x.dtype, shape=None)[0]


# The rows joined along their first axis, and the length of each.
CONCAT = Op(
    "TensorListConcat",
    infer=_concat_specs,
    python=_concat,
    gradient=lambda node, g, wanted: [apply(_SPLIT, g[0], node.outputs[1])],
)
_SPLIT: Op = Op(
    "TensorListSplit", lambda x, lengths: VARIANT, _split, gradient=per_input(_split_gradient)
)


def _lower_sum(rows: Buffer, _: Buffer, other: Buffer) -> list[Call]:
    longer = lists.lengthen(rows, lists.length_of(other), beyond=0)
    return longer + lists.merge(operator.add, rows, other)


_SUM = Op(
    "TensorListAdd",
    infer=lambda a, b: _with_rows(a, b.row, True) if isinstance(b, ListSpec) else VARIANT,
    python=lambda a, b: boxed(_list_in(a) + _list_in(b)),
    lower=_lower_sum,
    in_place=True,
)


def _is_new(items: Value) -> bool:
    return items.node is not None and items.node.op is RESERVE


def _sum_of_gradients(node: Node, rewriter: Rewriter) -> Sequence[Value] | None:
    """The gradient of a read is a list of one row, which is better added where it belongs."""
    if node.outputs[0].spec is not VARIANT:
        return None
    for total, share in (node.inputs, node.inputs[::-1]):
        if _is_new(share):
            return [total]
        if share.node and share.node.op is PUT and _is_new(share.node.inputs[0]):
            return [rewriter(PUT, total, *share.node.inputs[1:], grows=True, adds=True)]
    return [rewriter(_SUM, *node.inputs)]


add.op.specialise = _sum_of_gradients
