"""`keras.utils`."""

# ruff: noqa: F401
import random
import sys
from collections.abc import Iterable
from typing import Any

import numpy as np

from ..ops.random.seeded import set_seed
from ..v2 import missing
from ..v2.downloads import get_file
from .config import clear_session
from .plotting import plot_model
from .preprocessing.folders import image_dataset_from_directory, text_dataset_from_directory
from .preprocessing.pictures import array_to_img, img_to_array, load_img, save_img
from .preprocessing.sequence import pad_sequences, timeseries_dataset_from_array
from .serialization import custom_object_scope, get_custom_objects, register_keras_serializable
from .splitting import split_dataset
from .training.feeds import pack_x_y_sample_weight, unpack_x_y_sample_weight
from .training.progress import Progress
from .training.py_dataset import PyDataset

CustomObjectScope, Sequence = custom_object_scope, PyDataset
# Keras 2 kept these names in modules of their own.
np_utils = generic_utils = data_utils = vis_utils = sys.modules[__name__]
__getattr__ = missing.refuser("keras.utils")


def to_categorical(
    x: Any = None, num_classes: int | None = None, dtype: Any = None, y: Any = None
) -> np.ndarray:
    """Class numbers as one-hot rows. Keras 2 calls the first argument `y`.

    >>> tf.keras.utils.to_categorical([0, 2], 3).tolist()
    [[1.0, 0.0, 0.0], [0.0, 0.0, 1.0]]
    """
    labels = np.asarray(y if x is None else x).astype(np.int64)
    if labels.ndim > 1 and labels.shape[-1] == 1:
        labels = labels[..., 0]
    classes = num_classes or int(labels.max()) + 1
    if labels.size and not -classes <= labels.min() <= labels.max() < classes:
        raise IndexError(
            f"Labels from {labels.min()} to {labels.max()} do not fit {classes} classes"
        )
    rows = np.zeros((*labels.shape, classes), dtype or np.float64)
    np.put_along_axis(rows, labels[..., None], 1, -1)
    return rows


def normalize(x: Any, axis: int = -1, order: int = 2) -> np.ndarray:
    """An array scaled to a norm of 1 along `axis`."""
    x = np.asarray(x)
    norms = np.linalg.norm(x, order, axis, keepdims=True)
    return x / np.where(norms == 0, 1, norms)


def set_random_seed(seed: int) -> None:
    """Seed Python, NumPy and minitf alike."""
    random.seed(seed)
    np.random.seed(seed)
    set_seed(seed)


class Progbar:
    """The bar of `fit`, for a loop of one's own. It shows each value's mean, or the latest of those
    named in `stateful_metrics`."""

    def __init__(
        self,
        target: int | None,
        width: int = 20,
        verbose: int = 1,
        interval: float = 0.05,
        stateful_metrics: Iterable[str] | None = None,
        unit_name: str = "step",
    ) -> None:
        self.target, self.stateful_metrics = target, set(stateful_metrics or ())
        self._progress = Progress(target, verbose, unit_name)
        self._sums: dict[str, tuple[float, int]] = {}

    def _means(self) -> dict[str, float]:
        return {name: total / count for name, (total, count) in self._sums.items()}

    def update(self, current: int, values: Any = None, finalize: bool | None = None) -> None:
        """Move the bar to step `current`. `values` are pairs of a name and a number."""
        steps, self._progress.count = max(current - self._progress.count, 1), current
        for name, value in values or ():
            total, count = (0, 0) if name in self.stateful_metrics else self._sums.get(name, (0, 0))
            self._sums[name] = total + float(np.mean(value)) * steps, count + steps
        if finalize or (finalize is None and self.target is not None and current >= self.target):
            self._progress.finish(self._means())
        else:
            self._progress.update(current, self._means)

    def add(self, n: int, values: Any = None) -> None:
        """Move the bar on by `n` steps."""
        self.update(self._progress.count + n, values)
