"""Queues of tuples of tensors. Their methods make nodes, and each session has its own elements."""

from __future__ import annotations

import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from ...base import dtypes as types
from ...base import shapes as sizes
from ...base.errors import InvalidArgumentError, ShapeError
from ...compiler.ir import Spec
from ...core.context import context
from ...core.convert import as_tensor, convert_to_tensor, static
from ...core.tensor import Tensor
from ...ops.random.distributions import full_integers
from ...ops.random.seeds import Seeds, first_state, get_seed
from ..graph import QUEUES, active_graph
from ..resources import Resource
from ..shapes import TensorShape
from .state import Element, QueueState

__all__ = ["FIFOQueue", "PaddingFIFOQueue", "PriorityQueue", "QueueBase", "RandomShuffleQueue"]

BLOCKS = 256  # of four random words, drawn at a time


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _as_shapes(given: Any, count: int) -> list[sizes.Shape]:
    """One shape for each component. A queue of one component may be given just its shape."""
    if given is None:
        return [None] * count
    is_one = not isinstance(given, list | tuple) or not any(
        isinstance(x, list | tuple | sizes.TensorShape) for x in given
    )
    found = list(map(sizes.as_shape, [given] if is_one else given))
    if len(found) != count:
        raise ValueError(f"A queue needs one shape for each dtype, not {given} for {count}")
    return found


