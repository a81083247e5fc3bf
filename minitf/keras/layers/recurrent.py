"""Recurrent layers run a cell over the steps of a sequence: (batch, time, features)."""

import copy
from types import SimpleNamespace
from typing import Any

import numpy as np

import minitf as tf

from ...core.tensor import Tensor
from ...ops.joining import size_along
from ...ops.nn.rnn_steps import over_time, swap_batch_and_time
from .. import config, masking
from ..calling import InputSpec, as_inputs, caller, form_of
from ..weights import assign_all
from .builtin import Builtin, arguments_of, layer_from
from .cells import (
    Cell,
    GRUCell,
    GRUOptions,
    LSTMCell,
    LSTMOptions,
    SimpleOptions,
    SimpleRNNCell,
    StackedRNNCells,
    zero_states,
)


def _split_off_states(inputs: Any, initial_state: Any, mask: Any) -> tuple[Any, Any, Any]:
    """Keras 2 also takes the first states as further inputs: layer([x, h, c])."""
    if isinstance(inputs, list | tuple):
        inputs, initial_state = inputs[0], inputs[1:] or initial_state
    return inputs, initial_state, tf.nest.flatten(mask)[0]


class OverSteps(Builtin):
    """Where its output has the steps of its input, it also has their mask."""

    supports_masking = True
    return_sequences = True

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        return tf.nest.flatten(mask)[0] if self.return_sequences else None


