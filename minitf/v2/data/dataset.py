"""`tf.data.Dataset`, with the transformations that put elements into groups."""

from __future__ import annotations

import bisect
import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from ...base import dtypes, nest, shapes
from ...base.errors import InvalidArgumentError
from ...base.shapes import TensorShape, TensorSpec
from ...core.convert import as_tensor, is_tensor, static_now
from ...core.tensor import Tensor
from . import composites, sizes, stages, structure
from .chunks import Chunk, Chunks, Element, single
from .mixing import Mixing
from .recipe import Number, Recipe
from .running import Run


@dataclasses.dataclass(repr=False)
class DatasetSpec(nest.Composite):
    """The kind of a dataset whose elements fit `element_spec`, as for an `input_signature`."""

    element_spec: Any
    dataset_shape: Any = ()

    @classmethod
    def from_value(cls, value: Dataset) -> DatasetSpec:
        """The spec that describes a dataset."""
        return cls(value.element_spec)

    def _components(self) -> TensorSpec:
        return TensorSpec((), dtypes.variant)

    def _with_components(self, components: Any) -> Any:
        if not isinstance(components, Tensor):
            return self
        return Dataset._from_handle(components, self.element_spec)

    _static = Recipe._static

    def __repr__(self) -> str:
        return f"DatasetSpec({self.element_spec!r}, {TensorShape(self.dataset_shape)!r})"


class Dataset(Mixing):
    """A sequence of elements that can be read many times. Each transformation gives a new one.

    An element is a tensor, or a tuple or dict of them, as `element_spec` describes. Hints about
    parallel calls and prefetching are accepted: results are always in order.

    >>> dataset = tf.data.Dataset.range(6).map(lambda x: x * x).batch(3)
    >>> [batch.numpy().tolist() for batch in dataset]
    [[0, 1, 4], [9, 16, 25]]
    """

    def _type_spec(self) -> DatasetSpec:
        return DatasetSpec(self.element_spec)

    def _changed(self, change: Callable[[Element], Element], spec: Any = None) -> Self:
        """A dataset with each element's arrays changed in Python."""

        def start(run: Run) -> Chunks:
            return stages.map_(self._start(run), change, None, run.history)

        return self._then(self._kind, start, spec=spec, size=sizes.same)

    def _batching(self, batch_size: Any, drop_remainder: Any, spec: Any) -> tuple[Any, Any, Any]:
        size, drop = Number(batch_size, "batch_size", 1), Number(drop_remainder, "drop_remainder")
        rows = size.known if drop.known else None
        return size, drop, structure.with_shapes(lambda shape: (rows, *shape), spec)

    def batch(
        self,
        batch_size: Any,
        drop_remainder: Any = False,
        num_parallel_calls: Any = None,
        deterministic: Any = None,
        name: str | None = None,
    ) -> Self:
        """Elements stacked along a new first axis, `batch_size` at a time. The last may have fewer.

        >>> [x.numpy().tolist() for x in tf.data.Dataset.range(5).batch(2)]
        [[0, 1], [2, 3], [4]]
        """
        size, drop, spec = self._batching(batch_size, drop_remainder, self.element_spec)
        batches = self._piped("Batch", stages.batch, size, drop, spec=spec, size=sizes.in_groups)
        if not structure.is_dense(spec):
            batches = batches._changed(functools.partial(composites.merged, spec))
        vars(batches)["_batch_size"] = size.tensor  # as in TensorFlow, where programs read it
        return batches

    def ragged_batch(
        self,
        batch_size: Any,
        drop_remainder: Any = False,
        row_splits_dtype: Any = dtypes.int64,
        name: str | None = None,
    ) -> Self:
        """As `batch`, but tensors of unknown sizes are stacked into ragged tensors."""
        before = self.element_spec
        spec = nest.map_structure(lambda x: composites.ragged_spec(x, row_splits_dtype), before)
        rows = self._changed(functools.partial(composites.as_ragged, before, spec), spec)
        return rows.batch(batch_size, drop_remainder)

    def padded_batch(
        self,
        batch_size: Any,
        padded_shapes: Any = None,
        padding_values: Any = None,
        drop_remainder: Any = False,
        name: str | None = None,
    ) -> Self:
        """As `batch`, padding each unknown size to the largest in the batch."""
        padded, fillers = _padding(self.element_spec, padded_shapes, padding_values)
        size, drop, spec = self._batching(batch_size, drop_remainder, padded)
        targets = [leaf.shape.sizes for leaf in nest.flatten(padded)]

        def stage(run: Run, size: int, drop: bool) -> Chunks:
            values = list(map(run.value, fillers))
            return stages.padded_batch(self._start(run), size, targets, values, drop)

        return self._then(
            "PaddedBatch", stage, size, drop, spec=spec, size=sizes.in_groups, uses=fillers
        )

    def unbatch(self, name: str | None = None) -> Self:
        """The rows of each element, as elements."""
        spec = structure.with_shapes(lambda shape: shape[1:], self.element_spec)
        known = [leaf.shape.sizes for leaf in nest.flatten(self.element_spec)]
        if () in known:
            raise ValueError("Unbatching needs elements of rank 1 or more, and these are scalars")
        rows = known[0] and known[0][0]
        size = None if rows is None else lambda size: sizes.repeated(size, rows)
        batches = self
        if not structure.is_dense(self.element_spec):
            batches = self._changed(functools.partial(composites.split, self.element_spec))
        return batches._piped("Unbatch", stages.unbatch, spec=spec, size=size)

    def rebatch(
        self, batch_size: Any, drop_remainder: Any = False, name: str | None = None
    ) -> Self:
        """The rows of all the elements, in new batches of one size."""
        return self.unbatch().batch(batch_size, drop_remainder)

    def window(
        self,
        size: Any,
        shift: Any = None,
        stride: Any = 1,
        drop_remainder: Any = False,
        name: str | None = None,
    ) -> Self:
        """Datasets of `size` elements each, `stride` apart, that start `shift` apart."""
        leaves = len(nest.flatten(self.element_spec))
        return self._piped(
            "Window",
            lambda chunks, *numbers: stages.window(chunks, leaves, *numbers),
            Number(size, "size", 1),
            Number(size if shift is None else shift, "shift", 1),
            Number(stride, "stride", 1),
            Number(drop_remainder, "drop_remainder"),
            spec=nest.map_structure(DatasetSpec, self.element_spec),
            size=sizes.windows,
        )

    def group_by_window(
        self,
        key_func: Callable[..., Any],
        reduce_func: Callable[..., Any],
        window_size: Any = None,
        window_size_func: Callable[..., Any] | None = None,
        name: str | None = None,
    ) -> Self:
        """Gather elements by an integer key. Each group of `window_size`, and each that is left at
        the end, is replaced by the elements of `reduce_func(key, a dataset of the group)`."""
        if (window_size is None) == (window_size_func is None):
            raise ValueError("group_by_window needs either window_size or window_size_func")
        key_spec = TensorSpec((), dtypes.int64)
        key, size = (
            self._traced(key_func),
            self._traced(window_size_func or (lambda _: window_size), key_spec),
        )

        def start(run: Run) -> Chunks:
            key_of, size_of = key.of_elements(run), size.of_elements(run)
            for number, chunk in stages.group(
                self._start(run),
                lambda element: int(key_of(element)[0]),
                lambda number: int(size_of([np.array(number, np.int64)])[0]),
            ):
                yield single([np.array(number, np.int64), stages.held_dataset(chunk)])

        spec = key_spec, self._type_spec()
        return self._then("GroupByWindow", start, spec=spec, uses=[key, size]).flat_map(reduce_func)

    def bucket_by_sequence_length(
        self,
        element_length_func: Callable[..., Any],
        bucket_boundaries: Sequence[int],
        bucket_batch_sizes: Sequence[int],
        padded_shapes: Any = None,
        padding_values: Any = None,
        pad_to_bucket_boundary: bool = False,
        no_padding: bool = False,
        drop_remainder: bool = False,
        name: str | None = None,
    ) -> Self:
        """Padded batches of elements of like lengths. A bucket holds those below its boundary, and
        the last holds the rest, so there is one more batch size than there are boundaries."""
        bounds, counts = list(map(int, bucket_boundaries)), list(map(int, bucket_batch_sizes))
        if len(counts) != len(bounds) + 1 or bounds != sorted(bounds):
            raise ValueError("The boundaries must rise, and have one more batch size than them")
        length = self._traced(element_length_func)
        rows = self.element_spec
        padded, fillers = (
            (rows, []) if no_padding else _padding(rows, padded_shapes, padding_values)
        )
        spec = structure.with_shapes(lambda shape: (None, *shape), padded)

        def batch_of(bucket: int, chunk: Chunk, values: Element) -> Element:
            if no_padding:
                return composites.merged(spec, chunk.source.take(chunk.picks))
            if pad_to_bucket_boundary and bucket == len(bounds):
                raise InvalidArgumentError(f"To pad to a boundary, lengths must be below {bounds}")
            size = bounds[bucket] - 1 if pad_to_bucket_boundary else None
            targets = [
                [size if n is None else n for n in x.shape.sizes] for x in nest.flatten(padded)
            ]
            return stages.padded(list(chunk), targets, values)

        def start(run: Run) -> Chunks:
            length_of, values = length.of_elements(run), list(map(run.value, fillers))
            for bucket, chunk in stages.group(
                self._start(run),
                lambda element: bisect.bisect(bounds, int(length_of(element)[0])),
                counts.__getitem__,
            ):
                if len(chunk) == counts[bucket] or not drop_remainder:
                    yield single(batch_of(bucket, chunk, values))

        return self._then("GroupByWindow", start, spec=spec, uses=[length, *fillers])


