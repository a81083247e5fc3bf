"""Logs: the metrics' values by name, as plain Python numbers."""

from collections.abc import Mapping
from typing import Any

import numpy as np

_PAIRS = [
    ("acc", "accuracy"),
    ("lr", "learning_rate"),
    ("mse", "mean_squared_error"),
    ("mae", "mean_absolute_error"),
]
_OTHER_NAME = {
    prefix + name: prefix + other
    for pair in _PAIRS
    for name, other in (pair, pair[::-1])
    for prefix in ("", "val_")
}


class Logs(dict[str, Any]):
    """A dict that also answers to the name that another Keras gives an entry, such as "acc"."""

    def __missing__(self, name: str) -> Any:
        if _OTHER_NAME.get(name) not in self:
            raise KeyError(name)
        return self[_OTHER_NAME[name]]

    def get(self, name: str, default: Any = None) -> Any:
        try:
            return self[name]
        except KeyError:
            return default


def as_logs(results: Mapping[str, Any]) -> Logs:
    """Inner dicts are merged in, and tensors become floats, or arrays if they have several."""
    logs = Logs()
    for name, value in results.items():
        if isinstance(value, Mapping):
            logs.update(as_logs(value))
        elif value is not None:
            array = np.asarray(value)
            logs[name] = float(array.item()) if array.size == 1 else array
    return logs
