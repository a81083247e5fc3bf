"""The deeper of the two VGG networks."""

from .building import constructor
from .vgg16 import _architecture, decode_predictions, preprocess_input  # noqa: F401

VGG19 = constructor(
    _architecture(
        "vgg19", 4, "cbe5617147190e668d6c5d5026f83318", "253f8cb515780f3b799900260a226db6"
    ),
    "VGG19",
    "A plain stack of 16 convolutions and 3 dense layers.",
)
