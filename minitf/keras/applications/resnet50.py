"""ResNet (He and others, 2015): each block adds a correction to its input."""

from ...core.tensor import Tensor
from .. import layers
from .building import Architecture, constructor, published
from .imagenet_utils import centred_bgr, decode_predictions  # noqa: F401

preprocess_input = centred_bgr


def _convolution(x: Tensor, filters: int, size: int, stride: int, name: str) -> Tensor:
    padding = "same" if size == 3 else "valid"
    x = layers.Conv2D(filters, size, stride, padding, name=f"{name}_conv")(x)
    return layers.BatchNormalization(epsilon=1.001e-5, name=f"{name}_bn")(x)


def _block(x: Tensor, filters: int, stride: int, name: str) -> Tensor:
    fits = x.shape[-1] == 4 * filters
    shortcut = x if fits else _convolution(x, 4 * filters, 1, stride, f"{name}_0")
    for number, size, step in (1, 1, stride), (2, 3, 1):
        x = _convolution(x, filters, size, step, f"{name}_{number}")
        x = layers.Activation("relu", name=f"{name}_{number}_relu")(x)
    x = layers.Add(name=f"{name}_add")([shortcut, _convolution(x, 4 * filters, 1, 1, f"{name}_3")])
    return layers.Activation("relu", name=f"{name}_out")(x)


def _body(x: Tensor) -> Tensor:
    x = _convolution(layers.ZeroPadding2D(3, name="conv1_pad")(x), 64, 7, 2, "conv1")
    x = layers.Activation("relu", name="conv1_relu")(x)
    x = layers.ZeroPadding2D(1, name="pool1_pad")(x)
    x = layers.MaxPooling2D(3, 2, name="pool1_pool")(x)
    for stage, blocks in enumerate((3, 4, 6, 3)):
        for block in range(blocks):
            stride = 2 if stage and not block else 1
            x = _block(x, 64 << stage, stride, f"conv{stage + 2}_block{block + 1}")
    return x


_WEIGHTS = published(
    "resnet", "resnet50", "2cb95161c43110f7111970584f804107", "4d473c1dd8becc155b73f8504c6f6626"
)
ResNet50 = constructor(
    Architecture("resnet50", _body, *_WEIGHTS, names_pooling=True),
    "ResNet50",
    "A residual network of 50 layers.",
)