class QueueBase(Resource):
    """What all queues share. An element has one tensor for each dtype, as a list or by name."""

    _home = staticmethod(active_graph)
    _reserve, _pads, _has_runner = 0, False, False

    def __init__(self, capacity: int, dtypes: Any, shapes: Any, names: Any, name: str) -> None:
        self.dtypes = list(map(types.as_dtype, _listed(dtypes)))
        self._specs = list(map(Spec, self.dtypes, _as_shapes(shapes, len(self.dtypes))))
        if shapes is not None and not self._pads and not all(x.known for x in self._specs):
            raise ValueError(f"All shapes must be fully defined, unlike {shapes}: use set_shape")
        self.shapes = None if shapes is None else [TensorShape(x.shape) for x in self._specs]
        self.names = None if names is None else _listed(names)
        if self.names is not None and len(self.names) != len(self.dtypes):
            raise ValueError(f"A queue needs one name for each dtype, not {names}")
        self._capacity = int(capacity) if capacity >= 0 else sys.maxsize
        # Threads from before the queue, such as a notebook's own, are unlikely ever to serve it.
        self._bystanders = set(threading.enumerate()) - {threading.current_thread()}
        super().__init__(name)
        if self._graph is not None:
            self._graph.add_to_collection(QUEUES, self)

    def _new_state(self) -> QueueState:
        rules = self._capacity, self._taker(), self._reserve
        return QueueState(self.name, *rules, self._bystanders, self._has_runner)

    def _taker(self) -> Callable[[deque[Element]], Element]:
        return deque.popleft

    def enqueue(self, vals: Any, name: str | None = None) -> Any:
        """An op that adds one element, and waits while the queue is full."""
        return self._enqueue(vals, name or f"{self.name}_enqueue", is_many=False)

    def enqueue_many(self, vals: Any, name: str | None = None) -> Any:
        """An op that adds an element for each row. Each component is (count, ...)."""
        return self._enqueue(vals, name or f"{self.name}_EnqueueMany", is_many=True)

    def _components(self, vals: Any) -> list[Tensor]:
        if isinstance(vals, dict) != (self.names is not None):
            raise ValueError("A queue takes a dict if it was given names, and only then")
        if self.names is not None and vals.keys() != set(self.names):
            raise ValueError(f"The queue takes the keys {self.names}, not {list(vals)}")
        values = _listed(vals) if self.names is None else [vals[name] for name in self.names]
        if len(values) != len(self.dtypes):
            raise ValueError(
                f"The queue's elements have {len(self.dtypes)} components, not {len(values)}. "
                "A list is read as the components: put a list of values inside another."
            )
        with self._building():
            return list(map(convert_to_tensor, values, self.dtypes))

    def _enqueue(self, vals: Any, name: str, is_many: bool) -> Any:
        def check(given: Sequence[Any]) -> None:
            for shape, spec in zip(given, self._specs):
                if shape is not None and (
                    len(shape) < is_many or not sizes.compatible(shape[is_many:], spec.shape)
                ):
                    what = "rows" if is_many else "elements"
                    raise ShapeError(f"{self.name} takes {what} of {spec}, not shape {shape}")
            if is_many and len({shape[0] for shape in given if shape} - {None}) > 1:
                raise ShapeError(f"enqueue_many needs as many rows of each component: {given}")

        def work(state: QueueState, *arrays: np.ndarray) -> None:
            check([x.shape for x in arrays])
            copies = [x.copy() for x in arrays]  # the run's own arrays are used again
            state.enqueue(zip(*copies) if is_many else [tuple(x[()] for x in copies)])

        components = self._components(vals)
        check([x.spec.shape for x in components])
        return self._operation(work, name, *components)

    def dequeue(self, name: str | None = None) -> Any:
        """The next element. It raises OutOfRangeError once the queue is closed and empty."""

        def work(state: QueueState) -> list[np.ndarray]:
            return [np.array(x, dtype.numpy) for x, dtype in zip(*state.dequeue(1), self.dtypes)]

        return self._packed(self._node(work, self._specs, name or f"{self.name}_Dequeue"))

    def dequeue_many(self, n: Any, name: str | None = None) -> Any:
        """The next n elements, each component stacked as (n, ...)."""
        return self._dequeue(n, name or f"{self.name}_DequeueMany", allow_fewer=False)

    def dequeue_up_to(self, n: Any, name: str | None = None) -> Any:
        """As `dequeue_many`, but a closed queue gives what it has left."""
        return self._dequeue(n, name or f"{self.name}_DequeueUpTo", allow_fewer=True)

    def _dequeue(self, n: Any, name: str, allow_fewer: bool) -> Any:
        def work(state: QueueState, count: np.ndarray) -> list[np.ndarray]:
            if self.shapes is None or count.ndim or count < 0:
                raise InvalidArgumentError(
                    f"{name} needs a queue that was given shapes, and one count of 0 or more"
                )
            taken = state.dequeue(int(count), allow_fewer)
            return [_stacked([x[i] for x in taken], spec) for i, spec in enumerate(self._specs)]

        rows = static(n) if type(static(n)) is int and not allow_fewer else None
        specs = [Spec(x.dtype, None if x.shape is None else (rows, *x.shape)) for x in self._specs]
        return self._packed(self._node(work, specs, name, as_tensor(n)))

    def _packed(self, tensors: Sequence[Tensor]) -> Any:
        if self.names is not None:
            return dict(zip(self.names, tensors))
        return tensors[0] if len(tensors) == 1 else list(tensors)

    def close(self, cancel_pending_enqueues: bool = False, name: str | None = None) -> Any:
        """An op after which nothing more can be enqueued. What is there can still be dequeued."""
        name = name or f"{self.name}_Close"
        return self._operation(lambda state: state.close(cancel_pending_enqueues), name)

    def is_closed(self, name: str | None = None) -> Tensor:
        """Whether the queue is closed, as a bool tensor."""
        name = name or f"{self.name}_Is_Closed"
        return self._scalar(lambda state: state.is_closed, types.bool, name)

    def size(self, name: str | None = None) -> Tensor:
        """The number of elements, as an int32 tensor."""
        return self._size(name or f"{self.name}_Size", fill=self._capacity < sys.maxsize)

    def _size(self, name: str, fill: bool) -> Tensor:
        return self._scalar(lambda state: state.size(fill), types.int32, name)


