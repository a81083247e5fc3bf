"""The functions of `tf.ragged`: making ragged tensors, and mapping over them."""

import builtins
from collections.abc import Callable
from itertools import chain
from typing import Any

import numpy as np

from ...base import dtypes, nest
from ...base.errors import InvalidArgumentError
from ...compiler.ir import Spec
from ...core import rules
from ...core.convert import as_tensor, is_tensor
from ...core.tensor import Tensor
from ...kernels.uneven import ranges, splits_for
from .. import creation, masking
from ..array.composites import numpy_op
from ..array.sorting import argsort
from ..gathering import gather
from ..joining import size_along
from ..logic import cast
from ..reductions import reduce_sum
from ..shape import reshape
from ..size_arithmetic import rank_of
from .partition import RowPartition, same_splits
from .tensor import RaggedTensor, nested, partitioned

_ROWS = (list, tuple, builtins.range, np.ndarray, Tensor)  # what may be a row


def _is_row(x: Any) -> bool:
    return isinstance(x, list | tuple | builtins.range) or getattr(x, "ndim", 0) > 0


def constant(
    pylist: Any,
    dtype: Any = None,
    ragged_rank: int | None = None,
    inner_shape: Any = None,
    name: str | None = None,
    row_splits_dtype: Any = dtypes.int64,
) -> Any:
    """A ragged tensor from nested lists. Every axis but the first is ragged, unless `ragged_rank`
    or `inner_shape` says that the last ones are not."""
    if is_tensor(pylist):
        raise TypeError("ragged.constant takes lists. For a tensor use RaggedTensor.from_tensor")
    if not _is_row(pylist):
        return creation.constant(pylist, dtype)
    values: Any = list(pylist)
    levels: list[list[int]] = []  # for each depth, the lengths of the lists there
    while values and any(issubclass(kind, _ROWS) for kind in set(map(type, values))):
        if not all(are_rows := list(map(_is_row, values))):
            if any(are_rows):
                raise ValueError("all scalar values must have the same nesting depth")
            break
        levels.append(list(map(len, values)))
        if all(type(x) is np.ndarray and x.ndim == 1 and x.dtype.kind in "biuf" for x in values):
            values = np.concatenate(values)
            break
        values = list(chain.from_iterable(values))
    if ragged_rank is None:
        ragged_rank = len(levels) - len(inner_shape or ())
    if len(values) and not 0 <= ragged_rank <= len(levels):
        raise ValueError(f"Lists that nest {len(levels) + 1} deep cannot have that ragged_rank")
    levels += [[]] * (ragged_rank - len(levels))
    inner = [set(lengths) for lengths in levels[ragged_rank:]]
    sizes = [max(each) for each in inner] if inner_shape is None else list(inner_shape)
    if any(each != {size} for each, size in zip(inner, sizes)):
        raise ValueError(f"The lists inside the {ragged_rank} ragged axes must have one shape")
    count = sum(levels[ragged_rank - 1]) if ragged_rank else len(pylist)
    flat = creation.constant(values, dtype)
    if dtype is None and flat.dtype.is_integer and flat.dtype is not dtypes.int32:
        # NumPy's integers count as Python's
        flat = cast(flat, dtypes.int32 if np.abs(values).max(initial=0) < 2**31 else dtypes.int64)
    flat = reshape(flat, [count, *sizes])
    splits = [creation.constant(splits_for(np.array(x, int)), row_splits_dtype) for x in levels]
    return nested(flat, list(map(RowPartition, splits[:ragged_rank])))


def _range_specs(*bounds: Spec) -> tuple[Spec, Spec]:
    rows = rules.broadcast((1,), *[x.shape for x in bounds])
    count = rules.with_rank(Spec(dtypes.int64, rows), 1, "the starts, limits and deltas")[0]
    return Spec(rules.common_dtype(bounds, rules.REALS), (None,)), Spec(dtypes.int64, (count,))


