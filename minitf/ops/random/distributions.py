"""The distributions. Each is a pure function of a state, which it takes from the given stream.

Seeded ops, stateless ops and generators differ only in their streams.
"""

from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np

from ...base import dtypes
from ...base.dtypes import DType
from ...base.errors import DTypeError, InvalidArgumentError, ShapeError, UnimplementedError
from ...compiler.ir import Op, Spec
from ...core import rules
from ...core.apply import apply, per_input
from ...core.convert import as_tensor, convert_to_tensor, static
from ...core.primitives import shape_of
from ...core.tensor import Tensor
from ...kernels import random as kernels
from ...kernels.random import BLOCKS_PER_VALUE
from ...kernels.runtime import lanes
from ..array.composites import CompositeTensor
from ..elementwise import elementwise_op
from ..gathering import gather
from ..joining import concat, size_along
from ..logic import cast
from ..shape import named
from .seeds import Stream, checked_state


def _drawn(state: Spec, shape: Any, dtype: DType) -> Spec:
    checked_state(state)
    return Spec(dtype, rules.as_sizes(shape))


def _drawing(name: str, distribution: kernels.Distribution | None, cost: float) -> Op:
    return Op(
        name, _drawn, lower=lambda out, state, **_: kernels.draw(distribution, out, state, cost)
    )


BITS = _drawing("RandomBits", kernels.bits, 0.5)
UNIFORM = _drawing("RandomUniform", kernels.uniform, 0.5)
NORMAL = _drawing("RandomStandardNormal", kernels.normal, 2)
TRUNCATED_NORMAL = _drawing("TruncatedNormal", None, 5)


def _sizes(shape: Any) -> Any:
    """The `shape` argument as an attribute."""
    if shape is None or (isinstance(shape, list | tuple) and any(n is None for n in shape)):
        raise ShapeError(f"Random values need every size, not {shape}; tf.shape(x) has a run's")
    sizes = static(shape)
    if not isinstance(sizes, tuple | Tensor):
        raise ShapeError(f"The shape of random values is a list of sizes, such as [{sizes}]")
    return sizes if isinstance(sizes, Tensor) else rules.as_sizes(sizes)


def _draw(op: Op, stream: Stream, shape: Any, dtype: DType) -> Tensor:
    return apply(op, stream((op, dtype), shape, BLOCKS_PER_VALUE), shape=shape, dtype=dtype)


def _is(value: Any, number: int) -> bool:
    return type(value) in (int, float) and value == number


def _rescaled(x: Tensor, scale: Any, offset: Any, name: str | None) -> Tensor:
    x = x if _is(scale, 1) else x * scale
    return named(x if _is(offset, 0) else x + offset, name)