def _stacked(parts: list[Any], spec: Spec) -> np.ndarray:
    """Sizes that the queue leaves open are padded to the largest."""
    if spec.known:
        return np.array(parts, spec.dtype.numpy).reshape(len(parts), *spec.shape)
    shape = [
        max((x.shape[axis] for x in parts), default=size or 0)
        for axis, size in enumerate(spec.shape)
    ]
    whole = np.full(
        (len(parts), *shape), b"" if spec.dtype is types.string else 0, spec.dtype.numpy
    )
    for row, part in zip(whole, parts):
        row[tuple(map(slice, part.shape))] = part
    return whole


class FIFOQueue(QueueBase):
    """A queue of at most `capacity` elements, which leave in the order they came."""

    def __init__(
        self,
        capacity: int,
        dtypes: Any,
        shapes: Any = None,
        names: Any = None,
        shared_name: str | None = None,  # for the sessions of a cluster
        name: str = "fifo_queue",
    ) -> None:
        super().__init__(capacity, dtypes, shapes, names, name)


class PaddingFIFOQueue(QueueBase):
    """A FIFOQueue whose shapes may have sizes of None, which `dequeue_many` pads with zeros."""

    _pads = True

    def __init__(
        self,
        capacity: int,
        dtypes: Any,
        shapes: Any,
        names: Any = None,
        shared_name: str | None = None,
        name: str = "padding_fifo_queue",
    ) -> None:
        if shapes is None or None in _as_shapes(shapes, len(_listed(dtypes))):
            raise ValueError(f"A queue that pads needs the rank of each component, not {shapes}")
        super().__init__(capacity, dtypes, shapes, names, name)


class PriorityQueue(QueueBase):
    """A queue whose elements start with an int64 priority. The lowest leaves first."""

    def __init__(
        self,
        capacity: int,
        types: Any,
        shapes: Any = None,
        names: Any = None,
        shared_name: str | None = None,
        name: str = "priority_queue",
    ) -> None:
        shapes = None if shapes is None else [(), *_as_shapes(shapes, len(_listed(types)))]
        super().__init__(capacity, ["int64", *_listed(types)], shapes, names, name)

    def _taker(self) -> Callable[[deque[Element]], Element]:
        def take(elements: deque[Element]) -> Element:
            index, element = min(enumerate(elements), key=lambda pair: pair[1][0])
            del elements[index]
            return element

        return take


class RandomShuffleQueue(QueueBase):
    """A queue that gives a random element, and until it is closed keeps `min_after_dequeue`."""

    def __init__(
        self,
        capacity: int,
        min_after_dequeue: int,
        dtypes: Any,
        shapes: Any = None,
        names: Any = None,
        seed: int | None = None,
        shared_name: str | None = None,
        name: str = "random_shuffle_queue",
    ) -> None:
        if min_after_dequeue < 0 or 0 <= capacity <= min_after_dequeue:
            raise ValueError(
                f"min_after_dequeue must be from 0 to below the capacity of {capacity}, "
                f"not {min_after_dequeue}"
            )
        super().__init__(capacity, dtypes, shapes, names, name)
        with self._building():
            self._reserve, self._seeds = int(min_after_dequeue), get_seed(seed)

    def _taker(self) -> Callable[[deque[Element]], Element]:
        words = _random_words(self._seeds)

        def take(elements: deque[Element]) -> Element:
            index = next(words) % len(elements)
            elements[index], elements[-1] = elements[-1], elements[index]
            return elements.pop()

        return take


def _random_words(seeds: Seeds) -> Iterator[int]:
    """The 32-bit words of the Philox stream of these seeds, as TensorFlow's queue uses them."""
    state = first_state(seeds).copy()
    while True:
        with context.using(graph=None):
            words = full_integers(lambda *_: as_tensor(state), [4 * BLOCKS], types.uint32)
        yield from words.numpy().tolist()
        state[0] += BLOCKS
