"""Where datasets begin: tensors, counting, generators and files."""

from __future__ import annotations

import builtins
import functools
import glob
import os
from collections.abc import Callable, Iterable
from typing import Any, Self

import numpy as np

from ...base import dtypes, nest, shapes
from ...base.errors import InvalidArgumentError, ShapeError
from ...base.literals import to_array
from ...base.shapes import TensorSpec
from ...core.convert import as_tensor
from . import composites, stages, structure
from .chunks import Chunks, Element, single, slices_of
from .recipe import Number, Recipe
from .running import Run
from .sizes import INFINITE, UNKNOWN

WORDS_AT_ONCE = 1024


class Sources(Recipe):
    @classmethod
    def from_tensors(cls, tensors: Any, name: str | None = None) -> Self:
        """A dataset of one element: the tensors as they are."""
        value = structure.normalised(tensors)
        flat = structure.flat_tensors(value)
        spec = structure.element_spec_of(value)

        def start(run: Run) -> Chunks:
            yield single(structure.boxer(spec)(list(map(run.value, flat))))

        return cls._made("Tensor", start, spec, 1, flat)

    @classmethod
    def from_tensor_slices(cls, tensors: Any, name: str | None = None) -> Self:
        """An element for each row of a tensor, or of a tuple or dict of tensors of one length.

        >>> for x, y in tf.data.Dataset.from_tensor_slices(([[1, 2], [3, 4]], [0, 1])):
        ...     print(x.numpy(), y.numpy())
        [1 2] 0
        [3 4] 1
        """
        if isinstance(tensors, list) and tensors and isinstance(tensors[0], Recipe):
            return cls._of_datasets(tensors)
        value = structure.normalised(tensors)
        flat = structure.flat_tensors(value)
        whole = structure.element_spec_of(value)
        spec = structure.with_shapes(lambda shape: shape[1:], whole)
        known = [leaf.shape.sizes for leaf in nest.flatten(whole)]
        if not flat or () in known:
            raise ValueError("Slices need tensors of rank 1 or more; from_tensors takes a scalar")
        sizes = {shape[0] for shape in known if shape} - {None}
        if len(sizes) > 1:
            raise ValueError(
                "Dimensions {} and {} are not compatible: every tensor needs the same number "
                "of rows".format(*sizes)
            )

        def rows(run: Run) -> Any:
            element = structure.boxer(whole)(list(map(run.value, flat)))
            return slices_of(composites.split(whole, element), is_kept=True)

        def start(run: Run) -> Chunks:
            yield run.once(rows, lambda: rows(run))

        return cls._made("TensorSlice", start, spec, sizes.pop() if sizes else UNKNOWN, flat)

    @classmethod
    def _of_datasets(cls, datasets: list[Any]) -> Self:
        handles = structure.flat_tensors(datasets)

        def start(run: Run) -> Chunks:
            return (single([run.value(handle)]) for handle in handles)

        spec = functools.reduce(structure.widened, structure.element_spec_of(datasets))
        return cls._made("TensorSlice", start, spec, len(datasets), handles)

    @classmethod
    def range(cls, *args: Any, output_type: Any = dtypes.int64, name: str | None = None) -> Self:
        """The numbers of Python's `range`, given a stop, or a start, a stop and perhaps a step."""
        if not 1 <= len(args) <= 3:
            raise ValueError(f"Dataset.range takes stop, or start, stop and step, not {args}")
        numbers, dtype = [Number(x, "A range's bound") for x in args], dtypes.as_dtype(output_type)

        def counted(bounds: list[Any]) -> builtins.range:
            if bounds[2:] == [0]:
                raise InvalidArgumentError("A range's step must not be zero")
            return builtins.range(*bounds)

        def start(run: Run) -> Chunks:
            span = counted([x.of(run) for x in numbers])
            return stages.counting(span.start, span.step, len(span), dtype.numpy)

        known = [number.known for number in numbers]
        size = UNKNOWN if None in known else len(counted(known))
        return cls._made("Range", start, TensorSpec((), dtype), size, numbers)

    @classmethod
    def counter(
        cls, start: Any = 0, step: Any = 1, dtype: Any = dtypes.int64, name: str | None = None
    ) -> Self:
        """The numbers from `start` on, without end."""
        numbers, dtype = [Number(start, "start"), Number(step, "step")], dtypes.as_dtype(dtype)

        def count(run: Run) -> Chunks:
            return stages.counting(numbers[0].of(run), numbers[1].of(run), 2**63 - 1, dtype.numpy)

        return cls._made("Counter", count, TensorSpec((), dtype), INFINITE, numbers)

    @classmethod
    def random(
        cls, seed: Any = None, rerandomize_each_iteration: Any = None, name: str | None = None
    ) -> Self:
        """Random int64 numbers below 2 ** 32, without end."""

        def start(run: Run) -> Chunks:
            words = words_of(run)
            while True:
                yield slices_of([words.next(WORDS_AT_ONCE).astype(np.int64)])

        dataset = cls._made("Random", start, TensorSpec((), dtypes.int64), INFINITE)
        words_of = dataset._random_words(seed, bool(rerandomize_each_iteration))
        return dataset

    @classmethod
    def from_generator(
        cls,
        generator: Callable[..., Iterable[Any]],
        output_types: Any = None,
        output_shapes: Any = None,
        args: Any = None,
        output_signature: Any = None,
        name: str | None = None,
    ) -> Self:
        """What `generator(*args)` yields, called anew for each pass. `output_signature` has a spec
        for each part of an element."""
        if not callable(generator):
            raise TypeError(
                "`generator` must be a function that returns an iterable, not the iterable"
            )
        if (output_types is None) == (output_signature is None):
            raise TypeError("from_generator needs either output_signature or output_types")
        spec = output_signature or structure.declared(output_types, output_shapes)
        spec = tuple(spec) if isinstance(spec, list) else spec
        arguments = [as_tensor(x) for x in (() if args is None else args)]

        def start(run: Run) -> Chunks:
            for value in generator(*[run.value(x).copy()[()] for x in arguments]):
                yield single(_generated(value, spec))

        return cls._made("Generator", start, spec, uses=arguments)


