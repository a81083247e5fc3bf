"""Recurrent networks: the arithmetic of one step, and the loop that repeats a step over time."""

from collections.abc import Callable
from typing import Any

from ...base import nest
from ...core.tensor import Tensor
from ..arithmetic import sigmoid, tanh
from ..functional.scans import scan_rows
from ..joining import concat, size_along, split
from ..logic import select
from ..shape import expand_dims, transpose

Activation = Callable[[Any], Tensor]
Step = Callable[[Any, Any], tuple[Any, Any]]  # from an input and a state to an output and a state


def lstm_step(
    z: Tensor,
    memory: Tensor,
    activation: Activation = tanh,
    gate: Activation = sigmoid,
    order: str = "ifgo",
    forget_bias: float = 0.0,
) -> tuple[Tensor, Tensor]:
    """The new output and memory. `z` has four blocks of columns, in the given order: the input
    gate (i), the forget gate (f), the candidate (g) and the output gate (o)."""
    i, f, g, o = map(dict(zip(order, split(z, 4, -1))).__getitem__, "ifgo")
    memory = gate(f + forget_bias if forget_bias else f) * memory + gate(i) * activation(g)
    return gate(o) * activation(memory), memory


def blend(update: Tensor, old: Tensor, new: Tensor) -> Tensor:
    """A GRU's next state: the share `update` of the old one, and the rest from the new."""
    return new + update * (old - new)


def gru_step(
    x: Tensor, r: Tensor, state: Tensor, activation: Activation = tanh, gate: Activation = sigmoid
) -> Tensor:
    """The new state. `x` comes from the input and `r` from the state. Each has three blocks of
    columns: the update gate, the reset gate and the candidate."""
    (x_update, x_reset, x_new), (r_update, r_reset, r_new) = split(x, 3, -1), split(r, 3, -1)
    candidate = activation(x_new + gate(x_reset + r_reset) * r_new)
    return blend(gate(x_update + r_update), state, candidate)


def swap_batch_and_time(x: Tensor) -> Tensor:
    return transpose(x, [1, 0, *range(2, x.ndim)])


def _where(kept: Tensor, new: Any, old: Any) -> Any:
    """Row by row, in nests of tensors: `new` where the step counts, else `old` or zero."""

    def choose(chosen: Tensor, other: Any = 0) -> Tensor:
        return select(expand_dims(kept, tuple(range(1, chosen.ndim))), chosen, other)

    return nest.map_structure(choose, new, *([] if old is None else [old]))


def over_time(
    step: Step,
    inputs: Any,
    state: Any,
    mask: Tensor | None = None,
    zero_masked: bool = False,
    first_output: Any = None,
) -> tuple[Any, Any, Any]:
    """Every step's output, the last output and the last state. Time is the first axis.

    Where the mask is False the state stays as it was, and the output is the one before, or zero
    with `zero_masked`. The one before the first is `first_output`, or else zero.
    """
    length = size_along(nest.flatten(inputs)[0], 0)
    if isinstance(length, int) and length == 0:
        raise ValueError("A recurrent layer needs at least one step, but the sequence is empty")
    sequences = (inputs, () if mask is None else mask)

    def advance(carried: tuple[Any, Any], row: tuple[Any, Any]) -> tuple[Any, Any]:
        previous, state = carried
        output, new = step(row[0], state)
        if mask is not None:
            new = _where(row[1], nest.pack_sequence_as(state, nest.flatten(new)), state)
            output = _where(row[1], output, None if zero_masked else previous)
        return (output, new), output

    # The first step runs before the loop: it makes the variables and the dropout masks, and only
    # it can tell what an output looks like.
    carried, first = advance((first_output, state), nest.map_structure(lambda x: x[0], sequences))
    outputs = nest.map_structure(lambda x: x[None], first)
    if not isinstance(length, int) or length > 1:
        carried, rest = scan_rows(advance, carried, nest.map_structure(lambda x: x[1:], sequences))
        outputs = nest.map_structure(lambda *parts: concat(parts, 0), outputs, rest)
    return outputs, *carried
