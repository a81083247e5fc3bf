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


def _in_graph(kind: type) -> Any:
    return type(kind.__name__, (_InGraph, kind), {"__module__": kind.__module__})


glorot_normal, glorot_uniform = map(_in_graph, (shared.GlorotNormal, shared.GlorotUniform))
he_normal, he_uniform = map(_in_graph, (shared.HeNormal, shared.HeUniform))
lecun_normal, lecun_uniform = map(_in_graph, (shared.LecunNormal, shared.LecunUniform))
identity, orthogonal = map(_in_graph, (shared.Identity, shared.Orthogonal))
variance_scaling = _in_graph(shared.VarianceScaling)


class zeros(_InGraph, shared.Zeros):
    def __init__(self, dtype: Any = None) -> None:
        super().__init__(dtype=dtype)


class ones(_InGraph, shared.Ones):
    def __init__(self, dtype: Any = None) -> None:
        super().__init__(dtype=dtype)


class constant(_InGraph, shared.Constant):
    def __init__(self, value: Any = 0, dtype: Any = None, verify_shape: bool = False) -> None:
        super().__init__(value, dtype=dtype)
        self.verify_shape = verify_shape

    def make(self, shape: Any, dtype: Any) -> Any:
        return constant_tensor(self.value, dtype, shape, verify_shape=self.verify_shape)


class random_uniform(_InGraph, shared.RandomUniform):
    def __init__(
        self, minval: Any = 0, maxval: Any = None, seed: int | None = None, dtype: Any = None
    ) -> None:
        super().__init__(minval, maxval, seed, dtype=dtype)


class random_normal(_InGraph, shared.RandomNormal):
    def __init__(
        self, mean: float = 0.0, stddev: float = 1.0, seed: int | None = None, dtype: Any = None
    ) -> None:
        super().__init__(mean, stddev, seed, dtype=dtype)


class truncated_normal(random_normal, shared.TruncatedNormal):
    pass


class uniform_unit_scaling(_InGraph, shared.VarianceScaling):
    def __init__(self, factor: float = 1.0, seed: int | None = None, dtype: Any = None) -> None:
        super().__init__(factor**2, "fan_in", "uniform", seed, dtype=dtype)
