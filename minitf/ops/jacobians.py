"""A tape's Jacobians: one backward walk for each value of the target."""

import math
from typing import Any

import numpy as np

from .. import nest
from ..core.autodiff import or_zeros
from ..core.convert import as_tensor, shape_of, static_now
from ..core.tape import GradientTape, tensors_in
from .joining import concat, stack
from .shape import reshape, shape


def _blocks(
    tape: GradientTape, target: Any, sources: list[Any], axis: int, unconnected: Any
) -> Any:
    """For each source, the gradients of the target's values from `axis` on."""
    target = target if hasattr(target, "spec") else as_tensor(target)
    sizes = static_now(shape_of(target), "a Jacobian")
    count, rows = math.prod(sizes[axis:]), []
    for index in range(count):
        seed = np.broadcast_to((np.arange(count) == index).reshape(sizes[axis:]), sizes)
        row = tape.walk([target], sources, [as_tensor(seed, target.dtype)])
        rows.append(or_zeros(row, sources, unconnected))
    tape.finish()
    return [
        None
        if column[0] is None
        else reshape(stack(column, axis), concat([np.array(sizes, np.int32), shape(x)[axis:]], 0))
        for x, column in zip(sources, zip(*rows))
    ]


def jacobian(
    tape: GradientTape,
    target: Any,
    sources: Any,
    unconnected_gradients: Any = "none",
    parallel_iterations: Any = None,
    experimental_use_pfor: bool = True,
) -> Any:
    blocks = _blocks(tape, target, tensors_in(sources), 0, unconnected_gradients)
    return nest.pack_sequence_as(sources, blocks)


def batch_jacobian(
    tape: GradientTape,
    target: Any,
    source: Any,
    unconnected_gradients: Any = "none",
    parallel_iterations: Any = None,
    experimental_use_pfor: bool = True,
) -> Any:
    """The Jacobian of each row of the target by the same row of the source."""
    if min(target.ndim, source.ndim) < 2 or not target.shape[:1].is_compatible_with(
        source.shape[:1]
    ):
        raise ValueError(f"{target.spec} and {source.spec} must be batches of one length")
    return _blocks(tape, target, [source], 1, unconnected_gradients)[0]


GradientTape.jacobian, GradientTape.batch_jacobian = jacobian, batch_jacobian
