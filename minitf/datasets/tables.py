"""The course's two small tables, which ship with minitf. data/README.md has their credits."""

from pathlib import Path

import numpy as np

DATA_FOLDER = Path(__file__).parent / "data"

IRIS_FEATURES = ("sepal length", "sepal width", "petal length", "petal width")
IRIS_SPECIES = ("setosa", "versicolor", "virginica")


def load_cars() -> tuple[np.ndarray, np.ndarray]:
    """The speed (mph) and stopping distance (ft) of 50 cars, in float64."""
    table = np.genfromtxt(DATA_FOLDER / "cars.txt", skip_header=1)
    return table[:, 1], table[:, 2]


def load_iris() -> tuple[np.ndarray, np.ndarray]:
    """The `IRIS_FEATURES` (cm) of 150 flowers, and each one's index in `IRIS_SPECIES`."""
    table = np.loadtxt(DATA_FOLDER / "iris.csv", str, delimiter=",", skiprows=1)
    return table[:, :4].astype(np.float64), np.searchsorted(IRIS_SPECIES, table[:, 4])
