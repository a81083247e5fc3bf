"""Sparse and ragged tensors into batches, and batches into rows, on their components' arrays.

A sparse one is [indices, values, dense_shape]. A ragged one is its flat values, then the row splits
of each ragged axis, from the outermost in. The row of a ragged matrix is so just its values.
"""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...base import nest
from ...base.errors import InvalidArgumentError
from ...base.shapes import TensorSpec
from ...compiler.lists import boxed
from . import structure
from .chunks import Element

Components = Sequence[np.ndarray]


def _sparse_batch(rows: Sequence[Components], spec: Any) -> Components:
    indices, values, shapes = zip(*rows)
    numbers = np.repeat(np.arange(len(rows)), list(map(len, values)))
    shape = np.array([len(rows), *np.max(shapes, 0)], np.int64)
    return [np.column_stack([numbers, np.concatenate(indices)]), np.concatenate(values), shape]


def _ragged_batch(rows: Sequence[Components], spec: Any) -> Components:
    values, *levels = zip(*rows)
    lengths: list[Any] = [[len(row[1]) - 1 if levels else len(row[0]) for row in rows]]
    lengths += [np.concatenate(list(map(np.diff, level))) for level in levels]
    kind = spec.row_splits_dtype.numpy
    return [np.concatenate(values), *[np.append(0, x).cumsum(dtype=kind) for x in lengths]]


def _sparse_rows(indices: np.ndarray, values: np.ndarray, shape: np.ndarray) -> list[Components]:
    order = np.argsort(indices[:, 0], kind="stable")
    ends = np.searchsorted(indices[order, 0], np.arange(shape[0] + 1)).tolist()
    indices, values, shape = np.ascontiguousarray(indices[order, 1:]), values[order], shape[1:]
    return [[indices[a:b], values[a:b], shape] for a, b in itertools.pairwise(ends)]


def _ragged_rows(values: np.ndarray, *levels: np.ndarray) -> list[Components]:
    def row(start: int, stop: int) -> Components:
        own = []
        for splits in levels[1:]:
            own.append(splits[start : stop + 1] - splits[start])
            start, stop = splits[start], splits[stop]
        return [values[start:stop].copy(), *own]

    return list(itertools.starmap(row, itertools.pairwise(levels[0])))


def _is_ragged(spec: Any) -> bool:
    return hasattr(spec, "ragged_rank")


def ragged_spec(spec: Any, row_splits_dtype: Any) -> Any:
    """For a tensor with unknown sizes, that of a ragged one which is ragged as far as the last."""
    if not isinstance(spec, TensorSpec) or None not in (sizes := spec.shape.sizes or ()):
        return spec
    from ...ops.ragged.tensor import RaggedTensorSpec  # which few pipelines need to load

    ragged_rank = max(axis for axis, size in enumerate(sizes) if size is None)
    return RaggedTensorSpec(sizes, spec.dtype, ragged_rank, row_splits_dtype)


def as_ragged(before: Any, after: Any, element: Element) -> Element:
    """The element with boxes for those of its leaves that `ragged_spec` changed."""

    def convert(old: Any, new: Any, x: np.ndarray) -> np.ndarray:
        if new is old:
            return x
        counts = np.cumprod(x.shape[: new.ragged_rank + 1])
        splits = [np.arange(count + 1) * size for count, size in zip(counts[:-1], x.shape[1:])]
        return boxed([x.reshape(counts[-1], *x.shape[len(counts) :]), *splits])

    return list(map(convert, nest.flatten(before), nest.flatten(after), element))


def merged(batch_spec: Any, element: Element) -> Element:
    """A batch whose composite leaves are vectors of boxes, with one box for each of those."""

    def merge(spec: Any, leaf: np.ndarray) -> np.ndarray:
        if not structure.is_boxed(spec):
            return leaf
        try:
            return boxed(
                (_ragged_batch if _is_ragged(spec) else _sparse_batch)(leaf.tolist(), spec)
            )
        except ValueError as error:
            raise InvalidArgumentError(f"Cannot batch these elements: {error}") from None

    return list(map(merge, nest.flatten(batch_spec), element))


def split(batch_spec: Any, element: Element) -> Element:
    """The reverse of `merged`."""

    def rows_of(spec: Any, leaf: np.ndarray) -> np.ndarray:
        if not structure.is_boxed(spec):
            return leaf
        if _is_ragged(spec) and not spec.ragged_rank:
            return leaf.item()[0]
        rows = (_ragged_rows if _is_ragged(spec) else _sparse_rows)(*leaf.item())
        return np.fromiter(rows, object, len(rows))

    return list(map(rows_of, nest.flatten(batch_spec), element))
