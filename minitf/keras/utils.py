"""`keras.utils`."""

import random
import sys
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from .. import missing
from ..datasets import get_file as get_file
from ..ops.random import set_seed
from .plotting import plot_model as plot_model
from .preprocessing.sequence import pad_sequences as pad_sequences
from .serialization import custom_object_scope
from .serialization import get_custom_objects as get_custom_objects
from .serialization import register_keras_serializable as register_keras_serializable
from .training.feeds import pack_x_y_sample_weight as pack_x_y_sample_weight
from .training.feeds import unpack_x_y_sample_weight as unpack_x_y_sample_weight
from .training.progress import Progress

CustomObjectScope = custom_object_scope
# Keras 2 kept these names in modules of their own.
np_utils = generic_utils = data_utils = vis_utils = sys.modules[__name__]
__getattr__ = missing.refuser("keras.utils")


def to_categorical(
    x: Any = None, num_classes: int | None = None, dtype: Any = None, y: Any = None
) -> np.ndarray:
    """Class numbers as one-hot rows. Keras 2 calls the first argument `y`."""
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
    x = np.asarray(x)
    norms = np.linalg.norm(x, order, axis, keepdims=True)
    return x / np.where(norms == 0, 1, norms)


def set_random_seed(seed: int) -> None:
    """Seed Python, NumPy and minitf alike."""
    random.seed(seed)
    np.random.seed(seed)
    set_seed(seed)


class PyDataset:
    """Batches by number: subclasses write `__len__` and `__getitem__`. It is read in one thread."""

    def __init__(
        self, workers: int = 1, use_multiprocessing: bool = False, max_queue_size: int = 10
    ) -> None:
        pass

    def __len__(self) -> int:
        raise NotImplementedError(f"{type(self).__name__} must define __len__")

    def __getitem__(self, index: int) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define __getitem__")

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def on_epoch_begin(self) -> None:
        pass

    def on_epoch_end(self) -> None:
        pass


Sequence = PyDataset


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
        steps, self._progress.count = max(current - self._progress.count, 1), current
        for name, value in values or ():
            total, count = (0, 0) if name in self.stateful_metrics else self._sums.get(name, (0, 0))
            self._sums[name] = total + float(np.mean(value)) * steps, count + steps
        if finalize or (finalize is None and self.target is not None and current >= self.target):
            self._progress.finish(self._means())
        else:
            self._progress.update(current, self._means)

    def add(self, n: int, values: Any = None) -> None:
        self.update(self._progress.count + n, values)