class Recurrent(OverSteps):
    return_sequences: bool = False
    return_state: bool = False
    go_backwards: bool = False
    stateful: bool = False
    unroll: bool = False  # minitf decides that by itself
    zero_output_for_mask: bool = False
    time_major: bool = False  # Keras 2's: sequences and masks are (time, batch, ...)
    input_spec = InputSpec(min_ndim=3)

    def _adopt(self, cell: Any) -> None:
        self.cell = cell
        self._memory = SimpleNamespace(states=None)  # hidden, since states are not weights

    @property
    def states(self) -> Any:
        """What a stateful layer carries from one batch to the next."""
        return self._memory.states

    def build(self, input_shape: Any) -> None:
        shape = tf.TensorShape(input_shape[0] if _is_several(input_shape) else input_shape)
        shape = shape[1::-1] + shape[2:] if self.time_major else shape
        if isinstance(self.cell, Cell):
            self.input_spec = InputSpec(ndim=3, axes={-1: shape[-1]})
            if not self.cell.built:
                self.cell.build(shape[:1] + shape[2:])
        if self.stateful:
            if shape[0] is None:
                raise ValueError(
                    f"Layer {self.name!r} is stateful, so it needs a fixed batch size: "
                    "give its model an Input(batch_shape=...)"
                )
            sizes = [(shape[0], *tf.TensorShape(n)) for n in tf.nest.flatten(self.cell.state_size)]
            self._memory.states = [self.add_state("state", size) for size in sizes]

    def get_config(self) -> dict[str, Any]:
        """The constructor's arguments. Keras 3 would refuse `time_major`."""
        return {k: v for k, v in super().get_config().items() if v or k != "time_major"}

    def _reordered(self, sequences: Any) -> Any:
        is_swapped = self.time_major and sequences is not None
        return tf.nest.map_structure(swap_batch_and_time, sequences) if is_swapped else sequences

    def reset_states(self, states: Any = None) -> None:
        """Set a stateful layer's states to these values, or to zeros."""
        if self.states is not None:
            zeros = [np.zeros(state.spec.shape) for state in self.states]
            values = zeros if states is None else tf.nest.flatten(states)
            assign_all(self.states, values, f"The state of layer {self.name!r}")

    def get_initial_state(self, batch_size: Any) -> list[Any]:
        """The states that a sequence starts from."""
        if getattr(batch_size, "ndim", 0):  # Keras 2 takes the inputs
            batch_size = size_along(batch_size, 0)
        make = getattr(self.cell, "get_initial_state", None)
        if make is None:
            states = zero_states(self.cell, batch_size, self.dtype)
        elif form_of(make).first == "batch_size":
            states = make(batch_size)
        else:
            states = make(inputs=None, batch_size=batch_size, dtype=self.dtype)
        return list(states) if tf.nest.is_nested(states) else [states]

    def _first_states(self, given: Any, inputs: Tensor) -> list[Any]:
        sizes = self.cell.state_size
        sizes = list(sizes) if tf.nest.is_nested(sizes) else [sizes]
        if given is None and not self.stateful:
            return self.get_initial_state(size_along(inputs, 0))
        flat = tf.nest.flatten(self.states if given is None else given)
        if len(flat) != len(tf.nest.flatten(sizes)):
            raise ValueError(
                f"Layer {self.name!r} has states of sizes {sizes}, but {len(flat)} were given"
            )
        states = tf.nest.pack_sequence_as(sizes, as_inputs(flat, inputs.dtype))
        for state in tf.nest.flatten(states):
            if not state.shape[:1].is_compatible_with(inputs.shape[:1]):
                raise ValueError(
                    f"Layer {self.name!r} has a state of shape {state.shape}, so it cannot take "
                    f"a batch of shape {inputs.shape}"
                )
        return states

    def call(
        self, sequences: Any, initial_state: Any = None, mask: Any = None, training: Any = None
    ) -> Any:
        """The last output, or all with `return_sequences`; then the states with `return_state`.

        Steps where `mask` is False leave the state as it was.
        """
        sequences, initial_state, mask = _split_off_states(sequences, initial_state, mask)
        x, mask = self._reordered(sequences), self._reordered(mask)
        states = self._first_states(initial_state, x)
        if mask is not None:
            mask = tf.cast(mask, tf.bool)
            mask = tf.squeeze(mask, -1) if mask.ndim == 3 else mask
        if self.go_backwards:
            x, mask = x[:, ::-1], None if mask is None else mask[:, ::-1]
        outer, caller.dropout_masks = caller.dropout_masks, {}
        try:
            is_fresh = initial_state is None and not self.stateful
            outputs, last, states = self._over_time(x, states, mask, training, is_fresh)
        finally:
            caller.dropout_masks = outer
        if self.stateful:
            for variable, state in zip(self.states, tf.nest.flatten(states)):
                self.add_update(variable.assign(state))
        result = self._reordered(outputs) if self.return_sequences else last
        return (result, *states) if self.return_state else result

    def _over_time(
        self, x: Tensor, states: list[Any], mask: Any, training: Any, is_fresh: bool
    ) -> tuple[Any, Any, Any]:
        """In the quickest of three ways that the cell allows."""
        cell, zero_masked = self.cell, self.zero_output_for_mask

        def whole_step(inputs: Tensor, states: list[Any]) -> tuple[Any, Any]:
            output, new = cell(inputs, states)
            return output, tf.nest.pack_sequence_as(states, tf.nest.flatten(new))

        def in_a_loop(step: Any, inputs: Tensor) -> tuple[Any, Any, Any]:
            steps = None if mask is None else swap_batch_and_time(mask)
            outputs, *last = over_time(step, inputs, states, steps, zero_masked)
            return tf.nest.map_structure(swap_batch_and_time, outputs), *last

        if type(cell).call is not Cell.call:
            return in_a_loop(whole_step, swap_batch_and_time(x))
        dropout = cell._masks(x, training)

        def second_half(share: Tensor, states: list[Tensor]) -> tuple[Any, Any]:
            new = cell._advance(share, states, dropout)
            return new[0], new

        # At padding the op repeats the state, but Keras the output, which starts as zeros.
        if not (cell._is_standard(training) and (mask is None or zero_masked or is_fresh)):
            return in_a_loop(second_half, cell._project(swap_batch_and_time(x), dropout))
        outputs, states = cell._over_sequence(x, states, mask, dropout)
        if mask is None or not zero_masked:
            return outputs, states[0], states
        outputs = tf.where(tf.expand_dims(mask, -1), outputs, 0)
        return outputs, outputs[:, -1], states


