"""A dataset underneath: a function that starts a stream of chunks, and facts about it."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Hashable, Iterable
from typing import Any, Self

import numpy as np

from ...base import dtypes, nest
from ...base.errors import InvalidArgumentError
from ...compiler.ir import VARIANT, Spec
from ...compiler.lists import boxed
from ...core.apply import graph_of
from ...core.context import context, outermost_graph
from ...core.convert import as_tensor, static
from ...core.tensor import Tensor, wrap
from ...ops.random.seeds import get_seed
from .chunks import Chunks
from .functions import ElementFunction
from .iterator import Cursor, Iterator, NumpyIterator
from .running import Run, compute, symbolic
from .sizes import INFINITE, UNKNOWN
from .stages import Started, Words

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


class Recipe(nest.Composite):
    element_spec: Any
    _start: Callable[[Run], Chunks]
    _size: int  # the number of elements, or INFINITE or UNKNOWN
    _kind: str
    captures: tuple[Any, ...]  # the symbolic tensors and variables that a run must supply
    _graph: Any  # the session's graph that it was made for, if any
    _handle: Tensor | None = None  # the variant that it was made from, if any
    _reshuffles = False  # whether each pass has another order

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
        dataset = self._made(
            kind,
            lambda run: stage(run, *[number.of(run) for number in numbers]),
            self.element_spec if spec is None else spec,
            size(self._size, *known) if size and None not in known else UNKNOWN,
            [self, *numbers, *uses],
        )
        dataset._reshuffles = self._reshuffles and kind != "Cache"
        return dataset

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
        if self._is_eager():
            return lambda run: own
        return lambda run: run.once(id(own), dict)

    def _is_eager(self) -> bool:
        return context.graph is None and self._graph is None and not self.captures

    def _random_words(self, seed: Any, varies: bool) -> Callable[[Run], Words]:
        """The random words of each pass: the same every time, unless it `varies`."""
        with self._building():
            seeds, memory = get_seed(seed), self._memory()
            is_eager = self._is_eager()

        def words(run: Run) -> Words:
            state = memory(run)
            if seeds and is_eager:  # for a checkpoint: another program's dataset may draw others
                state.setdefault("kept", [*map(int, seeds), 0])
            run.history.begin_pass(state)
            first, second, passes = state.get("kept") or [*(seeds or run.history.fresh_seeds()), 0]
            own = int(first), int(second)
            state["kept"] = [*own, passes + 1]
            # The dataset's own stream of words gives each pass the seeds of another.
            return Words(Words(own, 2 * passes).next(2).tolist() if varies else own)

        return words

    def _started(self, run: Run) -> Started:
        size = self._size if self._handle is None else run.value(self._handle).item().size
        return Started(lambda history: self._start(run.noted_in(history)), size)

    def _as_handle(self, make: Callable[[Started], Any], name: str) -> Tensor:
        """A variant that holds what is made from this dataset: now, or on each run of a graph."""
        if self._is_eager():
            return wrap(dtypes.variant, boxed(make(self._started(Run()))))
        with self._building():
            return self._computed(lambda started: boxed(make(started)), VARIANT, name)

    def _computed(self, work: Callable[[Started], np.ndarray], spec: Spec, name: str) -> Tensor:
        return compute(lambda run: [work(self._started(run))], self.captures, [spec], name)[0]

    def _components(self) -> Tensor:
        return self._handle if self._handle is not None else self._as_handle(lambda x: x, "Dataset")

    def _with_components(self, components: Tensor) -> Self:
        return self._from_handle(components, self.element_spec)

    def _static(self) -> Hashable:
        return "Dataset", nest.outline(self.element_spec, repr)

    @classmethod
    def _from_handle(cls, handle: Tensor, element_spec: Any) -> Self:
        def start(run: Run) -> Chunks:
            return run.value(handle).item().start(run.history)

        started = None if handle.array is None else handle.array.item()
        size = started.size if started else UNKNOWN
        dataset = cls._made("Variant", start, element_spec, size, [handle])
        dataset._handle = handle
        return dataset

    def _cursor(self, run: Run) -> Cursor:
        return Cursor(self._started(run).start)

    def __iter__(self) -> Iterator:
        if context.graph is not None and context.graph.is_function:
            handle = self._as_handle(lambda started: Cursor(started.start), "MakeIterator")
        else:
            handle = wrap(dtypes.variant, boxed(self._cursor(Run())))
        return Iterator(handle, self.element_spec)

    def _traced_steps(self) -> Callable[[], tuple[Tensor, Any]]:
        """What a converted `for` statement calls on each turn. Every run starts a new pass."""
        return iter(self)._traced_steps()

    def as_numpy_iterator(self) -> NumpyIterator:
        """An iterator that gives NumPy arrays in place of tensors, for eager code.

        >>> [x.tolist() for x in tf.data.Dataset.range(4).batch(2).as_numpy_iterator()]
        [[0, 1], [2, 3]]
        """
        if context.graph is not None and context.graph.is_function:
            raise RuntimeError("as_numpy_iterator is for eager code. Loop over the dataset itself.")
        return NumpyIterator(self._cursor(Run()), self.element_spec)

    def cardinality(self) -> Tensor:
        """The number of elements, or INFINITE_CARDINALITY, or UNKNOWN_CARDINALITY."""
        if self._handle is None or self._handle.graph is None:
            return as_tensor(self._size, dtypes.int64)
        return self._computed(lambda x: np.array(x.size), Spec(dtypes.int64, ()), "Cardinality")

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
