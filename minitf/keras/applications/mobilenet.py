"""MobileNet (Howard and others, 2017): each channel is filtered alone, and then all are mixed."""

from typing import Any

from ...core.tensor import Tensor
from .. import layers
from ..models import Model
from .building import Architecture, Weights, build, nearest_trained
from .imagenet_utils import decode_predictions, within_one  # noqa: F401

preprocess_input = within_one

_ALPHAS = {0.25: "2_5", 0.5: "5_0", 0.75: "7_5", 1.0: "1_0"}  # as the weights' files spell them
_SIZES = 128, 160, 192, 224
_WIDTHS = 64, 128, 128, 256, 256, *[512] * 6, 1024, 1024
_HALVING = 2, 4, 6, 12  # the blocks that halve the images


def _activated(layer: layers.Layer, x: Tensor) -> Tensor:
    x = layers.BatchNormalization(name=f"{layer.name}_bn")(layer(x))
    return layers.ReLU(6.0, name=f"{layer.name}_relu")(x)


def _body(x: Tensor, alpha: float, multiplier: int) -> Tensor:
    x = _activated(layers.Conv2D(int(32 * alpha), 3, 2, "same", use_bias=False, name="conv1"), x)
    for n, width in enumerate(_WIDTHS, 1):
        if n in _HALVING:
            x = layers.ZeroPadding2D([(0, 1), (0, 1)], name=f"conv_pad_{n}")(x)
        how = (2, "valid", multiplier) if n in _HALVING else (1, "same", multiplier)
        x = _activated(layers.DepthwiseConv2D(3, *how, use_bias=False, name=f"conv_dw_{n}"), x)
        x = _activated(layers.Conv2D(int(width * alpha), 1, use_bias=False, name=f"conv_pw_{n}"), x)
    return x


def _classifier(x: Tensor, classes: int, activation: Any) -> Tensor:
    x = layers.Reshape([classes], name="reshape_2")(layers.Conv2D(classes, 1, name="conv_preds")(x))
    return layers.Activation(activation, name="predictions")(x)


def MobileNet(
    input_shape: Any = None,
    alpha: float = 1.0,
    depth_multiplier: int = 1,
    dropout: float = 1e-3,
    include_top: bool = True,
    weights: Any = "imagenet",
    input_tensor: Any = None,
    pooling: str | None = None,
    classes: int = 1000,
    classifier_activation: Any = "softmax",
    name: str | None = None,
) -> Model:
    """A small network of separable convolutions, with the arguments of `MobileNetV2`."""
    if weights == "imagenet" and depth_multiplier != 1:
        raise ValueError("There are ImageNet weights only for a depth_multiplier of 1")
    shape = input_shape or [224 if include_top else None] * 2
    size, rows = nearest_trained(weights, alpha, list(_ALPHAS), shape, _SIZES)

    def neck(x: Tensor) -> Tensor:
        x = layers.GlobalAveragePooling2D(keepdims=True)(x)
        return layers.Dropout(dropout, name="dropout")(x)

    stem = f"mobilenet/mobilenet_{_ALPHAS.get(alpha)}_{size}_tf"
    network = Architecture(
        f"mobilenet_{alpha:.2f}_{rows}",
        lambda x: _body(x, alpha, depth_multiplier),
        Weights(f"{stem}.h5", None),  # no checksums are published for these
        Weights(f"{stem}_no_top.h5", None),
        size,
        neck=neck,
        classifier=_classifier,
    )
    top = pooling, classes, classifier_activation
    return build(network, include_top, weights, input_tensor, input_shape, *top, name)
