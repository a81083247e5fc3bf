"""Inception v3 (Szegedy and others, 2015): blocks of parallel branches, joined by channel."""

from typing import Any

from ...core.tensor import Tensor
from .. import layers
from .building import Architecture, constructor, published
from .imagenet_utils import decode_predictions, within_one  # noqa: F401

preprocess_input = within_one

_ROW, _COLUMN = (1, 7), (7, 1)


def _chain(x: Tensor, *steps: tuple[Any, ...]) -> Tensor:
    """Convolutions, each as (filters, size), or with a stride as (filters, size, stride)."""
    for filters, size, *stride in steps:
        how = (stride[0], "valid") if stride else (1, "same")
        x = layers.Conv2D(filters, size, *how, use_bias=False)(x)
        x = layers.Activation("relu")(layers.BatchNormalization(scale=False)(x))
    return x


def _pooled(x: Tensor, filters: int) -> Tensor:
    return _chain(layers.AveragePooling2D(3, 1, "same")(x), (filters, 1))


def _joined(name: str | None, *branches: Tensor) -> Tensor:
    return layers.Concatenate(3, name=name)(list(branches))


def _forked(x: Tensor, name: str | None) -> Tensor:
    return _joined(name, _chain(x, (384, (1, 3))), _chain(x, (384, (3, 1))))


def _body(x: Tensor) -> Tensor:
    x = layers.MaxPooling2D(3, 2)(_chain(x, (32, 3, 2), (32, 3, 1), (64, 3)))
    x = layers.MaxPooling2D(3, 2)(_chain(x, (80, 1, 1), (192, 3, 1)))
    for block, n in enumerate((32, 64, 64)):
        branches = [(64, 1)], [(48, 1), (64, 5)], [(64, 1), (96, 3), (96, 3)]
        x = _joined(f"mixed{block}", *[_chain(x, *steps) for steps in branches], _pooled(x, n))
    short, long = _chain(x, (384, 3, 2)), _chain(x, (64, 1), (96, 3), (96, 3, 2))
    x = _joined("mixed3", short, long, layers.MaxPooling2D(3, 2)(x))
    for block, n in enumerate((128, 160, 160, 192), 4):
        point, short = _chain(x, (192, 1)), _chain(x, (n, 1), (n, _ROW), (192, _COLUMN))
        long = _chain(x, (n, 1), (n, _COLUMN), (n, _ROW), (n, _COLUMN), (192, _ROW))
        x = _joined(f"mixed{block}", point, short, long, _pooled(x, 192))
    short = _chain(x, (192, 1), (320, 3, 2))
    long = _chain(x, (192, 1), (192, _ROW), (192, _COLUMN), (192, 3, 2))
    x = _joined("mixed8", short, long, layers.MaxPooling2D(3, 2)(x))
    for block in range(2):
        point, short = _chain(x, (320, 1)), _forked(_chain(x, (384, 1)), f"mixed9_{block}")
        long = _forked(_chain(x, (448, 1), (384, 3)), None)
        x = _joined(f"mixed{9 + block}", point, short, long, _pooled(x, 192))
    return x


_WEIGHTS = published(
    "inception_v3",
    "inception_v3",
    "9a0d58056eeedaa3f26cb7ebd46da564",
    "bcbd6486424b2319ff4ef7d526e38f63",
)
InceptionV3 = constructor(
    Architecture("inception_v3", _body, *_WEIGHTS, size=299, least_size=75),
    "InceptionV3",
    "A network of 11 blocks, each with branches that see the image at different scales.",
)
