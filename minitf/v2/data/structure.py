"""What an element looks like: a nest of tuples and dicts, whose leaves are tensors or composites.

Inside a pipeline an element is a flat list with an array for each leaf. A dataset is a `variant`
scalar already. A sparse or ragged tensor becomes one: a box around its components' arrays.
"""

import collections
import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ...base import dtypes, nest, shapes
from ...base.shapes import TensorSpec
from ...compiler.ir import Spec
from ...compiler.lists import boxed
from ...core.convert import as_tensor
from ...core.tensor import Tensor, wrap
from .chunks import Element


def normalised(value: Any) -> Any:
    """The value with tensors or composites for leaves. A list is a tensor here, not a nest."""
    if isinstance(value, Mapping):
        parts = {key: normalised(part) for key, part in value.items()}
        return type(value)(parts) if isinstance(value, collections.OrderedDict) else parts
    if isinstance(value, tuple):
        leaves = map(normalised, value)
        return type(value)(*leaves) if hasattr(value, "_fields") else tuple(leaves)
    if hasattr(value, "_type_spec") and isinstance(value, nest.Composite):
        return value
    first: Any = value[0] if isinstance(value, list) and value else None
    has_integer_rows = isinstance(first, np.ndarray) and first.dtype.kind in "iu"
    return as_tensor(value, dtypes.as_dtype(first.dtype) if has_integer_rows else None)


def element_spec_of(value: Any) -> Any:
    return nest.map_structure(
        lambda x: TensorSpec(x.spec.shape, x.dtype) if isinstance(x, Tensor) else x._type_spec(),
        value,
    )


def flat_specs(structure: Any) -> list[Spec]:
    """Of all the tensors in an element, those within composites among them."""
    return [Spec(x.dtype, x.shape.sizes) for x in nest.flatten(structure, expand_composites=True)]


def flat_tensors(value: Any) -> list[Tensor]:
    return nest.flatten(value, expand_composites=True)


def packed(structure: Any, tensors: Sequence[Tensor]) -> Any:
    return nest.pack_sequence_as(structure, tensors, expand_composites=True)


def is_boxed(leaf: Any) -> bool:
    return isinstance(leaf, nest.Composite) and not hasattr(leaf, "element_spec")


def is_dense(structure: Any) -> bool:
    return not any(map(is_boxed, nest.flatten(structure)))


def boxer(structure: Any) -> Callable[[Sequence[np.ndarray]], Element]:
    """The function from the arrays of `flat_specs` to an element."""
    counts = [len(flat_specs(leaf)) if is_boxed(leaf) else 0 for leaf in nest.flatten(structure)]

    def box(arrays: Sequence[np.ndarray]) -> Element:
        rest = iter(arrays)
        return [boxed(list(itertools.islice(rest, n))) if n else next(rest) for n in counts]

    return box if any(counts) else list


def unboxer(structure: Any) -> Callable[[Element], Sequence[np.ndarray]]:
    """The function from an element to the arrays of `flat_specs`."""
    flags = list(map(is_boxed, nest.flatten(structure)))

    def unbox(element: Element) -> list[np.ndarray]:
        return [x for flag, leaf in zip(flags, element) for x in (leaf.item() if flag else [leaf])]

    return unbox if any(flags) else list


def packer(structure: Any) -> Callable[[Element], Any]:
    """The function from an element to the value that a program sees."""
    kinds = [spec.dtype for spec in flat_specs(structure)]
    if isinstance(structure, TensorSpec):
        return lambda arrays: wrap(kinds[0], arrays[0])
    if type(structure) is tuple and all(isinstance(leaf, TensorSpec) for leaf in structure):
        return lambda arrays: tuple(map(wrap, kinds, arrays))
    unbox = unboxer(structure)
    return lambda element: packed(structure, list(map(wrap, kinds, unbox(element))))


def with_shapes(change: Callable[[Any], Any], structure: Any) -> Any:
    """The structure with each known shape changed. A ragged tensor gains or loses ragged axes."""

    def changed(leaf: Any) -> Any:
        if hasattr(leaf, "element_spec"):
            raise TypeError("The elements are datasets: flatten them first, with flat_map")
        if leaf.shape.sizes is None:
            return leaf
        return _reshaped(leaf, change(leaf.shape.sizes))

    return nest.map_structure(changed, structure)


def _reshaped(leaf: Any, sizes: Any) -> Any:
    if not hasattr(leaf, "ragged_rank"):
        return type(leaf)(sizes, leaf.dtype)
    ragged_rank = leaf.ragged_rank + (len(sizes) - leaf.shape.rank if sizes is not None else 0)
    if ragged_rank < 0:
        return TensorSpec(sizes, leaf.dtype)
    return type(leaf)(sizes, leaf.dtype, ragged_rank, leaf.row_splits_dtype)


def widened(first: Any, second: Any) -> Any:
    """The structure that fits the elements of both."""

    def common(a: Any, b: Any) -> Any:
        if type(a) is type(b) and hasattr(a, "element_spec"):
            return type(a)(widened(a.element_spec, b.element_spec))
        kinds = [(type(x), [spec.dtype for spec in flat_specs(x)]) for x in (a, b)]
        if kinds[0] != kinds[1]:
            raise TypeError(f"Elements must have one type, unlike {first} and {second}")
        return _reshaped(a, shapes.common(a.shape.sizes, b.shape.sizes))

    try:
        return nest.map_structure(common, first, second)
    except ValueError as error:
        raise TypeError(str(error)) from None


def declared(types: Any, shapes: Any) -> Any:
    """A structure from the older way to give one: a nest of dtypes, and perhaps one of shapes."""
    types = tuple(types) if isinstance(types, list) else types
    flat = nest.flatten(types)
    sizes = [None] * len(flat) if shapes is None else nest.leaves_like(types, shapes)
    return nest.pack_sequence_as(types, list(map(TensorSpec, sizes, flat)))
