"""The transformations that order, select and compute elements one by one."""

from __future__ import annotations

import itertools
import os
import warnings
from collections.abc import Callable
from typing import Any, Self

from ...base import dtypes
from ...base.errors import InvalidArgumentError, UnimplementedError
from ...base.shapes import TensorSpec
from ...core.context import user_source
from . import sizes, stages, structure
from .chunks import Chunks, Element, elements_of, single
from .functions import ElementFunction
from .recipe import AUTOTUNE, Number
from .running import Run, compute, symbolic
from .sizes import UNKNOWN
from .sources import Sources, matching_files


class Transformations(Sources):
    def _piped(
        self, kind: str, stage: Callable[..., Chunks], *numbers: Number, **facts: Any
    ) -> Self:
        """The dataset of `stage(this one's chunks, *numbers)`."""
        return self._then(
            kind, lambda run, *given: stage(self._start(run), *given), *numbers, **facts
        )

    def repeat(self, count: Any = None, name: str | None = None) -> Self:
        """`count` passes, one after another, or passes without end."""

        def stage(run: Run, count: int) -> Chunks:
            return stages.repeat(self._start(run), lambda: self._start(run), count)

        return self._then(
            "Repeat", stage, Number(-1 if count is None else count, "count"), size=sizes.repeated
        )

    def take(self, count: Any, name: str | None = None) -> Self:
        """The first `count` elements, or all if it is -1."""
        return self._piped("Take", stages.take, self._cut(count, "take"), size=sizes.taken)

    def skip(self, count: Any, name: str | None = None) -> Self:
        """All but the first `count` elements."""
        return self._piped("Skip", stages.skip, self._cut(count, "skip"), size=sizes.skipped)

    def _cut(self, count: Any, side: str) -> Number:
        """Warn if both sides of one cut are asked for, in an order that changes with each pass."""
        number = Number(count, "count")
        if self._reshuffles and (number.known or 0) > 0:
            cuts = vars(self).setdefault("_cuts", {})
            if cuts.setdefault(number.known, side) != side:
                warnings.warn_explicit(
                    f"take({number.known}) and skip({number.known}) come after a shuffle that "
                    "changes on every pass, so the two parts will share elements. Split first, "
                    "or pass reshuffle_each_iteration=False to shuffle.",
                    UserWarning,
                    *user_source()[:2],
                )
        return number

    def shard(self, num_shards: Any, index: Any, name: str | None = None) -> Self:
        """One element in every `num_shards`, starting with the one at `index`."""
        first, step = Number(index, "index", 0), Number(num_shards, "num_shards", 1)
        if step.known and (first.known or 0) >= step.known:
            raise InvalidArgumentError(f"There is no shard {first.known} among {step.known}")

        def size(size: int, first: int, step: int) -> int:
            return size if size < 0 else len(range(first, size, step))

        return self._piped("Shard", stages.skip, first, step, size=size)

    def prefetch(self, buffer_size: Any, name: str | None = None) -> Self:
        """The same elements. minitf makes each one when it is asked for."""
        return self._then("Prefetch", self._start, size=sizes.same)

    def with_options(self, options: Any, name: str | None = None) -> Self:
        """The same elements, since no option changes them."""
        return self._then("Options", self._start, size=sizes.same)

    def apply(self, transformation_func: Callable[[Self], Any]) -> Any:
        """`transformation_func(self)`, as a link in a chain of calls."""
        return transformation_func(self)

    def cache(self, filename: str = "", name: str | None = None) -> Self:
        """The same elements, kept in memory once one pass has reached the end."""
        if filename:
            raise UnimplementedError("minitf caches a dataset in memory only: call cache()")
        memory = self._memory()

        def start(run: Run) -> Chunks:
            state = memory(run)
            run.history.begin_pass(state)
            history = run.history if "chunks" in state else run.history.of_cache(state)
            return stages.cache(lambda: self._start(run.noted_in(history)), state)

        return self._then("Cache", start, size=sizes.same)

    def shuffle(
        self,
        buffer_size: Any,
        seed: int | None = None,
        reshuffle_each_iteration: bool | None = True,
        name: str | None = None,
    ) -> Self:
        """The elements in random order: each is picked from a buffer of the next `buffer_size`.

        >>> sorted(int(x) for x in tf.data.Dataset.range(3).shuffle(3))
        [0, 1, 2]
        """
        varies = reshuffle_each_iteration is None or bool(reshuffle_each_iteration)
        words = self._random_words(seed, varies)
        window = Number(buffer_size, "buffer_size")
        if window.known != UNKNOWN:  # which asks for a buffer that holds everything
            window = Number(buffer_size, "buffer_size", 1)

        def stage(run: Run, window: int) -> Chunks:
            return stages.shuffle(self._start(run), 2**62 if window < 0 else window, words(run))

        dataset = self._then("Shuffle", stage, window, size=sizes.same)
        dataset._reshuffles |= varies and window.known != 1
        return dataset

    def map(
        self,
        map_func: Callable[..., Any],
        num_parallel_calls: Any = None,
        deterministic: Any = None,
        synchronous: Any = None,
        use_unbounded_threadpool: bool = False,
        name: str | None = None,
    ) -> Self:
        """`map_func` of each element, in order. It is traced once, and a tuple is its arguments.

        >>> [int(x) for x in tf.data.Dataset.range(3).map(lambda x: x * 2)]
        [0, 2, 4]
        """
        function = self._traced(map_func)

        def start(run: Run) -> Chunks:
            forms = function.of_elements(run), function.of_batches(run)
            return stages.map_(self._start(run), *forms, run.history)

        return self._then("Map", start, spec=function.result_spec, size=sizes.same, uses=[function])

    def _test(self, predicate: Callable[..., Any]) -> ElementFunction:
        function = self._traced(predicate)
        spec = function.result_spec
        if not (
            isinstance(spec, TensorSpec) and TensorSpec((), dtypes.bool).is_compatible_with(spec)
        ):
            raise ValueError(f"A predicate must return one tf.bool, not {spec}")
        return function

    def filter(self, predicate: Callable[..., Any], name: str | None = None) -> Self:
        """The elements for which `predicate` gives True."""
        test = self._test(predicate)

        def start(run: Run) -> Chunks:
            return stages.filter_(self._start(run), test.of_elements(run), test.of_batches(run))

        return self._then("Filter", start, uses=[test])

    def take_while(self, predicate: Callable[..., Any], name: str | None = None) -> Self:
        """The elements before the first for which `predicate` gives False."""
        test = self._test(predicate)

        def start(run: Run) -> Chunks:
            return stages.take_while(self._start(run), test.of_elements(run))

        return self._then("TakeWhile", start, uses=[test])

    def flat_map(self, map_func: Callable[..., Any], name: str | None = None) -> Self:
        """The elements of the dataset that `map_func` makes of each element, one after another."""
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
        """As `flat_map`, taking `block_length` elements from each of `cycle_length` in turn."""
        if cycle_length is None or (isinstance(cycle_length, int) and cycle_length == AUTOTUNE):
            cycle_length = os.cpu_count() or 1
        block_length = 1 if block_length is None else block_length
        return self._flattened("Interleave", map_func, cycle_length, block_length)

    def _flattened(self, kind: str, function: Callable[..., Any], cycle: Any, block: Any) -> Self:
        datasets = self.map(function)
        spec = datasets.element_spec
        if not hasattr(spec, "element_spec"):
            raise TypeError(f"The function must return a Dataset, not {spec}")
        numbers = Number(cycle, "cycle_length", 1), Number(block, "block_length", 1)

        def stage(run: Run, *numbers: int) -> Chunks:
            handles = elements_of(datasets._start(run))
            return stages.interleave((x.item().start(run.history) for (x,) in handles), *numbers)

        return datasets._then(kind, stage, *numbers, spec=spec.element_spec)

    def _folding(self, state: Any, function: Callable[..., Any], pick: Any) -> tuple[Any, Any]:
        """A function of a state and an element, traced for every shape that the state takes."""
        spec = structure.element_spec_of(state)
        while True:
            traced = self._traced(function, spec, self.element_spec)
            if (wider := structure.widened(spec, pick(traced.result_spec))) == spec:
                return traced, spec
            spec = wider

    def reduce(
        self, initial_state: Any, reduce_func: Callable[..., Any], name: str | None = None
    ) -> Any:
        """The state after `reduce_func(state, element)` has replaced it for every element."""
        state = structure.normalised(initial_state)
        function, spec = self._folding(state, reduce_func, lambda result: result)
        flat = structure.flat_tensors(state)

        def work(run: Run) -> Element:
            step = function.of_elements(run)
            total = structure.boxer(spec)(list(map(run.value, flat)))
            for element in elements_of(self._start(run)):
                total = step([*total, *element])
            return total

        return self._result(work, spec, *flat, *function.captures)

    def scan(
        self, initial_state: Any, scan_func: Callable[..., Any], name: str | None = None
    ) -> Self:
        """The outputs of `scan_func(state, element)`, which returns a new state and an output."""
        state = structure.normalised(initial_state)
        function, state_spec = self._folding(state, scan_func, lambda result: result[0])
        flat = structure.flat_tensors(state)

        def start(run: Run) -> Chunks:
            step = function.of_elements(run)
            state = structure.boxer(state_spec)(list(map(run.value, flat)))
            for element in elements_of(self._start(run)):
                results = step([*state, *element])
                state = results[: len(state)]
                yield single(results[len(state) :])

        spec = function.result_spec[1]
        return self._then("Scan", start, spec=spec, size=sizes.same, uses=[function, *flat])

    def get_single_element(self, name: str | None = None) -> Any:
        """The element of a dataset that has exactly one."""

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
            unbox, specs = structure.unboxer(spec), structure.flat_specs(spec)
            return structure.packed(spec, compute(lambda run: unbox(work(run)), captures, specs))

    @classmethod
    def list_files(
        cls,
        file_pattern: Any,
        shuffle: bool | None = None,
        seed: Any = None,
        name: str | None = None,
    ) -> Self:
        """The names of the files that match some glob patterns, shuffled unless told not to."""
        files = cls.from_tensor_slices(matching_files(file_pattern))
        return files.shuffle(len(files), seed) if shuffle or shuffle is None else files
