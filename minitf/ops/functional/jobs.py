"""A node that runs a Python function on arrays: how datasets take part in a graph."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...compiler.ir import Op, Spec


@dataclasses.dataclass(eq=False, repr=False)
class Job:
    work: Callable[[Sequence[Any]], Sequence[np.ndarray]]  # a variable is given as itself
    specs: Sequence[Spec]


JOB = Op(
    "Dataset",
    infer=lambda *operands, job: tuple(job.specs),
    python=lambda *operands, job: tuple(job.work(operands)),
    effect=True,
)
