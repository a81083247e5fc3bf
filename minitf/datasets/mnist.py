"""MNIST's handwritten digits (LeCun, Cortes and Burges): `keras.datasets.mnist`."""

from pathlib import Path

from ..v2 import downloads
from .archives import read_npz
from .arrays import TrainAndTest, labelled_images
from .tables import DATA_FOLDER

SHA256 = "731c5ac602752760c8e48fbffcf8c3b850d9dc2a2aedcf2cc48468fc17b673d1"


def load_data(
    path: downloads.PathLike = "mnist.npz", *, timeout: float = downloads.TIMEOUT_SECONDS
) -> TrainAndTest:
    """`(x_train, y_train), (x_test, y_test)`: 60,000 and 10,000 uint8 images of 28 by 28.

    `timeout` is how many seconds a download may stay silent.

    >>> (x_train, y_train), (x_test, y_test) = tf.keras.datasets.mnist.load_data()
    >>> x_train.shape[1:], y_train[:5].tolist()
    ((28, 28), [5, 0, 4, 1, 9])
    """
    return downloads.read_or_download(
        downloads.cached_path(path), _read, "mnist.npz", SHA256, timeout
    )


def load_sample() -> TrainAndTest:
    """The first 10,000 training and 2,000 test images, which ship with minitf."""
    return _read(DATA_FOLDER / "mnist_sample.npz")


def _read(path: Path) -> TrainAndTest:
    x_train, y_train, x_test, y_test = read_npz(path, "x_train", "y_train", "x_test", "y_test")
    return labelled_images(path, x_train, y_train), labelled_images(path, x_test, y_test)
