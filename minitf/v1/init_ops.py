"""`tf.initializers`: the shared initializers, with the defaults and argument order of 1.x."""

from typing import Any

from ..core.context import context
from ..v2 import initializers as shared
from .arrays import constant as constant_tensor
from .graph import active_graph
from .node_counts import counted_initializer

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


class _InGraph(shared.Initializer):
    """When a program calls it, it makes a node, which draws anew for each initialization."""

    _home = staticmethod(active_graph)

    def __call__(self, shape: Any, dtype: Any = None, partition_info: Any = None) -> Any:
        with context.using(graph=context.graph or self._home()), counted_initializer(self, shape):
            return super().__call__(shape, dtype)


class glorot_normal(_InGraph, shared.GlorotNormal):
    """Truncated normal values of variance 2 / (fan_in + fan_out)."""


class glorot_uniform(_InGraph, shared.GlorotUniform):
    """Uniform values of variance 2 / (fan_in + fan_out): `get_variable`'s default."""


class he_normal(_InGraph, shared.HeNormal):
    """Truncated normal values of variance 2 / fan_in, which suits ReLU."""


class he_uniform(_InGraph, shared.HeUniform):
    """Uniform values of variance 2 / fan_in, which suits ReLU."""


class lecun_normal(_InGraph, shared.LecunNormal):
    """Truncated normal values of variance 1 / fan_in."""


class lecun_uniform(_InGraph, shared.LecunUniform):
    """Uniform values of variance 1 / fan_in."""


class identity(_InGraph, shared.Identity):
    """The identity matrix times `gain`."""


class orthogonal(_InGraph, shared.Orthogonal):
    """A random orthogonal matrix times `gain`."""


class variance_scaling(_InGraph, shared.VarianceScaling):
    """Random values of variance `scale` / n, where `mode` says which fan n is."""


class zeros(_InGraph, shared.Zeros):
    """All zeros."""

    def __init__(self, dtype: Any = None) -> None:
        super().__init__(dtype=dtype)


class ones(_InGraph, shared.Ones):
    """All ones."""

    def __init__(self, dtype: Any = None) -> None:
        super().__init__(dtype=dtype)


class constant(_InGraph, shared.Constant):
    """One value everywhere, or the given values in the variable's shape."""

    def __init__(self, value: Any = 0, dtype: Any = None, verify_shape: bool = False) -> None:
        super().__init__(value, dtype=dtype)
        self.verify_shape = verify_shape

    def make(self, shape: Any, dtype: Any) -> Any:
        """The values, as a tensor of this shape."""
        return constant_tensor(self.value, dtype, shape, verify_shape=self.verify_shape)


class random_uniform(_InGraph, shared.RandomUniform):
    """Values drawn evenly from [minval, maxval)."""

    def __init__(
        self, minval: Any = 0, maxval: Any = None, seed: int | None = None, dtype: Any = None
    ) -> None:
        super().__init__(minval, maxval, seed, dtype=dtype)


class random_normal(_InGraph, shared.RandomNormal):
    """Values drawn from a normal distribution."""

    def __init__(
        self, mean: float = 0.0, stddev: float = 1.0, seed: int | None = None, dtype: Any = None
    ) -> None:
        super().__init__(mean, stddev, seed, dtype=dtype)


class truncated_normal(random_normal, shared.TruncatedNormal):
    """Normal values, drawn again when more than two standard deviations from the mean."""


class uniform_unit_scaling(_InGraph, shared.VarianceScaling):
    """Uniform values of variance factor ** 2 / fan_in."""

    def __init__(self, factor: float = 1.0, seed: int | None = None, dtype: Any = None) -> None:
        super().__init__(factor**2, "fan_in", "uniform", seed, dtype=dtype)
