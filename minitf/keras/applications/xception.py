"""Xception (Chollet, 2016): residual blocks of separable convolutions."""

from collections.abc import Sequence

from ...core.tensor import Tensor
from .. import layers
from .building import Architecture, constructor, published
from .imagenet_utils import decode_predictions, within_one  # noqa: F401

preprocess_input = within_one


def _relu(x: Tensor, name: str) -> Tensor:
    return layers.Activation("relu", name=f"{name}_act")(x)


def _separable(x: Tensor, filters: int, name: str) -> Tensor:
    x = layers.SeparableConv2D(filters, 3, padding="same", use_bias=False, name=name)(x)
    return layers.BatchNormalization(name=f"{name}_bn")(x)


def _block(x: Tensor, block: int, widths: Sequence[int]) -> Tensor:
    """A block of two convolutions halves the images; one of three keeps their size."""
    shortcut, halves = x, len(widths) == 2
    if halves:
        shortcut = layers.Conv2D(widths[-1], 1, 2, "same", use_bias=False)(x)
        shortcut = layers.BatchNormalization()(shortcut)
    for number, filters in enumerate(widths, 1):
        name = f"block{block}_sepconv{number}"
        x = _separable(x if name == "block2_sepconv1" else _relu(x, name), filters, name)
    if halves:
        x = layers.MaxPooling2D(3, 2, "same", name=f"block{block}_pool")(x)
    return layers.Add()([x, shortcut])


def _body(x: Tensor) -> Tensor:
    for name, filters, stride in ("block1_conv1", 32, 2), ("block1_conv2", 64, 1):
        x = layers.Conv2D(filters, 3, stride, use_bias=False, name=name)(x)
        x = _relu(layers.BatchNormalization(name=f"{name}_bn")(x), name)
    blocks = [[128] * 2, [256] * 2, [728] * 2, *[[728] * 3] * 8, [728, 1024]]
    for block, widths in enumerate(blocks, 2):
        x = _block(x, block, widths)
    for name, filters in ("block14_sepconv1", 1536), ("block14_sepconv2", 2048):
        x = _relu(_separable(x, filters, name), name)
    return x


_WEIGHTS = published(
    "xception", "xception", "0a58e3b7378bc2990ea3b43d5981f1f6", "b0042744bf5b25fce3cb969f33bebb97"
)
Xception = constructor(
    Architecture("xception", _body, *_WEIGHTS, size=299, least_size=71),
    "Xception",
    "A residual network of 36 convolutions, most of them separable.",
)
