"""House prices around Boston (Harrison and Rubinfeld): `keras.datasets.boston_housing`.

Its authors built one feature on the assumption that race affects prices. It is here so that old
programs run.
"""

from ..base.files import PathLike
from .arrays import TrainAndTest
from .houses import read_houses, shuffled_split

SHA256 = "f553886a1f8d56431e820c5b82552d9d95cfcb96d1e678153f8839538947dff5"


def load_data(
    path: PathLike = "boston_housing.npz", test_split: float = 0.2, seed: int | None = 113
) -> TrainAndTest:
    """506 districts of 13 features with their median prices, shuffled and split."""
    return shuffled_split(*read_houses(path, "boston_housing.npz", SHA256, 13), test_split, seed)
