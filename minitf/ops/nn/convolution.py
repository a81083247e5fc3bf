"""Convolution of images laid out as (batch, height, width, channels).

A convolution is linear in the image and in the filters, and so are its two gradients. The three
ops are each other's gradients, to any order.
"""

from typing import Any

from ...compiler.ir import Op, Spec
from ...core import rules
from ...core.apply import apply, per_input
from ...core.convert import shape_of
from ...core.tensor import Tensor
from ...kernels import convolution
from ..elementwise import pair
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


def _input_spec(g: Spec, filters: Spec, shape: Any, sliding: Sliding) -> Spec:
    x = Spec(g.dtype, rules.as_sizes(shape) or (None,) * 4)
    _check_result(g, _convolved(x, filters, sliding))
    return x


def _filter_spec(x: Spec, g: Spec, shape: Any, sliding: Sliding) -> Spec:
    filters = Spec(g.dtype, shape or (None,) * 4)
    _check_result(g, _convolved(x, filters, sliding))
    return filters


def _forward(x: Tensor, filters: Tensor, sliding: Sliding) -> Tensor:
    return apply(CONV, x, filters, sliding=sliding)


def _to_input(g: Tensor, filters: Tensor, x: Tensor, sliding: Sliding) -> Tensor:
    return apply(CONV_INPUT, g, filters, shape=shape_of(x), sliding=sliding)


def _to_filters(x: Tensor, g: Tensor, filters: Tensor, sliding: Sliding) -> Tensor:
    return apply(CONV_FILTER, x, g, shape=shape_of(filters), sliding=sliding)


CONV = Op(
    "Conv2D",
    infer=_convolved,
    lower=lambda out, x, w, sliding: convolution.convolve(
        out, x, w, sliding.window(x.shape, w.shape)
    ),
    gradient=per_input(
        lambda g, y, x, w, sliding: _to_input(g, w, x, sliding),
        lambda g, y, x, w, sliding: _to_filters(x, g, w, sliding),
    ),
)
CONV_INPUT = Op(
    "Conv2DBackpropInput",
    infer=_input_spec,
    lower=lambda out, g, w, shape, sliding: convolution.input_gradient(
        out, g, w, sliding.window(shape, w.shape)
    ),
    gradient=per_input(
        lambda h, y, g, w, shape, sliding: _forward(h, w, sliding),
        lambda h, y, g, w, shape, sliding: _to_filters(h, g, w, sliding),
    ),
)
CONV_FILTER = Op(
    "Conv2DBackpropFilter",
    infer=_filter_spec,
    lower=lambda out, x, g, shape, sliding: convolution.filter_gradient(
        out, x, g, sliding.window(x.shape, shape)
    ),
    gradient=per_input(
        lambda h, y, x, g, shape, sliding: _to_input(g, h, x, sliding),
        lambda h, y, x, g, shape, sliding: _forward(x, h, sliding),
    ),
)


def _convolve(layout: Layout, x: Any, filters: Any, sliding: Sliding, name: str | None) -> Tensor:
    x, filters = pair(x, filters)
    return layout.back(_forward(layout.images(x), layout.filters(filters), sliding), name)


def conv2d(
    input: Any,
    filters: Any,
    strides: Any,
    padding: Any,
    data_format: str = "NHWC",
    dilations: Any = None,
    name: str | None = None,
) -> Tensor:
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
    layout = Layout(1, data_format)
    return _convolve(layout, input, filters, layout.sliding(stride, dilations, padding), name)


def _transposed_convolution(dimensions: int) -> Any:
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

    return function


conv1d_transpose, conv2d_transpose = _transposed_convolution(1), _transposed_convolution(2)
