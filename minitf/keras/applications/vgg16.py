"""VGG (Simonyan and Zisserman, 2014): 3 by 3 convolutions, and pooling after every few."""

from ...core.tensor import Tensor
from .. import layers
from .building import Architecture, constructor, published
from .imagenet_utils import centred_bgr, decode_predictions  # noqa: F401

preprocess_input = centred_bgr


def _neck(x: Tensor) -> Tensor:
    x = layers.Flatten(name="flatten")(x)
    x = layers.Dense(4096, "relu", name="fc1")(x)
    return layers.Dense(4096, "relu", name="fc2")(x)


def _architecture(name: str, depth: int, *checksums: str) -> Architecture:
    """`depth` is the number of convolutions in each of the last three blocks."""

    def body(x: Tensor) -> Tensor:
        for block, filters in enumerate((64, 128, 256, 512, 512), 1):
            for number in range(1, 1 + (2 if block < 3 else depth)):
                label = f"block{block}_conv{number}"
                x = layers.Conv2D(filters, 3, padding="same", activation="relu", name=label)(x)
            x = layers.MaxPooling2D(2, name=f"block{block}_pool")(x)
        return x

    return Architecture(name, body, *published(name, name, *checksums), neck=_neck)


VGG16 = constructor(
    _architecture(
        "vgg16", 3, "64373286793e3c8b2b4e3219cbf3544b", "6d6bbae143d832006294945121d1f1fc"
    ),
    "VGG16",
    "A plain stack of 13 convolutions and 3 dense layers.",
)
