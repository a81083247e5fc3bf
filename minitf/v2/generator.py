"""`tf.random.Generator`: a stream of random numbers whose state is an ordinary variable."""

from __future__ import annotations

import enum
from typing import Any

import numpy as np

from ..base import dtypes
from ..core.apply import apply
from ..core.context import init_scope
from ..core.convert import as_tensor, is_tensor, static
from ..core.tensor import Tensor
from ..core.variable import Variable
from ..kernels.random import BLOCKS_PER_VALUE
from ..ops.creation import zeros_like
from ..ops.joining import stack, unstack
from ..ops.random import distributions
from ..ops.random.seeds import ADVANCE, first_state
from ..ops.random.stateless import check_algorithm
from ..ops.shape import named
from .module import Trackable


class Algorithm(enum.Enum):
    """The random algorithms that TensorFlow names. minitf has Philox."""

    PHILOX = 1
    THREEFRY = 2
    AUTO_SELECT = 3


def create_rng_state(seed: Any, alg: Any = None) -> Tensor:
    """An integer is cut into 64-bit words, the lowest first. A short list gets zeros in front."""
    check_algorithm(alg)
    words = [seed >> 64 * n for n in range(3)] if isinstance(seed, int) else np.ravel(seed)[:3]
    padded = [0] * (3 - len(words)) + [int(word) % 2**64 for word in words]
    return as_tensor(np.array(padded, np.uint64).view(np.int64))


class Generator(Trackable):
    """A stream of random numbers of its own, which a checkpoint can save. See `from_seed`."""

    algorithm = Algorithm.PHILOX.value

    def __init__(
        self, copy_from: Generator | None = None, state: Any = None, alg: Any = None
    ) -> None:
        check_algorithm(alg)
        state = state if copy_from is None else copy_from.state.read_value()
        if not isinstance(state, Variable):
            state = Variable(_as_state(state), trainable=False, name="StateVar")
        self.state: Variable = state

    @classmethod
    def from_state(cls, state: Any, alg: Any) -> Generator:
        """A generator that starts from these three integers."""
        return cls(state=state, alg=alg)

    @classmethod
    def from_seed(cls, seed: Any, alg: Any = None) -> Generator:
        """A generator whose numbers are the same for the same integer seed."""
        return cls(state=create_rng_state(seed, alg))

    @classmethod
    def from_non_deterministic_state(cls, alg: Any = None) -> Generator:
        """A generator seeded by the operating system."""
        return cls(state=first_state(None), alg=alg)

    @classmethod
    def from_key_counter(cls, key: Any, counter: Any, alg: Any) -> Generator:
        """A generator with this key, and a counter of two integers."""
        return cls(state=[*counter, key], alg=alg)

    def reset(self, state: Any) -> None:
        """Go on from this state of three integers."""
        self.state.assign(_as_state(state))

    def reset_from_seed(self, seed: Any) -> None:
        """Start over, as `from_seed` would."""
        self.reset(create_rng_state(seed))

    def reset_from_key_counter(self, key: Any, counter: Any) -> None:
        """Start over, as `from_key_counter` would."""
        self.reset([*counter, key])

    @property
    def key(self) -> Tensor:
        """The part of the state that drawing does not change."""
        return self.state[-1]

    def _stream(self, kind: Any, shape: Any, per_value: float) -> Tensor:
        return apply(ADVANCE, self.state, shape=shape, per_value=per_value)

    def skip(self, delta: Any) -> Tensor:
        """Move on as if `delta` values were drawn, and return the state before."""
        return self._stream(None, static([delta]), BLOCKS_PER_VALUE)

    def normal(
        self,
        shape: Any,
        mean: Any = 0.0,
        stddev: Any = 1.0,
        dtype: Any = dtypes.float32,
        name: str | None = None,
    ) -> Tensor:
        """Values from a normal distribution."""
        return distributions.normal(
            distributions.NORMAL, self._stream, shape, mean, stddev, dtype, name
        )

    def truncated_normal(
        self,
        shape: Any,
        mean: Any = 0.0,
        stddev: Any = 1.0,
        dtype: Any = dtypes.float32,
        name: str | None = None,
    ) -> Tensor:
        """Normal values within two standard deviations of the mean."""
        op = distributions.TRUNCATED_NORMAL
        return distributions.normal(op, self._stream, shape, mean, stddev, dtype, name)

    def uniform(
        self,
        shape: Any,
        minval: Any = 0,
        maxval: Any = None,
        dtype: Any = dtypes.float32,
        name: str | None = None,
    ) -> Tensor:
        """Values spread evenly from `minval` up to but without `maxval`."""
        if minval is None and maxval is None:
            return self.uniform_full_int(shape, dtype, name)
        return distributions.uniform(self._stream, shape, minval, maxval, dtype, name)

    def uniform_full_int(
        self, shape: Any, dtype: Any = dtypes.uint64, name: str | None = None
    ) -> Tensor:
        """Integers from the whole range of the dtype."""
        return named(distributions.full_integers(self._stream, shape, dtype), name)

    def binomial(
        self,
        shape: Any,
        counts: Any,
        probs: Any,
        dtype: Any = dtypes.int32,
        name: str | None = None,
    ) -> Tensor:
        """The successes in `counts` trials with chance `probs`."""
        x = distributions.with_parameters(
            distributions.BINOMIAL, self._stream, shape, dtype, counts, probs
        )
        return named(x, name)

    def make_seeds(self, count: int = 1) -> Tensor:
        """Seeds for stateless ops, one in each column."""
        keys = self.uniform_full_int([count], dtypes.int64)
        return stack([keys, zeros_like(keys)])

    def split(self, count: int = 1) -> list[Generator]:
        """`count` new generators, independent of this one and of each other."""
        keys = unstack(self.uniform_full_int([count], dtypes.int64))
        return [Generator(state=stack([0, 0, key])) for key in keys]


def _as_state(state: Any) -> Tensor:
    if state is None or tuple(state.shape if is_tensor(state) else np.shape(state)) != (3,):
        raise ValueError(f"A generator's state is three integers, not {state!r:.60}")
    return as_tensor(state) if is_tensor(state) else create_rng_state(np.array(state, object))


_global: list[Generator] = []


def get_global_generator() -> Generator:
    """The process's shared generator, which is made on first use."""
    if not _global:
        with init_scope():
            _global.append(Generator.from_non_deterministic_state())
    return _global[0]


def set_global_generator(generator: Generator) -> None:
    """Replace what `get_global_generator` returns."""
    _global[:] = [generator]
