"""Recurrent networks: the arithmetic of one step, and the loop that repeats a step over time."""

from collections.abc import Callable
from typing import Any

from ...base import nest
from ...core.tensor import Tensor
from ..arithmetic import sigmoid, tanh
from ..joining import size_along, split, stack, unstack
from ..logic import select
from ..loops import while_loop
from ..shape import expand_dims
from ..tensor_array import TensorArray

Activation = Callable[[Any], Tensor]
Step = Callable[[Any, Any], tuple[Any, Any]]  # from an input and a state to an output and a state

MAX_UNROLLED_STEPS = 1000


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
    sequences = nest.flatten(inputs) + ([] if mask is None else [mask])
    count = len(nest.flatten(inputs))

    def advance(items: Any, previous: Any, state: Any) -> tuple[Any, Any]:
        output, new = step(nest.pack_sequence_as(inputs, items[:count]), state)
        if mask is None:
            return output, new
        new = nest.pack_sequence_as(state, nest.flatten(new))
        output = _where(items[-1], output, None if zero_masked else previous)
        return output, _where(items[-1], new, state)

    length = size_along(sequences[0], 0)
    if isinstance(length, int) and length == 0:
        raise ValueError("A recurrent layer needs at least one step, but the sequence is empty")
    if not isinstance(length, int) or length > MAX_UNROLLED_STEPS:
        return _in_a_loop(advance, sequences, first_output, state, length)
    # Unrolled, the whole sequence is one plan. Slicing step by step would give each step a
    # gradient as large as the sequence; unstacking has one for them all.
    output, outputs = first_output, []
    for items in zip(*[unstack(x, length) for x in sequences]):
        output, state = advance(items, output, state)
        outputs.append(output)
    return nest.map_structure(lambda *steps: stack(steps), *outputs), output, state


def _in_a_loop(
    advance: Callable[..., Any], sequences: list[Tensor], output: Any, state: Any, length: Any
) -> tuple[Any, Any, Any]:
    sources = [TensorArray(x.dtype, length).unstack(x) for x in sequences]

    def turn(time: Any, previous: Any, state: Any, written: list[Any]) -> tuple[Any, ...]:
        output, state = advance([source.read(time) for source in sources], previous, state)
        arrays = written or [TensorArray(x.dtype, length) for x in nest.flatten(output)]
        written = [array.write(time, x) for array, x in zip(arrays, nest.flatten(output))]
        return time + 1, output, state, written

    # The first step runs before the loop, since only it can tell what the outputs look like.
    first = turn(0, output, state, [])
    _, output, state, written = while_loop(lambda time, *_: time < length, turn, first)
    return nest.pack_sequence_as(output, [array.stack() for array in written]), output, state
