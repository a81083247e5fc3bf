"""House prices in California in 1990 (Pace and Barry): `keras.datasets.california_housing`."""

from ..base.files import PathLike
from .arrays import TrainAndTest
from .houses import read_houses, shuffled_split

SHA256 = "1a2e3a52e0398de6463aebe6f4a8da34fb21fbb6b934cf88c3425e766f2a1a6f"


def load_data(
    version: str = "large",
    path: PathLike = "california_housing.npz",
    test_split: float = 0.2,
    seed: int | None = 113,
) -> TrainAndTest:
    """20,640 districts, or the first 600 if "small", of 8 features with their median prices."""
    if version not in ("large", "small"):
        raise ValueError(f"version is 'large' or 'small', not {version!r}.")
    x, y = read_houses(path, "california_housing.npz", SHA256, 8)
    count = 600 if version == "small" else None
    return shuffled_split(x[:count], y[:count], test_split, seed)
