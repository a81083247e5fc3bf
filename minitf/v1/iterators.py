"""1.x iterators: nodes that give a dataset's next element each time a session runs them.

An iterator's place is kept in a hidden variable, so that each session has its own.
"""

from __future__ import annotations

import itertools
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from ..base import dtypes, nest
from ..base.errors import FailedPreconditionError, NotFoundError
from ..compiler.ir import Spec
from ..compiler.lists import boxed
from ..core.context import context
from ..core.convert import as_tensor
from ..core.graph import PLACEHOLDER, ancestors
from ..core.session import Session
from ..core.tensor import Tensor, wrap
from ..core.variable import Variable
from ..v2 import data
from ..v2.data import structure
from ..v2.data.running import Run, compute
from .graph import active_graph
from .shapes import TensorShape

__all__ = [
    "Dataset",
    "FixedLengthRecordDataset",
    "Iterator",
    "TFRecordDataset",
    "TextLineDataset",
    "get_output_shapes",
    "get_output_types",
    "make_initializable_iterator",
    "make_one_shot_iterator",
]


def get_output_types(dataset_or_iterator: Any) -> Any:
    """The dtypes of an element, in its structure."""
    return nest.map_structure(lambda leaf: leaf.dtype, dataset_or_iterator.element_spec)


def get_output_shapes(dataset_or_iterator: Any) -> Any:
    """The shapes of an element, in its structure."""
    return nest.map_structure(
        lambda leaf: TensorShape(leaf.shape), dataset_or_iterator.element_spec
    )


class _Place:
    """Where one session has got to in one iterator."""

    by_handle: weakref.WeakValueDictionary[bytes, _Place] = weakref.WeakValueDictionary()
    _numbers = itertools.count()

    def __init__(self) -> None:
        self.cursor: Any = None
        self.handle = b"iterator %d" % next(self._numbers)
        self.by_handle[self.handle] = self


class Iterator:
    """A place in a dataset, which each session keeps for itself."""

    _home = staticmethod(active_graph)  # the graph to build in, which compat.v1 decides otherwise
    output_types, output_shapes = property(get_output_types), property(get_output_shapes)

    def __init__(self, element_spec: Any, find: Callable[[Run], _Place], uses: list[Any]) -> None:
        """`find` gets the iterator's place from a run of the tensors and variables it `uses`."""
        self.element_spec, self._find, self._uses = element_spec, find, uses
        self._initializer: Any = None

    @classmethod
    def _new(cls, graph: Any, element_spec: Any, one_shot: data.Dataset | None = None) -> Iterator:
        if graph is None:
            raise RuntimeError("This iterator needs a graph. In eager code, use iter(dataset).")
        with context.using(graph=graph):
            state = Variable.hidden(wrap(dtypes.variant, boxed(None)), "iterator")
        variables = [x for x in one_shot.captures if x.is_variable] if one_shot else []

        def find(run: Run) -> _Place:
            box = run.value(state).array
            if box.item() is None:
                place = _Place()
                place.cursor = one_shot and _started_alone(one_shot, run)
                box[()] = place
            return box.item()

        return cls(element_spec, find, [state, *variables])

    @classmethod
    def from_structure(
        cls,
        output_types: Any,
        output_shapes: Any = None,
        shared_name: Any = None,
        output_classes: Any = None,  # always tensors
    ) -> Iterator:
        """An iterator that `make_initializer` can point at any dataset of this structure."""
        return cls._new(cls._home(), structure.declared(output_types, output_shapes))

    @classmethod
    def from_string_handle(
        cls, string_handle: Any, output_types: Any, output_shapes: Any = None
    ) -> Iterator:
        """An iterator that reads from whichever one's `string_handle` is fed to it."""
        handle = as_tensor(string_handle)

        def find(run: Run) -> _Place:
            place = _Place.by_handle.get(run.value(handle).item())
            if place is None:
                raise NotFoundError("No iterator has this handle: run its string_handle() for one")
            return place

        return cls(structure.declared(output_types, output_shapes), find, [handle])

    def _node(self, work: Any, specs: list[Spec], name: str, *uses: Any) -> tuple[Tensor, ...]:
        with context.using(graph=context.graph or self._uses[0].graph):
            return compute(work, [*self._uses, *uses], specs, name)

    @property
    def initializer(self) -> Any:
        """The op that starts the iterator afresh, with the placeholders' values that it is fed."""
        if self._initializer is None:
            raise ValueError("This iterator has no initializer; see make_initializable_iterator")
        return self._initializer

    def make_initializer(self, dataset: data.Dataset, name: str | None = None) -> Any:
        """An op that starts the iterator at the beginning of this dataset."""
        nest.assert_same_structure(self.element_spec, dataset.element_spec, check_types=False)
        for own, other in zip(nest.flatten(self.element_spec), nest.flatten(dataset.element_spec)):
            if not own.is_compatible_with(other):
                raise TypeError(f"The iterator gives {own}, but the dataset has {other}")

        def work(run: Run) -> list[np.ndarray]:
            # Copies, since the arrays that were fed are the caller's to change.
            values = [
                run.value(x) if x.is_variable else run.value(x).copy() for x in dataset.captures
            ]
            self._find(run).cursor = dataset._cursor(Run(dataset.captures, values))
            return []

        self._node(work, [], name or "MakeIterator", *dataset.captures)
        return (context.graph or self._uses[0].graph).nodes[-1]

    def get_next(self, name: str | None = None) -> Any:
        """Tensors that take a new element on each run, and raise OutOfRangeError at the end."""

        def work(run: Run) -> Any:
            cursor = self._find(run).cursor
            if cursor is None:
                raise FailedPreconditionError(
                    "The iterator has not been initialized: run its initializer in this session"
                )
            return structure.unboxer(self.element_spec)(cursor.next())

        specs = structure.flat_specs(self.element_spec)
        return structure.packed(
            self.element_spec, self._node(work, specs, name or "IteratorGetNext")
        )

    def string_handle(self, name: str | None = None) -> Tensor:
        """A string that names this iterator in the session that runs it."""

        def work(run: Run) -> list[np.ndarray]:
            return [boxed(self._find(run).handle)]

        return self._node(work, [Spec(dtypes.string, ())], name or "IteratorToStringHandle")[0]


