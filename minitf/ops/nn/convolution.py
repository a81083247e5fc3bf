"""Convolution of images laid out as (batch, height, width, channels).

A convolution is linear in the image and in the filters, and so are its two gradients. The three
ops are each other's gradients, to any order.
"""

from collections.abc import Callable
from types import ModuleType
from typing import Any

from ...base.help import documented
from ...base.shapes import Shape
from ...compiler.ir import Op, Spec, Value
from ...core import rules
from ...core.apply import apply, per_input
from ...core.primitives import shape_of
from ...core.tensor import Tensor
from ...kernels import convolution, depthwise
from ..elementwise import pair
from .pooling import TO_MAX
from .sliding import IMAGES, Layout, Sliding


def _convolved(x: Spec, filters: Spec, sliding: Sliding) -> Spec:
    image = rules.with_rank(x, 4, IMAGES)
    *size, channels, count = rules.with_rank(filters, 4, "the filters (height, width, in, out)")
    rules.same_size(image[3], channels, "the images have {} channels but the filters expect {}")
    dtype = rules.common_dtype([x, filters], "f")
    return Spec(dtype, (image[0], *sliding.places(image, tuple(size)), count))


def _check_result(result: Spec, expected: Spec) -> None:
    rules.common_dtype([result, expected])
    for sizes in zip(rules.with_rank(result, 4, IMAGES), expected.shape):
        rules.same_size(*sizes, f"a convolution with these settings gives {expected}, not {result}")


def _depthwise(x: Spec, filters: Spec, sliding: Sliding) -> Spec:
    result = _convolved(x, filters, sliding)
    _, _, channels, count = rules.with_rank(filters, 4, "the filters")
    rules.same_size(count, 1, "each channel has {} filters, not {}")
    return Spec(result.dtype, (*result.shape[:3], channels))


def _three_ops(name: str, infer: Callable[..., Spec], kernels: ModuleType) -> tuple[Op, Op, Op]:
    """A kind of convolution, and its gradients by the images and by the filters."""

    def input_spec(g: Spec, filters: Spec, shape: Shape, sliding: Sliding, **hints: bool) -> Spec:
        x = Spec(g.dtype, rules.as_sizes(shape) or (None,) * 4)
        _check_result(g, infer(x, filters, sliding))
        return x

    def filter_spec(x: Spec, g: Spec, shape: Shape, sliding: Sliding, **hints: bool) -> Spec:
        filters = Spec(g.dtype, shape or (None,) * 4)
        _check_result(g, infer(x, filters, sliding))
        return filters

    def to_input(g: Tensor, filters: Tensor, x: Tensor, sliding: Sliding) -> Tensor:
        return apply(by_input, g, filters, shape=shape_of(x), sliding=sliding)

    def to_filters(x: Tensor, g: Tensor, filters: Tensor, sliding: Sliding) -> Tensor:
        return apply(by_filters, x, g, shape=shape_of(filters), sliding=sliding)

    forward: Op = Op(
        name,
        infer=infer,
        lower=lambda out, x, w, sliding: kernels.convolve(
            out, x, w, sliding.window(x.shape, w.shape)
        ),
        gradient=per_input(
            lambda g, y, x, w, sliding: to_input(g, w, x, sliding),
            lambda g, y, x, w, sliding: to_filters(x, g, w, sliding),
        ),
    )
    by_input: Op = Op(
        f"{name}BackpropInput",
        infer=input_spec,
        lower=lambda out, g, w, shape, sliding, **hints: kernels.input_gradient(
            out, g, w, sliding.window(shape, w.shape), **hints
        ),
        gradient=per_input(
            lambda h, y, g, w, shape, sliding: apply(forward, h, w, sliding=sliding),
            lambda h, y, g, w, shape, sliding: to_filters(h, g, w, sliding),
        ),
    )
    by_filters: Op = Op(
        f"{name}BackpropFilter",
        infer=filter_spec,
        lower=lambda out, x, g, shape, sliding, **hints: kernels.filter_gradient(
            out, x, g, sliding.window(x.shape, shape), **hints
        ),
        gradient=per_input(
            lambda h, y, x, g, shape, sliding: to_input(g, h, x, sliding),
            lambda h, y, x, g, shape, sliding: apply(forward, x, h, sliding=sliding),
        ),
    )
    return forward, by_input, by_filters


