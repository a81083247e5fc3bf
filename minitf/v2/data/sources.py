"""Where datasets begin: tensors, counting, generators and files."""

from __future__ import annotations

import builtins
import codecs
import functools
import glob
import gzip
import os
from collections.abc import Callable, Iterable
from typing import Any, Self

import numpy as np

from ...base import dtypes, nest, shapes
from ...base.errors import InvalidArgumentError, NotFoundError, UnimplementedError
from ...base.literals import to_array
from ...base.shapes import TensorSpec
from ...core.convert import as_tensor
from ...ops.nests import leaves_like
from ...ops.routines import boxed
from . import stages, structure
from .chunks import Chunks, Element, elements_of, single, slices_of
from .recipe import AUTOTUNE, INFINITE, UNKNOWN, Number, Recipe
from .running import Run

LINES_AT_ONCE = 1 << 16  # bytes


class Sources(Recipe):
    @classmethod
    def from_tensors(cls, tensors: Any, name: str | None = None) -> Self:
        value = structure.normalised(tensors)
        flat = structure.flat_tensors(value)

        def start(run: Run) -> Chunks:
            yield single(list(map(run.value, flat)))

        return cls._made("Tensor", start, structure.spec_of(value), 1, flat)

    @classmethod
    def from_tensor_slices(cls, tensors: Any, name: str | None = None) -> Self:
        if isinstance(tensors, list) and tensors and isinstance(tensors[0], Recipe):
            raise UnimplementedError("A list of datasets cannot be sliced; use concatenate")
        value = structure.normalised(tensors)
        flat = structure.flat_tensors(value)
        if not flat or any(x.ndim == 0 for x in flat):
            raise ValueError("Slices need tensors of rank 1 or more; from_tensors takes a scalar")
        sizes = {x.spec.shape[0] for x in flat if x.spec.shape} - {None}
        if len(sizes) > 1:
            raise ValueError(
                "Dimensions {} and {} are not compatible: every tensor needs the same number "
                "of rows".format(*sizes)
            )

        def start(run: Run) -> Chunks:
            yield run.once(start, lambda: slices_of(list(map(run.value, flat))))

        spec = structure.with_shapes(lambda shape: shape[1:], structure.spec_of(value))
        return cls._made("TensorSlice", start, spec, sizes.pop() if sizes else UNKNOWN, flat)

    @classmethod
    def range(cls, *args: Any, output_type: Any = dtypes.int64, name: str | None = None) -> Self:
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
        numbers, dtype = [Number(start, "start"), Number(step, "step")], dtypes.as_dtype(dtype)

        def count(run: Run) -> Chunks:
            return stages.counting(numbers[0].of(run), numbers[1].of(run), 2**63 - 1, dtype.numpy)

        return cls._made("Counter", count, TensorSpec((), dtype), INFINITE, numbers)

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

    @classmethod
    def _matching_files(cls, file_pattern: Any) -> Self:
        patterns = as_tensor(_as_text(file_pattern)).concrete("a file pattern").ravel().tolist()
        names = sorted({name for pattern in patterns for name in glob.glob(pattern)})
        if not names:
            raise InvalidArgumentError(f"No files matched pattern: {b', '.join(patterns).decode()}")
        return cls.from_tensor_slices(names)


def _generated(value: Any, spec: Any) -> Element:
    try:
        leaves = leaves_like(spec, value)
        element = [
            # Numbers are cast as NumPy would, and copied, since a generator may reuse its array.
            to_array(np.array(leaf, x.dtype.numpy if x.dtype.is_numeric else None), x.dtype)[0]
            for leaf, x in zip(leaves, nest.flatten(spec))
        ]
    except (TypeError, ValueError) as error:
        raise InvalidArgumentError(f"The generator must yield {spec}: {error}") from error
    for array, x in zip(element, nest.flatten(spec)):
        if not shapes.compatible(array.shape, x.shape.sizes):
            raise InvalidArgumentError(
                f"The generator yielded shape {array.shape}, where {x.shape} was declared"
            )
    return element


def _as_text(paths: Any) -> Any:
    return nest.map_structure(lambda x: os.fspath(x) if isinstance(x, os.PathLike) else x, paths)


def lines_of(
    filenames: Any, compression_type: str | None, parallel: int | None
) -> tuple[Callable[[Run], Chunks], Any]:
    """How a TextLineDataset starts, and what it uses: a tensor of names, or a dataset of them."""
    if compression_type not in (None, "", "GZIP"):
        raise UnimplementedError(f"Text files may be plain or 'GZIP', not {compression_type!r}")
    if not isinstance(filenames, Recipe):
        filenames = Sources.from_tensors(
            _as_text(list(filenames) if isinstance(filenames, tuple) else filenames)
        )
    if getattr(filenames.element_spec, "dtype", None) is not dtypes.string:
        raise TypeError(f"File names are strings, not {filenames.element_spec}")
    opener: Any = gzip.open if compression_type else open

    cycle = (os.cpu_count() or 1) if parallel == AUTOTUNE else parallel or 1

    def start(run: Run) -> Chunks:
        names = (name for (names,) in elements_of(filenames._start(run)) for name in names.flat)
        files = (boxed(functools.partial(_read_lines, opener, name)) for name in names)
        return stages.interleave((single([file]) for file in files), cycle, 1)

    return start, filenames


def _read_lines(opener: Any, name: bytes) -> Chunks:
    try:
        with opener(name, "rb") as file:
            mark = codecs.BOM_UTF8
            while lines := file.readlines(LINES_AT_ONCE):
                lines[0], mark = lines[0].removeprefix(mark), b""
                stripped = [line.removesuffix(b"\n").removesuffix(b"\r") for line in lines]
                yield slices_of([np.array(stripped, object)])
    except FileNotFoundError:
        raise NotFoundError(f"{os.fsdecode(name)}; No such file or directory") from None