@numpy_op("RaggedRange", _range_specs)
def _range(*bounds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    starts, limits, deltas = map(np.atleast_1d, np.broadcast_arrays(*bounds))
    if not deltas.all():
        raise InvalidArgumentError("a delta cannot be 0")
    lengths = np.maximum(np.ceil((limits - starts) / deltas), 0).astype(np.int64)
    steps = ranges(0, lengths)
    return starts.repeat(lengths) + steps * deltas.repeat(lengths), lengths


def range(
    starts: Any,
    limits: Any = None,
    deltas: Any = 1,
    dtype: Any = None,
    name: str | None = None,
    row_splits_dtype: Any = dtypes.int64,
) -> RaggedTensor:
    """Row i is `tf.range(starts[i], limits[i], deltas[i])`. A scalar serves every row."""
    bounds = list(
        map(as_tensor, (0, starts, deltas) if limits is None else (starts, limits, deltas))
    )
    dtype = dtype or max((x.dtype for x in bounds), key=lambda d: (d.is_floating, d.size))
    values, lengths = _range(*[cast(x, dtype) for x in bounds])
    return RaggedTensor.from_row_lengths(values, cast(lengths, row_splits_dtype), validate=False)


def boolean_mask(data: Any, mask: Any, name: str | None = None) -> Any:
    """Drop the entries where `mask` is false. Unlike `tf.boolean_mask`, it keeps the rows apart."""
    data, mask = as_tensor(data), as_tensor(mask)
    depth = rank_of(mask, "boolean_mask") - 1
    if depth <= 0:
        return gather(data, masking.boolean_mask(creation.range(size_along(data, 0)), mask))
    data, mask = partitioned(data, depth), partitioned(mask, depth)
    *outer, last = map(same_splits, mask.nested_row_splits, data.nested_row_splits)
    counts = reduce_sum(nested(cast(mask.flat_values, last.dtype), [RowPartition(last)]), 1)
    kept = boolean_mask(nested(data.flat_values, data._partitions[depth:]), mask.flat_values)
    return nested(kept, [*map(RowPartition, outer), RowPartition.from_row_lengths(counts)])


def stack_dynamic_partitions(
    data: Any, partitions: Any, num_partitions: Any, name: str | None = None
) -> RaggedTensor:
    """Row i holds the entries of `data` for which `partitions` is i."""
    data, ids = as_tensor(data), as_tensor(partitions)
    depth = rank_of(ids, "stack_dynamic_partitions")
    data = partitioned(data, depth - 1).merge_dims(0, depth - 1) if depth > 1 else data
    ids = reshape(ids, [-1])
    order = argsort(ids, stable=True)
    entries = gather(data if depth else data[None], order)
    return RaggedTensor.from_value_rowids(entries, gather(ids, order), num_partitions)


def row_splits_to_segment_ids(splits: Any, name: str | None = None, out_type: Any = None) -> Tensor:
    """For each value that these splits cut into rows, the number of its row."""
    ids = RowPartition.from_row_splits(splits).value_rowids()
    return cast(ids, out_type or ids.dtype)


def segment_ids_to_row_splits(
    segment_ids: Any, num_segments: Any = None, out_type: Any = None, name: str | None = None
) -> Tensor:
    """The splits that put each value in the row with its id. The ids must be sorted."""
    splits = RowPartition.from_value_rowids(segment_ids, num_segments).splits
    return cast(splits, out_type or splits.dtype)


def map_flat_values(op: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Call `op` with the flat values in place of each ragged argument, and cut its result into the
    same rows. The arguments must all have those rows."""
    found = [x for x in nest.flatten((args, kwargs)) if isinstance(x, RaggedTensor)]
    if not found:
        return op(*args, **kwargs)
    if len({x.ragged_rank for x in found}) > 1:
        raise ValueError("map_flat_values: the ragged arguments must have one ragged_rank")
    parts = found[0]._components()
    if found[1:]:
        parts = (parts[0], *map(same_splits, *[x.nested_row_splits for x in found]))
    args, kwargs = nest.map_structure(
        lambda x: x.flat_values if isinstance(x, RaggedTensor) else x, (args, kwargs)
    )
    return found[0]._with_components(parts).with_flat_values(op(*args, **kwargs))
