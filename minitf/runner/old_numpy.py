"""TensorFlow 1.x ran only beside NumPy 1.18 or older, and its programs rely on that NumPy."""

import numpy as np

_REMOVED = {
    "Inf": np.inf,
    "NaN": np.nan,
    "asscalar": lambda a: a.item(),
    "bool": bool,
    "float": float,
    "float_": np.float64,
    "infty": np.inf,
    "int": int,
    "mat": np.asmatrix,
    "object": object,
    "product": np.prod,
    "str": str,
}


def restore_old_numpy() -> None:
    """Bring back the names that it has lost, and print `[1.0]` for `[np.float32(1.0)]`."""
    for name, value in _REMOVED.items():
        vars(np).setdefault(name, value)
    if not np.__version__.startswith("1."):
        np.set_printoptions(legacy="1.25")