def _leaf(value: Any, spec: Any) -> np.ndarray:
    if structure.is_boxed(spec):
        value = structure.normalised(value)
        if not spec.is_compatible_with(value):
            raise TypeError(f"{value!r:.60} does not fit")
        return structure.boxer(spec)([x.array for x in structure.flat_tensors(value)])[0]
    # Numbers are cast as NumPy would, and copied, since a generator may reuse its array.
    array = to_array(np.array(value, None if spec.dtype.is_bool else spec.dtype.numpy), spec.dtype)[
        0
    ]
    if not shapes.compatible(array.shape, spec.shape.sizes):
        raise ValueError(f"it yielded shape {array.shape}, where {spec.shape} was declared")
    return array


def _generated(value: Any, spec: Any) -> Element:
    try:
        return list(map(_leaf, nest.leaves_like(spec, value), nest.flatten(spec)))
    except (TypeError, ValueError) as error:
        raise InvalidArgumentError(f"The generator must yield {spec}: {error}") from error


def as_text(paths: Any) -> Any:
    """File names that may be `Path`s, in a form that converts to one tensor."""
    paths = list(paths) if isinstance(paths, tuple) else paths
    return nest.map_structure(lambda x: os.fspath(x) if isinstance(x, os.PathLike) else x, paths)


def matching_files(file_pattern: Any) -> list[bytes]:
    patterns = as_tensor(as_text(file_pattern)).concrete("a file pattern").ravel().tolist()
    names = sorted({name for pattern in patterns for name in glob.glob(pattern)})
    if not names:
        raise ShapeError(f"No files matched pattern: {b', '.join(patterns).decode()}")
    return names
