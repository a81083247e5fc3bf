"""What the networks share: their arguments, their last layers, and the loading of weights."""

import os
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ...base.help import documented
from ...core.graph import ancestors
from ...core.tensor import Tensor
from ...v2.downloads import get_file
from .. import activations, config, layers
from ..models import Model

ORIGIN = "https://storage.googleapis.com/tensorflow/keras-applications/"
POOLINGS = {"avg": layers.GlobalAveragePooling2D, "max": layers.GlobalMaxPooling2D}


class Weights(NamedTuple):
    """A published file."""

    path: str  # under ORIGIN
    md5: str | None


def _dense(x: Tensor, classes: int, activation: Any) -> Tensor:
    return layers.Dense(classes, activation, name="predictions")(x)


class Architecture(NamedTuple):
    name: str
    body: Callable[[Tensor], Tensor]  # from images to feature maps
    with_top: Weights
    without_top: Weights
    size: int = 224  # of the images that it was trained on
    least_size: int = 32
    neck: Callable[[Tensor], Tensor] = lambda x: POOLINGS["avg"](name="avg_pool")(x)
    classifier: Callable[[Tensor, int, Any], Tensor] = _dense
    names_pooling: bool = False


def published(folder: str, name: str, with_top: str, without_top: str) -> tuple[Weights, Weights]:
    stem = f"{folder}/{name}_weights_tf_dim_ordering_tf_kernels"
    return Weights(f"{stem}.h5", with_top), Weights(f"{stem}_notop.h5", without_top)


def nearest_trained(
    weights: Any, alpha: float, alphas: Sequence[float], shape: Any, sizes: Sequence[int]
) -> tuple[int, int | None]:
    """For a network with weights at several widths and sizes: the size whose weights suit images
    of this shape, and the size in the model's name."""
    rows, columns = shape[:2]
    size = rows if rows == columns and rows in sizes else 224
    if weights != "imagenet":
        return size, rows
    if alpha not in alphas:
        raise ValueError(f"There are ImageNet weights for an alpha in {alphas}, not {alpha}")
    if (rows, columns) != (size, size):
        warnings.warn(f"There are weights for squares of {sizes}; using 224's", stacklevel=3)
    return size, size


def _image_shape(network: Architecture, given: Any, include_top: bool, is_trained: bool) -> Any:
    if config.image_data_format() != "channels_last":
        raise NotImplementedError("minitf's keras.applications have no channels_first")
    usual = network.size, network.size, 3
    shape = tuple(given or (usual if include_top else (None, None, 3)))
    if include_top and is_trained and shape != usual:
        raise ValueError(f"With its ImageNet classifier, input_shape must be {usual}, not {shape}")
    if len(shape) != 3 or (is_trained and shape[2] != 3):
        raise ValueError(f"input_shape must be (height, width, 3), not {shape}")
    if any(include_top if size is None else size < network.least_size for size in shape[:2]):
        raise ValueError(f"Images must be at least {network.least_size} pixels a side, not {shape}")
    return shape


def build(
    network: Architecture,
    include_top: bool,
    weights: Any,
    input_tensor: Any,
    input_shape: Any,
    pooling: str | None,
    classes: int,
    classifier_activation: Any,
    name: str | None,
) -> Model:
    is_trained = weights == "imagenet"
    if not (is_trained or weights is None or os.path.exists(weights)):
        raise ValueError(f"weights must be 'imagenet', None or a file's path, not {weights!r}")
    if is_trained and include_top:
        if classes != 1000:
            raise ValueError(f"The ImageNet classifier has 1000 classes, not {classes}")
        if activations.get(classifier_activation) not in (activations.softmax, activations.linear):
            raise ValueError("The ImageNet classifier's activation must be 'softmax' or None")
    shape = _image_shape(network, input_shape, include_top, is_trained)
    images = layers.Input(shape) if input_tensor is None else input_tensor
    x = network.body(images)
    if include_top:
        x = network.classifier(network.neck(x), classes, classifier_activation)
    elif pooling in POOLINGS:  # like Keras, take anything else for no pooling
        x = POOLINGS[pooling](name=f"{pooling}_pool" if network.names_pooling else None)(x)
    nodes = ancestors([images], set())
    inputs = [node.outputs[0] for node in nodes if not node.inputs]
    model = Model(inputs[0] if len(inputs) == 1 else inputs, x, name=name or network.name)
    if is_trained:
        path, md5 = network.with_top if include_top else network.without_top
        weights = get_file(origin=ORIGIN + path, file_hash=md5, cache_subdir="models")
    if weights is not None:
        model.load_weights(weights)
    return model


def constructor(network: Architecture, title: str, summary: str) -> Callable[..., Model]:
    def construct(
        include_top: bool = True,
        weights: Any = "imagenet",
        input_tensor: Any = None,
        input_shape: Any = None,
        pooling: str | None = None,
        classes: int = 1000,
        classifier_activation: Any = "softmax",
        name: str | None = None,
    ) -> Model:
        top = pooling, classes, classifier_activation
        return build(network, include_top, weights, input_tensor, input_shape, *top, name)

    doc = f"""{summary}

    It classifies images of ({network.size}, {network.size}, 3). Without its top it gives feature
    maps of images of any size, or their "avg" or "max" `pooling`. `weights` is "imagenet", the
    path of a file, or None for random ones.
    """
    return documented(construct, title, doc)