def _is_several(shapes: Any) -> bool:
    return isinstance(shapes, list | tuple) and not isinstance(shapes[-1], int | None)


class RNN(Recurrent):
    """Runs any cell, or a list of cells one upon another, over (batch, steps, features)."""

    cell: Any

    def setup(self) -> None:
        is_stack = isinstance(self.cell, list | tuple)
        self._adopt(StackedRNNCells(self.cell) if is_stack else layer_from(self.cell))
        if not hasattr(self.cell, "state_size"):
            raise ValueError(f"A cell needs a state_size attribute, which {self.cell!r} lacks")


class WithOwnCell(Recurrent):
    _cell_type: type[Cell]
    _old_names = {"output_dim": "units", "init": "kernel_initializer"}

    def __init__(self, *args: Any, input_length: int | None = None, **kwargs: Any) -> None:
        if "input_dim" in kwargs:  # of one step
            kwargs["input_shape"] = input_length, kwargs.pop("input_dim")
        super().__init__(*args, **kwargs)

    def _keep(self, arguments: dict[str, Any]) -> None:
        options = {name: arguments[name] for name in arguments_of(self._cell_type)}
        name = self._cell_type.__name__.removesuffix("Cell").replace("RNN", "_rnn").lower()
        shared = {"name": f"{name}_cell", "dtype": self.dtype, "trainable": self.trainable}
        cell = self._cell_type(**options, **shared)
        super()._keep(arguments | {name: getattr(cell, name) for name in options})
        self._adopt(cell)


class SimpleRNN(SimpleOptions, WithOwnCell):
    """A recurrent layer whose state is the activation of a dense map of the input and the state.

    It takes (batch, steps, features), and gives (batch, units), or with `return_sequences`
    (batch, steps, units).

    >>> tuple(tf.keras.layers.SimpleRNN(4)(np.ones((2, 5, 3))).shape)
    (2, 4)
    """

    _cell_type = SimpleRNNCell


class LSTM(LSTMOptions, WithOwnCell):
    """A long short-term memory: a recurrent layer whose gates decide what it keeps and forgets.

    It takes (batch, steps, features), and gives (batch, units), or with `return_sequences`
    (batch, steps, units). With `return_state`, the last output and memory follow.

    >>> layer = tf.keras.layers.LSTM(4, return_sequences=True, return_state=True)
    >>> [tuple(y.shape) for y in layer(np.ones((2, 5, 3)))]
    [(2, 5, 4), (2, 4), (2, 4)]
    """

    _cell_type = LSTMCell


class GRU(GRUOptions, WithOwnCell):
    """A gated recurrent unit: like an LSTM, but with two gates and a single state.

    It takes (batch, steps, features), and gives (batch, units), or with `return_sequences`
    (batch, steps, units).

    >>> tuple(tf.keras.layers.GRU(4)(np.ones((2, 5, 3))).shape)
    (2, 4)
    """

    _cell_type = GRUCell


def _fresh_copy(template: Any, name: str) -> Any:
    """A layer with the same settings, and with seeds of its own."""
    layer = copy.deepcopy(template)
    layer.name = name
    for each in layer._flatten_layers():
        if isinstance(each, Builtin) and not isinstance(each, WithOwnCell):
            each._reseed()
    return layer


