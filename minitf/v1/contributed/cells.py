"""The recurrent cells that only `tf.contrib.rnn` has."""

from typing import Any

import minitf as tf

from ...core.tensor import Tensor
from ..cells import LSTMCell, LSTMStateTuple
from ..init_ops import constant
from ..nn_ops import dropout
from ..scopes import get_variable, variable_scope
from .layers import layer_norm

__all__ = ["LSTMBlockCell", "LayerNormBasicLSTMCell"]


class LSTMBlockCell(LSTMCell):
    """An LSTMCell, with the arguments of TensorFlow's single-op version."""

    base_name = "lstm_cell"

    def __init__(
        self,
        num_units: int,
        forget_bias: float = 1.0,
        cell_clip: float | None = None,
        use_peephole: bool = False,
        dtype: Any = None,
        reuse: Any = None,
        name: str | None = None,
    ) -> None:
        clip = None if cell_clip is None or cell_clip < 0 else cell_clip
        shared = {"forget_bias": forget_bias, "reuse": reuse, "name": name, "dtype": dtype}
        super().__init__(num_units, use_peephole, clip, **shared)


class LayerNormBasicLSTMCell(LSTMCell):
    """It normalizes each gate and the memory, and can drop out the candidate."""

    base_name = "layer_norm_basic_lstm_cell"

    def __init__(
        self,
        num_units: int,
        forget_bias: float = 1.0,
        input_size: Any = None,  # which TensorFlow never read
        activation: Any = None,
        layer_norm: bool = True,
        norm_gain: float = 1.0,
        norm_shift: float = 0.0,
        dropout_keep_prob: Any = 1.0,
        dropout_prob_seed: int | None = None,
        reuse: Any = None,
    ) -> None:
        super().__init__(num_units, forget_bias=forget_bias, activation=activation, reuse=reuse)
        self._first = {"gamma": norm_gain, "beta": norm_shift} if layer_norm else {}
        self._keep, self._seed = dropout_keep_prob, dropout_prob_seed

    def build(self, input_shape: Any) -> None:
        units = self._num_units
        self._kernel = self.add_weight("kernel", [input_shape[-1] + units, 4 * units])
        self._bias = None if self._first else self.add_weight("bias", [4 * units])

    def _normalized(self, x: Tensor, scope: str) -> Tensor:
        if not self._first:
            return x
        with variable_scope(scope):
            for name, value in self._first.items():
                get_variable(name, [self._num_units], x.dtype, constant(value))
        return layer_norm(x, reuse=True, scope=scope)

    def call(self, inputs: Tensor, state: Any) -> tuple[Tensor, Any]:
        c, h = state
        z = tf.matmul(tf.concat([inputs, h], 1), self._kernel)
        blocks = tf.split(z if self._bias is None else z + self._bias, 4, 1)
        i, g, f, o = map(self._normalized, blocks, ["input", "transform", "forget", "output"])
        g = self._activation(g)
        if tf.is_tensor(self._keep) or self._keep < 1:
            g = dropout(g, self._keep, seed=self._seed)
        c = self._normalized(c * tf.sigmoid(f + self._forget_bias) + tf.sigmoid(i) * g, "state")
        h = self._activation(c) * tf.sigmoid(o)
        return h, LSTMStateTuple(c, h)
