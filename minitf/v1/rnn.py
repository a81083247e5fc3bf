"""Running a cell over a sequence. The static and dynamic forms differ only in how they take it."""

from collections.abc import Sequence
from typing import Any

import minitf as tf

from ..base import nest
from ..core.tensor import Tensor
from ..ops.joining import size_along
from ..ops.nn.rnn_steps import over_time
from ..ops.size_arithmetic import move_axis
from .cells import zero_state_of
from .fused_rnn import can_fuse, run_fused
from .scopes import variable_scope

__all__ = ["bidirectional_dynamic_rnn", "dynamic_rnn", "static_bidirectional_rnn", "static_rnn"]


def _first_state(cell: Any, first: Tensor, initial_state: Any, dtype: Any) -> Any:
    if initial_state is not None:
        return nest.map_structure(tf.convert_to_tensor, initial_state)
    if dtype is None:
        raise ValueError("If there is no initial_state, you must give a dtype.")
    if hasattr(cell, "zero_state"):
        return cell.zero_state(size_along(first, 1), dtype)
    return zero_state_of(nest.flatten(cell.state_size), size_along(first, 1), dtype)  # Keras's


def _swapped(sequences: Any) -> Any:
    return nest.map_structure(lambda x: move_axis(x, 0, 1), sequences)


def dynamic_rnn(
    cell: Any,
    inputs: Any,
    sequence_length: Any = None,
    initial_state: Any = None,
    dtype: Any = None,
    parallel_iterations: int | None = None,
    swap_memory: bool = False,
    time_major: bool = False,
    scope: Any = None,
) -> tuple[Any, Any]:
    """Run a cell over inputs (batch, time, features). Returns the outputs (batch, time, units) and
    the last state. Past a row's `sequence_length` its outputs are zero and its state stays as it
    was.

    >>> with v1.Graph().as_default():
    ...     x = v1.placeholder(tf.float32, [None, 28, 5])
    ...     outputs, state = v1.nn.dynamic_rnn(v1.nn.rnn_cell.LSTMCell(8), x, dtype=tf.float32)
    >>> print(outputs.shape, state.h.shape)
    (?, 28, 8) (?, 8)
    """
    if not (callable(cell) and hasattr(cell, "state_size")):
        raise TypeError(f"The cell must be an RNNCell, and {cell!r} is not one")
    inputs = nest.map_structure(tf.convert_to_tensor, inputs)
    with variable_scope(scope or "rnn") as own_scope:
        inputs = inputs if time_major else _swapped(inputs)
        first, mask, reuse = nest.flatten(inputs)[0], None, None
        if sequence_length is not None:
            lengths = tf.cast(sequence_length, tf.int32)
            if lengths.ndim not in (None, 1):
                raise ValueError(f"sequence_length must be a vector, not {lengths.spec}")
            mask = tf.range(size_along(first, 0))[:, None] < tf.reshape(lengths, [-1])

        def step(x: Any, state: Any) -> tuple[Any, Any]:
            nonlocal reuse
            with variable_scope(own_scope, reuse=reuse, auxiliary_name_scope=False):
                reuse = True  # the first step makes the variables, and the others share them
                return cell(x, state)

        state = _first_state(cell, first, initial_state, dtype)
        if can_fuse(cell) and inputs is first and first.dtype in (tf.float32, tf.float64):
            step(first[0], state)  # only to make the variables and check the operands
            mask = None if mask is None else _swapped(mask)
            outputs, state = run_fused(cell, _swapped(first), state, mask)
            outputs = _swapped(outputs)
        else:
            outputs, _, state = over_time(step, inputs, state, mask, zero_masked=True)
        return outputs if time_major else _swapped(outputs), state


def _stacked(inputs: Sequence[Any]) -> Any:
    if not isinstance(inputs, list | tuple):
        raise TypeError("inputs must be a sequence, with a tensor for each step: see tf.unstack")
    if not inputs:
        raise ValueError("inputs must not be empty")
    return nest.map_structure(lambda *steps: tf.stack(steps), *inputs)