class Bidirectional(OverSteps):
    """Two copies of a recurrent layer, of which one reads the sequence from its end.

    `merge_mode` joins their outputs: "concat", "sum", "mul", "ave", or None for both.
    """

    layer: Any
    merge_mode: str | None = "concat"
    backward_layer: Any = None
    _last_by_position = "merge_mode"

    def setup(self) -> None:
        config.one_of(self.merge_mode, ("concat", "sum", "mul", "ave", None), "merge_mode")
        template, backward = (layer_from(vars(self).pop(x)) for x in ("layer", "backward_layer"))
        if not hasattr(template, "go_backwards"):
            raise ValueError(f"Bidirectional wraps a recurrent layer, not {template!r}")
        name = template.name.removeprefix("forward_")
        self.forward_layer = _fresh_copy(template, f"forward_{name}")
        if backward is None:
            backward = _fresh_copy(template, f"backward_{name}")
            backward.go_backwards = not template.go_backwards
        self.backward_layer = backward
        if backward.go_backwards == template.go_backwards:
            raise ValueError("Bidirectional's two layers must differ in go_backwards")
        for option in ("return_sequences", "return_state", "stateful"):
            if getattr(backward, option) != getattr(template, option):
                raise ValueError(f"Bidirectional's two layers must agree on {option}")
            setattr(self, option, getattr(template, option))
        for layer in self.forward_layer, backward:  # so that the two directions line up
            layer.zero_output_for_mask = template.return_sequences

    def __getattr__(self, name: str) -> Any:
        if name == "layer":
            return self.forward_layer
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def call(
        self, sequences: Any, initial_state: Any = None, mask: Any = None, training: Any = None
    ) -> Any:
        sequences, states, mask = _split_off_states(sequences, initial_state, mask)
        half = len(states or ()) // 2
        y = self.forward_layer(sequences, initial_state=states and states[:half], mask=mask)
        z = self.backward_layer(sequences, initial_state=states and states[half:], mask=mask)
        states = [*y[1:], *z[1:]] if self.return_state else []
        y, z = (y[0], z[0]) if self.return_state else (y, z)
        if self.return_sequences:
            z = z[::-1] if getattr(self.backward_layer, "time_major", False) else z[:, ::-1]
        if self.merge_mode is None:
            return (y, z, *states)
        merged = _MERGES[self.merge_mode](y, z)
        return (merged, *states) if self.return_state else merged

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        mask = super().compute_mask(inputs, mask)
        return [mask, mask] if self.merge_mode is None else mask


_MERGES = {
    "concat": lambda y, z: tf.concat([y, z], -1),
    "sum": lambda y, z: y + z,
    "mul": lambda y, z: y * z,
    "ave": lambda y, z: (y + z) / 2,
}


class Wrapper(Builtin):
    """A layer that does its work through another."""

    layer: Any

    def setup(self) -> None:
        self.layer = layer_from(self.layer)


def _unfolded(x: Tensor, leading: list[Any]) -> Tensor:
    """`x` with these sizes in place of its first."""
    return tf.reshape(x, [*leading, *[size_along(x, axis) for axis in range(1, x.ndim)]])


def _folded(x: Tensor) -> Tensor:
    """`x` with its first two axes as one."""
    return tf.reshape(x, [-1, *[size_along(x, axis) for axis in range(2, x.ndim)]])


class TimeDistributed(Wrapper):
    """Applies a layer to every step of (batch, steps, ...), with the same weights for all.

    >>> layer = tf.keras.layers.TimeDistributed(tf.keras.layers.Dense(4))
    >>> tuple(layer(np.ones((2, 5, 3))).shape)
    (2, 5, 4)
    """

    autocast = False

    def call(self, inputs: Tensor, training: Any = None, mask: Any = None) -> Tensor:
        leading, samples = [size_along(inputs, 0), size_along(inputs, 1)], _folded(inputs)
        if mask is not None and mask.ndim > 2:  # each step is a sequence, with padding of its own
            masking.attach_masks(samples, _folded(mask))
            mask = tf.reduce_any(mask, list(range(2, mask.ndim)))
        y = self.layer(samples)
        inner, outputs = masking.mask_of(y), _unfolded(y, leading)
        masking.attach_masks(outputs, mask if inner is None else _unfolded(inner, leading))
        return outputs
