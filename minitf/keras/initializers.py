"""`keras.initializers`: recipes for a weight's first value, which layers also take by name.

A random one settles on its seed when it is made, as in Keras 3, and so gives the same values
whenever it is called. Those of `tf.random_normal_initializer` and of 1.x draw anew on each call.
"""

from typing import Any

from ..base.dtypes import DType
from ..core.context import outermost_graph
from ..core.tensor import Tensor
from ..ops.random.seeds import keras_seed
from ..v2 import initializers as _shared
from ..v2.initializers import Constant as Constant
from ..v2.initializers import Identity as Identity
from ..v2.initializers import Initializer as Initializer
from ..v2.initializers import Ones as Ones
from ..v2.initializers import Zeros as Zeros
from . import config, random
from .serialization import getter, subclasses
from .serialization import serialize as serialize


class _Seeded(_shared.Random):
    _chosen_seed: Any = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.seed, dict):
            self.seed = random.SeedGenerator.from_config(self.seed["config"])
        self._take_seed()

    def _take_seed(self) -> None:
        is_free = self.seed is None and outermost_graph() is None
        self._chosen_seed = keras_seed() if is_free else self.seed

    def __call__(self, shape: Any, dtype: Any = None, partition_info: Any = None) -> Tensor:
        """Values of this shape and dtype."""
        return super().__call__(shape, dtype or self.dtype or config.floatx())

    def _draw(self, distribution: str, shape: _shared.Sizes, *bounds: Any, dtype: DType) -> Tensor:
        if self._chosen_seed is None or not dtype.is_floating:
            return super()._draw(distribution, shape, *bounds, dtype=dtype)
        return getattr(random, distribution)(shape, *bounds, dtype=dtype, seed=self._chosen_seed)


def reseed(initializer: Any) -> Any:
    """Have a copy of an initializer settle on a seed of its own, unless it was given one."""
    if isinstance(initializer, _Seeded):
        initializer._take_seed()
    return initializer


class RandomUniform(_Seeded, _shared.RandomUniform):
    """Values spread evenly between `minval` and `maxval`."""


class RandomNormal(_Seeded, _shared.RandomNormal):
    """Values from a normal distribution."""


class TruncatedNormal(_Seeded, _shared.TruncatedNormal):
    """Normal values that all lie within two standard deviations of the mean."""


class Orthogonal(_Seeded, _shared.Orthogonal):
    """A random rotation times `gain`: the usual start for a recurrent kernel."""


class VarianceScaling(_Seeded, _shared.VarianceScaling):
    """Values whose variance is `scale` over the number of inputs or outputs, as `mode` says."""


class GlorotUniform(VarianceScaling, _shared.GlorotUniform):
    """Uniform values of variance 2 / (inputs + outputs): the default for a kernel."""


class GlorotNormal(VarianceScaling, _shared.GlorotNormal):
    """Truncated normal values of variance 2 / (inputs + outputs)."""


class HeUniform(VarianceScaling, _shared.HeUniform):
    """Uniform values of variance 2 / inputs, which suits ReLU."""


class HeNormal(VarianceScaling, _shared.HeNormal):
    """Truncated normal values of variance 2 / inputs, which suits ReLU."""


class LecunUniform(VarianceScaling, _shared.LecunUniform):
    """Uniform values of variance 1 / inputs."""


class LecunNormal(VarianceScaling, _shared.LecunNormal):
    """Truncated normal values of variance 1 / inputs, which suits SELU."""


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

get = deserialize = getter(subclasses(globals(), Initializer), "initializer")