def _by_step(outputs: Any) -> list[Any]:
    steps = zip(*map(tf.unstack, nest.flatten(outputs)))
    return [nest.pack_sequence_as(outputs, step) for step in steps]


def static_rnn(
    cell: Any,
    inputs: Sequence[Any],
    initial_state: Any = None,
    dtype: Any = None,
    sequence_length: Any = None,
    scope: Any = None,
) -> tuple[list[Any], Any]:
    """As `dynamic_rnn`, with a list of (batch, features) for the steps, and a list of outputs."""
    outputs, state = dynamic_rnn(
        cell, _stacked(inputs), sequence_length, initial_state, dtype, time_major=True, scope=scope
    )
    return _by_step(outputs), state


def bidirectional_dynamic_rnn(
    cell_fw: Any,
    cell_bw: Any,
    inputs: Any,
    sequence_length: Any = None,
    initial_state_fw: Any = None,
    initial_state_bw: Any = None,
    dtype: Any = None,
    parallel_iterations: int | None = None,
    swap_memory: bool = False,
    time_major: bool = False,
    scope: Any = None,
) -> tuple[tuple[Any, Any], tuple[Any, Any]]:
    """`dynamic_rnn` in both directions: ((forward, backward) outputs, (forward, backward)
    states)."""
    time, batch = (0, 1) if time_major else (1, 0)

    def reverse(x: Any) -> Tensor:
        if sequence_length is None:
            return tf.reverse(x, [time])
        return tf.reverse_sequence(x, sequence_length, time, batch)

    def run(cell: Any, x: Any, state: Any, name: str) -> tuple[Any, Any]:
        return dynamic_rnn(
            cell, x, sequence_length, state, dtype, time_major=time_major, scope=name
        )

    with variable_scope(scope or "bidirectional_rnn"):
        forward, state_fw = run(cell_fw, inputs, initial_state_fw, "fw")
        backward, state_bw = run(
            cell_bw, nest.map_structure(reverse, inputs), initial_state_bw, "bw"
        )
        return (forward, nest.map_structure(reverse, backward)), (state_fw, state_bw)


def static_bidirectional_rnn(
    cell_fw: Any,
    cell_bw: Any,
    inputs: Sequence[Any],
    initial_state_fw: Any = None,
    initial_state_bw: Any = None,
    dtype: Any = None,
    sequence_length: Any = None,
    scope: Any = None,
) -> tuple[list[Any], Any, Any]:
    """`static_rnn` in both directions: the steps' joined outputs, then each direction's last
    state."""
    given = _stacked(inputs), sequence_length, initial_state_fw, initial_state_bw, dtype
    outputs, states = bidirectional_dynamic_rnn(
        cell_fw, cell_bw, *given, time_major=True, scope=scope
    )
    return _by_step(nest.map_structure(lambda *both: tf.concat(both, -1), *outputs)), *states


def stack_bidirectional_dynamic_rnn(
    cells_fw: Sequence[Any],
    cells_bw: Sequence[Any],
    inputs: Any,
    initial_states_fw: Sequence[Any] | None = None,
    initial_states_bw: Sequence[Any] | None = None,
    dtype: Any = None,
    sequence_length: Any = None,
    parallel_iterations: int | None = None,
    time_major: bool = False,
    scope: Any = None,
) -> tuple[Tensor, Any, Any]:
    """Each layer sees both directions of the one below."""
    unset, finals = [None] * len(cells_fw), []
    layers = zip(
        cells_fw, cells_bw, initial_states_fw or unset, initial_states_bw or unset, strict=True
    )
    with variable_scope(scope or "stack_bidirectional_rnn"):
        for index, (fw, bw, state_fw, state_bw) in enumerate(layers):
            with variable_scope(f"cell_{index}"):
                outputs, states = bidirectional_dynamic_rnn(
                    fw,
                    bw,
                    inputs,
                    sequence_length,
                    state_fw,
                    state_bw,
                    dtype,
                    time_major=time_major,
                )
            inputs = tf.concat(outputs, 2)
            finals.append(states)
    forward, backward = zip(*finals)
    return inputs, forward, backward
