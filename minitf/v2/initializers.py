"""Initializers: recipes for a variable's first value, given its shape.

The scaled ones keep a signal's variance about the same from one layer to the next, by shrinking
the weights as the number of inputs (the fan-in) or outputs (the fan-out) grows.
"""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from ..base import dtypes
from ..base.dtypes import DType
from ..base.shapes import TensorShape
from ..core.context import outermost_graph
from ..core.convert import static_now
from ..core.tensor import Tensor
from ..ops import creation
from ..ops.arithmetic import sign
from ..ops.linalg.decompositions import qr
from ..ops.logic import cast
from ..ops.shape import reshape, transpose
from . import random

Sizes = tuple[int, ...]
TRUNCATED_STDDEV = 0.87962566103423978  # of a unit normal that is cut off at -2 and 2


@dataclasses.dataclass(eq=False)
class Initializer:
    """Called with a shape and a dtype, it gives a variable's first value. Subclass `__call__`."""

    dtype: Any = dataclasses.field(default=None, kw_only=True)

    def __call__(self, shape: Any, dtype: Any = None, partition_info: Any = None) -> Tensor:
        """Values of this shape and dtype."""
        sizes = TensorShape(static_now(shape, "a variable's shape")).as_list()
        return self.make(tuple(sizes), dtypes.as_dtype(dtype or self.dtype or dtypes.float32))

    def make(self, shape: Sizes, dtype: DType) -> Tensor:
        """What a call gives, once its arguments are checked."""
        raise NotImplementedError(f"{type(self).__name__} must define __call__(shape, dtype)")

    def get_config(self) -> dict[str, Any]:
        """The constructor's arguments."""
        settings = [field for field in dataclasses.fields(self) if not field.kw_only]
        config = {field.name: getattr(self, field.name) for field in settings}
        return {key: x for key, x in config.items() if x is not None or key == "seed"}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        """The initializer that `get_config` described."""
        return cls(**{key: value for key, value in config.items() if value is not None})


class Random(Initializer):
    """With a seed, every call gives the same values. In a session's graph, the op is seeded."""

    seed: Any

    def __post_init__(self) -> None:
        """Check the arguments."""

    def _draw(self, distribution: str, shape: Sizes, *bounds: Any, dtype: DType) -> Tensor:
        if self.seed is None or outermost_graph() is not None:
            return getattr(random, distribution)(shape, *bounds, dtype=dtype, seed=self.seed)
        draw = getattr(random, f"stateless_{distribution}")
        return draw(shape, [self.seed, 0], *bounds, dtype=dtype)


class Zeros(Initializer):
    """All zeros: the default for a bias.

    >>> tf.zeros_initializer()([2]).numpy().tolist()
    [0.0, 0.0]
    """

    def make(self, shape: Sizes, dtype: DType) -> Tensor:
        return creation.zeros(shape, dtype)


class Ones(Initializer):
    """All ones."""

    def make(self, shape: Sizes, dtype: DType) -> Tensor:
        return creation.ones(shape, dtype)


@dataclasses.dataclass(eq=False)
class Constant(Initializer):
    """One `value` everywhere, or an array of the variable's shape."""

    value: Any = 0.0

    def make(self, shape: Sizes, dtype: DType) -> Tensor:
        value = np.asarray(self.value, dtype.numpy)
        if value.ndim and value.shape == shape[-value.ndim :]:
            value = np.broadcast_to(value, shape)
        return creation.constant(value, dtype, shape)


@dataclasses.dataclass(eq=False)
class Identity(Initializer):
    """A matrix with `gain` on its diagonal and zeros elsewhere."""

    gain: float = 1.0

    def make(self, shape: Sizes, dtype: DType) -> Tensor:
        if len(shape) != 2:
            raise ValueError(f"Identity initializes matrices, not a shape of {shape}")
        return creation.constant(self.gain * np.eye(shape[0], shape[1]), dtype)


@dataclasses.dataclass(eq=False)
class RandomUniform(Random):
    """Values spread evenly between `minval` and `maxval`."""

    minval: Any = -0.05
    maxval: Any = 0.05
    seed: int | None = None

    def make(self, shape: Sizes, dtype: DType) -> Tensor:
        return self._draw("uniform", shape, self.minval, self.maxval, dtype=dtype)


@dataclasses.dataclass(eq=False)
class RandomNormal(Random):
    """Values from a normal distribution.

    >>> tuple(tf.random_normal_initializer(stddev=0.1)([2, 3]).shape)
    (2, 3)
    """

    mean: float = 0.0
    stddev: float = 0.05
    seed: int | None = None

    def make(self, shape: Sizes, dtype: DType) -> Tensor:
        return self._draw("normal", shape, self.mean, self.stddev, dtype=dtype)


class TruncatedNormal(RandomNormal):
    """Normal values that all lie within two standard deviations of the mean."""

    def make(self, shape: Sizes, dtype: DType) -> Tensor:
        return self._draw("truncated_normal", shape, self.mean, self.stddev, dtype=dtype)