def _noting_pools(op: Op, gradient: int) -> Callable[..., Value | None]:
    """A rewrite that tells the op's kernels when that input comes from a max pool."""

    def simplify(emit: Callable[..., Value], *inputs: Value, **attrs: Any) -> Value | None:
        node = inputs[gradient].node
        if node and node.op is TO_MAX and "is_pooled" not in attrs:
            return emit(op, *inputs, **attrs, is_pooled=True)
        return None

    return simplify


CONV, CONV_INPUT, CONV_FILTER = _three_ops("Conv2D", _convolved, convolution)
CONV_INPUT.simplify, CONV_FILTER.simplify = (
    _noting_pools(CONV_INPUT, 0),
    _noting_pools(CONV_FILTER, 1),
)
# Its filters are (height, width, channels, 1).
DEPTHWISE, _, _ = _three_ops("DepthwiseConv2dNative", _depthwise, depthwise)


def _convolve(layout: Layout, x: Any, filters: Any, sliding: Sliding, name: str | None) -> Tensor:
    x, filters = pair(x, filters)
    return layout.back(
        apply(CONV, layout.images(x), layout.filters(filters), sliding=sliding), name
    )


def conv2d(
    input: Any,
    filters: Any,
    strides: Any,
    padding: Any,
    data_format: str = "NHWC",
    dilations: Any = None,
    name: str | None = None,
) -> Tensor:
    """Slide filters of (height, width, in, out) over images of (batch, height, width, in).

    The result is (batch, new height, new width, out). With "SAME" padding and a stride of 1 the
    images keep their size; "VALID" uses only the windows that lie wholly inside them.

    >>> images, filters = tf.ones([1, 5, 5, 3]), tf.ones([3, 3, 3, 8])
    >>> print(tf.nn.conv2d(images, filters, strides=1, padding="VALID").shape)
    (1, 3, 3, 8)
    """
    layout = Layout(2, data_format)
    return _convolve(layout, input, filters, layout.sliding(strides, dilations, padding), name)


def conv1d(
    input: Any,
    filters: Any,
    stride: Any,
    padding: Any,
    data_format: str = "NWC",
    dilations: Any = None,
    name: str | None = None,
) -> Tensor:
    """Slide filters of (width, in, out) along sequences of (batch, steps, in)."""
    layout = Layout(1, data_format)
    return _convolve(layout, input, filters, layout.sliding(stride, dilations, padding), name)


def _transposed_convolution(dimensions: int) -> Callable[..., Tensor]:
    def function(
        input: Any,
        filters: Any,
        output_shape: Any,
        strides: Any,
        padding: Any = "SAME",
        data_format: str | None = None,
        dilations: Any = None,
        name: str | None = None,
    ) -> Tensor:
        layout = Layout(dimensions, data_format)
        x, filters = pair(input, filters)
        attrs = {
            "shape": layout.shape(output_shape),
            "sliding": layout.sliding(strides, dilations, padding),
        }
        return layout.back(
            apply(CONV_INPUT, layout.images(x), layout.filters(filters), **attrs), name
        )

    doc = f"""The gradient of `conv{dimensions}d` by an input of `output_shape`.

    With strides it enlarges. The filters' last two axes are (out, in), unlike a convolution's.
    """
    return documented(function, f"conv{dimensions}d_transpose", doc)


conv1d_transpose, conv2d_transpose = _transposed_convolution(1), _transposed_convolution(2)
