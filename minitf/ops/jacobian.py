"""A Jacobian is one backward walk for each value of the target."""

from typing import Any

from ..core.autodiff import or_zeros
from ..core.convert import as_tensor, static
from ..core.tape import GradientTape, nested_as, watchable_in
from ..core.tensor import Tensor
from . import creation
from .joining import concat, stack
from .logic import cast, equal
from .loops import while_loop
from .reductions import reduce_prod
from .shape import broadcast_to, reshape, shape, transpose
from .tensor_array import TensorArray


def jacobian(
    tape: GradientTape,
    target: Any,
    sources: Any,
    unconnected_gradients: str = "none",
    parallel_iterations: int | None = None,
    experimental_use_pfor: bool = True,
) -> Any:
    """The gradient of each value of the target: a shape of `target.shape + source.shape`."""
    blocks = _jacobians(tape, target, watchable_in(sources), 0, unconnected_gradients)
    return nested_as(sources, blocks)


def batch_jacobian(
    tape: GradientTape,
    target: Any,
    source: Any,
    unconnected_gradients: str = "none",
    parallel_iterations: int | None = None,
    experimental_use_pfor: bool = True,
) -> Any:
    """The Jacobian of each row of the target by the same row of the source."""
    are_batches = min(target.ndim, source.ndim) >= 2
    if not (are_batches and target.shape[:1].is_compatible_with(source.shape[:1])):
        raise ValueError(f"{target.spec} and {source.spec} must be batches of one length")
    return _jacobians(tape, target, [source], 1, unconnected_gradients)[0]


def _jacobians(
    tape: GradientTape, target: Any, sources: list[Any], axis: int, unconnected: str
) -> list[Tensor | None]:
    """For each source, the gradients of the target's values from `axis` on."""
    (target,) = tape.as_targets(target)
    sizes = shape(target)
    total = reduce_prod(sizes[axis:])
    numbers = reshape(creation.range(total), sizes[axis:])

    def gradients_of(number: Any) -> list[Any]:
        seed = broadcast_to(cast(equal(numbers, number), target.dtype), sizes)
        found = or_zeros(tape.walk([target], sources, [seed]), sources, unconnected)
        return [None if x is None else as_tensor(x) for x in found]

    count = static(total)
    if isinstance(count, int) and count > 0:
        columns = zip(*map(gradients_of, range(count)))
        stacks = [None if rows[0] is None else stack(rows) for rows in columns]
    else:  # only a run can tell how many walks there are
        last: list[Any] = []

        def turn(number: Tensor, arrays: list[TensorArray]) -> Any:
            last[:] = gradients_of(number)
            pairs = zip(arrays, last)
            return number + 1, [x if row is None else x.write(number, row) for x, row in pairs]

        empty = [TensorArray(x.dtype, total, element_shape=x.shape) for x in sources]
        _, arrays = while_loop(lambda number, _: number < total, turn, (0, empty))
        stacks = [None if last and last[n] is None else x.stack() for n, x in enumerate(arrays)]
    tape.finish()

    def in_shape(rows: Tensor, source: Any) -> Tensor:
        rows = transpose(rows, [1, 0, *range(2, rows.ndim)]) if axis else rows  # the batch first
        return reshape(rows, concat([sizes, shape(source)[axis:]], 0))

    return [None if rows is None else in_shape(rows, x) for rows, x in zip(stacks, sources)]
