"""Recurrent cells: one step each, from an input and states to an output and new states."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import minitf as tf

from ...core.context import outermost_graph
from ...core.tensor import Tensor
from ...ops.joining import size_along
from ...ops.nn import fused_rnn, rnn_steps
from ...ops.random.seeds import keras_seed
from .. import activations
from ..calling import InputSpec, caller, in_train_phase, training_flag
from ..layer import Layer
from ..serialization import serialize
from .builtin import Biased, WithKernel, layer_from
from .noise import Random, check_rate


def zero_states(cell: Any, batch_size: Any, dtype: Any) -> Any:
    return tf.nest.map_structure(
        lambda size: tf.zeros([batch_size, *tf.TensorShape(size)], dtype), cell.state_size
    )


class AbstractRNNCell(Layer):
    """A base for a program's own cells, which define `state_size` and `call(inputs, states)`."""

    def get_initial_state(
        self, inputs: Any = None, batch_size: Any = None, dtype: Any = None
    ) -> Any:
        """Zeros for each state."""
        if batch_size is None:  # Keras 3 takes the batch size first, and Keras 2 an input
            batch_size = size_along(inputs, 0) if getattr(inputs, "ndim", 0) else inputs
        states = zero_states(self, batch_size, dtype or self.dtype)
        return states if tf.nest.is_nested(states) else [states]


class SimpleOptions(Biased, WithKernel):
    """The arguments that a cell shares with the layer that runs it over a sequence."""

    units: int
    activation: Any = "tanh"
    use_bias: bool = True
    recurrent_initializer: Any = "orthogonal"
    recurrent_regularizer: Any = None
    recurrent_constraint: Any = None
    dropout: float = 0.0
    recurrent_dropout: float = 0.0
    seed: int | None = None


class GatedOptions(SimpleOptions):
    units: int
    activation: Any = "tanh"
    recurrent_activation: Any = "sigmoid"


class LSTMOptions(GatedOptions):
    units: int
    activation: Any = "tanh"
    recurrent_activation: Any = "sigmoid"
    use_bias: bool = True
    unit_forget_bias: bool = True


class GRUOptions(GatedOptions):
    units: int
    activation: Any = "tanh"
    recurrent_activation: Any = "sigmoid"
    use_bias: bool = True
    reset_after: bool = True


class Masks(NamedTuple):
    """A cell's dropout: none, one mask for all of its gates, or one for each."""

    inputs: Sequence[Tensor] = ()
    state: Sequence[Tensor] = ()


def _masked_product(x: Tensor, masks: Sequence[Tensor], kernel: Any) -> Tensor:
    """With several masks, each goes with its own block of the kernel's columns."""
    if len(masks) < 2:
        return tf.matmul(x * masks[0] if masks else x, kernel)
    blocks = zip(masks, tf.split(kernel, len(masks), -1))
    return tf.concat([tf.matmul(x * mask, block) for mask, block in blocks], -1)


class Cell(SimpleOptions, Random, AbstractRNNCell):
    """A step has two halves. `_project` needs only the input, so it can do all steps at once."""

    _standard = fused_rnn.SIMPLE

    def setup(self) -> None:
        self.require_positive("units")
        for name in ("dropout", "recurrent_dropout"):
            check_rate(getattr(self, name), name)
        self.state_size: Any = self.units
        self.output_size = self.units

    def _take_seed(self) -> None:
        if self.dropout or self.recurrent_dropout:
            super()._take_seed()
        elif self.seed is None:
            keras_seed()  # Keras's cells take one regardless, which decides what later layers get

    def build(self, input_shape: Any) -> None:
        columns = self._standard.gates * self.units
        self.kernel = self.add_declared_weight("kernel", [input_shape[-1], columns])
        self.recurrent_kernel = self.add_declared_weight(
            "recurrent_kernel", [self.units, columns], "recurrent"
        )
        self.add_bias(columns)
        self.input_spec = InputSpec(ndim=2, axes={-1: int(input_shape[-1])})

    def _is_standard(self, training: Any) -> bool:
        """Whether the op for whole sequences does just what this cell does."""
        return (
            self.activation in (activations.tanh, tf.tanh)
            and getattr(self, "recurrent_activation", tf.sigmoid)
            in (activations.sigmoid, tf.sigmoid)
            and getattr(self, "reset_after", True)
            and self.kernel.dtype.has_kernels
            and not (self.recurrent_dropout and training_flag(training) is not False)
        )

    def _over_sequence(
        self, x: Tensor, states: Any, mask: Any, masks: Masks
    ) -> tuple[Tensor, list[Tensor]]:
        x, kernel = self._with_input_bias(x * masks.inputs[0][:, None] if masks.inputs else x)
        weights = kernel, self.recurrent_kernel, self._recurrent_bias()
        return fused_rnn.recurrence(self._standard, x, weights, states, mask)

    def _with_input_bias(self, x: Tensor) -> tuple[Tensor, Any]:
        """Inputs and a kernel whose product is the input's share of the gates."""
        return x, self.kernel

    def _masks(self, inputs: Tensor, training: Any) -> Masks:
        """They are drawn once for a sequence, so the same units are dropped at every step."""
        drawn: Any = {} if caller.dropout_masks is None else caller.dropout_masks
        if id(self) not in drawn:
            rows, width = size_along(inputs, 0), size_along(inputs, -1)
            drawn[id(self)] = Masks(
                self._drawn([rows, width], self.dropout, training),
                self._drawn([rows, self.units], self.recurrent_dropout, training),
            )
        return drawn[id(self)]

    def _drawn(self, shape: list[Any], rate: float, training: Any) -> list[Tensor]:
        if not rate:
            return []
        count = self._standard.gates if self.recurrent_dropout else 1
        if training_flag(training) is False:
            if outermost_graph() is None:  # Keras draws them regardless
                self.generator.skip(count)
            return []
        ones = tf.ones(shape, self.dtype)
        return [in_train_phase(self._dropout_of(ones, rate), ones, training) for _ in range(count)]

    def _project(self, inputs: Tensor, masks: Masks) -> Tensor:
        """The input's share of the gates."""
        return _masked_product(inputs, masks.inputs, self.kernel)

    def _recurrent_bias(self) -> Any:
        return self.bias

    def _recall(self, output: Tensor, masks: Masks) -> Tensor:
        """The last output's share of the gates."""
        r = _masked_product(output, masks.state, self.recurrent_kernel)
        return r if self.bias is None else r + self._recurrent_bias()

    def _advance(self, x: Tensor, states: list[Tensor], masks: Masks) -> list[Tensor]:
        """The new states, of which the first is the output."""
        return [self._activated(x + self._recall(states[0], masks))]

    def call(self, inputs: Tensor, states: Any, training: Any = None) -> tuple[Tensor, Any]:
        """The output and the new states, for one step's inputs of (batch, features)."""
        masks, old = self._masks(inputs, training), tf.nest.flatten(states)
        if len(old) != len(tf.nest.flatten(self.state_size)):
            raise ValueError(
                f"Layer {self.name!r} has states of sizes {self.state_size}, not {len(old)} states"
            )
        new = self._advance(self._project(inputs, masks), old, masks)
        return new[0], new if tf.nest.is_nested(states) else new[0]


