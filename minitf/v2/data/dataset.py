"""`tf.data.Dataset`: each transformation is a stage, with what it does to structure and size."""

from __future__ import annotations

import itertools
import os
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from ...base import dtypes, nest, shapes
from ...base.errors import InvalidArgumentError, UnimplementedError
from ...base.shapes import TensorSpec
from ...core.convert import as_tensor, is_tensor, static_now
from ...ops.nests import leaves_like
from ...ops.random.seeds import get_seed
from . import stages, structure
from .chunks import Chunks, Element, elements_of, single
from .functions import ElementFunction, widened
from .recipe import AUTOTUNE, INFINITE, UNKNOWN, Number, Recipe
from .running import Run, compute, symbolic
from .sources import Sources, lines_of


def _same(size: int, *numbers: int) -> int:
    return size


def _in_groups(size: int, group: int, drop_remainder: int) -> int:
    return size if size < 0 else size // group if drop_remainder else -(-size // group)


def _repeated(size: int, count: int) -> int:
    if 0 in (size, count):
        return 0
    return INFINITE if count < 0 else size if size < 0 else size * count


def _taken(size: int, count: int) -> int:
    return size if count < 0 or size == UNKNOWN else count if size < 0 else min(size, count)


def _skipped(size: int, count: int) -> int:
    return (
        size if size == UNKNOWN else 0 if count < 0 else size if size < 0 else max(size - count, 0)
    )


def _windows(size: int, length: int, shift: int, stride: int, drop_remainder: int) -> int:
    if size < 0 or not drop_remainder:
        return _in_groups(size, shift, False)
    return len(range(0, size - (length - 1) * stride, shift))


