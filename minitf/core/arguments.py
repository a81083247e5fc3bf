"""Which calls of a function share a trace: those whose arguments are of the same kinds.

A tensor's kind is its dtype and shape, since its values become an input of the graph. Anything
else is built into the graph, so its kind is all of its value.
"""

import enum
import types
from collections.abc import Iterable
from typing import Any

import numpy as np

from ..base import nest
from ..base.shapes import TensorSpec
from ..compiler.ir import Spec, either
from .convert import as_tensor, is_tensor
from .tensor import Reference, Tensor

Arguments = dict[str, Any]  # by the names of their parameters
Specs = tuple[Spec, ...]

# An object's attributes are compared at every call, so only this far into them.
MAX_DEPTH = 3
MAX_ITEMS = 1024

_PLAIN = {Tensor, int, float, bool, str, type(None)}
_IMMUTABLE = str | bytes | range | types.MethodType | enum.Enum | np.generic | None


def is_data(leaf: object) -> bool:
    """Whether an argument becomes an input of the graph, and is not built into it."""
    if is_tensor(leaf):
        return not getattr(leaf, "is_variable", False)
    return isinstance(leaf, np.ndarray | np.generic | TensorSpec) or hasattr(leaf, "to_numpy")


def arrays_as_tensors(argument: Any) -> Any:
    """An argument with its arrays as tensors. One that has none stays the caller's own object."""
    if type(argument) in _PLAIN:
        return argument

    def needs_converting(leaf: object) -> bool:
        return not isinstance(leaf, Tensor | TensorSpec | nest.Composite) and is_data(leaf)

    if not any(map(needs_converting, nest.flatten(argument))):
        return argument
    return nest.map_structure(lambda x: as_tensor(x) if needs_converting(x) else x, argument)


def data_in(argument: Any) -> list[Any]:
    leaves = nest.flatten(argument, expand_composites=True)
    return [x for x in leaves if isinstance(x, Tensor | TensorSpec)]


def spec_of(data: Tensor | TensorSpec) -> Spec:
    return data.spec if isinstance(data, Tensor) else Spec(data.dtype, data.shape.sizes)


def covering(first: Specs, second: Specs) -> Specs | None:
    """The narrowest specs that both fit, if their dtypes agree."""
    if any(a.dtype is not b.dtype for a, b in zip(first, second)):
        return None
    return tuple(map(either, first, second))


def with_data(arguments: Arguments, data: Iterable[Any]) -> Arguments:
    """The arguments with these in place of their tensors and specs."""
    remaining = iter(data)
    values = nest.map_structure(
        lambda x: next(remaining) if isinstance(x, Tensor | TensorSpec) else x,
        list(arguments.values()),
        expand_composites=True,
    )
    return dict(zip(arguments, values))


def kinds_of(arguments: Arguments) -> tuple[object, ...]:
    """All that decides a trace, apart from the specs of its tensors."""
    return tuple([nest.outline(x, kind_of, expand_composites=True) for x in arguments.values()])


def kind_of(leaf: object) -> object:
    return Tensor if isinstance(leaf, Tensor | TensorSpec) else _state_of(leaf, MAX_DEPTH)


def _state_of(value: Any, depth: int) -> object:
    """A picture of a value, which changes when the value does."""
    if isinstance(value, int | float | complex):
        return repr(value)  # by its text, 1 is told from 1.0, and NaN equals itself
    if isinstance(value, _IMMUTABLE):
        return (value,)
    kind = type(value)
    if hasattr(kind, "__tf_tracing_type__"):  # the object says itself what counts
        return value.__tf_tracing_type__(None)
    if isinstance(value, set | frozenset):
        return kind, frozenset(value)
    if isinstance(value, np.ndarray | bytearray) and np.size(value) <= MAX_ITEMS:
        return kind, np.shape(value), np.asarray(value).tobytes()
    if nest.is_nested(value):
        if depth and len(value) <= MAX_ITEMS:
            items = value.items() if hasattr(value, "items") else enumerate(value)
            return kind, *[(key, _state_of(item, depth - 1)) for key, item in items]
        return Reference(value), len(value)
    if is_tensor(value):
        return Reference(value)
    has_equality = kind.__eq__ is not object.__eq__ and kind.__hash__ is not None
    identity = (kind, value) if has_equality else Reference(value)
    is_opaque = kind.__module__.startswith("minitf.") or isinstance(value, type | types.ModuleType)
    if is_opaque or not depth:
        return identity
    slots = {name: getattr(value, name, None) for name in getattr(kind, "__slots__", ())}
    attributes = (getattr(value, "__dict__", {}) | slots).items()
    return identity, *[(name, _state_of(x, depth - 1)) for name, x in attributes if name[0] != "_"]
