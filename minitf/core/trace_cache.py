"""The one store of traces: those of `tf.function`, of Keras's steps, optimizers and tapes."""

import random
import threading
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from .context import context
from .trace import Trace

MAX_NODES = 500_000  # in one cache, which is some hundreds of megabytes
NODES_FOR_A_TRACE = 500  # counted on top of its own, so that there are at most a thousand traces

T = TypeVar("T", bound=Trace)


class TraceCache(Generic[T]):
    """Traces by what they were made for. A copy of it starts empty."""

    _dice = random.Random(0)

    def __init__(self) -> None:
        self._traces: dict[Hashable, T] = {}
        self._lock = threading.RLock()  # or each thread would make the first call's variables
        self.get = self._traces.get
        self.values = self._traces.values

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return TraceCache, ()

    def __len__(self) -> int:
        return len(self._traces)

    def trace(self, key: Hashable, make: Callable[[], T], name: str) -> T:
        """The trace for the key, which `make` makes if there is none. `name` is for an error."""
        with self._lock:
            if (trace := self._traces.get(key)) is not None:
                return trace
            # A trace that made variables may hold code that is meant to run only once.
            for _ in range(2):
                variables_before = context.variables_made
                trace = make()
                if context.variables_made == variables_before:
                    self.keep(key, trace)
                    return trace
        raise ValueError(
            f"{name} makes a new tf.Variable every time it runs, but a traced function may make "
            "variables only on its first call. Make them, and any layers, outside it."
        )

    def keep(self, key: Hashable, trace: T) -> None:
        if any(x.graph is not None and x.graph.is_function for x in trace.captures):
            return  # it uses tensors of the trace around it, and ends with that one
        with self._lock:
            excess = sum(map(_size_of, (trace, *self._traces.values()))) - MAX_NODES
            # An epoch meets its shapes in one order, so the oldest is the very next to be needed.
            while excess > 0 and self._traces:
                excess -= _size_of(self._traces.pop(self._dice.choice(list(self._traces))))
            self._traces[key] = trace


def _size_of(trace: Trace) -> int:
    return NODES_FOR_A_TRACE + len(trace.graph.nodes)
