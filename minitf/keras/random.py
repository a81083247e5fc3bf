"""`keras.random`: random values from a seed, or from a `SeedGenerator` that moves on with each use.

With an integer `seed`, every call gives the same values. With none, a shared generator is used.
"""

import operator
from typing import Any, Self

import numpy as np

import minitf as tf

from ..core.apply import graph_of
from ..core.context import context, outermost_graph
from ..core.tensor import Tensor
from ..core.variable import Variable
from ..ops.joining import size_along
from ..ops.random import distributions, stateless
from ..ops.random.seeds import Stream, keras_seed, seeded, seeding
from ..v2.module import Trackable
from .config import floatx

SEED_MODULUS = 2**31 - 2  # Keras folds seeds into 32 bits with this


class SeedGenerator(Trackable):
    """Passed as a `seed`, it gives other values on each call, and the same ones on each run."""

    def __init__(self, seed: int | None = None, name: str | None = None) -> None:
        self.seed, self.name = seed, name or "seed_generator"
        first = keras_seed() if seed is None else _folded(seed)
        # The two seeds of a stateless op, and the key that such an op scrambles them with.
        state = np.array([first, 0, stateless.SCRAMBLING_KEY], np.int64)
        with context.using(graph=None, tapes=()):
            self.state = Variable.hidden(state, "seed_generator_state")

    def _advance(self) -> Tensor:
        before = self.state.read_value()
        self.state.assign_add(_ONE_DRAW)
        return before

    def skip(self, count: int) -> None:
        """Move on as if it had been used `count` times."""
        self.state.assign_add(_ONE_DRAW * count)

    def next(self) -> Tensor:
        """A pair of integers that it has not given before, to seed a stateless op with."""
        return self._advance()[:2]

    def _stream(self, kind: Any, shape: Any, per_value: float) -> Tensor:
        if context.graph is None and graph_of([shape]):
            raise ValueError("keras.random cannot take a symbolic shape: call it inside a layer")
        before = self._advance()
        scrambled = distributions.full_integers(lambda *_: before, [2], tf.int64)
        return tf.concat([_FIRST_BLOCK, tf.reverse(scrambled, [0])], 0)

    def get_config(self) -> dict[str, Any]:
        """The constructor's arguments."""
        return {"seed": self.seed, "name": self.name}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        """A generator that starts where this one did."""
        return cls(**config)


with context.using(graph=None):
    _ONE_DRAW, _FIRST_BLOCK = tf.constant([0, 1, 0], tf.int64), tf.constant([0], tf.int64)


class _Shared(SeedGenerator):
    """It jumps where the others count, so that its seeds are no layer's."""

    latest: Any = None

    def __init__(self) -> None:
        super().__init__()
        self.seeding = seeding()

    def _advance(self) -> Tensor:
        before = self.state.read_value()
        self.state.assign(tf.concat([(before[:2] + 1) * 5387 % 933199, before[2:]], 0))
        return before


def _folded(seed: Any) -> int:
    try:
        return operator.index(seed) % SEED_MODULUS
    except TypeError:
        raise ValueError(f"A seed is an integer or a SeedGenerator, not {seed!r:.60}") from None


def stream_of(seed: Any) -> Stream:
    """Where a draw with this `seed` argument gets its state."""
    if outermost_graph() is not None:  # a session's random ops follow its graph's seed
        return seeded(getattr(seed, "seed", seed))
    if seed is None:
        if _Shared.latest is None or _Shared.latest.seeding is not seeding():
            _Shared.latest = _Shared()
        seed = _Shared.latest
    if isinstance(seed, SeedGenerator):
        return seed._stream
    return stateless._stream([_folded(seed), 0])


def normal(
    shape: Any, mean: Any = 0.0, stddev: Any = 1.0, dtype: Any = None, seed: Any = None
) -> Tensor:
    """Values from a normal distribution."""
    kind = distributions.NORMAL
    return distributions.normal(kind, stream_of(seed), shape, mean, stddev, dtype or floatx())


def truncated_normal(
    shape: Any, mean: Any = 0.0, stddev: Any = 1.0, dtype: Any = None, seed: Any = None
) -> Tensor:
    """Normal values that all lie within two standard deviations of the mean."""
    kind = distributions.TRUNCATED_NORMAL
    return distributions.normal(kind, stream_of(seed), shape, mean, stddev, dtype or floatx())


def uniform(
    shape: Any, minval: Any = 0.0, maxval: Any = 1.0, dtype: Any = None, seed: Any = None
) -> Tensor:
    """Floats spread evenly from `minval` up to, but not including, `maxval`."""
    dtype = tf.as_dtype(dtype or floatx())
    if not dtype.is_floating:
        raise ValueError(f"uniform gives floats, not {dtype.name}: randint gives integers")
    low, high = (tf.cast(x, dtype) if tf.is_tensor(x) else x for x in (minval, maxval))
    return distributions.uniform(stream_of(seed), shape, low, high, dtype)


def randint(shape: Any, minval: Any, maxval: Any, dtype: Any = "int32", seed: Any = None) -> Tensor:
    """Integers spread evenly from `minval` up to, but not including, `maxval`."""
    dtype = tf.as_dtype(dtype)
    if not dtype.is_integer:
        raise ValueError(f"randint gives integers, not {dtype.name}: uniform gives floats")
    drawn = dtype if dtype is tf.int32 else tf.int64
    return tf.cast(distributions.uniform(stream_of(seed), shape, minval, maxval, drawn), dtype)


def categorical(logits: Any, num_samples: Any, dtype: Any = "int32", seed: Any = None) -> Tensor:
    """For logits of (rows, classes), class numbers of (rows, num_samples)."""
    return tf.cast(distributions.categorical(stream_of(seed), logits, num_samples, None), dtype)


def dropout(inputs: Any, rate: Any, noise_shape: Any = None, seed: Any = None) -> Tensor:
    """Zero each value with probability `rate`, and scale the rest so that the mean stays."""
    if not tf.is_tensor(rate) and rate in (0, 1):
        return tf.zeros_like(inputs) if rate else inputs
    return distributions.dropout(stream_of(seed), inputs, rate, noise_shape)


def shuffle(x: Any, axis: int = 0, seed: Any = None) -> Tensor:
    """The slices of `x` along an axis, in a random order."""
    x = tf.convert_to_tensor(x)
    keys = uniform([size_along(x, axis)], dtype="float32", seed=seed)
    return tf.gather(x, tf.argsort(keys), axis=axis)


def gamma(shape: Any, alpha: Any, dtype: Any = None, seed: Any = None) -> Tensor:
    """Values from a gamma distribution. `alpha` broadcasts to the shape."""
    return distributions.gamma(stream_of(seed), shape, alpha, None, dtype or floatx())


def beta(shape: Any, alpha: Any, beta: Any, dtype: Any = None, seed: Any = None) -> Tensor:
    """Values between 0 and 1, from a beta distribution. Its parameters broadcast to the shape."""
    dtype = dtype or floatx()
    pair = tf.stack([tf.broadcast_to(tf.cast(x, dtype), shape) for x in (alpha, beta)])
    first, second = tf.unstack(gamma(tf.shape(pair), pair, dtype, seed), 2)
    return first / (first + second)


def binomial(
    shape: Any, counts: Any, probabilities: Any, dtype: Any = None, seed: Any = None
) -> Tensor:
    """How many of `counts` trials succeed. The parameters broadcast to the shape."""
    return distributions.with_parameters(
        distributions.BINOMIAL, stream_of(seed), shape, dtype or floatx(), counts, probabilities
    )
