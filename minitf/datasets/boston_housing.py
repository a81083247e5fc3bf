"""House prices around Boston (Harrison and Rubinfeld): `keras.datasets.boston_housing`.

Its authors built one feature on the assumption that race affects prices. It is here so that old
programs run.
"""

from pathlib import Path

import numpy as np

from ..v2 import downloads
from .archives import read_npz
from .arrays import Examples, TrainAndTest

SHA256 = "f553886a1f8d56431e820c5b82552d9d95cfcb96d1e678153f8839538947dff5"


def load_data(
    path: downloads.PathLike = "boston_housing.npz", test_split: float = 0.2, seed: int | None = 113
) -> TrainAndTest:
    """506 districts of 13 features with their median prices, shuffled and split."""
    if not 0 <= test_split < 1:
        raise ValueError(f"test_split must be at least 0 and under 1, not {test_split}.")
    x, y = downloads.read_or_download(
        downloads.cached_path(path), _read, "boston_housing.npz", SHA256
    )
    order = np.random.RandomState(seed).permutation(len(x))
    train, test = np.split(order, [int(len(x) * (1 - test_split))])
    return (x[train], y[train]), (x[test], y[test])


def _read(path: Path) -> Examples:
    x, y = read_npz(path, "x", "y")
    if x.shape[1:] != (13,) or y.shape != x.shape[:1] or x.dtype.kind + y.dtype.kind != "ff":
        raise downloads.DamagedFileError(
            path, f"x is {x.dtype} {x.shape} and y is {y.dtype} {y.shape}, not floats (n, 13), (n,)"
        )
    return x, y
