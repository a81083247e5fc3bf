"""Reading a dataset: an iterator turns chunks into the tensors that a program sees."""

from __future__ import annotations

import json
from collections.abc import Callable, Hashable, Sequence
from collections.abc import Iterator as PythonIterator
from typing import Any

import numpy as np

from ...base import dtypes, nest
from ...base.errors import DataLossError, OperatorNotAllowedInGraphError, OutOfRangeError
from ...compiler.ir import Spec
from ...compiler.lists import boxed
from ...core.context import context
from ...core.tensor import Tensor, wrap
from ...core.variable import Variable
from ...ops.debugging.assertions import Assert
from ..module import Trackable
from . import stages, structure
from .chunks import Chunks, Element, begun, elements_of
from .history import History
from .running import compute

POSITION_VERSION = 1
MOST_STEPS_TRACED = 5000  # in one graph, past which a Python loop is surely endless


class Cursor:
    """A place in a dataset: how many elements were taken, and the stream of the rest."""

    def __init__(self, start: Callable[[History], Chunks]) -> None:
        self._start, self._history = start, History()
        self._elements = elements_of(start(self._history))
        self._taken = 0
        self._saved: Variable | None = None

    def take(self) -> Element | None:
        element = next(self._elements, None)
        self._taken += element is not None
        return element

    def next(self) -> Element:
        element = self.take()
        if element is None:
            raise OutOfRangeError("End of sequence")
        return element

    def saved(self) -> Variable:
        """The place as a variable, which moves the cursor when a checkpoint restores it."""
        if self._saved is None:
            with context.using(graph=None):
                self._saved = Variable(b"", trainable=False, name="position")
            vars(self._saved)["on_restore"] = self._resume
        if not self._taken:  # a shuffle has no order to note until it has begun
            self._elements = begun(self._elements)
        place = {"version": POSITION_VERSION, "taken": self._taken, "history": self._history.record}
        self._saved.array = boxed(json.dumps(place).encode())
        return self._saved

    def _resume(self, saved: np.ndarray) -> None:
        try:
            place = json.loads(saved.item())
            if place["version"] != POSITION_VERSION:
                raise ValueError
            self._taken, self._history = int(place["taken"]), History(place["history"])
        except (ValueError, KeyError, TypeError):
            raise DataLossError(
                "The iterator's position is damaged, or from a newer minitf"
            ) from None
        self._elements = self._elements_after(self._taken)

    def _elements_after(self, count: int) -> PythonIterator[Element]:
        self._history.is_skipping = True
        for chunk in stages.skip(self._start(self._history), count):
            self._history.is_skipping = False
            yield from chunk


def _blank(spec: Spec) -> np.ndarray:
    sizes = [size or 0 for size in spec.shape or ()]
    return np.full(sizes, b"" if spec.dtype.numpy.kind == "O" else 0, spec.dtype.numpy)


class Iterator(Trackable, nest.Composite):
    """Gives a dataset's elements in turn. It can be passed to a `tf.function`, and be saved in a
    `tf.train.Checkpoint` to resume at the same element."""

    def __init__(self, handle: Tensor, element_spec: Any) -> None:
        """`handle` is a variant that holds a Cursor, or will when its graph runs."""
        self._handle, self.element_spec = handle, element_spec
        self._cursor: Any = None if handle.array is None else handle.array.item()
        self._pack = structure.packer(element_spec)
        self._steps_traced = 0

    def _components(self) -> Tensor:
        return self._handle

    def _with_components(self, components: Tensor) -> Iterator:
        return Iterator(components, self.element_spec)

    def _static(self) -> Hashable:
        return Iterator, nest.outline(self.element_spec, repr)

    def checkpoint_children(self) -> dict[str, Any]:
        """The position, as a variable."""
        return {"position": self._cursor.saved()} if self._cursor else {}

    def __iter__(self) -> Iterator:
        return self

    def __next__(self) -> Any:
        """The next element."""
        if context.graph is not None and context.graph.is_function:
            return self.get_next()
        element = self._cursor.take()
        if element is None:
            raise StopIteration
        return self._pack(element)

    next = __next__

    def _step(
        self, work: Callable[[Cursor], Sequence[np.ndarray]], specs: list[Spec], name: str
    ) -> tuple[Tensor, ...]:
        self._steps_traced = self._steps_traced + 1 if context.graph else 0
        if self._steps_traced > MOST_STEPS_TRACED:
            self._steps_traced = 0
            raise OperatorNotAllowedInGraphError(
                "A dataset has no end while a function is traced, so Python cannot loop over it. "
                "Write a `for` statement with AutoGraph on, or use Dataset.reduce."
            )
        handle = self._handle
        return compute(lambda run: work(run.value(handle).item()), [handle], specs, name)

    def get_next(self, name: str | None = None) -> Any:
        """The next element, or OutOfRangeError. In a graph, each run takes a new one."""
        unbox, specs = structure.unboxer(self.element_spec), structure.flat_specs(self.element_spec)
        tensors = self._step(lambda cursor: unbox(cursor.next()), specs, name or "IteratorGetNext")
        return structure.packed(self.element_spec, tensors)

    def _next_if_any(self) -> tuple[Tensor, Any]:
        """Whether there was another element; and it, or else a blank of its structure."""
        unbox, specs = structure.unboxer(self.element_spec), structure.flat_specs(self.element_spec)
        yes, no = np.array(True), np.array(False)

        def work(cursor: Cursor) -> list[np.ndarray]:
            element = cursor.take()
            return [no, *map(_blank, specs)] if element is None else [yes, *unbox(element)]

        found, *tensors = self._step(work, [Spec(dtypes.bool, ()), *specs], "IteratorGetNext")
        return found, structure.packed(self.element_spec, tensors)

    def _traced_steps(self) -> Callable[[], tuple[Tensor, Any]]:
        """What a converted `for` statement calls on each turn of its graph loop."""
        return self._next_if_any

    def get_next_as_optional(self) -> Optional:
        """The next element if there is one, in a form that can be asked whether there was."""
        return Optional(*self._next_if_any(), self.element_spec)


class Optional(nest.Composite):
    """An iterator's next element, if it had one."""

    def __init__(self, has_value: Tensor, value: Any, element_spec: Any) -> None:
        self._has_value, self._value, self.element_spec = has_value, value, element_spec

    def _components(self) -> Any:
        return self._has_value, self._value

    def _with_components(self, components: Any) -> Optional:
        return Optional(components[0], components[1], self.element_spec)

    def has_value(self, name: str | None = None) -> Tensor:
        """A bool scalar: whether there was an element."""
        return self._has_value

    def get_value(self, name: str | None = None) -> Any:
        """The element, or InvalidArgumentError if there was none."""
        Assert(self._has_value, ["The iterator had no more elements, so there is no value"])
        return self._value


class NumpyIterator(Iterator):
    """Gives a dataset's elements in turn, with NumPy arrays for tensors."""

    def __init__(self, cursor: Cursor, element_spec: Any) -> None:
        structure.with_shapes(tuple, element_spec)  # which refuses datasets of datasets
        super().__init__(wrap(dtypes.variant, boxed(cursor)), element_spec)

    def __next__(self) -> Any:
        """The next element."""
        element = self._cursor.take()
        if element is None:
            raise StopIteration
        return nest.map_structure(_as_numpy, self._pack(element))

    next = __next__


def _as_numpy(leaf: Any) -> Any:
    return leaf.numpy() if hasattr(leaf, "numpy") else leaf  # a sparse tensor stays as it is
