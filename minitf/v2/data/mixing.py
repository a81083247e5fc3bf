"""The transformations that make one dataset of several."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from ...base import dtypes, nest
from ...base.errors import InvalidArgumentError
from ...base.shapes import TensorSpec
from ...core.convert import as_tensor, is_tensor
from ...core.tensor import Tensor
from ...ops.logic import cast
from ...ops.math.cumulative import cumsum
from ...ops.random.stateless import stateless_uniform
from ...ops.reductions import reduce_sum
from . import stages, structure
from .chunks import Chunks, elements_of, single
from .recipe import Recipe
from .running import Run
from .sizes import INFINITE, UNKNOWN
from .transformations import Transformations

PRIOR_COUNT = 10  # of each class, before any is seen, when resampling estimates their shares


def _pick(weights: Any, seed: Tensor) -> Tensor:
    """Where a uniform number falls among the running totals of the weights."""
    totals = cumsum(cast(weights, dtypes.float64))
    chance = stateless_uniform([], seed, dtype=dtypes.float64)
    return reduce_sum(cast(totals <= chance * totals[-1], dtypes.int64))


class Mixing(Transformations):
    def concatenate(self, dataset: Recipe, name: str | None = None) -> Self:
        """This dataset's elements, and then another's."""

        def start(run: Run) -> Chunks:
            yield from self._start(run)
            yield from dataset._start(run)

        def size(first: int) -> int:
            counts = first, dataset._size
            return INFINITE if INFINITE in counts else UNKNOWN if UNKNOWN in counts else sum(counts)

        spec = structure.widened(self.element_spec, dataset.element_spec)
        return self._then("Concatenate", start, spec=spec, size=size, uses=[dataset])

    @classmethod
    def zip(cls, *args: Any, datasets: Any = None, name: str | None = None) -> Self:
        """Tuples, or dicts, of an element from each dataset, for as long as all have one."""
        datasets = datasets or (args[0] if len(args) == 1 else args)
        flat = nest.flatten(datasets)
        if isinstance(datasets, list) or not flat or not all(isinstance(x, Recipe) for x in flat):
            raise TypeError(f"zip takes datasets, or a tuple or dict of them, not {datasets!r:.60}")
        counts = {x._size for x in flat}
        size = UNKNOWN if UNKNOWN in counts else min(counts - {INFINITE}, default=INFINITE)
        spec = nest.pack_sequence_as(datasets, [x.element_spec for x in flat])
        return cls._made(
            "Zip", lambda run: stages.zip_([x._start(run) for x in flat]), spec, size, flat
        )

    def enumerate(self, start: Any = 0, name: str | None = None) -> Self:
        """Pairs of a count, from `start`, and an element."""
        return self.zip(self.counter(start), self)

    @classmethod
    def choose_from_datasets(
        cls, datasets: Sequence[Recipe], choice_dataset: Recipe, stop_on_empty_dataset: bool = True
    ) -> Self:
        """For each int64 of `choice_dataset`, the next element of the dataset with that number."""
        if not datasets or not all(isinstance(x, Recipe) for x in (*datasets, choice_dataset)):
            raise TypeError(f"A list of datasets is needed, not {datasets!r:.60}")
        if not TensorSpec((), dtypes.int64).is_compatible_with(choice_dataset.element_spec):
            raise TypeError(f"A choice is one tf.int64, not {choice_dataset.element_spec}")

        def start(run: Run) -> Chunks:
            streams = [x._start(run) for x in datasets]
            return stages.choose(choice_dataset._start(run), streams, stop_on_empty_dataset)

        spec = functools.reduce(structure.widened, [x.element_spec for x in datasets])
        is_endless = all(x._size == INFINITE for x in (*datasets, choice_dataset))
        size = INFINITE if is_endless else UNKNOWN
        return cls._made("DirectedInterleave", start, spec, size, [*datasets, choice_dataset])

    @classmethod
    def sample_from_datasets(
        cls,
        datasets: Sequence[Any],
        weights: Any = None,
        seed: Any = None,
        stop_on_empty_dataset: bool = False,
        rerandomize_each_iteration: Any = None,
    ) -> Self:
        """Each element comes from one of the datasets, picked at random in proportion to `weights`.

        `weights` may be a dataset of such vectors, one for each pick.
        """
        if not datasets:
            raise ValueError("sample_from_datasets needs at least one dataset")
        words: Any = cls.random(seed, rerandomize_each_iteration)
        seeds = words.batch(2, drop_remainder=True)
        if isinstance(weights, Transformations):
            choices = cls.zip(weights, seeds).map(_pick)
            return cls.choose_from_datasets(datasets, choices, stop_on_empty_dataset)
        weights = [1.0] * len(datasets) if weights is None else weights
        if len(weights) != len(datasets):
            raise ValueError(f"There are {len(weights)} weights for {len(datasets)} datasets")
        if not is_tensor(weights):  # one that is never picked would never be seen to end
            used = [pair for pair in zip(datasets, weights) if pair[1] > 0]
            datasets, weights = zip(*(used or [(datasets[0], 1.0)]))
        if len(datasets) == 1:
            return datasets[0]
        choices = seeds.map(functools.partial(_pick, weights))
        return cls.choose_from_datasets(datasets, choices, stop_on_empty_dataset)

    def rejection_resample(
        self,
        class_func: Callable[..., Any],
        target_dist: Any,
        initial_dist: Any = None,
        seed: Any = None,
        name: str | None = None,
    ) -> Self:
        """Pairs of a class and an element, with elements dropped at random until the classes have
        the shares in `target_dist`. Their earlier shares are estimated, unless given."""
        classify = self._traced(class_func)
        given = [as_tensor(x, dtypes.float32) for x in (target_dist, initial_dist) if x is not None]
        words_of = self._random_words(seed, True)

        def start(run: Run) -> Chunks:
            class_of, words = classify.of_elements(run), words_of(run)
            target, *initial = map(run.value, given)
            counts = np.full(len(target), PRIOR_COUNT)
            chances = (x / 2**32 for _ in itertools.count() for x in words.next(256).tolist())
            for element, chance in zip(elements_of(self._start(run)), chances):
                (label,) = class_of(element)
                if not 0 <= label < len(target):
                    raise InvalidArgumentError(f"There is no class {label} among {len(target)}")
                counts[label] += 1
                wanted = target / np.maximum(initial[0] if initial else counts, 1e-30)
                if chance * wanted.max() < wanted[label]:
                    yield single([label, *element])

        spec = classify.result_spec, self.element_spec
        return self._then("Resample", start, spec=spec, uses=[classify, *given])
