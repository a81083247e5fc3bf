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
from ..compiler.ir import Op
from ..core.apply import apply
from ..core.context import executing_eagerly
from ..core.convert import static_now
from ..core.tensor import Tensor
from ..ops import creation
from ..ops.shape import reshape
from . import random

Sizes = tuple[int, ...]
TRUNCATED_STDDEV = 0.87962566103423978  # of a unit normal that is cut off at -2 and 2


@dataclasses.dataclass(eq=False)
class Initializer:
    """A subclass of the user's own overrides `__call__`."""

    dtype: Any = dataclasses.field(default=None, kw_only=True)

    def __call__(self, shape: Any, dtype: Any = None, partition_info: Any = None) -> Tensor:
        sizes = TensorShape(static_now(shape, "a variable's shape")).as_list()
        return self.make(tuple(sizes), dtypes.as_dtype(dtype or self.dtype or dtypes.float32))

    def make(self, shape: Sizes, dtype: DType) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} must define __call__(shape, dtype)")

    def get_config(self) -> dict[str, Any]:
        settings = [field for field in dataclasses.fields(self) if not field.kw_only]
        return {field.name: getattr(self, field.name) for field in settings}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**{key: value for key, value in config.items() if value is not None})


def _draw(distribution: str, shape: Sizes, seed: int | None, *bounds: float, dtype: DType) -> Any:
    """With a seed, every call gives the same values. In a graph, it is the op that is seeded."""
    if seed is not None and executing_eagerly():
        return getattr(random, f"stateless_{distribution}")(shape, [seed, 0], *bounds, dtype=dtype)
    return getattr(random, distribution)(shape, *bounds, dtype=dtype, seed=seed)


class Zeros(Initializer):
    def make(self, shape: Sizes, dtype: DType) -> Tensor:
        return creation.zeros(shape, dtype)


class Ones(Initializer):
    def make(self, shape: Sizes, dtype: DType) -> Tensor:
        return creation.ones(shape, dtype)


@dataclasses.dataclass(eq=False)
class Constant(Initializer):
    value: Any = 0.0

    def make(self, shape: Sizes, dtype: DType) -> Tensor:
        value = np.asarray(self.value, dtype.numpy)
        if value.ndim and value.shape == shape[-value.ndim :]:
            value = np.broadcast_to(value, shape)
        return creation.constant(value, dtype, shape)


@dataclasses.dataclass(eq=False)
class Identity(Initializer):
    gain: float = 1.0

    def make(self, shape: Sizes, dtype: DType) -> Tensor:
        if len(shape) != 2:
            raise ValueError(f"Identity initializes matrices, not a shape of {shape}")
        return creation.constant(self.gain * np.eye(shape[0], shape[1]), dtype)


@dataclasses.dataclass(eq=False)
class RandomUniform(Initializer):
    minval: Any = -0.05
    maxval: Any = 0.05
    seed: int | None = None

    def make(self, shape: Sizes, dtype: DType) -> Tensor:
        return _draw("uniform", shape, self.seed, self.minval, self.maxval, dtype=dtype)


@dataclasses.dataclass(eq=False)
class RandomNormal(Initializer):
    mean: float = 0.0
    stddev: float = 0.05
    seed: int | None = None

    def make(self, shape: Sizes, dtype: DType) -> Tensor:
        return _draw("normal", shape, self.seed, self.mean, self.stddev, dtype=dtype)


class TruncatedNormal(RandomNormal):
    def make(self, shape: Sizes, dtype: DType) -> Tensor:
        return _draw("truncated_normal", shape, self.seed, self.mean, self.stddev, dtype=dtype)


def fans(shape: Sequence[int]) -> tuple[int, int]:
    """How many inputs each output has, and the reverse. Leading axes are a filter's window."""
    if len(shape) < 2:
        return math.prod(shape), math.prod(shape)
    window = math.prod(shape[:-2])
    return shape[-2] * window, shape[-1] * window


@dataclasses.dataclass(eq=False)
class VarianceScaling(Initializer):
    """Values whose variance is `scale` divided by the fan that `mode` names."""

    scale: float = 1.0
    mode: str = "fan_in"
    distribution: str = "truncated_normal"
    seed: int | None = None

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
        fan = {"fan_in": fan_in, "fan_out": fan_out}.get(self.mode, (fan_in + fan_out) / 2)
        stddev = math.sqrt(self.scale / max(fan, 1))
        if self.distribution == "uniform":
            limit = math.sqrt(3) * stddev
            return _draw("uniform", shape, self.seed, -limit, limit, dtype=dtype)
        if self.distribution == "untruncated_normal":
            return _draw("normal", shape, self.seed, 0.0, stddev, dtype=dtype)
        stddev /= TRUNCATED_STDDEV
        return _draw("truncated_normal", shape, self.seed, 0.0, stddev, dtype=dtype)


class _Preset(VarianceScaling):
    """The scaling that one paper proposed."""

    preset: tuple[float, str, str]

    def __init__(self, seed: int | None = None, dtype: Any = None) -> None:
        super().__init__(*self.preset, seed, dtype=dtype)

    def get_config(self) -> dict[str, Any]:
        return {"seed": self.seed}


class GlorotUniform(_Preset):
    preset = 1.0, "fan_avg", "uniform"


class GlorotNormal(_Preset):
    preset = 1.0, "fan_avg", "truncated_normal"


class HeUniform(_Preset):
    preset = 2.0, "fan_in", "uniform"


class HeNormal(_Preset):
    preset = 2.0, "fan_in", "truncated_normal"


class LecunUniform(_Preset):
    preset = 1.0, "fan_in", "uniform"


class LecunNormal(_Preset):
    preset = 1.0, "fan_in", "truncated_normal"


def _orthonormal(matrix: np.ndarray) -> np.ndarray:
    if matrix.shape[0] < matrix.shape[1]:
        return _orthonormal(matrix.T).T
    q, r = np.linalg.qr(matrix.astype(np.float64))
    return q * np.sign(np.diag(r))  # QR's own choice of signs would favour some directions


ORTHONORMALISE = Op("Orthonormalise", lambda matrix: matrix, _orthonormal)


@dataclasses.dataclass(eq=False)
class Orthogonal(Initializer):
    """A random rotation, which neither grows nor shrinks a state that it multiplies many times."""

    gain: float = 1.0
    seed: int | None = None

    def make(self, shape: Sizes, dtype: DType) -> Tensor:
        if len(shape) < 2:
            raise ValueError(f"Orthogonal needs two or more axes, not a shape of {shape}")
        noise = _draw("normal", (math.prod(shape[:-1]), shape[-1]), self.seed, dtype=dtype)
        return reshape(apply(ORTHONORMALISE, noise), shape) * self.gain


zeros = zero = Zeros
ones = one = Ones
constant = Constant
identity = IdentityInitializer = Identity
orthogonal = OrthogonalInitializer = Orthogonal
random_normal = normal = RandomNormal
random_uniform = uniform = RandomUniform
truncated_normal, variance_scaling = TruncatedNormal, VarianceScaling
glorot_normal, glorot_uniform = GlorotNormal, GlorotUniform
he_normal, he_uniform = HeNormal, HeUniform
lecun_normal, lecun_uniform = LecunNormal, LecunUniform
zeros_initializer, ones_initializer, constant_initializer = Zeros, Ones, Constant
random_normal_initializer, random_uniform_initializer = RandomNormal, RandomUniform