def _check_order(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    if low >= high:
        raise InvalidArgumentError(f"Need minval < maxval, got {low} >= {high}")
    return high


_CHECK_ORDER = Op("CheckRange", lambda low, high: high, _check_order)
_INTO_RANGE = elementwise_op("IntoRange", kernels.into_range, None, kinds=rules.INTEGERS, cost=60)


def full_integers(stream: Stream, shape: Any, dtype: Any) -> Tensor:
    dtype = dtypes.as_dtype(dtype)
    if not dtype.is_integer or dtype.size < 4:
        raise ValueError(f"Random integers have 32 or 64 bits, unlike {dtype!r}")
    return _draw(BITS, stream, _sizes(shape), dtype)


def _integers(stream: Stream, shape: Any, minval: Any, maxval: Any, dtype: DType) -> Tensor:
    if maxval is None:
        raise ValueError(f"Must specify maxval for integer dtype {dtype!r}")
    low, high = convert_to_tensor(minval, dtype), convert_to_tensor(maxval, dtype)
    rules.with_rank(low.spec, 0, "minval")
    rules.with_rank(high.spec, 0, "maxval")
    bounds = static(low), static(high)
    if any(isinstance(bound, Tensor) for bound in bounds):
        high = apply(_CHECK_ORDER, low, high)
    elif isinstance(shape, Tensor) or 0 not in shape:
        _check_order(*bounds)
    return apply(_INTO_RANGE, full_integers(stream, shape, dtype), low, high)


def uniform(
    stream: Stream, shape: Any, minval: Any, maxval: Any, dtype: Any, name: str | None = None
) -> Tensor:
    shape, dtype = _sizes(shape), dtypes.as_dtype(dtype)
    if dtype.is_integer:
        return named(_integers(stream, shape, minval, maxval, dtype), name)
    if not dtype.is_floating:
        raise ValueError(f"Uniform random values are floats or integers, not {dtype!r}")
    if dtype is dtypes.float16:  # ten random bits, since a rounded float32 could reach 1
        x = cast(_integers(stream, shape, 0, 1024, dtypes.int32), dtype) / 1024
    else:
        x = _draw(UNIFORM, stream, shape, dtype)
    maxval = 1 if maxval is None else maxval
    if type(minval) in (int, float) and type(maxval) in (int, float):
        span = float(dtype.numpy.type(maxval) - dtype.numpy.type(minval))
    else:
        span = convert_to_tensor(maxval, dtype) - convert_to_tensor(minval, dtype)
    return _rescaled(x, span, minval, name)


def normal(
    op: Op, stream: Stream, shape: Any, mean: Any, stddev: Any, dtype: Any, name: str | None = None
) -> Tensor:
    """`op` is NORMAL or TRUNCATED_NORMAL."""
    dtype = dtypes.as_dtype(dtype)
    if not dtype.is_floating:
        raise DTypeError(f"{op.name}: normal random values are floats, not {dtype!r}")
    x = _draw(op, stream, _sizes(shape), dtype if dtype.has_kernels else dtypes.float32)
    return _rescaled(cast(x, dtype), stddev, mean, name)


PERMUTE = Op(
    "RandomPermutation",
    infer=lambda words, count, window: Spec(dtypes.int64, (count,)),
    lower=lambda order, words, count, window: kernels.permute(order, words, window),
)


def shuffle(stream: Stream, value: Any, name: str | None = None) -> Tensor:
    value = as_tensor(value)
    if value.ndim == 0:
        return value
    count = size_along(value, 0)
    swaps = max(count - 1, 0) if isinstance(count, int) else count - cast(count > 0, count.dtype)
    state = stream((PERMUTE, value.dtype), static([swaps]), 1 / 4)
    words = apply(BITS, state, shape=static([swaps]), dtype=dtypes.uint32)
    return gather(value, apply(PERMUTE, words, count=count, window=count), name=name)


def _picked(logits: Spec, chances: Spec, dtype: DType) -> Spec:
    rules.common_dtype([logits], rules.FLOATS)
    batch, classes = rules.with_rank(logits, 2, "logits, a row for each distribution,")
    if classes == 0:
        raise ShapeError("there must be at least one class")
    return Spec(dtype, (batch, rules.with_rank(chances, 2, "the draws")[1]))


def _pick(logits: np.ndarray, chances: np.ndarray, dtype: DType) -> np.ndarray:
    """Where each uniform number falls among its row's cumulative weights."""
    totals = logits.astype(np.float64)
    np.putmask(totals, ~np.isfinite(logits), -np.inf)
    totals -= totals.max(1, keepdims=True, initial=np.finfo(np.float64).min)
    np.exp(totals, out=totals).cumsum(1, out=totals)
    targets = chances * totals[:, -1:]
    if targets.shape[1] == 1:
        return (totals <= targets).sum(1, keepdims=True)
    rows = [row.searchsorted(wanted, "right") for row, wanted in zip(totals, targets)]
    return np.reshape(rows, targets.shape)


_PICK = Op("Multinomial", _picked, _pick)


def categorical(
    stream: Stream, logits: Any, num_samples: Any, dtype: Any, name: str | None = None
) -> Tensor:
    logits, dtype = as_tensor(logits), dtypes.as_dtype(dtype or dtypes.int64)
    if dtype not in (dtypes.int32, dtypes.int64):
        raise ValueError(f"Classes are numbered in tf.int32 or tf.int64, not {dtype!r}")
    rules.with_rank(logits.spec, 2, "logits, a row for each distribution,")
    rows, count = size_along(logits, 0), static(num_samples)
    reserved = _sizes([rows, (count + 3) // 4 * 4])
    state = stream((_PICK, dtype), reserved, 2 * BLOCKS_PER_VALUE)
    chances = apply(UNIFORM, state, shape=_sizes([rows, count]), dtype=dtypes.float64)
    return apply(_PICK, logits, chances, dtype=dtype, name=name)


def _by_numpy(name: str, sample: Callable[..., np.ndarray], gradient: Any = None) -> Op:
    """A distribution that no training step needs: NumPy draws it, from a Philox of its own."""

    def infer(state: Spec, *parameters: Spec, shape: Any, dtype: DType) -> Spec:
        sizes = rules.as_sizes(shape)
        rules.broadcast(sizes, *[x.shape for x in parameters])
        return Spec(dtype, sizes)

    def python(state: np.ndarray, *parameters: np.ndarray, shape: Any, dtype: DType) -> np.ndarray:
        generator = np.random.Generator(np.random.Philox(state.view(np.uint32)))
        try:
            return sample(generator, *parameters, size=shape)
        except ValueError as error:
            raise InvalidArgumentError(f"a parameter is out of range: {error}") from None

    return Op(name, infer, python, gradient=gradient)


def _no_gradient_by_alpha(*arguments: Any, **attrs: Any) -> None:
    raise UnimplementedError("minitf has no gradient of gamma samples by alpha")


GAMMA = _by_numpy(
    "RandomGamma",
    lambda rng, alpha, size: rng.standard_gamma(alpha, size),
    per_input(None, _no_gradient_by_alpha),
)
POISSON = _by_numpy("RandomPoisson", lambda rng, lam, size: rng.poisson(lam, size))
BINOMIAL = _by_numpy(
    "RandomBinomial", lambda rng, n, p, size: rng.binomial(n.astype(np.int64), p, size)
)


def with_parameters(op: Op, stream: Stream, shape: Any, dtype: Any, *parameters: Any) -> Tensor:
    """GAMMA, POISSON or BINOMIAL. The parameters broadcast to the shape."""
    shape, dtype = _sizes(shape), dtypes.as_dtype(dtype)
    state = stream((op, dtype), shape, BLOCKS_PER_VALUE)
    return apply(op, state, *map(as_tensor, parameters), shape=shape, dtype=dtype)


def gamma(stream: Stream, shape: Any, alpha: Any, beta: Any, dtype: Any) -> Tensor:
    x = with_parameters(GAMMA, stream, shape, dtype, alpha)
    x = x if beta is None else x / beta
    tiny = float(np.finfo(x.dtype.numpy).tiny)
    return x + cast(x < tiny, x.dtype) * tiny  # a sample is never 0, so it has a logarithm


def extended(shape: Any, parameter: Tensor) -> Any:
    """The shape of `shape` samples for each value of a parameter."""
    parts = _sizes(shape), shape_of(parameter)
    if all(isinstance(part, tuple) for part in parts):
        return (*parts[0], *parts[1])
    return concat([cast(as_tensor(part, dtypes.int32), dtypes.int32) for part in parts], 0)


def _keep(x: Tensor, chance: Tensor, rate: Tensor, scale: Tensor) -> Tensor:
    return apply(_DROPOUT, x, chance, rate, scale)


_DROPOUT = elementwise_op(
    "Dropout",
    lambda x, chance, rate, scale: lanes.where(chance >= rate, x * scale, 0),
    lambda x, chance, rate, scale: np.where(chance >= rate, x * scale, 0),
    [
        lambda g, y, x, chance, rate, scale: _keep(g, chance, rate, scale),
        None,
        None,
        lambda g, y, x, chance, rate, scale: _keep(g, chance, rate, x),
    ],
    cost=3,
)


def dropout(stream: Stream, x: Any, rate: Any, noise_shape: Any, name: str | None = None) -> Tensor:
    x = as_tensor(x)
    if isinstance(x, CompositeTensor) and noise_shape is None:
        return x.with_values(dropout(stream, x.values, rate, None, name))
    if not x.dtype.is_floating:
        raise ValueError(f"Dropout scales its input, which must be floats, not {x.dtype!r}")
    if isinstance(rate, Real):
        if not 0 <= float(rate) < 1:
            raise ValueError(f"The dropout rate must be in [0, 1), not {rate}")
        scale = as_tensor(1 / (1 - float(rate)), x.dtype)
        if rate == 0:
            stream(None, (), 0)  # so that the ops after it have the same seeds at any rate
            return x
        rate = as_tensor(float(rate), x.dtype)
    else:
        rate = convert_to_tensor(rate, x.dtype)
        rules.with_rank(rate.spec, 0, "the dropout rate")
        scale = 1 / (1 - rate)
    if noise_shape is None:
        noise_shape = shape_of(x)
    elif isinstance(noise_shape, list | tuple):
        axes = enumerate(noise_shape, -len(noise_shape))
        noise_shape = [size_along(x, axis) if size is None else size for axis, size in axes]
    chance = uniform(stream, noise_shape, 0, 1, x.dtype)
    y = apply(_DROPOUT, x, chance, rate, scale, name=name)
    y.set_shape(x.spec.shape)
    return y
