"""`tf.map_fn` where the rows that go in, or those that come out, differ in length."""

from collections.abc import Callable
from typing import Any

from ...base import dtypes, nest
from ...base.errors import UnimplementedError
from ...core.convert import as_tensor
from .. import creation
from ..functional.scans import map_fn
from ..joining import size_along
from ..logic import cast
from ..loops import while_loop
from ..size_arithmetic import ensure_shape
from ..tensor_array import TensorArray
from .rearranging import stack
from .tensor import RaggedTensor, RaggedTensorSpec


def map_rows(fn: Callable[[Any], Any], elems: Any, signature: Any) -> Any:
    elems = nest.map_structure(as_tensor, elems)
    count = size_along(nest.flatten(elems)[0], 0)
    if signature is None:  # then the results are of the same kind as the rows
        signature = nest.map_structure(
            lambda x: x._type_spec() if isinstance(x, RaggedTensor) else x.dtype, elems
        )

    def result_for(row: Any) -> Any:
        return fn(nest.map_structure(lambda x: x[row], elems))

    kinds = nest.flatten(signature)
    if not any(isinstance(kind, RaggedTensorSpec) for kind in kinds):
        return map_fn(result_for, creation.range(count), fn_output_signature=signature)
    if type(count) is int and count:
        columns = zip(*[nest.flatten(result_for(row)) for row in range(count)])
        results = [
            stack(column) if isinstance(kind, RaggedTensorSpec) else as_tensor(column)
            for kind, column in zip(kinds, columns, strict=True)
        ]
        return nest.pack_sequence_as(signature, results)
    if nest.is_nested(signature):
        raise UnimplementedError("Over an unknown number of rows, map_fn gives one ragged tensor")
    return _in_a_loop(result_for, count, signature)


def _in_a_loop(result_for: Callable[[Any], Any], count: Any, kind: RaggedTensorSpec) -> Any:
    def turn(row: Any, values: TensorArray, lengths: TensorArray) -> tuple[Any, ...]:
        y = as_tensor(result_for(row))
        if isinstance(y, RaggedTensor):
            raise UnimplementedError("Over an unknown number of rows, map_fn needs dense results")
        inner[:] = y.shape[1:]
        return row + 1, values.write(row, y), lengths.write(row, size_along(y, 0))

    inner: list[int | None] = []
    empty = TensorArray(kind.dtype, count, infer_shape=False), TensorArray(dtypes.int32, count)
    _, values, lengths = while_loop(lambda row, *_: row < count, turn, (0, *empty))
    flat = ensure_shape(values.concat(), [None, *inner])
    return RaggedTensor.from_row_lengths(flat, cast(lengths.stack(), kind.row_splits_dtype))
