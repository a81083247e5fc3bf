"""What the two sets of house prices share: a table of features, shuffled and split."""

from pathlib import Path

import numpy as np

from ..v2 import downloads
from .archives import read_npz
from .arrays import Examples, TrainAndTest


def read_houses(path: downloads.PathLike, remote_name: str, sha256: str, features: int) -> Examples:
    def read(path: Path) -> Examples:
        x, y = read_npz(path, "x", "y")
        are_floats = x.dtype.kind == y.dtype.kind == "f"
        if x.shape[1:] != (features,) or y.shape != x.shape[:1] or not are_floats:
            found = f"x is {x.dtype} {x.shape} and y is {y.dtype} {y.shape}"
            raise downloads.DamagedFileError(path, f"{found}, not floats (n, {features}), (n,)")
        return x, y

    return downloads.read_or_download(downloads.cached_path(path), read, remote_name, sha256)


def shuffled_split(
    x: np.ndarray, y: np.ndarray, test_split: float, seed: int | None
) -> TrainAndTest:
    if not 0 <= test_split < 1:
        raise ValueError(f"test_split must be at least 0 and under 1, not {test_split}.")
    order = np.random.RandomState(seed).permutation(len(x))
    train, test = np.split(order, [int(len(x) * (1 - test_split))])
    return (x[train], y[train]), (x[test], y[test])
