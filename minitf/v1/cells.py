"""`tf.nn.rnn_cell`: a cell maps one step's input and a state to an output and the next state."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import minitf as tf

from ..base import nest
from ..core.context import context
from ..core.tensor import Tensor
from ..keras import activations
from ..ops.joining import size_along
from ..ops.nn.rnn_steps import blend, lstm_step
from .graph import name_scope
from .init_ops import ones, zeros
from .nn_ops import dropout
from .scoped_layers import Layer
from .scopes import get_variable, get_variable_scope, variable_scope

__all__ = [
    "BasicLSTMCell",
    "BasicRNNCell",
    "DeviceWrapper",
    "DropoutWrapper",
    "GRUCell",
    "LSTMCell",
    "LSTMStateTuple",
    "MultiRNNCell",
    "RNNCell",
    "ResidualWrapper",
]


class LSTMStateTuple(NamedTuple):
    """An LSTM's state: the memory `c` and the output `h`, each (batch, units)."""

    c: Any
    h: Any

    @property
    def dtype(self) -> Any:
        """The dtype of both parts."""
        return self.c.dtype


def zero_state_of(state_size: Any, batch_size: Any, dtype: Any) -> Any:
    return nest.map_structure(
        lambda size: tf.zeros([batch_size, *tf.TensorShape(size)], dtype), state_size
    )


class RNNCell(Layer):
    """One step of a recurrent network: `cell(inputs, state)` gives (output, next state). A subclass
    has `state_size`, `output_size`, and `call(inputs, state)`."""

    state_size: Any
    output_size: Any
    autocast = False

    def zero_state(self, batch_size: Any, dtype: Any) -> Any:
        """A state of zeros, each part (batch_size, its size)."""
        graph = context.graph or getattr(batch_size, "graph", None) or self._home()
        with context.using(graph=graph), name_scope(f"{type(self).__name__}ZeroState"):
            return zero_state_of(self.state_size, batch_size, dtype)

    def get_initial_state(
        self, inputs: Any = None, batch_size: Any = None, dtype: Any = None
    ) -> Any:
        """A state of zeros for a batch like `inputs`, or of `batch_size`."""
        if inputs is not None:
            batch_size, dtype = size_along(inputs, 0), inputs.dtype
        return self.zero_state(batch_size, dtype)

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:  # type: ignore[override]
        return super().__call__(inputs, state, scope=scope)


class _Weighted(RNNCell):
    """A cell whose sums each take the input and the state, side by side, through one matrix."""

    def __init__(self, units: int, activation: Any, reuse: Any, name: Any, dtype: Any) -> None:
        super().__init__(name=name, dtype=dtype, _reuse=reuse)
        self.state_size = self.output_size = self._num_units = int(units)
        self._activation = activations.get(activation or tf.tanh)

    def _add_sum(
        self, input_shape: Any, size: int, prefix: str = "", kernel: Any = None, bias: Any = zeros
    ) -> tuple[Any, Any]:
        if input_shape.rank != 2 or input_shape[-1] is None:
            raise ValueError(f"{self.name} needs inputs of (batch, known size), not {input_shape}")
        shape = input_shape[-1] + self.output_size, size
        return (
            self.add_weight(f"{prefix}kernel", shape, initializer=kernel),
            self.add_weight(f"{prefix}bias", [size], initializer=bias),
        )


def _sum(inputs: Tensor, state: Tensor, kernel: Any, bias: Any) -> Tensor:
    return tf.matmul(tf.concat([inputs, state], 1), kernel) + bias


