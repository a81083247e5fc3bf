"""`keras.applications`: well-known image networks, with the weights they learned on ImageNet.

Layers have Keras's names and order, so its weight files load and `get_layer` finds the same layer.
"""

# ruff: noqa: F401
from ...v2.missing import refuser as _refuser
from . import (
    imagenet_utils,
    inception_v3,
    mobilenet,
    mobilenet_v2,
    resnet50,
    vgg16,
    vgg19,
    xception,
)
from .inception_v3 import InceptionV3
from .mobilenet import MobileNet
from .mobilenet_v2 import MobileNetV2
from .resnet50 import ResNet50
from .vgg16 import VGG16
from .vgg19 import VGG19
from .xception import Xception

resnet = resnet50
__getattr__ = _refuser("keras.applications")
