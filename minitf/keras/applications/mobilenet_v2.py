"""MobileNetV2 (Sandler and others, 2018): narrow layers, widened briefly to be filtered."""

from typing import Any

from ...core.tensor import Tensor
from .. import layers
from ..models import Model
from .building import Architecture, Weights, build, nearest_trained
from .imagenet_utils import decode_predictions, within_one  # noqa: F401

preprocess_input = within_one

_ALPHAS, _SIZES = (0.35, 0.5, 0.75, 1.0, 1.3, 1.4), (96, 128, 160, 192, 224)  # that have weights
# Each stage's channels, its number of blocks, and the stride of the first of those.
_STAGES = (16, 1, 1), (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)


def _in_eights(channels: float) -> int:
    """The nearest multiple of 8 that does not lose over a tenth of the channels."""
    rounded = max(int(channels + 4) // 8, 1) * 8
    return rounded + 8 * (rounded < 0.9 * channels)


def _normalized(x: Tensor, name: str, relu_name: str | None = None) -> Tensor:
    x = layers.BatchNormalization(momentum=0.999, name=name)(x)
    return layers.ReLU(6.0, name=relu_name)(x) if relu_name else x


def _block(inputs: Tensor, filters: int, stride: int, number: int) -> Tensor:
    x, name = inputs, f"block_{number}_" if number else "expanded_conv_"
    if number:
        x = layers.Conv2D(6 * x.shape[-1], 1, 1, "same", use_bias=False, name=f"{name}expand")(x)
        x = _normalized(x, f"{name}expand_BN", f"{name}expand_relu")
    if stride == 2:
        margins = [((size or 0) % 2 if x.shape[1] else 0, 1) for size in x.shape[1:3]]
        x = layers.ZeroPadding2D(margins, name=f"{name}pad")(x)
    padding = "same" if stride == 1 else "valid"
    x = layers.DepthwiseConv2D(3, stride, padding, use_bias=False, name=f"{name}depthwise")(x)
    x = _normalized(x, f"{name}depthwise_BN", f"{name}depthwise_relu")
    x = layers.Conv2D(filters, 1, 1, "same", use_bias=False, name=f"{name}project")(x)
    x = _normalized(x, f"{name}project_BN")
    fits = stride == 1 and inputs.shape[-1] == filters
    return layers.Add(name=f"{name}add")([inputs, x]) if fits else x


def _body(x: Tensor, alpha: float) -> Tensor:
    x = layers.Conv2D(_in_eights(32 * alpha), 3, 2, "same", use_bias=False, name="Conv1")(x)
    x = _normalized(x, "bn_Conv1", "Conv1_relu")
    blocks = [(width, 1 if n else step) for width, count, step in _STAGES for n in range(count)]
    for number, (width, stride) in enumerate(blocks):
        x = _block(x, _in_eights(int(width * alpha)), stride, number)
    x = layers.Conv2D(_in_eights(1280 * max(alpha, 1)), 1, use_bias=False, name="Conv_1")(x)
    return _normalized(x, "Conv_1_bn", "out_relu")


def MobileNetV2(
    input_shape: Any = None,
    alpha: float = 1.0,
    include_top: bool = True,
    weights: Any = "imagenet",
    input_tensor: Any = None,
    pooling: str | None = None,
    classes: int = 1000,
    classifier_activation: Any = "softmax",
    name: str | None = None,
) -> Model:
    """A small, quick network; `alpha` scales its width. The other arguments are as for `VGG16`."""
    given = input_shape or (None if input_tensor is None else input_tensor.shape[1:])
    shape = given or [224 if include_top else None] * 2
    size, rows = nearest_trained(weights, alpha, _ALPHAS, shape, _SIZES)
    stem = f"mobilenet_v2/mobilenet_v2_weights_tf_dim_ordering_tf_kernels_{float(alpha)}_{size}"
    network = Architecture(
        f"mobilenetv2_{alpha:.2f}_{rows}",
        lambda x: _body(x, alpha),
        Weights(f"{stem}.h5", None),  # no checksums are published for these
        Weights(f"{stem}_no_top.h5", None),
        size,
        neck=lambda x: layers.GlobalAveragePooling2D()(x),
    )
    top = pooling, classes, classifier_activation
    return build(network, include_top, weights, input_tensor, input_shape, *top, name)
