"""Zalando's pictures of clothes (Xiao, Rasul and Vollgraf): `keras.datasets.fashion_mnist`."""

import numpy as np

from ..v2 import downloads
from .arrays import TrainAndTest
from .idx import read_idx, read_mnist_layout

SHA256 = {
    "train-images-idx3-ubyte": "3aede38d61863908ad78613f6a32ed271626dd12800ba2636569512369268a84",
    "train-labels-idx1-ubyte": "a04f17134ac03560a47e3764e11b92fc97de4d1bfaf8ba1a3aa29af54cc90845",
    "t10k-images-idx3-ubyte": "346e55b948d973a97e58d2351dde16a484bd415d4595297633bb08f03db6a073",
    "t10k-labels-idx1-ubyte": "67da17c76eaffca5446c3361aaab5c3cd6d1c2608764d35dfb1850b086bf8dd5",
}


def load_data() -> TrainAndTest:
    """`(x_train, y_train), (x_test, y_test)`, with MNIST's shapes and dtypes."""
    folder = downloads.cached_path("fashion-mnist")

    def read(name: str) -> np.ndarray:
        return downloads.read_or_download(
            folder / f"{name}.gz", read_idx, f"{name}.gz", SHA256[name]
        )

    return read_mnist_layout(folder, read)