def _started_alone(dataset: data.Dataset, run: Run) -> Any:
    """The dataset's tensors are computed once and apart, not on every run that reads from it."""
    tensors = [x for x in dataset.captures if not x.is_variable]
    variables = [x for x in dataset.captures if x.is_variable]
    fetched = Session(tensors[0].graph).run(tensors) if tensors else []
    arrays = [np.asarray(value, x.dtype.numpy) for x, value in zip(tensors, fetched)]
    own = Run([*tensors, *variables], [*arrays, *map(run.value, variables)])
    return dataset._cursor(own)


def make_one_shot_iterator(dataset: data.Dataset) -> Any:
    """An iterator that needs no initializer, and makes one pass in each session."""
    graph = dataset._graph or context.graph
    if graph is None:
        return iter(dataset)
    for node in ancestors(dataset.captures):
        if node.op is PLACEHOLDER:
            raise ValueError(
                f"A one-shot iterator cannot depend on the placeholder {node.name!r}. "
                "Use make_initializable_iterator, and feed its initializer."
            )
    return Iterator._new(graph, dataset.element_spec, dataset)


def make_initializable_iterator(dataset: data.Dataset, shared_name: Any = None) -> Iterator:
    """An iterator that starts a pass whenever its `initializer` is run."""
    iterator = Iterator._new(dataset._graph or context.graph, dataset.element_spec)
    iterator._initializer = iterator.make_initializer(dataset)
    return iterator


class Dataset(data.Dataset):
    """A `tf.data.Dataset` whose functions and seeds belong to the default graph."""

    _home = staticmethod(active_graph)  # the graph to build in, which compat.v1 decides otherwise
    output_types, output_shapes = property(get_output_types), property(get_output_shapes)
    make_one_shot_iterator = make_one_shot_iterator
    make_initializable_iterator = make_initializable_iterator

    @property
    def output_classes(self) -> Any:
        """The classes of an element's parts, in its structure."""
        return nest.map_structure(lambda x: getattr(x, "value_type", Tensor), self.element_spec)

    def _graph_around(self) -> Any:
        with context.using(graph=self._home()):
            return super()._graph_around()


def batch_and_drop_remainder(batch_size: Any) -> Callable[[Dataset], data.Dataset]:
    """`batch` without a last short batch, to give to `Dataset.apply`."""
    return lambda dataset: dataset.batch(batch_size, drop_remainder=True)


class TextLineDataset(Dataset, data.TextLineDataset):
    """The lines of some files, as strings without their line ends."""


class TFRecordDataset(Dataset, data.TFRecordDataset):
    """The records of some TFRecord files, as strings."""


class FixedLengthRecordDataset(Dataset, data.FixedLengthRecordDataset):
    """Strings of `record_bytes` each, from between the header and the footer of some files."""
