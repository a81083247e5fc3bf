"""The ordinary ops that take a ragged tensor, or its shape."""

import operator
from functools import partial
from typing import Any

from ...compiler.ir import Op
from ...core.apply import apply
from ...core.convert import as_tensor
from ...core.primitives import BROADCAST_TO, PACK, SHAPE
from ...core.tensor import Tensor
from .. import reductions
from ..arithmetic import exp
from ..array import segments
from ..array.composites import sum_at
from ..array.rearranging import tile
from ..array.selection import WHERE
from ..creation import zeros
from ..debugging.assertions import ASSERT, CHECK_NUMERICS
from ..gathering import GATHER, gather
from ..joining import CONCAT, SPLIT
from ..logic import select
from ..matmul import MATMUL
from ..nn.softmax import LOG_SOFTMAX, SOFTMAX
from ..shape import EXPAND_DIMS, IDENTITY, RESHAPE, SQUEEZE, STOP_GRADIENT, broadcast_to, reshape
from . import arithmetic, rearranging
from .mapping import map_rows
from .shapes import DynamicRaggedShape
from .tensor import RaggedTensor, nested


def _flat(x: Any) -> Tensor:
    return x.flat_values if isinstance(x, RaggedTensor) else x


def _reshape(x: Any, shape: Any) -> Any:
    if not isinstance(shape, DynamicRaggedShape):
        return apply(RESHAPE, _flat(x), shape=shape)
    return nested(reshape(_flat(x), shape.inner_shape), shape.row_partitions)


def _broadcast_to(x: Any, shape: Any) -> Any:
    if not isinstance(shape, DynamicRaggedShape):
        raise RaggedTensor.refusal("Unless the shape is ragged too, broadcast_to")
    if x.ndim == 0:
        return nested(broadcast_to(x, shape.inner_shape), shape.row_partitions)
    return select(zeros(shape, "bool"), x, x)


def _where(condition: RaggedTensor) -> Tensor:
    listed = condition.to_sparse()
    return gather(listed.indices, apply(WHERE, listed.values)[:, 0])


def _softmax(op: Op, x: RaggedTensor) -> Any:
    if x.flat_values.ndim > 1:
        return arithmetic.elementwise(op, x)
    return exp(arithmetic.log_softmax(x)) if op is SOFTMAX else arithmetic.log_softmax(x)


_REDUCERS = {
    reductions.SUM: sum_at,
    reductions.PROD: segments.product_by_index,
    reductions.MAX: segments.max_by_index,
    reductions.MIN: segments.min_by_index,
    reductions.SOME: arithmetic.of_bools(segments.max_by_index),
    reductions.EVERY: arithmetic.of_bools(segments.min_by_index),
}
RaggedTensor.rules.update(
    {op: partial(arithmetic.reduce, op, reducer) for op, reducer in _REDUCERS.items()}
    | {op: partial(arithmetic.elementwise, op) for op in (IDENTITY, STOP_GRADIENT, CHECK_NUMERICS)}
    | {op: partial(_softmax, op) for op in (SOFTMAX, LOG_SOFTMAX)}
)
RaggedTensor.rules.update(
    {
        "elementwise": arithmetic.elementwise,
        reductions.MEAN: arithmetic.mean,
        MATMUL: partial(arithmetic.matmul, MATMUL),
        operator.getitem: rearranging.getitem,
        GATHER: rearranging.gather,
        CONCAT: rearranging.concat,
        PACK: lambda *parts, axis: rearranging.stack(parts, axis),
        SPLIT: rearranging.split,
        EXPAND_DIMS: lambda x, axes: rearranging.expand_dims(x, axes),
        SQUEEZE: rearranging.squeeze,
        "map_fn": map_rows,
        tile: rearranging.tile,
        RESHAPE: _reshape,
        BROADCAST_TO: _broadcast_to,
        WHERE: _where,
        SHAPE: lambda x, dtype: DynamicRaggedShape(
            x._partitions, apply(SHAPE, x.flat_values, dtype=dtype)
        ),
        ASSERT: lambda *inputs, **attrs: apply(ASSERT, *map(_flat, inputs), **attrs),
    }
)
DynamicRaggedShape.rules.update(
    {
        RESHAPE: _reshape,
        BROADCAST_TO: _broadcast_to,
        # tf.rank is the shape of a shape, and tf.size its product.
        SHAPE: lambda sizes, dtype: as_tensor([sizes.rank], dtype),
        reductions.PROD: lambda sizes, **_: reductions.reduce_prod(sizes.inner_shape),
    }
)
