"""Layers that disturb their input while training, and otherwise leave it alone."""

import functools
import zlib
from collections.abc import Callable
from typing import Any

import minitf as tf

from ...core.tensor import Tensor
from ...ops.random import distributions
from ...ops.random.seeds import Stream
from ..calling import InputSpec, in_train_phase
from ..random import SeedGenerator, stream_of
from .activation import Elementwise
from .builtin import Builtin


class Random(Builtin):
    """A layer with a seed generator of its own, which a checkpoint saves along with it."""

    seed: int | None = None
    _strength = ""  # the argument, if any, that turns it off by being 0
    _is_seeded_first = False  # before its initializers

    def _keep(self, arguments: dict[str, Any]) -> None:
        vars(self).update({k: v for k, v in arguments.items() if k not in self._stored_as})
        self._seeding(functools.partial(super()._keep, arguments))

    def _reseed(self) -> None:
        self._seeding(super()._reseed)

    def _seeding(self, seed_initializers: Callable[[], None]) -> None:
        steps = self._take_seed, seed_initializers
        for step in steps if self._is_seeded_first else reversed(steps):
            step()

    def _take_seed(self) -> None:
        """In Keras a layer that is turned off takes none, which decides what later layers get."""
        strength, seed = getattr(self, self._strength, 1), self.seed
        if seed is None and not tf.is_tensor(strength) and not strength:
            seed = zlib.crc32(self.name.encode())
        self.generator = SeedGenerator(seed)

    @property
    def seed_generator(self) -> SeedGenerator:
        """For a subclass to pass to `keras.random`."""
        return self.generator

    @property
    def stream(self) -> Stream:
        """Where its random ops get their states."""
        return stream_of(self.generator)

    def _dropout_of(self, x: Tensor, rate: Any, noise_shape: Any = None) -> Tensor:
        return distributions.dropout(self.stream, x, rate, noise_shape)

    def _normal_like(self, x: Tensor, mean: float, stddev: float) -> Tensor:
        return distributions.normal(
            distributions.NORMAL, self.stream, tf.shape(x), mean, stddev, x.dtype
        )


class Noise(Random, Elementwise):
    def disturb(self, x: Tensor) -> Tensor:
        """What the layer gives in training."""
        raise NotImplementedError

    def call(self, inputs: Tensor, training: Any = None) -> Tensor:
        return in_train_phase(lambda: self.disturb(inputs), inputs, training)


def check_rate(rate: Any, what: str) -> None:
    if not tf.is_tensor(rate) and not 0 <= rate < 1:
        raise ValueError(f"{what} must be at least 0 and less than 1, not {rate!r}")


class Dropout(Noise):
    """In training, zeroes each value with chance `rate`, and scales up the rest to keep the mean.

    An axis of size 1 in `noise_shape` is dropped or kept as a whole.

    >>> layer = tf.keras.layers.Dropout(0.5, seed=1)
    >>> np.unique(layer(np.ones((2, 8)), training=True)).tolist()
    [0.0, 2.0]
    >>> np.unique(layer(np.ones((2, 8)))).tolist()
    [1.0]
    """

    rate: float
    noise_shape: Any = None
    _strength = "rate"

    def setup(self) -> None:
        check_rate(self.rate, f"{type(self).__name__}: rate")

    def disturb(self, x: Tensor) -> Tensor:
        return self._dropout_of(x, self.rate, self.noise_shape)


class SpatialDropout1D(Dropout):
    """Dropout of whole channels of (batch, steps, channels)."""

    rate: float
    seed: int | None = None
    _rank, _last_by_position = 1, "seed"

    def setup(self) -> None:
        super().setup()
        self.input_spec, across = InputSpec(ndim=self._rank + 2), (1,) * self._rank
        is_first = getattr(self, "data_format", None) == "channels_first"
        self.noise_shape = (None, None, *across) if is_first else (None, *across, None)

    def get_config(self) -> dict[str, Any]:
        settings = super().get_config()
        return {k: v for k, v in settings.items() if k not in ("noise_shape", "trainable")}


class SpatialDropout2D(SpatialDropout1D):
    """Dropout of whole channels of (batch, height, width, channels)."""

    rate: float
    data_format: str | None = None
    _rank = 2


class SpatialDropout3D(SpatialDropout2D):
    """Dropout of whole channels of (batch, depth, height, width, channels)."""

    _rank = 3


class GaussianNoise(Noise):
    """In training, adds normal noise of this standard deviation."""

    stddev: float
    _strength = "stddev"

    def disturb(self, x: Tensor) -> Tensor:
        return x + self._normal_like(x, 0.0, self.stddev)


class GaussianDropout(Noise):
    """In training, multiplies by normal noise with the mean and variance of dropout at `rate`."""

    rate: float
    _strength = "rate"

    def setup(self) -> None:
        check_rate(self.rate, "GaussianDropout: rate")

    def disturb(self, x: Tensor) -> Tensor:
        stddev = (self.rate / (1 - self.rate)) ** 0.5
        return x * self._normal_like(x, 1.0, stddev)


class AlphaDropout(Dropout):
    """Dropout for SELU networks: it keeps their mean of 0 and variance of 1."""

    def disturb(self, x: Tensor) -> Tensor:
        floor = -1.7580993408473766  # SELU's lowest value
        kept = super().disturb(tf.ones_like(x)) > 0
        scale = ((1 - self.rate) * (1 + self.rate * floor**2)) ** -0.5
        return scale * (tf.where(kept, x, floor) - floor * self.rate)
