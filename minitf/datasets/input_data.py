"""MNIST as the 1.x tutorials read it: `tensorflow.examples.tutorials.mnist.input_data`.

Batches come in the order that TensorFlow 1.15 gives for the same state of `numpy.random`. It
moves every image at the start of an epoch; here only the row numbers move.
"""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..v1.graph import get_default_graph
from ..v2 import downloads
from . import mnist
from .arrays import TrainAndTest
from .idx import MNIST_FILES, read_idx, read_mnist_layout

__all__ = ["DataSet", "Datasets", "dense_to_one_hot", "read_data_sets"]


class DataSet:
    """Images and labels, dealt out in batches that run on from one epoch into the next.

    `dtype` float32 scales pixels to [0, 1] and uint8 leaves them. `reshape` makes each image a
    row. `one_hot` describes fake labels only, so real ones stay as they are given.
    """

    def __init__(
        self,
        images: np.ndarray,
        labels: np.ndarray,
        fake_data: bool = False,
        one_hot: bool = False,
        dtype: Any = np.float32,
        reshape: bool = True,
        seed: int | None = None,
    ) -> None:
        _refuse_fake_data(fake_data)
        dtype = np.dtype(getattr(dtype, "as_numpy_dtype", dtype))
        if dtype not in (np.uint8, np.float32):
            raise TypeError(f"Images are uint8 or float32, not {dtype}.")
        if len(images) != len(labels):
            raise ValueError(f"There are {len(images)} images but {len(labels)} labels.")
        _seed_numpy(seed)
        if reshape:
            images = images.reshape(len(images), np.prod(images.shape[1:]))
        if dtype == np.float32:
            images = np.multiply(images, 1 / 255, dtype=np.float32)
        # Programs reach for these private names, so they are TensorFlow's.
        self._images = images
        self._labels = labels
        self._num_examples = len(images)
        self._epochs_completed = 0
        self._index_in_epoch = 0
        self._order: np.ndarray | None = None  # A shuffle that the arrays have yet to undergo.

    @property
    def images(self) -> np.ndarray:
        """All the images, in the order of the current epoch."""
        self._apply_order()
        return self._images

    @property
    def labels(self) -> np.ndarray:
        """All the labels, in the order of the current epoch."""
        self._apply_order()
        return self._labels

    @property
    def num_examples(self) -> int:
        """The number of images."""
        return self._num_examples

    @property
    def epochs_completed(self) -> int:
        """How many times `next_batch` has run past the last image."""
        return self._epochs_completed

    def next_batch(
        self, batch_size: int, fake_data: bool = False, shuffle: bool = True
    ) -> tuple[np.ndarray, np.ndarray]:
        """The next `batch_size` images and their labels."""
        _refuse_fake_data(fake_data)
        if batch_size < 0:
            raise ValueError(f"batch_size cannot be negative, but it is {batch_size}.")
        if shuffle and self._epochs_completed == 0 and self._index_in_epoch == 0:
            self._shuffle()
        rows = self._next_rows(batch_size)
        if len(rows) < batch_size:
            self._epochs_completed += 1
            self._index_in_epoch = 0
            if shuffle:
                self._shuffle()
            rows = np.concatenate([rows, self._next_rows(batch_size - len(rows))])
        return self._images.take(rows, axis=0), self._labels.take(rows, axis=0)

    def _next_rows(self, count: int) -> np.ndarray:
        start = self._index_in_epoch
        end = self._index_in_epoch = min(start + count, self._num_examples)
        return np.arange(start, end) if self._order is None else self._order[start:end]

    def _shuffle(self) -> None:
        permutation = np.random.permutation(self._num_examples)
        self._order = permutation if self._order is None else self._order[permutation]

    def _apply_order(self) -> None:
        if self._order is not None:
            self._images = self._images.take(self._order, axis=0)
            self._labels = self._labels.take(self._order, axis=0)
            self._order = None


class Datasets(NamedTuple):
    """The three parts of the data."""

    train: DataSet
    validation: DataSet
    test: DataSet


def read_data_sets(
    train_dir: downloads.PathLike,
    fake_data: bool = False,
    one_hot: bool = False,
    dtype: Any = np.float32,
    reshape: bool = True,
    validation_size: int = 5000,
    seed: int | None = None,
    source_url: str | None = None,
) -> Datasets:
    """The IDX files in `train_dir`; if it has none, the MNIST of `mnist.load_data`.

    With `source_url`, the files that `train_dir` lacks are downloaded from there instead.

    >>> input_data = v1.examples.tutorials.mnist.input_data
    >>> mnist = input_data.read_data_sets("MNIST_data", one_hot=True)
    >>> images, labels = mnist.train.next_batch(100)
    >>> images.shape, labels.shape
    ((100, 784), (100, 10))
    """
    _refuse_fake_data(fake_data)
    (x_train, y_train), (x_test, y_test) = _load(Path(train_dir), source_url)
    if not 0 <= validation_size <= len(x_train):
        raise ValueError(f"validation_size must be 0 to {len(x_train)}, not {validation_size}.")

    def data_set(images: np.ndarray, labels: np.ndarray) -> DataSet:
        labels = dense_to_one_hot(labels, 10) if one_hot else labels
        return DataSet(images[..., np.newaxis], labels, dtype=dtype, reshape=reshape, seed=seed)

    return Datasets(
        train=data_set(x_train[validation_size:], y_train[validation_size:]),
        validation=data_set(x_train[:validation_size], y_train[:validation_size]),
        test=data_set(x_test, y_test),
    )


def dense_to_one_hot(labels_dense: np.ndarray, num_classes: int) -> np.ndarray:
    """For each label, a row with a 1 among zeros."""
    return np.eye(num_classes)[np.ravel(labels_dense)]


def _load(folder: Path, source_url: str | None) -> TrainAndTest:
    found = {name: _find(folder, name) for name in MNIST_FILES}
    if not source_url and not any(found.values()):
        return mnist.load_data()

    def read(name: str) -> np.ndarray:
        path = found[name] or folder / f"{name}.gz"
        if source_url and not path.exists():
            downloads.download(source_url + path.name, path)
        if not path.exists():  # The others may be Fashion-MNIST's: MNIST must not fill the gap.
            raise FileNotFoundError(
                f"{folder} has some of the four IDX files, but not {path.name}."
            )
        return read_idx(path)

    return read_mnist_layout(folder, read)


def _find(folder: Path, name: str) -> Path | None:
    """The file as it is published, or as gunzip or an archiver leaves it."""
    spellings = (f"{name}.gz", name, name.replace("-idx", ".idx"))
    return next(
        (folder / spelling for spelling in spellings if (folder / spelling).is_file()), None
    )


def _seed_numpy(seed: int | None) -> None:
    """As in TensorFlow, `seed`, or else the graph's, becomes the seed of `numpy.random`."""
    seed = get_default_graph().seed if seed is None else seed
    if seed is not None:
        np.random.seed(seed % (2**31 - 1))


def _refuse_fake_data(fake_data: bool) -> None:
    if fake_data:
        raise NotImplementedError("fake_data is not supported: leave it out to use real images.")
