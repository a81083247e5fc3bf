"""Attention: each query takes a mean of the values, weighted by how well their keys fit it."""

import math
from typing import Any

import minitf as tf

from ...core.tensor import Tensor
from ...ops.joining import size_along
from .. import config, masking
from ..backend import in_train_phase
from .builtin import WithKernel, arguments_of
from .noise import Random, check_rate

HIDDEN = -1e9  # added to a score that a mask rules out


class Attending(Random):
    supports_masking = True
    dropout: float = 0.0

    def weighed(self, scores: Tensor, masks: list[Any], is_causal: bool, training: Any) -> Any:
        """Scores of (..., queries, keys) as shares that sum to 1, less any dropout."""
        masks = [tf.cast(mask, tf.bool) for mask in masks if mask is not None]
        if is_causal:
            queries, keys = (tf.range(size_along(scores, axis)) for axis in (-2, -1))
            masks.append(queries[:, None] >= keys)
        for mask in masks:
            scores = tf.where(mask, scores, HIDDEN)
        shares = tf.nn.softmax(scores)
        if not self.dropout:
            return shares
        return in_train_phase(lambda: self.dropout_of(shares, self.dropout), shares, training)


class Attention(Attending):
    """Luong's: a score is the product of a query and a key. It takes [query, value, key]."""

    use_scale: bool = False
    score_mode: str = "dot"
    dropout: float = 0.0

    def setup(self) -> None:
        config.one_of(self.score_mode, ("dot", "concat"), "score_mode")

    def build(self, input_shape: Any) -> None:
        super().build(input_shape)
        self.scale = self.add_weight("scale", initializer="ones") if self.use_scale else 1.0
        if self.score_mode == "concat":
            self.concat_score_weight = self.add_weight("concat_score_weight", initializer="ones")

    def scores(self, query: Tensor, key: Tensor) -> Tensor:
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
        shares = self.weighed(self.scores(inputs[0], inputs[-1]), masks, use_causal_mask, training)
        result = tf.matmul(shares, inputs[1])
        if query_mask is not None:
            result *= tf.cast(tf.expand_dims(query_mask, -1), result.dtype)
        return (result, shares) if return_attention_scores else result

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        return mask[0] if mask else None


def _summed_pairs(query: Tensor, key: Tensor) -> Tensor:
    return tf.expand_dims(query, -2) + tf.expand_dims(key, -3)


class AdditiveAttention(Attention):
    """Bahdanau's: a score is a weighted sum over the tanh of a query plus a key."""

    use_scale: bool = True
    dropout: float = 0.0

    def build(self, input_shape: Any) -> None:
        Attending.build(self, input_shape)
        self.scale = self.add_weight("scale", input_shape[0][-1:]) if self.use_scale else 1.0

    def scores(self, query: Tensor, key: Tensor) -> Tensor:
        return tf.reduce_sum(self.scale * tf.tanh(_summed_pairs(query, key)), -1)

    def get_config(self) -> dict[str, Any]:
        return {k: v for k, v in super().get_config().items() if k != "score_mode"}


class _Projection(WithKernel):
    """A dense layer from the last `rank` axes to any shape."""

    shape: Any
    rank: int
    use_bias: bool = True
    bias_initializer: Any = "zeros"
    bias_regularizer: Any = None
    bias_constraint: Any = None

    def build(self, input_shape: Any) -> None:
        self.kernel = self.add_declared_weight("kernel", [*input_shape[-self.rank :], *self.shape])
        self.bias = self.add_declared_weight("bias", self.shape) if self.use_bias else None

    def call(self, inputs: Tensor) -> Tensor:
        y = tf.tensordot(inputs, self.kernel, self.rank)
        return y if self.bias is None else y + self.bias


class MultiHeadAttention(Attending, WithKernel):
    """The Transformer's, over inputs of (batch, steps, features)."""

    num_heads: int
    key_dim: int
    value_dim: int | None = None
    dropout: float = 0.0
    use_bias: bool = True
    bias_initializer: Any = "zeros"
    bias_regularizer: Any = None
    bias_constraint: Any = None

    _builds_from_one_shape = False

    def __init__(self, *args: Any, output_shape: Any = None, **kwargs: Any) -> None:
        self._result_shape = output_shape
        super().__init__(*args, **kwargs)

    def setup(self) -> None:
        self.value_dim = self.value_dim or self.key_dim
        self.require_positive("num_heads", "key_dim", "value_dim")
        check_rate(self.dropout, "MultiHeadAttention: dropout")

    def _projection(self, name: str, shape: Any, rank: int = 1) -> _Projection:
        options = {option: getattr(self, option) for option in arguments_of(_Projection)[2:]}
        return _Projection(shape, rank, name=name, dtype=self.dtype, **options)

    def build(self, input_shape: Any) -> None:
        super().build(input_shape)
        heads, result = self.num_heads, self._result_shape or input_shape[-1]
        # Keras's files name the weights after these attributes.
        self.query_dense = self._projection("query", (heads, self.key_dim))
        self.key_dense = self._projection("key", (heads, self.key_dim))
        self.value_dense = self._projection("value", (heads, self.value_dim))
        self.output_dense = self._projection("attention_output", tf.nest.flatten(result), 2)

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
        if query.ndim != 3:
            raise ValueError(f"Layer {self.name!r} takes (batch, steps, features): {query.shape}")
        key = value if key is None else key
        masks = [
            _over_heads(attention_mask),
            _steps_mask(query, query_mask, [1, 3]),
            _steps_mask(value, value_mask, [1, 2]),
            _steps_mask(key, key_mask, [1, 2]),
        ]
        parts = self.query_dense(query), self.key_dense(key), self.value_dense(value)
        query, key, value = (tf.transpose(part, [0, 2, 1, 3]) for part in parts)
        scores = tf.matmul(query / math.sqrt(self.key_dim), key, transpose_b=True)
        shares = self.weighed(scores, masks, use_causal_mask, training)
        result = self.output_dense(tf.transpose(tf.matmul(shares, value), [0, 2, 1, 3]))
        return (result, shares) if return_attention_scores else result

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"output_shape": self._result_shape}


def _over_heads(mask: Any) -> Any:
    return tf.expand_dims(mask, 1) if mask is not None and len(mask.shape) == 3 else mask


def _steps_mask(x: Any, given: Any, new_axes: list[int]) -> Any:
    mask = masking.mask_of(x) if given is None else given
    return None if mask is None else tf.expand_dims(mask, new_axes)