class BasicRNNCell(_Weighted):
    """output = state = activation([inputs, state] @ kernel + bias)."""

    def __init__(
        self,
        num_units: int,
        activation: Any = None,
        reuse: Any = None,
        name: str | None = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(num_units, activation, reuse, name, dtype)

    def build(self, input_shape: Any) -> None:
        self._kernel, self._bias = self._add_sum(input_shape, self._num_units)

    def call(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        output = self._activation(_sum(inputs, state, self._kernel, self._bias))
        return output, output


class GRUCell(_Weighted):
    """A gated recurrent unit, whose state (batch, num_units) is also its output."""

    def __init__(
        self,
        num_units: int,
        activation: Any = None,
        reuse: Any = None,
        kernel_initializer: Any = None,
        bias_initializer: Any = None,
        name: str | None = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(num_units, activation, reuse, name, dtype)
        self._kernel_initializer, self._bias_initializer = kernel_initializer, bias_initializer

    def build(self, input_shape: Any) -> None:
        units, kernel, bias = self._num_units, self._kernel_initializer, self._bias_initializer
        self._gates = self._add_sum(input_shape, 2 * units, "gates/", kernel, bias or ones)
        self._candidate = self._add_sum(input_shape, units, "candidate/", kernel, bias or zeros)

    def call(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        reset, update = tf.split(tf.sigmoid(_sum(inputs, state, *self._gates)), 2, 1)
        candidate = self._activation(_sum(inputs, reset * state, *self._candidate))
        output = blend(update, state, candidate)
        return output, output


def _clipped(x: Tensor, limit: float | None) -> Tensor:
    return x if limit is None else tf.clip_by_value(x, -limit, limit)


class LSTMCell(_Weighted):
    """An LSTM, with optional peepholes, clipping and a projection of its output."""

    def __init__(
        self,
        num_units: int,
        use_peepholes: bool = False,
        cell_clip: float | None = None,
        initializer: Any = None,
        num_proj: int | None = None,
        proj_clip: float | None = None,
        num_unit_shards: int | None = None,  # shards only say where a matrix is stored
        num_proj_shards: int | None = None,
        forget_bias: float = 1.0,
        state_is_tuple: bool = True,
        activation: Any = None,
        reuse: Any = None,
        name: str | None = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(num_units, activation, reuse, name, dtype)
        self._use_peepholes, self._initializer = use_peepholes, initializer
        self._cell_clip, self._proj_clip, self._num_proj = cell_clip, proj_clip, num_proj
        self._forget_bias, self._state_is_tuple = forget_bias, state_is_tuple
        self.output_size = num_proj or self._num_units
        self._sizes = LSTMStateTuple(self._num_units, self.output_size)
        self.state_size = self._sizes if state_is_tuple else sum(self._sizes)

    def build(self, input_shape: Any) -> None:
        units, initializer = self._num_units, self._initializer
        self._kernel, self._bias = self._add_sum(input_shape, 4 * units, kernel=initializer)
        self._peepholes = [
            self.add_weight(f"w_{gate}_diag", [units], initializer=initializer)
            for gate in "fio" * self._use_peepholes
        ]
        if self._num_proj:
            shape = units, self._num_proj
            self._projection = self.add_weight("projection/kernel", shape, initializer=initializer)

    def call(self, inputs: Tensor, state: Any) -> tuple[Tensor, Any]:
        c, h = state if self._state_is_tuple else tf.split(state, self._sizes, 1)
        z = _sum(inputs, h, self._kernel, self._bias)
        if self._peepholes:  # the gates also see the memory
            forget, admit, show = self._peepholes
            z += tf.concat([admit * c, tf.zeros_like(c), forget * c, tf.zeros_like(c)], 1)
        h, c = lstm_step(z, c, self._activation, order="igfo", forget_bias=self._forget_bias)
        if self._peepholes or self._cell_clip is not None:  # these act between the memory and h
            c, gate = _clipped(c, self._cell_clip), z[:, -self._num_units :]
            h = tf.sigmoid(gate + show * c if self._peepholes else gate) * self._activation(c)
        if self._num_proj:
            h = _clipped(tf.matmul(h, self._projection), self._proj_clip)
        return h, LSTMStateTuple(c, h) if self._state_is_tuple else tf.concat([c, h], 1)


class BasicLSTMCell(LSTMCell):
    """An LSTM, whose state is an LSTMStateTuple (c, h) and whose output is h."""

    def __init__(
        self,
        num_units: int,
        forget_bias: float = 1.0,
        state_is_tuple: bool = True,
        activation: Any = None,
        reuse: Any = None,
        name: str | None = None,
        dtype: Any = None,
    ) -> None:
        shared = {"activation": activation, "reuse": reuse, "name": name, "dtype": dtype}
        super().__init__(
            num_units, forget_bias=forget_bias, state_is_tuple=state_is_tuple, **shared
        )


class MultiRNNCell(RNNCell):
    """A stack of cells, each of which takes the output of the one before."""

    _layers_attribute = "_cells"

    def __init__(self, cells: Sequence[Any], state_is_tuple: bool = True) -> None:
        super().__init__()
        if not nest.is_nested(cells) or not cells:
            raise ValueError(f"MultiRNNCell needs a list of one or more cells, not {cells!r}")
        self._cells, self._state_is_tuple = list(cells), state_is_tuple
        self._sizes = tuple(cell.state_size for cell in cells)
        if not state_is_tuple and any(map(nest.is_nested, self._sizes)):
            raise ValueError("Some cells have tuples for states, which needs state_is_tuple=True")
        self.state_size = self._sizes if state_is_tuple else sum(self._sizes)
        self.output_size = cells[-1].output_size

    def call(self, inputs: Any, state: Any) -> tuple[Any, Any]:
        if self._state_is_tuple and not (nest.is_nested(state) and len(state) == len(self._cells)):
            raise ValueError(f"Expected a tuple of {len(self._cells)} states, not {state!r}")
        states = list(state if self._state_is_tuple else tf.split(state, self._sizes, 1))
        for index, cell in enumerate(self._cells):
            with variable_scope(f"cell_{index}"):
                inputs, states[index] = cell(inputs, states[index])
        return inputs, tuple(states) if self._state_is_tuple else tf.concat(states, 1)


class _Wrapper(RNNCell):
    def __init__(self, cell: Any, reuse: Any = None) -> None:
        super().__init__(_reuse=reuse)
        if not all(hasattr(cell, part) for part in ("state_size", "output_size", "__call__")):
            raise TypeError(f"{type(self).__name__} wraps an RNNCell, and {cell!r} is not one")
        self.wrapped_cell, self.state_size, self.output_size = (
            cell,
            cell.state_size,
            cell.output_size,
        )


class DeviceWrapper(_Wrapper):
    """The cell as it is, since there is one device. It adds no scope to the cell's."""

    def __init__(self, cell: Any, device: Any = None) -> None:
        super().__init__(cell)

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:  # type: ignore[override]
        return self.wrapped_cell(inputs, state, **({"scope": scope} if scope else {}))


class ResidualWrapper(DeviceWrapper):
    """Adds a cell's input to its output."""

    def __init__(self, cell: Any, residual_fn: Callable[[Any, Any], Any] | None = None) -> None:
        super().__init__(cell)
        self._combine = residual_fn or (lambda x, y: nest.map_structure(tf.add, x, y))

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:  # type: ignore[override]
        output, state = super().__call__(inputs, state, scope)
        return self._combine(inputs, output), state


class DropoutWrapper(DeviceWrapper):
    """Applies dropout to a cell's input, output or state."""

    def __init__(
        self,
        cell: Any,
        input_keep_prob: Any = 1.0,
        output_keep_prob: Any = 1.0,
        state_keep_prob: Any = 1.0,
        variational_recurrent: bool = False,
        input_size: Any = None,  # these two only tell TensorFlow how large to make its masks
        dtype: Any = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(cell)
        self._keep = {
            "input": input_keep_prob,
            "output": output_keep_prob,
            "state": state_keep_prob,
        }
        for part, keep in self._keep.items():
            if not tf.is_tensor(keep) and not 0 <= keep <= 1:
                raise ValueError(f"{part}_keep_prob must be between 0 and 1, not {keep}")
        self._seed, self._draws = seed, 0
        # Variational dropout has one mask for all steps and rows, drawn anew for each run.
        self._masks: dict[Any, Tensor] | None = {} if variational_recurrent else None

    def drops(self, part: str) -> bool:
        """Whether the "input", "output" or "state" gets any dropout."""
        return tf.is_tensor(self._keep[part]) or self._keep[part] != 1

    def dropped(self, value: Any, part: str, *place: int) -> Any:
        """The value, after the dropout of that part."""
        keep = self._keep[part]
        if not self.drops(part):
            return value
        if part == "state" and isinstance(value, LSTMStateTuple):  # the memory is left whole
            return value._replace(h=self.dropped(value.h, part, *place))
        if nest.is_nested(value):
            parts = [self.dropped(x, part, *place, index) for index, x in enumerate(value)]
            return nest.pack_sequence_as(value, nest.flatten(parts))
        self._draws += 1
        seed = None if self._seed is None else self._seed + self._draws
        if self._masks is None:
            return dropout(value, keep, seed=seed)
        if (part, place) not in self._masks:
            whole = tf.ones_like(value[:1])
            self._masks[part, place] = dropout(whole, keep, seed=seed)
        return value * self._masks[part, place]

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:  # type: ignore[override]
        output, state = super().__call__(self.dropped(inputs, "input"), state, scope)
        return self.dropped(output, "output"), self.dropped(state, "state")


class _Projection(_Wrapper):
    def __init__(self, cell: Any, size: int, activation: Any, reuse: Any) -> None:
        super().__init__(cell, reuse)
        self._size, self._activation = size, activations.get(activation)

    def _projected(self, x: Tensor) -> Tensor:
        kernel = get_variable("kernel", [x.spec.shape[-1], self._size], x.dtype)
        bias = get_variable("bias", [self._size], x.dtype, zeros)
        return self._activation(tf.matmul(x, kernel) + bias)


class OutputProjectionWrapper(_Projection):
    """Puts a dense layer after a cell."""

    def __init__(
        self, cell: Any, output_size: int, activation: Any = None, reuse: Any = None
    ) -> None:
        super().__init__(cell, output_size, activation, reuse)
        self.output_size = output_size

    def call(self, inputs: Any, state: Any) -> tuple[Tensor, Any]:
        output, state = self.wrapped_cell(inputs, state)
        return self._projected(output), state


class InputProjectionWrapper(_Projection):
    """Puts a dense layer before a cell."""

    def __init__(self, cell: Any, num_proj: int, activation: Any = None, reuse: Any = None) -> None:
        super().__init__(cell, num_proj, activation, reuse)

    def call(self, inputs: Tensor, state: Any) -> tuple[Any, Any]:
        return self.wrapped_cell(self._projected(inputs), state)


class EmbeddingWrapper(_Wrapper):
    """Looks up integer inputs in an embedding table, and gives the vectors to a cell."""

    def __init__(
        self,
        cell: Any,
        embedding_classes: int,
        embedding_size: int,
        initializer: Any = None,
        reuse: Any = None,
    ) -> None:
        super().__init__(cell, reuse)
        self._shape, self._initializer = (embedding_classes, embedding_size), initializer

    def call(self, inputs: Tensor, state: Any) -> tuple[Any, Any]:
        unit_variance = tf.random_uniform_initializer(-(3**0.5), 3**0.5)
        initializer = self._initializer or get_variable_scope().initializer or unit_variance
        table = get_variable("embedding", self._shape, nest.flatten(state)[0].dtype, initializer)
        return self.wrapped_cell(tf.gather(table, tf.reshape(inputs, [-1])), state)
