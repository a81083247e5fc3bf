"""A dataset is a recipe that may mention symbolic tensors. A *run* gives them their values.

In eager code there are none. In a graph they are the inputs of a node whose Python step makes the
run, which is how a placeholder reaches a pipeline, or an element reaches a flat_map's dataset.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import numpy as np

from ...base import nest
from ...compiler.ir import Spec
from ...core.apply import apply
from ...core.tensor import Tensor
from ...ops.functional.jobs import JOB, Job
from .history import History

T = TypeVar("T")


class Run:
    def __init__(self, captures: Sequence[Any] = (), operands: Sequence[Any] = ()) -> None:
        self._values = dict(zip(map(id, captures), operands))
        self._made: dict[Any, Any] = {}
        self._history: History | None = None

    @property
    def history(self) -> History:
        self._history = self._history or History()
        return self._history

    def noted_in(self, history: History) -> Run:
        """The same run, as one iterator's."""
        run = copy.copy(self)
        run._history = history
        return run

    def value(self, x: Any) -> Any:
        """A tensor's array, or the variable that holds a variable's."""
        value = self._values.get(id(x), x if x.is_variable else x.array)
        if value is None or getattr(value, "graph", None):
            raise RuntimeError(
                f"This dataset depends on {x!r}, which has a value only when its graph runs. "
                "Read it through tf.data.make_initializable_iterator."
            )
        return value

    def once(self, key: Any, make: Callable[[], T]) -> T:
        """What `make` gave the first time, so that a repeated pass finds the same object."""
        if key not in self._made:
            self._made[key] = make()
        return self._made[key]


def symbolic(values: Iterable[Any]) -> tuple[Any, ...]:
    """Those of the tensors and variables that belong to a graph, each once."""
    return nest.unique(x for x in values if x.graph is not None)


def compute(
    work: Callable[[Run], Sequence[np.ndarray]],
    captures: Sequence[Any],
    specs: Sequence[Spec],
    name: str | None = None,
) -> tuple[Tensor, ...]:
    """The results of some work on a run: now in eager code, else each time the graph runs."""
    job = Job(lambda operands: work(Run(captures, operands)), specs)
    return apply(JOB, *captures, job=job, name=name)