class Dataset(Sources):
    """Hints about parallel calls and prefetching are accepted: results are always in order."""

    def _piped(
        self, kind: str, stage: Callable[..., Chunks], *numbers: Number, **facts: Any
    ) -> Self:
        """The dataset of `stage(this one's chunks, *numbers)`."""
        return self._then(
            kind, lambda run, *given: stage(self._start(run), *given), *numbers, **facts
        )

    def repeat(self, count: Any = None, name: str | None = None) -> Self:
        def stage(run: Run, count: int) -> Chunks:
            return stages.repeat(lambda: self._start(run), count)

        return self._then(
            "Repeat", stage, Number(-1 if count is None else count, "count"), size=_repeated
        )

    def take(self, count: Any, name: str | None = None) -> Self:
        return self._piped("Take", stages.take, Number(count, "count"), size=_taken)

    def skip(self, count: Any, name: str | None = None) -> Self:
        return self._piped("Skip", stages.skip, Number(count, "count"), size=_skipped)

    def shard(self, num_shards: Any, index: Any, name: str | None = None) -> Self:
        first, step = Number(index, "index", 0), Number(num_shards, "num_shards", 1)
        if step.known and (first.known or 0) >= step.known:
            raise InvalidArgumentError(f"There is no shard {first.known} among {step.known}")

        def size(size: int, first: int, step: int) -> int:
            return size if size < 0 else len(range(first, size, step))

        return self._piped("Shard", stages.skip, first, step, size=size)

    def prefetch(self, buffer_size: Any, name: str | None = None) -> Self:
        return self._then("Prefetch", self._start, size=_same)

    def with_options(self, options: Any, name: str | None = None) -> Self:
        return self._then("Options", self._start, size=_same)

    def apply(self, transformation_func: Callable[[Self], Any]) -> Any:
        return transformation_func(self)

    def cache(self, filename: str = "", name: str | None = None) -> Self:
        if filename:
            raise UnimplementedError("minitf caches a dataset in memory only: call cache()")
        memory = self._memory()
        return self._then(
            "Cache", lambda run: stages.cache(lambda: self._start(run), memory(run)), size=_same
        )

    def shuffle(
        self,
        buffer_size: Any,
        seed: int | None = None,
        reshuffle_each_iteration: bool | None = True,
        name: str | None = None,
    ) -> Self:
        with self._building():
            seeds, memory = get_seed(seed), self._memory()
        window = Number(buffer_size, "buffer_size")
        if window.known != UNKNOWN:  # which asks for a buffer that holds everything
            window = Number(buffer_size, "buffer_size", 1)

        def stage(run: Run, window: int) -> Chunks:
            # The dataset's own stream of words gives each pass the seeds of another.
            state = memory(run)
            if not state:
                state["seeds"] = seeds or tuple(stages.Words(None).next(2).tolist())
                state["passes"] = stages.Words(state["seeds"])
            is_fixed = reshuffle_each_iteration is not None and not reshuffle_each_iteration
            words = stages.Words(state["seeds"] if is_fixed else state["passes"].next(2).tolist())
            return stages.shuffle(self._start(run), 2**62 if window < 0 else window, words)

        return self._then("Shuffle", stage, window, size=_same)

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
        size, drop, spec = self._batching(batch_size, drop_remainder, self.element_spec)
        return self._piped("Batch", stages.batch, size, drop, spec=spec, size=_in_groups)

    def padded_batch(
        self,
        batch_size: Any,
        padded_shapes: Any = None,
        padding_values: Any = None,
        drop_remainder: Any = False,
        name: str | None = None,
    ) -> Self:
        padded, fillers = _padding(self.element_spec, padded_shapes, padding_values)
        size, drop, spec = self._batching(batch_size, drop_remainder, padded)
        targets = [leaf.shape.sizes for leaf in nest.flatten(padded)]

        def stage(run: Run, size: int, drop: bool) -> Chunks:
            values = list(map(run.value, fillers))
            return stages.padded_batch(self._start(run), size, targets, values, drop)

        return self._then(
            "PaddedBatch", stage, size, drop, spec=spec, size=_in_groups, uses=fillers
        )

    def unbatch(self, name: str | None = None) -> Self:
        leaves = structure.flat_specs(self.element_spec)
        if any(leaf.shape == () for leaf in leaves):
            raise ValueError("Unbatching needs elements of rank 1 or more, and these are scalars")
        rows = leaves[0].shape and leaves[0].shape[0]
        spec = structure.with_shapes(lambda shape: shape[1:], self.element_spec)
        size = None if rows is None else lambda size: _repeated(size, rows)
        return self._piped("Unbatch", stages.unbatch, spec=spec, size=size)

    def _calling(self, kind: str, stage: Any, function: ElementFunction, **facts: Any) -> Self:
        def start(run: Run) -> Chunks:
            return stage(self._start(run), function.of_elements(run), function.of_batches(run))

        return self._then(kind, start, uses=[function], **facts)

    def map(
        self,
        map_func: Callable[..., Any],
        num_parallel_calls: Any = None,
        deterministic: Any = None,
        synchronous: Any = None,
        use_unbounded_threadpool: bool = False,
        name: str | None = None,
    ) -> Self:
        function = self._traced(map_func)
        return self._calling("Map", stages.map_, function, spec=function.result_spec, size=_same)

    def _test(self, predicate: Callable[..., Any]) -> ElementFunction:
        function = self._traced(predicate)
        spec = function.result_spec
        if not (
            isinstance(spec, TensorSpec) and TensorSpec((), dtypes.bool).is_compatible_with(spec)
        ):
            raise ValueError(f"A predicate must return one tf.bool, not {spec}")
        return function

    def filter(self, predicate: Callable[..., Any], name: str | None = None) -> Self:
        return self._calling("Filter", stages.filter_, self._test(predicate))

    def take_while(self, predicate: Callable[..., Any], name: str | None = None) -> Self:
        def stage(chunks: Chunks, test: Any, of_batches: Any) -> Chunks:
            return stages.take_while(chunks, test)

        return self._calling("TakeWhile", stage, self._test(predicate))

    def flat_map(self, map_func: Callable[..., Any], name: str | None = None) -> Self:
        return self._flattened("FlatMap", map_func, 1, 1)

    def interleave(
        self,
        map_func: Callable[..., Any],
        cycle_length: Any = None,
        block_length: Any = None,
        num_parallel_calls: Any = None,
        deterministic: Any = None,
        name: str | None = None,
    ) -> Self:
        if cycle_length is None or (isinstance(cycle_length, int) and cycle_length == AUTOTUNE):
            cycle_length = os.cpu_count() or 1
        block_length = 1 if block_length is None else block_length
        return self._flattened("Interleave", map_func, cycle_length, block_length)

    def _flattened(self, kind: str, function: Callable[..., Any], cycle: Any, block: Any) -> Self:
        datasets = self.map(function)
        spec = datasets.element_spec
        if not isinstance(spec, structure.DatasetSpec):
            raise TypeError(f"The function must return a Dataset, not {spec}")
        numbers = Number(cycle, "cycle_length", 1), Number(block, "block_length", 1)
        return datasets._piped(kind, stages.interleave, *numbers, spec=spec.element_spec)

    def window(
        self,
        size: Any,
        shift: Any = None,
        stride: Any = 1,
        drop_remainder: Any = False,
        name: str | None = None,
    ) -> Self:
        leaves = len(nest.flatten(self.element_spec))
        return self._piped(
            "Window",
            lambda chunks, *numbers: stages.window(chunks, leaves, *numbers),
            Number(size, "size", 1),
            Number(size if shift is None else shift, "shift", 1),
            Number(stride, "stride", 1),
            Number(drop_remainder, "drop_remainder"),
            spec=nest.map_structure(structure.DatasetSpec, self.element_spec),
            size=_windows,
        )

    def concatenate(self, dataset: Dataset, name: str | None = None) -> Self:
        def start(run: Run) -> Chunks:
            yield from self._start(run)
            yield from dataset._start(run)

        def size(first: int) -> int:
            sizes = first, dataset._size
            return INFINITE if INFINITE in sizes else UNKNOWN if UNKNOWN in sizes else sum(sizes)

        spec = widened(self.element_spec, dataset.element_spec)
        return self._then("Concatenate", start, spec=spec, size=size, uses=[dataset])

    @classmethod
    def zip(cls, *args: Any, datasets: Any = None, name: str | None = None) -> Self:
        datasets = datasets or (args[0] if len(args) == 1 else args)
        flat = nest.flatten(datasets)
        if isinstance(datasets, list) or not flat or not all(isinstance(x, Recipe) for x in flat):
            raise TypeError(f"zip takes datasets, or a tuple or dict of them, not {datasets!r:.60}")
        sizes = {x._size for x in flat}
        size = UNKNOWN if UNKNOWN in sizes else min(sizes - {INFINITE}, default=INFINITE)
        spec = nest.pack_sequence_as(datasets, [x.element_spec for x in flat])
        return cls._made(
            "Zip", lambda run: stages.zip_([x._start(run) for x in flat]), spec, size, flat
        )

    def enumerate(self, start: Any = 0, name: str | None = None) -> Self:
        return self.zip(self.counter(start), self)

    def _folding(self, state: Any, function: Callable[..., Any], pick: Any) -> tuple[Any, Any]:
        """A function of a state and an element, traced for every shape that the state takes."""
        spec = structure.spec_of(state)
        while True:
            traced = self._traced(function, spec, self.element_spec)
            if (wider := widened(spec, pick(traced.result_spec))) == spec:
                return traced, spec
            spec = wider

    def reduce(
        self, initial_state: Any, reduce_func: Callable[..., Any], name: str | None = None
    ) -> Any:
        state = structure.normalised(initial_state)
        function, spec = self._folding(state, reduce_func, lambda result: result)
        flat = structure.flat_tensors(state)

        def work(run: Run) -> Element:
            step = function.of_elements(run)
            total: Element = list(map(run.value, flat))
            for element in elements_of(self._start(run)):
                total = step([*total, *element])
            return total

        return self._result(work, spec, *flat, *function.captures)

    def scan(
        self, initial_state: Any, scan_func: Callable[..., Any], name: str | None = None
    ) -> Self:
        state = structure.normalised(initial_state)
        function, _ = self._folding(state, scan_func, lambda result: result[0])
        flat = structure.flat_tensors(state)

        def start(run: Run) -> Chunks:
            step, results = function.of_elements(run), list(map(run.value, flat))
            for element in elements_of(self._start(run)):
                results = list(step([*results[: len(flat)], *element]))
                yield single(results[len(flat) :])

        spec = function.result_spec[1]
        return self._then("Scan", start, spec=spec, size=_same, uses=[function, *flat])

    def get_single_element(self, name: str | None = None) -> Any:
        def work(run: Run) -> Element:
            found = list(itertools.islice(elements_of(self._start(run)), 2))
            if len(found) != 1:
                raise InvalidArgumentError(
                    f"The dataset has {'several' if found else 'no'} elements"
                )
            return found[0]

        return self._result(work, self.element_spec)

    def _result(self, work: Callable[[Run], Element], spec: Any, *uses: Any) -> Any:
        with self._building():
            captures = symbolic([*self.captures, *uses])
            return structure.packed(spec, compute(work, captures, structure.flat_specs(spec)))

    @classmethod
    def list_files(
        cls,
        file_pattern: Any,
        shuffle: bool | None = None,
        seed: Any = None,
        name: str | None = None,
    ) -> Self:
        files = cls._matching_files(file_pattern)
        return files.shuffle(len(files), seed) if shuffle or shuffle is None else files


