"""`tf.distributions`: the three that policies and variational autoencoders are written with."""

import functools
import math
from collections.abc import Callable
from typing import Any

import minitf as tf

from ..core.apply import graph_of
from ..core.context import context
from ..core.tensor import Tensor
from ..ops.elementwise import pair
from ..ops.shape import named
from .graph import active_graph

__all__ = ["Bernoulli", "Categorical", "Normal", "kl_divergence"]

_LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2


def _built(method: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """The method builds in the graph of the distribution's parameters, and takes a name."""

    @functools.wraps(method)
    def building(self: "_Distribution", *args: Any, name: str | None = None, **kwargs: Any) -> Any:
        with context.using(graph=context.graph or self._graph):
            return named(method(self, *args, **kwargs), name)

    return building


class _Distribution:
    _home = staticmethod(active_graph)
    log_prob: Callable[..., Tensor]
    _divergence: Callable[..., Tensor]

    def _building(self, *parameters: Any) -> Any:
        self._graph = graph_of(parameters) or self._home()
        return context.using(graph=self._graph)

    def _draw(self, count: Tensor, seed: int | None) -> Tensor:
        raise NotImplementedError

    @_built
    def sample(self, sample_shape: Any = (), seed: int | None = None) -> Tensor:
        """Random draws, of shape `sample_shape` + the parameters' batch shape."""
        shape = tf.reshape(tf.cast(sample_shape, tf.int32), [-1])
        draws = self._draw(tf.reduce_prod(shape, keepdims=True), seed)
        return tf.reshape(draws, tf.concat([shape, tf.shape(draws)[1:]], 0))

    @_built
    def prob(self, value: Any) -> Tensor:
        """The density, or the probability, at `value`."""
        return tf.exp(self.log_prob(value))

    @_built
    def kl_divergence(self, other: "_Distribution") -> Tensor:
        """KL(self || other), for a distribution of the same kind."""
        if self._divergence.__qualname__ != other._divergence.__qualname__:
            raise NotImplementedError("kl_divergence takes two distributions of one kind")
        return self._divergence(other)


def kl_divergence(distribution_a: Any, distribution_b: Any, name: str | None = None) -> Tensor:
    """KL(a || b), for two distributions of one kind."""
    return distribution_a.kl_divergence(distribution_b, name=name)


class Normal(_Distribution):
    """The normal distribution with mean `loc` and standard deviation `scale`, which broadcast."""

    def __init__(self, loc: Any, scale: Any, *, name: str = "Normal") -> None:
        with self._building(loc, scale):
            self.loc, self.scale = map(tf.identity, pair(loc, scale))
        self.name, self.dtype = name, self.loc.dtype

    def _draw(self, count: Tensor, seed: int | None) -> Tensor:
        shape = tf.concat([count, tf.shape(self.mean())], 0)
        return tf.random.normal(shape, dtype=self.dtype, seed=seed) * self.scale + self.loc

    @_built
    def log_prob(self, value: Any) -> Tensor:
        """The logarithm of the density at `value`."""
        z = (value - self.loc) / self.scale
        return -0.5 * tf.square(z) - (_LOG_ROOT_TWO_PI + tf.math.log(self.scale))

    @_built
    def cdf(self, value: Any) -> Tensor:
        """The chance of a draw below `value`."""
        return 0.5 * tf.math.erfc((self.loc - value) / (self.scale * math.sqrt(2)))

    @_built
    def entropy(self) -> Tensor:
        """The entropy, in nats."""
        return 0.5 + _LOG_ROOT_TWO_PI + tf.math.log(self.stddev())

    @_built
    def mean(self) -> Tensor:
        """The mean, which is also the mode."""
        return self.loc * tf.ones_like(self.scale)

    mode = mean

    @_built
    def stddev(self) -> Tensor:
        """The standard deviation."""
        return self.scale * tf.ones_like(self.loc)

    @_built
    def variance(self) -> Tensor:
        """The variance."""
        return tf.square(self.stddev())

    def _divergence(self, other: "Normal") -> Tensor:
        ratio = tf.square(self.scale / other.scale)
        gap = tf.square((self.loc - other.loc) / other.scale)
        return 0.5 * (gap + ratio - 1 - tf.math.log(ratio))


class _Discrete(_Distribution):
    _to_probs: Callable[[Tensor], Tensor]
    _to_logits: Callable[[Tensor], Tensor]

    def __init__(
        self, logits: Any = None, probs: Any = None, dtype: Any = tf.int32, *, name: Any = None
    ) -> None:
        if (logits is None) == (probs is None):
            raise ValueError("Must pass probs or logits, but not both.")
        with self._building(logits, probs):
            given = tf.convert_to_tensor(probs if logits is None else logits)
            self.logits = self._to_logits(given) if logits is None else given
            self.probs = given if logits is None else self._to_probs(given)
        self.name, self.dtype = name or type(self).__name__, tf.as_dtype(dtype)


class Bernoulli(_Discrete):
    """A draw of 1 or 0, from the `logits` or the `probs` of a 1."""

    _to_probs = staticmethod(tf.sigmoid)
    _to_logits = staticmethod(lambda probs: tf.math.log(probs) - tf.math.log1p(-probs))

    def _draw(self, count: Tensor, seed: int | None) -> Tensor:
        shape = tf.concat([count, tf.shape(self.probs)], 0)
        uniform = tf.random.uniform(shape, dtype=self.probs.dtype, seed=seed)
        return tf.cast(uniform < self.probs, self.dtype)

    @_built
    def log_prob(self, value: Any) -> Tensor:
        """The logarithm of the chance of `value`."""
        value = tf.cast(value, self.logits.dtype)
        return -tf.nn.sigmoid_cross_entropy_with_logits(
            value * tf.ones_like(self.logits), self.logits * tf.ones_like(value)
        )

    @_built
    def entropy(self) -> Tensor:
        """The entropy, in nats."""
        return -self.log_prob(self.probs)

    @_built
    def mean(self) -> Tensor:
        """The chance of a 1."""
        return tf.identity(self.probs)

    @_built
    def mode(self) -> Tensor:
        """The likelier of 0 and 1."""
        return tf.cast(self.probs > 0.5, self.dtype)

    def _divergence(self, other: "Bernoulli") -> Tensor:
        return self.log_prob(self.probs) - other.log_prob(self.probs)


class Categorical(_Discrete):
    """A draw of one class, from `logits` or `probs` of shape (..., classes)."""

    _to_probs = staticmethod(tf.nn.softmax)
    _to_logits = staticmethod(tf.math.log)

    def _draw(self, count: Tensor, seed: int | None) -> Tensor:
        shape = tf.shape(self.logits)
        draws = tf.random.categorical(tf.reshape(self.logits, [-1, shape[-1]]), count[0], seed=seed)
        draws = tf.reshape(tf.transpose(draws), tf.concat([count, shape[:-1]], 0))
        return tf.cast(draws, self.dtype)

    def _expected(self, weights: Tensor) -> Tensor:
        """The weighted sum of the log-probabilities. An impossible class of no weight adds 0."""
        logs = tf.nn.log_softmax(self.logits)
        return tf.reduce_sum(weights * tf.where(weights > 0, logs, tf.zeros_like(logs)), -1)

    @_built
    def log_prob(self, value: Any) -> Tensor:
        """The logarithm of the chance of the class `value`."""
        classes = tf.shape(self.logits)[-1]
        return self._expected(tf.one_hot(tf.cast(value, tf.int32), classes, dtype=self.probs.dtype))

    @_built
    def entropy(self) -> Tensor:
        """The entropy, in nats."""
        return -self._expected(self.probs)

    @_built
    def mode(self) -> Tensor:
        """The likeliest class."""
        return tf.cast(tf.argmax(self.logits, -1), self.dtype)

    def _divergence(self, other: "Categorical") -> Tensor:
        return self._expected(self.probs) - other._expected(self.probs)
