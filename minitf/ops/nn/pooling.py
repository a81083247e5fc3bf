"""Max and average pooling. A maximum's gradient goes to the first pixel that has it."""

from collections.abc import Callable
from typing import Any

from ...base.errors import ShapeError
from ...base.help import documented
from ...compiler.ir import OPS, Op, Spec, Value
from ...core import rules
from ...core.apply import apply, per_input
from ...core.convert import as_tensor
from ...core.primitives import shape_of
from ...core.tensor import Tensor
from ...kernels import pooling
from ...kernels.runtime.calls import Buffer
from ...kernels.windows import Pair
from ..joining import size_along
from ..reductions import reduce_max
from ..shape import reshape
from .sliding import IMAGES, Layout, Sliding

LARGE = 1 << 17  # values


def _pooled(x: Spec, *forward: Spec, size: Pair, sliding: Sliding) -> Spec:
    image = rules.with_rank(x, 4, IMAGES)
    return Spec(rules.common_dtype([x], "f"), (image[0], *sliding.places(image, size), image[3]))


def _lower(mode: int) -> Callable[..., Any]:
    def lower(
        out: Buffer, x: Buffer, *forward: Buffer, size: Pair, sliding: Sliding, **_: Any
    ) -> Any:
        large, small = (out, x) if mode in (pooling.TO_MAX, pooling.TO_AVERAGE) else (x, out)
        window = sliding.window(large.shape, size)
        found, calls = pooling.positions(forward[0], forward[1], window) if forward else (None, [])
        return calls + pooling.pool(mode, large, small, window, found)

    return lower


def _spread_spec(g: Spec, *forward: Spec, shape: Any, size: Pair, sliding: Sliding) -> Spec:
    x = Spec(g.dtype, shape or (None,) * 4)
    for sizes in zip(rules.with_rank(g, 4, IMAGES), _pooled(x, size=size, sliding=sliding).shape):
        rules.same_size(*sizes, "the gradient has a size of {} where the result has {}")
    return x


def _to_max(g: Tensor, x: Tensor, y: Tensor, **attrs: Any) -> Tensor:
    return apply(TO_MAX, g, x, y, shape=shape_of(x), **attrs)


def _before_bias_and_relu(y: Value) -> tuple[Value, Value] | None:
    """The x and the bias, if y is relu(x + bias)."""
    if not (y.node and y.node.op is OPS["Relu"]):
        return None
    node = y.node.inputs[0].node
    if not (node and node.op is OPS["Add"] and node.inputs[0].spec is y.spec):
        return None
    x, bias = node.inputs
    return (x, bias) if bias.spec.shape == y.spec.shape[-1:] else None


def _pool_first(emit: Callable[..., Value], y: Value, **attrs: Any) -> Value | None:
    """A rewrite. A bias and relu keep a channel's values in order, so the maxima are all that
    need them."""
    if y.spec.size < LARGE or not (found := _before_bias_and_relu(y)):
        return None
    x, bias = found
    return emit(OPS["Relu"], emit(OPS["Add"], emit(MAX_POOL, x, **attrs), bias))


MAX_POOL: Op = Op(
    "MaxPool",
    _pooled,
    lower=_lower(pooling.MAX),
    simplify=_pool_first,
    gradient=per_input(lambda g, y, x, **attrs: _to_max(g, x, y, **attrs)),
)
TO_MAX = Op(
    "MaxPoolGrad",
    _spread_spec,
    lower=_lower(pooling.TO_MAX),
    gradient=per_input(lambda h, _, g, x, y, shape, **attrs: apply(AT_MAX, h, x, y, **attrs)),
)
AT_MAX: Op = Op(
    "MaxPoolGradGrad",
    _pooled,
    lower=_lower(pooling.AT_MAX),
    gradient=per_input(lambda g, _, h, x, y, **attrs: _to_max(g, x, y, **attrs)),
)
AVERAGE_POOL = Op(
    "AvgPool",
    _pooled,
    lower=_lower(pooling.AVERAGE),
    gradient=per_input(lambda g, y, x, **attrs: apply(TO_AVERAGE, g, shape=shape_of(x), **attrs)),
)
TO_AVERAGE: Op = Op(
    "AvgPoolGrad",
    _spread_spec,
    lower=_lower(pooling.TO_AVERAGE),
    gradient=per_input(lambda h, _, g, shape, **attrs: apply(AVERAGE_POOL, h, **attrs)),
)


def relu_gradient_before_pooling(emit: Callable[..., Value], relu: Value, g: Value) -> Value | None:
    """A rewrite of relu's gradient behind a max pool. Only the maxima get any gradient, so it is
    enough to look at their signs, and there are a quarter as many."""
    node = g.node
    if node is None or node.op is not TO_MAX or node.inputs[1] is not relu:
        return None
    incoming, _, maxima = node.inputs
    masked = emit(OPS["ReluGrad"], maxima, incoming)
    if (large := _before_bias_and_relu(relu)) and (small := _before_bias_and_relu(maxima)):
        relu, maxima = large[0], small[0]  # as `_pool_first` left them
    return emit(TO_MAX, masked, relu, maxima, **node.attrs)


def _depth_of(ksize: Any, strides: Any, layout: Layout) -> int:
    """How many channels of one pixel a window spans, if windows tile the channels; else 0."""
    if layout.channels_first or not all(isinstance(x, list | tuple) for x in (ksize, strides)):
        return 0
    return ksize[3] if [*ksize] == [*strides] == [1, 1, 1, ksize[-1]] != [1] * 4 else 0


def _pooling(op: Op, name: str, dimensions: int | None, doc: str) -> Callable[..., Tensor]:
    def function(
        input: Any,
        ksize: Any,
        strides: Any,
        padding: Any,
        data_format: str | None = None,
        name: str | None = None,
    ) -> Tensor:
        x = as_tensor(input)
        layout = Layout(dimensions or (1 if x.ndim == 3 else 2), data_format)
        if op is MAX_POOL and (depth := _depth_of(ksize, strides, layout)):
            *pixels, channels = (size_along(x, axis) for axis in range(4))
            return reduce_max(reshape(x, [*pixels, channels // depth, depth]), -1, name=name)
        size, sliding = layout.pair(ksize, "ksize"), layout.sliding(strides, 1, padding)
        if not isinstance(padding, str) and any(max(p) >= n for p, n in zip(sliding.padding, size)):
            raise ShapeError(f"{op.name}: the padding must be smaller than the window")
        return layout.back(apply(op, layout.images(x), size=size, sliding=sliding), name)

    return documented(function, f"{name}{dimensions}d" if dimensions else name, doc)


_MAX_HELP = """The largest value of each channel in each window, for (batch, ..., channels).

    >>> image = tf.reshape(tf.range(16.0), [1, 4, 4, 1])
    >>> tf.nn.max_pool(image, ksize=2, strides=2, padding="VALID").numpy().ravel().tolist()
    [5.0, 7.0, 13.0, 15.0]
    """
_MEAN_HELP = (
    "The mean of each channel in each window, padding left out, for (batch, ..., channels)."
)
max_pool, max_pool1d, max_pool2d = (
    _pooling(MAX_POOL, "max_pool", n, _MAX_HELP) for n in (None, 1, 2)
)
avg_pool, avg_pool1d, avg_pool2d = (
    _pooling(AVERAGE_POOL, "avg_pool", n, _MEAN_HELP) for n in (None, 1, 2)
)
