"""A dataset underneath: a function that starts a stream of chunks, and facts about it."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterable
from typing import Any, Self

import numpy as np

from ...base import dtypes
from ...base.errors import InvalidArgumentError
from ...core.apply import graph_of
from ...core.context import context, outermost_graph
from ...core.convert import as_tensor, static
from ...core.tensor import Tensor
from ...ops.routines import VARIANT, boxed
from .chunks import Chunks, elements_of
from .functions import ElementFunction
from .iterator import Iterator, NumpyIterator, leave_tracing
from .running import Run, compute, symbolic

INFINITE, UNKNOWN = -1, -2  # cardinalities
AUTOTUNE = -1


class Number:
    """An integer argument of a transformation, which a graph may know only when it runs."""

    def __init__(self, value: Any, what: str, least: int | None = None) -> None:
        self.tensor, self._what, self._least = as_tensor(value, dtypes.int64), what, least
        if self.tensor.dtype.numpy.kind not in "iub" or self.tensor.spec.shape not in ((), None):
            raise TypeError(f"{what} must be one integer, not {value!r:.60}")
        known = static(self.tensor)
        self.known: int | None = None if isinstance(known, Tensor) else self._checked(known)
        self.captures = (self.tensor,) if self.known is None else ()

    def _checked(self, number: Any) -> int:
        if self._least is not None and number < self._least:
            raise InvalidArgumentError(f"{self._what} must be at least {self._least}, not {number}")
        return int(number)

    def of(self, run: Run) -> int:
        return self._checked(run.value(self.tensor)) if self.known is None else self.known


class Recipe:
    element_spec: Any
    _start: Callable[[Run], Chunks]
    _size: int  # the number of elements, or INFINITE or UNKNOWN
    _kind: str
    captures: tuple[Any, ...]  # the symbolic tensors and variables that a run must supply
    _graph: Any  # the session's graph that it was made for, if any

    def __init__(
        self,
        kind: str,
        start: Callable[[Run], Chunks],
        element_spec: Any,
        size: int = UNKNOWN,
        uses: Iterable[Any] = (),
    ) -> None:
        """`uses` has the tensors, numbers, functions and datasets that `start` depends on."""
        self._kind, self._start, self.element_spec, self._size = kind, start, element_spec, size
        uses = list(uses)
        self.captures = symbolic(x for part in uses for x in getattr(part, "captures", [part]))
        graphs = (self._graph_around(), *[x._graph for x in uses if isinstance(x, Recipe)])
        graph = next(filter(None, graphs), graph_of(self.captures))
        self._graph = None if graph is None or graph.is_function else graph

    def _graph_around(self) -> Any:
        return outermost_graph()

    @classmethod
    def _made(cls, *arguments: Any, **options: Any) -> Self:
        """A dataset of this class, whatever arguments a subclass's own constructor takes."""
        dataset = object.__new__(cls)
        Recipe.__init__(dataset, *arguments, **options)
        return dataset

    def _then(
        self,
        kind: str,
        stage: Callable[..., Chunks],
        *numbers: Number,
        spec: Any = None,
        size: Callable[..., int] | None = None,
        uses: Iterable[Any] = (),
    ) -> Self:
        """The dataset of `stage(run, *numbers)`. `size` takes this one's size and the numbers."""
        known = [number.known for number in numbers]
        return self._made(
            kind,
            lambda run: stage(run, *[number.of(run) for number in numbers]),
            self.element_spec if spec is None else spec,
            size(self._size, *known) if size and None not in known else UNKNOWN,
            [self, *numbers, *uses],
        )

    def _building(self) -> contextlib.AbstractContextManager[None]:
        return context.using(graph=context.graph or self._graph)

    def _traced(self, function: Callable[..., Any], *arguments: Any) -> ElementFunction:
        """A function of these structures; by default of an element, a tuple being spread out."""
        spec = self.element_spec
        with self._building():
            return ElementFunction(
                function, arguments or (spec if type(spec) is tuple else (spec,))
            )

    def _memory(self) -> Callable[[Run], dict[str, Any]]:
        """Where a stage remembers between passes: for good in eager code, else for one run."""
        own: dict[str, Any] = {}
        if self._graph is None and not self.captures:
            return lambda run: own
        return lambda run: run.once(id(own), dict)

    def _variant(self) -> Tensor:
        """The dataset as a tensor, which can be a leaf of an element."""

        def work(run: Run) -> list[np.ndarray]:
            return [boxed(functools.partial(self._start, run))]

        return compute(work, self.captures, [VARIANT])[0]

    @classmethod
    def _from_variant(cls, variant: Tensor, element_spec: Any) -> Self:
        return cls._made(
            "Variant", lambda run: run.value(variant).item()(), element_spec, uses=[variant]
        )

    def __iter__(self) -> Iterator:
        leave_tracing()
        return Iterator(elements_of(self._start(Run())), self.element_spec)

    def as_numpy_iterator(self) -> NumpyIterator:
        leave_tracing()
        return NumpyIterator(elements_of(self._start(Run())), self.element_spec)

    def cardinality(self) -> Tensor:
        return as_tensor(self._size, dtypes.int64)

    def __len__(self) -> int:
        if self._size < 0:
            raise TypeError(
                "The dataset is infinite."
                if self._size == INFINITE
                else "The dataset length is unknown."
            )
        return self._size

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        return f"<_{self._kind}Dataset element_spec={self.element_spec!r}>"