def fans(shape: Sequence[int]) -> tuple[int, int]:
    """How many inputs each output has, and the reverse. Leading axes are a filter's window."""
    if len(shape) < 2:
        return math.prod(shape), math.prod(shape)
    window = math.prod(shape[:-2])
    return shape[-2] * window, shape[-1] * window


@dataclasses.dataclass(eq=False)
class VarianceScaling(Random):
    """Values whose variance is `scale` divided by the fan that `mode` names."""

    scale: float = 1.0
    mode: str = "fan_in"
    distribution: str = "truncated_normal"
    seed: int | None = None
    input_axes: Sequence[int] | None = None  # if not as in a dense or convolution kernel
    output_axes: Sequence[int] | None = None

    def __post_init__(self) -> None:
        self.mode, self.distribution = self.mode.lower(), self.distribution.lower()
        if self.scale <= 0:
            raise ValueError(f"scale must be positive, not {self.scale}")
        if self.mode not in ("fan_in", "fan_out", "fan_avg"):
            raise ValueError(f"mode must be fan_in, fan_out or fan_avg, not {self.mode!r}")
        if self.distribution not in ("uniform", "normal", "truncated_normal", "untruncated_normal"):
            raise ValueError(f"There is no distribution called {self.distribution!r}")

    def make(self, shape: Sizes, dtype: DType) -> Tensor:
        fan_in, fan_out = fans(shape)
        if self.input_axes is not None and self.output_axes is not None:
            fan_in = math.prod(shape[axis] for axis in self.input_axes)
            fan_out = math.prod(shape[axis] for axis in self.output_axes)
        fan = {"fan_in": fan_in, "fan_out": fan_out}.get(self.mode, (fan_in + fan_out) / 2)
        stddev = math.sqrt(self.scale / max(fan, 1))
        if self.distribution == "uniform":
            limit = math.sqrt(3) * stddev
            return self._draw("uniform", shape, -limit, limit, dtype=dtype)
        if self.distribution == "untruncated_normal":
            return self._draw("normal", shape, 0.0, stddev, dtype=dtype)
        stddev /= TRUNCATED_STDDEV
        return self._draw("truncated_normal", shape, 0.0, stddev, dtype=dtype)


class _Preset(VarianceScaling):
    """The scaling that one paper proposed."""

    preset: tuple[float, str, str]

    def __init__(
        self,
        seed: int | None = None,
        dtype: Any = None,
        *,
        input_axes: Sequence[int] | None = None,
        output_axes: Sequence[int] | None = None,
    ) -> None:
        super().__init__(*self.preset, seed, input_axes, output_axes, dtype=dtype)

    def get_config(self) -> dict[str, Any]:
        """The constructor's arguments."""
        fixed = "scale", "mode", "distribution"
        return {key: value for key, value in super().get_config().items() if key not in fixed}


class GlorotUniform(_Preset):
    """Uniform values of variance 2 / (inputs + outputs)."""

    preset = 1.0, "fan_avg", "uniform"


class GlorotNormal(_Preset):
    """Truncated normal values of variance 2 / (inputs + outputs)."""

    preset = 1.0, "fan_avg", "truncated_normal"


class HeUniform(_Preset):
    """Uniform values of variance 2 / inputs."""

    preset = 2.0, "fan_in", "uniform"


class HeNormal(_Preset):
    """Truncated normal values of variance 2 / inputs."""

    preset = 2.0, "fan_in", "truncated_normal"


class LecunUniform(_Preset):
    """Uniform values of variance 1 / inputs."""

    preset = 1.0, "fan_in", "uniform"


class LecunNormal(_Preset):
    """Truncated normal values of variance 1 / inputs."""

    preset = 1.0, "fan_in", "truncated_normal"


@dataclasses.dataclass(eq=False)
class Orthogonal(Random):
    """A random rotation, which neither grows nor shrinks a state that it multiplies many times."""

    gain: float = 1.0
    seed: int | None = None

    def make(self, shape: Sizes, dtype: DType) -> Tensor:
        if len(shape) < 2:
            raise ValueError(f"Orthogonal needs two or more axes, not a shape of {shape}")
        rows, columns = math.prod(shape[:-1]), shape[-1]
        drawn = dtype if dtype.has_kernels else dtypes.float32
        q, r = qr(self._draw("normal", (max(rows, columns), min(rows, columns)), dtype=drawn))
        diagonal = reshape(r, [-1])[:: min(rows, columns) + 1]
        q = q * sign(diagonal)  # QR's own choice of signs would favour some directions
        return cast(reshape(transpose(q) if rows < columns else q, shape) * self.gain, dtype)


zeros_initializer, ones_initializer, constant_initializer = Zeros, Ones, Constant
random_normal_initializer, random_uniform_initializer = RandomNormal, RandomUniform