def _padding(spec: Any, padded_shapes: Any, padding_values: Any) -> tuple[Any, list[Any]]:
    """The structure of a padded element, and the value that pads each of its leaves."""
    leaves = nest.flatten(structure.with_shapes(tuple, spec))
    targets = [leaf.shape for leaf in leaves]
    if padded_shapes is not None:
        targets = leaves_like(spec, padded_shapes)
    values = [padding_values] * len(leaves)
    if nest.is_nested(padding_values):
        values = leaves_like(spec, padding_values)
    padded, fillers = [], []
    for leaf, target, value in zip(leaves, targets, values):
        sizes = static_now(target, "a padded shape") if is_tensor(target) else target
        if not isinstance(sizes, shapes.TensorShape):
            sizes = [None if size is None or size == -1 else size for size in np.ravel(sizes)]
        padded.append(TensorSpec(sizes, leaf.dtype))
        if padded[-1].shape.rank is None or leaf.shape.rank not in (None, padded[-1].shape.rank):
            raise ValueError(f"Elements of shape {leaf.shape} need padded_shapes of their rank")
        blank = "" if leaf.dtype is dtypes.string else 0
        fillers.append(as_tensor(blank if value is None else value, leaf.dtype))
        if fillers[-1].dtype is not leaf.dtype or fillers[-1].spec.shape != ():
            raise TypeError(f"The padding must be one {leaf.dtype!r}, not {fillers[-1].spec}")
    return nest.pack_sequence_as(spec, padded), fillers


class TextLineDataset(Dataset):
    """The lines of some files, without their line ends."""

    def __init__(
        self,
        filenames: Any,
        compression_type: str | None = None,
        buffer_size: Any = None,
        num_parallel_reads: Any = None,
        name: str | None = None,
    ) -> None:
        start, names = lines_of(filenames, compression_type, num_parallel_reads)
        super().__init__("TextLine", start, TensorSpec((), dtypes.string), uses=[names])
