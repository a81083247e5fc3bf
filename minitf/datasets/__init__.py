"""The data sets that courses use: Keras's `keras.datasets`, and two small tables.

Everything here is plain NumPy. `v2.downloads` finds or fetches a file, `idx` and `archives` read
one without trusting it, and each data set's module arranges the arrays as Keras does.
"""

from ..v2.downloads import DamagedFileError, DownloadError, get_file
from . import (
    boston_housing,
    california_housing,
    cifar10,
    cifar100,
    fashion_mnist,
    imdb,
    mnist,
    reuters,
)
from .tables import load_cars, load_iris

__all__ = [
    "DamagedFileError",
    "DownloadError",
    "boston_housing",
    "california_housing",
    "cifar10",
    "cifar100",
    "fashion_mnist",
    "get_file",
    "imdb",
    "load_cars",
    "load_iris",
    "mnist",
    "reuters",
]
