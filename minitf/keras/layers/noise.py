"""Layers that disturb their input while training, and otherwise leave it alone."""

from typing import Any

import minitf as tf

from ...core.context import outermost_graph
from ...core.tensor import Tensor
from ...core.variable import Variable
from ...ops.joining import size_along
from ...ops.random import distributions
from ...ops.random.seeds import Stream, first_state, get_seed, seeded
from ...v2.generator import Generator
from ..backend import in_train_phase
from ..calling import InputSpec, eagerly
from .activation import Elementwise
from .builtin import Builtin


class Random(Builtin):
    """A layer with a random generator of its own, which a checkpoint saves along with it."""

    seed: int | None = None

    def build(self, input_shape: Any) -> None:
        with eagerly():
            state = Variable.hidden(first_state(get_seed(self.seed)), "random_state")
        self.generator = Generator(state=state)

    @property
    def stream(self) -> Stream:
        """In a session's graph, random ops follow that graph's seed."""
        return seeded(self.seed) if outermost_graph() else self.generator._stream

    def dropout_of(self, x: Tensor, rate: Any, noise_shape: Any = None) -> Tensor:
        return distributions.dropout(self.stream, x, rate, noise_shape, None)

    def normal_like(self, x: Tensor, mean: float, stddev: float) -> Tensor:
        return distributions.normal(
            distributions.NORMAL, self.stream, tf.shape(x), mean, stddev, x.dtype
        )


class Noise(Random, Elementwise):
    def disturb(self, x: Tensor) -> Tensor:
        raise NotImplementedError

    def call(self, inputs: Tensor, training: Any = None) -> Tensor:
        return in_train_phase(lambda: self.disturb(inputs), inputs, training)


def check_rate(rate: Any, what: str) -> None:
    if not tf.is_tensor(rate) and not 0 <= rate < 1:
        raise ValueError(f"{what} must be at least 0 and less than 1, not {rate!r}")


class Dropout(Noise):
    rate: float
    noise_shape: Any = None

    def setup(self) -> None:
        check_rate(self.rate, f"{type(self).__name__}: rate")

    def disturb(self, x: Tensor) -> Tensor:
        shape = self.noise_shape and [
            size_along(x, axis) if size is None else size
            for axis, size in enumerate(self.noise_shape, -len(self.noise_shape))
        ]
        return self.dropout_of(x, self.rate, shape)


class SpatialDropout1D(Dropout):
    """Drops whole channels."""

    input_spec = InputSpec(ndim=3)

    def setup(self) -> None:
        super().setup()
        self.noise_shape = (None, 1, None)

    def get_config(self) -> dict[str, Any]:
        settings = super().get_config()
        return {k: v for k, v in settings.items() if k not in ("noise_shape", "trainable")}


class SpatialDropout2D(SpatialDropout1D):
    rate: float
    data_format: str | None = None
    input_spec = InputSpec(ndim=4)

    def setup(self) -> None:
        super().setup()
        is_last = self.data_format == "channels_last"
        self.noise_shape = (None, 1, 1, None) if is_last else (None, None, 1, 1)


class GaussianNoise(Noise):
    stddev: float

    def disturb(self, x: Tensor) -> Tensor:
        return x + self.normal_like(x, 0.0, self.stddev)


class GaussianDropout(Noise):
    rate: float

    def setup(self) -> None:
        check_rate(self.rate, "GaussianDropout: rate")

    def disturb(self, x: Tensor) -> Tensor:
        stddev = (self.rate / (1 - self.rate)) ** 0.5
        return x * self.normal_like(x, 1.0, stddev)


class AlphaDropout(Dropout):
    """Dropout for SELU networks: it keeps their mean of 0 and variance of 1."""

    def disturb(self, x: Tensor) -> Tensor:
        floor = -1.7580993408473766  # SELU's lowest value
        kept = super().disturb(tf.ones_like(x)) > 0
        scale = ((1 - self.rate) * (1 + self.rate * floor**2)) ** -0.5
        return scale * (tf.where(kept, x, floor) - floor * self.rate)
