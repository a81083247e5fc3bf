"""Attention: each query takes a mean of the values, weighted by how well their keys fit it."""

import copy
import functools
import math
from typing import Any

import minitf as tf

from ...core import rules
from ...core.tensor import Tensor
from ...ops.joining import size_along
from .. import config, initializers, masking
from ..calling import in_train_phase
from .builtin import WithKernel
from .core import EinsumDense
from .noise import Random, check_rate

HIDDEN = -1e9  # added to a score that a mask rules out


def _allowed(query: Tensor, key: Tensor, masks: list[Any], is_causal: bool) -> Tensor | None:
    """The pairs that no mask rules out, as (..., queries, keys)."""
    masks = [tf.cast(mask, tf.bool) for mask in masks if mask is not None]
    if is_causal:
        queries, keys = (tf.range(size_along(x, -2)) for x in (query, key))
        masks.append(queries[:, None] >= keys)
    return functools.reduce(tf.logical_and, masks) if masks else None


def _shares(scores: Tensor, allowed: Tensor | None) -> Tensor:
    """Softmax over the allowed keys. Adding to the scores costs no pass in the gradient."""
    if allowed is not None:
        hidden = tf.constant(max(HIDDEN, scores.dtype.min / 2), scores.dtype)
        scores += tf.where(allowed, 0, hidden)
    return tf.nn.softmax(scores)


def _if_any_key(allowed: Tensor | None, rows: Tensor) -> Tensor:
    """Rows of (..., queries, anything), with zeros for each query that may see no key."""
    return rows if allowed is None else tf.where(tf.reduce_any(allowed, -1, True), rows, 0)


class Attending(Random):
    supports_masking = True
    dropout: float = 0.0
    _strength = "dropout"

    def _thinned(self, shares: Tensor, training: Any) -> Tensor:
        if not self.dropout:
            return shares
        return in_train_phase(lambda: self._dropout_of(shares, self.dropout), shares, training)


class Attention(Attending):
    """Luong's attention, in which a score is the product of a query and a key.

    It takes [query, value] or [query, value, key], each of (batch, steps, features), and gives a
    mean of the values for each query.
    """

    use_scale: bool = False
    score_mode: str = "dot"
    dropout: float = 0.0
    seed: int | None = None
    causal: bool = False  # Keras 2's way to say use_causal_mask

    def setup(self) -> None:
        config.one_of(self.score_mode, ("dot", "concat"), "score_mode")
        check_rate(self.dropout, f"{type(self).__name__}: dropout")

    def build(self, input_shape: Any) -> None:
        self.scale = self.add_weight("scale", initializer="ones") if self.use_scale else 1.0
        if self.score_mode == "concat":
            self.concat_score_weight = self.add_weight("concat_score_weight", initializer="ones")

    def _scores(self, query: Tensor, key: Tensor) -> Tensor:
        if self.score_mode == "dot":
            return tf.matmul(query, key, transpose_b=True) * self.scale
        pairs = tf.tanh(self.scale * _summed_pairs(query, key))
        return self.concat_score_weight * tf.reduce_sum(pairs, -1)

    def call(
        self,
        inputs: Any,
        mask: Any = None,
        training: Any = None,
        return_attention_scores: bool = False,
        use_causal_mask: bool = False,
    ) -> Any:
        if not isinstance(inputs, list | tuple) or len(inputs) not in (2, 3):
            raise ValueError(f"Layer {self.name!r} takes [query, value] or [query, value, key]")
        query_mask, value_mask = mask[:2] if mask else (None, None)
        masks = [] if value_mask is None else [tf.expand_dims(value_mask, -2)]
        scores = self._scores(inputs[0], inputs[-1])
        allowed = _allowed(inputs[0], inputs[-1], masks, use_causal_mask or self.causal)
        shares = self._thinned(_if_any_key(allowed, _shares(scores, allowed)), training)
        result = tf.matmul(shares, inputs[1])
        if query_mask is not None:
            result *= tf.cast(tf.expand_dims(query_mask, -1), result.dtype)
        return (result, shares) if return_attention_scores else result

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        return mask[0] if mask else None

    def get_config(self) -> dict[str, Any]:
        return {k: v for k, v in super().get_config().items() if k != "causal" or v}


def _summed_pairs(query: Tensor, key: Tensor) -> Tensor:
    return tf.expand_dims(query, -2) + tf.expand_dims(key, -3)


class AdditiveAttention(Attention):
    """Bahdanau's attention: a score is a weighted sum over the tanh of a query plus a key."""

    use_scale: bool = True
    dropout: float = 0.0

    def build(self, input_shape: Any) -> None:
        self.scale = self.add_weight("scale", input_shape[0][-1:]) if self.use_scale else 1.0

    def _scores(self, query: Tensor, key: Tensor) -> Tensor:
        return tf.reduce_sum(self.scale * tf.tanh(_summed_pairs(query, key)), -1)

    def get_config(self) -> dict[str, Any]:
        return {k: v for k, v in super().get_config().items() if k != "score_mode"}


