"""From pixels to what a network was trained on, and from its outputs to the names of classes."""

import json
from collections.abc import Callable
from typing import Any

import numpy as np

import minitf as tf

from ...base.help import documented
from ...v2.downloads import get_file
from .. import config

CLASS_INDEX = (
    "https://storage.googleapis.com/download.tensorflow.org/data/imagenet_class_index.json"
)
CLASS_INDEX_MD5 = "c2c37ea517e94d9795004a39431a14cb"

# What each mode divides the pixels by, then takes from each channel, then divides each by.
_MODES = {
    "caffe": (1, (103.939, 116.779, 123.68), (1, 1, 1)),
    "tf": (127.5, (1,), (1,)),
    "torch": (255, (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
}


def preprocess_input(x: Any, data_format: str | None = None, mode: str = "caffe") -> Any:
    """RGB pixels from 0 to 255 as centred BGR ("caffe"), from -1 to 1 ("tf"), or standardised
    ("torch"). As in Keras, a NumPy array of floats is changed in place."""
    scale, means, spreads = _MODES[config.one_of(mode, tuple(_MODES), "mode")]
    data_format = data_format or config.image_data_format()
    is_last = config.one_of(data_format, config.DATA_FORMATS, "data_format") == "channels_last"
    pixel = () if is_last else (slice(None),) * 2
    if not isinstance(x, np.ndarray):
        x = tf.convert_to_tensor(x)
        x = x if x.dtype.is_floating else tf.cast(x, config.floatx())
    elif x.dtype.kind != "f" or not x.flags.writeable:
        x = x.astype(x.dtype if x.dtype.kind == "f" else config.floatx())
    if mode == "caffe":
        x = x[(..., slice(None, None, -1), *pixel)]
    x /= scale
    x -= np.reshape(means, (-1,) + (1,) * len(pixel))
    x /= np.reshape(spreads, (-1,) + (1,) * len(pixel))
    return x


def _preprocessor(mode: str, result: str) -> Callable[..., Any]:
    """The `preprocess_input` of one network."""

    def in_mode(x: Any, data_format: str | None = None) -> Any:
        return preprocess_input(x, data_format, mode)

    doc = f"RGB pixels from 0 to 255 as this network takes them: {result}."
    return documented(in_mode, "preprocess_input", doc)


centred_bgr = _preprocessor("caffe", "BGR, less the mean of each channel")
within_one = _preprocessor("tf", "from -1 to 1")


def decode_predictions(preds: Any, top: int = 5) -> list[list[tuple[str, str, Any]]]:
    """For each row of 1,000 scores, the best classes as (WordNet id, name, score)."""
    scores = np.asarray(preds)
    if scores.shape[1:] != (1000,):
        raise ValueError(f"ImageNet predictions have shape (samples, 1000), not {scores.shape}")
    path = get_file(origin=CLASS_INDEX, file_hash=CLASS_INDEX_MD5, cache_subdir="models")
    with open(path, "rb") as file:
        names = json.load(file)
    return [[(*names[str(n)], row[n]) for n in row.argsort()[::-1][:top]] for row in scores]