def _padding(spec: Any, padded_shapes: Any, padding_values: Any) -> tuple[Any, list[Any]]:
    """The structure of a padded element, and the value that pads each of its leaves."""
    leaves = nest.flatten(structure.with_shapes(tuple, spec))
    if not structure.is_dense(spec):
        raise TypeError("Sparse and ragged tensors need no padding: use batch")
    targets = [leaf.shape for leaf in leaves]
    if padded_shapes is not None:
        targets = nest.leaves_like(spec, padded_shapes)
    values = [padding_values] * len(leaves)
    if nest.is_nested(padding_values):
        values = nest.leaves_like(spec, padding_values)
    padded, fillers = [], []
    for leaf, target, value in zip(leaves, targets, values):
        lengths = static_now(target, "a padded shape") if is_tensor(target) else target
        if not isinstance(lengths, shapes.TensorShape):
            lengths = [None if size is None or size == -1 else size for size in np.ravel(lengths)]
        padded.append(TensorSpec(lengths, leaf.dtype))
        if padded[-1].shape.rank is None or leaf.shape.rank not in (None, padded[-1].shape.rank):
            raise ValueError(f"Elements of shape {leaf.shape} need padded_shapes of their rank")
        blank = "" if leaf.dtype is dtypes.string else 0
        fillers.append(as_tensor(blank if value is None else value, leaf.dtype))
        if fillers[-1].dtype is not leaf.dtype or fillers[-1].spec.shape != ():
            raise TypeError(f"The padding must be one {leaf.dtype!r}, not {fillers[-1].spec}")
    return nest.pack_sequence_as(spec, padded), fillers
