"""`tf.initializers`: the shared initializers, with the defaults and argument order of 1.x."""

from typing import Any

from .. import initializers as shared
from .arrays import constant as constant_tensor

__all__ = [
    "constant",
    "glorot_normal",
    "glorot_uniform",
    "he_normal",
    "he_uniform",
    "identity",
    "lecun_normal",
    "lecun_uniform",
    "ones",
    "orthogonal",
    "random_normal",
    "random_uniform",
    "truncated_normal",
    "uniform_unit_scaling",
    "variance_scaling",
    "zeros",
]

glorot_normal, glorot_uniform = shared.GlorotNormal, shared.GlorotUniform
he_normal, he_uniform = shared.HeNormal, shared.HeUniform
lecun_normal, lecun_uniform = shared.LecunNormal, shared.LecunUniform
identity, orthogonal, variance_scaling = shared.Identity, shared.Orthogonal, shared.VarianceScaling


class zeros(shared.Zeros):
    def __init__(self, dtype: Any = None) -> None:
        super().__init__(dtype=dtype)


class ones(shared.Ones):
    def __init__(self, dtype: Any = None) -> None:
        super().__init__(dtype=dtype)


class constant(shared.Constant):
    def __init__(self, value: Any = 0, dtype: Any = None, verify_shape: bool = False) -> None:
        super().__init__(value, dtype=dtype)
        self.verify_shape = verify_shape

    def make(self, shape: Any, dtype: Any) -> Any:
        return constant_tensor(self.value, dtype, shape, verify_shape=self.verify_shape)


class random_uniform(shared.RandomUniform):
    def __init__(
        self, minval: Any = 0, maxval: Any = None, seed: int | None = None, dtype: Any = None
    ) -> None:
        super().__init__(minval, maxval, seed, dtype=dtype)


class random_normal(shared.RandomNormal):
    def __init__(
        self, mean: float = 0.0, stddev: float = 1.0, seed: int | None = None, dtype: Any = None
    ) -> None:
        super().__init__(mean, stddev, seed, dtype=dtype)


class truncated_normal(random_normal, shared.TruncatedNormal):
    pass


class uniform_unit_scaling(shared.VarianceScaling):
    def __init__(self, factor: float = 1.0, seed: int | None = None, dtype: Any = None) -> None:
        super().__init__(factor**2, "fan_in", "uniform", seed, dtype=dtype)
