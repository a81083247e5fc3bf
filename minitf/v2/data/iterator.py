"""Reading a dataset: an iterator turns chunks into the tensors that a program sees."""

from __future__ import annotations

from collections.abc import Iterator as PythonIterator
from typing import Any

from ...base import nest
from ...base.errors import InvalidArgumentError, OperatorNotAllowedInGraphError, OutOfRangeError
from ...core.context import context
from ...core.convert import as_tensor
from . import structure
from .chunks import Element
from .running import compute


def leave_tracing() -> None:
    """A Python loop over a dataset cannot be part of a graph, so a tf.function goes eager."""
    graph = context.graph
    if graph is not None and graph.is_function:
        if not graph.can_run_eagerly:
            raise OperatorNotAllowedInGraphError(
                "A Python loop over a dataset cannot be traced here. Use Dataset.reduce."
            )
        graph.go_eager("a loop over a dataset")


def next_element(elements: PythonIterator[Element]) -> Element:
    element = next(elements, None)
    if element is None:
        raise OutOfRangeError("End of sequence")
    return element


class Iterator:
    def __init__(self, elements: PythonIterator[Element], element_spec: Any) -> None:
        self._elements, self.element_spec = elements, element_spec
        self._pack = structure.packer(element_spec)

    def __iter__(self) -> Iterator:
        leave_tracing()
        return self

    def __next__(self) -> Any:
        if context.graph is not None and context.graph.is_function:
            return self.get_next()
        return self._pack(next(self._elements))

    next = __next__

    def get_next(self, name: str | None = None) -> Any:
        """In a tf.function this is a node, which takes a new element on every call."""
        specs = structure.flat_specs(self.element_spec)
        tensors = compute(lambda run: next_element(self._elements), (), specs, "IteratorGetNext")
        return structure.packed(self.element_spec, tensors)

    def get_next_as_optional(self) -> Optional:
        leave_tracing()
        return Optional(next(self, None), self.element_spec)


class Optional:
    """An iterator's next element, if it had one."""

    def __init__(self, value: Any, element_spec: Any) -> None:
        self._value, self.element_spec = value, element_spec

    def has_value(self) -> Any:
        return as_tensor(self._value is not None)

    def get_value(self) -> Any:
        if self._value is None:
            raise InvalidArgumentError("The iterator had no more elements, so there is no value")
        return self._value


class NumpyIterator:
    def __init__(self, elements: PythonIterator[Element], element_spec: Any) -> None:
        structure.with_shapes(tuple, element_spec)  # which refuses datasets of datasets
        self._elements, self._structure = elements, element_spec

    def __iter__(self) -> NumpyIterator:
        return self

    def __next__(self) -> Any:
        # Copies, since the arrays may be the dataset's own.
        arrays = [array.copy() if array.ndim else array[()] for array in next(self._elements)]
        return nest.pack_sequence_as(self._structure, arrays)

    next = __next__
