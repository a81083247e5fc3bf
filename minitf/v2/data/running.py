"""A dataset is a recipe that may mention symbolic tensors. A *run* gives them their values.

In eager code there are none. In a graph they are the inputs of a node whose Python step makes the
run, which is how a placeholder reaches a pipeline, or an element reaches a flat_map's dataset.
"""

import dataclasses
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import numpy as np

from ...compiler.ir import Op, Spec
from ...core.apply import apply
from ...core.tensor import Tensor
from ...ops.nests import unique

T = TypeVar("T")


class Run:
    def __init__(self, captures: Sequence[Any] = (), operands: Sequence[Any] = ()) -> None:
        self._values = dict(zip(map(id, captures), operands))
        self._made: dict[Any, Any] = {}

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
    return unique(x for x in values if x.graph is not None)


@dataclasses.dataclass(eq=False, repr=False)
class Job:
    work: Callable[[Run], Sequence[np.ndarray]]
    captures: Sequence[Any]
    specs: Sequence[Spec]


_JOB = Op(
    "Dataset",
    infer=lambda *captures, job: tuple(job.specs),
    python=lambda *operands, job: tuple(job.work(Run(job.captures, operands))),
    effect=True,
)


def compute(
    work: Callable[[Run], Sequence[np.ndarray]],
    captures: Sequence[Any],
    specs: Sequence[Spec],
    name: str | None = None,
) -> tuple[Tensor, ...]:
    """The results of some work on a run: now in eager code, else each time the graph runs."""
    return apply(_JOB, *captures, job=Job(work, captures, specs), name=name)
