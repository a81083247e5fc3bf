"""What an element looks like: a nest of tuples and dicts, whose leaves are tensors or datasets.

Inside a pipeline an element is just the flat list of its leaves' arrays. A dataset among them is a
`variant` scalar that holds the function which starts it.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...base import nest
from ...base.shapes import TensorShape, TensorSpec
from ...compiler.ir import Spec
from ...core.convert import as_tensor
from ...core.tensor import Tensor, wrap
from ...ops.nests import leaves_like
from ...ops.routines import VARIANT


@dataclasses.dataclass(repr=False)
class DatasetSpec:
    element_spec: Any
    dataset_shape: Any = ()

    def __repr__(self) -> str:
        return f"DatasetSpec({self.element_spec!r}, {TensorShape(self.dataset_shape)!r})"


def normalised(value: Any) -> Any:
    """The value with tensors or datasets for leaves. A list is a tensor here, not a nest."""
    if isinstance(value, dict):
        return type(value)((key, normalised(part)) for key, part in value.items())
    if isinstance(value, tuple):
        parts = map(normalised, value)
        return type(value)(*parts) if hasattr(value, "_fields") else tuple(parts)
    return value if hasattr(value, "element_spec") else as_tensor(value)


def spec_of(value: Any) -> Any:
    def describe(leaf: Any) -> Any:
        if isinstance(leaf, Tensor):
            return TensorSpec(leaf.spec.shape, leaf.dtype)
        return DatasetSpec(leaf.element_spec)

    return nest.map_structure(describe, value)


def flat_specs(structure: Any) -> list[Spec]:
    return [
        Spec(leaf.dtype, leaf.shape.sizes) if isinstance(leaf, TensorSpec) else VARIANT
        for leaf in nest.flatten(structure)
    ]


def flat_tensors(value: Any) -> list[Tensor]:
    return [leaf if isinstance(leaf, Tensor) else leaf._variant() for leaf in nest.flatten(value)]


def with_shapes(change: Callable[[Any], Any], structure: Any) -> Any:
    """The structure with each known shape changed."""

    def changed(leaf: Any) -> TensorSpec:
        if not isinstance(leaf, TensorSpec):
            raise TypeError("The elements are datasets: flatten them first, with flat_map")
        return TensorSpec(
            None if leaf.shape.sizes is None else change(leaf.shape.sizes), leaf.dtype
        )

    return nest.map_structure(changed, structure)


def declared(types: Any, shapes: Any) -> Any:
    """A structure from the older way to give one: a nest of dtypes, and perhaps one of shapes."""
    types = tuple(types) if isinstance(types, list) else types
    flat = nest.flatten(types)
    sizes = [None] * len(flat) if shapes is None else leaves_like(types, shapes)
    return nest.pack_sequence_as(types, list(map(TensorSpec, sizes, flat)))


def packed(structure: Any, tensors: Sequence[Tensor]) -> Any:
    from .dataset import Dataset  # a dataset has a structure, and a structure may hold datasets

    leaves = [
        x if isinstance(leaf, TensorSpec) else Dataset._from_variant(x, leaf.element_spec)
        for leaf, x in zip(nest.flatten(structure), tensors)
    ]
    return nest.pack_sequence_as(structure, leaves)


def packer(structure: Any) -> Callable[[Sequence[np.ndarray]], Any]:
    """The function from an element's arrays to the value that a program sees."""
    kinds = [spec.dtype for spec in flat_specs(structure)]
    if isinstance(structure, TensorSpec):
        return lambda arrays: wrap(kinds[0], arrays[0])
    if type(structure) is tuple and all(isinstance(leaf, TensorSpec) for leaf in structure):
        return lambda arrays: tuple(map(wrap, kinds, arrays))
    return lambda arrays: packed(structure, list(map(wrap, kinds, arrays)))