class MultiHeadAttention(Attending, WithKernel):
    """The Transformer's attention: `num_heads` of them side by side, each of width `key_dim`.

    It is called with a query of (batch, queries, features) and a value of (batch, keys, features),
    and gives the query's shape. With more axes, it attends over `attention_axes`, or all of them.
    """

    num_heads: int
    key_dim: int
    value_dim: int | None = None
    dropout: float = 0.0
    use_bias: bool = True
    output_shape: Any = None
    attention_axes: Any = None
    bias_initializer: Any = "zeros"
    bias_regularizer: Any = None
    bias_constraint: Any = None
    _stored_as = {"output_shape": "_output_shape"}
    _output_shape: Any
    _last_by_position = "use_bias"
    _builds_from_one_shape = False

    def setup(self) -> None:
        self.value_dim = self.value_dim or self.key_dim
        self.require_positive("num_heads", "key_dim", "value_dim")
        check_rate(self.dropout, "MultiHeadAttention: dropout")

    def _take_seed(self) -> None:
        """Keras takes it while it builds the layer."""

    def _projection(self, name: str, given: str, wanted: str, shape: Any) -> EinsumDense:
        options = {
            key: initializers.reseed(copy.copy(value))
            for key, value in vars(self).items()
            if key.startswith(("kernel_", "bias_"))
        }
        equation, bias_axes = f"...{given},{given}{wanted}->...{wanted}", wanted * self.use_bias
        return EinsumDense(equation, shape, None, bias_axes, name=name, dtype=self.dtype, **options)

    def build(self, query_shape: Any, value_shape: Any = None, key_shape: Any = None) -> None:
        heads, result = self.num_heads, tf.nest.flatten(self._output_shape or query_shape[-1])
        # Keras's files name the weights after these attributes.
        self.query_dense = self._projection("query", "f", "hd", (heads, self.key_dim))
        self.key_dense = self._projection("key", "f", "hd", (heads, self.key_dim))
        self.value_dense = self._projection("value", "f", "hd", (heads, self.value_dim))
        super()._take_seed()
        self.output_dense = self._projection(
            "attention_output", "hd", "uvwxyz"[: len(result)], result
        )
        if value_shape is not None:
            self.query_dense.build(query_shape)
            self.key_dense.build(value_shape if key_shape is None else key_shape)
            self.value_dense.build(value_shape)
            self.output_dense.build((None, heads, self.value_dim))

    def call(
        self,
        query: Any,
        value: Any,
        key: Any = None,
        query_mask: Any = None,
        value_mask: Any = None,
        key_mask: Any = None,
        attention_mask: Any = None,
        return_attention_scores: bool = False,
        training: Any = None,
        use_causal_mask: bool = False,
    ) -> Any:
        """`attention_mask`, of (batch, queries, keys), is True where a query may see a key."""
        if query.ndim < 3:
            raise ValueError(f"Layer {self.name!r} takes (batch, steps, features): {query.shape}")
        key = value if key is None else key
        masks = [
            attention_mask,
            _steps_mask(query, query_mask, -1),
            _steps_mask(value, value_mask, -2),
            _steps_mask(key, key_mask, -2),
        ]
        given = range(1, query.ndim - 1) if self.attention_axes is None else self.attention_axes
        axes = rules.some_axes(tuple(given) if hasattr(given, "__len__") else (given,), query.ndim)
        # The heads and the axes that it does not attend over go first, as further batch axes.
        order = [*(axis for axis in range(query.ndim) if axis not in axes), *axes, query.ndim]
        parts = self.query_dense(query), self.key_dense(key), self.value_dense(value)
        query, key, value = (tf.transpose(part, order) for part in parts)
        outer = query.ndim - len(axes) - 1
        batch, queries, keys = _sizes(query)[:outer], _sizes(query)[outer:-1], _sizes(key)[outer:-1]

        def paired(mask: Any) -> Tensor:
            mask = tf.convert_to_tensor(mask)
            while mask.ndim < outer + 2 * len(axes):
                mask = tf.expand_dims(mask, max(mask.ndim - 2 * len(axes), 0))
            if len(axes) > 1:
                mask = tf.broadcast_to(mask, [*batch, *queries, *keys])
                mask = tf.reshape(mask, [*batch, math.prod(queries), -1])
            return mask

        query, key, value = (
            x if len(axes) == 1 else tf.reshape(x, [*batch, -1, x.shape[-1]])
            for x in (query, key, value)
        )
        allowed = _allowed(query, key, [paired(x) for x in masks if x is not None], use_causal_mask)
        # A query that may see no key gets equal shares of all, from scores of zero. Keras gives it
        # none instead where it has dropout, or returns the scores.
        query *= _if_any_key(allowed, tf.constant(self.key_dim**-0.5, query.dtype))
        shares = _shares(tf.matmul(query, key, transpose_b=True), allowed)
        heads = tf.matmul(self._thinned(shares, training), value)
        if self.dropout or return_attention_scores:
            heads = _if_any_key(allowed, heads)
            shares = _if_any_key(allowed, shares) if return_attention_scores else shares
        if len(axes) > 1:
            heads = tf.reshape(heads, [*batch, *queries, self.value_dim])
            shares = tf.reshape(shares, [*batch, *queries, *keys])
        result = self.output_dense(tf.transpose(heads, list(map(order.index, sorted(order)))))
        return (result, shares) if return_attention_scores else result


def _sizes(x: Tensor) -> list[Any]:
    return [size_along(x, axis) for axis in range(x.ndim)]


def _steps_mask(x: Any, given: Any, new_axis: int) -> Any:
    mask = masking.mask_of(x) if given is None else given
    return None if mask is None else tf.expand_dims(mask, new_axis)