class SimpleRNNCell(Cell):
    """One step of a SimpleRNN: the activation of a dense map of input and state."""

    _is_seeded_first = True


class LSTMCell(LSTMOptions, Cell):
    """One step of an LSTM. Its states are [output, memory], each of (batch, units)."""

    _standard = fused_rnn.LSTM

    def setup(self) -> None:
        super().setup()
        self.state_size = [self.units, self.units]

    def add_bias(self, size: int) -> None:
        def remembering(shape: Any, dtype: Any) -> Tensor:
            """With its forget gate mostly open, a new cell remembers."""
            first, rest = (self.bias_initializer((n * self.units,), dtype=dtype) for n in (1, 2))
            return tf.concat([first, tf.ones([self.units], dtype), rest], 0)

        special: dict[str, Any] = {"initializer": remembering} if self.unit_forget_bias else {}
        self.bias = self.add_declared_weight("bias", [size], **special) if self.use_bias else None

    def _advance(self, x: Tensor, states: list[Tensor], masks: Masks) -> list[Tensor]:
        z = x + self._recall(states[0], masks)
        return [*rnn_steps.lstm_step(z, states[1], self._activated, self.recurrent_activation)]


class GRUCell(GRUOptions, Cell):
    """One step of a GRU, whose state is its output, of (batch, units).

    With `reset_after`, the reset gate scales the product of the state and its weights, which has a
    bias of its own. Otherwise it scales the state before that product.
    """

    _standard = fused_rnn.GRU

    def add_bias(self, size: int) -> None:
        shape = [2, size] if self.reset_after else [size]
        self.bias = self.add_declared_weight("bias", shape) if self.use_bias else None

    def _project(self, inputs: Tensor, masks: Masks) -> Tensor:
        x = super()._project(inputs, masks)
        return x + self.bias[0] if self.reset_after and self.bias is not None else self.biased(x)

    def _with_input_bias(self, x: Tensor) -> tuple[Tensor, Any]:
        if self.bias is None:
            return x, self.kernel
        ones = tf.ones([size_along(x, 0), size_along(x, 1), 1], x.dtype)
        return tf.concat([x, ones], -1), tf.concat([self.kernel, self.bias[:1]], 0)

    def _recurrent_bias(self) -> Any:
        return None if self.bias is None else self.bias[1]

    def _advance(self, x: Tensor, states: list[Tensor], masks: Masks) -> list[Tensor]:
        state, gate, sizes = states[0], self.recurrent_activation, [2 * self.units, self.units]
        if self.reset_after:
            return [rnn_steps.gru_step(x, self._recall(state, masks), state, self._activated, gate)]
        (x_gates, x_new), (to_gates, to_new) = (
            tf.split(part, sizes, -1) for part in (x, self.recurrent_kernel)
        )
        gates = gate(x_gates + _masked_product(state, masks.state[:2], to_gates))
        update, reset = tf.split(gates, 2, -1)
        candidate = self._activated(x_new + _masked_product(reset * state, masks.state[2:], to_new))
        return [rnn_steps.blend(update, state, candidate)]


class StackedRNNCells(AbstractRNNCell):
    """Several cells as one: each takes the output of the one before."""

    def __init__(self, cells: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.cells = list(map(layer_from, cells))

    @property
    def state_size(self) -> list[Any]:
        """Each cell's."""
        return [cell.state_size for cell in self.cells]

    @property
    def output_size(self) -> Any:
        """The last cell's."""
        last = self.cells[-1]
        return getattr(last, "output_size", None) or tf.nest.flatten(last.state_size)[0]

    def call(self, inputs: Any, states: Any, training: Any = None) -> tuple[Any, Any]:
        new_states = []
        for cell, state in zip(self.cells, states, strict=True):
            inputs, new = cell(inputs, state if tf.nest.is_nested(state) else [state])
            new_states.append(tf.nest.pack_sequence_as(state, tf.nest.flatten(new)))
        return inputs, new_states

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"cells": serialize(self.cells, keep_custom=True)}
