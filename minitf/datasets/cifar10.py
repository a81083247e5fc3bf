"""Small colour photographs in ten classes: `keras.datasets.cifar10`."""

import numpy as np

from .arrays import TrainAndTest
from .cifar import Cifar

_FILES = Cifar(
    remote_name="cifar-10-python.tar.gz",
    checksum="6d958be074577803d12ecdefd02955f39262c83c16fe9348329d7fe0b5c001ce",
    folder="cifar-10-batches-py",
    train_batches=[f"data_batch_{number}" for number in range(1, 6)],
    test_batch="test_batch",
)


def load_data() -> TrainAndTest:
    """50,000 and 10,000 uint8 images of 32 by 32 by 3, with uint8 labels in a column."""
    (x_train, y_train), (x_test, y_test) = _FILES.load(b"labels", classes=10)
    return (x_train, y_train.astype(np.uint8)), (x_test, y_test.astype(np.uint8))
